//! Turning variables into constants: inline the calls, put in the values, then retype whatever the handles reached.

mod effects;
mod functions;
mod inline;
mod mend;
mod retype;
mod tables;

use std::collections::BTreeMap;
use std::rc::Rc;

use super::draft::{Draft, LinkKind, OUTPUT_SHAPES};
use super::encode::Devices;
use super::library::{Function, Library};
use super::limits::too_large;
use super::report::Report;
use super::request::{Operation, Request};
use crate::analysis::Analysis;
use crate::error::{Error, Hint, Result};
use crate::format::budget::Budget;
use crate::limits::MAX_MESSAGE_BYTES;
use crate::model::{Graph, Node, NodeId};
use crate::ops::{Trait, names};
use crate::tensor::{DType, Shape, Tensor};
use crate::text::{counted, first_few};
pub use effects::Effects;
pub use inline::inline_decided;
use retype::{Frozen, FrozenOutputs, Retyper, refusal};

/// A freeze in two steps, between which tensors that were inside functions can be chosen as inputs and outputs.
pub struct Freezer<'a> {
    analysis: &'a Analysis,
    budget: Budget,
}

impl<'a> Freezer<'a> {
    pub fn inlining(
        analysis: &'a Analysis,
        draft: &mut Draft<'a>,
        roots: &[NodeId],
        report: &mut Report,
    ) -> Result<Self> {
        let budget = Budget::of(&analysis.model().origin);
        report.inlined_calls = inline::inline_calls(analysis.model(), draft, roots, &budget)?;
        Ok(Self { analysis, budget })
    }

    /// Freezes what is kept of the draft, and returns the functions that it calls afterwards. For an extract it only
    /// mends what an earlier freeze has left broken.
    pub fn finish(
        self,
        draft: &mut Draft<'a>,
        roots: &[NodeId],
        request: &Request,
        report: &mut Report,
    ) -> Result<Library<'a>> {
        let Self { analysis, budget } = self;
        let (model, freezes) = (analysis.model(), request.operation == Operation::Freeze);
        let mut frozen = FrozenOutputs::new();
        if freezes {
            report.notes.extend(tables::fill_on_first_use(analysis, draft, roots)?);
            require_no_other_state(draft)?;
            frozen = put_in_values(analysis, draft, request.initial_values, report)?;
        }
        if request.is_for_inference() {
            report.mended_variables = mend::find_frozen_variables(draft, &mut frozen);
        }
        let mut functions: BTreeMap<Rc<str>, Function<'a>> = BTreeMap::new();
        if !frozen.is_empty() {
            let mut retyper = Retyper::new(model, budget);
            retyper.retype(draft, &mut frozen).map_err(|mut error| {
                error.hints.retain(|&hint| hint != Hint::Optimize || !request.is_for_inference());
                error
            })?;
            functions = retyper.functions;
        }
        let library = Library::called_by(model, draft, functions, Devices::of(request.operation));
        if !freezes {
            return Ok(library);
        }
        let is_state = |node: &Node<'_>| node.is_any(&[Trait::Variable, Trait::Table]);
        if let Some(node) = library.origins().flat_map(Graph::listed_nodes).find(is_state) {
            let (name, op, function) = (node.name(), node.op(), node.graph().name());
            let cause = format!("cannot freeze: {name} ({op}) is state that the function {function} opens by name");
            return Err(Error::unsupported(cause).advise("Choose outputs that do not call that function."));
        }
        Ok(library)
    }
}

/// Forests and the like keep their contents in a resource, which a node that is not kept would have set up.
fn require_no_other_state(draft: &Draft<'_>) -> Result<()> {
    let harmless = [Trait::Constant, Trait::Placeholder, Trait::Variable, Trait::Table, Trait::StartsEmpty];
    let is_set_up_elsewhere = |node: &Node<'_>| {
        node.edges().is_empty()
            && !node.is_any(&harmless)
            && draft.is_kept(node.id())
            && draft.changes(node.id()).is_none()
            && node.output(0).dtype() == Some(DType::Resource)
            && node.consumers().any(|user| !draft.is_kept(user.id()) && draft.changes(user.id()).is_none())
    };
    match draft.graph.listed_nodes().find(is_set_up_elsewhere) {
        Some(node) => {
            Err(refusal(draft, node.id(), "is not a variable, and its contents are loaded from outside the graph"))
        }
        None => Ok(()),
    }
}

fn put_in_values<'a>(
    analysis: &'a Analysis,
    draft: &mut Draft<'a>,
    initial_values: bool,
    report: &mut Report,
) -> Result<FrozenOutputs<'a>> {
    let mut untrained = Vec::new();
    let mut frozen = FrozenOutputs::new();
    for id in draft.kept_of(Trait::Variable) {
        let Some(node) = draft.origin(id) else { continue };
        let about = |error: Error| error.about(format!("cannot freeze {}", node.name()));
        let Some(variable) = analysis.variables().get(node.key()) else {
            return Err(refusal(draft, id, "is a variable that a function opens by name, and no checkpoint restores"));
        };
        let value = variable.value(analysis.model());
        let is_initial = value.is_initial();
        let tensor = value.tensor.map_err(about)?;
        if is_initial {
            // No checkpoint ever holds a local variable, so its initial value is the one that TensorFlow uses.
            if !initial_values && !variable.local {
                let untrained = Error::missing("only its initial value is stored, from before training");
                return Err(about(untrained.hint(Hint::NameCheckpoint).hint(Hint::AcceptInitialValues)));
            }
            untrained.push(node.name());
        }
        require_fit(node, &tensor).map_err(about)?;
        // Each string takes two bytes at least, so this also bounds the work of measuring them.
        report.frozen_bytes = report.frozen_bytes.saturating_add(tensor.byte_size().max(tensor.count()));
        if report.frozen_bytes > MAX_MESSAGE_BYTES {
            return Err(too_large(&format!("the variables up to {}", node.name()), report.frozen_bytes));
        }
        let values = tensor.values().map_err(about)?;
        draft.replace_op(id, names::CONST);
        draft.retain_links(id, |_, link| link.kind == LinkKind::Control);
        draft.remove_attr(id, OUTPUT_SHAPES);
        draft.set_dtype(id, "dtype", tensor.dtype);
        draft.edit(id).value = Some(values);
        let was_reference = !node.is(Trait::Handle);
        frozen.insert(id, vec![Some(Frozen { variable: node.name(), dtype: tensor.dtype, was_reference })]);
    }
    report.frozen_variables = frozen.len();
    if !untrained.is_empty() {
        let (count, names) = (counted(untrained.len(), "variable"), first_few(&untrained, untrained.len()));
        report.warnings.push(format!("the initial value, not a trained one, is frozen for {count}: {names}"));
    }
    Ok(frozen)
}

fn require_fit(variable: Node<'_>, tensor: &Tensor) -> Result<()> {
    let dtype = variable.attr_dtype("dtype").unwrap_or(tensor.dtype);
    let shape = match variable.is(Trait::Handle) {
        true => variable.attr_shape("shape").unwrap_or(Shape::UNKNOWN),
        false => variable.output(0).stored_shape(),
    };
    if dtype == tensor.dtype && tensor.shape().refines(&shape) {
        return Ok(());
    }
    let cause = format!("it is {dtype} {shape}, but its stored value is {} {}", tensor.dtype, tensor.shape());
    Err(Error::new(cause).hint(Hint::NameCheckpoint))
}
