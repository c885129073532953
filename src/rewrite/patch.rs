//! Editing encoded messages in place of decoding them, so that fields which `proto/` does not know are passed on.

use crate::proto::wire::{self, Field};

pub const KEY: u32 = 1;
pub const VALUE: u32 = 2;

/// A copy of `message` with only the fields that pass.
pub fn retain(message: &[u8], mut keep: impl FnMut(&Field<'_>) -> bool) -> Vec<u8> {
    let mut kept = Vec::with_capacity(message.len());
    wire::fields(message).filter(|field| keep(field)).for_each(|field| kept.extend(field.encoded));
    kept
}

/// A copy of `message` in which `change` has been offered each payload of field `number`, with its index.
pub fn map(message: &[u8], number: u32, mut change: impl FnMut(usize, &[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
    let (mut mapped, mut index) = (Vec::with_capacity(message.len()), 0);
    for field in wire::fields(message) {
        let payload = field.bytes().filter(|_| field.number == number);
        match payload.and_then(|payload| change(index, payload)) {
            Some(changed) => wire::put_bytes(&mut mapped, number, &changed),
            None => mapped.extend(field.encoded),
        }
        index += usize::from(payload.is_some());
    }
    mapped
}

/// A copy of `message` that starts with `payload` as its only field `number`.
pub fn set(message: &[u8], number: u32, payload: &[u8]) -> Vec<u8> {
    let mut changed = Vec::new();
    wire::put_bytes(&mut changed, number, payload);
    changed.extend(retain(message, |field| field.number != number));
    changed
}

/// The key of an entry of a map with string keys.
pub fn key(entry: &[u8]) -> &[u8] {
    wire::single(entry, KEY).unwrap_or_default()
}

pub fn entry(key: &[u8], value: &[u8]) -> Vec<u8> {
    let mut entry = Vec::new();
    wire::put_bytes(&mut entry, KEY, key);
    wire::put_bytes(&mut entry, VALUE, value);
    entry
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_fields_are_left_as_they_are() {
        let message = b"\x0a\x01a\xf8\x07\x05\x0a\x01b";
        assert_eq!(map(message, 1, |index, _| (index == 1).then(|| b"cd".into())), b"\x0a\x01a\xf8\x07\x05\x0a\x02cd");
        assert_eq!(set(message, 1, b"z"), b"\x0a\x01z\xf8\x07\x05");
    }
}
