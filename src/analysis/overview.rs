//! The labelled facts that introduce a model.

use super::parameters::Parameters;
use crate::model::Model;
use crate::ops::Dialect;
use crate::text::{byte_size, compact, first_few, grouped};

/// Parameters are left out until they have been counted.
pub fn facts(model: &Model, parameters: Option<&Parameters>) -> Vec<(&'static str, String)> {
    let origin = &model.origin;
    let mut facts = vec![("File", origin.path.display().to_string()), ("Format", origin.describe())];
    facts.extend(origin.checkpoint.iter().map(|prefix| ("Checkpoint", prefix.display().to_string())));
    facts.extend(origin.facts.iter().cloned());
    if model.dialect() == Dialect::TensorFlow {
        facts.push(("Producer", format!("GraphDef version {}", model.main().producer())));
    }
    if let Some(meta) = model.meta.as_ref().filter(|meta| !meta.tags.is_empty() || meta.tag_sets.len() > 1) {
        let others: Vec<_> = meta
            .tag_sets
            .iter()
            .filter(|tags| **tags != meta.tags)
            .map(|tags| format!("--tags '{}'", tags.join(",")))
            .collect();
        let also =
            if others.is_empty() { String::new() } else { format!("  (also {})", first_few(&others, others.len())) };
        facts.push(("Tags", meta.tags.join(", ") + &also));
    }
    let function_nodes: usize = model.functions().iter().map(|graph| graph.listed_nodes().len()).sum();
    match model.main().listed_nodes().len() {
        0 if !model.weights.is_empty() => facts.push(("Tensors", grouped(model.weights.len() as u64))),
        nodes => facts.push(("Nodes", grouped(nodes as u64))),
    }
    if !model.functions().is_empty() {
        let functions = grouped(model.functions().len() as u64);
        facts.push(("Functions", format!("{functions}, with {}", crate::text::counted(function_nodes, "node"))));
    }
    if model.dialect() != Dialect::TensorFlow && model.weights.is_empty() {
        facts.push(("Parameters", "none are stored".to_owned()));
    } else if let Some(&Parameters { count, bytes, .. }) = parameters {
        let rounded = if count < 1000 { String::new() } else { format!("{}, ", compact(count)) };
        facts.push(("Parameters", format!("{} ({rounded}{})", grouped(count), byte_size(bytes))));
    }
    facts
}
