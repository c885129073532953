//! Previewing what the commands that write would write, with their options, and writing it.

mod choices;
mod plan;
mod preview;
mod settings;
#[cfg(test)]
mod tests;

use std::path::Path;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::action::{Action, Setting};
use super::keymap::Context;
use super::save::Save;
use super::state::State;
use super::task::Task;
use super::theme;
use super::view::{Effect, Tone, View};
use super::widgets::{List, TextInput, pane, span, split_left, split_top};
use crate::error::Result;
use crate::ops::{Dialect, Trait};
use crate::progress::Progress;
use crate::rewrite;
use crate::text::counted;
use choices::Choice;
use preview::{Preview, Rows, labelled};
use settings::Settings;

/// From this width on, the nodes have a pane of their own.
const TWO_PANES: u16 = 120;

#[derive(Default)]
pub struct Surgery {
    choices: Vec<Choice>,
    chosen: usize,
    settings: Settings,
    /// The setting whose text is being typed.
    editing: Option<(Setting, TextInput)>,
    /// The marked outputs. With none, the detected ones are used.
    outputs: Vec<String>,
    /// Replacing it stops a verification that is under way.
    planning: Option<Task<Preview>>,
    lists_removed: bool,
    list: List,
    row_count: usize,
    save: Save,
}

impl Surgery {
    pub fn open(state: &State) -> Effect {
        let model = state.model();
        let marked = state.marked.iter().map(|&tensor| rewrite::argument_for(model, model.output(tensor)));
        let outputs = match model.dialect() == Dialect::TensorFlow || model.origin.partial.is_some() {
            true => rewrite::require_graph(model).and_then(|()| marked.collect()),
            false => Ok(Vec::new()),
        };
        let mut view = match outputs {
            Ok(outputs) => Self { outputs, choices: Choice::all_for(model), ..Self::default() },
            Err(error) => return Effect::error(&error),
        };
        let is_frozen = model.functions().is_empty() && !model.main().has(Trait::Variable);
        view.choose(view.choices.iter().position(|&it| is_frozen && it == Choice::Extract).unwrap_or(0), state);
        Effect::open(view)
    }

    fn choice(&self) -> Choice {
        self.choices[self.chosen]
    }

    fn choose(&mut self, chosen: usize, state: &State) {
        self.chosen = chosen % self.choices.len();
        self.suggest_name();
        self.start_planning(state);
    }

    fn suggest_name(&mut self) {
        let is_safetensors = self.choice() == Choice::Weights && self.settings.is_on(Setting::Safetensors);
        self.save.suggest(if is_safetensors { "weights.safetensors" } else { self.choice().file() });
    }

    fn start_planning(&mut self, state: &State) {
        self.list = List::default();
        let (analysis, plan) = (state.analysis.clone(), self.settings.plan(self.choice(), &self.outputs));
        let work =
            move |progress: &Progress| Preview::of(&analysis, plan?.with_shown_signature(analysis.model()), progress);
        self.planning = Some(Task::in_background(state, work));
    }

    fn change(&mut self, setting: Setting, state: &State) {
        if setting.example().is_some() {
            let typed = Some(self.settings.text(setting, self.choice())).filter(|text| !text.is_empty());
            let present =
                self.planned().and_then(|it| it.input_shape.as_deref()).filter(|_| setting == Setting::InputShapes);
            self.editing = Some((setting, TextInput::new(typed.or(present).unwrap_or_default())));
            return;
        }
        self.settings.toggle(setting);
        if setting == Setting::Safetensors {
            self.suggest_name();
        }
        self.start_planning(state);
    }

    /// A text that cannot be understood stays in the prompt.
    fn accept_text(&mut self, state: &State) -> Option<Effect> {
        let ((setting, input), mut settings) = (self.editing.as_ref()?, self.settings.clone());
        settings.set_text(*setting, self.choice(), input.text());
        if let Err(error) = settings.plan(self.choice(), &self.outputs) {
            return Some(Effect::error(&error));
        }
        (self.settings, self.editing) = (settings, None);
        self.start_planning(state);
        None
    }

    /// `None` while it is being worked out.
    fn preview(&self) -> Option<&Result<Preview>> {
        self.planning.as_ref()?.result()
    }

    fn planned(&self) -> Option<&Preview> {
        self.planning.as_ref()?.get()
    }

    fn rows(&self) -> Option<&Rows> {
        let preview = self.planned()?;
        Some(preview.removed.as_ref().filter(|_| self.lists_removed).unwrap_or(&preview.kept))
    }

    fn command(&self, state: &State) -> Option<String> {
        Some(self.planned()?.plan.command_line(state.model(), &self.save.target()))
    }

    fn act_in_save(&mut self, action: Action, state: &State) -> Option<Effect> {
        let Preview { plan, bytes, .. } = self.planning.as_ref()?.get()?;
        let (analysis, to_write) = (state.analysis.clone(), plan.clone());
        let check = |target: &Path| plan.check(target, &state.model().origin);
        self.save.act_checking(action, state, *bytes, check, move |target: &Path, force, progress: &Progress| {
            let written = to_write.write(&analysis, target, force, progress)?;
            Ok(match written.warnings.is_empty() {
                true => (Tone::Good, written.describe()),
                false => (Tone::Warning, format!("{}, but {}", written.describe(), written.warnings.join(", and "))),
            })
        })
    }

