//! TensorFlow's memory-mapped package, `.pbmm`: regions of bytes, a directory of them, and the directory's offset.
//!
//! One region is the GraphDef. Each other is the value of an `ImmutableConst`, which names it.

use bytes::Bytes;
use hashbrown::HashMap;

use super::budget::Budget;
use super::measure;
use crate::error::{Error, Result};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{IndexedGraphs, Model, Node, Origin};
use crate::proto::wire;
use crate::source;
use crate::tensor::{Storage, Tensor};

const PREFIX: &str = "memmapped_package://";
const GRAPH_REGION: &str = "memmapped_package://.";
const DIRECTORY_ELEMENT: u32 = 1;
const ELEMENT_OFFSET: u32 = 1;
const ELEMENT_NAME: u32 = 2;
const ELEMENT_LENGTH: u32 = 3;

/// The offset and the bytes of the directory, if the file is such a package. It has no magic number.
pub fn directory(file: &[u8]) -> Option<(u64, &[u8])> {
    let (rest, &offset) = file.split_last_chunk()?;
    let offset = u64::from_le_bytes(offset);
    let directory = rest.get(usize::try_from(offset).ok()?..)?;
    let first = wire::fields(directory).next().filter(|field| field.number == DIRECTORY_ELEMENT)?.bytes()?;
    wire::single(first, ELEMENT_NAME)?.starts_with(PREFIX.as_bytes()).then_some((offset, directory))
}

pub fn read(file: &Bytes, mut origin: Origin) -> Result<Model> {
    let budget = Budget::of(&origin);
    let regions = regions(file, &budget)?;
    let graph_def = regions.get(GRAPH_REGION.as_bytes()).filter(|graph| graph.len() as u64 <= MAX_MESSAGE_BYTES);
    let graph_def = graph_def.ok_or_else(|| Error::damaged("the memory-mapped package holds no graph"))?;
    let IndexedGraphs { mut graphs, partial } = measure::index(graph_def, &budget)?;
    for graph in &mut graphs {
        let mapped = graph.listed_nodes().filter(|node| node.op() == "ImmutableConst");
        let values: Vec<_> = mapped.filter_map(|node| Some((node.id(), value(node, &regions)?))).collect();
        for (id, value) in values {
            budget.admit(&value)?;
            graph.lend_as_constant(id, value);
        }
    }
    origin.partial = partial.map(Error::damaged);
    Ok(Model::new(origin, graphs))
}

/// Early files state no lengths, so there a region reaches to the next one, padding included.
fn regions<'a>(file: &'a Bytes, budget: &Budget) -> Result<HashMap<&'a [u8], Bytes>> {
    let (mut end, directory) = directory(file).unwrap_or_default();
    budget.spend(wire::fields(directory).count().saturating_mul(128))?;
    let mut regions = HashMap::new();
    for element in wire::repeated(directory, DIRECTORY_ELEMENT).collect::<Vec<_>>().into_iter().rev() {
        let number = |wanted| wire::fields(element).find(|field| field.number == wanted)?.varint();
        let offset = number(ELEMENT_OFFSET).unwrap_or(0);
        let length = number(ELEMENT_LENGTH).unwrap_or(end.saturating_sub(offset));
        let name = wire::single(element, ELEMENT_NAME).unwrap_or_default();
        regions.extend(source::part(file, offset, length).map(|bytes| (name, bytes)));
        end = offset;
    }
    Ok(regions)
}

fn value(node: Node<'_>, regions: &HashMap<&[u8], Bytes>) -> Option<Tensor> {
    let (dtype, dims) = (node.attr_dtype("dtype")?, node.attr_shape("shape")?.sizes()?);
    let name = node.attr_text("memory_region_name")?;
    let size = dims.iter().fold(dtype.width().unwrap_or(0) as u64, |size, &along| size.saturating_mul(along));
    let region = regions.get(name.as_bytes()).cloned();
    Some(Tensor::new(dtype, dims, move || {
        let region = region.as_ref().ok_or_else(|| Error::damaged(format!("the package lacks the region {name}")))?;
        Ok(Storage::Dense { bytes: source::part(region, 0, size).unwrap_or(region.clone()), checksum: None })
    }))
}
