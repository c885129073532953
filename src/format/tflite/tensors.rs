//! A subgraph's table of tensors.

use std::sync::Arc;

use bytes::Bytes;

use super::file::ModelFile;
use super::flatbuffer::{Table, damaged};
use super::sparse::Sparsity;
use super::{schema, storage};
use crate::error::{Error, Result};
use crate::format::settings::{self, Attrs};
use crate::model::DeclaredOutput;
use crate::proto::Attr;
use crate::tensor::{Quantization, ScaleTensor, ScaledAxis, Scheme, Shape, Tensor};

const SHAPE: usize = 0;
const TYPE: usize = 1;
const BUFFER: usize = 2;
const NAME: usize = 3;
const QUANTIZATION: usize = 4;
const IS_VARIABLE: usize = 5;
const SPARSITY: usize = 6;
const SHAPE_SIGNATURE: usize = 7;
const HAS_RANK: usize = 8;
const EXTERNAL_BUFFER: usize = 10;

const SCALE: usize = 2;
const ZERO_POINT: usize = 3;
const DETAILS_TYPE: usize = 4;
const DETAILS: usize = 5;
const QUANTIZED_DIMENSION: usize = 6;

/// The kinds of details, which are the types of a union.
const NO_DETAILS: u8 = 0;
const BLOCKWISE: u8 = 2;
const MULTI_AXIS: u8 = 3;

/// The slots that blockwise and multi-axis details have in common.
const SCALES_TENSOR: usize = 0;
const ZERO_POINTS_TENSOR: usize = 1;
const BLOCK_SIZE: usize = 2;
/// The shape of a block, or the quantised axes.
const PER_AXIS: usize = 3;

pub struct TensorEntry {
    pub output: DeclaredOutput,
    /// The value of a constant, and the number of the buffer that holds it.
    pub constant: Option<(Tensor, u32)>,
    /// It keeps its value from one run to the next.
    pub is_variable: bool,
    /// How a constant is stored, where that is out of the ordinary.
    pub attrs: Attrs,
}

/// `ends` are the subgraph's inputs and outputs.
pub fn read(file: &ModelFile<'_>, tables: &[Table<'_>], ends: impl Iterator<Item = usize>) -> Result<Vec<TensorEntry>> {
    let mut entries: Vec<_> =
        (0..).zip(tables).map(|(index, &table)| entry(file, table, index)).collect::<Result<_>>()?;
    for (index, table) in tables.iter().enumerate() {
        let Some(rank) = entries[index].constant.as_ref().map(|constant| constant.0.dims.len()) else { continue };
        if let Some(layout) = scale_tensor(*table, rank, &entries)?
            && let Some((tensor, _)) = &mut entries[index].constant
        {
            tensor.quantization = Some(Scheme::ScaleTensor(layout.into()));
        }
    }
    // Old files cannot tell a scalar from an unknown rank. For what is fed and fetched, the interpreter says scalar.
    if !tables.iter().any(|table| table.flag(HAS_RANK) == Ok(true)) {
        for index in ends {
            if let Some(entry) = entries.get_mut(index).filter(|entry| entry.output.shape.dims().is_none()) {
                entry.output.shape = Shape::scalar();
            }
        }
    }
    Ok(entries)
}

fn entry(file: &ModelFile<'_>, table: Table<'_>, index: usize) -> Result<TensorEntry> {
    file.budget.spend(size_of::<TensorEntry>())?;
    let (sizes, signature) = (table.numbers::<i32>(SHAPE)?, table.numbers::<i32>(SHAPE_SIGNATURE)?);
    let (dtype, buffer) = (schema::dtype(table.scalar::<i8>(TYPE)?.into()), table.scalar::<u32>(BUFFER)?);
    let mut attrs = Attrs::new();
    let quantization = table.table(QUANTIZATION)?.map(|table| quantization(table, sizes.len(), &mut attrs));
    let quantization = quantization.transpose()?.flatten().map(Arc::new);
    let mut constant = None;
    if let (Some(dtype), Some(stored)) = (dtype, stored_bytes(file, table, buffer)?) {
        let dims = sizes.iter().map(|&size| u64::try_from(size).map_err(|_| damaged("a constant has a negative size")));
        let sparsity = table.table(SPARSITY)?.map(Sparsity::read).transpose()?;
        attrs.extend(sparsity.as_ref().map(|_| ("sparse".to_owned(), Attr::B(true).into())));
        let mut tensor = storage::tensor(dtype, dims.collect::<Result<_>>()?, stored, sparsity);
        tensor.quantization = quantization.clone().map(Scheme::Affine);
        file.budget.admit(&tensor)?;
        constant = Some((tensor, buffer));
    }
    let shape = match (constant.is_some(), signature.is_empty()) {
        (false, true) if sizes.is_empty() && !table.flag(HAS_RANK)? => Shape::UNKNOWN,
        (false, false) => Shape::new(signature.into_iter().map(i64::from)),
        _ => Shape::new(sizes.into_iter().map(i64::from)),
    };
    let output = DeclaredOutput { name: table.text(NAME)?, dtype, shape, index: Some(index), quantization };
    Ok(TensorEntry { output, constant, is_variable: table.flag(IS_VARIABLE)?, attrs })
}

