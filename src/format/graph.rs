//! GraphDef, MetaGraphDef and SavedModel.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::budget::{Budget, EDGE_BYTES, NODE_BYTES};
use super::detect::Container;
use super::{OpenOptions, text};
use crate::error::{Error, Result};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{Graph, IndexedGraphs, MetaGraph, Model, Origin, Signature, SignatureTensor, index_graph_def};
use crate::proto::numbers::{FUNCTION_NODE, FUNCTION_SIGNATURE, GRAPH_LIBRARY, GRAPH_NODE, LIBRARY_FUNCTION};
use crate::proto::tensor_info::Encoding;
use crate::proto::wire::{self, Fault};
use crate::proto::{MetaGraphDef, MetaInfoDef, OpDef, SignatureDef, TensorInfo};
use crate::tensor::{DType, Shape};
use crate::text::{byte_size, first_few};

const SAVED_META_GRAPH: u32 = 2;
const META_INFO: u32 = 1;
const META_GRAPH_DEF: u32 = 2;
const META_OBJECT_GRAPH: u32 = 7;
const INFO_OPS: u32 = 2;
const INFO_TAGS: u32 = 4;

pub fn read_text(container: Container, bytes: &[u8], mut origin: Origin, options: &OpenOptions) -> Result<Model> {
    let (text, oddity) = text::encoding::decode(bytes);
    let translation = text::translate(&text, container.schema())?;
    origin.warnings.extend(
        oddity
            .map(|oddity| format!("the text {oddity}, which TensorFlow rejects; `tftui convert` writes a clean copy")),
    );
    origin.warnings.extend(translation.warning);
    let origin = Origin {
        text: true,
        unpacked: origin.unpacked || oddity.is_some(),
        partial: translation.cut.map(Error::damaged),
        ..origin
    };
    read(container, translation.encoded.into(), origin, options)
}

pub fn read(container: Container, bytes: Bytes, origin: Origin, options: &OpenOptions) -> Result<Model> {
    if bytes.len() as u64 > MAX_MESSAGE_BYTES {
        return Err(Error::new(format!("its {} are over protobuf's limit of 2 GiB", byte_size(bytes.len() as u64)))
            .advise("TensorFlow cannot load it either. Export it with its weights in a checkpoint."));
    }
    measure(container, &bytes, &Budget::of(&origin))?;
    match container {
        Container::GraphDef => Ok(of_graph_def(bytes, Vec::new(), origin)),
        Container::MetaGraph => of_meta_graphs(vec![bytes], origin, options),
        Container::SavedModel => {
            let mut origin = origin;
            let meta_graphs = parts(&bytes, SAVED_META_GRAPH, &mut origin);
            of_meta_graphs(meta_graphs, origin, options)
        }
    }
}

/// Two bytes make a node, a function or an argument, each of which takes far more to keep, and gzip makes millions of
/// them from next to nothing. So they are counted before anything is allocated.
fn measure(container: Container, message: &[u8], budget: &Budget) -> Result<()> {
    const ENTRY: usize = 256;
    const FUNCTION: usize = 1024;
    for (number, value) in wire::values_so_far(message) {
        let wire::Value::Bytes(payload) = value else { continue };
        match (container, number) {
            (Container::SavedModel, SAVED_META_GRAPH) => {
                budget.spend(ENTRY)?;
                measure(Container::MetaGraph, payload, budget)?;
            }
            (Container::MetaGraph, META_GRAPH_DEF) => measure(Container::GraphDef, payload, budget)?,
            (Container::GraphDef, GRAPH_NODE) => budget
                .spend(NODE_BYTES + EDGE_BYTES * wire::repeated(payload, crate::proto::numbers::NODE_INPUT).count())?,
            (Container::GraphDef, GRAPH_LIBRARY) => {
                for function in wire::repeated(payload, LIBRARY_FUNCTION) {
                    let entries = wire::repeated(function, FUNCTION_SIGNATURE).flat_map(wire::fields).count();
                    let nodes = wire::repeated(function, FUNCTION_NODE).count();
                    budget.spend(FUNCTION + entries * ENTRY + nodes * NODE_BYTES)?;
                }
            }
            _ => budget.spend(ENTRY)?,
        }
    }
    Ok(())
}

