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
use crate::model::{Graph, OutputRef, ScopeTree};
use candidates::Candidates;
pub use filter::Direction;
use filter::{Filter, Filters};
pub use hit::{Hit, Reason, Results};
use matching::Matcher;
pub use query::Query;
use scan::{Among, Matches};
use vocabulary::Purpose;

/// Matching this many nodes takes longer than a frame, so a preview comes first.
const PREVIEWED_FROM: usize = 100_000;
const PREVIEW_NODES: usize = 30_000;

/// Remembers the last matches, so that typing one more letter searches only those. Use one per model.
#[derive(Default)]
pub struct Searcher {
    /// With a tree, its scopes are results too.
    tree: Option<Arc<ScopeTree>>,
    last: Option<(Query, Arc<Matches>)>,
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
        let wished = self.wished(analysis, query);
        let mut candidates = Candidates::new(analysis, query, filter, self.tree.as_deref(), limit);
        candidates.gather(&matches, wished, cancel)?;
        match (candidates.into_results(), query.without_fillers()) {
            (results, Some(plainer)) if results.hits.is_empty() => self.search(analysis, &plainer, limit, cancel),
            (results, _) => Some(Ok(results)),
        }
    }

    /// The best among the first nodes, to show while a long search runs. `None` if there are none or it will be short.
    pub fn preview(
        &mut self,
        analysis: &Analysis,
        query: &Query,
        limit: usize,
        cancel: &AtomicBool,
    ) -> Option<Results> {
        let (model, earlier) = (analysis.model(), self.earlier(query));
        let count = earlier.map_or_else(|| model.graphs().iter().map(Graph::node_count).sum(), Matches::count);
        // Filters and the roles take walks of their own, beside which the scan is short.
        let is_slow_anyway = query.filters != Filters::default() || query.with_settings().is_some();
        if count < PREVIEWED_FROM || is_slow_anyway || analysis.ready().interface.is_none() {
            return None;
        }
        let filter = query.filters.resolve(analysis).ok()?;
        let among = Among { earlier, most: PREVIEW_NODES };
        let mut matches = scan::matches(model, Matcher::strict(&query.words), &filter, among, cancel)?;
        matches.add_standings(analysis);
        let wished = self.wished(analysis, query);
        let mut candidates = Candidates::new(analysis, query, filter, self.tree.as_deref(), limit);
        candidates.gather_some(&matches, wished);
        candidates.has_any().then(|| candidates.into_results())
    }

    /// The last matches, if `query` can have no others.
    fn earlier(&self, query: &Query) -> Option<&Matches> {
        self.last.as_ref().filter(|(last, _)| query.narrows(last)).map(|(_, matches)| &**matches)
    }

    fn strict_matches(
        &mut self,
        analysis: &Analysis,
        query: &Query,
        filter: &Filter,
        cancel: &AtomicBool,
    ) -> Option<Arc<Matches>> {
        let among = Among { earlier: self.earlier(query), ..Among::ALL };
        let scan = || scan::matches(analysis.model(), Matcher::strict(&query.words), filter, among, cancel);
        // The names can be matched while the roles are still being worked out.
        let mut matches = match analysis.ready().interface {
            Some(_) => scan(),
            None => beside(|| _ = analysis.interface(), scan),
        }?;
        matches.add_standings(analysis);
        Some(self.last.insert((query.clone(), Arc::new(matches))).1.clone())
    }

    /// The tensors that the query's word for a purpose stands for.
    fn wished(&mut self, analysis: &Analysis, query: &Query) -> Vec<(OutputRef, Reason)> {
        let Some(purpose) = query.wish.as_ref().map(|wish| wish.purpose) else { return Vec::new() };
        if let Some((_, known)) = self.landmarks.iter().find(|known| known.0 == purpose) {
            return known.clone();
        }
        let tensors = landmarks::tensors_for(purpose, analysis);
        self.landmarks.push((purpose, tensors.clone()));
        tensors
    }
}
