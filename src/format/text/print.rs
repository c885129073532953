//! Writing encoded messages in protobuf's text format, as a stream, by the tables of `proto::schema`.

use std::collections::BTreeSet;
use std::io::Write;

use crate::error::{Error, Result};
use crate::limits::MAX_TEXT_DEPTH;
use crate::proto::schema::{FieldType, Kind, MessageType};
use crate::proto::wire::{self, Field, FieldValue};
use crate::text::{counted, first_few};

/// Takes the next bytes of a file.
pub type Sink<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

const BUFFER_BYTES: usize = 1 << 16;

pub struct Printer<'a> {
    sink: &'a mut Sink<'a>,
    buffer: Vec<u8>,
    /// The type of the message that is being written.
    message: &'static MessageType,
    depth: usize,
    dropped: usize,
    dropped_kinds: BTreeSet<(&'static str, u32)>,
    changed_nans: usize,
}

/// For each byte, its spelling in a string, padded to four bytes, and the length of that.
static ESCAPES: [([u8; 4], u8); 256] = {
    let mut table = [([0; 4], 0); 256];
    let mut index = 0;
    while index < table.len() {
        let byte = index as u8;
        table[index] = match byte {
            b'\n' => (*b"\\n  ", 2),
            b'\r' => (*b"\\r  ", 2),
            b'\t' => (*b"\\t  ", 2),
            b'"' | b'\'' | b'\\' => ([b'\\', byte, 0, 0], 2),
            b' '..=b'~' => ([byte, 0, 0, 0], 1),
            _ => ([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)], 4),
        };
        index += 1;
    }
    table
};

fn field_numbered(message: &'static MessageType, number: u32) -> Option<(usize, &'static FieldType)> {
    message.fields.iter().enumerate().find(|(_, field)| field.number == number)
}

impl<'a> Printer<'a> {
    pub fn new(root: &'static MessageType, sink: &'a mut Sink<'a>) -> Self {
        Self {
            sink,
            buffer: Vec::new(),
            message: root,
            depth: 0,
            dropped: 0,
            dropped_kinds: BTreeSet::new(),
            changed_nans: 0,
        }
    }

    /// Writes what is left, and returns a warning for each kind of thing that text could not hold.
    pub fn finish(mut self) -> Result<Vec<String>> {
        self.flush()?;
        let mut warnings = Vec::new();
        if self.dropped > 0 {
            let kinds = self.dropped_kinds.iter().map(|(message, number)| format!("field {number} of {message}"));
            let (count, kinds) = (counted(self.dropped, "unknown field"), first_few(kinds, self.dropped_kinds.len()));
            warnings.push(format!("dropped {count} that only binary output can hold: {kinds}"));
        }
        if self.changed_nans > 0 {
            warnings.push(format!(
                "dropped the payload bits of {}, which only binary output can hold",
                counted(self.changed_nans, "NaN")
            ));
        }
        Ok(warnings)
    }

    /// Writes encoded fields of the current message.
    pub fn fields(&mut self, encoded: &[u8]) -> Result<()> {
        let mut repeats = self.repeated_singulars(encoded)?;
        let merged = repeats;
        for field in wire::fields(encoded) {
            let Some((index, kind)) = field_numbered(self.message, field.number) else {
                self.drop_field(field.number);
                continue;
            };
            let bit = 1 << index;
            if merged & bit == 0 {
                self.field(kind, field.value)?;
            } else if repeats & bit != 0 {
                repeats ^= bit;
                self.merge(kind, wire::fields(encoded).filter(|other| other.number == field.number))?;
            }
        }
        Ok(())
    }

    /// Writes field `number` as a message whose fields come from `contents`.
    pub fn message(&mut self, number: u32, contents: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let Some((_, &FieldType { name, kind: Kind::Message(inner), .. })) = field_numbered(self.message, number)
        else {
            return Err(self.damaged());
        };
        if self.depth >= MAX_TEXT_DEPTH {
            let cause = format!("messages are nested more than {MAX_TEXT_DEPTH} deep, which no reader of text accepts");
            return Err(Error::over_limit(cause).advise("Write binary instead."));
        }
        self.start_line(name, b" {\n");
        let outer = std::mem::replace(&mut self.message, inner);
        self.depth += 1;
        contents(self)?;
        (self.message, self.depth) = (outer, self.depth - 1);
        self.start_line("}", b"\n");
        self.flush_if_full()
    }

