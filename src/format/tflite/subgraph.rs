//! One subgraph as nodes. Each operator is a node, and so is each tensor that no operator computes.

use hashbrown::HashMap;

use super::file::{ModelFile, OperatorCode};
use super::flatbuffer::{Table, damaged};
use super::tensors::{self, TensorEntry};
use super::{options, schema};
use crate::error::Result;
use crate::format::callable;
use crate::format::names::Names;
use crate::model::{
    Declared, Edge, Graph, GraphId, Id, MAIN, NodeId, NodeRef, NodeSpec, OutputRef, Weight, WeightId, WeightKind,
    WeightSource,
};
use crate::ops::Dialect;
use crate::proto::{Attr, NodeDef};
use crate::tensor::{DType, Number, Tensor};

const TENSORS: usize = 0;
const INPUTS: usize = 1;
const OUTPUTS: usize = 2;
const OPERATORS: usize = 3;

const OPCODE: usize = 0;

/// In place of a tensor, for an optional input.
const OMITTED: i32 = -1;

pub struct Subgraph {
    pub graph: Graph,
    /// Where each tensor comes from, by its index. `None` for one that nothing uses.
    pub tensors: Vec<Option<OutputRef>>,
    pub inputs: Vec<OutputRef>,
    pub outputs: Vec<OutputRef>,
}

/// The constants of all subgraphs.
#[derive(Default)]
pub struct Constants {
    pub weights: Vec<Weight>,
    names: Names,
    /// The first constant in each buffer. Signatures that share a weight each have a tensor for it.
    by_buffer: HashMap<u32, (GraphId, WeightId)>,
}

struct Operator<'a> {
    table: Table<'a>,
    op: &'a str,
    version: i32,
    is_custom: bool,
    /// Each input's position and tensor. Optional inputs that are left out leave gaps.
    inputs: Vec<(usize, usize)>,
    omitted_inputs: Vec<usize>,
    outputs: Vec<usize>,
}

struct Builder<'a> {
    file: &'a ModelFile<'a>,
    id: GraphId,
    tensors: Vec<TensorEntry>,
    operators: Vec<Operator<'a>>,
    /// The tensors that get a node of their own, with the op that says what they are.
    leaves: Vec<(usize, &'static str)>,
    /// The node and port that give each tensor its value.
    origins: Vec<Option<(NodeId, usize)>>,
}

pub fn read(file: &ModelFile<'_>, table: Table<'_>, id: GraphId, constants: &mut Constants) -> Result<Subgraph> {
    let tensor_tables = table.tables(TENSORS)?;
    let count = tensor_tables.len();
    let (inputs, outputs) = (indices(table, INPUTS, count)?, indices(table, OUTPUTS, count)?);
    let tensors = tensors::read(file, &tensor_tables, inputs.iter().chain(&outputs).copied())?;
    let operators = table.tables(OPERATORS)?.into_iter().map(|table| Operator::read(file, table, count));
    let operators = operators.collect::<Result<_>>()?;
    let mut builder = Builder { file, id, tensors, operators, leaves: Vec::new(), origins: vec![None; count] };
    builder.find_origins(&inputs, &outputs);
    let names = builder.node_names()?;
    let inputs = builder.refs(&inputs);
    let implied = builder.leaf_nodes(&names, constants)?;
    let listed =
        NodeId::range(0..builder.operators.len()).map(|id| builder.operator_node(id, &names)).collect::<Result<_>>()?;
    let outputs = builder.refs(&outputs);
    let mut graph =
        Graph::assemble(Dialect::Tflite, id, if id == MAIN { "" } else { &file.subgraph_names[id] }, listed, implied);
    if id != MAIN {
        graph = callable::with_ends(graph, &inputs, &outputs, file.budget)?;
    }
    Ok(Subgraph { graph, tensors: (0..count).map(|tensor| builder.output_ref(tensor)).collect(), inputs, outputs })
}

/// Each tensor in a list of them, with its position.
fn positions(table: Table<'_>, slot: usize, count: usize) -> Result<Vec<(usize, usize)>> {
    let checked = |(position, index): (usize, i32)| match usize::try_from(index) {
        Ok(tensor) if tensor < count => Ok((position, tensor)),
        _ => Err(damaged(format!("it refers to tensor {index} of {count}"))),
    };
    table.numbers::<i32>(slot)?.into_iter().enumerate().filter(|&(_, index)| index != OMITTED).map(checked).collect()
}

fn indices(table: Table<'_>, slot: usize, count: usize) -> Result<Vec<usize>> {
    Ok(positions(table, slot, count)?.into_iter().map(|(_, tensor)| tensor).collect())
}

