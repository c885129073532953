//! The stored value behind a node, and the weights that a node computes with.

use super::captures::{ADAPTERS, Captures, holds_value, source};
use super::initial::initial_value;
use super::ranges::constant_value;
use super::restore::Part;
use super::variable::{Binding, Variable, Variables};
use crate::analysis::Analysis;
use crate::analysis::parameters::could_be_weight;
use crate::error::{Error, Hint, Result};
use crate::model::{MAIN, Model, Node, NodeRef, Output, WeightKind, WeightSource};
use crate::ops::Dialect;
use crate::tensor::{Shape, Tensor};

const MAX_ADAPTERS: usize = 4;

/// The value behind a node.
#[derive(Clone)]
pub struct StoredValue {
    /// The constant or variable that holds it.
    pub holder: NodeRef,
    /// The checkpoint key, or the name of the constant or weight, or of the node that gives an initial value.
    pub name: String,
    pub source: WeightSource,
    /// The block of the key that `tensor` is, for one partition of a variable.
    pub part: Option<Part>,
    /// The tensor, or why none is stored.
    pub tensor: Result<Tensor>,
}

impl StoredValue {
    /// Whether this is what a variable starts from, and not what training left in it.
    pub fn is_initial(&self) -> bool {
        self.source == WeightSource::InitialValue
    }

    /// Where it comes from, in a few words for people.
    pub fn describe(&self) -> String {
        match self.source {
            WeightSource::Checkpoint => {
                format!("checkpoint key {}{}", self.name, self.part.as_ref().map(Part::describe).unwrap_or_default())
            }
            source => source.describe().to_owned(),
        }
    }
}

impl Analysis {
    /// The value that a constant, variable or weight holds, or that a read of one or a captured argument passes on.
    pub fn value_of(&self, node: Node<'_>) -> Option<StoredValue> {
        let (model, holder) = (self.model(), self.holder_of(node.output(0))?);
        let value = |name: &str, source: WeightSource, tensor| StoredValue {
            holder: holder.key(),
            name: name.to_owned(),
            source,
            part: None,
            tensor,
        };
        if let Some(weight) = holder.weight().and_then(|id| model.weights.get(id.index())) {
            return Some(value(&weight.name, weight.source, Ok(weight.tensor.clone())));
        }
        match constant_value(holder) {
            Some(tensor) => Some(value(holder.name(), WeightSource::Constant, tensor)),
            None => Some(self.variables().get(holder.key())?.value(model)),
        }
    }

    /// The constant, variable or weight whose value, or handle, a tensor is. In a function, only if all callers agree.
    pub fn holder_of(&self, tensor: Output<'_>) -> Option<Node<'_>> {
        let (model, node) = (self.model(), source(tensor)?);
        let holder = match model.dialect() {
            Dialect::TensorFlow if node.argument_position().is_some() => self.captures().holder(node.key())?,
            Dialect::TensorFlow | Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => {
                holds_value(node).then(|| node.key())?
            }
        };
        Some(model.node(holder))
    }

    fn captures(&self) -> &Captures {
        self.variables().captures.get_or_init(|| Captures::trace(self.model()))
    }

    /// Does ahead of time what the first question about a value inside a function would.
    pub fn trace_captures(&self) {
        if !self.model().functions().is_empty() {
            self.captures();
        }
    }

    /// Whether the values behind a node and its inputs can be had without a walk over the model.
    pub fn knows_values_at(&self, node: Node<'_>) -> bool {
        let is_traced = |variables: &Variables| node.graph().id() == MAIN || variables.captures.get().is_some();
        node.weight().is_some() || node.constant().is_some() || self.ready().variables.is_some_and(is_traced)
    }

    /// The variables and weights among a node's inputs, such as a convolution's filter. Not shapes or axes.
    /// Each is as it is stored, before any cast, dequantisation or reshaping on the way.
    pub fn weights_used_by<'a>(&'a self, node: Node<'a>) -> impl Iterator<Item = StoredValue> {
        node.inputs().filter_map(|tensor| {
            let adapted = |tensor: &Output<'a>| source(*tensor).filter(|from| from.is_any(ADAPTERS))?.input(0);
            let mut steps = std::iter::successors(tensor, adapted).take(1 + MAX_ADAPTERS);
            let holder = steps.find_map(|tensor| self.holder_of(tensor))?;
            let wanted = match (holder.weight().and_then(|id| self.model().weights.get(id.index())), holder.constant())
            {
                (Some(weight), _) => weight.kind != WeightKind::Bookkeeping,
                (None, Some(tensor)) => tensor.is_ok_and(|tensor| could_be_weight(holder, &tensor)),
                (None, None) => true,
            };
            self.value_of(holder).filter(|_| wanted)
        })
    }
}

