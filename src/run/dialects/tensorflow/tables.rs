//! Lookup tables, and what fills them: constants, the model's assets, or its checkpoint. `plan/setup.rs` runs those.

use std::path::Path;

use bytes::Bytes;
use hashbrown::HashMap;

use crate::error::{Error, Hint, Result};
use crate::model::Node;
use crate::ops::Trait;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, general, row, state_name, unsupported, with_state};
use crate::run::kernels::table::{self, Field, Table};
use crate::run::value::{Resource, Value};
use crate::source::{Member, Place};

pub const ROWS: &[Row] = &[
    row("HashTable HashTableV2 MutableHashTable MutableHashTableV2", new_table),
    row(
        "MutableHashTableOfTensors MutableHashTableOfTensorsV2 MutableDenseHashTable MutableDenseHashTableV2",
        new_table,
    ),
    row("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", |_| {
        use_table(|state, mut inputs| state.fill(&inputs.take(1)?, inputs.take(2)?))
    }),
    row("InitializeTableFromTextFile InitializeTableFromTextFileV2", fill_from_asset),
    row("LookupTableFind LookupTableFindV2", |_| {
        use_table(|state, mut inputs| Ok(vec![state.filled()?.find(&inputs.take(1)?, inputs.take(2)?)?]))
    }),
    row("LookupTableSize LookupTableSizeV2", |_| {
        use_table(|state, _| Ok(vec![Array::scalar(state.filled()?.len() as i64)?]))
    }),
    row("LookupTableInsert LookupTableInsertV2", |_| {
        use_table(|state, mut inputs| state.table.insert(&inputs.take(1)?, inputs.take(2)?).map(|()| Vec::new()))
    }),
    row("LookupTableRemoveV2", |_| use_table(|state, inputs| state.table.remove(inputs.get(1)?).map(|()| Vec::new()))),
    row("RestoreV2", restore),
];

struct State {
    table: Table,
    /// A table that never changes is of no use before it is filled.
    is_usable: bool,
    /// The keys with which a dense table marks its free buckets, which it saves along with the others.
    markers: Vec<Array>,
}

impl State {
    fn fill(&mut self, keys: &Array, values: Array) -> Result<Vec<Array>> {
        self.table.clear();
        self.table.insert(keys, values)?;
        self.markers.iter().try_for_each(|marker| self.table.remove(marker))?;
        self.is_usable = true;
        Ok(Vec::new())
    }

    fn filled(&self) -> Result<&Table> {
        self.is_usable.then_some(&self.table).ok_or_else(|| Error::missing("nothing in the model fills its table"))
    }
}

/// The keys and the values of the table behind a handle.
pub fn contents(handle: &Resource) -> Result<[Array; 2]> {
    handle.with(|state: &mut State| state.filled()?.contents())
}

fn new_table(site: &Site<'_>) -> Result<Kernel> {
    let (key, value, name) =
        (site.dtype("key_dtype")?, site.dtype("value_dtype")?, state_name(site.analysis, site.node));
    let sizes = site.node.attr_shape("value_shape").map_or(Some(Vec::new()), |shape| shape.sizes());
    let Some(sizes) = sizes else { return unsupported("a table whose values have no fixed shape") };
    let is_usable = !site.node.is(Trait::FixedTable);
    general(move |run, inputs| {
        let markers = inputs.into_inputs()?.rest();
        if markers.iter().any(|marker| marker.count() != 1) {
            return Err(Error::unsupported("a table whose keys are vectors is not supported"));
        }
        let table = || Table::new(key, value, sizes.iter().map(|&size| size as usize).collect());
        let make = || Resource::new(State { table: table(), is_usable, markers: markers.clone() });
        Ok(vec![Value::Resource(run.resource(&name, &make))])
    })
}

fn use_table(work: impl Fn(&mut State, Inputs) -> Result<Vec<Array>> + Send + Sync + 'static) -> Result<Kernel> {
    with_state(Box::new(work))
}

