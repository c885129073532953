//! A copy of a model whose main graph calls one traced function, as it would for a signature.

use hashbrown::HashMap;
use prost::Message;

use super::functions::{TracedFunction, objects_of};
use crate::analysis::Analysis;
use crate::analysis::variables::captured_objects;
use crate::error::{Error, Result};
use crate::format::checkpoint::Objects;
use crate::format::names::Names;
use crate::format::settings;
use crate::model::{Graph, Model, Node, NodeRef, Signature, SignatureTensor, index_graph_def};
use crate::ops::names;
use crate::proto::numbers::GRAPH_NODE;
use crate::proto::tensor_info::Encoding;
use crate::proto::{Attr, AttrList, AttrValue, NodeDef, OpDef, SavedObject, ops, wire};
use crate::tensor::DType;

pub fn add(analysis: &Analysis, function: &TracedFunction) -> Result<Model> {
    let (model, captures) = (analysis.model(), captured_nodes(analysis, function)?);
    let mut taken = Names::default();
    model.main().nodes().for_each(|node| _ = taken.claim(node.name()));
    let mut free_name = |name: &str| taken.unique(name, 1).replace('@', "_traced_");
    let placeholders: Vec<_> = function.inputs.iter().map(|input| placeholder(free_name(&input.key), input)).collect();
    let inputs = placeholders.iter().map(|node| node.name.as_str()).chain(captures.iter().map(|node| node.name()));
    let call = call(free_name("call"), model.graph(function.graph), inputs);

    let mut encoded = model.main().encoded().to_vec();
    placeholders
        .iter()
        .chain([&call])
        .for_each(|node| wire::put_bytes(&mut encoded, GRAPH_NODE, &node.encode_to_vec()));
    let mut calling = Model::new(model.origin.clone(), index_graph_def(&encoded.into(), custom_ops(model)).graphs);
    let outer = |inner: &SignatureTensor, node: &NodeDef, port: usize| {
        let output = calling.main().find(&node.name).map(|node| node.output(port).key());
        SignatureTensor { name: format!("{}:{port}", node.name), output, ..inner.clone() }
    };
    let signature = Signature {
        key: function.key.clone(),
        inputs: function.inputs.iter().zip(&placeholders).map(|(input, node)| outer(input, node, 0)).collect(),
        outputs: function.outputs.iter().enumerate().map(|(port, output)| outer(output, &call, port)).collect(),
    };
    (calling.meta, calling.weights, calling.signatures) = (model.meta.clone(), model.weights.clone(), vec![signature]);
    Ok(calling)
}

fn placeholder(name: String, input: &SignatureTensor) -> NodeDef {
    let (dtype, shape) = (Attr::Type(input.dtype.map_or(0, DType::code)), Attr::Shape((&input.shape).into()));
    let attr = [("dtype".to_owned(), dtype.into()), ("shape".to_owned(), shape.into())].into();
    NodeDef { name, op: names::PLACEHOLDER.to_owned(), attr, ..NodeDef::default() }
}

fn call<'a>(name: String, callee: &Graph, inputs: impl Iterator<Item = &'a str>) -> NodeDef {
    let signature = callee.function().map(|function| function.signature.clone()).unwrap_or_default();
    let types = |arguments: &[crate::proto::ArgDef]| -> AttrValue {
        Attr::List(AttrList { r#type: arguments.iter().map(|it| it.r#type).collect(), ..AttrList::default() }).into()
    };
    let attr = [
        ("Tin".to_owned(), types(&signature.input_arg)),
        ("Tout".to_owned(), types(&signature.output_arg)),
        ("f".to_owned(), Attr::Func(settings::function(callee.name())).into()),
    ];
    let input = inputs.map(str::to_owned).collect();
    NodeDef { name, op: names::STATEFUL_CALL.to_owned(), input, attr: attr.into(), ..NodeDef::default() }
}

/// The signatures that the meta graph gave for ops which stock TensorFlow lacks.
fn custom_ops(model: &Model) -> Vec<OpDef> {
    let nodes = model.graphs().iter().flat_map(Graph::listed_nodes);
    let by_op: HashMap<_, _> = nodes.filter_map(|node| Some((node.op(), node.op_def()?))).collect();
    let is_custom = |op: &str| ops::stock(op).is_none() && model.function(op).is_none();
    by_op.into_iter().filter(|(op, _)| is_custom(op)).map(|(_, def)| def.clone()).collect()
}

/// The node of the main graph for each object that the function captures.
fn captured_nodes<'a>(analysis: &'a Analysis, function: &TracedFunction) -> Result<Vec<Node<'a>>> {
    let (model, variables) = (analysis.model(), analysis.variables().all());
    // A table is passed to the call that fills it. A variable's object has the same id in the checkpoint.
    let mut known: HashMap<usize, NodeRef> = captured_objects(model);
    let by_key: HashMap<_, _> = variables.iter().filter_map(|it| Some((&it.binding.as_ref()?.key, it.node))).collect();
    let stored = Objects::of(&model.weights);
    known.extend(stored.variables().filter_map(|(id, tensor)| Some((id, *by_key.get(&tensor.checkpoint_key)?))));
    let objects = objects_of(model).nodes;
    let node = |id: &usize| known.get(id).map(|&node| model.node(node)).or_else(|| named_by(model, objects.get(*id)?));
    function.captures.iter().map(node).collect::<Option<_>>().ok_or_else(|| match model.weights.is_empty() {
        true if !variables.is_empty() => Error::missing(format!("{} uses variables that are missing", function.key))
            .advise("Copy the SavedModel's variables/ folder as well."),
        _ => Error::unsupported(format!("{} uses a resource that the main graph does not make", function.key))
            .advise("Load the model in Python, and save it again with this function as a signature."),
    })
}

/// A constant names its node, and an asset the entry that does.
fn named_by<'a>(model: &'a Model, object: &SavedObject) -> Option<Node<'a>> {
    if let Some(constant) = &object.constant {
        return model.main().find(&constant.operation);
    }
    let asset = model.meta.as_ref()?.assets.get(usize::try_from(object.asset.as_ref()?.asset_file_def_index).ok()?)?;
    let Encoding::Name(name) = asset.tensor_info.as_ref()?.encoding.as_ref()? else { return None };
    Some(model.main().lookup(name)?.node)
}
