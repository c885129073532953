//! Making placeholders constants: those that the user sets, and the switches between training and inference.

use super::draft::{Draft, Link};
use super::library::Library;
use super::report::{Fixed, Report};
use super::request::{Assignment, Request};
use super::snapshot::Snapshot;
use super::sources::Sources;
use crate::analysis::Analysis;
use crate::analysis::roles::{ModeInput, Setting};
use crate::error::{Error, Result};
use crate::model::{Model, NodeId};
use crate::ops::Trait;
use crate::run::Array;
use crate::run::inputs::{Expected, Settings, Source};
use crate::tensor::DType;
use crate::text::{first_few, shell_word};

/// The placeholders that choose between training and inference, as far as the model shows it.
pub fn find_stored(model: &Model, draft: &Draft<'_>) -> Vec<(NodeId, ModeInput)> {
    let placeholders = draft.kept_of(Trait::Placeholder).into_iter();
    placeholders.filter_map(|id| Some((id, ModeInput::of(model, draft.origin(id)?)?))).collect()
}

/// The same, with more work. One that a signature takes shows what it is for only
/// once the calls are inlined, so they are looked for in the draft.
pub fn find(analysis: &Analysis, draft: &Draft<'_>, library: &Library<'_>) -> Vec<(NodeId, ModeInput)> {
    let mut small = draft.kept_of(Trait::Placeholder);
    small.retain(|&id| {
        draft.ask(id, |node| node.output(0).stored_shape().dims().is_none_or(|dims| dims.len() < 2)) == Some(true)
    });
    if small.is_empty() {
        return Vec::new();
    }
    let snapshot = Snapshot::of(analysis, draft, library);
    // What only training does with a switch may be what tells which way it goes, and is not in the draft.
    let stored = |id| ModeInput::of(analysis.model(), draft.origin(id)?);
    let drafted = |id| {
        let (model, node) = (snapshot.analysis.model(), snapshot.node(id)?);
        ModeInput::of(model, node).or_else(|| ModeInput::in_functions(model, node))
    };
    let is_settled = |switch: &ModeInput| switch.for_inference.is_some();
    let switch = |id| stored(id).filter(is_settled).or_else(|| drafted(id)).or_else(|| stored(id));
    small.into_iter().filter_map(|id| Some((id, switch(id)?))).collect()
}

pub struct Setter<'a, 'r> {
    pub analysis: &'a Analysis,
    pub sources: &'r mut Sources<'a>,
    pub report: &'r mut Report,
}

/// What [`Setter::apply`] did.
#[derive(Default)]
pub struct Set {
    pub nodes: Vec<NodeId>,
    /// The user has set a switch for training, so dropout is wanted.
    pub trains: bool,
}

impl<'a> Setter<'a, '_> {
    pub fn apply(&mut self, draft: &mut Draft<'a>, request: &Request, switches: &[(NodeId, ModeInput)]) -> Result<Set> {
        let mut set = Set::default();
        for Assignment { name, value } in &request.set {
            let about = |error: Error| error.about(format_args!("cannot set {name}"));
            let Some(id) = self.sources.node_named(self.analysis.model(), draft, name).map_err(about)? else {
                self.report.warnings.push(format!("the outputs do not depend on {name}, so setting it does nothing"));
                continue;
            };
            if set.nodes.contains(&id) {
                return Err(about(Error::new("it is given two values").advise("Leave one out.")));
            }
            let read = |expected: &Expected| Source::parse(value)?.read(expected, &Settings::default());
            let array = expected(draft, id).and_then(|expected| read(&expected)).map_err(about)?.array;
            self.fix(draft, id, array, value.clone())?;
            let wanted = switches.iter().find(|switch| switch.0 == id).and_then(|switch| switch.1.for_inference);
            let given = draft.known_number(Link::data(id, 0));
            set.trains |= wanted.is_some_and(|wanted| Some(number(wanted)) != given);
            set.nodes.push(id);
        }
        for &(id, switch) in switches.iter().filter(|_| request.is_for_inference()) {
            let Some(setting) = switch.for_inference.or(switch.default).filter(|_| !set.nodes.contains(&id)) else {
                continue;
            };
            // A switch for each example has no one size to be a constant of.
            let Ok(reading) = expected(draft, id)?.conform(Array::scalar(number(setting))?) else { continue };
            if switch.for_inference.is_none() {
                let name = draft.name(id);
                self.report.notes.push(format!(
                    "the graph does not show which way {name} is for inference, so it keeps its default; --set chooses"
                ));
            }
            self.fix(draft, id, reading.array, setting.to_string())?;
            set.nodes.push(id);
        }
        Ok(set)
    }

    fn fix(&mut self, draft: &mut Draft<'a>, id: NodeId, array: Array, value: String) -> Result<()> {
        self.sources.fixed.extend(self.sources.stored(draft, (id, 0)).map(|tensor| (tensor, array.clone())));
        self.report.set.push(Fixed { name: draft.name(id).to_owned(), value });
        // The default of a placeholder goes, but not the branch or loop that the node is in.
        let is_enclosed = draft.graph.has(Trait::Switch) && !draft.links(id).is_empty();
        let anchors = if is_enclosed { draft.anchors_of(id) } else { Vec::new() };
        draft.become_constant(id, array.values()?, anchors);
        Ok(())
    }
}

fn number(setting: Setting) -> f64 {
    match setting {
        Setting::Flag(flag) => f64::from(flag),
        Setting::Number(number) => number,
    }
}

/// What the node can be set to.
fn expected(draft: &Draft<'_>, id: NodeId) -> Result<Expected> {
    if !draft.is(id, Trait::Placeholder) && !draft.is(id, Trait::Constant) {
        let advice = format!("Make it one first, with --inputs {}.", shell_word(draft.name(id)));
        return Err(Error::new(format!("it is a {}, and no placeholder", draft.op(id))).advise(advice));
    }
    let dtype = draft.dtype_of((id, 0)).filter(|dtype| !matches!(dtype, DType::Resource | DType::Variant));
    let dtype = dtype.ok_or_else(|| Error::new("it has no dtype that a constant can have"))?;
    let shape = draft.ask(id, |node| node.output(0).stored_shape()).unwrap_or_default();
    Ok(Expected { names: vec![draft.name(id).to_owned()], ..Expected::new(dtype, shape) })
}

/// Points out each switch that the result still has to be fed, or that is set for training unless it is fed.
pub fn note_left_over(draft: &Draft<'_>, switches: &[(NodeId, ModeInput)], optimizes: bool, report: &mut Report) {
    for &(id, switch) in switches.iter().filter(|(id, _)| draft.is_kept(*id) && draft.is(*id, Trait::Placeholder)) {
        let (name, purpose) = (draft.name(id), switch.purpose);
        let flag = match switch.for_inference.filter(|_| !optimizes) {
            Some(setting) => format!("--optimize sets it to {setting}, for inference"),
            None => format!("--set {} makes it a constant", shell_word(format!("{name}=VALUE"))),
        };
        report.notes.push(format!("the {purpose} {name} stays an input; {flag}"));
    }
}

/// Names what still makes one run of an optimised graph differ from the next.
pub fn note_randomness(draft: &Draft<'_>, library: &Library<'_>, report: &mut Report) {
    let inner = library.origins().flat_map(|function| function.nodes_of(Trait::Random)).map(|node| node.name());
    let names: Vec<_> = draft.kept_of(Trait::Random).into_iter().map(|id| draft.name(id)).chain(inner).collect();
    if !names.is_empty() {
        report.notes.push(format!("the result still draws random numbers: {}", first_few(&names, names.len())));
    }
}
