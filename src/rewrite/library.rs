//! The functions that go out with a graph.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use hashbrown::HashSet;

use super::draft::{Draft, OUTPUT_SHAPES};
use super::encode::{Devices, is_pinned};
use super::part::{Part, Parts};
use super::patch;
use crate::model::{Graph, Model, NodeId};
use crate::proto::numbers::{
    FUNCTION_ARG_ATTR, FUNCTION_ATTR, FUNCTION_NODE, GRAPH_LIBRARY, LIBRARY_FUNCTION, LIBRARY_GRADIENT,
    LIBRARY_REGISTERED_GRADIENT,
};
use crate::proto::wire;

/// The map within an entry of a function's `arg_attr`.
const ARG_ATTR: u32 = 1;

/// A function whose nodes may have changed.
pub struct Function<'a> {
    pub body: Draft<'a>,
    /// The encoded FunctionDef without its nodes.
    pub frame: Vec<u8>,
}

enum Member<'a> {
    Stored(&'a Graph),
    Changed(Box<Function<'a>>),
}

pub struct Library<'a> {
    members: BTreeMap<Rc<str>, Member<'a>>,
    /// Functions that are called but that the model lacks.
    pub missing: BTreeSet<Rc<str>>,
}

/// The fields of a stored function other than its nodes.
pub fn frame_of(function: &Graph) -> Vec<u8> {
    let fields = wire::fields(function.encoded()).filter(|field| field.number != FUNCTION_NODE);
    fields.flat_map(|field| field.encoded).copied().collect()
}

/// The names of the functions that a node of a draft calls.
pub fn callees(model: &Model, draft: &Draft<'_>, id: NodeId) -> Vec<Rc<str>> {
    match (draft.changes(id).and_then(|edit| edit.callees.clone()), draft.origin(id)) {
        (Some(names), _) => names,
        (None, Some(node)) => model.callees(node).into_iter().map(|callee| callee.name.into()).collect(),
        (None, None) => Vec::new(),
    }
}

