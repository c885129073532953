//! The framing of a TFRecord file, such as an event log: a length, its checksum, the payload, and the payload's checksum.

use crate::format::crc;

pub struct Record<'a> {
    pub payload: &'a [u8],
    /// `None` if the file ends first.
    checksum: Option<u32>,
}

/// Why a file's records stop before its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Cut,
    Damaged,
}

/// Every record up to the first fault, and as much as there is of one that the file ends in.
pub struct Records<'a> {
    rest: &'a [u8],
    pub fault: Option<Fault>,
}

impl Record<'_> {
    /// This reads the whole payload.
    pub fn fault(&self) -> Option<Fault> {
        match self.checksum {
            Some(stored) => (!crc::agree(crc::masked(self.payload), stored)).then_some(Fault::Damaged),
            None => Some(Fault::Cut),
        }
    }
}

impl<'a> Records<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { rest: file, fault: None }
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let taken = self.rest.split_first_chunk();
        self.rest = taken.map_or(&[], |taken| taken.1);
        self.fault = taken.is_none().then_some(Fault::Cut);
        taken.map(|taken| *taken.0)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let length = self.take()?;
        if !crc::agree(crc::masked(&length), u32::from_le_bytes(self.take()?)) {
            (self.rest, self.fault) = (&[], Some(Fault::Damaged));
            return None;
        }
        let payload = self.rest.split_off(..u64::from_le_bytes(length).min(self.rest.len() as u64) as usize)?;
        Some(Record { payload, checksum: self.take().map(u32::from_le_bytes) })
    }
}
