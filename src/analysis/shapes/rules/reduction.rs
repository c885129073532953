//! Ops that sum up, rank or count elements, losses among them.

use super::elementwise::{held_as, larger, or, smaller};
use super::generators::constant;
use super::joining::rows_beyond;
use super::prelude::*;
use crate::tensor::DType;

pub const RULES: Table = &[
    ("Mean EuclideanNorm ReduceJoin", Compute(|cx| Some(reduced(cx, cx.input(0), 1)?.into()))),
    ("Sum", Compute(|cx| fold(cx, Some(0), |a, b| a + b))),
    ("Prod All", Compute(|cx| fold(cx, Some(1), |a, b| a * b))),
    ("Any", Compute(|cx| fold(cx, Some(0), or))),
    ("Max", Compute(|cx| fold(cx, None, larger))),
    ("Min", Compute(|cx| fold(cx, None, smaller))),
    ("SparseReduceSum SparseReduceMax", Compute(|cx| Some(reduced(cx, &cx.spelled(2), 3)?.into()))),
    ("ArgMax ArgMin", Compute(arg_extreme)),
    ("TopK", Pattern("[*b,_] -> [*b,@k] [*b,@k]")),
    ("TopKV2", Pattern("[*b,_] <k> -> [*b,k] [*b,k]")),
    ("IsotonicRegression", Pattern("[*a] -> [*a] [*a]")),
    ("NthElement", Pattern("[*b,_] -> [*b]")),
    ("InTopK InTopKV2", Pattern("[b,_] [b] -> [b]")),
    ("L2Loss", Pattern("-> []")),
    ("SoftmaxCrossEntropyWithLogits", Compute(cross_entropy)),
    ("SparseSoftmaxCrossEntropyWithLogits", Pattern("[b,n] [b] -> [b] [b,n]")),
    ("SegmentSum SegmentMean SegmentMax SegmentMin SegmentProd", Pattern("[_,*r] -> [?,*r]")),
    ("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", Pattern("[_,*r] -> [?,*r]")),
    (
        "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments \
         SparseSegmentSumGrad SparseSegmentMeanGrad SparseSegmentSqrtNGrad",
        Pattern("[_,*r] _ _ <n> -> [n,*r]"),
    ),
    ("SparseSegmentSumGradV2 SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2", Pattern("[_,*r] -> [?,*r] [?]")),
    (
        "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentJoin \
         SegmentSumV2 SegmentMaxV2 SegmentMinV2 SegmentProdV2",
        Compute(|cx| Some(rows_beyond(cx.input(0), cx.input(1), cx.number(2))?.into())),
    ),
    ("Bincount", Pattern("_ <n> -> [n]")),
    ("DenseBincount", Pattern("[*b,_] <n> -> [*b,n]")),
    ("RaggedBincount", Pattern("_ _ <n> -> [?,n]")),
    ("SparseBincount", Pattern("_ _ <*b,_> <n> -> [*b,n]")),
    ("HistogramFixedWidth", Pattern("_ _ <n> -> [n]")),
];

fn reduced(cx: &Context<'_>, tensor: &Fact, axes_at: usize) -> Option<Fact> {
    let keeps = cx.flag("keep_dims")?;
    let Some(dims) = tensor.dims() else { return (!keeps && takes_every_axis(cx)?).then(Fact::scalar) };
    let Some(axes) = cx.ints(axes_at) else {
        return match (keeps, cx.input(axes_at).count()) {
            (true, _) => Some(Fact::new(dims.iter().map(|size| size.join(Known(1))))),
            _ if dims.is_empty() => Some(Fact::scalar()),
            (_, Known(1)) => Some(Fact::of_rank(dims.len() - 1)),
            _ => None,
        };
    };
    if dims.is_empty() {
        return Some(Fact::scalar());
    }
    let axes = axes.into_iter().map(|axis| cx.axis(axis, dims.len())).collect::<Option<Vec<_>>>()?;
    let size = |(axis, &size): (usize, &Num)| if axes.contains(&axis) { keeps.then_some(Known(1)) } else { Some(size) };
    Some(Fact::new(dims.iter().enumerate().filter_map(size)))
}

/// For a tensor of unknown rank, Python spells "all axes" as `range(0, rank(x), 1)`.
fn takes_every_axis(cx: &Context<'_>) -> Option<bool> {
    let range = cx.node.input(1)?.node;
    let (is, rank) =
        (|index, value| Some(constant(range.input(index)?.node)? == Fact::number(Known(value))), range.input(1)?.node);
    let is_own_rank = rank.op() == "Rank" && rank.input(0)?.key() == cx.node.input(0)?.key();
    Some(range.op() == "Range" && is_own_rank && is(0, 0)? && is(2, 1)?)
}

/// Follows the values too, where integers or booleans come to a single one.
fn fold(cx: &Context<'_>, start: Option<i64>, combine: fn(Num, Num) -> Num) -> Option<Outputs> {
    let result = reduced(cx, cx.input(0), 1)?;
    let total = || {
        let numbers = cx.numbers(0).filter(|_| result.count() == Known(1))?;
        let dtype = cx.dtype("T").or_else(|| cx.node.attr("T").is_none().then_some(DType::Bool))?;
        let is_integer = matches!(dtype, DType::Int32 | DType::Int64 | DType::Bool);
        let total = start.map(Known).into_iter().chain(numbers).reduce(combine).filter(|_| is_integer)?;
        Some(vec![held_as(total, dtype)])
    };
    let numbers = total();
    Some(result.with_numbers(numbers).into())
}

fn arg_extreme(cx: &Context<'_>) -> Option<Outputs> {
    let mut dims = cx.dims(0)?.to_vec();
    let Some(axis) = cx.int(1) else { return Some(Fact::of_rank(dims.len().checked_sub(1)?).into()) };
    dims.remove(cx.axis(axis, dims.len())?);
    Some(Fact::new(dims).into())
}

/// The labels are broadcast against the logits.
fn cross_entropy(cx: &Context<'_>) -> Option<Outputs> {
    let dims = |index| cx.dims(index).unwrap_or(&[Unknown; 2]);
    let [batch, classes] = cx.broadcast(dims(0), dims(1))?.try_into().ok()?;
    Some(Outputs::from_iter([Fact::new([batch]), Fact::new([batch, classes])]))
}
