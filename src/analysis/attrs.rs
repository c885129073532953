//! A node's attributes in a form for people and for JSON.

use std::collections::BTreeMap;
use std::fmt;

use prost::Message;
use serde::ser::{Serialize, Serializer};
use serde_json::json;

use crate::error::Result;
use crate::model::Node;
use crate::proto::{Attr, AttrList, AttrValue, NameAttrList, TensorProto, schema};
use crate::sorting::Arrange;
use crate::tensor::{DType, Element, Shape, Tensor};

/// How many elements of a tensor attribute are shown in place. `tftui tensor` and the viewer give them all.
pub const SHOWN_ELEMENTS: usize = 16;

pub struct Attribute {
    pub name: String,
    pub value: ShownValue,
    /// The file leaves it out, so it has the op's default.
    pub is_default: bool,
}

pub enum ShownValue {
    Scalar(Element),
    Type(String),
    Shape(Shape),
    Tensor(Result<Tensor>),
    Function(String, Vec<(String, ShownValue)>),
    /// Stands for an attribute of the enclosing function.
    Placeholder(String),
    List(Vec<ShownValue>),
    Damaged,
}

/// Stored attributes and the op's defaults for the rest, by name, with internal ones (`_class`) last.
pub fn attributes(node: Node<'_>) -> Vec<Attribute> {
    let mut all = BTreeMap::new();
    for attr in node.op_def().into_iter().flat_map(|def| &def.attr) {
        all.extend(attr.default_value.clone().map(|value| (attr.name.clone(), (ShownValue::from(value), true))));
    }
    for (name, encoded) in node.encoded_attrs() {
        let name = String::from_utf8_lossy(name).into_owned();
        let value = match node.tensor_in(encoded) {
            Some(tensor) => ShownValue::Tensor(tensor),
            None => AttrValue::decode(node.share(encoded)).map_or(ShownValue::Damaged, ShownValue::from),
        };
        all.insert(name, (value, false));
    }
    let mut all: Vec<_> =
        all.into_iter().map(|(name, (value, is_default))| Attribute { name, value, is_default }).collect();
    all.arrange_by_key(|attribute| attribute.name.starts_with('_'));
    all
}

impl From<AttrValue> for ShownValue {
    fn from(attr: AttrValue) -> Self {
        match attr.value {
            Some(Attr::S(bytes)) => Self::Scalar(Element::String(bytes)),
            Some(Attr::I(number)) => Self::Scalar(Element::Signed(number)),
            Some(Attr::F(number)) => Self::Scalar(Element::Float(number)),
            Some(Attr::B(flag)) => Self::Scalar(Element::Bool(flag)),
            Some(Attr::Type(code)) => Self::Type(type_name(code)),
            Some(Attr::Shape(shape)) => Self::Shape((&shape).into()),
            Some(Attr::Tensor(tensor)) => Self::Tensor(Tensor::from_proto(TensorProto::encode_to_vec(&tensor).into())),
            Some(Attr::Func(NameAttrList { name, attr })) => {
                Self::Function(name, attr.into_iter().map(|(name, value)| (name, value.into())).collect())
            }
            Some(Attr::Placeholder(name)) => Self::Placeholder(name),
            Some(Attr::List(list)) => Self::List(items(list).map(|item| AttrValue::from(item).into()).collect()),
            None => Self::List(Vec::new()),
        }
    }
}

fn items(AttrList { s, i, f, b, r#type, shape, tensor, func }: AttrList) -> impl Iterator<Item = Attr> {
    (s.into_iter().map(Attr::S))
        .chain(i.into_iter().map(Attr::I))
        .chain(f.into_iter().map(Attr::F))
        .chain(b.into_iter().map(Attr::B))
        .chain(r#type.into_iter().map(Attr::Type))
        .chain(shape.into_iter().map(Attr::Shape))
        .chain(tensor.into_iter().map(Attr::Tensor))
        .chain(func.into_iter().map(Attr::Func))
}

fn type_name(code: i32) -> String {
    let name = DType::from_code(code).map(DType::name).or_else(|| schema::DATA_TYPE.name(code));
    name.map_or_else(|| format!("dtype {code}"), str::to_owned)
}

fn first_elements(tensor: &Tensor) -> Result<Vec<Element>> {
    Ok(tensor.values()?.iter().take(SHOWN_ELEMENTS).collect())
}

fn join(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// One line, as long as it has to be. Names in it are not yet escaped.
impl fmt::Display for ShownValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(element) => write!(out, "{element}"),
            Self::Type(name) => write!(out, "{name}"),
            Self::Shape(shape) if shape.dims().is_none() => write!(out, "unknown rank"),
            Self::Shape(shape) => write!(out, "{shape}"),
            Self::Tensor(Ok(tensor)) => {
                write!(out, "{} {}  ", tensor.dtype, tensor.shape())?;
                match first_elements(tensor) {
                    Ok(first) if tensor.dims.is_empty() => write!(out, "{}", join(first)),
                    Ok(first) if tensor.count() > first.len() as u64 => write!(out, "[{}, …]", join(first)),
                    Ok(all) => write!(out, "[{}]", join(all)),
                    Err(error) => write!(out, "({})", error.cause),
                }
            }
            Self::Tensor(Err(error)) => write!(out, "({})", error.cause),
            Self::Function(name, attrs) if attrs.is_empty() => write!(out, "{name}"),
            Self::Function(name, attrs) => {
                write!(out, "{name}({})", join(attrs.iter().map(|(name, value)| format!("{name}={value}"))))
            }
            Self::Placeholder(name) => write!(out, "${name}"),
            Self::List(items) => write!(out, "[{}]", join(items)),
            Self::Damaged => write!(out, "(damaged)"),
        }
    }
}

impl Serialize for ShownValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        struct Start {
            dtype: DType,
            shape: Shape,
            first_values: Option<Vec<Element>>,
        }
        #[derive(serde::Serialize)]
        struct Call<'a> {
            function: &'a str,
            attrs: BTreeMap<&'a str, &'a ShownValue>,
        }
        match self {
            Self::Scalar(element) => element.serialize(serializer),
            Self::Type(name) => name.serialize(serializer),
            Self::Shape(shape) => shape.serialize(serializer),
            Self::Tensor(Ok(tensor)) => {
                Start { dtype: tensor.dtype, shape: tensor.shape(), first_values: first_elements(tensor).ok() }
                    .serialize(serializer)
            }
            Self::Tensor(Err(error)) => json!({ "error": error.cause }).serialize(serializer),
            Self::Function(function, attrs) => {
                Call { function, attrs: attrs.iter().map(|(name, value)| (name.as_str(), value)).collect() }
                    .serialize(serializer)
            }
            Self::Placeholder(name) => json!({ "placeholder": name }).serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Damaged => json!({ "error": "the attribute is damaged" }).serialize(serializer),
        }
    }
}
