//! Reading a graph's restore wiring: the key, and the slice of it, that each variable is assigned.
//!
//! A saver is a set of `Assign(variable, RestoreV2(path, keys, slices):k)`, where the key is element `k` of `keys`.
//! TensorFlow 2 puts these inside a function, and passes the variables in as arguments. So each call is followed with
//! a note of what its arguments are: for `restore(path, w, b)`, the body's `Assign(arg_2, RestoreV2:1)` binds `b`.

use hashbrown::HashMap;

use crate::analysis::trace::plain_callee;
use crate::model::{Graph, Model, Node, NodeRef, Output};
use crate::ops::Trait;
use crate::sorting::Arrange;
use crate::tensor::{Element, Values};

/// Savers put one or two `Identity` nodes between a restore and its assignment.
const MAX_IDENTITIES: usize = 16;

/// A block of a partitioned tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The sizes of the whole tensor.
    pub whole: Vec<u64>,
    pub origin: Vec<u64>,
    pub sizes: Vec<u64>,
}

#[derive(Clone)]
pub(super) struct Restored {
    pub key: String,
    pub part: Option<Part>,
}

/// What a tensor, or an argument that was passed it, is to the wiring.
#[derive(Clone)]
enum Wire {
    Variable(NodeRef),
    Restored(Restored),
}

pub(super) struct Wiring<'a> {
    model: &'a Model,
    /// One restore can have a hundred thousand keys, so each list of strings is split only once.
    strings: HashMap<NodeRef, Option<Values>>,
    /// How many more nodes of function bodies may be looked at. Functions may call themselves.
    budget: usize,
}

impl<'a> Wiring<'a> {
    /// What each variable is restored from: by the meta graph's own saver or, for a variable that it leaves out, by
    /// the first other saver whose key is `stored`.
    pub fn read(model: &'a Model, stored: impl Fn(&str) -> bool) -> HashMap<NodeRef, Restored> {
        let restores = |graph: &Graph| graph.has(Trait::Restores);
        if !model.graphs().iter().any(restores) {
            return HashMap::new();
        }
        let main = model.main();
        let size: usize = model.functions().iter().map(Graph::node_count).sum();
        let mut wiring = Self { model, strings: HashMap::new(), budget: 4 * (size + main.node_count()) };

        let saver = model.meta.as_ref().and_then(|meta| main.lookup(&meta.saver.as_ref()?.restore_op_name));
        let grouped = |node: Node<'a>| node.sources().filter(move |_| node.is_any(&[Trait::NoOp, Trait::Identity]));
        let own = main.reachable(saver.map(|found| found.node.id()), grouped);
        let restoring_call = |node: &Node<'_>| plain_callee(model, *node).is_some_and(|callee| restores(callee.0));
        let mut steps: Vec<Node<'_>> = main.nodes_of(Trait::Assigns).collect();
        if !model.functions().is_empty() {
            steps.extend(
                main.nodes()
                    .filter(|node| own[node.id()] || restoring_call(node))
                    .filter(|node| !node.is(Trait::Assigns)),
            );
        }
        steps.arrange_by_key(|node| !own[node.id()]);

        let (mut chosen, mut lacking) = (HashMap::new(), Vec::new());
        for step in steps {
            let (mut found, mut pending) = (Vec::new(), Vec::new());
            wiring.visit(step, &[], &mut found, &mut pending);
            while let Some((graph, arguments)) = pending.pop() {
                graph.listed_nodes().for_each(|node| wiring.visit(node, &arguments, &mut found, &mut pending));
            }
            for (variable, restored) in found {
                if own[step.id()] || stored(&restored.key) {
                    chosen.entry(variable).or_insert(restored);
                } else if saver.is_none() {
                    lacking.push((variable, restored));
                }
            }
        }
        for (variable, restored) in lacking {
            chosen.entry(variable).or_insert(restored);
        }
        chosen
    }