fn fill_from_asset(site: &Site<'_>) -> Result<Kernel> {
    let (key, value) = (field(site, "key_index")?, field(site, "value_index")?);
    let (limit, model_file) = (site.size("vocab_size").ok(), site.analysis.model().origin.member().clone());
    use_table(move |state, inputs| {
        let asset = asset(&model_file, inputs.get(1)?.string()?)?;
        let about_file = |error: Error| error.in_file(asset.path());
        let lines = table::lines(&asset.bytes()?, limit).map_err(about_file)?;
        let keys = table::column(&lines, key, state.table.key_dtype).map_err(about_file)?;
        state.fill(&keys, table::column(&lines, value, state.table.value_dtype).map_err(about_file)?)
    })
}

fn field(site: &Site<'_>, attr: &str) -> Result<Field> {
    match (site.int(attr)?, &site.bytes("delimiter")?[..]) {
        (-2, _) => Ok(Field::WholeLine),
        (-1, _) => Ok(Field::LineNumber(site.int("offset")?)),
        (_, &[delimiter]) => Ok(Field::Column { index: site.size(attr)?, delimiter }),
        _ => unsupported("a delimiter that is not one byte"),
    }
}

/// The file in the model's own `assets` folder that has the last name of `path`. The rest of a path is that of the
/// machine that saved the model, and is never followed.
fn asset(model_file: &Member, path: &Bytes) -> Result<Member> {
    let path = String::from_utf8_lossy(path);
    let name = Path::new(path.rsplit(['/', '\\']).next().unwrap_or_default()).file_name().unwrap_or_default();
    let asset = model_file.folder().join("assets").join(name);
    if !asset.is_file() {
        return Err(Error::missing(format!("the model wants {path}, which is not among its assets"))
            .advise(format!("A model reads no other files. Put the file at {}.", asset.path().display())));
    }
    if let (Place::File(asset), Place::File(model)) = (asset.place(), model_file.place()) {
        let real = |path: &Path| path.canonicalize().map_err(|error| Error::io(path, &error));
        // A download cache links every file of a model into one folder.
        let (target, cache) = (real(&asset)?, real(&model)?);
        let is_cached = model.is_symlink() && target.parent() == cache.parent();
        if !is_cached && !target.starts_with(real(&model.with_file_name("."))?.join("assets")) {
            return Err(Error::not_permitted("it is a link to a file outside the model").in_file(&asset));
        }
    }
    Ok(asset)
}

/// Reads from the checkpoint that the model was opened with.
fn restore(site: &Site<'_>) -> Result<Kernel> {
    let model = site.analysis.model();
    let saver = model.meta.as_ref().and_then(|meta| meta.saver.as_ref());
    let own_path =
        saver.and_then(|saver| model.main().lookup(&saver.filename_tensor_name)).map(|found| found.node.key());
    let is_other = |path: Node<'_>| path.is(Trait::Constant) && Some(path.key()) != own_path;
    if site.node.input(0).is_some_and(|path| is_other(path.node)) {
        return Err(Error::not_permitted("it reads another checkpoint, which tftui never lets a model do"));
    }
    let stored: HashMap<_, _> =
        model.weights.iter().map(|weight| (weight.name.clone(), weight.tensor.clone())).collect();
    let needed = site.needed.clone();
    general(move |_, mut inputs| {
        let (keys, slices) = (inputs.array(1)?, inputs.array(2)?);
        let mut outputs = vec![Value::Absent; keys.count()];
        for &port in needed.iter().filter(|&&port| port < keys.count()) {
            let key = String::from_utf8_lossy(&keys.strings()?[port]);
            if slices.strings()?.get(port).is_some_and(|slice| !slice.is_empty()) {
                return Err(Error::unsupported(format!("restoring a slice of {key} is not supported")));
            }
            let lacking = || Error::missing(format!("the checkpoint has no key {key}")).hint(Hint::NameCheckpoint);
            outputs[port] = Array::load(&stored.get(&*key).ok_or_else(lacking)?.values()?)?.into();
        }
        Ok(outputs)
    })
}
