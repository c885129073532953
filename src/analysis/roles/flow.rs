//! The working state while one graph is classified, and the walks that every step uses.

use super::kind::{Kind, Kinds};
use super::role::Role;
use crate::analysis::parallel::{MANY_NODES, in_halves, pair};
use crate::model::{Graph, Id, Node, NodeId, Output, Use};

/// From this many nodes, reading their names or attributes takes much longer than starting a thread.
const MANY_TO_READ: usize = 2000;

/// Facts about a node, as bits.
pub type Marks = u32;

/// Its value depends on what is fed, other than the choice between training and inference.
pub const FED: Marks = 1;
/// It depends on a queue or an iterator.
pub const PIPED: Marks = 1 << 1;
/// It depends on random numbers.
pub const RANDOM: Marks = 1 << 2;
/// It lies between a loop's `Enter` and `Exit` nodes, where nothing can be fetched.
pub const IN_LOOP: Marks = 1 << 3;
/// A variable that an optimizer changes.
pub const TRAINED: Marks = 1 << 4;
/// It is a layer, or depends on one.
pub const AFTER_LAYER: Marks = 1 << 5;
/// It combines data with a variable in some lesser way than a layer: a bias, a scale, an embedding.
pub const APPLIES_VARIABLE: Marks = 1 << 6;
/// It is, or depends on, a layer or a node that applies a variable.
pub const LEARNED: Marks = 1 << 7;
/// A trained layer depends on it. What is after a layer and not hidden is called the tail.
pub const HIDDEN: Marks = 1 << 8;
/// It is hidden, or reaches a trained layer in a loop's next step, as a decoder's last token does.
pub const FEATURE: Marks = 1 << 9;
/// It is part of a discriminator or critic, or depends on one.
pub const CRITIC: Marks = 1 << 10;
/// The statistics of a normalisation in the tail depend on it.
pub const BEFORE_NORMALISATION: Marks = 1 << 11;
/// A softmax in the tail depends on it.
pub const BEFORE_SOFTMAX: Marks = 1 << 12;
/// A loss, a metric or a gradient depends on it.
pub const BEFORE_SCORE: Marks = 1 << 13;
/// A node of the tail on which a loss depends.
pub const BEFORE_LOSS: Marks = 1 << 14;
/// Nothing uses it, and it may be a result.
pub const SINK: Marks = 1 << 15;
/// It is a `SINK`, or one depends on it.
pub const BEFORE_SINK: Marks = 1 << 16;
/// The last tensor of a prediction: what follows is loss, metric or post-processing.
pub const FINISHED: Marks = 1 << 17;
/// A `FINISHED` node of the tail depends on it.
pub const UNFINISHED: Marks = 1 << 18;
/// It is a prediction in any form, or one depends on it.
pub const PREDICTION: Marks = 1 << 19;
/// An output depends on it.
pub const NEEDED: Marks = 1 << 20;

pub struct Flow<'a> {
    pub graph: &'a Graph,
    /// The graph has variables, and gradients or an optimizer.
    pub trains: bool,
    kinds: Vec<Kind>,
    marks: Vec<Marks>,
    pub roles: Vec<Option<Role>>,
    /// The nodes of each kind, in file order.
    by_kind: Vec<Vec<NodeId>>,
}

