//! Which ops apply a weight to data, and which variables are copies of others.

use hashbrown::{HashMap, HashSet};

use super::calls;
use super::flow::{FED, Flow, IN_LOOP, RANDOM, TRAINED};
use super::kind::{Kind, is_block};
use super::machinery::written_variable;
use super::role::Role;
use super::slots::Slots;
use crate::model::{Model, Node, NodeId};
use crate::ops::Trait;

/// A soft update such as `0.01 * online + 0.99 * target` has no more nodes than this.
const MAX_COPY_NODES: usize = 12;

/// An op that applies a weight to data.
#[derive(Clone, Copy)]
pub struct WeightUse<'a> {
    pub node: Node<'a>,
    /// The variable or constant.
    pub weight: Node<'a>,
    /// The input by which the op gets it.
    pub operand: Node<'a>,
    /// The variable from which `weight` is assigned, as a target network's are from the online network's.
    pub original: Option<Node<'a>>,
    pub is_trained: bool,
    /// It uses a loop's weights outside the loop. Keras runs one step of an RNN that way, just to learn its shapes.
    pub is_loop_step_outside: bool,
}

/// What is known while the nodes are read in order.
struct Survey<'a> {
    /// For each node that carries no data, the variable or constant that it is made from.
    made_from: Slots<NodeId>,
    is_data: Vec<bool>,
    /// Matrix products, convolutions and calls, each with its weight.
    products: Vec<(Node<'a>, Node<'a>)>,
    /// Biases, scales and embeddings, each with its variable.
    lesser_uses: Vec<(Node<'a>, Node<'a>)>,
    /// The variables, other than trained ones, that a gradient is taken of.
    differentiated: HashSet<NodeId>,
}

/// The layers, each after its inputs. Then the lesser uses of variables, which stand in for layers in a model that has none.
pub fn uses<'a>(model: &Model, flow: &Flow<'a>) -> (Vec<WeightUse<'a>>, Vec<Node<'a>>) {
    let mut survey = Survey {
        made_from: Slots::new(flow.graph),
        is_data: vec![false; flow.graph.node_count()],
        products: Vec::new(),
        lesser_uses: Vec::new(),
        differentiated: HashSet::new(),
    };
    flow.graph.sorted_nodes().filter(|&node| flow.is_unassigned(node)).for_each(|node| survey.read(model, flow, node));

    let originals = originals(flow);
    let loops = flow.all(Kind::Enter).chain(flow.all(Kind::Call).filter(|call| call.is(Trait::Loop)));
    let looped: HashSet<_> =
        loops.flat_map(Node::sources).filter_map(|input| survey.made_from.get(input.id())).collect();
    let only_decayed = survey.only_decayed(flow);
    let describe = |&(node, weight): &(Node<'a>, Node<'a>)| {
        let original = originals.get(&weight.id()).copied();
        // A worker's copy of a shared network is trained, in that the shared one gets its gradients.
        let is_worker = original.is_some() && survey.differentiated.contains(&weight.id());
        let is_loop_step_outside = looped.contains(&weight.id()) && !flow.has(node, IN_LOOP) && !node.is(Trait::Loop);
        let is_trained = flow.has(weight, TRAINED) && !only_decayed.contains(&weight.id()) || is_worker;
        let operand = survey.operand(node, weight);
        WeightUse { node, weight, operand, original, is_trained, is_loop_step_outside }
    };
    let mut uses: Vec<_> = survey.layers(flow).iter().map(describe).collect();
    if !uses.iter().any(|used| used.is_trained) {
        uses.iter_mut().for_each(|used| used.is_trained = true);
    }
    (uses, survey.lesser_uses.iter().map(|found| found.0).collect())
}

impl<'a> Survey<'a> {
    fn read(&mut self, model: &Model, flow: &Flow<'a>, node: Node<'a>) {
        let kind = flow.kind(node);
        let weights = flow.value_inputs(node).filter_map(|input| self.made_from.get(input.id()));
        let weight = weights
            .map(|id| flow.graph.node(id))
            .min_by_key(|&weight| (!flow.has(weight, TRAINED), flow.kind(weight) != Kind::Variable));
        let variable = weight.filter(|&weight| flow.kind(weight) == Kind::Variable);
        let is_data = flow.has(node, FED)
            || kind == Kind::Product && variable.is_some() && self.takes_unfed_data(flow, node)
            || flow.value_inputs(node).any(|input| self.is_data[input.id()]);
        self.is_data[node.id()] = is_data && kind != Kind::Write;
        match (kind, variable) {
            (Kind::Write | Kind::Reduce | Kind::Loss, _) => {}
            (Kind::Variable | Kind::Constant, _) if !is_data => self.made_from.set(node.id(), Some(node.id())),
            _ if !is_data => {
                self.made_from.set(node.id(), weight.map(Node::id));
                let differentiated = variable.filter(|&of| !flow.has(of, TRAINED) && flow.is_differentiated(node));
                self.differentiated.extend(differentiated.map(Node::id));
            }
            (Kind::Call, Some(_)) if is_block(node) && !calls::may_hold_layer(model, node) => {}
            (Kind::Product, _) | (Kind::Call | Kind::Custom, Some(_)) => {
                self.products.extend(weight.map(|weight| (node, weight)))
            }
            (Kind::Gather | Kind::BatchNorm | Kind::Add | Kind::Sub | Kind::Mul, Some(variable)) => {
                self.lesser_uses.push((node, variable))
            }
            _ => {}
        }
    }

