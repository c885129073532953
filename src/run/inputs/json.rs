//! JSON values: nested lists, the objects that TensorFlow Serving and tftui wrap them in, and `tf.Example`s.

use base64::Engine;
use bytes::Bytes;
use serde_json::{Map, Value};

use super::expected::{Content, Expected, Reading, Written};
use super::python;
use crate::analysis::guide::Feature;
use crate::error::{Error, Result};
use crate::proto::wire;
use crate::run::array::Array;
use crate::tensor::{DType, Number};
use crate::text::{counted, elide_middle, first_few};

/// The keys under which a whole value may stand, besides the input's own names.
const WRAPPERS: [&str; 5] = ["instances", "inputs", "examples", "values", "data"];

/// Python's spelling is accepted too, and values on several lines make a list.
pub fn parse(text: &str) -> Result<Value> {
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    let respelled = python::as_json(text);
    let values: serde_json::Result<Vec<Value>> = serde_json::Deserializer::from_str(&respelled).into_iter().collect();
    let refusal = |cause: String| Error::new(format!("it is not valid JSON: {cause}"));
    match values.map_err(|error| refusal(error.to_string()))? {
        values if values.is_empty() => Err(refusal("there is no value".to_owned())),
        mut values if values.len() == 1 => Ok(values.remove(0)),
        values if values.len() <= text.lines().count() => Ok(Value::Array(values)),
        _ => Err(refusal("several values stand on one line, with no commas and brackets".to_owned())),
    }
}

pub fn read(whole: &Value, key: Option<&str>, expected: &Expected) -> Result<Reading> {
    let mut value = match key {
        Some(key) => whole.get(key).ok_or_else(|| Error::new(format!("it has no key {key}")))?,
        None => whole,
    };
    let mut stated_dims = None;
    while let Some(inner) = value.as_object().and_then(|object| unwrapped(object, expected)) {
        stated_dims = value.get("shape").and_then(|shape| serde_json::from_value::<Vec<usize>>(shape.clone()).ok());
        value = inner;
    }
    let (dims, leaves) = flatten(value, expected)?;
    let array = match expected.dtype.number() {
        Number::Other => {
            Array::of_strings(&dims, leaves.iter().map(|leaf| string(leaf, expected)).collect::<Result<_>>()?)
        }
        _ => Written::array(&dims, &leaves.iter().map(|leaf| number(leaf, expected)).collect::<Result<Vec<_>>>()?),
    };
    let array = paired(array?, expected)?;
    let mut reading = expected.conform(if let Some(dims) = stated_dims { array.reshaped(&dims)? } else { array })?;
    reading.notes.extend(unread_features(&leaves, &expected.feeding.features));
    Ok(reading)
}

/// A mistyped key would otherwise give its feature's default, with no word.
fn unread_features(examples: &[&Value], known: &[Feature]) -> Option<String> {
    let objects =
        examples.iter().filter(|it| !known.is_empty() && bytes_of(it).is_none()).filter_map(|it| it.as_object());
    let unread = objects.flat_map(Map::keys).filter(|key| known.iter().all(|feature| feature.key != **key));
    let unread = std::collections::BTreeSet::from_iter(unread);
    (!unread.is_empty()).then(|| format!("the model does not read {}", first_few(&unread, unread.len())))
}

fn unwrapped<'a>(object: &'a Map<String, Value>, expected: &Expected) -> Option<&'a Value> {
    // In an example, any other key is a feature.
    let wrappers = if expected.content == Content::Examples { &WRAPPERS[..3] } else { &WRAPPERS[..] };
    expected.names.iter().map(String::as_str).chain(wrappers.iter().copied()).find_map(|key| object.get(key))
}

/// A complex number is written `[re, im]`.
fn paired(array: Array, expected: &Expected) -> Result<Array> {
    match array.dims().split_last() {
        Some((2, dims)) if expected.dtype.number() == Number::Complex && expected.allows(dims) => {
            Array::of_bytes(DType::Complex128, dims, bytemuck::cast_slice(&array.to::<f64>()?))
        }
        _ => Ok(array),
    }
}

