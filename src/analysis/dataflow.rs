//! What feeds a node or a scope, and what it feeds.

use std::sync::{Arc, Mutex, OnceLock};

use hashbrown::{HashMap, HashSet};

use super::Analysis;
use crate::model::{Graph, GraphId, NodeRef, OutputRef, ScopeId, ScopeTree};
use crate::ops::Trait;
use crate::tensor::DType;

/// How many lists of links are kept. A scope's takes a walk over all its nodes.
const REMEMBERED: usize = 256;

/// How many levels of scopes are open. Deeper ones are each taken as a whole.
pub type Detail = usize;
pub const EVERY_NODE: Detail = usize::MAX;

/// A node, or a scope taken as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    pub scope: ScopeId,
    pub folded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Inputs,
    Consumers,
}

/// All the edges between two units in one direction, described by the one that matters most.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The unit at the far end, and the node in it.
    pub unit: Unit,
    pub node: NodeRef,
    /// `None` if there are only control edges.
    pub tensor: Option<OutputRef>,
    pub tensor_count: usize,
    pub only_for_training: bool,
    /// The tensor depends on what is fed, unlike a weight.
    is_activation: bool,
    /// The longest path through the model that goes on from the far end.
    reach: u32,
}

type Question = (Unit, Side, Detail, bool);

pub struct Dataflow {
    analysis: Arc<Analysis>,
    tree: Arc<ScopeTree>,
    reaches: Vec<OnceLock<Reaches>>,
    remembered: Mutex<HashMap<Question, Arc<[Link]>>>,
}

/// For each node, the longest path from a fed tensor, and the longest to an end. Weights have none from a fed tensor.
struct Reaches {
    up: Vec<u32>,
    down: Vec<u32>,
}

impl Side {
    pub fn opposite(self) -> Self {
        if self == Self::Inputs { Self::Consumers } else { Self::Inputs }
    }
}

impl Link {
    fn importance(&self) -> impl Ord + use<> {
        (!self.only_for_training, self.tensor.is_some(), self.is_activation, self.reach)
    }

    /// The position of the link that the data mainly takes: activations rather than weights, the model rather than
    /// its training.
    pub fn main(links: &[Self]) -> Option<usize> {
        (0..links.len()).rev().max_by_key(|&index| links[index].importance())
    }
}

impl Reaches {
    fn of(analysis: &Analysis, graph: &Graph) -> Self {
        let roles = analysis.roles();
        let is_stored: Vec<bool> =
            graph.op_names().map(|op| graph.dialect().op(op).is_any(&[Trait::Constant, Trait::Variable])).collect();
        let (mut up, mut down) = (vec![0; graph.node_count()], vec![0; graph.node_count()]);
        for node in graph.sorted_nodes() {
            let is_weight = || {
                is_stored[node.op_index()]
                    || node.weight().is_some()
                    || (node.is_implied() && node.output(0).dtype() == Some(DType::Resource))
            };
            up[node.id()] = match node.inputs().flatten().map(|input| up[input.node.id()]).max() {
                None => u32::from(!is_weight()),
                Some(0) => 0,
                Some(longest) => longest + 1,
            };
        }
        for node in graph.sorted_nodes().rev().filter(|node| !roles.only_for_training(node.key())) {
            for input in node.inputs().flatten() {
                down[input.node.id()] = down[input.node.id()].max(down[node.id()] + 1);
            }
        }
        Self { up, down }
    }
}

impl Dataflow {
    pub fn new(analysis: Arc<Analysis>, tree: Arc<ScopeTree>) -> Self {
        let reaches = analysis.model().graphs().iter().map(|_| OnceLock::new()).collect();
        Self { analysis, tree, reaches, remembered: Mutex::default() }
    }

    /// How many scopes deep an entry lies in its own graph.
    pub fn level(&self, id: ScopeId) -> Detail {
        let scope = self.tree.scope(id);
        scope.depth().saturating_sub(self.tree.scope(self.tree.root(scope.graph())).depth())
    }

    pub fn unit(&self, node: NodeRef, detail: Detail) -> Unit {
        let mut scope = self.tree.home(node);
        let level = self.level(scope);
        for _ in detail..level {
            scope = self.tree.scope(scope).parent().unwrap_or(scope);
        }
        Unit { scope, folded: level >= detail && self.tree.scope(scope).has_children() }
    }

    /// The node of a scope that lies furthest along the model.
    pub fn last_node(&self, id: ScopeId) -> Option<NodeRef> {
        let roles = self.analysis.roles();
        let nodes = self.tree.nodes_in(id);
        nodes.max_by_key(|&node| (!roles.only_for_training(node), self.reaches(node.graph).up[node.node]))
    }

