//! Sparse and ragged tensors, which travel as their components.

use super::pattern::apply;
use super::prelude::*;

pub const RULES: Table = &[
    ("SparseToDense", Pattern("_ <*s> -> [*s]")),
    ("SparseTensorDenseAdd", Pattern("_ _ _ [*a] -> [*a]")),
    ("SparseTensorDenseMatMul", Compute(dense_product)),
    ("SparseReorder", Pattern("[n,r] [n] -> [n,r] [n]")),
    ("SparseReshape", Compute(reshape)),
    ("SparseFillEmptyRows", Pattern("[n,r] [n] [r] -> [?,r] [?] [?] [n]")),
    ("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad", Pattern("[n] -> [n] []")),
    ("SparseAdd SparseSlice", Pattern("_ _ [r] -> [?,r] [?] [r]")),
    ("SparseAddGrad", Pattern("_ [a,_] [b,_] -> [a] [b]")),
    ("SparseSliceGrad", Pattern("_ [n,_] -> [n]")),
    ("SparseSparseMaximum SparseSparseMinimum", Pattern("[_,r] -> [?,r] [?]")),
    ("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv SparseSoftmax", Pattern("[n,_] [n] -> [n]")),
    ("SparseConcat", Compute(concat)),
    ("SparseSplit", Compute(split)),
    ("SparseCross SparseCrossV2 SparseCrossHashed", Pattern("-> [?,2] [?] [2]")),
    (
        "SparseReduceSumSparse SparseReduceMaxSparse DeserializeSparse DeserializeManySparse \
         TakeManySparseFromTensorsMap DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput",
        Pattern("-> [?,?] [?] [?]"),
    ),
    ("DenseToDenseSetOperation DenseToSparseSetOperation", Compute(dense_set_operation)),
    ("SparseToSparseSetOperation", Pattern("_ _ [r] _ _ [r] -> [?,r] [?] [r]")),
    ("SetSize", Pattern("_ _ <*b,_> -> [*b]")),
    ("SerializeSparse", Pattern("-> [3]")),
    ("SerializeManySparse", Pattern("-> [?,3]")),
    ("AddSparseToTensorsMap", Pattern("-> []")),
    ("AddManySparseToTensorsMap", Pattern("-> [?]")),
    ("RaggedRange", Compute(range)),
    ("RaggedCross", Pattern("-> [?] [?]")),
    ("RaggedFillEmptyRows", Pattern("[n] [n] <r> -> [?] [?] [r] [n]")),
    ("RaggedGather", Compute(gather)),
    ("RaggedTensorToSparse", Compute(to_sparse)),
    ("RaggedTensorToTensor", Compute(to_dense)),
    ("RaggedTensorToVariant", Compute(to_variant)),
    ("RaggedTensorFromVariant", Compute(|cx| splits_and_values(cx, "output_ragged_rank", Fact::default()))),
];

/// Counts in attributes are backed by nothing in the file, so they are believed only up to this.
const MAX_COMPONENTS: i64 = 64;

pub fn count(cx: &Context<'_>, attr: &str) -> Option<usize> {
    usize::try_from(cx.node.attr_int(attr).filter(|&count| count <= MAX_COMPONENTS)?).ok()
}

/// The indices, values and dense shape of a sparse tensor.
pub fn components(entries: Num, rank: Num) -> [Fact; 3] {
    [Fact::new([entries, rank]), Fact::new([entries]), Fact::new([rank])]
}

/// The indices of `count` sparse tensors, then their values, then their dense shapes.
pub fn several(count: usize, rank: Num) -> impl Iterator<Item = Fact> {
    components(Unknown, rank).into_iter().flat_map(move |component| vec![component; count])
}

