//! Crossing categorical features.

use super::convert::{Format, format_numbers};
use super::hashing::{self, Hash};
use super::sparse::Sparse;
use super::strings::Collector;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;

/// What a combination of features becomes.
#[derive(Clone, Copy)]
pub enum Crossing<'a> {
    /// A string, with this between the features.
    Joined(&'a [u8]),
    /// A bucket. With zero buckets, any int64 that is not negative.
    Hashed { key: u64, buckets: u64 },
}

/// For each row, every combination of one feature from each of the matrices. The last matrix varies fastest.
pub fn cross(columns: &[Sparse], crossing: Crossing<'_>) -> Result<Sparse> {
    let height = columns.first().map_or(0, |first| first.dims[0]);
    if columns.iter().any(|column| column.dims[0] != height) {
        return Err(Error::new("the features differ in their number of rows"));
    }
    let texts =
        columns.iter().map(|column| format_numbers(&column.values, Format::default())).collect::<Result<Vec<_>>>()?;
    let texts = texts.iter().map(Array::strings).collect::<Result<Vec<_>>>()?;
    let hashes = columns.iter().map(|column| fingerprints(&column.values)).collect::<Result<Vec<_>>>()?;
    let mut members = memory::filled(&[height, columns.len()], Vec::new())?;
    for (index, column) in columns.iter().enumerate() {
        (0..column.values.count())
            .for_each(|entry| members[column.position(entry)[0] * columns.len() + index].push(entry));
    }
    let (mut positions, mut joined, mut hashed, mut width) = (Vec::new(), Collector::default(), Vec::new(), 0);
    for (row, members) in members.chunks(columns.len().max(1)).enumerate() {
        let count = memory::count(&members.iter().map(Vec::len).collect::<Vec<_>>())?;
        memory::require_room(positions.len() + 2 * count, 2 * size_of::<usize>())?;
        for combination in 0..count {
            let picked = pick(members, combination).into_iter().enumerate();
            match crossing {
                Crossing::Joined(separator) => {
                    joined.push_joined(
                        &picked.map(|(index, entry)| &texts[index][entry][..]).collect::<Vec<_>>(),
                        separator,
                    )?;
                }
                Crossing::Hashed { key, buckets } => {
                    let hash = picked.fold(key, |hash, (index, entry)| hashing::join(hash, hashes[index][entry]));
                    hashed.push((hash % if buckets == 0 { i64::MAX as u64 } else { buckets }) as i64);
                }
            }
            positions.extend([row, combination]);
        }
        width = width.max(count);
    }
    let values = if let Crossing::Joined(_) = crossing { joined.into_vector()? } else { Array::vector(hashed)? };
    Ok(Sparse { positions, values, dims: vec![height, width] })
}

/// An integer stands for itself.
fn fingerprints(values: &Array) -> Result<Vec<u64>> {
    match values.strings() {
        Ok(texts) => Ok(texts.iter().map(|text| Hash::Fingerprint.of(text)).collect()),
        Err(_) => Ok(values.integers()?.iter().map(|&number| number as u64).collect()),
    }
}

/// One member of each list, as the digits of `combination` say.
fn pick(members: &[Vec<usize>], mut combination: usize) -> Vec<usize> {
    let mut picked = vec![0; members.len()];
    for (entry, choices) in picked.iter_mut().zip(members).rev() {
        (*entry, combination) = (choices[combination % choices.len()], combination / choices.len());
    }
    picked
}
