//! The rows above the scopes, which answer the usual question: a small tree in pre-order of its own.

use hashbrown::HashSet;

use crate::analysis::interface::{End, Interface, outputs_title};
use crate::model::{Model, OutputRef};
use crate::run::default_signature;
use crate::text::grouped;
use crate::tui::state::{KeyRef, State, Subject};

/// A group shows this many rows, and folds the rest away so that the groups after it stay in sight.
const SHOWN: usize = 5;
/// A longer list answers no question, and building it would hold up a key.
const LISTED: usize = 5000;
const CANDIDATES: &str = "Other candidates";

pub enum Kind {
    Heading(&'static str),
    /// Holds the rest of a long list.
    More(String),
    Signature(usize),
    Key(KeyRef),
    End(End),
    /// These go on with the row above, where it has no room for them. The cursor passes over them.
    TensorOf(KeyRef),
    TypeOfKey(KeyRef),
    TypeOfEnd(OutputRef),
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
        matches!(self.kind, Kind::TensorOf(_) | Kind::TypeOfKey(_) | Kind::TypeOfEnd(_) | Kind::Producer(_))
    }

    pub fn subject(&self) -> Subject {
        match &self.kind {
            Kind::Signature(index) => Subject::Signature(*index),
            Kind::Key(key) => Subject::Keyed(*key),
            Kind::End(end) => Subject::Node(end.tensor),
            _ => Subject::Overview,
        }
    }
}

impl Pins {
    pub fn new(state: &State) -> Self {
        let (mut pins, model) = (Self(Vec::new()), state.model());
        pins.add(None, Kind::Heading("Overview"), false);
        let Some(first) = main_signature(model) else { return pins };
        let group = (model.signatures.len() > 1).then(|| pins.add(None, Kind::Heading("Signatures"), true));
        let mut order: Vec<usize> = (0..model.signatures.len()).collect();
        order[..=first].rotate_right(1);
        pins.add_few(group, order.into_iter(), |pins, parent, index| {
            let signature = pins.add(parent, Kind::Signature(index), index == first);
            for is_output in [false, true] {
                pins.add_few(Some(signature), KeyRef::all(model, index, is_output), |pins, parent, key| {
                    let tensor = key.tensor(model);
                    pins.add(parent, Kind::Key(key), false);
                    if !tensor.name.is_empty() {
                        pins.add(parent, Kind::TensorOf(key), false);
                    }
                    pins.add(parent, Kind::TypeOfKey(key), false);
                    pins.add_producer(parent, tensor.output.filter(|_| is_output).and_then(|at| state.producer(at)));
                });
            }
        });
        pins
    }

    pub fn add_interface(&mut self, model: &Model, interface: &Interface) {
        let sides = (0..model.signatures.len()).flat_map(|index| [(index, false), (index, true)]);
        let stated: HashSet<_> = sides.flat_map(|(index, is_output)| keyed_tensors(model, index, is_output)).collect();
        let is_new = |ends: &[End]| ends.iter().any(|end| !stated.contains(&end.tensor) || end.switch.is_some());
        for (title, ends) in groups(model, interface).filter(|group| is_new(group.1)) {
            // Signatures say most of it with more authority, and only training needs the last group.
            let is_unfolded = model.signatures.is_empty() && !std::ptr::eq(ends, &interface.training_inputs[..]);
            let group = self.add(None, Kind::Heading(title), is_unfolded);
            self.add_few(Some(group), ends.iter(), |pins, parent, end| {
                pins.add(parent, Kind::End(end.clone()), false);
                if end.switch.is_none() {
                    pins.add(parent, Kind::TypeOfEnd(end.tensor), false);
                }
                pins.add_producer(parent, end.producer);
            });
        }
    }

    /// The layers lead to the likely outputs only, and need the room. A group that holds `cursor` stays open.
    pub fn fold_candidates(&mut self, cursor: Option<usize>) {
        for (index, pin) in self.0.iter_mut().enumerate().filter(|pin| matches!(pin.1.kind, Kind::Heading(CANDIDATES)))
        {
            pin.is_unfolded &= cursor.is_some_and(|cursor| (index..index + pin.size).contains(&cursor));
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
        (!tensors.is_empty()).then(|| Group { tensors, is_on_heading: matches!(self.0[index].kind, Kind::Heading(_)) })
    }

    fn add_producer(&mut self, parent: Option<usize>, producer: Option<OutputRef>) {
        producer.into_iter().for_each(|producer| _ = self.add(parent, Kind::Producer(producer), false));
    }

    fn add_few<T>(
        &mut self,
        mut parent: Option<usize>,
        items: impl ExactSizeIterator<Item = T>,
        mut add: impl FnMut(&mut Self, Option<usize>, T),
    ) {
        let count = items.len();
        for (index, item) in items.take(SHOWN + LISTED).enumerate() {
            if index == SHOWN && count > SHOWN + 1 {
                let listed =
                    if count - SHOWN > LISTED { format!("{} of ", grouped(LISTED as u64)) } else { String::new() };
                let more = format!("{listed}{} more", grouped((count - SHOWN) as u64));
                parent = Some(self.add(parent, Kind::More(more), false));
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
fn main_signature(model: &Model) -> Option<usize> {
    let main = default_signature(model).or(model.signatures.first())?;
    model.signatures.iter().position(|signature| std::ptr::eq(signature, main))
}

/// The parts of an interface that have anything in them, with their titles.
pub fn groups<'a>(model: &Model, interface: &'a Interface) -> impl Iterator<Item = (&'static str, &'a [End])> {
    let (main, others) = interface.outputs.split_at(interface.main_outputs().count());
    let all = [
        ("Inputs", &interface.inputs[..]),
        (outputs_title(model), main),
        (if model.signatures.is_empty() { CANDIDATES } else { "Other outputs" }, others),
        ("Training inputs", &interface.training_inputs[..]),
    ];
    all.into_iter().filter(|group| !group.1.is_empty())
}
