//! A model's layers and how their calls are wired. The outer model is the first network, and nested ones follow.

use hashbrown::HashMap;
use serde_json::Value;

use super::calls::{Arguments, Reference, nesting, references};
use super::json::is_sequential;
use crate::error::Result;
use crate::format::budget::Budget;
use crate::model::{Definition, Nest};
use crate::ops::{Dialect, Family, Trait};

pub struct Network<'a> {
    pub name: &'a str,
    /// The names of the layers that lead here from the outer model, each followed by `/`.
    pub prefix: String,
    /// The network that has this one as a layer.
    pub parent: Option<usize>,
    /// A subclassed model is not, and has itself as its only layer.
    pub is_wired: bool,
    pub layers: Vec<LayerEntry<'a>>,
    pub calls: Vec<Call<'a>>,
    pub inputs: Vec<Reference<'a>>,
    pub outputs: Vec<Reference<'a>>,
    pub input_nesting: Nest,
    pub output_nesting: Nest,
}

pub struct LayerEntry<'a> {
    pub name: &'a str,
    /// `{class_name, config}` and what else the file says of it.
    pub entry: &'a Value,
    /// The network that it is, or that it applies at each time step.
    pub nested: Option<usize>,
    /// Its place in [`Network::calls`], which is never empty.
    pub calls: std::ops::Range<usize>,
}

pub struct Call<'a> {
    pub layer: usize,
    pub arguments: Arguments<'a>,
}

/// A registered class is stored as `package>Class`.
pub fn class_of(entry: &Value) -> &str {
    entry["class_name"].as_str().and_then(|class| class.rsplit('>').next()).unwrap_or("Layer")
}

/// The class if it may be one of Keras's own, and otherwise empty. People give their layers the same names.
pub fn stock_class(entry: &Value) -> &str {
    if Definition::is_stock(entry) { class_of(entry) } else { "" }
}

pub fn definition(entry: &Value) -> Definition {
    let op = Dialect::Keras.op(stock_class(entry));
    if op.is(Trait::AppliesFunction) || (!op.is(Trait::Placeholder) && is_operation(entry)) {
        Definition::Function
    } else if Definition::is_stock(entry) {
        Definition::Stock
    } else {
        Definition::Custom
    }
}

/// Whether it is a function of `keras.ops` that was applied to a tensor. Some share their class name with a layer.
pub fn is_operation(entry: &Value) -> bool {
    let by_settings = || entry["inbound_nodes"][0]["args"].is_array() && entry["config"]["trainable"].is_null();
    entry["module"].as_str().map_or_else(by_settings, |module| module.starts_with("keras.src.ops"))
}

fn is_functional(entry: &Value) -> bool {
    entry["config"]["layers"].is_array() && !entry["config"]["output_layers"].is_null()
}

pub fn is_wired(entry: &Value) -> bool {
    is_functional(entry) || (is_sequential(entry) && entry["config"]["layers"].is_array())
}

fn name_of(entry: &Value) -> &str {
    let names = [&entry["name"], &entry["config"]["name"]];
    names.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty()).unwrap_or(class_of(entry))
}

/// A network comes after the one that holds it.
pub fn all<'a>(model: &'a Value, budget: &Budget) -> Result<Vec<Network<'a>>> {
    let (mut pending, mut networks) = (vec![(model, String::new(), None)], Vec::new());
    while let Some((entry, prefix, parent)) = pending.get(networks.len()).cloned() {
        let mut network = Network::read(entry, prefix, parent, budget)?;
        for layer in &mut network.layers {
            let is_wrapper = Dialect::Keras.op(class_of(layer.entry)).family() == Some(Family::TimeDistributed);
            let wrapped = is_wrapper.then(|| &layer.entry["config"]["layer"]);
            if let Some(entry) = Some(wrapped.unwrap_or(layer.entry)).filter(|entry| is_wired(entry)) {
                budget.spend(network.prefix.len() + layer.name.len() + size_of::<crate::model::Graph>())?;
                layer.nested = Some(pending.len());
                pending.push((entry, format!("{}{}/", network.prefix, layer.name), Some(networks.len())));
            }
        }
        networks.push(network);
    }
    Ok(networks)
}

