//! The answers that are worked out in the background as soon as a model is open.

use std::ops::Range;

use hashbrown::HashMap;

use super::job::Running;
use crate::analysis::check::nan;
use crate::analysis::roles::Role;
use crate::analysis::shapes::MultiplyAdds;
use crate::analysis::{Analysis, scope_order, structure};
use crate::model::{GraphId, Node, NodeRef, ScopeId, ScopeKind, ScopeTree, Sorting};

/// Parameters up to this size are searched for NaN in full, once every other answer is there.
const SCANNED_BYTES: u64 = 2 << 30;

/// A value for each entry of the scope tree. Each list is empty until it has been worked out.
#[derive(Default)]
pub struct Totals {
    training: Option<Training>,
    parameters: Vec<u64>,
    multiply_adds: Vec<MultiplyAdds>,
    inference: MultiplyAdds,
}

/// The entries that inference needs nothing of.
pub struct Training {
    purposes: Vec<Purpose>,
    /// Their positions in each sorting, as ascending runs, so that any number of them is passed in one step.
    by_name: Vec<Range<usize>>,
    by_graph: Vec<Range<usize>>,
    by_execution: Vec<Range<usize>>,
}

/// What the nodes of a subtree are for.
#[derive(Clone, Copy, Default)]
struct Purpose {
    /// The role of most of them, if one has a majority, and by how many votes it leads.
    leading: Option<(Role, u32)>,
    serves_inference: bool,
}

pub enum Answer {
    /// `Analysis::ready` has more.
    Ready,
    Training(Training),
    Parameters(Vec<u64>),
    /// For each entry, and for the main outputs.
    MultiplyAdds(Vec<MultiplyAdds>, MultiplyAdds),
    Warnings(Vec<String>),
}

impl Training {
    fn of(analysis: &Analysis, tree: &ScopeTree) -> Self {
        let roles = analysis.roles();
        let purpose =
            |node| Purpose { leading: Some((roles.of(node), 1)), serves_inference: !roles.only_for_training(node) };
        let nodes = analysis.model().graphs().iter().flat_map(|graph| graph.nodes());
        let purposes = tree.totals(nodes.map(|node| (node.key(), purpose(node.key()))), Purpose::with);
        // The headings of the tree always stay.
        let is_hidden = |id: ScopeId| {
            purposes[id].training_role().is_some()
                && (tree.scope(id).kind == ScopeKind::Name || tree.scope(id).parent().is_some())
        };
        let runs = |sorting| {
            let mut runs: Vec<Range<usize>> = Vec::new();
            for position in (0..tree.count()).filter(|&position| is_hidden(tree.at(sorting, position))) {
                match runs.last_mut() {
                    Some(run) if run.end == position => run.end += 1,
                    _ => runs.push(position..position + 1),
                }
            }
            runs
        };
        Self {
            by_name: runs(Sorting::Natural),
            by_graph: runs(Sorting::Graph),
            by_execution: runs(Sorting::Execution),
            purposes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_graph.is_empty()
    }

    /// The run that holds a position of the tree, if that entry is only for training.
    pub fn run_at(&self, sorting: Sorting, position: usize) -> Option<&Range<usize>> {
        let runs = match sorting {
            Sorting::Natural => &self.by_name,
            Sorting::Graph => &self.by_graph,
            Sorting::Execution => &self.by_execution,
        };
        runs.get(runs.partition_point(|run| run.end <= position)).filter(|run| run.start <= position)
    }
}

impl Purpose {
    fn training_role(self) -> Option<Role> {
        Some(self.leading.filter(|_| !self.serves_inference)?.0)
    }

