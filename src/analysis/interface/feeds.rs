//! The inputs: the places where a walk back from the outputs has to stop.

use std::collections::BTreeSet;

use hashbrown::HashSet;

use super::end::End;
use crate::analysis::roles::{Kind, Kinds, ModeInput, Role, Roles, has_chosen_name, is_embedded_input};
use crate::model::{MAIN, Model, Node, Output, OutputRef, Signature};
use crate::ops::Trait;
use crate::sorting::Arrange;
use crate::tensor::DType;

/// An author names a pipeline's batch with one or two `Identity` nodes, never with a long chain.
const MAX_RENAMINGS: usize = 4;

/// What has to be fed, or may be, to compute these tensors of a TensorFlow graph. A signature's inputs come first.
pub fn inputs_for(
    model: &Model,
    outputs: impl Iterator<Item = OutputRef> + Clone,
    signature: Option<&Signature>,
) -> Vec<End> {
    let (graph, kinds) = (model.main(), Kinds::new(model.main()));
    let outputs = outputs.filter(|output| output.node.graph == MAIN);
    let mut inputs = signature.map(|signature| of_signature(model, signature)).unwrap_or_default();
    let stated: HashSet<_> = inputs.iter().map(|end| end.tensor.node.node).collect();

    let searched = if kinds.contains(Kind::Batch) { graph.node_count() } else { 0 };
    let batches = graph.nodes().take(searched).filter(|&node| kinds.of(node) == Kind::Batch).map(Node::id);
    let piped = graph.reachable(batches, |node| node.consumers().filter(|user| kinds.of(*user) != Kind::Product));
    let is_end = |node: Node<'_>| match kinds.of(node) {
        // One with a default may stand in the middle of a model, unless that default is the pipeline's.
        Kind::Feed => piped[node.id()] || stated.contains(&node.id()),
        kind => kind == Kind::Batch || !stated.is_empty() && stated.contains(&node.id()),
    };
    let starts = outputs.clone().map(|output| output.node.node);
    let (has_feeds, mut sources) = (kinds.contains(Kind::Feed), Vec::new());
    let needed = graph.reachable(starts, |node| {
        let kind = kinds.of(node);
        if matches!(kind, Kind::Feed | Kind::Batch) || kind == Kind::Constant && !has_feeds {
            sources.push(node.id());
        }
        node.sources().take(if is_end(node) { 0 } else { usize::MAX })
    });
    sources.sort_unstable();

    let fetched: BTreeSet<_> = outputs.map(|output| (output.node.node, output.port)).collect();
    for node in sources.into_iter().filter(|id| !stated.contains(id)).map(|id| graph.node(id)) {
        match kinds.of(node) {
            Kind::Feed => inputs.push(of_placeholder(model, node, piped[node.id()])),
            Kind::Batch => {
                let used = node.uses().filter(|used| needed[used.consumer.id()]).filter_map(|used| used.port);
                let fetched = fetched.range((node.id(), 0)..=(node.id(), usize::MAX)).map(|&(_, port)| port);
                inputs.extend(distinct(used.chain(fetched)).map(|port| of_batch(node.output(port))));
            }
            Kind::Constant if is_embedded_input(node) => {
                inputs.push(End::new(node.output(0).key(), "holds a sample file; feed your own in its place", true));
            }
            _ => {}
        }
    }
    inputs.arrange_by_key(|end| (end.switch.is_some(), !end.is_main));
    inputs
}

/// Whatever else can be fed. In a graph that does no training, those that are part of the model go to `inputs`.
pub fn others(model: &Model, roles: &Roles, inputs: &mut Vec<End>) -> Vec<End> {
    let (graph, kinds) = (model.main(), Kinds::new(model.main()));
    let mut listed: HashSet<_> = inputs.iter().map(|end| end.tensor).collect();
    listed.extend(model.signatures.iter().flat_map(|signature| of_signature(model, signature)).map(|end| end.tensor));
    let is_training = |node: Node<'_>| matches!(roles.of(node.key()), Role::Gradient | Role::Optimizer | Role::Loss);
    let (has_signatures, trains) = (!model.signatures.is_empty(), graph.nodes().any(is_training));
    let mut others = Vec::new();
    for node in graph.listed_nodes().filter(|&node| matches!(kinds.of(node), Kind::Feed | Kind::Batch)) {
        match (kinds.of(node), roles.of(node.key())) {
            (Kind::Feed, Role::Saver | Role::Initializer) => {}
            (Kind::Feed, Role::Model) if has_signatures && !trains => {}
            (Kind::Feed, _) if listed.contains(&node.output(0).key()) => {}
            (Kind::Feed, _) if node.output(0).dtype() == Some(DType::Resource) => {}
            (Kind::Feed, role) => {
                let end = of_placeholder(model, node, false);
                let reason = match end.switch {
                    Some(_) => end.reason,
                    None if node.uses().len() == 0 => "nothing uses it".to_owned(),
                    None => purpose(role).to_owned(),
                };
                let list = if role == Role::Model && !trains { &mut *inputs } else { &mut others };
                list.push(End { reason, is_main: false, ..end });
            }
            (Kind::Batch, _) => others.extend(spare_batch_ports(roles, node, &listed)),
            _ => {}
        }
    }
    others
}

