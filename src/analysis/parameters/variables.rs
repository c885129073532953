//! Which variables are parameters. The graph decides: it knows how each is used, and which keys it restores.

use super::buffers::is_buffer;
use super::entry::Entry;
use crate::analysis::Analysis;
use crate::analysis::variables::{Route, Variable};
use crate::format::checkpoint::{Named, kinds_by_name};
use crate::model::{Model, Node, WeightKind, WeightSource};
use crate::ops::Trait;
use crate::tensor::{Number, Tensor};

/// An update or a summary is among the first few consumers of its variable, or of the variable's read.
const MAX_USES: usize = 32;
const READS: &[Trait] = &[Trait::Identity, Trait::ReadsVariable];

/// Gives `weights`, which are those of the model, their nodes and kinds, and adds the parameters that they lack.
pub(super) fn judge(analysis: &Analysis, weights: &mut Vec<Entry>) {
    let (model, variables) = (analysis.model(), analysis.variables().all());
    let named = |variable: &Variable| Named {
        name: model.node(variable.node).name(),
        dtype: variable.dtype,
        shape: variable.shape.clone(),
    };
    let by_name = kinds_by_name(&variables.iter().map(named).collect::<Vec<_>>());
    let has_saver = model.meta.as_ref().is_some_and(|meta| meta.object_graph.is_some())
        && variables.iter().any(|variable| variable.binding.as_ref().is_some_and(|bound| bound.route == Route::Saver));
    for entry in weights.iter_mut().filter(|entry| entry.kind == WeightKind::Parameter) {
        entry.kind = WeightKind::Bookkeeping;
    }
    for (variable, by_name) in variables.iter().zip(by_name) {
        let bound = variable.binding.as_ref();
        let stored = bound.filter(|bound| variable.restored(model, bound).is_ok()).and_then(|bound| bound.weight);
        let by_key = stored.map(|id| &model.weights[id]).filter(|weight| weight.name.contains("/.ATTRIBUTES/"));
        let kind = match by_use(model.node(variable.node), variable) {
            // A TF2 model saves all its variables. Any other handle is a leftover of tracing.
            _ if variable.local || (has_saver && bound.is_none()) => WeightKind::Bookkeeping,
            Some(kind) => kind,
            None if by_name == WeightKind::Parameter && is_buffer(model, variable) => WeightKind::Bookkeeping,
            None => by_key.map_or(by_name, |weight| weight.kind),
        };
        match stored {
            Some(id) if weights[id].node.is_none() => {
                (weights[id].node, weights[id].kind) = (Some(variable.node), kind)
            }
            Some(_) => {}
            None if kind == WeightKind::Parameter => weights.extend(unstored(model, variable)),
            None => {}
        }
    }
}

/// An optimizer's update takes the parameter first, and then its own state and settings.
fn by_use(node: Node<'_>, variable: &Variable) -> Option<WeightKind> {
    let data_uses = |node| Node::uses(node).take(MAX_USES).filter(|used| used.port.is_some());
    if let Some(update) = data_uses(node).find(|used| used.consumer.is(Trait::AppliesGradient)) {
        return Some(if update.slot == 0 { WeightKind::Parameter } else { WeightKind::Optimizer });
    }
    if variable.shape.count() == Some(1) {
        let reads = node.consumers().take(MAX_USES).filter(|read| read.is_any(READS));
        let users: Vec<_> = reads.flat_map(data_uses).map(|used| used.consumer).collect();
        if users.iter().any(|user| user.is(Trait::AppliesGradient)) {
            return Some(WeightKind::Optimizer);
        }
        let is_only_logged = !users.is_empty() && users.iter().all(|user| user.is(Trait::Summary));
        return is_only_logged.then_some(WeightKind::Bookkeeping);
    }
    let is_float = variable.dtype.is_some_and(|dtype| dtype.number() == Number::Float);
    let in_optimizer_scope = || node.name().starts_with("training/");
    (variable.trainable && is_float && !in_optimizer_scope()).then_some(WeightKind::Parameter)
}

/// A variable with no trained value counts by its initial value or, failing that, by its declared shape.
fn unstored(model: &Model, variable: &Variable) -> Option<Entry> {
    let (source, tensor) = match variable.value(model).tensor {
        Ok(tensor) => (WeightSource::InitialValue, tensor),
        Err(why) => {
            (WeightSource::Declared, Tensor::new(variable.dtype?, variable.shape.sizes()?, move || Err(why.clone())))
        }
    };
    let name = model.node(variable.node).name().to_owned();
    Some(Entry { name, source, kind: WeightKind::Parameter, tensor, node: Some(variable.node) })
}
