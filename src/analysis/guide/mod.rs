//! How to feed a model and how to read its results, as far as its files show. Nothing here is guessed: each fact has a
//! source, and where there is none there is no fact.

mod classes;
mod constants;
mod fact;
mod features;
mod held;
mod input;
mod pixels;
mod prelude;
#[cfg(test)]
mod tests;

pub use classes::Classes;
pub use fact::Fact;
pub use features::{Feature, sample_example};
pub use input::Feeding;

use hashbrown::HashSet;
use held::Held;

use super::Analysis;
use crate::format::files::{self, ModelFile};
use crate::model::{Model, Output, OutputRef};

/// A model with more inputs or outputs than this is described only in part.
const MOST_TENSORS: usize = 64;

pub struct Guide {
    /// The inputs and then the outputs of which anything is known.
    pub entries: Vec<Entry>,
    pub files: Vec<ModelFile>,
    /// Why a file of labels is not used.
    pub doubts: Vec<String>,
}

pub struct Entry {
    pub tensor: OutputRef,
    pub name: String,
    /// What a signature calls it.
    pub key: Option<String>,
    /// That signature, unless it is the main one.
    other_signature: Option<String>,
    pub is_input: bool,
    pub facts: Vec<Fact>,
}

impl Guide {
    pub(super) fn of(original: &Analysis) -> Self {
        let files = files::of(original.model());
        let analysis = original.with_traced_call(None, &[]).unwrap_or(original);
        let (model, interface) = (analysis.model(), analysis.interface());
        let data = interface.inputs.iter().filter(|end| end.switch.is_none()).map(|end| end.tensor);
        let mut entries = ends(model, true, data);
        entries.iter_mut().for_each(|entry| entry.facts = Feeding::of(analysis, model.output(entry.tensor)).facts);

        let outputs = ends(model, false, interface.main_outputs());
        let tensors: Vec<_> = outputs.iter().map(|entry| model.output(entry.tensor)).collect();
        let (classes, doubts) = Classes::of_outputs(analysis, &files, &tensors, |output| class_count(analysis, output));
        for ((entry, output), classes) in outputs.into_iter().zip(tensors).zip(classes) {
            let picked = Held::behind(analysis, output).filter(|held| held.picked_by.is_some());
            let labels = classes.or(picked.as_ref().map(Classes::of_constant)).as_ref().map(Classes::fact);
            let facts = fact::stated(model, output).into_iter().chain(fact::quantisation(output, false)).chain(labels);
            entries.push(Entry { facts: facts.collect(), ..entry });
        }
        entries.retain(|entry| !entry.facts.is_empty());
        Self { entries, files, doubts }
    }

    /// The entries of one side, without those that only repeat another signature's.
    pub fn distinct(&self, is_input: bool) -> Vec<&Entry> {
        let mut seen = HashSet::new();
        let side = self.entries.iter().filter(|entry| entry.is_input == is_input);
        let words = |entry: &'_ Entry| Vec::from_iter(entry.facts.iter().map(|fact| fact.text.clone()));
        side.filter(|entry| seen.insert((entry.key.as_ref().unwrap_or(&entry.name), words(entry)))).collect()
    }
}

/// Those of the main signature, of the others, and then any more that were detected. They have no facts yet.
fn ends(model: &Model, is_input: bool, detected: impl Iterator<Item = OutputRef>) -> Vec<Entry> {
    let main = model.main_signature();
    let stated = main.into_iter().chain(&model.signatures).flat_map(|signature| {
        let side = if is_input { &signature.inputs } else { &signature.outputs };
        let other = Some(&signature.key).filter(|key| main.is_none_or(|main| main.key != **key));
        side.iter().filter_map(move |tensor| Some((tensor.output?, Some(&tensor.key), other)))
    });
    let mut seen = HashSet::new();
    let all = stated.chain(detected.map(|tensor| (tensor, None, None))).filter(|end| seen.insert(end.0));
    let entry = |(tensor, key, other): (OutputRef, Option<&String>, Option<&String>)| {
        let (name, key, other_signature) = (model.output(tensor).label(), key.cloned(), other.cloned());
        Entry { tensor, name, key, other_signature, is_input, facts: Vec::new() }
    };
    all.take(MOST_TENSORS).map(entry).collect()
}

impl Entry {
    /// False for a tensor of the call that stands in for a signature, which the file does not have.
    pub fn is_in(&self, model: &Model) -> bool {
        self.tensor.node.node.index() < model.graph(self.tensor.node.graph).node_count()
    }

    pub fn label(&self) -> String {
        let name = self.key.as_ref().unwrap_or(&self.name);
        self.other_signature.as_ref().map_or_else(|| name.clone(), |signature| format!("{name} of {signature}"))
    }
}

/// The size of an output's last axis, if that is known.
pub fn class_count(analysis: &Analysis, output: Output<'_>) -> Option<usize> {
    let last = |shape: crate::tensor::Shape| usize::try_from(*shape.dims()?.last()?).ok();
    last(output.stored_shape()).or_else(|| last(analysis.shape_of_end(output.key())))
}
