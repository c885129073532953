//! Cutting a graph at its inputs, keeping what its outputs need, and freezing or optimising that if it is asked for.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::encode::Devices;
use super::ends::{End, Ends, is_inner, require_tensor};
use super::freeze::Freezer;
use super::library::Library;
use super::optimize::Optimizer;
use super::report::Report;
use super::request::{Operation, Request};
use super::resize::{Resized, resize};
use super::sources::Sources;
use super::switches::{self, Setter};
use super::{cut, tables};
use crate::analysis::Analysis;
use crate::analysis::interface::inputs_for;
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::Trait;
use crate::text::{counted, first_few};

pub struct Trimmed<'a> {
    /// The functions that what is kept calls.
    pub library: Library<'a>,
    pub sources: Sources<'a>,
    pub resized: Vec<Resized>,
}

pub fn trim<'a>(
    analysis: &'a Analysis,
    request: &Request,
    ends: &mut Ends<'a>,
    draft: &mut Draft<'a>,
    report: &mut Report,
) -> Result<Trimmed<'a>> {
    let (model, freezes) = (analysis.model(), request.operation == Operation::Freeze);
    let (inner_inputs, inputs): (Vec<_>, Vec<_>) =
        request.inputs.iter().partition(|name| freezes && is_inner(model, name));
    let mut cuts =
        inputs.into_iter().map(|name| require_tensor(model, name).map(End::plain)).collect::<Result<Vec<_>>>()?;
    if request.optimize && request.inputs.is_empty() {
        // A TensorFlow 1 signature may feed any tensor, and then what computes that is not needed.
        let is_computed = |end: &&End<'_>| end.at.1 == 0 && !end.tensor.node.is(Trait::Placeholder);
        cuts.extend(ends.inputs.iter().filter(is_computed).cloned());
    }
    let mut placeholders = cut::cut(analysis, draft, &cuts, &mut ends.outputs)?;
    let mut sources = Sources::default();
    sources.cuts.extend(placeholders.iter().copied().zip(cuts.iter().map(|cut| cut.tensor)));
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

    let mut freezer = None;
    if freezes || request.optimize {
        freezer = Some(Freezer::inlining(analysis, draft, &[&at_first[..], &initializers].concat(), report)?);
    }
    if !ends.inner.is_empty() || !inner_inputs.is_empty() {
        let outputs = End::inlined(draft, &ends.inner, report)?;
        ends.outputs.extend(outputs);
        let cuts = End::inlined(draft, inner_inputs, report)?;
        let inner = cut::cut(analysis, draft, &cuts, &mut ends.outputs)?;
        sources.cuts.extend(inner.iter().copied().zip(cuts.iter().map(|cut| cut.tensor)));
        placeholders.extend(inner);
        draft.keep_needed(&roots(&ends.outputs));
    }
    for name in placeholders.into_iter().filter(|&id| !draft.is_kept(id)).map(|id| draft.name(id)) {
        report.warnings.push(format!("the outputs do not depend on {name}, so it is not in the result"));
    }
    let roots = [roots(&ends.outputs), initializers].concat();
    let trimmed = for_inference(analysis, request, ends, draft, (freezer, roots, sources), report)?;
    let library = &trimmed.library;
    if !library.missing.is_empty() {
        let count = counted(library.missing.len(), "function");
        let names = first_few(&library.missing, library.missing.len());
        report.warnings.push(format!("the result calls {count} that the model lacks: {names}"));
    }
    Ok(trimmed)
}

/// Branches and writes go before the variables are frozen, since freezing refuses a write. Inputs get their new shapes
/// before anything is folded that follows from shapes.
fn for_inference<'a>(
    analysis: &'a Analysis,
    request: &Request,
    ends: &Ends<'a>,
    draft: &mut Draft<'a>,
    (freezer, mut roots, mut sources): (Option<Freezer<'a>>, Vec<NodeId>, Sources<'a>),
    report: &mut Report,
) -> Result<Trimmed<'a>> {
    let (model, devices) = (analysis.model(), Devices::of(request.operation));
    let stored_functions = |draft: &Draft<'a>| Library::called_by(model, draft, BTreeMap::new(), Devices::Kept);
    let switches = match request.is_for_inference() {
        true => switches::find(analysis, draft, &stored_functions(draft)),
        false => switches::find_stored(model, draft),
    };
    let set = Setter { analysis, sources: &mut sources, report }.apply(draft, request, &switches)?;
    let outputs: Vec<_> = ends.outputs.iter().map(|end| end.at).collect();
    match request.is_for_inference() {
        true => {
            // The name that an author has given the batch of an input pipeline is that of an input.
            let fed = inputs_for(model, ends.outputs.iter().map(|end| end.tensor.key()), None);
            let fed = fed.iter().map(|input| input.tensor.node.node);
            roots.extend(fed.filter(|&id| draft.is_kept(id) && draft.is(id, Trait::Identity)));
            roots.retain(|root| !set.nodes.contains(root) || outputs.iter().any(|output| output.0 == *root));
        }
        false => roots.extend(&set.nodes),
    }
    if !set.nodes.is_empty() {
        draft.keep_needed(&roots);
    }
    let mut optimizer = Optimizer::new(analysis, roots, outputs, set.trains);
    let writes = || {
        let mut in_functions = stored_functions(draft).origins().collect::<Vec<_>>().into_iter();
        !draft.kept_of(Trait::WritesVariable).is_empty() || in_functions.any(|it| it.has(Trait::WritesVariable))
    };
    if request.optimize || (request.saved_model && (!set.nodes.is_empty() || writes())) {
        optimizer.remove_training(draft)?;
    } else if !set.nodes.is_empty() && freezer.is_some() && writes() {
        optimizer.decide_branches(draft)?;
    }
    let mut library = match freezer {
        Some(freezer) => freezer.finish(draft, &optimizer.roots, request, report)?,
        None => stored_functions(draft),
    };
    if request.optimize && !request.input_shapes.is_empty() {
        optimizer.remove_dropout(draft)?;
    }
    let resized = resize(analysis, draft, &mut library, (&sources, &request.input_shapes), report)?;
    if request.optimize {
        optimizer.simplify(draft, &library)?;
        library = library.still_called_by(model, draft, devices);
        switches::note_randomness(draft, &library, report);
    } else if report.mended_shapes > 0 {
        draft.keep_needed(&optimizer.roots);
    }
    sources.fixed.extend(optimizer.finish(report));
    switches::note_left_over(draft, &switches, request.is_for_inference(), report);
    Ok(Trimmed { library, sources, resized })
}
