//! The outputs: those that the model states or, failing that, those that its structure suggests.

use hashbrown::HashSet;

use super::end::End;
use crate::analysis::roles::{Evidence, Head, Roles, Standing, has_chosen_name};
use crate::analysis::trace::trace;
use crate::model::{MAIN, Model, Output, Signature};
use crate::ops::Trait;
use crate::sorting::Arrange;

/// Tracing an output can take as long as the graph is deep, so only the first ones are traced.
const MOST_TRACED: usize = 64;
/// A list of class names is counted, turned into text and tiled in fewer nodes than these.
const MAX_CONSTANT_NODES: usize = 32;

pub fn ranked(model: &Model, roles: &Roles) -> Vec<End> {
    if let Some(ends) = model.stated_ends() {
        return ends.outputs.iter().map(|&tensor| End::stated(model, tensor)).collect();
    }
    let mut outputs = of_signatures(model);
    if outputs.is_empty() {
        outputs.extend(roles.heads().iter().map(|head| End::new(head.tensor, reason(head), head.is_main)));
    }
    for end in outputs.iter_mut().take(MOST_TRACED) {
        let tensor = model.output(end.tensor);
        let producer = trace(model, tensor);
        end.producer = Some(producer.key()).filter(|&producer| producer != end.tensor);
        if end.producer.is_some() && !has_chosen_name(tensor.node) {
            end.reason = format!("from {}; {}", producer.node.name(), end.reason);
        }
    }
    outputs
}

fn of_signatures(model: &Model) -> Vec<End> {
    let mut seen = HashSet::new();
    let mut of_signature = |signature: &Signature, is_main: bool| -> Vec<End> {
        let parts = signature.outputs.iter().flat_map(|whole| whole.parts().map(move |part| (&whole.key, part.output)));
        let present = parts.filter_map(|(key, tensor)| Some((key, tensor.filter(|at| at.node.graph == MAIN)?)));
        let fresh = present.filter(|&(_, tensor)| seen.insert(tensor));
        fresh.map(|(key, tensor)| End::new(tensor, format!("{key} of {}", signature.key), is_main)).collect()
    };
    let mut outputs = model.main_signature().map(|main| of_signature(main, true)).unwrap_or_default();
    if (2..=MOST_TRACED).contains(&outputs.len()) {
        outputs.arrange_by_key(|end| is_constant(trace(model, model.output(end.tensor))));
    }
    if !outputs.is_empty() {
        outputs.extend(model.signatures.iter().flat_map(|signature| of_signature(signature, false)));
    }
    outputs
}

/// Whether a tensor's values are the same for any input, as those of a list of class names tiled to the batch are.
fn is_constant(tensor: Output<'_>) -> bool {
    let mut nodes = vec![tensor.node];
    for index in 0..MAX_CONSTANT_NODES {
        let Some(&node) = nodes.get(index) else { return true };
        match () {
            () if node.is_any(&[Trait::Constant, Trait::ReadsShape]) => {}
            () if node.is(Trait::Tiles) => nodes.extend(node.input(0).map(|input| input.node)),
            () if node.input(0).is_none() || node.is(Trait::HasDefault) => return false,
            () => nodes.extend(node.inputs().flatten().take(MAX_CONSTANT_NODES).map(|input| input.node)),
        }
    }
    false
}

fn reason(head: &Head) -> String {
    let evidence = match head.evidence {
        Evidence::Collected => "its author put it in a collection",
        Evidence::Named => "named as a result",
        Evidence::Unconsumed => "nothing consumes it",
        Evidence::FeedsLoss => "used by the loss",
        Evidence::FeedsMetric => "used by a metric",
        Evidence::FeedsCritic => "judged by a discriminator or critic",
        Evidence::EndsModel => "the model ends with it",
        Evidence::Probabilities => "probabilities from the last layer",
        Evidence::Classes => "the best classes",
        Evidence::Logits => "raw scores from the last layer",
        Evidence::Embedding => "one tower's embedding",
        Evidence::Attention => "attention weights",
        Evidence::Score => "a loss or metric",
    };
    let standing = match head.standing {
        Standing::Leading => return evidence.to_owned(),
        Standing::Intermediate if matches!(head.evidence, Evidence::Embedding | Evidence::Attention) => {
            return evidence.to_owned();
        }
        Standing::Intermediate => "a side result",
        Standing::Auxiliary => "an auxiliary head",
        Standing::NeedsLabels => "needs the labels",
        Standing::Critic => "from a discriminator or critic",
        Standing::Untrained => "from layers that are not trained",
        Standing::Duplicate => "from another copy of the network",
    };
    format!("{standing}; {evidence}")
}
