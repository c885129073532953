//! Cutting a graph at its inputs, keeping what its outputs need, and freezing that if it is asked for.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::encode::Devices;
use super::ends::{End, Ends, is_inner, require_tensor};
use super::freeze::Freezer;
use super::library::Library;
use super::report::Report;
use super::request::{Operation, Request};
use super::{cut, tables};
use crate::analysis::Analysis;
use crate::error::Result;
use crate::model::NodeId;
use crate::text::{counted, first_few};

/// Returns the functions that what is kept calls.
pub fn trim<'a>(
    analysis: &'a Analysis,
    request: &Request,
    ends: &mut Ends<'a>,
    draft: &mut Draft<'a>,
    report: &mut Report,
) -> Result<Library<'a>> {
    let (model, freezes) = (analysis.model(), request.operation == Operation::Freeze);
    let (inner_inputs, inputs): (Vec<_>, Vec<_>) =
        request.inputs.iter().partition(|name| freezes && is_inner(model, name));
    let cuts =
        inputs.into_iter().map(|name| require_tensor(model, name).map(End::plain)).collect::<Result<Vec<_>>>()?;
    let mut placeholders = cut::cut(analysis, draft, &cuts, &mut ends.outputs)?;
    let mut fed = Vec::new();
    if ends.wrap_a_call() {
        ends.name_by_keys(draft);
        // Callers feed every input of a whole signature, whether or not the function looks at it.
        let is_whole = request.outputs.is_empty() && request.inputs.is_empty();
        fed.extend(ends.inputs.iter().filter(|_| is_whole).map(|input| input.at.0));
    }
    let roots =
        |outputs: &[End<'_>]| -> Vec<NodeId> { outputs.iter().map(|end| end.at.0).chain(fed.clone()).collect() };
    let at_first = [roots(&ends.outputs), roots(&ends.around_inner)].concat();
    draft.keep_needed(&at_first);
    let initializers = if freezes { Vec::new() } else { tables::keep_initializers(model, draft, &at_first)? };
    if !initializers.is_empty() {
        let names = first_few(initializers.iter().map(|&id| draft.name(id)), initializers.len());
        report.notes.push(format!("the outputs need lookup tables; after loading, run what fills them once: {names}"));
    }
    draft.require_resolved_names()?;
    cut::require_no_reference(draft, &cuts)?;

    let library = if freezes {
        let freezer = Freezer::inlining(analysis, draft, &at_first, report)?;
        if !ends.inner.is_empty() || !inner_inputs.is_empty() {
            let outputs = End::inlined(draft, &ends.inner, report)?;
            ends.outputs.extend(outputs);
            let cuts = End::inlined(draft, inner_inputs, report)?;
            placeholders.extend(cut::cut(analysis, draft, &cuts, &mut ends.outputs)?);
            draft.keep_needed(&roots(&ends.outputs));
        }
        freezer.finish(draft, &roots(&ends.outputs), request.initial_values, report)?
    } else {
        Library::called_by(model, draft, BTreeMap::new(), Devices::Kept)
    };
    for name in placeholders.into_iter().filter(|&id| !draft.is_kept(id)).map(|id| draft.name(id)) {
        report.warnings.push(format!("the outputs do not depend on {name}, so it is not in the result"));
    }
    if !library.missing.is_empty() {
        let count = counted(library.missing.len(), "function");
        let names = first_few(&library.missing, library.missing.len());
        report.warnings.push(format!("the result calls {count} that the model lacks: {names}"));
    }
    Ok(library)
}
