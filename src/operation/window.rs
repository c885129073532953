//! A window that slides over some axes, as convolutions and pools have.

use std::fmt;

use super::keras::KerasCall;
use super::num::Num::{self, Known};
use super::operands::{Checks, Dims, Operands};
use crate::model::Node;

/// Where the channels are. The batch is always the first axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    ChannelsLast,
    ChannelsFirst,
}

/// A batch of sequences, images or volumes.
#[derive(Clone)]
pub struct Image {
    pub batch: Num,
    pub space: Dims,
    pub channels: Num,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Padding {
    Valid,
    /// As much as keeps the size at a stride of 1. An odd amount has its larger half at the end.
    Same,
    /// As much as `Same`, all at the start.
    Causal,
    /// As much as lets the window overlap a single element.
    Full,
    /// Before and after each axis.
    Explicit(Vec<[i64; 2]>),
}

/// Each list has an entry for each axis that the window slides over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub layout: Layout,
    pub sizes: Dims,
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    pub padding: Padding,
}

impl Layout {
    pub fn of_tensorflow(node: Node<'_>) -> Option<Self> {
        let Some(format) = node.attr("data_format") else { return Some(Self::ChannelsLast) };
        match format.text()? {
            "NHWC" | "NDHWC" | "CHANNELS_LAST" => Some(Self::ChannelsLast),
            "NCHW" | "NCDHW" | "CHANNELS_FIRST" => Some(Self::ChannelsFirst),
            _ => None,
        }
    }

    pub fn of_keras(layer: KerasCall<'_>) -> Self {
        let is_first = layer.config["data_format"] == "channels_first" || layer.config["dim_ordering"] == "th";
        if is_first { Self::ChannelsFirst } else { Self::ChannelsLast }
    }

    /// Reorders a list that has an entry for each axis.
    pub fn channels_last<T>(self, mut axes: Vec<T>) -> Vec<T> {
        if self == Self::ChannelsFirst && axes.len() > 1 {
            axes[1..].rotate_left(1);
        }
        axes
    }

    /// Undoes [`Layout::channels_last`].
    pub fn restore(self, mut dims: Dims) -> Dims {
        if self == Self::ChannelsFirst && dims.len() > 1 {
            dims[1..].rotate_right(1);
        }
        dims
    }

    pub fn channel_axis(self, rank: usize) -> Option<usize> {
        (rank >= 2).then(|| if self == Self::ChannelsFirst { 1 } else { rank - 1 })
    }

    pub fn image(self, dims: Dims) -> Option<Image> {
        let [batch, ref space @ .., channels] = self.channels_last(dims)[..] else { return None };
        Some(Image { batch, space: space.to_vec(), channels })
    }

    pub fn dims(self, image: &Image) -> Dims {
        self.restore([&[image.batch], &image.space[..], &[image.channels]].concat())
    }
}

impl Image {
    /// The number of pixels in the whole batch.
    pub fn positions(&self) -> Num {
        self.batch * Num::product(&self.space)
    }
}

impl Window {
    /// TensorFlow's attributes have an entry for the batch and for the channels too, so the window spans every axis,
    /// with the channels last. `sizes` is in that order already.
    pub fn of_tensorflow(node: Node<'_>, sizes: Dims, strides: Vec<i64>) -> Option<Self> {
        let (layout, rank) = (Layout::of_tensorflow(node)?, sizes.len());
        let dilations = match node.attr("dilations").or_else(|| node.attr("rates")) {
            Some(rates) => Some(rates.into_list()?.i).filter(|rates| !rates.is_empty()),
            None => None,
        };
        let padding = match &*node.attr_text("padding")? {
            "EXPLICIT" => {
                let pairs = node.attr_list("explicit_paddings")?.i.as_chunks().0.to_vec();
                Padding::Explicit(layout.channels_last((pairs.len() == rank).then_some(pairs)?))
            }
            name => Padding::named(name)?,
        };
        let (strides, dilations) = (layout.channels_last(strides), dilations.unwrap_or(vec![1; rank]));
        let dilations = layout.channels_last(dilations);
        (strides.len() == rank && dilations.len() == rank).then_some(Self {
            layout,
            sizes,
            strides,
            dilations,
            padding,
        })
    }

    /// A window of [`Window::of_tensorflow`] without its first and last axis, if it does nothing along those.
    pub fn spatial(self) -> Option<Self> {
        fn inner<T: PartialEq + Clone>(all: &[T], idle: T) -> Option<Vec<T>> {
            let [first, inner @ .., last] = all else { return None };
            (*first == idle && *last == idle).then(|| inner.to_vec())
        }
        let padding = match self.padding {
            Padding::Explicit(pairs) => Padding::Explicit(inner(&pairs, [0, 0])?),
            other => other,
        };
        let (strides, dilations) = (inner(&self.strides, 1)?, inner(&self.dilations, 1)?);
        Some(Self { layout: self.layout, sizes: inner(&self.sizes, Known(1))?, strides, dilations, padding })
    }

