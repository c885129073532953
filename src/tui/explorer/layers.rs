//! What the explorer's keys do in the Layers tab, and on the way between a layer and its nodes.

use super::{Explorer, Focus};
use crate::analysis::layers::{BlockKind, LayerId};
use crate::model::{NodeRef, ScopeId, ScopeKind};
use crate::text::counted;
use crate::tui::layers::{Chart, EntryId, LayerRef, Opening, WHOLE};
use crate::tui::outline::Tab;
use crate::tui::state::{State, Subject};
use crate::tui::view::Effect;

/// The layers of a scope are told from this many nodes at each of its ends.
const SAMPLED_NODES: usize = 256;

impl Explorer {
    /// Goes from a layer to its nodes, or from a node to its layer. Pressed twice, it leads back to where it began.
    pub(super) fn switch_tab(&mut self, state: &mut State) -> Option<Effect> {
        let Some(whole) = state.charts.request() else { return Some(Effect::Wait) };
        let (from, here) = (self.selected, self.place());
        self.focus = Focus::Tree;
        if let Some((_, origin)) = self.crossing.take().filter(|crossing| crossing.0 == from) {
            self.return_to(origin, state);
            self.crossing = Some((self.selected, here));
            return None;
        }
        let tab = if self.outline.tab() == Tab::Nodes { Tab::Layers } else { Tab::Nodes };
        if tab == Tab::Layers && !whole.has_layers() {
            return Some(Effect::say("No layers were found between the inputs and the outputs."));
        }
        let is_pinned = self.outline.is_on_pin();
        let counterpart = match (tab, self.outline.layer()) {
            _ if is_pinned => None,
            (Tab::Nodes, Some(layer)) if matches!(from, Subject::Layer(_)) => Some(nodes_of(layer, state)),
            (Tab::Nodes, layer) => layer.and(Some(from)),
            (Tab::Layers, _) => entry_for(from, &whole, state).map(|entry| Subject::Layer(whole.reference(entry))),
        };
        self.outline.show(tab, WHOLE, state);
        counterpart.into_iter().for_each(|subject| self.outline.reveal(subject, state));
        self.selected = counterpart.unwrap_or_else(|| self.outline.subject(state));
        self.crossing = Some((self.selected, here)).filter(|_| !is_pinned);
        let is_left_out = tab == Tab::Layers && !is_pinned && counterpart.is_none();
        is_left_out.then(|| Effect::say("The outputs do not need that, so it is in no layer. L goes back."))
    }

    /// In the Layers tab, a node that was searched for or linked to is shown by the row of its layer. It stays the
    /// selection, so that `y` copies the name that was asked for. Says whether there was such a row.
    pub(super) fn reveal_in_layers(&mut self, subject: Subject, state: &State) -> bool {
        let Some(shown) = self.outline.sheet().map(|sheet| sheet.chart.clone()) else { return false };
        let charts = [shown, state.charts.get(WHOLE)];
        let found = charts.iter().find_map(|chart| Some(chart.reference(entry_for(subject, chart, state)?)));
        let Some(layer) = found else { return false };
        self.outline.reveal(Subject::Layer(layer), state);
        let is_the_layer = matches!(subject, Subject::Scope(_)) || subject == Subject::Node(layer.output);
        self.selected = if is_the_layer { Subject::Layer(layer) } else { subject };
        true
    }

    /// Whether the cursor is on a loop, an attention block or the like.
    pub(super) fn can_open_layer(&self) -> bool {
        let layer = self.outline.sheet().zip(self.outline.layer()).and_then(|(sheet, at)| sheet.chart.layer(at.entry));
        layer.is_some_and(|layer| layer.can_be_opened())
    }

    pub(super) fn open_layer(&mut self, state: &mut State) -> Option<Effect> {
        let inside = match state.charts.open(self.outline.layer()?) {
            Opening::Pending => return Some(Effect::Wait),
            Opening::Empty => return Some(Effect::say("It has no layers inside. L shows its nodes.")),
            Opening::Ready(inside) => inside,
        };
        self.go(Subject::Layer(inside.reference(EntryId::new(0))), state);
        None
    }

    /// Follows an edge to the nearest row that feeds this one, or that it feeds.
    pub(super) fn step_between_layers(&mut self, at: LayerRef, upstream: bool, state: &mut State) -> Option<Effect> {
        let sheet = self.outline.sheet()?;
        let layers = if upstream { sheet.chart.entering(at.entry) } else { sheet.chart.leaving(at.entry) };
        let Some(&nearest) = (if upstream { layers.iter().max() } else { layers.iter().min() }) else {
            return Some(Effect::say(if upstream { "The layer has no input." } else { "No layer uses it." }));
        };
        self.go(Subject::Layer(sheet.chart.reference(sheet.shown_for(nearest))), state);
        let count = counted(layers.len(), if upstream { "input" } else { "consumer" });
        (layers.len() > 1).then(|| Effect::say(format!("This is one of {count}. b goes back.")))
    }
}

/// The layer of a node, or the smallest block that has the layers of a scope.
fn entry_for(subject: Subject, chart: &Chart, state: &State) -> Option<EntryId> {
    let Subject::Scope(id) = subject else {
        let Subject::Node(tensor) = subject else { return None };
        return Some(chart.leaf(chart.layer_of(tensor.node)?));
    };
    let ids = state.tree.subtree(id);
    let sampled = ids.clone().take(SAMPLED_NODES).chain(ids.skip(SAMPLED_NODES).rev().take(SAMPLED_NODES));
    let layers: Vec<LayerId> = sampled.filter_map(|id| chart.layer_of(state.tree.scope(id).node()?)).collect();
    Some(chart.around(*layers.iter().min()?, *layers.iter().max()?))
}

/// The node that does a layer's main work, or the scope that holds a block.
fn nodes_of(layer: LayerRef, state: &State) -> Subject {
    let chart = state.charts.get(layer.chart);
    if matches!(chart.block(layer.entry).kind, BlockKind::Layer | BlockKind::Chain) {
        return Subject::node(layer.main);
    }
    let first = chart.reference_to(LayerId::new(chart.block(layer.entry).layers.start)).main;
    match common_scope(first, layer.main, state) {
        Some(id) if entry_for(Subject::Scope(id), &chart, state) == Some(layer.entry) => {
            Subject::of_scope(id, &state.tree)
        }
        _ => Subject::node(first),
    }
}

fn common_scope(one: NodeRef, other: NodeRef, state: &State) -> Option<ScopeId> {
    let mut enclosing = std::iter::successors(Some(state.tree.home(one)), |&id| state.tree.scope(id).parent());
    enclosing.find(|&id| state.tree.contains(id, other)).filter(|&id| state.tree.scope(id).kind == ScopeKind::Name)
}
