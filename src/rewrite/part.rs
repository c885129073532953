//! A message on its way out: a small tree whose large leaves stay in the mapped files until they are written.

use std::borrow::Cow;

use prost::encoding::{encoded_len_varint, key_len};

use crate::error::Result;
use crate::format::text::print::{Printer, Sink};
use crate::proto::wire;
use crate::tensor::{DType, Element, Values};

const TENSOR_CONTENT: u32 = 4;
const STRING_VAL: u32 = 8;

/// Fields shorter than this are cheaper to copy than to track.
const COPY_BELOW: usize = 4096;

pub enum Part<'a> {
    /// Whole fields, already encoded.
    Fields(Cow<'a, [u8]>),
    /// One field that holds an encoded message.
    Encoded(u32, &'a [u8]),
    Message(u32, Vec<Part<'a>>),
    /// The fields of a `TensorProto` that hold the values of the named variable.
    Values(&'a str, &'a Values),
}

/// The contents of a message, gathered field by field.
#[derive(Default)]
pub struct Parts<'a> {
    parts: Vec<Part<'a>>,
    /// Small fields that follow `parts`.
    pub tail: Vec<u8>,
}

impl<'a> Parts<'a> {
    pub fn pass_on(&mut self, field: &'a [u8]) {
        match field.len() < COPY_BELOW {
            true => self.tail.extend_from_slice(field),
            false => self.push(Part::Fields(field.into())),
        }
    }

    pub fn push(&mut self, part: Part<'a>) {
        self.close_tail();
        self.parts.push(part);
    }

    pub fn into_field(mut self, number: u32) -> Part<'a> {
        self.close_tail();
        Part::Message(number, self.parts)
    }

    fn close_tail(&mut self) {
        if !self.tail.is_empty() {
            self.parts.push(Part::Fields(std::mem::take(&mut self.tail).into()));
        }
    }
}

fn field_size(number: u32, payload: u64) -> u64 {
    payload.saturating_add((key_len(number) + encoded_len_varint(payload)) as u64)
}

fn total_size(parts: &[Part<'_>]) -> u64 {
    parts.iter().fold(0, |sum, part| part.size().saturating_add(sum))
}

fn content_size(values: &Values) -> u64 {
    values.count().saturating_mul(values.dtype().width().unwrap_or(0) as u64)
}

fn strings(values: &Values) -> impl Iterator<Item = bytes::Bytes> {
    values.iter().filter_map(|element| if let Element::String(string) = element { Some(string) } else { None })
}

fn write_header(number: u32, length: u64, sink: &mut Sink<'_>) -> Result<()> {
    let mut header = Vec::with_capacity(8);
    wire::put_header(&mut header, number, length);
    sink(&header)
}

/// Streams the numbers. A fault in reading them names the variable; one in writing them does not.
fn stream(variable: &str, values: &Values, sink: &mut Sink<'_>) -> Result<()> {
    let mut written = Ok(());
    let read = values.for_each_chunk(|chunk| {
        written = sink(chunk);
        written.clone()
    });
    written.and(read.map_err(|error| error.about(variable).advise("Use another copy of the checkpoint.")))
}

impl Part<'_> {
    /// In binary. No value is read to tell, except the lengths of strings.
    pub fn size(&self) -> u64 {
        match self {
            Self::Fields(fields) => fields.len() as u64,
            Self::Encoded(number, message) => field_size(*number, message.len() as u64),
            Self::Message(number, parts) => field_size(*number, total_size(parts)),
            Self::Values(_, values) if values.dtype() == DType::String => {
                strings(values).map(|string| field_size(STRING_VAL, string.len() as u64)).sum()
            }
            Self::Values(_, values) => field_size(TENSOR_CONTENT, content_size(values)),
        }
    }

    pub fn write_binary(&self, sink: &mut Sink<'_>) -> Result<()> {
        match self {
            Self::Fields(fields) => sink(fields),
            Self::Encoded(number, message) => {
                write_header(*number, message.len() as u64, sink)?;
                sink(message)
            }
            Self::Message(number, parts) => {
                write_header(*number, total_size(parts), sink)?;
                parts.iter().try_for_each(|part| part.write_binary(sink))
            }
            Self::Values(_, values) if values.dtype() == DType::String => {
                strings(values).try_for_each(|string| Part::Encoded(STRING_VAL, &string).write_binary(sink))
            }
            Self::Values(variable, values) => {
                write_header(TENSOR_CONTENT, content_size(values), sink)?;
                stream(variable, values, sink)
            }
        }
    }

    pub fn write_text(&self, printer: &mut Printer<'_>) -> Result<()> {
        match self {
            Self::Fields(fields) => printer.fields(fields),
            Self::Encoded(number, message) => printer.message(*number, |printer| printer.fields(message)),
            Self::Message(number, parts) => {
                printer.message(*number, |printer| parts.iter().try_for_each(|part| part.write_text(printer)))
            }
            Self::Values(_, values) if values.dtype() == DType::String => {
                strings(values).try_for_each(|string| printer.string(STRING_VAL, |sink| sink(&string)))
            }
            Self::Values(variable, values) => printer.string(TENSOR_CONTENT, |sink| stream(variable, values, sink)),
        }
    }
}
