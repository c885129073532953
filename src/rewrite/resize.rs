//! Giving inputs other shapes, and mending what the graph has stored of the old ones.

use hashbrown::{HashMap, HashSet};

use super::draft::{Draft, OUTPUT_SHAPES};
use super::library::Library;
use super::report::Report;
use super::snapshot::Snapshot;
use super::sources::{Resized, Sources};
use super::work::Work;
use crate::analysis::Analysis;
use crate::analysis::shapes::InputShape;
use crate::error::{Error, Result};
use crate::model::NodeId;
use crate::operation::num::Num;
use crate::ops::{ConvKind, Family, Trait};
use crate::proto::{Attr, AttrList};
use crate::run::Array;
use crate::tensor::{DType, Shape};

/// The batch under which shapes are inferred while mending. It is prime, so the axis that holds it is the one that
/// it divides.
const PROBE: i64 = 10_007;
/// Each round mends the reshapes that no unmended one comes before. A large transformer has a few hundred in a row.
const MAX_ROUNDS: usize = 1000;

pub fn resize(Work { analysis, request, draft, library, sources, report, .. }: &mut Work<'_, '_>) -> Result<()> {
    sources.resized = find_inputs(analysis, draft, sources, &request.input_shapes, report)?;
    let inputs = &sources.resized;
    if inputs.is_empty() {
        return Ok(());
    }
    let before = Snapshot::of(analysis, draft, library);
    let after_inputs = downstream(draft, &before, inputs);
    let stated: Vec<_> = after_inputs.iter().copied().filter(|&id| draft.attr(id, OUTPUT_SHAPES).is_some()).collect();
    if sources.is_loosened() {
        after_inputs.iter().for_each(|&id| draft.forget_sizes(id));
        library.forget_sizes();
    }
    if let Some(input) = inputs.iter().find(|input| input.old_batch().is_some()) {
        inputs.iter().for_each(|input| set_shape(draft, input.id, &probed(input)));
        mend_batch(analysis, draft, library, &before, input, report)?;
    }
    inputs.iter().for_each(|input| set_shape(draft, input.id, &input.new));
    let after = Snapshot::of(analysis, draft, library);
    require_fit(draft, &before, &after)?;
    if sources.is_loosened() {
        require_whole_examples(draft, &before, &after)?;
    }
    for id in stated {
        let ports = 0..after.node(id).map_or(0, |node| node.ports().len());
        let shape = ports.map(|port| (&after.shape((id, port))).into()).collect();
        draft.set_attr(id, OUTPUT_SHAPES, Attr::List(AttrList { shape, ..Default::default() }));
    }
    Ok(())
}

fn probed(input: &Resized) -> Shape {
    let rest = input.new.dims().into_iter().flatten().skip(1).copied();
    if input.old_batch().is_some() { Shape::new([PROBE].into_iter().chain(rest)) } else { input.new.clone() }
}

fn find_inputs<'a>(
    analysis: &'a Analysis,
    draft: &Draft<'a>,
    sources: &Sources<'a>,
    given: &[InputShape],
    report: &mut Report,
) -> Result<Vec<Resized>> {
    let mut inputs: Vec<Resized> = Vec::new();
    for given in given {
        let (InputShape { name, shape }, about) = (given, |error: Error| error.about("--input-shape"));
        let found = sources.node_named(analysis.model(), draft, name).map_err(about)?;
        let Some(id) = found.filter(|&id| draft.is(id, Trait::Placeholder)) else {
            // One before a cut has given the placeholders of the cut their shapes.
            if sources.cuts.is_empty() || !given.fits(analysis.model()) {
                report.warnings.push(format!("{name} is no input of the result, so its shape is not written"));
            }
            continue;
        };
        let old = draft.ask(id, |node| node.output(0).stored_shape()).unwrap_or_default();
        if old.dims().is_some_and(|dims| Some(dims.len()) != shape.dims().map(<[i64]>::len)) {
            return Err(about(Error::new(format!("{name} is declared as {old}, so it cannot be {shape}")))
                .advise("Keep its rank."));
        }
        match inputs.iter().find(|input| input.id == id) {
            Some(earlier) if earlier.new == *shape => {}
            Some(_) => return Err(about(Error::new(format!("{name} is given two shapes"))).advise("Leave one out.")),
            None => inputs.push(Resized { id, old, new: shape.clone() }),
        }
    }
    Ok(inputs)
}

fn set_shape(draft: &mut Draft<'_>, id: NodeId, shape: &Shape) {
    draft.set_attr(id, "shape", Attr::Shape(shape.into()));
    draft.remove_attr(id, OUTPUT_SHAPES);
}

