//! Attention layers, lowered to products and a softmax.

use super::images::repeat;
use super::layer::{Compute, Given, LayerSite, Table, filled_outside, masked, stored};
use super::weighted::masked_softmax;
use crate::error::{Error, Result};
use crate::model::{Node, Settings};
use crate::operation::{Activation, Attention, Heads, KerasCall, Kind, describe_keras};
use crate::ops::Scoring;
use crate::run::array::Array;
use crate::run::kernel::unsupported;
use crate::run::kernels::binary::{ADD, AND, LESS_EQUAL, MULTIPLY};
use crate::run::kernels::generate;
use crate::run::kernels::layout::{self, expand_dims};
use crate::run::kernels::matmul::matmul;
use crate::run::kernels::reduce::{Reduction, reduce};
use crate::run::kernels::unary::TANH;
use crate::run::value::Value;
use crate::tensor::DType;

pub const TABLE: Table =
    &[("MultiHeadAttention GroupedQueryAttention GroupQueryAttention Attention AdditiveAttention", attention)];

struct Lowered {
    description: Attention,
    /// The arguments that hold the masks of the query, the value and the key.
    masks: [Option<usize>; 3],
    /// In the mode `concat`, the factor of the scores.
    score_weight: Option<usize>,
    /// Whether the scale applies before the tanh.
    is_concat: bool,
    /// A query that may attend to nothing gives zeros, and not the mean of the values.
    zeroes_masked: bool,
    dtype: DType,
}

fn attention(layer: LayerSite<'_>) -> Result<Compute> {
    let Some(Kind::Attention(mut description)) = describe_keras(layer.call, &Vec::new()).map(|it| it.kind) else {
        return unsupported("an attention layer that is not Keras's own");
    };
    layer.refuse_settings(&["use_gate", "sliding_window"])?;
    let has_dropout = layer.real(&["dropout"]) > Some(0.0);
    if has_dropout {
        layer.refuse_settings(&["training"])?;
    }
    let (is_concat, mut score_weight) = (layer.config["score_mode"] == "concat", None);
    let mut zeroes_masked = layer.is_keras_3();
    let masks = if let Some(heads) = &description.heads {
        let biases = heads.biases.iter().filter(|_| layer.flag("use_bias"));
        layer.require_weight_count(
            heads.kernels.iter().chain(biases).map(|&it| stored(it)).collect::<Result<Vec<_>>>()?.len(),
        )?;
        if heads.axes.iter().flatten().any(|&axis| axis < 1) {
            return unsupported("an attention axis that counts from the end");
        }
        // Keras 3 takes another way through its code where it need not drop or return scores.
        zeroes_masked &= has_dropout || description.returns_scores;
        ["query_mask", "value_mask", "key_mask"].map(|key| layer.tensor(&[key]))
    } else {
        // An archive only numbers the weights.
        let mut weights = layer.all_weights();
        description.scale = layer.flag("use_scale").then(|| stored(weights.next())).transpose()?;
        score_weight = is_concat.then(|| stored(weights.next())).transpose()?;
        description.masks.clear();
        [0, 1, 2].map(|at| Settings::as_input(&layer.setting(&["mask"])[at]))
    };
    let lowered = Lowered { description, masks, score_weight, is_concat, zeroes_masked, dtype: layer.dtype() };
    Ok(Box::new(move |_, given| lowered.run(&given)))
}

/// Keras 3's `MultiHeadAttention` takes the masks off the tensors that it is given, so the layers that run after it find
/// none there. A model lists its layers in the order in which they run.
pub fn has_cleared_mask(node: Node<'_>, position: usize) -> bool {
    let Some(tensor) = node.input(position) else { return false };
    let clears = |earlier: Node<'_>| {
        KerasCall::of(earlier).is_some_and(|call| call.is_keras_3() && call.class == "MultiHeadAttention")
            && earlier.inputs().flatten().any(|input| input.key() == tensor.key())
    };
    tensor.node.consumers().filter(|other| other.id().index() < node.id().index()).any(clears)
}

impl Lowered {
    fn run(&self, given: &Given) -> Result<Vec<Value>> {
        let Attention { query, value, key, .. } = self.description;
        let tensors =
            [given.get_as(query, self.dtype)?, given.get_as(key, self.dtype)?, given.get_as(value, self.dtype)?];
        let query_mask = given.mask_or(self.masks[0], query)?;
        let mut masks = Vec::new();
        masks.extend(given.mask_or(self.masks[1], value)?.map(|mask| expand_dims(mask, -2)).transpose()?);
        if self.description.is_causal {
            masks.push(causal_mask(tensors[0].last_dims::<2>()?.1[0], tensors[2].last_dims::<2>()?.1[0])?);
        }
        let (output, scores) = match &self.description.heads {
            None => self.plain(given, tensors, masks, query_mask.clone())?,
            Some(heads) => {
                masks.extend(query_mask.clone().map(|mask| expand_dims(mask, -1)).transpose()?);
                masks.extend(given.mask_or(self.masks[2], key)?.map(|mask| expand_dims(mask, -2)).transpose()?);
                for &position in &self.description.masks {
                    masks.push(given.get_as(position, DType::Bool)?);
                }
                self.with_heads(heads, given, tensors, masks)?
            }
        };
        Ok([masked(output, query_mask)]
            .into_iter()
            .chain(self.description.returns_scores.then_some(scores.into()))
            .collect())
    }