impl<'a> Flow<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let sorted_with_kinds = || (graph.sorted_nodes(), Self::of_kinds(graph)).1;
        pair(graph.node_count() >= MANY_NODES, || graph.index_uses(), sorted_with_kinds).1
    }

    fn of_kinds(graph: &'a Graph) -> Self {
        let (by_op, mut kinds) = (Kinds::new(graph), Vec::with_capacity(graph.node_count()));
        let mut by_kind = vec![Vec::new(); Kind::Other as usize + 1];
        for node in graph.nodes() {
            let kind = by_op.of(node);
            kinds.push(kind);
            by_kind[kind as usize].push(node.id());
        }
        Self { graph, trains: false, marks: vec![0; kinds.len()], roles: vec![None; kinds.len()], kinds, by_kind }
    }

    #[inline]
    pub fn kind(&self, node: Node<'_>) -> Kind {
        self.kinds[node.id()]
    }

    #[inline]
    pub fn role(&self, node: Node<'_>) -> Option<Role> {
        self.roles[node.id()]
    }

    /// Whether it has no role yet.
    #[inline]
    pub fn is_unassigned(&self, node: Node<'_>) -> bool {
        self.role(node).is_none()
    }

    /// Whether it has any of `marks`.
    #[inline]
    pub fn has(&self, node: Node<'_>, marks: Marks) -> bool {
        self.marks[node.id()] & marks != 0
    }

    #[inline]
    pub fn mark(&mut self, node: Node<'_>, marks: Marks) {
        self.marks[node.id()] |= marks;
    }

    pub fn contains(&self, kind: Kind) -> bool {
        !self.by_kind[kind as usize].is_empty()
    }

    /// With no variables left, somebody has already chosen what to keep.
    pub fn is_frozen(&self) -> bool {
        !self.contains(Kind::Variable)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = Node<'a>> + use<'a, '_> {
        self.by_kind[kind as usize].iter().map(|&id| self.graph.node(id))
    }

    /// The nodes of these kinds that have no role yet and pass `test`.
    pub fn unassigned(&self, kinds: &[Kind], test: impl Fn(Node<'a>) -> bool) -> Vec<Node<'a>> {
        kinds.iter().flat_map(|&kind| self.all(kind)).filter(|&node| self.is_unassigned(node) && test(node)).collect()
    }

    /// The same on two cores, for a test that reads names or attributes.
    pub fn unassigned_by_reading(&self, kinds: &[Kind], test: &(dyn Fn(Node<'a>) -> bool + Sync)) -> Vec<Node<'a>> {
        let nodes = self.unassigned(kinds, |_| true);
        in_halves(nodes.len(), MANY_TO_READ, &|part| nodes[part].iter().copied().filter(|&node| test(node)).collect())
    }

    /// What `pick` makes of each node that it takes, in file order. A large graph is shared between two cores.
    pub fn pick<T: Send>(&self, pick: impl Fn(Node<'a>) -> Option<T> + Sync) -> Vec<T> {
        let of_part = |part| NodeId::range(part).filter_map(|id| pick(self.graph.node(id))).collect();
        in_halves(self.graph.node_count(), MANY_NODES, &of_part)
    }

    /// The nodes that pass `test`, as [`Flow::pick`] finds them.
    pub fn select(&self, test: impl Fn(Node<'a>) -> bool + Sync) -> Vec<Node<'a>> {
        self.pick(|node| test(node).then_some(node))
    }

    /// Whether an edge passes on values, and not just a shape, a condition, running statistics or an order of work.
    #[inline]
    fn carries_value(&self, source: NodeId, port: Option<usize>, consumer: NodeId, slot: usize) -> bool {
        let Some(port) = port else { return false };
        match self.kinds[consumer] {
            _ if port > 0 && self.kinds[source] == Kind::BatchNorm => false,
            Kind::ShapeOf | Kind::Feed | Kind::Batch | Kind::Random => false,
            Kind::Switch | Kind::Reshape | Kind::Slice | Kind::Reduce | Kind::Segments | Kind::Decision => slot == 0,
            Kind::Fill => slot == 1,
            _ => true,
        }
    }

    #[inline]
    pub fn value_inputs(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone + use<'a, '_> {
        node.edges().iter().enumerate().filter_map(move |(slot, edge)| {
            let source = edge.source()?;
            self.carries_value(source, edge.port(), node.id(), slot).then(|| self.graph.node(source))
        })
    }

    #[inline]
    pub fn is_value_use(&self, node: Node<'_>, used: &Use<'_>) -> bool {
        self.carries_value(node.id(), used.port, used.consumer.id(), used.slot)
    }

    /// The uses of a node's values, other than by gradients.
    #[inline]
    pub fn value_uses(&self, node: Node<'a>) -> impl Iterator<Item = Use<'a>> + Clone + use<'a, '_> {
        node.uses()
            .filter(move |used| self.role(used.consumer) != Some(Role::Gradient) && self.is_value_use(node, used))
    }

    #[inline]
    pub fn value_users(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + Clone + use<'a, '_> {
        self.value_uses(node).map(|used| used.consumer)
    }

    /// Whether the node is after a layer, and no trained layer depends on it.
    pub fn is_in_tail(&self, node: Node<'_>) -> bool {
        self.has(node, AFTER_LAYER) && !self.has(node, HIDDEN)
    }

    /// Whether the node carries what was fed, with no layer applied to it yet.
    pub fn is_raw(&self, node: Node<'_>) -> bool {
        self.has(node, FED) && !self.has(node, AFTER_LAYER)
    }

    /// Whether a loss or a metric has claimed the node.
    pub fn is_score(&self, node: Node<'_>) -> bool {
        matches!(self.role(node), Some(Role::Loss | Role::Metric))
    }

    /// Whether the node is a square, an absolute value or a power, however it is written.
    pub fn is_magnitude(&self, node: Node<'_>) -> bool {
        let operand = |slot| node.input(slot).map(Output::key);
        self.kind(node) == Kind::Magnitude || self.kind(node) == Kind::Mul && operand(0) == operand(1)
    }

    /// The node and those before it, for as long as each only renames, reshapes or casts its first input.
    pub fn spellings(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a, '_> {
        const MOST: usize = 6;
        let before = |node: &Node<'a>| match self.kind(*node) {
            Kind::Identity | Kind::Reshape | Kind::Cast => Some(node.input(0)?.node),
            _ => None,
        };
        std::iter::successors(Some(node), before).take(MOST)
    }

    /// The last of [`Flow::spellings`]: the node that computed the values.
    pub fn computed_by(&self, node: Node<'a>) -> Node<'a> {
        self.spellings(node).last().unwrap_or(node)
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

    /// Marks `starts` and the unassigned nodes that depend on their values. What is stored in a variable goes no further.
    pub fn mark_downstream(&mut self, starts: Vec<Node<'a>>, mark: Marks) {
        self.spread(starts, mark, |flow, node, next| {
            next.extend(
                flow.value_users(node).filter(|&user| flow.is_unassigned(user) && flow.kind(user) != Kind::Write),
            );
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

    /// For each node, whether it is one of `starts` or they depend on its value through nodes that pass `test`.
    pub fn upstream(&self, starts: &[Node<'a>], test: impl Fn(Node<'a>) -> bool + Copy) -> Vec<bool> {
        let inputs = |node| self.value_inputs(node).filter(move |&input| test(input));
        self.graph.reachable(starts.iter().map(|start| start.id()), inputs)
    }

    /// For each node, whether it is one of `starts` or depends on their values.
    pub fn downstream(&self, starts: &[Node<'a>]) -> Vec<bool> {
        self.graph.reachable(starts.iter().map(|start| start.id()), |node| self.value_users(node))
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

    /// Gives `role` to `starts` and to the unassigned nodes that depend on them by the uses that `follows` accepts.
    pub fn claim(&mut self, starts: Vec<Node<'a>>, role: Role, follows: impl Fn(&Self, Node<'a>, &Use<'a>) -> bool) {
        let mut pending = starts;
        while let Some(node) = pending.pop() {
            if self.is_unassigned(node) {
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

/// The value of a constant with one element.
pub fn scalar(node: Node<'_>) -> Option<f64> {
    small_constant(node).filter(|values| values.len() == 1).map(|values| values[0])
}
