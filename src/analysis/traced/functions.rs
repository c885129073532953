//! Finding the functions in a SavedModel's tree of Python objects, and what each takes and returns.

use std::collections::VecDeque;

use prost::Message;

use crate::format::names::Names;
use crate::model::{GraphId, Literal, Model, Nest, Output, SignatureTensor};
use crate::proto::structured_value::Kind;
use crate::proto::{SavedConcreteFunction, SavedObjectGraph, StructuredValue, TensorSpecProto};
use crate::sorting::Arrange;
use crate::tensor::Shape;

/// More than anybody would choose from. Each is looked at, so this also bounds the work.
const MAX_FUNCTIONS: usize = 256;
/// How many attributes may lead to a function.
const MAX_DEPTH: usize = 4;

/// One trace of a `tf.function`: its graph for one set of shapes and Python arguments.
pub struct TracedFunction {
    /// `encoder.__call__`, and for further traces `encoder.__call__@1`.
    pub key: String,
    /// The attributes that lead to it from the loaded object.
    pub path: Vec<String>,
    pub graph: GraphId,
    /// The tensors that the caller passes. Like the outputs, they lie inside the function, and so have no name.
    pub inputs: Vec<SignatureTensor>,
    pub outputs: Vec<SignatureTensor>,
    /// The arguments as Python passes them, with a keyword for those that are not passed by position.
    pub arguments: Vec<Argument>,
    /// The objects behind its remaining arguments.
    pub(super) captures: Vec<usize>,
}

pub struct Argument {
    /// Empty if the file does not say.
    pub name: String,
    pub is_keyword: bool,
    pub value: Nest,
}

impl TracedFunction {
    /// `training=False`: the Python values for which it was traced.
    pub fn settings(&self) -> Vec<String> {
        let setting = |argument: &Argument| match &argument.value {
            Nest::Literal(Literal::None) => None,
            Nest::Literal(literal) if argument.name.is_empty() => Some(literal.to_string()),
            Nest::Literal(literal) => Some(format!("{}={literal}", argument.name)),
            _ => None,
        };
        self.arguments.iter().filter_map(setting).collect()
    }

    /// `__call__ (training=False)`.
    pub fn title(&self) -> String {
        match self.settings() {
            none if none.is_empty() => self.key.clone(),
            settings => format!("{} ({})", self.key, settings.join(", ")),
        }
    }

    /// Most such flags are `training`.
    fn flags_set(&self) -> usize {
        self.arguments.iter().filter(|argument| argument.value == Nest::Literal(Literal::Flag(true))).count()
    }
}

pub fn objects_of(model: &Model) -> SavedObjectGraph {
    let decoded = model.meta.as_ref().and_then(|meta| SavedObjectGraph::decode(meta.object_graph.clone()?).ok());
    decoded.unwrap_or_default()
}

pub fn find(model: &Model) -> Vec<TracedFunction> {
    if !model.signatures.is_empty() {
        return Vec::new();
    }
    let (objects, mut found, mut keys) = (objects_of(model), Vec::new(), Names::default());
    let (mut seen, mut pending) = (vec![false; objects.nodes.len()], VecDeque::from([(0, Vec::<&str>::new())]));
    while let Some((id, path)) = pending.pop_front().filter(|_| found.len() < MAX_FUNCTIONS) {
        let Some(object) = objects.nodes.get(id).filter(|_| !std::mem::replace(&mut seen[id], true)) else { continue };
        let bare = object.bare_concrete_function.iter().map(|function| &function.concrete_function_name);
        let traces = object.function.iter().flat_map(|function| &function.concrete_functions).chain(bare);
        let spec = object.function.as_ref().and_then(|function| function.function_spec.as_ref());
        let names = spec.map_or_else(Vec::new, |spec| parameter_names(spec.fullargspec.as_ref(), spec.is_method));
        let read = |name: &String| trace(model, name, objects.concrete_functions.get(name)?, &names, &path);
        let mut traces: Vec<_> = traces.take(MAX_FUNCTIONS).filter_map(read).collect();
        traces.arrange_by_key(TracedFunction::flags_set);
        for (ordinal, trace) in traces.into_iter().enumerate() {
            found.push(TracedFunction { key: keys.unique(&trace.key, ordinal), ..trace });
        }
        if object.function.is_none() && path.len() < MAX_DEPTH {
            let public = object.children.iter().filter(|edge| is_public(&edge.local_name));
            pending.extend(public.map(|edge| (edge.node_id as usize, [&path[..], &[&*edge.local_name]].concat())));
        }
    }
    found
}

/// Keras saves a function for each layer and each of its losses, for its own use when it loads the model.
fn is_public(attribute: &str) -> bool {
    const OF_KERAS: [&str; 5] = ["keras_api", "layer-", "layer_with_weights-", "call_and_return_", "optimizer"];
    attribute == "__call__"
        || !(attribute.starts_with('_') || OF_KERAS.iter().any(|start| attribute.starts_with(start)))
}

