//! The rules by which TensorFlow's import accepts a node. `check` applies them to stored graphs, and the writers to
//! what they are about to write.

mod attributes;
mod instance;
pub mod spelling;

use hashbrown::HashMap;

use crate::model::{Edge, Graph, NodeId};
use crate::proto::{ArgDef, Attr, OpDef};
use crate::tensor::DType;
use crate::text::counted;
use attributes::Problem;
pub use instance::Instance;
use instance::{Run, TensorType, run_at, total};

const OUTPUT_SHAPES: &str = "_output_shapes";

/// The outputs of a node with more runs than this are worked out once, and not again for each consumer.
const REMEMBERED_RUNS: usize = 8;
/// Many nodes can share one long signature, so what is remembered is bounded.
const MAX_REMEMBERED_RUNS: usize = 1 << 20;

/// A graph as the import sees it.
pub trait Importable {
    /// `None` for a main graph.
    fn signature(&self) -> Option<&OpDef>;
    fn name(&self, id: NodeId) -> &str;
    fn definition(&self, id: NodeId) -> Definition<'_>;
    /// The data and control inputs, in order.
    fn edges(&self, id: NodeId) -> impl Iterator<Item = Edge>;
    /// In a function, one input can stand for a whole list: `node:output` with no index, or an argument that is a list.
    fn may_take_lists(&self, id: NodeId) -> bool;
}

pub enum Definition<'a> {
    Op(Instance<'a>),
    /// An argument of a function.
    Argument(Option<DType>),
    /// Nothing describes the op, so no rule about it can be broken.
    Unknown,
}

pub struct Violation {
    /// As in a finding of `check`.
    pub kind: &'static str,
    pub message: String,
}

pub struct Importer<'a, G> {
    graph: &'a G,
    remembered: HashMap<NodeId, Vec<Run<'a>>>,
    remembered_runs: usize,
}

/// A node has no such port, and only this many.
struct NoSuchPort(usize);

impl Importable for Graph {
    fn signature(&self) -> Option<&OpDef> {
        Some(&self.function()?.signature)
    }

    fn name(&self, id: NodeId) -> &str {
        self.node(id).name()
    }

    fn definition(&self, id: NodeId) -> Definition<'_> {
        let node = self.node(id);
        match node.op_def() {
            _ if node.is_implied() => Definition::Argument(node.output(0).dtype()),
            Some(def) => Definition::Op(Instance { def, attrs: node.encoded_attrs().collect() }),
            None => Definition::Unknown,
        }
    }

    fn edges(&self, id: NodeId) -> impl Iterator<Item = Edge> {
        self.node(id).edges().iter().copied()
    }

    fn may_take_lists(&self, id: NodeId) -> bool {
        self.function().is_some_and(|function| {
            self.node(id).stored_inputs().any(|input| input.matches(':').count() == 1)
                || function.signature.input_arg.iter().any(ArgDef::is_list)
        })
    }
}

fn violation(kind: &'static str, message: String) -> Violation {
    Violation { kind, message }
}

impl<'a, G: Importable> Importer<'a, G> {
    pub fn new(graph: &'a G) -> Self {
        Self { graph, remembered: HashMap::new(), remembered_runs: 0 }
    }

    /// The rules that a node breaks. An input that names no node is not among them: the store has noticed that.
    pub fn violations(&mut self, id: NodeId) -> Vec<Violation> {
        let (mut found, in_function) = (Vec::new(), self.graph.signature().is_some());
        // The names in a function are looked at only when it runs.
        if !in_function && !spelling::is_valid_name(self.graph.name(id)) {
            found.push(violation("invalid_name", format!("TensorFlow refuses its name. {}.", spelling::NAME_RULE)));
        }
        let definition = self.graph.definition(id);
        if let Definition::Op(instance) = &definition {
            found.extend(attribute_violations(instance, self.graph.signature()));
            found.extend((!in_function).then(|| output_shapes_violation(instance)).flatten());
        }
        found.extend(self.inputs_violation(id, &definition).filter(|_| !self.graph.may_take_lists(id)));
        found
    }

    /// The type of a tensor, if the graph tells it.
    pub fn type_of(&mut self, source: NodeId, port: usize) -> Option<TensorType> {
        self.output_type(source, port).ok()?
    }