/// `None` if the tensor is not a constant. Bytes that cannot be had are a fault of that tensor alone.
fn stored_bytes(file: &ModelFile<'_>, table: Table<'_>, buffer: u32) -> Result<Option<Result<Bytes>>> {
    if table.scalar::<u32>(EXTERNAL_BUFFER)? != 0 {
        return Ok(Some(Err(Error::unsupported(
            "its values are in an external buffer, a file that tftui does not read",
        ))));
    }
    Ok(Some(file.buffer(buffer)).filter(|stored| buffer != 0 && !stored.as_ref().is_ok_and(Bytes::is_empty)))
}

/// The scales that the table itself holds. Details are described in `attrs`.
fn quantization(table: Table<'_>, rank: usize, attrs: &mut Attrs) -> Result<Option<Quantization>> {
    let scheme = match table.scalar::<u8>(DETAILS_TYPE)? {
        BLOCKWISE => "blockwise",
        MULTI_AXIS => "multi-axis",
        // Custom details mean something only to their own kernel. The runtime still reports the scales beside them.
        kind => {
            attrs.extend((kind != NO_DETAILS).then(|| ("quantization".to_owned(), settings::text("custom"))));
            // Some converters gave a bias the axis of its filter.
            let axis = if rank == 1 { 0 } else { table.scalar::<u32>(QUANTIZED_DIMENSION)? as usize };
            let (scales, zero_points) = (table.numbers(SCALE)?, table.numbers(ZERO_POINT)?);
            return Ok((!scales.is_empty()).then_some(Quantization { scales, zero_points, axis }));
        }
    };
    attrs.insert("quantization".to_owned(), settings::text(scheme));
    if let Some(details) = table.table(DETAILS)? {
        for (slot, name) in ["scales_tensor_index", "zero_points_tensor_index", "block_size"].into_iter().enumerate() {
            attrs.insert(name.to_owned(), Attr::I(details.scalar::<i32>(slot)?.into()).into());
        }
    }
    Ok(None)
}

/// The scales of a blockwise or multi-axis tensor, which are another constant of the subgraph.
fn scale_tensor(tensor: Table<'_>, rank: usize, entries: &[TensorEntry]) -> Result<Option<ScaleTensor>> {
    let Some(table) = tensor.table(QUANTIZATION)? else { return Ok(None) };
    let kind @ (BLOCKWISE | MULTI_AXIS) = table.scalar::<u8>(DETAILS_TYPE)? else { return Ok(None) };
    let Some(details) = table.table(DETAILS)? else { return Ok(None) };
    // Without its own scheme, so that tensors which name each other cannot form a chain.
    let constant = |index: i32| {
        let mut tensor = entries.get(usize::try_from(index).ok()?)?.constant.as_ref()?.0.clone();
        tensor.quantization = None;
        Some(tensor)
    };
    let Some(scales) = constant(details.scalar(SCALES_TENSOR)?) else { return Ok(None) };
    let zero_points = match details.scalar::<i32>(ZERO_POINTS_TENSOR)? {
        // Zero is also what a writer leaves by saying nothing.
        0 => constant(0).filter(|first| first.dims == scales.dims && first.dtype != scales.dtype),
        index if index > 0 && constant(index).is_none() => return Ok(None),
        index => constant(index),
    };
    let axes = scaled_axes(kind, rank, details.scalar(BLOCK_SIZE)?, &details.numbers(PER_AXIS)?);
    Ok(Some(ScaleTensor { scales, zero_points, axes, divides: false }))
}

/// A block size is that along the last axis, and a block shape overrides it. What is negative fits no tensor.
fn scaled_axes(kind: u8, rank: usize, block_size: i32, per_axis: &[i32]) -> Vec<ScaledAxis> {
    let blocked = |axis, size: i32| ScaledAxis { axis, block: size.try_into().unwrap_or(0) };
    let axes: Vec<usize> = match (kind, per_axis) {
        (BLOCKWISE, []) => (0..rank).collect(),
        (BLOCKWISE, block_shape) => return (0..).zip(block_shape).map(|(axis, &size)| blocked(axis, size)).collect(),
        (_, listed) => listed.iter().map(|&axis| axis.try_into().unwrap_or(rank)).collect(),
    };
    let last = rank.checked_sub(1).filter(|_| block_size != 0);
    let unlisted = last.filter(|last| !axes.contains(last));
    axes.into_iter()
        .chain(unlisted)
        .map(|axis| blocked(axis, if Some(axis) == last { block_size } else { 1 }))
        .collect()
}