/// The inputs, and all that depends on them.
fn downstream(draft: &Draft<'_>, snapshot: &Snapshot, inputs: &[Resized]) -> Vec<NodeId> {
    let starts = inputs.iter().filter_map(|input| Some(snapshot.node(input.id)?.id()));
    let reached = snapshot.analysis.model().main().downstream(starts);
    draft.kept().filter(|&id| snapshot.node(id).is_some_and(|node| reached[node.id()])).collect()
}

/// Rewrites the constant shapes that hold the old batch. The inputs have [`PROBE`] as theirs.
fn mend_batch<'a>(
    analysis: &'a Analysis,
    draft: &mut Draft<'a>,
    library: &Library<'a>,
    before: &Snapshot,
    input: &Resized,
    report: &mut Report,
) -> Result<()> {
    let (old_batch, new_batch) = (input.old_batch().unwrap_or(1), input.new.dims().map_or(-1, |dims| dims[0]));
    let (mut mended, mut spelled_out) = (HashSet::new(), Vec::new());
    let mut uses = HashMap::new();
    let sources = draft.kept().flat_map(|user| draft.links(user)).filter_map(|link| link.source());
    sources.for_each(|source| *uses.entry(source).or_default() += 1);
    for round in 1..=MAX_ROUNDS {
        let (now, earlier) = (Snapshot::of(analysis, draft, library), mended.len());
        let mut is_stale = vec![false; draft.id_count()];
        for id in draft.sorted() {
            is_stale[id] = draft.inputs(id).any(|link| link.source().is_some_and(|source| is_stale[source]));
            let wanted = !is_stale[id] && !mended.contains(&id);
            if let Some((position, sizes)) = wanted.then(|| batched_sizes(draft, id, before, &now, old_batch)).flatten()
            {
                set_sizes(draft, &mut uses, id, position, &sizes)?;
                spelled_out.extend(sizes.iter().any(holds_probe).then_some((id, position, sizes)));
                is_stale[id] = true;
                mended.insert(id);
            }
        }
        if mended.len() == earlier || round == MAX_ROUNDS {
            // Under an open size, a node that takes only the old one would show no conflict.
            if new_batch < 0 {
                require_fit(draft, before, &now)?;
            }
            break;
        }
    }
    for (id, position, sizes) in spelled_out {
        if new_batch < 0 {
            return Err(obstacle(draft, id, "its sizes are a constant in which the batch cannot be left open"));
        }
        let real = |size: &i64| if holds_probe(size) { size / PROBE * new_batch } else { *size };
        set_sizes(draft, &mut uses, id, position, &sizes.iter().map(real).collect::<Vec<_>>())?;
    }
    report.mended_shapes = mended.len();
    Ok(())
}

fn holds_probe(size: &i64) -> bool {
    *size > 0 && size % PROBE == 0
}

/// For a node that takes its output's shape from a constant with the old batch in it: which input that is, and the
/// sizes to put there.
fn batched_sizes(
    draft: &Draft<'_>,
    id: NodeId,
    before: &Snapshot,
    now: &Snapshot,
    batch: i64,
) -> Option<(usize, Vec<i64>)> {
    let is_transposed = matches!(draft.entry(id).family(), Some(Family::Conv(ConvKind::Transposed, _)));
    let (data, position) = if is_transposed { (2, 0) } else { draft.is(id, Trait::TakesShape).then_some((0, 1))? };
    let from = now.shape(draft.input(id, data)?.tensor()?);
    let (from, mut sizes) = (from.dims()?, now.integers(draft.input(id, position)?.tensor()?)?);
    let held = from.iter().position(holds_probe).filter(|_| !sizes.iter().any(holds_probe))?;
    if is_transposed {
        *sizes.first_mut()? = from[held];
        return Some((position, sizes));
    }
    let old = before.shape((id, 0));
    let axis = batch_axis(old.dims()?, product(&from[..held])?, from[held] / PROBE, batch)?;
    let size = Some(*sizes.get(axis)?).filter(|&size| size > 0)?;
    sizes[axis] = (size / batch).checked_mul(PROBE)?;
    // Only one size can be left open, so another that was has to be spelled out for the batch to be.
    if let Some(open) = sizes.iter().position(|&size| size < 0) {
        let others = product(&[&sizes[..open], &sizes[open + 1..]].concat());
        let Some((count, others)) = product(from).zip(others) else { return Some((position, sizes)) };
        sizes[open] = count.checked_div(others)?;
    }
    sizes[axis] = -1;
    Some((position, sizes))
}

