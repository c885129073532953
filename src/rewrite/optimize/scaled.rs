//! A kernel with each output channel scaled. It is worked out as it is written, so that no weight is held in memory.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::tensor::{DType, Element, Storage, Values, View};

struct Scaled {
    kernel: Values,
    scales: Vec<f32>,
    run: u64,
}

/// `kernel` is of single precision, and `run` elements in a row belong to one channel.
pub fn scaled(kernel: Values, scales: Vec<f32>, run: u64) -> Result<Values> {
    let dims = kernel.dims().to_vec();
    Values::new(DType::Float32, dims, Storage::View(Arc::new(Scaled { kernel, scales, run })))
}

impl Scaled {
    fn channel(&self, index: u64) -> usize {
        (index / self.run % self.scales.len() as u64) as usize
    }
}

impl View for Scaled {
    fn get(&self, index: u64) -> Element {
        Element::Float(self.kernel.get(index).real().unwrap_or_default() as f32 * self.scales[self.channel(index)])
    }

    fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let (start, mut buffer) = (out.len(), Vec::new());
        let (mut channel, mut left) = (self.channel(range.start), self.run - range.start % self.run);
        out.extend_from_slice(self.kernel.bytes_of(range, &mut buffer));
        for number in out[start..].as_chunks_mut::<4>().0 {
            *number = (f32::from_le_bytes(*number) * self.scales[channel]).to_le_bytes();
            left -= 1;
            if left == 0 {
                (channel, left) = (if channel + 1 == self.scales.len() { 0 } else { channel + 1 }, self.run);
            }
        }
    }

    fn verify(&self) -> Result<()> {
        self.kernel.verify()
    }
}
