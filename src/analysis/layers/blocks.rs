//! The runs of layers that a view can fold into one row, as a tree.
//!
//! - A *chain* is a layer with what merely follows it, such as its normalisation and activation.
//! - A *group* shares the start of its names (`conv2_block1_…`, `Mixed_5b/…`), or forks and joins again.
//! - A *repeat* is the same rows several times over.
//!
//! Each block is a range of the execution order, so folding one can never make an edge point backwards.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use hashbrown::DefaultHashBuilder;

use super::layer::{Layer, LayerId};
use super::parts::Part;
use crate::analysis::shapes::MultiplyAdds;
use crate::sorting::Arrange;

/// How far back a join looks for the fork where its branches began.
const MAX_BRANCH_STEPS: usize = 256;
/// The most rows that are looked for again and again. A transformer's decoder layer has about eight.
const MAX_PERIOD: usize = 16;
/// The underscores in a name that Keras makes up, such as `global_average_pooling2d`.
const MOST_JOINTS_IN_A_KIND: usize = 2;
/// Groups that would lie deeper are left out, so that code may recurse over the tree.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// One layer. It has no children.
    Layer,
    Chain,
    Group,
    /// Each child is one repetition. They have the same kinds and wiring, and may have the same sizes too.
    Repeat {
        same_sizes: bool,
    },
}

pub struct Block {
    pub kind: BlockKind,
    /// A whole name. A view may drop the part that its parent's name already says.
    pub name: String,
    /// What it does, for the place of a layer's kind: `Conv 3×3 · BN · ReLU`, `3 × the same block`.
    pub summary: String,
    /// Positions in `Network::layers`.
    pub layers: Range<usize>,
    pub parameters: u64,
    pub multiply_adds: MultiplyAdds,
    pub children: Vec<Block>,
}

impl Block {
    /// The layer whose result is the block's.
    pub fn last(&self) -> LayerId {
        LayerId::new(self.layers.end - 1)
    }

    fn of_layer(position: usize, layer: &Layer) -> Self {
        let Layer { parameters, multiply_adds, .. } = *layer;
        let (name, summary, layers) = (layer.name.clone(), layer.kind.clone(), position..position + 1);
        Self { kind: BlockKind::Layer, name, summary, layers, parameters, multiply_adds, children: Vec::new() }
    }

    /// `children` is not empty.
    fn around(kind: BlockKind, name: String, summary: String, children: Vec<Self>) -> Self {
        Self {
            layers: children[0].layers.start..children[children.len() - 1].layers.end,
            parameters: children.iter().fold(0, |sum, child| child.parameters.saturating_add(sum)),
            multiply_adds: children.iter().fold(MultiplyAdds::default(), |sum, child| sum.plus(child.multiply_adds)),
            kind,
            name,
            summary,
            children,
        }
    }
}

/// The top of the tree. Together they cover every layer.
pub fn find(layers: &[Layer]) -> Vec<Block> {
    let chains = chains(layers);
    let named = named_ranges(&chains, layers);
    let branching = branching_ranges(&chains, layers, &named);
    let mut groups = named;
    // Branches go by the name of their join, as Inception's go by `mixed3`.
    groups.extend(branching.into_iter().map(|range| (range.clone(), chains[range.end - 1].name.clone())));
    // Outer groups first. Of equal ones the named stays.
    groups.arrange_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    groups.dedup_by(|later, earlier| later.0 == earlier.0);
    nest(chains, groups, layers)
}

fn chains(layers: &[Layer]) -> Vec<Block> {
    let mut users = vec![0; layers.len()];
    layers.iter().flat_map(|layer| &layer.inputs).for_each(|&input| users[input] += 1);
    let continues = |position: usize| {
        let (before, layer) = (&layers[position - 1], &layers[position]);
        let is_only_way = layer.inputs == [LayerId::new(position - 1)] && users[position - 1] == 1;
        // A normalisation may open the next block rather than end this one, as `pool2_bn` does before `pool2_conv`.
        let next = layers.get(position + 1).map_or("", |next| &next.name);
        let opens_next = group_name(&layer.name, next).len() > group_name(&before.name, &layer.name).len()
            && before.inputs.len() > 1;
        let belongs = layer.part.follows() && !opens_next || before.part == Part::Padding;
        is_only_way && belongs && !before.is_input() && !before.is_output
    };
    let mut chains: Vec<Vec<Block>> = Vec::new();
    for (position, layer) in layers.iter().enumerate() {
        match chains.last_mut() {
            Some(chain) if continues(position) => chain.push(Block::of_layer(position, layer)),
            _ => chains.push(vec![Block::of_layer(position, layer)]),
        }
    }
    chains.into_iter().map(|links| chain(links, layers)).collect()
}

