//! Writing a frozen graph as a SavedModel with one signature. It has no object graph, as those of TensorFlow 1 had none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use prost::Message;

use super::draft::Draft;
use super::limits::too_large;
use super::numbering::Numbering;
use super::report::{Named, Report};
use super::write::{Rewritten, Written};
use crate::error::{Error, Hint, Result};
use crate::format::output::check_target;
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{NodeId, Origin};
use crate::ops::Trait;
use crate::progress::Progress;
use crate::proto::tensor_info::Encoding;
use crate::proto::{MetaGraphDef, MetaInfoDef, SavedModel, SignatureDef, TensorInfo, wire};
use crate::source::is_stdin;
use crate::text::first_few;

const TAG: &str = "serve";
const SIGNATURE: &str = "serving_default";
const METHOD: &str = "tensorflow/serving/predict";
const GRAPH_FILE: &str = "saved_model.pb";
/// What an earlier SavedModel in the same folder would leave behind, besides its variables.
const OUTDATED_FILES: [&str; 3] = ["saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb"];

const META_GRAPHS: u32 = 2;
const GRAPH_DEF: u32 = 2;

/// The file whose presence shows that a SavedModel is there already.
pub fn graph_file(folder: &Path) -> PathBuf {
    let (binary, text) = (folder.join(GRAPH_FILE), folder.join(OUTDATED_FILES[0]));
    if !binary.exists() && text.exists() { text } else { binary }
}

pub fn check_folder(folder: &Path, force: bool, origin: &Origin) -> Result<()> {
    if is_stdin(folder) || folder.ends_with(GRAPH_FILE) || (folder.exists() && !folder.is_dir()) {
        return Err(Error::not_permitted("a SavedModel is a folder").advise("Give the name of one.").in_file(folder));
    }
    check_target(&graph_file(folder), force, origin)
}

/// The files of the SavedModel in `folder`, if there is one, that the new one does not replace.
fn outdated_files(folder: &Path) -> Vec<PathBuf> {
    if !graph_file(folder).exists() {
        return Vec::new();
    }
    let variables = Some(folder.join("variables")).filter(|variables| !variables.is_symlink());
    let listed = variables.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let checkpoint = listed.filter(|file| file.file_name().to_string_lossy().starts_with("variables."));
    let others = OUTDATED_FILES.iter().map(|name| folder.join(name));
    checkpoint.map(|file| file.path()).chain(others).filter(|file| file.is_file()).collect()
}

/// A key that Python can pass as a keyword argument: `net_probs` for `net/probs:0`.
fn key_for(tensor: &str) -> String {
    let name = tensor.strip_suffix(":0").unwrap_or(tensor);
    let key = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if key.starts_with(|letter: char| letter.is_ascii_alphabetic()) { key } else { format!("t{key}") }
}

/// Those that the model's own signature has keep their keys.
fn give_keys(tensors: &mut [Named]) {
    let mut taken: HashSet<String> = tensors.iter().filter_map(|tensor| tensor.key.clone()).collect();
    let mut numbering = Numbering::default();
    for tensor in tensors.iter_mut().filter(|tensor| tensor.key.is_none()) {
        let key = numbering.first_free(&key_for(&tensor.name), &|key| taken.contains(key));
        taken.insert(key.clone());
        tensor.key = Some(key);
    }
}

/// A caller has to feed every input of a signature, so those with a usable default are left out of it.
fn optional_inputs(draft: &Draft<'_>) -> HashSet<String> {
    let defaulted = draft.kept_of(Trait::HasDefault);
    if defaulted.is_empty() || defaulted.len() == draft.kept_of(Trait::Placeholder).len() {
        return HashSet::new();
    }
    let mut needs_pipeline = vec![false; draft.id_count()];
    for id in draft.sorted() {
        let mut sources = draft.inputs(id).filter_map(|link| link.source());
        needs_pipeline[id] = draft.is(id, Trait::Dequeues) || sources.any(|source: NodeId| needs_pipeline[source]);
    }
    defaulted.into_iter().filter(|&id| !needs_pipeline[id]).map(|id| draft.tensor_name((id, 0))).collect()
}

