//! Reading an encoded `TensorProto` without copying its values where the encoding allows.

use bytes::Bytes;
use prost::Message;

use super::values::{damaged, element_count};
use super::{DType, Shape, Storage, Tensor};
use crate::error::{Error, Result};
use crate::proto::TensorShapeProto;
use crate::proto::wire::{self, FieldValue};

const DTYPE: u32 = 1;
const SHAPE: u32 = 2;
const CONTENT: u32 = 4;
const FLOAT_VAL: u32 = 5;
const DOUBLE_VAL: u32 = 6;
const INT_VAL: u32 = 7;
const STRING_VAL: u32 = 8;
const SCOMPLEX_VAL: u32 = 9;
const INT64_VAL: u32 = 10;
const BOOL_VAL: u32 = 11;
const DCOMPLEX_VAL: u32 = 12;
const HALF_VAL: u32 = 13;
const UINT32_VAL: u32 = 16;
const UINT64_VAL: u32 = 17;
const FLOAT8_VAL: u32 = 18;

impl Tensor {
    /// Reads the dtype and shape now, and the values when they are asked for.
    pub fn from_proto(encoded: Bytes) -> Result<Self> {
        let (mut code, mut shape) = (None, None);
        // Writers put these two first, so the walk stops before it faults in the pages behind the values.
        for field in wire::fields(&encoded) {
            match (field.number, field.value) {
                (DTYPE, FieldValue::Varint(number)) => code = Some(number as i32),
                (SHAPE, FieldValue::Bytes(bytes)) => shape = Some(bytes),
                _ => {}
            }
            if code.is_some() && shape.is_some() {
                break;
            }
        }
        let code = code.unwrap_or(0);
        let dtype = DType::from_code(code)
            .ok_or_else(|| Error::unsupported(format!("the value has an unknown dtype ({code})")))?;
        let shape =
            TensorShapeProto::decode(shape.unwrap_or_default()).map_err(|_| damaged("the shape cannot be read"))?;
        let shape = Shape::from(&shape);
        let dims = shape.sizes().ok_or_else(|| damaged(format!("a stored value cannot have the shape {shape}")))?;
        let count = element_count(&dims).unwrap_or(u64::MAX);
        Ok(Self::new(dtype, dims, move || storage_of_proto(&encoded, dtype, count)))
    }
}

/// The values of an encoded `TensorProto` of `count` elements, whose own dtype and shape are not looked at.
pub fn storage_of_proto(encoded: &Bytes, dtype: DType, count: u64) -> Result<Storage> {
    let mut walk = wire::fields(encoded);
    let content = walk.by_ref().filter(|field| field.number == CONTENT).filter_map(|field| field.bytes()).last();
    if walk.fault().is_some() {
        return Err(damaged("the value cannot be read"));
    }
    let content = content.filter(|content| !content.is_empty()).map(|content| encoded.slice_ref(content));
    Ok(match (content, dtype) {
        (Some(content), DType::String) => Storage::Strings(split_strings(&content, count, 0)?),
        (Some(bytes), _) => Storage::Dense { bytes, checksum: None },
        (None, DType::String) => {
            Storage::Strings(wire::repeated(encoded, STRING_VAL).map(|text| encoded.slice_ref(text)).collect())
        }
        (None, _) => Storage::Leading(typed_numbers(encoded, dtype)?),
    })
}

/// Splits `count` varint lengths, `gap` other bytes and then the strings themselves.
pub fn split_strings(content: &Bytes, count: u64, gap: usize) -> Result<Vec<Bytes>> {
    let mismatch = || damaged(format!("the stored bytes are not {count} strings"));
    let mut rest = &content[..];
    let lengths: Option<Vec<u64>> = (0..count).map(|_| wire::varint(&mut rest)).collect();
    let lengths = lengths.ok_or_else(mismatch)?;
    rest.split_off(..gap).ok_or_else(mismatch)?;
    let take = |length: u64| Some(content.slice_ref(rest.split_off(..usize::try_from(length).ok()?)?));
    let strings: Option<Vec<Bytes>> = lengths.into_iter().map(take).collect();
    strings.filter(|_| rest.is_empty()).ok_or_else(mismatch)
}