fn chain(mut links: Vec<Block>, layers: &[Layer]) -> Block {
    if links.len() == 1 {
        return links.remove(0);
    }
    let is_padding = |link: &&Block| layers[link.last()].part == Part::Padding;
    let shown: Vec<_> = links.iter().skip_while(is_padding).collect();
    let main = shown.first().copied().unwrap_or(&links[0]);
    // `conv1` stands for `conv1_conv`, `conv1_bn` and `conv1_relu`, but `block_2` not for the first chain of that block.
    let shared = shown.iter().skip(1).map(|link| shared_start(&main.name, &link.name)).min_by_key(|start| start.len());
    let is_own = |start: &&str| {
        let neighbours = [links[0].layers.start.wrapping_sub(1), links[links.len() - 1].layers.end];
        !start.is_empty()
            && !neighbours.iter().filter_map(|&at| layers.get(at)).any(|other| other.name.starts_with(start))
    };
    let name = shared.filter(is_own).unwrap_or(&main.name).to_owned();
    let kinds = shown.iter().map(|link| link.summary.as_str());
    let summary = if shown.is_empty() { main.summary.clone() } else { super::kinds::joined(kinds) };
    Block::around(BlockKind::Chain, name, summary, links)
}

/// The whole words that two names start with. A counter is no part of a block: `dense_1` and `dense_2` share nothing.
fn shared_start<'a>(one: &'a str, other: &str) -> &'a str {
    let same = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let ends_word = |name: &str, at: usize| name.as_bytes().get(at).is_none_or(|next| b"/_".contains(next));
    let end = (1..=same).rev().find(|&at| ends_word(one, at) && ends_word(other, at)).unwrap_or(0);
    let is_counter = |name: &str| name[end..].starts_with('_') && name[end + 1..].bytes().all(|b| b.is_ascii_digit());
    if is_counter(one) || is_counter(other) {
        // What was counted is a part of something if several words come before it: `block_3_excite_conv_1`.
        let (scope, words) = one[..end].rsplit_once('/').unwrap_or(("", &one[..end]));
        let owner = one[..end].rsplit_once('_').filter(|_| words.matches('_').count() > MOST_JOINTS_IN_A_KIND);
        return owner.map_or(scope, |(owner, _)| owner);
    }
    &one[..end]
}

/// The start that makes two neighbours a group: a scope, or words that pick out a part of the model, as `conv2` and
/// `block_a` do and `Mixed` does not.
fn group_name<'a>(one: &'a str, other: &str) -> &'a str {
    let start = shared_start(one, other);
    let (scope, words) = start.rsplit_once('/').unwrap_or(("", start));
    let is_scope = [one, other].iter().any(|name| name[start.len()..].starts_with('/'));
    if is_scope || words.contains('_') || words.ends_with(|last: char| last.is_ascii_digit()) { start } else { scope }
}

/// Ranges of chains whose names start alike, with that start.
fn named_ranges(chains: &[Block], layers: &[Layer]) -> Vec<(Range<usize>, String)> {
    let name = |chain: usize| {
        let own = &layers[chains[chain].layers.clone()];
        let main = own.iter().find(|layer| layer.part != Part::Padding).unwrap_or(&own[0]);
        if main.is_input() { "" } else { main.name.as_str() }
    };
    let first_computed = layers.iter().take_while(|layer| layer.is_input()).count();
    let (mut ranges, mut open) = (Vec::new(), Vec::<(usize, &str)>::new());
    for next in 1..=chains.len() {
        let shared = if next < chains.len() { group_name(name(next - 1), name(next)) } else { "" };
        let mut start = next - 1;
        while let Some((first, closed)) = open.pop_if(|(_, name)| name.len() > shared.len()) {
            ranges.push((first..next, closed.to_owned()));
            start = first;
        }
        if !shared.is_empty() && open.last().is_none_or(|(_, name)| name.len() < shared.len()) {
            open.push((start, shared));
        }
    }
    let mut sorted: Vec<_> = if ranges.is_empty() { Vec::new() } else { (0..chains.len()).map(name).collect() };
    sorted.sort_unstable();
    ranges.retain(|(range, start)| {
        *range != (first_computed..chains.len()) && !is_scattered(start, range.len(), &sorted)
    });
    ranges
}

