//! V1 checkpoints: one table for each shard, with the values inside.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;

use super::contents::Contents;
use super::slices;
use super::table::{Table, damaged};
use crate::error::{Error, Result};
use crate::proto::{SavedSliceMeta, SavedTensorSlices, TensorSliceProto};
use crate::tensor::{DType, Storage, Tensor, storage_of_proto};

struct Shard {
    path: PathBuf,
    table: Table,
}

/// The tensors of the shards added so far. A partitioned one may have slices in several.
#[derive(Default)]
pub struct Shards(BTreeMap<String, (SavedSliceMeta, Vec<Arc<Shard>>)>);

impl Shards {
    pub fn add(&mut self, path: &Path, table: Table) -> Result<()> {
        let meta = SavedTensorSlices::decode(table.header()?).ok().and_then(|first| first.meta);
        let meta = meta.ok_or_else(|| damaged("its list of tensors cannot be read"))?;
        let shard = Arc::new(Shard { path: path.to_owned(), table });
        for mut tensor in meta.tensor {
            let slices = std::mem::take(&mut tensor.slice);
            let (known, holders) = self.0.entry(tensor.name.clone()).or_insert((tensor, Vec::new()));
            known.slice.extend(slices);
            holders.resize(known.slice.len(), shard.clone());
        }
        Ok(())
    }

    pub fn list(self, contents: &mut Contents) {
        // Slices that no shard here has are in one that could not be read.
        let lost = contents.faults.first().cloned();
        for (name, (meta, holders)) in self.0 {
            let lost = lost.clone();
            let tensor = slices::stated(meta.r#type, meta.shape.as_ref()).map(|(dtype, dims)| {
                Tensor::new(dtype, dims.clone(), move || {
                    let whole = slices::join(dtype, &dims, &meta.slice, &|index, sizes| {
                        holders[index].load(&meta.name, &meta.slice[index], dtype, sizes)
                    })?;
                    lost.clone().filter(|_| lacks_pieces(&whole, &dims)).map_or(Ok(whole), Err)
                })
            });
            contents.add(name, tensor);
        }
    }
}

fn lacks_pieces(storage: &Storage, dims: &[u64]) -> bool {
    let Storage::Pieces(pieces) = storage else { return false };
    pieces.iter().map(|piece| piece.values.count()).fold(0, u64::saturating_add) < count(dims)
}

fn count(dims: &[u64]) -> u64 {
    crate::tensor::element_count(dims).unwrap_or(u64::MAX)
}

impl Shard {
    fn load(&self, name: &str, slice: &TensorSliceProto, dtype: DType, dims: &[u64]) -> Result<Storage> {
        let in_file = |error: Error| error.in_file(&self.path);
        let value = self.table.get(&slices::key(name.as_bytes(), slice)).map_err(in_file)?;
        let stored = value.and_then(|value| SavedTensorSlices::decode(value).ok()?.data);
        let stored = stored.ok_or_else(|| in_file(damaged("its values are not in the file")))?;
        // Unlike a constant, a saved tensor has every one of its values, and none repeats.
        match storage_of_proto(&stored.data, dtype, count(dims))? {
            Storage::Leading(bytes) => Ok(Storage::Dense { bytes, checksum: None }),
            Storage::Strings(strings) if strings.len() as u64 != count(dims) => {
                Err(damaged(format!("{} strings are stored instead of {}", strings.len(), count(dims))))
            }
            storage => Ok(storage),
        }
    }
}
