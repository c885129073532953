//! A batch norm with stored statistics is a scale and a shift. Written as those two, it is what `affine` folds.

use super::state::{Optimizer, Room, Uses};
use crate::error::Result;
use crate::model::{Node, NodeId};
use crate::ops::{Trait, names};
use crate::proto::Attr;
use crate::rewrite::draft::{Draft, Link};
use crate::run::Array;
use crate::tensor::DType;

struct Norm {
    scale: Vec<f32>,
    shift: Vec<f32>,
    /// How many axes follow that of the channels.
    trailing: usize,
}

pub fn split<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let (uses, mut room, before) = (Uses::of(optimizer, draft), optimizer.room(), optimizer.done.folded_norms);
    for id in draft.kept_of(Trait::NormalisesBatch).into_iter().filter(|&id| !uses.uses_later_ports(id)) {
        let norm = draft.ask(id, |node| read(draft, id, node)).flatten();
        let Some((Norm { scale, shift, trailing }, input)) = norm.zip(draft.input(id, 0)) else { continue };
        let channels = scale.len();
        let added = 2 * Room::constant(draft, id, 1, 4 * channels as u64)
            + Room::op(draft, id, input)
            + Room::op(draft, id, Link::data(id, 0));
        if !room.allows(draft, uses.freed_with(draft, id), added) {
            continue;
        }
        let anchors = draft.input(id, 1).map(|stored| draft.anchors(stored)).unwrap_or_default();
        let scale = Array::new(&[vec![channels], vec![1; trailing]].concat(), scale)?.values()?;
        let scale = draft.add_constant(id, "scale", scale, anchors.clone());
        let shift = draft.add_constant(id, "bias", Array::vector(shift)?.values()?, anchors);
        let scaled = draft.add(&format!("{}/scaled", draft.name(id)), names::MULTIPLY, [input, scale]);
        draft.set_dtype(scaled, "T", DType::Float32);
        become_bias(draft, id, [Link::data(scaled, 0), shift], trailing);
        optimizer.done.folded_norms += 1;
    }
    Ok(optimizer.done.folded_norms > before)
}

pub fn become_bias<'a>(draft: &mut Draft<'a>, id: NodeId, inputs: [Link<'a>; 2], trailing: usize) {
    draft.become_op(id, names::BIAS_ADD, DType::Float32, &inputs);
    draft.set_attr(id, "data_format", Attr::S(if trailing == 0 { "NHWC" } else { "NCHW" }.into()));
}

/// How many axes follow the channels in a layout such as `NCHW`.
pub fn trailing_axes(node: Node<'_>) -> Option<usize> {
    let Some(layout) = node.attr_text("data_format") else { return Some(0) };
    layout.chars().rev().position(|axis| axis == 'C').filter(|_| !layout.contains('_'))
}

/// The values of a constant of single precision.
pub fn floats<'a>(draft: &Draft<'a>, link: Link<'a>) -> Option<Array> {
    /// More than any layer has channels.
    const MAX_ELEMENTS: u64 = 1 << 22;
    let tensor =
        draft.known(link).filter(|it| it.dtype == DType::Float32 && (1..=MAX_ELEMENTS).contains(&it.count()))?;
    Array::load(&tensor.values().ok()?).ok()
}

fn read(draft: &Draft<'_>, id: NodeId, node: Node<'_>) -> Option<Norm> {
    // The op of TensorFlow 0.x has its inputs in another order.
    let (positions, epsilon) = match node.attr_float("variance_epsilon") {
        Some(epsilon) => ([4, 3, 1, 2], epsilon),
        None => ([1, 2, 3, 4], node.attr_float("epsilon")?),
    };
    if node.attr_bool("is_training") == Some(true) || node.attr_dtype("T")? != DType::Float32 {
        return None;
    }
    let vector = |position| Some(floats(draft, draft.input(id, position)?)?.to::<f64>().ok()?.into_owned());
    let [mut gamma, beta, mean, variance] =
        <[_; 4]>::try_from(positions.map(vector).into_iter().collect::<Option<Vec<_>>>()?).ok()?;
    if node.attr_bool("scale_after_normalization") == Some(false) {
        gamma.fill(1.0);
    }
    [&beta, &mean, &variance].iter().all(|other| other.len() == gamma.len()).then_some(())?;
    let channel = |at: usize| {
        let scale = gamma[at] / (variance[at] + f64::from(epsilon)).sqrt();
        (scale as f32, (beta[at] - mean[at] * scale) as f32)
    };
    let (scale, shift): (Vec<_>, Vec<_>) = (0..gamma.len()).map(channel).unzip();
    let is_finite = scale.iter().chain(&shift).all(|number| number.is_finite());
    is_finite.then_some(Norm { scale, shift, trailing: trailing_axes(node)? })
}
