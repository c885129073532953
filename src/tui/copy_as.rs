//! The "copy as" menu: one tensor or list as each tool spells it, and the snippets for the same, with a preview.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::action::Action;
use super::job::Job;
use super::keymap::Context;
use super::lists::Spelling;
use super::printable::Printable;
use super::state::{KeyRef, State, Subject};
use super::view::{Effect, View};
use super::widgets::{Columns, List, pane, row_area, span, split_left, split_top, wrap};
use super::{names, theme};
use crate::analysis::interface::Interface;
use crate::error::Result;
use crate::model::OutputRef;
use crate::snippet::{self, Request, Target};
use crate::text::counted;

/// From this width, the preview is beside the menu and not under it.
const WIDE: u16 = 140;
const MENU_WIDTH: u16 = 76;

struct Entry {
    label: String,
    remark: String,
    /// `None` while a snippet is being written.
    text: Option<Result<Printable>>,
}

pub struct CopyAs {
    topic: Topic,
    /// The spellings, then the snippets.
    entries: Vec<Entry>,
    first_snippet: usize,
    writing: Job<Vec<Result<String>>>,
    menu: List,
    preview: List,
    preview_lines: usize,
}

/// What every row of the menu is about.
struct Topic {
    title: String,
    tensors: Vec<OutputRef>,
    /// `None` if no code could be about them.
    request: Option<Request>,
    /// What the tensors are in the snippets.
    part: &'static str,
}

impl Topic {
    /// The marks, or else the selected tensor, or else the outputs of the signature or of the model.
    fn of(subject: Subject, interface: &Interface, state: &State) -> Self {
        let model = state.model();
        let signature = match subject {
            Subject::Signature(index) | Subject::Keyed(KeyRef { signature: index, .. }) => {
                Some(&model.signatures[index])
            }
            _ => None,
        };
        let usual: Vec<_> = match signature {
            Some(stated) => {
                stated.outputs.iter().flat_map(|whole| whole.parts()).filter_map(|part| part.output).collect()
            }
            None => interface.main_outputs().collect(),
        };
        let selected = subject.output(model).map(|tensor| state.fetchable(tensor).unwrap_or(tensor));
        let (title, tensors) = match (selected, signature) {
            _ if !state.marked.is_empty() => (counted(state.marked.len(), "mark"), state.marked.clone()),
            (Some(tensor), _) => (model.output(tensor).label(), vec![tensor]),
            (None, Some(signature)) => (format!("the outputs of {}", signature.key), usual.clone()),
            (None, None) if usual.is_empty() => ("the model".to_owned(), Vec::new()),
            (None, None) => ("the model's outputs".to_owned(), usual.clone()),
        };
        let is_input = |tensor: &OutputRef| interface.inputs.iter().any(|end| end.tensor == *tensor);
        let are_inputs = state.marked.is_empty()
            && (tensors.first().is_some_and(is_input) || matches!(subject, Subject::Keyed(key) if !key.is_output));
        let has_graph = model.main().listed_nodes().len() > 0;
        let outputs = if are_inputs || tensors == usual || !has_graph { Vec::new() } else { tensors.clone() };
        let is_stored =
            |tensor: &OutputRef| model.node(tensor.node).is_implied() && model.node(tensor.node).weight().is_some();
        let request = Request { outputs, signature: signature.map(|signature| signature.key.clone()) };
        let part = match tensors.len() {
            _ if !has_graph => "",
            1 if are_inputs => "with it as an input",
            1 => "with it as the output",
            _ => "with them as the outputs",
        };
        Self { title, request: (!request.outputs.iter().any(is_stored)).then_some(request), tensors, part }
    }

    fn names(&self, state: &State) -> Vec<Entry> {
        let entry = |text: String, remark: &str| Entry {
            text: Some(Ok(Printable::line(&text))),
            label: text,
            remark: remark.to_owned(),
        };
        let list = |spelling: Spelling| spelling.names(&self.tensors, state).join(",");
        match self.tensors[..] {
            [] => Vec::new(),
            [tensor] => {
                let spellings = snippet::spellings(state.model(), state.model().output(tensor));
                spellings.into_iter().map(|name| entry(name.text, &name.tools)).collect()
            }
            _ if list(Spelling::Tensor) == list(Spelling::Node) => vec![entry(list(Spelling::Tensor), "Their names")],
            _ => vec![
                entry(list(Spelling::Tensor), "As tensors: tf2onnx, OpenVINO"),
                entry(list(Spelling::Node), "As nodes: freezing, tflite_convert"),
            ],
        }
    }
}

impl CopyAs {
    pub fn open(subject: Subject, state: &State) -> Effect {
        let Some(interface) = state.ready().interface else { return Effect::Wait };
        let topic = Topic::of(subject, interface, state);
        if let Some(&inner) = topic.tensors.iter().find(|&&tensor| state.picking && state.fetchable(tensor).is_none()) {
            return names::copy(Action::CopyTensor, Subject::Node(inner), state);
        }
        let (mut entries, mut writing) = (topic.names(state), Job::default());
        let first_snippet = entries.len();
        if let Some(request) = topic.request.clone() {
            let unwritten =
                |target: Target| Entry { label: target.key().into(), remark: target.purpose().into(), text: None };
            entries.extend(Target::ALL.map(unwritten));
            let analysis = state.analysis.clone();
            writing.start(&state.workers, move |_| {
                Some(Target::ALL.map(|target| snippet::write(&analysis, target, &request)).into())
            });
        }
        if entries.is_empty() {
            return Effect::say("It has no name to copy.");
        }
        let (menu, preview) = Default::default();
        Effect::open(Self { topic, entries, first_snippet, writing, menu, preview, preview_lines: 0 })
    }