/// The signature that has all of `outputs`: the preferred one, else the main one, else any other.
pub fn signature_with<'a>(
    model: &'a Model,
    outputs: &[OutputRef],
    preferred: Option<&'a Signature>,
) -> Option<&'a Signature> {
    preferred.into_iter().chain(model.main_signature()).chain(&model.signatures).find(|signature| {
        let parts = signature.outputs.iter().flat_map(|whole| whole.parts());
        let own: HashSet<_> = parts.filter_map(|part| part.output).collect();
        outputs.iter().all(|output| own.contains(output))
    })
}

fn of_signature(model: &Model, signature: &Signature) -> Vec<End> {
    let parts = signature.inputs.iter().flat_map(|whole| whole.parts().map(move |part| (&whole.key, part.output)));
    let end = |key: &str, tensor: OutputRef| {
        let switch = ModeInput::of(model, model.node(tensor.node));
        let setting = switch.map(|switch| format!("; {switch}")).unwrap_or_default();
        End { switch, ..End::new(tensor, format!("{key} of {}{setting}", signature.key), true) }
    };
    parts.filter_map(|(key, tensor)| Some(end(key, tensor?))).collect()
}

fn of_placeholder(model: &Model, node: Node<'_>, replaces_pipeline: bool) -> End {
    let (tensor, has_default) = (node.output(0).key(), node.is(Trait::HasDefault));
    let Some(switch) = ModeInput::of(model, node) else {
        return match (has_default, replaces_pipeline) {
            (true, true) => End::new(tensor, "comes from the input pipeline unless it is fed", true),
            (true, false) => End::new(tensor, "optional: it has a default", false),
            (false, _) => End::new(tensor, "", true),
        };
    };
    let is_right_already = has_default && (switch.for_inference.is_none() || switch.default == switch.for_inference);
    End { switch: Some(switch), ..End::new(tensor, switch.to_string(), !is_right_already) }
}

/// The tensor to feed in place of a queue or an iterator: the batch, under the last name that its author gave it.
fn of_batch(batch: Output<'_>) -> End {
    let renamed = |tensor: &Output<'_>| {
        let mut users = tensor.node.uses().filter(|used| used.port == Some(tensor.port)).map(|used| used.consumer);
        let only = users.next().filter(|_| users.next().is_none())?;
        (only.is(Trait::Identity) && has_chosen_name(only)).then(|| only.id())
    };
    let graph = batch.node.graph();
    let chain = std::iter::successors(Some(batch), |tensor| renamed(tensor).map(|id| graph.node(id).output(0)));
    let tensor = chain.take(MAX_RENAMINGS).last().unwrap_or(batch);
    End::new(tensor.key(), "feed it in place of the input pipeline", true)
}

/// The parts of a batch that only a loss or a metric takes.
fn spare_batch_ports(roles: &Roles, batch: Node<'_>, listed: &HashSet<OutputRef>) -> Vec<End> {
    let role = |node: Node<'_>| roles.of(node.key());
    let scored = batch.uses().filter(|used| matches!(role(used.consumer), Role::Loss | Role::Metric));
    let ends = distinct(scored.filter_map(|used| used.port)).map(|port| of_batch(batch.output(port)).tensor);
    let fresh = ends.filter(|tensor| !listed.contains(tensor));
    fresh.map(|tensor| End::new(tensor, "labels from the input pipeline", false)).collect()
}

fn distinct(ports: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    ports.collect::<BTreeSet<_>>().into_iter()
}

fn purpose(role: Role) -> &'static str {
    match role {
        Role::Loss => "feeds the loss",
        Role::Metric => "feeds a metric",
        Role::Gradient | Role::Optimizer => "feeds the optimizer",
        Role::Summary => "feeds a summary",
        Role::InputPipeline => "feeds the input pipeline",
        Role::Model | Role::Saver | Role::Initializer => "the main outputs do not need it",
    }
}
