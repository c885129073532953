//! The shape that an input must have, where its placeholder does not say.
//!
//! Shape inference runs forwards, so it cannot tell. This asks backwards: what does each user of the tensor need of
//! it, given what that user's own users need? In `Conv2D(Transpose(x, [0, 2, 3, 1]), filter)` with a filter for 5
//! channels, the convolution needs `[?, ?, ?, 5]`, and so the transposition needs `[?, 5, ?, ?]` of `x`.

use crate::analysis::Analysis;
use crate::analysis::trace::plain_callee;
use crate::analysis::variables::source;
use crate::model::{Node, Output, Use};
use crate::operation::family;
use crate::ops::{ConvKind, Family, Trait};

/// What decides an input's form comes soon after it. This also bounds the depth of the recursion.
const MAX_USES: usize = 64;
const MAX_RANK: u64 = 32;
const ANY: i64 = -1;

/// Ops that give a tensor of the shape that they take, unless they broadcast it.
const ELEMENTWISE: &[Trait] = &[
    Trait::Forwards,
    Trait::Requantizes,
    Trait::Repacks,
    Trait::Adds,
    Trait::Divides,
    Trait::Magnitude,
    Trait::Clips,
    Trait::Selects,
    Trait::Merge,
    Trait::HasDefault,
];

/// Each size, or -1 where any will do.
type Sizes = Vec<i64>;

pub fn demanded_shape(analysis: &Analysis, input: Output<'_>) -> Option<Sizes> {
    Demands { analysis, uses_left: MAX_USES }.of_tensor(input)
}

struct Demands<'a> {
    analysis: &'a Analysis,
    uses_left: usize,
}

