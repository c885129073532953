//! Random numbers by TensorFlow's generator, Philox 4x32-10, so that a seeded op gives TensorFlow's own values.

use super::broadcast::unsupported_dtype;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
/// The key with which a stateless op scrambles its seed.
const SEED_KEY: u64 = 0x02461e29_3ec8f720;
/// Each output of a distribution that rejects samples has this many blocks to itself.
const RESERVED_BLOCKS: u128 = 64;
/// A truncated normal number lies within this many standard deviations.
const TRUNCATION: f64 = 2.0;

/// A stream of 32-bit words, made four at a time by encrypting a counter.
#[derive(Clone)]
pub struct Philox {
    pub key: u64,
    pub counter: u128,
    block: [u32; 4],
    used: usize,
}

impl Philox {
    pub fn new(key: u64, counter: u128) -> Self {
        Self { key, counter, block: [0; 4], used: 4 }
    }

    /// As a stateful op with the attributes `seed` and `seed2` starts.
    pub fn seeded(seed: u64, second: u64) -> Self {
        Self::new(seed, u128::from(second) << 64)
    }

    /// As a stateless op with this pair of seeds starts.
    pub fn stateless(seed: u64, second: u64) -> Self {
        let mut mixer = Self::new(SEED_KEY, u128::from(seed) | u128::from(second) << 64);
        Self::new(mixer.long(), u128::from(mixer.long()) << 64)
    }

    pub fn word(&mut self) -> u32 {
        if self.used == 4 {
            let (mut block, mut key) =
                ([0, 32, 64, 96].map(|bit| (self.counter >> bit) as u32), [self.key as u32, (self.key >> 32) as u32]);
            for _ in 0..10 {
                let (low, high) = (MULTIPLIERS[0] * u64::from(block[0]), MULTIPLIERS[1] * u64::from(block[2]));
                block = [
                    (high >> 32) as u32 ^ block[1] ^ key[0],
                    high as u32,
                    (low >> 32) as u32 ^ block[3] ^ key[1],
                    low as u32,
                ];
                key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
            }
            (self.block, self.used, self.counter) = (block, 0, self.counter.wrapping_add(1));
        }
        self.used += 1;
        self.block[self.used - 1]
    }

    fn long(&mut self) -> u64 {
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    /// From 0 up to 1, with as many random bits as the dtype has in its mantissa.
    pub fn unit(&mut self, dtype: DType) -> f64 {
        let (bits, random) = match dtype {
            DType::Float64 => (52, self.long().rotate_left(32)),
            DType::Float16 => (10, self.word().into()),
            DType::Bfloat16 => (7, self.word().into()),
            _ => (23, self.word().into()),
        };
        (random & ((1 << bits) - 1)) as f64 / (1u64 << bits) as f64
    }

    /// Two standard normal numbers, by the Box-Muller transform.
    fn normal_pair(&mut self, dtype: DType) -> [f64; 2] {
        let precision = if dtype == DType::Float64 { dtype } else { DType::Float32 };
        let radius = (-2.0 * self.unit(precision).max(1e-7).ln()).sqrt();
        let (sine, cosine) = (std::f64::consts::TAU * self.unit(precision)).sin_cos();
        [radius * sine, radius * cosine]
    }
}

#[derive(Clone, Copy)]
pub enum Distribution {
    /// From 0 up to 1.
    Uniform,
    Normal,
    TruncatedNormal,
}

pub fn sample(mut source: Philox, distribution: Distribution, dtype: DType, dims: &[usize]) -> Result<Array> {
    if !matches!(dtype, DType::Float16 | DType::Bfloat16 | DType::Float32 | DType::Float64) {
        return Err(unsupported_dtype(dtype));
    }
    let mut values = memory::zeros::<f64>(dims)?;
    match distribution {
        Distribution::Uniform => values.fill_with(|| source.unit(dtype)),
        Distribution::Normal => {
            values.chunks_mut(2).for_each(|pair| pair.copy_from_slice(&source.normal_pair(dtype)[..pair.len()]));
        }
        Distribution::TruncatedNormal => {
            let group_size = if dtype == DType::Float64 { 2 } else { 4 };
            for (index, group) in values.chunks_mut(group_size).enumerate() {
                let skipped = (index * group_size) as u128 * RESERVED_BLOCKS;
                let mut own = Philox::new(source.key, source.counter.wrapping_add(skipped));
                let kept = std::iter::repeat_with(|| own.normal_pair(dtype)).flatten().filter(|x| x.abs() < TRUNCATION);
                group.iter_mut().zip(kept).for_each(|(value, x)| *value = x);
            }
        }
    }
    Array::new(dims, values)?.cast(dtype)
}

/// From `low` up to `high`, with the dtype of `low`.
pub fn integers(mut source: Philox, low: &Array, high: &Array, dims: &[usize]) -> Result<Array> {
    let (start, end, mut values) = (low.integer()?, high.integer()?, memory::zeros::<i64>(dims)?);
    if start >= end && !values.is_empty() {
        return Err(Error::new(format!("there are no integers from {start} up to {end}")));
    }
    let is_long = low.dtype().width() == Some(8);
    values.fill_with(|| {
        start.wrapping_add_unsigned(if is_long { source.long() } else { source.word().into() } % end.abs_diff(start))
    });
    Array::new(dims, values)?.cast(low.dtype())
}

/// Draws `count` classes for each row of logits, as int64.
pub fn categorical(mut source: Philox, logits: &Array, count: usize) -> Result<Array> {
    let [batch, classes] = logits.dims_of_rank()?;
    let mut drawn = memory::with_room(&[batch, count])?;
    for row in logits.to::<f64>()?.chunks_exact(classes.max(1)) {
        let largest = row.iter().copied().filter(|logit| logit.is_finite()).fold(f64::MIN, f64::max);
        let mut total = 0.0;
        let add = |logit: &f64| {
            total += if logit.is_finite() { (logit - largest).exp() } else { 0.0 };
            total
        };
        let totals: Vec<_> = row.iter().map(add).collect();
        for _ in 0..count {
            let point = source.unit(DType::Float64) * total;
            drawn.push(totals.partition_point(|&reached| reached <= point) as i64);
        }
    }
    Array::new(&[batch, count], drawn)
}

/// An order of `count` things.
pub fn permutation(mut source: Philox, count: usize) -> Result<Vec<usize>> {
    let mut order = memory::with_room(&[count])?;
    order.extend(0..count);
    for at in 0..count.saturating_sub(1) {
        order.swap(at, at + source.word() as usize % (count - at));
    }
    Ok(order)
}
