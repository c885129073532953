//! Lookup tables that are read, and that nothing fills.
//!
//! The search starts at each node that may fill a table, and walks back along the inputs that carry a handle. In
//! `table → Identity → call(f)`, where `f` has a `LookupTableImportV2`, the walk from the call reaches `table`. Such a
//! call counts for every table that it is given, and so does an unknown op, so a table is only reported when it is
//! certainly empty.

use hashbrown::{HashMap, HashSet};

use super::finding::Finding;
use super::import::Importer;
use super::reach::{Reached, called, functions_with, signature_outputs};
use crate::model::{Envelope, Graph, Model, Node, NodeId};
use crate::ops::Trait;
use crate::proto::ops;
use crate::sorting::Arrange;
use crate::tensor::DType;

const FILLERS: &[Trait] = &[Trait::FillsTableFromTensors, Trait::FillsTableFromOutside];

pub(super) fn check(model: &Model, findings: &mut Vec<Finding>) {
    let main = model.main();
    if !main.has(Trait::FixedTable) {
        return;
    }
    let fillers = Fillers::of(model);
    for table in fillers.empty_tables() {
        let message = "nothing fills this lookup table, so every lookup in it fails. Export the graph with the \
                       table's initialiser among its outputs.";
        findings.push(Finding::error("empty_table", message).at(table));
    }
    if !model.origin.is_in(Envelope::SavedModel) {
        return;
    }
    let served = main.upstream(signature_outputs(model));
    let run = Reached::from(model, model.init_ops().into_iter().chain(signature_outputs(model)));
    let (filled, filled_by_loader) = (fillers.of_tables(&|_| true), fillers.of_tables(&|node| run.has(node)));
    for table in main.nodes_of(Trait::FixedTable).filter(|&table| !fillers.is_filled_in_function(table)) {
        if served[table.id()] && filled[table.id()].is_some() && filled_by_loader[table.id()].is_none() {
            let message = "the model's init op does not fill this lookup table, so lookups fail in TensorFlow Serving \
                           and the C API. Export it with main_op=tables_initializer().";
            findings.push(Finding::warning("empty_table", message).at(table));
        }
    }
}

/// The nodes of the main graph that may fill a table.
pub struct Fillers<'a> {
    main: &'a Graph,
    nodes: Vec<Node<'a>>,
    /// Tables with one `shared_name` are one table, and a function may fill those that it opens.
    opened_in_functions: HashSet<String>,
}

fn may_fill(model: &Model, node: Node<'_>) -> bool {
    node.is_any(FILLERS) || (ops::stock(node.op()).is_none() && model.function(node.op()).is_none())
}

fn shared_name(table: Node<'_>) -> Option<String> {
    table.is(Trait::FixedTable).then_some(())?;
    let by_node = || table.attr_bool("use_node_name_sharing")?.then(|| table.name().to_owned());
    table.attr_text("shared_name").filter(|name| !name.is_empty()).or_else(by_node)
}

impl<'a> Fillers<'a> {
    pub fn of(model: &'a Model) -> Self {
        let filling = functions_with(model, |node| may_fill(model, node));
        let any_fills = filling.contains(&true);
        let calls_filler = |node| any_fills && called(model, node).any(|callee| filling[callee.id()]);
        let mut nodes: Vec<_> =
            model.main().listed_nodes().filter(|&node| may_fill(model, node) || calls_filler(node)).collect();
        // The likeliest come first: a filler itself, then a call that nothing takes a result from.
        nodes.arrange_by_key(|node| (!node.is_any(FILLERS), node.uses().any(|used| used.port.is_some())));
        let functions = model.functions().iter().filter(|function| filling[function.id()]);
        let opened = functions.flat_map(|function| function.nodes_of(Trait::FixedTable));
        Self { main: model.main(), nodes, opened_in_functions: opened.filter_map(shared_name).collect() }
    }

    /// For each table, a node that may fill it, out of those that `runs` accepts. Other nodes' entries mean nothing.
    pub fn of_tables(&self, runs: &dyn Fn(Node<'_>) -> bool) -> Vec<Option<NodeId>> {
        let (mut importer, mut fillers) = (Importer::new(self.main), vec![None; self.main.node_count()]);
        let mut by_name = HashMap::new();
        for &filler in self.nodes.iter().filter(|&&node| runs(node)) {
            let mut pending = vec![filler];
            while let Some(node) = pending.pop() {
                if fillers[node.id()].is_none() {
                    fillers[node.id()] = Some(filler.id());
                    by_name.extend(shared_name(node).map(|name| (name, filler.id())));
                    pending.extend(handle_sources(&mut importer, node));
                }
            }
        }
        for table in self.main.nodes_of(Trait::FixedTable) {
            fillers[table.id()] = fillers[table.id()].or_else(|| by_name.get(&shared_name(table)?).copied());
        }
        fillers
    }

    /// The tables that are read, and that nothing may fill.
    pub fn empty_tables(&self) -> Vec<Node<'a>> {
        let fillers = self.of_tables(&|_| true);
        let read = self.main.nodes_of(Trait::FixedTable).filter(|table| table.uses().any(|used| used.port.is_some()));
        read.filter(|&table| fillers[table.id()].is_none() && !self.is_filled_in_function(table)).collect()
    }

    fn is_filled_in_function(&self, table: Node<'_>) -> bool {
        shared_name(table).is_some_and(|name| self.opened_in_functions.contains(&name))
    }
}

/// The nodes that may give this one a table. The oldest tables are references to strings.
fn handle_sources<'a>(importer: &mut Importer<'_, Graph>, node: Node<'a>) -> Vec<Node<'a>> {
    let mut carries_handle = |source: NodeId, port| {
        importer
            .type_of(source, port)
            .is_none_or(|of| of.is_ref || of.dtype.is_none_or(|dtype| dtype == DType::Resource))
    };
    node.inputs()
        .flatten()
        .filter(|input| carries_handle(input.node.id(), input.port))
        .map(|input| input.node)
        .collect()
}
