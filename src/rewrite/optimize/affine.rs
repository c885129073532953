//! Folding the scales and shifts after a convolution or a matrix product into its kernel and one bias.
//!
//! ```text
//! (conv(x, w) + b) * s + t    →    conv(x, w * s) + (b * s + t)
//! ```

use super::norms::{become_bias, floats, trailing_axes};
use super::scaled::scaled;
use super::state::{Optimizer, Room, Uses};
use crate::analysis::pattern::Pattern::{self, Any, Arithmetic, Constant, Named, OneOf, Op};
use crate::error::Result;
use crate::model::{Node, NodeId};
use crate::ops::{ConvKind, Family, Operator, Trait};
use crate::rewrite::draft::{Draft, Link, LinkKind};
use crate::run::Array;
use crate::tensor::{DType, Values};

const X: Pattern = Named("x", &Any);
const STEP: Pattern = OneOf(&[
    Op(Trait::AddsBias, &[X, Named("bias", &Constant)]),
    Arithmetic(Operator::Add, &X, &Named("plus", &Constant)),
    Arithmetic(Operator::Subtract, &X, &Named("minus", &Constant)),
    Arithmetic(Operator::Multiply, &X, &Named("times", &Constant)),
    Arithmetic(Operator::Divide, &X, &Named("over", &Constant)),
]);

/// A linear layer, and the steps that follow it so far.
struct Chain {
    /// The constant that holds the kernel, which nothing else takes.
    holder: NodeId,
    kernel: Values,
    /// How many elements in a row of the kernel belong to one output channel.
    run: u64,
    /// The rank of the output, or the least that it can be.
    rank: usize,
    /// How many axes of the output follow that of the channels.
    trailing: usize,
    scale: Vec<f64>,
    shift: Vec<f64>,
    /// Each with the position of the input that the chain comes in by.
    steps: Vec<(NodeId, usize)>,
}

pub fn fold<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let (uses, mut room, mut has_changed) = (Uses::of(optimizer, draft), optimizer.room(), false);
    for id in draft.kept_of(Trait::SumsProducts) {
        let Some(mut chain) = draft.ask(id, |node| Chain::start(draft, &uses, id, node)).flatten() else { continue };
        let mut end = id;
        while let Some(next) = uses.only_user(end).filter(|&next| chain.take(draft, end, next).is_some()) {
            end = next;
        }
        has_changed |= chain.apply(optimizer, draft, &uses, &mut room)?;
    }
    Ok(has_changed)
}

impl Chain {
    fn start(draft: &Draft<'_>, uses: &Uses, id: NodeId, node: Node<'_>) -> Option<Self> {
        let holder = draft.constant_behind(draft.input(id, 1)?)?;
        let mut way = std::iter::successors(uses.only_user(holder), |&on| uses.only_user(on));
        way.find(|&on| on == id || !draft.is(on, Trait::Forwards)).filter(|&user| user == id)?;
        let kernel = draft.constant(holder).filter(|kernel| kernel.dtype == DType::Float32)?.values().ok()?;
        let is_flipped = ["transpose_b", "adj_y"].iter().any(|attr| node.attr_bool(attr) == Some(true));
        // The ops that a runtime has fused take more inputs.
        let (channels, run, rank) = match (node.family()?, kernel.dims(), draft.inputs(id).count()) {
            (Family::MatMul | Family::BatchMatMul, &[rows, columns], 2) if is_flipped => (rows, columns, 2),
            (Family::MatMul | Family::BatchMatMul, &[_, columns], 2) => (columns, 1, 2),
            (Family::Conv(ConvKind::Plain, axes), &[.., outputs], 2) => (outputs, 1, axes + 2),
            (Family::Conv(ConvKind::Depthwise, axes), &[.., inputs, each], 2) => (inputs * each, 1, axes + 2),
            (Family::Conv(ConvKind::Transposed, axes), &[.., outputs, inputs], 3) => (outputs, inputs, axes + 2),
            _ => return None,
        };
        // One that is stored as a repeated value would grow.
        (kernel.count() > 0 && kernel.stored_count() == kernel.count() && !node.op().starts_with('_')).then_some(())?;
        let (scale, shift) = (vec![1.0; channels as usize], vec![0.0; channels as usize]);
        Some(Self { holder, kernel, run, rank, trailing: trailing_axes(node)?, scale, shift, steps: Vec::new() })
    }

