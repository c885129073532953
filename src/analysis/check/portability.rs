//! What a model needs of the machine that loads it: ops, devices and leave to run its code.

use std::collections::BTreeMap;

use super::finding::Finding;
use crate::format::stock;
use crate::model::{Graph, Model, Node};
use crate::proto::ops;
use crate::text::counted;

/// For the formats that say which nodes carry code or need a custom runtime.
pub(super) fn check_declared(model: &Model, findings: &mut Vec<Finding>) {
    let nodes = || model.graphs().iter().flat_map(Graph::listed_nodes);
    findings.extend(nodes().filter(|node| node.carries_code()).map(|node| {
        let message = "it carries Python code, which runs with the model. Load the model only if you trust its source.";
        Finding::warning("embedded_code", message).at(node)
    }));
    for (op, (first, count)) in grouped(nodes().filter(|node| node.is_custom()).map(|node| (node.op(), node))) {
        let message = format!(
            "{op} ({}) is not a built-in operator, so the runtime needs it registered or a delegate that has it",
            counted(count, "node")
        );
        findings.push(Finding::warning("unknown_op", message).at(first));
    }
}

pub(super) fn check_ops_and_devices(model: &Model, findings: &mut Vec<Finding>) {
    let nodes = || model.graphs().iter().flat_map(Graph::listed_nodes);
    for (op, (first, count)) in grouped(nodes().map(|node| (node.op(), node))) {
        findings.extend(of_op(model, op, &counted(count, "node")).map(|finding| finding.at(first)));
    }
    let pinned = nodes().map(|node| (node.device(), node)).filter(|(device, _)| !is_everywhere(device));
    for (device, (first, count)) in grouped(pinned) {
        let message = format!(
            "{} pinned to {device}, which another machine may lack. Load the graph with clear_devices or soft \
             placement, or clear the pins with `tftui freeze`.",
            counted(count, "node")
        );
        findings.push(Finding::warning("device", message).at(first));
    }
}

/// For each key, its first node and how many have it.
fn grouped<'a, Key: Ord>(nodes: impl Iterator<Item = (Key, Node<'a>)>) -> BTreeMap<Key, (Node<'a>, usize)> {
    let mut groups = BTreeMap::new();
    nodes.for_each(|(key, node)| groups.entry(key).or_insert((node, 0)).1 += 1);
    groups
}

fn of_op(model: &Model, op: &str, nodes: &str) -> Option<Finding> {
    if model.function(op).is_some() {
        return None;
    }
    if op.is_empty() {
        return Some(Finding::error("unknown_op", format!("it has no op ({nodes} like it)")));
    }
    let Some(def) = ops::stock(op) else {
        if model.needs_converting() && stock::can_replace(op) {
            return None;
        }
        let message = format!("stock TensorFlow lacks the op {op} ({nodes}). Load the library that defines it first.");
        return Some(Finding::warning("unknown_op", message));
    };
    let (removed, producer) = (def.deprecation.as_ref()?.version, model.main().producer());
    let message = format!("TensorFlow refuses {op} ({nodes}) from GraphDef version {removed} on; this is {producer}");
    (producer >= removed).then(|| Finding::error("removed_op", message))
}

/// Whether a lone process with one CPU has this device.
fn is_everywhere(device: &str) -> bool {
    device.split('/').all(|part| {
        let part = part.to_ascii_lowercase();
        let part = part.strip_prefix("device:").unwrap_or(&part);
        let (kind, index) = part.split_once(':').unwrap_or((part, "*"));
        matches!((kind, index), ("job", "localhost" | "*") | ("" | "*" | "cpu" | "replica" | "task", "0" | "*"))
    })
}
