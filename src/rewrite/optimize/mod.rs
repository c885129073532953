//! Simplifying a draft for inference. Each pass is one sweep in execution order, and does one thing; they take turns
//! until none finds anything. A pass makes a node an `Identity` or a constant where it stands, and leaves it to `waits`
//! and `passing` to take out what is then idle.

mod affine;
mod arithmetic;
mod branches;
mod constants;
mod dropout;
mod norms;
mod passing;
mod scaled;
mod shapes;
mod state;
mod waits;
mod writes;

use super::draft::{Draft, LinkKind};
use super::freeze::inline_decided;
use super::library::Library;
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::format::budget::Budget;
pub use state::Optimizer;

/// Real models settle in under ten.
const MAX_ROUNDS: usize = 64;

/// Returns whether it changed anything.
type Pass = for<'a> fn(&mut Optimizer<'a>, &mut Draft<'a>) -> Result<bool>;

impl<'a> Optimizer<'a> {
    /// Takes out the branches that constants turn off, and no more.
    pub fn decide_branches(&mut self, draft: &mut Draft<'a>) -> Result<()> {
        self.stage(draft, |optimizer, draft| {
            optimizer.settle(draft, &[constants::fold_conditions, branches::decide, inline, waits::drop_idle])
        })
    }

    /// What has to come before the variables are frozen, since freezing refuses a write.
    pub fn remove_training(&mut self, draft: &mut Draft<'a>) -> Result<()> {
        self.stage(draft, |optimizer, draft| {
            optimizer.settle(draft, &[constants::fold_small, branches::decide, inline, waits::drop_idle])?;
            optimizer.settle(draft, &[writes::drop_unread, waits::drop_idle])
        })
    }

    /// This has to come before an input gets another shape, since a mask may hold the old one.
    pub fn remove_dropout(&mut self, draft: &mut Draft<'a>) -> Result<()> {
        self.stage(draft, |optimizer, draft| {
            optimizer
                .settle(draft, &[passing::bypass_all, constants::fold_small, arithmetic::drop_neutral, dropout::remove])
        })
    }

    pub fn simplify(&mut self, draft: &mut Draft<'a>, library: &Library<'a>, is_loosened: bool) -> Result<()> {
        const TIDYING: &[Pass] = &[
            waits::drop_idle,
            passing::bypass_all,
            constants::fold,
            branches::decide,
            inline,
            arithmetic::drop_neutral,
            dropout::remove,
        ];
        self.is_loosened = is_loosened;
        self.stage(draft, |optimizer, draft| {
            for _ in 0..MAX_ROUNDS {
                optimizer.settle(draft, TIDYING)?;
                if !shapes::fold(optimizer, draft, &Snapshot::of(optimizer.analysis, draft, library))? {
                    break;
                }
            }
            optimizer.settle(draft, &[norms::split, affine::fold, waits::drop_idle, passing::bypass_all])
        })
    }

    fn stage(
        &mut self,
        draft: &mut Draft<'a>,
        work: impl FnOnce(&mut Self, &mut Draft<'a>) -> Result<()>,
    ) -> Result<()> {
        // A colocation would keep a node that nothing else needs.
        draft.ids().for_each(|id| draft.retain_links(id, |_, link| link.kind != LinkKind::Colocation));
        draft.keep_needed(&self.roots);
        self.begin_stage(draft);
        work(self, draft)?;
        self.end_stage(draft);
        Ok(())
    }

    fn settle(&mut self, draft: &mut Draft<'a>, passes: &[Pass]) -> Result<()> {
        self.unfoldable.clear();
        let mut idle = 0;
        for pass in passes.iter().cycle().take(MAX_ROUNDS * passes.len()) {
            if pass(self, draft)? {
                draft.keep_needed(&self.roots);
                idle = 0;
            } else {
                idle += 1;
            }
            if idle == passes.len() {
                break;
            }
        }
        Ok(())
    }
}

/// Inlines the `If` and `Case` whose condition is known, and any call that TensorFlow 1's branches stood in the way of.
fn inline<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let model = optimizer.analysis.model();
    let budget = optimizer.budget.get_or_insert_with(|| Budget::of(&model.origin));
    let earlier = draft.id_count();
    let inlined = inline_decided(model, draft, &optimizer.roots, budget)?;
    if optimizer.is_loosened {
        draft.ids().skip(earlier).for_each(|id| draft.forget_sizes(id));
    }
    optimizer.done.decided_branches += inlined.branches;
    optimizer.inlined_calls += inlined.calls;
    Ok(inlined.branches + inlined.calls > 0)
}