/// The sizes of nested lists, and what they hold in row-major order.
fn flatten<'a>(value: &'a Value, expected: &Expected) -> Result<(Vec<usize>, Vec<&'a Value>)> {
    let (mut dims, mut level) = (Vec::new(), vec![value]);
    loop {
        for item in level.iter_mut().filter(|_| expected.content != Content::Examples) {
            let whole: &'a Value = item;
            *item = expected.names.iter().find_map(|name| whole.get(name)).unwrap_or(whole);
        }
        let length = level.first().and_then(|first| first.as_array()).map(Vec::len);
        if let Some(odd) = level.iter().position(|item| item.as_array().map(Vec::len) != length) {
            let [first, other] = [0, odd].map(|at| match level[at].as_array() {
                Some(list) => format!("{:?} has {}", position(at, &dims), counted(list.len(), "item")),
                None => format!("{:?} is no list", position(at, &dims)),
            });
            return Err(expected.refusal(format_args!("uneven lists: {first}, and {other}")));
        }
        let Some(length) = length else { return Ok((dims, level)) };
        dims.push(length);
        level = level.into_iter().filter_map(Value::as_array).flatten().collect();
    }
}

fn position(mut index: usize, dims: &[usize]) -> Vec<usize> {
    let mut position = vec![0; dims.len()];
    for (along, &size) in position.iter_mut().zip(dims).rev() {
        (*along, index) = (index % size, index / size);
    }
    position
}

fn refuse(leaf: &Value, expected: &Expected) -> Error {
    match leaf {
        Value::Object(object) => expected
            .refusal(format_args!("an object with the keys {}", first_few(object.keys(), object.len())))
            .advise("Give nested lists, alone or under the input's name."),
        Value::Null => expected.refusal("null").advise("Put a value in its place, or \"nan\" for NaN."),
        _ => expected.refusal(format_args!("the value {}", elide_middle(&leaf.to_string(), 60))),
    }
}

fn number(leaf: &Value, expected: &Expected) -> Result<Written> {
    let written = match leaf {
        Value::Bool(flag) => Some(Written::Integer((*flag).into())),
        Value::Number(number) => number.as_i128().map(Written::Integer).or(number.as_f64().map(Written::Real)),
        Value::String(text) => Written::parse(text.trim()),
        _ => None,
    };
    written.ok_or_else(|| refuse(leaf, expected))
}

fn string(leaf: &Value, expected: &Expected) -> Result<Bytes> {
    match (bytes_of(leaf), leaf) {
        (Some(bytes), _) => Ok(bytes.into()),
        (None, Value::Object(features)) if expected.content == Content::Examples => {
            example(features, &expected.feeding.features)
        }
        (None, _) => Err(refuse(leaf, expected)),
    }
}

/// Text, or `{"base64": ...}` as tftui writes it, or `{"b64": ...}` as TensorFlow Serving does.
fn bytes_of(value: &Value) -> Option<Vec<u8>> {
    if let Some(text) = value.as_str() {
        return Some(text.into());
    }
    base64::engine::general_purpose::STANDARD.decode(value.get("base64").or(value.get("b64"))?.as_str()?).ok()
}

/// A serialised `tf.Example`, for a model that reads the features `known`, as far as those are known.
fn example(features: &Map<String, Value>, known: &[Feature]) -> Result<Bytes> {
    let keys = || known.iter().map(|feature| feature.key.as_str());
    if let Some(lacking) = known.iter().find(|it| it.required_count().is_some() && !features.contains_key(&it.key)) {
        let error = Error::new(format!("the example lacks the feature {} ({})", lacking.key, lacking.describe()));
        return Err(
            error.advise(format!("The model reads {}. `tftui io` describes them.", first_few(keys(), known.len())))
        );
    }
    let mut entries = Vec::new();
    for (name, values) in features {
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        let is_float = known.iter().any(|feature| feature.key == *name && feature.dtype == DType::Float32);
        let mixed = || Error::new(format!("the feature {name} is neither a list of numbers nor one of strings"));
        let entry = [field(1, name.as_bytes()), field(2, &feature(values, is_float).ok_or_else(mixed)?)];
        entries.extend(field(1, &entry.concat()));
    }
    Ok(field(1, &entries).into())
}

/// A list of bytes, of floats or of integers, as the values are written, unless the model reads floats.
fn feature(values: &[Value], is_float: bool) -> Option<Vec<u8>> {
    let mut list = Vec::new();
    if values.is_empty() {
        Some(list)
    } else if !is_float && values.iter().all(Value::is_i64) {
        values.iter().filter_map(Value::as_i64).for_each(|integer| wire::put_varint(&mut list, integer as u64));
        Some(field(3, &field(1, &list)))
    } else if values.iter().all(Value::is_number) {
        list.extend(values.iter().filter_map(Value::as_f64).flat_map(|real| (real as f32).to_le_bytes()));
        Some(field(2, &field(1, &list)))
    } else {
        for value in values {
            wire::put_bytes(&mut list, 1, &bytes_of(value)?);
        }
        Some(field(1, &list))
    }
}

fn field(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    wire::put_bytes(&mut encoded, number, payload);
    encoded
}
