//! Sending the consumers of some tensors straight to the tensors behind them.

use hashbrown::HashMap;

use super::draft::{Draft, Link};
use crate::model::NodeId;

/// For each tensor that is passed by, the input that stands for it.
pub type Bypasses<'a> = HashMap<(NodeId, usize), Link<'a>>;

/// Follows chains of any length to their end, with path compression: for `c → b → a → x`, the first consumer of `c`
/// walks to `x` and notes that end for all three, so that each later consumer takes one step.
pub fn bypass<'a>(draft: &mut Draft<'a>, mut pending: Bypasses<'a>) {
    if pending.is_empty() {
        return;
    }
    let mut is_passed = vec![false; draft.id_count()];
    pending.keys().for_each(|&(id, _)| is_passed[id] = true);
    let (mut resolved, mut chain) = (Bypasses::with_capacity(pending.len()), Vec::new());
    draft.redirect(|mut link| {
        link.tensor().filter(|&(id, _)| is_passed[id])?;
        while let Some(tensor) = link.tensor() {
            let Some(next) = pending.remove(&tensor) else {
                link = resolved.get(&tensor).copied().unwrap_or(link);
                break;
            };
            chain.push(tensor);
            link = next;
        }
        resolved.extend(chain.drain(..).map(|tensor| (tensor, link)));
        Some(link)
    });
}
