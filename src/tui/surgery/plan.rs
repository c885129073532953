//! One thing to write, whichever command would write it.

use std::path::{Path, PathBuf};

use crate::analysis::Analysis;
use crate::analysis::inventory::Inventory;
use crate::error::Result;
use crate::model::{Model, Origin};
use crate::progress::Progress;
use crate::rewrite::arrays::{Arrays, Container};
use crate::rewrite::{self, CommandLine, Request, Written, resave, saved_model};
use crate::tui::save::check_file;

#[derive(Clone)]
pub enum Plan {
    Graph(Box<Request>),
    Checkpoint(resave::Request),
    Arrays { container: Container, all: bool, dequantize: bool },
}

impl Plan {
    /// With no outputs marked, it is about the signature that the explorer shows, and its command says so.
    pub fn with_shown_signature(mut self, model: &Model) -> Self {
        if let (Self::Graph(request), Some(shown)) = (&mut self, model.main_signature())
            && request.outputs.is_empty()
            && model.signatures.len() > 1
        {
            let parts = shown.outputs.iter().flat_map(|whole| whole.parts());
            match request.operation {
                rewrite::Operation::Freeze => request.signature = Some(shown.key.clone()),
                _ if model.chosen_signature.is_some() => {
                    request.outputs = parts.map(|part| part.name.clone()).collect()
                }
                _ => {}
            }
        }
        self
    }

    pub fn command_line(&self, model: &Model, target: &Path) -> String {
        match self {
            Self::Graph(request) => request.command_line(model, target),
            Self::Checkpoint(request) => request.command_line(model, target),
            Self::Arrays { all, dequantize, .. } => CommandLine::new("weights", model, true)
                .flag("--all", *all)
                .flag("--dequantize", *dequantize)
                .writing(target),
        }
    }

    /// Refuses a target that may not be written. Returns the file whose presence shows that it is taken.
    pub fn check(&self, target: &Path, origin: &Origin) -> Result<PathBuf> {
        match self {
            Self::Graph(request) if request.saved_model => {
                saved_model::check_folder(target, true, origin).map(|()| saved_model::graph_file(target))
            }
            Self::Graph(_) => check_file(target, origin),
            Self::Checkpoint(_) => resave::check_prefix(target, true, origin).map(|()| resave::index_file(target)),
            Self::Arrays { .. } => Container::for_file(target).and_then(|_| check_file(target, origin)),
        }
    }

    pub fn write(self, analysis: &Analysis, target: &Path, force: bool, progress: &Progress) -> Result<Written> {
        match self {
            // The preview has verified it, if that was wanted.
            Self::Graph(request) => {
                rewrite::plan(analysis, &Request { verify: Some(false), ..*request })?.write(target, force, progress)
            }
            Self::Checkpoint(request) => resave::plan(analysis, &request)?.write(target, force, progress),
            Self::Arrays { all, dequantize, .. } => {
                let (entries, container) = (Inventory::new(analysis, all).entries, Container::for_file(target)?);
                let origin = &analysis.model().origin;
                Arrays::plan(entries.iter(), container, dequantize)?.write(target, force, origin, progress)
            }
        }
    }
}