    /// The first rule that a node's inputs break.
    fn inputs_violation(&mut self, id: NodeId, definition: &Definition<'a>) -> Option<Violation> {
        let graph = self.graph;
        if graph.edges(id).skip_while(|edge| !edge.is_control()).any(|edge| !edge.is_control()) {
            return Some(violation("input_order", "a control input comes before a data input".into()));
        }
        let data = || graph.edges(id).filter(|edge| !edge.is_control());
        let mut wanted = Vec::new();
        if let Definition::Op(instance) = definition
            && let Some(runs) = instance.inputs()
        {
            let (op, given, taken) = (&instance.def.name, data().count(), total(&runs));
            if given != taken {
                return Some(violation(
                    "input_count",
                    format!("it has {}, but {op} takes {taken}", counted(given, "input")),
                ));
            }
            wanted = runs;
        }
        data().enumerate().find_map(|(slot, edge)| self.edge_violation(edge, run_at(&wanted, slot)))
    }

    fn edge_violation(&mut self, edge: Edge, wanted: Option<&Run<'_>>) -> Option<Violation> {
        let (source, port) = edge.source().zip(edge.port())?;
        let name = self.graph.name(source);
        let given = match self.output_type(source, port) {
            Ok(given) => given?,
            Err(NoSuchPort(count)) => {
                let message = format!("it takes output {port} of {name}, which has {}", counted(count, "output"));
                return Some(violation("dangling_input", message));
            }
        };
        let Run { argument, of: wanted, .. } = wanted.filter(|wanted| !wanted.of.accepts(given))?;
        let given = TensorType { is_ref: false, ..given };
        let plain = if wanted.is_ref && wanted.dtype == given.dtype { "plain " } else { "" };
        Some(violation(
            "input_type",
            format!("its input {argument} must be {wanted}, but {name}:{port} is {plain}{given}"),
        ))
    }

    fn output_type(&mut self, source: NodeId, port: usize) -> Result<Option<TensorType>, NoSuchPort> {
        let at_port = |runs: &[Run<'_>]| run_at(runs, port).map(|run| Some(run.of)).ok_or(NoSuchPort(total(runs)));
        if let Some(runs) = self.remembered.get(&source) {
            return at_port(runs);
        }
        let runs = match self.graph.definition(source) {
            Definition::Op(instance) => instance.outputs(),
            // Whether it is a reference is up to the caller.
            Definition::Argument(dtype) => return Ok(Some(TensorType { dtype, is_ref: true })),
            Definition::Unknown => None,
        };
        let Some(runs) = runs else { return Ok(None) };
        let found = at_port(&runs);
        if runs.len() > REMEMBERED_RUNS {
            if self.remembered_runs > MAX_REMEMBERED_RUNS {
                *self = Self::new(self.graph);
            }
            self.remembered_runs += runs.len();
            self.remembered.insert(source, runs);
        }
        found
    }
}

fn attribute_violations(instance: &Instance<'_>, function: Option<&OpDef>) -> impl Iterator<Item = Violation> {
    instance.def.attr.iter().filter_map(move |attr| {
        let (op, name) = (&instance.def.name, &attr.name);
        Some(match attributes::problem(instance, attr, function)? {
            Problem::Missing => {
                violation("missing_attribute", format!("it lacks the attribute {name}, which {op} needs"))
            }
            Problem::Invalid(why) => violation("invalid_attribute", format!("its attribute {name} {why}")),
        })
    })
}

/// The import takes each output's shape from this attribute, if the node has it.
fn output_shapes_violation(instance: &Instance<'_>) -> Option<Violation> {
    let Attr::List(list) = instance.stored(OUTPUT_SHAPES)?.value? else { return None };
    let (listed, outputs) = (list.shape.len(), total(&instance.outputs()?));
    let why = match listed < outputs {
        true => format!("has {} for {}", counted(listed, "shape"), counted(outputs, "output")),
        false => list.shape[..outputs].iter().find_map(attributes::impossible_shape)?,
    };
    Some(violation("invalid_attribute", format!("its attribute {OUTPUT_SHAPES} {why}")))
}
