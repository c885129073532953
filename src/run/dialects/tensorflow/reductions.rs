//! Reductions, segments, sorting and counting.

use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row};
use crate::run::kernels::reduce::{self, Reduction, reduce};
use crate::run::kernels::segment::{self, Empty};
use crate::run::kernels::{binary, gather, sort, unary};

pub const ROWS: &[Row] = &[
    row("Sum", |site| along_axes(site, Reduction::Sum)),
    row("Mean", |site| along_axes(site, Reduction::Mean)),
    row("Prod", |site| along_axes(site, Reduction::Product)),
    row("Max Any", |site| along_axes(site, Reduction::Max)),
    row("Min All", |site| along_axes(site, Reduction::Min)),
    row("EuclideanNorm", |site| {
        let keeps_dims = site.flag("keep_dims")?;
        one(move |mut inputs| {
            let squares = unary::SQUARE.apply(unary::ABS.apply(inputs.take(0)?)?)?;
            unary::SQRT.apply(reduce(squares, Reduction::Sum, &inputs.integers(1)?, keeps_dims)?)
        })
    }),
    row("L2Loss", |_| one(|mut inputs| l2_loss(inputs.take(0)?))),
    row("Cumsum", |site| running(site, Reduction::Sum)),
    row("Cumprod", |site| running(site, Reduction::Product)),
    row("Softmax", |_| one(|mut inputs| reduce::softmax(inputs.take(0)?))),
    row("LogSoftmax", |_| one(|mut inputs| reduce::log_softmax(inputs.take(0)?))),
    row("SoftmaxCrossEntropyWithLogits", |_| many(|mut inputs| cross_entropy(inputs.take(0)?, inputs.take(1)?))),
    row("SparseSoftmaxCrossEntropyWithLogits", |_| many(sparse_cross_entropy)),
    row("ArgMax", |site| best(site, sort::arg_max)),
    row("ArgMin", |site| best(site, sort::arg_min)),
    row("TopK TopKV2", top_k),
    row("InTopK InTopKV2", |site| {
        let count = site.size("k").ok();
        one(move |inputs| {
            sort::in_top_k(inputs.get(0)?, inputs.get(1)?, count.map_or_else(|| inputs.get(2)?.size(), Ok)?)
        })
    }),
    row("LowerBound", |site| search(site, false)),
    row("UpperBound", |site| search(site, true)),
    row("Bucketize", |site| {
        let boundaries = site.list("boundaries")?.f;
        one(move |inputs| sort::bucketize(inputs.get(0)?, &boundaries))
    }),
    row("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", unique),
    row("ListDiff", |site| {
        let dtype = site.dtype("out_idx")?;
        many(move |inputs| {
            let [kept, indices] = sort::difference(inputs.get(0)?, inputs.get(1)?)?;
            Ok(vec![kept, indices.cast(dtype)?])
        })
    }),
    row("Bincount DenseBincount", bincount),
    row("SegmentSum SegmentSumV2 UnsortedSegmentSum", |_| segments(Reduction::Sum)),
    row("SegmentProd SegmentProdV2 UnsortedSegmentProd", |_| segments(Reduction::Product)),
    row("SegmentMax SegmentMaxV2 UnsortedSegmentMax", |_| segments(Reduction::Max)),
    row("SegmentMin SegmentMinV2 UnsortedSegmentMin", |_| segments(Reduction::Min)),
    row("SegmentMean", |_| segments(Reduction::Mean)),
    row("SparseSegmentSum SparseSegmentSumWithNumSegments", |_| {
        picked_segments(|rows, ids, count| segment::segment(rows, ids, count, Reduction::Sum, Empty::Zero))
    }),
    row("SparseSegmentMean SparseSegmentMeanWithNumSegments", |_| {
        picked_segments(|rows, ids, count| segment::segment(rows, ids, count, Reduction::Mean, Empty::Zero))
    }),
    row("SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments", |_| picked_segments(segment::segment_sqrt_n)),
];

fn along_axes(site: &Site<'_>, reduction: Reduction) -> Result<Kernel> {
    let keeps_dims = site.flag("keep_dims")?;
    one(move |mut inputs| reduce(inputs.take(0)?, reduction, &inputs.integers(1)?, keeps_dims))
}