fn of_graph_def(graph_def: Bytes, custom_ops: Vec<OpDef>, mut origin: Origin) -> Model {
    let IndexedGraphs { graphs, partial } = index_graph_def(&graph_def, custom_ops);
    origin.partial = partial.map(Error::damaged).or(origin.partial);
    Model::new(origin, graphs)
}

/// The payloads of field `number`, and the start of one that the data ends in. A fault makes the model partial.
fn parts(message: &Bytes, number: u32, origin: &mut Origin) -> Vec<Bytes> {
    let mut walk = wire::fields(message);
    let mut found: Vec<_> =
        walk.by_ref().filter(|field| field.number == number).filter_map(|field| field.bytes()).collect();
    match walk.fault() {
        Some(Fault::Cut { number: cut, present }) => {
            found.extend((cut == number).then_some(present));
            origin.partial.get_or_insert_with(|| Error::damaged("the file is cut short"));
        }
        Some(Fault::Malformed) => drop(origin.partial.get_or_insert_with(|| Error::damaged("the file is damaged"))),
        None => {}
    }
    found.into_iter().map(|part| message.slice_ref(part)).collect()
}

fn of_meta_graphs(meta_graphs: Vec<Bytes>, mut origin: Origin, options: &OpenOptions) -> Result<Model> {
    let tags_of = |meta: &Bytes| {
        let tags = wire::repeated(meta, META_INFO).flat_map(|info| wire::repeated(info, INFO_TAGS));
        tags.map(|tag| String::from_utf8_lossy(tag).into_owned()).collect()
    };
    let tag_sets: Vec<Vec<String>> = meta_graphs.iter().map(tags_of).collect();
    let chosen = choose(&tag_sets, options.tags.as_deref())?;
    if tag_sets.len() > 1 && options.tags.is_none() {
        let tags = tag_sets[chosen].join(",");
        origin
            .notes
            .push(format!("opened the meta graph tagged '{tags}', one of {}; --tags picks another", tag_sets.len()));
    }
    let encoded = &meta_graphs[chosen];
    let graph_def = parts(encoded, META_GRAPH_DEF, &mut origin).pop().unwrap_or_default();

    let (mut rest, mut damaged) = (MetaGraphDef::default(), false);
    for field in
        wire::fields(encoded).filter(|field| !matches!(field.number, META_INFO | META_GRAPH_DEF | META_OBJECT_GRAPH))
    {
        damaged |= rest.merge(encoded.slice_ref(field.encoded)).is_err();
    }
    if damaged {
        origin.partial.get_or_insert_with(|| Error::damaged("its signatures, collections or saver are damaged"));
    }
    let (version, custom_ops) = read_info(wire::single(encoded, META_INFO).unwrap_or_default());
    origin.facts.extend((!version.is_empty()).then(|| ("Written by", format!("TensorFlow {version}"))));

    let mut model = of_graph_def(graph_def, custom_ops, origin);
    model.signatures = signatures(&rest.signature_def, model.main());
    model.meta = Some(MetaGraph {
        tags: tag_sets[chosen].clone(),
        tag_sets,
        saver: rest.saver_def,
        collections: rest.collection_def,
        signature_defs: rest.signature_def,
        assets: rest.asset_file_def,
        object_graph: wire::single(encoded, META_OBJECT_GRAPH).map(|part| encoded.slice_ref(part)),
    });
    Ok(model)
}

/// TensorFlow's version, and the signatures of the ops that are not in our table.
fn read_info(encoded: &[u8]) -> (String, Vec<OpDef>) {
    let mut info = MetaInfoDef::default();
    for field in wire::fields(encoded).filter(|field| field.number != INFO_OPS) {
        // A damaged version string is not worth refusing the graph for.
        let _ = info.merge(field.encoded);
    }
    let is_stock = |op: &[u8]| {
        wire::single(op, 1).and_then(|name| str::from_utf8(name).ok()).and_then(crate::proto::ops::stock).is_some()
    };
    let ops = wire::repeated(encoded, INFO_OPS).flat_map(|list| wire::repeated(list, 1));
    (info.tensorflow_version, ops.filter(|op| !is_stock(op)).filter_map(|op| OpDef::decode(op).ok()).collect())
}

