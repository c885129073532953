//! Variables, optimizers, savers, summaries and input pipelines.

use super::elementwise::unchanged;
use super::generators::shape_of;
use super::prelude::*;
use crate::analysis::variables::Part;
use crate::tensor::{Element, Shape};

/// A handle is compared with others at every node that passes it on.
const MAX_HELD: usize = 256;
/// More than the longest specification of a slice.
const MAX_SLICE_BYTES: usize = 512;

pub const RULES: Table = &[
    // Their shapes are among those that the file states.
    ("Variable VariableV2", Compute(|_| None)),
    ("TemporaryVariable", Compute(|cx| Some(cx.attr_shape("shape").into()))),
    ("VarHandleOp", Compute(|cx| handle(cx, vec![cx.attr_shape("shape")]))),
    ("ReadVariableOp _ReadVariablesOp", Compute(|cx| Some((0..cx.inputs.len()).map(|at| variable(cx, at)).collect()))),
    ("VariableShape", Compute(|cx| Some(shape_of(&variable(cx, 0)).into()))),
    ("Assign", Compute(assign)),
    ("AssignAdd AssignSub", Pattern("[*a] [*a] -> [*a]")),
    (
        "ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdagradDA ApplyAdagradV2 ApplyAdam ApplyAddSign \
         ApplyCenteredRMSProp ApplyFtrl ApplyFtrlV2 ApplyMomentum ApplyPowerSign ApplyProximalAdagrad ApplyRMSProp \
         SparseApplyAdadelta SparseApplyAdagrad SparseApplyAdagradDA SparseApplyAdagradV2 SparseApplyCenteredRMSProp \
         SparseApplyFtrl SparseApplyFtrlV2 SparseApplyMomentum SparseApplyProximalAdagrad SparseApplyRMSProp",
        Pattern("[*a] [*a] -> [*a]"),
    ),
    ("ApplyGradientDescent", Pattern("[*a] _ [*a] -> [*a]")),
    (
        "ApplyProximalGradientDescent SparseApplyProximalGradientDescent DestroyTemporaryVariable StridedSliceAssign \
         ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMax ScatterMin ScatterUpdate ScatterNdAdd ScatterNdSub \
         ScatterNdMax ScatterNdMin ScatterNdUpdate",
        Compute(unchanged),
    ),
    ("IsVariableInitialized VarIsInitializedOp CountUpTo ResourceCountUpTo MutexLock", Pattern("-> []")),
    ("RestoreV2 RestoreSlice", Compute(restore)),
    (
        "ScalarSummary HistogramSummary ImageSummary AudioSummary AudioSummaryV2 TensorSummary TensorSummaryV2 \
         MergeSummary StatsAggregatorSummary",
        Pattern("-> []"),
    ),
    (
        "FIFOQueue FIFOQueueV2 PaddingFIFOQueue PaddingFIFOQueueV2 RandomShuffleQueue RandomShuffleQueueV2",
        Compute(|cx| handle(cx, cx.attr_shapes("shapes").unwrap_or_default())),
    ),
    (
        "PriorityQueue Barrier Stack ConditionalAccumulator SparseConditionalAccumulator FixedLengthRecordReader \
         IdentityReader LMDBReader TFRecordReader TextLineReader WholeFileReader",
        Compute(|cx| handle(cx, Vec::new())),
    ),
    ("QueueDequeue QueueDequeueV2", Rule::Input(|cx| dequeue(cx, &[]))),
    ("QueueDequeueMany QueueDequeueManyV2", Rule::Input(|cx| dequeue(cx, &[cx.number(1)]))),
    ("QueueDequeueUpTo QueueDequeueUpToV2", Rule::Input(|cx| dequeue(cx, &[Unknown]))),
    (
        "IteratorGetNext IteratorGetNextSync MultiDeviceIteratorGetNextFromShard OptionalGetValue \
         DatasetToSingleElement",
        Rule::Input(|cx| Some(Outputs::from_iter(cx.attr_shapes("output_shapes")?))),
    ),
    (
        "QueueSize QueueSizeV2 QueueIsClosed QueueIsClosedV2 ReaderRead ReaderReadV2 ReaderNumRecordsProduced \
         ReaderNumRecordsProducedV2 ReaderNumWorkUnitsCompleted ReaderNumWorkUnitsCompletedV2 ReaderSerializeState \
         ReaderSerializeStateV2 IteratorToStringHandle IteratorGetNextAsOptional OptionalFromValue OptionalNone \
         OptionalHasValue AnonymousIteratorV2 AnonymousMemoryCache AnonymousSeedGenerator AnonymousRandomSeedGenerator \
         MultiDeviceIteratorInit MultiDeviceIteratorToStringHandle DatasetCardinality DatasetToGraph DatasetToGraphV2 \
         StageSize MapSize BarrierReadySize BarrierIncompleteSize AccumulatorNumAccumulated",
        Pattern("-> [] ..."),
    ),
    ("ReaderReadUpTo ReaderReadUpToV2", Pattern("-> [?] [?]")),
    ("LoadAndRemapMatrix", Pattern("-> [@num_rows,@num_cols]")),
    ("GenerateVocabRemapping", Pattern("-> [@num_new_vocab] []")),
    ("BoostedTreesPredict", Pattern("-> [?,@logits_dimension]")),
    (
        "BoostedTreesBucketize",
        Compute(|cx| Some(cx.inputs[..cx.inputs.len() / 2].iter().map(|x| x.shape_only()).collect())),
    ),
    ("RecordInput", Pattern("-> [@batch_size]")),
];

/// A resource is a scalar. The handles that came before resources are two strings.
pub fn handle(cx: &Context<'_>, mut held: Vec<Fact>) -> Option<Outputs> {
    let is_old = cx.node.op_def()?.output_arg.first()?.is_ref;
    held.truncate(MAX_HELD);
    Some(Fact::new(is_old.then_some(Known(2))).with_content(Content::Holds(held.into())).into())
}

fn variable(cx: &Context<'_>, index: usize) -> Fact {
    cx.held(index).and_then(<[Fact]>::first).cloned().unwrap_or_default()
}

fn assign(cx: &Context<'_>) -> Option<Outputs> {
    Some(if cx.flag("validate_shape")? { cx.same(cx.input(0), cx.input(1))? } else { cx.input(1).shape_only() }.into())
}

fn dequeue(cx: &Context<'_>, outer: &[Num]) -> Option<Outputs> {
    let batched = |shape: &Fact| shape.dims().map(|dims| Fact::chained(&[outer, dims])).unwrap_or_default();
    Some(cx.held(0)?.iter().take(cx.type_count("component_types")?).map(batched).collect())
}

/// A part of a partitioned variable has the shape that its specification gives.
fn restore(cx: &Context<'_>) -> Option<Outputs> {
    let (source, count) = (cx.node.input(2)?.node, cx.type_count("dtypes").unwrap_or(1));
    let specs = source.constant()?.ok().filter(|_| source.encoded().len() <= MAX_SLICE_BYTES * (count + 1))?;
    let shape = |spec| {
        let Element::String(spec) = spec else { return None };
        Some(Fact::from(&Shape::of_sizes(&Part::parse(str::from_utf8(&spec).ok()?)?.sizes)))
    };
    Some(specs.values().ok()?.iter().take(count).map(|spec| shape(spec).unwrap_or_default()).collect())
}
