//! An op's signature together with one node's attributes, from which the types of its inputs and outputs follow.

use std::borrow::Cow;
use std::fmt;

use prost::Message;

use crate::proto::numbers::VALUE_TENSOR;
use crate::proto::{ArgDef, Attr, AttrDef, AttrValue, OpDef, wire};
use crate::tensor::DType;

pub struct Instance<'a> {
    pub def: &'a OpDef,
    /// Names and encoded values. Of two with one name, the last counts.
    pub attrs: Vec<(&'a [u8], &'a [u8])>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TensorType {
    /// `None` if an attribute should say, and does not.
    pub dtype: Option<DType>,
    /// The tensor is a mutable reference to a variable.
    pub is_ref: bool,
}

/// Consecutive inputs or outputs of one type. The number in an attribute costs a file nothing, so they are never
/// listed one by one.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub argument: &'a str,
    pub of: TensorType,
    /// The position after its last tensor.
    pub end: usize,
}

/// The run that holds this position.
pub fn run_at<'r, 'a>(runs: &'r [Run<'a>], position: usize) -> Option<&'r Run<'a>> {
    runs.get(runs.partition_point(|run| run.end <= position))
}

pub fn total(runs: &[Run<'_>]) -> usize {
    runs.last().map_or(0, |run| run.end)
}

impl TensorType {
    /// A reference may stand for a value, but a value is no reference.
    pub fn accepts(self, given: Self) -> bool {
        self.dtype.zip(given.dtype).is_none_or(|(wanted, given)| wanted == given) && (given.is_ref || !self.is_ref)
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.dtype, self.is_ref) {
            (Some(dtype), true) => write!(out, "a reference to a {dtype} variable"),
            (None, true) => write!(out, "a reference to a variable"),
            (Some(DType::Resource), false) => write!(out, "a resource handle"),
            (Some(dtype), false) => write!(out, "{dtype}"),
            (None, false) => write!(out, "a value"),
        }
    }
}

impl<'a> Instance<'a> {
    /// The stored value of any attribute. A tensor comes back empty, so that its numbers are never copied.
    pub fn stored(&self, name: &str) -> Option<AttrValue> {
        let &(_, encoded) = self.attrs.iter().rfind(|attr| attr.0 == name.as_bytes())?;
        match wire::fields(encoded).last() {
            Some(field) if field.number == VALUE_TENSOR => Some(Attr::Tensor(Default::default()).into()),
            _ => AttrValue::decode(encoded).ok(),
        }
    }

    /// The value that the import goes by: the default stands in for one that is absent or empty.
    pub fn value(&self, attr: &'a AttrDef) -> Option<Cow<'a, AttrValue>> {
        match (self.stored(&attr.name), &attr.default_value) {
            (None | Some(AttrValue { value: None }), Some(default)) => Some(Cow::Borrowed(default)),
            (stored, _) => stored.map(Cow::Owned),
        }
    }

    /// `None` if an attribute that gives their number is missing.
    pub fn inputs(&self) -> Option<Vec<Run<'a>>> {
        self.expand(&self.def.input_arg)
    }

    pub fn outputs(&self) -> Option<Vec<Run<'a>>> {
        self.expand(&self.def.output_arg)
    }

    fn value_named(&self, name: &str) -> Option<Cow<'a, AttrValue>> {
        self.value(self.def.attr.iter().find(|attr| attr.name == name)?)
    }

    fn expand(&self, arguments: &'a [ArgDef]) -> Option<Vec<Run<'a>>> {
        let mut runs = Vec::with_capacity(arguments.len());
        for argument in arguments {
            if !argument.type_list_attr.is_empty() {
                let listed = self.value_named(&argument.type_list_attr)?.into_owned().into_list()?;
                listed.r#type.into_iter().for_each(|code| add_run(&mut runs, argument, code, 1));
                continue;
            }
            let code = match argument.type_attr.as_str() {
                "" => argument.r#type,
                name => self.value_named(name).and_then(|value| value.type_code()).unwrap_or(0),
            };
            let count = match argument.number_attr.as_str() {
                "" => 1,
                name => usize::try_from(self.value_named(name)?.int()?).ok()?,
            };
            add_run(&mut runs, argument, code, count);
        }
        Some(runs)
    }
}

fn add_run<'a>(runs: &mut Vec<Run<'a>>, argument: &'a ArgDef, code: i32, count: usize) {
    let of = TensorType { dtype: DType::from_code(code), is_ref: argument.is_ref };
    runs.push(Run { argument: &argument.name, of, end: total(runs).saturating_add(count) });
}
