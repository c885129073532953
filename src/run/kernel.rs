//! A node made ready to run, and what the rows of `dialects` make it from.
//!
//! ```text
//! row("TopKV2", |site| {
//!     let sorted = site.flag("sorted")?;          // Once, at planning. An error here names what is not supported.
//!     many(move |inputs| top_k(inputs.get(0)?, inputs.get(1)?.size()?, sorted))
//! })
//! ```
//!
//! Hundreds of rows use what is here, so its cost is in build time. A function that takes a closure boxes it and calls
//! one that is not generic, and those that read an input or an attribute are not inlined.

use std::any::Any;

use super::array::Array;
use super::value::{Resource, Value};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::Node;
use crate::proto::{Attr, AttrList};
use crate::tensor::{DType, Shape};

pub type Boxed<A, R> = Box<dyn Fn(A) -> Result<R> + Send + Sync>;
pub type Change<T, R> = Box<dyn Fn(&mut T, Inputs) -> Result<R> + Send + Sync>;
type GeneralFn = dyn Fn(&mut dyn Context, Operands) -> Result<Vec<Value>> + Send + Sync;

pub enum Kernel {
    /// Its outputs are arrays that depend on its inputs alone, so it can be folded into a constant.
    Pure(Boxed<Inputs, Vec<Array>>),
    /// It uses state, random numbers, functions, or values that are no arrays.
    General(Box<GeneralFn>),
    /// Each output is the input at the same position, whatever it is.
    Forward,
}

/// A pure kernel with one output.
pub fn one(compute: impl Fn(Inputs) -> Result<Array> + Send + Sync + 'static) -> Result<Kernel> {
    #[inline(never)]
    fn boxed(compute: Boxed<Inputs, Array>) -> Result<Kernel> {
        many(move |inputs| compute(inputs).map(|output| vec![output]))
    }
    boxed(Box::new(compute))
}

/// A pure kernel with any number of outputs.
pub fn many(compute: impl Fn(Inputs) -> Result<Vec<Array>> + Send + Sync + 'static) -> Result<Kernel> {
    Ok(Kernel::Pure(Box::new(compute)))
}

pub fn general(
    compute: impl Fn(&mut dyn Context, Operands) -> Result<Vec<Value>> + Send + Sync + 'static,
) -> Result<Kernel> {
    Ok(Kernel::General(Box::new(compute)))
}

/// A kernel that works on the state behind its first input. The other inputs keep their positions.
#[inline(never)]
pub fn with_state<T: Any>(work: Change<T, Vec<Array>>) -> Result<Kernel> {
    general(move |_, mut operands| {
        let (resource, inputs) = (operands.resource(0)?, operands.into_inputs()?);
        resource.with(|state| work(state, inputs)).map(Value::of_arrays)
    })
}

/// What a row returns for a setting that is not implemented: `unsupported("the data format NCHW_VECT_C")`.
pub fn unsupported<T>(setting: impl std::fmt::Display) -> Result<T> {
    #[inline(never)]
    fn refusal(setting: &dyn std::fmt::Display) -> Error {
        Error::unsupported(format!("{setting} is not supported"))
    }
    Err(refusal(&setting))
}