    /// Adds the node `id`, which takes the output of `end`, if it belongs to the chain.
    fn take(&mut self, draft: &Draft<'_>, end: NodeId, id: NodeId) -> Option<()> {
        let position = draft.inputs(id).position(|link| link.tensor() == Some((end, 0)))?;
        let Some(found) = STEP.find(draft, Link::data(id, 0)) else {
            return (position == 0).then(|| self.pass_through(draft, id))?;
        };
        found.get("x").filter(|x| x.source() == Some(end))?;
        let (role, constant) =
            ["bias", "plus", "minus", "times", "over"].into_iter().find_map(|role| Some((role, found.get(role)?)))?;
        let constant = floats(draft, constant)?;
        let (dims, channels) = (constant.dims(), self.scale.len());
        let is_per_channel = match role {
            "bias" => (draft.ask(id, trailing_axes)?? == 0) == (self.trailing == 0) && dims == [channels],
            _ => {
                constant.count() == 1
                    || constant.count() == channels && dims.iter().rev().nth(self.trailing) == Some(&channels)
            }
        };
        (is_per_channel && dims.len() <= self.rank).then_some(())?;
        let numbers = constant.to::<f64>().ok()?;
        let step = |((&scale, &shift), &number): ((&f64, &f64), &f64)| match role {
            "bias" | "plus" => (scale, shift + number),
            "minus" => (scale, shift - number),
            "times" => (scale * number, shift * number),
            _ => (scale / number, shift / number),
        };
        let (scale, shift): (Vec<_>, Vec<_>) =
            self.scale.iter().zip(&self.shift).zip(numbers.iter().cycle()).map(step).unzip();
        scale.iter().chain(&shift).all(|&number| (number as f32).is_finite()).then_some(())?;
        (self.scale, self.shift) = (scale, shift);
        self.steps.push((id, position));
        Some(())
    }

    /// What follows a convolution along one axis, or a dilated one, moves values but leaves the channels last.
    fn pass_through(&mut self, draft: &Draft<'_>, id: NodeId) -> Option<()> {
        let op = Some(draft.entry(id)).filter(|_| self.trailing == 0 && self.rank >= 3)?;
        if op.is(Trait::Interleaves) && op.is(Trait::Resamples) {
            return Some(());
        }
        let axes = draft.ask(id, |node| node.attr_list("squeeze_dims")).filter(|_| op.is(Trait::Squeezes))??.i;
        let &[axis] = &axes[..] else { return None };
        (axis != -1 && axis != self.rank as i64 - 1).then(|| self.rank -= 1)
    }

    /// Returns false, with nothing done, if the chain is a bias alone or folding it would make the file larger.
    fn apply<'a>(
        self,
        optimizer: &mut Optimizer<'a>,
        draft: &mut Draft<'a>,
        uses: &Uses,
        room: &mut Room,
    ) -> Result<bool> {
        let (scales, shifts) = (self.scale.iter().any(|&it| it != 1.0), self.shift.iter().any(|&it| it != 0.0));
        let Some(&(last, position)) = self.steps.last().filter(|_| scales || self.steps.len() > 1) else {
            return Ok(false);
        };
        let freed = self.steps.iter().map(|step| uses.freed_with(draft, step.0)).sum();
        let (Some(input), Some(operand)) = (draft.input(last, position), draft.input(last, 1 - position)) else {
            return Ok(false);
        };
        let added = Room::constant(draft, last, 1, 4 * self.shift.len() as u64) + Room::op(draft, last, input);
        if !room.allows(draft, freed, if shifts { added } else { 0 }) {
            return Ok(false);
        }
        let narrow = |numbers: &[f64]| numbers.iter().map(|&number| number as f32).collect::<Vec<_>>();
        if scales {
            let anchors = draft.links_of_kind(self.holder, LinkKind::Control).collect();
            draft.become_constant(self.holder, scaled(self.kernel, narrow(&self.scale), self.run)?, anchors);
            optimizer.done.scaled_kernels += 1;
        }
        let anchors = draft.anchors(operand);
        for &(id, position) in &self.steps {
            draft.input(id, position).map(|input| draft.pass_on_only(id, input));
        }
        if shifts {
            let bias = Array::vector(narrow(&self.shift))?.values()?;
            // The shift of a batch norm that was split has the name that suits the bias.
            let bias = match operand.source().filter(|&it| uses.only_user(it) == Some(last) && draft.is_added(it)) {
                Some(own) if draft.origin(own).is_none() => {
                    draft.become_constant(own, bias, anchors);
                    operand
                }
                _ => draft.add_constant(last, "bias", bias, anchors),
            };
            become_bias(draft, last, [input, bias], self.trailing);
        }
        Ok(true)
    }
}