/// Makes the report's inputs and outputs those of the signature.
pub(super) fn choose_signature(draft: &Draft<'_>, report: &mut Report) -> Result<()> {
    let optional = optional_inputs(draft);
    let (left_out, inputs): (Vec<_>, _) =
        report.inputs.drain(..).partition(|input| input.key.is_none() && optional.contains(&input.name));
    report.inputs = inputs;
    if !left_out.is_empty() {
        let names = first_few(left_out.iter().map(|input| &input.name), left_out.len());
        report.notes.push(format!(
            "these keep their defaults, and are not in the signature unless --inputs names them: {names}"
        ));
    }
    if let Some(Named { name, .. }) = report.inputs.iter().chain(&report.outputs).find(|end| end.dtype.is_none()) {
        let cause = format!("{name} is no tensor of a known dtype, so a signature cannot list it");
        return Err(Error::new(cause).hint(Hint::ChooseOutputs));
    }
    for input in report.inputs.iter().filter(|input| input.shape.dims().is_none()) {
        report
            .notes
            .push(format!("{} has no known rank, which converters need; --input-shape gives it one", input.name));
    }
    give_keys(&mut report.inputs);
    give_keys(&mut report.outputs);
    Ok(())
}

fn by_key(tensors: &[Named]) -> BTreeMap<String, TensorInfo> {
    let info = |Named { name, dtype, shape, .. }: &Named| TensorInfo {
        encoding: Some(Encoding::Name(name.clone())),
        dtype: dtype.map_or(0, |dtype| dtype.code()),
        tensor_shape: Some(shape.into()),
    };
    tensors.iter().filter_map(|tensor| Some((tensor.key.clone()?, info(tensor)))).collect()
}

/// All of `saved_model.pb` up to the contents of its GraphDef, which come last.
fn head(report: &Report) -> Vec<u8> {
    let (inputs, outputs) = (by_key(&report.inputs), by_key(&report.outputs));
    let signature = SignatureDef { inputs, outputs, method_name: METHOD.to_owned(), ..SignatureDef::default() };
    let mut meta_graph = MetaGraphDef {
        meta_info_def: Some(MetaInfoDef { tags: vec![TAG.to_owned()], ..MetaInfoDef::default() }),
        signature_def: [(SIGNATURE.to_owned(), signature)].into(),
        ..MetaGraphDef::default()
    }
    .encode_to_vec();
    wire::put_header(&mut meta_graph, GRAPH_DEF, report.bytes);
    let mut head = SavedModel { saved_model_schema_version: 1, meta_graphs: Vec::new() }.encode_to_vec();
    wire::put_header(&mut head, META_GRAPHS, meta_graph.len() as u64 + report.bytes);
    [head, meta_graph].concat()
}

impl Rewritten<'_> {
    /// Missing folders are made. With `force`, a SavedModel that is there is replaced, and other files stay.
    pub(super) fn write_saved_model(&self, folder: &Path, force: bool, progress: &Progress) -> Result<Written> {
        let head = head(&self.report);
        if head.len() as u64 + self.report.bytes > MAX_MESSAGE_BYTES {
            return Err(too_large("the SavedModel", self.report.bytes));
        }
        check_folder(folder, force, self.origin())?;
        let mut output = self.output(force);
        outdated_files(folder).into_iter().try_for_each(|file| output.remove(file))?;
        output.folder(folder)?;
        output.folder(&folder.join("variables"))?;
        let written = Self::stream_to(output, &folder.join(GRAPH_FILE), |sink| {
            sink(&head)?;
            self.binary(sink, progress)
        })?;
        Ok(Written { path: folder.to_owned(), ..written })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_identifiers_and_differ() {
        let named = |(name, key): (&str, Option<&str>)| Named {
            name: name.to_owned(),
            dtype: None,
            shape: Default::default(),
            key: key.map(str::to_owned),
        };
        let mut tensors = [("a/b:0", None), ("x:0", Some("a_b")), ("top:1", None), ("1st:0", None)].map(named);
        give_keys(&mut tensors);
        assert_eq!(tensors.map(|tensor| tensor.key.unwrap()), ["a_b_1", "a_b", "top_1", "t1st"]);
    }
}
