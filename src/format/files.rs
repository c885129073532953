//! The files that come with a model and are no part of its graph or weights: labels, vocabularies, a licence.

use std::path::Path;

use super::{detect, keras};
use crate::error::{Error, Result};
use crate::limits::MAX_LABEL_BYTES;
use crate::model::card::Purpose;
use crate::model::{Format, Model};
use crate::source::{Member, Place, Zip};

/// A folder of assets may be a whole data set.
const MOST_FILES: usize = 2000;
const MAX_DEPTH: usize = 8;
const TEXT_ENDINGS: [&str; 9] = ["", "txt", "csv", "tsv", "json", "pbtxt", "names", "labels", "md"];

#[derive(Clone, Debug)]
pub struct ModelFile {
    /// Its path from the model's folder, or within the model's file.
    pub name: String,
    pub member: Member,
    pub purpose: Purpose,
    pub whence: Whence,
}

/// From the surest to belong to the model to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Whence {
    Packed,
    Assets,
    Beside,
}

impl Whence {
    /// The spelling in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Packed => "packed",
            Self::Assets => "assets",
            Self::Beside => "beside",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Packed => "packed in the model",
            Self::Assets => "among the assets",
            Self::Beside => "beside the model",
        }
    }
}

/// Those packed into the model, its assets, and then those beside it whose names tell their purpose.
pub fn of(model: &Model) -> Vec<ModelFile> {
    let (own, format) = (model.origin.member(), model.origin.format);
    let mut found = Vec::new();
    let mut add = |root: &Member, members: Vec<Member>, whence| {
        found.extend(members.into_iter().map(|member| {
            let name = member.path().strip_prefix(root.path()).unwrap_or(member.path()).to_string_lossy();
            let name = name.replace(std::path::MAIN_SEPARATOR, "/");
            let stated = model.card.purpose_of(&name).filter(|_| whence == Whence::Packed);
            let unnamed = if whence == Whence::Assets { Purpose::Asset } else { Purpose::Other };
            ModelFile { purpose: stated.or_else(|| purpose_by_name(&member)).unwrap_or(unnamed), name, member, whence }
        }));
    };
    let is_zip = format == Format::Tflite || format == Format::Keras;
    if let Some(packed) = is_zip.then(|| Zip::open(own, own.bytes().ok()?).ok()).flatten().map(Zip::into_folder) {
        let top = if format == Format::Keras { packed.join("assets") } else { packed.clone() };
        add(&packed, files_under(&top), Whence::Packed);
    }
    let folder = own.folder();
    let has_own_folder = format == Format::SavedModel || keras::folder_around(own).is_some();
    for assets in ["assets", "assets.extra"].into_iter().filter(|_| has_own_folder) {
        add(&folder, files_under(&folder.join(assets)), Whence::Assets);
    }
    add(&folder, beside(model, &folder), Whence::Beside);
    // Exports often have `labels.txt` next to the SavedModel's folder.
    if has_own_folder {
        let above = if folder.file_name().is_empty() { folder.join("..") } else { folder.folder() };
        let labels = beside(model, &above).into_iter().filter(|file| purpose_by_name(file) == Some(Purpose::Labels));
        found.extend(labels.map(|member| {
            let name = format!("../{}", member.name());
            ModelFile { name, member, purpose: Purpose::Labels, whence: Whence::Beside }
        }));
    }
    found.retain(|file| stays_with(own, &file.member));
    found
}

/// A downloaded model must not make tftui show some other file of this machine. So a link has to stay under its own
/// folder, or lead into the cache that the model's file is a link to.
fn stays_with(model: &Member, file: &Member) -> bool {
    let (Place::File(model), Place::File(file)) = (model.place(), file.place()) else { return true };
    let folder_of = |path: &Path| path.parent()?.join(".").canonicalize().ok();
    let Ok(target) = file.canonicalize() else { return false };
    let cache = model.canonicalize().ok().and_then(|model| folder_of(&model));
    let is_asset = ["assets", "assets.extra"].iter().any(|assets| file.starts_with(model.with_file_name(assets)));
    let roots = [folder_of(&model), cache, folder_of(&file).filter(|_| !is_asset)];
    roots.iter().flatten().any(|root| target.starts_with(root))
}

