//! What each node is for, told from the structure of its graph.
//!
//! The steps narrow it down from the outside in: `machinery` takes what TensorFlow itself adds, `layers` finds where
//! data meets weights, `objective` takes the losses and metrics that follow the last layers, and `heads` ranks the
//! ends of what is left. Each step is a few walks over the graph.

mod calls;
mod flow;
mod heads;
mod hints;
mod kind;
mod layers;
mod machinery;
mod objective;
mod predictions;
mod remainder;
mod switches;

pub use heads::{Evidence, Head, Standing};
pub use hints::has_chosen_name;
pub use kind::Kind;
pub use switches::{Setting, Switch};

use crate::model::{Graph, Model, Node, NodeRef, SignatureTensor, WeightKind};
use crate::ops::Dialect;
use calls::Calls;
use flow::Flow;
use layers::Layers;

/// From the most essential to the least: a node that serves several has the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Model,
    InputPipeline,
    Loss,
    Metric,
    Gradient,
    Optimizer,
    Summary,
    Initializer,
    Saver,
}

impl Role {
    pub fn label(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::InputPipeline => "input pipeline",
            Self::Loss => "loss",
            Self::Metric => "metric",
            Self::Gradient => "gradient",
            Self::Optimizer => "optimizer",
            Self::Summary => "summary",
            Self::Initializer => "initialiser",
            Self::Saver => "saver",
        }
    }
}

/// A role for every node of every graph.
pub struct Roles {
    roles: Vec<Vec<Role>>,
    heads: Vec<Head>,
}

impl Roles {
    pub(super) fn classify(model: &Model) -> Self {
        if model.dialect() != Dialect::TensorFlow {
            let roles = model.graphs().iter().map(|graph| graph.nodes().map(|node| stated_role(model, node)).collect());
            return Self { roles: roles.collect(), heads: Vec::new() };
        }
        let calls = Calls::of(model);
        let (main, heads) = classify_graph(model, model.main(), &calls);
        let purposes = calls.purposes(&main);
        let functions = model.functions().iter().map(|function| match purposes[function.id()] {
            Role::Model if calls::contains(function, &[Kind::Update, Kind::Backward]) => {
                classify_graph(model, function, &calls).0
            }
            purpose => vec![purpose; function.node_count()],
        });
        Self { roles: std::iter::once(main).chain(functions).collect(), heads }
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
        &self.heads
    }
}

/// Whether a constant is a sample file that is meant to be replaced by feeding, as in early frozen image models.
pub fn is_embedded_input(node: Node<'_>) -> bool {
    let decodes = |user: Node<'_>| matches!(user.op(), "DecodeJpeg" | "DecodePng" | "DecodeImage" | "DecodeWav");
    node.uses().any(|used| used.port.is_some() && decodes(used.consumer)) && node.op() == "Const"
}

/// Formats other than TensorFlow's graphs hold no training code, though they may hold an optimizer's state.
fn stated_role(model: &Model, node: Node<'_>) -> Role {
    match node.weight().and_then(|weight| model.weights.get(weight.index())) {
        Some(weight) if weight.kind == WeightKind::Optimizer => Role::Optimizer,
        _ => Role::Model,
    }
}

fn classify_graph(model: &Model, graph: &Graph, calls: &Calls) -> (Vec<Role>, Vec<Head>) {
    let mut flow = Flow::new(graph);
    for (call, role) in calls.with_roles(graph.id()) {
        flow.claim(vec![graph.node(call)], role, |_, _, _| role == Role::Saver);
    }
    let differentiations = machinery::claim(&mut flow);
    let trains = flow.contains(Kind::Variable)
        && flow.roles.iter().any(|role| matches!(role, Some(Role::Gradient | Role::Optimizer)));
    let layers = Layers::find(model, &mut flow, differentiations);
    objective::claim(&mut flow, &layers, trains);
    objective::tell_metrics_apart(&mut flow, trains);
    predictions::mark(&mut flow, &layers);
    let heads = heads::find(model, &flow, &layers, trains);

    let predicted =
        heads.iter().filter(|head| head.is_main || head.evidence != Evidence::Score).map(|head| head.tensor);
    let declared = model.signatures.iter().flat_map(|signature| &signature.outputs).flat_map(SignatureTensor::parts);
    let results =
        predicted.chain(declared.filter_map(|part| part.output)).filter(|output| output.node.graph == graph.id());
    (remainder::assign(&mut flow, results.map(|output| graph.node(output.node.node)).collect(), trains), heads)
}
