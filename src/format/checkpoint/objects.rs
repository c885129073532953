//! The object graph of a TF2 checkpoint, which tells whose each key is.

use hashbrown::{HashMap, HashSet};
use prost::Message;

use crate::format::names::unnumbered;
use crate::model::{Weight, WeightKind};
use crate::proto::{ObjectReference, SerializedTensor, TrackableObject, TrackableObjectGraph};
use crate::tensor::Element;

pub const OBJECT_GRAPH_KEY: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";
/// In a key, this parts the path to a variable from that to its optimizer and the name of the slot.
pub const SLOT_MARKER: &str = "/.OPTIMIZER_SLOT/";

/// What Keras calls the variables of the metrics that are not a mean.
const METRIC_STATE: &[&str] =
    &["true_positives", "false_positives", "true_negatives", "false_negatives", "total_cm", "total_confusion_matrix"];

/// Empty if the checkpoint has no object graph, or if that cannot be read.
#[derive(Default)]
pub struct Objects(Vec<TrackableObject>);

impl Objects {
    pub fn of(weights: &[Weight]) -> Self {
        let read = || {
            let stored = weights.iter().find(|weight| weight.name == OBJECT_GRAPH_KEY)?.tensor.values().ok()?;
            let Element::String(encoded) = stored.iter().next()? else { return None };
            TrackableObjectGraph::decode(encoded).ok()
        };
        Self(read().unwrap_or_default().nodes)
    }

    /// Each variable's object id, with its key and its Python name.
    pub fn variables(&self) -> impl Iterator<Item = (usize, &SerializedTensor)> {
        self.0.iter().enumerate().filter_map(|(id, object)| {
            Some((id, object.attributes.iter().find(|tensor| tensor.name == "VARIABLE_VALUE")?))
        })
    }

    /// The key for each Python name that only one variable has.
    pub fn keys_by_python_name(&self) -> HashMap<&str, &str> {
        let mut keys = HashMap::new();
        for (_, SerializedTensor { full_name, checkpoint_key, .. }) in self.variables() {
            keys.entry(full_name.as_str()).and_modify(|key| *key = None).or_insert(Some(checkpoint_key.as_str()));
        }
        keys.into_iter().filter_map(|(name, key)| Some((name, key?))).collect()
    }

    /// The keys that belong to an optimizer, a metric or another helper rather than to the model.
    ///
    /// A key cannot tell: it is only the shortest of the paths to its variable. Keras 3 reaches kernels through
    /// the optimizer, and optimizer state through plain lists of all variables.
    pub(super) fn helper_state(&self) -> HashMap<&str, WeightKind> {
        let of_model = self.reach(vec![0], |parent, edge, child| helper_kind(parent, edge, child).is_none());
        let mut kinds = self.kinds_by_python_name();
        for kind in [WeightKind::Bookkeeping, WeightKind::Optimizer] {
            let mut starts = Vec::new();
            for parent in &self.0 {
                let helpers =
                    self.children(parent).filter(|(edge, child)| helper_kind(parent, edge, child) == Some(kind));
                starts.extend(helpers.map(|(edge, _)| edge.node_id as usize));
                if kind == WeightKind::Optimizer {
                    starts.extend(parent.slot_variables.iter().map(|slot| slot.slot_variable_node_id as usize));
                }
            }
            let owned = self.reach(starts, |_, edge, child| {
                let back_to_model = of_model[edge.node_id as usize] && !child.children.is_empty();
                !back_to_model && !edge.local_name.ends_with("trainable_variables")
            });
            let tensors =
                self.0.iter().zip(owned).filter(|(_, owned)| *owned).flat_map(|(object, _)| &object.attributes);
            kinds.extend(tensors.map(|tensor| (tensor.checkpoint_key.as_str(), kind)));
        }
        kinds
    }

    /// An exported Keras model has only lists of variables, so there the variables' own names have to tell.
    fn kinds_by_python_name(&self) -> HashMap<&str, WeightKind> {
        let names: HashSet<_> = self.variables().map(|(_, tensor)| tensor.full_name.as_str()).collect();
        let weights = self.listed_by_root("variables").filter(|_| self.listed_by_root("_all_variables").is_some());
        let kind = |id: usize, name: &str| {
            let (scope, last) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
            let has_sibling = |sibling: &str| names.contains(format!("{scope}{sibling}").as_str());
            match unnumbered(last).unwrap_or(last) {
                // Keras counts how many examples a `Normalization` has seen among its weights.
                "count" if has_sibling("variance") && !has_sibling("total") => Some(WeightKind::Parameter),
                "count" if has_sibling("total") => Some(WeightKind::Bookkeeping),
                "total" if has_sibling("count") => Some(WeightKind::Bookkeeping),
                // The state of a recurrent layer has no name, and is not among the model's weights.
                "Variable" if weights.as_ref().is_some_and(|all| !all.contains(&id)) => Some(WeightKind::Bookkeeping),
                last => METRIC_STATE.contains(&last).then_some(WeightKind::Bookkeeping),
            }
        };
        self.variables().filter_map(|(id, it)| Some((it.checkpoint_key.as_str(), kind(id, &it.full_name)?))).collect()
    }

    /// The objects in one of the root's lists, unless it is empty.
    fn listed_by_root(&self, name: &str) -> Option<HashSet<usize>> {
        let (_, list) = self.children(self.0.first()?).find(|(edge, _)| edge.local_name == name)?;
        Some(list.children.iter().map(|edge| edge.node_id as usize).collect()).filter(|_| !list.children.is_empty())
    }

    fn children<'a>(
        &'a self,
        parent: &'a TrackableObject,
    ) -> impl Iterator<Item = (&'a ObjectReference, &'a TrackableObject)> {
        parent.children.iter().filter_map(|edge| Some((edge, self.0.get(usize::try_from(edge.node_id).ok()?)?)))
    }

    fn reach(
        &self,
        mut pending: Vec<usize>,
        follow: impl Fn(&TrackableObject, &ObjectReference, &TrackableObject) -> bool,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.0.len()];
        while let Some(id) = pending.pop() {
            if reached.get(id) == Some(&false) {
                reached[id] = true;
                let next = self.children(&self.0[id]).filter(|(edge, child)| follow(&self.0[id], edge, child));
                pending.extend(next.map(|(edge, _)| edge.node_id as usize));
            }
        }
        reached
    }
}

/// Helpers have a handful of children, so a long list need not be searched.
fn has_child(object: &TrackableObject, names: &[&str]) -> bool {
    object.children.iter().take(64).any(|edge| names.contains(&edge.local_name.as_str()))
}

fn helper_kind(parent: &TrackableObject, edge: &ObjectReference, child: &TrackableObject) -> Option<WeightKind> {
    let name = edge.local_name.trim_start_matches('_');
    let steps = has_child(child, &["iter", "_iterations", "iterations"])
        && has_child(child, &["learning_rate", "_learning_rate", "_variables", "decay"]);
    if steps || !child.slot_variables.is_empty() || name == "optimizer" {
        return Some(WeightKind::Optimizer);
    }
    let metric = matches!(name, "metrics" | "compile_metrics" | "metrics_variables")
        || has_child(child, METRIC_STATE)
        || (has_child(child, &["total"]) && has_child(child, &["count"]) && !has_child(child, &["mean"]));
    let recurrent_state = name == "states" && has_child(parent, &["cell", "layers"]);
    (metric || recurrent_state || name == "seed_generator").then_some(WeightKind::Bookkeeping)
}
