//! The working state while one graph is classified, and the walks that every step uses.

use super::Role;
use super::kind::Kind;
use crate::model::{Graph, Node, NodeId, Use};

/// Facts about a node, as bits.
pub type Marks = u32;

/// Its value depends on what is fed, other than a switch.
pub const FED: Marks = 1;
/// It depends on a queue or an iterator.
pub const PIPED: Marks = 1 << 1;
/// It depends on random numbers.
pub const NOISY: Marks = 1 << 2;
/// It depends on a layer.
pub const DEEP: Marks = 1 << 3;
/// It combines data with a variable in some lesser way than a layer: a bias, a scale, an embedding.
pub const WEIGHTED: Marks = 1 << 4;
/// It depends on a node that is `WEIGHTED` or a layer.
pub const LEARNED: Marks = 1 << 5;
/// A trained layer depends on it.
pub const INNER: Marks = 1 << 6;
/// A variable that an optimizer changes.
pub const UPDATED: Marks = 1 << 7;
/// A loss, a metric or a gradient depends on it.
pub const SCORED: Marks = 1 << 8;
/// Nothing uses it, and it may be a result.
pub const SINK: Marks = 1 << 9;
/// It is a `SINK`, or one depends on it.
pub const LIVE: Marks = 1 << 10;
/// Only training uses it, yet it is part of the prediction.
pub const KEPT: Marks = 1 << 11;
/// It is part of a discriminator or critic, or depends on one.
pub const CRITIC: Marks = 1 << 12;
/// The statistics of a normalisation depend on it.
pub const STATISTIC: Marks = 1 << 13;
/// A `WEIGHTED` node depends on it.
pub const WEIGHED: Marks = 1 << 14;
/// It is combined, as it is, with a prediction.
pub const COMPARED: Marks = 1 << 15;
/// It belongs to the loss that is minimised, and not just to a metric.
pub const MINIMISED: Marks = 1 << 16;
/// A `While` or an `If` with a result that is used, or the `LoopCond` of such a loop.
pub const LOOP_USED: Marks = 1 << 17;
/// An output depends on it.
pub const NEEDED: Marks = 1 << 18;
/// It is added to or multiplied with a prediction before the softmax, as a mask is.
pub const MASKS: Marks = 1 << 19;

pub struct Flow<'a> {
    pub graph: &'a Graph,
    kinds: Vec<Kind>,
    marks: Vec<Marks>,
    pub roles: Vec<Option<Role>>,
    /// The nodes of each kind, in file order.
    by_kind: Vec<Vec<u32>>,
}

