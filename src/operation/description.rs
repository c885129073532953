//! The description that all dialects share, and what follows from it: shapes, multiply-adds and a label.

use super::activation::Activation;
use super::attention::Attention;
use super::conv::Conv;
use super::einsum::Einsum;
use super::lookup::Lookup;
use super::merge::{Arithmetic, Concat};
use super::norm::Norm;
use super::num::Num::{self, Known};
use super::operands::{Dims, Operands};
use super::pool::{GlobalPool, Pool};
use super::product::{Dense, Dot, MatMul};
use super::recurrent::Recurrent;

/// A computation and the steps that are fused into it, which follow it in the order of the fields.
///
/// A `usize` in a description is the position of one of the node's inputs. Where a weight's is `None`, the op has no
/// such weight or the file does not hold it. Scales and zero points belong to the tensors, and are not repeated here.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub kind: Kind,
    /// Added along the channels.
    pub bias: Option<usize>,
    pub norm: Option<Norm>,
    /// Added to each element.
    pub addend: Option<usize>,
    pub activation: Option<Activation>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Conv(Conv),
    Pool(Pool),
    GlobalPool(GlobalPool),
    Dense(Dense),
    MatMul(MatMul),
    Dot(Dot),
    Einsum(Einsum),
    Norm(Norm),
    Activation(Activation),
    Recurrent(Recurrent),
    Attention(Attention),
    Embedding(Lookup),
    /// A lookup in a table that need not be a weight.
    Gather(Lookup),
    Arithmetic(Arithmetic),
    Concat(Concat),
}

impl From<Kind> for Operation {
    fn from(kind: Kind) -> Self {
        Self { kind, bias: None, norm: None, addend: None, activation: None }
    }
}

impl Operation {
    /// The shapes of its first outputs. `None` if not even a rank is known, or if the inputs do not fit.
    pub fn outputs(&self, operands: &dyn Operands) -> Option<Vec<Dims>> {
        let only = match &self.kind {
            Kind::Recurrent(recurrent) => return recurrent.outputs(operands),
            Kind::Attention(attention) => return attention.outputs(operands),
            Kind::Conv(conv) => conv.output(operands),
            Kind::Pool(pool) => pool.output(operands),
            Kind::GlobalPool(pool) => pool.output(operands),
            Kind::Dense(dense) => dense.output(operands),
            Kind::MatMul(product) => product.output(operands),
            Kind::Dot(dot) => dot.output(operands),
            Kind::Einsum(einsum) => einsum.output(operands),
            Kind::Norm(_) | Kind::Activation(_) => operands.dims(0).map(<[Num]>::to_vec),
            Kind::Embedding(lookup) | Kind::Gather(lookup) => lookup.output(operands),
            Kind::Arithmetic(arithmetic) => arithmetic.output(operands),
            Kind::Concat(concat) => concat.output(operands),
        };
        Some(vec![only?])
    }

    /// How many results it has, whatever their shapes.
    pub fn output_count(&self) -> usize {
        match &self.kind {
            Kind::Recurrent(recurrent) => recurrent.output_count(),
            Kind::Attention(attention) => 1 + usize::from(attention.returns_scores),
            _ => 1,
        }
    }

    /// Those of its convolutions and matrix products. Biases, activations, pooling and normalisation count as 0.
    pub fn multiply_adds(&self, operands: &dyn Operands) -> Num {
        let count = match &self.kind {
            Kind::Conv(conv) => conv.multiply_adds(operands),
            Kind::Dense(dense) => dense.multiply_adds(operands),
            Kind::MatMul(product) => product.multiply_adds(operands),
            Kind::Dot(dot) => dot.multiply_adds(operands),
            Kind::Einsum(einsum) => einsum.multiply_adds(operands),
            Kind::Recurrent(recurrent) => recurrent.multiply_adds(operands),
            Kind::Attention(attention) => attention.multiply_adds(operands),
            Kind::Pool(_) | Kind::GlobalPool(_) | Kind::Norm(_) | Kind::Activation(_) => Some(Known(0)),
            Kind::Embedding(_) | Kind::Gather(_) | Kind::Arithmetic(_) | Kind::Concat(_) => Some(Known(0)),
        };
        count.unwrap_or_default()
    }

    /// `Conv 3×3 /2`, `Dense`, `BN`: the computation without what is fused into it. A model's names may be in it.
    pub fn label(&self) -> String {
        match &self.kind {
            Kind::Conv(conv) => conv.label(),
            Kind::Pool(pool) => pool.label(),
            Kind::GlobalPool(pool) => pool.label(),
            Kind::Dense(_) => "Dense".to_owned(),
            Kind::MatMul(_) => "MatMul".to_owned(),
            Kind::Dot(_) => "Dot".to_owned(),
            Kind::Einsum(einsum) => einsum.label(),
            Kind::Norm(norm) => norm.label().to_owned(),
            Kind::Activation(activation) => activation.label(),
            Kind::Recurrent(recurrent) => recurrent.label(),
            Kind::Attention(attention) => attention.label(),
            Kind::Embedding(_) => "Embedding".to_owned(),
            Kind::Gather(_) => "Gather".to_owned(),
            Kind::Arithmetic(arithmetic) => arithmetic.label().to_owned(),
            Kind::Concat(_) => "Concat".to_owned(),
        }
    }

    /// The label, for a caller who knows that one of the operands is a weight.
    pub fn label_with_weights(&self) -> String {
        match &self.kind {
            Kind::MatMul(_) => "Dense".to_owned(),
            Kind::Einsum(_) => "EinsumDense".to_owned(),
            Kind::Gather(_) => "Embedding".to_owned(),
            _ => self.label(),
        }
    }

    /// The labels of the fused steps, in order: `BN`, `ReLU`. A bias has none.
    pub fn fused_labels(&self) -> impl Iterator<Item = String> + use<> {
        let (norm, addend) = (self.norm.as_ref().map(Norm::label), self.addend.map(|_| "Add"));
        norm.into_iter().chain(addend).map(str::to_owned).chain(self.activation.as_ref().map(Activation::label))
    }
}
