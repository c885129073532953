//! The box view: a close look at a layer among its neighbours, or at a node among its own.

mod card;
mod draw;
#[cfg(test)]
mod tests;
mod walk;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Action;
use super::job::Job;
use super::keymap::Context;
use super::layers::{Chart, Opening, WHOLE};
use super::state::{State, Subject};
use super::view::{Effect, View};
use super::widgets::{pane, put, span};
use super::{names, theme};
use crate::analysis::dataflow::{Dataflow, Side, Unit};
use crate::analysis::layers::LayerId;
use crate::model::{MAIN, NodeRef, ScopeId, ScopeKind};
use draw::Slot;
use walk::{Picture, Walk};

/// How many rows a page is.
const PAGE: usize = 5;

pub struct DataflowView {
    flow: Arc<Dataflow>,
    /// Stays on screen until the job has the next. `None` before the first, and for an empty graph.
    shown: Option<(Walk, Picture)>,
    job: Job<(Walk, Picture)>,
    /// Where each layer or call that was stepped into is.
    outer: Vec<Walk>,
    boxes: Vec<(Rect, Slot)>,
}

/// What a closer look at a box shows.
enum Inside {
    Layers(LayerId),
    Nodes(NodeRef),
    Function(ScopeId),
}

impl DataflowView {
    /// On the layer of the selection or, for what is in no layer, on its node.
    pub fn open(subject: Subject, state: &State) -> Effect {
        let Some(whole) = state.charts.request() else { return Effect::Wait };
        let flow = Arc::new(Dataflow::new(state.analysis.clone()));
        let mut view = Self { flow, shown: None, job: Job::default(), outer: Vec::new(), boxes: Vec::new() };
        let is_whole_model =
            |id: ScopeId| state.tree.scope(id).kind != ScopeKind::Name && state.tree.scope(id).parent().is_none();
        match (subject, subject.output(state.model())) {
            (Subject::Layer(at), _) => {
                let chart = state.charts.get(at.chart);
                let first = Unit::Layer(LayerId::new(chart.block(at.entry).layers.start));
                view.show(state, move |_| Some(Walk::new(first, chart)));
            }
            (_, Some(output)) => view.show(state, move |_| Some(Walk::on_layer_of(output.node, whole))),
            (Subject::Scope(id), _) if !is_whole_model(id) => view.show_scope(id, whole, Walk::on_layer_of, state),
            _ if whole.has_layers() => view.show(state, move |_| Some(Walk::new(Unit::Layer(LayerId::new(0)), whole))),
            _ => view.show_scope(state.tree.root(MAIN), whole, Walk::on_node, state),
        }
        Effect::open(view)
    }

    fn show(&mut self, state: &State, walk: impl FnOnce(&Dataflow) -> Option<Walk> + Send + 'static) {
        let flow = self.flow.clone();
        self.job.start(&state.workers, move |_| {
            let walk = walk(&flow)?;
            let picture = walk.picture(&flow);
            Some((walk, picture))
        });
    }

    fn show_scope(&mut self, id: ScopeId, chart: Arc<Chart>, start: fn(NodeRef, Arc<Chart>) -> Walk, state: &State) {
        let tree = state.tree.clone();
        self.show(state, move |flow| Some(start(flow.last_of(tree.nodes_in(id))?, chart)));
    }

    /// The cursor's box, and what selecting it in the explorer would select.
    fn cursor(&self) -> Option<(Unit, Subject)> {
        let (walk, picture) = self.shown.as_ref()?;
        let link = walk.cursor_link(picture);
        let unit = link.map_or(walk.centre, |link| link.unit);
        let subject = match (unit, link.and_then(|link| link.tensor)) {
            (Unit::Layer(layer), _) => Subject::Layer(walk.chart.reference_to(layer)),
            (Unit::Node(own), Some(tensor)) if tensor.node == own => Subject::Node(tensor),
            (Unit::Node(own), _) => Subject::node(own),
        };
        Some((unit, subject))
    }

    fn inside(&self, state: &State) -> Option<Inside> {
        let chart = &self.shown.as_ref()?.0.chart;
        match self.cursor()?.0 {
            Unit::Layer(layer) if chart.network().layers[layer].can_be_opened() => Some(Inside::Layers(layer)),
            Unit::Layer(layer) => Some(Inside::Nodes(chart.reference_to(layer).main)),
            Unit::Node(node) => {
                let callees = state.model().callees(state.model().node(node));
                let largest =
                    callees.into_iter().filter_map(|callee| callee.graph).max_by_key(|graph| graph.node_count())?;
                (largest.node_count() > 0).then(|| Inside::Function(state.tree.root(largest.id())))
            }
        }
    }

    fn awaits_inside(&self, state: &State) -> bool {
        let (Some(Inside::Layers(layer)), Some((walk, _))) = (self.inside(state), &self.shown) else { return false };
        matches!(state.charts.open(walk.chart.reference_to(layer)), Opening::Pending)
    }

    /// The layer that the cursor's node is a part of, or the one whose inside is shown.
    fn outside(&self, state: &State) -> Option<Walk> {
        let chart = self.shown.as_ref()?.0.chart.clone();
        let (chart, layer) = match self.cursor()?.0 {
            Unit::Node(node) => {
                let mut charts = [chart, state.charts.get(WHOLE)].into_iter();
                charts.find_map(|chart| chart.layer_of(node).map(|layer| (chart, layer)))?
            }
            Unit::Layer(_) => {
                let (outer, entry) = chart.opened_from.map(|at| (state.charts.get(at.chart), at.entry))?;
                let layer = outer.block(entry).last();
                (outer, layer)
            }
        };
        Some(Walk::new(Unit::Layer(layer), chart))
    }

