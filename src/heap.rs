//! Allocations that a file's numbers size. One that is within tftui's limits can still be too much for the machine,
//! and Rust would abort.

use crate::error::{Error, Result};
use crate::text::byte_size;

/// Smaller vectors are not worth asking for twice.
const PROBED_BYTES: usize = 32 << 20;

#[cold]
fn exhausted(bytes: u64) -> Error {
    Error::over_limit(format!("the system cannot give {} more of memory", byte_size(bytes)))
        .advise("Free some memory, or use a machine that has more.")
}

/// An empty vector with room for `count` items.
pub fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| exhausted((count as u64).saturating_mul(size_of::<T>() as u64)))?;
    Ok(items)
}

/// Only `vec!` gets zeroed pages without writing to them, and it cannot fail. So the room is asked for and freed first.
pub fn filled<T: Clone>(count: usize, value: T) -> Result<Vec<T>> {
    let bytes = count.saturating_mul(size_of::<T>());
    if bytes > PROBED_BYTES {
        // The compiler would remove an allocation that nothing uses.
        drop(std::hint::black_box(with_room::<u8>(bytes)?));
    }
    Ok(vec![value; count])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_any_machine_has_is_an_error() {
        for result in [filled(usize::MAX / 4, 0u8), with_room(usize::MAX / 4)] {
            assert!(result.unwrap_err().cause.contains("memory"));
        }
    }
}
