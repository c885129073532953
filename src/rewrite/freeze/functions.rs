//! Taking frozen variables into functions. Each function is copied once for each way in which it is called, under a
//! new name, so that the frozen graph and the original can be loaded side by side.

use std::rc::Rc;

use hashbrown::HashMap;
use prost::encoding::int32;

use super::retype::{FrozenOutputs, Retyper, Slot, Slots, carried, dtypes, refusal, retype_list};
use crate::error::Result;
use crate::model::{Callee, Graph, GraphId, NodeId};
use crate::proto::numbers::{
    FUNCTION_ARG_ATTR, FUNCTION_ATTR, FUNCTION_RESOURCE_ARG_ID, FUNCTION_RET, FUNCTION_SIGNATURE, LIST_FUNC,
    LIST_SHAPE, VALUE_FUNC, VALUE_LIST,
};
use crate::proto::{ArgDef, wire};
use crate::rewrite::draft::{Draft, Link};
use crate::rewrite::library::{Function, frame_of};
use crate::rewrite::limits::{MAX_CALL_DEPTH, pay_for_copy};
use crate::rewrite::numbering::Numbering;
use crate::rewrite::patch::{self, KEY, VALUE};
use crate::tensor::DType;

const NAME: u32 = 1;
const INPUT_ARG: u32 = 2;
const OUTPUT_ARG: u32 = 3;
const ARG_TYPE: u32 = 3;
const ARG_HANDLE_DATA: u32 = 7;
const ARG_FULL_TYPE: u32 = 17;
const UNKNOWN_RANK: &[u8] = b"\x18\x01";

/// The name and results of the copy of a function, by the dtypes of its frozen arguments.
pub type Copies<'a> = HashMap<(GraphId, Vec<Option<DType>>), (Rc<str>, Slots<'a>)>;

impl<'a> Retyper<'a> {
    /// For a call, or for a choice between branches. Returns the node's outputs.
    pub(super) fn retype_call(
        &mut self,
        draft: &mut Draft<'a>,
        id: NodeId,
        arguments: &[Slot<'a>],
    ) -> Result<Slots<'a>> {
        let mut results = self.call_copies(draft, id, arguments)?.into_iter().map(|(_, results)| results);
        let outputs = results.next().unwrap_or_default();
        if results.any(|other| dtypes(&other) != dtypes(&outputs)) {
            return Err(refusal(draft, id, "returns a variable from one branch and something else from another"));
        }
        retype_list(draft, id, "Tin", arguments);
        retype_list(draft, id, "Tout", &outputs);
        Ok(outputs)
    }

