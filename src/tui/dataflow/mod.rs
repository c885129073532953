//! The dataflow view: the neighbourhood of a node or a scope as boxes and edges.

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
use super::state::{State, Subject};
use super::view::{Effect, View};
use super::widgets::{pane, put, span};
use super::{names, theme};
use crate::analysis::dataflow::{Dataflow, EVERY_NODE, Side, Unit};
use crate::model::{MAIN, NodeRef, ScopeId, ScopeKind};
use draw::Slot;
use walk::{Picture, Walk};

/// How many rows a page is.
const PAGE: usize = 4;

pub struct DataflowView {
    flow: Arc<Dataflow>,
    /// Stays on screen until the job has the next. `None` before the first, and for an empty graph.
    shown: Option<(Walk, Picture)>,
    job: Job<(Walk, Picture)>,
    /// Where each call that was stepped into is.
    callers: Vec<Walk>,
    boxes: Vec<(Rect, Slot)>,
}

impl DataflowView {
    pub fn new(subject: Subject, state: &State) -> Self {
        let flow = Arc::new(Dataflow::new(state.analysis.clone(), state.tree.clone()));
        let mut view = Self { flow, shown: None, job: Job::default(), callers: Vec::new(), boxes: Vec::new() };
        match (subject, subject.output(state.model())) {
            (_, Some(output)) => view.show(state, move |_| Some(Walk::new(output.node, EVERY_NODE))),
            (Subject::Scope(id), _) => view.show_scope(id, state),
            _ => {
                let (analysis, root) = (state.analysis.clone(), state.tree.root(MAIN));
                view.show(state, move |flow| {
                    let output =
                        analysis.interface().outputs.first().map(|end| end.producer.unwrap_or(end.tensor).node);
                    Some(Walk::overview(output.or_else(|| flow.last_node(root))?, flow))
                });
            }
        }
        view
    }

    fn show(&mut self, state: &State, walk: impl FnOnce(&Dataflow) -> Option<Walk> + Send + 'static) {
        let flow = self.flow.clone();
        self.job.start(&state.workers, move |_| {
            let walk = walk(&flow)?;
            let picture = walk.picture(&flow);
            Some((walk, picture))
        });
    }

    fn show_scope(&mut self, id: ScopeId, state: &State) {
        let is_name = state.tree.scope(id).kind == ScopeKind::Name;
        self.show(state, move |flow| {
            let node = flow.last_node(id)?;
            Some(if is_name { Walk::new(node, flow.level(id)) } else { Walk::overview(node, flow) })
        });
    }

    /// The cursor's box and a node in it, and what selecting it in the tree would select.
    fn cursor(&self, state: &State) -> Option<(Unit, NodeRef, Subject)> {
        let (walk, picture) = self.shown.as_ref()?;
        let link = walk.cursor_link(picture);
        let (unit, node) = link.map_or((picture.centre, walk.centre), |link| (link.unit, link.node));
        let subject = match (state.tree.scope(unit.scope).node(), link.and_then(|link| link.tensor)) {
            (Some(own), Some(tensor)) if tensor.node == own => Subject::Node(tensor),
            (Some(own), _) => Subject::node(own),
            (None, _) => Subject::Scope(unit.scope),
        };
        Some((unit, node, subject))
    }

    /// The graph that the cursor's node calls, if it is not folded into a scope.
    fn callee(&self, state: &State) -> Option<ScopeId> {
        let (_, node, _) = self.cursor(state).filter(|cursor| !cursor.0.folded)?;
        let callees = state.model().callees(state.model().node(node));
        let largest = callees.into_iter().filter_map(|callee| callee.graph).max_by_key(|graph| graph.node_count())?;
        (largest.node_count() > 0).then(|| state.tree.root(largest.id()))
    }

    fn walk_on(&mut self, action: Action, state: &State) -> Option<()> {
        let (unit, node, _) = self.cursor(state)?;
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
            Action::ZoomIn => match self.callee(state) {
                Some(callee) => {
                    self.callers.push(walk);
                    self.show_scope(callee, state);
                    return Some(());
                }
                None => walk.zoom(node, if unit.folded { walk.detail + 1 } else { EVERY_NODE }),
            },
            Action::ZoomOut => {
                let may_fold = !unit.folded && state.tree.scope(unit.scope).has_children();
                walk.zoom(node, (self.flow.level(unit.scope) + usize::from(may_fold)).saturating_sub(1).max(1));
            }
            Action::Cancel => walk = self.callers.pop()?,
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
        let effect = match (action, self.cursor(state)) {
            (Action::Cancel, _) if self.callers.is_empty() => Some(Effect::Close),
            _ if self.job.is_running() => Some(Effect::Wait),
            (Action::Accept, Some((.., subject))) => Some(Effect::Go(subject)),
            (Action::CopyTensor | Action::CopyNode, Some((.., subject))) => Some(names::copy(action, subject, state)),
            _ => self.walk_on(action, state).and(None),
        };
        effect.into_iter().collect()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let Some(((walk, picture), (unit, ..))) = self.shown.as_ref().zip(self.cursor(state)) else {
            let words = if self.job.is_running() { " Following the edges…" } else { " There are no nodes to draw." };
            return put(pane(area, screen, "Dataflow", "", true), screen, &span(words, theme::FAINT).into());
        };
        let (model, scope) = (state.model(), state.tree.scope(unit.scope));
        let title = match model.graph(scope.graph()).name() {
            "" => scope.path(model).to_owned(),
            function => format!("{function} › {}", scope.path(model)),
        };
        let detail =
            if walk.detail == EVERY_NODE { "every node".into() } else { format!("scopes, level {}", walk.detail) };
        let note = detail + if walk.with_training { "" } else { ", training hidden" };
        self.boxes = draw::draw(picture, walk.cursor, pane(area, screen, &title, &note, true), screen, state);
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
        let Some(((walk, _), (unit, _, subject))) = self.shown.as_ref().zip(self.cursor(state)) else {
            return matches!(action, Action::Cancel | Action::Help | Action::Quit).then(|| usual.to_owned());
        };
        let words = match action {
            Action::CopyTensor => return names::copy_hint(subject, usual, state),
            Action::ZoomIn if self.callee(state).is_some() => "step in",
            Action::ZoomIn if walk.detail == EVERY_NODE => return None,
            Action::ZoomIn if !unit.folded => "every node",
            Action::ZoomOut if walk.detail == 1 => return None,
            Action::Centre if walk.cursor.is_none() => return None,
            Action::ToggleTraining if !walk.with_training => "show training",
            Action::Cancel if !self.callers.is_empty() => "step out",
            _ => usual,
        };
        Some(words.to_owned())
    }
}
