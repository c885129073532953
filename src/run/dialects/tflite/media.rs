//! Detection and audio, with the custom operators that LiteRT has built in.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Kernel, Row, Site, many, one, row};
use crate::run::kernels::detection::{PostProcess, Suppression};
use crate::run::kernels::{audio, unary};
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5", suppress),
    row("TFLite_Detection_PostProcess", post_process),
    row("AudioSpectrogram", |site| {
        let (window, stride) = (size(site, "window_size")?, size(site, "stride")?);
        let is_squared = is_set(site, "magnitude_squared");
        one(move |inputs| audio::spectrogram(inputs.get(0)?, window, stride, is_squared))
    }),
    row("Mfcc", |site| {
        // LiteRT reads the limits as integers.
        let limits = [option(site, "lower_frequency_limit")?.trunc(), option(site, "upper_frequency_limit")?.trunc()];
        let (bands, coefficients) = (size(site, "filterbank_channel_count")?, size(site, "dct_coefficient_count")?);
        let mfcc = audio::Mfcc { limits, bands, coefficients };
        one(move |inputs| mfcc.apply(inputs.get(0)?, inputs.get(1)?.real()?))
    }),
];

/// One of a custom operator's options, which writers store as any kind of number.
fn option(site: &Site<'_>, key: &str) -> Result<f64> {
    let value = site.node.settings().map(|settings| &settings.values[key]);
    let number = value.and_then(|value| value.as_f64().or(value.as_bool().map(f64::from)));
    number.ok_or_else(|| Error::damaged(format!("its option {key} is missing or invalid")))
}

fn size(site: &Site<'_>, key: &str) -> Result<usize> {
    Ok(option(site, key)? as u32 as usize)
}

fn is_set(site: &Site<'_>, key: &str) -> bool {
    option(site, key).is_ok_and(|value| value != 0.0)
}

/// Unlike TensorFlow's, it always pads, and drops a box whose overlap reaches the threshold, even in Soft-NMS.
fn suppress(site: &Site<'_>) -> Result<Kernel> {
    let is_soft = site.node.input(5).is_some();
    many(move |inputs| {
        let real = |position| inputs.get(position)?.real().map(|value| value as f32);
        let sigma = if is_soft { real(5)? } else { 0.0 };
        let rule = Suppression {
            limit: inputs.get(2)?.size()?,
            max_overlap: real(3)?.next_down(),
            min_score: real(4)?,
            sigma,
        };
        let [indices, scores, count] = rule.apply(inputs.get(0)?, inputs.get(1)?, true)?;
        Ok(if is_soft { vec![indices, scores, count] } else { vec![indices, count] })
    })
}

fn post_process(site: &Site<'_>) -> Result<Kernel> {
    let real = |key| option(site, key).map(|value| value as f32);
    let step = PostProcess {
        rule: Suppression {
            limit: size(site, "max_detections")?,
            max_overlap: real("nms_iou_threshold")?,
            // A score that reaches the threshold is enough.
            min_score: real("nms_score_threshold")?.next_down(),
            sigma: 0.0,
        },
        limit_per_class: is_set(site, "use_regular_nms").then(|| size(site, "detections_per_class").unwrap_or(100)),
        classes_per_box: size(site, "max_classes_per_detection")?,
        classes: size(site, "num_classes")?,
        scales: [real("y_scale")?, real("x_scale")?, real("h_scale")?, real("w_scale")?],
    };
    let scales = [0, 1, 2].map(|position| {
        let quantization = site.node.input(position)?.quantization()?;
        Some((
            f64::from(*quantization.scales.first()?),
            quantization.zero_points.first().map_or(0.0, |&zero| zero as f64),
        ))
    });
    many(move |inputs| {
        let real = |position: usize| -> Result<Array> {
            let stored = inputs.get(position)?.clone();
            let Some((scale, zero)) = scales[position].filter(|_| stored.dtype() != DType::Float32) else {
                return Ok(stored);
            };
            unary::map_reals(stored.cast(DType::Float32)?, |level| (level - zero) * scale)
        };
        step.apply([&real(0)?, &real(1)?, &real(2)?])
    })
}
