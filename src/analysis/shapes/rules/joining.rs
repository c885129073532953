//! Ops that put tensors together or take one apart.

use super::super::fact::MAX_NUMBERS;
use super::elementwise::with_range;
use super::prelude::*;
use super::slicing::take_along;
use crate::operation::Concat;

pub const RULES: Table = &[
    ("Pack", Compute(pack)),
    ("Unpack", Compute(unpack)),
    ("Concat", Compute(|cx| concat(cx, cx.inputs.get(1..)?, cx.int(0)))),
    ("ConcatV2", Compute(|cx| concat(cx, cx.inputs.split_last()?.1, cx.int(cx.inputs.len() - 1)))),
    ("QuantizedConcat", Compute(|cx| with_range(concat(cx, cx.inputs.get(1..=cx.inputs.len() / 3)?, cx.int(0))))),
    ("ParallelConcat _ParallelConcatStart", Compute(|cx| Some(cx.attr_shape("shape").into()))),
    ("ConcatOffset", Compute(|cx| Some(cx.inputs.iter().skip(1).map(|shape| shape.shape_only()).collect()))),
    ("Split", Compute(|cx| split(cx, cx.node.attr_int("num_split")?))),
    ("SplitV", Compute(split_unevenly)),
    ("DynamicPartition", Compute(|cx| Some(Outputs::all(rows_beyond(cx.input(0), cx.input(1), Unknown)?)))),
    ("DynamicStitch ParallelDynamicStitch", Compute(stitch)),
];

/// The elements of `parts` side by side, where each has `rows` runs of them.
fn interleave(parts: &[&Fact], rows: Num, result: Fact) -> Outputs {
    let fold = || {
        result.small_count().filter(|_| parts.len() <= MAX_NUMBERS && parts.iter().any(|part| part.has_numbers()))?;
        let rows = usize::try_from(rows.known()?).ok()?;
        let parts = parts.iter().map(|part| part.numbers()).collect::<Option<Vec<_>>>()?;
        let row =
            |row| parts.iter().flat_map(move |part| part.iter().skip(part.len() / rows * row).take(part.len() / rows));
        Some((0..rows).flat_map(row).copied().collect())
    };
    let numbers = fold();
    result.with_numbers(numbers).into()
}

fn pack(cx: &Context<'_>) -> Option<Outputs> {
    let each = cx.inputs.iter().try_fold(Fact::default(), |each, input| cx.same(&each, input))?;
    let (before, after) = each.dims()?.split_at(cx.axis(cx.node.attr_int("axis")?, each.dims()?.len() + 1)?);
    // A part of unknown shape has the shape of the others.
    let parts: Vec<_> = cx.inputs.iter().map(|&input| if input.has_numbers() { input } else { &each }).collect();
    Some(interleave(&parts, Num::product(before), Fact::chained(&[before, &[parts.len().into()], after])))
}

pub fn concat(cx: &Context<'_>, parts: &[&Fact], axis: Option<i64>) -> Option<Outputs> {
    let rank = parts.iter().find_map(|part| part.dims())?.len();
    // Old graphs join scalars as if they were vectors.
    if parts.iter().any(|part| part.dims() == Some(&[])) {
        return None;
    }
    let Some(axis) = axis else { return Some(Fact::of_rank(rank).into()) };
    let dims = Concat::of_parts(cx, &parts.iter().map(|part| part.dims()).collect::<Vec<_>>(), axis)?;
    Some(interleave(parts, Num::product(&dims[..cx.axis(axis, rank)?]), Fact::new(dims.clone())))
}

/// Consecutive pieces of `whole` with these sizes along an axis.
fn pieces(whole: &Fact, axis: usize, sizes: &[Num]) -> Option<Outputs> {
    let (dims, mut start) = (whole.dims()?, Known(0));
    let piece = |&size: &Num| {
        let range = start.known().zip((start + size).known());
        start = start + size;
        let numbers = range.and_then(|(start, end)| take_along(whole, axis, start..end));
        Fact::chained(&[&dims[..axis], &[size], &dims[axis + 1..]]).with_numbers(numbers)
    };
    Some(sizes.iter().map(piece).collect())
}

