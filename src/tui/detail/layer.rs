//! The sections about a layer, or a block of them.

use hashbrown::HashMap;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::attributes;
use super::node::{count_note, node_item};
use super::overview::counts;
use crate::analysis::layers::{BlockKind, LayerId};
use crate::sorting::Arrange;
use crate::text::{counted, grouped};
use crate::tui::layers::{ChartId, LayerRef, amounts};
use crate::tui::page::{Item, Page, Section};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::widgets::{span, tensor_type};

/// Counting the kinds of more layers would hold up a key.
const MOST_COUNTED: usize = 20_000;

pub fn kind(page: &mut Page, state: &State) {
    let Subject::Layer(at) = state.subject else { return };
    let chart = state.charts.get(at.chart);
    let block = chart.block(at.entry);
    page.wrapped(Span::default(), &block.summary, theme::OP.patch(theme::STRONG));
    if block.name.width() > page.width() {
        page.wrapped(Span::default(), &block.name, theme::PLAIN);
    }
}

pub fn sizes(page: &mut Page, state: &State) {
    let Subject::Layer(at) = state.subject else { return };
    let chart = state.charts.get(at.chart);
    let (block, last) = (chart.block(at.entry), chart.last(at.entry));
    let (tensor, facts) = (state.model().output(at.output).label(), tensor_type(last.dtype, &last.shape));
    page.items(vec![Item { label: "Output".to_owned(), name: tensor, facts, link: None }], state);

    let whole = state.ready().layers.unwrap_or(chart.network());
    let totals = [whole.parameters, whole.multiply_adds.for_one_example()];
    let share = |which: usize| match amounts(block)[which] as f64 * 100.0 / totals[which].max(1) as f64 {
        0.0 => String::new(),
        ..0.1 => "  (under 0.1%)".to_owned(),
        percent => format!("  ({percent:.1}%)"),
    };
    let fields = [
        (block.parameters > 0).then(|| ("Parameters", grouped(block.parameters) + &share(0))),
        (!block.multiply_adds.is_zero()).then(|| ("Multiply-adds", block.multiply_adds.to_string() + &share(1))),
    ];
    page.fields(&fields.into_iter().flatten().map(|(label, value)| (label, value, theme::PLAIN)).collect::<Vec<_>>());
}

/// Every edge by name, those in the bundle too.
pub fn edges(page: &mut Page, state: &State) {
    let Subject::Layer(at) = state.subject else { return };
    let chart = state.charts.get(at.chart);
    list(page, "Inputs", at.chart, chart.entering(at.entry), state);
    list(page, "Used by", at.chart, chart.leaving(at.entry), state);
}

/// The nodes of a layer, the layers of a chain, or how many of each kind a larger block has.
pub fn contents(page: &mut Page, state: &State) {
    let Subject::Layer(at) = state.subject else { return };
    let chart = state.charts.get(at.chart);
    let block = chart.block(at.entry);
    match block.kind {
        BlockKind::Layer => nodes(page, at, state),
        BlockKind::Chain => list(page, "Layers", at.chart, block.layers.clone().map(LayerId::new).collect(), state),
        BlockKind::Group | BlockKind::Repeat { .. } if block.layers.len() > MOST_COUNTED => {
            page.heading("Layers", &grouped(block.layers.len() as u64));
        }
        BlockKind::Group | BlockKind::Repeat { .. } => {
            let mut kinds = HashMap::<&str, usize>::new();
            chart.layers(at.entry).iter().for_each(|layer| *kinds.entry(&layer.kind).or_default() += 1);
            let mut kinds: Vec<_> = kinds.into_iter().map(|(kind, count)| (kind.to_owned(), count)).collect();
            kinds.arrange_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            counts(page, "Layers", &grouped(block.layers.len() as u64), kinds);
        }
    }
}

/// Those of the node that does the main work. A larger block has none.
#[derive(Default)]
pub struct Attributes(attributes::Attributes);

impl Section for Attributes {
    fn write(&mut self, page: &mut Page, state: &State) {
        let Subject::Layer(at) = state.subject else { return };
        if matches!(state.charts.get(at.chart).block(at.entry).kind, BlockKind::Layer | BlockKind::Chain) {
            self.0.write(page, state);
        }
    }
}

/// For a node, the layer that it is a part of, if the layers have been worked out.
pub fn of_node(page: &mut Page, state: &State) {
    let (Subject::Node(tensor), Some(chart)) = (state.subject, state.charts.ready()) else { return };
    if let Some(layer) = chart.layer_of(tensor.node).filter(|&layer| chart.network().layers[layer].nodes.len() > 1) {
        list(page, "Layer", chart.id, vec![layer], state);
    }
}

fn list(page: &mut Page, title: &str, chart: ChartId, layers: Vec<LayerId>, state: &State) {
    if layers.is_empty() {
        return;
    }
    page.heading(title, &count_note(layers.len()));
    page.terse_links(layers.len(), state, move |index, state| {
        let chart = state.charts.get(chart);
        let (layer, link) = (&chart.network().layers[layers[index]], Subject::Layer(chart.reference_to(layers[index])));
        let (name, facts) = (chart.short_name(&layer.name).to_owned(), vec![span(&layer.kind, theme::OP)]);
        Item { name, facts, link: Some(link), ..Item::default() }
    });
}

fn nodes(page: &mut Page, at: LayerRef, state: &State) {
    let count = state.charts.get(at.chart).last(at.entry).nodes.len();
    if count > 1 {
        page.heading("Nodes", &format!("{}, L goes there", counted(count, "node")));
        page.terse_links(count, state, move |index, state| {
            // Those that compute it come last, and say the most.
            node_item(state.model().instance(state.charts.get(at.chart).last(at.entry).nodes[count - 1 - index]))
        });
    }
}
