//! The files that come with a model, with the text of the selected one.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::action::Action;
use super::chrome::{self, Split};
use super::job::Job;
use super::keymap::Context;
use super::state::State;
use super::theme;
use super::view::{Effect, View};
use super::widgets::{Columns, List, TextInput, cut_short, pane, put_lines, row_area, span, split_top, wrapped};
use crate::error::Result;
use crate::format::files::{self, ModelFile};
use crate::text::{byte_size, counted, shell_word};

/// Of a longer file, only the start is shown.
const MAX_SHOWN_BYTES: usize = 8 << 20;

pub struct Files {
    files: Vec<ModelFile>,
    list: List,
    reading: Job<Result<Option<Vec<String>>>>,
    /// The selected file's lines once it is read, or `None` within if it is not text.
    text: Option<Result<Option<Vec<String>>>>,
    /// The numbers of the lines that the filter keeps.
    kept: Vec<usize>,
    lines: List,
    filter: TextInput,
    focus: Focus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Focus {
    Files,
    Lines,
    Filter,
}

impl Files {
    pub fn open(state: &State) -> Effect {
        let Some(guide) = state.ready().guide else { return Effect::Wait };
        if guide.files.is_empty() {
            return Effect::say("No labels or other files are packed in the model or lie beside it.");
        }
        let (list, reading, text, kept, lines, filter) = Default::default();
        let mut view =
            Self { files: guide.files.clone(), list, reading, text, kept, lines, filter, focus: Focus::Files };
        view.read(state);
        Effect::open(view)
    }

    fn read(&mut self, state: &State) {
        (self.text, self.kept, self.filter) = Default::default();
        let file = self.files[self.list.cursor].clone();
        self.reading.start(&state.workers, move |_| {
            let lines = |bytes: bytes::Bytes| {
                Some(files::as_text(&bytes[..bytes.len().min(MAX_SHOWN_BYTES)])?.lines().map(str::to_owned).collect())
            };
            Some(file.member.bytes().map(lines))
        });
    }

    fn all_lines(&self) -> &[String] {
        if let Some(Ok(Some(lines))) = &self.text { lines } else { &[] }
    }

    fn apply_filter(&mut self) {
        let (wanted, lines) = (self.filter.text().to_lowercase(), self.all_lines());
        self.kept =
            (0..lines.len()).filter(|&at| wanted.is_empty() || lines[at].to_lowercase().contains(&wanted)).collect();
        self.lines = List::default();
    }

    fn file_line(file: &ModelFile, width: usize) -> Line<'static> {
        let purpose = vec![span(file.purpose.key(), theme::OP)];
        let size = vec![span(byte_size(file.member.length()), theme::FAINT)];
        Columns::new(width)
            .name(&file.name, theme::PLAIN)
            .fact(width.saturating_sub(28), purpose)
            .last_fact(size)
            .line()
    }

    fn draw_text(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let file = &self.files[self.list.cursor];
        let is_cut = file.member.length() > MAX_SHOWN_BYTES as u64;
        let note = match self.all_lines().len() {
            0 => file.whence.describe().to_owned(),
            count if self.kept.len() < count => format!("{} of {}", self.kept.len(), counted(count, "line")),
            count if is_cut => format!("the first {}", counted(count, "line")),
            count => counted(count, "line"),
        };
        let mut inside = pane(area, screen, &file.name, &note, self.focus != Focus::Files);
        if self.focus == Focus::Filter || !self.filter.text().is_empty() {
            self.filter.draw(row_area(inside), screen, "/", "keep the lines with");
            inside = split_top(inside, 1).1;
        }
        let message = match &self.text {
            Some(Ok(Some(lines))) => {
                // From 0, as classes and tokens are numbered.
                let digits = lines.len().saturating_sub(1).to_string().len();
                return self.lines.draw(inside, screen, self.kept.len(), self.focus != Focus::Files, |row, width| {
                    let start = Columns::new(width).text(format!("{:digits$}  ", self.kept[row]), theme::FAINT);
                    let line: String = lines[self.kept[row]].chars().take(width).collect();
                    let text = cut_short(&line.replace('\t', "  "), start.room());
                    start.text(text, theme::PLAIN).line()
                });
            }
            Some(Ok(None)) => {
                let (model, name) = (shell_word(&state.model().origin.path), shell_word(&file.name));
                format!("It is not text. `tftui files {model} {name} > FILE` saves it.")
            }
            Some(Err(error)) => super::hints::explain(error),
            None => "Reading…".to_owned(),
        };
        put_lines(row_area(inside), screen, &wrapped(&message, row_area(inside).width.into(), theme::FAINT));
    }
}

impl View for Files {
    fn context(&self) -> Context {
        if self.focus == Focus::Filter { Context::Question } else { Context::Files }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        match (action, self.focus) {
            (Action::Cancel, Focus::Files) => return vec![Effect::Close],
            (Action::Search | Action::SwitchPane | Action::Right, Focus::Files)
                if self.text.is_none() && self.reading.is_running() =>
            {
                return vec![Effect::Wait];
            }
            (Action::Edited, _) => self.apply_filter(),
            (Action::Cancel, _) if self.focus == Focus::Filter || !self.filter.text().is_empty() => {
                (self.filter, self.focus) = (TextInput::default(), Focus::Lines);
                self.apply_filter();
            }
            (Action::Search, _) if !self.all_lines().is_empty() => self.focus = Focus::Filter,
            (Action::Accept, Focus::Filter) | (Action::SwitchPane | Action::Right, Focus::Files) => {
                self.focus = Focus::Lines
            }
            (Action::SwitchPane | Action::Left | Action::Cancel, Focus::Lines) => self.focus = Focus::Files,
            (Action::CopyTensor, Focus::Files) => return vec![Effect::copy(&self.files[self.list.cursor].name)],
            (Action::CopyTensor, _) => {
                return Vec::from_iter(self.kept.get(self.lines.cursor).map(|&at| Effect::copy(&self.all_lines()[at])));
            }
            (_, Focus::Files) => {
                let before = self.list.cursor;
                if self.list.act(action, self.files.len()) && self.list.cursor != before {
                    self.read(state);
                }
            }
            _ => _ = self.lines.act(action, self.kept.len()),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let (left, right) = chrome::panes(area, self.focus != Focus::Files, Split::Even);
        if !left.is_empty() {
            let note = self.files[self.list.cursor].whence.describe();
            let inside = pane(left, screen, "Files", note, self.focus == Focus::Files);
            let row = |index: usize, width| Self::file_line(&self.files[index], width);
            self.list.draw(inside, screen, self.files.len(), self.focus == Focus::Files, row);
        }
        if !right.is_empty() {
            self.draw_text(right, screen, state);
        }
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        (self.focus == Focus::Filter).then_some(&mut self.filter)
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        let before = self.list.cursor;
        if self.list.click(at, self.files.len()) {
            self.focus = Focus::Files;
        } else if self.lines.click(at, self.kept.len()) {
            self.focus = Focus::Lines;
        }
        if self.list.cursor != before {
            self.read(state);
        }
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        if let Some(text) = self.reading.latest() {
            self.text = Some(text);
            self.apply_filter();
        }
        Vec::new()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        let words = match (action, self.focus) {
            (Action::Search, _) if self.all_lines().is_empty() => return None,
            (Action::CopyTensor, Focus::Files) => "copy name",
            (Action::SwitchPane, Focus::Lines) => "files",
            _ => usual,
        };
        Some(words.to_owned())
    }
}
