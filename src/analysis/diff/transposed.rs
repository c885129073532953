//! Finding that one weight is another with its axes in a new order, as converters leave them.
//!
//! TFLite stores a `[3, 3, 16, 32]` filter as `[32, 3, 3, 16]`, under another name and perhaps quantised. Each order of
//! axes that gives the right sizes is tried on a few elements, and the closest wins if it is close enough.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::tensor::{Element, Storage, Tensor, Values, View};

const MAX_RANK: usize = 5;
const SAMPLED: u64 = 48;
/// The power of the difference, as a share of the values' variance. Four bits a weight stay within it.
const MOST_UNLIKE: f64 = 0.02;

/// A weight's real values, and its sizes without those of 1.
pub(super) struct Weight {
    values: Values,
    dims: Vec<u64>,
}

/// For each axis of the old weight, its size and the distance between its elements in the new one.
pub(super) type Axes = Vec<(u64, u64)>;

impl Weight {
    pub fn of(tensor: &Tensor) -> Option<Self> {
        let values = tensor.dequantized().as_ref().unwrap_or(tensor).values().ok()?;
        let dims: Vec<_> = tensor.dims.iter().copied().filter(|&size| size != 1).collect();
        (values.dtype().is_real() && values.count() > 1 && dims.len() <= MAX_RANK).then_some(Self { values, dims })
    }

    /// How far `new`, which has as many elements, is from this in the best order of its axes, if that is near.
    pub fn likeness(&self, new: &Self) -> Option<(f64, Axes)> {
        // A depthwise filter only has its last two axes joined.
        let unmoved = Some(vec![(self.values.count(), 1)]);
        // The kernel of an einsum becomes a matrix, which is then transposed.
        let as_matrix =
            if let [rows, columns] = new.dims[..] { Some(vec![(columns, 1), (rows, columns)]) } else { None };
        let choices = unmoved.into_iter().chain(as_matrix).chain(orders(&self.dims, &new.dims));
        let measured = choices.map(|axes| (self.unlikeness(new, &axes), axes));
        measured.filter(|found| found.0 < MOST_UNLIKE).min_by(|one, other| one.0.total_cmp(&other.0))
    }

    fn unlikeness(&self, new: &Self, axes: &Axes) -> f64 {
        let (count, mut sum, mut signal, mut noise) = (self.values.count(), 0.0, 0.0, 0.0);
        // A large prime stride visits all axes, where an even one would keep to a few places.
        for index in (0..count.min(SAMPLED)).map(|nth| nth * 2_147_483_647 % count) {
            let [ours, theirs] =
                [self.values.get(index), new.values.get(moved(index, axes))].map(|it| it.real().unwrap_or(f64::NAN));
            (sum, signal, noise) = (sum + ours, signal + ours * ours, noise + (ours - theirs) * (ours - theirs));
        }
        // Against the spread, since all of a normalisation's scales are near 1.
        noise / (signal - sum * sum / count.min(SAMPLED) as f64).max(0.0)
    }
}

/// Every way to give each of the `old` sizes an axis of `new` that has it.
fn orders(old: &[u64], new: &[u64]) -> Vec<Axes> {
    let mut orders: Vec<Vec<usize>> = Vec::from_iter((old.len() == new.len()).then(Vec::new));
    for &size in old {
        let longer = |order: &Vec<usize>| -> Vec<Vec<usize>> {
            let free = (0..new.len()).filter(|axis| new[*axis] == size && !order.contains(axis));
            free.map(|axis| [&order[..], &[axis]].concat()).collect()
        };
        orders = orders.iter().flat_map(longer).collect();
    }
    let axis = |axis: usize| (new[axis], new[axis + 1..].iter().product());
    orders.into_iter().map(|order| order.into_iter().map(axis).collect()).collect()
}

/// Where the old weight's element lies in the new one.
fn moved(mut index: u64, axes: &Axes) -> u64 {
    let mut offset = 0;
    for &(size, stride) in axes.iter().rev() {
        (offset, index) = (offset + index % size * stride, index / size);
    }
    offset
}

/// The new weight's real values, in the old one's shape.
pub(super) fn restored(new: &Weight, axes: Axes, old_dims: &[u64]) -> Tensor {
    let view = Arc::new(Restored { source: new.values.clone(), axes });
    Tensor::new(new.values.dtype(), old_dims.to_vec(), move || Ok(Storage::View(view.clone())))
}

struct Restored {
    source: Values,
    axes: Axes,
}

impl View for Restored {
    fn get(&self, index: u64) -> Element {
        self.source.get(moved(index, &self.axes))
    }

    fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let mut buffer = Vec::new();
        for index in range.map(|index| moved(index, &self.axes)) {
            out.extend_from_slice(self.source.bytes_of(index..index + 1, &mut buffer));
        }
    }

    fn verify(&self) -> Result<()> {
        self.source.verify()
    }

    fn stored_count(&self) -> u64 {
        self.source.stored_count()
    }
}
