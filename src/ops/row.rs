//! A row of a dialect's table, and finding an op's name among the rows.

use hashbrown::HashMap;

use super::family::{Family, Yields};
use super::traits::Trait;

/// What the registry says of an op.
#[derive(Clone, Copy, Debug, Default)]
pub struct Op {
    /// One bit for each [`Trait`].
    traits: [u128; 2],
    family: Option<Family>,
    yields: Option<Yields>,
}

impl Op {
    pub fn is(self, wanted: Trait) -> bool {
        self.traits[wanted as usize / 128] >> (wanted as u32 % 128) & 1 == 1
    }

    pub fn is_any(self, wanted: &[Trait]) -> bool {
        wanted.iter().any(|&wanted| self.is(wanted))
    }

    /// Which description it has in `operation/`.
    pub fn family(self) -> Option<Family> {
        self.family
    }

    /// The dtype of a Keras op's outputs: what its row says, or else what goes with its family.
    pub fn yields(self) -> Option<Yields> {
        self.yields.or_else(|| self.family.map(Family::yields))
    }

    fn merge(self, other: Self) -> Self {
        Self { traits: [0, 1].map(|word| self.traits[word] | other.traits[word]), ..self }
    }
}

pub(super) struct Row {
    names: &'static str,
    op: Op,
}

/// `names` are separated by spaces. A `*` in one stands for any text, and such a pattern adds its traits to those
/// that a name has from its own row.
pub(super) const fn row(names: &'static str, mut traits: &[Trait]) -> Row {
    let mut op = Op { traits: [0; 2], family: None, yields: None };
    while let [first, rest @ ..] = traits {
        op.traits[*first as usize / 128] |= 1 << (*first as u32 % 128);
        traits = rest;
    }
    Row { names, op }
}

impl Row {
    /// Only a name can have one, and not a pattern.
    pub const fn family(mut self, family: Family) -> Self {
        self.op.family = Some(family);
        self
    }

    pub const fn yields(mut self, yields: Yields) -> Self {
        self.op.yields = Some(yields);
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_whitespace()
    }
}

pub(super) struct Table {
    exact: HashMap<&'static str, Op>,
    patterns: Vec<(&'static str, Op)>,
}

impl Table {
    pub fn new(rows: &[Row]) -> Self {
        let entries = rows.iter().flat_map(|row| row.names().map(|name| (name, row.op)));
        let (patterns, exact): (Vec<_>, Vec<_>) = entries.partition(|(name, _)| name.contains('*'));
        Self { exact: exact.into_iter().collect(), patterns }
    }

    pub fn get(&self, name: &str) -> Op {
        let matching = self.patterns.iter().filter(|(pattern, _)| matches(pattern, name));
        matching.fold(self.exact.get(name).copied().unwrap_or_default(), |op, &(_, more)| op.merge(more))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let Some(mut rest) = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)) else { return false };
    middle.split('*').all(|part| rest.split_once(part).map(|(_, after)| rest = after).is_some())
}
