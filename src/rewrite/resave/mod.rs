//! Making a V2 checkpoint from another: with keys renamed or dropped, or with averages in place of weights.

mod matching;
mod objects;
mod report;
mod request;
mod write;

use hashbrown::{HashMap, HashSet};

pub use report::{Renamed, Report};
pub use request::{KeyRename, Request};
pub use write::{check_prefix, index_file};

use crate::analysis::Analysis;
use crate::analysis::parameters::stored_tensors;
use crate::error::{Error, Hint, Result};
use crate::format::checkpoint::OBJECT_GRAPH_KEY;
use crate::model::{Model, Origin, WeightKind, WeightSource};
use crate::ops::Trait;
use crate::tensor::Tensor;
use crate::text::shell_word;

/// A checkpoint that is ready to be written. No value has been read, except for an object graph.
pub struct Resaved<'a> {
    pub report: Report,
    origin: &'a Origin,
    /// That of the graph whose keys were matched. Its files are input too.
    matched: Option<Origin>,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    stored_key: &'a str,
    key: String,
    tensor: Tensor,
}

pub fn require_checkpoint(model: &Model) -> Result<()> {
    let origin = &model.origin;
    if let Some(fault) = origin.unreadable.first() {
        return Err(fault.clone());
    }
    let refusal = match model.weights.first().map(|weight| weight.source) {
        Some(WeightSource::Checkpoint) => return Ok(()),
        _ if model.main().has(Trait::Variable) => {
            Error::missing("no checkpoint was found for this graph").hint(Hint::NameCheckpoint)
        }
        _ => Error::unsupported(format!("this {} file has no checkpoint to save again", origin.format.title()))
            .advise("`tftui weights MODEL -o FILE.npz` saves the weights of any model."),
    };
    Err(refusal.in_file(&origin.path))
}

pub fn plan<'a>(analysis: &'a Analysis, request: &Request) -> Result<Resaved<'a>> {
    let model = analysis.model();
    require_checkpoint(model)?;
    let weights = if request.ema { &analysis.with_averages()?.model().weights } else { &model.weights };
    let entries =
        weights.iter().map(|it| Entry { stored_key: &it.name, key: it.name.clone(), tensor: it.tensor.clone() });
    let mut result =
        Resaved { report: Report::default(), origin: &model.origin, matched: None, entries: entries.collect() };

    let averages = analysis.averages().pairs().len();
    match request.ema {
        true => result.report.averaged = averages,
        false => result.report.notes.extend(super::averages::note(averages)),
    }
    if request.drop_optimizer {
        result.drop_optimizer(analysis, request.ema);
    }
    result.drop_matching(&request.drops, model)?;
    result.rename(&request.renames)?;
    if let Some(graph) = &request.match_graph {
        result.match_keys(model, graph)?;
    }
    result.require_sound_keys()?;
    result.update_objects(model)?;
    result.fill_in_report(model);
    Ok(result)
}

