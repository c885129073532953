//! The work behind the loading screen: reading a model, or listing the models to choose from.

use std::path::Path;
use std::sync::Arc;

use super::app::Loaded;
use super::target::Target;
use crate::analysis::Analysis;
use crate::analysis::shapes::InputShape;
use crate::error::{Error, Hint, Result};
use crate::format::watch::Watch;
use crate::format::{self, Choices};
use crate::model::{Model, OutputRef};
use crate::source::is_stream;

/// Reads the model to compare with, if there is one.
pub type OpenOther = Arc<dyn Fn() -> Result<Option<Analysis>> + Send + Sync>;

pub struct Order {
    pub target: Target,
    pub input_shapes: Vec<InputShape>,
    pub open_other: OpenOther,
    /// The name of the node to start on.
    pub node: Option<String>,
    /// Several models are listed even where a command would take one of them.
    pub prefers_list: bool,
}

pub enum Arrival {
    Model(Box<Opened>),
    List(Choices),
}

pub struct Opened {
    pub target: Target,
    pub loaded: Loaded,
    pub watch: Watch,
    pub start: Option<OutputRef>,
}

impl Order {
    pub fn carry_out(self) -> Result<Arrival> {
        let Self { target, input_shapes, open_other, node, prefers_list } = self;
        let can_list = !is_stream(&target.path);
        if can_list && prefers_list && Choices::are_several(&target.path)? {
            return list(&target.path);
        }
        let mut model = match format::open(&target.path, &target.options) {
            Err(error) if can_list && error.hints.contains(&Hint::ChooseModel) => {
                return list(&target.path).or(Err(error));
            }
            opened => opened?,
        };
        model.chosen_signature =
            target.signature.clone().filter(|key| model.signatures.iter().any(|it| it.key == *key));
        // Drawing a value must not wait for its file to be inflated.
        model.origin.files.iter().filter(|file| !file.containers().is_empty()).for_each(|file| _ = file.bytes());
        let analysis = Analysis::with_input_shapes(model, if target.is_as_typed { &input_shapes } else { &[] })?;
        let watch = Watch::new(&analysis.model().origin);
        let start = node.map(|name| start_node(analysis.model(), &name)).transpose()?;
        let loaded = Loaded::new(analysis).compared_with(open_other()?)?;
        Ok(Arrival::Model(Box::new(Opened { target, loaded, watch, start })))
    }
}

pub fn list(place: &Path) -> Result<Arrival> {
    let choices = Choices::at(place)?;
    match choices.models.is_empty() {
        true => Err(Error::missing("no model is there").in_file(place)),
        false => Ok(Arrival::List(choices)),
    }
}

/// In the main graph, or else in the first function that has it.
fn start_node(model: &Model, name: &str) -> Result<OutputRef> {
    let graph = model.graphs().iter().find(|graph| graph.lookup(name).is_some()).unwrap_or(model.main());
    Ok(graph.require(name).map_err(|error| error.in_file(&model.origin.path))?.output().key())
}
