//! Putting the layers together.

use hashbrown::{HashMap, HashSet};

use super::blocks::{self, Block};
use super::flow::{Depth, Extent, Flow, StepId, passed_on};
use super::grouping::{self, Group};
use super::idioms::Idioms;
use super::kinds::{Kinds, is_arithmetic};
use super::layer::{Layer, LayerId};
use super::parts::Part;
use super::records::Records;
use super::scopes::{PathId, Paths};
use super::weights::Ledger;
use super::{inside, naming};
use crate::analysis::Analysis;
use crate::analysis::shapes::MultiplyAdds;
use crate::model::{Id, Instance, InstanceOutput, Model, NodeRef, OutputRef};

/// The layers of a model, or those inside one of its layers.
pub struct Network {
    /// In execution order, the inputs first.
    pub layers: Vec<Layer>,
    /// The top of the tree of what can be folded. They cover `layers`, in order.
    pub blocks: Vec<Block>,
    pub parameters: u64,
    pub multiply_adds: MultiplyAdds,
    by_node: std::sync::OnceLock<HashMap<NodeRef, LayerId>>,
}

impl Network {
    /// What the main outputs need.
    pub fn of(analysis: &Analysis) -> Self {
        let in_root = |at: OutputRef| {
            let mut roots = analysis.model().call_tree().calls().take_while(|(_, call)| call.caller.is_none());
            let (call, _) = roots.find(|(_, call)| call.graph == at.node.graph)?;
            Some(InstanceOutput { instance: Instance { call, node: at.node.node }, port: at.port })
        };
        let (interface, _) = analysis.interface_and_shapes();
        // An optional input in the middle of a model is no place to stop, since its default comes from the layers before.
        let fed = || interface.inputs.iter().filter(|end| end.is_main || end.switch.is_some());
        let extent = Extent {
            inputs: fed().filter_map(|end| in_root(end.tensor)).collect(),
            switches: fed().filter(|end| end.switch.is_some()).filter_map(|end| in_root(end.tensor)).collect(),
            outputs: interface.main_outputs().filter_map(in_root).collect(),
            depth: Depth::WholeModel,
        };
        Self::within(analysis, &extent)
    }

    /// The body of a loop or a branch, or the layers of an attention block. Its inputs are the tensors that enter it.
    pub fn inside(analysis: &Analysis, layer: &Layer) -> Option<Self> {
        Some(Self::within(analysis, layer.inside.as_ref()?)).filter(|inside| !inside.layers.is_empty())
    }

    /// The first layer that a node computes or serves. For an identity or a call, that of the tensor that it passes on.
    pub fn layer_of(&self, model: &Model, node: NodeRef) -> Option<LayerId> {
        let tree = model.call_tree();
        let by_node = self.by_node.get_or_init(|| {
            let mut by_node = HashMap::new();
            for (id, layer) in LayerId::enumerate(&self.layers) {
                layer.nodes.iter().for_each(|&node| _ = by_node.try_insert(tree.stored(node), id));
            }
            by_node
        });
        let calls = tree.calls().filter(|(_, call)| call.graph == node.graph);
        calls.map(|(call, _)| Instance { call, node: node.node }).find_map(|instance| {
            let passing =
                std::iter::successors(Some(InstanceOutput { instance, port: 0 }), |&tensor| passed_on(model, tensor));
            let related = passing.take(model.graph(node.graph).node_count() + 64).map(|tensor| tensor.instance);
            related.chain(tree.callers(instance.call)).find_map(|instance| by_node.get(&tree.stored(instance)).copied())
        })
    }

    fn within(analysis: &Analysis, extent: &Extent) -> Self {
        let model = analysis.model();
        let flow = Flow::new(model, extent);
        let (idioms, paths, records) = (Idioms::find(&flow), Paths::new(&flow), Records::of(model));
        let groups = grouping::group(&flow, &idioms, &paths, &records);
        let mut builder = Builder::new(Kinds { analysis, flow: &flow, idioms: &idioms }, &paths, &records, &groups);
        let mut layers: Vec<_> = LayerId::enumerate(&groups).map(|(id, group)| builder.layer(id, group)).collect();
        naming::finish(model, &mut layers);
        Self {
            blocks: blocks::find(&layers),
            parameters: layers.iter().fold(0, |sum, layer| layer.parameters.saturating_add(sum)),
            multiply_adds: layers.iter().fold(MultiplyAdds::default(), |sum, layer| sum.plus(layer.multiply_adds)),
            layers,
            by_node: Default::default(),
        }
    }
}

struct Builder<'a> {
    kinds: Kinds<'a>,
    paths: &'a Paths<'a>,
    records: &'a Records,
    ledger: Ledger<'a>,
    layer_of: Vec<LayerId>,
    /// For each layer, the tensors that other layers take or the model gives.
    exits: Vec<Vec<InstanceOutput>>,
    /// For a layer that gives outputs, the first of them as it is fetched.
    fetched: HashMap<LayerId, InstanceOutput>,
    /// The kind of the first layer in each scope.
    first_kinds: HashMap<PathId, String>,
}

