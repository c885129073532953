//! Shapes, and ops that rearrange or make elements.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row};
use crate::run::kernels::broadcast::{broadcast_to, common_dims};
use crate::run::kernels::{generate, layout, unary};
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("Shape ShapeN", |site| {
        let dtype = site.dtype("out_type")?;
        many(move |inputs| inputs.rest().iter().map(|array| Array::of_sizes(dtype, array.dims())).collect())
    }),
    row("Size", |site| {
        let dtype = site.dtype("out_type")?;
        one(move |inputs| Array::scalar(inputs.get(0)?.count() as i64)?.cast(dtype))
    }),
    row("Rank", |_| one(|inputs| Array::scalar(inputs.get(0)?.rank() as i32))),
    row("BroadcastArgs", |_| {
        one(|inputs| Array::of_sizes(inputs.get(0)?.dtype(), &common_dims(&inputs.sizes(0)?, &inputs.sizes(1)?)?))
    }),
    row("Reshape", |_| one(|mut inputs| layout::reshape(inputs.take(0)?, &inputs.integers(1)?))),
    row("ExpandDims", |_| one(|mut inputs| layout::expand_dims(inputs.take(0)?, inputs.integer(1)?))),
    row("Squeeze", |site| {
        let axes = site.list("squeeze_dims")?.i;
        one(move |mut inputs| layout::squeeze(inputs.take(0)?, &axes))
    }),
    row("Bitcast", |site| {
        let dtype = site.dtype("type")?;
        one(move |inputs| bitcast(inputs.get(0)?, dtype))
    }),
    row("Transpose", |_| one(transpose)),
    row("ConjugateTranspose", |_| one(|inputs| unary::CONJUGATE.apply(transpose(inputs)?))),
    row("InvertPermutation", |_| one(invert_permutation)),
    row("BroadcastTo", |_| one(|mut inputs| broadcast_to(inputs.take(0)?, &inputs.sizes(1)?))),
    row("Tile", |_| one(|inputs| layout::tile(inputs.get(0)?, &inputs.sizes(1)?))),
    row("Concat", |_| one(|inputs| concat(inputs, 0))),
    row("ConcatV2", |site| {
        let count = site.size("N")?;
        one(move |inputs| concat(inputs, count))
    }),
    row("Pack", |site| {
        let axis = site.int("axis")?;
        one(move |inputs| layout::stack(inputs.rest(), axis))
    }),
    row("Unpack", |site| {
        let axis = site.int("axis")?;
        many(move |inputs| layout::unstack(inputs.get(0)?, axis))
    }),
    row("Split", |site| {
        let count = site.size("num_split")?;
        many(move |inputs| layout::split_evenly(inputs.get(1)?, inputs.integer(0)?, count))
    }),
    row("SplitV", |_| many(|inputs| layout::split(inputs.get(0)?, inputs.integer(2)?, &inputs.integers(1)?))),
    row("Pad PadV2", |_| {
        one(|mut inputs| layout::pad(inputs.take(0)?, &layout::pairs(inputs.get(1)?)?, inputs.take(2).ok()))
    }),
    row("MirrorPad", |site| {
        let repeats_edge = site.choice("mode", &[("REFLECT", false), ("SYMMETRIC", true)])?;
        one(move |mut inputs| layout::mirror_pad(inputs.take(0)?, &layout::pairs(inputs.get(1)?)?, repeats_edge))
    }),
    row("Reverse", |_| one(reverse_flagged)),
    row("ReverseV2", |_| one(|inputs| layout::reverse(inputs.get(0)?, &inputs.integers(1)?))),
    row("ReverseSequence", |site| {
        let (time, batch) = (site.int("seq_dim")?, site.int("batch_dim")?);
        one(move |inputs| layout::reverse_sequence(inputs.get(0)?, &inputs.sizes(1)?, time, batch))
    }),
    row("Roll", |_| one(|mut inputs| layout::roll(inputs.take(0)?, &inputs.integers(1)?, &inputs.integers(2)?))),
    row("SpaceToDepth", |site| in_squares(site, layout::space_to_depth)),
    row("DepthToSpace", |site| in_squares(site, layout::depth_to_space)),
    row("SpaceToBatch SpaceToBatchND", |site| in_blocks(site, layout::space_to_batch)),
    row("BatchToSpace BatchToSpaceND", |site| in_blocks(site, layout::batch_to_space)),
    row("Fill", |_| one(|mut inputs| generate::fill(&inputs.sizes(0)?, inputs.take(1)?))),
    row("Empty", |site| {
        let dtype = site.dtype("dtype")?;
        one(move |inputs| Array::zeros(dtype, &inputs.sizes(0)?))
    }),
    row("ZerosLike", |_| one(|inputs| inputs.get(0).and_then(|array| Array::zeros(array.dtype(), array.dims())))),
    row("OnesLike", |_| {
        one(|inputs| {
            inputs.get(0).and_then(|array| generate::fill(array.dims(), Array::scalar(1)?.cast(array.dtype())?))
        })
    }),
    row("Range", |_| one(|inputs| generate::range(inputs.get(0)?, inputs.get(1)?, inputs.get(2)?))),
    row("LinSpace", |_| one(|inputs| generate::linspace(inputs.get(0)?, inputs.get(1)?, inputs.get(2)?.size()?))),
    row("MatrixBandPart", |_| {
        one(|inputs| generate::band_part(inputs.get(0)?, inputs.integer(1)?, inputs.integer(2)?))
    }),
    row("MatrixDiag MatrixDiagV2 MatrixDiagV3", |_| one(diagonal_matrices)),
    row("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", |_| {
        one(|inputs| generate::diagonal(inputs.get(0)?, diagonal_offset(&inputs, 1)?))
    }),
    row("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", |_| {
        one(|mut inputs| generate::set_diagonal(inputs.take(0)?, inputs.get(1)?, diagonal_offset(&inputs, 2)?))
    }),
    row("Diag", |_| one(|mut inputs| tensor_diagonal(inputs.take(0)?))),
    row("DiagPart", |_| one(|mut inputs| tensor_diagonal_part(inputs.take(0)?))),
];

