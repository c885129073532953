//! Previewing a freeze, an extract or a prune of the marked outputs, and writing it.

mod preview;
#[cfg(test)]
mod tests;

use std::path::Path;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::Line;

use super::action::Action;
use super::job::Job;
use super::keymap::Context;
use super::save::Save;
use super::state::State;
use super::theme;
use super::view::{Effect, Tone, View};
use super::widgets::{List, TextInput, pane, span};
use crate::error::Result;
use crate::ops::Trait;
use crate::progress::Progress;
use crate::rewrite::{self, Operation, Request};
use crate::text::counted;
use preview::{Preview, labelled};

/// From this width on, the nodes have a pane of their own.
const TWO_PANES: u16 = 120;

struct Choice {
    operation: Operation,
    title: &'static str,
    purpose: &'static str,
    file: &'static str,
}

const CHOICES: [Choice; 3] = [
    Choice {
        operation: Operation::Freeze,
        title: "Freeze",
        purpose: "What the outputs need, with the variables' values as constants",
        file: "frozen.pb",
    },
    Choice {
        operation: Operation::Extract,
        title: "Extract",
        purpose: "Just the nodes and functions that the outputs need",
        file: "extracted.pb",
    },
    Choice {
        operation: Operation::Prune,
        title: "Prune",
        purpose: "All but the Identity, StopGradient and CheckNumerics nodes that can go",
        file: "pruned.pb",
    },
];

#[derive(Default)]
pub struct Surgery {
    chosen: usize,
    /// The marked outputs. With none, the detected ones are used.
    outputs: Vec<String>,
    planning: Job<Result<Preview>>,
    preview: Option<Result<Preview>>,
    lists_removed: bool,
    list: List,
    row_count: usize,
    save: Save,
}

impl Surgery {
    pub fn open(state: &State) -> Effect {
        let model = state.model();
        let marked = state.marked.iter().map(|&tensor| rewrite::argument_for(model, model.output(tensor)));
        let outputs = match rewrite::require_graph(model).and_then(|()| marked.collect()) {
            Ok(outputs) => outputs,
            Err(error) => return Effect::error(&error),
        };
        let is_frozen = model.functions().is_empty() && !model.main().has(Trait::Variable);
        let mut view = Self { outputs, ..Self::default() };
        view.choose(usize::from(is_frozen), state);
        Effect::open(view)
    }

    fn choose(&mut self, chosen: usize, state: &State) {
        (self.chosen, self.preview, self.list) = (chosen % CHOICES.len(), None, List::default());
        let Choice { operation, file, .. } = CHOICES[self.chosen];
        self.save.suggest(file);
        let request = Request { operation, outputs: self.outputs.clone(), ..Request::default() };
        let analysis = state.analysis.clone();
        self.planning.start(&state.workers, move |_| Some(Preview::of(&analysis, &request)));
    }

    fn planned(&self) -> Option<&Preview> {
        self.preview.as_ref()?.as_ref().ok()
    }

    fn command(&self, state: &State) -> Option<String> {
        Some(self.planned()?.report.request.command_line(state.model(), &self.save.target()))
    }

    fn act_in_save(&mut self, action: Action, state: &State) -> Option<Effect> {
        let report = &self.planned()?.report;
        let (analysis, request, total) = (state.analysis.clone(), report.request.clone(), report.bytes);
        self.save.act(action, state, total, move |target: &Path, force, progress: &Progress| {
            let written = rewrite::plan(&analysis, &request)?.write(target, force, progress)?;
            Ok(match written.warnings.is_empty() {
                true => (Tone::Good, written.describe()),
                false => (Tone::Warning, format!("{}, but {}", written.describe(), written.warnings.join(", and "))),
            })
        })
    }