    /// Writes field `number` as a string whose bytes `contents` hands over, in any number of pieces.
    pub fn string(&mut self, number: u32, contents: impl FnOnce(&mut Sink<'_>) -> Result<()>) -> Result<()> {
        let (_, field) = field_numbered(self.message, number).ok_or_else(|| self.damaged())?;
        self.start_line(field.name, b": \"");
        contents(&mut |bytes| bytes.chunks(BUFFER_BYTES).try_for_each(|chunk| self.escape(chunk)))?;
        self.buffer.extend(b"\"\n");
        self.flush_if_full()
    }

    /// Binary may hold a singular field twice, but text may not. Returns a bit for each such field, by its index.
    fn repeated_singulars(&self, encoded: &[u8]) -> Result<u64> {
        let (mut seen, mut twice) = (0, 0);
        let mut walk = wire::fields(encoded);
        for (index, field) in walk.by_ref().filter_map(|field| field_numbered(self.message, field.number)) {
            let bit = u64::from(!field.repeated) << index;
            (twice, seen) = (twice | seen & bit, seen | bit);
        }
        walk.fault().map_or(Ok(twice), |_| Err(self.damaged()))
    }

    /// As protobuf reads them: messages are joined, and otherwise the last one wins.
    fn merge<'f>(&mut self, field: &FieldType, stored: impl Iterator<Item = Field<'f>>) -> Result<()> {
        match field.kind {
            Kind::Message(_) => {
                let joined = stored.filter_map(|field| field.bytes()).collect::<Vec<_>>().concat();
                self.field(field, FieldValue::Bytes(&joined))
            }
            _ => stored.last().map_or(Ok(()), |last| self.field(field, last.value)),
        }
    }

    fn field(&mut self, field: &FieldType, value: FieldValue<'_>) -> Result<()> {
        match (field.kind, value) {
            (Kind::Message(_), FieldValue::Bytes(message)) => {
                self.message(field.number, |printer| printer.fields(message))
            }
            (Kind::Bytes, FieldValue::Bytes(bytes)) => self.string(field.number, |sink| sink(bytes)),
            (_, FieldValue::Bytes(mut packed)) if field.repeated => {
                while !packed.is_empty() {
                    let value = unpack(field.kind, &mut packed).ok_or_else(|| self.damaged())?;
                    self.number(field, value)?;
                }
                Ok(())
            }
            _ => self.number(field, value),
        }
    }

    fn number(&mut self, field: &FieldType, value: FieldValue<'_>) -> Result<()> {
        let line = self.buffer.len();
        self.start_line(field.name, b": ");
        let out = &mut self.buffer;
        let _ = match (field.kind, value) {
            (Kind::Int32, FieldValue::Varint(number)) => write!(out, "{}", number as i32),
            (Kind::Int64, FieldValue::Varint(number)) => write!(out, "{}", number as i64),
            (Kind::Uint32, FieldValue::Varint(number)) => write!(out, "{}", number as u32),
            (Kind::Uint64, FieldValue::Varint(number)) | (Kind::Fixed64, FieldValue::Fixed64(number)) => {
                write!(out, "{number}")
            }
            (Kind::Fixed32, FieldValue::Fixed32(number)) => write!(out, "{number}"),
            (Kind::Bool, FieldValue::Varint(number)) => write!(out, "{}", number != 0),
            (Kind::Enum(values), FieldValue::Varint(number)) => match values.name(number as i32) {
                Some(name) => out.write_all(name.as_bytes()),
                None => write!(out, "{}", number as i32),
            },
            (Kind::Float, FieldValue::Fixed32(bits)) if f32::from_bits(bits).is_nan() => {
                self.changed_nans += usize::from(bits << 1 != 0x7fc0_0000 << 1);
                write_nan(out, bits >> 31 == 1)
            }
            (Kind::Double, FieldValue::Fixed64(bits)) if f64::from_bits(bits).is_nan() => {
                self.changed_nans += usize::from(bits << 1 != 0x7ff8_0000_0000_0000 << 1);
                write_nan(out, bits >> 63 == 1)
            }
            (Kind::Float, FieldValue::Fixed32(bits)) => write_float(out, f32::from_bits(bits)),
            (Kind::Double, FieldValue::Fixed64(bits)) => write!(out, "{:?}", f64::from_bits(bits)),
            // Protobuf takes a field of the wrong wire type for an unknown one.
            _ => {
                self.buffer.truncate(line);
                self.drop_field(field.number);
                return Ok(());
            }
        };
        self.buffer.push(b'\n');
        self.flush_if_full()
    }

    fn escape(&mut self, bytes: &[u8]) -> Result<()> {
        let mut end = self.buffer.len();
        self.buffer.resize(end + 4 * bytes.len(), 0);
        for &byte in bytes {
            let (spelling, length) = ESCAPES[usize::from(byte)];
            self.buffer[end..end + 4].copy_from_slice(&spelling);
            end += usize::from(length);
        }
        self.buffer.truncate(end);
        self.flush_if_full()
    }

    fn start_line(&mut self, name: &str, then: &[u8]) {
        self.buffer.resize(self.buffer.len() + 2 * self.depth, b' ');
        self.buffer.extend_from_slice(name.as_bytes());
        self.buffer.extend_from_slice(then);
    }

    fn drop_field(&mut self, number: u32) {
        self.dropped += 1;
        self.dropped_kinds.insert((self.message.name, number));
    }

