//! Following frozen variables through a graph, and changing each node that wanted a handle or a reference into one
//! that takes the value.
//!
//! The nodes are visited in execution order, and each output that carries a variable is noted. In
//! `w → Switch → ReadVariableOp`, `w` is now a float constant. The `Switch` gets `T = float` and carries it on, and the
//! read becomes an `Identity`, whose output is an ordinary tensor. A call, a branch or a loop gets copies of its
//! functions, which are retyped in the same way, so this file and `functions.rs` call each other.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;

use super::functions::Copies;
use crate::error::{Error, Hint, Result};
use crate::format::budget::Budget;
use crate::model::{Model, NodeId};
use crate::ops::{Trait, names};
use crate::proto::{Attr, AttrValue, TensorProto, TensorShapeProto};
use crate::rewrite::draft::{Draft, Link, LinkKind, OUTPUT_SHAPES};
use crate::rewrite::library::Function;
use crate::tensor::DType;

/// Ops that hand a variable on, and need only another dtype to hand on its value.
const ROUTES: [Trait; 6] =
    [Trait::ForwardsAnyType, Trait::Switch, Trait::Merge, Trait::Enter, Trait::Exit, Trait::NextIteration];

/// A tensor that was a handle or a reference, and is now a variable's value.
#[derive(Clone, Copy)]
pub struct Frozen<'a> {
    pub variable: &'a str,
    pub dtype: DType,
    pub was_reference: bool,
}

/// One entry for each input, or each output, of a node or function.
pub type Slots<'a> = Vec<Slot<'a>>;
pub type Slot<'a> = Option<Frozen<'a>>;

/// The outputs of each node that has a frozen one.
pub type FrozenOutputs<'a> = HashMap<NodeId, Slots<'a>>;

pub struct Retyper<'a> {
    pub(super) model: &'a Model,
    pub(super) budget: Budget,
    pub(super) copies: Copies<'a>,
    pub(super) depth: usize,
    pub functions: BTreeMap<Rc<str>, Function<'a>>,
}

pub fn dtypes(slots: &[Slot<'_>]) -> Vec<Option<DType>> {
    slots.iter().map(|slot| slot.map(|frozen| frozen.dtype)).collect()
}

pub fn carried<'a>(frozen: &FrozenOutputs<'a>, link: Link<'_>) -> Option<Frozen<'a>> {
    let (id, port) = link.tensor()?;
    *frozen.get(&id)?.get(port)?
}

/// Names the node, and says why it stands in the way.
pub fn refusal(draft: &Draft<'_>, id: NodeId, reason: &str) -> Error {
    let place = match draft.graph.name() {
        "" => String::new(),
        function => format!(" in function {function}"),
    };
    Error::unsupported(format!("cannot freeze: {} ({}){place} {reason}", draft.name(id), draft.op(id)))
        .advise("Choose outputs that do not need it.")
        .hint(Hint::CutAtInputs)
}

impl<'a> Retyper<'a> {
    pub fn new(model: &'a Model, budget: Budget) -> Self {
        Self { model, budget, copies: Copies::new(), depth: 0, functions: BTreeMap::new() }
    }

    /// `frozen` starts as the variables or arguments, and ends as every tensor that carries one of them.
    pub fn retype(&mut self, draft: &mut Draft<'a>, frozen: &mut FrozenOutputs<'a>) -> Result<()> {
        let inputs_of = |draft: &Draft<'a>, frozen: &FrozenOutputs<'a>, id| -> Slots<'a> {
            draft.inputs(id).map(|link| carried(frozen, link)).collect()
        };
        let mut merges = Vec::new();
        for id in draft.sorted() {
            if draft.is(id, Trait::Merge) {
                merges.push(id);
            }
            let first = draft.inputs(id).find_map(|link| carried(frozen, link));
            if let Some(first) = first {
                let inputs = inputs_of(draft, frozen, id);
                let outputs = match first.was_reference {
                    true => take_for_reference(draft, id, first, &inputs)?,
                    false => self.take_for_handle(draft, id, first, &inputs)?,
                };
                if outputs.iter().any(Option::is_some) {
                    frozen.insert(id, outputs);
                }
            }
        }
        // What comes back around a loop is known only now.
        for id in merges {
            let inputs = inputs_of(draft, frozen, id);
            let has_handle = inputs.iter().flatten().any(|input| !input.was_reference);
            let is_mixed = has_handle && dtypes(&inputs).windows(2).any(|pair| pair[0] != pair[1]);
            let needs_references = names::without_references(draft.op(id)).is_some();
            if is_mixed || (needs_references && inputs.iter().any(Option::is_some)) {
                return Err(refusal(draft, id, "chooses between a variable and something of another type"));
            }
        }
        Ok(())
    }

    fn take_for_handle(
        &mut self,
        draft: &mut Draft<'a>,
        id: NodeId,
        first: Frozen<'a>,
        inputs: &[Slot<'a>],
    ) -> Result<Slots<'a>> {
        let op = draft.op(id).to_owned();
        let outputs = match &*op {
            _ if draft.is(id, Trait::InspectsVariable) => return convert_read(draft, id, first).map(|()| Vec::new()),
            _ if draft.is(id, Trait::TestsInitialization) => return Ok(make_true(draft, id, first)),
            _ if ROUTES.iter().any(|&route| draft.is(id, route)) => {
                draft.set_dtype(id, "T", first.dtype);
                routed(draft, id, first)
            }
            _ if draft.is(id, Trait::IdentityN) => {
                retype_list(draft, id, "T", inputs);
                inputs.to_vec()
            }
            op if draft.is(id, Trait::Call) || self.model.function(op).is_some() => {
                self.retype_call(draft, id, inputs)?
            }
            _ if draft.is(id, Trait::Branch) => self.retype_call(draft, id, &inputs[1..])?,
            _ if draft.is(id, Trait::Loop) => self.retype_loop(draft, id, inputs)?,
            _ => return Err(cannot_take(draft, id, first)),
        };
        draft.remove_attr(id, "_read_only_resource_inputs");
        if outputs.iter().any(Option::is_some) {
            draft.edit(id).retyped = true;
            [OUTPUT_SHAPES, "_handle_dtypes", "_handle_shapes"]
                .into_iter()
                .for_each(|attr| draft.remove_attr(id, attr));
            forget_shapes(draft, id, &outputs);
        }
        Ok(outputs)
    }
}

