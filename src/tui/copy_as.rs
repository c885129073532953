//! The "copy as" menu: the selected tensor as each tool spells it, and the snippets, with a preview.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::job::Job;
use super::keymap::{Action, Context};
use super::state::{State, Subject};
use super::theme;
use super::view::{Effect, View};
use super::widgets::{Columns, List, pane, row_area, span, wrap};
use crate::analysis::snippet::{self, Request, Target};
use crate::error::Result;
use crate::text::counted;

/// From this width, the preview is beside the menu and not under it.
const WIDE: u16 = 140;
const MENU_WIDTH: u16 = 76;

struct Entry {
    label: String,
    remark: String,
    /// `None` while a snippet is being written.
    text: Option<Result<String>>,
}

pub struct CopyAs {
    /// The spellings, then one for each of `Target::ALL`.
    entries: Vec<Entry>,
    /// Which outputs the snippets are for.
    outputs: String,
    writing: Job<Vec<Result<String>>>,
    menu: List,
    preview: List,
    preview_lines: usize,
}

impl CopyAs {
    pub fn new(subject: Subject, state: &State) -> Self {
        let model = state.model();
        let likeliest =
            || Some(state.ready().interface?.outputs.first()?.tensor).filter(|_| subject == Subject::Overview);
        let tensor = subject.output(model).or_else(likeliest).map(|tensor| model.output(tensor));
        let spellings = tensor.into_iter().flat_map(|tensor| snippet::spellings(model, tensor));
        let names =
            spellings.map(|name| Entry { label: name.text.clone(), remark: name.tools, text: Some(Ok(name.text)) });
        let snippets =
            Target::ALL.map(|target| Entry { label: target.key().into(), remark: target.purpose().into(), text: None });

        let signature = match subject {
            Subject::Signature(index) => Some(model.signatures[index].key.clone()),
            Subject::Keyed(key) => Some(model.signatures[key.signature].key.clone()),
            _ => None,
        };
        let outputs = match (state.marked.len(), &signature) {
            (0, Some(key)) => format!("for the signature {key}"),
            (0, None) => "for the detected outputs; m marks others".to_owned(),
            (marked, _) => format!("for {}", counted(marked, "marked output")),
        };
        let (analysis, request) = (state.analysis.clone(), Request { outputs: state.marked.clone(), signature });
        let mut writing = Job::default();
        writing.start(&state.workers, move |_| {
            Some(Target::ALL.map(|target| snippet::write(&analysis, target, &request)).into())
        });
        let (menu, preview) = Default::default();
        Self { entries: names.chain(snippets).collect(), outputs, writing, menu, preview, preview_lines: 0 }
    }

    fn first_snippet(&self) -> usize {
        self.entries.len() - Target::ALL.len()
    }

    fn selected(&self) -> &Entry {
        &self.entries[self.menu.cursor.min(self.entries.len() - 1)]
    }

    fn copy(&self) -> Vec<Effect> {
        match &self.selected().text {
            None => vec![Effect::Wait],
            Some(Ok(text)) => vec![Effect::Close, Effect::copy(text)],
            Some(Err(error)) => vec![Effect::error(error)],
        }
    }

    fn draw_preview(&mut self, area: Rect, screen: &mut Buffer) {
        let note = if self.menu.cursor >= self.first_snippet() { &self.outputs } else { "" };
        let inside = pane(area, screen, "Preview", note, false);
        let (text, style) = match &self.selected().text {
            None => ("Working it out…".to_owned(), theme::FAINT),
            Some(Ok(text)) => (text.clone(), theme::PLAIN),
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
        let (menu, preview) = if area.width >= WIDE {
            (
                Rect { width: MENU_WIDTH, ..area },
                Rect { x: area.x + MENU_WIDTH, width: area.width - MENU_WIDTH, ..area },
            )
        } else {
            let height = (self.entries.len().min(usize::from(area.height) / 2) as u16 + 2).min(area.height);
            (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
        };
        let (inside, first_snippet) = (pane(menu, screen, "Copy as", "", true), self.first_snippet());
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
        if self.menu.click(at, self.entries.len()) {
            self.preview = List::default();
        }
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        let first = self.first_snippet();
        for (entry, text) in self.entries[first..].iter_mut().zip(self.writing.take().into_iter().flatten()) {
            entry.text = Some(text);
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
        explorer.go_to("image").keys("m c End Up Up Up Up").shows("for 1 marked output").keys("Enter");
        assert!(explorer.copied().unwrap().contains(r#"fetches = ["image:0"]"#));
    }

    #[test]
    fn an_unsuitable_snippet_says_why_and_copies_nothing() {
        let mut explorer = sample();
        explorer.keys("c End Up").shows("loads only SavedModels").keys("Enter").shows("Copy as");
        assert_eq!(explorer.copied(), None);
    }
}
