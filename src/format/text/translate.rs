//! Text to wire bytes in one pass, driven by the schema tables.

use std::collections::BTreeMap;

use super::scalar;
use super::scanner::{Scanned, Scanner};
use crate::error::{Error, Result};
use crate::proto::schema::{self, FieldType, Kind, MessageType};
use crate::proto::wire::{self, WireType};
use crate::text::{counted, first_few};

/// A warning names this many different unknown fields at most.
const MAX_UNKNOWN_NAMES: usize = 100;

pub struct Translation {
    pub encoded: Vec<u8>,
    /// Where the text ran out. `encoded` then has the nodes and functions that were complete.
    pub cut: Option<String>,
    /// Says which parts of a graph the schema lacks, and where the text is not as TensorFlow wants it.
    pub warning: Option<String>,
}

/// A syntax error gives its line and column.
pub fn translate(text: &[u8], message: &'static MessageType) -> Result<Translation> {
    let (mut scanner, mut translator) = (Scanner::new(text), Translator::default());
    let place = Place { message, depth: 0, in_graph: std::ptr::eq(message, &schema::GRAPH_DEF) };
    let (mut outcome, mut block) = (Ok(()), Block::default());
    while outcome.is_ok() && scanner.peek().is_some() {
        outcome = translator.field(&mut scanner, place, &mut block);
        scanner.skip_separator();
    }
    translator.end_run(&mut block.run);
    let cut = match outcome {
        Ok(()) => None,
        Err(syntax) => {
            let (line, column) = scanner.line_and_column(syntax.at);
            let fault = format!("line {line}, column {column}: {}", syntax.problem);
            if !syntax.ended {
                return Err(Error::damaged(fault).advise("Correct the text there, or export the file again."));
            }
            Some(format!("{fault}, so the text is cut short or lacks a closing bracket"))
        }
    };
    let unknown = translator
        .unknown
        .iter()
        .map(|(name, &at)| format!("{} (line {})", String::from_utf8_lossy(name), scanner.line_and_column(at).0));
    let count = translator.unknown.len();
    let skipped = (count > 0).then(|| {
        format!("skipped {} that TensorFlow's schema lacks: {}", counted(count, "name"), first_few(unknown, count))
    });
    let tolerated = scanner.leniency.map(|(at, what)| {
        let (line, column) = scanner.line_and_column(at);
        format!("line {line}, column {column} has {what}, which TensorFlow's text parser rejects; `tftui convert` writes a clean copy")
    });
    let warning = skipped.into_iter().chain(tolerated).reduce(|first, second| format!("{first}; {second}"));
    Ok(Translation { encoded: translator.out, cut, warning })
}

#[derive(Default)]
struct Translator<'a> {
    out: Vec<u8>,
    /// Each unknown name, and where it first occurs.
    unknown: BTreeMap<&'a [u8], usize>,
}

#[derive(Clone, Copy)]
struct Place {
    message: &'static MessageType,
    depth: usize,
    /// Only the schema of a GraphDef is complete. Elsewhere an unknown field is just one that tftui does not use.
    in_graph: bool,
}

/// Repeated numbers are packed: the field whose run is open, and where its payload starts.
type Run = Option<(u32, usize)>;

/// Text spells out the payload of an `Any` under the name of its type. The only one that tftui reads lists an asset.
fn expanded_any(message: &MessageType, name: &[u8]) -> Option<&'static FieldType> {
    static ASSET: FieldType =
        FieldType { name: "value", number: 2, kind: Kind::Message(&schema::ASSET_FILE_DEF), repeated: false };
    (message.name == "Any" && name.ends_with(b"/tensorflow.AssetFileDef]")).then_some(&ASSET)
}

/// What has been read of one message.
#[derive(Default)]
struct Block {
    run: Run,
    /// A bit for the number of each field that takes one value, and has it.
    singular_fields: u64,
}

