//! Networks and weights as the graphs of the store.

use std::sync::Arc;

use serde_json::Value;

use super::calls::{Reference, TensorType};
use super::json;
use super::network::{LayerEntry, Network, class_of, definition};
use super::outputs::{self, Outputs};
use super::weights::{self, Stored};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::callable;
use crate::format::names::Names;
use crate::format::settings::{self, Attrs};
use crate::model::{
    Declared, DeclaredOutput, Edge, Ends, Graph, GraphId, Id, MAIN, Model, Nest, NodeId, NodeRef, NodeSpec, Origin,
    OutputRef, Settings, Signature, SignatureTensor, WeightId,
};
use crate::ops::Dialect;
use crate::proto::{Attr, NodeDef};
use crate::sorting::Arrange;

/// Settings of a nested model that its own graph shows.
const WIRING: [&str; 4] = ["layers", "layer", "input_layers", "output_layers"];

struct Builder<'a> {
    networks: &'a [Network<'a>],
    weights: &'a [Stored],
    /// For each network, those of each call.
    settings: Vec<Vec<Settings>>,
    outputs: Vec<Outputs>,
    /// Empty for the main graph.
    graph_names: Vec<String>,
    budget: &'a Budget,
}

pub fn model(origin: Origin, networks: &[Network<'_>], weights: Vec<Stored>, budget: &Budget) -> Result<Model> {
    let mut names = Names::default();
    let graph_name = |(id, network): (usize, &Network<'_>)| {
        network.prefix.strip_suffix('/').map_or(String::new(), |path| names.unique(path, id))
    };
    let graph_names = networks.iter().enumerate().map(graph_name).collect();
    let is_keras_3 = networks.iter().any(Network::is_keras_3);
    let settings: Vec<_> = networks.iter().map(|network| settings_of_calls(network, is_keras_3)).collect();
    let of_calls = outputs::of_networks(networks, &settings, budget)?;
    let builder = Builder { networks, weights: &weights, settings, outputs: of_calls, graph_names, budget };
    // A weight shows in its own network and in each around it, as it does among a Keras layer's weights.
    let mut shown = vec![Vec::new(); networks.len().max(1)];
    for (id, stored) in WeightId::enumerate(&weights) {
        let own = stored.owner.map_or(MAIN.index(), |(network, _)| network);
        std::iter::successors(Some(own), |&network| networks.get(network)?.parent).for_each(|at| shown[at].push(id));
    }
    let graphs = GraphId::enumerate(&shown).map(|(id, shown)| builder.graph(id, shown));
    let mut model = Model::new(origin, graphs.collect::<Result<_>>()?);
    if let Some(main) = networks.first().filter(|main| main.is_wired) {
        let ends = Ends {
            inputs: tensors(model.main(), &main.inputs),
            outputs: tensors(model.main(), &main.outputs),
            nesting: main.input_nesting.clone(),
        };
        model.ends = Some(ends);
        model.signatures.extend(keyed_signature(model.main(), main, budget)?);
    }
    model.weights = weights::distinct(weights);
    Ok(model)
}

impl Builder<'_> {
    fn graph(&self, id: GraphId, shown: &[WeightId]) -> Result<Graph> {
        let mut taken = Names::default();
        let Some(network) = self.networks.get(id.index()) else {
            return Ok(Graph::assemble(Dialect::Keras, id, "", Vec::new(), self.weight_nodes(shown, "", &mut taken)?));
        };
        let names = self.call_names(network, &mut taken)?;
        let implied = self.weight_nodes(shown, &network.prefix, &mut taken)?;
        let mut owned = vec![Vec::new(); network.layers.len()];
        for (position, &weight) in shown.iter().enumerate() {
            if let Some((_, layer)) = self.weights[weight].owner.filter(|owner| owner.0 == id.index()) {
                owned[layer].push(position);
            }
        }
        let mut listed = Vec::new();
        for (layer, owned) in network.layers.iter().zip(&owned) {
            let template = self.layer_node(layer);
            let size = prost::Message::encoded_len(&template.def) + 64 * template.def.attr.len();
            for call in layer.calls.clone() {
                self.budget.spend(size_of::<NodeSpec>() + size)?;
                let mut node = template.clone();
                node.def.name = names[call].clone();
                node.declared.settings = Some(Box::new(self.settings[id][call].clone()));
                for (port, TensorType { dtype, shape }) in self.outputs[id][call].iter().cloned().enumerate() {
                    self.budget.spend(size_of::<DeclaredOutput>() + names[call].len())?;
                    let name = tensor_name(&names[call], port);
                    node.declared.outputs.push(DeclaredOutput { name, dtype, shape, ..Default::default() });
                }
                let arguments = &network.calls[call].arguments;
                node.def
                    .attr
                    .extend(attributes(arguments.values.iter()).map(|(key, value)| (format!("call.{key}"), value)));
                for &Reference { keyword, layer, port, source, .. } in &arguments.tensors {
                    let spelling = tensor_name(source.map_or(layer, |source| &names[source]), port);
                    self.connect(
                        &mut node,
                        if keyword.is_empty() { "input" } else { keyword },
                        spelling,
                        source.map(NodeId::new),
                        port,
                    )?;
                }
                for &position in owned {
                    let (role, name) = (&self.weights[shown[position]].role, implied[position].def.name.clone());
                    self.connect(&mut node, role, name, Some(NodeId::new(network.calls.len() + position)), 0)?;
                }
                listed.push(node);
            }
        }
        let graph = Graph::assemble(Dialect::Keras, id, &self.graph_names[id], listed, implied);
        if id == MAIN {
            return Ok(graph);
        }
        let (inputs, results) = (tensors(&graph, &network.inputs), tensors(&graph, &network.outputs));
        callable::with_ends(graph, &inputs, &results, self.budget)
    }

    /// The first call of a layer has its name, and the next are `name@1`, `name@2`.
    fn call_names(&self, network: &Network<'_>, taken: &mut Names) -> Result<Vec<String>> {
        let is_own: Vec<_> = network.layers.iter().map(|layer| taken.claim(layer.name)).collect();
        let mut names = Vec::new();
        for (layer, is_own) in network.layers.iter().zip(is_own) {
            for (ordinal, call) in layer.calls.clone().enumerate() {
                self.budget.spend(layer.name.len())?;
                names.push(match (is_own, ordinal) {
                    (true, 0) => layer.name.to_owned(),
                    (true, _) => taken.unique(&format!("{}@{ordinal}", layer.name), call),
                    (false, _) => taken.unique(layer.name, call),
                });
            }
        }
        Ok(names)
    }

    /// What every call of the layer has in common.
    fn layer_node(&self, layer: &LayerEntry<'_>) -> NodeSpec {
        let mut attr: Attrs = attributes(own_settings(layer)).collect();
        if let Some(nested) = layer.nested {
            attr.insert("model".to_owned(), Attr::Func(settings::function(&self.graph_names[nested])).into());
        }
        if layer.calls.len() > 1 {
            attr.insert("shared_layer".to_owned(), settings::text(layer.name));
        }
        let carries_code = own_settings(layer).any(|(_, value)| json::holds_code(value));
        let def = NodeDef { op: class_of(layer.entry).to_owned(), attr, ..Default::default() };
        NodeSpec { def, edges: Vec::new(), declared: Declared { carries_code, ..Default::default() } }
    }

    fn connect(
        &self,
        node: &mut NodeSpec,
        role: &str,
        name: String,
        source: Option<NodeId>,
        port: usize,
    ) -> Result<()> {
        self.budget.spend(2 * size_of::<String>() + role.len() + name.len())?;
        node.declared.input_names.push(role.to_owned());
        node.def.input.push(name);
        node.edges.push(Edge::new(source, Some(port)));
        Ok(())
    }

    fn weight_nodes(&self, shown: &[WeightId], prefix: &str, taken: &mut Names) -> Result<Vec<NodeSpec>> {
        let node = |&id: &WeightId| {
            let Stored { weight, dataset, .. } = &self.weights[id];
            self.budget.spend(size_of::<NodeSpec>() + 3 * weight.name.len() + dataset.len())?;
            let name = taken.unique(weight.name.strip_prefix(prefix).unwrap_or(&weight.name), id.index());
            let mut node = NodeSpec::source(&name, "Weight", Some(weight.tensor.dtype), weight.tensor.shape());
            node.def.attr.insert("_dataset".to_owned(), settings::text(dataset));
            node.declared.weight = Some(self.weights[id].id);
            Ok(node)
        };
        shown.iter().map(node).collect()
    }
}

