//! Finding a node however it is typed. The explorer and `find` share this ranking.
//!
//! [`rank::Tier`] lists the ways to be found, the best first, and `Candidates::gather` tries them in turn. Take a
//! classifier and the query `pred`. No node is named exactly so. The word starts "prediction", so the output
//! `preds/Softmax` comes first for its purpose. `cond/pred_id` follows, since its name holds the word, and then
//! `pool/read`, whose letters are scattered. With that many results, no slip is looked for.

mod advice;
mod candidates;
mod ends;
mod exact;
mod filter;
mod hit;
mod landmarks;
mod matching;
mod pasted;
mod query;
mod rank;
mod scan;
mod scopes;
mod setting;
mod shape;
mod slip;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::Analysis;
use super::parallel::beside;
use crate::error::Result;
use crate::model::{OutputRef, ScopeTree};
use candidates::Candidates;
pub use filter::Direction;
use filter::Filter;
pub use hit::{Hit, Reason, Results};
use matching::Matcher;
pub use query::Query;
use scan::Match;
use vocabulary::Purpose;

/// Remembers the last matches, so that typing one more letter searches only those. Use one per model.
#[derive(Default)]
pub struct Searcher {
    /// With a tree, its scopes are results too.
    tree: Option<Arc<ScopeTree>>,
    last: Option<(Query, Arc<Vec<Match>>)>,
    landmarks: Vec<(Purpose, Vec<(OutputRef, Reason)>)>,
}

impl Searcher {
    pub fn with_scopes(tree: Arc<ScopeTree>) -> Self {
        Self { tree: Some(tree), ..Self::default() }
    }

    /// `None` if `cancel` was set meanwhile. It may have to wait for other analyses, so keep it off the UI thread.
    pub fn search(
        &mut self,
        analysis: &Analysis,
        query: &Query,
        limit: usize,
        cancel: &AtomicBool,
    ) -> Option<Result<Results>> {
        // `padding=SAME` may be an attribute, or a piece of code that holds a name.
        if let Some(filtered) = query.with_settings()
            && let found @ Ok(Results { total: 1.., .. }) = self.search(analysis, &filtered, limit, cancel)?
        {
            return Some(found);
        }
        let filter = match query.filters.resolve(analysis) {
            Ok(filter) => filter,
            Err(error) => return Some(Err(error)),
        };
        let matches = self.strict_matches(analysis, query, &filter, cancel)?;
        let wished = query.wish.as_ref().map(|wish| self.landmarks(wish.purpose, analysis)).unwrap_or_default();
        let mut candidates = Candidates::new(analysis, query, filter, self.tree.as_deref(), limit);
        candidates.gather(&matches, wished, cancel)?;
        match (candidates.into_results(), query.without_fillers()) {
            (results, Some(plainer)) if results.hits.is_empty() => self.search(analysis, &plainer, limit, cancel),
            (results, _) => Some(Ok(results)),
        }
    }

    fn strict_matches(
        &mut self,
        analysis: &Analysis,
        query: &Query,
        filter: &Filter,
        cancel: &AtomicBool,
    ) -> Option<Arc<Vec<Match>>> {
        let earlier = self.last.as_ref().filter(|(last, _)| query.narrows(last)).map(|(_, matches)| &matches[..]);
        let scan = || scan::matches(analysis.model(), Matcher::strict(&query.words), filter, earlier, cancel);
        // The names can be matched while the roles are still being worked out.
        let mut matches = match analysis.ready().interface {
            Some(_) => scan(),
            None => beside(|| _ = analysis.interface(), scan),
        }?;
        scan::add_standings(&mut matches, analysis);
        Some(self.last.insert((query.clone(), Arc::new(matches))).1.clone())
    }

    fn landmarks(&mut self, purpose: Purpose, analysis: &Analysis) -> Vec<(OutputRef, Reason)> {
        if let Some((_, known)) = self.landmarks.iter().find(|known| known.0 == purpose) {
            return known.clone();
        }
        let tensors = landmarks::tensors_for(purpose, analysis);
        self.landmarks.push((purpose, tensors.clone()));
        tensors
    }
}