    fn summary(&self, width: usize, state: &State) -> Vec<Line<'static>> {
        let tab = |(index, choice): (usize, &Choice)| match index == self.chosen {
            true => span(format!("[{}]", choice.title), theme::SELECTED),
            false => span(format!(" {} ", choice.title), theme::PLAIN),
        };
        let tabs = CHOICES.iter().enumerate().flat_map(|choice| [tab(choice), " ".into()]).collect();
        let mut lines = vec![tabs, span(CHOICES[self.chosen].purpose, theme::FAINT).into(), Line::default()];
        lines.extend(self.command(state).iter().flat_map(|command| labelled("Command", command, theme::STRONG, width)));
        match &self.preview {
            None => lines.push(span("Working it out…", theme::FAINT).into()),
            Some(Ok(preview)) => lines.extend(preview.lines(width)),
            Some(Err(error)) => {
                lines.extend(labelled("Refused", &error.cause, theme::ERROR, width));
                lines.extend(
                    super::hints::remedy(error).iter().flat_map(|advice| labelled("", advice, theme::PLAIN, width)),
                );
            }
        }
        if self.outputs.is_empty() && self.preview.is_some() {
            lines.extend(labelled("", "To choose the outputs, go back and mark them with m.", theme::FAINT, width));
        }
        lines
    }
}

impl View for Surgery {
    fn context(&self) -> Context {
        self.save.context().unwrap_or(Context::Surgery)
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        if self.list.scroll_by(action, self.row_count) {
            return Vec::new();
        }
        match action {
            _ if self.save.is_active() => return self.act_in_save(action, state).into_iter().collect(),
            Action::Cancel => return vec![Effect::Close],
            Action::Accept | Action::CopyCommand if self.preview.is_none() => return vec![Effect::Wait],
            Action::Accept if self.planned().is_some() => self.save.ask(),
            Action::CopyCommand => return self.command(state).map(Effect::copy).into_iter().collect(),
            Action::Right => self.choose(self.chosen + 1, state),
            Action::Left => self.choose(self.chosen + CHOICES.len() - 1, state),
            Action::ToggleRemoved => self.lists_removed = !self.lists_removed,
            _ => {}
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let prompt = Constraint::Length(self.save.is_active().into());
        let [mut area, prompt] = Layout::vertical([Constraint::Fill(1), prompt]).areas(area);
        self.save.draw(prompt, screen);

        let count = self.planned().map_or(0, |preview| preview.node_count(self.lists_removed));
        let nodes_title = format!("{} {}", counted(count, "node"), if self.lists_removed { "removed" } else { "kept" });
        let marks = if self.outputs.is_empty() { String::new() } else { counted(self.outputs.len(), "marked output") };
        let mut title = ("Surgery", marks.as_str());
        let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).areas(area);
        let mut lines = self.summary(left.width.saturating_sub(4).into(), state);
        if area.width >= TWO_PANES && self.planned().is_some() && lines.len() + 2 <= area.height.into() {
            let inside = pane(left, screen, title.0, title.1, false);
            List::default().draw(inside, screen, lines.len(), false, |index, _| lines[index].clone());
            (area, title, lines) = (right, (nodes_title.as_str(), ""), Vec::new());
        } else {
            lines = self.summary(area.width.saturating_sub(4).into(), state);
            lines.extend(
                self.planned().iter().flat_map(|_| [Line::default(), span(&nodes_title, theme::HEADING).into()]),
            );
        }

        let inside = pane(area, screen, title.0, title.1, true);
        let (preview, graph) = (self.preview.iter().flatten().next(), state.model().main());
        self.row_count = lines.len() + count;
        self.list.draw(inside, screen, self.row_count, false, |index, width| {
            let node = || Some(preview?.node_row(graph, self.lists_removed, index - lines.len(), width));
            lines.get(index).cloned().or_else(node).unwrap_or_default()
        });
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        self.save.input()
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        self.list.click_scrollbar(at, self.row_count);
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        self.preview = self.planning.latest().or(self.preview.take());
        self.save.poll().into_iter().collect()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        match action {
            _ if self.save.is_active() => self.save.hint(action, usual),
            Action::Accept | Action::CopyCommand | Action::ToggleRemoved if self.planned().is_none() => None,
            Action::ToggleRemoved if self.lists_removed => Some("list kept".to_owned()),
            Action::Right => Some(CHOICES[(self.chosen + 1) % CHOICES.len()].operation.command().to_owned()),
            _ => Some(usual.to_owned()),
        }
    }
}
