//! Kernels that are made of TensorFlow's.

use prost::Message;

use crate::error::{Error, Result};
use crate::operation::EmbeddedOp;
use crate::proto::{Attr, AttrValue};
use crate::run::array::Array;
use crate::run::dialects;
use crate::run::kernel::{Inputs, Kernel, Site, many};
use crate::tensor::DType;

/// The kernel of a TensorFlow op that takes the same inputs. Options have the names of its attributes.
#[inline(never)]
pub fn like(site: &Site<'_>, op: &str) -> Result<Kernel> {
    like_with(site, op, Vec::new())
}

/// As [`like`], with more attributes. `T` is the dtype of the first input unless it is among them.
pub fn like_with(site: &Site<'_>, op: &str, more: Vec<(&str, Attr)>) -> Result<Kernel> {
    let decoded = |(name, value)| Some((str::from_utf8(name).ok()?, AttrValue::decode(value).ok()?));
    let dtype = site.node.input(0).and_then(|input| input.dtype()).map(|dtype| typed("T", dtype));
    let added = dtype.into_iter().chain(more).map(|(name, value)| (name, AttrValue::from(value)));
    let embedded = EmbeddedOp::new(op, site.node.encoded_attrs().filter_map(decoded).chain(added));
    let embedded = embedded.ok_or_else(|| Error::damaged("its options cannot be read"))?;
    dialects::build_embedded(site, &embedded)
}

pub fn typed(name: &str, dtype: DType) -> (&str, Attr) {
    (name, Attr::Type(dtype.code()))
}

/// Changes the inputs of a pure kernel before it runs, and each output, with its port, after.
pub fn around(
    kernel: Kernel,
    before: impl Fn(&mut Inputs) -> Result<()> + Send + Sync + 'static,
    after: impl Fn(usize, Array) -> Result<Array> + Send + Sync + 'static,
) -> Result<Kernel> {
    type Before = Box<dyn Fn(&mut Inputs) -> Result<()> + Send + Sync>;
    type After = Box<dyn Fn(usize, Array) -> Result<Array> + Send + Sync>;
    #[inline(never)]
    fn boxed(kernel: Kernel, before: Before, after: After) -> Result<Kernel> {
        let Kernel::Pure(compute) = kernel else { return Err(Error::internal("its kernel has state")) };
        many(move |mut inputs| {
            before(&mut inputs)?;
            compute(inputs)?.into_iter().enumerate().map(|(port, output)| after(port, output)).collect()
        })
    }
    boxed(kernel, Box::new(before), Box::new(after))
}

/// Casts each output to the dtype that the file states.
pub fn as_stated(site: &Site<'_>, kernel: Kernel) -> Result<Kernel> {
    let dtypes = (0..site.node.ports().len()).map(|port| site.output_dtype(port)).collect::<Result<Vec<_>>>()?;
    around(kernel, |_| Ok(()), move |port, output| dtypes.get(port).into_iter().try_fold(output, |it, &to| it.cast(to)))
}
