//! Losses and metrics: whatever holds a prediction against labels, or sums it up over the batch.

use hashbrown::HashSet;

use super::Role;
use super::flow::{
    COMPARED, DEEP, FED, Flow, INNER, LEARNED, LIVE, LOOP_USED, MASKS, MINIMISED, SCORED, SINK, STATISTIC, WEIGHED,
    WEIGHTED, small_constant,
};
use super::hints::has_chosen_name;
use super::kind::{Kind, is_block};
use super::layers::Layers;
use crate::model::{Node, Use};
use crate::tensor::DType;

/// An RNN's outputs are gathered, transposed and perhaps reversed after its loop.
const MAX_STEPS_FROM_LOOP: usize = 5;
/// A cross-entropy has three terms, even when one `AddN` takes them all.
const MAX_TERMS: usize = 3;

/// Gives the role `Loss` to losses and metrics alike, and marks the sinks that remain.
pub fn claim<'a>(flow: &mut Flow<'a>, layers: &Layers<'a>, trains: bool) {
    let normalisers = flow.open(&[Kind::Rsqrt], |node| flow.has(node, DEEP));
    flow.mark_upstream(normalisers, STATISTIC, |flow, node| flow.is_open(node) && !flow.has(node, INNER));
    let labels = possible_labels(flow);

    let mut scores = flow.open(&[Kind::Loss, Kind::Metric], |node| !flow.has(node, INNER));
    scores.extend(flow.open(&[Kind::Reduce], |node| is_after_model(flow, node) && sums_over_batch(flow, node)));
    if !trains {
        // An inference graph may average its result too. It is a score only if it needs labels.
        let labelled =
            flow.graph.reachable(labels.iter().flatten().map(|label| label.id()), |node| flow.value_users(node));
        let counts = |node: Node<'_>| node.op() == "Mean" || flow.contains(Kind::Variable);
        scores.retain(|&node| flow.kind(node) != Kind::Reduce || labelled[node.id()] && counts(node));
    }
    let mut ends = scores.clone();
    ends.extend(flow.graph.nodes().filter(|&node| flow.is_open(node) && flow.has(node, FED | DEEP)).filter(|&node| {
        node.uses().any(|used| {
            matches!(flow.role(used.consumer), Some(Role::Gradient | Role::Loss)) && flow.is_value_use(node, &used)
        })
    }));
    flow.mark_upstream(ends, SCORED, |flow, node| flow.is_open(node));

    scores.extend(scored_labels(flow, labels));
    scores.extend(fixed_networks(flow, layers));
    claim_downstream(flow, scores);
    mark_sinks(flow);
    let only_scored = |node: Node<'_>| is_after_model(flow, node) && !flow.has(node, LIVE);
    let terms =
        flow.open(&[Kind::Log, Kind::Magnitude, Kind::Sub], |node| only_scored(node) && is_loss_term(flow, node));
    let products = terms.iter().filter_map(|&term| cross_entropy_product(flow, term));
    let products: Vec<_> = products.filter(|&product| only_scored(product)).collect();
    claim_downstream(flow, [terms, products].concat());
}

/// Of the nodes that have the role `Loss`, those that training does not minimise become `Metric`.
pub fn tell_metrics_apart(flow: &mut Flow<'_>, trains: bool) {
    let is_loss = |flow: &Flow<'_>, node: Node<'_>| flow.role(node) == Some(Role::Loss);
    let all: Vec<_> = flow.graph.nodes().filter(|&node| is_loss(flow, node)).collect();
    let is_minimised = |node: &Node<'_>| match flow.kind(*node) {
        Kind::Loss | Kind::Sampler => true,
        _ if trains => flow.has(*node, DEEP) && flow.is_differentiated(*node),
        kind => matches!(kind, Kind::Log | Kind::Magnitude),
    };
    let starts = all.iter().copied().filter(is_minimised).collect();
    flow.spread(starts, MINIMISED, |flow, node, next| {
        next.extend(flow.value_users(node).filter(|&user| is_loss(flow, user) && flow.kind(user) != Kind::Write));
    });
    let inputs = all.iter().filter(|&&node| flow.has(node, MINIMISED)).flat_map(|node| node.sources());
    let inputs = inputs.filter(|&input| is_loss(flow, input)).collect();
    flow.spread(inputs, MINIMISED, |flow, node, next| {
        next.extend(node.sources().filter(|&input| is_loss(flow, input)))
    });
    for node in all {
        if !flow.has(node, MINIMISED) {
            flow.roles[node.id()] = Some(Role::Metric);
        }
    }
}

fn claim_downstream<'a>(flow: &mut Flow<'a>, starts: Vec<Node<'a>>) {
    flow.claim(starts, Role::Loss, |flow, node, used| flow.is_value_use(node, used) && !flow.has(used.consumer, INNER));
}

fn is_after_model(flow: &Flow<'_>, node: Node<'_>) -> bool {
    flow.has(node, DEEP) && !flow.has(node, INNER | STATISTIC)
}