fn take_for_reference<'a>(
    draft: &mut Draft<'a>,
    id: NodeId,
    first: Frozen<'a>,
    inputs: &[Slot<'a>],
) -> Result<Slots<'a>> {
    let op = draft.op(id).to_owned();
    if let Some(handle) = inputs.iter().flatten().find(|input| !input.was_reference) {
        return Err(cannot_take(draft, id, *handle));
    }
    if let Some(plain) = names::without_references(&op) {
        draft.edit(id).op = Some(plain.into());
        return Ok(routed(draft, id, first));
    }
    if draft.is(id, Trait::TestsInitialization) {
        return Ok(make_true(draft, id, first));
    }
    let Some(node) = draft.origin(id).filter(|node| node.op() == op) else { return Ok(Vec::new()) };
    let wants_reference =
        node.input_args().into_iter().zip(inputs).find_map(|((argument, _), input)| input.filter(|_| argument.is_ref));
    match wants_reference.or(node.op_def().is_none().then_some(first)) {
        Some(variable) => Err(cannot_take(draft, id, variable)),
        None => Ok(Vec::new()),
    }
}

/// The outputs of a node that routes a variable.
fn routed<'a>(draft: &Draft<'_>, id: NodeId, variable: Frozen<'a>) -> Slots<'a> {
    vec![Some(variable); if draft.is(id, Trait::Switch) { 2 } else { 1 }]
}

fn cannot_take(draft: &Draft<'_>, id: NodeId, Frozen { variable, .. }: Frozen<'_>) -> Error {
    let writes = draft.is(id, Trait::WritesVariable);
    let reason = match draft.origin(id).and_then(|node| node.op_def()) {
        _ if writes => format!("writes to the variable {variable}, and dropping the write could change the results"),
        None => format!("is an unknown op, which may write to the variable {variable}"),
        Some(_) => format!("needs {variable} to be a variable, and has no form that takes a constant"),
    };
    let mut error = refusal(draft, id, &reason);
    error.hints.splice(..0, writes.then_some(Hint::Optimize));
    error
}