    fn damaged(&self) -> Error {
        Error::damaged(format!("a {} in the graph is damaged, so it has no text form", self.message.name))
            .advise("Write binary instead, which passes it on as it is.")
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        (self.sink)(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}

fn unpack(kind: Kind, packed: &mut &[u8]) -> Option<FieldValue<'static>> {
    Some(match kind {
        Kind::Float | Kind::Fixed32 => FieldValue::Fixed32(u32::from_le_bytes(packed.split_off(..4)?.try_into().ok()?)),
        Kind::Double | Kind::Fixed64 => {
            FieldValue::Fixed64(u64::from_le_bytes(packed.split_off(..8)?.try_into().ok()?))
        }
        _ => FieldValue::Varint(wire::varint(packed)?),
    })
}

fn write_nan(out: &mut Vec<u8>, negative: bool) -> std::io::Result<()> {
    out.write_all(if negative { b"-nan" } else { b"nan" })
}

/// TensorFlow reads a float as a double and narrows that. The shortest spelling survives this except for one number,
/// which is rounded twice, and for the largest, which is taken for infinity.
fn write_float(out: &mut Vec<u8>, number: f32) -> std::io::Result<()> {
    const ROUNDED_TWICE: u32 = 0x15ae_43fd;
    match number.abs() == f32::MAX || number.abs().to_bits() == ROUNDED_TWICE {
        true => write!(out, "{:?}", f64::from(number)),
        false => write!(out, "{number:?}"),
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::proto::TensorProto;
    use crate::proto::schema::{ATTR_VALUE, GRAPH_DEF, NODE_DEF, TENSOR_PROTO};

    fn print(root: &'static MessageType, encoded: &[u8]) -> Result<(String, Vec<String>)> {
        let mut text = Vec::new();
        let mut sink = |bytes: &[u8]| {
            text.extend(bytes);
            Ok(())
        };
        let mut printer = Printer::new(root, &mut sink);
        printer.fields(encoded)?;
        let warnings = printer.finish()?;
        Ok((String::from_utf8(text).unwrap(), warnings))
    }

    fn text(root: &'static MessageType, encoded: &[u8]) -> String {
        print(root, encoded).unwrap().0
    }

    #[test]
    fn a_oneof_that_holds_its_default_is_written() {
        assert_eq!(text(&ATTR_VALUE, b"\x18\x00"), "i: 0\n");
        assert_eq!(text(&ATTR_VALUE, b"\x28\x00"), "b: false\n");
        assert_eq!(text(&ATTR_VALUE, b"\x0a\x00"), "list {\n}\n");
        assert_eq!(text(&ATTR_VALUE, b"\x30\x63"), "type: 99\n");
    }

    #[test]
    fn strings_are_escaped_to_ascii() {
        assert_eq!(text(&NODE_DEF, b"\x0a\x07a\"\\\n\x001\xff"), "name: \"a\\\"\\\\\\n\\0001\\377\"\n");
    }

    #[test]
    fn floats_come_back_the_same_through_a_double() {
        let float_val = vec![0.1, -0.0, f32::MAX, f32::MIN_POSITIVE, f32::from_bits(0x15ae_43fd), f32::NEG_INFINITY];
        let printed =
            text(&TENSOR_PROTO, &TensorProto { float_val: float_val.clone(), ..Default::default() }.encode_to_vec());
        let read = printed.lines().map(|line| line.strip_prefix("float_val: ").unwrap().parse::<f64>().unwrap());
        assert!(read.clone().all(|double| double.is_infinite() || double <= f64::from(f32::MAX)));
        assert!(read.map(|double| (double as f32).to_bits()).eq(float_val.into_iter().map(f32::to_bits)));
    }

    #[test]
    fn a_singular_field_that_is_stored_twice_is_written_once() {
        let twice = b"\x22\x04\x08\x01\x10\x05\x22\x02\x08\x02";
        assert_eq!(text(&GRAPH_DEF, twice), "versions {\n  producer: 2\n  min_consumer: 5\n}\n");
    }

    #[test]
    fn what_text_cannot_hold_is_reported() {
        let (printed, warnings) =
            print(&TENSOR_PROTO, b"\x2d\x01\x00\xc0\xff\xf8\x07\x01\x2d\x00\x00\xc0\x7f").unwrap();
        assert_eq!(printed, "float_val: -nan\nfloat_val: nan\n");
        assert!(warnings[0].contains("field 127 of TensorProto") && warnings[1].contains("1 NaN"), "{warnings:?}");
    }

    #[test]
    fn damage_and_endless_nesting_are_errors() {
        assert!(print(&NODE_DEF, b"\x2a\x02\x12\x09").unwrap_err().cause.contains("damaged"));
        let nest = |inner: Vec<u8>, number| {
            let mut outer = Vec::new();
            wire::put_bytes(&mut outer, number, &inner);
            outer
        };
        let deep = (0..200).map(|_| 2).chain([7]).fold(Vec::new(), nest);
        assert!(print(&NODE_DEF, &deep).unwrap_err().cause.contains("nested"));
    }
}
