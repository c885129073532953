//! The real numbers behind an eight-bit constant of a TensorFlow graph.
//!
//! The constant holds only integers. The op that takes it also takes its range, in inputs that the op's signature
//! names after it: `min_filter` and `max_filter` for `filter`, `b_min` and `b_max` for `b`.

use super::captures::source;
use crate::error::Result;
use crate::model::{Node, Use};
use crate::ops::Trait;
use crate::tensor::{DType, Quantization, RangeMode, Ranges, Scheme, Tensor};

/// How many uses are asked, those behind an `Identity` included.
const MAX_USES: usize = 16;
/// More channels than any layer has. A fill could claim any number.
const MAX_CHANNELS: u64 = 1 << 20;

/// The value of a constant, with its quantisation if all the ops that state one agree.
pub fn constant_value(node: Node<'_>) -> Option<Result<Tensor>> {
    Some(node.constant()?.map(|mut tensor| {
        if Ranges::limits_of(tensor.dtype).is_some() {
            let mut schemes = uses_of(node).into_iter().filter_map(|used| scheme(used, &tensor));
            tensor.quantization = schemes.next().filter(|first| schemes.all(|other| other == *first));
        }
        tensor
    }))
}

fn uses_of(constant: Node<'_>) -> Vec<Use<'_>> {
    let mut uses: Vec<_> = constant.uses().take(MAX_USES).collect();
    for next in 0..MAX_USES {
        let Some(&Use { consumer, slot, .. }) = uses.get(next) else { break };
        if slot == 0 && consumer.is(Trait::Forwards) {
            uses.extend(consumer.uses().take(MAX_USES));
        }
    }
    uses.retain(|used| used.port.is_some());
    uses
}

fn scheme(Use { consumer, slot, .. }: Use<'_>, tensor: &Tensor) -> Option<Scheme> {
    let arguments = &consumer.op_def()?.input_arg;
    // A list would shift the inputs after it.
    if arguments.iter().any(|argument| !argument.number_attr.is_empty() || !argument.type_list_attr.is_empty()) {
        return None;
    }
    let own = &arguments.get(slot)?.name;
    let companion = |word: &str| {
        let of_first = [format!("{word}_range"), format!("input_{word}"), word.to_owned()];
        let names = [format!("{word}_{own}"), format!("{own}_{word}")].into_iter();
        let mut names = names.chain(of_first.into_iter().filter(|_| slot == 0));
        numbers(consumer, names.find_map(|name| arguments.iter().position(|argument| argument.name == name))?)
    };
    let stated_axis = [format!("{own}_quantization_axis"), "quantization_axis".to_owned(), "axis".to_owned()]
        .iter()
        .find_map(|name| usize::try_from(consumer.attr_int(name)?).ok());
    let axis = |channels: usize| if channels > 1 { stated_axis.unwrap_or(tensor.dims.len().max(1) - 1) } else { 0 };
    let narrowed = |numbers: Vec<f64>| -> Vec<f32> { numbers.into_iter().map(|number| number as f32).collect() };
    if let Some((scales, zero_points)) = companion("scales").zip(companion("zero_points")) {
        let zero_points = zero_points.into_iter().map(|zero| zero as i64).collect();
        return Some(Scheme::Affine(
            Quantization { axis: axis(scales.len()), scales: narrowed(scales), zero_points }.into(),
        ));
    }
    let (min, max) = (narrowed(companion("min")?), narrowed(companion("max")?));
    let mode = match consumer.attr_text("mode") {
        Some(mode) => RangeMode::named(&mode)?,
        // The ops that take signed filters are oneDNN's, which keep zero at zero.
        None if tensor.dtype == DType::Qint8 => RangeMode::Scaled,
        None => RangeMode::MinFirst,
    };
    let narrow_range = consumer.attr_bool("narrow_range").unwrap_or(mode == RangeMode::Scaled);
    Some(Scheme::Ranges(Ranges { mode, axis: axis(min.len()), min, max, narrow_range }.into()))
}

fn numbers(node: Node<'_>, slot: usize) -> Option<Vec<f64>> {
    let tensor = source(node.input(slot)?)?.constant()?.ok().filter(|tensor| tensor.count() <= MAX_CHANNELS)?;
    tensor.values().ok()?.iter().map(|element| element.real()).collect()
}
