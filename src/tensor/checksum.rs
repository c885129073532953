//! CRC-32C of long runs of bytes. On some processors the CRC instruction is slower than memory, so most of a run is
//! first folded away with vector XORs, and the `crc32c` crate sums only what is left.
//!
//! The CRC's polynomial divides x^209 + x^144 + x^54 + x^39 + x^14 + 1. Squaring that doubles each exponent, so it
//! also divides the same with whole words in place of bits. Adding a multiple of it to a message leaves the CRC as it
//! was, which means that a word can be cleared by XORing it into five later ones.

type Word = [u8; 64];
const ZERO: Word = [0; 64];

/// How far after a word those five are: 209 less each other exponent.
const LAGS: [u8; 5] = [65, 155, 170, 195, 209];
/// The last words have nowhere to be folded to.
const KEPT: usize = 209;

/// Continues the `checksum` of what came before `bytes`. That of nothing is 0.
pub fn append(checksum: u32, bytes: &[u8]) -> u32 {
    if bytes.len() < 2 * KEPT * size_of::<Word>() {
        return crc32c::crc32c_append(checksum, bytes);
    }
    with_widest_registers(checksum, bytes)
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn with_widest_registers(checksum: u32, bytes: &[u8]) -> u32 {
    folded(checksum, bytes)
}

/// The words that were cleared last, each at its index modulo 256.
#[repr(align(64))]
struct Cleared([Word; 256]);

impl Cleared {
    /// What the word at `index` has become.
    #[inline(always)]
    fn added_to(&self, mut word: Word, index: usize) -> Word {
        for lag in LAGS {
            let earlier = &self.0[usize::from((index as u8).wrapping_sub(lag))];
            word = std::array::from_fn(|byte| word[byte] ^ earlier[byte]);
        }
        word
    }
}

#[inline(always)]
fn folded(checksum: u32, bytes: &[u8]) -> u32 {
    let (words, rest) = bytes.as_chunks();
    let (mut cleared, mut kept, first_kept) = (Cleared([ZERO; 256]), [ZERO; KEPT], words.len() - KEPT);
    // The CRC's state acts as if it were XORed into the first bytes. From here it reaches the first word alone.
    cleared.0[256 - KEPT][..4].copy_from_slice(&(!checksum).to_le_bytes());
    for (index, &word) in words[..first_kept].iter().enumerate() {
        cleared.0[index % 256] = cleared.added_to(word, index);
    }
    for (index, kept) in (first_kept..).zip(&mut kept) {
        *kept = cleared.added_to(words[index], index);
        cleared.0[index % 256] = ZERO;
    }
    // The zeros before the kept words leave the state at zero, whose complement this is.
    crc32c::crc32c_append(crc32c::crc32c_append(u32::MAX, kept.as_flattened()), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_crate_at_any_length_and_after_any_start() {
        let bytes: Vec<u8> = (0..70_000u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
        for length in [0, 9, 26_751, 26_752, 26_753, 26_815, 32_768, 44_001, 69_999] {
            for before in [0, 0x1234_5678, u32::MAX] {
                let part = &bytes[1..=length];
                assert_eq!(append(before, part), crc32c::crc32c_append(before, part), "{length}");
            }
        }
    }
}
