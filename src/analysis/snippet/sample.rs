//! Input that a model will accept, judged from what the graph first does with it.

use std::collections::VecDeque;

use crate::analysis::roles::{Kind, Setting};
use crate::analysis::trace::plain_callee;
use crate::model::{Model, Node, Output, Use};
use crate::proto::wire::put_bytes;
use crate::tensor::{DType, Element, Number, Shape};

/// What decides an input's form comes soon after it.
const MAX_STEPS: usize = 64;
/// More features or values than this in an `Example` are not worth writing out.
const MAX_EXAMPLE_ITEMS: u64 = 4096;
/// Sizes for an open axis that is not the batch: large enough to survive pooling.
const IMAGE_SIDE: u64 = 224;
const SEQUENCE_LENGTH: u64 = 16;

/// A 1 by 1 black image, which TensorFlow's decoders for JPEG and PNG both accept.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc```\0\0\0\x04\0\x01\xf6\x178U\0\0\0\0IEND\xaeB`\x82";
/// Two silent samples, mono, 16 bits at 16 kHz.
const WAV: &[u8] = b"RIFF(\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x80>\0\0\0}\0\0\x02\0\x10\0data\x04\0\0\0\0\0\0\0";

pub struct Sample {
    pub dims: Vec<u64>,
    /// The value of every element.
    pub value: Value,
    /// What the real data is, if the dtype does not say.
    pub remark: &'static str,
}

pub enum Value {
    Flag(bool),
    Number(f64),
    Text(&'static str),
    Bytes(Vec<u8>),
}

impl Sample {
    pub fn of_setting(setting: Setting, shape: &Shape) -> Self {
        let value = match setting {
            Setting::Flag(flag) => Value::Flag(flag),
            Setting::Number(number) => Value::Number(number),
        };
        Self { dims: shape.dims().map(concrete).unwrap_or_default(), value, remark: "" }
    }

