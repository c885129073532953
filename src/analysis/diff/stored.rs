//! Which stored tensor of the new model stands for each of the old.

use hashbrown::{HashMap, HashSet};

use super::pairing::{Matching, Pairing, has_graph};
use super::transposed::{self, Weight};
use crate::analysis::Analysis;
use crate::analysis::attrs::SHOWN_ELEMENTS;
use crate::analysis::parameters::{fingerprint, holds_weights};
use crate::error::{Error, Hint};
use crate::format::checkpoint::{OBJECT_GRAPH_KEY, Objects};
use crate::model::{Graph, Id, MAIN, Model, Node, NodeRef, WeightId, WeightKind, WeightSource};
use crate::ops::Dialect;
use crate::sorting::Arrange;
use crate::tensor::Tensor;

/// Up to this size, comparing two nodes' bytes is the quickest way to find them equal.
pub(super) const SMALL_NODE_BYTES: usize = 4096;

/// Among more pairs of weights of one size than this, none is tried in another order of axes.
const MAX_TRIED_PAIRS: usize = 1 << 14;

/// The kinds of name by which an old and a new tensor are paired, the surest first.
const NAME_PAIRS: [(Naming, Naming); 6] = [
    (Naming::Key, Naming::Key),
    (Naming::Own, Naming::Own),
    (Naming::Key, Naming::Own),
    (Naming::Own, Naming::Key),
    (Naming::Python, Naming::Own),
    (Naming::Own, Naming::Python),
];

#[derive(Clone, Copy)]
enum Naming {
    Own,
    Key,
    Python,
}

/// What becomes of variables that have no trained value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Untrained {
    LeftOut,
    Listed,
}

/// One side of a comparison: a constant, a variable's trained value, or a weight that no variable takes.
#[derive(Clone)]
pub struct Stored {
    /// That of its node, or else its key.
    pub name: String,
    pub node: Option<NodeRef>,
    pub tensor: Tensor,
    /// The entry of `Model::weights` that it is the whole of.
    pub(super) weight: Option<WeightId>,
    key: Option<String>,
    python_name: Option<String>,
    is_parameter: bool,
}

/// At least one side is there.
pub(super) struct Pair {
    pub old: Option<Stored>,
    pub new: Option<Stored>,
    /// No name links the two: each is the only one left of its shape.
    pub by_shape: bool,
    /// The new one with its axes in the order of the old, if a converter has moved them.
    pub rearranged: Option<Tensor>,
}

impl Pair {
    /// The values of its `new` side, in the shape of the old.
    pub fn comparable<'a>(&'a self, new: &'a Stored) -> &'a Tensor {
        self.rearranged.as_ref().unwrap_or(&new.tensor)
    }

    pub fn count(&self) -> u64 {
        let sides = self.old.as_ref().zip(self.new.as_ref());
        let sides = sides.filter(|(old, new)| old.tensor.dims == new.tensor.dims || self.rearranged.is_some());
        sides.map_or(0, |(old, _)| old.tensor.count())
    }
}

/// Whether a node is a constant for which the size of a change matters. Shapes and axes are compared as attributes.
pub(super) fn is_weight(node: Node<'_>) -> bool {
    node.constant().is_some_and(|tensor| tensor.is_ok_and(|tensor| is_measured(&tensor)))
}

fn is_measured(tensor: &Tensor) -> bool {
    holds_weights(tensor.dtype) || tensor.count() > SHOWN_ELEMENTS as u64
}

pub(super) fn pair(old: &Analysis, new: &Analysis, pairing: &Pairing, variables: Untrained) -> Vec<Pair> {
    // Otherwise one side has been frozen or converted, and has other names and no training state.
    let source = |analysis: &Analysis| analysis.model().weights.first().map(|weight| weight.source);
    let alike = source(old) == source(new);
    let (mut ours, mut theirs) = (list(old, alike), list(new, alike));
    if variables == Untrained::Listed {
        ours.extend(untrained(old));
        theirs.extend(untrained(new));
    }
    split_like(&mut ours, &theirs);
    split_like(&mut theirs, &ours);

    let mut matching = Matching::<usize>::new(ours.len(), theirs.len());
    // With no graph, nodes are keys, and a saver may give a variable the key that has another's name.
    if !alike || has_graph(old.model()) == has_graph(new.model()) {
        matching.join_by(|at| pairing.new_node(ours[at].node?), |at| theirs[at].node);
    }
    for (one, other) in NAME_PAIRS {
        matching.join_by(|at| ours[at].known_as(one), |at| theirs[at].known_as(other));
    }
    // Keras names the same weights differently in each of its kinds of file.
    let names_differ = !alike || source(old) == Some(WeightSource::Keras);
    let (mut rearranged, mut by_shape) = (HashMap::new(), HashSet::new());
    if names_differ {
        let content = |side: &Stored| side.is_parameter.then(|| fingerprint(&side.tensor));
        matching.join_by(|at| content(&ours[at]), |at| content(&theirs[at]));
        if [old, new].iter().any(|side| is_converted(side.model())) {
            rearranged = join_transposed(&mut matching, &ours, &theirs);
        }
        by_shape = join_by_shape(&mut matching, &ours, &theirs);
    }

    let is_missed = |side: &Stored| side.is_parameter || (alike && side.weight.is_some());
    let mut theirs: Vec<_> = theirs.into_iter().map(Some).collect();
    let mut pairs = Vec::new();
    for (at, side) in ours.into_iter().enumerate() {
        let other = matching.new_of(at).and_then(|other| theirs[other].take());
        let is_trivial = |other: &Stored| needs_no_measuring([old.model(), new.model()], [&side, other]);
        if other.as_ref().map_or(is_missed(&side), |other| !is_trivial(other)) {
            pairs.push(Pair {
                old: Some(side),
                new: other,
                by_shape: by_shape.contains(&at),
                rearranged: rearranged.remove(&at),
            });
        }
    }
    let added = theirs.into_iter().flatten().filter(is_missed);
    pairs.extend(added.map(|side| Pair { old: None, new: Some(side), by_shape: false, rearranged: None }));
    pairs
}

