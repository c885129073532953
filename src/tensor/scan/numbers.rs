//! Running one loop over stored numbers of any dtype, with the widest vector instructions that the processor has.

use std::sync::OnceLock;

use crate::tensor::{DType, Element};

/// A number as the sum of two doubles, the second far smaller. That holds any 64-bit integer exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Precise(pub f64, pub f64);

impl Precise {
    pub fn plus(self, other: f64) -> Self {
        let (large, small) = exact_sum(self.0, other);
        let (large, small) = exact_sum(large, small + self.1);
        Self(large, small)
    }

    pub fn minus(self, other: Self) -> f64 {
        (self.0 - other.0) + (self.1 - other.1)
    }
}

/// The rounded sum, and what the rounding lost.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    (a + b, small - ((a + b) - large))
}

/// The four types that between them hold every dtype's values exactly.
pub trait Real: Copy + Default + PartialOrd {
    fn precise(self) -> Precise;
    /// The difference, taken before any digits are lost.
    fn minus(self, other: Self) -> f64;
}

macro_rules! real {
    (floats $($float:ty),*; integers $($integer:ty),*) => {
        $(impl Real for $float {
            fn precise(self) -> Precise {
                Precise(self.into(), 0.0)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> f64 {
                f64::from(self) - f64::from(other)
            }
        })*
        $(impl Real for $integer {
            fn precise(self) -> Precise {
                Precise(self as f64, (i128::from(self) - self as f64 as i128) as f64)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> f64 {
                let distance = self.abs_diff(other) as f64;
                if self < other { -distance } else { distance }
            }
        })*
    };
}

real!(floats f32, f64; integers i64, u64);

/// A loop over numbers. `run` must be `#[inline(always)]`, or it is compiled without the wider instructions.
pub trait Pass {
    type Output;
    fn run<S: Copy, T: Real>(self, stored: &[S], decode: impl Fn(S) -> T + Copy) -> Self::Output;
}

/// Runs `pass` over little-endian numbers. A complex number counts as two, and a boolean as 0 or 1.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn run<P: Pass>(dtype: DType, bytes: &[u8], pass: P) -> P::Output {
    decoded(dtype, bytes, pass)
}

#[inline(always)]
fn decoded<P: Pass>(dtype: DType, bytes: &[u8], pass: P) -> P::Output {
    use DType::*;
    macro_rules! widened {
        ($stored:ty => $real:ty) => {
            pass.run(bytes.as_chunks().0, |stored| <$real>::from(<$stored>::from_le_bytes(stored)))
        };
    }
    match dtype {
        Float32 | Complex64 => widened!(f32 => f32),
        Float64 | Complex128 => widened!(f64 => f64),
        Float16 => pass.run(bytes.as_chunks().0, |stored| half_to_float(u16::from_le_bytes(stored))),
        Bfloat16 => pass.run(bytes.as_chunks().0, |stored| f32::from_bits(u32::from(u16::from_le_bytes(stored)) << 16)),
        Int8 | Qint8 => widened!(i8 => f32),
        Uint8 | Quint8 => widened!(u8 => f32),
        Int16 | Qint16 => widened!(i16 => f32),
        Uint16 | Quint16 => widened!(u16 => f32),
        Int32 | Qint32 => widened!(i32 => f64),
        Uint32 => widened!(u32 => f64),
        Int64 => widened!(i64 => i64),
        Uint64 => widened!(u64 => u64),
        _ => {
            let table = values_of_bytes(dtype);
            pass.run(bytes, |stored| table[usize::from(stored)])
        }
    }
}

/// Asks for the memory some pages after `place`, so that it arrives while the numbers before it are worked on.
/// The processor's own prefetching stops at the end of each page.
#[inline(always)]
pub fn prefetch_after<T>(place: &T) {
    let ahead = std::ptr::from_ref(place).cast::<i8>().wrapping_add(8 << 10);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which is valid for any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(ahead, std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = ahead;
}

/// Unlike the `half` crate's conversion, this has no branch or call, so a loop of it is vectorised.
#[inline(always)]
fn half_to_float(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
    let magnitude = match rest {
        ..0x0400 => (rest as f32 / (1 << 24) as f32).to_bits(),
        0x0400..0x7c00 => (rest << 13) + ((127 - 15) << 23),
        _ => (rest << 13) | 0x7f80_0000,
    };
    f32::from_bits(sign | magnitude)
}

fn values_of_bytes(dtype: DType) -> &'static [f32; 256] {
    static TABLES: [OnceLock<Box<[f32; 256]>>; 64] = [const { OnceLock::new() }; 64];
    let value = |byte: usize| Element::decode(dtype, &[byte as u8]).real().unwrap_or(f64::NAN) as f32;
    TABLES[dtype as usize].get_or_init(|| Box::new(std::array::from_fn(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_converts_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (half_to_float(bits), half::f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()), "{bits:#x}");
        }
    }
}
