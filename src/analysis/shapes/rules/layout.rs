//! Ops that rearrange, pad or repeat one tensor.

use super::elementwise::with_range;
use super::prelude::*;
use crate::operation::Layout;

pub const RULES: Table = &[
    ("Reshape", Compute(reshape)),
    ("QuantizedReshape", Compute(|cx| with_range(reshape(cx)))),
    ("ExpandDims", Compute(expand_dims)),
    ("Squeeze", Compute(squeeze)),
    ("Transpose ConjugateTranspose", Compute(transpose)),
    ("InvertPermutation", Compute(invert_permutation)),
    ("Reverse ReverseSequence Roll", Pattern("[*a] -> [*a]")),
    ("ReverseV2", Compute(reverse)),
    ("BroadcastTo", Compute(broadcast_to)),
    ("Tile", Compute(tile)),
    ("Pad PadV2 MirrorPad", Compute(|cx| Some(Fact::new(padded(cx, 0, 1, |size, extra| size + extra)?).into()))),
    ("MirrorPadGrad", Compute(|cx| Some(Fact::new(padded(cx, 0, 1, |size, extra| size - extra)?).into()))),
    ("Bitcast", Compute(bitcast)),
    ("SpaceToDepth", Compute(|cx| move_depth(cx, true))),
    ("DepthToSpace", Compute(|cx| move_depth(cx, false))),
    ("SpaceToBatchND", Compute(|cx| space_to_batch(cx, &cx.numbers(1)?, 2))),
    ("BatchToSpaceND", Compute(|cx| batch_to_space(cx, &cx.numbers(1)?, 2))),
    ("SpaceToBatch", Compute(|cx| space_to_batch(cx, &[cx.node.attr_int("block_size").into(); 2], 1))),
    ("BatchToSpace", Compute(|cx| batch_to_space(cx, &[cx.node.attr_int("block_size").into(); 2], 1))),
];

/// The same elements in the same order, in another shape.
fn regrouped(cx: &Context<'_>, dims: Vec<Num>) -> Option<Outputs> {
    Some(Fact::new(dims).with_numbers(cx.values(0)).into())
}

fn reshape(cx: &Context<'_>) -> Option<Outputs> {
    let mut dims = cx.numbers(1)?;
    let Some(from) = cx.dims(0) else { return regrouped(cx, dims) };
    let misfit = |dims: &[Num]| {
        let wanted: Vec<_> = dims.iter().map(Num::to_string).collect();
        cx.misfit(format!("{} cannot be reshaped to [{}]", cx.input(0).shape(), wanted.join(", ")))
    };
    let open: Vec<_> = (0..dims.len()).filter(|&axis| dims[axis].size() == Unknown).collect();
    match open[..] {
        [] if Num::product(from).unify(Num::product(&dims)).is_none() => return misfit(&dims),
        [axis] => match Num::quotient(from, &[&dims[..axis], &dims[axis + 1..]].concat()) {
            Some(size) => dims[axis] = size,
            None => return misfit(&dims),
        },
        _ => {}
    }
    regrouped(cx, dims)
}

fn expand_dims(cx: &Context<'_>) -> Option<Outputs> {
    let mut dims = cx.dims(0)?.to_vec();
    let Some(axis) = cx.int(1) else { return Some(Fact::of_rank(dims.len() + 1).into()) };
    dims.insert(cx.axis(axis, dims.len() + 1)?, Known(1));
    regrouped(cx, dims)
}

fn squeeze(cx: &Context<'_>) -> Option<Outputs> {
    let (dims, axes) = (cx.dims(0)?, cx.attr_ints("squeeze_dims")?);
    let mut dropped = vec![false; dims.len()];
    if axes.is_empty() {
        dropped = dims.iter().map(|size| Some(size.known()? == 1)).collect::<Option<_>>()?;
    }
    for axis in axes {
        let axis = cx.axis(axis, dims.len())?;
        cx.equal(dims[axis], Known(1))?;
        dropped[axis] = true;
    }
    regrouped(cx, dims.iter().zip(dropped).filter(|entry| !entry.1).map(|entry| *entry.0).collect())
}

fn transpose(cx: &Context<'_>) -> Option<Outputs> {
    let Some(order) = cx.numbers(1) else { return Some(Fact::of_rank(cx.dims(0)?.len()).into()) };
    let dims = cx.with_rank(0, order.len())?;
    let size = |axis: &Num| axis.known().map_or(Some(Unknown), |axis| Some(dims[cx.axis(axis, dims.len())?]));
    let moved = Fact::new(order.iter().map(size).collect::<Option<Vec<_>>>()?);
    let numbers = cx.values(0).and_then(|numbers| match (&order[..], &dims[..]) {
        ([Known(1), Known(0)], &[_, Known(columns)]) => {
            let column = |first| numbers.iter().copied().skip(first).step_by(columns as usize);
            Some((0..columns as usize).flat_map(column).collect())
        }
        _ => (dims.len() < 2).then_some(numbers),
    });
    Some(moved.with_numbers(numbers).into())
}

