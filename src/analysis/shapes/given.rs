//! Shapes that the user gives for inputs.

use std::str::FromStr;

use super::engine::GivenShapes;
use super::fact::Fact;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{MAIN, Model, Output, OutputRef};
use crate::operation::MAX_RANK;
use crate::ops::{Dialect, Trait};
use crate::tensor::Shape;

/// `x=1,224,224,3`, where the name is a tensor's or a signature's key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputShape {
    pub name: String,
    pub shape: Shape,
}

impl FromStr for InputShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong = |cause: String| Error::new(cause).advise("Write it as x=1,224,224,3, with ? for an open size.");
        let (name, sizes) = text
            .rsplit_once('=')
            .filter(|parts| !parts.0.is_empty())
            .ok_or_else(|| wrong("it names no input".into()))?;
        let sizes = sizes.trim_matches(['[', ']', '(', ')', ' ']);
        let size = |word: &str| match word.trim() {
            "?" | "-1" | "None" => Ok(-1),
            word => word.parse().ok().filter(|&size| size >= 0).ok_or_else(|| wrong(format!("'{word}' is not a size"))),
        };
        let sizes = sizes.split_terminator([',', 'x']).map(size).collect::<Result<Vec<i64>>>()?;
        if sizes.len() > MAX_RANK {
            return Err(wrong(format!("it has more than {MAX_RANK} axes")));
        }
        Ok(Self { name: name.to_owned(), shape: Shape::new(sizes) })
    }
}

/// A placeholder of that name, else what signatures have under that key, else any tensor of that name.
pub fn inputs_named<'a>(model: &'a Model, name: &str) -> Result<Vec<Output<'a>>> {
    let inputs = || model.signatures.iter().flat_map(|signature| &signature.inputs);
    let keyed = inputs().filter(|input| input.key == name).filter_map(|input| input.output);
    // Each of TFLite's signatures has a subgraph of its own.
    let is_fed = |at: &OutputRef| at.node.graph == MAIN || takes_any_size(model.dialect());
    let keyed: Vec<_> = keyed.filter(is_fed).map(|at| model.output(at)).collect();
    match model.main().lookup(name) {
        Some(found) if keyed.is_empty() || found.node.is(Trait::Placeholder) => {
            Ok(vec![model.main().require(name)?.output()])
        }
        None if keyed.is_empty() => {
            let placeholders = model.main().nodes_of(Trait::Placeholder);
            let mut names: Vec<_> = inputs().map(|input| &*input.key).chain(placeholders.map(|n| n.name())).collect();
            names.sort_unstable();
            names.dedup();
            Err(Error::new(format!("no tensor or signature key is named {name}")).suggest(name, names))
        }
        _ => Ok(keyed),
    }
}

impl InputShape {
    /// Whether it only settles sizes that the model leaves open.
    pub fn fits(&self, model: &Model) -> bool {
        self.add_to(&mut GivenShapes::new(), model).is_ok()
    }

    fn add_to(&self, given: &mut GivenShapes, model: &Model) -> Result<()> {
        let tensors = inputs_named(model, &self.name)?;
        let fits = |tensor: &&Output<'_>| accepted(**tensor).unify(&Fact::from(&self.shape)).is_some();
        // Signatures may use one key for different things.
        let fitting: Vec<_> = tensors.iter().filter(fits).collect();
        if let ([], [tensor, ..]) = (&fitting[..], &tensors[..]) {
            let cause =
                format!("{} is declared as {}, so it cannot be {}", tensor.name(), tensor.stored_shape(), self.shape);
            return Err(Error::new(cause).advise(match takes_any_size(model.dialect()) {
                true => "Keep its rank.",
                false => "Keep its rank and its fixed sizes; only those shown as ? are free.",
            }));
        }
        for tensor in fitting {
            if given.insert(tensor.key(), self.shape.clone()).is_some_and(|earlier| earlier != self.shape) {
                return Err(Error::new(format!("{} is given two shapes", tensor.name())).advise("Leave one out."));
            }
        }
        Ok(())
    }
}

/// TFLite's interpreter resizes an input whatever sizes the file has for it.
fn takes_any_size(dialect: Dialect) -> bool {
    match dialect {
        Dialect::Tflite => true,
        Dialect::TensorFlow | Dialect::Keras | Dialect::Checkpoint => false,
    }
}

/// The shapes that a tensor can be fed.
fn accepted(tensor: Output<'_>) -> Fact {
    let declared = Fact::from(&tensor.stored_shape());
    let is_resizable = takes_any_size(tensor.node.graph().dialect()) && tensor.node.is(Trait::Placeholder);
    if is_resizable { declared.rank_only() } else { declared }
}

impl Analysis {
    /// As [`Analysis::new`], with shapes inferred from these.
    pub fn with_input_shapes(model: Model, inputs: &[InputShape]) -> Result<Self> {
        let mut given_shapes = GivenShapes::new();
        let failed = |error: Error| error.about("--input-shape").in_file(&model.origin.path);
        let (has_layers, states_signatures) = match model.dialect() {
            Dialect::TensorFlow | Dialect::Tflite => (true, true),
            Dialect::Keras => (model.ends.is_some(), false),
            Dialect::Checkpoint => (false, true),
        };
        if !inputs.is_empty() && !has_layers {
            let cause = format!("this {} file has no graph to infer shapes in", model.origin.format.title());
            return Err(failed(
                Error::new(cause).advise("Leave the option out to see the shapes that the file states."),
            ));
        }
        inputs.iter().try_for_each(|input| input.add_to(&mut given_shapes, &model)).map_err(failed)?;
        let mut analysis = Self { given_shapes, ..Self::new(model) };
        if analysis.has_input_shapes() || !states_signatures {
            analysis.refine_signatures();
        }
        Ok(analysis)
    }

    /// Makes the signatures show the inferred shapes.
    fn refine_signatures(&mut self) {
        let mut signatures = self.model.signatures.clone();
        for tensor in
            signatures.iter_mut().flat_map(|signature| signature.inputs.iter_mut().chain(&mut signature.outputs))
        {
            let inferred = tensor.output.map(|output| Fact::from(&self.shapes().of(output)));
            let stated = if takes_any_size(self.model.dialect()) { Fact::default() } else { Fact::from(&tensor.shape) };
            if let Some(refined) = inferred.and_then(|inferred| inferred.unify(&stated)) {
                tensor.shape = refined.shape();
            }
        }
        self.model.signatures = signatures;
    }

    pub fn has_input_shapes(&self) -> bool {
        !self.given_shapes.is_empty()
    }

    /// The conflicts that given input shapes run into. Without any, it is empty and takes no time.
    pub fn input_shape_warnings(&self) -> Vec<String> {
        if self.has_input_shapes() { self.shapes().warnings(self.model()) } else { Vec::new() }
    }
}
