//! Finding a stored tensor by the name that a person types.

use super::Analysis;
use super::parameters::stored_tensors;
use crate::error::{Error, Hint, Result};
use crate::model::{OBJECT_KEY_SUFFIX, Reference, Weight, WeightSource};
use crate::ops::Trait;
use crate::tensor::Tensor;

pub struct NamedTensor {
    pub name: String,
    pub source: WeightSource,
    /// The same, in a few words for people.
    pub origin: String,
    /// The key or constant that holds the values, if that has another name.
    pub stored_as: Option<String>,
    pub tensor: Tensor,
}

impl Analysis {
    /// The value of the node called `typed`, or else that of the checkpoint key.
    pub fn tensor_named(&self, typed: &str, function: Option<&str>) -> Result<NamedTensor> {
        let graph = self.model.require_graph(function)?;
        let key = || self.weight_named(typed).filter(|_| function.is_none()).map(NamedTensor::from);
        let Some(found) = graph.lookup(typed) else {
            return key().ok_or_else(|| match function {
                Some(_) => graph.require(typed).err().unwrap_or_else(|| Error::new("no such node")),
                None => self.nothing_stored_as(typed),
            });
        };
        let (node, holder) = (found.node, self.holder_of(graph.require(typed)?.output()));
        let Some(value) = holder.and_then(|holder| self.value_of(holder)) else {
            return key().ok_or_else(|| {
                Error::new(format!("{} holds no stored value: its op is {}", node.name(), node.op()))
                    .advise("Only constants, variables and their reads have one. `tftui weights` lists them.")
            });
        };
        let origin = value.describe();
        let tensor = value.tensor.map_err(|error| match key() {
            Some(_) => {
                error.advise("The checkpoint has a key of the same name.").hint(Hint::ReadKey).about(node.name())
            }
            None => error.about(node.name()),
        })?;
        let stored_as = Some(value.name).filter(|name| name != node.name());
        Ok(NamedTensor { name: node.name().to_owned(), source: value.source, origin, stored_as, tensor })
    }

    /// The value of the checkpoint key `typed`, whatever nodes there are.
    pub fn tensor_keyed(&self, typed: &str) -> Result<NamedTensor> {
        self.weight_named(typed).map(NamedTensor::from).ok_or_else(|| {
            let error = Error::new(format!("no checkpoint key is named {typed}"));
            match &self.model.weights[..] {
                [] => error.advise("No checkpoint was found with this model.").hint(Hint::NameCheckpoint),
                weights => error.suggest(typed, weights.iter().map(|weight| &*weight.name)),
            }
        })
    }

    fn nothing_stored_as(&self, typed: &str) -> Error {
        let stored: Vec<_> = stored_tensors(self).map(|entry| entry.name).collect();
        let variables = self.model.main().nodes_of(Trait::Variable).map(|node| node.name());
        let mut names: Vec<&str> = stored.iter().map(String::as_str).chain(variables).collect();
        names.sort_unstable();
        names.dedup();
        Error::new(format!("no constant, variable or checkpoint key is named {typed}")).suggest(typed, names)
    }

    fn weight_named(&self, typed: &str) -> Option<&Weight> {
        let node = Reference::parse(typed).node;
        let spellings = [typed, node, node.trim_start_matches("import/"), &format!("{node}{OBJECT_KEY_SUFFIX}")];
        spellings.into_iter().find_map(|name| self.model.weights.iter().find(|weight| weight.name == name))
    }
}

impl From<&Weight> for NamedTensor {
    fn from(weight: &Weight) -> Self {
        let (name, source) = (weight.name.clone(), weight.source);
        Self { name, source, origin: source.describe().to_owned(), stored_as: None, tensor: weight.tensor.clone() }
    }
}
