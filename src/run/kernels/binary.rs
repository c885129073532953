//! Element-wise functions of two arrays, with broadcasting.
//!
//! A function is only a loop over two slices for each compute type. Broadcasting is written once, around those loops.

use super::broadcast::{broadcast_to, common_dims, compute_dtype, unsupported_dtype};
use crate::error::{Error, Result};
use crate::run::array::{Array, Complex64, Layout, Scalar, for_each_row};
use crate::tensor::{DType, Number};

/// Replaces each element of the first slice by the function of it and the element of the second.
type Loop<T> = fn(&mut [T], &[T]);
type ByteLoop = Box<dyn Fn(&mut [u8], &[u8])>;

/// How many copies of a broadcast value a loop is given at a time.
const REPEATS: usize = 256;

#[derive(Clone, Copy)]
pub struct Binary {
    pub single: Option<Loop<f32>>,
    double: Option<Loop<f64>>,
    signed: Option<Loop<i64>>,
    unsigned: Option<Loop<u64>>,
    complex: Option<Loop<Complex64>>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    /// The operands may be swapped.
    Commutative,
    /// An integer zero on the right is an error.
    Division,
    /// A negative integer on the right is an error.
    Power,
    /// The right operand is clamped to the width of the dtype.
    Shift,
    /// The result is a bool.
    Comparison,
}

macro_rules! each {
    ($type:ty, |$a:ident, $b:ident| $body:expr) => {
        Some(|left: &mut [$type], right: &[$type]| {
            let (right, mut index) = (&right[..left.len()], 0);
            // Not an iterator, which would make the tests of a build without optimisation several times slower.
            while index < right.len() {
                let ($a, $b) = (left[index], right[index]);
                left[index] = $body;
                index += 1;
            }
        })
    };
}

macro_rules! binary {
    ($kind:ident, |$a:ident, $b:ident| $(real: $real:expr,)? $(integer: $integer:expr,)? $(complex: $complex:expr,)?) => {{
        let mut function = Binary { single: None, double: None, signed: None, unsigned: None, complex: None, kind: Kind::$kind };
        $(
            function.single = each!(f32, |$a, $b| $real);
            function.double = each!(f64, |$a, $b| $real);
        )?
        $(
            function.signed = each!(i64, |$a, $b| $integer);
            function.unsigned = each!(u64, |$a, $b| $integer);
        )?
        $(function.complex = each!(Complex64, |$a, $b| $complex);)?
        function
    }};
}

macro_rules! comparison {
    ($operator:tt $(, $complex:ident)?) => {
        binary!(Comparison, |a, b| real: truth(a $operator b), integer: truth(a $operator b), $($complex: truth(a $operator b),)?)
    };
}

pub const ADD: Binary = binary!(Commutative, |a, b| real: a + b, integer: a.wrapping_add(b), complex: a + b,);
pub const SUBTRACT: Binary = binary!(Plain, |a, b| real: a - b, integer: a.wrapping_sub(b), complex: a - b,);
pub const MULTIPLY: Binary = binary!(Commutative, |a, b| real: a * b, integer: a.wrapping_mul(b), complex: a * b,);
/// Integers are cut towards zero.
pub const DIVIDE: Binary = binary!(Division, |a, b| real: a / b, integer: a.wrapping_div(b), complex: a / b,);
pub const TRUNCATE_DIVIDE: Binary = binary!(Division, |a, b| real: (a / b).trunc(), integer: a.wrapping_div(b),);
pub const FLOOR_DIVIDE: Binary =
    binary!(Division, |a, b| real: (a / b).floor(), integer: floor_divide(a.into(), b.into()) as _,);
