//! Reading and making attribute values without spelling out the oneof.

pub use super::attr_value::Value as Attr;
use super::{AttrList, AttrValue, TensorShapeProto};

impl AttrValue {
    pub fn int(&self) -> Option<i64> {
        if let Some(Attr::I(number)) = self.value { Some(number) } else { None }
    }

    pub fn bool(&self) -> Option<bool> {
        if let Some(Attr::B(flag)) = self.value { Some(flag) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Some(Attr::S(bytes)) = &self.value { std::str::from_utf8(bytes).ok() } else { None }
    }

    pub fn type_code(&self) -> Option<i32> {
        if let Some(Attr::Type(code)) = self.value { Some(code) } else { None }
    }

    pub fn shape(&self) -> Option<&TensorShapeProto> {
        if let Some(Attr::Shape(shape)) = &self.value { Some(shape) } else { None }
    }

    /// An empty list may be stored as no value at all.
    pub fn into_list(self) -> Option<AttrList> {
        match self.value {
            Some(Attr::List(list)) => Some(list),
            None => Some(AttrList::default()),
            Some(_) => None,
        }
    }

    /// The functions that this value names, alone or in a list.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        let functions = match &self.value {
            Some(Attr::Func(function)) => std::slice::from_ref(function),
            Some(Attr::List(list)) => &list.func[..],
            _ => &[],
        };
        functions.iter().map(|function| function.name.as_str()).filter(|name| !name.is_empty())
    }
}

impl From<Attr> for AttrValue {
    fn from(value: Attr) -> Self {
        Self { value: Some(value) }
    }
}
