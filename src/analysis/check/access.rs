//! Ops with which a model reaches outside itself: files, the network and Python.

use std::collections::BTreeMap;

use super::finding::Finding;
use super::reach::{Reached, signature_outputs};
use crate::analysis::Analysis;
use crate::model::{Graph, MAIN, Node};
use crate::ops::Trait;
use crate::text::counted;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Python,
    Network,
    Writes,
    Reads,
}

/// One warning for each op.
pub(super) fn check(analysis: &Analysis, findings: &mut Vec<Finding>) {
    let model = analysis.model();
    let has_assets = model.meta.as_ref().is_some_and(|meta| !meta.assets.is_empty());
    let (mut groups, mut in_use) = (BTreeMap::new(), None);
    for node in model.graphs().iter().flat_map(Graph::listed_nodes) {
        let Some(access) = access_of(node) else { continue };
        // Nearly every model has a saver, which runs only when asked to, and reads its own assets.
        let is_routine = match node.is_any(&[Trait::Saves, Trait::Restores]) {
            true => !in_use.get_or_insert_with(|| run_by_users(analysis)).has(node),
            false => has_assets && node.is(Trait::FillsTableFromOutside),
        };
        if !is_routine {
            groups.entry((access, node.op())).or_insert((node, 0)).1 += 1;
        }
    }
    findings.extend(groups.into_iter().map(|((access, op), (first, count))| {
        let (kind, what) = match access {
            Access::Python => ("python_op", "calls a Python function that is not in the file, so it cannot be run"),
            Access::Network => ("network_op", "uses the network. Run the model only if you trust its source."),
            Access::Writes => ("file_op", "writes to files. Run the model only if you trust its source."),
            Access::Reads => ("file_op", "reads files on the machine that runs it"),
        };
        Finding::warning(kind, format!("{op} ({}) {what}", counted(count, "node"))).at(first)
    }));
}

/// What loading the model and asking for its outputs runs.
fn run_by_users(analysis: &Analysis) -> Reached {
    let model = analysis.model();
    let detected = analysis.interface().outputs.iter().map(|end| end.tensor.node).filter(|node| node.graph == MAIN);
    Reached::from(model, detected.map(|node| node.node).chain(signature_outputs(model)).chain(model.init_ops()))
}

fn access_of(node: Node<'_>) -> Option<Access> {
    match () {
        () if node.is(Trait::RunsPython) => Some(Access::Python),
        () if node.is(Trait::UsesNetwork) => Some(Access::Network),
        () if node.is_any(&[Trait::WritesFiles, Trait::Saves]) => Some(Access::Writes),
        () if node.is_any(&[Trait::ReadsFiles, Trait::Restores]) => Some(Access::Reads),
        () => access_by_attribute(node),
    }
}

/// Printing and debugging ops send their tensors wherever an attribute says, and a sampler may name a vocabulary.
fn access_by_attribute(node: Node<'_>) -> Option<Access> {
    node.op_def()?.attr.iter().find_map(|attr| {
        let name = attr.name.as_str();
        match name {
            "output_stream" => node.attr_text(name)?.starts_with("file://").then_some(Access::Writes),
            "vocab_file" => (!node.attr_text(name)?.is_empty()).then_some(Access::Reads),
            "debug_urls" => {
                let urls = node.attr_list(name)?.s;
                urls.iter().map(|url| if url.starts_with(b"grpc://") { Access::Network } else { Access::Writes }).min()
            }
            _ => None,
        }
    })
}