fn is_converted(model: &Model) -> bool {
    match model.dialect() {
        Dialect::Tflite => true,
        Dialect::TensorFlow | Dialect::Keras | Dialect::Checkpoint => false,
    }
}

/// Pairs the parameters that are left by their values in any order of axes, the closest first. Returns the new one in
/// the old one's shape, for each old one whose axes have moved.
fn join_transposed(matching: &mut Matching, ours: &[Stored], theirs: &[Stored]) -> HashMap<usize, Tensor> {
    let count = |side: &Stored| side.is_parameter.then(|| side.tensor.count());
    let mut rearranged = HashMap::new();
    let groups = matching.free_by(|at| count(&ours[at]), |at| count(&theirs[at]));
    for [old, new] in groups.into_iter().filter(|[old, new]| (1..=MAX_TRIED_PAIRS).contains(&(old.len() * new.len()))) {
        let new: Vec<_> = new.into_iter().filter_map(|at| Some((at, Weight::of(&theirs[at].tensor)?))).collect();
        let mut candidates = Vec::new();
        for (one, weight) in old.into_iter().filter_map(|at| Some((at, Weight::of(&ours[at].tensor)?))) {
            candidates.extend(new.iter().filter_map(|other| Some((weight.likeness(&other.1)?, one, other))));
        }
        candidates.arrange_by(|one, other| one.0.0.total_cmp(&other.0.0));
        for ((_, axes), one, (other, weight)) in candidates {
            let dims = &ours[one].tensor.dims;
            if matching.join(one, *other) && (axes.len() > 1 || *dims != theirs[*other].tensor.dims) {
                rearranged.insert(one, transposed::restored(weight, axes, dims));
            }
        }
    }
    rearranged
}

/// Pairs the parameters that are the only ones left of their shape, and returns the old ones.
fn join_by_shape(matching: &mut Matching, ours: &[Stored], theirs: &[Stored]) -> HashSet<usize> {
    let shape = |side: &Stored| side.is_parameter.then(|| (side.tensor.dtype, side.tensor.dims.clone()));
    let mut by_shape = HashSet::new();
    for group in matching.free_by(|at| shape(&ours[at]), |at| shape(&theirs[at])) {
        if let [&[one], &[other]] = [&group[0][..], &group[1][..]] {
            by_shape.extend(matching.join(one, other).then_some(one));
        }
    }
    by_shape
}

/// Two constants that are compared as attributes, or that are plainly the same and too slight to be counted.
fn needs_no_measuring(models: [&Model; 2], sides: [&Stored; 2]) -> bool {
    let [Some(ours), Some(theirs)] = [0, 1].map(|side| sides[side].constant_bytes(models[side])) else { return false };
    let is_inline = [0, 1].into_iter().all(|side| !sides[side].is_lent(models[side]));
    !sides.iter().all(|side| is_measured(&side.tensor))
        || (!sides[0].is_parameter && ours.len() <= SMALL_NODE_BYTES && ours == theirs && is_inline)
}

impl Stored {
    /// `float32 [3, 2]`.
    pub fn type_text(&self) -> String {
        format!("{} {}", self.tensor.dtype, self.tensor.shape())
    }

    fn known_as(&self, naming: Naming) -> Option<&str> {
        match naming {
            // Names in different functions have nothing to do with each other.
            Naming::Own => self.node.is_none_or(|node| node.graph == MAIN).then_some(&self.name),
            Naming::Key => self.key.as_deref(),
            Naming::Python => self.python_name.as_deref(),
        }
    }

    fn part(&self, name: &str, tensor: Tensor) -> Self {
        Self { name: name.to_owned(), tensor, weight: None, key: None, python_name: None, ..*self }
    }

    /// Whether it is a constant whose values lie outside its node.
    pub(super) fn is_lent(&self, model: &Model) -> bool {
        self.node.is_some_and(|node| model.node(node).lent().is_some())
    }

