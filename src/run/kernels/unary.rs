//! Element-wise functions of one array.

use num_traits::Float;

use super::broadcast::{compute_dtype, unsupported_dtype};
use super::parallel::{TASK_ELEMENTS, in_parts};
use crate::error::Result;
use crate::run::array::{Array, Complex64, Scalar};
use crate::tensor::{DType, Number};

/// A loop for each compute type that the function is defined for. Kernels that work on slices can call one directly.
#[derive(Clone, Copy)]
pub struct Unary {
    pub single: Option<fn(&mut [f32])>,
    pub double: Option<fn(&mut [f64])>,
    pub signed: Option<fn(&mut [i64])>,
    pub unsigned: Option<fn(&mut [u64])>,
    pub complex: Option<fn(&mut [Complex64])>,
}

macro_rules! each {
    ($type:ty, |$x:ident| $body:expr) => {
        Some(|values: &mut [$type]| {
            let (count, mut index) = (values.len(), 0);
            // Not an iterator, for the same reason as in `binary`.
            while index < count {
                let $x = values[index];
                let result = $body;
                values[index] = result;
                index += 1;
            }
        })
    };
}

macro_rules! unary {
    (|$x:ident| $(real: $real:expr,)? $(integer: $integer:expr,)? $(complex: $complex:expr,)?) => {{
        let mut function = Unary { single: None, double: None, signed: None, unsigned: None, complex: None };
        $(
            function.single = each!(f32, |$x| $real);
            function.double = each!(f64, |$x| $real);
        )?
        $(
            function.signed = each!(i64, |$x| $integer);
            function.unsigned = each!(u64, |$x| $integer);
        )?
        $(function.complex = each!(Complex64, |$x| $complex);)?
        function
    }};
}

pub const NEGATE: Unary = unary!(|x| real: -x, integer: x.wrapping_neg(), complex: -x,);
/// Of a complex number it is complex too, with no imaginary part.
pub const ABS: Unary = unary!(|x| real: x.abs(), integer: i128::from(x).unsigned_abs() as _, complex: x.norm().into(),);
pub const SIGN: Unary = unary!(|x|
    real: if x == 0.0 { 0.0 } else { x.signum() },
    integer: i128::from(x).signum() as _,
    complex: if x == Complex64::ZERO { x } else { x / x.norm() },
);
pub const SQUARE: Unary = unary!(|x| real: x * x, integer: x.wrapping_mul(x), complex: x * x,);
pub const SQRT: Unary = unary!(|x| real: x.sqrt(), complex: x.sqrt(),);
pub const RSQRT: Unary = unary!(|x| real: 1.0 / x.sqrt(), complex: x.sqrt().inv(),);
pub const RECIPROCAL: Unary = unary!(|x| real: 1.0 / x, complex: x.inv(),);
pub const CONJUGATE: Unary = unary!(|x| complex: x.conj(),);
pub const INVERT_BITS: Unary = unary!(|x| integer: !x,);
pub const NOT: Unary = unary!(|x| integer: (x == 0).into(),);

pub const FLOOR: Unary = unary!(|x| real: x.floor(),);
pub const CEIL: Unary = unary!(|x| real: x.ceil(),);
/// Halves go to the even neighbour.
pub const ROUND: Unary = unary!(|x| real: x.round_ties_even(), integer: x,);

pub const EXP: Unary = unary!(|x| real: x.exp(), complex: x.exp(),);
pub const EXPM1: Unary = unary!(|x| real: x.exp_m1(), complex: x.exp() - 1.0,);
pub const LOG: Unary = unary!(|x| real: x.ln(), complex: x.ln(),);
pub const LOG1P: Unary = unary!(|x| real: x.ln_1p(), complex: (x + 1.0).ln(),);
pub const SIN: Unary = unary!(|x| real: x.sin(), complex: x.sin(),);
pub const COS: Unary = unary!(|x| real: x.cos(), complex: x.cos(),);
pub const TAN: Unary = unary!(|x| real: x.tan(),);
pub const ASIN: Unary = unary!(|x| real: x.asin(),);
pub const ACOS: Unary = unary!(|x| real: x.acos(),);
pub const ATAN: Unary = unary!(|x| real: x.atan(),);
pub const SINH: Unary = unary!(|x| real: x.sinh(),);
pub const COSH: Unary = unary!(|x| real: x.cosh(),);
pub const TANH: Unary = unary!(|x| real: x.tanh(), complex: x.tanh(),);
pub const ASINH: Unary = unary!(|x| real: in_double(x, libm::asinh),);
pub const ACOSH: Unary = unary!(|x| real: in_double(x, libm::acosh),);
pub const ATANH: Unary = unary!(|x| real: in_double(x, libm::atanh),);
pub const ERF: Unary = unary!(|x| real: in_double(x, libm::erf),);
pub const ERFC: Unary = unary!(|x| real: in_double(x, libm::erfc),);
pub const LOG_GAMMA: Unary = unary!(|x| real: in_double(x, libm::lgamma),);