    fn summary(&self, width: usize, state: &State) -> Vec<Line<'static>> {
        let tab = |&choice: &Choice| match choice == self.choice() {
            true => span(format!("[{}]", choice.title()), theme::SELECTED),
            false => span(format!(" {} ", choice.title()), theme::PLAIN),
        };
        let tabs = self.choices.iter().flat_map(|choice| [tab(choice), " ".into()]).collect();
        let mut lines = vec![tabs, span(self.choice().purpose(), theme::FAINT).into(), Line::default()];
        lines.extend(self.settings.lines(self.choice(), width));
        lines.extend(self.command(state).iter().flat_map(|command| labelled("Command", command, theme::STRONG, width)));
        let verifies = self.choice().settings().contains(&Setting::Verify) && self.settings.is_on(Setting::Verify);
        match self.preview() {
            None if verifies => {
                lines.extend(labelled("", "Working it out, and verifying it… v skips that.", theme::FAINT, width))
            }
            None => lines.extend(labelled("", "Working it out…", theme::FAINT, width)),
            Some(Ok(preview)) => lines.extend(preview.lines(width)),
            Some(Err(error)) => {
                lines.extend(labelled("Refused", &error.cause, theme::ERROR, width));
                lines.extend(
                    super::hints::remedy(error).iter().flat_map(|advice| labelled("", advice, theme::PLAIN, width)),
                );
            }
        }
        if self.choice().takes_outputs() && self.outputs.is_empty() && self.preview().is_some() {
            lines.extend(labelled("", "To choose the outputs, go back and mark them with m.", theme::FAINT, width));
        }
        lines
    }
}

impl View for Surgery {
    fn context(&self) -> Context {
        let editing = self.editing.as_ref().map(|_| Context::Question);
        editing.or(self.save.context()).unwrap_or(Context::Surgery)
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        if self.list.scroll_by(action, self.row_count) {
            return Vec::new();
        }
        match action {
            _ if self.save.is_active() => return self.act_in_save(action, state).into_iter().collect(),
            Action::Accept if self.editing.is_some() => return self.accept_text(state).into_iter().collect(),
            Action::Cancel if self.editing.is_some() => self.editing = None,
            _ if self.editing.is_some() => {}
            Action::Cancel => return vec![Effect::Close],
            Action::Accept | Action::CopyCommand | Action::Change(Setting::InputShapes) if self.preview().is_none() => {
                return vec![Effect::Wait];
            }
            Action::Accept if self.planned().is_some() => self.save.ask(),
            Action::CopyCommand => return self.command(state).map(Effect::copy).into_iter().collect(),
            Action::Right => self.choose(self.chosen + 1, state),
            Action::Left => self.choose(self.chosen + self.choices.len() - 1, state),
            Action::ToggleRemoved => self.lists_removed = !self.lists_removed,
            Action::Change(setting) if self.choice().settings().contains(&setting) => self.change(setting, state),
            Action::Change(setting) => {
                return vec![Effect::say(format!("{} has no option \"{}\".", self.choice().title(), setting.title()))];
            }
            _ => {}
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let has_prompt = self.save.is_active() || self.editing.is_some();
        let (mut area, prompt) = split_top(area, area.height.saturating_sub(has_prompt.into()));
        self.save.draw(prompt, screen);
        if let Some((setting, input)) = &self.editing {
            input.draw(prompt, screen, &format!(" {}: ", setting.title()), setting.example().unwrap_or_default());
        }

        let (count, rows_title) = self.rows().map(|rows| (rows.count(), rows.title.clone())).unwrap_or_default();
        let has_marks = self.choice().takes_outputs() && !self.outputs.is_empty();
        let marks = if has_marks { counted(self.outputs.len(), "marked output") } else { String::new() };
        let mut title = ("Surgery", marks.as_str());
        let (left, right) = split_left(area, area.width.div_ceil(2));
        let mut lines = self.summary(left.width.saturating_sub(4).into(), state);
        // The panes stay while there is no list, so that the options do not jump with each change.
        if area.width >= TWO_PANES && lines.len() + 2 <= area.height.into() {
            let inside = pane(left, screen, title.0, title.1, false);
            List::default().draw(inside, screen, lines.len(), false, |index, _| lines[index].clone());
            (area, title, lines) = (right, (rows_title.as_str(), ""), Vec::new());
        } else {
            lines = self.summary(area.width.saturating_sub(4).into(), state);
            lines.extend(self.rows().iter().flat_map(|_| [Line::default(), span(&rows_title, theme::HEADING).into()]));
        }

        let (inside, mut list) = (pane(area, screen, title.0, title.1, true), std::mem::take(&mut self.list));
        self.row_count = lines.len() + count;
        list.draw(inside, screen, self.row_count, false, |index, width| {
            let row = || Some(self.rows()?.line(index - lines.len(), width));
            lines.get(index).cloned().or_else(row).unwrap_or_default()
        });
        self.list = list;
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        self.editing.as_mut().map(|(_, input)| input).or(self.save.input())
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        self.list.click_scrollbar(at, self.row_count);
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        self.planning.iter_mut().for_each(|task| _ = task.poll());
        self.save.poll().into_iter().collect()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        match action {
            _ if self.save.is_active() => self.save.hint(action, usual),
            _ if self.editing.is_some() => Some(usual.to_owned()),
            Action::Accept | Action::CopyCommand if self.planned().is_none() => None,
            Action::ToggleRemoved if self.planned().is_none_or(|preview| preview.removed.is_none()) => None,
            Action::ToggleRemoved if self.lists_removed => Some("list kept".to_owned()),
            Action::Right if self.choices.len() == 1 => None,
            Action::Right => Some(self.choices[(self.chosen + 1) % self.choices.len()].title().to_lowercase()),
            _ => Some(usual.to_owned()),
        }
    }
}
