//! The `tf.function`s of a SavedModel that has no signature. Python calls them as methods of the loaded object.
//!
//! Nothing in the main graph calls such a function, so there is no tensor to feed or to fetch. What needs one works
//! on a copy of the model to which that call has been added, with a signature around it.

mod call;
mod functions;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use functions::{TracedFunction, find, objects_of};

use super::Analysis;
use crate::error::{Error, Hint, Result};
use crate::model::Model;
use crate::text::first_few;

/// The function that is used unless another is named: the one that makes the object itself callable.
const DEFAULT_KEY: &str = "__call__";

pub struct Traced {
    functions: Vec<TracedFunction>,
    /// For each function, the model with a call to it.
    calling: Vec<OnceLock<Result<Analysis>>>,
}

impl Traced {
    pub(super) fn find(model: &Model) -> Self {
        let functions = functions::find(model);
        Self { calling: functions.iter().map(|_| OnceLock::new()).collect(), functions }
    }
}

impl Analysis {
    /// Empty if the model has a signature. Those of the outermost object come first.
    pub fn traced_functions(&self) -> &[TracedFunction] {
        &self.traced().functions
    }

    /// The model as it has to be to compute the nodes named `outputs`, or else the results of the function `key`.
    /// That is the model itself, unless only a traced function leads there. Then it has that function as its one
    /// signature, and its own nodes keep their ids.
    pub fn with_traced_call(&self, key: Option<&str>, outputs: &[String]) -> Result<&Self> {
        let in_main = key.is_none() && !outputs.is_empty() && outputs.iter().all(|name| self.is_in_main(name));
        if in_main || self.traced_functions().is_empty() {
            return Ok(self);
        }
        let (traced, chosen) = (self.traced(), self.choose_traced(key, outputs)?);
        let calling = traced.calling[chosen].get_or_init(|| call::add(self, &traced.functions[chosen]).map(Self::new));
        calling.as_ref().map_err(Error::clone)
    }

    fn is_in_main(&self, name: &str) -> bool {
        self.model().main().lookup(name).is_some()
    }

    fn choose_traced(&self, key: Option<&str>, outputs: &[String]) -> Result<usize> {
        let functions = self.traced_functions();
        let keys = || functions.iter().map(|function| function.key.as_str());
        if let Some(key) = key {
            let unknown = || Error::new(format!("no signature or traced function is named {key}")).suggest(key, keys());
            return keys().position(|other| other == key).ok_or_else(unknown);
        }
        let has_outputs = |function: &TracedFunction| {
            let graph = self.model().graph(function.graph);
            let has = |name: &String| graph.lookup(name).is_some() || function.outputs.iter().any(|it| it.key == *name);
            !outputs.is_empty() && outputs.iter().all(has)
        };
        let default = keys().position(|key| key == DEFAULT_KEY).or((functions.len() == 1).then_some(0));
        let chosen = default.filter(|&at| has_outputs(&functions[at])).or(functions.iter().position(has_outputs));
        chosen.or(default).ok_or_else(|| {
            let keys = first_few(keys(), functions.len());
            Error::new(format!("the model has no signature, and several traced functions: {keys}"))
                .hint(Hint::ChooseSignature)
        })
    }
}
