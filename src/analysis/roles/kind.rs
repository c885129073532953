//! What an op says about the part that its node plays.

use crate::model::{Graph, Node};
use crate::ops::{Op, Trait};
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Constant,
    Variable,
    /// A placeholder, or anything else whose value the caller gives.
    Feed,
    /// Takes the next examples from a queue or an iterator.
    Batch,
    Pipeline,
    Saver,
    Summary,
    /// Fills a table, or asks whether something has been initialised.
    Setup,
    /// An optimizer's step on one variable.
    Update,
    /// Any other change to a variable.
    Write,
    /// Made by differentiation and hardly ever by hand.
    Backward,
    Loss,
    /// Draws the negative classes of a sampled loss.
    Sampler,
    Metric,
    /// Uses only the shape of its input.
    ShapeOf,
    Random,
    Fill,
    /// A layer when one operand is a weight.
    Product,
    /// A call, a loop or a branch that is one node: a layer when it is given a variable.
    Call,
    /// An op that TensorFlow does not have. It too is a layer when it is given a variable.
    Custom,
    Gather,
    BatchNorm,
    Add,
    Sub,
    Mul,
    Div,
    Probability,
    Activation,
    /// Picks classes, tokens or actions from scores.
    Decision,
    Resample,
    Join,
    Split,
    Clip,
    Select,
    Compare,
    Cast,
    OneHot,
    Identity,
    Reshape,
    Slice,
    Reduce,
    /// Pools the rows that belong together, such as the atoms of a molecule.
    Segments,
    /// Turns a difference into a distance.
    Magnitude,
    Log,
    InverseRoot,
    Enter,
    Switch,
    Merge,
    Exit,
    NextIteration,
    Other,
}

/// An op has the first kind for which it has any of the traits.
const KINDS: &[(Kind, &[Trait])] = &[
    (Kind::Constant, &[Trait::Constant]),
    (Kind::Variable, &[Trait::Variable]),
    (Kind::Feed, &[Trait::Placeholder, Trait::Receives]),
    (Kind::Batch, &[Trait::Dequeues, Trait::GivesExamples]),
    (Kind::Saver, &[Trait::Saves, Trait::Restores, Trait::NamesShards]),
    (Kind::Setup, &[Trait::TestsInitialization, Trait::FillsTableFromTensors, Trait::FillsTableFromOutside]),
    (Kind::Summary, &[Trait::Summary]),
    (Kind::Pipeline, &[Trait::Pipeline]),
    (Kind::Update, &[Trait::AppliesGradient]),
    (Kind::Write, &[Trait::Assigns, Trait::WritesVariable]),
    (Kind::Resample, &[Trait::Resamples]),
    (Kind::Backward, &[Trait::Backward]),
    (Kind::Loss, &[Trait::ScoresLogits, Trait::Penalty]),
    (Kind::Sampler, &[Trait::SamplesClasses]),
    (Kind::Metric, &[Trait::Metric]),
    (Kind::ShapeOf, &[Trait::ReadsShape, Trait::IgnoresValues]),
    (Kind::Random, &[Trait::Random]),
    (Kind::Fill, &[Trait::Fills]),
    (Kind::Product, &[Trait::SumsProducts]),
    (Kind::Call, &[Trait::Call, Trait::Branch, Trait::Loop]),
    (Kind::Gather, &[Trait::Gathers]),
    (Kind::BatchNorm, &[Trait::NormalisesBatch]),
    (Kind::Add, &[Trait::Adds]),
    (Kind::Sub, &[Trait::Subtracts]),
    (Kind::Mul, &[Trait::Multiplies]),
    (Kind::Div, &[Trait::Divides]),
    (Kind::Probability, &[Trait::GivesProbabilities, Trait::NormalisesScores]),
    (Kind::Activation, &[Trait::Activation]),
    (Kind::Decision, &[Trait::Chooses, Trait::Decodes]),
    (Kind::Join, &[Trait::Concatenates, Trait::Stacks]),
    (Kind::Split, &[Trait::Splits]),
    (Kind::Clip, &[Trait::Clips]),
    (Kind::Select, &[Trait::Selects]),
    (Kind::Compare, &[Trait::Compares]),
    (Kind::Cast, &[Trait::Casts]),
    (Kind::OneHot, &[Trait::OneHot]),
    (Kind::Identity, &[Trait::Identity, Trait::IdentityN, Trait::ReadsVariable]),
    (Kind::Reshape, &[Trait::Reshapes, Trait::Permutes]),
    (Kind::Slice, &[Trait::Slices, Trait::Tiles]),
    (Kind::Reduce, &[Trait::Reduces]),
    (Kind::Segments, &[Trait::ReducesSegments]),
    (Kind::Magnitude, &[Trait::Magnitude]),
    (Kind::Log, &[Trait::Logarithm]),
    (Kind::InverseRoot, &[Trait::InverseRoot]),
    (Kind::Enter, &[Trait::Enter]),
    (Kind::Switch, &[Trait::Switch]),
    (Kind::Merge, &[Trait::Merge]),
    (Kind::Exit, &[Trait::Exit]),
    (Kind::NextIteration, &[Trait::NextIteration]),
];

