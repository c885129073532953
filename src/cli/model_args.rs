//! The arguments that say which model to open, and opening it for a command.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::out;
use super::progress::while_unpacking;
use crate::analysis::Analysis;
use crate::analysis::shapes::InputShape;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::format::watch::Watch;
use crate::format::{self, OpenOptions};
use crate::model::Model;

/// The path and the files of every model that the command has opened.
static OPENED: Mutex<Vec<(PathBuf, Watch)>> = Mutex::new(Vec::new());
static SHAPES_CONFLICT: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args, Clone, Default)]
pub struct ModelArgs {
    /// A model file, a checkpoint prefix, a folder or an archive that holds one, or - for standard input
    #[arg(value_name = "MODEL", required = true, value_hint = clap::ValueHint::AnyPath)]
    model: Option<PathBuf>,
    /// The meta graph to open [default: serve, else the first]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Opening")]
    pub tags: Option<Vec<String>>,
    /// The variables' values, when they are not beside the graph
    #[arg(long, value_name = "PATH", help_heading = "Opening")]
    pub checkpoint: Option<PathBuf>,
    /// Go on with what can be read of a file that is cut short or damaged
    #[arg(long, help_heading = "Opening")]
    pub partial: bool,
    /// Give an input this shape, named as a tensor or by its signature key: x=1,224,224,3. Repeatable
    #[arg(long, value_name = "NAME=SIZES", help_heading = "Opening")]
    pub input_shape: Vec<InputShape>,
}

impl ModelArgs {
    pub fn of(path: PathBuf) -> Self {
        Self { model: Some(path), ..Self::default() }
    }

    pub fn with_path(self, path: PathBuf) -> Self {
        Self { model: Some(path), ..self }
    }

    /// Another model that is to be opened in the same way.
    pub fn sibling(&self, path: PathBuf, checkpoint: Option<PathBuf>) -> Self {
        Self { model: Some(path), checkpoint, tags: self.tags.clone(), partial: self.partial, ..Self::default() }
    }

    /// As typed. It is absent only when clap has found a subcommand, which has a `ModelArgs` of its own.
    pub fn path(&self) -> &Path {
        self.model.as_deref().unwrap_or(Path::new(""))
    }

    /// Opens the model, partial or not, and prints nothing.
    pub fn read(&self) -> Result<Model> {
        format::open(self.path(), &self.options())
    }

    pub fn options(&self) -> OpenOptions {
        OpenOptions { tags: self.tags.clone(), checkpoint: self.checkpoint.clone() }
    }

    /// As [`ModelArgs::read`], with the input shapes applied.
    pub fn analysis(&self) -> Result<Analysis> {
        Analysis::with_input_shapes(self.read()?, &self.input_shape)
    }

    /// Opens the model for a command, and prints the reader's notes and warnings.
    pub fn open(&self) -> Result<&'static Analysis> {
        let analysis = self.announce(while_unpacking(|| self.analysis())?)?;
        warn_of_conflicts(analysis);
        Ok(analysis)
    }

    /// The same for a writer, which may change sizes that the model has fixed, and judges the conflicts itself.
    pub fn open_to_rewrite(&self) -> Result<&'static Analysis> {
        let model = while_unpacking(|| self.read())?;
        let fitting: Vec<_> = self.input_shape.iter().filter(|input| input.fits(&model)).cloned().collect();
        self.announce(Analysis::with_input_shapes(model, &fitting)?)
    }

    fn announce(&self, analysis: Analysis) -> Result<&'static Analysis> {
        let origin = &analysis.model().origin;
        if let Some(reason) = &origin.partial {
            if !self.partial {
                return Err(reason.clone().hint(Hint::UsePartial).in_file(&origin.path));
            }
            out::warning(&format!("this is only part of the model: {}", reason.cause));
        }
        origin.notes.iter().for_each(|note| out::note(note));
        origin.warnings.iter().for_each(|warning| out::warning(warning));
        Ok(watched(analysis))
    }
}

/// Puts a model's files under [`confirm_unchanged`]. It is never freed: taking a million nodes apart would only delay
/// the exit.
pub fn watched(analysis: Analysis) -> &'static Analysis {
    if let Ok(mut opened) = OPENED.lock() {
        let origin = &analysis.model().origin;
        opened.push((origin.path.clone(), Watch::new(origin)));
    }
    Box::leak(Box::new(analysis))
}

pub fn warn_of_conflicts(analysis: &Analysis) {
    for warning in analysis.input_shape_warnings() {
        out::warning(&warning);
        SHAPES_CONFLICT.store(true, Ordering::Relaxed);
    }
}

/// Whether `--input-shape` ran into a conflict. The command still answers, but with a finding.
pub fn shapes_conflict() -> bool {
    SHAPES_CONFLICT.load(Ordering::Relaxed)
}

/// Fails if a model's file was overwritten while the command ran, since the answer may then mix two versions.
pub fn confirm_unchanged() -> Result<()> {
    let Ok(opened) = OPENED.lock() else { return Ok(()) };
    opened.iter().try_for_each(|(_, watch)| watch.require_unchanged())
}

/// Runs and rewrites know of nodes, but not of files. So the error of a limit gets the model's path here, unless it is
/// about another file or there are two models.
pub fn naming_model(error: Error) -> Error {
    match OPENED.lock().as_deref().map(Vec::as_slice) {
        Ok([(path, _)]) if error.kind == ErrorKind::OverLimit && !error.names_file => error.in_file(path),
        _ => error,
    }
}
