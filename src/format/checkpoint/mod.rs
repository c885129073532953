//! Checkpoints, V1 and V2. Listing one reads only its index; a tensor's bytes are found when they are asked for.

mod bundle;
mod contents;
mod fit;
mod kinds;
mod objects;
pub(super) mod prefix;
mod slices;
mod table;
mod v1;
mod write;

use bytes::Bytes;
use hashbrown::HashMap;

pub use kinds::{Named, kinds_by_name};
pub use objects::{OBJECT_GRAPH_KEY, Objects, SLOT_MARKER};
pub use write::{BundleWriter, DATA_SUFFIX, INDEX_SUFFIX};

use super::budget::Budget;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Format, Graph, MAIN, Model, NodeSpec, Origin, Weight, WeightId};
use crate::ops::Dialect;
use crate::proto::Attr;
use crate::source::Member;
use crate::source::gzip::Content;
use bundle::Data;
use contents::Contents;
use prefix::Prefix;
use table::Table;

/// The op shown for a key, in a checkpoint that has no graph.
const KEY_OP: &str = "Tensor";
/// The first byte of a V1 header, whose first field is a message. That of V2 is a number.
const V1_HEADER_TAG: u8 = 0x0a;

/// A table in memory, as from a pipe. No file is looked at, so a V2 index has values only if its `shard` is given.
pub fn read(bytes: Bytes, shard: Option<Bytes>, origin: Origin) -> Result<Model> {
    let (table, mut contents) = (Table::open(bytes, Budget::of(&origin))?, Contents::default());
    if is_v1(&table)? {
        let mut shards = v1::Shards::default();
        shards.add(&origin.path, table)?;
        shards.list(&mut contents);
    } else {
        bundle::read(table, &Data::Given(shard), &mut contents)?;
    }
    Ok(contents.into_model(origin))
}

/// A checkpoint with no graph. Its keys stand in for nodes.
pub(super) fn open(prefix: &Prefix, first_table: &Member) -> Result<Model> {
    let origin = Origin { checkpoint: Some(prefix.path()), ..Origin::of(Format::Checkpoint, first_table.clone()) };
    Ok(Contents::read(prefix)?.into_model(origin))
}

/// Gives a graph its variables' values. The graph is of use without them, so a fault is only a warning.
pub(super) fn attach(model: &mut Model, prefix: &Prefix) {
    Contents::read_what_is_there(prefix).0.give_to(model, prefix);
}

/// As [`attach`], unless the checkpoint is plainly another graph's. Returns whether it was attached.
pub(super) fn attach_if_it_fits(model: &mut Model, prefix: &Prefix) -> bool {
    let (contents, objects) = Contents::read_what_is_there(prefix);
    let fits = contents.weights.is_empty() || fit::any_key_fits(model, &contents.weights, &objects);
    if fits {
        contents.give_to(model, prefix);
    }
    fits
}

fn is_v1(table: &Table) -> Result<bool> {
    Ok(table.header()?.first() == Some(&V1_HEADER_TAG))
}

impl Contents {
    fn read(prefix: &Prefix) -> Result<Self> {
        let first = prefix.table().ok_or_else(|| Error::missing("no checkpoint is there").about(prefix))?;
        let mut contents = Self { files: vec![first.clone()], ..Self::default() };
        let table = contents.open_table(&first)?;
        let in_first = |error: Error| error.in_file(first.path());
        if !is_v1(&table).map_err(in_first)? {
            bundle::read(table, &Data::Beside(prefix), &mut contents).map_err(in_first)?;
            return Ok(contents);
        }
        let (mut shards, mut already_open) = (v1::Shards::default(), Some(table));
        contents.files = prefix.v1_files(&first);
        for file in contents.files.clone() {
            let table = already_open.take_if(|_| file == first).map_or_else(|| contents.open_shard(&file), Ok);
            let added = table.and_then(|table| shards.add(file.path(), table).map_err(|error| error.about(&file)));
            contents.faults.extend(added.err());
        }
        shards.list(&mut contents);
        Ok(contents)
    }

    /// A checkpoint that cannot be read at all has no weights and one fault.
    fn read_what_is_there(prefix: &Prefix) -> (Self, Objects) {
        let failed = |fault| Self { faults: vec![fault], files: Vec::from_iter(prefix.table()), ..Self::default() };
        let mut contents = Self::read(prefix).unwrap_or_else(failed);
        let objects = contents.classify();
        (contents, objects)
    }

    fn open_table(&mut self, file: &Member) -> Result<Table> {
        let Content { bytes, stored_bytes, was_gzipped } = Content::of(file)?;
        self.is_gzipped |= was_gzipped;
        Table::open(bytes, Budget::for_file(stored_bytes)).map_err(|error| error.in_file(file.path()))
    }

    fn open_shard(&mut self, file: &Member) -> Result<Table> {
        self.open_table(file).map_err(|error| match error.kind {
            ErrorKind::Missing => {
                Error::missing("this shard is missing").advise("Put it beside the others.").about(file)
            }
            _ => error,
        })
    }

    fn give_to(self, model: &mut Model, prefix: &Prefix) {
        model.origin.checkpoint = Some(prefix.path());
        model.weights = self.report_to(&mut model.origin);
    }

    fn classify(&mut self) -> Objects {
        let objects = Objects::of(&self.weights);
        let helpers = objects.helper_state();
        let named = self.weights.iter().map(|weight| Named {
            name: &weight.name,
            dtype: Some(weight.tensor.dtype),
            shape: weight.tensor.shape(),
        });
        let kinds = kinds_by_name(&named.collect::<Vec<_>>());
        for (weight, by_name) in self.weights.iter_mut().zip(kinds) {
            weight.kind = helpers.get(weight.name.as_str()).copied().unwrap_or(by_name);
        }
        drop(helpers);
        objects
    }

    fn into_model(mut self, mut origin: Origin) -> Model {
        let objects = self.classify();
        let python_names: HashMap<_, _> =
            objects.variables().map(|(_, tensor)| (tensor.checkpoint_key.as_str(), &tensor.full_name)).collect();
        let keys = self.weights.iter().enumerate().map(|(id, Weight { name, tensor, .. })| {
            let mut node = NodeSpec::source(name, KEY_OP, Some(tensor.dtype), tensor.shape());
            node.declared.weight = Some(WeightId::new(id));
            if let Some(&python_name) = python_names.get(name.as_str()).filter(|name| !name.is_empty()) {
                node.def.attr.insert("variable".into(), Attr::S(python_name.clone().into()).into());
            }
            node
        });
        let graph = Graph::assemble(Dialect::Checkpoint, MAIN, "", Vec::new(), keys.collect());
        let weights = self.report_to(&mut origin);
        let mut model = Model::new(origin, vec![graph]);
        model.weights = weights;
        model
    }
}

#[cfg(test)]
mod tests;