    fn zoom_in(&mut self, walk: Walk, state: &State) -> Option<()> {
        let chart = walk.chart.clone();
        match self.inside(state)? {
            Inside::Nodes(node) => self.show(state, move |_| Some(Walk::on_node(node, chart))),
            Inside::Layers(layer) => {
                let at = chart.reference_to(layer);
                let inside = match state.charts.open(at) {
                    Opening::Ready(inside) => Some(Walk::new(Unit::Layer(LayerId::new(0)), inside)),
                    Opening::Pending | Opening::Empty => None,
                };
                self.outer.push(walk);
                self.show(state, move |_| inside.or(Some(Walk::on_node(at.main, chart))));
            }
            Inside::Function(root) => {
                self.outer.push(walk);
                self.show_scope(root, chart, Walk::on_node, state);
            }
        }
        Some(())
    }

    fn walk_on(&mut self, action: Action, state: &State) -> Option<()> {
        let (walk, picture) = self.shown.as_ref()?;
        let mut walk = walk.clone();
        match action {
            Action::Up => walk.step(Side::Inputs, picture),
            Action::Down => walk.step(Side::Consumers, picture),
            Action::PageUp => walk.leap(Side::Inputs, PAGE, picture),
            Action::PageDown => walk.leap(Side::Consumers, PAGE, picture),
            Action::Left => walk.shift(-1, picture),
            Action::Right => walk.shift(1, picture),
            Action::First => walk.shift(isize::MIN, picture),
            Action::Last => walk.shift(isize::MAX, picture),
            Action::Centre => walk.recentre(picture),
            Action::ToggleTraining => walk.with_training ^= true,
            Action::ZoomIn => return self.zoom_in(walk, state),
            Action::ZoomOut => {
                walk = self.outside(state)?;
                // Only the layers around the one that is shown now are left to step out to.
                self.outer.retain(|outer| matches!(outer.centre, Unit::Layer(_)) && outer.chart.id < walk.chart.id);
            }
            Action::Cancel => walk = self.outer.pop()?,
            _ => return None,
        }
        self.show(state, move |_| Some(walk));
        Some(())
    }
}

impl View for DataflowView {
    fn context(&self) -> Context {
        Context::Dataflow
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        let effect = match (action, self.cursor()) {
            (Action::Cancel, _) if self.outer.is_empty() => Some(Effect::Close),
            _ if self.job.is_running() => Some(Effect::Wait),
            (Action::ZoomIn, _) if self.awaits_inside(state) => Some(Effect::Wait),
            (Action::Accept, Some((_, subject))) => Some(Effect::Go(subject)),
            (Action::CopyTensor | Action::CopyNode, Some((_, subject))) => Some(names::copy(action, subject, state)),
            _ => self.walk_on(action, state).and(None),
        };
        effect.into_iter().collect()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let Some(((walk, picture), (unit, _))) = self.shown.as_ref().zip(self.cursor()) else {
            let words = if self.job.is_running() { " Following the edges…" } else { " There are no nodes to draw." };
            return put(pane(area, screen, "Boxes", "", true), screen, &span(words, theme::FAINT).into());
        };
        let (place, name, note) = match unit {
            Unit::Layer(layer) => {
                let outer = walk.chart.opened_from.map(|outer| state.charts.name(outer)).unwrap_or_default();
                (outer, walk.chart.network().layers[layer].name.as_str(), "layers")
            }
            Unit::Node(node) => {
                let (node, note) =
                    (state.model().node(node), if walk.with_training { "nodes" } else { "nodes, training hidden" });
                (node.graph().name().to_owned(), node.name(), note)
            }
        };
        let title = if place.is_empty() { name.to_owned() } else { format!("{place} › {name}") };
        self.boxes = draw::draw(walk, picture, pane(area, screen, &title, note, true), screen, state);
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        let clicked = self.boxes.iter().find(|(place, _)| place.contains(at));
        if let Some(((_, slot), (walk, picture))) = clicked.zip(self.shown.as_ref()) {
            let mut walk = walk.clone();
            match *slot {
                Some((side, row, index)) => walk.choose(side, row, index, picture),
                None => walk.cursor = None,
            }
            self.show(state, move |_| Some(walk));
        }
        Vec::new()
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        if let Some(next) = self.job.latest() {
            (self.shown, self.boxes) = (Some(next), Vec::new());
        }
        Vec::new()
    }

    fn hint(&self, action: Action, usual: &str, state: &State) -> Option<String> {
        let Some(((walk, _), (unit, subject))) = self.shown.as_ref().zip(self.cursor()) else {
            return matches!(action, Action::Cancel | Action::Help | Action::Quit).then(|| usual.to_owned());
        };
        let words = match (action, unit) {
            (Action::CopyTensor, _) => return names::copy_hint(subject, usual, state),
            (Action::ZoomIn, _) => {
                if let Inside::Nodes(_) = self.inside(state)? {
                    usual
                } else {
                    "step in"
                }
            }
            (Action::ZoomOut, Unit::Node(_)) => self.outside(state).and(Some(usual))?,
            (Action::ZoomOut | Action::ToggleTraining, Unit::Layer(_)) => return None,
            (Action::Centre, _) if walk.cursor.is_none() => return None,
            (Action::ToggleTraining, _) if !walk.with_training => "show training",
            (Action::Cancel, _) if !self.outer.is_empty() => "step out",
            _ => usual,
        };
        Some(words.to_owned())
    }
}
