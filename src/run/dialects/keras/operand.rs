//! A setting or an argument that stands for a tensor.

use serde_json::Value;

use super::layer::is_float;
use crate::error::{Error, Result};
use crate::model::Settings;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, unsupported};
use crate::run::kernels::layout;
use crate::tensor::DType;

pub enum Operand {
    Input(usize),
    /// Python's numbers, which take the dtype of the tensors that they meet.
    Literal(Array),
    /// An array that states its dtype.
    Typed(Array),
    /// A list that has tensors in it.
    List(Vec<Operand>),
}

impl Operand {
    /// This recurses as deep as the value goes, which its parser has bounded.
    pub fn new(value: &Value) -> Result<Self> {
        if let Some(position) = Settings::as_input(value) {
            return Ok(Self::Input(position));
        }
        let real = value.as_f64().or_else(|| value.as_str()?.parse().ok().filter(|real: &f64| !real.is_finite()));
        Ok(match (value, value.as_i64(), real) {
            (Value::Bool(flag), ..) => Self::Literal(Array::of_flags(&[], [*flag])?),
            (_, Some(integer), _) => Self::Literal(Array::scalar(integer)?),
            (_, _, Some(real)) => Self::Literal(Array::scalar(real)?),
            (Value::Array(items), ..) if items.is_empty() => Self::Literal(Array::zeros(DType::Int64, &[0])?),
            (Value::Array(items), ..) => {
                let list = Self::List(items.iter().map(Self::new).collect::<Result<_>>()?);
                if Settings::inputs_within(value).is_empty() { Self::Literal(list.into_constant()?) } else { list }
            }
            _ => match value["config"]["dtype"].as_str().and_then(DType::from_name) {
                Some(dtype) => Self::Typed(Self::new(&value["config"]["value"])?.into_constant()?.cast(dtype)?),
                None => return unsupported(format_args!("the value {:.60}", value.to_string())),
            },
        })
    }

    pub fn into_constant(self) -> Result<Array> {
        self.resolve(&Inputs(Vec::new()))
    }

    pub fn resolve(&self, inputs: &Inputs) -> Result<Array> {
        match self {
            Self::Input(position) => inputs.get(*position).cloned(),
            Self::Literal(array) | Self::Typed(array) => Ok(array.clone()),
            Self::List(items) => layout::stack(promoted(items, inputs)?, 0),
        }
    }
}

/// All in one dtype: the widest of the tensors, or float32 if only a literal is a float.
pub fn promoted(operands: &[Operand], inputs: &Inputs) -> Result<Vec<Array>> {
    let arrays = operands.iter().map(|operand| operand.resolve(inputs)).collect::<Result<Vec<_>>>()?;
    let breadth = |dtype: &DType| (is_float(*dtype), *dtype != DType::Bool, dtype.width());
    let widest = arrays.iter().map(Array::dtype).max_by_key(breadth).ok_or_else(|| Error::new("it has no operands"))?;
    let tensors = arrays.iter().zip(operands).filter(|(_, operand)| !matches!(operand, Operand::Literal(_)));
    let dtype = match tensors.map(|(array, _)| array.dtype()).max_by_key(breadth) {
        Some(dtype) if is_float(widest) && !is_float(dtype) => DType::Float32,
        Some(DType::Bool) if widest != DType::Bool => DType::Int32,
        dtype => dtype.unwrap_or(widest),
    };
    arrays.into_iter().map(|array| array.cast(dtype)).collect()
}