impl<'a> Operator<'a> {
    fn read(file: &'a ModelFile<'a>, table: Table<'a>, tensor_count: usize) -> Result<Self> {
        let code = file.operator_codes.get(table.scalar::<u32>(OPCODE)? as usize);
        let &OperatorCode { name: ref op, version, is_custom, .. } =
            code.ok_or_else(|| damaged("an operator has no code"))?;
        let (inputs, outputs) = (positions(table, INPUTS, tensor_count)?, indices(table, OUTPUTS, tensor_count)?);
        let stated = table.numbers::<i32>(INPUTS)?;
        file.budget.spend(size_of::<NodeSpec>() + op.len() + 64 * (stated.len() + outputs.len()))?;
        let omitted_inputs = (0..stated.len()).filter(|&position| stated[position] == OMITTED).collect();
        Ok(Self { table, op, version, is_custom, inputs, omitted_inputs, outputs })
    }

    /// One for each of `inputs`, as far as they are known.
    fn input_names(&self) -> Vec<String> {
        let known: Vec<_> = schema::input_names(self.op).collect();
        let has_gaps = self.inputs.last().is_some_and(|&(position, _)| position >= self.inputs.len());
        let name = |&(position, _): &(usize, usize)| {
            known.get(position).map(|&name| name.to_owned()).or_else(|| has_gaps.then(|| format!("input[{position}]")))
        };
        self.inputs.iter().map_while(name).collect()
    }
}

