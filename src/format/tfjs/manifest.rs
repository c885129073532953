//! The list of weights: groups, each with the names of its shards and with its weights in the order of their bytes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use hashbrown::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;

use super::shards::{self, Joined, Shard};
use super::values::{Encoding, Stored, string_at};
use crate::error::{Error, ErrorKind, Result};
use crate::format::budget::Budget;
use crate::format::json;
use crate::model::Origin;
use crate::source::Member;
use crate::tensor::{DType, Number, element_count};
use crate::text::{byte_size, counted};

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    paths: Vec<String>,
    weights: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    shape: Vec<u64>,
    dtype: String,
    quantization: Option<Quantization>,
    /// `optimizer` for what is no weight of the model.
    group: Option<String>,
}

#[derive(Deserialize)]
struct Quantization {
    dtype: String,
    scale: Option<f64>,
    min: Option<f64>,
}

/// Opens the shards, and reads only the lengths of strings from them. A shard at fault spoils only its own weights and
/// those after it in its group.
pub fn read(manifest: &Value, origin: &mut Origin) -> Result<Vec<Stored>> {
    let groups = Option::<Vec<Group>>::deserialize(manifest)
        .map_err(|error| Error::damaged(format!("its manifest of weights is damaged: {error}")))?
        .unwrap_or_default();
    let mut opened = HashMap::new();
    let shards = groups.iter().map(|group| open(group, &mut opened, origin)).collect::<Result<Vec<_>>>()?;
    let stored_bytes: usize = opened.values().flatten().map(Bytes::len).sum();
    origin.stored_bytes = origin.member().stored_share(origin.stored_bytes + stored_bytes);

    let (budget, mut weights, mut faults) = (Budget::of(origin), Vec::new(), Vec::new());
    for (group, shards) in groups.into_iter().zip(shards) {
        let whole = Joined::new(&shards);
        let encodings = group.weights.iter().map(Entry::encoding).collect::<Result<Vec<_>>>()?;
        let mut offsets = vec![Some(0)];
        for (entry, encoding) in group.weights.iter().zip(&encodings) {
            let start = offsets[offsets.len() - 1];
            offsets.push(start.map(|start| entry.end(start, encoding.stored, &whole, &budget)).transpose()?.flatten());
        }
        let needed = offsets[offsets.len() - 1];
        let found = shards::faults(&shards, needed);
        if let (Some(extra @ 1..), Some(last)) = (needed.and_then(|it| whole.len().checked_sub(it)), shards.last()) {
            origin.warnings.push(format!(
                "the shards up to {} hold {} more than the manifest lists, so they may be another model's",
                last.file,
                counted(extra as usize, "byte")
            ));
        }
        let trusted = Arc::new(found.first().map_or(whole, |&(position, _)| Joined::new(&shards[..position])));
        for ((entry, encoding), ends) in group.weights.into_iter().zip(encodings).zip(offsets.windows(2)) {
            let range = ends[0].zip(ends[1]).map(|(start, end)| start..end);
            let range = range.filter(|range| range.is_empty() || range.end <= trusted.len());
            let fault = || found.first().map_or_else(|| Error::damaged("its size is impossible"), |it| it.1.clone());
            let place = range.map(|range| (trusted.clone(), range)).ok_or_else(fault);
            let is_optimizer = entry.group.as_deref() == Some("optimizer");
            let weight = Stored { name: entry.name, dims: entry.shape, encoding, is_optimizer, place };
            weight.place.is_ok().then(|| budget.admit(&weight.tensor(None))).transpose()?;
            weights.push(weight);
        }
        faults.extend(found.into_iter().map(|(_, fault)| fault));
    }
    origin.report_unreadable(faults);
    origin.facts.extend((!opened.is_empty()).then(|| ("Shards", describe(opened.len(), stored_bytes, &weights))));
    Ok(weights)
}

/// A file is read once, however many groups name it.
fn open(group: &Group, opened: &mut HashMap<PathBuf, Result<Bytes>>, origin: &mut Origin) -> Result<Vec<Shard>> {
    let (mut shards, mut seen) = (Vec::new(), HashSet::new());
    for name in &group.paths {
        let (file, content) = match json::file_named_by(origin.member(), name) {
            Ok(file) if !seen.insert(file.path().to_owned()) => {
                return Err(Error::damaged(format!("its manifest of weights names the shard {name} twice")));
            }
            Ok(file) => {
                let read = || (origin.files.push(file.clone()), content_of(&file)).1;
                let content = opened.entry(file.path().to_owned()).or_insert_with(read).clone();
                (file, content)
            }
            Err(outside) => (origin.member().at(name), Err(outside)),
        };
        shards.push(Shard { file, content });
    }
    Ok(shards)
}

fn content_of(shard: &Member) -> Result<Bytes> {
    shard.bytes().map_err(|error| match error.kind {
        ErrorKind::Missing => Error::missing(format!("the shard {shard} is missing"))
            .advise("Put it beside the JSON file under that name, and open the JSON file by its path."),
        _ => error,
    })
}

/// `3 files, 2.50 MiB, quantised to uint8`.
fn describe(files: usize, bytes: usize, weights: &[Stored]) -> String {
    let encodings = weights.iter().map(|weight| weight.encoding);
    let narrowed: BTreeSet<_> = encodings.filter(|it| it.stored != it.dtype).map(|it| it.stored.name()).collect();
    let narrowed = Vec::from_iter(narrowed).join(", ");
    let remark = if narrowed.is_empty() { narrowed } else { format!(", quantised to {narrowed}") };
    format!("{}, {}{remark}", counted(files, "file"), byte_size(bytes as u64))
}

impl Entry {
    /// One that is not understood hides where every later weight starts, so it stops the reading.
    fn encoding(&self) -> Result<Encoding> {
        let unknown = |what: String| {
            Error::unsupported(format!("the weight {} is {what}, which TensorFlow.js does not define", self.name))
                .advise("Convert the model again.")
        };
        let dtype = DType::from_name(&self.dtype).filter(|&it| it == DType::String || it.number() != Number::Other);
        let dtype = dtype.ok_or_else(|| unknown(format!("of the dtype {}", self.dtype)))?;
        let Some(quantization) = &self.quantization else { return Ok(Encoding { dtype, stored: dtype, affine: None }) };
        match (dtype, DType::from_name(&quantization.dtype), quantization.scale.zip(quantization.min)) {
            (DType::Float32, Some(stored @ DType::Float16), _) => Ok(Encoding { dtype, stored, affine: None }),
            (DType::Float32 | DType::Int32, Some(stored @ (DType::Uint8 | DType::Uint16)), affine @ Some(_)) => {
                Ok(Encoding { dtype, stored, affine })
            }
            _ => Err(unknown(format!("{dtype} quantised to {} in this way", quantization.dtype))),
        }
    }

    /// Where its bytes end. `None` if that depends on strings that are not there, or is past any size.
    fn end(&self, start: u64, stored: DType, shards: &Joined, budget: &Budget) -> Result<Option<u64>> {
        let Some(count) = element_count(&self.shape) else { return Ok(None) };
        if let Some(width) = stored.width() {
            return Ok(count.checked_mul(width as u64).and_then(|size| size.checked_add(start)));
        }
        budget.spend(count.min(shards.len()) as usize)?;
        Ok((0..count).try_fold(start, |offset, _| Some(string_at(shards, offset)?.end)))
    }
}
