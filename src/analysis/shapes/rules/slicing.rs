//! Ops that pick elements out of a tensor, or write into one.

use super::super::fact::MAX_NUMBERS;
use super::prelude::*;

pub const RULES: Table = &[
    ("Slice", Compute(slice)),
    ("StridedSlice", Compute(strided_slice)),
    ("StridedSliceGrad", Pattern("<*s> -> [*s]")),
    ("Gather", Compute(|cx| gather(cx, cx.input(0), Some(0)))),
    ("GatherV2", Compute(|cx| gather(cx, cx.input(0), cx.int(2)))),
    ("ResourceGather", Compute(|cx| gather(cx, cx.held(0)?.first()?, cx.setting("batch_dims").filter(|&n| n >= 0)))),
    ("GatherNd", Compute(|cx| gather_nd(cx, cx.input(0)))),
    ("ResourceGatherNd", Compute(|cx| gather_nd(cx, cx.held(0)?.first()?))),
    ("ScatterNd", Pattern("_ _ <*s> -> [*s]")),
    (
        "TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin TensorScatterUpdate \
         TensorStridedSliceUpdate ScatterNdNonAliasingAdd InplaceAdd InplaceSub InplaceUpdate _ParallelConcatUpdate",
        Pattern("[*a] -> [*a]"),
    ),
    ("Where", Compute(|cx| Some(Fact::new([Unknown, cx.dims(0).map_or(Unknown, |dims| dims.len().into())]).into()))),
    ("Unique", Pattern("[n] -> [?] [n]")),
    ("UniqueWithCounts", Pattern("[n] -> [?] [n] [?]")),
    ("UniqueV2 UniqueWithCountsV2", Compute(unique_along)),
    ("ListDiff", Compute(list_diff)),
    ("LowerBound UpperBound", Pattern("_ [b,n] -> [b,n]")),
    ("UnravelIndex", Pattern("[*a] [r] -> [r,*a]")),
];

/// Narrows the elements of a tensor of shape `dims` to some indices along one axis.
fn narrow(numbers: &[Num], dims: &[Num], axis: usize, indices: impl IntoIterator<Item = i64>) -> Option<Vec<Num>> {
    let count = |dims: &[Num]| usize::try_from(Num::product(dims).known()?).ok().filter(|&count| count > 0);
    let (inner, row) = (count(&dims[axis + 1..])?, count(&dims[axis..])?);
    let indices = indices.into_iter().take(MAX_NUMBERS + 1).map(usize::try_from).collect::<Result<Vec<_>, _>>().ok()?;
    let mut picked = Vec::new();
    for row in numbers.chunks(row) {
        for &index in &indices {
            picked.extend(row.chunks(inner).nth(index)?);
        }
    }
    Some(picked)
}

pub fn take_along(whole: &Fact, axis: usize, indices: impl IntoIterator<Item = i64>) -> Option<Vec<Num>> {
    whole.has_numbers().then(|| narrow(&whole.numbers()?, whole.dims()?, axis, indices))?
}

/// What a slice takes along one axis.
#[derive(Clone, Copy)]
struct Cut {
    start: Num,
    step: i64,
    size: Num,
}

impl Cut {
    fn whole(size: Num) -> Self {
        Self { start: Known(0), step: 1, size }
    }

    /// As in Python, where a bound of `None` is left out.
    fn between(size: Num, begin: Option<Num>, end: Option<Num>, step: Num) -> Self {
        let unknown = Self { start: Unknown, step: 1, size: Unknown };
        let Known(step @ (..=-1 | 1..)) = step else { return unknown };
        if step == 1
            && begin.is_none_or(|begin| begin == Known(0))
            && end.is_none_or(|end| end == size && end != Unknown)
        {
            return Self::whole(size);
        }
        let Known(size) = size else {
            return if step == -1 && begin.is_none() && end.is_none() { Self { size, ..unknown } } else { unknown };
        };
        let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
        let bound = |bound: Option<Num>, default| match bound {
            None => Known(default),
            Some(Known(at)) => Known((if at < 0 { at + size } else { at }).clamp(first.min(last), first.max(last))),
            Some(_) => Unknown,
        };
        let (start, stop) = (bound(begin, first), bound(end, last));
        let span = (stop - start) * Known(step.signum());
        let size = span.known().map_or(Unknown, |span| Known(span.max(0)).ceil_div(step.checked_abs().into()));
        Self { start, step, size }
    }
}

/// The elements that one cut for each axis leaves.
fn cut_numbers(whole: &Fact, cuts: &[Cut]) -> Option<Vec<Num>> {
    let (mut numbers, mut dims) = (whole.has_numbers().then(|| whole.numbers())??, whole.dims()?.to_vec());
    for (axis, cut) in cuts.iter().enumerate() {
        let start = cut.start.known()?;
        let indices = (0..cut.size.known()?).map(|index| start.saturating_add(index.saturating_mul(cut.step)));
        numbers = narrow(&numbers, &dims, axis, indices)?;
        dims[axis] = cut.size;
    }
    Some(numbers)
}

