//! NumPy's broadcasting, and the few types that arithmetic is done in.

use crate::error::{Error, Result};
use crate::run::array::{Array, Layout};
use crate::run::memory;
use crate::tensor::{DType, Number};

/// The dtype in which arithmetic on `dtype` is done: `f32`, `f64`, `i64`, `u64` or `Complex64`. Narrower integers wrap
/// around when they are cast back, as they would have on the way.
pub fn compute_dtype(dtype: DType) -> Result<DType> {
    match (dtype, dtype.number()) {
        (DType::Float32 | DType::Float16 | DType::Bfloat16, _) => Ok(DType::Float32),
        (DType::Float64 | DType::Uint64, _) => Ok(dtype),
        (_, Number::Complex) => Ok(DType::Complex128),
        (DType::Int4 | DType::Uint4 | DType::Int2 | DType::Uint2, _) | (_, Number::Float | Number::Other) => {
            Err(unsupported_dtype(dtype))
        }
        (_, Number::Signed | Number::Unsigned | Number::Bool) => Ok(DType::Int64),
    }
}

pub fn unsupported_dtype(dtype: DType) -> Error {
    Error::unsupported(format!("the dtype {dtype} is not supported"))
}

/// The shape that both broadcast to.
pub fn common_dims(first: &[usize], second: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if first.len() >= second.len() { (first, second) } else { (second, first) };
    let mut dims = long.to_vec();
    for (size, &other) in dims.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return Err(Error::new(format!("the shapes {first:?} and {second:?} cannot be broadcast together")));
        }
    }
    memory::count(&dims)?;
    Ok(dims)
}

pub fn broadcast_to(array: Array, dims: &[usize]) -> Result<Array> {
    if common_dims(array.dims(), dims)? != dims {
        return Err(Error::new(format!("{array} cannot be broadcast to {dims:?}")));
    }
    if memory::count(dims)? == array.count() {
        return array.reshaped(dims);
    }
    array.pick(dims, &Layout::broadcast(array.dims(), dims.len()))
}

/// `then` where `condition` holds and `otherwise` elsewhere, with all three broadcast together.
pub fn select(condition: Array, then: Array, otherwise: Array) -> Result<Array> {
    let dims = common_dims(&common_dims(then.dims(), otherwise.dims())?, condition.dims())?;
    then.require_dtype(otherwise.dtype())?;
    if condition.count() == 1 {
        return broadcast_to(if condition.flag()? { then } else { otherwise }, &dims);
    }
    let (condition, then) = (broadcast_to(condition, &dims)?, broadcast_to(then, &dims)?);
    let mut chosen = broadcast_to(otherwise, &dims)?;
    let mut places = condition.flags()?.iter().enumerate().filter(|(_, flag)| **flag != 0).map(|(at, _)| (at, at));
    chosen.copy_runs(&then, 1, &mut places)?;
    Ok(chosen)
}
