//! Recurrent cells that are quantised throughout.
//!
//! An LSTM's gates are int16 with 12 bits after the point before their activation, and 15 after it. Its memory is
//! int16 at a power of two.

use super::levels::{input_levels, output_levels};
use crate::error::{Error, Result};
use crate::operation::{CellWeights, Gate, Recurrent};
use crate::ops::CellKind;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Site, unsupported};
use crate::run::kernels::binary::ADD;
use crate::run::kernels::fixed_point::{Levels, Multiplier, shift_rounding};
use crate::run::kernels::matmul::matmul;
use crate::run::kernels::svdf;
use crate::tensor::DType;

const GATE_SCALE: f32 = 1.0 / 4096.0;
const FRACTION_BITS: i32 = 15;
const ONE: i64 = 1 << FRACTION_BITS;

pub enum IntegerCell {
    Lstm(Lstm),
    Svdf(Svdf),
}

/// Weights, and the factor that takes their products to another scale.
struct Product {
    weights: usize,
    bias: Option<usize>,
    operand: Levels,
    factor: Multiplier,
}

pub struct Lstm {
    /// For each gate, the products with the input and with the last output.
    gates: Vec<Option<[Product; 2]>>,
    memory: Levels,
    output: Levels,
    clip: i64,
}

pub struct Svdf {
    features: Product,
    time: Product,
    rank: Option<i64>,
    output: Levels,
}

fn levels(site: &Site<'_>, position: usize) -> Result<Levels> {
    input_levels(site, position)?.ok_or_else(|| Error::damaged(format!("its input {position} has no scale")))
}

fn saturated(value: i64) -> i64 {
    value.clamp(-ONE, ONE - 1)
}

impl IntegerCell {
    pub fn new(site: &Site<'_>, layer: &Recurrent) -> Result<Self> {
        let (cell, input) = (&layer.cells[0], levels(site, layer.input)?);
        let output = output_levels(site)?.ok_or_else(|| Error::damaged("its output has no scale"))?;
        let is_plain = |gate: &Gate| gate.peephole.is_none() && gate.norm.is_none();
        match (&cell.weights, cell.kind, &layer.initial_state[..]) {
            (&CellWeights::Filters { features, time, bias, rank, .. }, _, &[memory]) => {
                let memory = levels(site, memory)?;
                let features = Product::new(site, input, features, None, memory.scale)?;
                let time = Product::new(site, memory, time, bias, output.scale)?;
                Ok(Self::Svdf(Svdf { features, time, rank: rank.known(), output }))
            }
            (CellWeights::PerGate { gates, projection: None, .. }, CellKind::Lstm, &[last, memory])
                if gates.iter().flatten().all(is_plain) && input.dtype == DType::Int8 =>
            {
                let (last, memory) = (levels(site, last)?, levels(site, memory)?);
                let products = |gate: &Gate| {
                    let of_input = Product::new(site, input, gate.kernel, gate.bias, GATE_SCALE)?;
                    Ok([of_input, Product::new(site, last, gate.recurrent, None, GATE_SCALE)?])
                };
                let gates = gates.iter().map(|gate| gate.as_ref().map(products).transpose()).collect::<Result<_>>()?;
                let clip = cell.clips[0].map_or(ONE, |clip| ((clip as f32 / memory.scale) as i64).clamp(0, ONE));
                Ok(Self::Lstm(Lstm { gates, memory, output, clip }))
            }
            _ => unsupported("an integer cell with peepholes, layer normalisation, a projection or two directions"),
        }
    }

    pub fn step(&self, inputs: &Inputs, x: &Array, states: &mut [Array]) -> Result<Array> {
        match (self, states) {
            (Self::Lstm(lstm), [output, memory]) => lstm.step(inputs, x, output, memory),
            (Self::Svdf(svdf), [memory]) => svdf.step(inputs, x, memory),
            _ => Err(Error::damaged("it lacks a state")),
        }
    }
}