    /// In the order of the inputs or of the file, with what is only for training last, or left out.
    pub fn links(&self, unit: Unit, side: Side, detail: Detail, with_training: bool) -> Arc<[Link]> {
        let question = (unit, side, detail, with_training);
        if let Some(links) = self.remembered.lock().ok().and_then(|known| known.get(&question).cloned()) {
            return links;
        }
        let mut links = self.gather(unit, side, detail);
        links.retain(|link| with_training || !link.only_for_training);
        links.sort_by_key(|link| link.only_for_training);
        let links: Arc<[Link]> = links.into();
        if let Ok(mut known) = self.remembered.lock() {
            if known.len() >= REMEMBERED {
                known.clear();
            }
            known.insert(question, links.clone());
        }
        links
    }

    fn reaches(&self, graph: GraphId) -> &Reaches {
        self.reaches[graph].get_or_init(|| Reaches::of(&self.analysis, self.analysis.model().graph(graph)))
    }

    fn gather(&self, unit: Unit, side: Side, detail: Detail) -> Vec<Link> {
        let (model, roles) = (self.analysis.model(), self.analysis.roles());
        let Reaches { up, down } = self.reaches(self.tree.scope(unit.scope).graph());
        let reaches = if side == Side::Inputs { up } else { down };
        let (mut links, mut positions, mut counted) = (Vec::<Link>::new(), HashMap::new(), HashSet::new());
        let mut add = |near: NodeRef, far: NodeRef, tensor: Option<OutputRef>| {
            if unit.folded && self.tree.contains(unit.scope, far) {
                return;
            }
            let only_for_training = roles.only_for_training(near) || roles.only_for_training(far);
            let (unit, reach) = (self.unit(far, detail), reaches[far.node]);
            let is_activation = tensor.is_some_and(|tensor| up[tensor.node.node] > 0);
            let edge = Link { unit, node: far, tensor, tensor_count: 0, only_for_training, is_activation, reach };
            let position = *positions.entry(unit).or_insert_with(|| {
                links.push(edge);
                links.len() - 1
            });
            let link = &mut links[position];
            if edge.importance() > link.importance() {
                *link = Link { tensor_count: link.tensor_count, ..edge };
            }
            link.tensor_count += usize::from(tensor.is_some_and(|tensor| counted.insert((position, tensor))));
        };
        let members = if unit.folded { self.tree.subtree(unit.scope) } else { unit.scope..unit.scope + 1 };
        for node in members.filter_map(|id| self.tree.scope(id).node()).map(|node| model.node(node)) {
            if side == Side::Inputs {
                for (edge, source) in node.edges().iter().filter_map(|edge| Some((edge, edge.source()?))) {
                    let source = node.graph().node(source);
                    add(node.key(), source.key(), edge.port().map(|port| source.output(port).key()));
                }
            } else {
                for used in node.uses() {
                    add(node.key(), used.consumer.key(), used.port.map(|port| node.output(port).key()));
                }
            }
        }
        links
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    const GRAPH: &str = r#"
        node { name: "x" op: "Placeholder" }
        node { name: "a/w" op: "Const" }
        node { name: "a/w/read" op: "Identity" input: "a/w" }
        node { name: "a/mul" op: "Mul" input: ["a/w/read", "x"] }
        node { name: "a/relu" op: "Relu" input: "a/mul" }
        node { name: "b/add" op: "AddV2" input: ["a/relu", "a/mul"] }
        node { name: "b/square" op: "Mul" input: ["b/add", "b/add", "^x"] }"#;

    /// Each link as its far end, its number of tensors, and a star for the main one.
    fn links(name: &str, side: Side, detail: Detail) -> Vec<String> {
        let analysis = Arc::new(testing::analysis(GRAPH));
        let (model, tree) = (analysis.model(), Arc::new(ScopeTree::new(analysis.model())));
        let flow = Dataflow::new(analysis.clone(), tree.clone());
        let unit = flow.unit(model.main().find(name).unwrap().key(), detail);
        let links = flow.links(unit, side, detail, true);
        let describe = |(index, link): (usize, &Link)| {
            let star = if Link::main(&links) == Some(index) { "*" } else { "" };
            format!("{} {}{star}", tree.scope(link.unit.scope).path(model), link.tensor_count)
        };
        links.iter().enumerate().map(describe).collect()
    }

    #[test]
    fn the_main_input_is_the_activation_and_not_the_weight() {
        assert_eq!(links("a/mul", Side::Inputs, EVERY_NODE), ["a/w/read 1", "x 1*"]);
    }

    #[test]
    fn the_main_consumer_does_not_skip_a_layer() {
        assert_eq!(links("a/mul", Side::Consumers, EVERY_NODE), ["a/relu 1*", "b/add 1"]);
    }

    #[test]
    fn a_tensor_used_twice_counts_once_and_a_control_edge_not_at_all() {
        assert_eq!(links("b/square", Side::Inputs, EVERY_NODE), ["b/add 1*", "x 0"]);
    }

    #[test]
    fn a_scope_has_only_the_edges_that_cross_its_border() {
        assert_eq!(links("b/add", Side::Inputs, 1), ["a 2*", "x 0"]);
        assert_eq!(links("a/w", Side::Consumers, 1), ["b 2*"]);
        assert_eq!(links("a/mul", Side::Inputs, 2), ["a/w 1", "x 1*"]);
    }
}