fn unpack(cx: &Context<'_>) -> Option<Outputs> {
    let (whole, count) = (cx.input(0), cx.node.attr_int("num")?);
    let mut dims = whole.dims()?.to_vec();
    let axis = cx.axis(cx.node.attr_int("axis")?, dims.len())?;
    cx.equal(dims.remove(axis), Known(count))?;
    let each = Fact::new(dims);
    Some(match whole.has_numbers() {
        true => (0..count).map(|index| each.clone().with_numbers(take_along(whole, axis, [index]))).collect(),
        false => Outputs::all(each),
    })
}

pub fn split(cx: &Context<'_>, count: i64) -> Option<Outputs> {
    let whole = cx.input(1);
    let mut dims = whole.dims()?.to_vec();
    let Some(axis) = cx.int(0) else { return Some(Outputs::all(Fact::of_rank(dims.len()))) };
    let axis = cx.axis(axis, dims.len())?;
    dims[axis] = cx.divide(dims[axis], Known(count))?;
    match usize::try_from(count) {
        Ok(count @ ..=MAX_NUMBERS) if whole.has_numbers() => pieces(whole, axis, &vec![dims[axis]; count]),
        _ => Some(Outputs::all(Fact::new(dims))),
    }
}

fn split_unevenly(cx: &Context<'_>) -> Option<Outputs> {
    let mut dims = cx.dims(0)?.to_vec();
    let Some(axis) = cx.int(2) else { return Some(Outputs::all(Fact::of_rank(dims.len()))) };
    let axis = cx.axis(axis, dims.len())?;
    let Some(mut sizes) = cx.numbers(1) else {
        dims[axis] = Unknown;
        return Some(Outputs::all(Fact::new(dims)));
    };
    let sum = sizes.iter().filter(|&&size| size != Known(-1)).fold(Known(0), |sum, &size| sum + size);
    match sizes.iter_mut().find(|size| **size == Known(-1)) {
        Some(rest) => *rest = dims[axis] - sum,
        // A size that is not known may be -1, but then the sum is not known either.
        None => drop(cx.equal(dims[axis], sum)?),
    }
    pieces(cx.input(0), axis, &sizes)
}

/// So many rows, each with what `data` has beyond the axes of `indices`.
pub fn rows_beyond(data: &Fact, indices: &Fact, rows: Num) -> Option<Fact> {
    Some(Fact::chained(&[&[rows], data.dims()?.get(indices.dims()?.len()..)?]))
}

fn stitch(cx: &Context<'_>) -> Option<Outputs> {
    let (indices, data) = cx.inputs.split_at(cx.inputs.len() / 2);
    let positions = |indices: &&Fact| indices.numbers()?.into_iter().map(Num::known).collect::<Option<Vec<_>>>();
    let positions = indices.iter().map(positions).collect::<Option<Vec<_>>>();
    let rows = positions.as_ref().map_or(Unknown, |all| Num::from(all.iter().flatten().max().copied()) + Known(1));
    let mut parts = data.iter().zip(indices).filter_map(|(data, indices)| rows_beyond(data, indices, rows));
    let result = parts.try_fold(Fact::default(), |all, part| cx.same(&all, &part))?;
    let fold = || {
        let mut numbers = vec![Unknown; result.small_count().filter(|_| result.dims().is_some_and(|d| d.len() == 1))?];
        for (positions, data) in positions?.iter().zip(data) {
            let values = data.numbers().unwrap_or_default().into_iter().chain(std::iter::repeat(Unknown));
            for (&position, value) in positions.iter().zip(values) {
                *numbers.get_mut(usize::try_from(position).ok()?)? = value;
            }
        }
        Some(numbers)
    };
    let numbers = fold();
    Some(result.with_numbers(numbers).into())
}
