//! An SVDF keeps the last few values of each of its features, and filters them along time.

use super::binary::MULTIPLY;
use super::layout;
use super::reduce::{Reduction, reduce};
use crate::error::Result;
use crate::run::array::Array;

/// Drops the oldest step of `memory`, and adds `features` as the newest. Both have a row for each example.
pub fn remember(memory: &Array, features: Array) -> Result<Array> {
    let [batch, filters] = features.dims_of_rank()?.map(|size| size as i64);
    let mut parts = layout::split(&layout::reshape(memory.clone(), &[batch, filters, -1])?, 2, &[1, -1])?.split_off(1);
    parts.push(layout::expand_dims(features, 2)?);
    layout::concat(parts, 2)?.reshaped(memory.dims())
}

/// Each unit is the sum of `rank` filters.
pub fn filter(memory: &Array, weights: &Array, rank: Option<i64>) -> Result<Array> {
    let ([batch, _], [filters, steps]) = (memory.dims_of_rank()?, weights.dims_of_rank()?);
    let products = MULTIPLY.apply(memory.clone().reshaped(&[batch, filters, steps])?, weights.clone())?;
    let grouped = layout::reshape(products, &[batch as i64, -1, rank.unwrap_or(1), steps as i64])?;
    reduce(grouped, Reduction::Sum, &[2, 3], false)
}
