//! One thing that is known of a tensor, and the facts that inputs and outputs have in common.

use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Model, Output};
use crate::tensor::Number;

pub const METADATA: &str = "the TFLite metadata";

#[derive(Clone, Debug, Serialize)]
pub struct Fact {
    /// A word, such as `colours`.
    pub topic: &'static str,
    pub text: String,
    /// Where it is stated, as it would follow "from".
    pub source: String,
    /// The same for programs, where the text is not all.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub value: Value,
}

impl Fact {
    pub fn new(topic: &'static str, text: impl Into<String>, source: impl Into<String>) -> Self {
        Self { topic, text: text.into(), source: source.into(), value: Value::Null }
    }

    pub fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }
}

/// What the publisher says in words.
pub fn stated(model: &Model, tensor: Output<'_>) -> Vec<Fact> {
    let Some(card) = model.card.of(tensor.key()) else { return Vec::new() };
    let parts: Vec<_> = [card.name.trim(), card.description.trim()].into_iter().filter(|it| !it.is_empty()).collect();
    let about = (!parts.is_empty()).then(|| ("about", parts.join(": ")));
    about
        .into_iter()
        .chain(card.remarks.iter().cloned())
        .map(|(topic, text)| Fact::new(topic, text, METADATA))
        .collect()
}

/// The step that the caller has to take.
pub fn quantisation(tensor: Output<'_>, is_input: bool) -> Option<Fact> {
    let is_integer = matches!(tensor.dtype()?.number(), Number::Signed | Number::Unsigned);
    let quantization = tensor.quantization().filter(|_| is_integer)?;
    let (&[scale], zero) = (&quantization.scales[..], quantization.zero_points.first().copied().unwrap_or(0)) else {
        return None;
    };
    let shift =
        |by: i128| if by == 0 { String::new() } else { format!(" {} {}", if by < 0 { '-' } else { '+' }, by.abs()) };
    let text = match (is_input, zero) {
        (true, _) => format!("feed round(real / {scale}){}", shift(zero.into())),
        (false, 0) => format!("real = stored * {scale}"),
        (false, _) => format!("real = (stored{}) * {scale}", shift(-i128::from(zero))),
    };
    let fact = Fact::new("quantisation", text, "the tensor's scale and zero point");
    (scale != 0.0).then(|| fact.with(json!({ "scale": scale, "zero_point": zero })))
}
