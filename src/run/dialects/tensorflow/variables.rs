//! Variables. Each run starts from the stored values, and what it writes stays in memory.

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Kernel, Operands, Row, Site, general, row};
use crate::run::kernels::binary;
use crate::run::value::{Resource, Value, Variable};

pub const ROWS: &[Row] = &[
    row("VarHandleOp", |site| variable(site, Value::Resource)),
    row("Variable VariableV2", |site| variable(site, Value::Reference)),
    row("ReadVariableOp", |_| general(|_, mut inputs| Ok(vec![inputs.resource(0)?.read()?.into()]))),
    row("VarIsInitializedOp IsVariableInitialized", |_| {
        general(|_, mut inputs| Ok(vec![Array::of_flags(&[], [inputs.resource(0)?.read().is_ok()])?.into()]))
    }),
    row("VariableShape", |site| {
        let dtype = site.dtype("out_type")?;
        general(move |_, mut inputs| Ok(vec![Array::of_sizes(dtype, inputs.resource(0)?.read()?.dims())?.into()]))
    }),
    row("Assign AssignVariableOp", |_| general(|_, inputs| update(inputs, |_, mut new| last(&mut new)))),
    row("AssignAdd AssignAddVariableOp", |_| {
        general(|_, inputs| update(inputs, |old, mut new| binary::ADD.apply(old?, last(&mut new)?)))
    }),
    row("AssignSub AssignSubVariableOp", |_| {
        general(|_, inputs| update(inputs, |old, mut new| binary::SUBTRACT.apply(old?, last(&mut new)?)))
    }),
];

/// One with no stored value is no obstacle, since the graph may assign it before reading it.
fn variable(site: &Site<'_>, handle: fn(Resource) -> Value) -> Result<Kernel> {
    let variable = site.analysis.variables().get(site.node.key());
    let name = format!("variable {:?}", variable.map_or(site.node.key(), |variable| variable.node));
    let stored = variable.map(|variable| variable.value(site.analysis.model()).tensor);
    let initial = match stored.unwrap_or_else(|| Err(Error::missing("no value is stored"))) {
        Ok(tensor) => Ok(Array::load(&tensor.values()?)?),
        Err(error) => Err(error.about(site.node.name())),
    };
    general(move |run, _| Ok(vec![handle(run.resource(&name, &|| Resource::new(Variable(initial.clone()))))]))
}

fn last(arrays: &mut Vec<Array>) -> Result<Array> {
    arrays.pop().ok_or_else(|| Error::new("it lacks the value to assign"))
}

/// Sets the variable at the first input to a function of its value and the other inputs, and gives a reference to it.
pub fn update(
    mut inputs: Operands,
    change: impl FnOnce(Result<Array>, Vec<Array>) -> Result<Array>,
) -> Result<Vec<Value>> {
    let resource = inputs.resource(0)?;
    let others = inputs.into_inputs()?.rest();
    resource.with(|variable: &mut Variable| {
        // Taking the value out lets the change reuse its buffer.
        let old = std::mem::replace(&mut variable.0, Err(Error::new("an earlier write to the variable failed")));
        variable.0 = Ok(change(old, others)?);
        Ok(())
    })?;
    Ok(vec![Value::Reference(resource)])
}
