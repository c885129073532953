//! The sections about a node.

use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::analysis::interface::End;
use crate::analysis::roles::Role;
use crate::model::{Callee, Edge, GraphId, MAIN, Node, NodeRef, Output, WeightSource};
use crate::text::{counted, grouped};
use crate::tui::names::fitted_function;
use crate::tui::outline::groups;
use crate::tui::page::{Item, Page};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::values::figures;
use crate::tui::widgets::{Columns, span, tensor_type};

/// A heading gives the number of its rows from this many on.
const COUNTED_FROM: usize = 6;

/// A longer list of consumers goes to the end of the page, where it hides nothing.
const FEW_USES: usize = 8;

/// A constant input is shown by its values if it has no more than this, and they take no more letters than that.
const MOST_IN_PLACE: u64 = 8;
const LONGEST_IN_PLACE: usize = 48;

pub fn count_note(count: usize) -> String {
    if count >= COUNTED_FROM { grouped(count as u64) } else { String::new() }
}

/// A link to a node, with its op.
pub fn node_item(node: Node<'_>) -> Item {
    let (name, facts) = (node.name().to_owned(), vec![span(node.op(), theme::OP)]);
    Item { name, facts, link: Some(Subject::node(node.key())), ..Item::default() }
}

pub fn identity(page: &mut Page, state: &State) {
    let Some(node) = state.node().filter(|_| matches!(state.subject, Subject::Node(_))) else { return };
    let role = state.ready().roles.map(|roles| roles.of(node.key())).filter(|&role| role != Role::Model);
    let op = Columns::new(page.width()).name(node.op(), theme::OP.patch(theme::STRONG));
    let line = op.fact(0, role.map(|role| span(role.label(), theme::FAINT)).into_iter().collect()).line();
    page.unindented(line);
}

/// Where the node is, and what it is to the model.
pub fn context(page: &mut Page, state: &State) {
    let Some(node) = state.node().filter(|_| matches!(state.subject, Subject::Node(_))) else { return };
    if node.name().width() > page.width() {
        page.wrapped(Span::default(), node.name(), theme::PLAIN);
    }
    let ends = state.ready().interface.into_iter().flat_map(|interface| groups(state.model(), interface));
    for (title, ends) in ends {
        // The remarks come with the outputs.
        let says_more = |end: &End| {
            !end.reason.is_empty() && state.model().output(end.tensor).remarks().as_ref() != Some(&end.reason)
        };
        if let Some(end) = ends.iter().find(|end| end.tensor.node == node.key() && says_more(end)) {
            let text = format!("{}: {}", title.trim_end_matches('s'), end.reason);
            page.wrapped(Span::default(), &text, theme::DTYPE);
        }
    }
    if !node.device().is_empty() {
        page.wrapped(span("Device  ", theme::FAINT), &node.device(), theme::PLAIN);
    }
    if node.graph().id() != MAIN {
        page.heading("Inside", "");
        let link = Some(Subject::Scope(state.tree.root(node.graph().id())));
        page.items(vec![Item { name: node.graph().name().to_owned(), link, ..Item::default() }], state);
    }
}

pub fn outputs(page: &mut Page, state: &State) {
    let Some(chosen) = state.output().filter(|_| matches!(state.subject, Subject::Node(_))) else { return };
    let (node, chosen, ports) = (chosen.node.key(), chosen.port, chosen.node.ports());
    let note = match ports.len() {
        0 => "none".to_owned(),
        1 => String::new(),
        count => format!("{}, p chooses", grouped(count as u64)),
    };
    page.heading("Outputs", &note);
    page.links(ports.len(), state, move |port, state| {
        let output = state.model().node(node).output(port);
        let mut facts = tensor_type(ports[port].dtype, &state.shape(output));
        facts.extend(ports[port].is_ref.then(|| span(" ref", theme::FAINT)));
        let label = if ports.len() > 1 && port == chosen { "▸" } else { "" }.to_owned();
        Item { label, name: output.label(), facts, link: Some(Subject::Node(output.key())) }
    });
    let chosen = state.model().node(node).output(chosen);
    chosen.remarks().into_iter().for_each(|remarks| page.wrapped(Span::raw("    "), &remarks, theme::FAINT));
}

/// What follows from the shapes.
pub fn work(page: &mut Page, state: &State) {
    let Some((node, shapes)) = state.node().zip(state.ready().shapes) else { return };
    if let Some(reason) = shapes.conflict_at(node.key()) {
        page.heading("Shape conflict", "");
        page.text(reason, theme::ERROR);
    }
    if let Some(count) = shapes.multiply_adds(node.key()) {
        page.fields(&[("Multiply-adds", count.to_string(), theme::PLAIN)]);
    }
}

