//! Operators that move, pick, count or reduce elements. On quantised tensors most work on the levels as they are.

use super::borrowed::{around, as_stated, like, like_with, typed};
use super::levels::{ends, fused_activation, in_reals, input_levels, output_levels, quantization};
use crate::error::{Error, Result};
use crate::proto::Attr;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, one, row, unsupported};
use crate::run::kernels::fixed_point::dequantize;
use crate::run::kernels::reduce::Reduction;
use crate::run::kernels::{binary, gather, integer_maths, layout, unary};
use crate::tensor::{DType, Number, Quantization};

pub const ROWS: &[Row] = &[
    row("SHAPE", |site| like_with(site, "Shape", vec![typed("out_type", site.output_dtype(0)?)])),
    row("RANK", |site| like(site, "Rank")),
    row("RESHAPE", reshape),
    row("SQUEEZE", |site| like(site, "Squeeze")),
    row("EXPAND_DIMS", |site| like(site, "ExpandDims")),
    row("TRANSPOSE", |site| like(site, "Transpose")),
    row("BROADCAST_TO", |site| like(site, "BroadcastTo")),
    row("BROADCAST_ARGS", |site| like(site, "BroadcastArgs")),
    row("TILE", |site| like(site, "Tile")),
    row("CONCATENATION", concatenate),
    row("PACK", |site| like(site, "Pack")),
    row("UNPACK", |site| like(site, "Unpack")),
    row("SPLIT", |site| like_with(site, "Split", vec![("num_split", Attr::I(site.node.ports().len() as i64))])),
    row("SPLIT_V", |site| like(site, "SplitV")),
    row("PAD PADV2", |site| padded_with_zero(site, like(site, "PadV2")?)),
    row("MIRROR_PAD", |site| like(site, "MirrorPad")),
    row("REVERSE_V2", |site| like(site, "ReverseV2")),
    row("REVERSE_SEQUENCE", |site| like(site, "ReverseSequence")),
    row("SPACE_TO_DEPTH", |site| like(site, "SpaceToDepth")),
    row("DEPTH_TO_SPACE", |site| like(site, "DepthToSpace")),
    row("SPACE_TO_BATCH_ND", |site| in_reals(site, like(site, "SpaceToBatchND")?)),
    row("BATCH_TO_SPACE_ND", |site| like(site, "BatchToSpaceND")),
    row("FILL", |site| like(site, "Fill")),
    row("ZEROS_LIKE", |site| like(site, "ZerosLike")),
    row("RANGE", |site| like(site, "Range")),
    row("MATRIX_DIAG", |site| like(site, "MatrixDiag")),
    row("MATRIX_SET_DIAG", |site| like(site, "MatrixSetDiag")),
    row("SLICE", |site| like(site, "Slice")),
    row("STRIDED_SLICE", strided_slice),
    row("DYNAMIC_UPDATE_SLICE", |_| one(update_slice)),
    row("GATHER", |site| {
        let [axis, batch_dims] = ["axis", "batch_dims"].map(|name| site.int(name).unwrap_or(0));
        one(move |inputs| gather::gather(inputs.get(0)?, inputs.get(1)?, axis, batch_dims))
    }),
    row("EMBEDDING_LOOKUP", look_up),
    row("GATHER_ND", |site| like(site, "GatherNd")),
    row("SCATTER_ND", |site| like(site, "ScatterNd")),
    row("SPARSE_TO_DENSE", |site| like(site, "SparseToDense")),
    row("ONE_HOT", |site| like(site, "OneHot")),
    row("WHERE", |site| like(site, "Where")),
    row("MEAN", |site| total(site, "Mean", Reduction::Mean)),
    row("SUM", |site| total(site, "Sum", Reduction::Sum)),
    row("REDUCE_PROD", |site| in_reals(site, like(site, "Prod")?)),
    row("REDUCE_MAX REDUCE_ANY", |site| like(site, "Max")),
    row("REDUCE_MIN REDUCE_ALL", |site| like(site, "Min")),
    row("CUMSUM", |site| in_reals(site, like(site, "Cumsum")?)),
    row("ARG_MAX", |site| as_stated(site, like(site, "ArgMax")?)),
    row("ARG_MIN", |site| as_stated(site, like(site, "ArgMin")?)),
    row("TOPK_V2", |site| as_stated(site, like(site, "TopKV2")?)),
    row("UNIQUE", |site| as_stated(site, like(site, "Unique")?)),
    row("SEGMENT_SUM", |site| like(site, "SegmentSum")),
    row("UNSORTED_SEGMENT_SUM", |site| like(site, "UnsortedSegmentSum")),
    row("UNSORTED_SEGMENT_PROD", |site| like(site, "UnsortedSegmentProd")),
    row("UNSORTED_SEGMENT_MAX", |site| like(site, "UnsortedSegmentMax")),
    row("UNSORTED_SEGMENT_MIN", |site| like(site, "UnsortedSegmentMin")),
    row("RANDOM_UNIFORM", |site| like_with(site, "RandomUniform", vec![typed("dtype", DType::Float32)])),
    row("RANDOM_STANDARD_NORMAL", |site| like_with(site, "RandomStandardNormal", vec![typed("dtype", DType::Float32)])),
    row("RESIZE_BILINEAR", resize_bilinear),
    row("RESIZE_NEAREST_NEIGHBOR", |site| like(site, "ResizeNearestNeighbor")),
    row("RFFT2D", |site| like(site, "RFFT2D")),
];

