//! What was typed, split into words to match and filters to pass.

use crate::error::Result;
use crate::model::{GraphId, Model, Node, NodeRef, Reference};
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Upstream,
    Downstream,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub(super) text: String,
    pub(super) typed_words: Vec<String>,
    /// In lower case, and without the `^`, `import/` and `:0` of a pasted name.
    pub(super) words: Vec<String>,
    filters: Filters,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Filters {
    ops: Vec<String>,
    dtypes: Vec<String>,
    reaches: Vec<(Direction, Anchor)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Anchor {
    Named(String),
    Node(NodeRef),
}

/// A query's filters, resolved against one model.
pub(super) struct Filter {
    /// For each graph, whether each of its ops is wanted.
    ops: Option<Vec<Vec<bool>>>,
    dtypes: Option<Vec<DType>>,
    reaches: Vec<(GraphId, Vec<bool>)>,
}

/// The node of `node:output:0`, which is how a function's nodes name their inputs.
pub(super) fn without_output(text: &str) -> Option<&str> {
    let reference = Reference::parse(text);
    reference.port.and_then(|_| reference.node.rsplit_once(':')).map(|parts| parts.0)
}

impl Query {
    /// Words combine. `op:A,B`, `dtype:T`, `upstream:NAME` and `downstream:NAME` filter.
    pub fn parse(text: &str) -> Self {
        let mut query = Self { text: text.trim().to_owned(), ..Self::default() };
        let choices = |list: &str| {
            list.split(',').filter(|choice| !choice.is_empty()).map(str::to_ascii_lowercase).collect::<Vec<_>>()
        };
        for word in text.split_whitespace().map(|word| word.trim_matches(['\'', '"', '`', ','])) {
            match word.split_once(':') {
                Some(("op" | "dtype" | "upstream" | "downstream", "")) => {}
                Some(("op", list)) => query.filters.ops.extend(choices(list)),
                Some(("dtype", list)) => query.filters.dtypes.extend(choices(list)),
                Some(("upstream", name)) => {
                    query.filters.reaches.push((Direction::Upstream, Anchor::Named(name.into())))
                }
                Some(("downstream", name)) => {
                    query.filters.reaches.push((Direction::Downstream, Anchor::Named(name.into())))
                }
                _ if word.is_empty() => {}
                _ => {
                    let name = without_output(word).unwrap_or(Reference::parse(word).node).trim_end_matches(':');
                    let name = Some(name.trim_start_matches("import/")).filter(|name| !name.is_empty()).unwrap_or(name);
                    query.words.extend((!name.is_empty()).then(|| name.to_ascii_lowercase()));
                    query.typed_words.push(word.to_owned());
                }
            }
        }
        query
    }

    /// Keeps to `node` and what it depends on, or what depends on it, in its own graph.
    pub fn within(mut self, direction: Direction, node: NodeRef) -> Self {
        self.filters.reaches.push((direction, Anchor::Node(node)));
        self
    }

    /// The character indices in `name` that the words match, ascending.
    pub fn highlights(&self, name: &str) -> Vec<usize> {
        super::matching::highlights(name, &self.words)
    }

    /// Whether everything that this matches is also matched by `earlier`.
    pub(super) fn narrows(&self, earlier: &Self) -> bool {
        self.filters == earlier.filters
            && earlier.words.iter().all(|old| self.words.iter().any(|new| new.contains(old)))
    }

    pub(super) fn filter(&self, model: &Model) -> Result<Filter> {
        let Filters { ops, dtypes, reaches } = &self.filters;
        let ops = (!ops.is_empty()).then(|| {
            let wanted = wanted_among(ops, model.graphs().iter().flat_map(|graph| graph.op_names()).collect());
            model.graphs().iter().map(|graph| graph.op_names().map(|op| wanted.contains(&op)).collect()).collect()
        });
        let dtypes = (!dtypes.is_empty()).then(|| {
            let names = (1..).map_while(DType::from_code).map(DType::name).collect();
            wanted_among(dtypes, names).into_iter().filter_map(DType::from_name).collect()
        });
        let reaches = reaches.iter().map(|(direction, anchor)| {
            let node = match anchor {
                Anchor::Node(node) => model.node(*node),
                Anchor::Named(name) => match model.graphs().iter().find_map(|graph| graph.lookup(name)) {
                    Some(found) => found.node,
                    None => model.main().require(name)?.node,
                },
            };
            let graph = node.graph();
            Ok((
                graph.id(),
                if *direction == Direction::Upstream {
                    graph.upstream([node.id()])
                } else {
                    graph.downstream([node.id()])
                },
            ))
        });
        Ok(Filter { ops, dtypes, reaches: reaches.collect::<Result<_>>()? })
    }
}

/// Each choice selects the name that it spells or, while it spells none, every name that holds it.
fn wanted_among<'a>(choices: &[String], mut names: Vec<&'a str>) -> Vec<&'a str> {
    names.sort_unstable();
    names.dedup();
    let selected = choices.iter().flat_map(|choice| {
        let is_whole = names.iter().any(|name| name.eq_ignore_ascii_case(choice));
        names.iter().copied().filter(move |name| {
            if is_whole { name.eq_ignore_ascii_case(choice) } else { name.to_ascii_lowercase().contains(choice) }
        })
    });
    selected.collect()
}

impl Filter {
    pub fn admits(&self, node: Node<'_>) -> bool {
        self.ops.as_ref().is_none_or(|ops| ops[node.graph().id()][node.op_index()])
            && self.is_within_reach(node.key())
            && self.dtypes.as_ref().is_none_or(|dtypes| {
                node.ports().iter().any(|port| port.dtype.is_some_and(|dtype| dtypes.contains(&dtype)))
            })
    }

    pub fn is_within_reach(&self, node: NodeRef) -> bool {
        self.reaches.iter().all(|(graph, reached)| *graph == node.graph && reached[node.node])
    }
}
