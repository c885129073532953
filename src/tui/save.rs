//! Asking for a file's name and writing it in the background, as one row of a view.

use std::path::{Path, PathBuf};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::action::Action;
use super::job::Job;
use super::keymap::Context;
use super::state::State;
use super::theme;
use super::view::{Effect, Tone};
use super::widgets::{Columns, TextInput, put};
use crate::error::{Error, Hint, Result};
use crate::format::output::check_target;
use crate::progress::Progress;

/// While it [is active](Save::is_active), the view passes on its context, input and actions. It always passes on `poll`.
#[derive(Default)]
pub struct Save {
    name: TextInput,
    stage: Stage,
    job: Job<Step>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Idle,
    Naming,
    Confirming,
    Writing {
        percent: u64,
    },
}

enum Step {
    Reached(u64),
    Ended(Result<(Tone, String)>),
}

impl Save {
    pub fn suggest(&mut self, name: &str) {
        self.name = TextInput::new(name);
    }

    pub fn ask(&mut self) {
        self.stage = Stage::Naming;
    }

    pub fn is_active(&self) -> bool {
        self.stage != Stage::Idle
    }

    /// As typed, with `~/` expanded as a shell would.
    pub fn target(&self) -> PathBuf {
        let typed = self.name.text().trim();
        let at_home = typed.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        at_home.unwrap_or_else(|| typed.into())
    }

    pub fn context(&self) -> Option<Context> {
        self.is_active().then_some(Context::Saving)
    }

    pub fn input(&mut self) -> Option<&mut TextInput> {
        (self.stage == Stage::Naming).then_some(&mut self.name)
    }

    /// `write` gets the path and whether to replace it, advances to `total`, and returns what to tell the user.
    pub fn act(
        &mut self,
        action: Action,
        state: &State,
        total: u64,
        write: impl FnOnce(&Path, bool, &Progress) -> Result<(Tone, String)> + Send + 'static,
    ) -> Option<Effect> {
        let target = self.target();
        let force = match (self.stage, action) {
            (Stage::Confirming, Action::Cancel) => return self.move_to(Stage::Naming),
            (Stage::Writing { .. }, Action::Cancel) => {
                self.job.cancel();
                return self.move_to(Stage::Idle).or(Some(Effect::say("Stopped writing.")));
            }
            (_, Action::Cancel) => return self.move_to(Stage::Idle),
            (Stage::Naming, Action::Accept) if !target.as_os_str().is_empty() => false,
            (Stage::Confirming, Action::Replace) => true,
            _ => return None,
        };
        let outdated = Error::new("the model's files have changed").hint(Hint::Reload);
        let refusal = check_target(&target, true, &state.model().origin).err().or(state.is_stale.then_some(outdated));
        if let Some(refusal) = refusal {
            return Some(Effect::error(&refusal));
        }
        if !force && target.symlink_metadata().is_ok() {
            return self.move_to(Stage::Confirming);
        }
        self.job.start(&state.workers, move |job| {
            Some(Step::Ended(job.watch(total, Step::Reached, |progress| write(&target, force, progress))))
        });
        self.move_to(Stage::Writing { percent: 0 })
    }

    fn move_to(&mut self, stage: Stage) -> Option<Effect> {
        self.stage = stage;
        None
    }

    pub fn poll(&mut self) -> Option<Effect> {
        let (stage, effect) = match self.job.latest()? {
            Step::Reached(percent) => (Stage::Writing { percent }, None),
            Step::Ended(Ok((tone, text))) => (Stage::Idle, Some(Effect::Say(tone, text))),
            Step::Ended(Err(error)) => (Stage::Naming, Some(Effect::error(&error))),
        };
        self.move_to(stage).or(effect)
    }

    pub fn hint(&self, action: Action, usual: &str) -> Option<String> {
        let applies = match (self.stage, action) {
            (Stage::Writing { .. }, Action::Cancel) => return Some("stop".to_owned()),
            (stage, Action::Accept) => stage == Stage::Naming,
            (stage, Action::Replace) => stage == Stage::Confirming,
            _ => true,
        };
        applies.then(|| usual.to_owned())
    }

    pub fn draw(&self, row: Rect, screen: &mut Buffer) {
        let (before, style) = match self.stage {
            Stage::Idle => return,
            Stage::Naming => return self.name.draw(row, screen, " Write to ", "a file name"),
            Stage::Confirming => (" Replace the existing ".to_owned(), theme::WARNING),
            Stage::Writing { percent } => (format!(" Writing {percent:>3}%  "), theme::KEY),
        };
        let line = Columns::new(row.width.into()).text(before, style).name(self.name.text(), theme::STRONG);
        put(row, screen, &line.line());
    }
}