fn dense_product(cx: &Context<'_>) -> Option<Outputs> {
    let sparse = cx.numbers(2).filter(|shape| shape.len() == 2).unwrap_or(vec![Unknown; 2]);
    let columns = cx.ranked::<2>(3)?[usize::from(!cx.flag("adjoint_b")?)];
    cx.count(&[cx.length(1), columns]);
    Some(Fact::new([sparse[usize::from(cx.flag("adjoint_a")?)], columns]).into())
}

fn reshape(cx: &Context<'_>) -> Option<Outputs> {
    let mut outputs = apply("[n,_] _ [r] -> [n,r] [r]", cx)?;
    let sizes = cx.values(2).map(|sizes| sizes.into_iter().map(Num::size).collect());
    outputs.first[1] = outputs.first[1].shape_only().with_numbers(sizes);
    Some(outputs)
}

fn concat(cx: &Context<'_>) -> Option<Outputs> {
    let count = cx.inputs.len() / 3;
    let entries =
        (0..count).try_fold(Known(0), |sum, part| Some(sum + cx.equal(cx.length(part), cx.length(count + part))?))?;
    let rank = (0..count).try_fold(Unknown, |rank, part| {
        cx.equal(cx.equal(rank, cx.ranked::<2>(part)?[1])?, cx.length(2 * count + part))
    })?;
    Some(Outputs::from_iter(components(entries, rank)))
}

fn split(cx: &Context<'_>) -> Option<Outputs> {
    Some(several(count(cx, "num_split")?, cx.length(3)).collect())
}

fn dense_set_operation(cx: &Context<'_>) -> Option<Outputs> {
    let other = match cx.inputs.len() {
        2 => cx.dims(1).map_or(Unknown, |dims| dims.len().into()),
        _ => cx.length(3),
    };
    Some(Outputs::from_iter(components(Unknown, cx.dims(0).map_or(other, |dims| dims.len().into()))))
}

fn range(cx: &Context<'_>) -> Option<Outputs> {
    let are_scalars = (0..3).all(|index| cx.dims(index) == Some(&[]));
    let rows = (0..3).try_fold(Unknown, |rows, index| cx.equal(rows, cx.length(index)))?;
    let splits = Fact::new([if are_scalars { Known(1) } else { rows } + Known(1)]);
    Some(Outputs::from_iter([splits, Fact::of_rank(1)]))
}

fn splits_and_values(cx: &Context<'_>, ragged_rank: &str, values: Fact) -> Option<Outputs> {
    Some(vec![Fact::of_rank(1); count(cx, ragged_rank)?].into_iter().chain([values]).collect())
}

fn gather(cx: &Context<'_>) -> Option<Outputs> {
    let values = cx.dims(cx.inputs.len().checked_sub(2)?).and_then(|dims| dims.get(1..));
    splits_and_values(
        cx,
        "OUTPUT_RAGGED_RANK",
        values.map(|each| Fact::chained(&[&[Unknown], each])).unwrap_or_default(),
    )
}

fn to_sparse(cx: &Context<'_>) -> Option<Outputs> {
    let (values, splits) = cx.inputs.split_last()?;
    let rank = values.dims().map_or(Unknown, |dims| (dims.len() + splits.len()).into());
    Some(Outputs::from_iter(components(values.count(), rank)))
}

fn to_dense(cx: &Context<'_>) -> Option<Outputs> {
    let partitions = cx.node.attr_list("row_partition_types")?.s;
    let ragged_rank = partitions.iter().filter(|kind| &kind[..] != b"FIRST_DIM_SIZE").count();
    let each = cx.dims(1).and_then(|dims| dims.get(1..));
    let natural = each.map(|each| Fact::chained(&[&vec![Unknown; ragged_rank + 1], each]));
    Some(cx.same(&cx.spelled(0), &natural.unwrap_or_default())?.into())
}

fn to_variant(cx: &Context<'_>) -> Option<Outputs> {
    let rows = if cx.inputs.len() > 1 { cx.length(0) - Known(1) } else { cx.length(0) };
    Some(Fact::new(cx.flag("batched_input")?.then_some(rows)).into())
}
