//! The rows above the scopes, which answer the usual question: a small tree in pre-order of its own.

use crate::analysis::interface::{End, Interface};
use crate::model::Model;
use crate::text::grouped;
use crate::tui::state::{KeyRef, Subject};

/// A group shows this many rows, and folds the rest away so that the groups after it stay in sight.
const SHOWN: usize = 5;
const DEFAULT_SIGNATURE: &str = "serving_default";

pub struct Pin {
    pub subject: Subject,
    /// The title of a group, or why a tensor is listed.
    pub text: String,
    pub parent: Option<usize>,
    pub depth: usize,
    /// The number of pins in its subtree, itself included.
    pub size: usize,
    pub is_open: bool,
}

/// Pins are only ever added at the end, so an index keeps its meaning.
pub struct Pins(pub Vec<Pin>);

impl Pins {
    pub fn new(model: &Model) -> Self {
        let mut pins = Self(Vec::new());
        pins.add(None, Subject::Overview, "Overview", false);
        if model.signatures.is_empty() {
            return pins;
        }
        let group = pins.add(None, Subject::Overview, "Signatures", true);
        let mut order: Vec<usize> = (0..model.signatures.len()).collect();
        order.sort_by_key(|&index| model.signatures[index].key != DEFAULT_SIGNATURE);
        pins.add_few(group, Subject::Overview, order.iter(), |pins, parent, &index| {
            let subject = Subject::Signature(index);
            let signature = pins.add(Some(parent), subject, "", index == order[0]);
            for is_output in [false, true] {
                pins.add_few(signature, subject, KeyRef::all(model, index, is_output), |pins, parent, key| {
                    pins.add(Some(parent), Subject::Keyed(key), "", false);
                });
            }
        });
        pins
    }

    pub fn add_interface(&mut self, model: &Model, interface: &Interface) {
        for (title, ends) in groups(model, interface) {
            // Signatures say the same with more authority, and only training needs the last group.
            let is_open = model.signatures.is_empty() && !std::ptr::eq(ends, &interface.training_inputs[..]);
            let group = self.add(None, Subject::Overview, title, is_open);
            self.add_few(group, Subject::Overview, ends.iter(), |pins, parent, end| {
                pins.add(Some(parent), Subject::Node(end.tensor), &end.reason, false);
            });
        }
    }

    fn add_few<T>(
        &mut self,
        mut parent: usize,
        group: Subject,
        items: impl ExactSizeIterator<Item = T>,
        mut add: impl FnMut(&mut Self, usize, T),
    ) {
        let count = items.len();
        for (index, item) in items.enumerate() {
            if index == SHOWN && count > SHOWN + 1 {
                parent = self.add(Some(parent), group, &format!("{} more", grouped((count - SHOWN) as u64)), false);
            }
            add(self, parent, item);
        }
    }

    fn add(&mut self, parent: Option<usize>, subject: Subject, text: &str, is_open: bool) -> usize {
        let (mut ancestor, mut depth) = (parent, 0);
        while let Some(index) = ancestor {
            self.0[index].size += 1;
            (ancestor, depth) = (self.0[index].parent, depth + 1);
        }
        self.0.push(Pin { subject, text: text.to_owned(), parent, depth, size: 1, is_open });
        self.0.len() - 1
    }
}

/// The parts of an interface that have anything in them, with their titles.
pub fn groups<'a>(model: &Model, interface: &'a Interface) -> impl Iterator<Item = (&'static str, &'a [End])> {
    let is_stated = model.ends.is_some() || !model.signatures.is_empty();
    let outputs = (if is_stated { "Outputs" } else { "Likely outputs" }, &interface.outputs[..]);
    let all = [("Inputs", &interface.inputs[..]), outputs, ("Training inputs", &interface.training_inputs[..])];
    all.into_iter().filter(|group| !group.1.is_empty())
}
