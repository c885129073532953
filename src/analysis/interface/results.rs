//! The outputs: those that the model states or, failing that, those that its structure suggests.

use hashbrown::HashSet;

use super::{End, remarks};
use crate::analysis::Analysis;
use crate::analysis::roles::{Evidence, Head, Standing, has_chosen_name};
use crate::analysis::trace::trace;
use crate::model::{MAIN, Model, Signature};

/// Tracing an output can take as long as the graph is deep, so only the first ones are traced.
const MOST_TRACED: usize = 64;

pub fn ranked(analysis: &Analysis) -> Vec<End> {
    let model = analysis.model();
    if let Some(ends) = &model.ends {
        return ends.outputs.iter().map(|&tensor| End::new(tensor, remarks(model, tensor), true)).collect();
    }
    let mut outputs = of_signatures(model);
    if outputs.is_empty() {
        outputs.extend(analysis.roles().heads().iter().map(|head| End::new(head.tensor, reason(head), head.is_main)));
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
    if !outputs.is_empty() {
        outputs.extend(model.signatures.iter().flat_map(|signature| of_signature(signature, false)));
    }
    outputs
}

fn reason(head: &Head) -> String {
    let evidence = match head.evidence {
        Evidence::Unconsumed => "nothing consumes it",
        Evidence::Collected => "its author put it in a collection",
        Evidence::FeedsLoss => "the prediction that the loss scores",
        Evidence::FeedsMetric => "the prediction that a metric scores",
        Evidence::FeedsCritic => "what a discriminator or critic judges",
        Evidence::EndsModel => "the model ends with it",
        Evidence::Probabilities => "probabilities from the last layer",
        Evidence::Logits => "raw scores from the last layer",
        Evidence::Score => "a loss or metric",
    };
    match head.standing {
        Standing::Leading => evidence.to_owned(),
        Standing::Intermediate => format!("a side result; {evidence}"),
        Standing::Critic => format!("of a discriminator or critic; {evidence}"),
        Standing::Untrained => format!("of layers that are not trained; {evidence}"),
        Standing::Duplicate => format!("of another copy of the network; {evidence}"),
    }
}
