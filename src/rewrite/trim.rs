//! Cutting a graph at its inputs, keeping what its outputs need, and freezing or optimising that if it is asked for.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::encode::Devices;
use super::ends::{End, is_inner, require_tensor};
use super::freeze::Freezer;
use super::library::Library;
use super::optimize::Optimizer;
use super::request::Operation;
use super::switches::{self, Setter};
use super::work::Work;
use super::{cut, tables};
use crate::analysis::interface::inputs_for;
use crate::analysis::roles::ModeInput;
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::Trait;
use crate::text::{counted, first_few};

/// What is left to do once the inputs have their new shapes.
pub struct Trimmed<'a> {
    optimizer: Optimizer<'a>,
    switches: Vec<(NodeId, ModeInput)>,
}

pub fn trim<'a>(work: &mut Work<'a, '_>) -> Result<Trimmed<'a>> {
    let (analysis, request) = (work.analysis, work.request);
    let (model, freezes) = (analysis.model(), request.operation == Operation::Freeze);
    let (inner_inputs, inputs): (Vec<_>, Vec<_>) =
        request.inputs.iter().partition(|name| freezes && is_inner(model, name));
    let mut cuts =
        inputs.into_iter().map(|name| require_tensor(model, name).map(End::plain)).collect::<Result<Vec<_>>>()?;
    if request.optimize && request.inputs.is_empty() {
        // A TensorFlow 1 signature may feed any tensor, and then what computes that is not needed.
        let is_computed = |end: &&End<'_>| end.at.1 == 0 && !end.tensor.node.is(Trait::Placeholder);
        cuts.extend(work.ends.inputs.iter().filter(is_computed).cloned());
    }
    let mut placeholders = cut_at(work, &cuts)?;
    let mut fed = Vec::new();
    if work.ends.wrap_a_call() {
        work.ends.name_by_keys(&mut work.draft);
        // Callers feed every input of a whole signature, whether or not the function looks at it.
        let is_whole = request.outputs.is_empty() && request.inputs.is_empty();
        fed.extend(work.ends.inputs.iter().filter(|_| is_whole).map(|input| input.at.0));
    }
    let roots =
        |outputs: &[End<'_>]| -> Vec<NodeId> { outputs.iter().map(|end| end.at.0).chain(fed.clone()).collect() };
    let at_first = [roots(&work.ends.outputs), roots(&work.ends.around_inner)].concat();
    let initializers = keep_needed(work, &at_first)?;
    cut::require_no_reference(&work.draft, &cuts)?;

    let inlining =
        || Freezer::inlining(analysis, &mut work.draft, &[&at_first[..], &initializers].concat(), &mut work.report);
    let freezer = (freezes || request.optimize).then(inlining).transpose()?;
    if !work.ends.inner.is_empty() || !inner_inputs.is_empty() {
        let outputs = End::inlined(&work.draft, &work.ends.inner, &mut work.report)?;
        work.ends.outputs.extend(outputs);
        let cuts = End::inlined(&work.draft, inner_inputs, &mut work.report)?;
        placeholders.extend(cut_at(work, &cuts)?);
        work.draft.keep_needed(&roots(&work.ends.outputs));
    }
    for name in placeholders.into_iter().filter(|&id| !work.draft.is_kept(id)).map(|id| work.draft.name(id)) {
        work.report.warnings.push(format!("the outputs do not depend on {name}, so it is not in the result"));
    }
    let roots = [roots(&work.ends.outputs), initializers].concat();
    set_and_freeze(work, freezer, roots)
}

/// Returns the placeholders.
fn cut_at<'a>(work: &mut Work<'a, '_>, cuts: &[End<'a>]) -> Result<Vec<NodeId>> {
    let placeholders = cut::cut(work.analysis, &mut work.draft, cuts, &mut work.ends.outputs)?;
    work.sources.cuts.extend(placeholders.iter().copied().zip(cuts.iter().map(|cut| cut.tensor)));
    Ok(placeholders)
}

/// Returns the nodes that stay only to fill tables. A freeze needs none, since its tables fill themselves.
fn keep_needed(
    Work { analysis, request, draft, report, .. }: &mut Work<'_, '_>,
    roots: &[NodeId],
) -> Result<Vec<NodeId>> {
    draft.keep_needed(roots);
    let initializers = match request.operation {
        Operation::Freeze => Vec::new(),
        _ => tables::keep_initializers(analysis.model(), draft, roots)?,
    };
    if !initializers.is_empty() {
        let names = first_few(initializers.iter().map(|&id| draft.name(id)), initializers.len());
        report.notes.push(format!("the outputs need lookup tables; after loading, run what fills them once: {names}"));
    }
    draft.require_resolved_names()?;
    Ok(initializers)
}

/// Branches and writes go before the variables are frozen, since freezing refuses a write.
fn set_and_freeze<'a>(
    work: &mut Work<'a, '_>,
    freezer: Option<Freezer<'a>>,
    mut roots: Vec<NodeId>,
) -> Result<Trimmed<'a>> {
    let &mut Work { analysis, request, ref mut draft, ref mut library, ref ends, ref mut sources, ref mut report } =
        work;
    let model = analysis.model();
    let stored_functions = |draft: &Draft<'a>| Library::called_by(model, draft, BTreeMap::new(), Devices::Kept);
    let switches = match request.is_for_inference() {
        true => switches::find(analysis, draft, &stored_functions(draft)),
        false => switches::find_stored(model, draft),
    };
    let set = Setter { analysis, sources, report }.apply(draft, request, &switches)?;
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
        !draft.kept_of(Trait::WritesVariable).is_empty()
            || stored_functions(draft).origins().any(|function| function.has(Trait::WritesVariable))
    };
    if request.optimize || (request.saved_model && (!set.nodes.is_empty() || writes())) {
        optimizer.remove_training(draft)?;
    } else if !set.nodes.is_empty() && freezer.is_some() && writes() {
        optimizer.decide_branches(draft)?;
    }
    *library = match freezer {
        Some(freezer) => freezer.finish(draft, &optimizer.roots, request, report)?,
        None => stored_functions(draft),
    };
    if request.optimize && !request.input_shapes.is_empty() {
        optimizer.remove_dropout(draft)?;
    }
    Ok(Trimmed { optimizer, switches })
}

impl<'a> Trimmed<'a> {
    pub fn simplify(self, work: &mut Work<'a, '_>) -> Result<()> {
        let Self { mut optimizer, switches } = self;
        let Work { analysis, request, draft, library, sources, report, .. } = work;
        if request.optimize {
            optimizer.simplify(draft, library, sources.is_loosened())?;
            library.keep_called_by(analysis.model(), draft, Devices::of(request.operation));
            switches::note_randomness(draft, library, report);
        } else if report.mended_shapes > 0 {
            draft.keep_needed(&optimizer.roots);
        }
        sources.fixed.extend(optimizer.finish(report));
        switches::note_left_over(draft, &switches, request.is_for_inference(), report);
        if !library.missing.is_empty() {
            let count = counted(library.missing.len(), "function");
            let names = first_few(&library.missing, library.missing.len());
            report.warnings.push(format!("the result calls {count} that the model lacks: {names}"));
        }
        Ok(())
    }
}
