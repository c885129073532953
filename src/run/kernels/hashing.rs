//! The hashes with which TensorFlow puts strings into buckets.

use super::fingerprint::fingerprint;
use crate::error::{Error, Result};
use crate::run::array::Array;

/// MurmurHash2's multiplier, which TensorFlow also uses to join two fingerprints.
const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
const MURMUR_SEED: u64 = 0xDE_CAFC_AFFE;

#[derive(Clone, Copy)]
pub enum Hash {
    /// FarmHash's `Fingerprint64`.
    Fingerprint,
    /// SipHash-2-4 with this key.
    Keyed([u64; 2]),
    /// The 64-bit MurmurHash2.
    Murmur,
}

impl Hash {
    pub fn of(self, text: &[u8]) -> u64 {
        match self {
            Self::Fingerprint => fingerprint(text),
            Self::Keyed([first, second]) => siphasher::sip::SipHasher24::new_with_keys(first, second).hash(text),
            Self::Murmur => murmur(text),
        }
    }

    /// The bucket of each string, as int64.
    pub fn buckets(self, texts: &Array, count: u64) -> Result<Array> {
        if count == 0 {
            return Err(Error::new("there are no buckets"));
        }
        Array::new(texts.dims(), texts.strings()?.iter().map(|text| (self.of(text) % count) as i64).collect())
    }
}

fn shift_mix(value: u64) -> u64 {
    value ^ value >> 47
}

fn absorb(hash: u64, word: u64) -> u64 {
    (hash ^ shift_mix(word.wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER)
}

fn finish(hash: u64) -> u64 {
    shift_mix(shift_mix(hash).wrapping_mul(MULTIPLIER))
}

fn murmur(text: &[u8]) -> u64 {
    let (words, rest) = text.as_chunks();
    let start = MURMUR_SEED ^ (text.len() as u64).wrapping_mul(MULTIPLIER);
    let hash = words.iter().fold(start, |hash, &word| absorb(hash, u64::from_le_bytes(word)));
    let tail = rest.iter().rev().fold(0, |tail, &byte| tail << 8 | u64::from(byte));
    finish(if rest.is_empty() { hash } else { (hash ^ tail).wrapping_mul(MULTIPLIER) })
}

/// The fingerprint of two things, from the fingerprint of each.
pub fn join(first: u64, second: u64) -> u64 {
    finish(absorb(first ^ MULTIPLIER, second))
}
