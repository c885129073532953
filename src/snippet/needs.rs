//! What a graph needs before a session can run it: its tables filled, and devices that exist.

use super::call::Call;
use crate::model::{Graph, Node};
use crate::ops::Trait;
use crate::rewrite::table_initializer;

/// Where a graph's nodes are pinned, from the least trouble to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pinning {
    /// To nothing but what every machine has.
    None,
    /// To a GPU or a second CPU, which soft placement moves elsewhere.
    Devices,
    /// To the jobs of a cluster. A session refuses those even with soft placement, so they have to be cleared.
    Jobs,
}

impl Pinning {
    /// A session places every node of its graph, needed or not.
    pub fn of(call: &Call<'_>) -> Self {
        let nodes = call.model.graphs().iter().flat_map(Graph::listed_nodes);
        nodes.map(|node| Self::of_device(&node.device())).max().unwrap_or(Self::None)
    }

    fn of_device(device: &str) -> Self {
        let of_part = |part: &str| match part.to_lowercase().trim_start_matches("device:") {
            "" | "cpu:0" | "cpu:*" | "cpu" | "job:localhost" | "replica:0" | "task:0" => Self::None,
            part if ["job:", "replica:", "task:"].iter().any(|start| part.starts_with(start)) => Self::Jobs,
            _ => Self::Devices,
        };
        if device.is_empty() { Self::None } else { device.split('/').map(of_part).max().unwrap_or(Self::None) }
    }
}

/// For each of the `needed` tables, the node that fills it, itself or in the function that it calls.
pub fn table_initializers<'a>(call: &Call<'a>, needed: &[bool]) -> Vec<Node<'a>> {
    let tables = call.model.main().nodes_of(Trait::FixedTable).filter(|table| needed[table.id()]);
    tables.filter_map(|table| table_initializer(call.model, table)).collect()
}
