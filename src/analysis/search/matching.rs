//! How well a name matches the words of a query. Every name gets a cheap rank; only the best few get a fuzzy score.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use crate::model::OBJECT_KEY_SUFFIX;

/// The scorer's cost is the product of the two lengths, so longer names go without.
const MAX_SCORED_BYTES: usize = 512;

thread_local! {
    static SCORER: SkimMatcherV2 = SkimMatcherV2::default().ignore_case();
}

/// Lower is better, field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Some word's letters are there, but not side by side. Such a match is often chance, whatever the node is for.
    scattered: bool,
    not_of_the_model: bool,
    outside_last_part: bool,
    /// For letters side by side, 0 if they are a whole part of the name, 1 if they start a word, else 2.
    /// For scattered ones, the size of the gaps between them.
    looseness: u8,
    length: u32,
}

/// `words` are in lower case. `None` unless the name has every word's letters in order.
pub fn rank(name: &str, words: &[String], of_the_model: bool) -> Option<Rank> {
    // The last part of an object checkpoint's key that says anything comes before its ending.
    let of_path = name.strip_suffix(OBJECT_KEY_SUFFIX).and_then(|path| rank_as_is(path, words, of_the_model));
    rank_as_is(name, words, of_the_model).map(|whole| of_path.map_or(whole, |of_path| of_path.min(whole)))
}

fn rank_as_is(name: &str, words: &[String], of_the_model: bool) -> Option<Rank> {
    let name = name.as_bytes();
    let mut rank = Rank { not_of_the_model: !of_the_model, outside_last_part: !words.is_empty(), ..Rank::default() };
    for word in words.iter().map(String::as_bytes) {
        let spread = last_spread(name, word)?;
        let run = if spread.len() == word.len() { Some(spread.start) } else { last_run(&name[..spread.end], word) };
        let (start, looseness) = match run {
            Some(start) => (start + word.len() - 1, looseness_of_run(name, start, start + word.len())),
            None => (
                spread.start + word.iter().rposition(|&byte| byte == b'/').map_or(0, |_| spread.len() - 1),
                spread.len() - word.len(),
            ),
        };
        rank.scattered |= run.is_none();
        rank.outside_last_part &= name[start..].contains(&b'/');
        rank.looseness = rank.looseness.saturating_add(looseness.try_into().unwrap_or(u8::MAX));
        rank.length = name.len() as u32;
    }
    Some(rank)
}

impl Rank {
    /// A sort key in which the fuzzy score, which likes the starts of words, replaces the gaps of a scattered match.
    pub fn refined(self, name: &str, words: &[String]) -> (Self, i64, u32) {
        if !self.scattered {
            return (self, 0, 0);
        }
        let score = |word: &String| SCORER.with(|scorer| scorer.fuzzy_match(name, word)).unwrap_or(0);
        let total: i64 = if name.len() > MAX_SCORED_BYTES { 0 } else { words.iter().map(score).sum() };
        (Self { looseness: 0, length: 0, ..self }, -total, self.length)
    }
}

/// The shortest stretch with the word's letters in order that ends as late as possible. Names are searched from
/// their end, where a match counts most.
fn last_spread(name: &[u8], word: &[u8]) -> Option<std::ops::Range<usize>> {
    let (&last, mut wanted) = word.split_last()?;
    let end = memchr::memrchr2(last, last.to_ascii_uppercase(), name)?;
    let mut start = end;
    while let Some((&letter, rest)) = wanted.split_last() {
        start = name[..start].iter().rposition(|byte| byte.to_ascii_lowercase() == letter)?;
        wanted = rest;
    }
    Some(start..end + 1)
}

/// Where the word last stands whole.
fn last_run(name: &[u8], word: &[u8]) -> Option<usize> {
    name.windows(word.len())
        .rposition(|window| window[0].to_ascii_lowercase() == word[0] && window.eq_ignore_ascii_case(word))
}

fn looseness_of_run(name: &[u8], start: usize, end: usize) -> usize {
    match (start.checked_sub(1).map(|before| name[before]), name.get(end)) {
        (None | Some(b'/'), None | Some(b'/')) => 0,
        (Some(before), _) if before.is_ascii_alphabetic() && !name[start].is_ascii_uppercase() => 2,
        _ => 1,
    }
}

pub fn highlights(name: &str, words: &[String]) -> Vec<usize> {
    let of_word = |word: &String| match last_run(name.as_bytes(), word.as_bytes()) {
        Some(start) => (name.char_indices().enumerate())
            .filter(|(_, (at, _))| (start..start + word.len()).contains(at))
            .map(|(index, _)| index)
            .collect(),
        None if name.len() > MAX_SCORED_BYTES => Vec::new(),
        None => SCORER.with(|scorer| scorer.fuzzy_indices(name, word)).map(|found| found.1).unwrap_or_default(),
    };
    let mut indices: Vec<usize> = words.iter().flat_map(of_word).collect();
    indices.sort_unstable();
    indices.dedup();
    indices
}
