//! What a loop, a branch or a block shows when it is opened.

use hashbrown::HashSet;

use super::flow::{Depth, Extent, Flow, StepId, in_call, the_only};
use super::parts::Part;
use crate::analysis::Analysis;
use crate::model::{CallId, Graph, InstanceOutput};
use crate::ops::{Family, Trait};
use crate::tensor::Number;

/// `steps` are a layer's, and `exits` the tensors that leave it. `None` if there is no more to see.
pub fn extent(
    analysis: &Analysis,
    flow: &Flow<'_>,
    steps: &[StepId],
    exits: &[InstanceOutput],
    is_abridged: bool,
) -> Option<Extent> {
    let heavy = steps.iter().copied().filter(|&step| flow.steps[step].part.is_heavy());
    let runs_body = |&step: &StepId| {
        let step = &flow.steps[step];
        matches!(step.part, Part::Loop | Part::Branch) || step.node.family() == Some(Family::TimeDistributed)
    };
    let mut extent = match the_only(heavy).filter(runs_body) {
        Some(step) if flow.steps[step].members.is_empty() => of_function(analysis, flow, step)?,
        Some(step) => of_frame(analysis, flow, step),
        None if is_abridged && flow.depth != Depth::InsideLayer => {
            let links = steps.iter().flat_map(|&step| flow.links(step));
            let entering =
                links.filter(|link| flow.steps[link.from].is_data() && steps.binary_search(&link.from).is_err());
            let inputs = entering.map(|link| link.tensor).collect();
            Extent { inputs, switches: Vec::new(), outputs: exits.to_vec(), depth: Depth::InsideLayer }
        }
        None => return None,
    };
    let inputs: HashSet<_> = extent.inputs.iter().copied().collect();
    extent.outputs.retain(|output| !inputs.contains(output));
    (!extent.outputs.is_empty()).then_some(extent)
}

/// The largest of the functions that a step runs, which is the body of a loop rather than its condition.
fn of_function(analysis: &Analysis, flow: &Flow<'_>, step: StepId) -> Option<Extent> {
    let (model, caller) = (flow.model, &flow.steps[step]);
    let graph_of = |call: CallId| -> &Graph { model.graph(model.call_tree().call(call).graph) };
    let call = model.call_tree().made_by(caller.instance).max_by_key(|&call| graph_of(call).node_count())?;
    let (graph, function) = (graph_of(call), graph_of(call).function()?);
    let results: Vec<_> =
        function.results.iter().map(|result| Some(in_call(call, graph.follow(result.edge)?))).collect();
    let (mut inputs, data) = (Vec::new(), data_into(flow, step));
    for (position, &argument) in function.arguments.iter().enumerate() {
        let argument = in_call(call, graph.node(argument).output(0));
        let is_carried = caller.part == Part::Loop
            && results
                .get(position)
                .copied()
                .flatten()
                .is_some_and(|result| origin(analysis, result, call) != argument);
        if is_data(analysis, &data, argument) || is_carried && is_state(analysis, argument) {
            inputs.push(argument);
        }
    }
    Some(Extent {
        inputs,
        switches: Vec::new(),
        outputs: results.into_iter().flatten().collect(),
        depth: Depth::InsideBody,
    })
}

fn of_frame(analysis: &Analysis, flow: &Flow<'_>, step: StepId) -> Extent {
    let (mut extent, data) = (Extent { depth: Depth::InsideFrame, ..Extent::default() }, data_into(flow, step));
    for instance in flow.steps[step].instances() {
        let (node, tensor) = (flow.model.instance(instance), InstanceOutput { instance, port: 0 });
        let is_carried = node.is(Trait::Merge) && node.sources().any(|source| source.is(Trait::NextIteration));
        let is_constant = node.is(Trait::Enter) && node.attr_bool("is_constant") == Some(true);
        let brings_data = || node.input(0).is_some_and(|input| is_data(analysis, &data, in_call(instance.call, input)));
        if is_carried && is_state(analysis, tensor) || is_constant && brings_data() {
            extent.inputs.push(tensor);
        } else if node.is(Trait::NextIteration) {
            extent.outputs.extend(node.input(0).map(|input| in_call(instance.call, input)));
        }
    }
    extent
}

/// The last tensor within a call that this one is passed on from.
fn origin(analysis: &Analysis, tensor: InstanceOutput, call: CallId) -> InstanceOutput {
    chain(analysis, tensor).take_while(|earlier| earlier.instance.call == call).last().unwrap_or(tensor)
}

/// The inputs of a step that carry data.
fn data_into(flow: &Flow<'_>, step: StepId) -> HashSet<InstanceOutput> {
    flow.links(step).iter().filter(|link| flow.steps[link.from].is_data()).map(|link| link.tensor).collect()
}

/// Whether a tensor is passed on from one of `data`.
fn is_data(analysis: &Analysis, data: &HashSet<InstanceOutput>, tensor: InstanceOutput) -> bool {
    chain(analysis, tensor).any(|tensor| data.contains(&tensor))
}

fn chain(analysis: &Analysis, tensor: InstanceOutput) -> impl Iterator<Item = InstanceOutput> {
    const MAX_PASSES: usize = 64;
    std::iter::successors(Some(tensor), |&tensor| super::flow::passed_on(analysis.model(), tensor)).take(MAX_PASSES)
}

/// A loop also carries counters, lists and the scalars that order its writes to arrays.
fn is_state(analysis: &Analysis, tensor: InstanceOutput) -> bool {
    let dtype = analysis.model().instance(tensor.instance).output(tensor.port).dtype();
    dtype.is_some_and(|dtype| dtype.number() != Number::Other)
        && analysis.shapes().of_instance(tensor).dims() != Some(&[])
}