/// The kinds of one graph's nodes, worked out once for each op.
pub struct Kinds(Vec<Kind>);

impl Kinds {
    pub fn new(graph: &Graph) -> Self {
        Self(graph.op_names().map(|op| Kind::of_entry(graph.dialect().op(op), op)).collect())
    }

    pub fn of(&self, node: Node<'_>) -> Kind {
        match node.is_implied() {
            true if node.output(0).dtype() == Some(DType::Resource) => Kind::Variable,
            true => Kind::Feed,
            false => self.0[node.op_index()],
        }
    }

    /// Whether any op is of this kind.
    pub fn contains(&self, kind: Kind) -> bool {
        self.0.contains(&kind)
    }
}

impl Kind {
    /// Whether any node of the graph is of this kind.
    pub fn is_in(self, graph: &Graph) -> bool {
        let mut traits = KINDS.iter().filter(|row| row.0 == self).flat_map(|row| row.1);
        traits.any(|&wanted| graph.nodes_of(wanted).any(|node| Self::of_entry(node.entry(), node.op()) == self))
    }

    fn of_entry(op: Op, name: &str) -> Self {
        let kind = KINDS.iter().find(|(_, traits)| op.is_any(traits)).map_or(Self::Other, |row| row.0);
        // These kinds come from patterns of names, which somebody's own op may match by chance.
        let is_guessed =
            matches!(kind, Self::Summary | Self::Pipeline | Self::Update | Self::Write | Self::Backward | Self::Other);
        if is_guessed && crate::proto::ops::stock(name).is_none() { Self::Custom } else { kind }
    }
}

/// A loop or a branch that is one node. TensorFlow gives each of its results an `Identity`, wanted or not.
pub fn is_block(node: Node<'_>) -> bool {
    node.is_any(&[Trait::Loop, Trait::Branch])
}

/// Whether a constant is a sample file that is meant to be replaced by feeding, as in early frozen image models.
pub fn is_embedded_input(node: Node<'_>) -> bool {
    node.is(Trait::Constant) && node.uses().any(|used| used.port.is_some() && used.consumer.is(Trait::DecodesMedia))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::Dialect;

    #[test]
    fn versions_and_families_share_a_kind() {
        for (ops, kind) in [
            (&["ApplyAdam", "ResourceSparseApplyAdagradV2"][..], Kind::Update),
            (&["ScatterSub", "ResourceScatterAdd", "AssignAddVariableOp"], Kind::Write),
            (&["ReluGrad", "FusedBatchNormGradV3", "TensorArrayGradV3", "StackPushV2"], Kind::Backward),
            (&["Conv2DBackpropInput", "BatchMatMulV2"], Kind::Product),
            (&["QueueEnqueueManyV2", "MakeIterator", "BatchDatasetV2"], Kind::Pipeline),
            (&["RefSwitch", "Switch"], Kind::Switch),
            (&["ScatterNd", "StopGradient"], Kind::Other),
            (&["SomeoneElsesGrad"], Kind::Custom),
        ] {
            ops.iter().for_each(|op| assert_eq!(Kind::of_entry(Dialect::TensorFlow.op(op), op), kind, "{op}"));
        }
    }
}
