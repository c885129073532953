//! Sharing a kernel's work among the cores. Rayon is called only here, since each call of it is compiled anew.

use rayon::prelude::*;

use crate::error::Result;

/// How many elements a core takes at a time, where each needs only a few instructions.
pub const TASK_ELEMENTS: usize = 1 << 15;

/// Buffers that a core keeps from one part to the next. They hold whatever the last part left.
#[derive(Default)]
pub struct Scratch {
    pub reals: Vec<f32>,
    pub bytes: Vec<u8>,
    pub sums: Vec<i32>,
}

/// Takes the index of a part, and the part.
pub type Work<'a, T> = &'a (dyn Fn(usize, &mut [T], &mut Scratch) -> Result<()> + Sync);

/// Cuts `out` into parts of this length, of which the last may be shorter.
#[inline(never)]
pub fn in_parts<T: Send>(out: &mut [T], length: usize, work: Work<'_, T>) -> Result<()> {
    if (1..=length).contains(&out.len()) {
        return work(0, out, &mut Scratch::default());
    }
    let parts = out.par_chunks_mut(length.max(1)).enumerate();
    parts.try_for_each_init(Scratch::default, |scratch, (index, part)| work(index, part, scratch))
}
