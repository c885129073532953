//! Combining many elements into one: reductions, running totals, softmax, and adding runs into place.
//!
//! They are built on the loops of `binary`, so a reduction adds no code for each operator and compute type.

use num_traits::Float;

use super::binary::{self, Binary};
use super::broadcast::{broadcast_to, compute_dtype, unsupported_dtype};
use super::layout::marked_axes;
use super::unary::{self, Unary};
use crate::error::{Error, Result};
use crate::run::array::{Array, Complex64, Layout, Scalar, for_each_row};
use crate::tensor::{DType, Number};

/// A row is reduced into this many partial results, which are then combined in pairs. That is fast, and it keeps the
/// rounding error of a long sum small.
const PARTIALS: usize = 256;
/// Down a column there are no partial results, so more `f32` terms than this are added in double precision.
const MAX_SINGLE_TERMS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Mean,
    Product,
    /// Of bools, whether any holds.
    Max,
    /// Of bools, whether all hold.
    Min,
}

impl Reduction {
    pub fn function(self) -> Binary {
        match self {
            Self::Sum | Self::Mean => binary::ADD,
            Self::Product => binary::MULTIPLY,
            Self::Max => binary::MAXIMUM,
            Self::Min => binary::MINIMUM,
        }
    }

    /// The result for no elements, as a scalar.
    pub fn identity(self, dtype: DType) -> Result<Array> {
        let unused_bits = 64 - 8 * dtype.width().unwrap_or(8).min(8);
        match (self, dtype.number()) {
            (Self::Sum | Self::Mean, _) | (Self::Max, Number::Unsigned | Number::Bool) => Array::scalar(0i64),
            (Self::Product, _) => Array::scalar(1i64),
            (Self::Max, Number::Signed) => Array::scalar(i64::MIN >> unused_bits),
            (Self::Min, Number::Signed) => Array::scalar(i64::MAX >> unused_bits),
            (Self::Min, Number::Unsigned | Number::Bool) => Array::scalar(u64::MAX),
            (Self::Max, _) => Array::scalar(f64::NEG_INFINITY),
            (Self::Min, _) => Array::scalar(f64::INFINITY),
        }?
        .cast(dtype)
    }
}

pub fn reduce(array: Array, reduction: Reduction, axes: &[i64], keeps_dims: bool) -> Result<Array> {
    let (dtype, marked) = (array.dtype(), marked_axes(&array, axes)?);
    let sizes =
        |reduced: bool| array.dims().iter().zip(&marked).filter(move |(_, mark)| **mark == reduced).map(|it| *it.0);
    let (terms, left): (usize, Vec<_>) = (sizes(true).product(), sizes(false).collect());
    let kept: Vec<_> = array.dims().iter().zip(&marked).map(|(&size, &mark)| if mark { 1 } else { size }).collect();
    let is_long_sum = matches!(reduction, Reduction::Sum | Reduction::Mean) && terms > MAX_SINGLE_TERMS;
    let wide = match compute_dtype(dtype)? {
        DType::Float32 if is_long_sum && marked.last() == Some(&false) => DType::Float64,
        wide => wide,
    };
    let array = array.cast(wide)?;
    let mut result = broadcast_to(reduction.identity(dtype)?.cast(wide)?, &kept)?;
    let function = reduction.function();
    match (wide, function.single) {
        (DType::Float32, Some(each)) => {
            fold(result.slice_mut::<f32>()?, array.slice()?, [&kept, array.dims()], 1, &each)
        }
        _ => {
            let (each, width) = function.on_bytes(wide)?;
            fold(result.bytes_mut()?, array.bytes(), [&kept, array.dims()], width, &*each);
        }
    }
    if reduction == Reduction::Mean && (terms > 0 || dtype.number() == Number::Float) {
        result = binary::DIVIDE.apply(result, Array::scalar(terms as i64)?.cast(wide)?)?;
    }
    result.cast(dtype)?.reshaped(if keeps_dims { &kept } else { &left })
}

