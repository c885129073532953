//! What a rewrite keeps, what goes, and what the user should know before running the result.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use serde::Serialize;

use super::draft::Draft;
use super::request::{Operation, Request};
use crate::analysis::check::tables::Fillers;
use crate::model::{Graph, Model, NodeId};
use crate::ops::Trait;
use crate::proto::tensor_info::Encoding;
use crate::sorting::Arrange;
use crate::tensor::{DType, Shape};
use crate::text::{byte_size, counted, first_few, grouped, shell_word};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// What was asked for, with the signature or the outputs that were chosen for the user spelled out.
    #[serde(skip)]
    pub request: Request,
    /// The placeholders of the result.
    pub inputs: Vec<Named>,
    /// For a prune, what was protected.
    pub outputs: Vec<Named>,
    pub nodes: usize,
    pub functions: usize,
    /// The size of the result in binary.
    #[serde(skip)]
    pub bytes: u64,
    /// The nodes of the model's main graph that are not in the result.
    #[serde(skip)]
    pub removed: Vec<NodeId>,
    pub removed_functions: usize,
    pub frozen_variables: usize,
    pub frozen_bytes: u64,
    pub inlined_calls: usize,
    pub cleared_devices: usize,
    pub stripped_attributes: usize,
    /// The placeholders that are constants now.
    pub set: Vec<Fixed>,
    pub optimized: Optimized,
    /// Constants that the model's nodes took for variables, so that TensorFlow could not import it.
    pub mended_variables: usize,
    /// Constant shapes that held the old batch.
    pub mended_shapes: usize,
    /// `None` if no runs were compared.
    pub verified: Option<Verified>,
    /// Choices made for the user, and hints.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fixed {
    pub name: String,
    /// As it was typed, or as a switch is set.
    pub value: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Optimized {
    pub decided_branches: usize,
    pub removed_dropouts: usize,
    pub dropped_writes: usize,
    pub folded_constants: usize,
    /// Those that were one op. One that is written out in arithmetic shows in `scaled_kernels` alone.
    pub folded_norms: usize,
    pub scaled_kernels: usize,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Verified {
    /// How many outputs were compared.
    pub outputs: usize,
    /// The largest absolute difference in any of them.
    pub max_abs: f64,
}

impl Verified {
    fn describe(&self) -> String {
        match self.max_abs {
            0.0 => format!("{}, equal to the model's", counted(self.outputs, "output")),
            most => format!("{}, within {most:.1e} of the model's", counted(self.outputs, "output")),
        }
    }
}

/// A tensor under the name that it has in the result.
#[derive(Clone, Debug, Serialize)]
pub struct Named {
    pub name: String,
    pub dtype: Option<DType>,
    pub shape: Shape,
    /// The signature's key for it.
    pub key: Option<String>,
}

impl Named {
    /// `x:0  float32 [?, 784]`, with the key if the name does not show it.
    fn describe(&self) -> String {
        let dtype = self.dtype.map(|dtype| format!("  {dtype}")).unwrap_or_default();
        let shape = self.shape.dims().map(|_| format!(" {}", self.shape)).unwrap_or_default();
        let key = self.key.as_ref().filter(|key| self.name.strip_suffix(":0") != Some(key));
        format!("{}{dtype}{shape}{}", self.name, key.map(|key| format!("  (key {key})")).unwrap_or_default())
    }
}

impl Report {
    /// Labelled lines on what was done. Their strings come from the model, unescaped.
    pub fn changes(&self, graph: &Graph, with_names: bool) -> Vec<(&'static str, String)> {
        let with_functions = |nodes, functions| match functions {
            0 => counted(nodes, "node"),
            _ => format!("{} and {}", counted(nodes, "node"), counted(functions, "function")),
        };
        let mut lines = vec![("Result", with_functions(self.nodes, self.functions))];
        if !self.removed.is_empty() || self.removed_functions > 0 {
            lines.push(("Removed", with_functions(self.removed.len(), self.removed_functions)));
        }
        if !self.removed.is_empty() {
            let ops = self.removed_ops(graph);
            let shown: Vec<_> =
                ops.iter().take(5).map(|(op, count)| format!("{} {op}", grouped(*count as u64))).collect();
            let others = if ops.len() > shown.len() { " and other ops" } else { "" };
            lines.push(("", format!("{}{others}", shown.join(", "))));
            let names = self.removed.iter().map(|&id| graph.node(id).name());
            lines.extend(with_names.then(|| ("", first_few(names, self.removed.len()))));
        }
        let counts = [
            ("Frozen", self.frozen_variables, "variable", format!(", {}", byte_size(self.frozen_bytes))),
            ("Inlined", self.inlined_calls, "call", String::new()),
            ("Cleared", self.cleared_devices, "device pin", String::new()),
            ("Stripped", self.stripped_attributes, "default attribute", String::new()),
        ];
        let done = counts.into_iter().filter(|line| line.1 > 0);
        lines.extend(done.map(|(label, count, noun, rest)| (label, counted(count, noun) + &rest)));
        let set = self.set.iter().map(|Fixed { name, value }| format!("{name} = {value}"));
        lines.extend((!self.set.is_empty()).then(|| ("Set", first_few(set, self.set.len()))));
        let done = &self.optimized;
        let branches = format!("dead branch{}", if done.decided_branches == 1 { "" } else { "es" });
        let branches =
            (done.decided_branches > 0).then(|| format!("{} {branches}", grouped(done.decided_branches as u64)));
        let some = |count: usize, noun: &str, rest: &str| (count > 0).then(|| counted(count, noun) + rest);
        let groups = [
            (
                "Dropped",
                vec![branches, some(done.removed_dropouts, "dropout", ""), some(done.dropped_writes, "write", "")],
            ),
            (
                "Folded",
                vec![
                    some(done.folded_constants, "constant", ""),
                    some(done.folded_norms, "batch norm", ""),
                    some(done.scaled_kernels, "scale", " into weights"),
                ],
            ),
            (
                "Mended",
                vec![
                    some(self.mended_variables, "constant", " taken for variables"),
                    some(self.mended_shapes, "shape", " with the old batch"),
                ],
            ),
            ("Verified", vec![self.verified.as_ref().map(Verified::describe)]),
        ];
        let joined = groups.map(|(label, parts)| (label, parts.into_iter().flatten().collect::<Vec<_>>().join(", ")));
        lines.extend(joined.into_iter().filter(|line| !line.1.is_empty()));
        lines
    }

    /// Labelled lines on the tensors to feed and to fetch, at most `most` of each.
    pub fn ends(&self, most: usize) -> Vec<(&'static str, String)> {
        let outputs = if self.request.operation == Operation::Prune { "Protected" } else { "Outputs" };
        let mut lines = Vec::new();
        for (label, tensors) in [("Inputs", &self.inputs), (outputs, &self.outputs)] {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            lines.extend(labels.zip(tensors.iter().take(most).map(Named::describe)));
            let unlisted = tensors.len().saturating_sub(most);
            lines.extend((unlisted > 0).then(|| ("", format!("and {} more", grouped(unlisted as u64)))));
        }
        lines
    }

    /// The most frequent first.
    fn removed_ops<'g>(&self, graph: &'g Graph) -> Vec<(&'g str, usize)> {
        let mut counts: Vec<_> = graph.op_names().map(|op| (op, 0)).collect();
        self.removed.iter().for_each(|&id| counts[graph.node(id).op_index()].1 += 1);
        counts.retain(|count| count.1 > 0);
        counts.arrange_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        counts
    }

    /// Lists the placeholders. `keys` has the signature's key for some of them.
    pub(super) fn list_inputs(&mut self, draft: &Draft<'_>, keys: &HashMap<NodeId, String>) {
        let placeholders = draft.kept_of(Trait::Placeholder);
        let named = |id: NodeId| {
            let is_as_stored = draft.changes(id).is_none_or(|edit| edit.keeps_attr(b"shape"));
            let stored = draft.origin(id).filter(|_| is_as_stored);
            let declared =
                || draft.attr(id, "shape").and_then(|attr| attr.shape().map(Shape::from)).unwrap_or_default();
            Named {
                name: draft.tensor_name((id, 0)),
                dtype: draft.attr(id, "dtype").and_then(|attr| DType::from_code(attr.type_code()?)),
                shape: stored.map_or_else(declared, |node| node.output(0).stored_shape()),
                key: keys.get(&id).cloned(),
            }
        };
        self.inputs = placeholders.into_iter().map(named).collect();
    }

    /// Points out what an extracted graph needs from outside itself.
    pub(super) fn add_hints(&mut self, model: &Model, draft: &Draft<'_>) {
        let mut tensors = Vec::new();
        for reader in
            draft.graph.listed_nodes().filter(|node| draft.is_kept(node.id()) && draft.is(node.id(), Trait::Dequeues))
        {
            let used = reader.uses().filter(|used| draft.is_kept(used.consumer.id()));
            let ports: BTreeSet<_> = used.filter_map(|used| used.port).collect();
            tensors.extend(ports.into_iter().map(|port| reader.output(port).name()));
        }
        if !tensors.is_empty() {
            let hint = "to feed the graph yourself, cut it off with --inputs";
            self.notes.push(format!(
                "the outputs need an input pipeline, which stays; {hint} {}",
                shell_word(tensors.join(","))
            ));
        }
        let fillers = draft.graph.has(Trait::FixedTable).then(|| Fillers::of(model));
        for table in fillers.iter().flat_map(Fillers::empty_tables).filter(|table| draft.is_kept(table.id())) {
            self.warnings.push(format!("the lookup table {} stays, but nothing fills it", draft.name(table.id())));
        }
        let assets = model.meta.iter().flat_map(|meta| &meta.assets);
        for asset in assets {
            let Some(Encoding::Name(name)) = asset.tensor_info.as_ref().and_then(|info| info.encoding.as_ref()) else {
                continue;
            };
            if draft.graph.lookup(name).is_some_and(|found| draft.is_kept(found.node.id())) {
                self.warnings.push(format!("{name} has to be fed the path of assets/{}", asset.filename));
            }
        }
    }

    pub(super) fn note_variables(&mut self, count: usize) {
        if count > 0 {
            let count = counted(count, "variable");
            self.notes.push(format!("the result has {count} but no values; `tftui freeze` puts them in"));
        }
    }
}