fn invert_permutation(cx: &Context<'_>) -> Option<Outputs> {
    let inverse = cx.ints(0).and_then(|order| {
        (0..order.len()).map(|axis| order.iter().position(|&from| from == axis as i64).map(Num::from)).collect()
    });
    Some(Fact::new([cx.length(0)]).with_numbers(inverse).into())
}

fn reverse(cx: &Context<'_>) -> Option<Outputs> {
    let is_vector = cx.dims(0)?.len() == 1 && matches!(cx.int(1), Some(0 | -1));
    let numbers = cx.values(0).filter(|_| is_vector).map(|numbers| numbers.into_iter().rev().collect());
    Some(cx.input(0).shape_only().with_numbers(numbers).into())
}

fn broadcast_to(cx: &Context<'_>) -> Option<Outputs> {
    let mut dims = cx.spelled(1).dims()?.to_vec();
    for (size, &own) in dims.iter_mut().rev().zip(cx.dims(0).unwrap_or_default().iter().rev()) {
        if own.known().is_some_and(|own| own != 1) {
            *size = cx.equal(*size, own)?;
        }
    }
    let result = Fact::new(dims);
    let numbers = result.small_count().map(|count| vec![cx.number(0); count]);
    Some(result.with_numbers(numbers).into())
}

fn tile(cx: &Context<'_>) -> Option<Outputs> {
    let Some(times) = cx.numbers(1) else { return Some(Fact::of_rank(cx.dims(0)?.len()).into()) };
    let tiled = Fact::new(cx.with_rank(0, times.len())?.into_iter().zip(&times).map(|(size, &times)| size * times));
    let numbers = cx.values(0).filter(|_| times.len() == 1).zip(tiled.small_count());
    Some(tiled.with_numbers(numbers.map(|(numbers, count)| numbers.into_iter().cycle().take(count).collect())).into())
}

/// For each axis, the sum of what an input of pairs puts before and after it.
fn margins(cx: &Context<'_>, index: usize) -> Option<Vec<Num>> {
    Some(cx.numbers(index)?.chunks_exact(2).map(|pair| pair[0] + pair[1]).collect())
}

pub fn padded(cx: &Context<'_>, tensor: usize, paddings: usize, apply: fn(Num, Num) -> Num) -> Option<Vec<Num>> {
    let Some(margins) = margins(cx, paddings) else { return Some(vec![Unknown; cx.dims(tensor)?.len()]) };
    Some(
        cx.with_rank(tensor, margins.len())?.into_iter().zip(margins).map(|(size, extra)| apply(size, extra)).collect(),
    )
}

fn bitcast(cx: &Context<'_>) -> Option<Outputs> {
    let (from, to) = (cx.node.attr_dtype("T")?.width()?, cx.node.attr_dtype("type")?.width()?);
    let mut dims = cx.dims(0)?.to_vec();
    if from > to {
        dims.push((from / to).into());
    } else if from < to {
        cx.equal(dims.pop()?, (to / from).into())?;
    }
    Some(Fact::new(dims).into())
}

fn move_depth(cx: &Context<'_>, into_depth: bool) -> Option<Outputs> {
    let (layout, block) = (Layout::of_tensorflow(cx.node)?, Known(cx.node.attr_int("block_size")?));
    let [batch, height, width, depth] = layout.channels_last(cx.with_rank(0, 4)?).try_into().ok()?;
    let dims = match into_depth {
        true => vec![batch, cx.divide(height, block)?, cx.divide(width, block)?, depth * block * block],
        false => vec![batch, height * block, width * block, cx.divide(depth, block * block)?],
    };
    Some(Fact::new(layout.restore(dims)).into())
}

/// Changes the size of each axis that has a block, given the block and the axis's margin.
fn blockwise(
    cx: &Context<'_>,
    blocks: &[Num],
    margins_at: usize,
    resize: impl Fn(Num, Num, Num) -> Option<Num>,
) -> Option<Vec<Num>> {
    let mut dims = if margins_at == 1 { cx.with_rank(0, 4)? } else { cx.dims(0)?.to_vec() };
    let margins = margins(cx, margins_at).unwrap_or_default();
    for (axis, (size, &block)) in dims.get_mut(1..=blocks.len())?.iter_mut().zip(blocks).enumerate() {
        *size = resize(*size, block, margins.get(axis).copied().unwrap_or_default())?;
    }
    Some(dims)
}

fn space_to_batch(cx: &Context<'_>, blocks: &[Num], paddings: usize) -> Option<Outputs> {
    let mut dims = blockwise(cx, blocks, paddings, |size, block, margin| cx.divide(size + margin, block))?;
    dims[0] = dims[0] * Num::product(blocks);
    Some(Fact::new(dims).into())
}

fn batch_to_space(cx: &Context<'_>, blocks: &[Num], crops: usize) -> Option<Outputs> {
    let mut dims = blockwise(cx, blocks, crops, |size, block, margin| Some(size * block - margin))?;
    dims[0] = cx.divide(dims[0], Num::product(blocks))?;
    Some(Fact::new(dims).into())
}