fn typed_numbers(encoded: &Bytes, dtype: DType) -> Result<Bytes> {
    use DType::*;
    let varints = |number| narrowed_varints(encoded, number, dtype);
    match dtype {
        Float32 => Ok(fixed_width(encoded, FLOAT_VAL)),
        Float64 => Ok(fixed_width(encoded, DOUBLE_VAL)),
        Complex64 => Ok(fixed_width(encoded, SCOMPLEX_VAL)),
        Complex128 => Ok(fixed_width(encoded, DCOMPLEX_VAL)),
        Float8E5m2 | Float8E4m3fn | Float8E4m3fnuz | Float8E4m3b11fnuz | Float8E5m2fnuz | Float4E2m1fn => {
            Ok(fixed_width(encoded, FLOAT8_VAL))
        }
        // Very old graphs keep bfloat16 in int_val.
        Bfloat16 if wire::fields(encoded).all(|field| field.number != HALF_VAL) => varints(INT_VAL),
        Float16 | Bfloat16 => varints(HALF_VAL),
        Int64 => varints(INT64_VAL),
        Uint32 => varints(UINT32_VAL),
        Uint64 => varints(UINT64_VAL),
        Bool => varints(BOOL_VAL),
        _ => varints(INT_VAL),
    }
}

/// A packed list of floats is already an array of little-endian numbers, so the usual case copies nothing.
fn fixed_width(encoded: &Bytes, number: u32) -> Bytes {
    let runs = || wire::fields(encoded).filter(|field| field.number == number).map(|field| field.value);
    let mut first_two = runs();
    if let (Some(FieldValue::Bytes(packed)), None) = (first_two.next(), first_two.next()) {
        return encoded.slice_ref(packed);
    }
    let mut joined = Vec::new();
    for run in runs() {
        match run {
            FieldValue::Bytes(packed) => joined.extend(packed),
            FieldValue::Fixed32(bits) => joined.extend(bits.to_le_bytes()),
            FieldValue::Fixed64(bits) => joined.extend(bits.to_le_bytes()),
            FieldValue::Varint(_) => {}
        }
    }
    joined.into()
}

fn narrowed_varints(encoded: &[u8], number: u32, dtype: DType) -> Result<Bytes> {
    let width = dtype.width().unwrap_or(0);
    let mut numbers = Vec::new();
    let mut push = |value: u64| {
        let value = if dtype == DType::Bool { u64::from(value != 0) } else { value };
        numbers.extend_from_slice(&value.to_le_bytes()[..width]);
    };
    for field in wire::fields(encoded).filter(|field| field.number == number) {
        match field.value {
            FieldValue::Varint(value) => push(value),
            FieldValue::Bytes(mut packed) => {
                while !packed.is_empty() {
                    push(wire::varint(&mut packed).ok_or_else(|| damaged("the list of values cannot be read"))?);
                }
            }
            FieldValue::Fixed32(_) | FieldValue::Fixed64(_) => {}
        }
    }
    Ok(numbers.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::TensorProto;

    fn shown(dtype: DType, size: i64, proto: TensorProto) -> Result<String> {
        let proto = TensorProto { dtype: dtype.code(), tensor_shape: Some((&Shape::new([size])).into()), ..proto };
        let values = Tensor::from_proto(proto.encode_to_vec().into())?.values()?;
        Ok(values.iter().map(|element| element.to_string()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn typed_fields_are_padded_and_trimmed() {
        let none = TensorProto::default;
        assert_eq!(shown(DType::Int8, 3, TensorProto { int_val: vec![1, -2], ..none() }).unwrap(), "1 -2 -2");
        assert_eq!(shown(DType::Float32, 1, TensorProto { float_val: vec![0.5, 9.0], ..none() }).unwrap(), "0.5");
        assert_eq!(shown(DType::Bfloat16, 1, TensorProto { int_val: vec![0x3f80], ..none() }).unwrap(), "1.0");
        assert_eq!(
            shown(DType::Complex64, 2, TensorProto { scomplex_val: vec![1.0, -2.0], ..none() }).unwrap(),
            "1.0-2.0j 1.0-2.0j"
        );
        assert_eq!(shown(DType::String, 1, none()).unwrap(), "\"\"");
    }

    #[test]
    fn string_content_is_lengths_then_bytes() {
        let proto = || TensorProto { tensor_content: Bytes::from_static(b"\x02\x01abc"), ..Default::default() };
        assert_eq!(shown(DType::String, 2, proto()).unwrap(), "\"ab\" \"c\"");
        assert!(shown(DType::String, 1 << 50, proto()).is_err());
    }
}
