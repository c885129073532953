//! Protobuf's JSON form, translated to wire bytes by the schema tables.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use prost::Message;
use serde_json::Value;

use super::schema::{FieldType, Kind, MessageType};
use super::wire::{self, WireType};
use crate::error::{Error, Result};
use crate::text::elide_middle;

/// The fields of a graph that hold bytes, which JSON has in base64. The others of their kind hold text.
const BINARY_FIELDS: [&str; 5] = ["s", "tensor_content", "string_val", "float8_val", "metadata"];
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Fields that the schema lacks are skipped. The JSON parser has bounded the depth.
pub fn decode<M: Message + Default>(json: &Value, message: &MessageType) -> Result<M> {
    M::decode(&encode(json, message)?[..]).map_err(|error| Error::damaged(error.to_string()))
}

fn encode(json: &Value, message: &MessageType) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (key, value) in json.as_object().ok_or_else(|| misfit(json, "an object"))? {
        let Some(field) = message.fields.iter().find(|field| is_spelling_of(key, field.name)) else { continue };
        put_field(&mut out, field, value).map_err(|error| match json["name"].as_str() {
            Some(name) => error.about(name),
            None => error,
        })?;
    }
    Ok(out)
}

/// `tensorShape` and `tensor_shape` are both allowed.
fn is_spelling_of(key: &str, field: &str) -> bool {
    let letters = |letter: u8| (letter != b'_').then(|| letter.to_ascii_lowercase());
    key.bytes().filter_map(letters).eq(field.bytes().filter_map(letters))
}

fn put_field(out: &mut Vec<u8>, field: &FieldType, value: &Value) -> Result<()> {
    match (value, field.kind) {
        (Value::Null, _) => Ok(()),
        (Value::Array(items), _) if field.repeated => items.iter().try_for_each(|item| put_one(out, field, item)),
        (Value::Object(entries), Kind::Message(MessageType { name, fields: [key_field, value_field] }))
            if name.ends_with("Entry") =>
        {
            entries.iter().try_for_each(|(key, value)| {
                let mut entry = Vec::new();
                put_one(&mut entry, key_field, &key.as_str().into())?;
                put_field(&mut entry, value_field, value).map_err(|error| error.about(key))?;
                wire::put_bytes(out, field.number, &entry);
                Ok(())
            })
        }
        // Tools that know no schema, such as PowerShell's, write a list of one as its element.
        _ => put_one(out, field, value),
    }
}

fn put_one(out: &mut Vec<u8>, field: &FieldType, value: &Value) -> Result<()> {
    let whole = || integer(value).ok_or_else(|| misfit(value, "a whole number"));
    let real = || value.as_f64().or_else(|| value.as_str()?.parse().ok()).ok_or_else(|| misfit(value, "a number"));
    let (wire_type, bits) = match field.kind {
        Kind::Message(inner) => return encode(value, inner).map(|inner| wire::put_bytes(out, field.number, &inner)),
        Kind::Bytes => return bytes(field, value).map(|bytes| wire::put_bytes(out, field.number, &bytes)),
        Kind::Float => (WireType::ThirtyTwoBit, (real()? as f32).to_bits().into()),
        Kind::Double => (WireType::SixtyFourBit, real()?.to_bits()),
        Kind::Fixed32 => (WireType::ThirtyTwoBit, whole()?),
        Kind::Fixed64 => (WireType::SixtyFourBit, whole()?),
        Kind::Bool => (WireType::Varint, value.as_bool().ok_or_else(|| misfit(value, "true or false"))?.into()),
        // A name from a newer schema becomes the enum's "unset", as it does in text.
        Kind::Enum(names) => match value.as_str() {
            Some(name) => (WireType::Varint, names.number(name.as_bytes()).unwrap_or(0) as u64),
            None => (WireType::Varint, whole()?),
        },
        Kind::Int32 | Kind::Int64 | Kind::Uint32 | Kind::Uint64 => (WireType::Varint, whole()?),
    };
    wire::put_tag(out, field.number, wire_type);
    wire::put_number(out, wire_type, bits);
    Ok(())
}

/// As the bits of a varint. Those of 64 bits are written as text.
fn integer(value: &Value) -> Option<u64> {
    let whole_float = || value.as_f64().filter(|real| real.fract() == 0.0).map(|real| real as i64 as u64);
    match value.as_str() {
        Some(text) => text.parse::<i64>().map(|number| number as u64).or_else(|_| text.parse()).ok(),
        None => value.as_u64().or(value.as_i64().map(|number| number as u64)).or_else(whole_float),
    }
}

fn bytes(field: &FieldType, value: &Value) -> Result<Vec<u8>> {
    let found = match value {
        Value::String(text) if BINARY_FIELDS.contains(&field.name) => {
            let standard = text.replace('-', "+").replace('_', "/");
            return BASE64.decode(standard).map_err(|_| misfit(value, "base64"));
        }
        Value::String(text) => Some(text.clone().into_bytes()),
        // Early TensorFlow.js wrote a list of numbers.
        Value::Array(codes) => codes.iter().map(|code| u8::try_from(code.as_u64()?).ok()).collect(),
        _ => None,
    };
    found.ok_or_else(|| misfit(value, "a string"))
}

fn misfit(value: &Value, wanted: &str) -> Error {
    Error::damaged(format!("{} stands where {wanted} belongs", elide_middle(&value.to_string(), 40)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::proto::{Attr, NodeDef, schema};

    #[test]
    fn each_spelling_of_a_value_is_read() {
        let attr = json!({
            "a": {"list": {"i": ["-1", 2, 3.0], "f": ["-Infinity", 0.5], "type": ["DT_INT32", 1]}},
            "b": {"s": "U0FNRQ"},
            "c": {"s": [83, 65, 77, 69], "future": 1},
            "d": {"shape": {"unknownRank": true}},
            "e": {"shape": {"unknown_rank": true}},
        });
        let node: NodeDef = decode(&json!({"name": "n", "input": "x", "attr": attr}), &schema::NODE_DEF).unwrap();
        let list = node.attr["a"].clone().into_list().unwrap();
        assert_eq!((list.i, list.f, list.r#type), (vec![-1, 2, 3], vec![f32::NEG_INFINITY, 0.5], vec![3, 1]));
        assert_eq!([node.attr["b"].text(), node.attr["c"].text()], [Some("SAME"); 2]);
        assert!(matches!(&node.attr["d"].value, Some(Attr::Shape(shape)) if shape.unknown_rank));
        assert_eq!((&node.attr["d"], &node.input[..]), (&node.attr["e"], &["x".to_owned()][..]));
    }

    #[test]
    fn a_misfit_names_its_node_and_attribute() {
        let node = json!({"name": "conv", "attr": {"strides": {"list": {"i": ["two"]}}}});
        let error = decode::<NodeDef>(&node, &schema::NODE_DEF).unwrap_err();
        assert_eq!(error.cause, "conv: strides: \"two\" stands where a whole number belongs");
    }
}
