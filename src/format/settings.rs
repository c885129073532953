//! Settings that a format keeps as JSON or the like, turned into node attributes.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::proto::{Attr, AttrList, AttrValue, NameAttrList};
use crate::tensor::Shape;

pub type Attrs = BTreeMap<String, AttrValue>;

pub fn text(text: impl Into<String>) -> AttrValue {
    Attr::S(text.into().into()).into()
}

pub fn integers(i: Vec<i64>) -> AttrValue {
    Attr::List(AttrList { i, ..Default::default() }).into()
}

/// Names another graph of the model, so that the explorer can step into it.
pub fn function(name: &str) -> NameAttrList {
    NameAttrList { name: name.to_owned(), attr: Attrs::new() }
}

/// A list of sizes in which `null` is an unknown one.
pub fn shape(value: &Value) -> Option<Shape> {
    let size = |size: &Value| if size.is_null() { Some(-1) } else { size.as_i64() };
    Some(Shape::new(value.as_array()?.iter().map(size).collect::<Option<Vec<_>>>()?))
}

/// Numbers, strings and flat lists keep their type, and anything deeper is spelled out. `null` is a setting not made.
pub fn attribute(value: &Value) -> Option<AttrValue> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => Attr::B(*flag).into(),
        Value::Number(number) => number.as_i64().map_or(Attr::F(number.as_f64()? as f32), Attr::I).into(),
        Value::String(string) => text(string),
        Value::Array(items) => list(items).map_or_else(|| text(spelled(value)), |list| Attr::List(list).into()),
        Value::Object(_) => text(spelled(value)),
    })
}

fn list(items: &[Value]) -> Option<AttrList> {
    fn all<T>(items: &[Value], read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
        items.iter().map(read).collect()
    }
    let empty = AttrList::default;
    (all(items, Value::as_i64).map(|i| AttrList { i, ..empty() }))
        .or_else(|| all(items, |item| Some(item.as_f64()? as f32)).map(|f| AttrList { f, ..empty() }))
        .or_else(|| all(items, Value::as_bool).map(|b| AttrList { b, ..empty() }))
        .or_else(|| all(items, |item| Some(item.as_str()?.to_owned().into())).map(|s| AttrList { s, ..empty() }))
}

/// Much as Python would write it, with `{class_name, config}` as a call: `GlorotUniform(seed=7)`.
pub fn spelled(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(string) => format!("'{string}'"),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(spelled).collect())),
        Value::Object(entries) => match (value["class_name"].as_str(), &value["config"]) {
            (Some(_), Value::String(name)) => name.clone(),
            (Some(class), Value::Object(arguments)) => {
                let given = arguments.iter().filter(|(_, value)| !value.is_null());
                format!("{class}({})", joined(given.map(|(key, value)| format!("{key}={}", spelled(value))).collect()))
            }
            _ => {
                let entries = entries.iter().map(|(key, value)| format!("{key}: {}", spelled(value)));
                format!("{{{}}}", joined(entries.collect()))
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn flat_values_keep_their_type_and_deep_ones_are_spelled_out() {
        assert_eq!(attribute(&json!(null)), None);
        assert_eq!(attribute(&json!([3, 3])), Some(integers(vec![3, 3])));
        assert_eq!(attribute(&json!(0.5)), Some(Attr::F(0.5).into()));
        assert_eq!(attribute(&json!([[1, null], "a"])), Some(text("[[1, None], 'a']")));
        let initializer = json!({"class_name": "Constant", "config": {"value": 2, "seed": null}});
        assert_eq!(attribute(&initializer), Some(text("Constant(value=2)")));
    }
}
