//! Copying a slice and saving a `.npy` file: a small dialog that asks what it needs, one question at a time.

use std::path::PathBuf;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::task::Task;
use super::{Command, figures};
use crate::analysis::stored::OBJECT_KEY_SUFFIX;
use crate::error::{Error, Result};
use crate::format::output::{check_target, write_file};
use crate::tensor::{Npy, Values};
use crate::text::{byte_size, escape, grouped};
use crate::tui::keymap::{Action, Context};
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::view::{Effect, Tone, View};
use crate::tui::widgets::{TextInput, popup, put, row_area, span, wrap};

/// Terminals drop a longer clipboard without a word.
pub const MOST_COPIED_BYTES: usize = 70_000;
const WIDTH: usize = 72;
const LONGEST_FILE_STEM: usize = 100;

pub struct Export {
    values: Values,
    name: String,
    /// Why the values cannot be trusted, if so.
    caveat: Option<String>,
    step: Step,
    input: TextInput,
    fault: Option<Error>,
}

enum Step {
    CopySlice,
    SaveSlice,
    FileName(Arc<Npy>),
    Replace(Arc<Npy>),
    Saving(Arc<Npy>, Task<()>),
}

impl Export {
    /// `command` copies a slice, saves one, or saves the whole. `slice` is what to propose.
    pub fn new(command: Command, values: Values, name: &str, slice: &str, caveat: Option<String>) -> Result<Self> {
        let (step, answer) = match command {
            Command::CopySlice => (Step::CopySlice, slice.to_owned()),
            Command::SaveSlice => (Step::SaveSlice, slice.to_owned()),
            _ => (Step::FileName(Arc::new(Npy::new(values.clone())?)), file_name(name)),
        };
        Ok(Self { values, name: name.to_owned(), caveat, step, input: TextInput::new(&answer), fault: None })
    }

    fn path(&self) -> PathBuf {
        let typed = self.input.text().trim();
        let in_home = || Some(std::env::home_dir()?.join(typed.strip_prefix("~/")?));
        in_home().unwrap_or_else(|| typed.into())
    }

    fn accept(&mut self, state: &State) -> Result<Vec<Effect>> {
        match &self.step {
            Step::CopySlice => {
                let text = as_text(&self.values.slice(self.input.text())?)?;
                return Ok(vec![Effect::Close, Effect::Copy { text, note: self.caveat.clone() }]);
            }
            Step::SaveSlice => {
                self.step = Step::FileName(Arc::new(Npy::new(self.values.slice(self.input.text())?)?));
                self.input = TextInput::new(&file_name(&format!("{}_slice", self.name)));
            }
            Step::FileName(_) if self.input.text().trim().is_empty() => {
                return Err(Error::new("the file needs a name"));
            }
            Step::FileName(npy) => {
                check_target(&self.path(), true, &state.model().origin)?;
                let exists = self.path().symlink_metadata().is_ok();
                self.step = if exists { Step::Replace(npy.clone()) } else { self.save(npy, false, state) };
            }
            Step::Replace(_) | Step::Saving(..) => {}
        }
        Ok(Vec::new())
    }

    fn save(&self, npy: &Arc<Npy>, replace: bool, state: &State) -> Step {
        let (written, path, analysis) = (npy.clone(), self.path(), state.analysis.clone());
        let task = Task::spawn(state, npy.data_size(), move |progress| {
            write_file(&path, replace, &analysis.model().origin, |file| written.write(file, progress))
        });
        Step::Saving(npy.clone(), task)
    }

    /// What is said under the input.
    fn remark(&self) -> String {
        match &self.step {
            Step::CopySlice | Step::SaveSlice => match self.values.slice(self.input.text()) {
                Ok(part) => format!("{} {}", part.dtype(), part.shape()),
                Err(_) => "An index or start:stop:step for each axis, as in NumPy.".to_owned(),
            },
            Step::FileName(npy) => described(npy, ""),
            Step::Replace(_) => {
                format!("{} already exists. Replace it? y does, and Esc keeps it.", self.path().display())
            }
            Step::Saving(_, task) => task.status("Saving").unwrap_or_default(),
        }
    }
}

