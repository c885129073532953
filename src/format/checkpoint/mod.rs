//! Checkpoints, V1 and V2. Listing one reads only its index; a tensor's bytes are found when they are asked for.

mod bundle;
mod kinds;
mod objects;
mod slices;
mod table;
mod v1;

use std::path::{Path, PathBuf};

use bytes::Bytes;
use hashbrown::HashMap;

pub use kinds::{Named, kinds_by_name};
pub use objects::{OBJECT_GRAPH_KEY, Objects};

use super::{file, locate};
use crate::error::{Error, Result};
use crate::model::{Format, Graph, MAIN, Model, NodeSpec, Origin, Weight, WeightId, WeightKind, WeightSource};
use crate::ops::{Dialect, Trait};
use crate::proto::Attr;
use crate::tensor::Tensor;
use bundle::Data;
use table::Table;

/// The op shown for a key, in a checkpoint that has no graph.
const KEY_OP: &str = "Tensor";
/// The first byte of a V1 header, whose first field is a message. That of V2 is a number.
const V1_HEADER_TAG: u8 = 0x0a;

#[derive(Default)]
struct Contents {
    weights: Vec<Weight>,
    files: Vec<PathBuf>,
    /// Parts that are missing or damaged, while the rest can be used.
    faults: Vec<Error>,
}

/// A table in memory, as from a pipe. No file is looked at, so a V2 index has values only if its `shard` is given.
pub fn read(bytes: Bytes, shard: Option<Bytes>, origin: Origin) -> Result<Model> {
    let (table, mut contents) = (Table::open(bytes)?, Contents::default());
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
pub fn open(prefix: &Path, first_table: &Path) -> Result<Model> {
    let origin = Origin { checkpoint: Some(prefix.to_owned()), ..Origin::new(Format::Checkpoint, first_table.into()) };
    Ok(Contents::read(prefix)?.into_model(origin))
}

/// Gives a graph its variables' values. The graph is of use without them, so a fault is only a warning.
pub fn attach(model: &mut Model, prefix: Option<PathBuf>) {
    let read = match &prefix {
        Some(_) if model.dialect() != Dialect::TensorFlow => {
            model
                .origin
                .warnings
                .push("--checkpoint has no effect, since this file has no graph that needs one".into());
            return;
        }
        Some(prefix) => Contents::read(prefix),
        None if needs_variables_folder(model) => Err(Error::new("the SavedModel's variables are missing")
            .advise("Copy its variables/ folder as well.")
            .in_file(&model.origin.path.with_file_name("variables").join("variables.index"))),
        None => return,
    };
    let mut contents = read.unwrap_or_else(|fault| Contents { faults: vec![fault], ..Contents::default() });
    contents.files.extend(prefix.as_deref().and_then(locate::table_of));
    contents.classify();
    model.origin.checkpoint = prefix;
    model.weights = contents.report_to(&mut model.origin);
}

fn needs_variables_folder(model: &Model) -> bool {
    model.origin.format == Format::SavedModel
        && model.origin.path.is_file()
        && model.meta.as_ref().is_some_and(|meta| meta.saver.is_some())
        && model.main().has(Trait::Variable)
}

fn is_v1(table: &Table) -> Result<bool> {
    Ok(table.header()?.first() == Some(&V1_HEADER_TAG))
}

fn open_table(path: &Path) -> Result<Table> {
    Table::open(file::map_regular(path)?).map_err(|error| error.in_file(path))
}

/// The files of the V1 checkpoint that `table` is, or is one shard of.
fn v1_files(prefix: &Path, table: &Path) -> Vec<PathBuf> {
    let name = table.to_string_lossy();
    match name.rsplit_once("-of-").and_then(|(_, count)| count.parse::<u32>().ok()).filter(|_| table != prefix) {
        Some(count) => (0..count).map(|at| locate::with_suffix(prefix, &format!("-{at:05}-of-{count:05}"))).collect(),
        None => vec![table.to_owned()],
    }
}

impl Contents {
    fn read(prefix: &Path) -> Result<Self> {
        let first = locate::table_of(prefix).ok_or_else(|| Error::new("no checkpoint is there").in_file(prefix))?;
        let (table, mut contents) = (open_table(&first)?, Self::default());
        let in_first = |error: Error| error.in_file(&first);
        if !is_v1(&table).map_err(in_first)? {
            bundle::read(table, &Data::Beside(prefix), &mut contents).map_err(in_first)?;
            return Ok(contents);
        }
        let mut shards = v1::Shards::default();
        contents.files = v1_files(prefix, &first);
        for path in &contents.files {
            let missing = || Error::new("this shard is missing").advise("Put it beside the others.").in_file(path);
            let table = if path.exists() { open_table(path) } else { Err(missing()) };
            let added = table.and_then(|table| shards.add(path, table).map_err(|error| error.in_file(path)));
            contents.faults.extend(added.err());
        }
        shards.list(&mut contents);
        Ok(contents)
    }

    fn add(&mut self, name: String, tensor: Result<Tensor>) {
        match tensor {
            Ok(tensor) => self.weights.push(Weight {
                name,
                source: WeightSource::Checkpoint,
                kind: WeightKind::Parameter,
                tensor,
            }),
            Err(error) => self.faults.push(error.about(name)),
        }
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

    fn report_to(self, origin: &mut Origin) -> Vec<Weight> {
        origin.files.extend(self.files);
        origin.files.dedup();
        origin.warnings.extend(self.faults.split_first().map(|(first, rest)| match rest.len() {
            0 => first.cause.clone(),
            more => format!("{} (and {more} more, which `tftui check` lists)", first.cause),
        }));
        origin.unreadable.extend(self.faults);
        self.weights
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
