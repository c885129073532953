//! TensorFlow 1's branches, where the condition is known.
//!
//! One output of such a `Switch` is dead, and so is every node that takes or waits for something dead, up to a `Merge`.
//! The `Switch` and the `Merge` each become an `Identity` of what is alive, and nothing needs the rest any more.

use hashbrown::{HashMap, HashSet};

use super::state::{Optimizer, Uses};
use crate::error::{Error, Hint, Result};
use crate::model::NodeId;
use crate::ops::{Trait, names};
use crate::proto::Attr;
use crate::rewrite::draft::{Draft, Link, LinkKind};
use crate::run::Array;

#[derive(Default)]
struct Deaths {
    nodes: HashSet<NodeId>,
    /// For each `Switch` whose condition is known, the output that is alive.
    taken: HashMap<NodeId, usize>,
}

impl Deaths {
    fn has(&self, link: Link<'_>) -> bool {
        link.source().is_some_and(|source| self.nodes.contains(&source))
            || link.tensor().is_some_and(|(id, port)| self.taken.get(&id).is_some_and(|&taken| taken != port))
    }
}

pub fn decide<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let condition = |draft: &Draft<'a>, id| draft.known_number(draft.input(id, 1)?);
    if !draft.kept_of(Trait::Switch).into_iter().any(|id| condition(draft, id).is_some()) {
        return Ok(false);
    }
    let (uses, mut deaths) = (Uses::of(optimizer, draft), Deaths::default());
    let (mut moved, mut has_changed) = (HashMap::new(), false);
    for id in draft.sorted() {
        if draft.is(id, Trait::Merge) {
            has_changed |= merge(draft, id, &uses, &mut deaths, &mut moved)?;
        } else if draft.links(id).iter().any(|&link| deaths.has(link)) {
            deaths.nodes.insert(id);
        } else if let Some(flag) = draft.is(id, Trait::Switch).then(|| condition(draft, id)).flatten() {
            let port = usize::from(flag != 0.0);
            deaths.taken.insert(id, port);
            if !uses.is_root(id) && pass_on(draft, id) {
                moved.insert((id, port), Link::data(id, 0));
                has_changed = true;
            }
        }
    }
    let outputs = optimizer.outputs.iter().map(|&(id, port)| Link::data(id, port));
    if let Some(id) = outputs.filter(|&output| deaths.has(output)).find_map(Link::source) {
        return Err(Error::new(format!("{} is in a branch that is never taken", draft.name(id)))
            .advise("Set its switch the other way with --set, or choose an output after the branch.")
            .hint(Hint::ChooseOutputs));
    }
    draft.redirect(|link| moved.get(&link.tensor()?).copied());
    optimizer.done.decided_branches += if has_changed { conditions(draft, &deaths) } else { 0 };
    Ok(has_changed)
}

/// How many branches were decided. One has a `Switch` for each tensor that it takes, and `tf.cond` gives those a
/// condition of their own. The one that switches the condition itself would count twice.
fn conditions(draft: &Draft<'_>, deaths: &Deaths) -> usize {
    let operands = deaths.taken.keys().filter_map(|&id| draft.origin(id)?.input(0).zip(draft.origin(id)?.input(1)));
    let conditions = operands.map(|(data, condition)| (data.key(), condition.key())).filter(|pair| pair.0 != pair.1);
    conditions.map(|pair| pair.1).collect::<HashSet<_>>().len().max(1)
}

/// Makes a `Switch` or a `Merge` an `Identity` of its first input, which still waits for the others.
fn pass_on(draft: &mut Draft<'_>, id: NodeId) -> bool {
    let Some((input, dtype)) = draft.input(id, 0).zip(draft.dtype_of((id, 0))) else { return false };
    let op =
        if names::without_references(draft.op(id)).is_some() { names::REFERENCE_IDENTITY } else { names::IDENTITY };
    let anchors = draft.input(id, 1).map(|condition| draft.anchors(condition)).unwrap_or_default();
    draft.become_op(id, op, dtype, &[input]);
    anchors.into_iter().for_each(|anchor| draft.add_link(id, anchor));
    true
}

/// Returns whether the node has changed. Its second output tells which input was alive.
fn merge<'a>(
    draft: &mut Draft<'a>,
    id: NodeId,
    uses: &Uses,
    deaths: &mut Deaths,
    moved: &mut HashMap<(NodeId, usize), Link<'a>>,
) -> Result<bool> {
    let comes_around = |link: &Link<'_>| link.source().is_some_and(|source| draft.is(source, Trait::NextIteration));
    let alive: Vec<_> = draft.inputs(id).enumerate().filter(|&(_, link)| !deaths.has(link)).collect();
    if alive.iter().all(|(_, link)| comes_around(link)) {
        deaths.nodes.insert(id);
        return Ok(false);
    }
    if !draft.links(id).iter().any(|&link| deaths.has(link)) {
        return Ok(false);
    }
    let is_narrowed = alive.len() < draft.inputs(id).count();
    if is_narrowed && uses.uses_later_ports(id) && (alive.len() > 1 || uses.is_root(id)) {
        return Err(Error::unsupported(format!("{} tells which of its branches was taken", draft.name(id)))
            .about("cannot remove a branch")
            .hint(Hint::ChooseOutputs));
    }
    draft.retain_links(id, |_, link| !deaths.has(link));
    match alive[..] {
        [(position, _)] if is_narrowed && pass_on(draft, id) => {
            let (index, anchor) = (Array::scalar(position as i32)?.values()?, Link::new(id, LinkKind::Control));
            moved.insert((id, 1), draft.add_constant(id, "value_index", index, vec![anchor]));
        }
        _ => draft.set_attr(id, "N", Attr::I(alive.len() as i64)),
    }
    Ok(true)
}
