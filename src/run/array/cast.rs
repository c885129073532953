//! Changing an array's dtype, and reading the small arrays that give sizes, axes and flags.

use std::borrow::Cow;

use bytes::Bytes;
use half::{bf16, f16};

use super::scalar::stored_as;
use super::{Array, Complex32, Complex64, Scalar, memory};
use crate::error::{Error, Result};
use crate::tensor::{DType, Element, Number};

/// Numbers are converted through `f64` or `i64`, this many at a time. That takes a loop for each dtype, rather than
/// one for each pair of them.
const CHUNK: usize = 512;

/// Evaluates `$body` with `$T` as the [`Scalar`] that holds `$dtype`.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr, else $otherwise:expr) => {
        with_scalar!(@ $dtype, $T, $body, $otherwise, f32 f64 f16 bf16 i8 i16 i32 i64 u8 u16 u32 u64 Complex32 Complex64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $otherwise:expr, $($type:ident)*) => {
        match stored_as($dtype) {
            $(<$type>::DTYPE => {
                type $T = $type;
                $body
            })*
            _ => $otherwise,
        }
    };
}

impl Array {
    /// The elements as `T`, converted if need be. A bool is 0 or 1.
    #[inline(never)]
    pub fn to<T: Scalar>(&self) -> Result<Cow<'_, [T]>> {
        if stored_as(self.0.dtype) == T::DTYPE {
            return self.slice().map(Cow::Borrowed);
        }
        let mut converted = memory::zeros::<T>(&self.0.dims)?;
        self.convert_into(T::DTYPE, bytemuck::cast_slice_mut(&mut converted))?;
        Ok(Cow::Owned(converted))
    }

    #[inline(never)]
    pub fn cast(self, dtype: DType) -> Result<Self> {
        if dtype == self.0.dtype {
            Ok(self)
        } else if dtype == DType::Bool && self.0.dtype.number() == Number::Complex {
            Self::of_flags(&self.0.dims, self.to::<Complex64>()?.iter().map(|value| value.re != 0.0 || value.im != 0.0))
        } else if dtype == DType::Bool {
            Self::of_flags(&self.0.dims, self.to::<f64>()?.iter().map(|&value| value != 0.0))
        } else if stored_as(dtype) == stored_as(self.0.dtype) {
            Ok(Self::of_parts(dtype, self.dims(), self.0.data.clone()))
        } else {
            let mut converted = Self::zeros(dtype, &self.0.dims)?;
            self.convert_into(dtype, converted.bytes_mut()?)?;
            Ok(converted)
        }
    }

    fn convert_into(&self, dtype: DType, out: &mut [u8]) -> Result<()> {
        let refusal = || Error::new(format!("{} cannot be converted to {dtype}", self.0.dtype));
        let (from, to) = self.0.dtype.width().zip(dtype.width()).ok_or_else(refusal)?;
        let mut chunks = self.bytes().chunks(CHUNK * from).zip(out.chunks_mut(CHUNK * to));
        let done = match (self.0.dtype, dtype) {
            (DType::Complex64, DType::Complex128) => through_reals(DType::Float32, DType::Float64, &mut chunks),
            (DType::Complex128, DType::Complex64) => through_reals(DType::Float64, DType::Float32, &mut chunks),
            (DType::Uint64, _) if matches!(dtype.number(), Number::Float | Number::Complex) => {
                through_reals(self.0.dtype, dtype, &mut chunks)
            }
            _ if matches!(self.0.dtype.number(), Number::Float | Number::Complex) => {
                through_reals(self.0.dtype, dtype, &mut chunks)
            }
            _ => through_integers(self.0.dtype, dtype, &mut chunks),
        };
        done.ok_or_else(refusal)
    }

    /// The elements of an array of integers or bools.
    #[inline(never)]
    pub fn integers(&self) -> Result<Cow<'_, [i64]>> {
        match self.0.dtype.number() {
            Number::Signed | Number::Unsigned | Number::Bool => self.to(),
            _ => Err(Error::new(format!("expected integers, but got {self}"))),
        }
    }

    /// As [`Array::integers`], where none may be negative.
    #[inline(never)]
    pub fn sizes(&self) -> Result<Vec<usize>> {
        self.integers()?.iter().map(|&size| to_size(size)).collect()
    }

    pub fn flags(&self) -> Result<&[u8]> {
        self.require_dtype(DType::Bool).and_then(|()| self.slice())
    }

    /// The only element, whatever the rank. So are the four that follow.
    #[inline(never)]
    pub fn integer(&self) -> Result<i64> {
        Ok(self.single()?.integers()?[0])
    }

    #[inline(never)]
    pub fn size(&self) -> Result<usize> {
        to_size(self.integer()?)
    }

    #[inline(never)]
    pub fn real(&self) -> Result<f64> {
        Ok(self.single()?.to::<f64>()?[0])
    }

    #[inline(never)]
    pub fn flag(&self) -> Result<bool> {
        Ok(self.real()? != 0.0)
    }

    #[inline(never)]
    pub fn string(&self) -> Result<&Bytes> {
        Ok(&self.single()?.strings()?[0])
    }

    fn single(&self) -> Result<&Self> {
        if self.count() == 1 { Ok(self) } else { Err(Error::new(format!("expected one value, but got {self}"))) }
    }
}

fn to_size(number: i64) -> Result<usize> {
    number.try_into().map_err(|_| Error::new(format!("expected a size or a count, but got {number}")))
}

type Chunks<'a, 'b> = &'a mut dyn Iterator<Item = (&'b [u8], &'b mut [u8])>;

fn through_reals(from: DType, to: DType, chunks: Chunks<'_, '_>) -> Option<()> {
    // Both parts of a complex number may pass through.
    let mut wide = [0.0; 2 * CHUNK];
    for (source, out) in chunks {
        with_scalar!(from, T => map(bytemuck::cast_slice(source), &mut wide, <T as Scalar>::real), else {
            map(source, &mut wide, |byte| Element::decode(from, &[byte]).real().unwrap_or_default())
        });
        with_scalar!(to, T => map(&wide, bytemuck::cast_slice_mut(out), T::from_real), else return None);
    }
    Some(())
}

fn through_integers(from: DType, to: DType, chunks: Chunks<'_, '_>) -> Option<()> {
    let mut wide = [0; CHUNK];
    for (source, out) in chunks {
        with_scalar!(from, T => map(bytemuck::cast_slice(source), &mut wide, T::integer), else {
            map(source, &mut wide, |byte| Element::decode(from, &[byte]).integer().unwrap_or_default())
        });
        with_scalar!(to, T => map(&wide, bytemuck::cast_slice_mut(out), T::from_integer), else return None);
    }
    Some(())
}

fn map<A: Copy, B>(source: &[A], out: &mut [B], convert: impl Fn(A) -> B) {
    let count = source.len().min(out.len());
    for index in 0..count {
        out[index] = convert(source[index]);
    }
}
