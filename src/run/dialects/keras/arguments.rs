//! The arguments of a function, as Keras 2 and Keras 3 store them.

use std::cell::RefCell;

use serde_json::Value;

use super::layer::{Compute, LayerSite, is_float, single, valid};
use super::operand::{Operand, promoted};
use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernel::{Boxed, unsupported};
use crate::tensor::DType;

pub const FIRST: &[&str] = &["arg0", "x", "x1"];
pub const SECOND: &[&str] = &["arg1", "y", "x2", "other", "b"];

type WithOthers = Box<dyn Fn(Array, &[Array]) -> Result<Array> + Send + Sync>;

/// It notes which are read, so that one that would be ignored is refused.
pub struct Arguments<'a> {
    pub layer: LayerSite<'a>,
    read: RefCell<Vec<&'static str>>,
}

impl<'a> Arguments<'a> {
    #[inline(never)]
    pub fn of(layer: LayerSite<'a>) -> Self {
        Self { layer, read: RefCell::new(vec!["name"]) }
    }

    #[inline(never)]
    pub fn get(&self, keys: &[&'static str]) -> &'a Value {
        self.read.borrow_mut().extend(keys);
        self.layer.call.setting(keys)
    }

    #[inline(never)]
    pub fn flag(&self, keys: &[&'static str]) -> bool {
        keys.iter().filter(|&&key| *self.get(&[key]) == true).count() > 0
    }

    #[inline(never)]
    pub fn int(&self, keys: &[&'static str]) -> Result<Option<i64>> {
        let value = self.get(keys);
        if value.is_null() { Ok(None) } else { valid(keys[0], value.as_i64()).map(Some) }
    }

    #[inline(never)]
    pub fn optional(&self, keys: &[&'static str]) -> Result<Option<Operand>> {
        Some(self.get(keys)).filter(|value| !value.is_null()).map(Operand::new).transpose()
    }

    #[inline(never)]
    pub fn operand(&self, keys: &[&'static str]) -> Result<Operand> {
        valid(keys[0], self.optional(keys)?)
    }

    /// The dtype that the function is told to give. In Keras 2, the one in the settings is that of the layer around it.
    pub fn dtype(&self) -> Result<Option<DType>> {
        let keys = ["dtype", "output_type", "out_type"];
        self.read.borrow_mut().extend(keys);
        let of_operation = self.layer.config.get("dtype").filter(|dtype| self.layer.is_keras_3() && dtype.is_string());
        let stated =
            keys.iter().filter_map(|key| self.layer.argument(key)).chain(of_operation).find(|it| !it.is_null());
        stated.map(|name| valid("dtype", name.as_str().and_then(DType::from_name))).transpose()
    }

    pub fn require_all_read(&self) -> Result<()> {
        let (settings, read) = (valid("arguments", self.layer.site.node.settings())?, self.read.borrow());
        let own = settings.values.as_object().filter(|_| settings.is_keras_3).into_iter().flatten();
        let mut all = settings.arguments.iter().chain(own.filter(|(key, value)| *key != "dtype" || value.is_string()));
        match all.find(|(key, value)| !value.is_null() && **value != false && !read.contains(&key.as_str())) {
            Some((key, _)) => unsupported(format_args!("the argument {key}")),
            None => Ok(()),
        }
    }

    /// A function of the first argument and of these others, each as it is.
    pub fn unary(
        &self,
        others: Vec<Operand>,
        compute: impl Fn(Array, &[Array]) -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Compute> {
        self.boxed_unary(others, Box::new(compute))
    }

    #[inline(never)]
    fn boxed_unary(&self, others: Vec<Operand>, compute: WithOthers) -> Result<Compute> {
        let first = self.operand(FIRST)?;
        self.require_all_read()?;
        single(move |given| {
            let others = others.iter().map(|other| other.resolve(&given.inputs)).collect::<Result<Vec<_>>>()?;
            Ok(compute(first.resolve(&given.inputs)?, &others)?.into())
        })
    }

    /// A function of operands that are brought to one dtype.
    pub fn common(
        &self,
        operands: Vec<Operand>,
        compute: impl Fn(Vec<Array>) -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Compute> {
        self.boxed_common(operands, Box::new(compute))
    }

    #[inline(never)]
    fn boxed_common(&self, operands: Vec<Operand>, compute: Boxed<Vec<Array>, Array>) -> Result<Compute> {
        self.require_all_read()?;
        single(move |given| Ok(compute(promoted(&operands, &given.inputs)?)?.into()))
    }

    pub fn pair(&self) -> Result<Vec<Operand>> {
        Ok(vec![self.operand(FIRST)?, self.operand(SECOND)?])
    }

    /// The items of the first argument, which is a list.
    pub fn parts(&self) -> Result<Vec<Operand>> {
        valid("values", self.get(&["arg0", "x", "xs"]).as_array())?.iter().map(Operand::new).collect()
    }
}

/// Integers and bools become `dtype`.
pub fn as_float(array: Array, dtype: DType) -> Result<Array> {
    if is_float(array.dtype()) { Ok(array) } else { array.cast(dtype) }
}