pub fn producer(page: &mut Page, state: &State) {
    let Some(producer) = state.output().and_then(|output| state.producer(output.key())) else { return };
    let node = state.model().node(producer.node);
    page.heading("Computed by", "");
    page.items(vec![Item { link: Some(Subject::Node(producer)), ..node_item(node) }], state);
    if node.graph().id() != MAIN {
        page.line([
            span("  in ", theme::FAINT),
            span(fitted_function(node.graph().name(), page.width().saturating_sub(5)), theme::FAINT),
        ]);
    }
}

pub fn calls(page: &mut Page, state: &State) {
    let Some(node) = state.node() else { return };
    let callees = state.model().callees(node).into_iter().map(|Callee { attr, name, graph }| {
        let label = attr.unwrap_or_default();
        let facts = match graph {
            Some(graph) => span(counted(graph.listed_nodes().len(), "node"), theme::FAINT),
            None => span("not in the file", theme::ERROR),
        };
        Item { label, name, facts: vec![facts], link: graph.map(|graph| Subject::Scope(state.tree.root(graph.id()))) }
    });
    let callees: Vec<_> = callees.collect();
    if !callees.is_empty() {
        page.heading("Calls", "");
        page.items(callees, state);
    }
}

pub fn inputs(page: &mut Page, state: &State) {
    let Some(node) = state.node() else { return };
    let key = node.key();
    let (control, data): (Vec<usize>, Vec<usize>) =
        (0..node.edges().len()).partition(|&slot| node.edges()[slot].is_control());
    for (title, slots, labels) in [("Inputs", data, node.input_names()), ("Control inputs", control, Vec::new())] {
        if !slots.is_empty() {
            page.heading(title, &count_note(slots.len()));
            page.links(slots.len(), state, move |index, state| Item {
                label: labels.get(index).cloned().unwrap_or_default(),
                ..input_item(state.model().node(key), slots[index], state)
            });
        }
    }
}

fn input_item(node: Node<'_>, slot: usize, state: &State) -> Item {
    if let Some((input, value)) = node.input(slot).and_then(|input| Some((input, small_constant(input, state)?))) {
        let facts = vec![span(input.label(), theme::FAINT)];
        return Item { name: value, facts, link: Some(Subject::Node(input.key())), ..Item::default() };
    }
    edge_item(node.graph().id(), node.edges()[slot], state).unwrap_or_else(|| Item {
        name: node.stored_inputs().nth(slot).unwrap_or_default().into_owned(),
        facts: vec![span("no such node", theme::ERROR)],
        ..Item::default()
    })
}

/// The values of an axis, a permutation or the bounds of a slice, which say more than the name of their node.
fn small_constant(input: Output<'_>, state: &State) -> Option<String> {
    let analysis = state.analysis.knows_values_at(input.node).then_some(&state.analysis)?;
    let holder = analysis.holder_of(input)?;
    let weight = holder.weight().and_then(|id| state.model().weights.get(id.index()));
    let stored = weight.filter(|weight| weight.source == WeightSource::Constant).map(|weight| weight.tensor.clone());
    let tensor = stored.or_else(|| holder.constant()?.ok())?;
    // Stored integers would pass for the numbers that they stand for.
    let values =
        Some(tensor).filter(|tensor| tensor.count() <= MOST_IN_PLACE && !tensor.is_quantized())?.values().ok()?;
    Some(figures::in_full(&values)).filter(|text| text.len() <= LONGEST_IN_PLACE)
}

/// A link to where an edge of `graph` comes from, unless it names no node.
pub fn edge_item(graph: GraphId, edge: Edge, state: &State) -> Option<Item> {
    let source = state.model().node(NodeRef { graph, node: edge.source()? });
    Some(edge.port().map_or_else(|| node_item(source), |port| Item::tensor("", source.output(port).key(), state)))
}

pub fn few_consumers(page: &mut Page, state: &State) {
    state.node().filter(|node| node.uses().len() <= FEW_USES).into_iter().for_each(|node| consumers(page, node, state));
}

pub fn many_consumers(page: &mut Page, state: &State) {
    state.node().filter(|node| node.uses().len() > FEW_USES).into_iter().for_each(|node| consumers(page, node, state));
}

fn consumers(page: &mut Page, node: Node<'_>, state: &State) {
    let results = node.graph().function().into_iter().flat_map(|function| &function.results);
    let returned: Vec<_> = results.filter(|result| result.edge.source() == Some(node.id())).collect();
    if !returned.is_empty() {
        page.heading("Returned as", "");
        returned.iter().for_each(|result| page.text(&result.name, theme::PLAIN));
    }
    let uses: Vec<_> = node.uses().map(|used| (used.consumer.key(), used.port)).collect();
    if uses.is_empty() {
        return;
    }
    let has_several = node.ports().len() > 1;
    page.heading("Used by", &count_note(uses.len()));
    page.terse_links(uses.len(), state, move |index, state| {
        let label = match uses[index].1 {
            None => "^".to_owned(),
            Some(port) if has_several => format!(":{port}"),
            Some(_) => String::new(),
        };
        Item { label, ..node_item(state.model().node(uses[index].0)) }
    });
}
