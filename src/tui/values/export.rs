//! Copying a slice and saving a `.npy` file: a small dialog that asks for the slice, and then for the file's name.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::copying::as_text;
use crate::error::Result;
use crate::format::output::write_file;
use crate::model::OBJECT_KEY_SUFFIX;
use crate::tensor::{Npy, Values};
use crate::tui::action::{Action, Command};
use crate::tui::keymap::Context;
use crate::tui::save::Save;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::view::{Effect, Tone, View};
use crate::tui::widgets::{TextInput, popup, put_lines, row_area, split_top, wrapped};

const WIDTH: usize = 72;
const LONGEST_FILE_STEM: usize = 100;

pub struct Export {
    values: Values,
    name: String,
    /// Why the values cannot be trusted, if so.
    caveat: Option<String>,
    is_copy: bool,
    slice: TextInput,
    /// Set once it is known what to save.
    file: Option<(Arc<Npy>, Save)>,
}

impl Export {
    /// `command` copies a slice, saves one, or saves the whole. `slice` is what to propose.
    pub fn new(command: Command, values: Values, name: &str, slice: &str, caveat: Option<String>) -> Result<Self> {
        let file = (command == Command::Save).then(|| ask_for_file(values.clone(), name)).transpose()?;
        let (is_copy, slice) = (command == Command::CopySlice, TextInput::new(slice));
        Ok(Self { values, name: name.to_owned(), caveat, is_copy, slice, file })
    }

    fn accept_slice(&mut self) -> Result<Vec<Effect>> {
        let part = self.values.slice(self.slice.text())?;
        if self.is_copy {
            return Ok(vec![Effect::Close, Effect::Copy { text: as_text(&part)?, note: self.caveat.clone() }]);
        }
        self.file = Some(ask_for_file(part, &format!("{}_slice", self.name))?);
        Ok(Vec::new())
    }

    /// What the answer so far would copy or save.
    fn remark(&self) -> String {
        match (&self.file, self.values.slice(self.slice.text())) {
            (Some((npy, _)), _) => described(npy, ""),
            (None, Ok(part)) => format!("{} {}", part.dtype(), part.shape()),
            (None, Err(_)) => "An index or start:stop:step for each axis, as in NumPy".to_owned(),
        }
    }

    /// The dialog closes when the saving is over, whichever way.
    fn after(&self, effect: Option<Effect>) -> Vec<Effect> {
        let is_over = self.file.as_ref().is_some_and(|(_, save)| !save.is_active());
        is_over.then_some(Effect::Close).into_iter().chain(effect).collect()
    }
}

impl View for Export {
    fn context(&self) -> Context {
        if self.file.is_some() { Context::Saving } else { Context::Question }
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        let Some((npy, save)) = &mut self.file else {
            return match action {
                Action::Accept => self.accept_slice().unwrap_or_else(|error| vec![Effect::error(&error)]),
                Action::Cancel => vec![Effect::Close],
                _ => Vec::new(),
            };
        };
        let (npy, analysis) = (npy.clone(), state.analysis.clone());
        let effect = save.act(action, state, npy.data_size(), move |path, replace, progress| {
            write_file(path, replace, &analysis.model().origin, |file| npy.write(file, progress))?;
            Ok((Tone::Good, format!("Saved {}", described(&npy, &format!(" to {}", path.display())))))
        });
        self.after(effect)
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let width = WIDTH.min(usize::from(area.width).saturating_sub(2)).saturating_sub(2);
        let remark = wrapped(&self.remark(), width, theme::FAINT);
        let title = if self.is_copy { "Copy a slice" } else { "Save for NumPy" };
        let inside = popup(area, screen, title, WIDTH, 1 + remark.len());
        match &self.file {
            Some((_, save)) => save.draw(inside, screen),
            None => self.slice.draw(inside, screen, " Slice ", "the whole tensor"),
        }
        put_lines(row_area(split_top(inside, 1).1), screen, &remark);
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn input(&mut self) -> Option<&mut TextInput> {
        match &mut self.file {
            Some((_, save)) => save.input(),
            None => Some(&mut self.slice),
        }
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        let effect = self.file.as_mut().and_then(|(_, save)| save.poll());
        self.after(effect)
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        match (&self.file, action) {
            (Some((_, save)), _) => save.hint(action, usual),
            (None, Action::Accept) => Some(if self.is_copy { "copy" } else { "next" }.to_owned()),
            (None, _) => Some(usual.to_owned()),
        }
    }
}

fn ask_for_file(values: Values, tensor: &str) -> Result<(Arc<Npy>, Save)> {
    let mut save = Save::default();
    save.suggest(&file_name(tensor));
    save.ask();
    Ok((Arc::new(Npy::new(values)?), save))
}

fn described(npy: &Npy, place: &str) -> String {
    let conversion = npy.conversion().map(|conversion| format!("; {conversion}")).unwrap_or_default();
    format!("{}{place}{conversion}", npy.describe())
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
