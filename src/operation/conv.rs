//! Convolutions: plain, grouped, dilated, depthwise, separable, transposed and locally connected.

use super::keras::KerasCall;
use super::num::Num::{self, Known, Unknown};
use super::operands::{Checks, Dims, Operands};
use super::window::{Image, Layout, Padding, Window};
use crate::model::Node;
use crate::ops::ConvKind;

/// The order of a filter's axes. "In" and "out" are the channels of the op's own input and output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterLayout {
    /// `HWIO`. A depthwise filter has the multiplier in place of the output channels.
    SpaceInOut,
    /// `HWOI`
    SpaceOutIn,
    /// `OHWI`. A depthwise filter has 1 first, and every output channel last.
    OutSpaceIn,
    /// `OIHW`
    OutInSpace,
    /// A matrix for each position of the output, with the window's elements as its rows.
    PerPosition,
}

/// What settles the size of a transposed convolution's output, since a stride leaves several that fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    /// An input spells out the shape.
    Input(usize),
    /// Keras's `output_padding`, if it is set.
    Padding(Option<Vec<i64>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conv {
    pub kind: ConvKind,
    pub window: Window,
    pub input: usize,
    pub filter: Option<usize>,
    pub filter_layout: FilterLayout,
    /// The 1×1 filter of a separable convolution, in the same layout.
    pub pointwise_filter: Option<usize>,
    /// The input channels that the filter takes, which in a grouped convolution are those of one group.
    pub depth: Num,
    pub groups: Num,
    /// How many channels a depthwise filter makes of each.
    pub multiplier: Num,
    /// The channels of the output.
    pub filters: Num,
    /// For a transposed convolution alone.
    pub extent: Option<Extent>,
}

impl Conv {
    pub fn of_tensorflow(node: Node<'_>, kind: ConvKind, axes: usize, operands: &dyn Operands) -> Option<Self> {
        let is_plain = node.attr_text("filter_format").is_none_or(|format| format == "HWIO")
            && node.attr_list("padding_list").is_none_or(|list| list.i.is_empty());
        let filter = operands.with_rank(1, axes + 2).filter(|_| is_plain)?;
        let (sizes, &[first, second]) = filter.split_last_chunk()?;
        let sizes = [&[Known(1)], sizes, &[Known(1)]].concat();
        let window = Window::of_tensorflow(node, sizes, node.attr_list("strides")?.i)?.spatial()?;
        match kind {
            ConvKind::Transposed => Some(Self::transposed(window, FilterLayout::SpaceOutIn, second, first)),
            _ => Self::forward(kind, window, FilterLayout::SpaceInOut, [first, second], operands),
        }
    }

    pub fn of_tflite(node: Node<'_>, kind: ConvKind, axes: usize, operands: &dyn Operands) -> Option<Self> {
        let filter = operands.with_rank(1, axes + 2)?;
        let (layout, sizes, [inner, outer]) = match (&filter[..], kind) {
            (&[outer, height, width, inner], _) => (FilterLayout::OutSpaceIn, vec![height, width], [inner, outer]),
            (&[ref sizes @ .., outer, inner], ConvKind::Transposed) => {
                (FilterLayout::SpaceOutIn, sizes.to_vec(), [inner, outer])
            }
            (&[ref sizes @ .., inner, outer], _) => (FilterLayout::SpaceInOut, sizes.to_vec(), [inner, outer]),
            _ => return None,
        };
        let window = Window::of_tflite(node, sizes)?;
        match kind {
            ConvKind::Transposed => Some(Self::transposed(window, layout, inner, outer)),
            // Converters have written wrong multipliers, and the runtime too goes by the shapes.
            ConvKind::Depthwise => {
                let depth = operands.size(0, -1);
                let conv = Self::forward(kind, window, layout, [depth, operands.divide(inner, depth)?], operands)?;
                Some(Self { filters: inner, ..conv })
            }
            _ => Self::forward(kind, window, layout, [inner, outer], operands),
        }
    }

    pub fn of_keras(layer: KerasCall<'_>, kind: ConvKind, axes: usize, operands: &dyn Operands) -> Option<Self> {
        let window = Window::of_keras_kernel(layer, axes)?;
        let filter = layer.weight(&["kernel", "depthwise_kernel", "W"]);
        let (filter_layout, depth_axis) = match kind {
            ConvKind::Local => (FilterLayout::PerPosition, None),
            _ if layer.config["dim_ordering"] == "th" => (FilterLayout::OutInSpace, Some(1)),
            ConvKind::Transposed => (FilterLayout::SpaceOutIn, Some(-1)),
            _ => (FilterLayout::SpaceInOut, Some(-2)),
        };
        let groups = Known(layer.config["groups"].as_i64().unwrap_or(1));
        let depth = window.image(operands, 0)?.channels.floor_div(groups);
        let depth = depth.or(depth_axis.map_or(Unknown, |axis| operands.size(filter, axis)));
        let multiplier = Known(layer.config["depth_multiplier"].as_i64().unwrap_or(1));
        let filters =
            if kind == ConvKind::Depthwise { depth * multiplier } else { layer.size(&["filters", "nb_filter"]) };
        let extra = layer.ints(&["output_padding"]).map(|extra| extra.into_iter().cycle().take(axes).collect());
        let extent = (kind == ConvKind::Transposed).then_some(Extent::Padding(extra));
        let pointwise_filter = layer.weight(&["pointwise_kernel"]);
        Some(Self {
            kind,
            window,
            input: 0,
            filter,
            filter_layout,
            pointwise_filter,
            depth,
            groups,
            multiplier,
            filters,
            extent,
        })
    }

    /// For an op that takes the image and then the filter, which has these sizes for its input and its output.
    fn forward(
        kind: ConvKind,
        window: Window,
        filter_layout: FilterLayout,
        [depth, outer]: [Num; 2],
        operands: &dyn Operands,
    ) -> Option<Self> {
        let channels = window.image(operands, 0)?.channels;
        let plain = Self { kind, input: 0, extent: None, ..Self::transposed(window, filter_layout, depth, outer) };
        if kind == ConvKind::Depthwise {
            let depth = operands.equal(channels, depth)?;
            return Some(Self { depth, multiplier: outer, filters: depth * outer, ..plain });
        }
        // More channels than the filter takes are split into groups.
        let groups = operands.divide(channels, depth)?;
        operands.divide(outer, groups)?;
        Some(Self { groups, ..plain })
    }

    /// For an op that takes the shape of its output, the filter and then the image.
    fn transposed(window: Window, filter_layout: FilterLayout, depth: Num, filters: Num) -> Self {
        Self {
            kind: ConvKind::Transposed,
            window,
            input: 2,
            filter: Some(1),
            filter_layout,
            pointwise_filter: None,
            depth,
            groups: Known(1),
            multiplier: Known(1),
            filters,
            extent: Some(Extent::Input(0)),
        }
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        Some(self.window.layout.dims(&self.output_image(operands)?))
    }

    fn output_image(&self, operands: &dyn Operands) -> Option<Image> {
        let image = self.window.image(operands, self.input)?;
        let space = match &self.extent {
            None => self.window.slide(operands, &image.space)?,
            Some(Extent::Padding(extra)) => {
                let size =
                    |(axis, &size)| self.spread(axis, size, extra.as_ref().and_then(|all| all.get(axis).copied()));
                image.space.iter().enumerate().map(size).collect::<Option<_>>()?
            }
            Some(Extent::Input(position)) => return self.spelled(operands, *position, image),
        };
        Some(Image { space, channels: self.filters, ..image })
    }

    /// The size that a transposed convolution gives an axis in Keras.
    fn spread(&self, axis: usize, size: Num, extra: Option<i64>) -> Option<Num> {
        let (span, stride) = (self.window.reach(axis).known()?.checked_add(1)?, self.window.strides[axis]);
        let last_start = (size - Known(1)) * Known(stride);
        Some(match (&self.window.padding, extra) {
            (Padding::Same, None) => size * Known(stride),
            (Padding::Valid, None) => size * Known(stride) + Known((span - stride).max(0)),
            (Padding::Same, Some(extra)) => last_start + Known(span % 2) + Known(extra),
            (Padding::Valid, Some(extra)) => last_start + Known(span) + Known(extra),
            _ => return None,
        })
    }

    /// The input has every size, or those of the spatial axes alone.
    fn spelled(&self, operands: &dyn Operands, position: usize, image: Image) -> Option<Image> {
        let sizes: Dims = operands.numbers(position).unwrap_or_default().into_iter().map(Num::size).collect();
        let axes = image.space.len();
        if sizes.len() != axes + 2 {
            // With every size spelled out there may be groups, and then the filter has the channels of only one.
            let (space, channels) =
                if sizes.len() == axes { (sizes, self.filters) } else { (vec![Unknown; axes], Unknown) };
            return Some(Image { space, channels, ..image });
        }
        let wanted = Layout::image(self.window.layout, sizes)?;
        Some(Image { batch: operands.equal(wanted.batch, image.batch)?, ..wanted })
    }

    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        // A transposed convolution spreads each element of its input. The others gather each of their output.
        let positions = match self.kind {
            ConvKind::Transposed => self.window.image(operands, self.input)?.positions(),
            _ => self.output_image(operands)?.positions(),
        };
        let area = Num::product(&self.window.sizes);
        Some(match self.kind {
            ConvKind::Plain | ConvKind::Local | ConvKind::Transposed => positions * area * self.depth * self.filters,
            ConvKind::Depthwise => positions * area * self.filters,
            ConvKind::Separable => positions * self.depth * self.multiplier * (area + self.filters),
        })
    }

    pub fn label(&self) -> String {
        let name = match self.kind {
            ConvKind::Plain => "Conv",
            ConvKind::Depthwise => "DepthwiseConv",
            ConvKind::Separable => "SeparableConv",
            ConvKind::Transposed => "ConvTranspose",
            ConvKind::Local => "LocallyConnected",
        };
        match self.groups {
            Known(groups @ 2..) => format!("{name} {} in {groups} groups", self.window),
            _ => format!("{name} {}", self.window),
        }
    }
}
