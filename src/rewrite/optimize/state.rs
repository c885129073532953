//! What the passes share.

use hashbrown::HashSet;

use crate::analysis::Analysis;
use crate::format::budget::Budget;
use crate::model::{NodeId, Output};
use crate::ops::Trait;
use crate::rewrite::draft::{Draft, Link};
use crate::rewrite::report::{Optimized, Report};
use crate::run::Array;
use crate::text::{counted, first_few};

pub struct Optimizer<'a> {
    pub(super) analysis: &'a Analysis,
    /// The nodes that keep their names and their values.
    pub roots: Vec<NodeId>,
    pub(super) outputs: Vec<(NodeId, usize)>,
    /// Dropout stays unless its rate is zero.
    pub(super) keeps_dropout: bool,
    /// An input has outgrown the sizes that the stored functions state.
    pub(super) is_loosened: bool,
    /// For inlining.
    pub(super) budget: Option<Budget>,
    /// The size that folding may not take the draft past.
    ceiling: u64,
    /// The bytes by which earlier stages have made it smaller.
    saved: u64,
    /// The bytes of memory that folded constants take.
    pub(super) held: u64,
    /// Nodes with constant inputs that are not worth another try.
    pub(super) unfoldable: HashSet<NodeId>,
    /// The model computes what the draft does only if it is fed these.
    pub(super) fixed: Vec<(Output<'a>, Array)>,
    pub(super) done: Optimized,
    pub(super) inlined_calls: usize,
    pub(super) written_variables: Vec<String>,
    /// Dropout that was on, whatever was fed.
    pub(super) active_dropouts: Vec<String>,
}

impl<'a> Optimizer<'a> {
    pub fn new(analysis: &'a Analysis, roots: Vec<NodeId>, outputs: Vec<(NodeId, usize)>, keeps_dropout: bool) -> Self {
        Self {
            analysis,
            roots,
            outputs,
            keeps_dropout,
            is_loosened: false,
            budget: None,
            ceiling: 0,
            saved: 0,
            held: 0,
            unfoldable: HashSet::new(),
            fixed: Vec::new(),
            done: Optimized::default(),
            inlined_calls: 0,
            written_variables: Vec::new(),
            active_dropouts: Vec::new(),
        }
    }

    pub(super) fn begin_stage(&mut self, draft: &Draft<'_>) {
        self.ceiling = size(draft).saturating_add(self.saved);
    }

    pub(super) fn end_stage(&mut self, draft: &Draft<'_>) {
        self.saved = self.ceiling.saturating_sub(size(draft));
    }

    /// What a pass may add. The draft is measured only if the pass asks.
    pub(super) fn room(&self) -> Room {
        Room { ceiling: self.ceiling, size: None }
    }

    /// Says what was done, and returns what the model has to be fed to agree with the result.
    pub fn finish(mut self, report: &mut Report) -> Vec<(Output<'a>, Array)> {
        if self.done.dropped_writes > 0 {
            self.written_variables.sort_unstable();
            self.written_variables.dedup();
            let names = first_few(&self.written_variables, self.written_variables.len());
            report.notes.push(format!(
                "dropped {} on which a run's own results do not depend; every run starts from the stored value of {names}",
                counted(self.done.dropped_writes, "write")
            ));
        }
        if !self.active_dropouts.is_empty() {
            let names = first_few(&self.active_dropouts, self.active_dropouts.len());
            report.notes.push(format!("removed dropout that the model has no switch for, and always applies: {names}"));
        }
        report.inlined_calls += self.inlined_calls;
        report.optimized = self.done;
        self.fixed
    }
}

fn size(draft: &Draft<'_>) -> u64 {
    draft.kept().map(|id| draft.size_of(id)).fold(0, u64::saturating_add)
}

/// Keeps folding from making the file larger: a step may add only what it or the steps before it have saved.
pub struct Room {
    ceiling: u64,
    size: Option<u64>,
}

impl Room {
    /// What a node takes besides its name, its inputs and its value. It is an upper bound for those that passes make.
    const NODE_BYTES: u64 = 56;

    /// The bytes of a constant named after `beside`.
    pub fn constant(draft: &Draft<'_>, beside: NodeId, rank: usize, bytes: u64) -> u64 {
        Self::NODE_BYTES + draft.name(beside).len() as u64 + 6 * rank as u64 + bytes
    }

    /// The same for an op on `input` and a constant.
    pub fn op(draft: &Draft<'_>, beside: NodeId, input: Link<'_>) -> u64 {
        let input = input.source().map_or(0, |source| draft.name(source).len());
        Self::NODE_BYTES + (2 * draft.name(beside).len() + input) as u64
    }

    /// Whether the step can be taken. If so, it is accounted for.
    pub fn allows(&mut self, draft: &Draft<'_>, freed: u64, added: u64) -> bool {
        let before = *self.size.get_or_insert_with(|| size(draft));
        let after = before.saturating_sub(freed).saturating_add(added);
        let fits = added <= freed || after <= self.ceiling;
        self.size = Some(if fits { after } else { before });
        fits
    }
}

/// How the kept nodes are used when a pass begins. A root counts as used once more.
pub struct Uses {
    counts: Vec<u32>,
    last_users: Vec<Option<NodeId>>,
    has_data_uses: Vec<bool>,
    uses_later_ports: Vec<bool>,
    is_root: Vec<bool>,
}

impl Uses {
    pub fn of(optimizer: &Optimizer<'_>, draft: &Draft<'_>) -> Self {
        let count = draft.id_count();
        let mut uses = Self {
            counts: vec![0; count],
            last_users: vec![None; count],
            has_data_uses: vec![false; count],
            uses_later_ports: vec![false; count],
            is_root: vec![false; count],
        };
        for &root in &optimizer.roots {
            (uses.counts[root], uses.is_root[root]) = (1, true);
        }
        optimizer.outputs.iter().for_each(|&(id, port)| uses.uses_later_ports[id] |= port > 0);
        for id in draft.kept() {
            for (link, source) in draft.links(id).iter().filter_map(|link| Some((link, link.source()?))) {
                uses.counts[source] += 1;
                uses.last_users[source] = link.is_data().then_some(id);
                uses.has_data_uses[source] |= link.is_data();
                uses.uses_later_ports[source] |= link.tensor().is_some_and(|tensor| tensor.1 > 0);
            }
        }
        uses
    }

    pub fn is_root(&self, id: NodeId) -> bool {
        self.is_root.get(id.index()) == Some(&true)
    }

    /// The node that takes this one's data, if nothing else has any use for it.
    pub fn only_user(&self, id: NodeId) -> Option<NodeId> {
        (*self.last_users.get(id.index())?).filter(|_| self.counts[id] == 1)
    }

    pub fn has_data_uses(&self, id: NodeId) -> bool {
        self.has_data_uses.get(id.index()) == Some(&true)
    }

    pub fn uses_later_ports(&self, id: NodeId) -> bool {
        self.uses_later_ports.get(id.index()) == Some(&true)
    }

    /// The bytes that go if the node is replaced: its own, and those of the constants that only it takes.
    pub fn freed_with(&self, draft: &Draft<'_>, id: NodeId) -> u64 {
        let is_own = |&source: &NodeId| draft.is(source, Trait::Constant) && self.only_user(source) == Some(id);
        let own = draft.inputs(id).filter_map(|link| link.source()).filter(is_own);
        own.chain([id]).map(|id| draft.size_of(id)).sum()
    }
}