    fn selected(&self) -> &Entry {
        &self.entries[self.menu.cursor.min(self.entries.len() - 1)]
    }

    fn copy(&self) -> Vec<Effect> {
        match &self.selected().text {
            None => vec![Effect::Wait],
            Some(Ok(text)) => vec![Effect::Close, Effect::Copy { text: text.clone(), note: None }],
            Some(Err(error)) => vec![Effect::error(error)],
        }
    }

    fn draw_preview(&mut self, area: Rect, screen: &mut Buffer) {
        let note = if self.menu.cursor >= self.first_snippet { self.topic.part } else { "" };
        let inside = pane(area, screen, "Preview", note, false);
        let (text, style) = match &self.selected().text {
            None => ("Working it out…".to_owned(), theme::FAINT),
            Some(Ok(text)) => (text.as_str().to_owned(), theme::PLAIN),
            Some(Err(error)) => (format!("Not available: {}", super::hints::explain(error)), theme::WARNING),
        };
        let width = row_area(inside).width.into();
        let rows: Vec<_> =
            text.lines().flat_map(|line| wrap(line, width).into_iter().map(move |part| (line, part))).collect();
        self.preview_lines = rows.len();
        self.preview.draw(inside, screen, rows.len(), false, |index, _| {
            let (line, part) = &rows[index];
            let is_comment = ["# ", "// "].iter().any(|mark| line.trim_start().starts_with(mark));
            Line::from(span(&line[part.clone()], if is_comment { theme::FAINT } else { style }))
        });
    }
}

impl View for CopyAs {
    fn context(&self) -> Context {
        Context::CopyAs
    }

    fn act(&mut self, action: Action, _: &State) -> Vec<Effect> {
        match action {
            Action::Cancel => return vec![Effect::Close],
            Action::Accept => return self.copy(),
            Action::PageUp | Action::PageDown => _ = self.preview.scroll_by(action, self.preview_lines),
            _ if self.menu.act(action, self.entries.len()) => self.preview = List::default(),
            _ => {}
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let (menu, preview) = match area.width >= WIDE {
            true => split_left(area, MENU_WIDTH),
            false => split_top(area, self.entries.len().min(usize::from(area.height) / 2) as u16 + 2),
        };
        let (inside, first_snippet) =
            (pane(menu, screen, &format!("Copy as: {}", self.topic.title), "", true), self.first_snippet);
        self.menu.draw(inside, screen, self.entries.len(), true, |index, width| {
            let entry = &self.entries[index];
            let (style, remark) = match entry.text {
                Some(Err(_)) => (theme::FAINT, "Not for this model"),
                _ => (if index < first_snippet { theme::PLAIN } else { theme::KEY }, &*entry.remark),
            };
            let label = crate::text::elide_middle(&entry.label, width.saturating_sub(remark.len() + 2).max(width / 2));
            Columns::new(width).name(&label, style).remark(remark).line()
        });
        self.draw_preview(preview, screen);
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        self.preview.click_scrollbar(at, self.preview_lines);
        if self.menu.click(at, self.entries.len()) {
            self.preview = List::default();
        }
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        let first = self.first_snippet;
        for (entry, text) in self.entries[first..].iter_mut().zip(self.writing.take().into_iter().flatten()) {
            entry.text = Some(text.map(|code| Printable::code(&code)));
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use crate::testing;
    use crate::tui::harness::Harness;

    fn sample() -> Harness {
        Harness::new(testing::open("assets/sample"))
    }

    #[test]
    fn a_name_is_copied_as_the_chosen_tool_spells_it() {
        let mut explorer = sample();
        explorer.go_to("probabilities").keys("c").shows("tflite_convert").keys("Down Down Enter").lacks("Copy as");
        assert_eq!(explorer.copied(), Some("import/probabilities:0"));
    }

    #[test]
    fn marked_outputs_replace_the_detected_ones() {
        let mut explorer = sample();
        explorer.keys("c End Up Up Up").shows("--outputs=probabilities:0").keys("Esc");
        explorer.go_to("image").keys("m c End Up Up Up Up").shows("Copy as: 1 mark").keys("Enter");
        assert!(explorer.copied().unwrap().contains(r#"fetches = ["image:0"]"#));
    }

    #[test]
    fn the_snippets_are_about_the_selected_tensor() {
        let mut explorer = sample();
        explorer.go_to("fc1/Relu").keys("c End Up Up Up").shows("Copy as: fc1/Relu:0").keys("Enter");
        assert!(
            explorer.copied().is_some_and(|code| code.contains("--outputs=fc1/Relu:0") && !code.contains("probab"))
        );
    }

    #[test]
    fn an_unsuitable_snippet_says_why_and_copies_nothing() {
        let mut explorer = sample();
        explorer.keys("c End Up").shows("loads only SavedModels").keys("Enter").shows("Copy as");
        assert_eq!(explorer.copied(), None);
    }
}
