//! Indexing an encoded GraphDef: one walk for names and ops, one for edges. Attributes stay encoded.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use hashbrown::HashMap;
use prost::Message;
use rayon::prelude::*;

use super::graph::PARALLEL_NODES;
use super::node::map_value;
use super::{Edge, Function, FunctionResult, Graph, GraphId, Id, MAIN, NodeId, NodeSpec, Reference};
use crate::ops::Dialect;
use crate::proto::numbers::{
    FUNCTION_ARG_ATTR, FUNCTION_ATTR, FUNCTION_CONTROL_RET, FUNCTION_NODE, FUNCTION_RET, FUNCTION_SIGNATURE,
    GRAPH_LIBRARY, GRAPH_NODE, GRAPH_VERSIONS, LIBRARY_FUNCTION, NODE_INPUT, NODE_NAME, NODE_OP,
};
use crate::proto::wire::{self, Fault};
use crate::proto::{ArgAttrs, AttrValue, OpDef, VersionDef, ops};
use crate::tensor::{DType, Shape};
use crate::text::counted;

const BATCH: usize = 8192;

pub struct IndexedGraphs {
    pub graphs: Vec<Graph>,
    /// Why the rest of the GraphDef could not be read. The graphs hold what came before.
    pub partial: Option<String>,
}

type OpDefs = HashMap<String, Arc<OpDef>>;

/// Indexes a GraphDef of less than 4 GiB. `custom_ops` describes ops that stock TensorFlow may lack.
pub fn index_graph_def(encoded: &Bytes, custom_ops: Vec<OpDef>) -> IndexedGraphs {
    index_admitted(encoded, custom_ops, |_, _| true)
}

/// The same, up to the first field that `admit` refuses, given its number and its payload.
pub fn index_admitted(
    encoded: &Bytes,
    custom_ops: Vec<OpDef>,
    mut admit: impl FnMut(u32, &[u8]) -> bool,
) -> IndexedGraphs {
    let mut main = Graph::named(Dialect::TensorFlow, MAIN, "");
    main.listed_bytes = encoded.clone();
    let (mut libraries, mut damaged) = (Vec::new(), false);
    let mut walk = wire::fields(encoded);
    for field in walk.by_ref() {
        match (field.number, field.bytes()) {
            (number, Some(payload)) if !admit(number, payload) => damaged = true,
            (GRAPH_NODE, Some(node)) => damaged = main.push_encoded(node).is_none(),
            (GRAPH_LIBRARY, Some(library)) => libraries.push(library),
            (GRAPH_VERSIONS, Some(versions)) => {
                main.producer = VersionDef::decode(versions).unwrap_or_default().producer
            }
            (GRAPH_NODE, None) => damaged = true,
            _ => {}
        }
        if damaged {
            break;
        }
    }
    let cut = matches!(walk.fault(), Some(Fault::Cut { .. }));
    damaged |= walk.fault() == Some(Fault::Malformed);
    if let Some(Fault::Cut { number: GRAPH_LIBRARY, present }) = walk.fault()
        && admit(GRAPH_LIBRARY, present)
    {
        libraries.push(present);
    }

    let mut graphs = vec![main];
    for library in libraries {
        let mut walk = wire::fields(library);
        for function in walk.by_ref().filter(|field| field.number == LIBRARY_FUNCTION).filter_map(|field| field.bytes())
        {
            let graph = read_function(GraphId::new(graphs.len()), encoded.slice_ref(function), graphs[MAIN].producer);
            damaged |= graph.is_none();
            graphs.extend(graph);
        }
        damaged |= walk.fault().is_some();
    }

    let custom = custom_ops.into_iter().filter(|op| ops::stock(&op.name).is_none()).map(Arc::new);
    let signatures = graphs.iter().rev().filter_map(|graph| Some(graph.function()?.signature.clone()));
    let op_defs: OpDefs = custom.chain(signatures).map(|def| (def.name.clone(), def)).collect();
    graphs.iter_mut().for_each(|graph| graph.connect(&op_defs));

    let read = || format!("{} and {}", counted(graphs[MAIN].listed, "node"), counted(graphs.len() - 1, "function"));
    let partial = match (cut, damaged) {
        (true, _) => Some(format!("the graph is cut short after {}", read())),
        (_, true) => Some(format!("the graph is damaged, and only {} could be read", read())),
        _ => None,
    };
    IndexedGraphs { graphs, partial }
}

