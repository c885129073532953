//! One row of the table of layers.

use super::flow::Extent;
use super::parts::Part;
use crate::analysis::shapes::MultiplyAdds;
use crate::model::ids::id_type;
use crate::model::{Instance, InstanceOutput, NodeRef};
use crate::tensor::{DType, Shape};

id_type! {
    /// A position in `Network::layers`, which is execution order.
    LayerId
}

pub struct Layer {
    /// The Keras layer's name, or the scope or node that stands for it. No other layer of the network has it.
    pub name: String,
    /// What it does, with the settings that matter: `Conv 3×3 /2 · BN · ReLU`.
    pub kind: String,
    /// The layers whose results it takes, each once, in the order of its inputs. All of them come before it.
    pub inputs: Vec<LayerId>,
    /// Its result. For one of the model's outputs, the tensor that is fetched.
    pub output: InstanceOutput,
    pub dtype: Option<DType>,
    pub shape: Shape,
    /// The node that does its main work, such as the convolution.
    pub main: Instance,
    /// The nodes that compute it, in execution order, after those that serve it.
    pub nodes: Vec<Instance>,
    /// The variables and constants that hold its parameters, those shared with an earlier layer too.
    pub weights: Vec<NodeRef>,
    /// Of the weights that no earlier layer uses.
    pub parameters: u64,
    pub multiply_adds: MultiplyAdds,
    pub is_output: bool,
    /// It is one addition, subtraction, multiplication or division.
    pub is_arithmetic: bool,
    /// The most telling part of what it does.
    pub(super) part: Part,
    /// What lies inside, if it can be opened.
    pub(super) inside: Option<Box<Extent>>,
}

impl Layer {
    pub fn is_input(&self) -> bool {
        self.part == Part::Input
    }

    /// Whether it is a loop, a branch, an attention block or the like, which `Network::inside` opens.
    pub fn can_be_opened(&self) -> bool {
        self.inside.is_some()
    }
}