fn product(sizes: &[i64]) -> Option<i64> {
    sizes.iter().try_fold(1i64, |product, &size| product.checked_mul(size).filter(|_| size >= 0))
}

/// Which axis of a reshape's old output holds the batch. In its input, `outer` elements come before the batch's
/// axis, and that axis has `merged` entries for each example.
fn batch_axis(output: &[i64], outer: i64, merged: i64, batch: i64) -> Option<usize> {
    let (mut before, mut multiple) = (1i64, None);
    for (axis, &size) in output.iter().enumerate() {
        if size < 0 || before > outer.saturating_mul(merged) {
            break;
        }
        before = before.saturating_mul(size);
        if size % batch == 0 && before >= outer.saturating_mul(batch) {
            if size == batch {
                return Some(axis);
            }
            multiple.get_or_insert(axis);
        }
    }
    multiple
}

/// The constant changes in place unless something else takes it too. One that `uses` does not count is new.
fn set_sizes(
    draft: &mut Draft<'_>,
    uses: &mut HashMap<NodeId, usize>,
    id: NodeId,
    position: usize,
    sizes: &[i64],
) -> Result<()> {
    let Some((old, tensor)) = draft.input(id, position).and_then(|link| Some((link, link.tensor()?))) else {
        return Ok(());
    };
    let values = Array::vector(sizes.to_vec())?.cast(draft.dtype_of(tensor).unwrap_or(DType::Int32))?.values()?;
    let uses = uses.entry(tensor.0).or_insert(1);
    let is_constant = draft.is(tensor.0, Trait::Constant);
    let anchors = if is_constant || draft.graph.has(Trait::Switch) { draft.anchors(old) } else { Vec::new() };
    if is_constant && *uses == 1 {
        draft.become_constant(tensor.0, values, anchors);
    } else {
        let constant = draft.add_constant(id, "shape", values, anchors);
        draft.set_input(id, position, constant);
        *uses -= 1;
    }
    Ok(())
}

fn obstacle(draft: &Draft<'_>, id: NodeId, why: &str) -> Error {
    refusal(&format!("{} ({})", draft.name(id), draft.op(id)), why)
}

fn refusal(node: &str, why: &str) -> Error {
    Error::new(format!("{node} prevents the new shape: {why}"))
        .about("--input-shape")
        .advise("Nothing was written. Keep the size that this node needs, or choose outputs that come before it.")
}

/// Refuses at the first conflict that the old shapes did not have.
fn require_fit(draft: &Draft<'_>, before: &Snapshot, after: &Snapshot) -> Result<()> {
    let place = |snapshot: &Snapshot, at| {
        let node = snapshot.analysis.model().node(at);
        match (snapshot.in_draft(at.graph, at.node), node.graph().name()) {
            (Some(id), _) => format!("{} ({})", draft.name(id), node.op()),
            (None, function) => format!("{} ({}) in function {function}", node.name(), node.op()),
        }
    };
    let old: HashSet<_> = before.analysis.shapes().conflicts().iter().map(|it| place(before, it.node)).collect();
    match after.analysis.shapes().conflicts().iter().find(|conflict| !old.contains(&place(after, conflict.node))) {
        Some(conflict) => Err(refusal(&place(after, conflict.node), &conflict.reason.replace(&PROBE.to_string(), "N"))),
        None => Ok(()),
    }
}

/// A flattening to `[-1, 3136]` takes an image of twice the size without complaint, as four examples.
fn require_whole_examples(draft: &Draft<'_>, before: &Snapshot, after: &Snapshot) -> Result<()> {
    for id in draft.kept_of(Trait::TakesShape) {
        let Some((data, sizes)) = draft.input(id, 0).zip(draft.input(id, 1)) else { continue };
        let first = |snapshot: &Snapshot, tensor: Option<(NodeId, usize)>| {
            snapshot.analysis.shapes().sizes(snapshot.key(tensor?)?)?.first().copied().filter(|&it| it != Num::Unknown)
        };
        let firsts = |snapshot| (first(snapshot, data.tensor()), first(snapshot, Some((id, 0))));
        let sizes = sizes.tensor().and_then(|sizes| after.integers(sizes));
        if let ((Some(taken), Some(given)), (Some(new_taken), new_given), Some([-1, rest @ ..])) =
            (firsts(before), firsts(after), sizes.as_deref())
            && taken == given
            && Some(new_taken) != new_given
        {
            let (rest, shape) = (Shape::new(rest.iter().copied()), data.tensor().map(|data| after.shape(data)));
            let why = format!("it gives each example the shape {rest}, and now gets {}", shape.unwrap_or_default());
            return Err(obstacle(draft, id, &why));
        }
    }
    Ok(())
}
