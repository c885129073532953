//! Indexing an encoded GraphDef: its nodes' names, ops and edges, and its functions. Attributes stay encoded.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use hashbrown::HashMap;
use prost::Message;
use rayon::prelude::*;

use super::node::map_value;
use super::stretch::{NodeList, Stretch};
use super::{Edge, Function, FunctionResult, Graph, GraphId, Id, MAIN, NodeId, NodeSpec, Reference};
use crate::ops::Dialect;
use crate::proto::numbers::{
    FUNCTION_ARG_ATTR, FUNCTION_ATTR, FUNCTION_CONTROL_RET, FUNCTION_NODE, FUNCTION_RET, FUNCTION_SIGNATURE,
    GRAPH_LIBRARY, GRAPH_NODE, GRAPH_VERSIONS, LIBRARY_FUNCTION, NODE_INPUT,
};
use crate::proto::wire::{self, Fault};
use crate::proto::{ArgAttrs, AttrValue, OpDef, VersionDef, ops};
use crate::signals::release_free_heap;
use crate::tensor::{DType, Shape};
use crate::text::counted;

/// Nodes are connected in batches of this many, in parallel when there are several.
const BATCH: usize = 8192;
/// From this many nodes, the threads that read them leave megabytes behind.
const LARGE_NODES: usize = 100_000;

pub struct IndexedGraphs {
    pub graphs: Vec<Graph>,
    /// Why the rest of the GraphDef could not be read. The graphs hold what came before.
    pub partial: Option<String>,
}

