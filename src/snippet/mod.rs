//! Code and commands with a model's own names in them. The templates are in `assets/snippets`.

mod c;
mod call;
mod classes;
mod convert;
mod demand;
mod example;
mod frozen;
mod keras;
mod literals;
mod needs;
mod paths;
mod python;
mod quote;
mod sample;
mod serving;
mod session;
mod spellings;
mod template;
#[cfg(test)]
mod tests;
mod unpacking;

pub use call::Request;
pub use spellings::spellings;

use crate::analysis::Analysis;
use crate::error::Result;
use call::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Python,
    Tf2onnx,
    Tflite,
    Serving,
    C,
}

impl Target {
    pub const ALL: [Self; 5] = [Self::Python, Self::Tf2onnx, Self::Tflite, Self::Serving, Self::C];

    pub fn key(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::Tf2onnx => "tf2onnx",
            Self::Tflite => "tflite",
            Self::Serving => "serving",
            Self::C => "c",
        }
    }

    pub fn purpose(self) -> &'static str {
        match self {
            Self::Python => "A script that runs it on sample input",
            Self::Tf2onnx => "The command that converts it to ONNX",
            Self::Tflite => "The command that converts it to TFLite",
            Self::Serving => "A curl request to TensorFlow Serving",
            Self::C => "A program on TensorFlow's C API",
        }
    }

    fn write(self, call: &Call<'_>) -> Result<String> {
        let first = &call.unpacking;
        Ok(match self {
            Self::Python => first.python() + &python::script(call)?,
            Self::Tf2onnx => first.shell() + &convert::to_onnx(call)?,
            Self::Tflite => first.shell() + &convert::to_tflite(call)?,
            Self::Serving => first.shell() + &serving::request(call)?,
            Self::C => first.c_comment() + &c::program(call)?,
        })
    }
}

/// A refusal with no advice of its own names the targets that do work.
pub fn write(analysis: &Analysis, target: Target, request: &Request) -> Result<String> {
    let call = Call::new(analysis, request)?;
    target.write(&call).map_err(|error| {
        let working = || Target::ALL.into_iter().filter(|other| other.write(&call).is_ok()).map(Target::key);
        match error.advice {
            None if error.hints.is_empty() && working().next().is_some() => {
                error.advise(format!("These targets suit it: {}.", template::joined(working(), ", ")))
            }
            _ => error,
        }
    })
}
