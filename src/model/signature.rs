//! The entry points that a model declares.

use std::borrow::Cow;

use super::{MAIN, Model, Nest, NodeId, OutputRef};
use crate::proto::collection_def::Kind;
use crate::proto::tensor_info::Encoding;
use crate::tensor::{DType, Element, Shape, Tensor};

#[derive(Clone, Debug)]
pub struct Signature {
    pub key: String,
    /// Sorted by key.
    pub inputs: Vec<SignatureTensor>,
    /// Sorted by key.
    pub outputs: Vec<SignatureTensor>,
}

#[derive(Clone, Debug, Default)]
pub struct SignatureTensor {
    pub key: String,
    /// As the runtime wants it. Empty for a sparse or ragged tensor, which has `components` instead.
    pub name: String,
    pub dtype: Option<DType>,
    pub shape: Shape,
    /// `None` if the name is not in the graph.
    pub output: Option<OutputRef>,
    pub components: Vec<SignatureTensor>,
    /// What an input is if the caller leaves it out.
    pub default: Option<Tensor>,
}

impl SignatureTensor {
    /// The default, flat and row-major, unless it is too large to list.
    pub fn default_elements(&self) -> Option<Vec<Element>> {
        const MAX_LISTED: u64 = 4096;
        Some(self.default.as_ref().filter(|default| default.count() <= MAX_LISTED)?.values().ok()?.iter().collect())
    }

    /// `optional: it defaults to 2.0`.
    pub fn describe_default(&self) -> Option<String> {
        const WIDTH: usize = 40;
        let values = self.default.as_ref()?.values().ok()?;
        let text =
            |element: &Element| if let Element::String(_) = element { element.brief() } else { element.to_string() };
        Some(format!("optional: it defaults to {}", values.preview(WIDTH, text)))
    }

    /// The dense tensors that make it up: itself, or its components at any depth.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                let next = pending.pop()?;
                if next.components.is_empty() {
                    return Some(next);
                }
                pending.extend(next.components.iter().rev());
            }
        })
    }
}

impl Model {
    /// The nodes that a SavedModel's loader runs after it has restored the variables.
    pub fn init_ops(&self) -> Vec<NodeId> {
        let Some(meta) = &self.meta else { return Vec::new() };
        let mut names = Vec::new();
        for info in meta.signature_defs.get("__saved_model_init_op").iter().flat_map(|def| def.outputs.values()) {
            if let Some(Encoding::Name(name)) = &info.encoding {
                names.push(name);
            }
        }
        for key in ["saved_model_main_op", "legacy_init_op"] {
            if let Some(Kind::NodeList(list)) =
                meta.collections.get(key).and_then(|collection| collection.kind.as_ref())
            {
                names.extend(&list.value);
            }
        }
        names.into_iter().filter_map(|name| Some(self.main().lookup(name)?.node.id())).collect()
    }

    /// The signature to use when none is named: the chosen one, one with a customary key, or else the first that gives anything.
    pub fn main_signature(&self) -> Option<&Signature> {
        let usable = || self.signatures.iter().filter(|signature| !signature.outputs.is_empty());
        let named = |key: &&str| usable().find(|signature| signature.key == *key);
        let customary = ["serving_default", "default", "predict", "serve"];
        self.chosen_signature.as_deref().iter().chain(&customary).find_map(named).or_else(|| usable().next())
    }

    /// The inputs and outputs that the file lists or, if the chosen signature has a subgraph of its own, those of that.
    pub fn stated_ends(&self) -> Option<Cow<'_, Ends>> {
        let listed = self.ends.as_ref()?;
        let tensors = |side: &[SignatureTensor]| Vec::from_iter(side.iter().filter_map(|tensor| tensor.output));
        let chosen = self.main_signature().filter(|_| self.chosen_signature.is_some()).map(|signature| Ends {
            inputs: tensors(&signature.inputs),
            outputs: tensors(&signature.outputs),
            ..Ends::default()
        });
        let is_apart = |ends: &Ends| ends.outputs.iter().any(|output| output.node.graph != MAIN);
        Some(chosen.filter(is_apart).map_or(Cow::Borrowed(listed), Cow::Owned))
    }
}

/// The inputs and outputs of a graph, in the order that the file gives.
#[derive(Clone, Debug, Default)]
pub struct Ends {
    pub inputs: Vec<OutputRef>,
    pub outputs: Vec<OutputRef>,
    /// How a Keras model takes its inputs: alone, in a list, in a dictionary, or in several of these.
    pub nesting: Nest,
}