/// It has the sign of the dividend.
pub const REMAINDER: Binary = binary!(Division, |a, b| real: a % b, integer: a.wrapping_rem(b),);
/// It has the sign of the divisor.
pub const MODULO: Binary = binary!(Division, |a, b|
    real: if a % b != 0.0 && (a % b < 0.0) != (b < 0.0) { a % b + b } else { a % b },
    integer: a.wrapping_sub(b.wrapping_mul(floor_divide(a.into(), b.into()) as _)),
);
pub const DIVIDE_OR_ZERO: Binary = binary!(Plain, |a, b|
    real: if b == 0.0 { 0.0 } else { a / b },
    complex: if b == Complex64::ZERO { b } else { a / b },
);
pub const MULTIPLY_OR_ZERO: Binary = binary!(Plain, |a, b|
    real: if b == 0.0 { 0.0 } else { a * b },
    complex: if b == Complex64::ZERO { b } else { a * b },
);
pub const POWER: Binary = binary!(Power, |a, b|
    real: if b == 2.0 { a * a } else { a.powf(b) },
    integer: a.wrapping_pow(u32::try_from(b).unwrap_or((b % (1 << 31)) as u32 | 1 << 31)),
    complex: a.powc(b),
);
/// A NaN wins, here and in [`MINIMUM`].
pub const MAXIMUM: Binary =
    binary!(Commutative, |a, b| real: if a < b || b.is_nan() { b } else { a }, integer: a.max(b),);
pub const MINIMUM: Binary =
    binary!(Commutative, |a, b| real: if b < a || b.is_nan() { b } else { a }, integer: a.min(b),);
pub const SQUARED_DIFFERENCE: Binary = binary!(Commutative, |a, b|
    real: (a - b) * (a - b),
    integer: a.wrapping_sub(b).wrapping_mul(a.wrapping_sub(b)),
    complex: (a - b).norm_sqr().into(),
);
pub const ATAN2: Binary = binary!(Plain, |a, b| real: a.atan2(b),);
pub const X_LOG_Y: Binary = binary!(Plain, |a, b| real: if a == 0.0 { 0.0 } else { a * b.ln() },);
pub const X_LOG1P_Y: Binary = binary!(Plain, |a, b| real: if a == 0.0 { 0.0 } else { a * b.ln_1p() },);
pub const X_DIVIDE_Y: Binary = binary!(Plain, |a, b| real: if a == 0.0 { 0.0 } else { a / b },);
/// The first operand, times the second where it is negative.
pub const PRELU: Binary = binary!(Plain, |a, b| real: if a < 0.0 { a * b } else { a },);

// On bools these are the logical operators.
pub const AND: Binary = binary!(Commutative, |a, b| integer: a & b,);
pub const OR: Binary = binary!(Commutative, |a, b| integer: a | b,);
pub const XOR: Binary = binary!(Commutative, |a, b| integer: a ^ b,);
pub const SHIFT_LEFT: Binary = binary!(Shift, |a, b| integer: a << b,);
pub const SHIFT_RIGHT: Binary = binary!(Shift, |a, b| integer: a >> b,);

pub const LESS: Binary = comparison!(<);
pub const LESS_EQUAL: Binary = comparison!(<=);
pub const GREATER: Binary = comparison!(>);
pub const GREATER_EQUAL: Binary = comparison!(>=);
/// For strings too, see [`equal`].
pub const EQUAL: Binary = comparison!(==, complex);
pub const NOT_EQUAL: Binary = comparison!(!=, complex);

fn truth<T: Scalar>(holds: bool) -> T {
    T::from_integer(holds as i64)
}

fn floor_divide(dividend: i128, divisor: i128) -> i128 {
    dividend / divisor - i128::from(dividend % divisor != 0 && (dividend < 0) != (divisor < 0))
}

impl Binary {
    /// Fails unless the function is defined for this dtype.
    pub fn require(&self, dtype: DType) -> Result<()> {
        let is_defined = match compute_dtype(dtype)? {
            DType::Float32 | DType::Float64 => self.single.is_some(),
            DType::Complex128 => self.complex.is_some(),
            _ => self.signed.is_some(),
        };
        if is_defined { Ok(()) } else { Err(unsupported_dtype(dtype)) }
    }

