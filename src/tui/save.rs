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
use crate::model::Origin;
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

/// As typed, with `~/` expanded as a shell would.
pub fn typed_path(typed: &str) -> PathBuf {
    let at_home = typed.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    at_home.unwrap_or_else(|| typed.into())
}

/// The check of [`Save::act_checking`] for a target that is one file.
pub fn check_file(target: &Path, origin: &Origin) -> Result<PathBuf> {
    check_target(target, true, origin).map(|()| target.to_owned())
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

    pub fn target(&self) -> PathBuf {
        typed_path(self.name.text().trim())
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
        self.act_checking(action, state, total, |target| check_file(target, &state.model().origin), write)
    }

    /// For a folder or a prefix. `check` refuses a target, or returns the file whose presence shows that it is taken.
    pub fn act_checking(
        &mut self,
        action: Action,
        state: &State,
        total: u64,
        check: impl FnOnce(&Path) -> Result<PathBuf>,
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
        match check(&target) {
            Err(refusal) => return Some(Effect::error(&refusal)),
            Ok(_) if state.is_stale => return Some(Effect::error(&outdated)),
            Ok(file) if !force && file.symlink_metadata().is_ok() => return self.move_to(Stage::Confirming),
            Ok(_) => {}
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
