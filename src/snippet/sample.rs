//! Input that a model will accept, judged from what the graph first does with it.

use std::collections::VecDeque;

use super::demand::demanded_shape;
use crate::analysis::Analysis;
use crate::analysis::guide::{Feeding, sample_example};
use crate::analysis::roles::Setting;
use crate::analysis::trace::plain_callee;
use crate::model::{Model, Output, SignatureTensor};
use crate::ops::Trait;
use crate::tensor::{DType, Element, Number, Shape};

/// What decides an input's form comes soon after it.
const MAX_STEPS: usize = 64;
/// Sizes for an open axis that is not the batch: large enough to survive pooling.
const IMAGE_SIDE: u64 = 224;
const SEQUENCE_LENGTH: u64 = 16;
/// The pixel of a sample image.
pub const GREY: u8 = 128;
const EXAMPLE: &str = "a serialised tf.train.Example";

/// A 1 by 1 black image, which TensorFlow's decoders for JPEG and PNG both accept.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc```\0\0\0\x04\0\x01\xf6\x178U\0\0\0\0IEND\xaeB`\x82";
/// Two silent samples, mono, 16 bits at 16 kHz.
const WAV: &[u8] = b"RIFF(\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x80>\0\0\0}\0\0\x02\0\x10\0data\x04\0\0\0\0\0\0\0";

#[derive(Clone)]
pub struct Sample {
    pub dims: Vec<u64>,
    /// The value of every element.
    pub filling: Filling,
    /// What the real data is, if the dtype does not say.
    pub remark: &'static str,
    pub feeding: Feeding,
}

#[derive(Clone)]
pub enum Filling {
    Flag(bool),
    Number(f64),
    Text(&'static str),
    Bytes(Vec<u8>),
}

impl Sample {
    pub fn of_setting(setting: Setting, shape: &Shape) -> Self {
        let filling = match setting {
            Setting::Flag(flag) => Filling::Flag(flag),
            Setting::Number(number) => Filling::Number(number),
        };
        Self { dims: shape.dims().map(concrete).unwrap_or_default(), filling, remark: "", feeding: Feeding::default() }
    }

    /// A signature's default, if it is one value all over.
    pub fn of_default(input: &SignatureTensor) -> Option<Self> {
        let elements = input.default_elements()?;
        let filling = match elements.first().filter(|first| elements.iter().all(|other| other == *first))?.clone() {
            Element::Bool(flag) => Filling::Flag(flag),
            Element::String(bytes) => Filling::Bytes(bytes.to_vec()),
            // By way of its text, so that a float32 does not gain digits.
            number => Filling::Number(number.to_string().parse().ok().filter(|number: &f64| number.is_finite())?),
        };
        Some(Self {
            dims: input.default.as_ref()?.dims.clone(),
            filling,
            remark: "its default",
            feeding: Feeding::default(),
        })
    }

    pub fn of(analysis: &Analysis, input: Output<'_>, dtype: DType, shape: &Shape) -> Self {
        let feeding = Feeding::of(analysis, input);
        let example = (!feeding.features.is_empty()).then(|| (sample_example(&feeding.features), EXAMPLE));
        let file = example.or_else(|| sample_file(analysis.model(), input));
        let grey = feeding.pixels.as_ref().map(|(scaling, _)| (scaling.apply(GREY.into(), 0) * 1e4).round() / 1e4);
        let (filling, remark) = match (dtype.number(), file) {
            (Number::Other, Some((bytes, remark))) => (Filling::Bytes(bytes), remark),
            (Number::Other, None) => (Filling::Text("some sample text"), ""),
            (Number::Bool, _) => (Filling::Flag(true), ""),
            (Number::Float | Number::Complex, _) => (Filling::Number(grey.unwrap_or(0.5)), ""),
            // One is a valid id, length and size. The indices of a sparse tensor must stay below it.
            _ => (Filling::Number(f64::from(!input.node.name().ends_with("indices"))), ""),
        };
        let demanded = || demanded_shape(analysis, input);
        let dims = match shape.dims() {
            Some(dims) if dims.iter().skip(1).all(|&size| size >= 0) => dims.to_vec(),
            Some(dims) => match demanded().filter(|demanded| demanded.len() == dims.len()) {
                Some(demanded) => {
                    dims.iter().zip(demanded).map(|(&own, other)| if own < 0 { other } else { own }).collect()
                }
                None => dims.to_vec(),
            },
            None => demanded().unwrap_or_default(),
        };
        Self { dims: concrete(&dims), filling, remark, feeding }
    }

    pub fn count(&self) -> u64 {
        self.dims.iter().fold(1, |count, &size| count.saturating_mul(size))
    }
}

fn concrete(dims: &[i64]) -> Vec<u64> {
    let is_image = dims.len() >= 3 && [dims[1], dims[dims.len() - 1]].iter().any(|channels| (1..=4).contains(channels));
    let open = |axis: usize| match (axis, is_image) {
        (0, true) if dims.len() == 3 && dims[1] < 0 => IMAGE_SIDE,
        (0, _) => 1,
        (_, true) => IMAGE_SIDE,
        (_, false) => SEQUENCE_LENGTH,
    };
    dims.iter().enumerate().map(|(axis, &size)| u64::try_from(size).unwrap_or(open(axis))).collect()
}

/// The content of a file that the graph can decode, if that is what it does with the tensor.
fn sample_file(model: &Model, input: Output<'_>) -> Option<(Vec<u8>, &'static str)> {
    let mut pending = VecDeque::from([input]);
    for _ in 0..MAX_STEPS {
        let tensor = pending.pop_front()?;
        for used in tensor.node.uses().take(MAX_STEPS).filter(|used| used.port == Some(tensor.port)) {
            match (used.consumer, plain_callee(model, used.consumer)) {
                (_, Some((graph, function))) => {
                    pending.extend(function.arguments.get(used.slot).map(|&id| graph.node(id).output(0)))
                }
                _ if used.slot != 0 => {}
                (user, _) if user.is(Trait::DecodesAudio) => return Some((WAV.to_vec(), "the bytes of a WAV file")),
                (user, _) if user.is(Trait::DecodesMedia) => return Some((PNG.to_vec(), "the bytes of an image file")),
                (user, _) if user.is(Trait::ParsesExamples) => return Some((Vec::new(), EXAMPLE)),
                (user, _) => pending.extend(user.is_any(&[Trait::Forwards, Trait::Reshapes]).then(|| user.output(0))),
            }
        }
    }
    None
}
