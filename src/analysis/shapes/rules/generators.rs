//! Ops that make a tensor from a description, or describe one.

use super::elementwise::held_as;
use super::prelude::*;
use crate::model::Node;
use crate::tensor::{DType, Tensor};

/// A few real numbers may be a scale for a size. More are weights.
const MAX_REALS: usize = 4;
/// More than a small constant can need, even with a long name and a record of where it was made.
const MAX_CONSTANT_BYTES: usize = 1 << 14;

pub const RULES: Table = &[
    ("Const HostConst", Rule::Constant),
    ("Shape ShapeN", Compute(|cx| Some(cx.inputs.iter().map(|input| shape_of(input)).collect()))),
    ("Size", Compute(|cx| Some(Fact::number(cx.input(0).count()).into()))),
    ("Rank", Compute(|cx| Some(Fact::number(cx.dims(0).map_or(Unknown, |dims| dims.len().into())).into()))),
    ("Fill", Compute(fill)),
    ("Range", Compute(range)),
    ("LinSpace", Pattern("_ _ <n> -> [n]")),
    ("OneHot", Compute(one_hot)),
    ("BroadcastArgs", Compute(|cx| Some(Outputs::from(broadcast_args(cx).unwrap_or_else(|| Fact::of_rank(1)))))),
    ("BroadcastGradientArgs", Compute(|cx| stretched_axes(cx).or_else(|| Some(Outputs::all(Fact::of_rank(1)))))),
    (
        "Empty RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal ParameterizedTruncatedNormal \
         NonDeterministicInts StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformInt \
         StatelessRandomUniformIntV2 StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 \
         StatelessRandomNormal StatelessRandomNormalV2 StatelessTruncatedNormal StatelessTruncatedNormalV2 \
         StatelessParameterizedTruncatedNormal StatelessRandomBinomial StatelessRandomGammaV2 StatelessRandomGammaV3 \
         StatelessRandomPoisson",
        Pattern("<*s> -> [*s]"),
    ),
    (
        "StatefulUniform StatefulUniformInt StatefulUniformFullInt StatefulStandardNormalV2 StatefulTruncatedNormal \
         StatefulRandomBinomial",
        Pattern("_ _ <*s> -> [*s]"),
    ),
    ("RandomGamma RandomPoisson RandomPoissonV2", Pattern("<*s> [*a] -> [*s,*a]")),
    ("Multinomial StatelessMultinomial", Pattern("[b,_] <n> -> [b,n]")),
    ("RandomShuffle StatelessShuffle", Pattern("[*a] -> [*a]")),
    ("StatelessRandomGetKeyCounter", Pattern("-> [1] [2]")),
    ("StatelessRandomGetKeyCounterAlg", Pattern("-> [1] [2] []")),
    ("StatelessRandomGetAlg", Pattern("-> []")),
    ("RngReadAndSkip", Pattern("-> [3]")),
    (
        "AllCandidateSampler FixedUnigramCandidateSampler LearnedUnigramCandidateSampler LogUniformCandidateSampler \
         ThreadUnsafeUnigramCandidateSampler UniformCandidateSampler",
        Pattern("[b,_] -> [@num_sampled] [b,@num_true] [@num_sampled]"),
    ),
    ("ComputeAccidentalHits", Pattern("-> [?] [?] [?]")),
];

pub fn constant(node: Node<'_>) -> Option<Fact> {
    let tensor = node.constant()?.ok()?;
    Some(if node.encoded().len() > MAX_CONSTANT_BYTES { Fact::from(&tensor.shape()) } else { small_values(&tensor) })
}

/// Reads the values only if they are few and of a kind that sizes are computed from.
pub fn small_values(tensor: &Tensor) -> Fact {
    let fact = Fact::from(&tensor.shape());
    let is_wanted = |count: usize| match tensor.dtype {
        DType::Int32 | DType::Int64 | DType::Bool => true,
        DType::Float32 | DType::Float64 => count <= MAX_REALS,
        _ => false,
    };
    if !fact.small_count().is_some_and(is_wanted) {
        return fact;
    }
    let number = |element: crate::tensor::Element| match element.integer() {
        Some(integer) => Known(integer),
        None => element.real().map_or(Unknown, Num::real),
    };
    fact.with_numbers(tensor.values().ok().map(|values| values.iter().map(number).collect()))
}

pub fn shape_of(tensor: &Fact) -> Fact {
    tensor.dims().map_or_else(|| Fact::of_rank(1), |dims| Fact::vector(dims.to_vec()))
}

fn fill(cx: &Context<'_>) -> Option<Outputs> {
    let filled = Fact::new(cx.numbers(0)?);
    let numbers = filled.small_count().map(|count| vec![cx.number(1); count]);
    Some(filled.with_numbers(numbers).into())
}

fn range(cx: &Context<'_>) -> Option<Outputs> {
    let (start, limit, step) = (cx.number(0), cx.number(1), cx.number(2));
    let length = match step {
        Known(1..) => (limit - start).ceil_div(step),
        Known(_) => (start - limit).ceil_div(Known(0) - step),
        _ => real_range_length(start, limit, step).into(),
    };
    let range = Fact::new([length]);
    let numbers = range.small_count().map(|count| {
        let at = |index: usize| if step.known().is_some() { start + step * index.into() } else { Unknown };
        (0..count).map(at).collect()
    });
    Some(range.with_numbers(numbers).into())
}

/// Versions of TensorFlow round in different precisions, so the length is known only where those agree.
fn real_range_length(start: Num, limit: Num, step: Num) -> Option<i64> {
    let (start, limit, step) = (start.as_real()?, limit.as_real()?, step.as_real()?);
    let (wide, narrow) = (((limit - start) / step).ceil(), ((limit as f32 - start as f32) / step as f32).ceil());
    held_as(Num::real(wide), DType::Int64).known().filter(|_| wide == f64::from(narrow))
}

fn one_hot(cx: &Context<'_>) -> Option<Outputs> {
    let mut dims = cx.dims(0)?.to_vec();
    dims.insert(cx.axis(cx.node.attr_int("axis")?, dims.len() + 1)?, cx.number(1));
    Some(Fact::new(dims).into())
}

fn broadcast_args(cx: &Context<'_>) -> Option<Fact> {
    Some(Fact::vector(cx.broadcast(cx.spelled(0).dims()?, cx.spelled(1).dims()?)?))
}

/// For each of two shapes, the axes along which a gradient must be summed to undo broadcasting.
fn stretched_axes(cx: &Context<'_>) -> Option<Outputs> {
    let shapes = [cx.ints(0)?, cx.ints(1)?];
    let rank = shapes[0].len().max(shapes[1].len());
    let axes = |shape: &Vec<i64>| {
        let padded = std::iter::repeat_n(1, rank - shape.len()).chain(shape.iter().copied());
        Fact::vector(padded.enumerate().filter(|&(_, size)| size == 1).map(|(axis, _)| axis.into()).collect())
    };
    // Whether an axis of size 1 in both is listed depends on the version and on the other axes.
    let padded_one = |shape: &Vec<i64>, back: usize| shape.len().checked_sub(back).is_none_or(|axis| shape[axis] == 1);
    let is_plain = (1..=rank).all(|back| !shapes.iter().all(|shape| padded_one(shape, back)));
    is_plain.then(|| shapes.iter().map(axes).collect())
}