fn trace(
    model: &Model,
    name: &str,
    saved: &SavedConcreteFunction,
    names: &[String],
    path: &[&str],
) -> Option<TracedFunction> {
    let graph = model.function(name)?;
    let function = graph.function().filter(|function| !function.results.is_empty())?;
    let passed = &function.arguments[..function.arguments.len().checked_sub(saved.bound_inputs.len())?];
    let (mut input_shapes, mut output_shapes) = (Vec::new(), Vec::new());
    let arguments = arguments(nest(saved.canonicalized_input_signature.as_ref(), &mut input_shapes), names);
    let returned = nest(saved.output_signature.as_ref(), &mut output_shapes);
    // A ragged or sparse tensor is several of the graph's, and then positions do not agree.
    input_shapes.truncate(if input_shapes.len() == passed.len() { passed.len() } else { 0 });
    output_shapes.truncate(if output_shapes.len() == function.results.len() { function.results.len() } else { 0 });

    let inputs = passed.iter().enumerate().map(|(at, &id)| {
        let argument = graph.node(id);
        let shape = input_shapes.get(at).cloned().unwrap_or_else(|| argument.output(0).stored_shape());
        inner_tensor(argument.name().to_owned(), argument.output(0), shape)
    });
    let keys = if output_shapes.is_empty() { Vec::new() } else { returned.keys() };
    let outputs = function.results.iter().enumerate().map(|(at, result)| {
        let key = keys.get(at).filter(|key| !key.is_empty() && !key.starts_with('[')).cloned();
        let shape = output_shapes.get(at).cloned().unwrap_or_default();
        Some(inner_tensor(key.unwrap_or_else(|| format!("output_{at}")), graph.follow(result.edge)?, shape))
    });
    Some(TracedFunction {
        key: path.join("."),
        path: path.iter().map(|&attribute| attribute.to_owned()).collect(),
        graph: graph.id(),
        inputs: inputs.collect(),
        outputs: outputs.collect::<Option<_>>()?,
        arguments,
        captures: saved.bound_inputs.iter().map(|&id| id as usize).collect(),
    })
}

fn inner_tensor(key: String, tensor: Output<'_>, shape: Shape) -> SignatureTensor {
    SignatureTensor { key, dtype: tensor.dtype(), shape, output: Some(tensor.key()), ..SignatureTensor::default() }
}

/// From Python's `FullArgSpec`, without `self`.
fn parameter_names(spec: Option<&StructuredValue>, is_method: bool) -> Vec<String> {
    let Some(Kind::NamedTupleValue(spec)) = spec.and_then(|spec| spec.kind.as_ref()) else { return Vec::new() };
    let listed = spec.values.iter().find(|field| field.key == "args").and_then(|field| field.value.as_ref());
    let Nest::List(names) = nest(listed, &mut Vec::new()) else { return Vec::new() };
    let text = |name| if let Nest::Literal(Literal::Text(name)) = name { name } else { String::new() };
    names.into_iter().skip(usize::from(is_method)).map(text).collect()
}

/// A trace records a pair: the positional arguments, and a dictionary of the others.
fn arguments(recorded: Nest, names: &[String]) -> Vec<Argument> {
    let unknown = || vec![Argument { name: String::new(), is_keyword: false, value: Nest::Opaque }];
    let (Nest::Tuple(pair) | Nest::List(pair)) = recorded else { return unknown() };
    let Ok([Nest::Tuple(positional) | Nest::List(positional), Nest::Dict(keywords)]) = <[Nest; 2]>::try_from(pair)
    else {
        return unknown();
    };
    let names = names.iter().cloned().chain(std::iter::repeat(String::new()));
    let positional = positional.into_iter().zip(names).map(|(value, name)| Argument { name, is_keyword: false, value });
    positional.chain(keywords.into_iter().map(|(name, value)| Argument { name, is_keyword: true, value })).collect()
}

/// Adds the shape of each tensor to `shapes`. It recurses only as deep as protobuf's decoder lets messages nest.
fn nest(value: Option<&StructuredValue>, shapes: &mut Vec<Shape>) -> Nest {
    let mut each = |items: &[StructuredValue]| items.iter().map(|item| nest(Some(item), shapes)).collect();
    match value.and_then(|value| value.kind.as_ref()) {
        Some(Kind::NoneValue(_)) => Nest::Literal(Literal::None),
        Some(&Kind::BoolValue(flag)) => Nest::Literal(Literal::Flag(flag)),
        Some(&Kind::ZigzagValue(coded)) => Nest::Literal(Literal::Integer((coded >> 1) as i64 ^ -((coded & 1) as i64))),
        Some(&Kind::Float64Value(number)) => Nest::Literal(Literal::Float(number)),
        Some(Kind::StringValue(text)) => Nest::Literal(Literal::Text(text.clone())),
        Some(Kind::TensorSpecValue(TensorSpecProto { shape, .. })) => {
            shapes.push(shape.as_ref().map_or(Shape::UNKNOWN, Shape::from));
            Nest::Tensor
        }
        Some(Kind::ListValue(list)) => Nest::List(each(&list.values)),
        Some(Kind::TupleValue(tuple)) => Nest::Tuple(each(&tuple.values)),
        Some(Kind::DictValue(dict)) => {
            Nest::Dict(dict.fields.iter().map(|(key, item)| (key.clone(), nest(Some(item), shapes))).collect())
        }
        Some(Kind::NamedTupleValue(_)) | None => Nest::Opaque,
    }
}
