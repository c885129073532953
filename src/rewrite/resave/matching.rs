//! Giving keys the names that another graph restores them by.

use std::path::Path;

use hashbrown::HashMap;

use super::Resaved;
use crate::analysis::Analysis;
use crate::analysis::renaming::{Key, Renaming};
use crate::error::{Error, Result};
use crate::format::{self, OpenOptions};
use crate::model::Model;
use crate::text::counted;

/// How many of the keys that the graph still cannot restore get a warning each. The rest are counted.
const MOST_WARNINGS: usize = 10;

impl Resaved<'_> {
    pub(super) fn match_keys(&mut self, model: &Model, graph: &Path) -> Result<()> {
        let other = Analysis::new(format::open(graph, &OpenOptions::default())?);
        if let Some(reason) = &other.model().origin.partial {
            return Err(reason.clone().in_file(graph));
        }
        let wanted = Key::wanted_by(&other);
        if wanted.is_empty() {
            let advice = "Give a .meta file, a SavedModel, a GraphDef with variables, or another checkpoint.";
            return Err(Error::new("it restores nothing from a checkpoint").advise(advice).in_file(graph));
        }
        let mut known: HashMap<_, _> = Key::stored_in(model).into_iter().map(|key| (key.name.clone(), key)).collect();
        let stored =
            self.entries.iter().filter_map(|it| Some(Key { name: it.key.clone(), ..known.remove(it.stored_key)? }));
        let renaming = Renaming::new(wanted, stored.collect());
        let new_names: HashMap<_, _> = renaming.renamed().collect();
        for entry in &mut self.entries {
            new_names.get(entry.key.as_str()).inspect(|&&new| entry.key = new.to_owned());
        }
        self.report.notes.extend((!new_names.is_empty()).then(|| format!("to match: {}", renaming.describe())));

        let by_name: HashMap<_, _> = renaming
            .stored
            .iter()
            .map(|key| (new_names.get(key.name.as_str()).copied().unwrap_or(&key.name), key))
            .collect();
        let trouble = |(at, wanted): (usize, &Key)| match by_name.get(wanted.name.as_str()) {
            Some(stored) if wanted.takes(stored) => None,
            Some(stored) => {
                Some(format!("{} is {}, and the graph wants {}", wanted.name, stored.type_text(), wanted.type_text()))
            }
            None => {
                let instead = renaming.explain(at).map(|clause| format!("; {clause}")).unwrap_or_default();
                Some(format!("the result has no key {}{instead}", wanted.name))
            }
        };
        let mut troubles = renaming.wanted.iter().enumerate().filter_map(trouble);
        self.report.warnings.extend(troubles.by_ref().take(MOST_WARNINGS));
        let rest = Some(troubles.count()).filter(|&count| count > 0);
        self.report
            .warnings
            .extend(rest.map(|count| format!("and {}, which `tftui check` lists", counted(count, "more key"))));
        self.matched = Some(other.model().origin.clone());
        Ok(())
    }
}
