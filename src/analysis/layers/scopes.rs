//! The name scopes of the steps, as a tree that runs through calls.

use hashbrown::HashMap;

use super::flow::{Flow, Step, StepId, the_only};
use super::parts::Part;
use crate::model::ids::id_type;
use crate::model::{CallId, Instance, Model};
use crate::ops::Dialect;

id_type! {
    /// A position in [`Paths`]. A scope comes after its parent.
    PathId
}

pub const TOP: PathId = PathId::new(0);

/// Deeper scopes are taken as one, which bounds the work for each step.
const MAX_DEPTH: u8 = 24;

pub struct Scope<'a> {
    pub parent: PathId,
    pub label: &'a str,
    depth: u8,
    /// The recurrent cell that it is or lies in.
    pub cell: Option<PathId>,
}

pub struct Paths<'a> {
    model: &'a Model,
    pub scopes: Vec<Scope<'a>>,
    /// The innermost scope of each step that carries data.
    pub of_step: Vec<PathId>,
    children: HashMap<(PathId, &'a str), PathId>,
    of_call: HashMap<CallId, PathId>,
}

impl<'a> Paths<'a> {
    pub fn new(flow: &Flow<'a>) -> Self {
        let mut paths = Self {
            model: flow.model,
            scopes: vec![Scope { parent: TOP, label: "", depth: 0, cell: None }],
            of_step: vec![TOP; flow.steps.len()],
            children: HashMap::new(),
            of_call: HashMap::new(),
        };
        for id in flow.data_steps().filter(|&id| flow.steps[id].part != Part::Input) {
            let step = &flow.steps[id];
            let outer = paths.of_call(step.instance.call);
            paths.of_step[id] = paths.descend(outer, scope_of(product_name(step).unwrap_or(step.node.name())));
        }
        // An op that is written as several nodes gives its last one the name of their scope.
        for id in flow.data_steps().filter(|&id| flow.steps[id].part != Part::Input) {
            let leaf = flow.steps[id].node.name().rsplit('/').next().unwrap_or_default();
            paths.of_step[id] = paths.children.get(&(paths.of_step[id], leaf)).copied().unwrap_or(paths.of_step[id]);
        }
        paths
    }

    /// A scope and those around it, the innermost first, without the top.
    pub fn outwards(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| Some(self.scopes[path].parent)).take_while(|&path| path != TOP)
    }

    /// The innermost scope that holds both.
    pub fn common(&self, mut one: PathId, mut other: PathId) -> PathId {
        while one != other {
            let deeper = if self.scopes[one].depth >= self.scopes[other].depth { &mut one } else { &mut other };
            *deeper = self.scopes[*deeper].parent;
        }
        one
    }

    pub fn text(&self, path: PathId) -> String {
        let mut labels: Vec<_> = self.outwards(path).map(|path| self.scopes[path].label).collect();
        labels.reverse();
        labels.join("/")
    }

    /// A node's name, after the scopes of the calls that lead to it.
    pub fn name_of(&self, flow: &Flow<'_>, step: StepId) -> String {
        let step = &flow.steps[step];
        match self.of_call.get(&step.instance.call) {
            Some(&outer) if outer != TOP => format!("{}/{}", self.text(outer), step.node.name()),
            _ => step.node.name().to_owned(),
        }
    }

    fn of_call(&mut self, call: CallId) -> PathId {
        if let Some(&path) = self.of_call.get(&call) {
            return path;
        }
        let callers: Vec<Instance> = self.model.call_tree().callers(call).collect();
        let path = callers.into_iter().rev().fold(TOP, |outer, caller| {
            let node = self.model.instance(caller);
            match node.graph().dialect() {
                // A nested model has its author's name, where a call is named `StatefulPartitionedCall`.
                Dialect::Keras => self.descend(outer, node.name()),
                Dialect::TensorFlow => self.descend(outer, scope_of(node.name())),
                // The converter leaves whole names on the tensors of a subgraph.
                Dialect::Tflite | Dialect::Checkpoint => outer,
            }
        });
        self.of_call.insert(call, path);
        path
    }

    fn descend(&mut self, mut path: PathId, names: &'a str) -> PathId {
        for label in names.split('/').filter(|label| !label.is_empty()) {
            let (depth, fresh) = (self.scopes[path].depth + 1, PathId::new(self.scopes.len()));
            if depth > MAX_DEPTH {
                break;
            }
            let parent = std::mem::replace(&mut path, fresh);
            path = *self.children.entry((parent, label)).or_insert(fresh);
            if path == fresh {
                let cell = self.scopes[parent].cell.or(cell_kind(label).map(|_| fresh));
                self.scopes.push(Scope { parent, label, depth, cell });
            }
        }
        path
    }
}

/// TensorFlow's and Keras's own cells are known by the scope that they give their nodes.
pub fn cell_kind(name: &str) -> Option<&'static str> {
    let cells = [("lstm_cell", "LSTM"), ("gru_cell", "GRU"), ("basic_rnn_cell", "RNN"), ("simple_rnn_cell", "RNN")];
    cells.iter().find(|(scope, _)| name.contains(scope)).map(|&(_, kind)| kind)
}

/// A fused operator is named after its activation, which says less than the convolution or product that it was made of.
/// Constants that were shared may bring the names of other layers along, and then there is no telling which is its own.
fn product_name<'a>(step: &Step<'a>) -> Option<&'a str> {
    if step.part != Part::Product {
        return None;
    }
    let is_product = |name: &&str| {
        let leaf = name.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        ["conv", "depthwise", "matmul"].iter().any(|start| leaf.starts_with(start))
    };
    the_only(step.node.output(0).fused_names().filter(is_product))
}

fn scope_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(scope, _)| scope)
}