    /// Both operands have one dtype. The result is in the buffer of one of them where it can be.
    #[inline(never)]
    pub fn apply(&self, mut left: Array, mut right: Array) -> Result<Array> {
        let (dtype, dims) = (left.dtype(), common_dims(left.dims(), right.dims())?);
        right.require_dtype(dtype)?;
        let is_reusable = |array: &Array| (array.count(), array.is_unique());
        if self.kind == Kind::Commutative && is_reusable(&right) > is_reusable(&left) {
            std::mem::swap(&mut left, &mut right);
        }
        let wide = compute_dtype(dtype)?;
        let right = self.checked_operand(right.cast(wide)?, dtype)?;
        let mut result = broadcast_to(left.cast(wide)?, &dims)?;
        let lacking = || unsupported_dtype(dtype);
        match wide {
            DType::Float32 => combine(&mut result, &right, self.single.ok_or_else(lacking)?),
            DType::Float64 => combine(&mut result, &right, self.double.ok_or_else(lacking)?),
            DType::Int64 => combine(&mut result, &right, self.signed.ok_or_else(lacking)?),
            DType::Uint64 => combine(&mut result, &right, self.unsigned.ok_or_else(lacking)?),
            _ => combine(&mut result, &right, self.complex.ok_or_else(lacking)?),
        }?;
        result.cast(if self.kind == Kind::Comparison { DType::Bool } else { dtype })
    }

    /// The loop for a compute type, on the aligned bytes of its elements, and the width of one. Code that only moves
    /// elements around the loop is then compiled once.
    pub fn on_bytes(&self, wide: DType) -> Result<(ByteLoop, usize)> {
        fn erased<T: Scalar>(each: Loop<T>) -> (ByteLoop, usize) {
            (
                Box::new(move |out, other| each(bytemuck::cast_slice_mut(out), bytemuck::cast_slice(other))),
                size_of::<T>(),
            )
        }
        let erased = match wide {
            DType::Float32 => self.single.map(erased),
            DType::Float64 => self.double.map(erased),
            DType::Int64 => self.signed.map(erased),
            DType::Uint64 => self.unsigned.map(erased),
            _ => self.complex.map(erased),
        };
        erased.ok_or_else(|| unsupported_dtype(wide))
    }

    /// Applies the function from the left to any number of arrays.
    pub fn fold(&self, arrays: Vec<Array>) -> Result<Array> {
        let mut arrays = arrays.into_iter();
        let first = arrays.next().ok_or_else(|| Error::new("it has no inputs"))?;
        arrays.try_fold(first, |result, next| self.apply(result, next))
    }

    fn checked_operand(&self, right: Array, dtype: DType) -> Result<Array> {
        match self.kind {
            _ if matches!(dtype.number(), Number::Float | Number::Complex) => Ok(right),
            Kind::Division if right.integers()?.contains(&0) => Err(Error::new("an integer is divided by zero")),
            Kind::Power if right.to::<f64>()?.iter().any(|&exponent| exponent < 0.0) => {
                Err(Error::new("an integer is raised to a negative power"))
            }
            Kind::Shift => {
                let most = (dtype.width().unwrap_or(1) * 8 - 1) as f64;
                let clamped = right.to::<f64>()?.iter().map(|bits| bits.clamp(0.0, most)).collect();
                Array::new::<f64>(right.dims(), clamped)?.cast(right.dtype())
            }
            _ => Ok(right),
        }
    }
}

fn combine<T: Scalar>(result: &mut Array, right: &Array, function: Loop<T>) -> Result<()> {
    let dims = result.dims().to_vec();
    let layouts = [&Layout::dense(&dims), &Layout::broadcast(right.dims(), dims.len())];
    let (out, right, mut repeated) = (result.slice_mut::<T>()?, right.slice::<T>()?, [T::default(); REPEATS]);
    for_each_row(&dims, layouts, &mut |[to, from], length, [_, stride]| {
        let row = &mut out[to..to + length];
        if stride == 0 {
            repeated[..length.min(REPEATS)].fill(right[from]);
            row.chunks_mut(REPEATS).for_each(|part| function(part, &repeated));
        } else {
            function(row, &right[from..]);
        }
    });
    Ok(())
}

/// Where the elements are equal, or with `wanted` false where they are not. It takes strings as well as numbers.
pub fn equal(left: Array, right: Array, wanted: bool) -> Result<Array> {
    if left.dtype() != DType::String {
        return if wanted { EQUAL.apply(left, right) } else { NOT_EQUAL.apply(left, right) };
    }
    let dims = common_dims(left.dims(), right.dims())?;
    let (left, right) = (broadcast_to(left, &dims)?, broadcast_to(right, &dims)?);
    Array::of_flags(&dims, left.strings()?.iter().zip(right.strings()?).map(|(a, b)| (a == b) == wanted))
}