/// With plain line ends. `None` if the bytes are not text.
pub fn as_text(bytes: &[u8]) -> Option<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    (!text.contains('\0')).then(|| text.trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// By its name in the list or, if only one has it, by its last part.
pub fn named<'a>(files: &'a [ModelFile], typed: &str) -> Result<&'a ModelFile> {
    let mut by_end = files.iter().filter(|file| file.member.name() == typed);
    let found =
        files.iter().find(|file| file.name == typed).or_else(|| by_end.next().filter(|_| by_end.next().is_none()));
    found.ok_or_else(|| {
        Error::missing(format!("no file named {typed} comes with the model"))
            .suggest(typed, files.iter().map(|file| file.name.as_str()))
    })
}

/// Links to other folders are not followed, since they may lead anywhere.
fn files_under(top: &Member) -> Vec<Member> {
    let is_link = |folder: &Member| matches!(folder.place(), Place::File(path) if path.is_symlink());
    let (mut files, mut folders) = (Vec::new(), vec![top.clone()]);
    for _ in 0..MAX_DEPTH {
        let members = folders.iter().flat_map(|folder| folder.list().unwrap_or_default());
        let (inner, others): (Vec<_>, Vec<_>) = members.take(MOST_FILES - files.len()).partition(Member::is_folder);
        files.extend(others.into_iter().filter(Member::is_file));
        folders = inner.into_iter().filter(|folder| !is_link(folder)).collect();
    }
    files
}

fn beside(model: &Model, folder: &Member) -> Vec<Member> {
    let mut files = folder.list().unwrap_or_default();
    files.retain(|file| {
        purpose_by_name(file).is_some()
            && file.is_file()
            && !model.origin.files.contains(file)
            // A graph may be named `label_image.pbtxt`.
            && (file.length() > MAX_LABEL_BYTES || detect::sniff(file).is_err())
    });
    files.truncate(MOST_FILES);
    files
}

fn purpose_by_name(file: &Member) -> Option<Purpose> {
    let name = file.name().to_lowercase();
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let mentions = |parts: &[&str]| parts.iter().any(|part| name.replace("classif", "").contains(part));
    let is_of_data =
        name.split(|letter: char| !letter.is_alphabetic()).any(|word| matches!(word, "train" | "test" | "val"));
    Some(match () {
        () if name.starts_with('.') => return None,
        () if name == "pipeline.config" => Purpose::Configuration,
        () if name.starts_with("readme") => Purpose::Description,
        () if ["licen", "copying", "notice"].iter().any(|start| name.starts_with(start)) => Purpose::Licence,
        () if !TEXT_ENDINGS.contains(&ending) && ending != "vocab" => return None,
        () if !is_of_data && ending != "md" && mentions(&["label", "class", "synset", "categories", ".names"]) => {
            Purpose::Labels
        }
        // Google's AutoML exports its labels under this name.
        () if name == "dict.txt" => Purpose::Labels,
        // Teachable Machine puts them here, beside a TensorFlow.js model.
        () if name == "metadata.json" && lists_labels(file) => Purpose::Labels,
        () if mentions(&["vocab", "tokenizer", "alphabet"]) => Purpose::Vocabulary,
        () => return None,
    })
}

fn lists_labels(file: &Member) -> bool {
    let bytes = (file.length() <= MAX_LABEL_BYTES).then(|| file.bytes().ok()).flatten().unwrap_or_default();
    serde_json::from_slice::<serde_json::Value>(&bytes).is_ok_and(|json| json["labels"].is_array())
}