    /// Data may also be drawn at random, as for a generator, or be stored in the graph.
    fn takes_unfed_data(&self, flow: &Flow<'a>, product: Node<'a>) -> bool {
        flow.value_inputs(product).any(|input| match self.made_from.get(input.id()) {
            None => flow.has(input, RANDOM),
            Some(id) => flow.kind(flow.graph.node(id)) != Kind::Variable && product.edges().len() == 2,
        })
    }

    fn operand(&self, node: Node<'a>, weight: Node<'a>) -> Node<'a> {
        node.sources().find(|input| self.made_from.get(input.id()) == Some(weight.id())).unwrap_or(weight)
    }

    /// The variables that an optimizer changes only because weight decay covers every variable, used or not.
    fn only_decayed(&self, flow: &Flow<'a>) -> HashSet<NodeId> {
        let weights_of = |node: Node<'a>| self.made_from.get(node.input(0)?.node.id());
        let penalties = flow.all(Kind::Loss).chain(flow.all(Kind::Magnitude));
        let mut decayed: HashSet<_> = penalties.filter_map(weights_of).collect();
        if decayed.is_empty() || !flow.trains {
            return HashSet::new();
        }
        // A sampled loss reaches its weights by looking rows up.
        flow.all(Kind::Gather).filter_map(weights_of).for_each(|weight| _ = decayed.remove(&weight));
        let data = flow.select(|node| self.is_data[node.id()] && flow.is_differentiated(node));
        let in_loss = flow.upstream(&data, |_| true);
        let mut seen = HashSet::new();
        for &(node, weight) in self.products.iter().chain(&self.lesser_uses) {
            let operand = self.operand(node, weight);
            if in_loss[node.id()] || seen.insert(operand.id()) && passes_gradient_on(flow, operand) {
                decayed.remove(&weight.id());
            }
        }
        decayed
    }

    /// The products, unless all that is learned lies in the lesser uses, as in a matrix factorisation.
    fn layers(&self, flow: &Flow<'a>) -> &[(Node<'a>, Node<'a>)] {
        let trains_lesser_uses = self.lesser_uses.iter().any(|found| flow.has(found.1, TRAINED));
        let products_are_fixed = self.products.iter().all(|found| flow.kind(found.1) != Kind::Variable);
        match self.products.is_empty() || trains_lesser_uses && products_are_fixed {
            true => &self.lesser_uses,
            false => &self.products,
        }
    }
}

/// Whether backpropagation multiplies by this weight.
fn passes_gradient_on(flow: &Flow<'_>, weight: Node<'_>) -> bool {
    let multiplies =
        |user: Node<'_>| matches!(flow.kind(user), Kind::Product | Kind::Backward | Kind::Enter | Kind::Call);
    weight.consumers().any(|user| flow.role(user) == Some(Role::Gradient) && multiplies(user))
}

/// For each variable that is assigned from a trained one, that one.
fn originals<'a>(flow: &Flow<'a>) -> HashMap<NodeId, Node<'a>> {
    let (mut originals, mut written) = (HashMap::new(), HashSet::new());
    for write in flow.unassigned(&[Kind::Write], |write| !flow.has(write, FED)) {
        let Some(copy) = written_variable(flow, write) else { continue };
        // A variable that starts from another's value and is then trained on its own is no copy.
        let only_initialises = written.insert(copy.id()) && flow.has(copy, TRAINED);
        let original = write.input(1).and_then(|value| trained_source(flow, value.node, copy));
        if let Some(original) = original.filter(|original| !only_initialises && !originals.contains_key(&original.id()))
        {
            originals.insert(copy.id(), original);
        }
    }
    originals
}

/// The trained variable, other than `copy`, from which a small expression is computed.
fn trained_source<'a>(flow: &Flow<'a>, value: Node<'a>, copy: Node<'a>) -> Option<Node<'a>> {
    let mut nodes = vec![value];
    for index in 0..MAX_COPY_NODES {
        let node = *nodes.get(index)?;
        if flow.has(node, TRAINED) && node.id() != copy.id() {
            return Some(node);
        }
        nodes.extend(flow.value_inputs(node).take(2).filter(|&input| flow.kind(input) != Kind::Constant));
    }
    None
}