/// For each fed tensor that is no feature, its first users.
fn possible_labels<'a>(flow: &mut Flow<'a>) -> Vec<Vec<Node<'a>>> {
    let is_raw = |flow: &Flow<'a>, node: Node<'a>| flow.is_open(node) && !flow.has(node, LEARNED | INNER);
    let outer: Vec<_> = flow.graph.nodes().filter(|&node| flow.has(node, LEARNED) && !flow.has(node, INNER)).collect();
    flow.mark_upstream(outer.iter().copied().filter(|&node| flow.has(node, WEIGHTED)).collect(), WEIGHED, is_raw);
    let takes_prediction = |node: &Node<'a>| flow.value_inputs(*node).any(|input| flow.has(input, DEEP));
    flow.mark_upstream(outer.iter().copied().filter(takes_prediction).collect(), COMPARED, is_raw);

    let softmaxes = flow
        .open(&[Kind::Probability], |node| flow.has(node, DEEP) && !flow.has(node, INNER) && node.op() != "Sigmoid");
    let loss_operands: HashSet<_> = flow.all(Kind::Loss).flat_map(Node::sources).map(Node::id).collect();
    flow.mark_upstream(softmaxes, MASKS, |flow, node| {
        let is_label = node.op() == "OneHot" || !flow.has(node, DEEP) && loss_operands.contains(&node.id());
        flow.is_open(node) && !flow.has(node, INNER) && flow.kind(node) != Kind::Gather && !is_label
    });

    let mut labels = Vec::new();
    // A scalar is a setting, such as a temperature.
    let is_scalar = |feed: Node<'_>| flow.kind(feed) == Kind::Feed && feed.output(0).stored_shape().dims() == Some(&[]);
    for feed in flow.open(&[Kind::Feed, Kind::Batch], |feed| flow.has(feed, FED) && !is_scalar(feed)) {
        let mut uses: Vec<_> = flow.value_uses(feed).collect();
        uses.sort_by_key(|used| used.port);
        for of_port in uses.chunk_by(|a, b| a.port == b.port) {
            let any = |mark| of_port.iter().any(|used| flow.has(used.consumer, mark));
            let enters_layer = |used: &Use<'a>| flow.has(used.consumer, DEEP) && !flow.has(used.consumer, COMPARED);
            // The inputs of a linear part only meet weights. A CRF's labels meet weights too, but also the scores.
            let is_mask = of_port.iter().all(|used| flow.has(used.consumer, MASKS));
            if !(is_mask || any(INNER) || of_port.iter().any(enters_layer) || any(WEIGHED) && !any(COMPARED)) {
                labels.push(of_port.iter().map(|used| used.consumer).collect());
            }
        }
    }
    labels
}

/// Leaves out the users of what no score depends on, such as the size of the image for post-processing.
fn scored_labels<'a>(flow: &Flow<'a>, mut labels: Vec<Vec<Node<'a>>>) -> Vec<Node<'a>> {
    labels.retain(|users| users.iter().any(|&user| flow.has(user, SCORED)));
    labels.concat()
}

/// Target networks, teachers, and the pretrained networks of perceptual losses.
fn fixed_networks<'a>(flow: &Flow<'a>, layers: &Layers<'a>) -> Vec<Node<'a>> {
    let is_fixed = |index: usize| !layers.all[index].is_trained && !flow.has(layers.all[index].node, INNER);
    let mut found = Vec::new();
    for (_, layer) in layers.all.iter().enumerate().filter(|(index, _)| is_fixed(*index)) {
        // One fixed layer alone is more likely an upsampling or a change of colour space.
        let previous = layer.previous.filter(|&index| is_fixed(index)).map(|index| layers.all[index].node);
        if layer.is_copy || previous.is_some() && flow.has(layer.node, SCORED) {
            found.extend(previous.into_iter().chain([layer.node]));
        }
    }
    found
}

fn sums_over_batch<'a>(flow: &Flow<'a>, reduction: Node<'a>) -> bool {
    let (Some(operand), Some(axes)) = (reduction.input(0), reduction.input(1)) else { return false };
    let centres =
        |user: Node<'_>| flow.kind(user) == Kind::Sub && user.input(0).is_some_and(|from| from.key() == operand.key());
    let takes_batch = match small_constant(axes.node) {
        Some(axes) => axes.is_empty() || axes.contains(&0.0),
        None => {
            axes.node.op() == "Range"
                && axes.node.input(0).and_then(|start| small_constant(start.node)) == Some(vec![0.0])
        }
    };
    takes_batch && !flow.value_users(reduction).any(centres)
}

fn is_loss_term<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    match flow.kind(node) {
        Kind::Sub => {
            let measures = |user: Node<'a>| match flow.kind(user) {
                Kind::Magnitude | Kind::Loss => true,
                Kind::Mul => user.sources().all(|factor| factor.id() == node.id()),
                Kind::Reduce => !flow.is_open(user),
                _ => false,
            };
            flow.value_users(node).any(measures) || cross_entropy_product(flow, node).is_some()
        }
        Kind::Magnitude => node.op() == "SquaredDifference",
        _ => true,
    }
}