fn convert_read(draft: &mut Draft<'_>, id: NodeId, frozen: Frozen<'_>) -> Result<()> {
    let stored = |name| draft.attr(id, name).and_then(|attr| attr.value);
    let (index_type, out_type) = (stored("Tindices"), stored("out_type"));
    let batch_dims = draft.attr(id, "batch_dims").and_then(|attr| attr.int()).unwrap_or(0);
    let read_as = draft.attr(id, "dtype").and_then(|attr| DType::from_code(attr.type_code()?));
    if let Some(read_as) = read_as.filter(|&dtype| dtype != frozen.dtype) {
        return Err(refusal(draft, id, &format!("reads {} as {read_as}, but it is {}", frozen.variable, frozen.dtype)));
    }
    let (op, value_type) = names::for_constant(draft.op(id)).ok_or_else(|| cannot_take(draft, id, frozen))?;
    draft.replace_op(id, op);
    draft.set_dtype(id, value_type, frozen.dtype);
    for (name, value) in [("Tindices", index_type), ("out_type", out_type)] {
        value.into_iter().for_each(|value| draft.set_attr(id, name, value));
    }
    if op == names::GATHER {
        add_axis(draft, id, batch_dims);
    }
    Ok(())
}

fn add_axis(draft: &mut Draft<'_>, gather: NodeId, batch_dims: i64) {
    // Inside a TensorFlow 1 loop, a constant has to wait for something in the loop to be part of it.
    let indices = draft.inputs(gather).nth(1).and_then(Link::source);
    let in_loops = draft.origin(gather).is_some_and(|node| node.graph().has(Trait::Enter));
    let anchor = indices.filter(|_| in_loops).map(|indices| Link::new(indices, LinkKind::Control));
    let axis = draft.add(&format!("{}/axis", draft.name(gather)), names::CONST, anchor);
    set_scalar(draft, axis, DType::Int32, TensorProto { int_val: vec![batch_dims as i32], ..Default::default() });
    draft.add_link(gather, Link::data(axis, 0));
    draft.set_dtype(gather, "Taxis", DType::Int32);
    // TensorFlow before 1.14 rejects the attribute.
    if batch_dims != 0 {
        draft.set_attr(gather, "batch_dims", Attr::I(batch_dims));
    }
}

/// A constant is always initialised. It still waits for the variable, so that it stays in its branch or loop.
fn make_true<'a>(draft: &mut Draft<'a>, id: NodeId, frozen: Frozen<'a>) -> Slots<'a> {
    let mut links = draft.links(id).to_vec();
    for link in links.iter_mut().filter(|link| link.is_data()) {
        let variable = draft.add_identity(&format!("{}/variable", draft.name(id)), *link, frozen.dtype);
        *link = Link::new(variable, LinkKind::Control);
    }
    draft.replace_op(id, names::CONST);
    draft.set_links(id, links);
    set_scalar(draft, id, DType::Bool, TensorProto { bool_val: vec![true], ..Default::default() });
    Vec::new()
}

fn set_scalar(draft: &mut Draft<'_>, id: NodeId, dtype: DType, value: TensorProto) {
    draft.set_dtype(id, "dtype", dtype);
    let tensor_shape = Some(TensorShapeProto::default());
    draft.set_attr(id, "value", Attr::Tensor(TensorProto { dtype: dtype.code(), tensor_shape, ..value }));
}

/// Sets the frozen entries of an attribute that lists types.
pub fn retype_list(draft: &mut Draft<'_>, id: NodeId, attr: &str, slots: &[Slot<'_>]) {
    let Some(mut list) = draft.attr(id, attr).and_then(AttrValue::into_list) else { return };
    for (code, slot) in list.r#type.iter_mut().zip(slots) {
        *code = slot.map_or(*code, |frozen| frozen.dtype.code());
    }
    draft.set_attr(id, attr, Attr::List(list));
}

/// A loop or branch states the shapes of its outputs, and that of a handle was a scalar.
fn forget_shapes(draft: &mut Draft<'_>, id: NodeId, outputs: &[Slot<'_>]) {
    let Some(mut list) = draft.attr(id, "output_shapes").and_then(AttrValue::into_list) else { return };
    for (shape, _) in list.shape.iter_mut().zip(outputs).filter(|(_, output)| output.is_some()) {
        *shape = TensorShapeProto { dim: Vec::new(), unknown_rank: true };
    }
    draft.set_attr(id, "output_shapes", Attr::List(list));
}