fn transpose(mut inputs: Inputs) -> Result<Array> {
    layout::transpose_by(inputs.take(0)?, &inputs.integers(1)?)
}

fn concat(mut inputs: Inputs, axis_position: usize) -> Result<Array> {
    let axis = inputs.take(axis_position)?.integer()?;
    layout::concat(inputs.rest(), axis)
}

fn bitcast(array: &Array, dtype: DType) -> Result<Array> {
    let (from, to, mut dims) = (array.dtype().width().unwrap_or(1), dtype.width().unwrap_or(1), array.dims().to_vec());
    if from > to {
        dims.push(from / to);
    } else if from < to {
        dims.pop();
    }
    Array::of_bytes(dtype, &dims, array.bytes())
}

fn invert_permutation(inputs: Inputs) -> Result<Array> {
    Array::of_sizes(inputs.get(0)?.dtype(), &layout::inverse(&inputs.sizes(0)?)?)
}

fn reverse_flagged(inputs: Inputs) -> Result<Array> {
    let axes: Vec<i64> = (0..).zip(inputs.get(1)?.flags()?).filter(|(_, flag)| **flag != 0).map(|it| it.0).collect();
    layout::reverse(inputs.get(0)?, &axes)
}

fn in_squares(site: &Site<'_>, rearrange: fn(Array, usize) -> Result<Array>) -> Result<Kernel> {
    let side = site.size("block_size")?;
    if site.choice("data_format", &[("NHWC", true), ("NCHW", false)])? {
        return one(move |mut inputs| rearrange(inputs.take(0)?, side));
    }
    one(move |mut inputs| {
        layout::transpose(rearrange(layout::transpose(inputs.take(0)?, &[0, 2, 3, 1])?, side)?, &[0, 3, 1, 2])
    })
}

type Rearrange = fn(Array, &[usize], &[[usize; 2]]) -> Result<Array>;

fn in_blocks(site: &Site<'_>, rearrange: Rearrange) -> Result<Kernel> {
    if site.has("block_size") {
        let side = site.size("block_size")?;
        return one(move |mut inputs| rearrange(inputs.take(0)?, &[side, side], &layout::pairs(inputs.get(1)?)?));
    }
    one(move |mut inputs| rearrange(inputs.take(0)?, &inputs.sizes(1)?, &layout::pairs(inputs.get(2)?)?))
}

fn diagonal_offset(inputs: &Inputs, position: usize) -> Result<i64> {
    match inputs.optional(position).map(Array::integers).transpose()?.as_deref() {
        None => Ok(0),
        Some(&[offset]) => Ok(offset),
        Some(&[low, high]) if low == high => Ok(low),
        Some(_) => Err(Error::unsupported("a band of several diagonals is not supported")),
    }
}

fn diagonal_matrices(mut inputs: Inputs) -> Result<Array> {
    let (values, offset) = (inputs.take(0)?, diagonal_offset(&inputs, 1)?);
    let Ok(padding) = inputs.take(4) else { return generate::diagonal_matrices(&values) };
    let (leading, [length]) = values.last_dims()?;
    let least = [offset.min(0), offset.max(0)].map(|shift| length.saturating_add(shift.unsigned_abs() as usize));
    let dims = match [inputs.integer(2)?, inputs.integer(3)?].map(|size| usize::try_from(size).ok()) {
        [None, None] => [least[0].max(least[1]); 2],
        [height, width] => [height.unwrap_or(least[0]), width.unwrap_or(least[1])],
    };
    generate::set_diagonal(generate::fill(&[leading, &dims].concat(), padding)?, &values, offset)
}

fn tensor_diagonal(values: Array) -> Result<Array> {
    let dims = values.dims().repeat(2);
    generate::diagonal_matrices(&layout::reshape(values, &[-1])?)?.reshaped(&dims)
}

fn tensor_diagonal_part(array: Array) -> Result<Array> {
    let half = array.dims()[..array.rank() / 2].to_vec();
    generate::diagonal(&array.reshaped(&[half.iter().product(); 2])?, 0)?.reshaped(&half)
}
