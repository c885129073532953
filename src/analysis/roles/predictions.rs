//! How far past its last layer a prediction goes, when nothing but a loss or a metric takes it.

use super::flow::{DEEP, FED, Flow, INNER, KEPT, LIVE, STATISTIC, WEIGHTED};
use super::hints;
use super::kind::Kind;
use super::layers::Layers;
use crate::model::Node;

/// The most ops that scale or reshape a prediction after its last activation.
const MAX_FINISHING_OPS: usize = 8;

/// Marks as `KEPT` the nodes of a prediction that no sink depends on.
pub fn mark<'a>(flow: &mut Flow<'a>, layers: &Layers<'a>) {
    let follows_last_layer = |node: Node<'_>| layers.origin(node).is_some_and(|layer| layer.is_last);
    let tail = flow.graph.nodes().filter(|&node| flow.has(node, DEEP) && flow.is_open(node) && !flow.has(node, INNER));
    let kept = tail.filter(|&node| follows_last_layer(node) && is_prediction(flow, layers, node));
    let finished = kept.chain(layers.generated.iter().copied()).map(|node| finished(flow, layers, node)).collect();
    flow.mark_upstream(finished, KEPT, |flow, node| flow.is_open(node));
}

fn is_prediction<'a>(flow: &Flow<'a>, layers: &Layers<'a>, node: Node<'a>) -> bool {
    let operands = |mark| flow.value_inputs(node).filter(|&input| flow.has(input, mark)).count();
    let is_summed = || flow.value_users(node).any(|user| flow.kind(user) == Kind::Reduce);
    let stays_with_its_layer = || flow.value_inputs(node).all(|input| !flow.has(input, DEEP) || flow.is_open(input));
    let by_kind = match flow.kind(node) {
        Kind::Probability | Kind::Activation | Kind::Decision | Kind::Product | Kind::BatchNorm => true,
        Kind::Arrange => node.op() != "Pack" || operands(DEEP) > 1,
        // Residual connections, masks and normalisations, unlike an epsilon or a `1 - p`.
        Kind::Add | Kind::Sub => operands(FED | DEEP) > 1,
        Kind::Mul => {
            operands(FED | DEEP) > 1 && (!is_summed() || layers.joins_layers(flow, node) || operands(STATISTIC) > 0)
        }
        _ => matches!(node.op(), "TensorArrayGatherV3" | "TensorListStack") && !flow.has(node, LIVE),
    };
    let is_logits = |user: Node<'a>| flow.kind(user) == Kind::Loss && user.op() != "L2Loss";
    let is_flattened = flow.kind(node) == Kind::Reshape;
    layers.is_layer(node)
        || flow.has(node, WEIGHTED)
        || by_kind && stays_with_its_layer()
        || !is_flattened && flow.value_users(node).any(is_logits)
        || hints::is_named_as_result(node)
}

/// Follows `start` through reshaping and scaling, for as long as nothing else takes a share of it.
pub fn finished<'a>(flow: &Flow<'a>, layers: &Layers<'a>, start: Node<'a>) -> Node<'a> {
    let only_user = |node: Node<'a>| {
        let mut users = flow.value_users(node).filter(|&user| flow.kind(user) != Kind::Summary);
        users.next().filter(|&user| users.next().is_none() && flow.is_open(user) && !layers.is_layer(user))
    };
    let flattens = |user: Node<'_>| match flow.kind(user) {
        Kind::Loss | Kind::Product => true,
        kind => kind == Kind::Gather && !flow.is_open(user) || user.op() == "Unpack",
    };
    let (mut end, mut node) = (start, start);
    for _ in 0..MAX_FINISHING_OPS {
        let Some(next) = only_user(node) else { break };
        match flow.kind(next) {
            // The fused losses, `boolean_mask` and critics reshape their input for themselves.
            Kind::Reshape if flow.value_users(next).any(flattens) => break,
            Kind::Add if flow.kind(node) == Kind::Mul && end.id() == node.id() => end = next,
            Kind::Identity | Kind::Reshape | Kind::Mul | Kind::Div | Kind::Reduce | Kind::Merge => end = next,
            Kind::Arrange if next.op() == "DepthToSpace" => end = next,
            Kind::Add | Kind::Sub | Kind::Slice => {}
            _ => break,
        }
        node = next;
    }
    end
}