    /// A majority vote: different roles cancel each other out.
    fn with(self, other: Self) -> Self {
        let leading = match (self.leading, other.leading) {
            (Some(ours), Some(theirs)) if ours.0 == theirs.0 => Some((ours.0, ours.1 + theirs.1)),
            (Some(ours), Some(theirs)) => {
                Some((if ours.1 >= theirs.1 { ours.0 } else { theirs.0 }, ours.1.abs_diff(theirs.1)))
            }
            (ours, theirs) => ours.or(theirs),
        };
        Self { leading, serves_inference: self.serves_inference || other.serves_inference }
    }
}

impl Totals {
    /// Stores an answer, or returns it if it is the warnings.
    pub fn accept(&mut self, answer: Answer) -> Option<Vec<String>> {
        match answer {
            Answer::Ready => {}
            Answer::Training(training) => self.training = Some(training),
            Answer::Parameters(parameters) => self.parameters = parameters,
            Answer::MultiplyAdds(entries, inference) => (self.multiply_adds, self.inference) = (entries, inference),
            Answer::Warnings(warnings) => return Some(warnings),
        }
        None
    }

    pub fn training(&self) -> Option<&Training> {
        self.training.as_ref()
    }

    /// What an entry is mostly for, if inference needs none of it.
    pub fn training_role(&self, id: ScopeId) -> Option<Role> {
        self.training()?.purposes[id].training_role()
    }

    /// Of an entry, or else of the main outputs, as a field of a page.
    pub fn multiply_adds(&self, id: Option<ScopeId>) -> Option<(&'static str, String)> {
        let count = id.map_or(Some(&self.inference), |id| self.multiply_adds.get(id))?;
        (!count.is_zero()).then(|| ("Multiply-adds", count.to_string()))
    }

    pub fn parameters(&self, id: ScopeId) -> u64 {
        self.parameters.get(id).copied().unwrap_or(0)
    }
}

/// A function takes its weights as arguments, which lie in no scope. Each counts for the first node that reads it.
fn captured_parameters(analysis: &Analysis, body: GraphId, mut counts: HashMap<NodeRef, u64>) -> Vec<(NodeRef, u64)> {
    let arguments = analysis.model().graph(body).nodes().filter(|node| node.is_implied());
    let credit = |argument: Node<'_>| {
        let count = counts.remove(&analysis.holder_of(argument.output(0))?.key())?;
        Some((argument.uses().next()?.consumer.key(), count))
    };
    arguments.filter_map(credit).collect()
}

/// Asks every question, those that the first screen needs first.
pub fn work_out(analysis: &Analysis, tree: &ScopeTree, job: &Running<Answer>) -> Option<Answer> {
    let report = |answer| (!job.is_cancelled()).then(|| job.report(answer));
    let model = analysis.model();

    scope_order::arrange(analysis, tree);
    report(Answer::Training(Training::of(analysis, tree)))?;
    analysis.interface();
    report(Answer::Ready)?;
    let mut warnings =
        [analysis.interface().warnings.clone(), structure::warnings(model), analysis.input_shape_warnings()].concat();
    report(Answer::Warnings(warnings.clone()))?;

    analysis.variables();
    let entries = analysis.parameters().entries.iter();
    let counts = entries.filter_map(|entry| Some((entry.node?, entry.tensor.count())));
    report(Answer::Parameters(tree.totals(counts.clone(), u64::saturating_add)))?;
    analysis.trace_captures();
    report(match analysis.serving() {
        Some(serving) => {
            let captured = captured_parameters(analysis, serving.body, counts.clone().collect());
            Answer::Parameters(tree.totals(counts.chain(captured), u64::saturating_add))
        }
        None => Answer::Ready,
    })?;

    let multiply_adds = tree.totals(analysis.shapes().all_multiply_adds(), MultiplyAdds::plus);
    report(Answer::MultiplyAdds(multiply_adds, analysis.inference_multiply_adds()))?;

    analysis.guide();
    report(Answer::Ready)?;

    let scan = |progress: &_| nan::in_parameters(&analysis.parameters().entries, SCANNED_BYTES, progress);
    warnings.insert(0, job.watch(SCANNED_BYTES, |_| Answer::Ready, scan)?);
    Some(Answer::Warnings(warnings))
}
