//! The ways in which files say what real numbers their integers stand for.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{DType, Span, Tensor};

#[derive(Clone, Debug, PartialEq)]
pub enum Scheme {
    Affine(Arc<Quantization>),
    Ranges(Arc<Ranges>),
    ScaleTensor(Arc<ScaleTensor>),
}

/// `scale × (stored − zero point)`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Quantization {
    /// One for the whole tensor, or one for each index along `axis`.
    pub scales: Vec<f32>,
    /// One for each scale, one for all of them, or none for zero.
    pub zero_points: Vec<i64>,
    pub axis: usize,
}

/// TensorFlow's way: the least and the greatest real number, and a mode that spreads the integers between them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranges {
    pub mode: RangeMode,
    /// One for the whole tensor, or one for each index along `axis`.
    pub min: Vec<f32>,
    pub max: Vec<f32>,
    pub axis: usize,
    /// The dtype's lowest integer is not used.
    pub narrow_range: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum RangeMode {
    /// The lowest integer is the minimum, and the highest the maximum.
    MinCombined,
    /// The same, shifted by less than a step so that some integer is exactly zero.
    MinFirst,
    /// Zero is zero, and the step is the smallest that reaches both ends.
    Scaled,
}

/// Scales that are a tensor of their own, which can be large and is read only with the values.
#[derive(Clone, Debug, Serialize)]
pub struct ScaleTensor {
    #[serde(skip)]
    pub scales: Tensor,
    /// One for each scale, or one for all of them.
    #[serde(skip)]
    pub zero_points: Option<Tensor>,
    /// The scales are row-major over these axes of the quantised tensor.
    pub axes: Vec<ScaledAxis>,
    /// The integers are divided by their scale, and not multiplied.
    pub divides: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ScaledAxis {
    pub axis: usize,
    /// How many neighbouring indices share a scale.
    pub block: u64,
}

impl ScaledAxis {
    pub fn each_index(axis: usize) -> Self {
        Self { axis, block: 1 }
    }
}

/// By layout alone, since comparing the scales would read them.
impl PartialEq for ScaleTensor {
    fn eq(&self, other: &Self) -> bool {
        (&self.axes, self.divides, &self.scales.dims) == (&other.axes, other.divides, &other.scales.dims)
    }
}

impl RangeMode {
    /// From the `mode` attribute.
    pub fn named(name: &str) -> Option<Self> {
        [Self::MinCombined, Self::MinFirst, Self::Scaled].into_iter().find(|&mode| <&str>::from(mode) == name)
    }
}

impl From<RangeMode> for &str {
    fn from(mode: RangeMode) -> Self {
        match mode {
            RangeMode::MinCombined => "MIN_COMBINED",
            RangeMode::MinFirst => "MIN_FIRST",
            RangeMode::Scaled => "SCALED",
        }
    }
}

impl Scheme {
    /// The same for the part that `spans` take: the numbers of its channels, and its axis as it then is. A tensor of
    /// scales goes on describing the whole.
    pub fn select(&self, spans: &[Span]) -> Self {
        match self {
            Self::Affine(whole) => Self::Affine(Arc::new(Quantization {
                scales: selected(&whole.scales, whole.axis, spans),
                zero_points: selected(&whole.zero_points, whole.axis, spans),
                axis: axis_after(whole.axis, whole.scales.len(), spans),
            })),
            Self::Ranges(whole) => Self::Ranges(Arc::new(Ranges {
                min: selected(&whole.min, whole.axis, spans),
                max: selected(&whole.max, whole.axis, spans),
                axis: axis_after(whole.axis, whole.min.len(), spans),
                ..**whole
            })),
            Self::ScaleTensor(_) => self.clone(),
        }
    }
}

fn selected<T: Copy>(each: &[T], axis: usize, spans: &[Span]) -> Vec<T> {
    let at = |index: u64| each.get(usize::try_from(index).ok()?).copied();
    match spans.get(axis).filter(|_| each.len() > 1) {
        None => each.to_vec(),
        Some(&Span::At(index)) => at(index).into_iter().collect(),
        Some(&Span::Steps { start, step, count }) => {
            (0..count).map_while(|nth| at(start.wrapping_add_signed(nth as i64 * step))).collect()
        }
    }
}

fn axis_after(axis: usize, channels: usize, spans: &[Span]) -> usize {
    match spans.get(axis).filter(|_| channels > 1) {
        None => axis,
        Some(Span::At(_)) => 0,
        Some(Span::Steps { .. }) => spans[..axis].iter().filter(|span| !matches!(span, Span::At(_))).count(),
    }
}

impl Ranges {
    /// The lowest and the highest integer of a dtype that TensorFlow quantises to.
    pub fn limits_of(dtype: DType) -> Option<(f32, f32)> {
        match dtype {
            DType::Quint8 => Some((0.0, u8::MAX.into())),
            DType::Qint8 => Some((i8::MIN.into(), i8::MAX.into())),
            DType::Quint16 => Some((0.0, u16::MAX.into())),
            DType::Qint16 => Some((i16::MIN.into(), i16::MAX.into())),
            DType::Qint32 => Some((i32::MIN as f32, i32::MAX as f32)),
            _ => None,
        }
    }
}

impl Serialize for Scheme {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Affine(quantization) => quantization.serialize(serializer),
            Self::Ranges(ranges) => ranges.serialize(serializer),
            Self::ScaleTensor(layout) => layout.serialize(serializer),
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Affine(quantization) => quantization.fmt(out),
            Self::Ranges(ranges) => {
                let Ranges { mode, min, max, axis, .. } = &**ranges;
                write!(out, "minimum {}, maximum {} ({})", extent(min), extent(max), <&str>::from(*mode))?;
                write_channels(out, min.len(), *axis)
            }
            Self::ScaleTensor(layout) => {
                let along = |&ScaledAxis { axis, block }: &ScaledAxis| match block {
                    1 => format!("axis {axis}"),
                    _ => format!("axis {axis} in blocks of {block}"),
                };
                let noun = if layout.divides { "divisor" } else { "scale" };
                write!(out, "{}", crate::text::counted(layout.scales.count() as usize, noun))?;
                match layout.axes.iter().map(along).collect::<Vec<_>>() {
                    axes if axes.is_empty() => Ok(()),
                    axes => write!(out, " along {}", axes.join(" and ")),
                }
            }
        }
    }
}

