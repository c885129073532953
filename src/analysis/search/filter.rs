//! The parts of a query that only keep nodes out: `op:`, `dtype:`, `shape:`, `attr:`, `upstream:` and `downstream:`.

use rayon::prelude::*;

use super::setting::Setting;
use super::shape::ShapePattern;
use crate::analysis::Analysis;
use crate::error::Result;
use crate::model::{Graph, GraphId, Node, NodeId, NodeRef};
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Upstream,
    Downstream,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filters {
    ops: Vec<String>,
    dtypes: Vec<String>,
    pub shapes: Vec<ShapePattern>,
    settings: Vec<Setting>,
    pub reaches: Vec<(Direction, Anchor)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Anchor {
    Named(String),
    Node(NodeRef),
}

/// A query's filters, resolved against one model.
pub struct Filter {
    /// For each graph, whether each of its ops is wanted.
    ops: Option<Vec<Vec<bool>>>,
    dtypes: Option<Vec<DType>>,
    /// For each node of each graph, whether it has the shapes and the settings.
    described: Option<Vec<Vec<bool>>>,
    reaches: Vec<(GraphId, Vec<bool>)>,
}

impl Filters {
    /// Takes the word if it is a filter, and says whether it was.
    pub fn add(&mut self, word: &str) -> bool {
        match word.split_once(':') {
            Some(("op" | "dtype" | "shape" | "attr" | "upstream" | "downstream", "")) => {}
            Some(("op", list)) => self.ops.extend(choices(list)),
            Some(("dtype", list)) => self.dtypes.extend(choices(list)),
            Some(("shape", sizes)) => match ShapePattern::parse(sizes) {
                Some(pattern) => self.shapes.push(pattern),
                None => return false,
            },
            Some(("attr", setting)) => self.settings.push(Setting::parse(setting)),
            Some(("upstream", name)) => self.reaches.push((Direction::Upstream, Anchor::Named(name.into()))),
            Some(("downstream", name)) => self.reaches.push((Direction::Downstream, Anchor::Named(name.into()))),
            _ => return false,
        }
        true
    }

    pub fn resolve(&self, analysis: &Analysis) -> Result<Filter> {
        let (Self { ops, dtypes, reaches, .. }, model) = (self, analysis.model());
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
        Ok(Filter { ops, dtypes, described: self.described(analysis), reaches: reaches.collect::<Result<_>>()? })
    }

    fn described(&self, analysis: &Analysis) -> Option<Vec<Vec<bool>>> {
        if self.shapes.is_empty() && self.settings.is_empty() {
            return None;
        }
        // The threads below must not each wait for these, which may need the same threads.
        if !self.shapes.is_empty() {
            _ = (analysis.shapes(), analysis.variables());
        }
        let is_described = |node: Node<'_>| {
            self.shapes.iter().all(|shape| shape.is_given_by(node, analysis))
                && self.settings.iter().all(|setting| setting.is_set_in(node))
        };
        let of_graph = |graph: &Graph| {
            (0..graph.node_count()).into_par_iter().map(|id| is_described(graph.node(NodeId::new(id)))).collect()
        };
        Some(analysis.model().graphs().iter().map(of_graph).collect())
    }
}

fn choices(list: &str) -> impl Iterator<Item = String> {
    list.split(',').filter(|choice| !choice.is_empty()).map(str::to_ascii_lowercase)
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
    pub fn admits_all(&self) -> bool {
        self.ops.is_none() && self.dtypes.is_none() && self.described.is_none() && self.reaches.is_empty()
    }

    pub fn admits(&self, node: Node<'_>) -> bool {
        self.ops.as_ref().is_none_or(|ops| ops[node.graph().id()][node.op_index()])
            && self.described.as_ref().is_none_or(|described| described[node.graph().id()][node.id()])
            && self.is_within_reach(node.key())
            && self.dtypes.as_ref().is_none_or(|dtypes| {
                node.ports().iter().any(|port| port.dtype.is_some_and(|dtype| dtypes.contains(&dtype)))
            })
    }

    pub fn is_within_reach(&self, node: NodeRef) -> bool {
        self.reaches.iter().all(|(graph, reached)| *graph == node.graph && reached[node.node])
    }
}
