//! Fitting a name into a few columns without losing what was searched for, or what tells it from its neighbours.
//!
//! Characters are given room in order of importance, and each run of hidden ones costs a column for its `…`. At 20
//! columns `encoder/layer_3/attention/query/kernel` first becomes `encode…/query/kernel`. If layer 4 is in the same
//! list, that could stand for either, so the place where they differ is kept and it is tried again:
//! `e…layer_3…ery/kernel`.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::text::{escape, most_columns};

/// Each round tells the name from one more kind of neighbour.
const MOST_ROUNDS: usize = 4;
/// How far a word is followed on each side of a character that has to be shown.
const WORD_REACH: usize = 8;
/// Wanted characters in more runs than this are scattered.
const FEW_RUNS: usize = 2;
/// A shorter run means nothing without its word.
const READABLE_RUN: usize = 3;

/// Each character to show, with its index in `name`, or `None` for an ellipsis. `name` is escaped already, `wanted` are
/// indices of characters to keep in sight, and `neighbours` are the other names in the list.
pub fn shortened(name: &str, width: usize, wanted: &[usize], neighbours: &[&str]) -> Vec<(char, Option<usize>)> {
    if name.width() <= width {
        return name.chars().enumerate().map(|(index, letter)| (letter, Some(index))).collect();
    }
    if width == 0 {
        return Vec::new();
    }
    let letters: Vec<char> = name.chars().collect();
    let neighbours: Vec<_> = neighbours.iter().map(|other| escape(other)).filter(|other| other != name).collect();
    let (wanted, mut telling) = (&readable(&letters, width, wanted), Vec::new());
    let mut cut = Cut::new(&letters, width, wanted, &telling);
    for _ in 0..MOST_ROUNDS {
        let pattern: String = cut.visible().map(|shown| shown.0).collect();
        let Some(twin) = neighbours.iter().find(|other| could_stand_for(&pattern, other)) else { break };
        telling.push(cut.hidden_difference(twin));
        cut = Cut::new(&letters, width, wanted, &telling);
    }
    cut.visible().collect()
}

/// Scattered letters would each take a piece and an ellipsis, as in `l…a…b…e`. So they are kept with their words, from
/// the last one back, for as long as these take no more than two thirds of the room.
fn readable(letters: &[char], width: usize, wanted: &[usize]) -> Vec<usize> {
    let runs: Vec<_> = wanted.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect();
    if runs.len() <= FEW_RUNS || runs.iter().all(|run| run.len() >= READABLE_RUN) {
        return wanted.to_vec();
    }
    let in_word = |at: &usize| letters.get(*at).is_some_and(|letter| letter.is_alphanumeric());
    let (mut kept, mut room) = (Vec::<usize>::new(), width * 2 / 3);
    for run in runs.into_iter().rev() {
        let start = (0..run.start).rev().take(WORD_REACH).take_while(in_word).last().unwrap_or(run.start);
        let end = run.end + (run.end..).take(WORD_REACH).take_while(in_word).count();
        let fresh = start..end.min(kept.last().copied().unwrap_or(end));
        let cost = if fresh.is_empty() { 0 } else { fresh.len() + 1 };
        if cost > room && !kept.is_empty() {
            break;
        }
        room = room.saturating_sub(cost);
        kept.extend(fresh.rev());
    }
    kept.reverse();
    kept
}

/// As [`shortened`], as plain text, for a name that is not yet escaped.
pub fn shortened_among(name: &str, width: usize, neighbours: &[&str]) -> String {
    shortened(&escape(name), width, &[], neighbours).into_iter().map(|shown| shown.0).collect()
}

/// The rows around `row` whose names it should not be mistaken for.
pub fn neighbourhood(row: usize, count: usize) -> Range<usize> {
    const REACH: usize = 48;
    row.saturating_sub(REACH)..count.min(row + REACH)
}

/// Which characters of a name are shown.
struct Cut<'a> {
    letters: &'a [char],
    is_shown: Vec<bool>,
    room: usize,
}