fn choose(tag_sets: &[Vec<String>], wanted: Option<&[String]>) -> Result<usize> {
    if tag_sets.is_empty() {
        return Err(Error::new("the SavedModel holds no meta graph").advise("Export or copy it again."));
    }
    let position = |wanted: &[String]| {
        let wanted = || wanted.iter().filter(|tag| !tag.is_empty());
        tag_sets.iter().position(|tags| {
            wanted().all(|tag| tags.contains(tag)) && tags.iter().all(|tag| wanted().any(|other| other == tag))
        })
    };
    let Some(wanted) = wanted else {
        let serves = |tags: &Vec<String>| tags.iter().any(|tag| tag == "serve");
        return Ok(position(&["serve".into()]).or_else(|| tag_sets.iter().position(serves)).unwrap_or(0));
    };
    position(wanted).ok_or_else(|| {
        let choices = first_few(tag_sets.iter().map(|tags| format!("'{}'", tags.join(","))), tag_sets.len());
        Error::new(format!("no meta graph has the tags '{}'", wanted.join(",")))
            .advise(format!("Choose from {choices}."))
    })
}

fn signatures(defs: &BTreeMap<String, SignatureDef>, graph: &Graph) -> Vec<Signature> {
    let side = |infos: &BTreeMap<String, TensorInfo>| {
        infos.iter().map(|(key, info)| signature_tensor(key, info, graph)).collect()
    };
    let callable =
        defs.iter().filter(|(key, _)| !matches!(key.as_str(), "__saved_model_init_op" | "__saved_model_train_op"));
    callable
        .map(|(key, def)| Signature { key: key.clone(), inputs: side(&def.inputs), outputs: side(&def.outputs) })
        .collect()
}

fn signature_tensor(key: &str, info: &TensorInfo, graph: &Graph) -> SignatureTensor {
    let dtype = DType::from_code(info.dtype);
    let named = |key: &str, name: &str, dtype, shape| {
        let output = graph.lookup(name).map(|found| found.output().key());
        SignatureTensor { key: key.to_owned(), name: name.to_owned(), dtype, shape, output, components: Vec::new() }
    };
    let shape = info.tensor_shape.as_ref().map_or(Shape::UNKNOWN, Shape::from);
    let components = match &info.encoding {
        Some(Encoding::Name(name)) => return named(key, name, dtype, shape),
        Some(Encoding::CooSparse(sparse)) => {
            let rank = shape.dims().map_or(-1, |dims| dims.len() as i64);
            vec![
                named("indices", &sparse.indices_tensor_name, Some(DType::Int64), Shape::new([-1, rank])),
                named("values", &sparse.values_tensor_name, dtype, Shape::new([-1])),
                named("dense_shape", &sparse.dense_shape_tensor_name, Some(DType::Int64), Shape::new([rank])),
            ]
        }
        Some(Encoding::CompositeTensor(composite)) => composite
            .components
            .iter()
            .enumerate()
            .map(|(index, part)| signature_tensor(&index.to_string(), part, graph))
            .collect(),
        None => Vec::new(),
    };
    SignatureTensor { key: key.to_owned(), name: String::new(), dtype, shape, output: None, components }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Format;

    #[test]
    fn a_flood_of_nodes_is_measured_against_the_gzipped_size() {
        let graph = [&b"\x0a\x06\x0a\x01a\x12\x01B"[..], &b"\x0a\x00".repeat(600_000)].concat();
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut packed, &graph).unwrap();
        let model = crate::format::read(packed.finish().unwrap().into(), "test".as_ref(), &OpenOptions::default());
        assert!(model.err().unwrap().cause.contains("far more structure"));
    }

    #[test]
    fn a_flood_of_empty_functions_is_refused_even_if_it_is_cut_short() {
        let mut graph = Vec::new();
        wire::put_bytes(&mut graph, GRAPH_LIBRARY, &b"\x0a\x02\x0a\x00".repeat(40_000));
        for bytes in [&graph[..], &graph[..graph.len() - 1]] {
            let origin = Origin::new(Format::GraphDef, "test".into());
            let model = read(Container::GraphDef, bytes.to_vec().into(), origin, &OpenOptions::default());
            assert!(model.err().unwrap().cause.contains("far more structure"));
        }
    }
}