fn running(site: &Site<'_>, reduction: Reduction) -> Result<Kernel> {
    let (exclusive, reverse) = (site.flag("exclusive")?, site.flag("reverse")?);
    one(move |mut inputs| reduce::cumulate(inputs.take(0)?, reduction, inputs.integer(1)?, exclusive, reverse))
}

fn l2_loss(array: Array) -> Result<Array> {
    let axes: Vec<_> = (0..array.rank() as i64).collect();
    unary::map_reals(reduce(unary::SQUARE.apply(array)?, Reduction::Sum, &axes, false)?, |sum| sum / 2.0)
}

/// The loss of each row, and its gradient.
fn cross_entropy(logits: Array, labels: Array) -> Result<Vec<Array>> {
    let weighted = binary::MULTIPLY_OR_ZERO.apply(reduce::log_softmax(logits.clone())?, labels.clone())?;
    let loss = unary::NEGATE.apply(reduce(weighted, Reduction::Sum, &[-1], false)?)?;
    Ok(vec![loss, binary::SUBTRACT.apply(reduce::softmax(logits)?, labels)?])
}

fn sparse_cross_entropy(inputs: Inputs) -> Result<Vec<Array>> {
    let [logits, classes] = inputs.first()?;
    let [_, depth] = logits.dims_of_rank()?;
    gather::indices_below(&classes, depth)?;
    let labels =
        gather::one_hot(&classes, depth, &Array::scalar(1f32)?, Array::scalar(0f32)?, -1)?.cast(logits.dtype())?;
    cross_entropy(logits, labels)
}

fn best(site: &Site<'_>, find: fn(&Array, i64) -> Result<Array>) -> Result<Kernel> {
    let dtype = site.dtype("output_type")?;
    one(move |inputs| find(inputs.get(0)?, inputs.integer(1)?)?.cast(dtype))
}

fn top_k(site: &Site<'_>) -> Result<Kernel> {
    let (count, dtype) = (site.size("k").ok(), site.output_dtype(1)?);
    many(move |inputs| {
        let [values, indices] = sort::top_k(inputs.get(0)?, count.map_or_else(|| inputs.get(1)?.size(), Ok)?)?;
        Ok(vec![values, indices.cast(dtype)?])
    })
}

fn search(site: &Site<'_>, after_equal: bool) -> Result<Kernel> {
    let dtype = site.dtype("out_type")?;
    one(move |inputs| sort::search_sorted(inputs.get(0)?, inputs.get(1)?, after_equal)?.cast(dtype))
}

fn unique(site: &Site<'_>) -> Result<Kernel> {
    let (dtype, output_count) = (site.dtype("out_idx")?, site.node.ports().len());
    many(move |inputs| {
        let axis = inputs.optional(1).filter(|axis| axis.count() > 0).map_or(Ok(0), Array::integer)?;
        let [distinct, ids, counts] = sort::unique(inputs.get(0)?, axis)?;
        [Ok(distinct), ids.cast(dtype), counts.cast(dtype)].into_iter().take(output_count).collect()
    })
}

fn bincount(site: &Site<'_>) -> Result<Kernel> {
    let (is_binary, has_rows) = (site.is_set("binary_output"), site.has("binary_output"));
    one(move |inputs| {
        let [values, size, weights] = inputs.first()?;
        match (values.dims(), size.size()?) {
            (&[rows, each], size) if has_rows => {
                segment::bincount(&values, [rows, size], &|at| at / each, weights, is_binary)
            }
            (_, size) => segment::bincount(&values, [1, size], &|_| 0, weights, is_binary)?.reshaped(&[size]),
        }
    })
}

/// The ops that take a number of segments give the reduction's identity for an empty one.
fn segments(reduction: Reduction) -> Result<Kernel> {
    one(move |mut inputs| {
        let count = inputs.optional(2).map(Array::size).transpose()?;
        segment::segment(
            inputs.take(0)?,
            inputs.get(1)?,
            count,
            reduction,
            count.map_or(Empty::Zero, |_| Empty::Identity),
        )
    })
}

fn picked_segments(combine: fn(Array, &Array, Option<usize>) -> Result<Array>) -> Result<Kernel> {
    one(move |inputs| {
        let rows = gather::gather(inputs.get(0)?, inputs.get(1)?, 0, 0)?;
        combine(rows, inputs.get(2)?, inputs.optional(3).map(Array::size).transpose()?)
    })
}
