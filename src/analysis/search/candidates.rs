//! One query on its way through the tiers.

use std::sync::atomic::AtomicBool;

use hashbrown::{HashMap, HashSet};

use super::filter::Filter;
use super::hit::{Hit, Reason, Results};
use super::matching::{Matcher, OpMatch};
use super::query::Query;
use super::rank::{Rank, Tier};
use super::scan::{self, Among, Match, Matches};
use super::vocabulary::{Purpose, Wish, is_filler};
use super::{advice, ends, exact, scopes, slip};
use crate::analysis::Analysis;
use crate::model::{Model, Node, OutputRef, ScopeTree};
use crate::sorting::Arrange;

/// Only this many of the best get the slow fuzzy score, and have their scopes looked at.
const RESCORED: usize = 300;
/// Of the best matches, to judge what the query meant.
const FEW: usize = 50;
/// A word that this many names hold was typed as it was meant.
const ENOUGH_MATCHES: usize = 5;

pub struct Candidates<'a> {
    analysis: &'a Analysis,
    query: &'a Query,
    filter: Filter,
    ends: Vec<(OutputRef, Reason)>,
    tree: Option<&'a ScopeTree>,
    limit: usize,
    /// A node may be here for several reasons, of which the best counts.
    found: Vec<(Rank, Hit)>,
    /// How many more match than were taken as candidates.
    left_out: usize,
    /// What the query plainly asks for, if the model has no such thing and no name holds the word.
    lacking: Option<Purpose>,
}

impl<'a> Candidates<'a> {
    pub fn new(
        analysis: &'a Analysis,
        query: &'a Query,
        filter: Filter,
        tree: Option<&'a ScopeTree>,
        limit: usize,
    ) -> Self {
        Self {
            analysis,
            query,
            filter,
            ends: ends::all(analysis),
            tree,
            limit,
            found: Vec::new(),
            left_out: 0,
            lacking: None,
        }
    }

    /// `matches` need no slip forgiven, and `wished` is what the query's word for a purpose stands for. The steps that
    /// guess at what was meant come last, since they depend on what the others found.
    pub fn gather(&mut self, matches: &Matches, wished: Vec<(OutputRef, Reason)>, cancel: &AtomicBool) -> Option<()> {
        self.add_exact(exact::as_written(self.analysis, self.query, &self.filter));
        let is_exact = !self.found.is_empty();
        self.add_matches(matches, Matcher::strict(&self.query.words));
        let holders = self.count_holders();
        let unmet = self.query.wish.as_ref().filter(|wish| wish.is_plain() && wished.is_empty() && holders == 0);
        self.lacking = unmet.map(|wish| wish.purpose);
        // `loss` is no abbreviation, so the names that have its letters have them by chance.
        if self.lacking.is_some() {
            (self.found, self.left_out) = (Vec::new(), 0);
        }
        if !is_exact && self.may_have_slipped(holders) {
            let strict = if self.lacking.is_some() { &Matches::default() } else { matches };
            self.add_near_matches(strict, holders, cancel)?;
        }
        self.add_wished(wished, holders);
        if !is_exact {
            self.add_unprefixed(holders);
        }
        if self.found.is_empty() {
            self.add_exact(exact::among_words(self.analysis, self.query, &self.filter));
        }
        Some(())
    }

    /// The same without the guesses, which would need every match.
    pub fn gather_some(&mut self, matches: &Matches, wished: Vec<(OutputRef, Reason)>) {
        self.add_exact(exact::as_written(self.analysis, self.query, &self.filter));
        self.add_matches(matches, Matcher::strict(&self.query.words));
        self.add_wished(wished, self.count_holders());
    }

    pub fn has_any(&self) -> bool {
        !self.found.is_empty()
    }

    fn model(&self) -> &Model {
        self.analysis.model()
    }

    fn add_exact(&mut self, hits: Vec<Hit>) {
        // An exact name is ahead of one that only ends as typed.
        self.found.splice(..0, hits.into_iter().map(|hit| (Rank::first_of(Tier::Exact), hit)));
    }

