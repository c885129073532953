//! The menu of a model's signatures, meta graphs and checkpoints, and stepping between the checkpoints.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::model::{Format, Signature, SignatureTensor};
use crate::run::default_signature;
use crate::text::first_few;
use crate::tui::action::Action;
use crate::tui::keymap::Context;
use crate::tui::state::State;
use crate::tui::target::Switch;
use crate::tui::theme;
use crate::tui::view::{Effect, View};
use crate::tui::widgets::{Columns, List, popup};

const LEAST_WIDTH: usize = 44;
const WIDEST: usize = 100;

pub struct Switcher {
    rows: Vec<Row>,
    list: List,
}

struct Row {
    kind: &'static str,
    name: String,
    remark: String,
    is_open: bool,
    switch: Switch,
}

fn signatures(state: &State) -> Vec<&Signature> {
    state.model().signatures.iter().filter(|signature| !signature.outputs.is_empty()).collect()
}

fn tag_sets(state: &State) -> &[Vec<String>] {
    state.model().meta.as_ref().map_or(&[], |meta| &meta.tag_sets)
}

pub fn can_switch(state: &State) -> bool {
    signatures(state).len() > 1 || tag_sets(state).len() > 1 || state.series.steps.len() > 1
}

fn step_title(state: &State) -> &'static str {
    if state.model().origin.format == Format::SavedModel { "Version" } else { "Checkpoint" }
}

/// To the next checkpoint or version, or the previous.
pub fn step(is_forwards: bool, state: &State) -> Effect {
    let (steps, current, noun) = (&state.series.steps, state.series.current, step_title(state).to_lowercase());
    match current.checked_add_signed(if is_forwards { 1 } else { -1 }).and_then(|at| steps.get(at)) {
        Some(step) => Effect::Switch(Switch::Checkpoint(step.clone())),
        None if steps.len() < 2 => Effect::say(format!("No other {noun} lies beside this one. r looks again.")),
        None if is_forwards => Effect::say(format!("This is the newest {noun}. r looks for newer ones.")),
        None => Effect::say(format!("This is the oldest {noun}.")),
    }
}

impl Switcher {
    pub fn open(state: &State) -> Effect {
        let (model, series, shown) = (state.model(), &state.series, default_signature(state.model()));
        let keys = |side: &[SignatureTensor]| first_few(side.iter().map(|tensor| &tensor.key), side.len());
        let signatures = signatures(state).into_iter().map(|signature| Row {
            kind: "Signature",
            name: signature.key.clone(),
            remark: format!("{} → {}", keys(&signature.inputs), keys(&signature.outputs)),
            is_open: shown.is_some_and(|shown| shown.key == signature.key),
            switch: Switch::Signature(signature.key.clone()),
        });
        let meta_graphs = tag_sets(state).iter().map(|tags| Row {
            kind: "Meta graph",
            name: if tags.is_empty() { "with no tags".to_owned() } else { tags.join(", ") },
            remark: String::new(),
            is_open: model.meta.as_ref().is_some_and(|meta| meta.tags == *tags),
            switch: Switch::MetaGraph(tags.clone()),
        });
        let checkpoints = series.steps.iter().enumerate().map(|(at, step)| Row {
            kind: step_title(state),
            name: step.name.clone(),
            remark: if at + 1 == series.steps.len() { "newest".to_owned() } else { String::new() },
            is_open: at == series.current,
            switch: Switch::Checkpoint(step.clone()),
        });
        let groups: [Vec<_>; 3] = [signatures.collect(), meta_graphs.collect(), checkpoints.collect()];
        let rows: Vec<_> = groups.into_iter().filter(|group| group.len() > 1).flatten().collect();
        if rows.is_empty() {
            return Effect::say("It has no other signature, meta graph or checkpoint. O lists the models around it.");
        }
        let mut list = List::default();
        list.cursor = rows.iter().position(|row| row.is_open).unwrap_or(0);
        Effect::open(Self { rows, list })
    }
}

impl Row {
    fn line(&self, width: usize) -> Line<'static> {
        let (sign, style) = if self.is_open { ("● ", theme::STRONG) } else { ("  ", theme::PLAIN) };
        let start = Columns::new(width).text(format!("{:12}", self.kind), theme::FAINT).text(sign, theme::GOOD);
        start.name(&self.name, style).remark(&self.remark).line()
    }
}

impl View for Switcher {
    fn context(&self) -> Context {
        Context::Switcher
    }

    fn act(&mut self, action: Action, _: &State) -> Vec<Effect> {
        match (action, &self.rows[self.list.cursor]) {
            (Action::Accept, row) if !row.is_open => vec![Effect::Close, Effect::Switch(row.switch.clone())],
            (Action::Accept | Action::Cancel, _) => vec![Effect::Close],
            _ => {
                self.list.act(action, self.rows.len());
                Vec::new()
            }
        }
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let width = self.rows.iter().map(|row| 20 + row.name.width() + row.remark.width()).max().unwrap_or(0);
        let inside = popup(area, screen, "Switch to", width.clamp(LEAST_WIDTH, WIDEST), self.rows.len());
        self.list.draw(inside, screen, self.rows.len(), true, |index, width| self.rows[index].line(width));
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        if self.list.click(at, self.rows.len()) { self.act(Action::Accept, state) } else { Vec::new() }
    }
}
