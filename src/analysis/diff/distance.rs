//! How far apart the values of two tensors of one shape are.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::Result;
use crate::progress::Progress;
use crate::tensor::{DType, Element, Storage, Tensor, Values};

/// How many elements are compared at a time.
const BLOCK: u64 = 1 << 14;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Distance {
    /// How many elements differ. NaN equals NaN, and zero equals minus zero.
    pub differing: u64,
    /// The largest absolute difference. It is infinite where only one side is finite, and for unequal strings.
    pub largest: f64,
    /// The row-major index of the first element that differs by that much.
    pub index: u64,
}

impl Distance {
    fn add(&mut self, index: u64, gap: f64) {
        *self = self.then(Self { differing: u64::from(gap > 0.0), largest: gap, index });
    }

    /// Together with that of `later` elements.
    fn then(self, later: Self) -> Self {
        Self { differing: self.differing + later.differing, ..if later.largest > self.largest { later } else { self } }
    }
}

pub(super) fn are_equal(old: &Tensor, new: &Tensor, progress: &Progress) -> bool {
    (old.dtype, &old.dims) == (new.dtype, &new.dims)
        && between(old, new, progress).is_ok_and(|distance| distance.differing == 0)
}

/// Reads both in full, and fails if a checksum does. Quantised tensors are compared by the numbers they stand for.
pub(super) fn between(old: &Tensor, new: &Tensor, progress: &Progress) -> Result<Distance> {
    let read = |tensor: &Tensor| {
        let values = tensor.dequantized().as_ref().unwrap_or(tensor).values()?;
        values.verify().map(|()| values)
    };
    let (old, new) = rayon::join(|| read(old), || read(new));
    let (old, new) = (old?, new?);
    let (count, repeats) =
        (old.count(), |side: &Values| matches!(side.storage(), Storage::Leading(_) | Storage::Strings(_)));
    let distinct = match repeats(&old) && repeats(&new) {
        true => count.min(old.stored_count().max(new.stored_count()) + 1),
        false => old.limit_expansion(count).or(new.limit_expansion(count)).map(|()| count)?,
    };
    let blocks = (0..distinct.div_ceil(BLOCK) as usize).into_par_iter().map(|block| {
        let range = block as u64 * BLOCK..distinct.min((block as u64 + 1) * BLOCK);
        progress.advance(range.end - range.start).map(|()| within(&old, &new, range))
    });
    let mut distance = blocks.try_reduce(Distance::default, |earlier, later| Ok(earlier.then(later)))?;
    if distinct < count && gap(&old.get(distinct), &new.get(distinct)) > 0.0 {
        distance.differing += count - distinct;
    }
    progress.advance(count - distinct).map(|()| distance)
}

fn within(old: &Values, new: &Values, range: Range<u64>) -> Distance {
    let mut distance = Distance::default();
    let Some((our_width, their_width)) = old.dtype().width().zip(new.dtype().width()) else {
        range.for_each(|index| distance.add(index, gap(&old.get(index), &new.get(index))));
        return distance;
    };
    let (mut our_buffer, mut their_buffer) = (Vec::new(), Vec::new());
    let (ours, theirs) = (old.bytes_of(range.clone(), &mut our_buffer), new.bytes_of(range.clone(), &mut their_buffer));
    match (old.dtype(), new.dtype()) {
        (one, other) if one == other && ours == theirs => {}
        (DType::Float32, DType::Float32) => {
            let number = |bytes: &[u8; 4]| f64::from(f32::from_le_bytes(*bytes));
            for (index, (ours, theirs)) in range.zip(ours.as_chunks().0.iter().zip(theirs.as_chunks().0)) {
                distance.add(index, real_gap(number(ours), number(theirs)));
            }
        }
        (one, other) => {
            for (index, (ours, theirs)) in range.zip(ours.chunks(our_width).zip(theirs.chunks(their_width))) {
                distance.add(index, gap(&Element::decode(one, ours), &Element::decode(other, theirs)));
            }
        }
    }
    distance
}

fn real_gap(old: f64, new: f64) -> f64 {
    match (old - new).abs() {
        gap if !gap.is_nan() => gap,
        _ if old == new || (old.is_nan() && new.is_nan()) => 0.0,
        _ => f64::INFINITY,
    }
}

fn gap(old: &Element, new: &Element) -> f64 {
    let whole = |element: &Element| match *element {
        Element::Unsigned(number) => Some(i128::from(number)),
        _ => element.integer().map(i128::from),
    };
    let parts = |element: &Element| match *element {
        Element::Complex64(re, im) => Some((re.into(), im.into())),
        Element::Complex128(re, im) => Some((re, im)),
        _ => element.real().map(|real| (real, 0.0)),
    };
    match (whole(old).zip(whole(new)), parts(old).zip(parts(new))) {
        (Some((old, new)), _) => old.abs_diff(new) as f64,
        (_, Some((old, new))) => real_gap(old.0, new.0).hypot(real_gap(old.1, new.1)),
        _ if old == new => 0.0,
        _ => f64::INFINITY,
    }
}
