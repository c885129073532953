//! What flows along an edge while a model runs.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::array::Array;
use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub enum Value {
    Array(Array),
    /// A sequence in a Keras model, and the mask that marks which of its steps are no padding.
    Masked(Array, Array),
    /// A handle to state: a [`Variable`], a table or a tensor array.
    Resource(Resource),
    /// A TensorFlow 1 [`Variable`], which most ops read as if it were its value.
    Reference(Resource),
    /// A value that is no array, such as a list of tensors.
    Variant(Arc<dyn Any + Send + Sync>),
    /// An optional input that is left out, or one that nothing needs. It is also what a control edge carries.
    Absent,
    /// On the side of a `Switch` that is not taken.
    #[default]
    Dead,
    /// It depends on a node that could not run.
    Missing,
}

/// State that lasts for one run. The kernels that use a kind of state define its type.
#[derive(Clone)]
pub struct Resource(Arc<Mutex<dyn Any + Send>>);

/// Its value, or why it has none. Writes change this, and never the model's files.
pub struct Variable(pub Result<Array>);

impl Resource {
    pub fn new(state: impl Any + Send) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn with<T: Any, R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let mut state = self.0.try_lock().map_err(|_| Error::new("a resource is used twice at once"))?;
        work(state.downcast_mut().ok_or_else(|| Error::new("the handle is of another kind of resource"))?)
    }

    /// The value of the variable that this is.
    pub fn read(&self) -> Result<Array> {
        self.with(|variable: &mut Variable| variable.0.clone())
    }
}

impl Value {
    pub fn variant(content: impl Any + Send + Sync) -> Self {
        Self::Variant(Arc::new(content))
    }

    pub fn of_arrays(arrays: Vec<Array>) -> Vec<Self> {
        arrays.into_iter().map(Self::Array).collect()
    }

    pub fn into_array(self) -> Result<Array> {
        match self {
            Self::Array(array) | Self::Masked(array, _) => Ok(array),
            Self::Reference(variable) => variable.read(),
            other => Err(other.is_not("a tensor")),
        }
    }

    /// The array that this stands for, if any.
    pub fn array(&self) -> Option<Array> {
        match self {
            Self::Array(array) | Self::Masked(array, _) => Some(array.clone()),
            Self::Reference(variable) => variable.read().ok(),
            Self::Resource(_) | Self::Variant(_) | Self::Absent | Self::Dead | Self::Missing => None,
        }
    }

    pub fn into_resource(self) -> Result<Resource> {
        match self {
            Self::Resource(resource) | Self::Reference(resource) => Ok(resource),
            other => Err(other.is_not("a handle")),
        }
    }

    pub fn into_variant<T: Any + Send + Sync>(self) -> Result<Arc<T>> {
        match self {
            Self::Variant(content) => content.downcast().map_err(|_| Error::new("the variant is of another kind")),
            other => Err(other.is_not("a variant")),
        }
    }

    fn is_not(&self, expected: &str) -> Error {
        let found = match self {
            Self::Array(array) | Self::Masked(array, _) => array.to_string(),
            Self::Resource(_) | Self::Reference(_) => "a handle".to_owned(),
            Self::Variant(_) => "a variant".to_owned(),
            Self::Absent | Self::Dead | Self::Missing => "nothing".to_owned(),
        };
        Error::new(format!("expected {expected}, but got {found}"))
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}
