//! How well a name matches the words of a query. Every name gets a cheap rank; only the best few get a fuzzy score.

use std::collections::BTreeSet;
use std::ops::Range;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::rank::{Fit, Rank, Tier};
use super::slip::{self, Sieve, starts_word};
use crate::model::OBJECT_KEY_SUFFIX;

/// The scorer's cost is the product of the two lengths, so longer names go without.
const MAX_SCORED_BYTES: usize = 512;

thread_local! {
    static SCORER: SkimMatcherV2 = SkimMatcherV2::default().ignore_case();
}

/// The words of a query, and how strictly to take them.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    /// In lower case.
    words: &'a [String],
    /// Letters may then not be scattered.
    forgives_slips: bool,
}

/// Which words an op's name has, a bit for each. A graph has few ops, so this is worked out once for each.
#[derive(Clone, Copy, Default)]
pub struct OpMatch {
    holds: u16,
    starts_with: u16,
    equals: u16,
    with_slip: u16,
}

impl OpMatch {
    pub fn has_any_word(self) -> bool {
        self.holds | self.with_slip != 0
    }
}

/// How one word was found.
struct WordMatch {
    tier: Tier,
    looseness: usize,
    in_last_part: bool,
    is_whole_name: bool,
}

impl<'a> Matcher<'a> {
    pub fn strict(words: &'a [String]) -> Self {
        Self { words, forgives_slips: false }
    }

    pub fn forgiving(words: &'a [String]) -> Self {
        Self { words, forgives_slips: true }
    }

    /// A name that it does not pass can match only with the help of its op.
    pub fn sieve(self) -> Option<Sieve<'a>> {
        let longest = self.words.iter().max_by_key(|word| word.len()).filter(|_| self.forgives_slips)?;
        Sieve::new(longest.as_bytes())
    }

    /// `conv2d` matches TFLite's `CONV_2D` too.
    pub fn match_op(self, op: &str) -> OpMatch {
        let joined = op.contains('_').then(|| op.replace('_', ""));
        let mut found = OpMatch::default();
        for op in std::iter::once(op).chain(joined.as_deref()).map(str::as_bytes) {
            for (index, word) in self.words.iter().map(String::as_bytes).enumerate() {
                let slipped = if self.forgives_slips { slip::find(op, word) } else { None };
                let (run, bit) = (last_run(op, word), bit(index));
                let Some(stretch) = run.clone().or(slipped) else { continue };
                *(if run.is_some() { &mut found.holds } else { &mut found.with_slip }) |= bit;
                found.starts_with |= if stretch.start == 0 { bit } else { 0 };
                found.equals |= if stretch.len() == op.len() { bit } else { 0 };
            }
        }
        found
    }

    /// `None` unless the name or the op has every word.
    pub fn rank(self, name: &str, op: OpMatch) -> Option<Rank> {
        let whole = self.rank_as_is(name.as_bytes(), op)?;
        // The last part of an object checkpoint's key that says anything comes before its ending.
        let of_path = name.strip_suffix(OBJECT_KEY_SUFFIX).and_then(|path| self.rank_as_is(path.as_bytes(), op));
        Some(of_path.map_or(whole, |of_path| of_path.min(whole)))
    }

    /// As [`Matcher::rank`], where to be the very op that was typed counts as much as to be named so.
    pub fn rank_with_op(self, name: &str, op: &str) -> Option<Rank> {
        let op = self.match_op(op);
        let rank = self.rank(name, op)?;
        Some(if self.words.len() == 1 && op.equals != 0 { Rank { looseness: 0, ..rank } } else { rank })
    }

    /// For a signature's key, which is too short for scattered letters, or a single one, to mean anything.
    pub fn rank_key(self, signature: &str, key: &str) -> Option<Rank> {
        let is_telling = |word: &String| word.len() > 2 || word.eq_ignore_ascii_case(key);
        let rank = self.rank(&format!("{signature}/{key}"), OpMatch::default())?;
        (rank.tier != Tier::Scattered && self.words.iter().all(is_telling)).then_some(rank)
    }

    fn rank_as_is(self, name: &[u8], op: OpMatch) -> Option<Rank> {
        let mut rank = Rank { is_partial: true, only_in_scopes: !self.words.is_empty(), ..Rank::default() };
        for (index, word) in self.words.iter().enumerate() {
            let found = self.match_word(name, word.as_bytes(), op, bit(index))?;
            rank.tier = rank.tier.max(found.tier);
            rank.is_partial &= !found.is_whole_name;
            rank.only_in_scopes &= !found.in_last_part;
            rank.looseness = rank.looseness.saturating_add(found.looseness.try_into().unwrap_or(u8::MAX));
            rank.length = name.len().try_into().unwrap_or(u16::MAX);
        }
        Some(rank)
    }

    fn match_word(self, name: &[u8], word: &[u8], op: OpMatch, bit: u16) -> Option<WordMatch> {
        let starts_op = op.starts_with & bit != 0;
        let spread = if self.forgives_slips { None } else { last_spread(name, word) };
        let run = match &spread {
            Some(spread) if spread.len() == word.len() => Some(spread.clone()),
            Some(spread) => last_run(&name[..spread.end], word),
            None if self.forgives_slips => last_run(name, word),
            None => None,
        };
        match run {
            Some(run) => Some(WordMatch::of_run(Tier::Name, name, run, starts_op)),
            None if op.holds & bit != 0 => Some(WordMatch::of_op(Tier::Name, starts_op)),
            None if !self.forgives_slips => Some(WordMatch::of_spread(name, word, spread?)),
            None => match slip::find(name, word) {
                Some(run) => Some(WordMatch::of_run(Tier::Near, name, run, starts_op)),
                None => (op.with_slip & bit != 0).then(|| WordMatch::of_op(Tier::Near, starts_op)),
            },
        }
    }

    /// The fuzzy score of scattered letters, which likes the starts of words. Higher is better.
    pub fn score(self, name: &str) -> i64 {
        let score = |word: &String| SCORER.with(|scorer| scorer.fuzzy_match(name, word)).unwrap_or(0);
        if name.len() > MAX_SCORED_BYTES { 0 } else { self.words.iter().map(score).sum() }
    }

    /// Whether the name has a word's very letters, but for two that were swapped or one that was doubled.
    pub fn finds_fumbled(self, name: &str) -> bool {
        let letters = |text: &[u8]| text.iter().map(u8::to_ascii_lowercase).collect::<BTreeSet<_>>();
        let is_fumbled = |word: &[u8]| {
            let found = slip::find(name.as_bytes(), word).map(|stretch| &name.as_bytes()[stretch]);
            found.is_some_and(|found| {
                !found.eq_ignore_ascii_case(word) && found.len() <= word.len() && letters(found) == letters(word)
            })
        };
        self.words.iter().any(|word| is_fumbled(word.as_bytes()))
    }

    /// Whether each run of the matched letters starts a word of the name.
    pub fn abbreviates(self, name: &str) -> bool {
        let indices = self.highlights(name, "");
        let starts_at_word = |run: &[usize]| {
            name.char_indices()
                .nth(run[0])
                .is_some_and(|(at, letter)| !letter.is_alphabetic() || starts_word(name.as_bytes(), at))
        };
        !indices.is_empty() && indices.chunk_by(|a, b| a + 1 == *b).all(starts_at_word)
    }

    /// The indices of the characters of `name` that the words match, ascending.
    pub fn highlights(self, name: &str, op: &str) -> Vec<usize> {
        let (op, mut indices) = (self.match_op(op), Vec::new());
        for (index, word) in self.words.iter().enumerate() {
            let slipped = || slip::find(name.as_bytes(), word.as_bytes()).filter(|_| self.forgives_slips);
            if let Some(run) = last_run(name.as_bytes(), word.as_bytes()).or_else(slipped) {
                let inside = name.char_indices().enumerate().filter(|(_, (at, _))| run.contains(at));
                indices.extend(inside.map(|(index, _)| index));
            } else if (op.holds | op.with_slip) & bit(index) == 0 && name.len() <= MAX_SCORED_BYTES {
                indices.extend(SCORER.with(|scorer| scorer.fuzzy_indices(name, word)).into_iter().flat_map(|at| at.1));
            }
        }
        indices.sort_unstable();
        indices.dedup();
        indices
    }
}

