//! A lookup table, and the vocabulary files that fill one.

use bytes::Bytes;
use hashbrown::HashMap;

use super::broadcast::broadcast_to;
use super::convert::parse_numbers;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory::{self, Charge};
use crate::sorting::order_by;
use crate::tensor::DType;

/// About what an entry takes in the map.
const ENTRY_BYTES: usize = 64;

pub struct Table {
    pub key_dtype: DType,
    pub value_dtype: DType,
    value_dims: Vec<usize>,
    /// For each key, which of `batches` holds its value, and in which row.
    places: HashMap<Bytes, (usize, usize)>,
    /// The values of each insertion.
    batches: Vec<(Array, Charge)>,
}

impl Table {
    pub fn new(key_dtype: DType, value_dtype: DType, value_dims: Vec<usize>) -> Self {
        Self { key_dtype, value_dtype, value_dims, places: HashMap::new(), batches: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn clear(&mut self) {
        self.places.clear();
        self.batches.clear();
    }

    pub fn insert(&mut self, keys: &Array, values: Array) -> Result<()> {
        values.require_dtype(self.value_dtype)?;
        let values = values.reshaped(&[&[keys.count()], &self.value_dims[..]].concat())?;
        let (charge, batch) = (Charge::new(keys.count(), ENTRY_BYTES)?, self.batches.len());
        let keys = self.spelled(keys)?;
        self.places.extend(keys.into_iter().enumerate().map(|(row, key)| (key, (batch, row))));
        self.batches.push((values, charge));
        Ok(())
    }

    pub fn remove(&mut self, keys: &Array) -> Result<()> {
        for key in self.spelled(keys)? {
            self.places.remove(&key);
        }
        Ok(())
    }

    /// `default` is one value for all keys that the table lacks, or one for each key.
    pub fn find(&self, keys: &Array, default: Array) -> Result<Array> {
        let (length, dims) = (memory::count(&self.value_dims)?, [keys.dims(), &self.value_dims].concat());
        let default = if default.count() == 1 { default.reshaped(&[])? } else { default };
        let mut found = broadcast_to(default, &dims)?;
        for (at, key) in self.spelled(keys)?.iter().enumerate() {
            if let Some(&(batch, row)) = self.places.get(key) {
                found.copy_runs(&self.batches[batch].0, length, &mut std::iter::once((at * length, row * length)))?;
            }
        }
        Ok(found)
    }

    /// The keys and their values, in the order in which they were inserted.
    pub fn contents(&self) -> Result<[Array; 2]> {
        let entries: Vec<_> = self.places.iter().collect();
        let order = order_by(entries.len(), &|one, other| entries[one].1.cmp(entries[other].1));
        let (dims, spelled) = ([entries.len()], order.into_iter().map(|at| entries[at].0.clone()));
        let keys = match self.key_dtype {
            DType::String => Array::of_strings(&dims, spelled.collect())?,
            dtype => Array::of_bytes(dtype, &dims, &spelled.collect::<Vec<_>>().concat())?,
        };
        let values = self.find(&keys, Array::zeros(self.value_dtype, &[])?)?;
        Ok([keys, values])
    }

    /// Each key as bytes, whatever its dtype.
    fn spelled(&self, keys: &Array) -> Result<Vec<Bytes>> {
        keys.require_dtype(self.key_dtype)?;
        let Some(width) = keys.dtype().width() else { return Ok(keys.strings()?.to_vec()) };
        memory::require_room(keys.count(), ENTRY_BYTES)?;
        let all = Bytes::copy_from_slice(keys.bytes());
        Ok(all.chunks(width).map(|key| all.slice_ref(key)).collect())
    }
}

/// What a line of a vocabulary gives as a key or as a value.
#[derive(Clone, Copy)]
pub enum Field {
    WholeLine,
    /// Counted from this number.
    LineNumber(i64),
    Column {
        index: usize,
        delimiter: u8,
    },
}

/// The first `limit` lines of a file, which must have that many. TensorFlow refuses an empty line, and so does this.
pub fn lines(text: &Bytes, limit: Option<usize>) -> Result<Vec<Bytes>> {
    memory::require_room(memchr::memchr_iter(b'\n', text).count(), size_of::<Bytes>())?;
    let content = |line: &[u8]| text.slice_ref(line.strip_suffix(b"\r").unwrap_or(line));
    let whole = text.strip_suffix(b"\n").unwrap_or(text);
    let lines = whole.split(|&byte| byte == b'\n').filter(|_| !text.is_empty()).map(content);
    let lines: Vec<_> = lines.take(limit.unwrap_or(usize::MAX)).collect();
    match (lines.iter().position(Bytes::is_empty), limit) {
        (Some(index), _) => Err(Error::damaged(format!("line {} is empty", index + 1))),
        (None, Some(limit)) if lines.len() < limit => {
            Err(Error::damaged(format!("it has {} lines, and the model expects {limit}", lines.len())))
        }
        (None, _) => Ok(lines),
    }
}

pub fn column(lines: &[Bytes], field: Field, dtype: DType) -> Result<Array> {
    let texts = match field {
        Field::WholeLine => lines.to_vec(),
        Field::LineNumber(first) => {
            return Array::vector((0..lines.len() as i64).map(|line| line.wrapping_add(first)).collect())?.cast(dtype);
        }
        Field::Column { index, delimiter } => {
            let cell = |line: &Bytes| Some(line.slice_ref(line.split(|&byte| byte == delimiter).nth(index)?));
            let cells = lines.iter().map(cell).collect::<Option<_>>();
            cells.ok_or_else(|| Error::damaged(format!("a line has no column {index}")))?
        }
    };
    let texts = Array::of_strings(&[lines.len()], texts)?;
    if dtype == DType::String { Ok(texts) } else { parse_numbers(&texts, dtype) }
}