/// A field of a GraphDef, before anything is kept of it.
pub enum Part<'a> {
    Node { encoded: &'a [u8], inputs: usize },
    Other { number: u32, payload: &'a [u8] },
}

type Admit<'a> = &'a mut (dyn FnMut(Part<'_>) -> bool + Send);
type OpDefs = HashMap<String, Arc<OpDef>>;

/// A graph whose nodes have been read, though not all of their inputs have been found.
struct Unconnected {
    graph: Graph,
    /// Of the listed nodes' names.
    hashes: Vec<u64>,
    /// The nodes whose edges are still blank.
    open: Vec<NodeId>,
}

/// Indexes a GraphDef of less than 4 GiB. `custom_ops` describes ops that stock TensorFlow may lack.
pub fn index_graph_def(encoded: &Bytes, custom_ops: Vec<OpDef>) -> IndexedGraphs {
    index_admitted(encoded, custom_ops, &mut |_| true)
}

/// The same, up to the first part that `admit` refuses.
pub fn index_admitted(encoded: &Bytes, custom_ops: Vec<OpDef>, admit: Admit<'_>) -> IndexedGraphs {
    let mut main = Unconnected::new(MAIN, "", encoded.clone());
    let (mut libraries, mut fault) = (Vec::new(), None);
    main.node_list(encoded).read(&mut |stretch| {
        let is_admitted = admits(&stretch, encoded, admit);
        if is_admitted {
            for field in &stretch.others {
                match (field.number, field.bytes()) {
                    (GRAPH_LIBRARY, Some(library)) => libraries.push(library),
                    (GRAPH_VERSIONS, Some(versions)) => {
                        main.graph.producer = VersionDef::decode(versions).unwrap_or_default().producer
                    }
                    _ => {}
                }
            }
            main.append(&stretch);
        }
        fault = if is_admitted { stretch.fault } else { Some(Fault::Malformed) };
        is_admitted
    });
    let (cut, mut damaged) = (matches!(fault, Some(Fault::Cut { .. })), fault == Some(Fault::Malformed));
    if let Some(Fault::Cut { number: GRAPH_LIBRARY, present }) = fault
        && admit(Part::Other { number: GRAPH_LIBRARY, payload: present })
    {
        libraries.push(present);
    }

    let (producer, mut graphs) = (main.graph.producer, vec![main]);
    for library in libraries {
        let mut walk = wire::fields(library);
        for function in walk.by_ref().filter(|field| field.number == LIBRARY_FUNCTION).filter_map(|field| field.bytes())
        {
            let graph = read_function(GraphId::new(graphs.len()), encoded.slice_ref(function), producer);
            damaged |= graph.is_none();
            graphs.extend(graph);
        }
        damaged |= walk.fault().is_some();
    }

    let custom = custom_ops.into_iter().filter(|op| ops::stock(&op.name).is_none()).map(Arc::new);
    let signatures = graphs.iter().rev().filter_map(|read| Some(read.graph.function()?.signature.clone()));
    let op_defs: OpDefs = custom.chain(signatures).map(|def| (def.name.clone(), def)).collect();
    let graphs: Vec<_> = graphs.into_iter().map(|graph| graph.connect(&op_defs)).collect();

    let read = || format!("{} and {}", counted(graphs[MAIN].listed, "node"), counted(graphs.len() - 1, "function"));
    let partial = match (cut, damaged) {
        (true, _) => Some(format!("the graph is cut short after {}", read())),
        (_, true) => Some(format!("the graph is damaged, and only {} could be read", read())),
        _ => None,
    };
    IndexedGraphs { graphs, partial }
}

fn admits(stretch: &Stretch<'_>, message: &[u8], admit: Admit<'_>) -> bool {
    let nodes = stretch.nodes.iter().map(|node| Part::Node {
        encoded: &message[node.bytes.start as usize..node.bytes.end as usize],
        inputs: node.inputs as usize,
    });
    let others = stretch.others.iter();
    let others = others.map(|field| Part::Other { number: field.number, payload: field.bytes().unwrap_or_default() });
    nodes.chain(others).all(admit)
}

fn read_function(id: GraphId, encoded: Bytes, producer: i32) -> Option<Unconnected> {
    let signature = OpDef::decode(encoded.slice_ref(wire::single(&encoded, FUNCTION_SIGNATURE)?)).ok()?;
    let (mut read, mut is_whole) = (Unconnected::new(id, &signature.name, encoded.clone()), true);
    read.node_list(&encoded).read(&mut |stretch| {
        read.append(&stretch);
        is_whole = stretch.fault.is_none();
        true
    });
    if !is_whole {
        return None;
    }
    let graph = &mut read.graph;
    graph.producer = producer;
    graph.implied_bytes = graph.push_specs(argument_nodes(&signature, &encoded), false).into();
    let arguments = NodeId::range(graph.listed..graph.node_count()).collect();
    let (results, control_results) = (Vec::new(), Vec::new());
    graph.function = Some(Function { signature: Arc::new(signature), arguments, results, control_results });
    Some(read)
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

impl Unconnected {
    fn new(id: GraphId, name: &str, encoded: Bytes) -> Self {
        let mut graph = Graph::named(Dialect::TensorFlow, id, name);
        graph.listed_bytes = encoded;
        Self { graph, hashes: Vec::new(), open: Vec::new() }
    }

    fn node_list<'a>(&self, message: &'a [u8]) -> NodeList<'a> {
        let is_main = self.graph.id == MAIN;
        let field = if is_main { GRAPH_NODE } else { FUNCTION_NODE };
        NodeList { message, field, has_plain_inputs: is_main, hasher: self.graph.hasher.clone() }
    }

    fn append(&mut self, stretch: &Stretch<'_>) {
        let graph = &mut self.graph;
        let ops: Vec<_> = stretch.ops.iter().map(|op| graph.intern(op)).collect();
        let (first, mut edges) = (NodeId::new(graph.node_count()), stretch.edges.iter());
        let moved = |edge: &Edge| Edge::new(edge.source().map(|source| source.after(first)), edge.port());
        for node in &stretch.nodes {
            if node.is_connected {
                graph.edges.extend(edges.by_ref().take(node.inputs as usize).map(moved));
            } else {
                self.open.push(NodeId::new(graph.node_count()));
                graph.edges.extend(std::iter::repeat_n(Edge::new(None, None), node.inputs as usize));
            }
            graph.ops[ops[node.op as usize] as usize].listed_count += 1;
            graph.records.push(ops[node.op as usize], node.bytes.clone(), node.name_length, node.inputs);
        }
        graph.listed += stretch.nodes.len();
        graph.names.push_str(&stretch.names);
        self.hashes.extend(&stretch.hashes);
    }

    fn connect(self, op_defs: &OpDefs) -> Graph {
        let Self { mut graph, hashes, mut open } = self;
        graph.index_names(hashes);
        for op in &mut graph.ops {
            op.def = op_defs.get(&op.name).or_else(|| ops::stock(&op.name)).cloned();
        }
        // Of nodes that share a name, only the whole table knows the first.
        if !graph.duplicates().is_empty() {
            open = NodeId::range(0..graph.listed).collect();
        }
        let batches = match open.len() <= BATCH {
            true => vec![graph.resolve_all(&open)],
            false => open.par_chunks(BATCH).map(|batch| graph.resolve_all(batch)).collect(),
        };
        let places = open.iter().flat_map(|&id| graph.records.edges(id));
        places.zip(batches.into_iter().flatten()).for_each(|(place, edge)| graph.edges[place] = edge);
        graph.connect_results();
        if graph.listed >= LARGE_NODES {
            release_free_heap();
        }
        graph
    }
}

impl Graph {
    /// The edges of some listed nodes.
    fn resolve_all(&self, nodes: &[NodeId]) -> Vec<Edge> {
        let mut edges = Vec::new();
        for &id in nodes {
            // Stopping at the last input leaves the attributes after it unread.
            let mut inputs = wire::repeated(self.node(id).encoded(), NODE_INPUT);
            edges.extend(self.records.edges(id).map(|_| self.resolve(inputs.next().unwrap_or_default())));
        }
        edges
    }

    fn connect_results(&mut self) {
        let Some(function) = &self.function else { return };
        let returned = string_map(&self.listed_bytes, FUNCTION_RET);
        let results = function.signature.output_arg.iter().map(|output| {
            let edge =
                returned.get(output.name.as_bytes()).map_or(Edge::new(None, Some(0)), |input| self.resolve(input));
            FunctionResult { name: output.name.clone(), edge }
        });
        let results = results.collect();
        let required = string_map(&self.listed_bytes, FUNCTION_CONTROL_RET).into_values();
        let control_results = required.filter_map(|name| Some(self.find(str::from_utf8(name).ok()?)?.id())).collect();
        if let Some(function) = &mut self.function {
            (function.results, function.control_results) = (results, control_results);
        }
    }

    fn resolve(&self, input: &[u8]) -> Edge {
        let Some(input) = wire::text(input) else { return Edge::new(None, Some(0)) };
        if self.function.is_some() && !input.starts_with('^') {
            return self.resolve_in_function(input).unwrap_or(Edge::new(None, Some(0)));
        }
        let reference = Reference::parse(input);
        reference.edge(self.find(reference.node).map(|node| node.id()))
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
