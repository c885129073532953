//! Walking and writing protobuf's wire format. Skipping a field never touches its bytes, which is what makes a
//! mapped gigabyte open at once.

pub use prost::encoding::WireType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldValue<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    Fixed32(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub number: u32,
    pub value: FieldValue<'a>,
    /// The whole field, tag included, for passing on unchanged.
    pub encoded: &'a [u8],
}

impl<'a> Field<'a> {
    pub fn bytes(&self) -> Option<&'a [u8]> {
        if let FieldValue::Bytes(bytes) = self.value { Some(bytes) } else { None }
    }

    pub fn varint(&self) -> Option<u64> {
        if let FieldValue::Varint(number) = self.value { Some(number) } else { None }
    }
}

/// Why a walk stopped before the end of its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault<'a> {
    /// The data ends inside field `number`, of which only `present` is there.
    Cut {
        number: u32,
        present: &'a [u8],
    },
    Malformed,
}

/// The fields of a message, up to its end or its first fault. Ask [`Fields::fault`] which it was.
#[derive(Clone)]
pub struct Fields<'a> {
    rest: &'a [u8],
    fault: Option<Fault<'a>>,
}

pub fn fields(message: &[u8]) -> Fields<'_> {
    Fields { rest: message, fault: None }
}

/// The payloads of the length-delimited fields numbered `number`.
pub fn repeated(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    fields(message).filter(move |field| field.number == number).filter_map(|field| field.bytes())
}

/// The payload of a singular length-delimited field. If it is stored twice, the last wins.
pub fn single(message: &[u8], number: u32) -> Option<&[u8]> {
    repeated(message, number).last()
}

/// A payload as text, if it is UTF-8. Names are short and nearly always ASCII, which is several times quicker to check.
#[inline]
pub fn text(payload: &[u8]) -> Option<&str> {
    // SAFETY: ASCII is UTF-8.
    if payload.is_ascii() { Some(unsafe { str::from_utf8_unchecked(payload) }) } else { str::from_utf8(payload).ok() }
}

/// Each field's number and value. One that the data ends in counts, with as much of it as there is.
pub fn values_so_far(message: &[u8]) -> impl Iterator<Item = (u32, FieldValue<'_>)> {
    let mut walk = Some(fields(message));
    std::iter::from_fn(move || match walk.as_mut()?.next() {
        Some(field) => Some((field.number, field.value)),
        None => match walk.take()?.fault()? {
            Fault::Cut { number, present } => Some((number, FieldValue::Bytes(present))),
            Fault::Malformed => None,
        },
    })
}

impl<'a> Fields<'a> {
    pub fn fault(&self) -> Option<Fault<'a>> {
        self.fault
    }

    #[inline(always)]
    fn read(&mut self) -> Result<Field<'a>, Fault<'a>> {
        let mut rest = self.rest;
        let number_in = |rest: &mut &'a [u8], number| {
            let short = rest.len() < 10;
            varint(rest).ok_or(if short { Fault::Cut { number, present: &[] } } else { Fault::Malformed })
        };
        let tag = number_in(&mut rest, 0)?;
        let number = u32::try_from(tag >> 3).ok().filter(|&number| number != 0).ok_or(Fault::Malformed)?;
        let cut = Fault::Cut { number, present: &[] };
        let value = match tag & 7 {
            2 => {
                let length = number_in(&mut rest, number)?;
                let present = rest;
                let payload = usize::try_from(length).ok().and_then(|length| rest.split_off(..length));
                FieldValue::Bytes(payload.ok_or(Fault::Cut { number, present })?)
            }
            0 => FieldValue::Varint(number_in(&mut rest, number)?),
            1 => FieldValue::Fixed64(u64::from_le_bytes(take(&mut rest).ok_or(cut)?)),
            5 => FieldValue::Fixed32(u32::from_le_bytes(take(&mut rest).ok_or(cut)?)),
            _ => return Err(Fault::Malformed),
        };
        let encoded = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        Ok(Field { number, value, encoded })
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        self.read().map_err(|fault| (self.rest, self.fault) = (&[], Some(fault))).ok()
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*head)
}

/// Reads a varint off the front of `bytes`.
#[inline(always)]
pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Some(value);
        }
    }
    None
}

#[inline]
pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub fn put_tag(out: &mut Vec<u8>, number: u32, wire_type: WireType) {
    put_varint(out, u64::from(number) << 3 | wire_type as u64);
}

/// A number, or the bits of a float, without its tag.
#[inline]
pub fn put_number(out: &mut Vec<u8>, wire_type: WireType, bits: u64) {
    match wire_type {
        WireType::ThirtyTwoBit => out.extend_from_slice(&(bits as u32).to_le_bytes()),
        WireType::SixtyFourBit => out.extend_from_slice(&bits.to_le_bytes()),
        _ => put_varint(out, bits),
    }
}

/// The tag and length of a field whose `length` bytes the caller writes next.
pub fn put_header(out: &mut Vec<u8>, number: u32, length: u64) {
    put_tag(out, number, WireType::LengthDelimited);
    put_varint(out, length);
}

pub fn put_bytes(out: &mut Vec<u8>, number: u32, payload: &[u8]) {
    put_header(out, number, payload.len() as u64);
    out.extend_from_slice(payload);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_wire_type() {
        let values: Vec<_> = fields(b"\x08\x96\x01\x12\x02hi\x1d\x01\0\0\0").map(|field| field.value).collect();
        assert_eq!(values, [FieldValue::Varint(150), FieldValue::Bytes(b"hi"), FieldValue::Fixed32(1)]);
    }

    #[test]
    fn tells_a_cut_from_garbage() {
        let fault = |bytes: &'static [u8]| {
            let mut walk = fields(bytes);
            walk.by_ref().for_each(drop);
            walk.fault()
        };
        assert_eq!(fault(b"\x08\x01\x12\x05hi"), Some(Fault::Cut { number: 2, present: b"hi" }));
        assert_eq!(fault(b"\x08\x01\x17"), Some(Fault::Malformed));
        assert_eq!(fault(b"\x08\x01"), None);
    }
}
