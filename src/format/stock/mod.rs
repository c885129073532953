//! A graph from a format that TensorFlow does not read, as a plain GraphDef: with its values in its constants, and with
//! stock ops in place of those that only its own runtime has. Every writer starts from this.

#[cfg(test)]
mod tests;
mod unfuse;

use bytes::Bytes;
use prost::Message;

use crate::error::{Error, Result};
use crate::heap;
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{Format, Graph, Model, Node, Signature, index_graph_def};
use crate::ops::names;
use crate::proto::{Attr, FunctionDef, GraphDef, NodeDef, TensorProto};
use crate::tensor::{DType, Element, Tensor};
use crate::text::{byte_size, counted};
pub use unfuse::can_replace;

/// Each node keeps its name and its place, so tensors and ids mean what they did. New nodes follow them.
pub fn convert(model: &Model) -> Result<Model> {
    let in_file = |error: Error| error.in_file(&model.origin.path);
    let encoded = Bytes::from(graph_def(model).map_err(in_file)?.encode_to_vec());
    let mut origin = model.origin.clone();
    origin.stored_bytes = origin.stored_bytes.max(encoded.len());
    origin.format = Format::GraphDef;
    let mut stock = Model::new(origin, index_graph_def(&encoded, Vec::new()).graphs);
    stock.signatures = model.signatures.iter().cloned().map(with_plain_keys).collect();
    Ok(stock)
}

/// What [`convert`] does to the ops, if anything.
pub fn note(model: &Model) -> Option<String> {
    let graphs = model.needs_converting().then(|| model.graphs())?;
    let count = graphs.iter().flat_map(Graph::listed_nodes).filter(|node| can_replace(node.op())).count();
    (count > 0).then(|| format!("replacing {} by stock ops; every tensor keeps its name", counted(count, "fused node")))
}

fn graph_def(model: &Model) -> Result<GraphDef> {
    let values = model.graphs().iter().flat_map(Graph::listed_nodes).filter_map(Node::lent);
    let size = values.map(|value| value.byte_size()).fold(model.main().encoded().len() as u64, u64::saturating_add);
    if size > MAX_MESSAGE_BYTES {
        let cause = format!("with its weights the graph takes {}, over protobuf's limit of 2 GiB", byte_size(size));
        return Err(Error::over_limit(cause).advise("TensorFlow could not load it as one file."));
    }
    let mut graph_def = GraphDef::decode(model.main().encoded())
        .map_err(|_| Error::damaged("protobuf cannot parse the graph").advise("`tftui check` names the node."))?;
    if model.origin.format == Format::TfjsGraph {
        // The converter pins products to the CPU, only so that Grappler fuses them.
        let functions = graph_def.library.iter_mut().flat_map(|library| &mut library.function);
        let nodes = functions.flat_map(|function| &mut function.node_def).chain(&mut graph_def.node);
        nodes.for_each(|node| node.device.clear());
    }
    put_values_in(&mut graph_def.node, model.main())?;
    unfuse::in_graph(&mut graph_def.node)?;
    for (function, graph) in graph_def.library.iter_mut().flat_map(|it| &mut it.function).zip(model.functions()) {
        put_values_in(&mut function.node_def, graph)?;
        restore_names(function, graph);
        unfuse::in_function(function)?;
    }
    Ok(graph_def)
}

fn put_values_in(defs: &mut [NodeDef], graph: &Graph) -> Result<()> {
    for (def, node) in defs.iter_mut().zip(graph.listed_nodes()) {
        let Some(tensor) = node.lent() else { continue };
        def.op = names::CONST.to_owned();
        def.attr.retain(|name, _| name.starts_with('_'));
        def.attr.insert("dtype".into(), Attr::Type(tensor.dtype.code()).into());
        def.attr.insert("value".into(), Attr::Tensor(proto_of(&tensor).map_err(|it| it.about(node.name()))?).into());
    }
    Ok(())
}

/// The converter of TensorFlow.js puts a function's name before those of its constants. That starts them with `_`,
/// which TensorFlow refuses when it loads a SavedModel.
fn restore_names(function: &mut FunctionDef, graph: &Graph) {
    let prefix = format!("{}/", graph.name());
    let restore = |spelling: &mut String| {
        let name = spelling.trim_start_matches('^').split(':').next().unwrap_or_default();
        if name.strip_prefix(prefix.as_str()).is_some_and(|own| graph.find(own).is_none()) {
            *spelling = spelling.replacen(prefix.as_str(), "", 1);
        }
    };
    for node in &mut function.node_def {
        std::iter::once(&mut node.name).chain(&mut node.input).for_each(restore);
    }
    function.ret.values_mut().for_each(restore);
}

fn proto_of(tensor: &Tensor) -> Result<TensorProto> {
    let values = tensor.values()?;
    let tensor_shape = Some((&tensor.shape()).into());
    let head = TensorProto { dtype: tensor.dtype.code(), tensor_shape, ..TensorProto::default() };
    if tensor.dtype == DType::String {
        let string = |element| if let Element::String(string) = element { Some(string) } else { None };
        return Ok(TensorProto { string_val: values.iter().filter_map(string).collect(), ..head });
    }
    let mut content = heap::with_room(tensor.byte_size() as usize)?;
    values.for_each_chunk(|chunk| {
        content.extend_from_slice(chunk);
        Ok(())
    })?;
    Ok(TensorProto { tensor_content: content.into(), ..head })
}

/// A key such as `input:0` only repeats its tensor's name, and Python could not pass it as a keyword.
fn with_plain_keys(mut signature: Signature) -> Signature {
    for tensor in signature.inputs.iter_mut().chain(&mut signature.outputs).filter(|it| it.key == it.name) {
        tensor.key = tensor.key.strip_suffix(":0").map_or_else(|| tensor.key.replace(':', "_"), str::to_owned);
    }
    signature
}