fn slice(cx: &Context<'_>) -> Option<Outputs> {
    let (starts, sizes) = (cx.numbers(1), cx.numbers(2));
    let rank = sizes.as_ref().or(starts.as_ref()).map(Vec::len).or_else(|| Some(cx.dims(0)?.len()))?;
    let at =
        |numbers: &Option<Vec<Num>>, axis| numbers.as_ref().and_then(|all| all.get(axis).copied()).unwrap_or(Unknown);
    let cut = |(axis, whole): (usize, Num)| match (at(&starts, axis), at(&sizes, axis)) {
        (start, Known(-1)) => Some(Cut { start, step: 1, size: whole - start }),
        (start, size) if matches!(whole - start - size, Known(..0)) => {
            cx.misfit(format!("{size} elements from {start} on do not fit in {whole}"))
        }
        (start, size) => Some(Cut { start, step: 1, size }),
    };
    let cuts = cx.with_rank(0, rank)?.into_iter().enumerate().map(cut).collect::<Option<Vec<_>>>()?;
    Some(Fact::new(cuts.iter().map(|cut| cut.size)).with_numbers(cut_numbers(cx.input(0), &cuts)).into())
}

fn strided_slice(cx: &Context<'_>) -> Option<Outputs> {
    let mut rest = cx.dims(0)?;
    let count = (1..=3).find_map(|index| cx.numbers(index))?.len();
    let [begins, ends, steps] =
        [1, 2, 3].map(|index| cx.numbers(index).filter(|all| all.len() == count).unwrap_or(vec![Unknown; count]));
    let masks = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"];
    let [from_start, to_end, ellipsis, added, dropped] = masks.map(|name| cx.node.attr_int(name));
    let (from_start, to_end, ellipsis, added, dropped) = (from_start?, to_end?, ellipsis?, added?, dropped?);
    let has = |mask: i64, entry: usize| mask >> entry & 1 == 1;
    let too_few = || cx.misfit("it slices more axes than there are".to_owned());

    let (mut cuts, mut dims) = (Vec::new(), Vec::new());
    for entry in 0..count {
        if has(ellipsis, entry) {
            let later = (entry + 1..count).filter(|&later| !has(added, later)).count();
            let skipped = rest.split_off(..rest.len().saturating_sub(later))?;
            cuts.extend(skipped.iter().copied().map(Cut::whole));
            dims.extend(skipped);
        } else if has(added, entry) {
            dims.push(Known(1));
        } else if has(dropped, entry) {
            let (size, index) = (*rest.split_off_first().or_else(too_few)?, begins[entry]);
            let start = if matches!(index, Known(..0)) { index + size } else { index };
            if matches!(start, Known(..0)) || matches!(size - start, Known(..=0)) {
                return cx.misfit(format!("there is no index {index} among {size}"));
            }
            cuts.push(Cut { start, step: 1, size: Known(1) });
        } else {
            let bound = |mask, bounds: &[Num]| (!has(mask, entry)).then_some(bounds[entry]);
            let size = *rest.split_off_first().or_else(too_few)?;
            let cut = Cut::between(size, bound(from_start, &begins), bound(to_end, &ends), steps[entry]);
            cuts.push(cut);
            dims.push(cut.size);
        }
    }
    Some(Fact::chained(&[&dims, rest]).with_numbers(cut_numbers(cx.input(0), &cuts)).into())
}

pub fn gather(cx: &Context<'_>, source: &Fact, axis: Option<i64>) -> Option<Outputs> {
    let (dims, indices) = (source.dims()?, cx.dims(1)?);
    let batch = cx.setting("batch_dims")?;
    let batch = usize::try_from(if batch < 0 { batch + indices.len() as i64 } else { batch }).ok()?;
    let picked = indices.get(batch..)?;
    let Some(axis) = axis else { return Some(Fact::of_rank((dims.len() + picked.len()).checked_sub(1)?).into()) };
    let axis = cx.axis(axis, dims.len())?;
    let mut before = dims[..axis].to_vec();
    for (size, &same) in before.get_mut(..batch)?.iter_mut().zip(indices) {
        *size = cx.equal(*size, same)?;
    }
    let numbers = (batch == 0 && source.has_numbers()).then(|| take_along(source, axis, cx.ints(1)?)).flatten();
    Some(Fact::chained(&[&before, picked, &dims[axis + 1..]]).with_numbers(numbers).into())
}

fn gather_nd(cx: &Context<'_>, source: &Fact) -> Option<Outputs> {
    let (depth, outer) = cx.dims(1)?.split_last()?;
    Some(Fact::chained(&[outer, source.dims()?.get(usize::try_from(depth.known()?).ok()?..)?]).into())
}

fn unique_along(cx: &Context<'_>) -> Option<Outputs> {
    let distinct = || {
        let mut dims = cx.dims(0)?.to_vec();
        let axis = cx.axis(cx.ints(1)?.first().copied().unwrap_or(0), dims.len())?;
        let length = std::mem::take(&mut dims[axis]);
        Some([Fact::new(dims), Fact::new([length])])
    };
    Some(Outputs { first: distinct().map_or(vec![Fact::default()], Vec::from), rest: Fact::of_rank(1) })
}

/// `tensordot` finds its free axes with this.
fn list_diff(cx: &Context<'_>) -> Option<Outputs> {
    let Some((all, removed)) = cx.ints(0).zip(cx.ints(1)) else { return Some(Outputs::all(Fact::of_rank(1))) };
    let kept = all.into_iter().enumerate().filter(|(_, value)| !removed.contains(value));
    let (positions, values) = kept.map(|(position, value)| (Num::from(position), Known(value))).unzip();
    Some(Outputs::from_iter([Fact::vector(values), Fact::vector(positions)]))
}