fn read_function(id: GraphId, encoded: Bytes, producer: i32) -> Option<Graph> {
    let signature = OpDef::decode(encoded.slice_ref(wire::single(&encoded, FUNCTION_SIGNATURE)?)).ok()?;
    let mut graph = Graph::named(Dialect::TensorFlow, id, &signature.name);
    (graph.listed_bytes, graph.producer) = (encoded.clone(), producer);
    let mut walk = wire::fields(&encoded);
    for field in walk.by_ref().filter(|field| field.number == FUNCTION_NODE) {
        graph.push_encoded(field.bytes()?)?;
    }
    if walk.fault().is_some() {
        return None;
    }
    graph.implied_bytes = graph.push_specs(argument_nodes(&signature, &encoded), false).into();
    let arguments = NodeId::range(graph.listed..graph.node_count()).collect();
    let (results, control_results) = (Vec::new(), Vec::new());
    Some(graph.with_function(Function { signature: Arc::new(signature), arguments, results, control_results }))
}

fn argument_nodes(signature: &OpDef, function: &[u8]) -> Vec<NodeSpec> {
    let shapes_in = |value: Option<AttrValue>| value.and_then(AttrValue::into_list).unwrap_or_default().shape;
    let listed = map_value(function, FUNCTION_ATTR, "_input_shapes").and_then(|value| AttrValue::decode(value).ok());
    let mut shapes: Vec<Shape> = shapes_in(listed).iter().map(Shape::from).collect();
    shapes.resize(signature.input_arg.len(), Shape::UNKNOWN);
    for entry in wire::repeated(function, FUNCTION_ARG_ATTR) {
        let index = wire::fields(entry).find_map(|field| field.varint()).unwrap_or(0);
        let mut attrs = wire::single(entry, 2).and_then(|value| ArgAttrs::decode(value).ok()).unwrap_or_default();
        if let (Some(slot), [shape]) =
            (shapes.get_mut(index as usize), &shapes_in(attrs.attr.remove("_output_shapes"))[..])
        {
            *slot = shape.into();
        }
    }
    let arguments = signature.input_arg.iter().zip(shapes).map(|(argument, shape)| {
        let dtype = DType::from_code(argument.r#type);
        // Some writers store the variable's shape here, but the handle itself is a scalar.
        NodeSpec::source(
            &argument.name,
            "Argument",
            dtype,
            if dtype == Some(DType::Resource) { Shape::scalar() } else { shape },
        )
    });
    arguments.collect()
}

fn string_map(message: &[u8], number: u32) -> BTreeMap<&[u8], &[u8]> {
    let part = |entry, number| wire::single(entry, number).unwrap_or_default();
    wire::repeated(message, number).map(|entry| (part(entry, 1), part(entry, 2))).collect()
}

impl Graph {
    /// `node` must lie within `listed_bytes`. Fails if it is not a NodeDef.
    fn push_encoded(&mut self, node: &[u8]) -> Option<()> {
        let (mut name, mut op, mut inputs) = (&[][..], &[][..], 0);
        let mut walk = wire::fields(node);
        for field in walk.by_ref() {
            match field.number {
                NODE_NAME => name = field.bytes()?,
                NODE_OP => op = field.bytes()?,
                NODE_INPUT => inputs += u32::from(field.bytes().is_some()),
                _ => {}
            }
        }
        let (name, op) = (wire::text(name)?, wire::text(op)?);
        let start = (node.as_ptr().addr() - self.listed_bytes.as_ptr().addr()) as u32;
        walk.fault().is_none().then(|| self.push(name, op, start..start + node.len() as u32, inputs, true))
    }

    fn connect(&mut self, op_defs: &OpDefs) {
        let hashes = self.index_names();
        for op in &mut self.ops {
            op.def = op_defs.get(&op.name).or_else(|| ops::stock(&op.name)).cloned();
        }
        let batch = |start: usize| self.resolve_all(start..self.listed.min(start + BATCH), &hashes);
        let batches: Vec<_> = match self.listed < PARALLEL_NODES {
            true => (0..self.listed).step_by(BATCH).map(batch).collect(),
            false => (0..self.listed).into_par_iter().step_by(BATCH).map(batch).collect(),
        };
        self.edges = batches.concat();
        self.connect_results();
    }

    /// The edges of some listed nodes.
    fn resolve_all(&self, nodes: Range<usize>, hashes: &[u64]) -> Vec<Edge> {
        let mut edges = Vec::with_capacity(NodeId::range(nodes.clone()).map(|id| self.records.edges(id).len()).sum());
        // Most inputs lie just before their consumer, and this small table stays in the cache, unlike the whole one.
        let mut recent = vec![NodeId::new(u32::MAX as usize); nodes.len().next_power_of_two()];
        let mask = recent.len() - 1;
        for id in NodeId::range(nodes) {
            let find = |name: &str| {
                let hash = self.hash(name);
                let near = recent[hash as usize & mask];
                let is_near = hashes.get(near.index()) == Some(&hash) && self.node(near).name() == name;
                if is_near { Some(near) } else { self.find_hashed(name, hash) }
            };
            // Stopping at the last input leaves the attributes after it unread.
            let inputs = wire::repeated(self.node(id).encoded(), NODE_INPUT).take(self.records.edges(id).len());
            edges.extend(inputs.map(|input| self.resolve(input, find)));
            // Of nodes that share a name, only the whole table knows the first.
            if self.duplicates().is_empty() {
                recent[hashes[id] as usize & mask] = id;
            }
        }
        edges
    }

    fn connect_results(&mut self) {
        let Some(function) = &self.function else { return };
        let returned = string_map(&self.listed_bytes, FUNCTION_RET);
        let results = function.signature.output_arg.iter().map(|output| {
            let resolve = |input: &&[u8]| self.resolve(input, |name| Some(self.find(name)?.id()));
            let edge = returned.get(output.name.as_bytes()).map_or(Edge::new(None, Some(0)), resolve);
            FunctionResult { name: output.name.clone(), edge }
        });
        let results = results.collect();
        let required = string_map(&self.listed_bytes, FUNCTION_CONTROL_RET).into_values();
        let control_results = required.filter_map(|name| Some(self.find(str::from_utf8(name).ok()?)?.id())).collect();
        if let Some(function) = &mut self.function {
            (function.results, function.control_results) = (results, control_results);
        }
    }

    fn resolve(&self, input: &[u8], find: impl Fn(&str) -> Option<NodeId>) -> Edge {
        let Some(input) = wire::text(input) else { return Edge::new(None, Some(0)) };
        if self.function.is_some() && !input.starts_with('^') {
            return self.resolve_in_function(input).unwrap_or(Edge::new(None, Some(0)));
        }
        let reference = Reference::parse(input);
        let port = (!reference.control).then_some(reference.port.unwrap_or(0));
        Edge::new(find(reference.node), port)
    }

    /// In a function an input is `argument` or `node:output:index`.
    fn resolve_in_function(&self, input: &str) -> Option<Edge> {
        let mut parts = input.splitn(3, ':');
        let (name, output, index) = (parts.next()?, parts.next(), parts.next());
        let Some(output) = output.filter(|output| index.is_some() || output.parse::<usize>().is_err()) else {
            let node = self.declared_names.get(name).map(|argument| argument.0).or_else(|| Some(self.find(name)?.id()));
            return Some(Edge::new(node, Some(output.map_or(Some(0), |port| port.parse().ok())?)));
        };
        let node = self.find(name)?;
        let index: usize = index.map_or(Some(0), |index| index.parse().ok())?;
        Some(Edge::new(Some(node.id()), Some(node.first_port_of(output)?.checked_add(index)?)))
    }
}