/// `scale 0.5, zero point 128`, or the ranges of both when each channel has its own.
impl fmt::Display for Quantization {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "scale {}, zero point {}", extent(&self.scales), extent(&self.zero_points))?;
        write_channels(out, self.scales.len(), self.axis)
    }
}

fn extent<T: Copy + Default + PartialOrd + fmt::Debug>(numbers: &[T]) -> String {
    let least = numbers.iter().copied().reduce(|a, b| if b < a { b } else { a }).unwrap_or_default();
    let most = numbers.iter().copied().fold(least, |a, b| if b > a { b } else { a });
    if least < most { format!("{least:?} to {most:?}") } else { format!("{least:?}") }
}

fn write_channels(out: &mut fmt::Formatter<'_>, channels: usize, axis: usize) -> fmt::Result {
    if channels > 1 { write!(out, ", for {channels} channels along axis {axis}") } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_has_the_scales_of_its_own_channels() {
        let affine = |scales: &[f32], zero_points: &[i64], axis| {
            Scheme::Affine(Quantization { scales: scales.to_vec(), zero_points: zero_points.to_vec(), axis }.into())
        };
        let whole = affine(&[1.0, 2.0, 3.0], &[4, 5, 6], 1);
        let of = |text| whole.select(&crate::tensor::parse_slice(text, &[2, 3]).unwrap());
        assert_eq!(of("0,::-2"), affine(&[3.0, 1.0], &[6, 4], 0));
        assert_eq!(of(":,1"), affine(&[2.0], &[5], 0));
        assert_eq!(of(":1"), whole);
    }
}
