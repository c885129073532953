//! The section about a scope or a function.

use std::sync::Arc;

use super::node::{count_note, edge_item, node_item};
use super::overview::counts;
use crate::analysis::scope::{ScopeFacts, scope_facts};
use crate::model::{Function, GraphId, MAIN, NodeRef, OutputRef, ScopeId, ScopeKind};
use crate::text::grouped;
use crate::tui::job::Job;
use crate::tui::page::{Item, Page, Section};
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::span;

/// Up to this many nodes, the facts take less time than a second frame would.
const IMMEDIATE_NODES: usize = 2000;

#[derive(Default)]
pub struct Contents {
    scope: Option<ScopeId>,
    facts: Option<Arc<ScopeFacts>>,
    job: Job<ScopeFacts>,
}

impl Section for Contents {
    fn write(&mut self, page: &mut Page, state: &State) {
        if self.scope != state.scope() {
            self.start(state);
        }
        self.facts = self.job.latest().map(Arc::new).or(self.facts.take());
        let Some(id) = self.scope else { return };
        let scope = state.tree.scope(id);
        totals(page, id, state);
        if let Some(function) = state.model().graph(scope.graph()).function().filter(|_| scope.kind == ScopeKind::Graph)
        {
            interface(page, scope.graph(), function, state);
        }
        let Some(facts) = self.facts.clone() else { return page.text("Counting…", theme::FAINT) };
        border(page, "Coming in", facts.clone(), |facts| &facts.entering, state);
        border(page, "Going out", facts.clone(), |facts| &facts.leaving, state);
        let ops = facts.ops.clone();
        if !facts.callers.is_empty() {
            page.heading("Called by", &count_note(facts.callers.len()));
            page.links(facts.callers.len(), state, move |index, state| {
                let caller = state.model().node(facts.callers[index]);
                let place = Some(caller.graph().name()).filter(|name| !name.is_empty()).unwrap_or("the main graph");
                Item { facts: vec![span(format!("in {place}"), theme::FAINT)], ..node_item(caller) }
            });
        }
        counts(page, "Ops", "", ops);
    }
}

impl Contents {
    fn start(&mut self, state: &State) {
        *self = Self { scope: state.scope(), ..Self::default() };
        let Some(id) = self.scope else { return };
        let scope = state.tree.scope(id);
        let walked = if scope.kind == ScopeKind::Graph { state.tree.count() } else { scope.size() };
        if walked <= IMMEDIATE_NODES {
            self.facts = scope_facts(state.model(), &state.tree, id, || false).map(Arc::new);
        } else {
            let (analysis, tree) = (state.analysis.clone(), state.tree.clone());
            self.job.start(&state.workers, move |job| scope_facts(analysis.model(), &tree, id, || job.is_cancelled()));
        }
    }
}

fn totals(page: &mut Page, id: ScopeId, state: &State) {
    let (scope, model) = (state.tree.scope(id), state.model());
    let is_function = scope.kind == ScopeKind::Graph && scope.graph() != MAIN;
    page.heading(
        if is_function {
            "Function"
        } else if scope.kind == ScopeKind::Name {
            "Scope"
        } else {
            "Contents"
        },
        "",
    );
    if scope.node().is_none() && scope.path(model).len() > page.width() {
        page.text(scope.path(model), theme::PLAIN);
    }
    let sizes = [
        ("Functions", if scope.kind == ScopeKind::Library { state.tree.children(id).count() as u64 } else { 0 }),
        ("Nodes", scope.listed() as u64),
        ("Tensors", if scope.listed() == 0 { scope.implied() as u64 } else { 0 }),
        ("Parameters", state.totals.parameters(id)),
    ];
    let mut fields: Vec<_> = sizes
        .into_iter()
        .filter(|count| count.1 > 0)
        .map(|(label, count)| (label, grouped(count), theme::PLAIN))
        .collect();
    // Functions that call each other would be counted twice.
    let multiply_adds = state.totals.multiply_adds(Some(id)).filter(|_| scope.kind != ScopeKind::Library);
    fields.extend(multiply_adds.map(|(label, count)| (label, count, theme::PLAIN)));
    fields.extend(state.totals.training_role(id).map(|role| ("Role", role.label().to_owned(), theme::PLAIN)));
    page.fields(&fields);
}

fn interface(page: &mut Page, graph: GraphId, function: &Function, state: &State) {
    let arguments = function.arguments.clone();
    page.heading("Arguments", &if arguments.is_empty() { "none".to_owned() } else { count_note(arguments.len()) });
    page.links(arguments.len(), state, move |index, state| {
        Item::tensor("", OutputRef { node: NodeRef { graph, node: arguments[index] }, port: 0 }, state)
    });
    let results: Vec<_> = function.results.iter().map(|result| (result.name.clone(), result.edge)).collect();
    page.heading("Results", &if results.is_empty() { "none".to_owned() } else { count_note(results.len()) });
    page.links(results.len(), state, move |index, state| {
        let (label, edge) = results[index].clone();
        let missing = || Item { facts: vec![span("no such node", theme::ERROR)], ..Item::default() };
        Item { label, ..edge_item(graph, edge, state).unwrap_or_else(missing) }
    });
}

fn border(page: &mut Page, title: &str, facts: Arc<ScopeFacts>, side: fn(&ScopeFacts) -> &[OutputRef], state: &State) {
    let count = side(&facts).len();
    if count > 0 {
        page.heading(title, &count_note(count));
        page.links(count, state, move |index, state| Item::tensor("", side(&facts)[index], state));
    }
}
