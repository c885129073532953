//! The masked CRC-32C of checkpoints and record files.

use crate::tensor::checksum;

const MASK: u32 = 0xa282_ead8;

/// The checksum of `bytes`, as files store it.
pub fn masked(bytes: &[u8]) -> u32 {
    mask(checksum::of(bytes))
}

/// A plain CRC-32C, as files store it.
pub fn mask(plain: u32) -> u32 {
    plain.rotate_right(15).wrapping_add(MASK)
}

/// The plain CRC-32C behind a stored checksum.
pub fn unmask(stored: u32) -> u32 {
    stored.wrapping_sub(MASK).rotate_left(15)
}

/// Whether a checksum is as stored. A fuzzer would never get past one, so for it they all are.
pub fn agree(computed: u32, stored: u32) -> bool {
    computed == stored || cfg!(all(feature = "fuzzing", not(test)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_check_string() {
        assert_eq!(masked(b"123456789"), 0xc78a_b0e5);
        assert_eq!(unmask(0xc78a_b0e5), 0xe306_9283);
    }
}