    /// The output and the scores.
    fn plain(
        &self,
        given: &Given,
        [query, key, value]: [Array; 3],
        masks: Vec<Array>,
        query_mask: Option<Array>,
    ) -> Result<(Array, Array)> {
        let times = |array, weight: Option<usize>| match weight {
            Some(position) => MULTIPLY.apply(array, given.get_as(position, self.dtype)?),
            None => Ok(array),
        };
        let scale = self.description.scale;
        let scores = match self.description.scoring {
            Scoring::DotProduct => times(matmul(&query, &key, [false, true])?, scale)?,
            Scoring::Additive => {
                let pairs = ADD.apply(expand_dims(query, -2)?, expand_dims(key, -3)?)?;
                let terms =
                    if self.is_concat { TANH.apply(times(pairs, scale)?) } else { times(TANH.apply(pairs)?, scale) };
                times(reduce(terms?, Reduction::Sum, &[-1], false)?, self.score_weight)?
            }
        };
        let shares = self.softmax(scores, masks, 1)?;
        let output = matmul(&shares, &value, [false; 2])?;
        Ok((
            query_mask
                .into_iter()
                .try_fold(output, |output, mask| filled_outside(expand_dims(mask, -1)?, output, 0.0))?,
            shares,
        ))
    }

    /// Over the last so many axes.
    fn softmax(&self, scores: Array, masks: Vec<Array>, axes: usize) -> Result<Array> {
        let mask = (!masks.is_empty()).then(|| AND.fold(masks)).transpose()?;
        let softmax = Activation::Softmax { axes: (-(axes as i64)..0).collect(), beta: 1.0 };
        masked_softmax(&softmax, scores, mask, self.zeroes_masked)
    }

    /// The projections have the shape `[batch, steps.., heads, size]`. They are arranged as matrices of steps by size, with
    /// the axes that are not attended along, and then the heads, before them.
    fn with_heads(
        &self,
        heads: &Heads,
        given: &Given,
        tensors: [Array; 3],
        masks: Vec<Array>,
    ) -> Result<(Array, Array)> {
        let rank = tensors[0].rank();
        let is_attended = |axis: &usize| heads.axes.as_ref().map_or(*axis > 0, |axes| axes.contains(&(*axis as i64)));
        let (attended, outer): (Vec<_>, Vec<_>) = (0..rank.saturating_sub(1)).partition(is_attended);
        let order = [&outer[..], &[rank.saturating_sub(1)], &attended, &[rank]].concat();
        let arranged =
            |index: usize| layout::transpose(self.project(heads, given, index, tensors[index].clone(), 1)?, &order);
        let (query, key, value) = (arranged(0)?, arranged(1)?, arranged(2)?);
        let (head_axis, size) = (outer.len(), query.dims()[rank]);
        let group = query.dims()[head_axis] / key.dims()[head_axis].max(1);
        let score_dims = [&query.dims()[..rank], &key.dims()[head_axis + 1..rank]].concat();
        let output_dims = [&query.dims()[..rank], &value.dims()[rank..]].concat();
        let matrices = |array: Array| {
            let (before, steps) = array.dims()[..rank].split_at(head_axis + 1);
            let dims = [before, &[steps.iter().product(), array.dims()[rank]]].concat();
            array.reshaped(&dims)
        };
        let shared = |array| matrices(repeat(array, head_axis as i64, group)?);
        let query = MULTIPLY.apply(matrices(query)?, Array::scalar((size as f64).sqrt().recip())?.cast(self.dtype)?)?;
        let scores = matmul(&query, &shared(key)?, [false, true])?;
        let (flat_dims, mut aligned) = (scores.dims().to_vec(), Vec::new());
        for mut mask in masks {
            while (2 * attended.len() + 1..score_dims.len()).contains(&mask.rank()) {
                mask = expand_dims(mask, -2 * attended.len() as i64 - 1)?;
            }
            aligned.push(mask);
        }
        let shares = self.softmax(scores.reshaped(&score_dims)?, aligned, attended.len())?;
        let mixed =
            matmul(&shares.clone().reshaped(&flat_dims)?, &shared(value)?, [false; 2])?.reshaped(&output_dims)?;
        Ok((self.project(heads, given, 3, layout::transpose(mixed, &layout::inverse(&order)?)?, 2)?, shares))
    }

    /// Sums over the last `axes` of the input, which are the first of the kernel.
    fn project(&self, heads: &Heads, given: &Given, index: usize, input: Array, axes: usize) -> Result<Array> {
        let kernel = given.get_as(stored(heads.kernels[index])?, self.dtype)?;
        let misfit = || Error::new(format!("{input} does not suit the kernel {kernel}"));
        let (rows, depth) = input.dims().split_at(input.rank().checked_sub(axes).ok_or_else(misfit)?);
        let columns =
            kernel.dims().strip_prefix(depth).filter(|columns| axes > 1 || columns.len() == 2).ok_or_else(misfit)?;
        let [height, inner, width] = [rows, depth, columns].map(|dims| dims.iter().product::<usize>());
        let product =
            matmul(&input.clone().reshaped(&[height, inner])?, &kernel.clone().reshaped(&[inner, width])?, [false; 2])?;
        let product = product.reshaped(&[rows, columns].concat())?;
        let biased = |product, bias| ADD.apply(product, given.get_as(bias, self.dtype)?.reshaped(columns)?);
        heads.biases[index].into_iter().try_fold(product, biased)
    }
}

fn causal_mask(queries: usize, keys: usize) -> Result<Array> {
    let steps = |count: usize| generate::counted(count, |step| step as i64);
    LESS_EQUAL.apply(steps(keys)?, expand_dims(steps(queries)?, 1)?)
}
