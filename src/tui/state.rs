//! What every pane and view can read.

use std::cell::Cell;
use std::sync::Arc;

use hashbrown::HashMap;

use super::differences::Differences;
use super::job::Workers;
use super::layers::{Charts, LayerRef};
use super::live::Run;
use super::look::Look;
use super::row_marks::RowMarks;
use super::totals::Totals;
use crate::analysis::trace::trace;
use crate::analysis::{Analysis, Ready};
use crate::format::Series;
use crate::model::{MAIN, Model, Node, NodeRef, Output, OutputRef, ScopeId, ScopeTree, SignatureTensor};
use crate::ops::Dialect;
use crate::tensor::{DType, Shape};

/// Something that can be selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Overview,
    /// A scope that is not also a node, a whole graph, or the library of functions.
    Scope(ScopeId),
    /// A node, and the port that is chosen. That is 0 for a node with no outputs.
    Node(OutputRef),
    /// A layer, or a block of them.
    Layer(LayerRef),
    /// An index into `Model::signatures`.
    Signature(usize),
    Keyed(KeyRef),
}

/// Names an input or an output of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyRef {
    pub signature: usize,
    pub is_output: bool,
    pub index: usize,
}

pub struct State {
    /// Drawing must not wait, so ask it slow questions only in a `Job`, or once [`State::ready`] has the answer.
    /// Every answer is worked out in the background from the start.
    pub analysis: Arc<Analysis>,
    pub tree: Arc<ScopeTree>,
    pub charts: Charts,
    /// What really computes each output of a signature, where that is another node.
    pub signature_producers: HashMap<OutputRef, OutputRef>,
    pub workers: Workers,
    pub subject: Subject,
    /// The outputs that the user has marked, each once, in the order of marking.
    pub marked: Vec<OutputRef>,
    pub row_marks: Option<Arc<RowMarks>>,
    /// How the model differs from the one given with `--diff`.
    pub differences: Option<Arc<Differences>>,
    /// The last run, until it is forgotten.
    pub run: Option<Arc<Run>>,
    /// The checkpoints to step between.
    pub series: Series,
    pub totals: Totals,
    /// What is wrong with the model, once that has been worked out.
    pub warnings: Vec<String>,
    /// Copying prints the text and quits.
    pub picking: bool,
    /// The files are no longer those that were read.
    pub is_stale: bool,
    /// What the terminal can show. Only a picture needs to know: everything else is adapted after it is drawn.
    pub look: Look,
    /// How wide the rows of the left pane were last drawn, or 0 if they were not.
    pub outline_width: Cell<usize>,
}

impl Subject {
    pub fn node(node: NodeRef) -> Self {
        Self::Node(OutputRef { node, port: 0 })
    }

    /// An entry of the tree: its node, if it is one.
    pub fn of_scope(id: ScopeId, tree: &ScopeTree) -> Self {
        tree.scope(id).node().map_or(Self::Scope(id), Self::node)
    }

    /// The tensor that it stands for, if the graph has one.
    pub fn output(self, model: &Model) -> Option<OutputRef> {
        match self {
            Self::Node(output) => Some(output),
            Self::Layer(layer) => Some(layer.output),
            Self::Keyed(key) => key.tensor(model).output,
            Self::Overview | Self::Scope(_) | Self::Signature(_) => None,
        }
    }
}

impl KeyRef {
    /// The inputs or the outputs of a signature.
    pub fn all(model: &Model, signature: usize, is_output: bool) -> impl ExactSizeIterator<Item = Self> + use<> {
        let count = Self { signature, is_output, index: 0 }.side(model).len();
        (0..count).map(move |index| Self { signature, is_output, index })
    }

    pub fn tensor(self, model: &Model) -> &SignatureTensor {
        &self.side(model)[self.index]
    }

    fn side(self, model: &Model) -> &[SignatureTensor] {
        let signature = &model.signatures[self.signature];
        if self.is_output { &signature.outputs } else { &signature.inputs }
    }
}

