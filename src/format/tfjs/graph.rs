//! A graph model: a frozen GraphDef whose constants have their values in the manifest, under their nodes' names.

use std::collections::BTreeMap;

use bytes::Bytes;
use hashbrown::HashMap;
use prost::Message;
use serde_json::Value;

use super::initializer;
use super::values::Stored;
use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::format::detect::Container;
use crate::format::graph::signatures;
use crate::format::measure;
use crate::model::{Graph, IndexedGraphs, Model, Node, Origin, Signature, index_graph_def};
use crate::ops::Trait;
use crate::proto::{self, ArgDef, Attr, AttrList, GraphDef, NodeDef, OpDef, SignatureDef, TensorProto, ops, schema};
use crate::tensor::{DType, Tensor};

const SIGNATURE_KEY: &str = "serving_default";

pub fn model(mut graph_def: GraphDef, file: &Value, weights: &[Stored], mut origin: Origin) -> Result<Model> {
    // Converters before version 3 kept it among the user's metadata.
    let signature =
        [&file["userDefinedMetadata"]["signature"], &file["signature"]].into_iter().find(|it| it.is_object());
    let signature = signature.unwrap_or(&Value::Null);
    let merged = initializer::merge(&mut graph_def, file, signature)?;
    let functions = graph_def.library.iter_mut().flat_map(|library| &mut library.function);
    functions.flat_map(|function| &mut function.node_def).chain(&mut graph_def.node).for_each(state_argument_types);

    let (encoded, budget) = (Bytes::from(graph_def.encode_to_vec()), Budget::of(&origin));
    measure::graph(Container::GraphDef, &encoded, &budget)?;
    let IndexedGraphs { mut graphs, partial } = index_graph_def(&encoded, own_ops());
    let by_name: HashMap<_, _> = weights.iter().map(|weight| (weight.name.as_str(), weight)).collect();
    for graph in &mut graphs {
        let value = |node: Node<'_>| {
            let name = merged.old_names.get(node.name()).map_or(node.name(), String::as_str);
            let listed = by_name.get(name).map(|weight| weight.tensor(node.attr_dtype("dtype")));
            Some((node.id(), listed.or_else(|| unlisted(node))?))
        };
        for (id, value) in graph.nodes_of(Trait::Constant).filter_map(value).collect::<Vec<_>>() {
            budget.admit(&value)?;
            graph.lend_as_constant(id, value);
        }
    }
    origin.partial = partial.map(Error::damaged);
    let mut model = Model::new(origin, graphs);
    if signature.is_object() {
        let mut def: SignatureDef =
            proto::json::decode(signature, &schema::SIGNATURE_DEF).map_err(|error| error.about("its signature"))?;
        def.inputs.retain(|key, _| !merged.bound_inputs.contains(key));
        model.signatures = Vec::from_iter(completed(def, model.main()));
    }
    Ok(model)
}

/// The two ops that the converter makes and TensorFlow lacks.
fn own_ops() -> Vec<OpDef> {
    let stock = |name| ops::stock(name).map(|def| OpDef::clone(def)).unwrap_or_default();
    let fused = stock("_FusedDepthwiseConv2dNative");
    let mut depthwise = OpDef {
        name: "FusedDepthwiseConv2dNative".into(),
        input_arg: fused.input_arg,
        ..stock("DepthwiseConv2dNative")
    };
    let is_new = |name: &str| matches!(name, "num_args" | "fused_ops" | "epsilon" | "leakyrelu_alpha");
    depthwise.attr.extend(fused.attr.into_iter().filter(|attr| is_new(&attr.name)));

    let mut prelu = OpDef { name: "Prelu".into(), ..stock("Relu") };
    prelu.input_arg.push(ArgDef { name: "alpha".into(), type_attr: "T".into(), ..ArgDef::default() });
    prelu.attr.iter_mut().for_each(|dtype| dtype.default_value = Some(Attr::Type(DType::Float32.code()).into()));
    vec![depthwise, prelu]
}

/// `_FusedConv2D` counts its arguments by `TArgs`. Early converters leave that out, and later ones leave it as it was
/// when they add the slopes of a PReLU.
fn state_argument_types(node: &mut NodeDef) {
    let (count, dtype) = (node.attr.get("num_args").and_then(|it| it.int()), node.attr.get("T"));
    if let (Some(count @ 1..=8), Some(dtype), "_FusedConv2D") = (count, dtype.and_then(|it| it.type_code()), &*node.op)
    {
        let types = AttrList { r#type: vec![dtype; count as usize], ..AttrList::default() };
        node.attr.insert("TArgs".into(), Attr::List(types).into());
    }
}

/// A constant with no values of its own would read as zeros, when in truth they are lost.
fn unlisted(node: Node<'_>) -> Option<Tensor> {
    let Some(Attr::Tensor(stored)) = node.attr("value")?.value else { return None };
    let bare = TensorProto { dtype: stored.dtype, tensor_shape: stored.tensor_shape.clone(), ..TensorProto::default() };
    let stated = node.constant()?.ok().filter(|stated| stored == bare && stated.count() > 0)?;
    Some(Tensor::new(stated.dtype, stated.dims, || Err(Error::damaged("the manifest of weights does not list it"))))
}

/// For a model that was a frozen graph, the converter writes only the names of the output nodes.
fn completed(def: SignatureDef, graph: &Graph) -> Option<Signature> {
    let mut signature = signatures(&BTreeMap::from([(SIGNATURE_KEY.to_owned(), def)]), graph).pop()?;
    for tensor in signature.inputs.iter_mut().chain(&mut signature.outputs) {
        let Some(output) = tensor.output.map(|at| graph.node(at.node.node).output(at.port)) else { continue };
        tensor.name = output.name();
        tensor.dtype = tensor.dtype.or(output.dtype());
    }
    Some(signature).filter(|signature| !signature.outputs.is_empty())
}