impl<'a> Cut<'a> {
    fn new(letters: &'a [char], width: usize, wanted: &[usize], telling: &[usize]) -> Self {
        let mut cut = Self { letters, is_shown: vec![false; letters.len()], room: width - 1 };
        for &index in wanted.iter().rev().take(width / 2).chain(telling).chain(wanted.iter().rev()) {
            cut.show(index);
        }
        cut.show_while_room((0..letters.len()).rev().take(width / 4));
        for &index in telling.iter().chain(wanted.iter().rev()) {
            cut.show_word_around(index);
        }
        // The end of a name says the most.
        cut.show_while_room((0..letters.len()).take((width - 1) / 3).take(cut.room / 2));
        cut.show_while_room((0..letters.len()).rev());
        // A single hidden character takes no more room than its ellipsis.
        (1..letters.len()).for_each(|index| _ = cut.show(index));
        cut
    }

    /// False if there is no room for it.
    fn show(&mut self, index: usize) -> bool {
        if self.is_shown.get(index).is_none_or(|&is_shown| is_shown) {
            return true;
        }
        // It splits a hidden run in two, shortens one, or was the whole of one.
        let is_hidden = |at: Option<usize>| usize::from(at.and_then(|at| self.is_shown.get(at)) == Some(&false));
        let ellipses = is_hidden(index.checked_sub(1)) + is_hidden(Some(index + 1));
        let Some(left) = (self.room + 1).checked_sub(most_columns(self.letters[index]) + ellipses) else {
            return false;
        };
        (self.room, self.is_shown[index]) = (left, true);
        true
    }

    fn show_while_room(&mut self, mut indices: impl Iterator<Item = usize>) {
        let _ = indices.all(|index| self.show(index));
    }

    fn show_word_around(&mut self, index: usize) {
        let letters = self.letters;
        let in_word = move |at: &usize| letters.get(*at).is_some_and(|&letter| letter != '/');
        self.show_while_room((index + 1..).take(WORD_REACH).take_while(in_word));
        self.show_while_room((0..index).rev().take(WORD_REACH).take_while(in_word));
    }

    fn visible(&self) -> impl Iterator<Item = (char, Option<usize>)> {
        (0..self.letters.len()).filter_map(|index| match self.is_shown[index] {
            true => Some((self.letters[index], Some(index))),
            false => (index == 0 || self.is_shown[index - 1]).then_some(('…', None)),
        })
    }

    /// Where the name first parts from `other`, or else the next hidden place: one may be the other's start.
    fn hidden_difference(&self, other: &str) -> usize {
        let same = self.letters.iter().zip(other.chars()).take_while(|(ours, theirs)| **ours == *theirs).count();
        (same..self.letters.len()).find(|&index| !self.is_shown[index]).unwrap_or(same.saturating_sub(1))
    }
}

/// Whether `name` has the pieces of `pattern` in order, with anything in place of each ellipsis.
fn could_stand_for(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('…').unwrap_or(("", rest));
    let Some(mut between) = name.strip_prefix(start).and_then(|name| name.strip_suffix(end)) else { return false };
    middle.split('…').all(|piece| between.split_once(piece).map(|(_, after)| between = after).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_their_middle_stay_distinct() {
        let name = |(layer, part)| format!("bert/encoder/layer_{layer}/attention/self/{part}/dense/kernel/read");
        let names: Vec<_> =
            (0..12).flat_map(|layer| ["query", "key", "value"].map(|part| (layer, part))).map(name).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        for width in 16..50 {
            let mut shown: Vec<_> = names.iter().map(|name| shortened_among(name, width, &names)).collect();
            assert!(shown.iter().all(|name| name.width() <= width));
            shown.sort();
            shown.dedup();
            assert_eq!(shown.len(), names.len(), "{width}: {shown:#?}");
        }
    }

    #[test]
    fn scattered_letters_are_shown_in_whole_words() {
        let name = "loss/gradients/batch/embedding_lookup_grad/strided_slice";
        for width in 24..50 {
            let shown: String = shortened(name, width, &[0, 7, 15, 21, 31], &[]).iter().map(|shown| shown.0).collect();
            let pieces: Vec<_> = shown.split('…').collect();
            assert!(shown.width() <= width && shown.contains("lookup"), "{shown}");
            assert!(pieces[1..].iter().all(|piece| piece.len() >= READABLE_RUN), "{shown}");
        }
    }

    #[test]
    fn any_width_is_kept_to() {
        for width in 0..12 {
            assert!(shortened_among("日本語の名前/x\n", width, &["日本人の名前/x\n", ""]).width() <= width);
        }
    }
}