impl State {
    pub fn model(&self) -> &Model {
        self.analysis.model()
    }

    pub fn ready(&self) -> Ready<'_> {
        self.analysis.ready()
    }

    /// The selected node with its chosen port, which it may lack.
    pub fn output(&self) -> Option<Output<'_>> {
        self.subject.output(self.model()).map(|output| self.model().output(output))
    }

    /// For a layer, the node that does its main work.
    pub fn node(&self) -> Option<Node<'_>> {
        match self.subject {
            Subject::Layer(layer) => Some(self.model().node(layer.main)),
            _ => self.output().map(|output| output.node),
        }
    }

    /// Whether the layers say more than the scope tree does, and so are what the explorer opens on.
    pub fn opens_on_layers(&self) -> bool {
        match self.model().dialect() {
            Dialect::TensorFlow => self.analysis.serving().is_some() && !self.model().signatures.is_empty(),
            Dialect::Tflite | Dialect::Keras => self.model().main().listed_nodes().len() > 0,
            Dialect::Checkpoint => false,
        }
    }

    /// The selected scope, which may also be a node.
    pub fn scope(&self) -> Option<ScopeId> {
        match self.subject {
            Subject::Scope(id) => Some(id),
            Subject::Node(output) => Some(self.tree.home(output.node)).filter(|&id| self.tree.scope(id).has_children()),
            _ => None,
        }
    }

    /// For an output of the model that only passes a value on, the tensor that it comes from.
    pub fn producer(&self, output: OutputRef) -> Option<OutputRef> {
        let detected = || self.ready().interface?.outputs.iter().find(|end| end.tensor == output)?.producer;
        self.signature_producers.get(&output).copied().or_else(detected)
    }

    /// The tensor that a runtime can fetch for this one: itself or, if a TensorFlow function computes it, the output of
    /// the model that passes it on.
    pub fn fetchable(&self, tensor: OutputRef) -> Option<OutputRef> {
        let model = self.model();
        match model.dialect() {
            Dialect::TensorFlow if tensor.node.graph != MAIN => {}
            Dialect::TensorFlow | Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => return Some(tensor),
        }
        let producer = Some(trace(model, model.output(tensor)).key());
        let detected = self.ready().interface.into_iter().flat_map(|interface| &interface.outputs);
        let stated = self.signature_producers.iter().filter(|pair| Some(*pair.1) == producer).map(|pair| *pair.0);
        detected.filter(|end| end.producer == producer).map(|end| end.tensor).next().or_else(|| stated.min())
    }

    /// The node that has the same name here as `node` has in the model of `old`.
    pub fn namesake(&self, old: &Self, node: NodeRef) -> Option<NodeRef> {
        let (model, old_node) = (self.model(), old.model().node(node));
        let graph = if node.graph == MAIN { model.main() } else { model.function(old_node.graph().name())? };
        Some(graph.find(old_node.name())?.key())
    }

    /// The same for the scope that is selected there.
    pub fn namesake_of_scope(&self, old: &Self) -> Option<ScopeId> {
        let Subject::Scope(id) = old.subject else { return None };
        let home = self.tree.home(self.namesake(old, old.tree.nodes_in(id).next()?)?);
        let mut around = std::iter::successors(Some(home), |&inner| self.tree.scope(inner).parent());
        around.find(|&outer| self.tree.scope(outer).path(self.model()) == old.tree.scope(id).path(old.model()))
    }

    /// As [`State::shape`], for where the dtype may be left out: a handle's shape would pass for that of its contents.
    pub fn value_shape(&self, output: Output<'_>) -> Shape {
        if matches!(output.dtype(), Some(DType::Resource | DType::Variant)) {
            Shape::UNKNOWN
        } else {
            self.shape(output)
        }
    }

    /// The inferred shape, or the stored one until inference is done.
    pub fn shape(&self, output: Output<'_>) -> Shape {
        self.ready().shapes.map_or_else(|| output.stored_shape(), |shapes| shapes.of(output.key()))
    }
}
