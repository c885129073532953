//! The list of a model's weights: how large each is, its statistics, and the orders in which people want them.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::Analysis;
use super::parameters::{Entry, stored_tensors};
use crate::error::Result;
use crate::model::{Model, OBJECT_KEY_SUFFIX, natural_order};
use crate::progress::Progress;
use crate::sorting::Arrange;
use crate::tensor::{DType, Statistics, Tensor};

/// A tensor's statistics, none if its elements are not real numbers, or why it cannot be read.
pub type Measured = Result<Option<Statistics>>;

pub struct Inventory {
    pub entries: Vec<Entry>,
    /// The bytes of each entry.
    pub sizes: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// Largest first
    Size,
    /// With numbers in the order of their values
    Name,
    /// By greatest absolute value, after those that hold NaN or infinity
    Magnitude,
}

impl Entry {
    /// The variable behind the key of an object checkpoint, since a key such as `variables/260` says little.
    pub fn variable<'a>(&self, model: &'a Model) -> Option<&'a str> {
        let node = model.node(self.node.filter(|_| self.name.ends_with(OBJECT_KEY_SUFFIX))?);
        Some(node.name()).filter(|name| *name != self.name)
    }

    /// The name by which people know it.
    pub fn label<'a>(&'a self, model: &'a Model) -> &'a str {
        self.variable(model).or(self.name.strip_suffix(OBJECT_KEY_SUFFIX)).unwrap_or(&self.name)
    }
}

impl Inventory {
    /// The parameters, or with `all` every stored tensor.
    pub fn new(analysis: &Analysis, all: bool) -> Self {
        let entries: Vec<_> =
            if all { stored_tensors(analysis).collect() } else { analysis.parameters().entries.clone() };
        Self { sizes: entries.iter().map(|entry| entry.tensor.byte_size()).collect(), entries }
    }

    /// The bytes of some entries together.
    pub fn bytes_of(&self, indices: impl IntoIterator<Item = usize>) -> u64 {
        indices.into_iter().fold(0, |sum, index| self.sizes[index].saturating_add(sum))
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_of(0..self.sizes.len())
    }

    /// How far [`Inventory::measure`] advances its progress.
    pub fn bytes_to_measure(&self, dequantize: bool) -> u64 {
        let size = |(entry, &size): (&Entry, _)| match dequantize && entry.tensor.is_quantized() {
            true => entry.tensor.count().saturating_mul(size_of::<f32>() as u64),
            false => size,
        };
        self.entries.iter().zip(&self.sizes).map(size).fold(0, u64::saturating_add)
    }

    /// Reads each tensor in full, on all cores.
    pub fn measure(&self, dequantize: bool, progress: &Progress) -> Vec<Measured> {
        let of_entry = |Entry { tensor, .. }: &Entry| match dequantize && tensor.is_quantized() {
            true => measure(&tensor.dequantized()?, progress),
            false => measure(tensor, progress),
        };
        self.entries.par_iter().map(of_entry).collect()
    }

    /// Sorts indices of entries. Ties keep their order, and so does everything by magnitude if nothing is `measured`.
    pub fn sort<'a>(
        &'a self,
        indices: &mut [usize],
        order: Order,
        measured: &[Measured],
        name: impl Fn(&'a Entry) -> &'a str,
    ) {
        let magnitude = |index: usize| match measured.get(index) {
            Some(Ok(Some(found))) if found.nan > 0 || found.inf > 0 => f64::INFINITY,
            Some(Ok(Some(found))) => found.magnitude().unwrap_or(-1.0),
            _ => -1.0,
        };
        match order {
            Order::Size => indices.arrange_by_key(|&index| Reverse(self.sizes[index])),
            Order::Name => indices.arrange_by(|&a, &b| natural_order(name(&self.entries[a]), name(&self.entries[b]))),
            Order::Magnitude => indices.arrange_by(|&a, &b| magnitude(b).total_cmp(&magnitude(a))),
        }
    }
}

fn measure(tensor: &Tensor, progress: &Progress) -> Measured {
    progress.advance(0)?;
    match tensor.dtype {
        DType::Resource | DType::Variant => Ok(None),
        dtype => Ok(tensor.values()?.statistics(progress)?.filter(|_| dtype.is_real())),
    }
}
