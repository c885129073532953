//! Whether each attribute that an op declares is there, of the right type, and within its bounds.

use super::instance::Instance;
use crate::proto::{Attr, AttrDef, AttrList, AttrValue, OpDef, TensorShapeProto};
use crate::tensor::DType;
use crate::text::{first_few, quote_bytes};

/// TensorFlow keeps a rank in one byte, whose last value means "unknown".
const MAX_RANK: usize = 254;

pub enum Problem {
    Missing,
    /// What is wrong with the value, to follow "its attribute NAME".
    Invalid(String),
}

/// In a function, an attribute may be a placeholder for one of the function's own.
pub fn problem<'a>(instance: &Instance<'a>, attr: &'a AttrDef, function: Option<&OpDef>) -> Option<Problem> {
    let Some(value) = instance.value(attr) else { return Some(Problem::Missing) };
    let is_bound = |name: &String| function.is_some_and(|function| function.attr.iter().any(|own| own.name == *name));
    // A model's own list of ops may leave the types out.
    if attr.r#type.is_empty() || matches!(&value.value, Some(Attr::Placeholder(name)) if is_bound(name)) {
        return None;
    }
    wrong_type(attr, &value).or_else(|| out_of_bounds(attr, &value)).map(Problem::Invalid)
}

/// Why TensorFlow can make no shape of it.
pub fn impossible_shape(shape: &TensorShapeProto) -> Option<String> {
    let mut sizes = shape.dim.iter().map(|dim| dim.size);
    let why = match () {
        () if shape.unknown_rank && !shape.dim.is_empty() => "both an unknown rank and sizes",
        () if shape.dim.len() > MAX_RANK => "more than 254 axes",
        () if sizes.clone().any(|size| size < -1) => "a size below -1",
        () if sizes.clone().all(|size| size > 0) && sizes.try_fold(1, i64::checked_mul).is_none() => {
            "more elements than any tensor can have"
        }
        () => return None,
    };
    Some(format!("has a shape with {why}"))
}

/// The length of each of a list's fields, by the name of its type in an op's signature.
fn lengths(list: &AttrList) -> [(&'static str, usize); 8] {
    [
        ("string", list.s.len()),
        ("int", list.i.len()),
        ("float", list.f.len()),
        ("bool", list.b.len()),
        ("type", list.r#type.len()),
        ("shape", list.shape.len()),
        ("tensor", list.tensor.len()),
        ("func", list.func.len()),
    ]
}

fn wrong_type(attr: &AttrDef, value: &AttrValue) -> Option<String> {
    let wanted = attr.r#type.as_str();
    let element = wanted.strip_prefix("list(").and_then(|rest| rest.strip_suffix(')'));
    let found = match &value.value {
        None if element.is_some() => return None,
        Some(Attr::List(list)) if element.is_some() => {
            let (other, _) = lengths(list).into_iter().find(|&(name, length)| length > 0 && Some(name) != element)?;
            return Some(format!("should be of type {wanted}, but is of type list({other})"));
        }
        None => return Some(format!("should be of type {wanted}, but has no value")),
        Some(Attr::List(_)) => "list",
        Some(Attr::S(_)) => "string",
        Some(Attr::I(_)) => "int",
        Some(Attr::F(_)) => "float",
        Some(Attr::B(_)) => "bool",
        Some(Attr::Type(_)) => "type",
        Some(Attr::Shape(_)) => "shape",
        Some(Attr::Tensor(_)) => "tensor",
        Some(Attr::Placeholder(_)) => "placeholder",
        Some(Attr::Func(_)) => "func",
    };
    (found != wanted).then(|| format!("should be of type {wanted}, but is of type {found}"))
}

fn out_of_bounds(attr: &AttrDef, value: &AttrValue) -> Option<String> {
    let allowed = match attr.allowed_values.as_ref().and_then(|allowed| allowed.value.as_ref()) {
        Some(Attr::List(list)) => Some(list),
        _ => None,
    };
    match &value.value {
        Some(Attr::Type(code)) => refused_dtype(*code, allowed),
        Some(Attr::S(text)) => refused_text(text, allowed),
        Some(Attr::I(number)) => below_minimum(attr, "is", *number),
        Some(Attr::Shape(shape)) => impossible_shape(shape),
        None => below_minimum(attr, "has a length of", 0),
        Some(Attr::List(list)) => {
            let length: usize = lengths(list).iter().map(|field| field.1).sum();
            below_minimum(attr, "has a length of", length as i64)
                .or_else(|| list.r#type.iter().find_map(|&code| refused_dtype(code, allowed)))
                .or_else(|| list.s.iter().find_map(|text| refused_text(text, allowed)))
                .or_else(|| list.shape.iter().find_map(impossible_shape))
        }
        Some(Attr::F(_) | Attr::B(_) | Attr::Tensor(_) | Attr::Placeholder(_) | Attr::Func(_)) => None,
    }
}

fn below_minimum(attr: &AttrDef, verb: &str, number: i64) -> Option<String> {
    (attr.has_minimum && number < attr.minimum).then(|| format!("{verb} {number}, but the least is {}", attr.minimum))
}

fn refused_dtype(code: i32, allowed: Option<&AttrList>) -> Option<String> {
    let Some(dtype) = DType::from_code(code) else { return Some(format!("is {code}, which is no dtype")) };
    if dtype.code() != code {
        return Some(format!("is a reference to {dtype}, which no attribute may be"));
    }
    let allowed = &allowed.filter(|allowed| !allowed.r#type.contains(&code))?.r#type;
    let names = allowed.iter().filter_map(|&code| DType::from_code(code)).map(DType::name);
    Some(format!("is {dtype}, but the op takes only {}", first_few(names, allowed.len())))
}

fn refused_text(text: &[u8], allowed: Option<&AttrList>) -> Option<String> {
    let allowed = &allowed.filter(|allowed| allowed.s.iter().all(|choice| choice != text))?.s;
    let choices = first_few(allowed.iter().map(|choice| quote_bytes(choice)), allowed.len());
    Some(format!("is {}, but the op takes only {choices}", quote_bytes(&text[..text.len().min(80)])))
}
