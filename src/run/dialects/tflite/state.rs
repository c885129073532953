//! Subgraphs, variables, tables, and the tensors that no operator computes.

use super::borrowed::{like, like_with};
use super::levels::output_levels;
use crate::error::{Error, Result};
use crate::proto::Attr;
use crate::run::array::Array;
use crate::run::dialects::control;
use crate::run::kernel::{Kernel, Row, Site, general, one, row, unsupported};
use crate::run::kernels::generate;
use crate::run::value::{Resource, Value, Variable};

pub const ROWS: &[Row] = &[
    row("IF", |site| control::branch(site.callee("then_subgraph_index")?, site.callee("else_subgraph_index")?)),
    row("WHILE", |site| control::while_loop(site.callee("cond_subgraph_index")?, site.callee("body_subgraph_index")?)),
    row("STABLEHLO_COMPOSITE", control::call),
    row("CALL_ONCE", call_once),
    row("STATE", zeros),
    row("TENSOR", |site| match site.node.output(0).stored_shape().sizes() {
        Some(sizes) if sizes.contains(&0) => zeros(site),
        _ => unsupported("a tensor that nothing gives a value"),
    }),
    row("VAR_HANDLE", |site| {
        let name = format!("variable {:?}", ["container", "shared_name"].map(|name| site.node.attr_text(name)));
        let unset = || Resource::new(Variable(Err(Error::missing("nothing in the model sets its variable"))));
        general(move |run, _| Ok(vec![Value::Resource(run.resource(&name, &unset))]))
    }),
    row("READ_VARIABLE", |site| like(site, "ReadVariableOp")),
    row("ASSIGN_VARIABLE", |site| like(site, "AssignVariableOp")),
    row("HASHTABLE", |site| {
        let name = Attr::S(format!("table {}", site.int("table_id")?).into());
        like_with(site, "HashTableV2", vec![("shared_name", name)])
    }),
    row("HASHTABLE_IMPORT", |site| like(site, "LookupTableImportV2")),
    row("HASHTABLE_FIND", |site| like(site, "LookupTableFindV2")),
    row("HASHTABLE_SIZE", table_size),
];

fn call_once(site: &Site<'_>) -> Result<Kernel> {
    let (callee, name) = (site.callee("init_subgraph_index")?, format!("called {:?}", site.node.key()));
    general(move |run, _| {
        let called = run.resource(&name, &|| Resource::new(false));
        match called.with(|called: &mut bool| Ok(std::mem::replace(called, true)))? {
            true => Ok(Vec::new()),
            false => run.call(callee, Vec::new()),
        }
    })
}

/// A size that the file leaves open is the batch, and the operator stretches its state to that.
fn zeros(site: &Site<'_>) -> Result<Kernel> {
    let (dtype, shape) = (site.output_dtype(0)?, site.node.output(0).stored_shape());
    let dims: Vec<_> =
        shape.dims().unwrap_or_default().iter().map(|&size| usize::try_from(size).unwrap_or(1)).collect();
    match output_levels(site)? {
        Some(levels) => one(move |_| generate::fill(&dims, Array::scalar(levels.zero)?.cast(dtype)?)),
        None => one(move |_| Array::zeros(dtype, &dims)),
    }
}

/// TFLite gives it as a vector.
fn table_size(site: &Site<'_>) -> Result<Kernel> {
    let Kernel::General(size) = like(site, "LookupTableSizeV2")? else { return unsupported("the op") };
    general(move |run, inputs| {
        size(run, inputs)?.into_iter().map(|size| Ok(size.into_array()?.reshaped(&[1])?.into())).collect()
    })
}
