//! FlexBuffers, the schemaless encoding in which most custom operators keep their options.

use serde_json::Value;

/// Options are a flat map as a rule.
const MAX_DEPTH: usize = 16;

/// `None` if the bytes are something else, as a custom operator is free to store.
pub fn decode(bytes: &[u8]) -> Option<Value> {
    let (mut reader, root) = Reader::root(bytes)?;
    reader.value(root, 0)
}

/// The second of the two strings that a Flex operator stores: its encoded NodeDef.
pub fn flex_node_def(bytes: &[u8]) -> Option<&[u8]> {
    let (mut reader, root) = Reader::root(bytes)?;
    let [_, node_def] = reader.items(root)?[..] else { return None };
    reader.sized(node_def)
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// Values may be shared, so a few bytes could describe any number of them.
    allowance: usize,
}

/// A value in its parent: the value itself, or an offset back to it.
#[derive(Clone, Copy)]
struct Slot {
    at: usize,
    width: usize,
    kind: u8,
    /// The width of the fields that the offset leads to.
    inner_width: usize,
}

const KEY: u8 = 4;
const MAP: u8 = 9;
const VECTOR: u8 = 10;
const BOOL: u8 = 26;

impl Slot {
    fn new(at: usize, width: usize, packed: u8) -> Self {
        Self { at, width, kind: packed >> 2, inner_width: 1 << (packed & 3) }
    }
}

impl<'a> Reader<'a> {
    fn root(bytes: &'a [u8]) -> Option<(Self, Slot)> {
        let (body, &[packed, width]) = bytes.split_last_chunk()?;
        let root = Slot::new(body.len().checked_sub(width.into())?, width.into(), packed);
        Some((Self { bytes, allowance: bytes.len().saturating_mul(4) }, root))
    }

    fn spend(&mut self, amount: usize) -> Option<()> {
        self.allowance = self.allowance.checked_sub(amount)?;
        Some(())
    }

    fn unsigned(&self, at: usize, width: usize) -> Option<u64> {
        let bytes = self.bytes.get(at..)?.get(..width).filter(|_| matches!(width, 1 | 2 | 4 | 8))?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn target(&self, at: usize, width: usize) -> Option<usize> {
        at.checked_sub(self.unsigned(at, width)?.try_into().ok()?)
    }

    /// The field that lies `back` fields before the start of a string, vector or map.
    fn prefix(&self, slot: Slot, back: usize) -> Option<usize> {
        let at = self.target(slot.at, slot.width)?.checked_sub(back * slot.inner_width)?;
        self.unsigned(at, slot.inner_width)?.try_into().ok()
    }

    fn sized(&mut self, slot: Slot) -> Option<&'a [u8]> {
        let length = self.prefix(slot, 1)?;
        self.spend(length)?;
        self.bytes.get(self.target(slot.at, slot.width)?..)?.get(..length)
    }

    fn key(&mut self, at: usize, width: usize) -> Option<String> {
        let rest = self.bytes.get(self.target(at, width)?..)?;
        let length = memchr::memchr(0, rest)?;
        self.spend(length)?;
        Some(String::from_utf8_lossy(&rest[..length]).into_owned())
    }

    fn items(&mut self, slot: Slot) -> Option<Vec<Slot>> {
        let (count, kind) = match slot.kind {
            MAP | VECTOR => (self.prefix(slot, 1)?, None),
            11..=15 => (self.prefix(slot, 1)?, Some((slot.kind - 10).min(KEY))),
            16..=24 => (usize::from(slot.kind - 16) / 3 + 2, Some((slot.kind - 16) % 3 + 1)),
            36 => (self.prefix(slot, 1)?, Some(BOOL)),
            _ => return None,
        };
        self.spend(count)?;
        let (start, width) = (self.target(slot.at, slot.width)?, slot.inner_width);
        let packed =
            |index| kind.map(|kind| kind << 2).or_else(|| self.bytes.get(start + count * width + index).copied());
        (0..count).map(|index| Some(Slot::new(start + index * width, width, packed(index)?))).collect()
    }

    fn value(&mut self, slot: Slot, depth: usize) -> Option<Value> {
        let bits = self.unsigned(slot.at, slot.width).filter(|_| depth < MAX_DEPTH)?;
        let unused = 64 - 8 * slot.width;
        Some(match slot.kind {
            0 => Value::Null,
            1 => ((bits << unused) as i64 >> unused).into(),
            2 => bits.into(),
            3 if slot.width == 4 => f32::from_bits(bits as u32).into(),
            3 => f64::from_bits(bits).into(),
            KEY => self.key(slot.at, slot.width)?.into(),
            5 => String::from_utf8_lossy(self.sized(slot)?).into(),
            6..=8 => {
                let at = self.target(slot.at, slot.width)?;
                self.value(Slot::new(at, slot.inner_width, (slot.kind - 5) << 2), depth + 1)?
            }
            MAP => {
                let keys_at = self.target(slot.at, slot.width)?.checked_sub(3 * slot.inner_width)?;
                let (keys, key_width) = (self.target(keys_at, slot.inner_width)?, self.prefix(slot, 2)?.min(16));
                let items = self.items(slot)?.into_iter().enumerate();
                let entry = |(index, item)| {
                    Some((self.key(keys + index * key_width, key_width)?, self.value(item, depth + 1)?))
                };
                Value::Object(items.map(entry).collect::<Option<_>>()?)
            }
            25 => format!("({} bytes)", self.sized(slot)?.len()).into(),
            BOOL => (bits != 0).into(),
            _ => self.items(slot)?.into_iter().map(|item| self.value(item, depth + 1)).collect::<Option<_>>()?,
        })
    }
}