    pub fn of(model: &Model, input: Output<'_>, dtype: DType, shape: &Shape) -> Self {
        let uses = first_uses(model, input);
        let file = uses.iter().filter(|used| used.slot == 0).find_map(|used| encoded(used.consumer));
        let (value, remark) = match (dtype.number(), file) {
            (Number::Other, Some((bytes, remark))) => (Value::Bytes(bytes), remark),
            (Number::Other, None) => (Value::Text("some sample text"), ""),
            (Number::Bool, _) => (Value::Flag(true), ""),
            (Number::Float | Number::Complex, _) => (Value::Number(0.5), ""),
            // One is a valid id, length and size. The indices of a sparse tensor must stay below it.
            _ => (Value::Number(f64::from(!input.node.name().ends_with("indices"))), ""),
        };
        let demanded = || uses.iter().find_map(demanded_shape);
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
        Self { dims: concrete(&dims), value, remark }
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

/// The uses of a tensor, also through calls and through ops that keep its shape, the nearest first.
fn first_uses<'a>(model: &'a Model, input: Output<'a>) -> Vec<Use<'a>> {
    let (mut pending, mut found) = (VecDeque::from([input]), Vec::new());
    while let Some(tensor) = pending.pop_front().filter(|_| found.len() < MAX_STEPS) {
        for used in tensor.node.uses().take(MAX_STEPS).filter(|used| used.port == Some(tensor.port)) {
            let user = used.consumer;
            let keeps_shape = matches!(
                Kind::of(user.op()),
                Kind::Identity | Kind::Add | Kind::Sub | Kind::Mul | Kind::Div | Kind::BatchNorm
            ) || matches!(user.op(), "Cast" | "Pad" | "CheckNumerics" | "FakeQuantWithMinMaxVars");
            match plain_callee(model, user) {
                Some((graph, function)) => {
                    pending.extend(function.arguments.get(used.slot).map(|&id| graph.node(id).output(0)))
                }
                None => pending.extend(keeps_shape.then(|| user.output(0))),
            }
            found.push(used);
        }
    }
    found
}

/// The shape that an op wants of its first input, with -1 where any size will do.
fn demanded_shape(used: &Use<'_>) -> Option<Vec<i64>> {
    let user = used.consumer;
    let operand = |index: usize| {
        let passes = |tensor: &Output<'_>| matches!(tensor.node.op(), "Identity" | "ReadVariableOp" | "Dequantize");
        std::iter::successors(user.input(index), |tensor| tensor.node.input(0))
            .take(MAX_STEPS)
            .find(|tensor| !passes(tensor))
    };
    let weight_size = |axis: usize| {
        let weight = operand(1)?;
        weight.node.attr_shape("shape").unwrap_or_else(|| weight.stored_shape()).dims()?.get(axis).copied()
    };
    match (user.op(), used.slot) {
        ("MatMul", 0) => Some(vec![1, weight_size(usize::from(user.attr_bool("transpose_b")?))?]),
        ("Conv2D" | "DepthwiseConv2dNative", 0) if user.attr_text("data_format")? == "NCHW" => {
            Some(vec![1, weight_size(2)?, -1, -1])
        }
        ("Conv2D" | "DepthwiseConv2dNative", 0) => Some(vec![1, -1, -1, weight_size(2)?]),
        ("Reshape", 0) => elements(operand(1)?.node)?.iter().map(|size| Some(size.integer()?.max(1))).collect(),
        ("ParseExample" | "ParseExampleV2", 0) => Some(vec![1]),
        _ => None,
    }
}

fn elements(constant: Node<'_>) -> Option<Vec<Element>> {
    let tensor = constant.constant()?.ok().filter(|tensor| tensor.count() <= MAX_EXAMPLE_ITEMS)?;
    Some(tensor.values().ok()?.iter().collect())
}

/// What a decoding op can decode.
fn encoded(decoder: Node<'_>) -> Option<(Vec<u8>, &'static str)> {
    match decoder.op() {
        "DecodeJpeg" | "DecodePng" | "DecodeImage" => Some((PNG.to_vec(), "the bytes of an image file")),
        "DecodeWav" => Some((WAV.to_vec(), "the bytes of a WAV file")),
        "ParseExample" | "ParseExampleV2" => {
            Some((example(decoder).unwrap_or_default(), "a serialised tf.train.Example"))
        }
        _ => None,
    }
}

/// An `Example` with each dense feature that the parser has no default for.
fn example(parser: Node<'_>) -> Option<Vec<u8>> {
    let (dtypes, shapes) = (parser.attr_list("Tdense")?.r#type, parser.attr_list("dense_shapes")?.shape);
    let constants = |first: usize, count: usize| {
        (first..first + count).map(|index| parser.input(index).and_then(|input| elements(input.node)))
    };
    let (keys, first_default): (Vec<_>, _) = match parser.op() {
        "ParseExampleV2" => (constants(3, 1).next()??, 5),
        _ => {
            let first = usize::try_from(parser.attr_int("Nsparse")?).ok()?.min(parser.edges().len()) + 2;
            (constants(first, dtypes.len()).flatten().flatten().collect(), first + dtypes.len())
        }
    };
    let mut features = Vec::new();
    for (((key, dtype), shape), default) in
        keys.iter().zip(&dtypes).zip(&shapes).zip(constants(first_default, dtypes.len()))
    {
        let (Element::String(key), Some(count)) = (key, Shape::from(shape).count()) else { continue };
        if default.is_some_and(|default| default.is_empty()) && count <= MAX_EXAMPLE_ITEMS {
            let entry = [field(1, key), field(2, &feature(DType::from_code(*dtype)?, count as usize))].concat();
            features.extend(field(1, &entry));
        }
    }
    Some(field(1, &features))
}

fn feature(dtype: DType, count: usize) -> Vec<u8> {
    match dtype {
        DType::String => field(1, &field(1, b"sample").repeat(count)),
        DType::Float32 => field(2, &field(1, &0.5_f32.to_le_bytes().repeat(count))),
        _ => field(3, &field(1, &[1].repeat(count))),
    }
}

fn field(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    put_bytes(&mut encoded, number, payload);
    encoded
}