/// `dims` are those of `out` and of `values`, in which an element takes `width` items.
fn fold<T: Scalar>(out: &mut [T], values: &[T], dims: [&[usize]; 2], width: usize, each: &dyn Fn(&mut [T], &[T])) {
    let layouts = [&Layout::broadcast(dims[0], dims[1].len()), &Layout::dense(dims[1])];
    // Its type is the widest, so that it is aligned for all.
    let mut room = [Complex64::ZERO; PARTIALS];
    let partials = &mut bytemuck::cast_slice_mut::<_, T>(&mut room)[..PARTIALS * width];
    for_each_row(dims[1], layouts, &mut |[to, from], length, [stride, _]| {
        let (out, row) = (&mut out[to * width..], &values[from * width..][..length * width]);
        if stride != 0 {
            return each(&mut out[..row.len()], row);
        }
        let mut count = length.min(PARTIALS);
        let (first, rest) = row.split_at(count * width);
        partials[..first.len()].copy_from_slice(first);
        rest.chunks(PARTIALS * width).for_each(|chunk| each(&mut partials[..chunk.len()], chunk));
        while count > 1 {
            let half = count.div_ceil(2);
            let (kept, folded) = partials[..count * width].split_at_mut(half * width);
            each(&mut kept[..folded.len()], folded);
            count = half;
        }
        each(&mut out[..width], partials);
    });
}

/// Combines runs of `length` elements of `source` into `target`. Each pair says where a run starts in the two.
pub fn combine_runs(
    function: Binary,
    target: Array,
    source: Array,
    length: usize,
    starts: &mut dyn Iterator<Item = (usize, usize)>,
) -> Result<Array> {
    let (dtype, wide) = (target.dtype(), compute_dtype(target.dtype())?);
    source.require_dtype(dtype)?;
    let (mut target, source) = (target.cast(wide)?, source.cast(wide)?);
    let (each, width) = function.on_bytes(wide)?;
    let (out, values, run) =
        (target.bytes_mut()?, source.bytes(), |start: usize| start * width..(start + length) * width);
    for (to, from) in starts.filter(|_| length > 0) {
        let runs = out.get_mut(run(to)).zip(values.get(run(from)));
        runs.map(|(out, run)| each(out, run)).ok_or_else(|| Error::new("the updates do not suit the indices"))?;
    }
    target.cast(dtype)
}

/// Running totals along an axis. An `exclusive` total leaves its own element out.
pub fn cumulate(array: Array, reduction: Reduction, axis: i64, exclusive: bool, reverse: bool) -> Result<Array> {
    let (dtype, wide, [_, size, inner]) =
        (array.dtype(), compute_dtype(array.dtype())?, array.around(array.axis(axis)?));
    let (mut array, (each, width)) = (array.cast(wide)?, reduction.function().on_bytes(wide)?);
    let start = broadcast_to(reduction.identity(dtype)?.cast(wide)?, &[inner])?;
    let (mut totals, start, length) = (start.clone(), start.bytes(), inner * width);
    let (totals, mut before) = (totals.bytes_mut()?, start.to_vec());
    for plane in array.bytes_mut()?.chunks_exact_mut((size * length).max(1)) {
        totals.copy_from_slice(start);
        for step in 0..size {
            let row = &mut plane[if reverse { size - 1 - step } else { step } * length..][..length];
            before.copy_from_slice(totals);
            each(totals, row);
            row.copy_from_slice(if exclusive { &before } else { totals });
        }
    }
    array.cast(dtype)
}

/// Along the last axis.
pub fn softmax(array: Array) -> Result<Array> {
    normalise(array, false)
}

pub fn log_softmax(array: Array) -> Result<Array> {
    normalise(array, true)
}

fn normalise(array: Array, takes_log: bool) -> Result<Array> {
    let (dtype, wide) = (array.dtype(), compute_dtype(array.dtype())?);
    let (mut array, Unary { single, double, .. }) = (array.cast(wide)?, unary::EXP);
    let (_, [length]) = array.last_dims()?;
    match (wide, single, double) {
        (DType::Float32, Some(exp), _) => normalise_rows(array.slice_mut()?, length, exp, takes_log),
        (DType::Float64, _, Some(exp)) => normalise_rows(array.slice_mut()?, length, exp, takes_log),
        _ => return Err(unsupported_dtype(dtype)),
    }
    array.cast(dtype)
}

fn normalise_rows<T: Scalar + Float>(values: &mut [T], length: usize, exp: fn(&mut [T]), takes_log: bool) {
    let mut powers = Vec::new();
    for row in values.chunks_exact_mut(length.max(1)) {
        let largest = row.iter().copied().fold(T::neg_infinity(), T::max);
        row.iter_mut().for_each(|value| *value = *value - largest);
        row.clone_into(&mut powers);
        exp(&mut powers);
        let total = T::from_real(powers.iter().map(|power| power.real()).sum());
        if takes_log {
            let shift = total.ln();
            row.iter_mut().for_each(|value| *value = *value - shift);
        } else {
            row.iter_mut().zip(&powers).for_each(|(value, &power)| *value = power / total);
        }
    }
}
