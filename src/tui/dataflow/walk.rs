//! Where the box view stands, and the rows of boxes that follow from it.
//!
//! The picture has a spine: a centre, one of its inputs, one of that input's inputs and so on, and likewise downwards.
//! Each row shows all the neighbours of the spine's previous box, so no two edges cross.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::analysis::dataflow::{Dataflow, Link, Side, Unit};
use crate::model::NodeRef;
use crate::tui::layers::Chart;

/// More rows on each side than a terminal has room for.
const ROWS: usize = 32;

#[derive(Clone)]
pub struct Walk {
    pub centre: Unit,
    /// What the layers are those of.
    pub chart: Arc<Chart>,
    pub with_training: bool,
    /// The cursor is on the spine: next to the centre on this side, or on the centre.
    pub cursor: Option<Side>,
    /// The ways taken, so that turning round retraces them.
    taken: HashMap<(Unit, Side), Unit>,
}

pub struct Row {
    pub links: Vec<Link>,
    /// The link on the spine.
    pub chosen: usize,
}

pub struct Picture {
    pub centre: Unit,
    /// Each from the centre outwards.
    pub above: Vec<Row>,
    pub below: Vec<Row>,
}

impl Row {
    pub fn on_spine(&self) -> &Link {
        &self.links[self.chosen]
    }
}

impl Picture {
    pub fn rows(&self, side: Side) -> &[Row] {
        if side == Side::Inputs { &self.above } else { &self.below }
    }
}

impl Walk {
    pub fn new(centre: Unit, chart: Arc<Chart>) -> Self {
        Self { centre, chart, with_training: true, cursor: None, taken: HashMap::new() }
    }

    pub fn on_node(node: NodeRef, chart: Arc<Chart>) -> Self {
        Self::new(Unit::Node(node), chart)
    }

    /// On the node itself if it is in no layer.
    pub fn on_layer_of(node: NodeRef, chart: Arc<Chart>) -> Self {
        Self::new(chart.layer_of(node).map_or(Unit::Node(node), Unit::Layer), chart)
    }

    fn links(&self, unit: Unit, side: Side, flow: &Dataflow) -> Vec<Link> {
        let layers = &self.chart.network().layers;
        let link = |far, source| Link::to_layer(far, side, self.chart.result(source));
        match (unit, side) {
            (Unit::Node(node), _) => flow.links(node, side, self.with_training),
            (Unit::Layer(near), Side::Inputs) => {
                layers[near].inputs.iter().map(|&far| link(far, &layers[far])).collect()
            }
            (Unit::Layer(near), Side::Consumers) => {
                self.chart.users(near).map(|far| link(far, &layers[near])).collect()
            }
        }
    }

    /// Takes as long as its boxes have neighbours.
    pub fn picture(&self, flow: &Dataflow) -> Picture {
        let centre = self.centre;
        let mut spine = vec![centre];
        let mut rows = |side| {
            let (mut rows, mut unit) = (Vec::new(), centre);
            while rows.len() < ROWS {
                let links = self.links(unit, side, flow);
                let taken = self.taken.get(&(unit, side));
                let taken = taken.and_then(|taken| links.iter().position(|link| link.unit == *taken));
                let Some(chosen) = taken.or_else(|| Link::main(&links)) else { break };
                unit = links[chosen].unit;
                rows.push(Row { links, chosen });
                // A loop is drawn once round.
                if spine.contains(&unit) {
                    break;
                }
                spine.push(unit);
            }
            spine.truncate(1);
            rows
        };
        Picture { centre, above: rows(Side::Inputs), below: rows(Side::Consumers) }
    }

    /// The link that leads to the cursor, unless that is on the centre.
    pub fn cursor_link(&self, picture: &Picture) -> Option<Link> {
        Some(*picture.rows(self.cursor?).first()?.on_spine())
    }

    pub fn step(&mut self, side: Side, picture: &Picture) {
        let rows = picture.rows(side);
        match self.cursor {
            None => self.cursor = (!rows.is_empty()).then_some(side),
            Some(cursor) if cursor != side => self.cursor = None,
            Some(_) => {
                self.recentre(picture);
                self.cursor = (rows.len() > 1).then_some(side);
            }
        }
    }

    /// Goes `count` rows from the centre, or as far as the spine does.
    pub fn leap(&mut self, side: Side, count: usize, picture: &Picture) {
        if let Some((index, row)) = picture.rows(side).iter().enumerate().take(count + 1).next_back() {
            self.choose(side, index, row.chosen, picture);
        }
    }

    /// Moves along the cursor's row. From the centre, which is alone in its row, it takes a row next to it.
    pub fn shift(&mut self, by: isize, picture: &Picture) {
        let moves = |side: &Side| {
            let row = picture.rows(*side).first();
            row.is_some_and(|row| row.chosen.saturating_add_signed(by).min(row.links.len() - 1) != row.chosen)
        };
        let sides = self.cursor.map_or(vec![Side::Inputs, Side::Consumers], |side| vec![side]);
        if let Some(side) = sides.into_iter().find(moves) {
            let row = &picture.rows(side)[0];
            self.choose(side, 0, row.chosen.saturating_add_signed(by).min(row.links.len() - 1), picture);
        }
    }

    /// Puts the cursor on any box of the picture but the centre.
    pub fn choose(&mut self, side: Side, row: usize, index: usize, picture: &Picture) {
        let (rows, mut from) = (picture.rows(side), picture.centre);
        for link in rows[..row].iter().map(Row::on_spine) {
            self.take(from, side, link.unit);
            (from, self.centre) = (link.unit, link.unit);
        }
        self.take(from, side, rows[row].links[index].unit);
        self.cursor = Some(side);
    }

    /// Makes the cursor's box the centre.
    pub fn recentre(&mut self, picture: &Picture) {
        if let Some((side, link)) = self.cursor.zip(self.cursor_link(picture)) {
            self.take(picture.centre, side, link.unit);
            self.centre = link.unit;
        }
        self.cursor = None;
    }

    fn take(&mut self, from: Unit, side: Side, to: Unit) {
        self.taken.extend([((from, side), to), ((to, side.opposite()), from)]);
    }
}