impl Product {
    fn new(site: &Site<'_>, operand: Levels, weights: usize, bias: Option<usize>, scale: f32) -> Result<Self> {
        let factor = Multiplier::new(f64::from(operand.scale * levels(site, weights)?.scale / scale));
        Ok(Self { weights, bias, operand, factor })
    }

    /// `combine` takes the operand's distances from zero and the weights, both as int64.
    fn compute(&self, inputs: &Inputs, x: &Array, combine: &dyn Fn(&Array, &Array) -> Result<Array>) -> Result<Array> {
        let weights = inputs.get(self.weights)?.clone().cast(DType::Int64)?;
        let mut sums = combine(&Array::new(x.dims(), self.operand.distances(x)?)?, &weights)?;
        if let Some(position) = self.bias {
            sums = ADD.apply(sums, inputs.get(position)?.clone().cast(DType::Int64)?)?;
        }
        sums.slice_mut::<i64>()?.iter_mut().for_each(|sum| *sum = self.factor.apply(*sum));
        Ok(sums)
    }

    fn multiply(&self, inputs: &Inputs, x: &Array) -> Result<Array> {
        self.compute(inputs, x, &|x, weights| matmul(x, weights, [false, true]))
    }
}

fn product_shifted(first: i64, second: i64, bits: i32) -> i64 {
    shift_rounding((first * second) as i32, bits as u32).into()
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// An activation of a level, as a fraction.
fn fraction(function: fn(f64) -> f64, level: i64, scale: f32) -> i64 {
    saturated((function(level as f64 * f64::from(scale)) * ONE as f64).round() as i64)
}

impl Lstm {
    fn gate(&self, inputs: &Inputs, index: usize, operands: [&Array; 2], dims: &[usize]) -> Result<Vec<i64>> {
        let Some(Some(products)) = self.gates.get(index) else { return Err(Error::damaged("it lacks a gate")) };
        let (first, second) = (products[0].multiply(inputs, operands[0])?, products[1].multiply(inputs, operands[1])?);
        first.require_dims(dims).and(second.require_dims(dims))?;
        let function = if index == 2 { f64::tanh } else { sigmoid };
        let activated =
            |(&first, &second): (&i64, &i64)| fraction(function, saturated(saturated(first) + second), GATE_SCALE);
        Ok(first.slice()?.iter().zip(second.slice()?).map(activated).collect())
    }

    fn step(&self, inputs: &Inputs, x: &Array, output: &mut Array, memory: &mut Array) -> Result<Array> {
        let dims = memory.dims().to_vec();
        let gate = |index| self.gate(inputs, index, [x, &*output], &dims);
        let (forget, candidate, shown) = (gate(1)?, gate(2)?, gate(3)?);
        let admitted = if self.gates[0].is_some() { gate(0)? } else { forget.iter().map(|it| ONE - 1 - it).collect() };
        let shift = (2 * FRACTION_BITS + self.memory.scale.log2().round() as i32).clamp(0, 31);
        let factor = Multiplier::new(f64::from(1.0 / (ONE * ONE) as f32 / self.output.scale));
        let mut hidden = Vec::new();
        for (at, level) in memory.slice_mut::<i16>()?.iter_mut().enumerate() {
            let kept = product_shifted(forget[at], (*level).into(), FRACTION_BITS);
            let sum =
                saturated(kept + product_shifted(admitted[at], candidate[at], shift)).clamp(-self.clip, self.clip);
            *level = sum as i16;
            hidden.push(factor.apply(shown[at] * fraction(f64::tanh, sum, self.memory.scale)));
        }
        *output = self.output.at(&dims, hidden, None)?;
        Ok(output.clone())
    }
}

impl Svdf {
    fn step(&self, inputs: &Inputs, x: &Array, memory: &mut Array) -> Result<Array> {
        let features = self.features.multiply(inputs, x)?;
        *memory = svdf::remember(memory, self.time.operand.at(features.dims(), features.slice()?.to_vec(), None)?)?;
        let sums = self.time.compute(inputs, memory, &|memory, weights| svdf::filter(memory, weights, self.rank))?;
        self.output.at(sums.dims(), sums.slice()?.to_vec(), None)
    }
}
