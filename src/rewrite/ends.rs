//! Deciding which tensors a rewrite is for, and naming those of a TensorFlow 2 signature by their keys.

use hashbrown::HashSet;

use super::draft::{Draft, Link, first_free};
use super::rename::legal_name;
use super::{Operation, Request};
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{Graph, MAIN, Model, NodeId, Output, Signature, SignatureTensor};

/// A tensor of the main graph, with the key under which a signature lists it.
#[derive(Clone)]
pub struct End<'a> {
    pub tensor: Output<'a>,
    pub key: Option<String>,
}

pub struct Ends<'a> {
    pub outputs: Vec<End<'a>>,
    /// Those of the signature, if the outputs come from one.
    pub inputs: Vec<End<'a>>,
    pub signature: Option<&'a Signature>,
}

impl End<'_> {
    pub fn at(&self) -> (NodeId, usize) {
        (self.tensor.node.id(), self.tensor.port)
    }
}

/// The shortest name for a tensor in a [`Request`], which is also right for a node that has no outputs.
pub fn argument_for(tensor: Output<'_>) -> Result<String> {
    match tensor.node.graph() {
        function if function.id() != MAIN => Err(inside_function(tensor.node.name(), function)),
        _ if tensor.port == 0 => Ok(tensor.node.name().to_owned()),
        _ => Ok(tensor.name()),
    }
}

/// Dense tensors as they are, and sparse or ragged ones as their components.
fn flatten<'a>(model: &'a Model, tensors: &[SignatureTensor], prefix: &str, flat: &mut Vec<End<'a>>) -> Result<()> {
    for tensor in tensors {
        let key = format!("{prefix}{}", tensor.key);
        if tensor.components.is_empty() {
            let missing = || Error::new(format!("the signature's {key} is {}, which is not in the graph", tensor.name));
            let at = tensor.output.filter(|at| at.node.graph == MAIN).ok_or_else(missing)?;
            flat.push(End { tensor: model.output(at), key: Some(key) });
        } else {
            flatten(model, &tensor.components, &format!("{key}/"), flat)?;
        }
    }
    Ok(())
}

/// A tensor of the main graph. One inside a function has no name that a graph could be cut at.
pub fn require_tensor<'a>(model: &'a Model, name: &str) -> Result<Output<'a>> {
    let holder = || model.functions().iter().find(|function| function.lookup(name).is_some());
    match (model.main().lookup(name), holder()) {
        (None, Some(function)) => Err(inside_function(name, function)),
        _ => Ok(model.main().require(name)?.output()),
    }
}

fn inside_function(name: &str, function: &Graph) -> Error {
    Error::new(format!("{name} is inside the function {}, where a graph cannot be cut", function.name()))
        .advise("Freeze the whole signature first, which inlines its calls, then extract from the result.")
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
    let named = |key: &str| model.signatures.iter().find(|signature| signature.key == key);
    let keys = || model.signatures.iter().map(|signature| signature.key.as_str());
    if let Some(key) = &request.signature {
        return named(key)
            .map(Some)
            .ok_or_else(|| Error::new(format!("no signature is named {key}")).suggest(key, keys()));
    }
    let default = named("serving_default").or(model.signatures.first().filter(|_| model.signatures.len() == 1));
    if request.outputs.is_empty() && default.is_none() && !model.signatures.is_empty() {
        let advice = format!("Choose one with --signature: {}.", keys().collect::<Vec<_>>().join(", "));
        return Err(Error::new("the model has several signatures, and none is the default").advise(advice));
    }
    let is_only_a_key = |signature: &Signature, name: &String| {
        model.main().lookup(name).is_none() && signature.outputs.iter().any(|output| output.key == *name)
    };
    Ok(default.filter(|signature| {
        request.outputs.is_empty() || request.outputs.iter().any(|name| is_only_a_key(signature, name))
    }))
}

impl<'a> Ends<'a> {
    pub fn choose(analysis: &'a Analysis, request: &Request) -> Result<Self> {
        let model = analysis.model();
        let signature = if request.operation == Operation::Freeze { choose_signature(model, request)? } else { None };
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        if let Some(signature) = signature {
            flatten(model, &signature.inputs, "", &mut inputs)?;
        }
        for name in &request.outputs {
            match signature.and_then(|signature| signature.outputs.iter().find(|output| output.key == *name)) {
                Some(output) => flatten(model, std::slice::from_ref(output), "", &mut outputs)?,
                None => outputs.push(End { tensor: require_tensor(model, name)?, key: None }),
            }
        }
        match signature {
            _ if !request.outputs.is_empty() => {}
            Some(signature) => flatten(model, &signature.outputs, "", &mut outputs)?,
            None => {
                // To protect an alternative costs one node, but to keep it may take half the training graph.
                let detected = match request.operation {
                    Operation::Prune => likely_outputs(analysis),
                    _ => analysis.interface().main_outputs().map(|tensor| model.output(tensor)).collect(),
                };
                outputs.extend(detected.into_iter().map(|tensor| End { tensor, key: None }));
            }
        }
        let mut seen = HashSet::new();
        outputs.retain(|end| seen.insert((end.at(), end.key.clone())));
        if outputs.is_empty() && request.operation != Operation::Prune {
            return Err(Error::new("no outputs were detected").advise("Name them with --outputs."));
        }
        Ok(Self { outputs, inputs, signature })
    }

    /// The request with what was chosen for the user written into it.
    pub fn spell_out(&self, request: &Request) -> Request {
        let mut explicit = request.clone();
        explicit.signature = self.signature.map(|signature| signature.key.clone());
        if explicit.signature.is_none() && explicit.outputs.is_empty() {
            explicit.outputs = self.outputs.iter().flat_map(|end| argument_for(end.tensor)).collect();
        }
        explicit
    }

    /// Whether the signature's tensors are only the ends of a call, whose names mean nothing to anyone.
    pub fn wrap_a_call(&self) -> bool {
        self.outputs.iter().any(|end| end.key.is_some() && end.tensor.node.op().ends_with("PartitionedCall"))
    }

    /// Renames each input to its key, and moves each of `outputs` to a new `Identity` of its own key. Another node
    /// with such a name makes way.
    pub fn name_by_keys(&self, draft: &mut Draft<'_>, outputs: &mut [(NodeId, usize)]) {
        let mut given = HashSet::new();
        let mut claim = |draft: &mut Draft<'_>, id: NodeId, key: &str| {
            let name = first_free(&legal_name(key), |name| given.contains(name));
            let holder = draft.graph.find(&name).map(|node| node.id());
            if let Some(holder) = holder.filter(|&holder| holder != id && draft.name(holder) == name) {
                draft.set_name(holder, &draft.free_name(&name));
            }
            draft.set_name(id, &name);
            given.insert(name);
        };
        for (input, key) in self.inputs.iter().filter_map(|end| Some((end.tensor, end.key.as_ref()?))) {
            if input.node.op().starts_with("Placeholder") {
                claim(draft, input.node.id(), key);
            }
        }
        for (end, output) in self.outputs.iter().zip(outputs) {
            if let (Some(key), Some(dtype)) = (&end.key, end.tensor.dtype()) {
                *output = (draft.add_identity(&format!("{key}/output"), Link::data(output.0, output.1), dtype), 0);
                claim(draft, output.0, key);
            }
        }
    }
}