impl<'a> Flow<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let kinds = Kind::of_nodes(graph);
        let mut by_kind = vec![Vec::new(); Kind::Other as usize + 1];
        kinds.iter().enumerate().for_each(|(id, &kind)| by_kind[kind as usize].push(id as u32));
        Self { graph, marks: vec![0; kinds.len()], roles: vec![None; kinds.len()], kinds, by_kind }
    }

    pub fn kind(&self, node: Node<'_>) -> Kind {
        self.kinds[node.id()]
    }

    pub fn role(&self, node: Node<'_>) -> Option<Role> {
        self.roles[node.id()]
    }

    /// Whether it has no role yet.
    pub fn is_open(&self, node: Node<'_>) -> bool {
        self.role(node).is_none()
    }

    /// Whether it has any of `marks`.
    pub fn has(&self, node: Node<'_>, marks: Marks) -> bool {
        self.marks[node.id()] & marks != 0
    }

    pub fn mark(&mut self, node: Node<'_>, marks: Marks) {
        self.marks[node.id()] |= marks;
    }

    pub fn contains(&self, kind: Kind) -> bool {
        !self.by_kind[kind as usize].is_empty()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = Node<'a>> + use<'a, '_> {
        self.by_kind[kind as usize].iter().map(|&id| self.graph.node(NodeId::new(id as usize)))
    }

    /// The nodes of these kinds that have no role yet and pass `test`.
    pub fn open(&self, kinds: &[Kind], test: impl Fn(Node<'a>) -> bool) -> Vec<Node<'a>> {
        kinds.iter().flat_map(|&kind| self.all(kind)).filter(|&node| self.is_open(node) && test(node)).collect()
    }

    /// Whether an edge passes on values, and not just a shape, a condition, running statistics or an order of work.
    fn carries_value(&self, source: NodeId, port: Option<usize>, consumer: NodeId, slot: usize) -> bool {
        let Some(port) = port else { return false };
        match self.kinds[consumer] {
            _ if port > 0 && self.kinds[source] == Kind::BatchNorm => false,
            Kind::ShapeOf | Kind::Feed | Kind::Batch | Kind::Random => false,
            Kind::Switch | Kind::Reshape | Kind::Slice | Kind::Reduce | Kind::Decision => slot == 0,
            Kind::Fill => slot == 1,
            _ => true,
        }
    }

    pub fn value_inputs(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone + use<'a, '_> {
        node.edges().iter().enumerate().filter_map(move |(slot, edge)| {
            let source = edge.source()?;
            self.carries_value(source, edge.port(), node.id(), slot).then(|| self.graph.node(source))
        })
    }

    pub fn is_value_use(&self, node: Node<'_>, used: &Use<'_>) -> bool {
        self.carries_value(node.id(), used.port, used.consumer.id(), used.slot)
    }

    /// The uses of a node's values, other than by gradients.
    pub fn value_uses(&self, node: Node<'a>) -> impl Iterator<Item = Use<'a>> + Clone + use<'a, '_> {
        node.uses()
            .filter(move |used| self.role(used.consumer) != Some(Role::Gradient) && self.is_value_use(node, used))
    }

    pub fn value_users(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone + use<'a, '_> {
        self.value_uses(node).map(|used| used.consumer)
    }

    /// Whether differentiation made use of the node, if only of its shape.
    pub fn is_differentiated(&self, node: Node<'_>) -> bool {
        node.uses().any(|used| self.role(used.consumer) == Some(Role::Gradient))
    }

    /// For an `Exit`, the node that gives its loop variable's next value.
    pub fn loop_result(&self, exit: Node<'a>) -> Option<Node<'a>> {
        let merge = (self.kind(exit) == Kind::Exit).then(|| exit.input(0)?.node.input(0))??;
        merge.node.sources().take(2).find(|&source| self.kind(source) == Kind::NextIteration)
    }

    /// Marks `starts` and the open nodes that depend on their values. What is stored in a variable goes no further.
    pub fn mark_downstream(&mut self, starts: Vec<Node<'a>>, mark: Marks) {
        self.spread(starts, mark, |flow, node, next| {
            next.extend(flow.value_users(node).filter(|&user| flow.is_open(user) && flow.kind(user) != Kind::Write));
        });
    }

    /// Marks `starts` and the nodes on whose values they depend, as far as these pass `test`. A loop's body counts as
    /// upstream of what follows the loop, but not of itself.
    pub fn mark_upstream(&mut self, starts: Vec<Node<'a>>, mark: Marks, test: impl Fn(&Self, Node<'a>) -> bool) {
        self.spread(starts, mark, |flow, node, next| {
            let inputs = flow.value_inputs(node).filter(|&input| flow.kind(input) != Kind::NextIteration);
            next.extend(inputs.chain(flow.loop_result(node)).filter(|&input| test(flow, input)));
        });
    }

    /// Marks `starts` and everything that can be reached by the steps that `step` adds to its list.
    pub fn spread(&mut self, starts: Vec<Node<'a>>, mark: Marks, step: impl Fn(&Self, Node<'a>, &mut Vec<Node<'a>>)) {
        let mut pending = starts;
        while let Some(node) = pending.pop() {
            if !self.has(node, mark) {
                self.mark(node, mark);
                step(self, node, &mut pending);
            }
        }
    }

    /// Gives `role` to `starts` and to the open nodes that depend on them by the uses that `follows` accepts.
    pub fn claim(&mut self, starts: Vec<Node<'a>>, role: Role, follows: impl Fn(&Self, Node<'a>, &Use<'a>) -> bool) {
        let mut pending = starts;
        while let Some(node) = pending.pop() {
            if self.is_open(node) {
                self.roles[node.id()] = Some(role);
                pending.extend(node.uses().filter(|used| follows(self, node, used)).map(|used| used.consumer));
            }
        }
    }
}

/// The values of a constant that is small enough to be an axis, a rate or a flag.
pub fn small_constant(node: Node<'_>) -> Option<Vec<f64>> {
    const MOST: u64 = 8;
    let tensor = node.constant()?.ok().filter(|tensor| tensor.count() <= MOST)?;
    tensor.values().ok()?.iter().map(|element| element.real()).collect()
}