impl<'a> Network<'a> {
    fn read(entry: &'a Value, prefix: String, parent: Option<usize>, budget: &Budget) -> Result<Self> {
        let (config, is_wired) = (&entry["config"], is_wired(entry));
        let (mut layers, mut calls) = (Vec::new(), Vec::new());
        for entry in config["layers"].as_array().filter(|_| is_wired).map_or(std::slice::from_ref(entry), Vec::as_slice)
        {
            let inbound = entry["inbound_nodes"].as_array().filter(|inbound| !inbound.is_empty());
            let (first, inbound) = (calls.len(), inbound.map_or(std::slice::from_ref(&Value::Null), Vec::as_slice));
            budget.spend(inbound.len() * size_of::<Call<'_>>())?;
            calls.extend(inbound.iter().map(|call| Call { layer: layers.len(), arguments: Arguments::read(call) }));
            layers.push(LayerEntry { name: name_of(entry), entry, nested: None, calls: first..calls.len() });
        }
        let (inputs, outputs) = (references(&config["input_layers"]), references(&config["output_layers"]));
        let (input_nesting, output_nesting) = (nesting(&config["input_layers"]), nesting(&config["output_layers"]));
        let mut network = Self {
            name: name_of(entry),
            prefix,
            parent,
            is_wired,
            layers,
            calls,
            inputs,
            outputs,
            input_nesting,
            output_nesting,
        };
        if is_wired && !is_functional(entry) {
            network.chain();
        } else {
            network.resolve();
        }
        Ok(network)
    }

    fn chain(&mut self) {
        let output = |call: usize, calls: &[Call<'_>]| Reference {
            layer: self.layers[calls[call].layer].name,
            source: Some(call),
            ..Reference::default()
        };
        for call in 1..self.calls.len() {
            self.calls[call].arguments = Arguments::of_one(output(call - 1, &self.calls));
        }
        let last = self.calls.len().checked_sub(1);
        self.inputs = last.map(|_| output(0, &self.calls)).into_iter().collect();
        self.outputs = last.map(|last| output(last, &self.calls)).into_iter().collect();
    }

    /// A nested model may count the call that built it, which the file leaves out. Keras 3 does so only in a model's
    /// outputs. Earlier versions do so everywhere, and since each stored call is used, the lowest number is the first.
    fn resolve(&mut self) {
        let by_name: HashMap<_, _> = self.layers.iter().rev().map(|layer| (layer.name, layer)).collect();
        let used = || self.calls.iter().flat_map(|call| &call.arguments.tensors);
        let is_keras_3 = self.is_keras_3();
        let mut spans: HashMap<&str, (usize, usize)> = HashMap::new();
        for &Reference { layer, index, .. } in used().chain(&self.outputs) {
            let span = spans.entry(layer).or_insert((index, index));
            *span = (span.0.min(index), span.1.max(index));
        }
        let inner = self.calls.iter_mut().flat_map(|call| &mut call.arguments.tensors);
        for reference in inner.chain(&mut self.inputs).chain(&mut self.outputs) {
            let Some(layer) = by_name.get(reference.layer) else { continue };
            let (lowest, highest) = spans.get(reference.layer).copied().unwrap_or_default();
            let first = match reference.stated {
                _ if layer.calls.len() == 1 => reference.index,
                Some(_) => 0,
                None if is_keras_3 => usize::from(is_functional(layer.entry) || highest == layer.calls.len()),
                None => lowest.min(1),
            };
            reference.source = reference.index.checked_sub(first).and_then(|index| layer.calls.clone().nth(index));
        }
    }

    /// Only Keras 3 states what tensors are, and gives an input both of these settings.
    pub fn is_keras_3(&self) -> bool {
        let has_settings = |layer: &LayerEntry<'_>| {
            ["batch_shape", "sparse"].iter().all(|key| layer.entry["config"].get(key).is_some())
        };
        let mut used = self.calls.iter().flat_map(|call| &call.arguments.tensors);
        self.layers.first().is_some_and(has_settings) || used.any(|reference| reference.stated.is_some())
    }

    /// The calls, each after those that it takes tensors from. A shared layer keeps the file from being in this order.
    pub fn sorted_calls(&self) -> Vec<usize> {
        let (mut waiting, mut users) = (vec![0; self.calls.len()], vec![Vec::new(); self.calls.len()]);
        for (id, call) in self.calls.iter().enumerate() {
            for source in call.arguments.tensors.iter().filter_map(|reference| reference.source) {
                waiting[id] += 1;
                users[source].push(id);
            }
        }
        let (mut sorted, mut done) = ((0..waiting.len()).filter(|&id| waiting[id] == 0).collect::<Vec<_>>(), 0);
        while let Some(&id) = sorted.get(done) {
            for &user in &users[id] {
                waiting[user] -= 1;
                sorted.extend((waiting[user] == 0).then_some(user));
            }
            done += 1;
        }
        sorted
    }
}