// Activations. A NaN stays a NaN in all of them.
pub const RELU: Unary = unary!(|x| real: if x < 0.0 { 0.0 } else { x }, integer: if x > 0 { x } else { 0 },);
pub const RELU6: Unary = unary!(|x| real: x.clamp(0.0, 6.0), integer: x.clamp(0, 6),);
pub const SIGMOID: Unary = unary!(|x| real: 1.0 / (1.0 + (-x).exp()),);
pub const SWISH: Unary = unary!(|x| real: x / (1.0 + (-x).exp()),);
pub const HARD_SWISH: Unary = unary!(|x| real: x * (x + 3.0).clamp(0.0, 6.0) / 6.0,);
pub const SOFTPLUS: Unary = unary!(|x| real: x.max(0.0) + (-x.abs()).exp().ln_1p(),);
pub const SOFTSIGN: Unary = unary!(|x| real: x / (1.0 + x.abs()),);
pub const ELU: Unary = unary!(|x| real: if x < 0.0 { x.exp_m1() } else { x },);
pub const SELU: Unary = unary!(|x| real: selu(x),);
pub const GELU: Unary = unary!(|x| real: in_double(x, |x| 0.5 * x * libm::erfc(-x / std::f64::consts::SQRT_2)),);
pub const GELU_TANH: Unary = unary!(|x| real: gelu_tanh(x),);

fn in_double<T: Scalar>(x: T, function: impl Fn(f64) -> f64) -> T {
    T::from_real(function(x.real()))
}

fn selu<T: Scalar + Float>(x: T) -> T {
    const ALPHA: f64 = 1.673_263_242_354_377_2;
    const SCALE: f64 = 1.050_700_987_355_480_5;
    if x < T::zero() { T::from_real(ALPHA * SCALE) * x.exp_m1() } else { T::from_real(SCALE) * x }
}

fn gelu_tanh<T: Scalar + Float>(x: T) -> T {
    let inner = T::from_real(std::f64::consts::FRAC_2_PI.sqrt()) * (x + T::from_real(0.044715) * x * x * x);
    T::from_real(0.5) * x * (T::one() + inner.tanh())
}

impl Unary {
    /// Fails unless the function is defined for this dtype.
    pub fn require(&self, dtype: DType) -> Result<()> {
        let is_defined = match compute_dtype(dtype)? {
            DType::Float32 | DType::Float64 => self.single.is_some(),
            DType::Complex128 => self.complex.is_some(),
            _ => self.signed.is_some(),
        };
        if is_defined { Ok(()) } else { Err(unsupported_dtype(dtype)) }
    }

    /// The result is in the array's buffer where it can be.
    #[inline(never)]
    pub fn apply(&self, array: Array) -> Result<Array> {
        let (dtype, wide) = (array.dtype(), compute_dtype(array.dtype())?);
        let (mut array, lacking) = (array.cast(wide)?, || unsupported_dtype(dtype));
        match wide {
            DType::Float32 => {
                let function = self.single.ok_or_else(lacking)?;
                in_parts(array.slice_mut()?, TASK_ELEMENTS, &|_, part, _| {
                    function(part);
                    Ok(())
                })?;
            }
            DType::Float64 => self.double.ok_or_else(lacking)?(array.slice_mut()?),
            DType::Int64 => self.signed.ok_or_else(lacking)?(array.slice_mut()?),
            DType::Uint64 => self.unsigned.ok_or_else(lacking)?(array.slice_mut()?),
            _ => self.complex.ok_or_else(lacking)?(array.slice_mut()?),
        }
        array.cast(dtype)
    }
}

/// For a function of floats that has parameters. It is computed in double precision.
pub fn map_reals(array: Array, function: impl Fn(f64) -> f64) -> Result<Array> {
    let in_singles = |values: &mut [f32]| values.iter_mut().for_each(|value| *value = function((*value).into()) as f32);
    map_floats(array, &in_singles, &function)
}

/// Only float32 is common enough for each function to have a loop of its own.
#[inline(never)]
fn map_floats(array: Array, in_singles: &dyn Fn(&mut [f32]), function: &dyn Fn(f64) -> f64) -> Result<Array> {
    let dtype = array.dtype();
    if dtype.number() != Number::Float {
        return Err(unsupported_dtype(dtype));
    }
    let mut array = array.cast(if dtype == DType::Float64 { dtype } else { DType::Float32 })?;
    match dtype {
        DType::Float64 => array.slice_mut::<f64>()?.iter_mut().for_each(|value| *value = function(*value)),
        _ => in_singles(array.slice_mut()?),
    }
    array.cast(dtype)
}

pub fn leaky_relu(array: Array, alpha: f32) -> Result<Array> {
    map_reals(array, |x| if x < 0.0 { x * f64::from(alpha) } else { x })
}

/// Where a test of each number holds.
pub fn test(array: &Array, holds: fn(f64) -> bool) -> Result<Array> {
    Array::of_flags(array.dims(), array.to::<f64>()?.iter().map(|&value| holds(value)))
}

/// A real function of complex numbers, such as their imaginary part, with the precision of those numbers.
pub fn of_complex(array: &Array, part: fn(Complex64) -> f64) -> Result<Array> {
    let parts = Array::new(array.dims(), array.to::<Complex64>()?.iter().map(|&value| part(value)).collect())?;
    parts.cast(if matches!(array.dtype(), DType::Complex128 | DType::Float64) {
        DType::Float64
    } else {
        DType::Float32
    })
}
