//! When to tell the user that the outputs need a second look.

use super::end::End;
use super::feeds::inputs_for;
use crate::analysis::roles::{Doubt, Role, Roles};
use crate::model::{MAIN, Model, OutputRef};
use crate::text::first_few;

/// `inputs` are those that the main `outputs` need.
pub fn all(model: &Model, roles: &Roles, inputs: &[End], outputs: &[OutputRef]) -> Vec<String> {
    let mut warnings = Vec::new();
    if model.signatures.is_empty() {
        warnings.extend(roles.doubts().iter().map(|&doubt| describe(doubt).to_owned()));
        warnings.extend(about_separate_networks(model, roles, inputs, outputs));
    }
    warnings.extend(about_missing_inputs(model, inputs, outputs));
    warnings
}

fn describe(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::NoClearResult => "the outputs are a weak guess: no trained layer plainly ends the model",
        Doubt::TrainedByHand => {
            "the outputs are a weak guess: the training is written by hand, so the loss cannot be told from the model"
        }
        Doubt::HeadsShareLabels => {
            "the evidence is split: several heads learn the same labels, and the deepest was taken"
        }
        Doubt::TargetToldByName => {
            "the evidence is split: two networks are trained, and the one named as a target was left out"
        }
        Doubt::CopiesDiffer => {
            "the evidence is split: the last layer is used on several different paths, and one was taken"
        }
    }
}

/// An actor and a critic are trained in one graph, but often only one of them is wanted.
fn about_separate_networks(model: &Model, roles: &Roles, inputs: &[End], outputs: &[OutputRef]) -> Option<String> {
    let [first, _, ..] = *outputs else { return None };
    if !model.main().nodes().any(|node| roles.of(node.key()) == Role::Optimizer) {
        return None;
    }
    let count_data = |ends: &[End]| ends.iter().filter(|end| end.is_main && end.switch.is_none()).count();
    let are_apart = count_data(&inputs_for(model, std::iter::once(first), None)) < count_data(inputs);
    let name = model.output(first).name();
    are_apart.then(|| {
        format!("the evidence is split: the other outputs need inputs that {name} does not, and may not be wanted")
    })
}

/// Names the `outputs` that depend on none of `inputs`, other than switches.
pub fn about_missing_inputs(model: &Model, inputs: &[End], outputs: &[OutputRef]) -> Option<String> {
    let data: Vec<_> = inputs.iter().filter(|end| end.switch.is_none() && end.tensor.node.graph == MAIN).collect();
    // A lone output's inputs were found by walking back from it, unless a signature lists them.
    if outputs.len() == 1 && !data.is_empty() && model.signatures.is_empty() {
        return None;
    }
    let fed = model.main().downstream(data.iter().map(|end| end.tensor.node.node));
    let unfed: Vec<_> = outputs.iter().filter(|output| output.node.graph == MAIN && !fed[output.node.node]).collect();
    let names = first_few(unfed.iter().map(|&&output| model.output(output).name()), unfed.len());
    match unfed.len() {
        0 => None,
        1 => Some(format!("{names} depends on no input")),
        _ => Some(format!("{names} depend on no input")),
    }
}
