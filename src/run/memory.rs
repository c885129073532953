//! The limit on the memory that a run's tensors may take.
//!
//! A few bytes of a model can ask for terabytes, so whatever a kernel sizes from a model's numbers is allocated here.
//! The limit belongs to the thread that runs the plan, so that kernels stay plain functions: allocate on that thread,
//! and hand slices to the workers.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Hint, Result};
use crate::heap;
use crate::text::byte_size;

pub const DEFAULT_LIMIT: u64 = 4 << 30;
/// About what an array takes besides its elements. It matters where there are very many small ones.
pub const ARRAY_BYTES: usize = 256;
/// TensorFlow's own limit.
const MAX_RANK: usize = 254;
/// It bounds the sizes other than 0, so that no product of some of an array's sizes can overflow.
const MAX_ELEMENTS: u64 = 1 << 34;

struct Meter {
    limit: u64,
    used: AtomicU64,
}

thread_local! {
    static METER: RefCell<Option<Arc<Meter>>> = const { RefCell::new(None) };
}

/// Runs `work` with this many bytes for the arrays that it makes.
pub fn limited<T>(limit: u64, work: impl FnOnce() -> T) -> T {
    let outer = METER.replace(Some(Arc::new(Meter { limit, used: AtomicU64::new(0) })));
    let result = work();
    METER.set(outer);
    result
}

/// Asks the allocator to keep what this thread frees, and the system for huge pages. Otherwise each large tensor is
/// mapped afresh, and the page faults take as long as a small network's arithmetic.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn prepare_heap() {
    const HEAP: usize = 30 << 20;
    // SAFETY: both calls are advice, which changes no contents, and the range lies within `block`.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
        let mut block = Vec::<u8>::with_capacity(HEAP);
        let skipped = block.as_ptr().align_offset(2 << 20).min(HEAP);
        libc::madvise(block.as_mut_ptr().add(skipped).cast(), HEAP - skipped, libc::MADV_HUGEPAGE);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare_heap() {}

fn limit_and_use() -> (u64, u64) {
    let state = |meter: &Option<Arc<Meter>>| meter.as_ref().map(|meter| (meter.limit, meter.used.load(Relaxed)));
    METER.with_borrow(state).unwrap_or((DEFAULT_LIMIT, 0))
}

/// Fails unless `count` more items of `size` bytes fit within the limit.
#[inline(never)]
pub fn require_room(count: usize, size: usize) -> Result<()> {
    let (limit, used) = limit_and_use();
    let needed = (count as u64).saturating_mul(size as u64).saturating_add(used);
    if needed <= limit.min(isize::MAX as u64) {
        return Ok(());
    }
    let cause = format!("the run needs {} of memory, and the limit is {}", byte_size(needed), byte_size(limit));
    Err(Error::over_limit(cause).hint(Hint::RaiseMemoryLimit))
}

/// Counts against the limit for as long as it lives.
pub struct Charge {
    meter: Option<Arc<Meter>>,
    bytes: u64,
}

impl Charge {
    pub fn new(count: usize, size: usize) -> Result<Self> {
        require_room(count, size)?;
        let (meter, bytes) = (METER.with_borrow(Clone::clone), (count * size) as u64);
        if let Some(meter) = &meter {
            meter.used.fetch_add(bytes, Relaxed);
        }
        Ok(Self { meter, bytes })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some(meter) = &self.meter {
            meter.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// The number of elements of an array with these sizes, unless no array can have them.
///
/// An empty array takes no memory, but kernels loop over its other axes and make tables of their sizes. So it must fit
/// the limit as it would with 1 for each 0.
#[inline(never)]
pub fn count(dims: &[usize]) -> Result<usize> {
    if dims.len() > MAX_RANK {
        return Err(Error::over_limit(format!("a tensor cannot have {} axes", dims.len())));
    }
    let is_empty = dims.contains(&0);
    let most = if is_empty { limit_and_use().0.min(MAX_ELEMENTS) } else { MAX_ELEMENTS };
    match dims.iter().try_fold(1usize, |product, &size| product.checked_mul(size.max(1))) {
        Some(product) if product as u64 <= most => Ok(if is_empty { 0 } else { product }),
        _ => Err(Error::over_limit(format!("a tensor of shape {dims:?} is too large"))),
    }
}

/// The elements of an array with these sizes, all set to `value`.
#[inline(never)]
pub fn filled<T: Clone>(dims: &[usize], value: T) -> Result<Vec<T>> {
    let count = count(dims)?;
    require_room(count, size_of::<T>())?;
    heap::filled(count, value)
}

pub fn zeros<T: Clone + Default>(dims: &[usize]) -> Result<Vec<T>> {
    filled(dims, T::default())
}

/// An empty vector with room for the elements of an array with these sizes.
#[inline(never)]
pub fn with_room<T>(dims: &[usize]) -> Result<Vec<T>> {
    let count = count(dims)?;
    require_room(count, size_of::<T>())?;
    heap::with_room(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_charge_counts_until_it_is_dropped() {
        limited(100, || {
            let held = Charge::new(15, 4).unwrap();
            assert!(zeros::<f32>(&[10]).is_ok() && zeros::<f32>(&[11]).is_err());
            drop(held);
            assert!(zeros::<f32>(&[25]).is_ok());
        });
    }

    #[test]
    fn a_zero_does_not_hide_absurd_sizes() {
        assert_eq!(count(&[0, 1000]).unwrap(), 0);
        assert!(count(&[0, 1 << 30, 1 << 30, 1 << 30]).is_err());
        assert!(limited(100, || count(&[0, 100]).is_ok() && count(&[0, 101]).is_err()));
    }
}
