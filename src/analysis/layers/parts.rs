//! The part that a node plays in a layer.

use crate::model::Node;
use crate::operation;
use crate::ops::{Family, Trait};

/// From the part that says least about a layer to the one that says most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Passes a value on, perhaps down one of two ways or through a list.
    Routing,
    /// Gives the same values another shape, order or dtype.
    Layout,
    Padding,
    /// Cuts tensors into parts, or stacks them.
    Slicing,
    Elementwise,
    Dropout,
    Activation,
    Norm,
    Other,
    Reduction,
    Pool,
    Lookup,
    /// A convolution or a matrix product, or a cell or attention that is one op.
    Product,
    Branch,
    Loop,
    Input,
}

const PARTS_BY_TRAIT: [(&[Trait], Part); 12] = [
    (&[Trait::Loop], Part::Loop),
    (&[Trait::Branch], Part::Branch),
    (&[Trait::SumsProducts], Part::Product),
    (&[Trait::Gathers], Part::Lookup),
    (&[Trait::Reduces], Part::Reduction),
    (&[Trait::NormalisesBatch], Part::Norm),
    (&[Trait::Drops], Part::Dropout),
    (&[Trait::Slices, Trait::Splits, Trait::Stacks, Trait::Tiles], Part::Slicing),
    (&[Trait::Pads], Part::Padding),
    (&[Trait::Reshapes, Trait::Permutes, Trait::Requantizes, Trait::Repacks, Trait::Interleaves], Part::Layout),
    (&[Trait::Forwards, Trait::Merge, Trait::HasDefault, Trait::HoldsSteps], Part::Routing),
    (&[Trait::Elementwise, Trait::Adds, Trait::Selects, Trait::Compares, Trait::Clips], Part::Elementwise),
];

impl Part {
    pub fn of(node: Node<'_>) -> Self {
        match operation::family(node) {
            Some(Family::TimeDistributed) => Self::Product,
            Some(family) if family.has_products() => Self::Product,
            Some(Family::Pool(..) | Family::GlobalPool(..)) => Self::Pool,
            Some(Family::Reduce(_)) => Self::Reduction,
            Some(Family::Embedding | Family::Gather) => Self::Lookup,
            Some(Family::Norm(_)) => Self::Norm,
            Some(Family::Activation(_) | Family::NamedActivation) => Self::Activation,
            Some(Family::Arithmetic(_)) => Self::Elementwise,
            _ => PARTS_BY_TRAIT.iter().find(|(traits, _)| node.is_any(traits)).map_or(Self::Other, |&(_, part)| part),
        }
    }

    /// Whether it makes a layer by itself, whatever is around it.
    pub fn is_heavy(self) -> bool {
        self >= Self::Pool
    }

    /// Whether it can end a diamond, where `Merge` joins the branches of a `cond`.
    pub fn is_elementwise(self) -> bool {
        matches!(self, Self::Elementwise | Self::Routing | Self::Norm)
    }

    /// Whether it finishes the work of the layer before it.
    pub fn follows(self) -> bool {
        matches!(self, Self::Elementwise | Self::Dropout | Self::Activation | Self::Norm)
    }

    /// Whether it only gets a tensor ready for another layer.
    pub fn serves(self) -> bool {
        self <= Self::Padding
    }
}