    /// The encoded node, if it is a constant.
    pub(super) fn constant_bytes<'a>(&self, model: &'a Model) -> Option<&'a [u8]> {
        self.node.map(|node| model.node(node)).filter(|node| node.constant().is_some()).map(Node::encoded)
    }
}

/// Unless the models are `alike`, even the least constant may be a variable on the other side.
fn list(analysis: &Analysis, alike: bool) -> Vec<Stored> {
    let (model, parameters) = (analysis.model(), &analysis.parameters().entries);
    let learned: HashSet<&str> = parameters.iter().map(|entry| entry.name.as_str()).collect();
    let learned_nodes: HashSet<NodeRef> = parameters.iter().filter_map(|entry| entry.node).collect();
    let objects = Objects::of(&model.weights);
    let python_names: HashMap<_, _> =
        objects.keys_by_python_name().into_iter().map(|(name, key)| (key, name)).collect();
    let of_weight = |id: WeightId, node: Option<Node<'_>>| {
        let weight = &model.weights[id];
        let python_name = python_names.get(weight.name.as_str()).map(|&name| name.to_owned());
        Stored {
            name: node.map_or(&*weight.name, Node::name).to_owned(),
            node: node.map(Node::key),
            tensor: weight.tensor.clone(),
            weight: Some(id),
            key: Some(weight.name.clone()),
            python_name,
            is_parameter: match weight.source {
                WeightSource::Checkpoint => learned.contains(weight.name.as_str()),
                _ => weight.kind == WeightKind::Parameter,
            },
        }
    };

    let (mut listed, mut taken) = (Vec::new(), vec![false; model.weights.len()]);
    for node in model.graphs().iter().flat_map(Graph::nodes) {
        let variable = analysis.variables().get(node.key()).filter(|variable| variable.node == node.key());
        if let Some(id) = node.weight().filter(|&id| taken.get(id.index()) == Some(&false)) {
            taken[id] = true;
            listed.push(of_weight(id, Some(node)));
        } else if let Some((variable, binding)) = variable.and_then(|each| Some((each, each.binding.as_ref()?))) {
            let (Some(id), Ok(tensor)) = (binding.weight, variable.restored(model, binding)) else { continue };
            taken[id] = true;
            let whole = of_weight(id, Some(node));
            listed.push(if binding.part.is_some() { whole.part(node.name(), tensor) } else { whole });
        } else if let Some(Ok(tensor)) = node.constant()
            && (!alike || is_measured(&tensor))
        {
            let (name, is_parameter) = (node.name().to_owned(), learned_nodes.contains(&node.key()));
            listed.push(Stored {
                name,
                node: Some(node.key()),
                tensor,
                weight: None,
                key: None,
                python_name: None,
                is_parameter,
            });
        }
    }
    listed.extend(WeightId::range(0..taken.len()).filter(|&id| !taken[id]).map(|id| of_weight(id, None)));
    // It only describes the other keys.
    listed.retain(|side| side.name != OBJECT_GRAPH_KEY);
    listed
}

/// The parameters that have no trained value, as tensors that say so when they are read.
fn untrained(analysis: &Analysis) -> impl Iterator<Item = Stored> {
    let entries = analysis.parameters().entries.iter();
    entries.filter(|entry| matches!(entry.source, WeightSource::Declared | WeightSource::InitialValue)).map(|entry| {
        let no_value = || Err(Error::missing("the model holds no trained value for it").hint(Hint::NameCheckpoint));
        Stored {
            name: entry.name.clone(),
            node: entry.node,
            tensor: Tensor::new(entry.tensor.dtype, entry.tensor.dims.clone(), no_value),
            weight: None,
            key: None,
            python_name: None,
            is_parameter: true,
        }
    })
}

/// Cuts each tensor `w` of `sides` into the `w/part_0`, `w/part_1` and so on that `others` has in its place.
fn split_like(sides: &mut Vec<Stored>, others: &[Stored]) {
    let parts: HashMap<&str, &Tensor> = others
        .iter()
        .filter(|other| other.name.contains("/part_"))
        .map(|other| (&*other.name, &other.tensor))
        .collect();
    if parts.is_empty() {
        return;
    }
    let split = |whole: &Stored| {
        let names = (0..).map(|number| format!("{}/part_{number}", whole.name));
        let named: Vec<_> = names.map_while(|name| Some((*parts.get(name.as_str())?, name))).collect();
        let (dims, first) = (&whole.tensor.dims, named.first()?.0);
        let axis = dims.iter().zip(&first.dims).position(|(all, part)| all != part).unwrap_or(0);
        let (mut origin, mut pieces) = (vec![0u64; dims.len()], Vec::new());
        for (part, name) in named {
            let mut sizes = dims.clone();
            *sizes.get_mut(axis)? = *part.dims.get(axis)?;
            pieces.push(whole.part(&name, whole.tensor.block(origin.clone(), sizes)));
            origin[axis] = origin[axis].checked_add(part.dims[axis])?;
        }
        (origin[axis] == dims[axis]).then_some(pieces)
    };
    *sides = std::mem::take(sides).into_iter().flat_map(|side| split(&side).unwrap_or_else(|| vec![side])).collect();
}