impl Builder<'_> {
    fn find_origins(&mut self, inputs: &[usize], outputs: &[usize]) {
        for (node, operator) in self.operators.iter().enumerate().rev() {
            operator
                .outputs
                .iter()
                .enumerate()
                .for_each(|(port, &tensor)| self.origins[tensor] = Some((NodeId::new(node), port)));
        }
        let mut ops = vec![None; self.tensors.len()];
        let read = self.operators.iter().flat_map(|operator| &operator.inputs).map(|(_, tensor)| tensor);
        for &tensor in read.chain(outputs).filter(|&&tensor| self.origins[tensor].is_none()) {
            ops[tensor] = Some("TENSOR");
        }
        for (op, entry) in ops.iter_mut().zip(&self.tensors) {
            *op = entry.is_variable.then_some("STATE").or(entry.constant.as_ref().map(|_| "CONSTANT")).or(*op);
        }
        inputs.iter().for_each(|&tensor| ops[tensor] = Some("INPUT"));
        self.leaves = ops.into_iter().enumerate().filter_map(|(tensor, op)| Some((tensor, op?))).collect();
        for (node, &(tensor, _)) in (self.operators.len()..).zip(&self.leaves) {
            self.origins[tensor] = Some((NodeId::new(node), 0));
        }
    }

    /// A node goes by its first tensor. Of the names that fusing has joined with `;`, one that is free is enough. They
    /// run from the last step to the first, so a constant's own is at the end.
    fn node_names(&self) -> Result<Vec<String>> {
        let of_operators = self.operators.iter().map(|operator| (operator.outputs.first().copied(), operator.op));
        let nodes: Vec<_> = of_operators.chain(self.leaves.iter().map(|&(tensor, op)| (Some(tensor), op))).collect();
        let tensor_name = |tensor: Option<usize>| tensor.map_or("", |tensor| &self.tensors[tensor].output.name);
        self.file.budget.spend(nodes.iter().map(|node| tensor_name(node.0).len()).fold(0, usize::saturating_add))?;
        // A tensor's whole name must lead to that tensor, so no other node may take it.
        let (mut taken, mut owners) = (Names::default(), HashMap::new());
        for (entry, origin) in self.tensors.iter().zip(&self.origins).filter(|(_, origin)| origin.is_some()) {
            if taken.claim(&entry.output.name) {
                owners.insert(entry.output.name.as_str(), *origin);
            }
        }
        let name = |(node, &(tensor, op)): (NodeId, &(Option<usize>, &str))| {
            let (whole, number) = (tensor_name(tensor), tensor.unwrap_or(node.index()));
            let mut parts: Vec<_> = whole.split(';').filter(|part| !part.is_empty()).collect();
            if op == "CONSTANT" {
                parts.reverse();
            }
            match parts.iter().find(|&part| owners.get(part) == Some(&Some((node, 0))) || taken.claim(part)) {
                Some(part) => (*part).to_owned(),
                None if parts.is_empty() => taken.unique(&format!("{op}@{number}"), node.index()),
                None => taken.unique(parts[0], number),
            }
        };
        Ok(NodeId::enumerate(&nodes).map(name).collect())
    }

    fn leaf_nodes(&self, names: &[String], constants: &mut Constants) -> Result<Vec<NodeSpec>> {
        let mut learned = vec![false; self.tensors.len()];
        for operator in &self.operators {
            for (&(_, tensor), role) in operator.inputs.iter().zip(operator.input_names()) {
                learned[tensor] |= ["filter", "weights", "bias", "alpha"].iter().any(|word| role.ends_with(word));
            }
        }
        let node = |(&(tensor, op), name): (&(usize, &str), &String)| {
            let entry = &self.tensors[tensor];
            let subgraph = &self.file.subgraph_names[self.id];
            self.file.budget.spend(size_of::<NodeSpec>() + subgraph.len())?;
            let weight = entry.constant.as_ref().map(|(value, buffer)| {
                let kind = if learned[tensor] || holds_real_numbers(value) {
                    WeightKind::Parameter
                } else {
                    WeightKind::Bookkeeping
                };
                constants.shared(self.id, value, *buffer).unwrap_or_else(|| {
                    let name = constants.name(&entry.output.name, name, (self.id != MAIN).then_some(subgraph));
                    let id = WeightId::new(constants.weights.len());
                    constants.by_buffer.entry(*buffer).or_insert((self.id, id));
                    constants.weights.push(Weight {
                        name,
                        source: WeightSource::Constant,
                        kind,
                        tensor: value.clone(),
                    });
                    id
                })
            });
            let def =
                NodeDef { name: name.clone(), op: op.to_owned(), attr: entry.attrs.clone(), ..Default::default() };
            let declared = Declared { outputs: vec![entry.output.clone()], weight, ..Default::default() };
            Ok(NodeSpec { def, edges: Vec::new(), declared })
        };
        self.leaves.iter().zip(&names[self.operators.len()..]).map(node).collect()
    }

    /// To be called in order, since a tensor that is written twice comes from the operator that wrote it last.
    fn operator_node(&mut self, id: NodeId, names: &[String]) -> Result<NodeSpec> {
        let operator = &self.operators[id];
        let (mut attr, settings) = options::read(self.file, operator.table, operator.op)?;
        attr.insert("_op_version".to_owned(), Attr::I(operator.version.into()).into());
        let mut def = NodeDef { name: names[id].clone(), op: operator.op.to_owned(), attr, ..Default::default() };
        let mut edges = Vec::new();
        for (tensor, (node, port)) in
            operator.inputs.iter().filter_map(|&(_, tensor)| Some((tensor, self.origins[tensor]?)))
        {
            let spelling =
                Some(&self.tensors[tensor].output.name).filter(|name| !name.is_empty()).unwrap_or(&names[node]);
            self.file.budget.spend(spelling.len())?;
            def.input.push(spelling.clone());
            edges.push(Edge::new(Some(node), Some(port)));
        }
        let mut declared = Declared {
            input_names: operator.input_names(),
            omitted_inputs: operator.omitted_inputs.clone(),
            settings,
            is_custom: operator.is_custom,
            ..Default::default()
        };
        for (port, &tensor) in operator.outputs.iter().enumerate() {
            self.file.budget.spend(self.tensors[tensor].output.name.len())?;
            declared.outputs.push(self.tensors[tensor].output.clone());
            self.origins[tensor] = Some((id, port));
        }
        Ok(NodeSpec { def, edges, declared })
    }

    fn output_ref(&self, tensor: usize) -> Option<OutputRef> {
        self.origins[tensor].map(|(node, port)| OutputRef { node: NodeRef { graph: self.id, node }, port })
    }

    fn refs(&self, tensors: &[usize]) -> Vec<OutputRef> {
        tensors.iter().filter_map(|&tensor| self.output_ref(tensor)).collect()
    }
}

/// More than one float or quantised number, as against a shape, an axis or a lone factor.
fn holds_real_numbers(value: &Tensor) -> bool {
    let is_real = value.dtype.number() == Number::Float || value.quantization.is_some();
    value.count() > 1 && (is_real || matches!(value.dtype, DType::Int4 | DType::Uint4 | DType::Int2))
}

impl Constants {
    /// The same constant in an earlier subgraph.
    fn shared(&self, graph: GraphId, value: &Tensor, buffer: u32) -> Option<WeightId> {
        let &(_, id) = self.by_buffer.get(&buffer).filter(|first| first.0 != graph && buffer != 0)?;
        let first = &self.weights[id].tensor;
        let is_same =
            (first.dtype, &first.dims, &first.quantization) == (value.dtype, &value.dims, &value.quantization);
        (is_same && holds_real_numbers(value)).then_some(id)
    }

    /// The tensor's own name unless that is empty or taken.
    fn name(&mut self, tensor: &str, node: &str, subgraph: Option<&String>) -> String {
        if self.names.claim(tensor) {
            return tensor.to_owned();
        }
        self.names.unique(
            &subgraph.map_or_else(|| node.to_owned(), |subgraph| format!("{subgraph}/{node}")),
            self.weights.len(),
        )
    }
}