    pub(super) fn retype_loop(&mut self, draft: &mut Draft<'a>, id: NodeId, inputs: &[Slot<'a>]) -> Result<Slots<'a>> {
        let copies = self.call_copies(draft, id, inputs)?;
        if copies.iter().any(|(attr, results)| attr.as_deref() == Some("body") && dtypes(results) != dtypes(inputs)) {
            return Err(refusal(draft, id, "replaces a variable by something else from one turn to the next"));
        }
        retype_list(draft, id, "T", inputs);
        Ok(inputs.to_vec())
    }

    /// Makes the node call copies of its functions. Returns the attribute that names each, and its results.
    fn call_copies(
        &mut self,
        draft: &mut Draft<'a>,
        id: NodeId,
        arguments: &[Slot<'a>],
    ) -> Result<Vec<(Option<String>, Slots<'a>)>> {
        let Some(node) = draft.origin(id) else { return Ok(Vec::new()) };
        let (mut names, mut results) = (HashMap::new(), Vec::new());
        for Callee { attr, name, graph: function } in self.model.callees(node) {
            let function =
                function.ok_or_else(|| refusal(draft, id, &format!("calls {name}, which the model lacks")))?;
            if let Some(obstacle) = self.obstacle(function, arguments) {
                return Err(refusal(draft, id, &format!("passes a variable to {name}, {obstacle}")));
            }
            let (copy, copy_results) = self.copy(function, arguments)?;
            let returns_handle = node.ports().iter().any(|port| port.dtype == Some(DType::Resource));
            if returns_handle && !self.functions.contains_key(&copy) {
                return Err(refusal(draft, id, &format!("gets a handle back from {name}, which calls itself")));
            }
            if attr.is_none() {
                draft.edit(id).op = Some(copy.clone());
            }
            names.insert(name.into_bytes(), copy);
            results.push((attr, copy_results));
        }
        let renamed =
            |_, function: &[u8]| Some(patch::set(function, NAME, names.get(wire::single(function, NAME)?)?.as_bytes()));
        for (attr, value) in node.encoded_attrs() {
            let alone = patch::map(value, VALUE_FUNC, renamed);
            let changed = patch::map(&alone, VALUE_LIST, |_, list| Some(patch::map(list, LIST_FUNC, renamed)));
            if changed != value {
                draft.set_encoded_attr(id, &String::from_utf8_lossy(attr), Some(changed));
            }
        }
        draft.edit(id).callees = Some(names.into_values().collect());
        Ok(results)
    }

    fn obstacle(&self, function: &Graph, arguments: &[Slot<'a>]) -> Option<String> {
        let signature = &function.function()?.signature;

        let mut frozen = signature.input_arg.iter().zip(arguments).filter(|(_, argument)| argument.is_some());
        let fits = signature.input_arg.len() == arguments.len()
            && !signature.input_arg.iter().chain(&signature.output_arg).any(ArgDef::is_list)
            && frozen.all(|(declared, _)| declared.r#type == DType::Resource.code());
        match fits {
            false => Some("which does not declare a handle in that place".into()),
            true => (self.depth >= MAX_CALL_DEPTH).then(|| format!("more than {MAX_CALL_DEPTH} calls deep")),
        }
    }

    fn copy(&mut self, function: &'a Graph, arguments: &[Slot<'a>]) -> Result<(Rc<str>, Slots<'a>)> {
        let key = (function.id(), dtypes(arguments));
        if let Some(copy) = self.copies.get(&key) {
            return Ok(copy.clone());
        }
        let Some(declared) = function.function() else { return Ok((function.name().into(), Vec::new())) };
        pay_for_copy(&self.budget, function, 0)?;
        let wanted = format!("{}_frozen_{}", function.name(), self.copies.len());
        let name: Rc<str> =
            Numbering::default().first_free(&wanted, &|name| self.model.function(name).is_some()).into();
        // A function that calls itself finds this entry, and takes it that no variable comes back.
        self.copies.insert(key.clone(), (name.clone(), vec![None; declared.results.len()]));

        let mut body = Draft::new(function);
        let given = declared.arguments.iter().zip(arguments).filter(|(_, argument)| argument.is_some());
        let mut frozen: FrozenOutputs<'a> = given.map(|(&id, &argument)| (id, vec![argument])).collect();
        self.depth += 1;
        self.retype(&mut body, &mut frozen)?;
        self.depth -= 1;
        let returned = declared.results.iter().map(|result| carried(&frozen, Link::stored(result.edge, &[])));
        let results: Slots<'a> = returned.collect();
        let frame = retype_frame(&body, &name, arguments, &results);
        self.functions.insert(name.clone(), Function { body, frame });
        self.copies.insert(key, (name.clone(), results.clone()));
        Ok((name, results))
    }
}

/// Everything of the function but its nodes.
fn retype_frame(body: &Draft<'_>, name: &str, arguments: &[Slot<'_>], results: &[Slot<'_>]) -> Vec<u8> {
    let is_frozen = |index: usize| arguments.get(index).is_some_and(Option::is_some);
    let is_about_frozen = |entry: &[u8]| {
        let index = wire::fields(entry).filter(|field| field.number == KEY).find_map(|field| field.varint());
        is_frozen(index.unwrap_or(0) as usize)
    };
    let frame = patch::retain(&frame_of(body.graph), |field| {
        !matches!(field.number, FUNCTION_ARG_ATTR | FUNCTION_RESOURCE_ARG_ID)
            || !field.bytes().is_some_and(is_about_frozen)
    });
    let frame = patch::map(&frame, FUNCTION_SIGNATURE, |_, signature| {
        let signature = retype_args(&patch::set(signature, NAME, name.as_bytes()), INPUT_ARG, arguments);
        Some(retype_args(&signature, OUTPUT_ARG, results))
    });
    let frame = patch::map(&frame, FUNCTION_ATTR, |_, entry| {
        let forget = |_, list: &[u8]| {
            Some(patch::map(list, LIST_SHAPE, |index, _| is_frozen(index).then(|| UNKNOWN_RANK.into())))
        };
        (patch::key(entry) == b"_input_shapes")
            .then(|| patch::map(entry, VALUE, |_, value| Some(patch::map(value, VALUE_LIST, forget))))
    });
    let declared = body.graph.function().into_iter().flat_map(|function| &function.results);
    let edges: HashMap<_, _> = declared.map(|result| (result.name.as_bytes(), result.edge)).collect();
    patch::map(&frame, FUNCTION_RET, |_, entry| {
        let (key, mut spelling) = (patch::key(entry), Vec::new());
        body.spell(Link::stored(*edges.get(key)?, wire::single(entry, VALUE)?), &mut spelling);
        Some(patch::entry(key, &spelling))
    })
}

fn retype_args(signature: &[u8], number: u32, slots: &[Slot<'_>]) -> Vec<u8> {
    patch::map(signature, number, |index, arg| {
        let dtype = (*slots.get(index)?)?.dtype;
        let mut arg = patch::retain(arg, |field| !matches!(field.number, ARG_TYPE | ARG_HANDLE_DATA | ARG_FULL_TYPE));
        int32::encode(ARG_TYPE, &dtype.code(), &mut arg);
        Some(arg)
    })
}
