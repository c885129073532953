//! CRC-32C, which checkpoints and record files use.

use crc_fast::CrcAlgorithm::Crc32Iscsi;
use crc_fast::{Digest, checksum_combine};

pub fn of(bytes: &[u8]) -> u32 {
    append(0, bytes)
}

/// Continues the `checksum` of what came before `bytes`. That of nothing is 0.
pub fn append(checksum: u32, bytes: &[u8]) -> u32 {
    let mut digest = Digest::new_with_init_state(Crc32Iscsi, u64::from(!checksum));
    digest.update(bytes);
    digest.finalize() as u32
}

/// That of two runs of bytes, one after the other.
pub fn join(first: u32, second: u32, second_length: u64) -> u32 {
    checksum_combine(Crc32Iscsi, first.into(), second.into(), second_length) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_check_string_whole_and_in_parts() {
        let (head, tail) = (of(b"1234"), b"56789");
        assert_eq!([of(b"123456789"), append(head, tail), join(head, of(tail), 5)], [0xe306_9283; 3]);
    }
}
