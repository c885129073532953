//! A sign beside rows of the tree, such as what differs from another model.

use ratatui::style::Style;

use super::theme;
use crate::model::{ScopeId, ScopeTree};

/// For a scope whose nodes do not all have the same sign.
const MIXED: Sign = Sign { glyph: "~", style: theme::WARNING };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sign {
    /// One column wide.
    pub glyph: &'static str,
    pub style: Style,
}

pub struct RowMarks {
    /// A few words for the frame of the tree, such as `- dropped`.
    pub legend: String,
    signs: &'static [Sign],
    /// For each entry of the tree, a bit for the sign of its own node.
    own: Vec<u8>,
    /// The bits of its whole subtree, and how many nodes there have one.
    within: Vec<(u8, u32)>,
    node_counts: Vec<u32>,
}

impl RowMarks {
    /// `marked` gives entries of the tree, each once, with an index into `signs`, of which there are at most eight. It
    /// takes time in proportion to the model.
    pub fn new(
        tree: &ScopeTree,
        legend: impl Into<String>,
        signs: &'static [Sign],
        marked: impl IntoIterator<Item = (ScopeId, usize)>,
    ) -> Self {
        let (mut own, mut within) = (vec![0; tree.count()], vec![(0u8, 0u32); tree.count()]);
        for (id, sign) in marked {
            own[id] = 1 << sign;
            within[id] = (own[id], tree.scope(id).node().is_some().into());
        }
        for id in (0..tree.count()).rev() {
            if let Some(parent) = tree.scope(id).parent() {
                within[parent] = (within[parent].0 | within[id].0, within[parent].1 + within[id].1);
            }
        }
        let node_counts = (0..tree.count()).map(|id| (tree.scope(id).listed() + tree.scope(id).implied()) as u32);
        Self { legend: legend.into(), signs, own, within, node_counts: node_counts.collect() }
    }

    pub fn has_own(&self, id: ScopeId) -> bool {
        self.own[id] != 0
    }

    /// An open row that has a sign of its own shows that. Any other speaks for everything under it.
    pub fn sign(&self, id: ScopeId, is_unfolded: bool) -> Option<Sign> {
        let of = |bits: u8| self.signs.get(bits.trailing_zeros() as usize).copied();
        match self.within[id] {
            _ if is_unfolded && self.has_own(id) => of(self.own[id]),
            (0, _) => None,
            (bits, count) if bits.is_power_of_two() && count >= self.node_counts[id] => of(bits),
            _ => Some(MIXED),
        }
    }
}
