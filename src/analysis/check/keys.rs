//! Explaining "key not found": what the checkpoint has in place of each key, and the command that renames them.

use hashbrown::HashMap;

use super::finding::Finding;
use crate::analysis::Analysis;
use crate::analysis::renaming::{Key, Renaming};
use crate::model::Origin;
use crate::text::{counted, path_operand, shell_word};

/// Adds to those of `findings` that are about a missing key.
pub(super) fn explain(analysis: &Analysis, findings: &mut Vec<Finding>) {
    let is_missing = |finding: &Finding| finding.kind == "missing_value";
    let model = analysis.model();
    if !findings.iter().any(is_missing) {
        return;
    }
    let renaming = Renaming::new(Key::wanted_by(analysis), Key::stored_in(model));
    let by_name: HashMap<_, _> = renaming.missing.keys().map(|&at| (renaming.wanted[at].name.as_str(), at)).collect();
    for finding in findings.iter_mut().filter(|finding| is_missing(finding)) {
        let key = finding.node.and_then(|node| analysis.variables().get(node)).map(|variable| Key::of(model, variable));
        if let Some(clause) = key.and_then(|key| renaming.explain(*by_name.get(key.name.as_str())?)) {
            finding.message += &format!("; {clause}");
        }
    }
    let found = renaming.renamed().count();
    if found > 0 {
        let (missing, changes) = (counted(renaming.missing.len(), "missing key"), renaming.describe());
        let message = format!("the checkpoint has {found} of {missing} under other names: {changes}");
        findings.push(Finding::warning("renamed_keys", message));
        let advice = command(&model.origin).map(|command| format!("to rename them, run: {command}"));
        findings.extend(advice.map(|advice| Finding::warning("renamed_keys", advice)));
    }
}

fn command(origin: &Origin) -> Option<String> {
    let [checkpoint, graph] = [origin.checkpoint.as_ref()?, &origin.path].map(|path| shell_word(path_operand(path)));
    Some(format!("tftui resave {checkpoint} --match {graph} -o renamed/model.ckpt"))
}
