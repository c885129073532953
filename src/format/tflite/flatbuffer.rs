//! Checked reading of FlatBuffer tables. A field is named by its slot, which is its position in the schema.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::format::budget::Budget;

/// About what the reader keeps for each table that it visits.
const TABLE_COST: usize = 64;

#[derive(Clone, Copy)]
pub struct Table<'a> {
    bytes: &'a [u8],
    start: usize,
    /// Two bytes for each slot: where its field is within the table, or 0.
    slots: &'a [u8],
    budget: &'a Budget,
}

pub trait Scalar: Copy + Default {
    fn read(bytes: &[u8]) -> Option<Self>;
}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            fn read(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self::from_le_bytes)
            }
        }
    )*};
}
scalars!(i8, u8, u16, i32, u32, i64, u64, f32);

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged(format!("the TFLite model is cut short or damaged: {cause}"))
}

fn outside() -> Error {
    damaged("it points outside the file")
}

fn read<T: Scalar>(bytes: &[u8], at: usize) -> Result<T> {
    bytes.get(at..).and_then(T::read).ok_or_else(outside)
}

/// Where the offset stored at `at` leads.
fn follow(bytes: &[u8], at: usize) -> Result<usize> {
    at.checked_add(read::<u32>(bytes, at)? as usize).ok_or_else(outside)
}

impl<'a> Table<'a> {
    pub fn root(bytes: &'a [u8], budget: &'a Budget) -> Result<Self> {
        Self::behind(bytes, 0, budget)
    }

    fn behind(bytes: &'a [u8], offset_at: usize, budget: &'a Budget) -> Result<Self> {
        budget.spend(TABLE_COST)?;
        let start = follow(bytes, offset_at)?;
        let vtable = usize::try_from(start as i64 - i64::from(read::<i32>(bytes, start)?)).map_err(|_| outside())?;
        let size = usize::from(read::<u16>(bytes, vtable)?);
        Ok(Self { bytes, start, slots: bytes.get(vtable + 4..vtable + size).ok_or_else(outside)?, budget })
    }

    fn field(self, slot: usize) -> Option<usize> {
        let offset = u16::read(self.slots.get(2 * slot..)?).filter(|&offset| offset != 0)?;
        Some(self.start + usize::from(offset))
    }

    /// `None` if the field is left to its default.
    pub fn stored<T: Scalar>(self, slot: usize) -> Result<Option<T>> {
        self.field(slot).map(|at| read(self.bytes, at)).transpose()
    }

    /// A field whose default is zero.
    pub fn scalar<T: Scalar>(self, slot: usize) -> Result<T> {
        Ok(self.stored(slot)?.unwrap_or_default())
    }

    pub fn flag(self, slot: usize) -> Result<bool> {
        Ok(self.scalar::<u8>(slot)? != 0)
    }

    pub fn table(self, slot: usize) -> Result<Option<Self>> {
        self.field(slot).map(|at| Self::behind(self.bytes, at, self.budget)).transpose()
    }

    pub fn tables(self, slot: usize) -> Result<Vec<Self>> {
        self.span(slot, 4)?.step_by(4).map(|at| Self::behind(self.bytes, at, self.budget)).collect()
    }

    /// A vector of bytes, which is not read. An absent vector is an empty one.
    pub fn bytes(self, slot: usize) -> Result<&'a [u8]> {
        Ok(&self.bytes[self.span(slot, 1)?])
    }

    pub fn text(self, slot: usize) -> Result<String> {
        let bytes = self.bytes(slot)?;
        self.budget.spend(bytes.len())?;
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn numbers<T: Scalar>(self, slot: usize) -> Result<Vec<T>> {
        let bytes = &self.bytes[self.span(slot, size_of::<T>())?];
        self.budget.spend(bytes.len())?;
        Ok(bytes.chunks_exact(size_of::<T>()).filter_map(T::read).collect())
    }

    /// The number of elements in a vector, which is not read.
    pub fn length<T: Scalar>(self, slot: usize) -> Result<usize> {
        Ok(self.span(slot, size_of::<T>())?.len() / size_of::<T>())
    }

    /// Where the elements of a vector are.
    fn span(self, slot: usize, width: usize) -> Result<Range<usize>> {
        let Some(at) = self.field(slot) else { return Ok(0..0) };
        let header = follow(self.bytes, at)?;
        let length = (read::<u32>(self.bytes, header)? as usize).saturating_mul(width);
        let start = header + 4;
        if length <= self.bytes.len() - start { Ok(start..start + length) } else { Err(outside()) }
    }
}
