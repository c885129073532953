//! Deciding which tensors a rewrite is for, and naming those of a TensorFlow 2 signature by their keys.

use hashbrown::{HashMap, HashSet};

use super::draft::{Draft, Link};
use super::numbering::Numbering;
use super::report::Report;
use super::request::{Operation, Request};
use crate::analysis::Analysis;
use crate::analysis::check::import::spelling::nearest_valid_name;
use crate::analysis::interface::{about_missing_inputs, inputs_for};
use crate::error::{Error, Hint, Result};
use crate::model::{MAIN, Model, NodeId, Output, Reference, Signature, SignatureTensor};
use crate::ops::Trait;

/// An input or an output.
#[derive(Clone)]
pub struct End<'a> {
    /// As the model has it.
    pub tensor: Output<'a>,
    /// Its node and port in the draft, which change as the rewrite goes on.
    pub at: (NodeId, usize),
    /// The key under which a signature lists it.
    pub key: Option<String>,
}

#[derive(Default)]
pub struct Ends<'a> {
    pub outputs: Vec<End<'a>>,
    /// Those of the signature, if the outputs come from one.
    pub inputs: Vec<End<'a>>,
    pub signature: Option<&'a Signature>,
    /// Outputs that lie inside functions, and can be found only once those are inlined.
    pub inner: Vec<String>,
    /// The outputs whose calls are inlined to find `inner`.
    pub around_inner: Vec<End<'a>>,
}

impl<'a> End<'a> {
    pub fn plain(tensor: Output<'a>) -> Self {
        Self { tensor, at: (tensor.node.id(), tensor.port), key: None }
    }

    /// Finds tensors by the names that they have in their functions. Each must have been inlined exactly once.
    pub fn inlined<'n>(
        draft: &Draft<'a>,
        names: impl IntoIterator<Item = &'n String>,
        report: &mut Report,
    ) -> Result<Vec<Self>> {
        let mut copies: HashMap<&str, Vec<_>> = HashMap::new();
        // A call that has been inlined is no longer on the way from inputs to outputs.
        for id in draft.kept().filter(|&id| draft.is_added(id)) {
            let node = draft.origin(id).filter(|node| node.graph().id() != MAIN && node.op() == draft.op(id));
            node.into_iter().for_each(|node| copies.entry(node.name()).or_default().push((id, node)));
        }
        let find = |name: &String| {
            let copies = copies.get(Reference::parse(name).node).map_or(&[][..], Vec::as_slice);
            let &[(id, node)] = copies else {
                let cause = match copies.len() {
                    0 => "is not a node that freezing inlines: it is a call, in a loop or branch, or not needed".into(),
                    count => format!("is in {count} of the calls that are inlined"),
                };
                let advice = "Freeze the whole model, then extract from the result by the names that it has.";
                return Err(Error::new(format!("{name} {cause}")).advise(advice));
            };
            let tensor = node.graph().require(name)?.output();
            report.notes.push(format!("{name} is taken from the function {}", node.graph().name()));
            Ok(Self { tensor, at: (id, tensor.port), key: None })
        };
        names.into_iter().map(find).collect()
    }
}

/// Whether only functions have a node of this name.
pub fn is_inner(model: &Model, name: &str) -> bool {
    model.main().lookup(name).is_none() && model.functions().iter().any(|function| function.lookup(name).is_some())
}

/// The shortest name for a tensor in a [`Request`], which is also right for a node that has no outputs.
pub fn argument_for(model: &Model, tensor: Output<'_>) -> Result<String> {
    let (node, name) = (tensor.node, tensor.node.name());
    if node.graph().id() != MAIN && !is_inner(model, name) {
        let cause = format!("{name} in {} has the name of a node of the main graph", node.graph().name());
        return Err(Error::new(cause).advise("Choose a node next to it."));
    }
    Ok(if tensor.port == 0 { name.to_owned() } else { tensor.name() })
}

/// Dense tensors as they are, and sparse or ragged ones as their components.
fn flatten<'a>(model: &'a Model, tensors: &[SignatureTensor], prefix: &str, flat: &mut Vec<End<'a>>) -> Result<()> {
    for tensor in tensors {
        let key = format!("{prefix}{}", tensor.key);
        if tensor.components.is_empty() {
            let missing =
                || Error::damaged(format!("the signature's {key} is {}, which is not in the graph", tensor.name));
            let at = tensor.output.filter(|at| at.node.graph == MAIN).ok_or_else(missing)?;
            flat.push(End { key: Some(key), ..End::plain(model.output(at)) });
        } else {
            flatten(model, &tensor.components, &format!("{key}/"), flat)?;
        }
    }
    Ok(())
}

/// A tensor of the main graph.
pub fn require_tensor<'a>(model: &'a Model, name: &str) -> Result<Output<'a>> {
    if is_inner(model, name) {
        let advice = "`tftui freeze` inlines the calls, and takes such names.";
        return Err(Error::new(format!("{name} is inside a function")).advise(advice));
    }
    Ok(model.main().require(name)?.output())
}

/// The outputs that tftui takes the model to have: the detected ones, and those of every signature.
pub fn likely_outputs(analysis: &Analysis) -> Vec<Output<'_>> {
    let (model, mut declared) = (analysis.model(), Vec::new());
    for tensor in model.signatures.iter().flat_map(|signature| &signature.outputs) {
        // One that is not in the graph cannot be lost from it.
        let _ = flatten(model, std::slice::from_ref(tensor), "", &mut declared);
    }
    let detected = analysis.interface().outputs.iter().map(|end| model.output(end.tensor));
    let mut seen = HashSet::new();
    let all = detected.chain(declared.iter().map(|end| end.tensor));
    all.filter(|tensor| tensor.key().node.graph == MAIN && seen.insert(tensor.key())).collect()
}