    /// The best of `matches`, with the inputs, outputs and scopes that match in the same way.
    fn add_matches(&mut self, matches: &Matches, matcher: Matcher<'_>) {
        let (model, best) = (self.analysis.model(), matches.best(self.limit.max(RESCORED)));
        self.left_out += matches.count() - best.len();
        let mut found =
            if self.query.words.is_empty() { Vec::new() } else { ends::matching(model, &self.ends, matcher) };
        found.retain(|(_, hit)| self.filter.admits(model.node(hit.node)));
        let mut untaken: HashSet<_> = found.iter().map(|(_, hit)| hit.node).collect();
        if !untaken.is_empty() {
            best.iter().for_each(|found| _ = untaken.remove(&found.node));
        }
        let is_match = |node: Node<'_>| matcher.rank(node.name(), matcher.match_op(node.op())).is_some();
        // An input or an output may be among the matches that were left out, and is now taken after all.
        let counted = untaken.into_iter().filter(|&node| is_match(model.node(node))).count();
        self.left_out = self.left_out.saturating_sub(counted);

        found.extend(best.iter().map(|found| (found.rank, Hit::of_node(found.node, None, found.rank.tier))));
        found.iter_mut().for_each(|(rank, hit)| self.promote_tensor_name(rank, hit));
        if let Some(tree) = self.tree.filter(|_| !self.query.words.is_empty() && self.filter.admits_all()) {
            found.extend(scopes::around(&best[..best.len().min(RESCORED)], matcher, model, tree));
        }
        self.found.extend(found);
    }

    /// `x:0` is a whole name, so it means `net/x:0` in a graph that was saved under a prefix.
    fn promote_tensor_name(&self, rank: &mut Rank, hit: &mut Hit) {
        let (Some(port), [word]) = (self.query.port, &self.query.words[..]) else { return };
        let node = self.model().node(hit.node);
        if ends_with_parts(node.name(), word) {
            rank.tier = Tier::Exact;
            hit.port = Some(port).filter(|&port| port < node.ports().len()).or(hit.port);
        }
    }

    /// How many candidates hold the words with their letters side by side, up to [`ENOUGH_MATCHES`].
    fn count_holders(&self) -> usize {
        let mut seen = HashSet::new();
        let holders = self.found.iter().filter(|(rank, hit)| rank.tier < Tier::Scattered && seen.insert(hit.node));
        holders.take(ENOUGH_MATCHES).count()
    }

    fn may_have_slipped(&self, holders: usize) -> bool {
        let shortest = if holders == 0 { slip::SHORTEST_WORD } else { slip::DISTINCTIVE_WORD };
        holders < ENOUGH_MATCHES && self.query.words.iter().any(|word| word.len() >= shortest)
    }

    fn add_near_matches(&mut self, strict: &Matches, holders: usize, cancel: &AtomicBool) -> Option<()> {
        let (model, matcher) = (self.analysis.model(), Matcher::forgiving(&self.query.words));
        let mut near = scan::matches(model, matcher, &self.filter, Among::ALL, cancel)?;
        if holders == 0 && near.count() > 0 && self.are_chance(strict, &near) {
            (self.found, self.left_out) = (Vec::new(), 0);
        } else {
            let known: HashSet<_> = strict.nodes().collect();
            near.retain(|node| !known.contains(&node));
        }
        near.add_standings(self.analysis);
        self.add_matches(&near, matcher);
        Some(())
    }

    /// Long names have the letters of almost any word somewhere: `kernle` is in `kernel/Momentum`. That is chance
    /// unless they lie close together, or abbreviate the name as `wread` does `weights/read`. Swapped or doubled
    /// letters are a surer sign than an abbreviation is.
    fn are_chance(&self, scattered: &Matches, near: &Matches) -> bool {
        let (words, name) = (&self.query.words, |found: &Match| self.model().node(found.node).name());
        let is_fumbled = near.best(FEW).iter().any(|found| Matcher::forgiving(words).finds_fumbled(name(found)));
        let is_meant = |found: &Match| {
            usize::from(found.rank.looseness) <= words.len()
                || !is_fumbled && Matcher::strict(words).abbreviates(name(found))
        };
        !scattered.best(FEW).iter().any(is_meant)
    }

    /// Whether the query is better taken as a name. `less` is no slip of `loss` if a name holds it, and neither
    /// `final_result` nor `input image` needs explaining if it is there as typed.
    fn is_name(&self, wish: &Wish, holders: usize) -> bool {
        match (wish.is_phrase, self.query.words.len()) {
            (true, 2..) => self.found.iter().any(|(rank, _)| rank.tier == Tier::Interface),
            (is_phrase, _) => holders > 0 && (is_phrase || wish.has_slip),
        }
    }

