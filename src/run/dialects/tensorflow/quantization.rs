//! Quantised weights, and the rounding that quantisation-aware training leaves in a graph.

use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row, unsupported};
use crate::run::kernels::quantize::{self, Mode, Ranges, Rounding};
use crate::run::kernels::reduce::{Reduction, reduce};

pub const ROWS: &[Row] = &[
    row("Dequantize", |site| {
        let (mode, axis, is_narrow, dtype) =
            (mode(site)?, axis(site)?, site.flag("narrow_range")?, site.dtype("dtype")?);
        one(move |mut inputs| {
            quantize::dequantize(inputs.take(0)?, &ranges(&inputs, axis)?, mode, is_narrow)?.cast(dtype)
        })
    }),
    row("QuantizeV2", |site| {
        let (mode, axis, rounding, dtype) = (mode(site)?, axis(site)?, rounding(site)?, site.dtype("T")?);
        let least = site.float("ensure_minimum_range")?;
        many(move |mut inputs| {
            Ok(quantize::quantize(inputs.take(0)?, &ranges(&inputs, axis)?, dtype, mode, rounding, least)?.into())
        })
    }),
    row("FakeQuantWithMinMaxArgs", |site| {
        let (low, high, bits) = (Array::scalar(site.float("min")?)?, Array::scalar(site.float("max")?)?, bits(site)?);
        let is_narrow = site.flag("narrow_range")?;
        one(move |mut inputs| {
            quantize::fake_quantize(inputs.take(0)?, &Ranges { low: &low, high: &high, axis: None }, bits, is_narrow)
        })
    }),
    row("FakeQuantWithMinMaxVars", |site| fake_quantize(site, None)),
    row("FakeQuantWithMinMaxVarsPerChannel", |site| fake_quantize(site, Some(-1))),
    row("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", round_symmetrically),
];

fn mode(site: &Site<'_>) -> Result<Mode> {
    site.choice("mode", &[("MIN_COMBINED", Mode::MinCombined), ("MIN_FIRST", Mode::MinFirst), ("SCALED", Mode::Scaled)])
}

fn axis(site: &Site<'_>) -> Result<Option<i64>> {
    Ok(Some(site.int("axis")?).filter(|&axis| axis != -1))
}

fn bits(site: &Site<'_>) -> Result<i32> {
    match site.int("num_bits")? {
        bits @ 1..=32 => Ok(bits as i32),
        bits => unsupported(format_args!("num_bits = {bits}")),
    }
}

fn rounding(site: &Site<'_>) -> Result<Rounding> {
    let choices = [
        ("HALF_TO_EVEN", f32::round_ties_even as fn(f32) -> f32),
        ("HALF_AWAY_FROM_ZERO", f32::round),
        ("HALF_UP", |x| (x + 0.5).floor()),
    ];
    let round = if site.has("round_mode") { site.choice("round_mode", &choices)? } else { f32::round_ties_even };
    Ok(Rounding { round, is_narrow: site.flag("narrow_range")? })
}

fn ranges(inputs: &Inputs, axis: Option<i64>) -> Result<Ranges<'_>> {
    Ok(Ranges { low: inputs.get(1)?, high: inputs.get(2)?, axis })
}

fn fake_quantize(site: &Site<'_>, axis: Option<i64>) -> Result<Kernel> {
    let (bits, is_narrow) = (bits(site)?, site.flag("narrow_range")?);
    one(move |mut inputs| quantize::fake_quantize(inputs.take(0)?, &ranges(&inputs, axis)?, bits, is_narrow))
}

fn round_symmetrically(site: &Site<'_>) -> Result<Kernel> {
    let (axis, rounding, is_signed) = (axis(site)?, rounding(site)?, site.flag("signed_input")?);
    let (stated_bits, is_range_given) =
        (site.has("num_bits").then(|| bits(site)).transpose()?, site.flag("range_given")?);
    one(move |mut inputs| {
        let (array, mut low, mut high) = (inputs.take(0)?, inputs.take(1)?, inputs.take(2)?);
        let bits = stated_bits.map_or_else(|| inputs.integer(3).map(|bits| bits.clamp(1, 64) as i32), Ok)?;
        if !is_range_given {
            let others: Vec<_> = (0..array.rank() as i64).filter(|&other| Some(other) != axis).collect();
            low = reduce(array.clone(), Reduction::Min, &others, false)?;
            high = reduce(array.clone(), Reduction::Max, &others, false)?;
        }
        quantize::round_symmetrically(array, &Ranges { low: &low, high: &high, axis }, bits, is_signed, rounding)
    })
}
