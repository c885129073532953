//! Picking the names out of pasted text: an error message, a line of code, a tensor as Python prints it.

use crate::model::Reference;
use crate::sorting::Arrange;

const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];
/// Each is looked up in every graph, and a message names its node early.
const MOST_NAMES: usize = 48;
/// Nobody types more words than this to find one name.
const MOST_TYPED_WORDS: usize = 4;

/// Whether the text is a sentence or code, rather than a few words to match.
pub fn is_message(text: &str) -> bool {
    text.split_whitespace().count() > MOST_TYPED_WORDS || text.contains(['(', '[', '{', '<', '=']) || {
        let is_quoted = text.starts_with(QUOTES) && text.trim_end_matches(',').ends_with(QUOTES);
        text.contains(QUOTES) && !is_quoted
    }
}

/// What the text marks as a name: after the word "node", between quotes, or with a port. The surest come first.
pub fn marked_names(text: &str) -> Vec<&str> {
    let tokens: Vec<_> = tokens(text).collect();
    let introduces = |token: &str| token.eq_ignore_ascii_case("node") && is_message(text);
    let after_node = tokens.windows(2).filter(|pair| introduces(pair[0])).map(|pair| pair[1]);
    let ported = tokens.iter().copied().filter(|token| Reference::parse(token).port.is_some() && !is_path(token));
    let (braced, quoted) = (text.split("{{node ").skip(1).filter_map(|rest| rest.split("}}").next()), quoted(text));
    braced.chain(quoted).chain(ported).chain(after_node).filter(|name| !name.is_empty()).take(MOST_NAMES).collect()
}

/// Every word that could be a name, those with a scope first, and then the longest.
pub fn possible_names(text: &str) -> Vec<&str> {
    let mut names: Vec<_> = tokens(text).filter(|token| !is_path(token)).collect();
    names.arrange_by_key(|name| (!name.contains('/'), std::cmp::Reverse(name.len())));
    names.truncate(MOST_NAMES);
    names
}

pub fn unquoted(word: &str) -> &str {
    word.trim_matches(|letter| QUOTES.contains(&letter) || letter == ',')
}

/// The apostrophe of `doesn't` opens no quotation.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let opens = |&(at, quote): &(usize, &str)| {
            quote != "'" || !rest[..at].ends_with(char::is_alphanumeric) || rest[..at].ends_with(" b")
        };
        let (start, quote) = rest.match_indices(QUOTES).find(opens)?;
        let (inside, after) = rest[start + quote.len()..].split_once(QUOTES)?;
        // A quoted sentence may quote a name in turn, so the quote that ended it may be the one that opens the name.
        let is_sentence = inside.ends_with(' ');
        rest = if is_sentence { &rest[start + quote.len() + inside.len()..] } else { after };
        Some(if is_sentence { "" } else { inside.trim_end_matches('\\') })
    })
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |letter: char| letter.is_alphanumeric() || "_./:^-;".contains(letter);
    let tokens = text.split(move |letter| !is_name(letter));
    tokens.map(|token| token.trim_end_matches(['.', ':', ';'])).filter(|token| !token.is_empty())
}

/// A device such as `/gpu:0`, or a place in a traceback.
fn is_path(token: &str) -> bool {
    token.starts_with(['/', '.']) || token.contains(".py:") || token.contains(".cc:")
}
