//! One element of a tensor, decoded from its stored bytes.

use std::fmt;

use base64::Engine;
use bytes::Bytes;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{DType, Number};
use crate::text::quote_bytes;

/// Narrow floats stay `f32`, which holds them exactly and prints without a double's noise digits.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Float(f32),
    Double(f64),
    Signed(i64),
    Unsigned(u64),
    Bool(bool),
    Complex64(f32, f32),
    Complex128(f64, f64),
    String(Bytes),
}

impl Element {
    /// Decodes the little-endian bytes of one number. Missing bytes count as zeros.
    pub fn decode(dtype: DType, stored: &[u8]) -> Self {
        let mut padded = [0; 16];
        let length = stored.len().min(16);
        padded[..length].copy_from_slice(&stored[..length]);
        let wide = u128::from_le_bytes(padded);
        let bits = wide as u64;
        let unused = 64
            - match dtype {
                DType::Int4 | DType::Uint4 => 4,
                DType::Int2 | DType::Uint2 => 2,
                _ => dtype.width().unwrap_or(8).min(8) * 8,
            };
        match (dtype, dtype.number()) {
            (DType::Float64, _) => Self::Double(f64::from_bits(bits)),
            (DType::Complex64, _) => Self::Complex64(f32::from_bits(bits as u32), f32::from_bits((bits >> 32) as u32)),
            (_, Number::Complex) => Self::Complex128(f64::from_bits(bits), f64::from_bits((wide >> 64) as u64)),
            (_, Number::Float) => Self::Float(narrow_float(dtype, bits as u32)),
            (_, Number::Signed) => Self::Signed((bits << unused) as i64 >> unused),
            (_, Number::Unsigned) => Self::Unsigned(bits << unused >> unused),
            (_, Number::Bool) => Self::Bool(bits != 0),
            (_, Number::Other) => Self::String(Bytes::new()),
        }
    }

    /// The value as a real number, if it is one. Booleans are 0 and 1.
    pub fn real(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            Self::Signed(value) => Some(value as f64),
            Self::Unsigned(value) => Some(value as f64),
            Self::Bool(value) => Some(f64::from(u8::from(value))),
            Self::Complex64(..) | Self::Complex128(..) | Self::String(_) => None,
        }
    }

    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Signed(value) => Some(value),
            Self::Unsigned(value) => value.try_into().ok(),
            Self::Bool(value) => Some(value.into()),
            _ => None,
        }
    }
}

fn narrow_float(dtype: DType, bits: u32) -> f32 {
    let byte = bits as u8;
    match dtype {
        DType::Float16 => half::f16::from_bits(bits as u16).to_f32(),
        DType::Bfloat16 => f32::from_bits(bits << 16),
        DType::Float8E5m2 => half::f16::from_bits(u16::from(byte) << 8).to_f32(),
        DType::Float8E4m3fn if byte & 0x7f == 0x7f => f32::NAN,
        DType::Float8E4m3fn => finite_minifloat(byte, 4, 3, 7),
        DType::Float8E4m3fnuz | DType::Float8E4m3b11fnuz | DType::Float8E5m2fnuz if byte == 0x80 => f32::NAN,
        DType::Float8E4m3fnuz => finite_minifloat(byte, 4, 3, 8),
        DType::Float8E4m3b11fnuz => finite_minifloat(byte, 4, 3, 11),
        DType::Float8E5m2fnuz => finite_minifloat(byte, 5, 2, 16),
        DType::Float4E2m1fn => finite_minifloat(byte, 2, 1, 1),
        _ => f32::from_bits(bits),
    }
}

fn finite_minifloat(byte: u8, exponent_bits: i32, fraction_bits: i32, bias: i32) -> f32 {
    let bits = i32::from(byte);
    let fraction = bits & ((1 << fraction_bits) - 1);
    let exponent = (bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    let significand = if exponent == 0 { fraction } else { fraction | 1 << fraction_bits };
    let magnitude = significand as f32 * 2f32.powi(exponent.max(1) - bias - fraction_bits);
    if (bits >> (exponent_bits + fraction_bits)) & 1 == 1 { -magnitude } else { magnitude }
}

/// The shortest text that reads back as the same value. Strings are quoted and escaped.
impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Float(value) => format!("{value:?}"),
            Self::Double(value) => format!("{value:?}"),
            Self::Signed(value) => value.to_string(),
            Self::Unsigned(value) => value.to_string(),
            Self::Bool(value) => value.to_string(),
            Self::Complex64(re, im) => format!("{re:?}+{im:?}j").replace("+-", "-"),
            Self::Complex128(re, im) => format!("{re:?}+{im:?}j").replace("+-", "-"),
            Self::String(bytes) => return out.pad(&quote_bytes(bytes)),
        };
        out.pad(&text.replace("NaN", "nan"))
    }
}

/// JSON has no NaN, infinity, complex number or bytes: they become `"nan"`, `"inf"`, `[re, im]` and `{"base64"}`.
impl Serialize for Element {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Float(value) if value.is_finite() => serializer.serialize_f32(value),
            Self::Double(value) if value.is_finite() => serializer.serialize_f64(value),
            Self::Float(_) | Self::Double(_) => serializer.collect_str(self),
            Self::Signed(value) => serializer.serialize_i64(value),
            Self::Unsigned(value) => serializer.serialize_u64(value),
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Complex64(re, im) => [Self::Float(re), Self::Float(im)].serialize(serializer),
            Self::Complex128(re, im) => [Self::Double(re), Self::Double(im)].serialize(serializer),
            Self::String(ref bytes) => match std::str::from_utf8(bytes) {
                Ok(text) => serializer.serialize_str(text),
                Err(_) => {
                    let mut map = serializer.serialize_map(Some(1))?;
                    map.serialize_entry("base64", &base64::prelude::BASE64_STANDARD.encode(bytes))?;
                    map.end()
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(dtype: DType, stored: &[u8]) -> String {
        Element::decode(dtype, stored).to_string()
    }

    #[test]
    fn small_floats_have_their_published_limits() {
        assert_eq!(shown(DType::Float8E4m3fn, &[0x7e]), "448.0");
        assert_eq!(shown(DType::Float8E4m3fn, &[0x01]), "0.001953125");
        assert_eq!(shown(DType::Float8E4m3fn, &[0xff]), "nan");
        assert_eq!(shown(DType::Float8E4m3fnuz, &[0x7f]), "240.0");
        assert_eq!(shown(DType::Float8E4m3b11fnuz, &[0xff]), "-30.0");
        assert_eq!(shown(DType::Float8E5m2fnuz, &[0x7f]), "57344.0");
        assert_eq!(shown(DType::Float8E5m2, &[0xfc]), "-inf");
        assert_eq!(shown(DType::Float4E2m1fn, &[0x0f]), "-6.0");
    }

    #[test]
    fn small_integers_use_only_their_low_bits() {
        assert_eq!(shown(DType::Int4, &[0x08]), "-8");
        assert_eq!(shown(DType::Uint2, &[0xff]), "3");
    }

    #[test]
    fn json_spells_what_it_cannot_hold() {
        let elements =
            [Element::Float(0.1), Element::Complex64(f32::NAN, 1.0), Element::String(Bytes::from_static(b"\xff"))];
        assert_eq!(serde_json::to_string(&elements).unwrap(), r#"[0.1,["nan",1.0],{"base64":"/w=="}]"#);
    }
}
