//! The nodes whose whole name the query spells.

use super::filter::Filter;
use super::hit::{Hit, Reason};
use super::pasted;
use super::query::{Query, without_output};
use super::rank::Tier;
use crate::analysis::Analysis;
use crate::analysis::roles::Role;
use crate::model::{MAIN, Model, Output};
use crate::ops::Dialect;
use crate::sorting::Arrange;

/// An import prefix is a scope or two. Each one dropped costs a look-up in every graph.
const MOST_PREFIX_SCOPES: usize = 8;

/// The names as they are written.
pub fn as_written(analysis: &Analysis, query: &Query, filter: &Filter) -> Vec<Hit> {
    // The whole text comes first and unfiltered: a name may hold a space, and `op:0` is the output of a node `op`.
    let mut hits = if query.text.is_empty() { Vec::new() } else { look_up(analysis, &query.text) };
    hits.retain(|hit| filter.is_within_reach(hit.node));
    let others = query.names.iter().filter(|name| **name != query.text).flat_map(|name| look_up(analysis, name));
    let indexed = query.index().map(|index| with_index(analysis.model(), index)).unwrap_or_default();
    hits.extend(others.chain(indexed).filter(|hit| filter.admits(analysis.model().node(hit.node))));
    hits
}

/// TFLite's runtime knows a tensor by its index in a subgraph, and so do its error messages.
fn with_index(model: &Model, index: usize) -> Vec<Hit> {
    match model.dialect() {
        Dialect::Tflite => {}
        Dialect::TensorFlow | Dialect::Keras | Dialect::Checkpoint => return Vec::new(),
    }
    let nodes = model.graphs().iter().flat_map(|graph| graph.nodes());
    let tensors = nodes.flat_map(|node| (0..node.ports().len()).map(move |port| node.output(port)));
    let hit = |tensor: Output<'_>| Hit::of_tensor(tensor.key(), Reason::Index(index), Tier::Exact);
    tensors.filter(|tensor| tensor.index() == Some(index)).map(hit).collect()
}

/// `import_graph_def` puts a prefix of the caller's choice before every name, which the file knows nothing of.
pub fn under_a_prefix(analysis: &Analysis, query: &Query, filter: &Filter) -> Vec<Hit> {
    let mut hits: Vec<_> = query.names.iter().flat_map(|name| look_up_unprefixed(analysis, name)).collect();
    hits.retain(|hit| filter.admits(analysis.model().node(hit.node)));
    hits
}

/// For a message that marks no name as such, its words that happen to be names.
pub fn among_words(analysis: &Analysis, query: &Query, filter: &Filter) -> Vec<Hit> {
    let look_up_either = |name| match look_up(analysis, name) {
        hits if hits.is_empty() => look_up_unprefixed(analysis, name),
        hits => hits,
    };
    let names = pasted::possible_names(&query.text).into_iter();
    let names = names.filter(|name| pasted::is_message(&query.text) || name.contains('/') && *name != query.text);
    names.flat_map(look_up_either).filter(|hit| filter.admits(analysis.model().node(hit.node))).collect()
}

fn look_up_unprefixed(analysis: &Analysis, name: &str) -> Vec<Hit> {
    let shorter = name.match_indices('/').take(MOST_PREFIX_SCOPES).map(|(at, _)| &name[at + 1..]);
    let mut found = shorter.filter(|name| !name.is_empty()).map(|name| look_up(analysis, name));
    found.find(|hits| !hits.is_empty()).unwrap_or_default()
}

fn look_up(analysis: &Analysis, name: &str) -> Vec<Hit> {
    let graphs = analysis.model().graphs().iter();
    let found = graphs.filter_map(|graph| graph.lookup(name).or_else(|| graph.lookup(without_output(name)?)));
    let mut hits: Vec<_> = found.map(|found| Hit::of_node(found.node.key(), found.port, Tier::Exact)).collect();
    // A name recurs in each trace of a function. The trace that a signature runs is the one that is meant.
    let outputs = &analysis.interface().outputs;
    let serves = |hit: &Hit| match analysis.serving() {
        Some(serving) => serving.runs(hit.node.graph),
        None => outputs.iter().map_while(|end| end.producer).any(|at| at.node.graph == hit.node.graph),
    };
    hits.arrange_by_key(|hit| (hit.node.graph != MAIN, !serves(hit), analysis.roles().of(hit.node) != Role::Model));
    hits
}
