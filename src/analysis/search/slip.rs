//! Finding a word that was typed with one slip: a letter missing, added or replaced, or two letters swapped.
//!
//! From each place where it may start, the word is compared with the text up to the first difference. One slip can
//! only lie there, so the rest must agree once that slip is undone. `sofmtax` and `softmax` part after `sof`, and
//! agree on `ax` when the next two letters are swapped.

use std::cmp::Reverse;
use std::ops::Range;

/// A shorter word is one slip away from too many others.
pub const SHORTEST_WORD: usize = 4;
/// From this length on, a word is distinctive enough to be looked for inside other words.
pub const DISTINCTIVE_WORD: usize = 6;

/// The last stretch of `text` that is `word` but for one slip. `word` is in lower case.
pub fn find(text: &[u8], word: &[u8]) -> Option<Range<usize>> {
    if word.len() < SHORTEST_WORD {
        return None;
    }
    let letter = |at: usize| text[at].to_ascii_lowercase();
    // Wherever the slip is, one of the first two letters agrees with the word's or with its neighbour.
    let may_start = |&at: &usize| letter(at) == word[0] || letter(at) == word[1] || letter(at + 1) == word[1];
    let starts = (0..=text.len().checked_sub(word.len() - 1)?).rev().filter(may_start);
    let mut found = starts
        .filter(|&at| word.len() >= DISTINCTIVE_WORD || starts_word(text, at))
        .filter_map(|at| Some(at..at + length_at_start(&text[at..], word)?));
    // A slip in the first letters also matches from the next ones, so the stretch is taken back to where a word starts.
    let mut stretch = found.next()?;
    while !starts_word(text, stretch.start)
        && let Some(earlier) = found.next().filter(|earlier| earlier.start + 2 >= stretch.start)
    {
        stretch = earlier;
    }
    Some(stretch)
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
        }
    }

    #[test]
    fn two_slips_and_short_words_are_not() {
        assert_eq!([found("Softmax", "sofmtxa"), found("Add", "adx"), found("", "softmax")], [None; 3]);
        assert_eq!([found("a/Relu", "rleu"), found("a/prelu", "relx")], [Some("Relu"), None]);
    }
}