    fn add_wished(&mut self, mut tensors: Vec<(OutputRef, Reason)>, holders: usize) {
        let Some(wish) = self.query.wish.as_ref().filter(|wish| !self.is_name(wish, holders)) else { return };
        let model = self.analysis.model();
        tensors.retain(|(tensor, _)| self.filter.admits(model.node(tensor.node)));
        // `pred` prefers the output that is named so. The plain words keep the order of likelihood.
        let is_plain = |word: &str| ["outputs", "inputs"].iter().any(|plain| plain.starts_with(word));
        for word in self.query.words.iter().filter(|word| !is_plain(word) && !is_filler(word)) {
            let matcher = Matcher::strict(std::slice::from_ref(word));
            let rank = |tensor: OutputRef| matcher.rank(model.node(tensor.node).name(), OpMatch::default());
            tensors.arrange_by_key(|(tensor, _)| rank(*tensor).is_none_or(|rank| rank.tier != Tier::Name));
        }
        // No true match ever follows a near one.
        let is_near = wish.has_slip && self.found.iter().all(|(_, hit)| hit.is_near);
        let hit = |(tensor, reason)| Hit { is_near, ..Hit::of_tensor(tensor, reason, Tier::Purpose) };
        self.found.extend(tensors.into_iter().map(|tensor| (Rank::first_of(Tier::Purpose), hit(tensor))));
    }

    /// `conv1/Relu` does not mean `Relu` under a prefix if `model/conv1/Relu` or `cnov1/Relu` is there to be meant.
    fn add_unprefixed(&mut self, holders: usize) {
        let is_being_typed = holders > 0 && self.query.port.is_none() && self.query.names == [&*self.query.text];
        let model = self.analysis.model();
        let is_better_met = |hit: &Hit| {
            let name = model.node(hit.node).name();
            // A whole part of a name, but for at most one letter that was left out.
            let is_close = |rank: &Rank| rank.looseness <= u8::from(rank.tier == Tier::Scattered);
            let mut rivals = self.found.iter().filter(|(rank, _)| is_close(rank));
            rivals.any(|(_, rival)| rival.node != hit.node && ends_with_parts(model.node(rival.node).name(), name))
        };
        let mut hits = exact::under_a_prefix(self.analysis, self.query, &self.filter);
        hits.retain(|hit| !is_being_typed && !is_better_met(hit));
        self.add_exact(hits);
    }

    pub fn into_results(mut self) -> Results {
        let model = self.analysis.model();
        self.found.arrange_by_key(|found| found.0);
        let (mut tensors, mut nodes) = (HashSet::new(), HashSet::new());
        self.found.retain(|(_, hit)| match (hit.scope, hit.port) {
            (Some(scope), _) => tensors.insert((Some(scope), None)),
            (None, port) => nodes.insert(hit.node) | port.is_some() && tensors.insert((None, Some(hit.tensor()))),
        });
        self.rescore_scattered();

        let total = self.found.len() + self.left_out;
        let reasons: HashMap<_, _> = self.ends.iter().rev().map(|(tensor, reason)| (*tensor, reason)).collect();
        let explained = |hit: Hit| match reasons.get(&hit.tensor()) {
            Some(&reason) if hit.reason.is_none() && hit.scope.is_none() => {
                Hit { reason: Some(reason.clone()), port: Some(hit.tensor().port), ..hit }
            }
            _ => hit,
        };
        let hits: Vec<_> = self.found.into_iter().take(self.limit).map(|found| explained(found.1)).collect();
        let advice = match hits.is_empty() {
            true => advice::for_no_match(model, self.query),
            false => self.lacking.filter(|_| hits[0].is_near).map(advice::for_lack_of).into_iter().collect(),
        };
        Results { hits, total, advice }
    }

    /// Among the best results with scattered letters, the fuzzy score replaces the size of the gaps.
    fn rescore_scattered(&mut self) {
        let (model, matcher) = (self.analysis.model(), Matcher::strict(&self.query.words));
        let start = self.found.partition_point(|(rank, _)| rank.tier < Tier::Scattered);
        let end = self.found.partition_point(|(rank, _)| rank.tier <= Tier::Scattered).min(RESCORED).max(start);
        self.found[start..end].arrange_by_key(|(rank, hit)| {
            // One letter left out of a name is a slip, and says more than what the node is for.
            let is_loose = rank.looseness > 1;
            (
                is_loose,
                Rank { looseness: 0, length: 0, ..*rank },
                -matcher.score(model.node(hit.node).name()),
                rank.length,
            )
        });
    }
}

/// Whether the last parts of `name` are `ending`, in any case.
fn ends_with_parts(name: &str, ending: &str) -> bool {
    let Some(start) = name.len().checked_sub(ending.len()) else { return false };
    name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
        && (start == 0 || name.as_bytes()[start - 1] == b'/')
}
