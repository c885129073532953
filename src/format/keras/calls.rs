//! What a layer is called with: tensors of other layers, and plain values.

use serde_json::{Map, Value};

use super::json::whole_number;
use crate::format::settings;
use crate::model::{Nest, Settings};
use crate::sorting::Arrange;
use crate::tensor::{DType, Shape};

/// What Keras 2 puts in place of a layer's name, before a value that is not a tensor.
const CONSTANT: &str = "_CONSTANT_VALUE";
const FIRST: &str = "arg0";

#[derive(Default)]
pub struct Arguments<'a> {
    pub tensors: Vec<Reference<'a>>,
    /// All of them, as [`Settings::arguments`] has them.
    pub whole: Map<String, Value>,
    /// Those that are more than tensors, to be shown. A tensor inside one of them is there as its layer's name.
    pub values: Map<String, Value>,
}

#[derive(Clone, Debug, Default)]
pub struct TensorType {
    pub dtype: Option<DType>,
    pub shape: Shape,
}

/// One output of one call of a layer.
#[derive(Default)]
pub struct Reference<'a> {
    /// Empty for a tensor that is passed by position.
    pub keyword: &'a str,
    pub layer: &'a str,
    /// As the file counts the layer's calls.
    pub index: usize,
    pub port: usize,
    /// The call within the network, once it is found.
    pub source: Option<usize>,
    /// Keras 3 says what each tensor is.
    pub stated: Option<TensorType>,
}

impl<'a> Reference<'a> {
    /// `[layer, call, output]`, perhaps with more after it, or a Keras 3 tensor that has such a history.
    fn of(value: &'a Value, keyword: &'a str) -> Option<Self> {
        let config = &value["config"];
        let is_tensor = value["class_name"] == "__keras_tensor__";
        let history = if is_tensor { &config["keras_history"] } else { value };
        let number = |at: usize| usize::try_from(whole_number(&history[at])?).ok();
        let stated = is_tensor.then(|| TensorType {
            dtype: config["dtype"].as_str().and_then(DType::from_name),
            shape: settings::shape(&config["shape"]).unwrap_or_default(),
        });
        Some(Self { keyword, layer: history[0].as_str()?, index: number(1)?, port: number(2)?, source: None, stated })
    }
}

/// Every reference in lists and dictionaries, in the order in which Keras flattens them, each with its key.
pub fn references(value: &Value) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    leaves(value, "", &mut |leaf, key| found.extend(Reference::of(leaf, key)));
    found
}

/// The lists and dictionaries in which the [`references`] lie.
pub fn nesting(value: &Value) -> Nest {
    match value {
        _ if Reference::of(value, "").is_some() => Nest::Tensor,
        Value::Array(items) => Nest::List(items.iter().map(nesting).collect()),
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().map(|(key, item)| (key.clone(), nesting(item))).collect();
            entries.arrange_by(|a, b| a.0.cmp(&b.0));
            Nest::Dict(entries)
        }
        _ => Nest::Opaque,
    }
}

fn leaves<'a>(value: &'a Value, key: &'a str, visit: &mut dyn FnMut(&'a Value, &'a str)) {
    match value {
        Value::Array(items) if !value[0].is_string() => items.iter().for_each(|item| leaves(item, key, visit)),
        Value::Object(entries) if value["class_name"] != "__keras_tensor__" => {
            by_key(entries).for_each(|(key, item)| leaves(item, key, visit));
        }
        _ => visit(value, key),
    }
}

impl<'a> Arguments<'a> {
    /// From one entry of `inbound_nodes`.
    pub fn read(entry: &'a Value) -> Self {
        let (mut arguments, mut keywords) = (Self::default(), entry["kwargs"].as_object());
        match (entry["args"].as_array(), keywords) {
            (Some(args), Some(_)) => {
                args.iter().enumerate().for_each(|(index, value)| arguments.add(format!("arg{index}"), "", value));
            }
            // Before Keras 3, the entry is the first argument, and each tensor in it repeats the other arguments.
            _ => {
                leaves(entry, "", &mut |leaf, _| {
                    keywords = keywords.or(leaf[3].as_object());
                    if leaf[0] == CONSTANT {
                        arguments.values.insert(FIRST.to_owned(), leaf[2].clone());
                    }
                });
                let first = arguments.take_tensors(entry, "");
                arguments.whole.insert(FIRST.to_owned(), first);
            }
        }
        for (keyword, value) in keywords.into_iter().flatten() {
            arguments.add(keyword.clone(), keyword, value);
        }
        arguments
    }

    /// What a `Sequential` calls each of its layers with.
    pub fn of_one(tensor: Reference<'a>) -> Self {
        let whole = Map::from_iter([(FIRST.to_owned(), Settings::input(0))]);
        Self { tensors: vec![tensor], whole, values: Map::new() }
    }

    fn add(&mut self, name: String, keyword: &'a str, value: &'a Value) {
        let (mut has_values, before) = (false, self.tensors.len());
        leaves(value, "", &mut |leaf, _| has_values |= !leaf.is_null() && Reference::of(leaf, "").is_none());
        let whole = self.take_tensors(value, keyword);
        if has_values || self.tensors.len() == before {
            self.values.insert(name.clone(), with_tensors_named(value));
        }
        self.whole.insert(name, whole);
    }

    /// Adds the tensors within a value in the order of [`references`], and gives the value with inputs in their places.
    fn take_tensors(&mut self, value: &'a Value, keyword: &'a str) -> Value {
        if let Some(reference) = Reference::of(value, keyword) {
            self.tensors.push(reference);
            return Settings::input(self.tensors.len() - 1);
        }
        match value {
            Value::Array(_) if value[0] == CONSTANT => value[2].clone(),
            Value::Array(items) if !value[0].is_string() => {
                items.iter().map(|item| self.take_tensors(item, keyword)).collect()
            }
            Value::Object(entries) => {
                by_key(entries).map(|(key, item)| (key, self.take_tensors(item, keyword))).collect()
            }
            _ => value.clone(),
        }
    }
}

fn by_key(entries: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.arrange_by_key(|entry| entry.0);
    entries.into_iter()
}

fn with_tensors_named(value: &Value) -> Value {
    match (Reference::of(value, ""), value) {
        (Some(reference), _) => reference.layer.into(),
        (None, Value::Array(items)) => items.iter().map(with_tensors_named).collect(),
        (None, Value::Object(entries)) => entries.iter().map(|(key, item)| (key, with_tensors_named(item))).collect(),
        (None, _) => value.clone(),
    }
}
