//! What is one thing to a reader although it takes several nodes: an attention block, and a diamond.
//!
//! A *diamond* forks a tensor and joins it again with no weighted layer between, as `x * sigmoid(x)` and every
//! normalisation that is written out do. Its last node looks like a join of two branches, but is none.

use std::collections::BinaryHeap;

use super::flow::{Depth, Flow, StepId, the_only};
use super::parts::Part;
use crate::model::Node;
use crate::ops::{Family, Nonlinearity};
use crate::sorting::Arrange;

/// Batch norm under a `cond`, the largest diamond in common use, has about twenty nodes that carry data.
const MAX_DIAMOND: usize = 48;
/// The reshapes, scales, masks and dropout between two products of an attention block.
const MAX_BETWEEN: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdiomKind {
    Diamond,
    Attention,
}

pub struct Idiom {
    pub kind: IdiomKind,
    /// In execution order.
    pub steps: Vec<StepId>,
}

pub struct Idioms {
    pub all: Vec<Idiom>,
    of_step: Vec<Option<u32>>,
}

impl Idioms {
    pub fn find(flow: &Flow<'_>) -> Self {
        let mut idioms = Self { all: Vec::new(), of_step: vec![None; flow.steps.len()] };
        let is_output = flow.output_steps();
        if flow.depth != Depth::InsideLayer {
            for step in flow.data_steps().filter(|&step| is_softmax(flow.steps[step].node)) {
                idioms.add(IdiomKind::Attention, attention(flow, step));
            }
        }
        // The last first, so that of two diamonds, one within the other, the outer is found.
        for step in flow.data_steps().rev().filter(|&step| flow.only_source(step).is_none()) {
            if idioms.of_step[step].is_none() {
                idioms.add(IdiomKind::Diamond, diamond(flow, step, &is_output));
            }
        }
        idioms
    }

    /// The position in `all` of the idiom that a step is in.
    pub fn position(&self, step: StepId) -> Option<usize> {
        self.of_step[step].map(|position| position as usize)
    }

    pub fn around(&self, step: StepId) -> Option<&Idiom> {
        self.position(step).map(|position| &self.all[position])
    }

    fn add(&mut self, kind: IdiomKind, steps: Option<Vec<StepId>>) {
        let Some(mut steps) = steps.filter(|steps| steps.iter().all(|&step| self.of_step[step].is_none())) else {
            return;
        };
        steps.arrange();
        steps.dedup();
        steps.iter().for_each(|&step| self.of_step[step] = Some(self.all.len() as u32));
        self.all.push(Idiom { kind, steps });
    }
}

/// Walks back from a join, always from the latest step reached, until all its branches have met in one.
fn diamond(flow: &Flow<'_>, join: StepId, is_output: &[bool]) -> Option<Vec<StepId>> {
    let may_be_inside = |step: StepId| !flow.steps[step].part.is_heavy() && flow.links(step).len() <= MAX_DIAMOND;
    let mut reached: BinaryHeap<_> = flow.sources(join).take(MAX_DIAMOND).collect();
    let mut steps = vec![join];
    if !may_be_inside(join) || !flow.steps[join].part.is_elementwise() {
        return None;
    }
    loop {
        let latest = reached.pop()?;
        while reached.peek() == Some(&latest) {
            reached.pop();
        }
        if reached.is_empty() {
            return Some(steps);
        }
        let stays_inside = || flow.users(latest).iter().all(|user| steps.contains(user));
        if steps.len() == MAX_DIAMOND || !may_be_inside(latest) || is_output[latest] || !stays_inside() {
            return None;
        }
        flow.sources(latest).next()?;
        steps.push(latest);
        reached.extend(flow.sources(latest));
    }
}

/// `softmax(queries · keys) · values`, with the projection before each of the three and the one after.
fn attention(flow: &Flow<'_>, softmax: StepId) -> Option<Vec<StepId>> {
    let back = |step: StepId| flow.sources(step).take(MAX_BETWEEN).collect::<Vec<_>>();
    let multiplies = |step: StepId, count: usize| flow.steps[step].part == Part::Product && back(step).len() == count;
    let multiplies_data = |step: StepId| multiplies(step, 2);
    let projects = |step: StepId| multiplies(step, 1);

    let on = |step: StepId| flow.users(step).iter().copied().take(MAX_BETWEEN).collect::<Vec<_>>();
    let to_scores = path_to(flow, softmax, &multiplies_data, &back)?;
    let to_mixture = path_to(flow, softmax, &multiplies_data, &on)?;
    let (scores, mixture) = (*to_scores.last()?, *to_mixture.last()?);
    let mut steps = [to_scores, to_mixture].concat();

    let is_private = |step: &StepId| the_only(flow.users(*step)).is_some();
    let back_alone = |step: StepId| Vec::from_iter(flow.only_source(step).filter(is_private));
    let on_alone = |step: StepId| {
        let user = the_only(flow.users(step)).copied();
        Vec::from_iter(user.filter(|&user| flow.only_source(user).is_some()))
    };
    for operand in [scores, mixture].into_iter().flat_map(back).filter(is_private) {
        if projects(operand) {
            steps.push(operand);
        } else if !steps.contains(&operand) && !flow.steps[operand].part.is_heavy() {
            steps.extend(path_to(flow, operand, &projects, &back_alone).unwrap_or_default());
        }
    }
    // A dense layer that merely follows is told from a projection by the heads that are put together before it.
    let has_heads = |path: &Vec<StepId>| path.len() > 2 || flow.steps[mixture].node.family() == Some(Family::Einsum);
    steps.extend(path_to(flow, mixture, &projects, &on_alone).filter(has_heads).unwrap_or_default());
    Some(steps)
}

/// The shortest way from `start` to a step that `is_goal`, both included, through no other weighted step.
fn path_to(
    flow: &Flow<'_>,
    start: StepId,
    is_goal: &dyn Fn(StepId) -> bool,
    next: &dyn Fn(StepId) -> Vec<StepId>,
) -> Option<Vec<StepId>> {
    // Each step that was reached, with the position of the one that it was reached from.
    let mut reached = vec![(start, None)];
    for place in 0..2 * MAX_BETWEEN {
        let &(from, _) = reached.get(place)?;
        for step in next(from) {
            if is_goal(step) {
                let mut path: Vec<_> = std::iter::successors(Some(place), |&place| reached[place].1).collect();
                path.reverse();
                return Some(path.into_iter().map(|place| reached[place].0).chain([step]).collect());
            }
            if !flow.steps[step].part.is_heavy() {
                reached.push((step, Some(place)));
            }
        }
    }
    None
}

pub fn is_softmax(node: Node<'_>) -> bool {
    node.family() == Some(Family::Activation(Nonlinearity::Softmax))
}