/// Sigmoid cross-entropy is `max(x, 0) - x * labels + log(1 + exp(-|x|))`. Given its subtraction, finds the product.
fn cross_entropy_product<'a>(flow: &Flow<'a>, difference: Node<'a>) -> Option<Node<'a>> {
    let adds_log = |user: Node<'_>| {
        flow.kind(user) == Kind::Add && user.sources().take(MAX_TERMS).any(|term| flow.kind(term) == Kind::Log)
    };
    let product = difference.input(1)?.node;
    (flow.kind(difference) == Kind::Sub
        && flow.kind(product) == Kind::Mul
        && flow.value_users(difference).any(adds_log))
    .then_some(product)
}

fn mark_sinks(flow: &mut Flow<'_>) {
    let used_exits: Vec<_> = flow.all(Kind::Exit).filter(|&exit| flow.has(exit, INNER | SCORED)).collect();
    used_exits.into_iter().filter_map(loop_condition).for_each(|condition| flow.mark(condition, LOOP_USED));
    let goes_on = |block: Node<'_>| block.consumers().any(|result| result.uses().len() > 0);
    flow.open(&[Kind::Opaque], |node| is_block(node) && goes_on(node))
        .into_iter()
        .for_each(|block| flow.mark(block, LOOP_USED));
    // A graph without variables has been cut down to what somebody wanted, so its loops have no spare results.
    let is_whole = flow.contains(Kind::Variable);
    let sinks = flow.graph.listed_nodes().filter(|&node| flow.has(node, FED | DEEP) && is_sink(flow, node));
    let has_layers = flow.graph.nodes().any(|node| flow.has(node, DEEP));
    let is_spare = |node: Node<'_>| {
        let is_stray = has_layers && !flow.has(node, LEARNED) && !has_chosen_name(node);
        is_stray || is_spare_loop_result(flow, node) || node.output(0).dtype() == Some(DType::Variant)
    };
    let sinks: Vec<_> = sinks.filter(|&node| !(is_whole && is_spare(node))).collect();
    sinks.iter().for_each(|&sink| flow.mark(sink, SINK));
    flow.mark_upstream(sinks, LIVE, |flow, node| flow.is_open(node));
}

/// Whether a node computes something that nothing takes further.
pub fn is_sink<'a>(flow: &Flow<'a>, node: Node<'a>) -> bool {
    let is_idle = |used: Use<'_>| {
        let user = used.consumer;
        let only_groups = used.port.is_none() && user.op() == "NoOp" && flow.kind(node) == Kind::Identity;
        flow.role(user) == Some(Role::Gradient)
            || flow.kind(user) == Kind::ShapeOf && user.uses().len() == 0
            || only_groups
    };
    let is_plumbing = || match flow.kind(node) {
        Kind::Feed | Kind::Batch | Kind::Const | Kind::Variable | Kind::Write | Kind::Switch | Kind::NextIteration => {
            true
        }
        Kind::Identity => {
            node.input(0).is_some_and(|input| matches!(flow.kind(input.node), Kind::Switch | Kind::Variable))
        }
        _ => !is_handover(node) && node.ports().is_empty(),
    };
    flow.is_open(node) && node.uses().all(is_idle) && !is_plumbing()
}

/// Whether the node has no output because it hands its input to the caller.
pub fn is_handover(node: Node<'_>) -> bool {
    matches!(node.op(), "_Retval" | "_Send" | "_HostSend")
}

fn is_spare_loop_result<'a>(flow: &Flow<'a>, sink: Node<'a>) -> bool {
    let step_back = |node: &Node<'a>| match flow.kind(*node) {
        Kind::Reshape => Some(node.input(0)?.node),
        _ if node.op() == "TensorListStack" => Some(node.input(0)?.node),
        _ => ["TensorArrayGather", "TensorArrayRead"]
            .iter()
            .any(|op| node.op().starts_with(op))
            .then(|| Some(node.input(2)?.node))?,
    };
    let mut chain = std::iter::successors(Some(sink), step_back).take(MAX_STEPS_FROM_LOOP);
    let control = chain.find_map(|node| match flow.kind(node) {
        Kind::Exit => loop_condition(node),
        Kind::Identity => Some(node.input(0)?.node).filter(|&block| is_block(block) && !has_chosen_name(node)),
        _ => None,
    });
    let is_bare = flow.kind(sink) == Kind::Identity;
    control.is_some_and(|control| {
        flow.has(control, if is_block(control) && !is_bare { INNER | SCORED } else { LOOP_USED })
    })
}

fn loop_condition(exit: Node<'_>) -> Option<Node<'_>> {
    Some(exit.input(0)?.node.input(1)?.node)
}
