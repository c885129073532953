//! Which fed tensors are labels. Each is one, unless the model itself has a use for it:
//!
//! - A feature reaches a layer, or at least a variable.
//! - A mask is applied to the scores before their softmax.
//! - A second input finishes the prediction. In `(layer(noisy) + guide - clean)²`, `guide` is added to what is
//!   then compared, and only `clean` is a label.

use hashbrown::HashSet;

use super::comparisons::Comparison;
use super::flow::{AFTER_LAYER, APPLIES_VARIABLE, BEFORE_SOFTMAX, FEATURE, FED, Flow, HIDDEN, LEARNED};
use super::kind::Kind;
use crate::model::{Node, Use};
use crate::sorting::Arrange;

/// For each node, where the fed values in it are going.
struct Destinations {
    variable: Vec<bool>,
    /// They are combined with a prediction, in any way.
    prediction: Vec<bool>,
    /// They are added to a prediction or multiplied with it, and the result is compared with labels.
    finish: Vec<bool>,
    /// A prediction is compared with them.
    target: Vec<bool>,
}

/// For each label, its first users. Those stand for it, since one node may give both features and labels.
pub fn first_users<'a>(flow: &Flow<'a>, comparisons: &[Comparison<'a>]) -> Vec<Vec<Node<'a>>> {
    let mut feeds = Vec::new();
    let is_feature = |feed| flow.kind(feed) == Kind::Feed && flow.has(feed, FEATURE);
    let may_be_label = |feed| flow.has(feed, FED) && !is_feature(feed) && !is_setting(flow, feed);
    for feed in flow.unassigned_by_reading(&[Kind::Feed, Kind::Batch], &may_be_label) {
        let mut uses: Vec<_> = flow.value_uses(feed).collect();
        uses.arrange_by_key(|used| used.port);
        let users = |of_port: &[Use<'a>]| of_port.iter().map(|used| used.consumer).collect::<Vec<_>>();
        feeds.extend(uses.chunk_by(|a, b| a.port == b.port).map(users));
    }
    feeds.retain(|users| !users.iter().any(|&user| flow.has(user, FEATURE)));
    if !feeds.is_empty() {
        let destinations = Destinations::of(flow, comparisons);
        feeds.retain(|users| !destinations.serve_the_model(flow, users));
    }
    feeds
}

/// A scalar, such as a temperature.
pub fn is_setting(flow: &Flow<'_>, node: Node<'_>) -> bool {
    flow.kind(node) == Kind::Feed && node.output(0).stored_shape().dims() == Some(&[])
}

impl Destinations {
    fn of<'a>(flow: &Flow<'a>, comparisons: &[Comparison<'a>]) -> Self {
        let is_unlearned = |node: Node<'a>| flow.is_unassigned(node) && !flow.has(node, LEARNED | HIDDEN);
        let outer = flow.select(|node| flow.has(node, LEARNED) && !flow.has(node, HIDDEN));
        let outer = outer.iter().copied();
        let with_variable: Vec<_> = outer.clone().filter(|&node| flow.has(node, APPLIES_VARIABLE)).collect();
        let with_prediction: Vec<_> =
            outer.filter(|&node| flow.value_inputs(node).any(|input| flow.has(input, AFTER_LAYER))).collect();
        let compared: Vec<_> = comparisons.iter().map(|comparison| comparison.node).collect();
        Self {
            variable: flow.upstream(&with_variable, is_unlearned),
            prediction: flow.upstream(&with_prediction, is_unlearned),
            finish: flow
                .upstream(&finishing_steps(flow, comparisons), |node| is_unlearned(node) && is_elementwise(flow, node)),
            target: flow.upstream(&compared, is_unlearned),
        }
    }

    fn serve_the_model<'a>(&self, flow: &Flow<'a>, users: &[Node<'a>]) -> bool {
        let reaches = |destination: &Vec<bool>| users.iter().any(|user| destination[user.id()]);
        let enters_layer = users.iter().any(|&user| flow.has(user, AFTER_LAYER) && !self.prediction[user.id()]);
        // The inputs of a linear part only meet variables. A CRF's labels meet variables too, but also the scores.
        let is_feature = enters_layer || reaches(&self.variable) && !reaches(&self.prediction);
        let is_mask = users.iter().all(|&user| flow.has(user, BEFORE_SOFTMAX));
        let is_second_input = reaches(&self.finish) && !reaches(&self.target);
        is_feature || is_mask || is_second_input
    }
}

/// The sums and products that lead, element by element, from a last layer to a comparison. A step does not count if
/// what it starts from is compared already: it then prepares a further term of the loss.
fn finishing_steps<'a>(flow: &Flow<'a>, comparisons: &[Comparison<'a>]) -> Vec<Node<'a>> {
    let is_step = |node: Node<'a>| flow.is_in_tail(node) && is_elementwise(flow, node);
    let losses = comparisons.iter().filter(|comparison| flow.kind(comparison.node) != Kind::Compare);
    let compared: HashSet<_> = losses.clone().map(|comparison| comparison.prediction.id()).collect();
    let starts: Vec<_> = losses.map(|comparison| comparison.prediction).filter(|&node| is_step(node)).collect();
    let on_the_way = flow.upstream(&starts, |node| is_step(node) && !compared.contains(&node.id()));
    let starts_from_compared = |step: Node<'a>| {
        let mut operands =
            flow.value_inputs(step).flat_map(|input| std::iter::once(input).chain(flow.value_inputs(input).take(2)));
        operands.any(|operand| compared.contains(&operand.id()))
    };
    flow.unassigned(&[Kind::Add, Kind::Mul, Kind::Sub], |step| on_the_way[step.id()] && !starts_from_compared(step))
}

fn is_elementwise(flow: &Flow<'_>, node: Node<'_>) -> bool {
    let kind = flow.kind(node);
    matches!(kind, Kind::Add | Kind::Sub | Kind::Mul | Kind::Div | Kind::Activation | Kind::Probability | Kind::Clip)
        || matches!(kind, Kind::Identity | Kind::Reshape | Kind::Cast | Kind::Resample | Kind::Slice)
}
