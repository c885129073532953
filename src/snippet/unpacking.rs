//! The first lines of a snippet for a model in an archive, and where they put its files.

use std::path::{Path, PathBuf};

use super::quote;
use super::template::render;
use crate::model::Origin;
use crate::source::{Container, Packing};

/// The archives to unpack, each after the one that it lies in.
#[derive(Default)]
pub struct Unpacking(Vec<Step>);

struct Step {
    /// The archive, as the paths of its members start.
    shown: PathBuf,
    packing: Packing,
    /// Where it is by then.
    from: PathBuf,
    /// Under the current folder, so that nothing is written beside the archive.
    into: PathBuf,
}

impl Unpacking {
    pub fn of(origin: &Origin) -> Self {
        let mut unpacking = Self::default();
        for Container { file, packing, .. } in origin.files.iter().flat_map(|file| file.containers()) {
            if unpacking.0.iter().all(|step| step.shown != file.path()) {
                let (from, into) = (unpacking.path_of(file.path()), unpacking.free_folder(&file.name()));
                unpacking.0.push(Step { shown: file.path().to_owned(), packing: *packing, from, into });
            }
        }
        unpacking
    }

    /// A plain name, which needs no quotes and cannot be taken for an option or a pattern.
    fn free_folder(&self, archive: &str) -> PathBuf {
        let stem =
            [".gz", ".tgz", ".tar", ".zip", ".task"].iter().fold(archive, |name, end| name.trim_end_matches(end));
        let stem = stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let folder = PathBuf::from(format!("{stem}_unpacked"));
        match self.0.iter().any(|step| step.into == folder) {
            true => format!("{stem}_unpacked_{}", self.0.len()).into(),
            false => folder,
        }
    }

    /// Where the code finds a file. One on disk gets its absolute path, so that the code runs from any folder.
    pub fn path_of(&self, shown: &Path) -> PathBuf {
        let unpacked = self.0.iter().rev().find_map(|step| Some(step.into.join(shown.strip_prefix(&step.shown).ok()?)));
        unpacked.unwrap_or_else(|| std::path::absolute(shown).unwrap_or_else(|_| shown.to_owned()))
    }

    pub fn python(&self) -> String {
        let step = |step: &Step| {
            let (from, into) = (quote::python(&step.from), quote::python(&step.into));
            match step.packing {
                Packing::Tar => render!("untar.py", archive = from, folder = into),
                Packing::Zip => render!("unzip.py", archive = from, folder = into),
            }
        };
        let modules = [(Packing::Tar, "import tarfile\n"), (Packing::Zip, "import zipfile\n")];
        let needed = modules.into_iter().filter(|(packing, _)| self.0.iter().any(|step| step.packing == *packing));
        let imports: String = needed.map(|(_, line)| line).collect();
        match self.0.is_empty() {
            true => String::new(),
            false => format!("{imports}\n{}\n", self.0.iter().map(step).collect::<String>()),
        }
    }

    pub fn shell(&self) -> String {
        self.commands().map(|command| command + "\n").collect()
    }

    /// Each command is one line that ends in plain text, so the comment ends where it does.
    pub fn c_comment(&self) -> String {
        let lines: String = self.commands().map(|command| format!("//   {command}\n")).collect();
        if lines.is_empty() { lines } else { format!("// Unpack the model first:\n{lines}") }
    }

    /// `unzip` reports the zeros before a MediaPipe bundle as a fault, and is often not installed.
    fn commands(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|step| {
            let (from, into) = (quote::shell(&step.from), quote::shell(&step.into));
            match step.packing {
                Packing::Tar => format!("mkdir -p {into} && tar -xf {from} -C {into}"),
                Packing::Zip => format!("python3 -m zipfile -e {from} {into}"),
            }
        })
    }
}
