//! Between numbers and strings.

use bytes::Bytes;

use super::broadcast::unsupported_dtype;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::{DType, Element, Number};
use crate::text::quote_bytes;

const DEFAULT_PRECISION: usize = 6;

/// C's `%f`, `%e` and `%g`.
#[derive(Clone, Copy, Default)]
pub enum Notation {
    #[default]
    Fixed,
    Scientific,
    Shortest,
}

/// A format of C's `printf`.
#[derive(Clone, Copy, Default)]
pub struct Format {
    pub notation: Notation,
    pub precision: Option<u8>,
    pub width: u16,
    pub fills_with_zeros: bool,
}

impl Format {
    fn real(self, value: f64) -> String {
        let digits = self.precision.map_or(DEFAULT_PRECISION, usize::from);
        match self.notation {
            _ if !value.is_finite() => Element::Double(value).to_string(),
            Notation::Fixed => format!("{value:.digits$}"),
            Notation::Scientific => {
                let (mantissa, exponent) = scientific(value, digits);
                format!("{mantissa}e{exponent:+03}")
            }
            Notation::Shortest => {
                let (mantissa, exponent) = scientific(value, digits.max(1) - 1);
                match usize::try_from(digits.max(1) as i32 - 1 - exponent) {
                    Ok(decimals) if exponent >= -4 => without_trailing_zeros(&format!("{value:.decimals$}")).to_owned(),
                    _ => format!("{}e{exponent:+03}", without_trailing_zeros(&mantissa)),
                }
            }
        }
    }

    fn padded(self, text: String) -> Bytes {
        let lacking = usize::from(self.width).saturating_sub(text.len());
        let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
        match self.fills_with_zeros && digits.starts_with(|first: char| first.is_ascii_digit()) {
            true => format!("{sign}{}{digits}", "0".repeat(lacking)).into(),
            false => (" ".repeat(lacking) + &text).into(),
        }
    }
}

fn scientific(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

pub fn format_numbers(array: &Array, format: Format) -> Result<Array> {
    let longest = usize::from(format.width) + format.precision.map_or(0, usize::from);
    memory::require_room(array.count(), longest + 2 * size_of::<Bytes>())?;
    let texts = match array.dtype().number() {
        Number::Float => array.to::<f64>()?.iter().map(|&value| format.padded(format.real(value))).collect(),
        Number::Signed | Number::Unsigned => {
            array.values()?.iter().map(|value| format.padded(value.to_string())).collect()
        }
        Number::Bool => array.values()?.iter().map(|value| value.to_string().into()).collect(),
        Number::Other if format.width == 0 => return Ok(array.clone()),
        Number::Complex | Number::Other => return Err(unsupported_dtype(array.dtype())),
    };
    Array::of_strings(array.dims(), texts)
}

/// Blanks around a number are allowed.
pub fn parse_numbers(texts: &Array, dtype: DType) -> Result<Array> {
    fn each<T: std::str::FromStr>(texts: &Array, dtype: DType) -> Result<Vec<T>> {
        let number = |text: &Bytes| {
            let parsed = str::from_utf8(text).ok().and_then(|text| text.trim().parse().ok());
            parsed.ok_or_else(|| Error::new(format!("{} is no {dtype}", quote_bytes(text))))
        };
        texts.strings()?.iter().map(number).collect()
    }
    match dtype {
        DType::Float32 => Array::new::<f32>(texts.dims(), each(texts, dtype)?),
        DType::Float64 => Array::new::<f64>(texts.dims(), each(texts, dtype)?),
        DType::Int32 => Array::new::<i32>(texts.dims(), each(texts, dtype)?),
        DType::Int64 => Array::new::<i64>(texts.dims(), each(texts, dtype)?),
        DType::Uint32 => Array::new::<u32>(texts.dims(), each(texts, dtype)?),
        DType::Uint64 => Array::new::<u64>(texts.dims(), each(texts, dtype)?),
        _ => Err(unsupported_dtype(dtype)),
    }
}

/// Reads each string as numbers along a new last axis. With a `length`, each is first cut or padded to it.
pub fn decode_raw(texts: &Array, dtype: DType, length: Option<usize>, is_little_endian: bool) -> Result<Array> {
    let (strings, width) = (texts.strings()?, dtype.width().ok_or_else(|| unsupported_dtype(dtype))?);
    let each = length.unwrap_or(strings.first().map_or(0, Bytes::len));
    if length.is_none() && strings.iter().any(|string| string.len() != each) {
        return Err(Error::new("the strings differ in length"));
    }
    let mut bytes = memory::zeros::<u8>(&[strings.len(), each])?;
    for (row, string) in bytes.chunks_exact_mut(each.max(1)).zip(strings) {
        row.iter_mut().zip(string).for_each(|(byte, stored)| *byte = *stored);
    }
    if !is_little_endian {
        let part = if dtype.number() == Number::Complex { width / 2 } else { width };
        bytes.chunks_exact_mut(part).for_each(<[u8]>::reverse);
    }
    Array::of_bytes(dtype, &[texts.dims(), &[each / width]].concat(), &bytes)
}

/// The fields of one CSV record. With `has_quotes`, a field may be quoted, and a quote inside it is doubled.
pub fn csv_fields(record: &[u8], delimiter: u8, has_quotes: bool) -> Vec<Bytes> {
    let (mut fields, mut field, mut is_quoted, mut previous) = (Vec::new(), Vec::new(), false, None);
    for &byte in record {
        if byte == b'"' && has_quotes {
            is_quoted = !is_quoted;
            field.extend((is_quoted && previous == Some(b'"')).then_some(byte));
        } else if byte == delimiter && !is_quoted {
            fields.push(std::mem::take(&mut field).into());
        } else if is_quoted || !matches!(byte, b'\r' | b'\n') {
            field.push(byte);
        }
        previous = Some(byte);
    }
    fields.push(field.into());
    fields
}