impl Variable {
    /// What it holds before training, if the graph stores that.
    pub fn initial_tensor(&self, model: &Model) -> Option<Tensor> {
        Some(initial_value(model, self).ok()?.1)
    }

    pub fn value(&self, model: &Model) -> StoredValue {
        if let Some(tensor) = model.node(self.node).lent() {
            let (name, source) = (model.node(self.node).name().to_owned(), WeightSource::Checkpoint);
            return StoredValue { holder: self.node, name, source, part: None, tensor: Ok(tensor) };
        }
        let has_checkpoint = model.origin.checkpoint.is_some() && !model.weights.is_empty();
        if let Some(binding) = self.binding.as_ref().filter(|_| has_checkpoint) {
            let (name, part, tensor) = (binding.key.clone(), binding.part.clone(), self.restored(model, binding));
            return StoredValue { holder: self.node, name, source: WeightSource::Checkpoint, part, tensor };
        }
        let (name, tensor) = match initial_value(model, self) {
            Ok((name, tensor)) => (name, Ok(tensor)),
            Err(why) => {
                let advice = match (has_checkpoint, model.origin.unreadable.first()) {
                    (true, _) => "The checkpoint does not have this variable.".to_owned(),
                    (false, Some(fault)) => format!("The checkpoint could not be read: {fault}"),
                    (false, None) => "No checkpoint was found beside the graph.".to_owned(),
                };
                let mut error = why.about("no value is stored").advise(advice);
                error.hints.extend(model.origin.checkpoint.is_none().then_some(Hint::NameCheckpoint));
                (model.node(self.node).name(), Err(error))
            }
        };
        StoredValue { holder: self.node, name: name.to_owned(), source: WeightSource::InitialValue, part: None, tensor }
    }

    /// The tensor that `binding` names, if the checkpoint has it and it fits.
    pub fn restored(&self, model: &Model, Binding { key, part, weight, .. }: &Binding) -> Result<Tensor> {
        let wrong = |cause: String| {
            Error::new(cause).advise("The checkpoint may belong to another graph.").hint(Hint::NameCheckpoint)
        };
        let Some(stored) = weight.map(|id| &model.weights[id].tensor) else {
            let lacking = wrong(format!("the checkpoint has no key {key}"));
            return Err(match model.origin.unreadable.first() {
                Some(fault) => lacking.advise(format!("Part of it could not be read: {fault}")),
                None => lacking,
            });
        };
        let whole = part.as_ref().map_or_else(|| self.shape.clone(), |part| Shape::of_sizes(&part.whole));
        let tensor =
            part.as_ref().map_or_else(|| stored.clone(), |part| stored.block(part.origin.clone(), part.sizes.clone()));
        if self.dtype.is_none_or(|dtype| dtype == stored.dtype)
            && stored.shape().refines(&whole)
            && tensor.shape().refines(&self.shape)
        {
            return Ok(tensor);
        }
        let (dtype, stored) = (self.dtype.unwrap_or(stored.dtype), format!("{} {}", stored.dtype, stored.shape()));
        Err(wrong(format!("the graph wants {dtype} {whole}, but the checkpoint's {key} is {stored}")))
    }
}
