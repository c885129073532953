//! The real numbers behind a quantised tensor, worked out as they are read.
//!
//! Every scheme comes down to a grid of cells over the tensor, with one linear map for each cell. A `[2, 64]` tensor
//! with a scale for each 32 elements of a row has a grid of `[2, 2]`, and element `[1, 40]` lies in cell `[1, 1]`,
//! which is the fourth. One scale for all is a grid with no axes, and a scale for each channel a grid with one.

use std::ops::Range;
use std::sync::Arc;

use super::quantization::{Quantization, RangeMode, Ranges, ScaleTensor, ScaledAxis, Scheme};
use super::values::{damaged, element_count};
use super::{DType, Element, Number, Shape, Storage, Tensor, Values, View};
use crate::error::{Error, Result};

impl Tensor {
    pub fn is_quantized(&self) -> bool {
        self.quantization.is_some() && matches!(self.dtype.number(), Number::Signed | Number::Unsigned)
    }

    /// The real numbers that a quantised tensor stands for, as float32.
    pub fn dequantized(&self) -> Result<Self> {
        let Some(scheme) = self.quantization.clone().filter(|_| self.is_quantized()) else {
            return Err(Error::new(format!("this {} tensor has no scale and zero point", self.dtype)));
        };
        let (grid, stored) = (Grid::new(&scheme, &self.dims)?, self.clone());
        Ok(Self::new(DType::Float32, self.dims.clone(), move || {
            let maps = match &scheme {
                Scheme::Affine(quantization) => affine_maps(quantization),
                Scheme::Ranges(ranges) => range_maps(ranges, stored.dtype)?,
                Scheme::ScaleTensor(layout) => stored_maps(layout)?,
            };
            Ok(Storage::View(Arc::new(Dequantized { stored: stored.values()?, grid: grid.clone(), maps })))
        }))
    }
}

/// `(stored − zero) × scale + offset`, rounded to float32 before the sum too, as TensorFlow does.
#[derive(Clone, Copy)]
struct Linear {
    zero: f64,
    scale: f64,
    offset: f32,
}

impl Linear {
    fn apply(self, stored: &Element) -> f32 {
        ((stored.real().unwrap_or(f64::NAN) - self.zero) * self.scale) as f32 + self.offset
    }
}

fn affine_maps(Quantization { scales, zero_points, .. }: &Quantization) -> Vec<Linear> {
    let zero = |channel: usize| zero_points.get(channel).or(zero_points.first()).map_or(0.0, |&zero| zero as f64);
    (0..)
        .zip(scales)
        .map(|(channel, &scale)| Linear { zero: zero(channel), scale: scale.into(), offset: 0.0 })
        .collect()
}

fn range_maps(ranges: &Ranges, dtype: DType) -> Result<Vec<Linear>> {
    let (lowest, highest) = Ranges::limits_of(dtype).ok_or_else(|| damaged(format!("{dtype} takes no range")))?;
    let map = |(&min, &max): (&f32, &f32)| {
        let step = (max - min) / (highest - lowest);
        let (zero, scale, offset) = match ranges.mode {
            RangeMode::MinCombined => (lowest, step, min),
            RangeMode::MinFirst if min == max => (0.0, 0.0, min),
            RangeMode::MinFirst => (0.0, step, (min / step).round() * step - lowest * step),
            RangeMode::Scaled if lowest == 0.0 => (0.0, max / highest, 0.0),
            RangeMode::Scaled => (0.0, (min / (lowest + f32::from(ranges.narrow_range))).max(max / highest), 0.0),
        };
        Linear { zero: zero.into(), scale: scale.into(), offset }
    };
    Ok(ranges.min.iter().zip(&ranges.max).map(map).collect())
}

fn stored_maps(layout: &ScaleTensor) -> Result<Vec<Linear>> {
    let read = |tensor: &Tensor| {
        let values = tensor.values().map_err(|error| error.about("its scales"))?;
        values.limit_expansion(values.count()).and_then(|()| values.verify()).map(|()| values)
    };
    let (scales, zeros) = (read(&layout.scales)?, layout.zero_points.as_ref().map(read).transpose()?);
    let number = |values: &Values, cell: u64| values.get(cell.min(values.count() - 1)).real().unwrap_or(f64::NAN);
    let map = |cell| Linear {
        zero: zeros.as_ref().map_or(0.0, |zeros| number(zeros, cell)),
        scale: if layout.divides { number(&scales, cell).recip() } else { number(&scales, cell) },
        offset: 0.0,
    };
    Ok((0..scales.count()).map(map).collect())
}

#[derive(Clone)]
struct Grid(Vec<GridAxis>);

#[derive(Clone)]
struct GridAxis {
    /// How many elements lie between one index of the tensor's axis and the next.
    stride: u64,
    size: u64,
    block: u64,
}

impl Grid {
    /// Fails unless the scheme has exactly one map for each cell.
    fn new(scheme: &Scheme, dims: &[u64]) -> Result<Self> {
        let along = |axis, count: usize| Vec::from_iter((count != 1).then(|| ScaledAxis::each_index(axis)));
        let (axes, scales, zeros) = match scheme {
            Scheme::Affine(it) => {
                (along(it.axis, it.scales.len()), it.scales.len() as u64, it.zero_points.len().max(1) as u64)
            }
            Scheme::Ranges(it) => {
                (along(it.axis, it.min.len()), it.min.len().min(it.max.len()) as u64, it.max.len() as u64)
            }
            Scheme::ScaleTensor(it) => {
                (it.axes.clone(), it.scales.count(), it.zero_points.as_ref().map_or(1, Tensor::count))
            }
        };
        let grid_axis = |&ScaledAxis { axis, block }: &ScaledAxis| {
            let size = *dims.get(axis).filter(|_| block > 0)?;
            Some(GridAxis { stride: element_count(&dims[axis + 1..])?.max(1), size, block })
        };
        let grid: Option<Vec<_>> = axes.iter().map(grid_axis).collect();
        let cells = |grid: &[GridAxis]| element_count(&grid.iter().map(GridAxis::cells).collect::<Vec<_>>());
        let fits = |grid: &Vec<_>| scales > 0 && cells(grid) == Some(scales) && (zeros == 1 || zeros == scales);
        let misfit = || damaged(format!("its quantisation ({scheme}) does not fit {}", Shape::of_sizes(dims)));
        grid.filter(fits).map(Self).ok_or_else(misfit)
    }

