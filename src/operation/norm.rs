//! Normalisations. Each keeps the shape of its first input.

use super::keras::KerasCall;
use super::window::Layout;
use crate::model::Node;
use crate::ops::NormKind;

#[derive(Clone, Debug, PartialEq)]
pub struct Norm {
    pub kind: NormKind,
    /// Stored statistics vary along these axes, and groups divide the one axis. Other kinds measure along them.
    pub axes: Vec<i64>,
    /// What is added to the variance, or to the sum of squares, before its root is taken.
    pub epsilon: f64,
    pub scale: Option<usize>,
    pub offset: Option<usize>,
    pub mean: Option<usize>,
    pub variance: Option<usize>,
    /// A batch normalisation measures the batch itself, and ignores the stored statistics.
    pub is_training: bool,
    /// -1 stands for a group for each channel.
    pub groups: Option<i64>,
    pub neighbours: Option<Neighbours>,
}

/// A local response is `x / (epsilon + alpha * s) ^ beta`, where `s` sums the squares within `radius` channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours {
    pub radius: i64,
    pub alpha: f64,
    pub beta: f64,
}

impl Norm {
    fn new(kind: NormKind, epsilon: f64) -> Self {
        let (scale, offset, mean, variance, groups, neighbours) = Default::default();
        Self { kind, axes: vec![-1], epsilon, scale, offset, mean, variance, is_training: false, groups, neighbours }
    }

    /// An op of TensorFlow or TFLite.
    pub fn of_node(node: Node<'_>, kind: NormKind) -> Option<Self> {
        let real = |name| node.attr_float(name).map(f64::from);
        Some(match kind {
            NormKind::LocalResponse => {
                let radius = node.attr_int("depth_radius").or_else(|| node.attr_int("radius"))?;
                let neighbours = Some(Neighbours { radius, alpha: real("alpha")?, beta: real("beta")? });
                Self { neighbours, ..Self::new(kind, real("bias")?) }
            }
            NormKind::Batch => match node.attr_bool("scale_after_normalization") {
                Some(scales) => Self {
                    mean: Some(1),
                    variance: Some(2),
                    offset: Some(3),
                    scale: scales.then_some(4),
                    ..Self::new(kind, real("variance_epsilon")?)
                },
                None => Self { is_training: node.attr_bool("is_training")?, ..Self::fused_at(node, 1)? },
            },
            _ => Self::new(kind, 0.0),
        })
    }

    /// TensorFlow's batch normalisation, with its scale, offset, mean and variance from this input on.
    pub fn fused_at(node: Node<'_>, first: usize) -> Option<Self> {
        let [scale, offset, mean, variance] = [0, 1, 2, 3].map(|index| Some(first + index));
        let axes = vec![if Layout::of_tensorflow(node)? == Layout::ChannelsFirst { 1 } else { -1 }];
        Some(Self {
            axes,
            scale,
            offset,
            mean,
            variance,
            ..Self::new(NormKind::Batch, node.attr_float("epsilon")?.into())
        })
    }

    pub fn of_keras(layer: KerasCall<'_>, kind: NormKind) -> Self {
        Self {
            axes: layer.ints(&["axis"]).unwrap_or_default(),
            scale: layer.weight(&["gamma", "scale"]),
            offset: layer.weight(&["beta"]),
            mean: layer.weight(&["moving_mean", "running_mean", "mean"]),
            // Keras 1 keeps the variance under the name of the deviation.
            variance: layer.weight(&["moving_variance", "running_std", "variance"]),
            is_training: kind == NormKind::Batch && layer.flag("training") && layer.config["trainable"] != false,
            groups: layer.config["groups"].as_i64(),
            ..Self::new(kind, layer.real(&["epsilon"]).unwrap_or(0.0))
        }
    }

    pub fn label(&self) -> &'static str {
        match self.kind {
            NormKind::Batch => "BN",
            NormKind::Layer => "LayerNorm",
            NormKind::Group => "GroupNorm",
            NormKind::Rms => "RMSNorm",
            NormKind::L2 => "L2Norm",
            NormKind::LocalResponse => "LRN",
            NormKind::Standard => "Normalize",
        }
    }
}
