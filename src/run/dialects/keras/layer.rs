//! A layer that is being planned, and what it is given when it runs.
//!
//! A mask marks the steps of a sequence that are no padding. It travels with its tensor, as [`Value::Masked`], and has
//! that tensor's shape without the features. Each layer uses it, passes it on or drops it, as Keras's own does.

use std::ops::{Deref, Range};

use crate::error::{Error, Result};
use crate::operation::KerasCall;
use crate::run::array::Array;
use crate::run::kernel::{Boxed, Context, Inputs, Operands, Site, unsupported};
use crate::run::kernels::broadcast::select;
use crate::run::value::Value;
use crate::tensor::{DType, Number};

pub type Compute = Box<dyn Fn(&mut dyn Context, Given) -> Result<Vec<Value>> + Send + Sync>;
/// Names, separated by spaces, with what plans a layer or a function of that name.
pub type Table = &'static [(&'static str, fn(LayerSite<'_>) -> Result<Compute>)];

#[derive(Clone, Copy)]
pub struct LayerSite<'a> {
    pub site: &'a Site<'a>,
    /// That of the node, or of a layer that the node wraps.
    pub call: KerasCall<'a>,
}

impl<'a> Deref for LayerSite<'a> {
    type Target = KerasCall<'a>;

    fn deref(&self) -> &Self::Target {
        &self.call
    }
}

impl LayerSite<'_> {
    /// The dtype in which it computes with floats.
    #[inline(never)]
    pub fn dtype(self) -> DType {
        self.site.node.output(0).dtype().filter(|&dtype| is_float(dtype)).unwrap_or(DType::Float32)
    }

    /// The positions of all its weights, which follow its tensors.
    pub fn all_weights(self) -> Range<usize> {
        self.all_tensors().len()..self.site.node.inputs().count()
    }

    /// A weight that goes unused shows a variant of the layer that is not implemented.
    pub fn require_weight_count(self, used: usize) -> Result<()> {
        if self.all_weights().len() == used {
            Ok(())
        } else {
            unsupported(format_args!("{} with these weights", self.class))
        }
    }

    pub fn refuse_settings(self, keys: &[&str]) -> Result<()> {
        let is_set = |value: &serde_json::Value| !value.is_null() && *value != false && *value != 0;
        match keys.iter().find(|key| is_set(self.setting(&[key]))) {
            Some(key) => unsupported(format_args!("{key} = {}", self.setting(&[key]))),
            None => Ok(()),
        }
    }

    #[inline(never)]
    pub fn count(self, key: &str) -> Result<usize> {
        valid(key, self.setting(&[key]).as_u64().filter(|&count| count < 1 << 31).map(|count| count as usize))
    }
}

pub fn valid<T>(key: &str, value: Option<T>) -> Result<T> {
    #[inline(never)]
    fn invalid(key: &str) -> Error {
        Error::unsupported(format!("its setting {key} is missing, or of a kind that is not supported"))
    }
    value.ok_or_else(|| invalid(key))
}

pub fn stored<T>(weight: Option<T>) -> Result<T> {
    weight.ok_or_else(|| Error::missing("its weights are not stored"))
}

pub fn is_float(dtype: DType) -> bool {
    dtype.number() == Number::Float
}

pub struct Given {
    pub inputs: Inputs,
    /// The one that came with each input.
    pub masks: Vec<Option<Array>>,
}

impl Given {
    pub fn new(operands: Operands) -> Result<Self> {
        let mask = |value: &Value| if let Value::Masked(_, mask) = value { Some(mask.clone()) } else { None };
        Ok(Self { masks: operands.0.iter().map(mask).collect(), inputs: operands.into_inputs()? })
    }

    pub fn mask(&self, position: usize) -> Option<Array> {
        self.masks.get(position)?.clone()
    }

    /// A mask that is passed as an argument counts before the one that came with the input.
    #[inline(never)]
    pub fn mask_or(&self, argument: Option<usize>, position: usize) -> Result<Option<Array>> {
        let passed = argument.map(|argument| self.inputs.get(argument)?.clone().cast(DType::Bool)).transpose()?;
        Ok(passed.or_else(|| self.mask(position)))
    }

    #[inline(never)]
    pub fn get_as(&self, position: usize, dtype: DType) -> Result<Array> {
        self.inputs.get(position)?.clone().cast(dtype)
    }
}

pub fn masked(array: Array, mask: Option<Array>) -> Value {
    match mask {
        Some(mask) => Value::Masked(array, mask),
        None => Value::Array(array),
    }
}

/// For a layer with one output.
pub fn single(compute: impl Fn(Given) -> Result<Value> + Send + Sync + 'static) -> Result<Compute> {
    #[inline(never)]
    fn boxed(compute: Boxed<Given, Value>) -> Result<Compute> {
        Ok(Box::new(move |_, given| Ok(vec![compute(given)?])))
    }
    boxed(Box::new(compute))
}

/// For a function of the first input that drops its mask.
pub fn of_input(change: impl Fn(Array) -> Result<Array> + Send + Sync + 'static) -> Result<Compute> {
    #[inline(never)]
    fn boxed(change: Boxed<Array, Array>) -> Result<Compute> {
        single(move |mut given| change(given.inputs.take(0)?).map(Value::Array))
    }
    boxed(Box::new(change))
}

/// A mask with axes of size 1 after its own, so that it broadcasts to a tensor of this rank.
pub fn widened(mask: Array, rank: usize) -> Result<Array> {
    let mut dims = mask.dims().to_vec();
    dims.resize(rank.max(dims.len()), 1);
    mask.reshaped(&dims)
}

/// `filler` wherever the mask does not hold.
pub fn filled_outside(mask: Array, array: Array, filler: f64) -> Result<Array> {
    let filler = Array::scalar(filler)?.cast(array.dtype())?;
    select(mask, array, filler)
}
