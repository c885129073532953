//! Pooling, in a window or over whole images.

use super::keras::KerasCall;
use super::num::Num::Known;
use super::operands::{Checks, Dims, Operands};
use super::window::{Image, Layout, Window};
use crate::model::Node;
use crate::ops::Reducer;

/// Padding takes no part in the result: an average divides by the elements that the window really covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    pub reducer: Reducer,
    pub window: Window,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalPool {
    pub reducer: Reducer,
    pub layout: Layout,
    pub axes: usize,
    /// The spatial axes stay, with a size of 1.
    pub keeps_axes: bool,
}

impl Pool {
    /// `None` for a window that reaches across the batch or the channels.
    pub fn of_tensorflow(node: Node<'_>, reducer: Reducer, axes: usize, operands: &dyn Operands) -> Option<Self> {
        let window = Self::tensorflow_window(node, operands)?.spatial()?;
        (window.sizes.len() == axes).then_some(Self { reducer, window })
    }

    /// Over every axis. Its sizes and strides are attributes, or else the second and third input.
    pub fn tensorflow_window(node: Node<'_>, operands: &dyn Operands) -> Option<Window> {
        let (sizes, strides) = match node.attr_list("ksize") {
            Some(sizes) => (sizes.i.into_iter().map(Known).collect(), node.attr_list("strides")?.i),
            None => (operands.numbers(1)?, operands.ints(2)?),
        };
        Window::of_tensorflow(node, Layout::of_tensorflow(node)?.channels_last(sizes), strides)
    }

    pub fn of_tflite(node: Node<'_>, reducer: Reducer) -> Option<Self> {
        let sizes = vec![Known(node.attr_int("filter_height")?), Known(node.attr_int("filter_width")?)];
        Some(Self { reducer, window: Window::of_tflite(node, sizes)? })
    }

    pub fn of_keras(layer: KerasCall<'_>, reducer: Reducer, axes: usize) -> Option<Self> {
        let sizes = layer.per_axis(&["pool_size", "pool_length"], axes)?;
        let strides = layer.per_axis(&["strides", "stride"], axes).unwrap_or_else(|| sizes.clone());
        Some(Self { reducer, window: Window::of_keras(layer, sizes, strides)? })
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        let image = self.window.image(operands, 0)?;
        Some(self.window.layout.dims(&Image { space: self.window.slide(operands, &image.space)?, ..image }))
    }

    pub fn label(&self) -> String {
        format!("{}Pool {}", name(self.reducer), self.window)
    }
}

impl GlobalPool {
    /// A reduction of the first input over the axes in the second, if those are all the spatial ones.
    pub fn of_reduction(node: Node<'_>, reducer: Reducer, operands: &dyn Operands) -> Option<Self> {
        let rank = operands.dims(0).filter(|dims| dims.len() >= 3)?.len();
        let mut axes =
            operands.ints(1)?.into_iter().map(|axis| operands.axis(axis, rank)).collect::<Option<Vec<_>>>()?;
        axes.sort_unstable();
        // The last axis of a sequence more often holds its features than its steps.
        let layout = match axes[..] {
            _ if axes.iter().copied().eq(1..rank - 1) => Layout::ChannelsLast,
            [_, _, ..] if axes.iter().copied().eq(2..rank) => Layout::ChannelsFirst,
            _ => return None,
        };
        Some(Self { reducer, layout, axes: axes.len(), keeps_axes: node.attr_bool("keep_dims")? })
    }

    pub fn of_keras(layer: KerasCall<'_>, reducer: Reducer, axes: usize) -> Self {
        Self { reducer, layout: Layout::of_keras(layer), axes, keeps_axes: layer.flag("keepdims") }
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        let image = self.layout.image(operands.with_rank(0, self.axes + 2)?)?;
        Some(self.layout.dims(&Image { space: vec![Known(1); if self.keeps_axes { self.axes } else { 0 }], ..image }))
    }

    pub fn label(&self) -> String {
        format!("Global{}Pool", name(self.reducer))
    }
}

fn name(reducer: Reducer) -> &'static str {
    match reducer {
        Reducer::Max => "Max",
        Reducer::Average => "Average",
        Reducer::L2 => "L2",
    }
}