impl Resaved<'_> {
    /// Each key of the result, with the one that it had and its tensor.
    pub fn keys(&self) -> impl Iterator<Item = (&str, &str, &Tensor)> {
        self.entries.iter().map(|entry| (entry.key.as_str(), entry.stored_key, &entry.tensor))
    }

    /// Moving averages may be the best weights that there are, so they go only once they have been put in place.
    fn drop_optimizer(&mut self, analysis: &Analysis, drops_averages: bool) {
        let of_optimizer = |kind, source| (kind, source) == (WeightKind::Optimizer, WeightSource::Checkpoint);
        let state = stored_tensors(analysis).filter(|entry| of_optimizer(entry.kind, entry.source));
        let mut state: HashSet<String> = state.map(|entry| entry.name).collect();
        for (_, average) in analysis.averages().pairs() {
            let key = &analysis.model().weights[average].name;
            _ = if drops_averages { state.insert(key.clone()) } else { state.remove(key) };
        }
        self.report.notes.extend(state.is_empty().then(|| "the checkpoint holds no optimizer state".to_owned()));
        self.entries.retain(|entry| !state.contains(entry.stored_key));
    }

    fn drop_matching(&mut self, patterns: &[String], model: &Model) -> Result<()> {
        let keys = || model.weights.iter().map(|weight| weight.name.as_str());
        for pattern in patterns {
            let matcher = request::matcher(pattern)?;
            if !keys().any(|key| matcher.is_match(key)) {
                let error = Error::new(format!("no key matches {pattern}")).suggest(pattern, keys());
                let closest = error.advice.clone().unwrap_or_default();
                return Err(error.advise(format!("{closest} A pattern starts where a key does, and * is any text.")));
            }
            self.entries.retain(|entry| !matcher.is_match(entry.stored_key));
        }
        Ok(())
    }

    /// All at once, so that two keys may swap. Where several apply, the longest wins.
    fn rename(&mut self, renames: &[KeyRename]) -> Result<()> {
        // TensorFlow looks for the object graph under its own name, whatever scope the rest is in.
        let applied =
            |rename: &KeyRename, key| rename.apply(key).filter(|_| key != OBJECT_GRAPH_KEY || !rename.is_scope());
        let keys = || self.entries.iter().map(|entry| entry.stored_key);
        let mut targets = HashMap::new();
        for rename @ KeyRename { old, new } in renames {
            if targets.insert(old, new).is_some_and(|other| other != new) {
                return Err(Error::new(format!("{old} is given two new names")));
            }
            let scope = format!("{old}/");
            let mut under = keys().filter(|key| key.starts_with(&scope) && applied(rename, key).is_none());
            match (keys().any(|key| applied(rename, key).is_some()), under.next()) {
                (true, Some(slot)) if !renames.iter().any(|other| other.apply(slot).is_some()) => {
                    let flag = shell_word(format!("{scope}={new}/"));
                    self.report.notes.push(format!("{slot} keeps its name; --rename {flag} would move it too"));
                }
                (true, _) => {}
                (false, Some(_)) => {
                    return Err(Error::new(format!("no key is named {old}")).advise(format!("The scope is {scope}.")));
                }
                (false, None) => {
                    let what = if rename.is_scope() { "starts with" } else { "is named" };
                    return Err(Error::new(format!("no key {what} {old}")).suggest(old, keys()));
                }
            }
        }
        for entry in &mut self.entries {
            let fitting = renames.iter().filter_map(|it| Some((it.old.len(), applied(it, entry.stored_key)?)));
            entry.key = fitting.max().map_or_else(|| entry.stored_key.to_owned(), |longest| longest.1);
        }
        Ok(())
    }

    fn require_sound_keys(&self) -> Result<()> {
        let mut owners = HashMap::new();
        for Entry { stored_key, key, .. } in &self.entries {
            if stored_key.contains(char::REPLACEMENT_CHARACTER) {
                return Err(Error::unsupported(format!("the key {stored_key} is not UTF-8")).advise("Drop it."));
            }
            // The index keeps these for its header and for slices.
            if key.is_empty() || key.starts_with('\0') {
                return Err(Error::new(format!("{stored_key} would be left without a name")));
            }
            if let Some(other) = owners.insert(key, stored_key) {
                return Err(Error::new(format!("{other} and {stored_key} would both be named {key}"))
                    .advise("Drop one of them, or rename it too."));
            }
        }
        match self.entries.iter().any(|entry| entry.stored_key != OBJECT_GRAPH_KEY) {
            true => Ok(()),
            false => Err(Error::new("no key would be left").advise("Keep at least one tensor.")),
        }
    }

    fn update_objects(&mut self, model: &Model) -> Result<()> {
        let mut fates: objects::Fates<'_> = model.weights.iter().map(|weight| (weight.name.as_str(), None)).collect();
        fates.extend(self.entries.iter().map(|entry| (entry.stored_key, Some(entry.key.as_str()))));
        let Some(at) = self.entries.iter().position(|it| it.key == OBJECT_GRAPH_KEY && it.stored_key == it.key) else {
            if fates.contains_key(OBJECT_GRAPH_KEY) {
                let warning = "without its object graph, the result can be restored only by the names of its keys";
                self.report.warnings.push(warning.to_owned());
            }
            return Ok(());
        };
        if fates.iter().any(|(old, new)| Some(*old) != *new) {
            self.entries[at].tensor = objects::updated(&self.entries[at].tensor, &fates)?;
        }
        Ok(())
    }

    fn fill_in_report(&mut self, model: &Model) {
        let kept: HashSet<_> = self.entries.iter().map(|entry| entry.stored_key).collect();
        let dropped = model.weights.iter().filter(|weight| !kept.contains(weight.name.as_str()));
        let renamed = self.entries.iter().filter(|entry| entry.key != entry.stored_key);
        let report = &mut self.report;
        report.keys = self.entries.len();
        report.bytes = self.entries.iter().map(|entry| entry.tensor.byte_size()).fold(0, u64::saturating_add);
        report.dropped_bytes = dropped.clone().map(|weight| weight.tensor.byte_size()).fold(0, u64::saturating_add);
        report.dropped = dropped.map(|weight| weight.name.clone()).collect();
        report.renamed = renamed.map(|it| Renamed { old: it.stored_key.to_owned(), new: it.key.clone() }).collect();
    }
}