impl<'a> Builder<'a> {
    fn new(kinds: Kinds<'a>, paths: &'a Paths<'a>, records: &'a Records, groups: &[Group]) -> Self {
        let flow = kinds.flow;
        let mut layer_of = vec![LayerId::default(); flow.steps.len()];
        for (id, group) in LayerId::enumerate(groups) {
            group.steps.iter().for_each(|&step| layer_of[step] = id);
        }
        let (mut exits, mut fetched) = (vec![Vec::new(); groups.len()], HashMap::new());
        for &(output, link) in &flow.outputs {
            _ = fetched.try_insert(layer_of[link.from], output);
            exits[layer_of[link.from]].push(link.tensor);
        }
        for step in flow.data_steps() {
            let entering = flow.links(step).iter().filter(|link| flow.steps[link.from].is_data());
            for link in entering.filter(|link| layer_of[link.from] != layer_of[step]) {
                exits[layer_of[link.from]].push(link.tensor);
            }
        }
        Self {
            ledger: Ledger::new(kinds.analysis, flow),
            kinds,
            paths,
            records,
            layer_of,
            exits,
            fetched,
            first_kinds: HashMap::new(),
        }
    }

    fn layer(&mut self, id: LayerId, Group { steps, scope }: &Group) -> Layer {
        let Kinds { analysis, flow, .. } = self.kinds;
        let record = scope.and_then(|scope| self.records.get(self.paths.scopes[scope].label));
        let described = self.kinds.of(steps, record);
        let served = self.ledger.serve(steps);
        let main = steps.iter().copied().rev().max_by_key(|&step| self.weight_of(step)).unwrap_or_default();
        let input = flow.inputs.get(main.index()).copied();
        let last = InstanceOutput { instance: flow.steps[steps[steps.len() - 1]].instance, port: 0 };
        // A loop also gives counters, and the scalars that order the reads of its arrays.
        let is_scalar = |exit: &InstanceOutput| analysis.shapes().of_instance(*exit).dims() == Some(&[]);
        let exits = self.exits[id].iter().copied();
        let computed =
            input.or_else(|| exits.clone().find(|exit| !is_scalar(exit))).or(exits.clone().next()).unwrap_or(last);
        let output = self.fetched.get(&id).copied().filter(|_| flow.depth == Depth::WholeModel && input.is_none());
        let all_steps = served.steps.iter().chain(steps).map(|&step| &flow.steps[step]);
        let nodes: Vec<_> = all_steps.flat_map(|step| step.instances()).collect();
        // A scope that makes several layers gives its name to the first, and to each further use of the same.
        let is_like_first = |scope: &PathId| {
            *self.first_kinds.entry(*scope).or_insert_with(|| described.kind.clone()) == described.kind
        };
        let scope = scope.filter(is_like_first);
        Layer {
            name: self.name(scope, main, input),
            kind: described.kind,
            inputs: self.inputs(id, steps, &served.switches),
            output: output.unwrap_or(computed),
            dtype: flow.model.instance(computed.instance).output(computed.port).dtype(),
            shape: analysis.shapes().of_instance(output.unwrap_or(computed)),
            main: flow.steps[main].instance,
            weights: served.weights,
            parameters: served.parameters,
            multiply_adds: nodes
                .iter()
                .filter_map(|&node| analysis.shapes().multiply_adds_of(node))
                .fold(MultiplyAdds::default(), MultiplyAdds::plus),
            nodes,
            is_output: self.fetched.contains_key(&id),
            is_arithmetic: steps.len() == 1 && is_arithmetic(flow.steps[main].node),
            part: described.part,
            inside: inside::extent(analysis, flow, steps, &self.exits[id], described.is_abridged).map(Box::new),
        }
    }

    /// How much a step says about its layer. A join says more than what follows it.
    fn weight_of(&self, step: StepId) -> Part {
        let Kinds { flow, idioms, .. } = self.kinds;
        let is_join = flow.is_join(step) && idioms.around(step).is_none();
        flow.steps[step].part.max(if is_join { Part::Other } else { Part::Routing })
    }

    fn name(&self, scope: Option<PathId>, main: StepId, input: Option<InstanceOutput>) -> String {
        let flow = self.kinds.flow;
        match (input, scope) {
            (Some(InstanceOutput { port: 0, .. }), _) => flow.steps[main].node.name().to_owned(),
            (Some(InstanceOutput { port, .. }), _) => format!("{}:{port}", flow.steps[main].node.name()),
            (None, Some(scope)) => self.paths.text(scope),
            (None, None) => self.paths.name_of(flow, main),
        }
    }

    /// A walk back from the layer's result meets them in the order of the operands, whatever is folded in between.
    fn inputs(&self, id: LayerId, steps: &[StepId], switches: &[StepId]) -> Vec<LayerId> {
        let (mut pending, mut walked, mut inputs) = (steps.to_vec(), HashSet::new(), Vec::new());
        while let Some(step) = pending.pop() {
            if self.layer_of[step] != id {
                inputs.push(self.layer_of[step]);
            } else if steps.len() == 1 || walked.insert(step) {
                let first = pending.len();
                pending.extend(self.kinds.flow.sources(step));
                pending[first..].reverse();
            }
        }
        inputs.extend(switches.iter().map(|&switch| self.layer_of[switch]));
        if inputs.len() > 1 {
            let mut seen = HashSet::new();
            inputs.retain(|&input| seen.insert(input));
        }
        inputs
    }
}
