//! How a chart is folded and sorted, and the rows that follow from that.
//!
//! Folding lists the rows and their lanes again, in time linear in the network. Moving and drawing only look them up.

use std::cmp::Reverse;
use std::sync::Arc;

use super::chart::{Chart, EntryId};
use super::lanes::{Lanes, Wiring};
use crate::analysis::layers::{Block, BlockKind, LayerId};
use crate::model::Id;
use crate::sorting::Arrange;

/// The lanes may take this share of a row, two columns each.
const COLUMNS_PER_LANE: usize = 12;
const USUAL_LANES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Execution,
    /// Single layers, the largest first.
    Parameters,
    MultiplyAdds,
}

pub struct Sheet {
    pub chart: Arc<Chart>,
    is_open: Vec<bool>,
    order: Order,
    most_lanes: usize,
    rows: Vec<EntryId>,
    /// For each layer, the row that shows it or the block that it is folded into.
    row_of_layer: Vec<u32>,
    pub(super) lanes: Lanes,
    /// The parameters and the multiply-adds that a whole bar stands for.
    pub(super) greatest: [u64; 2],
}

/// Its parameters, and its multiply-adds for one example.
pub fn amounts(block: &Block) -> [u64; 2] {
    [block.parameters, block.multiply_adds.for_one_example()]
}

impl Sheet {
    /// Opens as much as fits in `height` rows.
    pub fn new(chart: Arc<Chart>, height: usize) -> Self {
        let mut sheet = Self {
            is_open: open_at_first(&chart, height),
            chart,
            order: Order::Execution,
            most_lanes: USUAL_LANES,
            rows: Vec::new(),
            row_of_layer: Vec::new(),
            lanes: Lanes::default(),
            greatest: [0; 2],
        };
        sheet.list();
        sheet
    }

    pub fn rows(&self) -> &[EntryId] {
        &self.rows
    }

    /// The row that shows an entry, or the block that it is folded into.
    pub fn row_of(&self, id: EntryId) -> usize {
        match self.order {
            Order::Execution => self.rows.partition_point(|&row| row <= id).saturating_sub(1),
            Order::Parameters | Order::MultiplyAdds => self.row_of_layer[self.chart.block(id).layers.start] as usize,
        }
    }

    /// The entry that stands for a layer as things are folded.
    pub fn shown_for(&self, layer: LayerId) -> EntryId {
        self.rows[self.row_of_layer[layer] as usize]
    }

    /// A sorted sheet has no blocks.
    pub fn parent(&self, id: EntryId) -> Option<EntryId> {
        self.chart.parent(id).filter(|_| self.order == Order::Execution)
    }

    pub fn is_open(&self, id: EntryId) -> bool {
        self.is_open[id] && self.chart.subtree(id).len() > 1
    }

    pub fn set_open(&mut self, id: EntryId, is_open: bool) {
        if self.chart.subtree(id).len() > 1 && std::mem::replace(&mut self.is_open[id], is_open) != is_open {
            self.list();
        }
    }

    /// Everything under an entry, or with none the whole chart.
    pub fn set_all_open(&mut self, under: Option<EntryId>, is_open: bool) {
        self.is_open[under.map_or(0..self.chart.count(), |id| self.chart.subtree(id))].fill(is_open);
        self.list();
    }