fn choose_signature<'a>(model: &'a Model, request: &Request) -> Result<Option<&'a Signature>> {
    if let Some(key) = &request.signature {
        return model.require_signature(key).map(Some);
    }
    let usual = model.signatures.iter().find(|signature| signature.key == "serving_default");
    let default = usual.or(model.signatures.first().filter(|_| model.signatures.len() == 1));
    let is_needed = request.outputs.is_empty() || request.outputs.iter().any(|name| is_inner(model, name));
    if is_needed && default.is_none() && !model.signatures.is_empty() {
        let keys: Vec<_> = model.signatures.iter().map(|signature| signature.key.as_str()).collect();
        let advice = format!("They are {}.", keys.join(", "));
        return Err(Error::new("the model has several signatures, and none is the default")
            .advise(advice)
            .hint(Hint::ChooseSignature));
    }
    let is_only_a_key = |signature: &Signature, name: &String| {
        model.main().lookup(name).is_none() && signature.outputs.iter().any(|output| output.key == *name)
    };
    Ok(default.filter(|signature| is_needed || request.outputs.iter().any(|name| is_only_a_key(signature, name))))
}

impl<'a> Ends<'a> {
    pub fn choose(analysis: &'a Analysis, request: &Request) -> Result<Self> {
        let (model, freezes) = (analysis.model(), request.operation == Operation::Freeze);
        let signature = if freezes { choose_signature(model, request)? } else { None };
        let mut ends = Self { signature, ..Self::default() };
        if let Some(signature) = signature {
            flatten(model, &signature.inputs, "", &mut ends.inputs)?;
        }
        for name in &request.outputs {
            match signature.and_then(|signature| signature.outputs.iter().find(|output| output.key == *name)) {
                Some(output) => flatten(model, std::slice::from_ref(output), "", &mut ends.outputs)?,
                None if freezes && is_inner(model, name) => ends.inner.push(name.clone()),
                None => ends.outputs.push(End::plain(require_tensor(model, name)?)),
            }
        }
        if request.outputs.is_empty() || !ends.inner.is_empty() {
            let usual = if ends.inner.is_empty() { &mut ends.outputs } else { &mut ends.around_inner };
            match (signature, request.operation) {
                (Some(signature), _) => flatten(model, &signature.outputs, "", usual)?,
                // To protect an alternative costs one node, but to keep it may take half the training graph.
                (None, Operation::Prune) => usual.extend(likely_outputs(analysis).into_iter().map(End::plain)),
                (None, _) => usual.extend(analysis.interface().main_outputs().map(|at| End::plain(model.output(at)))),
            }
            if usual.is_empty() && request.operation != Operation::Prune {
                return Err(Error::new("no outputs were detected").hint(Hint::ChooseOutputs));
            }
        }
        let mut seen = HashSet::new();
        ends.outputs.retain(|end| seen.insert((end.at, end.key.clone())));
        Ok(ends)
    }

    /// Weak evidence for outputs that were detected, and any output that depends on no input.
    pub fn warnings(&self, analysis: &Analysis, request: &Request) -> Vec<String> {
        if request.operation == Operation::Prune || self.outputs.is_empty() {
            return Vec::new();
        }
        if request.outputs.is_empty() && self.signature.is_none() {
            return analysis.interface().warnings.clone();
        }
        let outputs: Vec<_> = self.outputs.iter().map(|end| end.tensor.key()).collect();
        let inputs = inputs_for(analysis.model(), outputs.iter().copied(), self.signature);
        let is_cut = !request.inputs.is_empty();
        about_missing_inputs(analysis.model(), &inputs, &outputs).filter(|_| !is_cut).into_iter().collect()
    }

    /// The request with what was chosen for the user written into it.
    pub fn spell_out(&self, model: &Model, request: &Request) -> Request {
        let mut explicit = request.clone();
        explicit.signature = self.signature.map(|signature| signature.key.clone());
        if explicit.signature.is_none() && explicit.outputs.is_empty() {
            explicit.outputs = self.outputs.iter().flat_map(|end| argument_for(model, end.tensor)).collect();
        }
        explicit
    }

    /// Whether the signature's tensors are only the ends of a call, whose names mean nothing to anyone.
    pub fn wrap_a_call(&self) -> bool {
        self.outputs.iter().chain(&self.around_inner).any(|end| end.key.is_some() && end.tensor.node.is(Trait::Call))
    }

    /// Renames each input to its key, and moves each output to a new `Identity` of its own key. Another node
    /// with such a name makes way.
    pub fn name_by_keys(&mut self, draft: &mut Draft<'_>) {
        let (mut given, mut numbering) = (HashMap::new(), Numbering::default());
        let mut claim = |draft: &mut Draft<'_>, id: NodeId, key: &str| {
            let name = numbering.first_free(&nearest_valid_name(key), &|name| given.contains_key(name));
            draft.set_name(id, &name);
            given.insert(name, id);
        };
        for (input, key) in self.inputs.iter().filter_map(|end| Some((end.tensor, end.key.as_ref()?))) {
            if input.node.is(Trait::Placeholder) {
                claim(draft, input.node.id(), key);
            }
        }
        for End { tensor, at, key } in &mut self.outputs {
            if let (Some(key), Some(dtype)) = (key, tensor.dtype()) {
                *at = (draft.add_identity(&format!("{key}/output"), Link::data(at.0, at.1), dtype), 0);
                claim(draft, at.0, key);
            }
        }
        // Only now are all the keys taken, so that no node moves to one of them.
        for id in draft.ids() {
            if given.get(draft.name(id)).is_some_and(|&owner| owner != id) {
                let taken = draft.name(id).to_owned();
                draft.set_free_name(id, &taken);
            }
        }
    }
}
