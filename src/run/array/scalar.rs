//! The Rust types that an array's numbers can be read as.

use bytemuck::Pod;
use half::{bf16, f16};
pub use num_complex::{Complex32, Complex64};

use crate::tensor::DType;

/// Conversions follow C, as TensorFlow's do: floats are cut towards zero, and integers wrap around.
pub trait Scalar: Pod + Default + PartialEq + Send + Sync {
    const DTYPE: DType;
    fn from_real(value: f64) -> Self;
    fn from_integer(value: i64) -> Self;
    /// Of a complex number, the real part.
    fn real(self) -> f64;
    fn integer(self) -> i64;
}

macro_rules! scalars {
    ($($type:ty = $dtype:ident, |$value:ident| $from_real:expr, $from_integer:expr, $real:expr, $integer:expr;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Scalar for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn from_real($value: f64) -> Self {
                $from_real
            }

            #[inline(always)]
            fn from_integer($value: i64) -> Self {
                $from_integer
            }

            #[inline(always)]
            fn real(self) -> f64 {
                let $value = self;
                $real
            }

            #[inline(always)]
            fn integer(self) -> i64 {
                let $value = self;
                $integer
            }
        }
    )*};
}

scalars! {
    f32 = Float32, |x| x as f32, x as f32, x as f64, x as i64;
    f64 = Float64, |x| x, x as f64, x, x as i64;
    f16 = Float16, |x| f16::from_f32(x as f32), f16::from_f32(x as f32), x.to_f64(), x.to_f64() as i64;
    bf16 = Bfloat16, |x| bf16::from_f32(x as f32), bf16::from_f32(x as f32), x.to_f64(), x.to_f64() as i64;
    i8 = Int8, |x| x as i64 as i8, x as i8, x as f64, x as i64;
    i16 = Int16, |x| x as i64 as i16, x as i16, x as f64, x as i64;
    i32 = Int32, |x| x as i32, x as i32, x as f64, x as i64;
    i64 = Int64, |x| x as i64, x, x as f64, x;
    u8 = Uint8, |x| x as i64 as u8, x as u8, x as f64, x as i64;
    u16 = Uint16, |x| x as i64 as u16, x as u16, x as f64, x as i64;
    u32 = Uint32, |x| x as i64 as u32, x as u32, x as f64, x as i64;
    u64 = Uint64, |x| x as i128 as u64, x as u64, x as f64, x as i64;
    Complex32 = Complex64, |x| Self::new(x as f32, 0.0), Self::new(x as f32, 0.0), x.re as f64, x.re as i64;
    Complex64 = Complex128, |x| Self::new(x, 0.0), Self::new(x as f64, 0.0), x.re, x.re as i64;
}

/// The dtype of the [`Scalar`] that holds an element of `dtype`.
pub(super) fn stored_as(dtype: DType) -> DType {
    match dtype {
        DType::Bool | DType::Quint8 => DType::Uint8,
        DType::Qint8 => DType::Int8,
        DType::Qint16 => DType::Int16,
        DType::Quint16 => DType::Uint16,
        DType::Qint32 => DType::Int32,
        plain => plain,
    }
}
