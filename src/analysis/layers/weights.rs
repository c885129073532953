//! The nodes that serve each layer, and the parameters among them.

use hashbrown::{HashMap, HashSet};

use super::flow::{Flow, StepId};
use super::parts::Part;
use crate::analysis::Analysis;
use crate::analysis::parameters::{Entry, Fingerprint, could_be_weight, fingerprint};
use crate::model::{GraphId, Instance, Node, NodeRef, WeightId};
use crate::ops::Trait;
use crate::sorting::Arrange;

/// A value that many layers share is followed again for each of them up to this many nodes, to list it among their
/// weights and to find the switches behind it. Only the first layer gets its nodes and counts its parameters.
const MAX_REVISITS: usize = 64;

/// What one layer takes besides data.
#[derive(Default)]
pub struct Served {
    /// The steps that no earlier layer needs.
    pub steps: Vec<StepId>,
    /// The inputs that set a mode.
    pub switches: Vec<StepId>,
    pub weights: Vec<NodeRef>,
    pub parameters: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Node(NodeRef),
    /// A nested Keras model's weight has a node in each graph around it.
    Weight(WeightId),
}

impl Holder {
    fn of(node: Node<'_>) -> Self {
        node.weight().map_or(Self::Node(node.key()), Self::Weight)
    }
}

/// Hands out each parameter once, to the first layer that asks.
pub struct Ledger<'a> {
    analysis: &'a Analysis,
    flow: &'a Flow<'a>,
    entries: &'a [Entry],
    by_holder: HashMap<Holder, usize>,
    /// The constants in functions, by their content. Tracing leaves copies of each, and one is listed.
    in_functions: HashMap<Fingerprint, Vec<usize>>,
    is_counted: Vec<bool>,
    /// The last layer that reached each step, from 1.
    reached_by: Vec<u32>,
    layers: u32,
    scanned: HashSet<GraphId>,
}

impl<'a> Ledger<'a> {
    pub fn new(analysis: &'a Analysis, flow: &'a Flow<'a>) -> Self {
        let entries = &analysis.parameters().entries[..];
        let (mut by_holder, mut in_functions) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (position, entry) in entries.iter().enumerate() {
            let Some(node) = entry.node.map(|node| flow.model.node(node)) else { continue };
            by_holder.entry(Holder::of(node)).or_insert(position);
            if node.is(Trait::Constant) && node.graph().function().is_some() {
                in_functions.entry(fingerprint(&entry.tensor)).or_default().push(position);
            }
        }
        let (is_counted, reached_by) = (vec![false; entries.len()], vec![0; flow.steps.len()]);
        Self {
            analysis,
            flow,
            entries,
            by_holder,
            in_functions,
            is_counted,
            reached_by,
            layers: 0,
            scanned: HashSet::new(),
        }
    }

    /// Layers must ask in execution order.
    pub fn serve(&mut self, steps: &[StepId]) -> Served {
        let (flow, mut served) = (self.flow, Served::default());
        self.layers += 1;
        let mut pending = steps.to_vec();
        let mut revisits = 0;
        while let Some(step) = pending.pop() {
            self.add_weights_of(step, &mut served);
            for from in flow.links(step).iter().map(|link| link.from).filter(|&from| !flow.steps[from].is_data()) {
                let before = std::mem::replace(&mut self.reached_by[from], self.layers);
                if before == self.layers {
                    continue;
                }
                if flow.steps[from].part == Part::Input {
                    served.switches.push(from);
                } else if before == 0 {
                    served.steps.push(from);
                    pending.push(from);
                } else if revisits < MAX_REVISITS {
                    revisits += 1;
                    pending.push(from);
                }
            }
        }
        served.steps.arrange();
        served.weights.arrange();
        served.weights.dedup();
        served
    }

    /// Its own, and those that lie in the loop or the functions that it runs.
    fn add_weights_of(&mut self, step: StepId, served: &mut Served) {
        let (step, model) = (&self.flow.steps[step], self.flow.model);
        step.instances().for_each(|member| self.add(model.instance(member), served));
        let tree = model.call_tree();
        let mut calls: Vec<_> = tree.made_by(step.instance).collect();
        while let Some(call) = calls.pop() {
            let graph = model.graph(tree.call(call).graph);
            for node in graph.nodes().take(if self.scanned.insert(graph.id()) { usize::MAX } else { 0 }) {
                self.add(node, served);
                calls.extend(tree.made_by(Instance { call, node: node.id() }));
            }
        }
    }

    fn add(&mut self, node: Node<'_>, served: &mut Served) {
        let Some(position) = self.entry_of(node) else { return };
        served.weights.push(node.key());
        if !std::mem::replace(&mut self.is_counted[position], true) {
            served.parameters = served.parameters.saturating_add(self.entries[position].tensor.count());
        }
    }

    fn entry_of(&self, node: Node<'_>) -> Option<usize> {
        if node.weight().is_none() && !node.is_any(&[Trait::Constant, Trait::Variable]) {
            return None;
        }
        let variable = node.is(Trait::Variable).then(|| self.analysis.variables().get(node.key())).flatten();
        let holder = variable.map_or(Holder::of(node), |variable| Holder::Node(variable.node));
        self.by_holder.get(&holder).copied().or_else(|| self.copied_constant(node))
    }

    fn copied_constant(&self, node: Node<'_>) -> Option<usize> {
        node.graph().function().filter(|_| !self.in_functions.is_empty())?;
        let tensor = node.constant()?.ok().filter(|tensor| could_be_weight(node, tensor))?;
        let equal = self.in_functions.get(&fingerprint(&tensor))?;
        equal.iter().find(|&&position| !self.is_counted[position]).or(equal.first()).copied()
    }
}
