//! What the user asks of a rewrite.

use std::str::FromStr;

use crate::analysis::check::import::spelling::{NAME_RULE, is_valid_name};
use crate::analysis::shapes::InputShape;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Convert,
    Prune,
    Extract,
    Freeze,
}

impl Operation {
    /// Whether it keeps only what some outputs need.
    pub fn trims(self) -> bool {
        matches!(self, Self::Extract | Self::Freeze)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub operation: Operation,
    /// A freeze is set for inference, and written as a SavedModel.
    pub saved_model: bool,
    /// Names as typed; for a prune, what to protect. With none, the detected outputs.
    pub outputs: Vec<String>,
    /// Tensors to replace by placeholders.
    pub inputs: Vec<String>,
    pub signature: Option<String>,
    /// A freeze may use a variable's initial value where no trained one is stored.
    pub initial_values: bool,
    /// A freeze takes each weight's moving average in its place.
    pub ema: bool,
    /// Attributes that have their default value are left out.
    pub strip_defaults: bool,
    pub renames: Vec<Rename>,
    /// Placeholders to make constants.
    pub set: Vec<Assignment>,
    /// Sets the switches for inference, and takes out what inference does not need.
    pub optimize: bool,
    /// Shapes to give the inputs of the result.
    pub input_shapes: Vec<InputShape>,
    /// Whether to run the model and the result, and refuse if they disagree. `None` does so if the result is optimised
    /// or takes shapes that the model does not, within a modest bound on memory.
    pub verify: Option<bool>,
    /// Values for those runs, in place of random ones.
    pub verify_inputs: Vec<Assignment>,
}

impl Request {
    pub fn is_for_inference(&self) -> bool {
        self.optimize || self.saved_model
    }
}

/// `name=value`, where the value is written as for an input of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let (name, value) = parts
            .filter(|(name, value)| !name.is_empty() && !value.is_empty())
            .ok_or_else(|| Error::new("write it as name=value, such as keep_prob=1.0"))?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}

/// `old=new`. The old name is one that the result would have had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rename {
    pub old: String,
    pub new: String,
}

impl FromStr for Rename {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (old, new) = text.rsplit_once('=').ok_or_else(|| Error::new("write it as old=new"))?;
        let new = new.strip_suffix(":0").unwrap_or(new);
        if !is_valid_name(new) {
            return Err(Error::new(format!("TensorFlow does not accept \"{new}\" as the name of a node"))
                .advise(format!("{NAME_RULE}.")));
        }
        Ok(Self { old: old.to_owned(), new: new.to_owned() })
    }
}
