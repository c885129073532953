//! What each node is for, and which tensors are a graph's results, told from the graph's structure.
//!
//! The steps narrow it down from the outside in, and each is a few walks over the graph:
//!
//! 1. `machinery` takes what TensorFlow itself adds: savers, summaries, gradients, optimizers and input pipelines.
//! 2. `layer_ops` finds where data meets `weights`, and `critics` the networks that only judge another.
//! 3. `objective` takes the losses and metrics, which start where `labels` meet a prediction.
//! 4. `predictions` follows each last layer to the last tensor before the loss.
//! 5. `heads` ranks those, and the `sinks` that nothing uses. Its principles are in `standing` and `candidates`.
//! 6. `remainder` gives every other node the role of what it serves.

mod calls;
mod candidates;
mod comparisons;
mod critics;
mod flow;
mod heads;
mod hints;
mod kind;
mod labels;
mod layer_ops;
mod machinery;
mod mode_inputs;
mod objective;
mod predictions;
mod remainder;
mod role;
mod sinks;
mod slots;
mod standing;
mod weights;

pub use candidates::Evidence;
pub use heads::Head;
pub use hints::has_chosen_name;
pub use kind::is_embedded_input;
pub(super) use kind::{Kind, Kinds};
pub use mode_inputs::{ModeInput, Setting};
pub use role::Role;
pub use standing::{Doubt, Standing};

use crate::model::{Graph, Model, Node, NodeRef, SignatureTensor, WeightKind};
use crate::ops::Dialect;
use calls::Calls;
use flow::Flow;
use heads::Ranking;
use layer_ops::LayerOps;

/// A role for every node of every graph.
pub struct Roles {
    roles: Vec<Vec<Role>>,
    ranking: Ranking,
}

impl Roles {
    pub(super) fn classify(model: &Model) -> Self {
        match model.dialect() {
            Dialect::TensorFlow => Self::from_structure(model),
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => {
                let of_graph = |graph: &Graph| graph.nodes().map(|node| stated_role(model, node)).collect();
                Self { roles: model.graphs().iter().map(of_graph).collect(), ranking: Ranking::default() }
            }
        }
    }

    fn from_structure(model: &Model) -> Self {
        let calls = Calls::of(model);
        let (main, ranking) = classify_graph(model, model.main(), &calls);
        let purposes = calls.purposes(&main);
        let functions = model.functions().iter().map(|function| match purposes[function.id()] {
            Role::Model if calls::contains(function, &[Kind::Update, Kind::Backward]) => {
                classify_graph(model, function, &calls).0
            }
            purpose => vec![purpose; function.node_count()],
        });
        Self { roles: std::iter::once(main).chain(functions).collect(), ranking }
    }

    pub fn of(&self, node: NodeRef) -> Role {
        self.roles[node.graph][node.node]
    }

    /// Whether inference can do without the node.
    pub fn only_for_training(&self, node: NodeRef) -> bool {
        !matches!(self.of(node), Role::Model | Role::InputPipeline)
    }

    /// What the structure of the main graph suggests as its results, the most likely first.
    pub fn heads(&self) -> &[Head] {
        &self.ranking.heads
    }

    /// Why the first of [`Roles::heads`] may be wrong.
    pub fn doubts(&self) -> &[Doubt] {
        &self.ranking.doubts
    }
}

/// Formats other than TensorFlow's graphs hold no training code, though they may hold an optimizer's state.
fn stated_role(model: &Model, node: Node<'_>) -> Role {
    match node.weight().and_then(|weight| model.weights.get(weight.index())) {
        Some(weight) if weight.kind == WeightKind::Optimizer => Role::Optimizer,
        _ => Role::Model,
    }
}

fn classify_graph(model: &Model, graph: &Graph, calls: &Calls) -> (Vec<Role>, Ranking) {
    let mut flow = Flow::new(graph);
    for (call, role) in calls.with_roles(graph.id()) {
        flow.claim(vec![graph.node(call)], role, |_, _, _| role == Role::Saver);
    }
    let seeds = machinery::claim(&mut flow);
    let layers = LayerOps::find(model, &mut flow, &seeds);
    let comparisons = comparisons::find(&flow);
    objective::claim(&mut flow, &layers, &comparisons);
    predictions::mark(&mut flow, &layers, &comparisons);
    let ranking = heads::rank(model, &flow, &layers, &comparisons);

    let predicted = ranking.heads.iter().filter(|head| head.is_main || head.evidence != Evidence::Score);
    let declared = model.signatures.iter().flat_map(|signature| &signature.outputs).flat_map(SignatureTensor::parts);
    let results = predicted.map(|head| head.tensor).chain(declared.filter_map(|part| part.output));
    let results = results.filter(|output| output.node.graph == graph.id()).map(|output| graph.node(output.node.node));
    (remainder::assign(&mut flow, results.collect()), ranking)
}
