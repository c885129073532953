//! What the user asks of a new checkpoint.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use regex::Regex;

use crate::error::{Error, Result};
use crate::model::{Model, OBJECT_KEY_SUFFIX};
use crate::rewrite::CommandLine;
use crate::text::path_operand;

/// The steps apply in the order of the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub ema: bool,
    pub drop_optimizer: bool,
    /// Patterns for [`matcher`].
    pub drops: Vec<String>,
    pub renames: Vec<KeyRename>,
    /// A model whose keys the result should have.
    pub match_graph: Option<PathBuf>,
}

impl Request {
    pub fn command_line(&self, model: &Model, target: &Path) -> String {
        CommandLine::new("resave", model, true)
            .flag("--ema", self.ema)
            .flag("--drop-optimizer", self.drop_optimizer)
            .each("--drop", &self.drops)
            .each("--rename", self.renames.iter().map(|KeyRename { old, new }| format!("{old}={new}")))
            .each("--match", self.match_graph.as_deref().map(path_operand))
            .writing(target)
    }
}

/// `old=new`, where `old` is a key, or a scope if it ends in `/`. The scope of every key is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyRename {
    pub old: String,
    pub new: String,
}

impl FromStr for KeyRename {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (old, new) = text.split_once('=').ok_or_else(|| Error::new("write it as old=new, or old/=new/"))?;
        let [old, mut new] = [old, new].map(|name| if name.trim() == "/" { "" } else { name.trim() }.to_owned());
        let is_scope = old.is_empty() || old.ends_with('/');
        match (is_scope, new.is_empty() || new.ends_with('/')) {
            (true, false) => new.push('/'),
            (false, true) => return Err(Error::new(format!("a key needs a whole name; a scope is written {old}/"))),
            _ => {}
        }
        Ok(Self { old, new })
    }
}

impl KeyRename {
    pub fn is_scope(&self) -> bool {
        self.old.is_empty() || self.old.ends_with('/')
    }

    /// A key may be named as Python prints a variable, with `:0`, and an object's key without its long ending.
    pub fn apply(&self, key: &str) -> Option<String> {
        let bare = |name| str::strip_suffix(name, ":0").unwrap_or(name);
        match key.strip_prefix(&self.old) {
            Some(rest) if self.is_scope() || rest.is_empty() => Some(format!("{}{rest}", self.new)),
            Some(OBJECT_KEY_SUFFIX) => {
                Some(self.new.trim_end_matches(OBJECT_KEY_SUFFIX).to_owned() + OBJECT_KEY_SUFFIX)
            }
            _ => (bare(&self.old) == key).then(|| bare(&self.new).to_owned()),
        }
    }
}

/// Matches a whole key, or a scope with all that is under it. `*` stands for any text, and `?` for one character.
pub fn matcher(pattern: &str) -> Result<Regex> {
    let glob = regex::escape(pattern.trim()).replace(r"\*", ".*").replace(r"\?", ".");
    let rest = if glob.ends_with('/') { "" } else { "(/|$)" };
    Regex::new(&format!("(?s)^{glob}{rest}")).map_err(|_| Error::over_limit("the pattern is too long"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_takes_a_key_or_a_scope() {
        let renamed = |rule: &str, key: &str| rule.parse::<KeyRename>().unwrap().apply(key);
        assert_eq!([renamed("a=b", "a"), renamed("a:0=b:0", "a")].map(Option::unwrap), ["b", "b"]);
        assert_eq!([renamed("a=b", "a/w"), renamed("a/=b/", "ab/w")], [None, None]);
        let scoped = [renamed("a/=b", "a/w"), renamed("a/=", "a/w"), renamed("/=n/", "a/w"), renamed("=n", "a/w")];
        assert_eq!(scoped.map(Option::unwrap), ["b/w", "w", "n/a/w", "n/a/w"]);
        assert_eq!(renamed("a=b", &format!("a{OBJECT_KEY_SUFFIX}")).unwrap(), format!("b{OBJECT_KEY_SUFFIX}"));
        assert!("a=".parse::<KeyRename>().is_err() && "a".parse::<KeyRename>().is_err());
    }

    #[test]
    fn a_pattern_matches_whole_parts_of_a_key() {
        let matched =
            |pattern| ["fc", "fc/w", "fc/w/Adam_1", "fc2/w"].map(|key| matcher(pattern).unwrap().is_match(key));
        assert_eq!(matched("fc"), [true, true, true, false]);
        assert_eq!(matched("fc/"), [false, true, true, false]);
        assert_eq!(matched("*Adam*"), [false, false, true, false]);
        assert_eq!(matched("fc?/w"), [false, false, false, true]);
        assert_eq!(matched("f."), [false; 4]);
    }
}