impl Demands<'_> {
    /// The first user that needs anything sets the rank, and the others add sizes.
    fn of_tensor(&mut self, tensor: Output<'_>) -> Option<Sizes> {
        let mut found: Option<Sizes> = None;
        for used in tensor.node.uses().filter(|used| used.port == Some(tensor.port)) {
            let Some(left) = self.uses_left.checked_sub(1) else { break };
            self.uses_left = left;
            found = match (found, self.of_use(used)) {
                (Some(ours), Some(theirs)) => Some(completed(&ours, &theirs)),
                (ours, theirs) => ours.or(theirs),
            };
        }
        found
    }

    fn of_result(&mut self, user: Node<'_>) -> Option<Sizes> {
        user.outputs().take(if user.is(Trait::Switch) { 2 } else { 1 }).find_map(|output| self.of_tensor(output))
    }

    fn of_use(&mut self, Use { consumer: user, slot, .. }: Use<'_>) -> Option<Sizes> {
        if let Some((graph, function)) = plain_callee(self.analysis.model(), user) {
            return self.of_tensor(graph.node(*function.arguments.get(slot)?).output(0));
        }
        match (family(user), slot) {
            (Some(Family::Conv(ConvKind::Transposed, axes)), 2) => Some(image(user, axes, self.weight_size(user, 1))),
            (Some(Family::Conv(ConvKind::Transposed, _)), _) => None,
            (Some(Family::Conv(_, axes)), 0) => Some(image(user, axes, self.weight_size(user, 2))),
            (Some(Family::Pool(_, axes)), 0) => Some(image(user, axes, self.channels_of_result(user))),
            (Some(Family::MatMul), 0) => Some(vec![ANY, self.inner_size(user, "transpose_b")]),
            (Some(Family::BatchMatMul), 0) => Some(vec![ANY, ANY, self.inner_size(user, "adj_y")]),
            (Some(Family::Gather), 1) => Some(self.of_indices(user)),
            (_, 0) if user.is(Trait::NormalisesBatch) => Some(image(user, 2, self.weight_size(user, 1))),
            (Some(Family::Activation(_) | Family::Norm(_)), 0) | (Some(Family::Arithmetic(_)), _) => {
                self.of_elementwise(user, slot)
            }
            _ if user.is_any(ELEMENTWISE) || is_plain_function(user) => self.of_elementwise(user, slot),
            (_, 0) => self.of_rearranged(user),
            _ => None,
        }
    }

    /// Failing all else, it has to fit the other operand.
    fn of_elementwise(&mut self, user: Node<'_>, slot: usize) -> Option<Sizes> {
        let other =
            1_usize.checked_sub(slot).and_then(|other| self.operand(user, other)).filter(|dims| !dims.is_empty());
        let other = other.map(|dims| {
            let batch = (dims.len() == 1).then_some(ANY);
            batch.into_iter().chain(dims.into_iter().map(|size| if size == 1 { ANY } else { size })).collect::<Sizes>()
        });
        match (self.of_result(user), other) {
            (Some(later), Some(other)) => Some(completed(&later, &other)),
            (later, other) => later.or(other).or_else(|| user.is(Trait::NormalisesScores).then(|| vec![ANY; 2])),
        }
    }

    /// A batch of sequences, unless what is looked up is used in another form.
    fn of_indices(&mut self, lookup: Node<'_>) -> Sizes {
        let row_rank = self.operand(lookup, 0).map_or(1, |table| table.len().saturating_sub(1));
        match self.of_result(lookup) {
            Some(rows) => rows[..rows.len().saturating_sub(row_rank)].to_vec(),
            None => vec![ANY; 2],
        }
    }

    fn of_rearranged(&mut self, user: Node<'_>) -> Option<Sizes> {
        if user.is(Trait::ParsesExamples) {
            return Some(vec![ANY]);
        }
        if user.is(Trait::Resamples) {
            return Some(image(user, 2, self.channels_of_result(user)));
        }
        let setting = integers(user, 1)?;
        if user.is(Trait::Pads) {
            let padded = completed(&vec![ANY; setting.len() / 2], &self.of_result(user).unwrap_or_default());
            let unpadded = |(size, margins): (i64, &[i64])| {
                margins.iter().fold(size, |size, &it| size.saturating_sub(it)).max(ANY)
            };
            Some(padded.into_iter().zip(setting.chunks(2)).map(unpadded).collect())
        } else if user.is(Trait::Transposes) {
            let moved = completed(&vec![ANY; setting.len()], &self.of_result(user).unwrap_or_default());
            (0..setting.len() as i64).map(|axis| Some(moved[setting.iter().position(|&from| from == axis)?])).collect()
        } else if user.is(Trait::InsertsAxis) {
            let mut sizes = self.of_result(user).filter(|sizes| !sizes.is_empty())?;
            sizes.remove(setting.first()?.rem_euclid(sizes.len() as i64) as usize);
            Some(sizes)
        } else {
            user.is(Trait::Reshapes).then(|| setting.into_iter().map(|size| size.max(1)).collect())
        }
    }

    fn channels_of_result(&mut self, user: Node<'_>) -> i64 {
        let sizes = self.of_result(user).unwrap_or_default();
        if has_channels_first(user) { sizes.get(1) } else { sizes.last() }.copied().unwrap_or(ANY)
    }

    /// The rows of the second matrix, or its columns if it is `transposed`.
    fn inner_size(&self, product: Node<'_>, transposed: &str) -> i64 {
        self.weight_size(product, if product.attr_bool(transposed) == Some(true) { 1 } else { 2 })
    }

    /// A size of the second input, where its last axis is 1 `from_end`.
    fn weight_size(&self, user: Node<'_>, from_end: usize) -> i64 {
        self.operand(user, 1).and_then(|dims| dims.iter().rev().nth(from_end - 1).copied()).unwrap_or(ANY)
    }

    fn operand(&self, user: Node<'_>, slot: usize) -> Option<Sizes> {
        Some(self.analysis.shapes().of(user.input(slot)?.key()).dims()?.to_vec())
    }
}

/// `ours`, with the sizes that it leaves open taken from `theirs`. They are aligned at their ends.
fn completed(ours: &[i64], theirs: &[i64]) -> Sizes {
    let other =
        |axis: usize| (theirs.len() + axis).checked_sub(ours.len()).filter(|_| axis > 0 || theirs.len() == ours.len());
    let size = |(axis, &own): (usize, &i64)| other(axis).filter(|_| own < 0).map_or(own, |axis| theirs[axis]);
    ours.iter().enumerate().map(size).collect()
}

fn has_channels_first(node: Node<'_>) -> bool {
    node.attr_text("data_format").is_some_and(|format| format.starts_with("NC"))
}

fn image(user: Node<'_>, spatial_axes: usize, channels: i64) -> Sizes {
    let mut sizes = vec![ANY; spatial_axes + 2];
    sizes[if has_channels_first(user) { 1 } else { spatial_axes + 1 }] = channels;
    sizes
}

/// An op such as `Exp`, with one input, one output, and no attribute but its dtype.
fn is_plain_function(node: Node<'_>) -> bool {
    let is_unary =
        node.op_def().is_some_and(|def| [def.input_arg.len(), def.output_arg.len(), def.attr.len()] == [1; 3]);
    is_unary && !node.is(Trait::ReadsShape)
}

fn integers(user: Node<'_>, slot: usize) -> Option<Vec<i64>> {
    let tensor = source(user.input(slot)?)?.constant()?.ok().filter(|tensor| tensor.count() <= 2 * MAX_RANK)?;
    tensor.values().ok()?.iter().map(|element| element.integer()).collect()
}
