//! From the names that a person types to tensors, in the main graph or in a call of a function.

use super::{Job, Port, output_of};
use crate::error::{Error, Result};
use crate::model::{CallId, Instance, InstanceOutput, MAIN, OutputRef, Signature, SignatureTensor};
use crate::text::first_few;

impl<'a> Job<'a> {
    /// The dense parts of one side of the signature. One of a sparse or ragged tensor has a key such as `ids/values`.
    pub(super) fn keyed(
        &self,
        side: fn(&'a Signature) -> &'a Vec<SignatureTensor>,
    ) -> Vec<(String, &'a SignatureTensor)> {
        let mut keyed = Vec::new();
        for whole in self.signature.into_iter().flat_map(side) {
            let is_dense = whole.components.is_empty();
            let key = |part: &SignatureTensor| {
                if is_dense { whole.key.clone() } else { format!("{}/{}", whole.key, part.key) }
            };
            keyed.extend(whole.parts().map(|part| (key(part), part)));
        }
        keyed
    }

    /// A key, a name in the main graph, a name that only one function has, or `FUNCTION/NAME`.
    pub(super) fn named(&self, keyed: &[(String, &SignatureTensor)], name: &str) -> Result<OutputRef> {
        let model = self.model();
        if let Some((key, part)) = keyed.iter().find(|(key, _)| key == name) {
            return stated_tensor(key, part);
        }
        let unknown = match model.main().require(name) {
            Ok(found) if found.node.ports().is_empty() => return Err(Error::new(format!("{name} gives no tensor"))),
            Ok(found) => return Ok(found.output().key()),
            Err(error) => error,
        };
        if let Some((function, inner)) =
            name.split_once('/').and_then(|(outer, inner)| Some((model.function(outer)?, inner)))
        {
            return Ok(function.require(inner)?.output().key());
        }
        let (tree, reached) = (model.call_tree(), self.reached_calls());
        let graphs: hashbrown::HashSet<_> = reached.iter().map(|&call| tree.call(call).graph).collect();
        let holders: Vec<_> =
            model.graphs().iter().filter(|it| graphs.contains(&it.id()) && it.lookup(name).is_some()).collect();
        match holders[..] {
            [] => Err(unknown),
            [only] => Ok(only.require(name)?.output().key()),
            [first, ..] => {
                let names = first_few(holders.iter().map(|graph| graph.name()), holders.len());
                Err(Error::new(format!("several functions have a node named {name}: {names}"))
                    .advise(format!("Put one before it, as in {}/{name}.", first.name())))
            }
        }
    }

    /// The calls that the signature's outputs lead to, or all of them if there is no signature.
    fn reached_calls(&self) -> Vec<CallId> {
        let (model, keyed) = (self.model(), self.keyed(|signature| &signature.outputs));
        let ends = keyed.iter().filter_map(|(_, part)| part.output).filter(|it| it.node.graph == MAIN);
        let (tree, upstream) = (model.call_tree(), model.main().upstream(ends.map(|it| it.node.node)));
        let is_reached = |outer: Instance| keyed.is_empty() || upstream.get(outer.node.index()) == Some(&true);
        tree.calls().map(|(id, _)| id).filter(|&id| tree.callers(id).last().is_none_or(is_reached)).collect()
    }

    pub(super) fn port(&self, tensor: OutputRef, keyed: &[(String, &SignatureTensor)]) -> Result<Port> {
        let (output, tree) = (self.model().output(tensor), self.model().call_tree());
        let preferred = if tensor.node.graph == MAIN { Vec::new() } else { self.reached_calls() };
        let mut calls = preferred.into_iter().chain(tree.calls().map(|(id, _)| id));
        let call = calls.find(|&call| tree.call(call).graph == tensor.node.graph).ok_or_else(|| {
            let (name, graph) = (output.label(), output.node.graph().name());
            Error::unsupported(format!("{name} is in {graph}, which the main graph never calls"))
        })?;
        let key = keyed.iter().find(|(_, part)| part.output == Some(tensor)).map(|(key, _)| key.clone());
        let tensor = InstanceOutput { instance: Instance { call, node: tensor.node.node }, port: tensor.port };
        Ok(Port { tensor, name: output.label(), key })
    }

    /// The tensor itself, or an output of the outermost node that calls its function.
    pub(super) fn outermost(&self, tensor: InstanceOutput) -> OutputRef {
        let caller = self.model().call_tree().callers(tensor.instance.call).last();
        output_of(self.model(), caller.map_or(tensor, |instance| InstanceOutput { instance, port: 0 })).key()
    }
}

pub(super) fn stated_tensor(key: &str, part: &SignatureTensor) -> Result<OutputRef> {
    part.output.ok_or_else(|| Error::new(format!("the signature's {key} is {}, which is not in the graph", part.name)))
}