    fn visit(
        &mut self,
        node: Node<'a>,
        arguments: &[Option<Wire>],
        found: &mut Vec<(NodeRef, Restored)>,
        pending: &mut Vec<(&'a Graph, Vec<Option<Wire>>)>,
    ) {
        if node.is(Trait::Assigns) {
            if let Some(Wire::Restored(restored)) = self.wire(node.input(1), arguments)
                && let Some(Wire::Variable(variable)) = self.wire(node.input(0), arguments)
            {
                found.push((variable, restored));
            }
        } else if let Some((callee, _)) = plain_callee(self.model, node)
            && let Some(left) = self.budget.checked_sub(callee.node_count() + node.edges().len())
        {
            self.budget = left;
            pending.push((callee, node.inputs().map(|input| self.wire(input, arguments)).collect()));
        }
    }

    fn wire(&mut self, tensor: Option<Output<'a>>, arguments: &[Option<Wire>]) -> Option<Wire> {
        let Output { node, port } = before_identities(tensor?)?;
        if let Some(position) = node.argument_position() {
            return arguments.get(position)?.clone();
        }
        if node.is(Trait::Variable) {
            return Some(Wire::Variable(node.key()));
        }
        if !node.is(Trait::Restores) || reads_fixed_file(node) {
            return None;
        }
        let key = self.string(node.input(1)?, port)?;
        // The oldest op restores only whole tensors, and has no input for a slice.
        let spec = node.input(2).map_or(Some(String::new()), |spec| self.string(spec, port))?;
        let part = if spec.is_empty() { None } else { Some(Part::parse(&spec)?) };
        Some(Wire::Restored(Restored { key, part }))
    }

    fn string(&mut self, tensor: Output<'_>, index: usize) -> Option<String> {
        let node = before_identities(tensor)?.node;
        let values = self.strings.entry(node.key()).or_insert_with(|| node.constant()?.ok()?.values().ok());
        match values.as_ref().filter(|values| (index as u64) < values.count())?.get(index as u64) {
            Element::String(text) => Some(String::from_utf8_lossy(&text).into_owned()),
            _ => None,
        }
    }
}

/// A warm start reads some other checkpoint, whose path is a constant of the restore's own.
pub(super) fn reads_fixed_file(restore: Node<'_>) -> bool {
    let own = |path: Node<'_>| path.name().strip_prefix(restore.name()).is_some_and(|rest| rest.starts_with('/'));
    restore.input(0).is_some_and(|path| path.node.is(Trait::Constant) && own(path.node))
}

pub(super) fn before_identities(tensor: Output<'_>) -> Option<Output<'_>> {
    let chain = std::iter::successors(Some(tensor), |tensor| tensor.node.input(0));
    chain.take(MAX_IDENTITIES).find(|tensor| !tensor.node.is(Trait::Identity))
}

impl Part {
    /// `10 7 4,3:-` is the whole shape, then a start and a length, or `-` for all, along each axis.
    pub fn parse(spec: &str) -> Option<Self> {
        let (whole, extents) = spec.trim().rsplit_once(' ')?;
        let whole: Vec<u64> = whole.split_whitespace().map(|size| size.parse().ok()).collect::<Option<_>>()?;
        let spans = extents.split(':').zip(&whole).map(|(extent, &size)| match extent.split_once(',') {
            Some((start, length)) => Some((start.parse::<u64>().ok()?, length.parse().ok()?)),
            None => (extent == "-").then_some((0, size)),
        });
        let (origin, sizes) = spans.collect::<Option<_>>()?;
        (extents.split(':').count() == whole.len()).then_some(Self { whole, origin, sizes })
    }

    /// `[4:7, :]`.
    pub fn describe(&self) -> String {
        let spans = self.origin.iter().zip(&self.sizes).zip(&self.whole).map(|((start, size), whole)| {
            if size == whole { ":".to_owned() } else { format!("{start}:{}", start.saturating_add(*size)) }
        });
        format!("[{}]", spans.collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_spec_is_the_whole_shape_and_an_extent_for_each_axis() {
        let part = Part::parse("10 7 4,3:-").unwrap();
        assert_eq!(part, Part { whole: vec![10, 7], origin: vec![4, 0], sizes: vec![3, 7] });
        assert_eq!(part.describe(), "[4:7, :]");
        assert_eq!(["10 7 4,3", "10 4,3:-", "10 x", "4,3"].map(Part::parse), [None, None, None, None]);
    }
}
