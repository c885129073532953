//! The rows above the scopes, which answer the usual question: a small tree in pre-order of its own.

use crate::analysis::interface::{End, Interface, outputs_title};
use crate::model::{Model, OutputRef};
use crate::text::grouped;
use crate::tui::state::{KeyRef, State, Subject};

/// A group shows this many rows, and folds the rest away so that the groups after it stay in sight.
const SHOWN: usize = 5;
/// A longer list answers no question, and building it would hold up a key.
const LISTED: usize = 5000;

pub enum Kind {
    Heading(&'static str),
    /// Holds the rest of a long list.
    More(String),
    Signature(usize),
    Key(KeyRef),
    End(End),
    /// These two go on with the row above, which has no room for them. The cursor passes over them.
    TensorOf(KeyRef),
    Producer(OutputRef),
}

pub struct Pin {
    pub kind: Kind,
    pub parent: Option<usize>,
    pub depth: usize,
    /// The number of pins in its subtree, itself included.
    pub size: usize,
    pub is_unfolded: bool,
}

/// Pins are only ever added at the end, so an index keeps its meaning.
pub struct Pins(pub Vec<Pin>);

/// The tensors under one heading.
pub struct Group {
    pub tensors: Vec<OutputRef>,
    pub is_on_heading: bool,
}

impl Pin {
    pub fn is_continuation(&self) -> bool {
        matches!(self.kind, Kind::TensorOf(_) | Kind::Producer(_))
    }

    pub fn subject(&self) -> Subject {
        match &self.kind {
            Kind::Signature(index) => Subject::Signature(*index),
            Kind::Key(key) => Subject::Keyed(*key),
            Kind::End(end) => Subject::Node(end.tensor),
            Kind::Heading(_) | Kind::More(_) | Kind::TensorOf(_) | Kind::Producer(_) => Subject::Overview,
        }
    }
}

impl Pins {
    pub fn new(state: &State) -> Self {
        let (mut pins, model) = (Self(Vec::new()), state.model());
        pins.add(None, Kind::Heading("Overview"), false);
        let Some(first) = main_signature(model) else { return pins };
        let group = pins.add(None, Kind::Heading("Signatures"), true);
        let mut order: Vec<usize> = (0..model.signatures.len()).collect();
        order.sort_by_key(|&index| index != first);
        pins.add_few(group, order.into_iter(), |pins, parent, index| {
            let signature = pins.add(Some(parent), Kind::Signature(index), index == first);
            for is_output in [false, true] {
                pins.add_few(signature, KeyRef::all(model, index, is_output), |pins, parent, key| {
                    let tensor = key.tensor(model);
                    pins.add(Some(parent), Kind::Key(key), false);
                    if !tensor.name.is_empty() {
                        pins.add(Some(parent), Kind::TensorOf(key), false);
                    }
                    pins.add_producer(parent, tensor.output.filter(|_| is_output).and_then(|at| state.producer(at)));
                });
            }
        });
        pins
    }

    pub fn add_interface(&mut self, model: &Model, interface: &Interface) {
        for (title, ends) in groups(model, interface) {
            // Signatures say the same with more authority, and only training needs the last group.
            let is_unfolded = model.signatures.is_empty() && !std::ptr::eq(ends, &interface.training_inputs[..]);
            let group = self.add(None, Kind::Heading(title), is_unfolded);
            self.add_few(group, ends.iter(), |pins, parent, end| {
                pins.add(Some(parent), Kind::End(end.clone()), false);
                pins.add_producer(parent, end.producer);
            });
        }
    }

    /// The group that a pin heads or belongs to. A signature's inputs are one, and its outputs another.
    pub fn group(&self, index: usize, model: &Model) -> Option<Group> {
        let tensors: Vec<_> = match self.0[index].kind {
            Kind::Key(key) => keyed_tensors(model, key.signature, key.is_output),
            Kind::Signature(signature) => keyed_tensors(model, signature, true),
            _ => {
                let heading = std::iter::successors(Some(index), |&index| self.0[index].parent).last()?;
                let pins = self.0[heading..heading + self.0[heading].size].iter();
                pins.filter_map(|pin| if let Kind::End(end) = &pin.kind { Some(end.tensor) } else { None }).collect()
            }
        };
        (!tensors.is_empty()).then(|| Group { tensors, is_on_heading: self.0[index].parent.is_none() })
    }

    fn add_producer(&mut self, parent: usize, producer: Option<OutputRef>) {
        producer.into_iter().for_each(|producer| _ = self.add(Some(parent), Kind::Producer(producer), false));
    }

    fn add_few<T>(
        &mut self,
        mut parent: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut add: impl FnMut(&mut Self, usize, T),
    ) {
        let count = items.len();
        for (index, item) in items.take(SHOWN + LISTED).enumerate() {
            if index == SHOWN && count > SHOWN + 1 {
                let listed =
                    if count - SHOWN > LISTED { format!("{} of ", grouped(LISTED as u64)) } else { String::new() };
                let more = format!("{listed}{} more", grouped((count - SHOWN) as u64));
                parent = self.add(Some(parent), Kind::More(more), false);
            }
            add(self, parent, item);
        }
    }

    fn add(&mut self, parent: Option<usize>, kind: Kind, is_unfolded: bool) -> usize {
        let (mut ancestor, mut depth) = (parent, 0);
        while let Some(index) = ancestor {
            self.0[index].size += 1;
            (ancestor, depth) = (self.0[index].parent, depth + 1);
        }
        self.0.push(Pin { kind, parent, depth, size: 1, is_unfolded });
        self.0.len() - 1
    }
}

fn keyed_tensors(model: &Model, signature: usize, is_output: bool) -> Vec<OutputRef> {
    let parts = KeyRef::all(model, signature, is_output).flat_map(|key| key.tensor(model).parts());
    parts.filter_map(|part| part.output).collect()
}

/// The index of the signature whose outputs are the detected ones. If none has any, that of the first.
pub fn main_signature(model: &Model) -> Option<usize> {
    let main = model.main_signature().or(model.signatures.first())?;
    model.signatures.iter().position(|signature| std::ptr::eq(signature, main))
}

/// The parts of an interface that have anything in them, with their titles.
pub fn groups<'a>(model: &Model, interface: &'a Interface) -> impl Iterator<Item = (&'static str, &'a [End])> {
    let (main, others) = interface.outputs.split_at(interface.main_outputs().count());
    let all = [
        ("Inputs", &interface.inputs[..]),
        (outputs_title(model), main),
        (if model.signatures.is_empty() { "Other candidates" } else { "Other outputs" }, others),
        ("Training inputs", &interface.training_inputs[..]),
    ];
    all.into_iter().filter(|group| !group.1.is_empty())
}