pub type Build = fn(&Site<'_>) -> Result<Kernel>;

pub struct Row {
    /// Separated by spaces.
    pub ops: &'static str,
    pub build: Build,
}

pub const fn row(ops: &'static str, build: Build) -> Row {
    Row { ops, build }
}

/// The inputs of a pure kernel. `None` is an optional one that is left out.
pub struct Inputs(pub Vec<Option<Array>>);

impl Inputs {
    pub fn of(arrays: Vec<Array>) -> Self {
        Self(arrays.into_iter().map(Some).collect())
    }

    #[inline(never)]
    pub fn get(&self, index: usize) -> Result<&Array> {
        self.optional(index).ok_or_else(|| lacks_input(index))
    }

    pub fn optional(&self, index: usize) -> Option<&Array> {
        self.0.get(index)?.as_ref()
    }

    #[inline(never)]
    pub fn integer(&self, index: usize) -> Result<i64> {
        self.get(index)?.integer()
    }

    #[inline(never)]
    pub fn integers(&self, index: usize) -> Result<Vec<i64>> {
        Ok(self.get(index)?.integers()?.into_owned())
    }

    #[inline(never)]
    pub fn sizes(&self, index: usize) -> Result<Vec<usize>> {
        self.get(index)?.sizes()
    }

    /// If the node is the tensor's last user, this is its only owner, and [`Array::slice_mut`] reuses its buffer.
    #[inline(never)]
    pub fn take(&mut self, index: usize) -> Result<Array> {
        self.0.get_mut(index).and_then(Option::take).ok_or_else(|| lacks_input(index))
    }

    /// Exactly the first `N`: `let [x, axes] = inputs.first()?`.
    #[inline(never)]
    pub fn first<const N: usize>(self) -> Result<[Array; N]> {
        self.leading(N).try_into().map_err(|first: Vec<_>| lacks_input(first.len()))
    }

    #[inline(never)]
    fn leading(self, count: usize) -> Vec<Array> {
        self.0.into_iter().take(count).map_while(|input| input).collect()
    }

    /// All that are there and have not been taken.
    #[inline(never)]
    pub fn rest(self) -> Vec<Array> {
        self.0.into_iter().flatten().collect()
    }
}

/// The inputs of a general kernel. Each can be taken once.
pub struct Operands(pub Vec<Value>);

impl Operands {
    #[inline(never)]
    pub fn value(&mut self, index: usize) -> Result<Value> {
        Ok(std::mem::replace(self.0.get_mut(index).ok_or_else(|| lacks_input(index))?, Value::Absent))
    }

    #[inline(never)]
    pub fn array(&mut self, index: usize) -> Result<Array> {
        self.value(index)?.into_array()
    }

    pub fn resource(&mut self, index: usize) -> Result<Resource> {
        self.value(index)?.into_resource()
    }

    #[inline(never)]
    pub fn into_inputs(self) -> Result<Inputs> {
        let array = |value| if let Value::Absent = value { Ok(None) } else { Value::into_array(value).map(Some) };
        self.0.into_iter().map(array).collect::<Result<_>>().map(Inputs)
    }
}

fn lacks_input(index: usize) -> Error {
    Error::new(format!("it lacks input {index}"))
}

/// A function as it is planned for one of its callers.
#[derive(Clone, Copy, Debug)]
pub struct Callee(pub(super) usize);

/// What the run offers to a general kernel.
pub trait Context {
    /// Results that nothing needs are [`Value::Absent`].
    fn call(&mut self, callee: Callee, arguments: Vec<Value>) -> Result<Vec<Value>>;
    /// To be called for each turn of a loop. Fails once the run is stopped, or has had too many.
    fn count_iteration(&mut self) -> Result<()>;
    /// The state of this name, which `make` makes when a run first asks for it.
    fn resource(&mut self, name: &str, make: &dyn Fn() -> Resource) -> Resource;
    /// A new seed each time, in a sequence that is the same in every run.
    fn seed(&mut self) -> u64;
}

/// The name for [`Context::resource`] of a variable or a table. Several nodes may stand for one.
pub fn state_name(analysis: &Analysis, node: Node<'_>) -> String {
    let shared = node.attr_text("shared_name").filter(|name| !name.is_empty());
    match (analysis.variables().get(node.key()), shared) {
        (Some(variable), _) => format!("{:?}", variable.node),
        (None, Some(name)) => format!("shared as {name}"),
        (None, None) => format!("{:?}", node.key()),
    }
}

/// A node that is being planned. Attributes that the file leaves out have their op's default.
pub struct Site<'a> {
    pub analysis: &'a Analysis,
    pub node: Node<'a>,
    /// The functions that the node runs, each with the attribute that names it, in the order of those attributes.
    pub callees: Vec<(Option<&'a str>, Callee)>,
    /// The outputs that the run needs, in order. A kernel may leave out those after the last.
    pub needed: Vec<usize>,
}

impl Site<'_> {
    pub fn callee(&self, attr: &str) -> Result<Callee> {
        let found = self.callees.iter().find(|callee| callee.0 == Some(attr));
        found.map(|callee| callee.1).ok_or_else(|| Error::new(format!("its function {attr} is not in the file")))
    }

    #[inline(never)]
    pub fn has(&self, attr: &str) -> bool {
        self.node.attr(attr).is_some()
    }

    /// Whether a flag is set that only some of a row's ops have.
    #[inline(never)]
    pub fn is_set(&self, attr: &str) -> bool {
        self.node.attr_bool(attr) == Some(true)
    }

    #[inline(never)]
    pub fn flag(&self, attr: &str) -> Result<bool> {
        required(attr, self.node.attr_bool(attr))
    }

    #[inline(never)]
    pub fn int(&self, attr: &str) -> Result<i64> {
        required(attr, self.node.attr_int(attr))
    }

    /// An integer from 0 to 2³¹, so that sums and small products of sizes do not overflow.
    #[inline(never)]
    pub fn size(&self, attr: &str) -> Result<usize> {
        required(attr, small_size(self.int(attr)?))
    }

    #[inline(never)]
    pub fn float(&self, attr: &str) -> Result<f32> {
        let value = self.node.attr(attr).and_then(|attr| attr.value);
        required(attr, if let Some(Attr::F(number)) = value { Some(number) } else { None })
    }

    #[inline(never)]
    pub fn text(&self, attr: &str) -> Result<String> {
        required(attr, self.node.attr_text(attr))
    }

    #[inline(never)]
    pub fn bytes(&self, attr: &str) -> Result<bytes::Bytes> {
        let value = self.node.attr(attr).and_then(|attr| attr.value);
        required(attr, if let Some(Attr::S(bytes)) = value { Some(bytes) } else { None })
    }

    #[inline(never)]
    pub fn dtype(&self, attr: &str) -> Result<DType> {
        required(attr, self.node.attr_dtype(attr))
    }

    #[inline(never)]
    pub fn shape(&self, attr: &str) -> Result<Shape> {
        required(attr, self.node.attr_shape(attr))
    }

    #[inline(never)]
    pub fn list(&self, attr: &str) -> Result<AttrList> {
        required(attr, self.node.attr_list(attr))
    }

    /// As [`Site::size`], for a list.
    #[inline(never)]
    pub fn sizes(&self, attr: &str) -> Result<Vec<usize>> {
        required(attr, self.list(attr)?.i.into_iter().map(small_size).collect())
    }

    pub fn dtypes(&self, attr: &str) -> Result<Vec<DType>> {
        required(attr, self.list(attr)?.r#type.into_iter().map(DType::from_code).collect())
    }

    /// What a text attribute stands for. Any other text is a setting that is not supported.
    pub fn choice<T: Copy>(&self, attr: &str, choices: &[(&str, T)]) -> Result<T> {
        let text = self.text(attr)?;
        match choices.iter().find(|choice| choice.0 == text) {
            Some(choice) => Ok(choice.1),
            None => unsupported(format_args!("{attr} = {text}")),
        }
    }

    #[inline(never)]
    pub fn output_dtype(&self, port: usize) -> Result<DType> {
        self.node.output(port).dtype().ok_or_else(|| Error::new(format!("the dtype of output {port} is not stated")))
    }
}

fn small_size(number: i64) -> Option<usize> {
    usize::try_from(i32::try_from(number).ok()?).ok()
}

fn required<T>(attr: &str, value: Option<T>) -> Result<T> {
    #[inline(never)]
    fn invalid(attr: &str) -> Error {
        Error::damaged(format!("its attribute {attr} is missing or invalid"))
    }
    value.ok_or_else(|| invalid(attr))
}