fn own_settings<'a>(layer: &LayerEntry<'a>) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let (all, is_nested) = (layer.entry["config"].as_object().into_iter().flatten(), layer.nested.is_some());
    all.filter(move |(key, _)| *key != "name" && !(is_nested && WIRING.contains(&key.as_str())))
}

fn settings_of_calls(network: &Network<'_>, is_keras_3: bool) -> Vec<Settings> {
    let mut all = Vec::new();
    for layer in &network.layers {
        let values: Arc<Value> = Arc::new(own_settings(layer).map(|(key, value)| (key, value.clone())).collect());
        let definition = definition(layer.entry);
        for call in &network.calls[layer.calls.clone()] {
            all.push(Settings {
                values: values.clone(),
                arguments: call.arguments.whole.clone(),
                definition,
                is_keras_3,
            });
        }
    }
    all
}

/// Settings as they are shown.
fn attributes<'a>(
    values: impl Iterator<Item = (&'a String, &'a Value)>,
) -> impl Iterator<Item = (String, crate::proto::AttrValue)> {
    values.filter_map(|(key, value)| {
        let policy = value["config"].get("name").filter(|_| key == "dtype");
        let shape = settings::shape(value).filter(|_| key.starts_with("batch_") || key == "build_input_shape");
        let shape = shape.map(|shape| Attr::Shape((&shape).into()).into());
        Some((key.clone(), shape.or_else(|| settings::attribute(policy.unwrap_or(value)))?))
    })
}

