//! What an input takes, and making an array fit that.

use std::fmt;

use crate::analysis::guide::Feeding;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::real::quantized;
use crate::tensor::{DType, Number, Quantization, Shape};

#[derive(Clone, Debug)]
pub struct Expected {
    /// What a file with several arrays may call this one.
    pub names: Vec<String>,
    pub dtype: DType,
    pub shape: Shape,
    pub quantization: Option<Quantization>,
    pub content: Content,
    /// What the model's files say of the values.
    pub feeding: Feeding,
}

/// What the model does with a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    #[default]
    Text,
    Picture,
    Sound,
    Examples,
}

/// A value that is ready to be fed.
#[derive(Clone, Debug)]
pub struct Reading {
    pub array: Array,
    /// Clauses on what was chosen or changed on the way, which the user should be told.
    pub notes: Vec<String>,
    /// The input is quantised, and its integers did not come from real numbers.
    pub is_stored: bool,
    pub provenance: Provenance,
}

/// What a front end may want to say more about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    Given,
    Picture,
    Random,
}

impl Reading {
    /// Puts a clause before the others.
    pub fn noting(mut self, note: impl Into<String>) -> Self {
        self.notes.insert(0, note.into());
        self
    }
}

impl Expected {
    pub fn new(dtype: DType, shape: Shape) -> Self {
        Self {
            names: Vec::new(),
            dtype,
            shape,
            quantization: None,
            content: Content::Text,
            feeding: Feeding::default(),
        }
    }

    /// `expected float32 [?, 2], but got ...`
    pub fn refusal(&self, got: impl fmt::Display) -> Error {
        Error::new(format!("expected {self}, but got {got}"))
    }

    pub fn allows(&self, dims: &[usize]) -> bool {
        Shape::new(dims.iter().map(|&size| size as i64)).refines(&self.shape)
    }

    /// Converts the dtype where no value changes but by rounding, and adds a batch or a channel axis that is left out.
    pub fn conform(&self, array: Array) -> Result<Reading> {
        let (mut notes, dims) = (Vec::new(), array.dims());
        let choices = [dims.to_vec(), [&[1], dims].concat(), [dims, &[1]].concat(), [&[1], dims, &[1]].concat()];
        let fitting = choices.into_iter().find(|dims| self.allows(dims)).ok_or_else(|| self.refusal(&array))?;
        if fitting != dims && !dims.is_empty() {
            notes.push(format!("{dims:?} is taken as {fitting:?}"));
        }
        self.require_convertible(&array)?;
        let array = array.reshaped(&fitting)?;
        match &self.quantization {
            Some(quantization) if array.dtype().number() == Number::Float => {
                let (array, clipped) = quantized(&array, quantization, self.dtype)?;
                notes.push(format!("quantised with {quantization}"));
                notes.extend((clipped > 0).then(|| format!("{clipped} of its values are out of range, and clipped")));
                Ok(Reading { array, notes, is_stored: false, provenance: Provenance::Given })
            }
            quantization => Ok(Reading {
                array: self.cast_exactly(array)?,
                notes,
                is_stored: quantization.is_some(),
                provenance: Provenance::Given,
            }),
        }
    }

    fn require_convertible(&self, array: &Array) -> Result<()> {
        match (array.dtype().number(), self.dtype.number()) {
            (given, wanted) if given == wanted => Ok(()),
            (Number::Other | Number::Complex, _) | (_, Number::Other) => Err(self.refusal(array)),
            _ => Ok(()),
        }
    }

    fn cast_exactly(&self, array: Array) -> Result<Array> {
        let cast = array.clone().cast(self.dtype)?;
        if array.dtype() == self.dtype || self.dtype.number() == Number::Complex {
            return Ok(cast);
        }
        let is_float = self.dtype.number() == Number::Float;
        let is_lost =
            |(old, new): &(&f64, &f64)| if is_float { old.is_finite() != new.is_finite() } else { old != new };
        let lost = array.to::<f64>()?.iter().zip(cast.to::<f64>()?.iter()).find(is_lost).map(|pair| *pair.0);
        match lost {
            Some(value) => {
                Err(self.refusal(format_args!("{array} with the value {value:?}, which no {} is", self.dtype)))
            }
            None => Ok(cast),
        }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape.dims() {
            Some(_) => write!(out, "{} {}", self.dtype, self.shape),
            None => write!(out, "{} of any shape", self.dtype),
        }
    }
}

/// A number as text wrote it. Integers are kept apart, since they are exact and a quantised input stores them as given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Written {
    Integer(i128),
    Real(f64),
}

impl Written {
    pub fn parse(text: &str) -> Option<Self> {
        let flag = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word));
        let integer = flag.map(|flag| flag as i128).or_else(|| text.parse().ok());
        integer.map(Self::Integer).or_else(|| text.parse().ok().map(Self::Real))
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Real(number) => number,
        }
    }

    /// In the narrowest of int64, uint64 and float64 that holds them all.
    pub fn array(dims: &[usize], numbers: &[Self]) -> Result<Array> {
        if let Some(signed) = Self::all_as::<i64>(numbers) {
            Array::new(dims, signed)
        } else if let Some(unsigned) = Self::all_as::<u64>(numbers) {
            Array::new(dims, unsigned)
        } else {
            Array::new(dims, numbers.iter().map(|number| number.real()).collect())
        }
    }

    fn all_as<T: TryFrom<i128>>(numbers: &[Self]) -> Option<Vec<T>> {
        numbers.iter().map(|number| if let Self::Integer(it) = *number { it.try_into().ok() } else { None }).collect()
    }
}
