//! Checked reading of HDF5's little-endian fields.

use bytes::Bytes;

use crate::error::{Error, Result};

/// What [`Cursor::address`] gives for a part that was never written.
pub const NOWHERE: u64 = u64::MAX;

#[derive(Clone)]
pub struct File {
    pub bytes: Bytes,
    pub address_size: usize,
    pub length_size: usize,
}

#[derive(Clone)]
pub struct Cursor<'a> {
    file: &'a File,
    pub rest: &'a [u8],
}

pub fn damaged(part: &str) -> Error {
    Error::damaged(format!("an HDF5 {part} is damaged"))
}

pub fn unsupported(feature: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("tftui does not read HDF5's {feature}"))
        .advise("Load the model in Keras and save it again, which writes the plain layout.")
}

fn beyond() -> Error {
    Error::damaged("an HDF5 structure is cut short or points outside the file")
}

impl File {
    pub fn at(&self, address: u64) -> Result<Cursor<'_>> {
        let rest = usize::try_from(address).ok().and_then(|start| self.bytes.get(start..));
        Ok(self.over(rest.ok_or_else(beyond)?))
    }

    /// Just past the four letters with which a structure at `address` must start.
    pub fn signed(&self, address: u64, signature: &[u8; 4], part: &str) -> Result<Cursor<'_>> {
        let mut cursor = self.at(address)?;
        if cursor.take(4)? == signature { Ok(cursor) } else { Err(damaged(part)) }
    }

    pub fn over<'a>(&'a self, rest: &'a [u8]) -> Cursor<'a> {
        Cursor { file: self, rest }
    }
}

impl<'a> Cursor<'a> {
    pub fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        usize::try_from(count).ok().and_then(|count| self.rest.split_off(..count)).ok_or_else(beyond)
    }

    pub fn skip(&mut self, count: usize) -> Result<&mut Self> {
        self.take(count as u64)?;
        Ok(self)
    }

    /// An unsigned number of at most eight bytes.
    pub fn number(&mut self, size: usize) -> Result<u64> {
        Ok(self.take(size as u64)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.number(1)? as u8)
    }

    pub fn address(&mut self) -> Result<u64> {
        let address = self.number(self.file.address_size)?;
        Ok(if address.count_ones() as usize == 8 * self.file.address_size { NOWHERE } else { address })
    }

    /// A length in which all ones stand for no limit.
    pub fn limit(&mut self) -> Result<Option<u64>> {
        let length = self.length()?;
        Ok((length.count_ones() as usize != 8 * self.file.length_size).then_some(length))
    }

    pub fn length(&mut self) -> Result<u64> {
        self.number(self.file.length_size)
    }
}

pub fn before_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
