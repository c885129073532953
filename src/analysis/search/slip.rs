//! Finding a word that was typed with one slip: a letter missing, added or replaced, or two letters swapped.
//!
//! One slip leaves the letters before the middle one intact, or those after it. So the word can only start near one of
//! those two halves. From each such place it is compared with the text up to the first difference, where the slip must
//! lie, and the rest must agree once that is undone. `sofmtax` has the halves `sof` and `tax`. It parts from `softmax`
//! after `sof`, and agrees on `ax` when the next two letters are swapped.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::memmem::Finder;

/// A shorter word is one slip away from too many others.
pub const SHORTEST_WORD: usize = 4;
/// From this length on, a word is distinctive enough to be looked for inside other words.
pub const DISTINCTIVE_WORD: usize = 6;

/// Quickly rules out the names that have neither half of a word, which nearly all do.
pub struct Sieve<'a> {
    halves: [Finder<'a>; 2],
    lowered: Vec<u8>,
}

impl<'a> Sieve<'a> {
    /// `None` for a word that is too short to have a slip.
    pub fn new(word: &'a [u8]) -> Option<Self> {
        (word.len() >= SHORTEST_WORD).then(|| Self { halves: halves(word).map(Finder::new), lowered: Vec::new() })
    }

    pub fn passes(&mut self, name: &str) -> bool {
        self.lowered.clear();
        self.lowered.extend(name.as_bytes().iter().map(u8::to_ascii_lowercase));
        self.halves.iter().any(|half| half.find(&self.lowered).is_some())
    }
}

fn halves(word: &[u8]) -> [&[u8]; 2] {
    [&word[..word.len() / 2], &word[word.len() / 2 + 1..]]
}

/// The last stretch of `text` that is `word` but for one slip. `word` is in lower case.
pub fn find(text: &[u8], word: &[u8]) -> Option<Range<usize>> {
    if word.len() < SHORTEST_WORD {
        return None;
    }
    let [head, tail] = halves(word);
    let middle = head.len();
    let before_tail = |at: usize| (middle..middle + 3).filter_map(move |distance| at.checked_sub(distance));
    let starts = places(text, head).chain(places(text, tail).flat_map(before_tail));
    let allowed = starts.filter(|&at| word.len() >= DISTINCTIVE_WORD || starts_word(text, at));
    let stretches = allowed.filter_map(|at| Some(at..at + length_at_start(&text[at..], word)?));
    // A slip in the first letter can be read in several ways, of which the one that starts a word is meant.
    let is_word = |at: usize| text[at].is_ascii_alphanumeric() && starts_word(text, at);
    stretches.max_by_key(|stretch| (stretch.end, is_word(stretch.start), stretch.len()))
}

/// Where `part` starts in `text`, in any case, from the last place to the first. `part` is in lower case.
pub fn places<'a>(text: &'a [u8], part: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let starts = &text[..(text.len() + 1).saturating_sub(part.len())];
    let firsts = memchr::memrchr2_iter(part[0], part[0].to_ascii_uppercase(), starts);
    firsts.filter(move |&at| text[at..at + part.len()].eq_ignore_ascii_case(part))
}

/// How much of the start of `text` is `word` but for at most one slip. Of several readings, it is the longest
/// that stays within a word of the text.
pub fn length_at_start(text: &[u8], word: &[u8]) -> Option<usize> {
    let same = text.iter().zip(word).take_while(|(letter, wanted)| letter.to_ascii_lowercase() == **wanted).count();
    let (text_rest, word_rest) = (&text[same..], &word[same..]);
    if word_rest.is_empty() {
        return Some(same);
    }
    let agree_after = |in_text: usize, in_word: usize| {
        let wanted = word_rest.get(in_word..)?;
        let found = text_rest.get(in_text..in_text + wanted.len())?;
        found.eq_ignore_ascii_case(wanted).then_some(same + in_text + wanted.len())
    };
    let is_swapped = matches!((text_rest, word_rest), ([a, b, ..], [c, d, ..])
        if a.eq_ignore_ascii_case(d) && b.eq_ignore_ascii_case(c));
    let (missing, replaced, added) = (agree_after(1, 0), agree_after(1, 1), agree_after(0, 1));
    let swapped = agree_after(2, 2).filter(|_| is_swapped);
    let signs = |length: usize| text[same..length].iter().filter(|letter| !letter.is_ascii_alphanumeric()).count();
    [missing, swapped, replaced, added].into_iter().flatten().max_by_key(|&length| (Reverse(signs(length)), length))
}

/// Whether a word of a name starts here: after a sign or a digit, or with a capital.
pub fn starts_word(name: &[u8], at: usize) -> bool {
    at == 0 || !name[at - 1].is_ascii_alphabetic() || name[at].is_ascii_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(text: &'a str, word: &str) -> Option<&'a str> {
        find(text.as_bytes(), word.as_bytes()).map(|stretch| &text[stretch])
    }

    #[test]
    fn each_kind_of_slip_is_forgiven_anywhere_in_the_word() {
        for word in ["sofmtax", "osftmax", "softmxa", "sofftmax", "softmaxx", "sotfmax", "qoftmax", "softmaq", "sftmax"]
        {
            assert_eq!(found("head/Softmax/x", word), Some("Softmax"), "{word}");
            let mut sieve = Sieve::new(word.as_bytes()).unwrap();
            assert!(sieve.passes("head/Softmax/x") && !sieve.passes("head/Relu"), "{word}");
        }
    }

    #[test]
    fn two_slips_and_short_words_are_not() {
        assert_eq!([found("Softmax", "sofmtxa"), found("Add", "adx"), found("", "softmax")], [None; 3]);
        assert_eq!([found("a/Relu", "rleu"), found("a/prelu", "relx")], [Some("Relu"), None]);
    }
}