    /// The cell of the element at a row-major index, and how many elements from there on are known to share it.
    fn locate(&self, index: u64) -> (usize, u64) {
        let (mut cell, mut run) = (0, u64::MAX);
        for axis in &self.0 {
            let position = index / axis.stride % axis.size;
            let left_in_block = (axis.block - position % axis.block).min(axis.size - position);
            cell = cell * axis.cells() + position / axis.block;
            run = run.min(left_in_block * axis.stride - index % axis.stride);
        }
        (cell as usize, run)
    }
}

impl GridAxis {
    fn cells(&self) -> u64 {
        self.size.div_ceil(self.block)
    }
}

struct Dequantized {
    stored: Values,
    grid: Grid,
    maps: Vec<Linear>,
}

impl View for Dequantized {
    fn get(&self, index: u64) -> Element {
        Element::Float(self.maps[self.grid.locate(index).0].apply(&self.stored.get(index)))
    }

    fn append(&self, range: Range<u64>, out: &mut Vec<u8>) {
        let (dtype, mut buffer, (mut cell, mut run)) = (self.stored.dtype(), Vec::new(), (0, 0));
        let elements = self.stored.bytes_of(range.clone(), &mut buffer).chunks(dtype.width().unwrap_or(1));
        for (index, stored) in range.zip(elements) {
            if run == 0 {
                (cell, run) = self.grid.locate(index);
            }
            out.extend(self.maps[cell].apply(&Element::decode(dtype, stored)).to_le_bytes());
            run -= 1;
        }
    }

    fn stored_count(&self) -> u64 {
        self.stored.stored_count()
    }

    fn fill_start(&self) -> u64 {
        if self.maps.len() == 1 { self.stored.fill_start() } else { u64::MAX }
    }

    fn verify(&self) -> Result<()> {
        self.stored.verify()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    fn real(scales: &[f32], zero_points: &[i64], axis: usize) -> Result<Vec<f64>> {
        let stored = Tensor::new(DType::Int8, vec![2, 2], || Ok(Storage::Leading(vec![0xfe, 0, 2, 4].into())));
        let quantization = Quantization { scales: scales.to_vec(), zero_points: zero_points.to_vec(), axis };
        numbers(&stored.with_quantization(quantization))
    }

    /// One by one, which must agree with reading them in bulk from the middle of a cell.
    fn numbers(tensor: &Tensor) -> Result<Vec<f64>> {
        let values = tensor.dequantized()?.values()?;
        let numbers: Vec<f64> = values.iter().filter_map(|x| x.real()).collect();
        let tail: Vec<u8> = numbers[1..].iter().flat_map(|&number| (number as f32).to_le_bytes()).collect();
        assert_eq!(values.bytes_of(1..values.count(), &mut Vec::new()), tail);
        Ok(numbers)
    }

    #[test]
    fn scales_apply_to_the_whole_or_along_their_axis() {
        assert_eq!(real(&[0.5], &[2], 7).unwrap(), [-2.0, -1.0, 0.0, 1.0]);
        assert_eq!(real(&[1.0, 10.0], &[], 0).unwrap(), [-2.0, 0.0, 20.0, 40.0]);
        assert_eq!(real(&[1.0, 10.0], &[0, 1], 1).unwrap(), [-2.0, -10.0, 2.0, 30.0]);
    }

    #[test]
    fn scales_that_do_not_fit_the_shape_are_an_error() {
        assert!(real(&[], &[], 0).is_err() && real(&[1.0; 3], &[], 0).is_err() && real(&[1.0; 2], &[], 2).is_err());
        assert!(real(&[1.0; 2], &[0; 3], 0).is_err());
    }

    #[test]
    fn every_scheme_gives_the_numbers_of_its_runtime() {
        let expected = testing::json("tests/fixtures/quantized/expected.json");
        let files = ["graph.pb.gz", "blocks.tflite", "int8.keras.gz"].map(|file| (file, file));
        for (file, answers) in files.into_iter().chain([("int8.h5.gz", "int8.keras.gz")]) {
            let analysis = testing::open(&format!("tests/fixtures/quantized/{file}"));
            for (name, want) in expected[answers].as_object().unwrap() {
                let got = numbers(&analysis.tensor_named(name, None).unwrap().tensor).expect(name);
                let want: Vec<f64> = serde_json::from_value(want.clone()).unwrap();
                let is_close = |(got, want): (&f64, &f64)| (got - want).abs() <= 1e-6 * want.abs();
                assert!(
                    got.len() == want.len() && got.iter().zip(&want).all(is_close),
                    "{name}: {got:?}, not {want:?}"
                );
            }
        }
    }

    #[test]
    fn scales_whose_order_the_file_does_not_tell_are_not_applied() {
        let weights_only = testing::open("tests/fixtures/quantized/int8.weights.h5.gz");
        let is_quantized = |name| weights_only.tensor_named(name, None).unwrap().tensor.is_quantized();
        assert_eq!(["bare/kernel", "table/embeddings", "turned/kernel"].map(is_quantized), [true, true, false]);
    }
}
