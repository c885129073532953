//! Variables. Each run starts from the stored values, and what it writes stays in memory.

use super::indexing::{masks, require_checked_indices, selection};
use super::random::BLOCKS_FOR_EACH;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, general, row, state_name, with_state};
use crate::run::kernels::binary::{self, Binary};
use crate::run::kernels::gather::{self, Places};
use crate::run::value::{Resource, Value, Variable};

pub const ROWS: &[Row] = &[
    row("VarHandleOp", |site| variable(site, Value::Resource)),
    row("Variable VariableV2", |site| variable(site, Value::Reference)),
    row("VarIsInitializedOp IsVariableInitialized", |_| {
        with_state(Box::new(|it: &mut Variable, _| Ok(vec![Array::of_flags(&[], [it.0.is_ok()])?])))
    }),
    row("ReadVariableOp", |_| read(|value, _| Ok(value))),
    row("VariableShape", |site| {
        let dtype = site.dtype("out_type")?;
        read(move |value, _| Array::of_sizes(dtype, value.dims()))
    }),
    row("ResourceGather", |site| {
        let batch_dims = site.int("batch_dims")?;
        read(move |value, inputs| gather::gather(&value, inputs.get(1)?, batch_dims, batch_dims))
    }),
    row("ResourceGatherNd", |_| read(|value, inputs| gather::gather_nd(&value, inputs.get(1)?))),
    row("Assign AssignVariableOp", |_| write(|_, mut inputs| inputs.take(1))),
    row("AssignAdd AssignAddVariableOp", |_| write(|old, mut inputs| binary::ADD.apply(old?, inputs.take(1)?))),
    row("AssignSub AssignSubVariableOp", |_| write(|old, mut inputs| binary::SUBTRACT.apply(old?, inputs.take(1)?))),
    row("ScatterUpdate ResourceScatterUpdate", |site| scatter(site, Places::of_rows, None)),
    row("ScatterAdd ResourceScatterAdd", |site| scatter(site, Places::of_rows, Some(binary::ADD))),
    row("ScatterSub ResourceScatterSub", |site| scatter(site, Places::of_rows, Some(binary::SUBTRACT))),
    row("ScatterNdUpdate ResourceScatterNdUpdate", |site| scatter(site, Places::of_positions, None)),
    row("ScatterNdAdd ResourceScatterNdAdd", |site| scatter(site, Places::of_positions, Some(binary::ADD))),
    row("StridedSliceAssign ResourceStridedSliceAssign", |site| {
        let masks = masks(site)?;
        write(move |old, mut inputs| {
            inputs.0[0] = Some(old?);
            selection(&inputs, masks)?.write(inputs.take(0)?, inputs.take(4)?)
        })
    }),
    row("RngReadAndSkip", |_| with_state(Box::new(advance_generator))),
];

/// One with no stored value is no obstacle, since the graph may assign it before reading it.
fn variable(site: &Site<'_>, handle: fn(Resource) -> Value) -> Result<Kernel> {
    let (variable, name) = (site.analysis.variables().get(site.node.key()), state_name(site.analysis, site.node));
    let stored = variable.map(|variable| variable.value(site.analysis.model()).tensor);
    let initial = match stored.unwrap_or_else(|| Err(Error::missing("no value is stored"))) {
        Ok(tensor) => Ok(Array::load(&tensor.values()?)?),
        Err(error) => Err(error.about(site.node.name())),
    };
    general(move |run, _| Ok(vec![handle(run.resource(&name, &|| Resource::new(Variable(initial.clone()))))]))
}

fn read(compute: impl Fn(Array, Inputs) -> Result<Array> + Send + Sync + 'static) -> Result<Kernel> {
    with_state(Box::new(move |it: &mut Variable, inputs| Ok(vec![compute(it.0.clone()?, inputs)?])))
}

/// Sets the variable at the first input to a function of its value and the inputs, and gives a reference to it.
fn write(change: impl Fn(Result<Array>, Inputs) -> Result<Array> + Send + Sync + 'static) -> Result<Kernel> {
    type Write = Box<dyn Fn(Result<Array>, Inputs) -> Result<Array> + Send + Sync>;
    #[inline(never)]
    fn boxed(change: Write) -> Result<Kernel> {
        general(move |_, mut inputs| {
            let (resource, inputs) = (inputs.resource(0)?, inputs.into_inputs()?);
            resource.with(|variable: &mut Variable| {
                // Taking the value out lets the change reuse its buffer.
                let old =
                    std::mem::replace(&mut variable.0, Err(Error::new("an earlier write to the variable failed")));
                change(old, inputs).map(|new| variable.0 = Ok(new))
            })?;
            Ok(vec![Value::Reference(resource)])
        })
    }
    boxed(Box::new(change))
}

fn scatter(
    site: &Site<'_>,
    places: fn(&[usize], &Array) -> Result<Places>,
    function: Option<Binary>,
) -> Result<Kernel> {
    require_checked_indices(site)?;
    write(move |old, mut inputs| {
        let old = old?;
        places(old.dims(), inputs.get(1)?)?.write(old, inputs.take(2)?, function)
    })
}

/// A generator's variable holds the two halves of a counter, and a key. The op gives them as they were.
fn advance_generator(variable: &mut Variable, inputs: Inputs) -> Result<Vec<Array>> {
    let (before, skipped) = (variable.0.clone()?, inputs.integer(2)? as u64);
    let &[low, high, key] = before.slice::<i64>()? else {
        return Err(Error::unsupported("a generator other than Philox is not supported"));
    };
    let counter =
        (u128::from(high as u64) << 64 | u128::from(low as u64)).wrapping_add(u128::from(skipped) * BLOCKS_FOR_EACH);
    variable.0 = Ok(Array::vector(vec![counter as i64, (counter >> 64) as i64, key])?);
    Ok(vec![before])
}
