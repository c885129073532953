//! GraphDef, MetaGraphDef and SavedModel.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::budget::Budget;
use super::detect::Container;
use super::{measure, text};
use crate::error::{Error, Result};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{Graph, IndexedGraphs, MetaGraph, Model, Origin, Signature, SignatureTensor, index_graph_def};
use crate::proto::tensor_info::Encoding;
use crate::proto::wire::{self, Fault};
use crate::proto::{MetaGraphDef, MetaInfoDef, OpDef, SignatureDef, TensorInfo, TensorProto};
use crate::sorting::Arrange;
use crate::tensor::{DType, Shape, Tensor};
use crate::text::{byte_size, first_few};

const SAVED_META_GRAPH: u32 = 2;
const META_INFO: u32 = 1;
const META_GRAPH_DEF: u32 = 2;
const META_OBJECT_GRAPH: u32 = 7;
const INFO_OPS: u32 = 2;
const INFO_TAGS: u32 = 4;

pub fn read_text(container: Container, bytes: &[u8], mut origin: Origin, tags: Option<&[String]>) -> Result<Model> {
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
    read(container, translation.encoded.into(), origin, tags)
}

pub fn read(container: Container, bytes: Bytes, origin: Origin, tags: Option<&[String]>) -> Result<Model> {
    if bytes.len() as u64 > MAX_MESSAGE_BYTES {
        return Err(Error::over_limit(format!(
            "its {} are over protobuf's limit of 2 GiB",
            byte_size(bytes.len() as u64)
        ))
        .advise("TensorFlow cannot load it either. Export it with its weights in a checkpoint."));
    }
    let budget = Budget::of(&origin);
    match container {
        Container::GraphDef => Ok(of_indexed(measure::index(&bytes, &budget)?, origin)),
        Container::MetaGraph => {
            measure::graph(container, &bytes, &budget)?;
            of_meta_graphs(vec![bytes], origin, tags)
        }
        Container::SavedModel => {
            measure::graph(container, &bytes, &budget)?;
            let mut origin = origin;
            let meta_graphs = parts(&bytes, SAVED_META_GRAPH, &mut origin);
            of_meta_graphs(meta_graphs, origin, tags)
        }
    }
}

fn of_graph_def(graph_def: Bytes, custom_ops: Vec<OpDef>, origin: Origin) -> Model {
    of_indexed(index_graph_def(&graph_def, custom_ops), origin)
}

fn of_indexed(IndexedGraphs { graphs, partial }: IndexedGraphs, mut origin: Origin) -> Model {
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

fn of_meta_graphs(meta_graphs: Vec<Bytes>, mut origin: Origin, tags: Option<&[String]>) -> Result<Model> {
    let tag_sets: Vec<_> = meta_graphs.iter().map(|meta| tags_of(meta)).collect();
    let chosen = choose(&tag_sets, tags)?;
    if tag_sets.len() > 1 && tags.is_none() {
        let (tags, count) = (tag_sets[chosen].join(","), tag_sets.len());
        origin.notes.push(format!("opened the meta graph tagged '{tags}', one of {count}; --tags picks another"));
    }
    let mut model = of_meta_graph(&meta_graphs[chosen], origin);
    if let Some(meta) = &mut model.meta {
        (meta.tag_sets, meta.all_encoded) = (tag_sets, meta_graphs);
    }
    Ok(model)
}

/// Every meta graph in the file of `model`, without values and in the order of their tags. The file is not read again.
pub fn each_meta_graph(model: &Model) -> impl Iterator<Item = Model> {
    let mut all: Vec<_> = model.meta.iter().flat_map(|meta| meta.tag_sets.iter().zip(&meta.all_encoded)).collect();
    all.arrange_by_key(|&(tags, _)| tags);
    let origin = Origin::of(model.origin.format, model.origin.member().clone());
    all.into_iter().map(move |(_, encoded)| of_meta_graph(encoded, origin.clone()))
}

fn tags_of(meta_graph: &[u8]) -> Vec<String> {
    let tags = wire::repeated(meta_graph, META_INFO).flat_map(|info| wire::repeated(info, INFO_TAGS));
    tags.map(|tag| String::from_utf8_lossy(tag).into_owned()).collect()
}

/// The model does not know of the other meta graphs in its file.
fn of_meta_graph(encoded: &Bytes, mut origin: Origin) -> Model {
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
        tags: tags_of(encoded),
        tag_sets: Vec::new(),
        all_encoded: Vec::new(),
        assets: super::assets::of(&rest),
        saver: rest.saver_def,
        collections: rest.collection_def,
        signature_defs: rest.signature_def,
        object_graph: wire::single(encoded, META_OBJECT_GRAPH).map(|part| encoded.slice_ref(part)),
        keras_metadata: None,
    });
    model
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
        return Err(Error::damaged("the SavedModel holds no meta graph").advise("Export or copy it again."));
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

pub(super) fn signatures(defs: &BTreeMap<String, SignatureDef>, graph: &Graph) -> Vec<Signature> {
    let side = |infos: &BTreeMap<String, TensorInfo>, defaults: &BTreeMap<String, TensorProto>| {
        let default = |key: &String| Tensor::from_proto(defaults.get(key)?.encode_to_vec().into()).ok();
        let tensor =
            |(key, info): (&String, _)| SignatureTensor { default: default(key), ..signature_tensor(key, info, graph) };
        infos.iter().map(tensor).collect()
    };
    let callable =
        defs.iter().filter(|(key, _)| !matches!(key.as_str(), "__saved_model_init_op" | "__saved_model_train_op"));
    callable
        .map(|(key, def)| Signature {
            key: key.clone(),
            inputs: side(&def.inputs, &def.defaults),
            outputs: side(&def.outputs, &BTreeMap::new()),
        })
        .collect()
}

fn signature_tensor(key: &str, info: &TensorInfo, graph: &Graph) -> SignatureTensor {
    let dtype = DType::from_code(info.dtype);
    let named = |key: &str, name: &str, dtype, shape| {
        let output = graph.lookup(name).map(|found| found.output().key());
        SignatureTensor { key: key.to_owned(), name: name.to_owned(), dtype, shape, output, ..Default::default() }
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
    SignatureTensor { key: key.to_owned(), dtype, shape, components, ..Default::default() }
}
