//! Calls, branches and loops, which are the same in every dialect but for the names of their attributes.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Callee, Kernel, Operands, Site, general};
use crate::run::value::Value;
use crate::tensor::DType;

pub fn call(site: &Site<'_>) -> Result<Kernel> {
    let [(_, callee)] = site.callees[..] else {
        return Err(Error::new("its function is not in the file"));
    };
    general(move |run, inputs| run.call(callee, arguments(inputs, 0)?))
}

pub fn branch(then: Callee, otherwise: Callee) -> Result<Kernel> {
    general(move |run, mut inputs| {
        let callee = if is_true(&inputs.array(0)?)? { then } else { otherwise };
        run.call(callee, arguments(inputs, 1)?)
    })
}

/// An index that is out of range takes the last branch.
pub fn case(branches: Vec<Callee>) -> Result<Kernel> {
    let last = *branches.last().ok_or_else(|| Error::new("its branches are not in the file"))?;
    general(move |run, mut inputs| {
        let chosen = usize::try_from(inputs.array(0)?.integer()?).ok().and_then(|index| branches.get(index));
        run.call(chosen.copied().unwrap_or(last), arguments(inputs, 1)?)
    })
}

pub fn while_loop(condition: Callee, body: Callee) -> Result<Kernel> {
    general(move |run, inputs| {
        let mut state = arguments(inputs, 0)?;
        while is_true(&Operands(run.call(condition, state.clone())?).array(0)?)? {
            run.count_iteration()?;
            state = run.call(body, state)?;
        }
        Ok(state)
    })
}

/// A function gets the value of a TensorFlow 1 variable, and not the variable.
fn arguments(inputs: Operands, skipped: usize) -> Result<Vec<Value>> {
    let argument =
        |value| if let Value::Reference(variable) = value { variable.read().map(Value::Array) } else { Ok(value) };
    inputs.0.into_iter().skip(skipped).map(argument).collect()
}

/// A scalar is true unless it is zero or empty. Any other tensor is true unless it has no elements, but for the
/// single bool that TFLite wraps in a vector.
fn is_true(condition: &Array) -> Result<bool> {
    match (condition.dims(), condition.dtype()) {
        ([], DType::String) => Ok(!condition.string()?.is_empty()),
        ([], _) | ([1], DType::Bool) => condition.flag(),
        _ => Ok(condition.count() > 0),
    }
}
