//! What feeds a node or a layer, and what it feeds.

use std::sync::{Arc, OnceLock};

use hashbrown::{HashMap, HashSet};

use super::Analysis;
use super::layers::LayerId;
use crate::model::{Graph, GraphId, NodeRef, OutputRef};
use crate::ops::Trait;
use crate::sorting::Arrange;
use crate::tensor::DType;

/// What one box stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Layer(LayerId),
    Node(NodeRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Inputs,
    Consumers,
}

/// All the edges between two units in one direction, described by the one that matters most.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// At the far end.
    pub unit: Unit,
    /// `None` if there are only control edges.
    pub tensor: Option<OutputRef>,
    pub tensor_count: usize,
    pub only_for_training: bool,
    /// The tensor depends on what is fed, unlike a weight.
    is_activation: bool,
    /// How far the model goes on from the far end.
    reach: u32,
}

/// The links between nodes.
pub struct Dataflow {
    analysis: Arc<Analysis>,
    reaches: Vec<OnceLock<Reaches>>,
}

/// For each node, the longest path from a fed tensor, and the longest to an end.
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
    /// Of several layers, the nearest in execution order is the one that skips nothing.
    pub fn to_layer(layer: LayerId, side: Side, tensor: OutputRef) -> Self {
        let reach = if side == Side::Inputs { layer.index() as u32 } else { u32::MAX - layer.index() as u32 };
        let (unit, tensor) = (Unit::Layer(layer), Some(tensor));
        Self { unit, tensor, tensor_count: 1, only_for_training: false, is_activation: true, reach }
    }

    fn importance(&self) -> impl Ord + use<> {
        (!self.only_for_training, self.tensor.is_some(), self.is_activation, self.reach)
    }

    /// The position of the link that the data mainly takes: activations rather than weights, the model rather than
    /// its training.
    pub fn main(links: &[Self]) -> Option<usize> {
        (0..links.len()).rev().max_by_key(|&index| links[index].importance())
    }
}

/// For each node, the number of nodes on the longest path to it from a fed tensor. Weights have none.
pub fn depths(graph: &Graph) -> Vec<u32> {
    let mut depths = vec![0; graph.node_count()];
    for node in graph.sorted_nodes() {
        let is_weight = || {
            node.is_any(&[Trait::Constant, Trait::Variable])
                || node.weight().is_some()
                || (node.is_implied() && node.output(0).dtype() == Some(DType::Resource))
        };
        depths[node.id()] = match node.inputs().flatten().map(|input| depths[input.node.id()]).max() {
            None => u32::from(!is_weight() && !node.is(Trait::NoOp)),
            Some(0) => 0,
            Some(longest) => longest + 1,
        };
    }
    depths
}

impl Reaches {
    fn of(analysis: &Analysis, graph: &Graph) -> Self {
        let (roles, mut down) = (analysis.roles(), vec![0; graph.node_count()]);
        for node in graph.sorted_nodes().rev().filter(|node| !roles.only_for_training(node.key())) {
            for input in node.inputs().flatten() {
                down[input.node.id()] = down[input.node.id()].max(down[node.id()] + 1);
            }
        }
        Self { up: depths(graph), down }
    }
}

impl Dataflow {
    pub fn new(analysis: Arc<Analysis>) -> Self {
        let reaches = analysis.model().graphs().iter().map(|_| OnceLock::new()).collect();
        Self { analysis, reaches }
    }

    /// The one of some nodes that lies furthest along the model.
    pub fn last_of(&self, nodes: impl Iterator<Item = NodeRef>) -> Option<NodeRef> {
        let roles = self.analysis.roles();
        nodes.max_by_key(|&node| (!roles.only_for_training(node), self.reaches(node.graph).up[node.node]))
    }

    /// In the order of the inputs or of the file, with what is only for training last, or left out.
    pub fn links(&self, node: NodeRef, side: Side, with_training: bool) -> Vec<Link> {
        let mut links = self.gather(node, side);
        links.retain(|link| with_training || !link.only_for_training);
        links.arrange_by_key(|link| link.only_for_training);
        links
    }

    fn reaches(&self, graph: GraphId) -> &Reaches {
        self.reaches[graph].get_or_init(|| Reaches::of(&self.analysis, self.analysis.model().graph(graph)))
    }

    fn gather(&self, near: NodeRef, side: Side) -> Vec<Link> {
        let (node, roles) = (self.analysis.model().node(near), self.analysis.roles());
        let Reaches { up, down } = self.reaches(near.graph);
        let edges: Vec<(NodeRef, Option<OutputRef>)> = match side {
            Side::Inputs => {
                let sources =
                    node.edges().iter().filter_map(|edge| Some((node.graph().node(edge.source()?), edge.port())));
                sources.map(|(source, port)| (source.key(), port.map(|port| source.output(port).key()))).collect()
            }
            Side::Consumers => {
                node.uses().map(|used| (used.consumer.key(), used.port.map(|port| node.output(port).key()))).collect()
            }
        };
        let (mut links, mut positions, mut counted) = (Vec::<Link>::new(), HashMap::new(), HashSet::new());
        for (far, tensor) in edges {
            let edge = Link {
                unit: Unit::Node(far),
                tensor,
                tensor_count: 0,
                only_for_training: roles.only_for_training(near) || roles.only_for_training(far),
                is_activation: tensor.is_some_and(|tensor| up[tensor.node.node] > 0),
                reach: if side == Side::Inputs { up[far.node] } else { down[far.node] },
            };
            let position = *positions.entry(far).or_insert_with(|| {
                links.push(edge);
                links.len() - 1
            });
            let link = &mut links[position];
            if edge.importance() > link.importance() {
                *link = Link { tensor_count: link.tensor_count, ..edge };
            }
            link.tensor_count += usize::from(tensor.is_some_and(|tensor| counted.insert((position, tensor))));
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
    fn links(name: &str, side: Side) -> Vec<String> {
        let analysis = Arc::new(testing::analysis(GRAPH));
        let model = analysis.model();
        let links = Dataflow::new(analysis.clone()).links(model.main().find(name).unwrap().key(), side, true);
        let describe = |(index, link): (usize, &Link)| {
            let Unit::Node(far) = link.unit else { panic!("a node is linked to a layer") };
            let star = if Link::main(&links) == Some(index) { "*" } else { "" };
            format!("{} {}{star}", model.node(far).name(), link.tensor_count)
        };
        links.iter().enumerate().map(describe).collect()
    }

    #[test]
    fn the_main_input_is_the_activation_and_not_the_weight() {
        assert_eq!(links("a/mul", Side::Inputs), ["a/w/read 1", "x 1*"]);
    }

    #[test]
    fn the_main_consumer_does_not_skip_a_layer() {
        assert_eq!(links("a/mul", Side::Consumers), ["a/relu 1*", "b/add 1"]);
    }

    #[test]
    fn a_tensor_used_twice_counts_once_and_a_control_edge_not_at_all() {
        assert_eq!(links("b/square", Side::Inputs), ["b/add 1*", "x 0"]);
    }
}
