//! A size, or an element of a small tensor, as far as it is known.

use std::fmt;
use std::ops::{Add, Mul, Sub};

/// Stands for a size that an input leaves open. It has one value throughout a run of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub fn new(serial: usize, is_batch: bool) -> Self {
        Self((serial as u32) << 1 | u32::from(is_batch))
    }

    /// It is the size of an input's first axis.
    pub fn is_batch(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Arithmetic is on integers, and gives `Unknown` for whatever it cannot express.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Num {
    /// An integer, or a boolean as 0 or 1.
    Known(i64),
    /// A positive multiple of an open size.
    Scaled(i64, Symbol),
    /// The bits of an `f64`. Never a size.
    Real(u64),
    #[default]
    Unknown,
}

use Num::{Known, Real, Scaled, Unknown};

impl Num {
    pub fn real(value: f64) -> Self {
        Real(value.to_bits())
    }

    pub fn known(self) -> Option<i64> {
        if let Known(value) = self { Some(value) } else { None }
    }

    pub fn as_real(self) -> Option<f64> {
        match self {
            Known(value) => Some(value as f64),
            Real(bits) => Some(f64::from_bits(bits)),
            Scaled(..) | Unknown => None,
        }
    }

    /// Read as a size, where a negative number means that it is left open.
    pub fn size(self) -> Self {
        if matches!(self, Known(0..) | Scaled(..)) { self } else { Unknown }
    }

    /// What holds for a number that may be either of the two: their least upper bound.
    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { Unknown }
    }

    /// What holds for a number that is both. `None` if they differ.
    pub fn unify(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Known(ours), Known(theirs)) => (ours == theirs).then_some(self),
            (Unknown, _) | (_, Known(_)) => Some(other),
            _ => Some(self),
        }
    }

    /// This, or the other if nothing is known of this.
    pub fn or(self, other: Self) -> Self {
        if self == Unknown { other } else { self }
    }

    pub fn floor_div(self, divisor: Self) -> Self {
        match (self, divisor) {
            (Known(value), Known(divisor @ 1..)) => Known(value.div_euclid(divisor)),
            (Scaled(factor, symbol), Known(divisor @ 1..)) if factor % divisor == 0 => Scaled(factor / divisor, symbol),
            _ => Unknown,
        }
    }

    pub fn ceil_div(self, divisor: Self) -> Self {
        match self {
            Known(_) => (self + divisor - Known(1)).floor_div(divisor),
            _ => self.floor_div(divisor),
        }
    }

    pub fn product<'a>(factors: impl IntoIterator<Item = &'a Self>) -> Self {
        factors.into_iter().fold(Known(1), |product, &factor| product * factor)
    }

    /// The product of `above` over that of `below`, in which open sizes cancel. `None` if it is not whole.
    pub fn quotient(above: &[Self], below: &[Self]) -> Option<Self> {
        let (mut above, mut below) = (above.to_vec(), below.to_vec());
        for divisor in &mut below {
            let Scaled(factor, symbol) = *divisor else { continue };
            for size in &mut above {
                if let Scaled(multiple, _) = *size
                    && *size == Scaled(multiple, symbol)
                {
                    (*size, *divisor) = (Known(multiple), Known(factor));
                    break;
                }
            }
        }
        match (Self::product(&above), Self::product(&below)) {
            (Known(count), Known(divisor @ 1..)) if count % divisor != 0 => None,
            (count, divisor) => Some(count.floor_div(divisor)),
        }
    }

    fn scaled(factor: Option<i64>, symbol: Symbol) -> Self {
        match factor {
            Some(0) => Known(0),
            Some(factor @ 1..) => Scaled(factor, symbol),
            _ => Unknown,
        }
    }

    fn offset(self, other: Self, apply: fn(i64, i64) -> Option<i64>) -> Self {
        match (self, other) {
            (Known(ours), Known(theirs)) => apply(ours, theirs).into(),
            (Scaled(..), Known(0)) => self,
            (Scaled(ours, symbol), Scaled(theirs, same)) if symbol == same => Self::scaled(apply(ours, theirs), symbol),
            _ => Unknown,
        }
    }
}

impl From<Option<i64>> for Num {
    fn from(value: Option<i64>) -> Self {
        value.map_or(Unknown, Known)
    }
}

impl From<usize> for Num {
    fn from(count: usize) -> Self {
        i64::try_from(count).ok().into()
    }
}

impl Add for Num {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if self == Known(0) { other.offset(self, i64::checked_add) } else { self.offset(other, i64::checked_add) }
    }
}

impl Sub for Num {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.offset(other, i64::checked_sub)
    }
}

impl Mul for Num {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self, other) {
            (Known(0), _) | (_, Known(0)) => Known(0),
            (Known(ours), Known(theirs)) => ours.checked_mul(theirs).into(),
            (Scaled(factor, symbol), Known(times)) | (Known(times), Scaled(factor, symbol)) => {
                Self::scaled(factor.checked_mul(times), symbol)
            }
            _ => Unknown,
        }
    }
}

impl fmt::Display for Num {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Known(value) => value.fmt(out),
            _ => out.write_str("?"),
        }
    }
}
