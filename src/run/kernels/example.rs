//! Reading features from encoded `tf.Example` and `tf.SequenceExample` messages.

use bytes::Bytes;
use hashbrown::HashMap;

use super::broadcast::{broadcast_to, unsupported_dtype};
use super::ragged::{Ragged, splits_of};
use crate::error::{Error, Result};
use crate::proto::wire::{self, FieldValue};
use crate::run::array::Array;
use crate::run::memory;
use crate::tensor::DType;

/// The field of an example that holds its features, and of a sequence example that holds its context.
pub const FEATURES: u32 = 1;
pub const FEATURE_LISTS: u32 = 2;
/// The fields of a `Feature`, in order.
const KINDS: [DType; 3] = [DType::String, DType::Float32, DType::Int64];

/// For each example, its encoded features or feature lists by key.
pub struct Batch(Vec<HashMap<Bytes, Bytes>>);

impl Batch {
    pub fn parse(examples: &Array, field: u32) -> Result<Self> {
        let parse = |(index, example): (usize, &Bytes)| {
            entries(example, field).ok_or_else(|| Error::new(format!("string {index} is not an encoded tf.Example")))
        };
        examples.strings()?.iter().enumerate().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// For each example, whether it has values under the key, even if it is an empty list of them.
    pub fn has(&self, key: &Bytes) -> impl Iterator<Item = bool> {
        self.0.iter().map(move |features| features.get(key).is_some_and(|feature| !feature.is_empty()))
    }

    /// A row of values for each example.
    pub fn feature(&self, key: &Bytes, dtype: DType) -> Result<Ragged> {
        let features: Vec<_> = self.0.iter().map(|features| features.get(key).cloned().unwrap_or_default()).collect();
        decode(&features, dtype).and_then(|(values, splits)| Ragged::new(values, splits))
    }

    /// For each example, a row of values for each step.
    pub fn feature_list(&self, key: &Bytes, dtype: DType) -> Result<Ragged> {
        let steps = |list: &Bytes| wire::repeated(list, 1).map(|step| list.slice_ref(step)).collect::<Vec<_>>();
        let lists: Vec<_> = self.0.iter().map(|lists| lists.get(key).map(steps).unwrap_or_default()).collect();
        let (values, inner) = decode(&lists.concat(), dtype)?;
        Ragged::nested(values, vec![splits_of(lists.iter().map(Vec::len)), inner])
    }

    /// A feature that has the shape `dims` in each example. An empty `default` means that none may lack it.
    pub fn dense(&self, key: &Bytes, dims: &[usize], default: Array) -> Result<Array> {
        let (rows, length, all) =
            (self.feature(key, default.dtype())?, memory::count(dims)?, [&[self.len()], dims].concat());
        for (index, (row, is_there)) in rows.rows().zip(self.has(key)).enumerate() {
            if row.len() != length && (is_there || default.count() == 0) {
                return Err(Error::new(format!("example {index} has {} values, and must have {length}", row.len())));
            }
        }
        if default.count() == 0 {
            return rows.values.reshaped(&all);
        }
        let mut dense = broadcast_to(default.reshaped(dims)?, &all)?;
        let mut starts =
            rows.rows().enumerate().filter(|(_, row)| !row.is_empty()).map(|(at, row)| (at * length, row.start));
        dense.copy_runs(&rows.values, length, &mut starts)?;
        Ok(dense)
    }

    /// A feature that holds any number of blocks of the shape `dims`, padded to the most that any example has.
    pub fn padded(&self, key: &Bytes, dims: &[usize], padding: Array) -> Result<Array> {
        let (rows, length) = (self.feature(key, padding.dtype())?, memory::count(dims)?.max(1));
        if rows.rows().any(|row| row.len() % length != 0) {
            return Err(Error::new(format!("an example's values do not make up blocks of {dims:?}")));
        }
        let bounds = rows.bounding_dims();
        rows.to_dense(&bounds, padding)?.reshaped(&[&[bounds[0], bounds[1] / length], dims].concat())
    }
}

fn is_whole(message: &[u8]) -> bool {
    let mut fields = wire::fields(message);
    fields.by_ref().for_each(drop);
    fields.fault().is_none()
}

fn entries(example: &Bytes, field: u32) -> Option<HashMap<Bytes, Bytes>> {
    let mut entries = HashMap::new();
    for map in wire::repeated(Some(example).filter(|example| is_whole(example))?, field) {
        for entry in wire::repeated(Some(map).filter(|map| is_whole(map))?, 1) {
            let part = |number| example.slice_ref(wire::single(entry, number).unwrap_or_default());
            entries.insert(part(1), Some(part(2)).filter(|value| is_whole(entry) && is_whole(value))?);
        }
    }
    Some(entries)
}

/// The values of all features together, and where those of each start.
fn decode(features: &[Bytes], dtype: DType) -> Result<(Array, Vec<usize>)> {
    let wanted = KINDS.iter().position(|&kind| kind == dtype).ok_or_else(|| unsupported_dtype(dtype))? as u32 + 1;
    let (mut strings, mut floats, mut integers, mut splits) = (Vec::new(), Vec::new(), Vec::new(), vec![0]);
    for (index, feature) in features.iter().enumerate() {
        if wire::fields(feature).any(|field| field.number != wanted) {
            return Err(Error::new(format!("in example {index} it is not {dtype}")));
        }
        memory::require_room(splits[index] + feature.len(), size_of::<Bytes>())?;
        for field in wire::repeated(feature, wanted).flat_map(wire::fields) {
            match (dtype, field.value) {
                (DType::String, FieldValue::Bytes(string)) => strings.push(feature.slice_ref(string)),
                (DType::Float32, FieldValue::Bytes(packed)) => {
                    floats.extend(packed.as_chunks().0.iter().copied().map(f32::from_le_bytes))
                }
                (DType::Float32, _) => floats.extend(field.encoded.last_chunk().copied().map(f32::from_le_bytes)),
                (DType::Int64, FieldValue::Bytes(mut packed)) => {
                    integers.extend(std::iter::from_fn(|| wire::varint(&mut packed)).map(|number| number as i64));
                }
                (DType::Int64, FieldValue::Varint(number)) => integers.push(number as i64),
                _ => return Err(Error::new(format!("in example {index} it is damaged"))),
            }
        }
        splits.push(strings.len() + floats.len() + integers.len());
    }
    let values = match dtype {
        DType::String => Array::of_strings(&[strings.len()], strings),
        DType::Float32 => Array::vector(floats),
        _ => Array::vector(integers),
    };
    Ok((values?, splits))
}
