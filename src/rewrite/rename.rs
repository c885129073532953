//! Giving nodes and tensors names of the user's choice.

use hashbrown::{HashMap, HashSet};

use super::draft::{Draft, Link};
use super::ends::End;
use super::request::Rename;
use crate::error::{Error, Result};
use crate::model::{NodeId, Reference};

/// Applies all renames at once, so two names can be swapped. A port other than the first cannot have a name of its
/// own, so it gets an `Identity`, to which its entry in `outputs` moves.
pub fn rename(draft: &mut Draft<'_>, renames: &[Rename], outputs: &mut [End<'_>]) -> Result<()> {
    if renames.is_empty() {
        return Ok(());
    }
    let mentioned = renames.iter().flat_map(|rename| [Reference::parse(&rename.old).node, &rename.new]);
    let holders = holders(draft, mentioned);
    let tensors = renames.iter().map(|rename| find(draft, &holders, &rename.old)).collect::<Result<Vec<_>>>()?;
    let (mut olds, mut news) = (HashSet::new(), HashSet::new());
    if let Some((twice, _)) = renames.iter().zip(&tensors).find(|(_, tensor)| !olds.insert(**tensor)) {
        return Err(Error::new(format!("{} is renamed twice", twice.old)).advise("Give it one name."));
    }
    for Rename { old, new } in renames {
        if !news.insert(new) || holders.get(new).is_some_and(|&holder| !olds.contains(&(holder, 0))) {
            let advice = "Choose another name, or rename that node too.";
            return Err(Error::new(format!("{old} cannot be named {new}, because another node is")).advise(advice));
        }
    }
    for (Rename { old, new }, (mut id, port)) in renames.iter().zip(tensors) {
        if port > 0 {
            let dtype = draft.origin(id).and_then(|node| node.output(port).dtype());
            let dtype = dtype.ok_or_else(|| Error::new(format!("{old} is not an output whose dtype is known")))?;
            let identity = draft.add_identity(new, Link::data(id, port), dtype);
            outputs.iter_mut().filter(|output| output.at == (id, port)).for_each(|output| output.at = (identity, 0));
            id = identity;
        }
        draft.set_name(id, new);
    }
    Ok(())
}

/// The kept nodes that have any of these names now.
fn holders<'n>(draft: &Draft<'_>, names: impl IntoIterator<Item = &'n str>) -> HashMap<String, NodeId> {
    let names: HashSet<&str> = names.into_iter().collect();
    draft.kept().filter(|&id| names.contains(draft.name(id))).map(|id| (draft.name(id).to_owned(), id)).collect()
}

fn find(draft: &Draft<'_>, holders: &HashMap<String, NodeId>, typed: &str) -> Result<(NodeId, usize)> {
    let Reference { node: name, port, .. } = Reference::parse(typed);
    let stored = || draft.graph.lookup(typed).map(|found| found.node.id()).filter(|&id| draft.is_kept(id));
    let unknown = || {
        let names = draft.kept().map(|id| draft.name(id));
        Error::new(format!("the result has no node named {name} to rename")).suggest(name, names)
    };
    Ok((holders.get(name).copied().or_else(stored).ok_or_else(unknown)?, port.unwrap_or(0)))
}
