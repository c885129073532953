//! The part of the detail pane that previews a node's value, or the weights that it uses.

use ratatui::text::Line;

use super::figures::{self, MOST_SHOWN_WHOLE, WIDEST_HISTOGRAM};
use super::reading::Reading;
use super::stored::{NodeValues, Stored};
use crate::model::NodeRef;
use crate::tensor::{Element, Values};
use crate::tui::page::{Item, Page, Section};
use crate::tui::state::{State, Subject};
use crate::tui::theme;

/// Enough for a convolution with its batch normalisation. A saver or a call takes every weight of the model, and previews none.
const MOST_PREVIEWED: usize = 6;
const PREVIEW_LINES: usize = 2;
const INDENT: usize = 2;

#[derive(Default)]
pub struct Previews {
    /// Set once its values have been looked for.
    subject: Option<Subject>,
    is_own: bool,
    too_many: bool,
    previews: Vec<(Stored, Reading)>,
}

impl Section for Previews {
    fn write(&mut self, page: &mut Page, state: &State) {
        if self.subject != Some(state.subject) {
            self.start(state);
        }
        if self.too_many {
            page.heading("Weights", "");
            page.text(&format!("It takes more than {MOST_PREVIEWED}. v shows them one by one."), theme::FAINT);
        }
        let height = if self.previews.len() > 1 { 1 } else { 3 };
        for (index, (stored, reading)) in self.previews.iter_mut().enumerate() {
            reading.poll(state);
            match index {
                0 => page.heading(if self.is_own { "Values" } else { "Weights" }, ""),
                _ => page.line([]),
            }
            introduce(page, stored, state.node().map(|node| node.key()), state);
            preview(page, stored, reading, height);
        }
    }
}

impl Previews {
    fn start(&mut self, state: &State) {
        *self = Self::default();
        let Some(found) = NodeValues::of(state.subject, MOST_PREVIEWED + 1, state) else { return };
        (self.subject, self.is_own) = (Some(state.subject), matches!(found, NodeValues::Own(_)));
        let list = found.into_list();
        self.too_many = list.len() > MOST_PREVIEWED;
        let read = |stored: Stored| {
            let reading = Reading::start(stored.tensor.clone(), state);
            (stored, reading)
        };
        self.previews = if self.too_many { Vec::new() } else { list.into_iter().map(read).collect() };
    }
}

fn introduce(page: &mut Page, stored: &Stored, selected: Option<NodeRef>, state: &State) {
    if stored.holder != selected {
        let link = stored.holder.map(Subject::node);
        page.items(vec![Item { name: stored.name.clone(), link, ..Item::default() }], state);
    }
    if let Ok(tensor) = &stored.tensor {
        page.line(figures::type_and_size(tensor));
        if !stored.is_in_its_node() {
            page.text(&stored.origin, stored.origin_style());
        }
        if let Some(quantization) = &tensor.quantization {
            page.text(&format!("as stored, with {quantization}"), theme::FAINT);
        }
    }
}

fn preview(page: &mut Page, stored: &Stored, reading: &Reading, height: usize) {
    let width = page.width().saturating_sub(INDENT);
    if let Some(fault) = reading.fault() {
        page.text(&figures::sentences(fault), stored.fault_style());
    }
    let is_small = |values: &&Values| values.count() <= MOST_SHOWN_WHOLE;
    if let Some(values) = reading.values().filter(is_small) {
        return page.text(&figures::in_full(values), theme::PLAIN);
    }
    let histogram = figures::histogram(reading, width.min(WIDEST_HISTOGRAM), height);
    figures::statistics(reading, width).into_iter().chain(histogram).for_each(|Line { spans, .. }| page.line(spans));
    if let Some(values) = reading.values() {
        // Wrapping leaves the end of each line unused.
        page.text(&values.preview(width.saturating_sub(6) * PREVIEW_LINES, Element::brief), theme::PLAIN);
    }
}
