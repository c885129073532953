//! Ops that run functions, pass values on, or check them.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::dialects::control;
use crate::run::kernel::{Kernel, Row, Site, general, many, one, row};
use crate::tensor::Element;

/// How many values of each tensor a failed assertion shows.
const SHOWN_VALUES: usize = 6;

pub const ROWS: &[Row] = &[
    row("PartitionedCall StatefulPartitionedCall", control::call),
    row("If StatelessIf", |site| control::branch(site.callee("then_branch")?, site.callee("else_branch")?)),
    row("Case StatelessCase", case),
    row("While StatelessWhile", |site| control::while_loop(site.callee("cond")?, site.callee("body")?)),
    row("Identity RefIdentity IdentityN StopGradient PreventGradient PlaceholderWithDefault", forward),
    row("Snapshot LoopCond GuaranteeConst DeepCopy DebugGradientIdentity DebugIdentityV2 Print", forward_first),
    row("NoOp ControlTrigger PrintV2", |_| general(|_, _| Ok(Vec::new()))),
    row("Assert", |_| many(|mut inputs| assert(&inputs.take(0)?, &inputs.rest()))),
    row("CheckNumerics CheckNumericsV2", |site| {
        let message = site.text("message")?;
        one(move |mut inputs| check_numerics(inputs.take(0)?, &message))
    }),
    row("EnsureShape", |site| {
        let shape = site.shape("shape")?;
        one(move |mut inputs| match inputs.take(0)? {
            array if array.shape().refines(&shape) => Ok(array),
            array => Err(Error::new(format!("expected the shape {shape}, but got {array}"))),
        })
    }),
];

fn forward(_: &Site<'_>) -> Result<Kernel> {
    Ok(Kernel::Forward)
}

fn forward_first(_: &Site<'_>) -> Result<Kernel> {
    one(|mut inputs| inputs.take(0))
}

fn case(site: &Site<'_>) -> Result<Kernel> {
    if site.list("branches")?.func.len() != site.callees.len() {
        return Err(Error::new("one of its branches is not in the file"));
    }
    control::case(site.callees.iter().map(|callee| callee.1).collect())
}

fn assert(condition: &Array, data: &[Array]) -> Result<Vec<Array>> {
    if condition.flag()? {
        return Ok(Vec::new());
    }
    let shown = |element| match element {
        Element::String(text) => String::from_utf8_lossy(&text).into_owned(),
        number => number.to_string(),
    };
    let mut words = Vec::new();
    for array in data {
        words.extend(array.values()?.iter().take(SHOWN_VALUES).map(shown));
    }
    Err(Error::new(format!("the model's own assertion failed: {}", words.join(" "))))
}

fn check_numerics(array: Array, message: &str) -> Result<Array> {
    let found = array.to::<f64>()?.iter().copied().find(|value| !value.is_finite());
    match found {
        Some(value) => Err(Error::new(format!("the model's own check found {}: {message}", Element::Double(value)))),
        None => Ok(array),
    }
}
