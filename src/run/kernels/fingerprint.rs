//! FarmHash's `Fingerprint64`. The `farmhash` crate gets it wrong where the length is a multiple of 64.

use std::num::Wrapping;

type Word = Wrapping<u64>;

const K0: Word = Wrapping(0xc3a5_c85c_97cb_3127);
const K1: Word = Wrapping(0xb492_b66f_be98_f273);
const K2: Word = Wrapping(0x9ae1_6a3b_2f90_404f);
const BLOCK: usize = 64;

pub fn fingerprint(text: &[u8]) -> u64 {
    if text.len() > BLOCK { of_blocks(text).0 } else { of_short(text).0 }
}

fn word(number: usize) -> Word {
    Wrapping(number as u64)
}

/// The little-endian number in some bytes.
fn read(bytes: &[u8]) -> Word {
    Wrapping(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn rotate(value: Word, bits: u32) -> Word {
    Wrapping(value.0.rotate_right(bits))
}

fn shift_mix(value: Word) -> Word {
    value ^ value >> 47
}

fn merge(first: Word, second: Word, factor: Word) -> Word {
    shift_mix((second ^ shift_mix((first ^ second) * factor)) * factor) * factor
}

fn of_short(text: &[u8]) -> Word {
    let (length, factor) = (text.len(), K2 + word(2 * text.len()));
    let (front, back) = (|at: usize| read(&text[at..at + 8]), |at: usize| read(&text[length - at..][..8]));
    match length {
        0 => K2,
        1..4 => {
            let low = read(&[text[0], text[length / 2]]);
            shift_mix((low * K2) ^ (word(length + 4 * usize::from(text[length - 1])) * K0)) * K2
        }
        4..8 => merge(word(length) + (read(&text[..4]) << 3), read(&text[length - 4..]), factor),
        8..=16 => {
            let (a, b) = (front(0) + K2, back(8));
            merge(rotate(b, 37) * factor + a, (rotate(a, 25) + b) * factor, factor)
        }
        _ => {
            let a = front(0) * if length <= 32 { K1 } else { K2 };
            let (y, z) = round([a, front(8), back(8) * factor, back(16) * K2], K2, factor);
            if length <= 32 {
                return z;
            }
            round([front(16) * factor, front(24), (y + back(32)) * factor, (z + back(24)) * factor], a, factor).1
        }
    }
}

fn round([a, b, c, d]: [Word; 4], offset: Word, factor: Word) -> (Word, Word) {
    let sum = rotate(a + b, 43) + rotate(c, 30) + d;
    (sum, merge(sum, a + rotate(b + offset, 18) + c, factor))
}

#[derive(Default)]
struct State {
    x: Word,
    y: Word,
    z: Word,
    v: [Word; 2],
    w: [Word; 2],
}

fn of_blocks(text: &[u8]) -> Word {
    let (seed, before_last) = (word(81), text.len() - 1);
    let y = seed * K1 + word(113);
    let mut state =
        State { x: seed * K2 + read(&text[..8]), y, z: shift_mix(y * K2 + word(113)) * K2, ..State::default() };
    text[..before_last].chunks_exact(BLOCK).for_each(|block| state.absorb(block, K1, word(1)));
    let factor = K1 + ((state.z & word(0xff)) << 1);
    state.w[0] += word(before_last % BLOCK);
    state.v[0] += state.w[0];
    state.w[0] += state.v[0];
    state.absorb(&text[text.len() - BLOCK..], factor, word(9));
    let State { x, y, z, v, w } = state;
    merge(merge(v[0], w[0], factor) + shift_mix(y) * K0 + z, merge(v[1], w[1], factor) + x, factor)
}

impl State {
    fn absorb(&mut self, block: &[u8], factor: Word, weight: Word) {
        let (Self { x, y, z, v, w }, words) =
            (&*self, std::array::from_fn::<_, 8, _>(|at| read(&block[8 * at..][..8])));
        let x = (rotate(x + y + v[0] + words[1], 37) * factor) ^ (w[1] * weight);
        let y = rotate(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5];
        let z = rotate(z + w[0], 33) * factor;
        let (v, w) = (weak(&words[..4], v[1] * factor, x + w[0]), weak(&words[4..], z + w[1], y + words[2]));
        *self = Self { x: z, y, z: x, v, w };
    }
}

fn weak(words: &[Word], first: Word, second: Word) -> [Word; 2] {
    let (start, sum) = (first + words[0], first + words[0] + words[1] + words[2]);
    [sum + words[3], rotate(second + start + words[3], 21) + rotate(sum, 44) + start]
}