    pub fn of_tflite(node: Node<'_>, sizes: Dims) -> Option<Self> {
        let axes = ["d", "h", "w"].get(3usize.checked_sub(sizes.len())?..)?;
        let strides = axes.iter().map(|axis| node.attr_int(&format!("stride_{axis}"))).collect::<Option<_>>()?;
        let dilations =
            axes.iter().map(|axis| node.attr_int(&format!("dilation_{axis}_factor")).unwrap_or(1)).collect();
        let padding = Padding::named(&node.attr_text("padding")?)?;
        Some(Self { layout: Layout::ChannelsLast, sizes, strides, dilations, padding })
    }

    pub fn of_keras(layer: KerasCall<'_>, sizes: Vec<i64>, strides: Vec<i64>) -> Option<Self> {
        let dilations = match layer.setting(&["dilation_rate", "atrous_rate"]).is_null() {
            true => vec![1; sizes.len()],
            false => layer.per_axis(&["dilation_rate", "atrous_rate"], sizes.len())?,
        };
        let padding = Padding::named(layer.setting(&["padding", "border_mode"]).as_str()?)?;
        let sizes = sizes.into_iter().map(Known).collect();
        Some(Self { layout: Layout::of_keras(layer), sizes, strides, dilations, padding })
    }

    /// The window of one of Keras's convolutions.
    pub fn of_keras_kernel(layer: KerasCall<'_>, axes: usize) -> Option<Self> {
        let apart = |keys: &[&str]| keys.iter().map(|&key| layer.config[key].as_i64()).collect::<Option<Vec<_>>>();
        let sizes = (layer.per_axis(&["kernel_size", "filter_length"], axes))
            .or_else(|| apart(&["nb_row", "nb_col"]))
            .or_else(|| apart(&["kernel_dim1", "kernel_dim2", "kernel_dim3"]))
            .filter(|sizes| sizes.len() == axes && sizes.iter().all(|&size| size > 0))?;
        Self::of_keras(layer, sizes, layer.per_axis(&["strides", "subsample", "subsample_length"], axes)?)
    }

    /// An input that the window's axes are the spatial ones of.
    pub fn image(&self, operands: &dyn Operands, position: usize) -> Option<Image> {
        self.layout.image(operands.with_rank(position, self.sizes.len() + 2)?)
    }

    /// How far the last element of the window is from the first.
    pub fn reach(&self, axis: usize) -> Num {
        (self.sizes[axis] - Known(1)) * Known(self.dilations[axis])
    }

    /// The number of places that the window takes along each of its axes, which have these sizes.
    pub fn slide(&self, operands: &dyn Operands, sizes: &[Num]) -> Option<Dims> {
        (0..self.sizes.len()).map(|axis| self.places(operands, axis, *sizes.get(axis)?)).collect()
    }

    fn places(&self, operands: &dyn Operands, axis: usize, size: Num) -> Option<Num> {
        let reach = self.reach(axis);
        let starts = match &self.padding {
            Padding::Same | Padding::Causal => size,
            Padding::Valid => size - reach,
            Padding::Full => size + reach,
            Padding::Explicit(pairs) => size + Known(pairs[axis][0].saturating_add(pairs[axis][1])) - reach,
        };
        if matches!(starts, Known(..=0)) && size != Known(0) {
            return operands.misfit(format!("a window of {} does not fit in {size}", reach + Known(1)));
        }
        Some(starts.ceil_div(Known(self.strides[axis])))
    }
}

impl Padding {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "VALID" | "valid" => Self::Valid,
            "SAME" | "same" => Self::Same,
            "causal" => Self::Causal,
            "full" => Self::Full,
            _ => return None,
        })
    }
}

/// `3×3`, `7×7 /2`, `1×3 /1×2`, `3×3 dilated 2`.
impl fmt::Display for Window {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&crossed(&self.sizes))?;
        for (mark, steps) in [("/", &self.strides), ("dilated ", &self.dilations)] {
            if steps.iter().any(|&step| step != 1) {
                let is_even = steps.iter().all(|&step| step == steps[0]);
                write!(out, " {mark}{}", crossed(if is_even { &steps[..1] } else { steps }))?;
            }
        }
        Ok(())
    }
}

fn crossed(sizes: &[impl ToString]) -> String {
    sizes.iter().map(ToString::to_string).collect::<Vec<_>>().join("×")
}