impl<'a> Translator<'a> {
    fn field(&mut self, scanner: &mut Scanner<'a>, place: Place, block: &mut Block) -> Scanned<()> {
        let Block { run, singular_fields } = block;
        let name = scanner.field_name()?;
        let Some(field) = place.message.field_named(name).or_else(|| expanded_any(place.message, name)) else {
            self.note_unknown(name, scanner.position(), place);
            return scanner.skip_value(place.depth);
        };
        let bit = if field.repeated { 0 } else { 1u64.unbounded_shl(field.number) };
        if *singular_fields & bit != 0 {
            scanner.tolerate(scanner.position() - name.len(), "a second value for a field that takes one");
        }
        *singular_fields |= bit;
        if run.is_some_and(|(number, _)| number != field.number) {
            self.end_run(run);
        }
        if !scanner.eat(b':') && !matches!(field.kind, Kind::Message(_)) {
            return Err(scanner.expected("a colon"));
        }
        let mut element = |scanner: &mut Scanner<'a>| match field.kind {
            Kind::Message(message) => self.message(scanner, field.number, message, place),
            Kind::Bytes => {
                let (before, start) = (self.out.len(), self.begin(field.number));
                scanner.string(&mut self.out).map(|()| self.end(start)).inspect_err(|_| self.out.truncate(before))
            }
            _ => self.number(scanner, field, place, run),
        };
        if field.repeated { scanner.one_or_list(element) } else { element(scanner) }
    }

    fn message(
        &mut self,
        scanner: &mut Scanner<'a>,
        number: u32,
        message: &'static MessageType,
        outer: Place,
    ) -> Scanned<()> {
        let close = scanner.open_block().ok_or_else(|| scanner.expected("{"))?;
        let place = Place {
            message,
            depth: outer.depth + 1,
            in_graph: outer.in_graph || std::ptr::eq(message, &schema::GRAPH_DEF),
        };
        let (before, start, mut block) = (self.out.len(), self.begin(number), Block::default());
        let outcome = scanner.block(close, place.depth, |scanner| self.field(scanner, place, &mut block));
        self.end_run(&mut block.run);
        // Half a container is still of use. Half a node would mislead.
        if outcome.is_ok() || matches!(message.name, "MetaGraphDef" | "GraphDef" | "FunctionDefLibrary") {
            self.end(start);
        } else {
            self.out.truncate(before);
        }
        outcome
    }

    fn number(&mut self, scanner: &mut Scanner<'a>, field: &FieldType, place: Place, run: &mut Run) -> Scanned<()> {
        let word = scanner.word();
        let at = scanner.position() - word.len();
        let within = |low: i128, high: i128| {
            scalar::integer(word).filter(|value| (low..=high).contains(value)).map(|value| value as u64)
        };
        let int32 = || within(i32::MIN.into(), i32::MAX.into());
        let (bits, wire_type, wanted) = match field.kind {
            Kind::Float => {
                (scalar::float::<f32>(word).map(|value| value.to_bits().into()), WireType::ThirtyTwoBit, "a number")
            }
            Kind::Double => (scalar::float::<f64>(word).map(f64::to_bits), WireType::SixtyFourBit, "a number"),
            Kind::Fixed32 => (within(0, u32::MAX.into()), WireType::ThirtyTwoBit, "an unsigned 32-bit integer"),
            Kind::Fixed64 => (within(0, u64::MAX.into()), WireType::SixtyFourBit, "an unsigned 64-bit integer"),
            Kind::Uint32 => (within(0, u32::MAX.into()), WireType::Varint, "an unsigned 32-bit integer"),
            Kind::Uint64 => (within(0, u64::MAX.into()), WireType::Varint, "an unsigned 64-bit integer"),
            Kind::Int32 => (int32(), WireType::Varint, "a 32-bit integer"),
            Kind::Bool => (scalar::boolean(word).map(u64::from), WireType::Varint, "true or false"),
            Kind::Enum(values) if word.first().is_some_and(u8::is_ascii_uppercase) => {
                // A name from a newer schema becomes the enum's "unset", which keeps its place in a list.
                let number = values.number(word).unwrap_or_else(|| (self.note_unknown(word, at, place), 0).1);
                (Some(number as u64), WireType::Varint, "")
            }
            Kind::Enum(_) => (int32(), WireType::Varint, "a name such as DT_FLOAT"),
            _ => (within(i64::MIN.into(), i64::MAX.into()), WireType::Varint, "a 64-bit integer"),
        };
        let bits = bits.ok_or_else(|| scanner.expected_at(at, wanted))?;
        if matches!(field.kind, Kind::Float | Kind::Double)
            && matches!(word, [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..])
        {
            scanner.tolerate(at, "a float with a leading zero");
        }
        if !field.repeated {
            wire::put_tag(&mut self.out, field.number, wire_type);
        } else if run.is_none() {
            *run = Some((field.number, self.begin(field.number)));
        }
        wire::put_number(&mut self.out, wire_type, bits);
        Ok(())
    }

    fn note_unknown(&mut self, name: &'a [u8], at: usize, place: Place) {
        if place.in_graph && self.unknown.len() < MAX_UNKNOWN_NAMES {
            self.unknown.entry(name).or_insert(at);
        }
    }

    /// Starts a length-delimited field with one byte for its length, and returns where the payload starts.
    #[inline]
    fn begin(&mut self, number: u32) -> usize {
        wire::put_tag(&mut self.out, number, WireType::LengthDelimited);
        self.out.push(0);
        self.out.len()
    }

    #[inline]
    fn end(&mut self, start: usize) {
        let end = self.out.len();
        if end - start < 0x80 {
            self.out[start - 1] = (end - start) as u8;
            return;
        }
        wire::put_varint(&mut self.out, (end - start) as u64);
        let (mut length, size) = ([0; 10], self.out.len() - end);
        length[..size].copy_from_slice(&self.out[end..]);
        self.out.copy_within(start..end, start - 1 + size);
        self.out[start - 1..start - 1 + size].copy_from_slice(&length[..size]);
        self.out.truncate(end - 1 + size);
    }

    fn end_run(&mut self, run: &mut Run) {
        if let Some((_, start)) = run.take() {
            self.end(start);
        }
    }
}