/// Whether more than `count` of the names go on from these words. A converter that names a fused layer after its
/// activation leaves only pieces of each block under the block's name, and those would cut across its branches.
fn is_scattered(start: &str, count: usize, sorted: &[&str]) -> bool {
    let start = format!("{start}_");
    let first = sorted.partition_point(|name| *name < start.as_str());
    sorted.get(first + count).is_some_and(|name| name.starts_with(&start))
}

/// Ranges of chains that run from just after a fork to the join of its branches, and that nothing leaves early.
fn branching_ranges(chains: &[Block], layers: &[Layer], named: &[(Range<usize>, String)]) -> Vec<Range<usize>> {
    let chain_of: Vec<_> =
        chains.iter().enumerate().flat_map(|(at, chain)| chain.layers.clone().map(move |_| at)).collect();
    let sources = |chain: usize| {
        let own = layers[chains[chain].layers.clone()].iter();
        own.flat_map(|layer| &layer.inputs).map(|&input| chain_of[input]).filter(move |&source| source != chain)
    };
    let mut last_user: Vec<usize> = (0..chains.len()).collect();
    (0..chains.len()).for_each(|chain| sources(chain).for_each(|source| last_user[source] = chain));
    let enclosing = innermost_at_gaps(chains.len(), named);

    let mut ranges = Vec::new();
    // The chain that each one's main path comes from: its fork if it is a join, or else its latest source.
    let mut before: Vec<Option<usize>> = Vec::with_capacity(chains.len());
    // The start of each outermost range so far, or of each chain in none, and the last user of anything in it.
    let mut closed: Vec<(usize, usize)> = Vec::new();
    for chain in 0..chains.len() {
        let is_join = !layers[chains[chain].layers.start].part.is_heavy() && sources(chain).nth(1).is_some();
        let fork = is_join.then(|| common_fork(sources(chain), &before)).flatten();
        before.push(fork.or(sources(chain).max()));
        let range = fork.map(|fork| fork + 1..chain + 1).filter(|range| {
            let inside = &closed[closed.partition_point(|&(start, _)| start < range.start)..];
            inside.first().is_some_and(|&(start, _)| start == range.start)
                && inside.len() <= MAX_BRANCH_STEPS
                && inside.iter().all(|&(_, last_user)| last_user <= chain)
                && !layers[chains[range.start].layers.start].is_input()
                && enclosing[range.start].is_none_or(|outer| outer.end >= range.end)
                && enclosing[range.end].is_none_or(|outer| outer.start <= range.start)
        });
        let start = range.as_ref().map_or(chain, |range| range.start);
        closed.truncate(closed.partition_point(|&(first, _)| first < start));
        closed.push((start, last_user[chain]));
        ranges.extend(range);
    }
    ranges
}

/// For the gap before each position, the innermost range that has chains on both sides of it.
fn innermost_at_gaps(count: usize, ranges: &[(Range<usize>, String)]) -> Vec<Option<&Range<usize>>> {
    let mut innermost = vec![None; count + 1];
    // Inner ranges come first, so an outer one can leap over them.
    for (range, _) in ranges {
        let mut gap = range.start + 1;
        while gap < range.end {
            gap = innermost[gap].replace(range).map_or(gap + 1, |inner: &Range<usize>| {
                innermost[gap] = Some(inner);
                inner.end
            });
        }
    }
    innermost
}

/// Steps back along the later of the branches until all have met.
fn common_fork(branches: impl Iterator<Item = usize>, before: &[Option<usize>]) -> Option<usize> {
    let mut reached: std::collections::BTreeSet<_> = branches.collect();
    for _ in 0..MAX_BRANCH_STEPS {
        let latest = reached.pop_last()?;
        if reached.is_empty() {
            return Some(latest);
        }
        reached.insert(before[latest]?);
    }
    None
}

/// `groups` are ranges of `chains` that do not cross, the outer ones first.
fn nest(chains: Vec<Block>, groups: Vec<(Range<usize>, String)>, layers: &[Layer]) -> Vec<Block> {
    let mut groups = groups.into_iter().peekable();
    let (mut rows, mut open) = (Vec::new(), Vec::new());
    for (position, chain) in chains.into_iter().enumerate() {
        while let Some((range, name)) = groups.next_if(|(range, _)| range.start == position) {
            if open.len() < MAX_DEPTH {
                open.push((range.end, name, rows.len()));
            }
        }
        rows.push(chain);
        while let Some((_, name, first)) = open.pop_if(|(end, ..)| *end == position + 1) {
            let children = fold_repeats(rows.split_off(first), layers);
            rows.push(group(Some(name), children, layers));
        }
    }
    fold_repeats(rows, layers)
}

