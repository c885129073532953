//! The messages of `proto/` as tables, which drive the reading and writing of text.

pub use tables::*;

pub struct MessageType {
    pub name: &'static str,
    pub fields: &'static [FieldType],
}

pub struct FieldType {
    pub name: &'static str,
    pub number: u32,
    pub kind: Kind,
    /// Also true of a map, which is a list of entries with a `key` and a `value`.
    pub repeated: bool,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Fixed32,
    Fixed64,
    Bool,
    /// Strings too.
    Bytes,
    Enum(&'static EnumType),
    Message(&'static MessageType),
}

pub struct EnumType(pub &'static [(&'static str, i32)]);

impl MessageType {
    pub fn field_named(&self, name: &[u8]) -> Option<&FieldType> {
        self.fields.iter().find(|field| field.name.as_bytes() == name)
    }
}

impl EnumType {
    pub fn number(&self, name: &[u8]) -> Option<i32> {
        self.0.iter().find(|value| value.0.as_bytes() == name).map(|value| value.1)
    }

    pub fn name(&self, number: i32) -> Option<&'static str> {
        self.0.iter().find(|value| value.1 == number).map(|value| value.0)
    }
}

// build.rs emits a table for every message, including those that only ever occur in binary.
#[allow(dead_code)]
mod tables {
    use super::{EnumType, FieldType, Kind, MessageType};
    include!(concat!(env!("OUT_DIR"), "/schema.rs"));
}