impl View for Export {
    fn context(&self) -> Context {
        if matches!(self.step, Step::CopySlice | Step::SaveSlice) { Context::Question } else { Context::Saving }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        match (action, &self.step) {
            (Action::Replace, Step::Replace(npy)) => self.step = self.save(npy, true, state),
            (Action::Cancel, Step::Replace(npy)) => self.step = Step::FileName(npy.clone()),
            (Action::Cancel, _) => return vec![Effect::Close],
            (Action::Edited, _) => self.fault = None,
            (Action::Accept, _) => match self.accept(state) {
                Ok(effects) => return effects,
                Err(fault) => self.fault = Some(fault),
            },
            _ => {}
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let (title, prompt) = match self.step {
            Step::CopySlice => ("Copy a slice", "Slice  "),
            Step::SaveSlice => ("Save a slice", "Slice  "),
            _ => ("Save for NumPy", "File  "),
        };
        let (remark, style) = match (&self.fault, &self.step) {
            (Some(fault), _) => (figures::sentences(fault), theme::ERROR),
            (None, Step::Replace(_)) => (self.remark(), theme::WARNING),
            (None, _) => (self.remark(), theme::FAINT),
        };
        let remark = escape(&remark);
        let lines = wrap(&remark, WIDTH.min(usize::from(area.width).saturating_sub(2)).saturating_sub(2));
        let inside = row_area(popup(area, screen, title, WIDTH, 1 + lines.len()));
        self.input.draw(inside, screen, prompt, "");
        for (place, line) in inside.rows().skip(1).zip(lines) {
            put(place, screen, &Line::from(span(&remark[line], style)));
        }
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        (!matches!(self.step, Step::Replace(_) | Step::Saving(..))).then_some(&mut self.input)
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        let Step::Saving(npy, task) = &mut self.step else { return Vec::new() };
        let (npy, Some(outcome)) = (npy.clone(), task.poll().cloned()) else { return Vec::new() };
        if let Err(fault) = outcome {
            (self.fault, self.step) = (Some(fault), Step::FileName(npy));
            return Vec::new();
        }
        let saved = described(&npy, &format!(" to {}", self.path().display()));
        vec![Effect::Close, Effect::Say(Tone::Good, format!("Saved {saved}"))]
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        match (action, &self.step) {
            (Action::Accept, Step::Replace(_) | Step::Saving(..)) | (Action::Replace, Step::Saving(..)) => None,
            (Action::Accept, Step::CopySlice) => Some("copy".to_owned()),
            (Action::Accept, Step::SaveSlice) => Some("next".to_owned()),
            _ => Some(usual.to_owned()),
        }
    }
}

fn described(npy: &Npy, place: &str) -> String {
    let conversion = npy.conversion().map(|conversion| format!("; {conversion}")).unwrap_or_default();
    format!("{}{place}{conversion}", npy.describe())
}

/// Nested lists with every digit.
fn as_text(part: &Values) -> Result<String> {
    let mut text = Vec::new();
    if part.count() <= MOST_COPIED_BYTES as u64 && part.byte_size() <= MOST_COPIED_BYTES as u64 {
        part.print(&mut text, None).map_err(|error| Error::new(error.to_string()))?;
    }
    if text.is_empty() || text.len() > MOST_COPIED_BYTES {
        let (count, limit) = (grouped(part.count()), byte_size(MOST_COPIED_BYTES as u64));
        let cause = format!("the text of {count} values is more than the {limit} that a terminal's clipboard takes");
        return Err(Error::new(cause).advise("Take a smaller slice, or save it with S."));
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// A name in the current folder, whatever the model calls the tensor.
fn file_name(tensor: &str) -> String {
    let path = tensor.replace(OBJECT_KEY_SUFFIX, "");
    let words: Vec<_> =
        path.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = if words.is_empty() { "tensor".to_owned() } else { words.join("_") };
    format!("{}.npy", &stem[stem.len().saturating_sub(LONGEST_FILE_STEM)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proposed_name_is_never_a_path() {
        let names = ["../../etc/passwd", "~/-x", "fc/kernel/.ATTRIBUTES/VARIABLE_VALUE", "/"];
        assert_eq!(names.map(file_name), ["etc_passwd.npy", "x.npy", "fc_kernel.npy", "tensor.npy"]);
    }
}
