//! Computing beforehand what depends on constants alone.

use super::state::{Optimizer, Room, Uses};
use crate::analysis::check::nan::has_nan;
use crate::error::Result;
use crate::model::{Node, NodeId};
use crate::ops::Trait;
use crate::progress::Progress;
use crate::rewrite::bypass::{Bypasses, bypass};
use crate::rewrite::draft::Draft;
use crate::run::{self, Array, memory};
use crate::tensor::{DType, Tensor};

/// A larger result is kept only if its own inputs pay for it. Small ones may also use up what was saved elsewhere.
const SMALL_BYTES: u64 = 1 << 10;
/// Folded values stay in memory until they are written, so past these the work is left to the runtime.
const MAX_INPUT_BYTES: u64 = 16 << 20;
const MAX_HELD_BYTES: u64 = 48 << 20;

/// They have kernels, but are there for more than their values.
const NEVER_FOLDED: &[Trait] = &[Trait::Placeholder, Trait::Forwards, Trait::IdentityN, Trait::LoopCondition];

pub fn fold<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    fold_where(optimizer, draft, MAX_INPUT_BYTES, |_| true)
}

/// Only from small inputs, of which conditions are made.
pub fn fold_small<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    fold_where(optimizer, draft, SMALL_BYTES, |_| true)
}

/// Only single booleans, such as the negation of a switch.
pub fn fold_conditions<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    fold_where(optimizer, draft, SMALL_BYTES, is_condition)
}

fn is_condition(results: &[Array]) -> bool {
    matches!(results, [only] if only.dtype() == DType::Bool && only.count() == 1)
}

fn fold_where<'a>(
    optimizer: &mut Optimizer<'a>,
    draft: &mut Draft<'a>,
    max_bytes: u64,
    is_wanted: fn(&[Array]) -> bool,
) -> Result<bool> {
    let mut folder = Folder::new(optimizer, draft);
    for id in draft.sorted() {
        if draft.is(id, Trait::Asserts) && draft.input(id, 0).and_then(|it| draft.known_number(it)) == Some(1.0) {
            draft.become_no_op(id);
            folder.count += 1;
        } else if let Some(inputs) = constant_inputs(draft, id).filter(|_| !optimizer.unfoldable.contains(&id)) {
            let results = evaluate(optimizer, draft, id, &inputs, max_bytes).filter(|results| is_wanted(results));
            let bytes = results.as_deref().map(byte_size).filter(|&bytes| optimizer.held + bytes <= MAX_HELD_BYTES);
            match results.zip(bytes) {
                Some((results, bytes)) if folder.replace(draft, id, &results)? => optimizer.held += bytes,
                Some((_, ..=SMALL_BYTES)) => {}
                _ => drop(optimizer.unfoldable.insert(id)),
            }
        }
    }
    Ok(folder.finish(optimizer, draft))
}

fn constant_inputs(draft: &Draft<'_>, id: NodeId) -> Option<Vec<Tensor>> {
    draft.input(id, 0).filter(|_| !draft.entry(id).is_any(NEVER_FOLDED))?;
    draft.inputs(id).all(|link| draft.constant_behind(link).is_some()).then_some(())?;
    draft.inputs(id).map(|link| draft.known(link)).collect()
}

/// `None` for a node that has state, has no kernel, fails or gives NaN, and for a result far larger than the inputs.
fn evaluate(
    optimizer: &Optimizer<'_>,
    draft: &Draft<'_>,
    id: NodeId,
    inputs: &[Tensor],
    max_bytes: u64,
) -> Option<Vec<Array>> {
    let bytes = inputs.iter().map(Tensor::byte_size).fold(0, u64::saturating_add);
    let compute = |node: Node<'_>| {
        let dtypes: Vec<_> = node.ports().iter().map(|port| port.dtype).collect();
        node.op_def().filter(|def| !def.is_stateful && !dtypes.is_empty() && bytes <= max_bytes)?;
        let arrays = inputs.iter().map(|tensor| Array::load(&tensor.values().ok()?).ok()).collect::<Option<_>>()?;
        let results = run::evaluate(optimizer.analysis, node, arrays)?.ok()?;
        // Runtimes differ on such cases, as on a quantised range that is all but empty.
        let is_sound = |result: &Array| result.values().is_ok_and(|values| !has_nan(&values, &Progress::default()));
        (results.iter().map(|result| Some(result.dtype())).eq(dtypes) && results.iter().all(is_sound))
            .then_some(results)
    };
    memory::limited(4 * bytes.min(max_bytes) + (1 << 20), || draft.ask(id, compute)?)
}

fn byte_size(results: &[Array]) -> u64 {
    // Each string has a tag and a length too.
    let framing = |array: &Array| if array.dtype() == DType::String { 4 * array.count() as u64 } else { 0 };
    results.iter().map(|array| array.tensor().byte_size() + framing(array)).sum()
}

/// Puts constants in place of nodes whose results are known.
pub struct Folder<'a> {
    pub uses: Uses,
    pub room: Room,
    /// For nodes with several outputs, the constant that stands for each.
    passed: Bypasses<'a>,
    count: usize,
}

impl<'a> Folder<'a> {
    pub fn new(optimizer: &Optimizer<'a>, draft: &Draft<'a>) -> Self {
        Self { uses: Uses::of(optimizer, draft), room: optimizer.room(), passed: Bypasses::new(), count: 0 }
    }

    /// Returns false, with nothing done, if that would make the file larger.
    pub fn replace(&mut self, draft: &mut Draft<'a>, id: NodeId, results: &[Array]) -> Result<bool> {
        let (bytes, freed) = (byte_size(results), self.uses.freed_with(draft, id));
        let added = bytes + results.iter().map(|result| Room::constant(draft, id, result.rank(), 0)).sum::<u64>();
        let is_possible = results.len() == 1 || !self.uses.is_root(id) && self.uses.has_data_uses(id);
        // A condition is paid for by the branch that it turns off.
        let added = if is_condition(results) { 0 } else { added };
        if !is_possible || bytes > freed.max(SMALL_BYTES) || !self.room.allows(draft, freed, added) {
            return Ok(false);
        }
        let anchors = draft.anchors_of(id);
        if let [only] = results {
            draft.become_constant(id, only.values()?, anchors);
        } else {
            for (port, result) in results.iter().enumerate() {
                self.passed
                    .insert((id, port), draft.add_constant(id, &port.to_string(), result.values()?, anchors.clone()));
            }
        }
        self.count += 1;
        Ok(true)
    }

    /// Returns whether anything was replaced.
    pub fn finish(self, optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> bool {
        bypass(draft, self.passed);
        optimizer.done.folded_constants += self.count;
        self.count > 0
    }
}