impl<'a> Library<'a> {
    /// The functions that a graph calls, directly or not. Those in `made` are new, and are included if they are called.
    pub fn called_by(
        model: &'a Model,
        main: &Draft<'a>,
        mut made: BTreeMap<Rc<str>, Function<'a>>,
        devices: Devices,
    ) -> Self {
        let mut library = Self { members: BTreeMap::new(), missing: BTreeSet::new() };
        if model.functions().is_empty() {
            return library;
        }
        let called_in = |draft: &Draft<'a>| draft.kept().flat_map(|id| callees(model, draft, id)).collect::<Vec<_>>();
        let (mut pending, mut seen) = (called_in(main), HashSet::new());
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            let member = match (made.remove(&name), model.function(&name)) {
                (Some(function), _) => Member::Changed(function.into()),
                (None, Some(graph)) if devices == Devices::Cleared && graph.listed_nodes().any(is_pinned) => {
                    Member::Changed(Function::of(graph).into())
                }
                (None, Some(graph)) => Member::Stored(graph),
                (None, None) => {
                    library.missing.insert(name);
                    continue;
                }
            };
            match &member {
                Member::Changed(function) => pending.extend(called_in(&function.body)),
                Member::Stored(graph) => {
                    let called = graph.listed_nodes().flat_map(|node| model.callees(node));
                    pending.extend(called.map(|callee| Rc::from(callee.name)));
                }
            }
            library.members.insert(name, member);
        }
        library
    }

    /// Every function of the model, called or not.
    pub fn whole(model: &'a Model) -> Self {
        let members = model.functions().iter().rev().map(|graph| (graph.name().into(), Member::Stored(graph)));
        Self { members: members.collect(), missing: BTreeSet::new() }
    }

    /// Every member, to be changed.
    fn functions(&mut self) -> impl Iterator<Item = &mut Function<'a>> {
        self.members.values_mut().filter_map(|member| {
            if let Member::Stored(graph) = *member {
                *member = Member::Changed(Function::of(graph).into());
            }
            if let Member::Changed(function) = member { Some(&mut **function) } else { None }
        })
    }

    pub fn bodies(&mut self) -> impl Iterator<Item = &mut Draft<'a>> {
        self.functions().map(|function| &mut function.body)
    }

    /// Drops the members that the graph no longer calls.
    pub fn keep_called_by(&mut self, model: &'a Model, main: &Draft<'a>, devices: Devices) {
        let made = std::mem::take(&mut self.members).into_iter().filter_map(|(name, member)| match member {
            Member::Stored(_) => None,
            Member::Changed(function) => Some((name, *function)),
        });
        *self = Self::called_by(model, main, made.collect(), devices);
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Function<'a>)) {
        for member in self.members.values() {
            match member {
                Member::Stored(graph) => visit(&Function::of(graph)),
                Member::Changed(function) => visit(function),
            }
        }
    }

    /// Drops the shapes that the functions state of their arguments and their nodes.
    pub fn forget_sizes(&mut self) {
        for function in self.functions() {
            function.nodes().into_iter().for_each(|id| function.body.forget_sizes(id));
            let is_other = |field: &wire::Field<'_>, number, name: &str| {
                field.number != number || patch::key(field.bytes().unwrap_or_default()) != name.as_bytes()
            };
            let frame = patch::retain(&function.frame, |field| is_other(field, FUNCTION_ATTR, "_input_shapes"));
            let without_shapes =
                |_, attrs: &[u8]| Some(patch::retain(attrs, |it| is_other(it, ARG_ATTR, OUTPUT_SHAPES)));
            function.frame =
                patch::map(&frame, FUNCTION_ARG_ATTR, |_, entry| Some(patch::map(entry, patch::VALUE, without_shapes)));
        }
    }

    /// The stored function that each member is, or is made from.
    pub fn origins(&self) -> impl ExactSizeIterator<Item = &'a Graph> {
        self.members.values().map(|member| match member {
            Member::Stored(graph) => *graph,
            Member::Changed(function) => function.body.graph,
        })
    }

    /// The members that are not passed on as they are stored.
    pub fn changed(&self) -> impl Iterator<Item = &Function<'a>> {
        self.members.values().filter_map(|member| match member {
            Member::Stored(_) => None,
            Member::Changed(function) => Some(&**function),
        })
    }

    /// The `library` field of the result. `stored` is the contents of the model's own.
    pub fn encode<'s>(&'s self, stored: &[&'s [u8]], devices: Devices) -> Part<'s> {
        let mut library = Parts::default();
        for member in self.members.values() {
            library.push(match member {
                Member::Stored(graph) => Part::Encoded(LIBRARY_FUNCTION, graph.encoded()),
                Member::Changed(function) => function.encode(devices),
            });
        }
        for field in stored.iter().flat_map(|library| wire::fields(library)) {
            let names_a_member = |number| {
                let name = wire::single(field.bytes().unwrap_or_default(), number).unwrap_or_default();
                str::from_utf8(name).is_ok_and(|name| self.members.contains_key(name))
            };
            let wanted = match field.number {
                LIBRARY_FUNCTION => false,
                LIBRARY_GRADIENT => names_a_member(1) && names_a_member(2),
                LIBRARY_REGISTERED_GRADIENT => names_a_member(1),
                _ => true,
            };
            if wanted {
                library.pass_on(field.encoded);
            }
        }
        library.into_field(GRAPH_LIBRARY)
    }
}

impl<'a> Function<'a> {
    fn of(stored: &'a Graph) -> Self {
        Self { body: Draft::new(stored), frame: frame_of(stored) }
    }

    /// In the order of the result, without the arguments.
    pub fn nodes(&self) -> Vec<NodeId> {
        let is_argument = |&id: &NodeId| self.body.origin(id).is_some_and(|node| node.is_implied());
        self.body.file_order().into_iter().filter(|id| !is_argument(id)).collect()
    }

    fn encode(&self, devices: Devices) -> Part<'_> {
        let nodes = self.nodes().into_iter().map(|id| self.body.encode(id, FUNCTION_NODE, devices));
        Part::Message(LIBRARY_FUNCTION, std::iter::once(Part::Fields((&self.frame).into())).chain(nodes).collect())
    }
}