/// One that has no name goes by its first and last row.
fn group(name: Option<String>, mut children: Vec<Block>, layers: &[Layer]) -> Block {
    if children.len() == 1 {
        return children.remove(0);
    }
    let own = &layers[children[0].layers.start..children[children.len() - 1].layers.end];
    let name = name.unwrap_or_else(|| span_name(&children[0].name, &children[children.len() - 1].name));
    let summary = super::kinds::of_many(own);
    Block::around(BlockKind::Group, name, summary, children)
}

/// `conv2_block2…3`, or `conv2d_5…mixed0`.
fn span_name(first: &str, last: &str) -> String {
    let first = first.split_once('…').map_or(first, |(start, _)| start);
    let last = last.rsplit_once('…').map_or(last, |(_, end)| end);
    let stem = |name: &str| name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
    let same = first.bytes().zip(last.bytes()).take_while(|(first, last)| first == last).count();
    let said = match first[..stem(first)] == last[..stem(last)] && stem(last) < last.len() {
        true => stem(last),
        false => last.as_bytes()[..same].iter().rposition(|letter| b"/_".contains(letter)).map_or(0, |at| at + 1),
    };
    format!("{first}…{}", &last[said..])
}

fn fold_repeats(rows: Vec<Block>, layers: &[Layer]) -> Vec<Block> {
    let hasher = DefaultHashBuilder::default();
    let designs: Vec<u64> = rows.iter().map(|row| hasher.hash_one(Design { layers, range: &row.layers })).collect();
    let is_fixed = |row: &Block| layers[row.layers.clone()].iter().any(|layer| layer.is_input() || layer.is_output);
    let fixed: Vec<bool> = rows.iter().map(is_fixed).collect();
    let (mut rest, mut folded) = (rows.into_iter(), Vec::new());
    let mut at = 0;
    while at < designs.len() {
        let (period, count) = longest_repeat(&designs[at..], &fixed[at..]);
        let turns = (0..count).map(|_| group(None, rest.by_ref().take(period).collect(), layers));
        folded.push(repeat(turns.collect(), layers));
        at += period * count;
    }
    folded
}

/// The length and count of the pattern at the start that covers most. One row once, if none repeats.
fn longest_repeat(designs: &[u64], fixed: &[bool]) -> (usize, usize) {
    let mut best = (1, 1);
    for period in 1..=MAX_PERIOD.min(designs.len() / 2) {
        let repeats = |&at: &usize| designs[at] == designs[at - period] && !fixed[at] && !fixed[at - period];
        // A multiple of the best period can cover no more than it does.
        let is_new = best.1 == 1 || period % best.0 != 0 || period > best.0 * best.1;
        let count = if is_new { (period..designs.len()).take_while(repeats).count() / period + 1 } else { 1 };
        if count > 1 && period * count > best.0 * best.1 {
            best = (period, count);
        }
    }
    best
}

fn repeat(mut turns: Vec<Block>, layers: &[Layer]) -> Block {
    if turns.len() == 1 {
        return turns.remove(0);
    }
    let sizes = |turn: &Block| layers[turn.layers.clone()].iter().map(|layer| &layer.shape);
    let same_sizes = turns.windows(2).all(|pair| sizes(&pair[0]).eq(sizes(&pair[1])));
    let what = match (turns[0].kind, same_sizes) {
        (BlockKind::Layer | BlockKind::Chain, _) => &turns[0].summary,
        (BlockKind::Group | BlockKind::Repeat { .. }, true) => "the same block",
        (BlockKind::Group | BlockKind::Repeat { .. }, false) => "the same block, resized",
    };
    let (name, summary) =
        (span_name(&turns[0].name, &turns[turns.len() - 1].name), format!("{} × {what}", turns.len()));
    Block::around(BlockKind::Repeat { same_sizes }, name, summary, turns)
}

/// The kinds of some layers and the wiring among them, without their names and sizes.
struct Design<'a> {
    layers: &'a [Layer],
    range: &'a Range<usize>,
}

impl Hash for Design<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        for layer in &self.layers[self.range.clone()] {
            (&layer.kind, layer.inputs.len()).hash(state);
            layer.inputs.iter().for_each(|input| input.index().checked_sub(self.range.start).hash(state));
        }
    }
}
