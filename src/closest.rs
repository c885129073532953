//! Suggestions for a name that was not found.

use std::collections::BinaryHeap;

use crate::sorting::Arrange;

/// Edit distance is slow, so only this many names, chosen by a cheap measure, are compared by it.
const SHORTLIST: usize = 400;
/// Names are compared by their ends, which say the most and bound the cost.
const COMPARED_BYTES: usize = 200;

/// The three names nearest to `typed`, the nearest first.
pub fn closest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    closest_of(typed, &mut names.into_iter())
}

/// Not generic, since it has many callers.
fn closest_of<'a>(typed: &str, names: &mut dyn Iterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let mut typed_pairs = vec![false; 1 << 16];
    pairs(&typed).for_each(|pair| typed_pairs[pair] = true);
    let mut shortlist = BinaryHeap::new();
    for name in names {
        let shared = pairs(name).filter(|&pair| typed_pairs[pair]).count().min(typed.len());
        let unlike = (typed.len() - shared) * 4 + name.len().abs_diff(typed.len());
        if shortlist.len() < SHORTLIST || shortlist.peek().is_some_and(|worst: &(usize, &str)| unlike < worst.0) {
            shortlist.push((unlike, name));
        }
        if shortlist.len() > SHORTLIST {
            shortlist.pop();
        }
    }
    let mut ranked: Vec<_> =
        shortlist.into_iter().map(|(_, name)| (distance(&typed, &name.to_lowercase()), name)).collect();
    ranked.arrange();
    ranked.dedup();
    ranked.into_iter().take(3).map(|(_, name)| name).collect()
}

fn pairs(text: &str) -> impl Iterator<Item = usize> {
    let fold = |byte: u8| usize::from(byte.to_ascii_lowercase());
    text.as_bytes().windows(2).map(move |pair| fold(pair[0]) << 8 | fold(pair[1]))
}

/// Leaving out a name's scopes counts as one mistake.
fn distance(typed: &str, name: &str) -> usize {
    fn end(text: &str) -> &str {
        &text[text.ceil_char_boundary(text.len().saturating_sub(COMPARED_BYTES))..]
    }
    let (typed, name) = (end(typed), end(name));
    let unscoped = name.rmatch_indices('/').nth(typed.matches('/').count()).map(|(at, _)| &name[at + 1..]);
    let whole = strsim::osa_distance(typed, name);
    unscoped.map_or(whole, |unscoped| whole.min(1 + strsim::osa_distance(typed, unscoped)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_and_missing_scopes_are_near() {
        let names = ["init", "input", "model/head/Softmax", "save/Const", "x"];
        assert_eq!(closest("inptu", names)[0], "input");
        assert_eq!(closest("softmax", names)[0], "model/head/Softmax");
        assert_eq!(closest("anything", names).len(), 3);
    }
}
