//! Names of classes that the graph itself holds, as constants of strings.

use super::constants;
use crate::analysis::Analysis;
use crate::analysis::trace::trace;
use crate::model::{Model, Output, OutputRef};
use crate::operation::family;
use crate::ops::{Family, Trait};
use crate::tensor::DType;

const MAX_HOPS: usize = 16;

/// The constant from which an output of strings takes its values.
pub struct Held {
    pub output: OutputRef,
    pub names: Vec<String>,
    pub source: String,
    /// If the output picks a name by the highest score, those scores. Otherwise it lists all the names.
    pub picked_by: Option<Vec<OutputRef>>,
}

impl Held {
    pub fn behind<'a>(analysis: &'a Analysis, output: Output<'a>) -> Option<Self> {
        let model = analysis.model();
        let origin = |tensor| back(model, tensor, &[Trait::Reshapes, Trait::Tiles, Trait::Casts]).last();
        let (mut source, mut picked_by) = (origin(Some(output).filter(|it| it.dtype() == Some(DType::String))?)?, None);
        if family(source.node) == Some(Family::Gather) {
            let chooser = origin(source.node.input(1)?).filter(|it| it.node.is(Trait::Chooses))?;
            picked_by = Some(same_scores(model, chooser.node.input(0)?));
            source = origin(source.node.input(0)?)?;
        }
        let names = constants::strings(analysis, source)?;
        Some(Self { output: output.key(), names, source: format!("the constant {}", source.node.name()), picked_by })
    }
}

/// The tensors, from this one back, that have a score for each of the same classes: probabilities, and their logits.
pub fn same_scores<'a>(model: &'a Model, scores: Output<'a>) -> Vec<OutputRef> {
    let through = &[Trait::GivesProbabilities, Trait::NormalisesScores, Trait::Reshapes, Trait::Requantizes];
    back(model, scores, through).map(Output::key).collect()
}

/// A tensor and those before it, back through ops of these kinds.
fn back<'a>(model: &'a Model, tensor: Output<'a>, through: &'static [Trait]) -> impl Iterator<Item = Output<'a>> {
    let before = move |it: &Output<'a>| Some(trace(model, it.node.input(0).filter(|_| it.node.is_any(through))?));
    std::iter::successors(Some(trace(model, tensor)), before).take(MAX_HOPS)
}
