//! A node's outputs and the names of its inputs, which a NodeDef leaves to the signature of its op.

use super::{Node, Output};
use crate::ops::{Trait, names};
use crate::proto::ArgDef;
use crate::tensor::{DType, Shape};

/// A count in an attribute costs the file nothing, so one above this is not believed.
const MAX_PORTS: usize = 1 << 17;

/// Before this GraphDef version, a placeholder's empty shape meant "any shape".
const SCALAR_PLACEHOLDERS_SINCE: i32 = 22;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Port {
    pub dtype: Option<DType>,
    /// The tensor is a mutable reference to a variable.
    pub is_ref: bool,
}

impl<'a> Node<'a> {
    /// One entry per output. For an unknown op the dtypes are unknown, and the count is as much as the file shows.
    pub fn ports(self) -> Vec<Port> {
        if let Some(declared) = self.declared() {
            return declared.outputs.iter().map(|output| Port { dtype: output.dtype, is_ref: false }).collect();
        }
        self.ports_by_signature().unwrap_or_else(|| vec![Port::default(); self.ports_in_evidence()])
    }

    pub fn outputs(self) -> impl ExactSizeIterator<Item = Output<'a>> {
        (0..self.ports().len()).map(move |port| self.output(port))
    }

    /// The shapes that the file states, with nothing inferred. Ports past the end of the list have none.
    pub fn stored_shapes(self) -> Vec<Shape> {
        if let Some(declared) = self.declared() {
            return declared.outputs.iter().map(|output| output.shape.clone()).collect();
        }
        let own = if self.is(Trait::Constant) {
            self.constant().and_then(Result::ok).map(|tensor| tensor.shape())
        } else if self.is(Trait::Handle) {
            Some(Shape::scalar())
        } else if self.is(Trait::ShapeIsOptional) || self.is_old_placeholder() {
            self.nonscalar_shape_attr()
        } else if self.is_any(&[Trait::Placeholder, Trait::Variable]) {
            self.attr_shape("shape")
        } else {
            None
        };
        let noted =
            || self.attr_list("_output_shapes").unwrap_or_default().shape.iter().map(Shape::from).collect::<Vec<_>>();
        match own {
            Some(shape) if shape.count().is_some() => vec![shape],
            Some(shape) => vec![noted().into_iter().next().filter(|noted| noted.refines(&shape)).unwrap_or(shape)],
            None => noted(),
        }
    }

    /// What each data input is to the op: `input`, `filter`, or `values[2]`. Shorter than the inputs where unknown.
    pub fn input_names(self) -> Vec<String> {
        if let Some(declared) = self.declared() {
            return declared.input_names.clone();
        }

        let name = |(arg, index): (&ArgDef, usize)| {
            if arg.is_list() { format!("{}[{index}]", arg.name) } else { arg.name.clone() }
        };
        self.input_args().into_iter().map(name).collect()
    }

    /// For each data input, the op's argument that it belongs to and its index within that argument.
    pub fn input_args(self) -> Vec<(&'a ArgDef, usize)> {
        let args = self.op_def().map_or(&[][..], |def| &def.input_arg);
        let counted = args.iter().map_while(|arg| Some((arg, self.arg_count(arg)?)));
        counted.flat_map(|(arg, count)| (0..count).map(move |index| (arg, index))).take(self.inputs().count()).collect()
    }

    /// The port at which the output argument `name` starts. An unknown op is taken to have just that argument.
    pub(super) fn first_port_of(self, name: &str) -> Option<usize> {
        let Some(def) = self.op_def() else { return Some(0) };
        let position = def.output_arg.iter().position(|arg| arg.name == name)?;
        def.output_arg[..position].iter().map(|arg| self.arg_count(arg)).sum()
    }

    fn ports_by_signature(self) -> Option<Vec<Port>> {
        let mut ports = Vec::new();
        self.for_each_port_run(&mut |port, count| ports.extend(std::iter::repeat_n(port, count)))?;
        Some(ports)
    }

    /// One of [`Node::ports_by_signature`], without listing the thousands that a `Split` may have.
    fn port_by_signature(self, position: usize) -> Option<Port> {
        let (mut found, mut start) = (None, 0);
        self.for_each_port_run(&mut |port, count| {
            found = found.or((position < start + count).then_some(port));
            start += count;
        })?;
        found
    }

    /// Gives each port with how many times over it comes. Fails if the signature does not tell them all.
    fn for_each_port_run(self, visit: &mut dyn FnMut(Port, usize)) -> Option<()> {
        let mut total = 0;
        for arg in &self.op_def()?.output_arg {
            let mut run = |code: i32, count: usize| {
                total += count;
                (total <= MAX_PORTS).then(|| visit(Port { dtype: DType::from_code(code), is_ref: arg.is_ref }, count))
            };
            if !arg.type_list_attr.is_empty() {
                self.attr_list(&arg.type_list_attr)?.r#type.into_iter().try_for_each(|code| run(code, 1))?;
            } else if arg.type_attr.is_empty() {
                run(arg.r#type, self.arg_count(arg)?)?;
            } else {
                run(self.attr(&arg.type_attr).and_then(|attr| attr.type_code()).unwrap_or(0), self.arg_count(arg)?)?;
            }
        }
        Some(())
    }

    fn arg_count(self, arg: &ArgDef) -> Option<usize> {
        if !arg.type_list_attr.is_empty() {
            Some(self.attr_list(&arg.type_list_attr)?.r#type.len())
        } else if !arg.number_attr.is_empty() {
            usize::try_from(self.attr_int(&arg.number_attr)?).ok().filter(|&count| count <= MAX_PORTS)
        } else {
            Some(1)
        }
    }

    /// Nearly every op has an output, so one is assumed when the file shows nothing either way.
    fn ports_in_evidence(self) -> usize {
        let noted = self.attr_list("_output_shapes").map_or(1, |list| list.shape.len());
        let results =
            self.graph.function().into_iter().flat_map(|function| &function.results).map(|result| result.edge);
        let returned = results.filter(|edge| edge.source() == Some(self.id)).filter_map(|edge| edge.port());
        let used = self.uses().filter_map(|used| used.port).chain(returned).filter(|&port| port < MAX_PORTS);
        used.map(|port| port + 1).fold(noted, usize::max)
    }

    fn is_old_placeholder(self) -> bool {
        self.graph.producer < SCALAR_PLACEHOLDERS_SINCE && self.op() == names::PLACEHOLDER
    }

    fn nonscalar_shape_attr(self) -> Option<Shape> {
        self.attr_shape("shape").filter(|shape| shape.dims().is_some_and(|dims| !dims.is_empty()))
    }
}

impl Output<'_> {
    /// To get the dtypes of all of a node's outputs, call [`Node::ports`] once instead.
    pub fn dtype(self) -> Option<DType> {
        match self.node.declared() {
            Some(declared) => declared.outputs.get(self.port)?.dtype,
            // Counting the ports of an unknown op would visit every consumer, only to find no dtype.
            None => self.node.port_by_signature(self.port)?.dtype,
        }
    }

    pub fn stored_shape(self) -> Shape {
        self.node.stored_shapes().get(self.port).cloned().unwrap_or_default()
    }
}