impl WordMatch {
    fn of_run(tier: Tier, name: &[u8], run: Range<usize>, starts_op: bool) -> Self {
        let fit = match (run.start.checked_sub(1).map(|before| name[before]), name.get(run.end)) {
            (None | Some(b'/'), None | Some(b'/')) => Fit::WholePart,
            _ if starts_word(name, run.start) => Fit::WordStart,
            _ => Fit::MidWord,
        };
        match is_in_last_part(name, run.end - 1) {
            false if starts_op => Self::of_op(tier, true),
            in_last_part => {
                Self { tier, looseness: fit as usize, in_last_part, is_whole_name: run.len() == name.len() }
            }
        }
    }

    fn of_op(tier: Tier, starts_op: bool) -> Self {
        Self { tier, looseness: Fit::OpOnly as usize, in_last_part: starts_op, is_whole_name: false }
    }

    fn of_spread(name: &[u8], word: &[u8], spread: Range<usize>) -> Self {
        // A word with a slash is meant to start in a scope.
        let in_last_part = is_in_last_part(name, if word.contains(&b'/') { spread.end - 1 } else { spread.start });
        Self { tier: Tier::Scattered, looseness: spread.len() - word.len(), in_last_part, is_whole_name: false }
    }
}

/// Words past the first sixteen match no op.
fn bit(index: usize) -> u16 {
    1u16.checked_shl(index as u32).unwrap_or(0)
}

fn is_in_last_part(name: &[u8], at: usize) -> bool {
    !name[at..].contains(&b'/')
}

/// The shortest stretch with the word's letters in order that ends as late as possible. Names are searched from
/// their end, where a match counts most.
fn last_spread(name: &[u8], word: &[u8]) -> Option<Range<usize>> {
    let (&last, mut wanted) = word.split_last()?;
    let end = memchr::memrchr2(last, last.to_ascii_uppercase(), name)?;
    let mut start = end;
    while let Some((&letter, rest)) = wanted.split_last() {
        start = match name[..start].last()?.to_ascii_lowercase() == letter {
            true => start - 1,
            false => memchr::memrchr2(letter, letter.to_ascii_uppercase(), &name[..start])?,
        };
        wanted = rest;
    }
    Some(start..end + 1)
}

/// Where the word's letters last stand side by side.
fn last_run(name: &[u8], word: &[u8]) -> Option<Range<usize>> {
    slip::places(name, word).next().map(|start| start..start + word.len())
}