/// Keras knows a tensor by its layer.
fn tensor_name(call: &str, port: usize) -> String {
    if port == 0 { call.to_owned() } else { format!("{call}:{port}") }
}

fn output(graph: &Graph, reference: &Reference<'_>) -> Option<OutputRef> {
    Some(OutputRef { node: NodeRef { graph: graph.id(), node: NodeId::new(reference.source?) }, port: reference.port })
}

fn tensors(graph: &Graph, references: &[Reference<'_>]) -> Vec<OutputRef> {
    references.iter().filter_map(|reference| output(graph, reference)).collect()
}

/// The keys of a model that takes or returns a dictionary. They need not be the names of its layers.
fn keyed_signature(graph: &Graph, main: &Network<'_>, budget: &Budget) -> Result<Option<Signature>> {
    if main.inputs.iter().chain(&main.outputs).all(|reference| reference.keyword.is_empty()) {
        return Ok(None);
    }
    let side = |references: &[Reference<'_>], nesting: &Nest| {
        let ways = nesting.keys();
        let mut keys = Names::default();
        let mut tensors = Vec::<SignatureTensor>::new();
        for (index, reference) in references.iter().enumerate() {
            let key = if reference.keyword.is_empty() {
                reference.layer
            } else {
                ways.get(index).map_or(reference.keyword, String::as_str)
            };
            let at = output(graph, reference);
            tensors.push(callable::signature_tensor(graph, keys.unique(key, index), at, budget)?);
        }
        tensors.arrange_by(|a, b| a.key.cmp(&b.key));
        Result::<_>::Ok(tensors)
    };
    Ok(Some(Signature {
        key: "call".to_owned(),
        inputs: side(&main.inputs, &main.input_nesting)?,
        outputs: side(&main.outputs, &main.output_nesting)?,
    }))
}