/// The shape is the second input if that is a vector, and otherwise an option, in which old files spell a scalar `[0]`.
fn reshape(site: &Site<'_>) -> Result<Kernel> {
    let stated = site.list("new_shape").map(|list| if list.i == [0] { Vec::new() } else { list.i }).unwrap_or_default();
    one(move |mut inputs| match inputs.optional(1).map(Array::rank) {
        Some(1) => layout::reshape(inputs.take(0)?, &inputs.integers(1)?),
        _ => layout::reshape(inputs.take(0)?, &stated),
    })
}

fn concatenate(site: &Site<'_>) -> Result<Kernel> {
    let (axis, output) = (site.int("axis").unwrap_or(0), output_levels(site)?);
    let kernel = one(move |inputs| layout::concat(inputs.rest(), axis))?;
    let levels = (0..site.node.inputs().count()).map(|position| input_levels(site, position));
    let is_plain = levels.collect::<Result<Vec<_>>>()?.iter().all(|levels| *levels == output);
    if is_plain && fused_activation(site)?.is_none() { Ok(kernel) } else { in_reals(site, kernel) }
}

fn padded_with_zero(site: &Site<'_>, kernel: Kernel) -> Result<Kernel> {
    let Some(levels) = output_levels(site)?.filter(|_| site.node.input(2).is_none()) else { return Ok(kernel) };
    let zero = Array::scalar(levels.zero)?.cast(levels.dtype)?;
    let with_zero = move |inputs: &mut Inputs| {
        inputs.0.truncate(2);
        inputs.0.push(Some(zero.clone()));
        Ok(())
    };
    around(kernel, with_zero, |_, output| Ok(output))
}

/// With the option `offset`, the ends count from the starts.
fn strided_slice(site: &Site<'_>) -> Result<Kernel> {
    let kernel = like(site, "StridedSlice")?;
    if !site.is_set("offset") {
        return Ok(kernel);
    }
    let from_starts = |inputs: &mut Inputs| {
        let ends = binary::ADD.apply(inputs.take(2)?, inputs.get(1)?.clone())?;
        inputs.0[2] = Some(ends);
        Ok(())
    };
    around(kernel, from_starts, |_, output| Ok(output))
}

/// An update that would reach past the end is moved back.
fn update_slice(inputs: Inputs) -> Result<Array> {
    let [mut whole, part, starts] = inputs.first()?;
    let room = whole.dims().iter().zip(part.dims()).map(|(whole, part)| whole.checked_sub(*part));
    let room = room.collect::<Option<Vec<_>>>().filter(|_| [part.rank(), starts.count()] == [whole.rank(); 2]);
    let room = room.ok_or_else(|| Error::new(format!("{part} does not fit in {whole}")))?;
    let origin: Vec<_> = starts.integers()?.iter().zip(room).map(|(&at, room)| room.min(at.max(0) as usize)).collect();
    layout::place(&mut whole, &origin, &part)?;
    Ok(whole)
}

/// Of a quantised table, only the rows that are asked for become real numbers.
fn look_up(site: &Site<'_>) -> Result<Kernel> {
    let (table, dtype) = (site.node.input(1), site.output_dtype(0)?);
    let scales = table.and_then(quantization).filter(|_| dtype.number() == Number::Float).cloned();
    if scales.is_none() && table.and_then(|table| table.dtype()) != Some(dtype) {
        return unsupported("a table with no scale of its own");
    }
    one(move |inputs| {
        let (table, indices) = (inputs.get(1)?, inputs.get(0)?);
        let rows = gather::gather(table, indices, 0, 0)?;
        let Some(scales) = &scales else { return Ok(rows) };
        let scales = match (scales.scales.len(), scales.axis) {
            (2.., 0) => {
                let picked = indices.sizes()?.into_iter().filter_map(|row| scales.scales.get(row).copied());
                Quantization { scales: picked.collect(), zero_points: Vec::new(), axis: 0 }
            }
            _ => scales.clone(),
        };
        dequantize(&rows, &scales)
    })
}

fn total(site: &Site<'_>, op: &str, reduction: Reduction) -> Result<Kernel> {
    let (Some(ends), keeps_dims) = (ends(site)?, site.is_set("keep_dims")) else { return like(site, op) };
    one(move |inputs| integer_maths::total(inputs.get(0)?, ends, reduction, &inputs.integers(1)?, keeps_dims))
}

fn resize_bilinear(site: &Site<'_>) -> Result<Kernel> {
    let (aligns_corners, has_half_pixels) = (site.is_set("align_corners"), site.is_set("half_pixel_centers"));
    match site.output_dtype(0)? {
        DType::Int8 | DType::Int16 => one(move |inputs| {
            integer_maths::resize_bilinear(inputs.get(0)?, &inputs.sizes(1)?, aligns_corners, has_half_pixels)
        }),
        DType::Uint8 => around(like(site, "ResizeBilinear")?, |_| Ok(()), |_, image| rounded(image, DType::Uint8)),
        _ => like(site, "ResizeBilinear"),
    }
}

/// Halves go away from zero.
pub fn rounded(reals: Array, dtype: DType) -> Result<Array> {
    unary::map_reals(reals, f64::round)?.cast(dtype)
}
