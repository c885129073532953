//! JSON as Python writes it and as editors save it.

use std::path::{Component, Path};

use serde_json::Value;

use super::budget::Budget;
use super::{measure, text};
use crate::error::{Error, Result};
use crate::limits::MAX_CONFIG_BYTES;
use crate::source::Member;
use crate::text::byte_size;

/// A file that is JSON as a whole, in any encoding that has a byte order mark.
pub fn file(bytes: &[u8], budget: &Budget) -> Result<Value> {
    if bytes.len() as u64 > MAX_CONFIG_BYTES {
        return Err(Error::over_limit(format!("its JSON is past the limit of {}", byte_size(MAX_CONFIG_BYTES)))
            .advise("Open the model that it was converted from."));
    }
    measure::json(bytes, budget)?;
    parse(&text::encoding::decode(bytes).0).map_err(|error| match error.is_eof() {
        true => Error::damaged(format!("its JSON is cut short at line {}, column {}", error.line(), error.column())),
        false => Error::damaged(format!("its JSON is damaged: {error}"))
            .advise("Correct the text there, or export the model again."),
    })
}

/// The file that a JSON file names. A model cannot have tftui read anything outside its own folder.
pub fn file_named_by(json: &Member, name: &str) -> Result<Member> {
    let parts = || Path::new(name).components().filter(|part| *part != Component::CurDir);
    if name.contains("://") || parts().any(|part| !matches!(part, Component::Normal(_))) {
        return Err(Error::not_permitted(format!("the shard {name} lies outside the model's folder"))
            .advise("Copy it beside the JSON file, and put its plain name there."));
    }
    Ok(parts().fold(json.folder(), |folder, part| folder.join(part)))
}

/// `NaN` and `Infinity`, which Python writes and JSON lacks, become strings. The parser bounds the depth.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&quote_non_finite(&String::from_utf8_lossy(bytes))))
}

fn quote_non_finite(text: &str) -> String {
    let (mut quoted, mut rest) = (String::with_capacity(text.len()), text);
    let (mut in_string, mut escaped) = (false, false);
    while let Some(letter) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| !in_string && rest.starts_with(word));
        match word {
            Some(word) => quoted.extend(["\"", word, "\""]),
            None => quoted.push(letter),
        }
        (in_string, escaped) = (in_string != (letter == '"' && !escaped), letter == '\\' && !escaped);
        rest = &rest[word.map_or(letter.len_utf8(), str::len)..];
    }
    quoted
}
