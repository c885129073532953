//! Activations, whether they are ops of their own or settings of another.

use serde_json::Value;

use super::keras::KerasCall;
use crate::model::Node;
use crate::ops::{self, Family, Nonlinearity};

#[derive(Clone, Debug, PartialEq)]
pub enum Activation {
    /// `x` above the threshold, up to `max`, and `slope * (x - threshold)` elsewhere.
    Relu {
        slope: f64,
        threshold: f64,
        max: Option<f64>,
    },
    /// To the range from -1 to 1.
    HardTanh,
    /// With the slopes in this input.
    Prelu {
        slopes: Option<usize>,
    },
    Elu {
        alpha: f64,
    },
    Selu,
    Gelu {
        is_approximate: bool,
    },
    Sigmoid,
    /// `slope * x + 0.5`, within 0 and 1.
    HardSigmoid {
        slope: f64,
    },
    Tanh,
    Swish,
    HardSwish,
    Mish,
    Softplus,
    Softsign,
    /// Of `beta * x`.
    Softmax {
        axes: Vec<i64>,
        beta: f64,
    },
    LogSoftmax {
        axes: Vec<i64>,
    },
    /// One that tftui knows only the name of.
    Other(String),
}

/// What some nonlinearities can be told. Each has a default for what is not set.
#[derive(Default)]
struct Parameters {
    alpha: Option<f64>,
    beta: Option<f64>,
    threshold: Option<f64>,
    max: Option<f64>,
    axes: Option<Vec<i64>>,
    slopes: Option<usize>,
    is_approximate: bool,
    is_keras_3: bool,
}

impl Activation {
    fn new(nonlinearity: Nonlinearity, set: Parameters) -> Self {
        let relu = |slope, threshold, max| Self::Relu { slope, threshold, max };
        let axes = set.axes.unwrap_or(vec![-1]);
        match nonlinearity {
            Nonlinearity::Relu => relu(set.alpha.unwrap_or(0.0), set.threshold.unwrap_or(0.0), set.max),
            Nonlinearity::Relu6 => relu(0.0, 0.0, Some(6.0)),
            Nonlinearity::Relu0To1 => relu(0.0, 0.0, Some(1.0)),
            Nonlinearity::LeakyRelu => relu(set.alpha.unwrap_or(0.2), 0.0, None),
            Nonlinearity::ThresholdedRelu => relu(0.0, set.threshold.unwrap_or(1.0), None),
            Nonlinearity::ReluMinus1To1 => Self::HardTanh,
            Nonlinearity::Prelu => Self::Prelu { slopes: set.slopes },
            Nonlinearity::Elu => Self::Elu { alpha: set.alpha.unwrap_or(1.0) },
            Nonlinearity::Selu => Self::Selu,
            Nonlinearity::Gelu => Self::Gelu { is_approximate: set.is_approximate },
            Nonlinearity::Sigmoid => Self::Sigmoid,
            Nonlinearity::HardSigmoid => Self::HardSigmoid { slope: if set.is_keras_3 { 1.0 / 6.0 } else { 0.2 } },
            Nonlinearity::Tanh => Self::Tanh,
            Nonlinearity::Swish => Self::Swish,
            Nonlinearity::HardSwish => Self::HardSwish,
            Nonlinearity::Mish => Self::Mish,
            Nonlinearity::Softplus => Self::Softplus,
            Nonlinearity::Softsign => Self::Softsign,
            Nonlinearity::Softmax => Self::Softmax { axes, beta: set.beta.unwrap_or(1.0) },
            Nonlinearity::LogSoftmax => Self::LogSoftmax { axes },
        }
    }

    /// An op of TensorFlow or TFLite.
    pub fn of_node(node: Node<'_>, nonlinearity: Nonlinearity) -> Self {
        let real = |name| node.attr_float(name).map(f64::from);
        let parameters = Parameters {
            alpha: real("alpha")
                .or_else(|| real("leakyrelu_alpha").filter(|_| nonlinearity == Nonlinearity::LeakyRelu)),
            beta: real("beta"),
            slopes: Some(1),
            is_approximate: node.attr_bool("approximate") == Some(true),
            ..Parameters::default()
        };
        Self::new(nonlinearity, parameters)
    }

    /// The one that is fused into an op, where it goes by the name of the op that would apply it alone.
    pub fn fused_as(node: Node<'_>, name: &str) -> Option<Self> {
        match node.graph().dialect().op(name).family() {
            _ if matches!(name, "NONE" | "Identity") => None,
            Some(Family::Activation(nonlinearity)) => Some(Self::of_node(node, nonlinearity)),
            _ => Some(Self::Other(name.to_owned())),
        }
    }

    pub fn of_keras(layer: KerasCall<'_>, nonlinearity: Nonlinearity) -> Self {
        let parameters = Parameters {
            alpha: layer.real(&["negative_slope", "alpha"]),
            beta: None,
            threshold: layer.real(&["threshold", "theta"]),
            max: layer.real(&["max_value"]),
            axes: layer.ints(&["axis"]),
            slopes: layer.weight(&["alpha", "alphas"]),
            is_approximate: layer.flag("approximate"),
            is_keras_3: layer.is_keras_3(),
        };
        Self::new(nonlinearity, parameters)
    }

    /// A setting that names a function or holds a layer. `None` if it is not set, or is linear.
    pub fn of_keras_setting(layer: KerasCall<'_>, keys: &[&str]) -> Option<Self> {
        let setting = layer.setting(keys);
        if setting["config"].is_object() {
            let inner = layer.wrapped(setting);
            return Some(match inner.op().family() {
                Some(Family::Activation(nonlinearity)) => Self::of_keras(inner, nonlinearity),
                _ => Self::Other(inner.class.to_owned()),
            });
        }
        let name =
            [setting, &setting["config"]].into_iter().find_map(Value::as_str).filter(|&name| name != "linear")?;
        Some(match ops::keras_function(name).family() {
            Some(Family::Activation(nonlinearity)) => {
                Self::new(nonlinearity, Parameters { is_keras_3: layer.is_keras_3(), ..Parameters::default() })
            }
            _ => Self::Other(name.to_owned()),
        })
    }

    pub fn label(&self) -> String {
        let name = match self {
            Self::Relu { slope: 0.0, threshold: 0.0, max: Some(max) } => return format!("ReLU{max}"),
            Self::Relu { slope: 0.0, threshold: 0.0, .. } => "ReLU",
            Self::Relu { slope: 0.0, .. } => "ThresholdedReLU",
            Self::Relu { .. } => "LeakyReLU",
            Self::HardTanh => "HardTanh",
            Self::Prelu { .. } => "PReLU",
            Self::Elu { .. } => "ELU",
            Self::Selu => "SELU",
            Self::Gelu { .. } => "GELU",
            Self::Sigmoid => "Sigmoid",
            Self::HardSigmoid { .. } => "HardSigmoid",
            Self::Tanh => "Tanh",
            Self::Swish => "Swish",
            Self::HardSwish => "HardSwish",
            Self::Mish => "Mish",
            Self::Softplus => "Softplus",
            Self::Softsign => "Softsign",
            Self::Softmax { .. } => "Softmax",
            Self::LogSoftmax { .. } => "LogSoftmax",
            Self::Other(name) => name,
        };
        name.to_owned()
    }
}