    /// Gives an entry a row of its own.
    pub fn reveal(&mut self, id: EntryId) {
        if self.rows[self.row_of(id)] != id {
            self.chart.ancestors(id).for_each(|outer| self.is_open[outer] = true);
            self.sort(Order::Execution);
        }
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub fn sort(&mut self, order: Order) {
        self.order = order;
        self.list();
    }

    /// Allows as many lanes as suit rows of this width.
    pub fn fit(&mut self, width: usize) {
        if std::mem::replace(&mut self.most_lanes, width / COLUMNS_PER_LANE) != self.most_lanes {
            self.list();
        }
    }

    pub fn bundled_edges(&self) -> usize {
        self.lanes.bundled_edges()
    }

    pub fn takes_from_bundle(&self, id: EntryId) -> bool {
        self.lanes.takes_from_bundle(self.row_of(id))
    }

    fn list(&mut self) {
        let chart = self.chart.clone();
        self.rows = match self.order {
            Order::Execution => self.unfolded_rows(),
            Order::Parameters => largest_first(&chart, 0),
            Order::MultiplyAdds => largest_first(&chart, 1),
        };
        self.row_of_layer.resize(chart.network().layers.len(), 0);
        self.greatest = [0; 2];
        for (row, &id) in self.rows.iter().enumerate() {
            if !self.is_open(id) {
                let block = chart.block(id);
                self.row_of_layer[block.layers.clone()].fill(row as u32);
                self.greatest = [0, 1].map(|which| self.greatest[which].max(amounts(block)[which]));
            }
        }
        let is_wired = self.order == Order::Execution;
        self.lanes = if is_wired { Lanes::new(&self.wiring(), self.most_lanes) } else { Lanes::default() };
    }

    fn unfolded_rows(&self) -> Vec<EntryId> {
        let within = |index: usize| (index < self.chart.count()).then_some(EntryId::new(index));
        let next = |&id: &EntryId| within(if self.is_open[id] { id.index() + 1 } else { self.chart.subtree(id).end });
        std::iter::successors(within(0), next).collect()
    }

    fn wiring(&self) -> Wiring {
        let (mut wiring, mut sources) = (Wiring::default(), Vec::new());
        for (row, &id) in self.rows.iter().enumerate() {
            if self.is_open(id) {
                wiring.push_heading();
                continue;
            }
            let inputs = self.chart.layers(id).iter().flat_map(|layer| &layer.inputs);
            sources.extend(inputs.map(|&input| self.row_of_layer[input] as usize).filter(|&source| source < row));
            sources.sort_unstable();
            sources.dedup();
            wiring.push(sources.drain(..));
        }
        wiring
    }
}

fn largest_first(chart: &Chart, which: usize) -> Vec<EntryId> {
    let mut leaves: Vec<_> = LayerId::range(0..chart.network().layers.len()).map(|layer| chart.leaf(layer)).collect();
    leaves.arrange_by_key(|&leaf| Reverse(amounts(chart.block(leaf))[which]));
    leaves
}

/// Groups open level by level while the rows fit. Chains stay folded, and so do repeats unless there is room to spare.
fn open_at_first(chart: &Chart, height: usize) -> Vec<bool> {
    let blocks = || EntryId::range(0..chart.count()).map(|id| (id, chart.block(id).kind));
    let mut is_open = vec![false; chart.count()];
    let top: Vec<_> = chart.children(None).collect();
    let mut rows = open_groups(chart, top.clone(), top.len(), height, &mut is_open);
    // A transformer is little else than one repeat. With room to spare, its first turn shows what is repeated.
    let is_shown = |id: EntryId| chart.ancestors(id).all(|outer| is_open[outer]);
    let repeats =
        blocks().filter(|&(id, kind)| rows * 2 <= height && matches!(kind, BlockKind::Repeat { .. }) && is_shown(id));
    let mut repeats: Vec<_> = repeats.map(|repeat| repeat.0).collect();
    repeats.arrange_by_key(|&id| Reverse(chart.block(id).layers.len()));
    for id in repeats {
        let turns = &chart.block(id).children;
        if rows + turns.len() + turns[0].children.len() <= height {
            is_open[id] = true;
            rows = open_groups(
                chart,
                chart.children(Some(id)).take(1).collect(),
                rows + turns.len(),
                height,
                &mut is_open,
            );
        }
    }
    is_open
}

/// Starts from the entries of `level`, and returns how many rows there then are.
fn open_groups(chart: &Chart, mut level: Vec<EntryId>, mut rows: usize, height: usize, is_open: &mut [bool]) -> usize {
    while !level.is_empty() {
        level.retain(|&id| {
            let block = chart.block(id);
            // Folded, a group that holds most of the network would be all that there is to see.
            let is_most = block.layers.len() * 3 > chart.network().layers.len() * 2;
            is_open[id] = block.kind == BlockKind::Group && (rows + block.children.len() <= height || is_most);
            rows += if is_open[id] { block.children.len() } else { 0 };
            is_open[id]
        });
        level = level.iter().flat_map(|&id| chart.children(Some(id))).collect();
    }
    rows
}
