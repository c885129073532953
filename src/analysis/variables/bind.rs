//! Binding variables to keys as TensorFlow would: by the restore wiring, then the object graph, then by name.

use hashbrown::{HashMap, HashSet};
use prost::Message;

use super::captures::captured_objects;
use super::restore::{Part, Restored, Wiring};
use super::variable::{Binding, Route, Variable, Variables};
use crate::format::checkpoint::Objects;
use crate::model::{Model, Node, NodeRef, WeightId, WeightSource};
use crate::ops::{Dialect, Trait};
use crate::proto::collection_def::Kind;
use crate::proto::{SaveSliceInfoDef, VariableDef};
use crate::tensor::Shape;

type Keys<'a> = HashMap<&'a str, WeightId>;

impl Variables {
    pub(in crate::analysis) fn bind(model: &Model) -> Self {
        let mut variables = Self::default();
        match model.dialect() {
            Dialect::TensorFlow => {}
            Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => return variables,
        }
        let stored = model.weights.iter().enumerate().filter(|(_, weight)| weight.source == WeightSource::Checkpoint);
        let keys: Keys<'_> = stored.map(|(id, weight)| (weight.name.as_str(), WeightId::new(id))).collect();
        variables.declare(model, &keys, Wiring::read(model, |key| keys.contains_key(key)));
        variables.read_collections(model);
        if !keys.is_empty() && variables.list.iter().any(|variable| variable.binding.is_none()) {
            let objects = Objects::of(&model.weights);
            variables.bind_objects(model, &keys, &objects);
            variables.bind_names(model, &keys, &objects);
        }
        variables
    }

    fn declare(&mut self, model: &Model, keys: &Keys<'_>, mut restored: HashMap<NodeRef, Restored>) {
        let mut shared = HashMap::new();
        for node in model.graphs().iter().flat_map(|graph| graph.nodes_of(Trait::Variable)) {
            let binding = restored.remove(&node.key()).map(|Restored { key, part }| Binding {
                weight: keys.get(key.as_str()).copied(),
                key,
                part,
                route: Route::Saver,
            });
            let mut index = self.list.len();
            if let Some(name) = shared_name(node) {
                let first = *shared.entry(name).or_insert(index);
                // A handle that is restored from a key of its own is a variable of its own, whatever it is called.
                if first < index && (binding.is_none() || self.list[first].binding.is_none()) {
                    index = first;
                }
            }
            self.by_node.insert(node.key(), index);
            match self.list.get_mut(index) {
                Some(first) => first.binding = first.binding.take().or(binding),
                None => self.list.push(Variable {
                    node: node.key(),
                    dtype: node.attr_dtype("dtype"),
                    shape: declared_shape(node),
                    binding,
                    def: None,
                    trainable: false,
                    local: false,
                }),
            }
        }
    }

    fn read_collections(&mut self, model: &Model) {
        for name in ["variables", "trainable_variables", "local_variables"] {
            let collection = model.meta.as_ref().and_then(|meta| meta.collections.get(name)?.kind.as_ref());
            let Some(Kind::BytesList(list)) = collection else { continue };
            for def in list.value.iter().filter_map(|encoded| VariableDef::decode(&encoded[..]).ok()) {
                let found =
                    model.main().lookup(&def.variable_name).and_then(|found| self.by_node.get(&found.node.key()));
                let Some(&index) = found else { continue };
                let variable = &mut self.list[index];
                variable.trainable |= name == "trainable_variables";
                variable.local |= name == "local_variables";
                variable.def = Some(Box::new(def));
            }
        }
    }

    /// An object has the same id in the SavedModel and in its checkpoint.
    fn bind_objects(&mut self, model: &Model, keys: &Keys<'_>, objects: &Objects) {
        let nodes = captured_objects(model);
        for (id, tensor) in objects.variables() {
            if let Some(&index) = nodes.get(&id).and_then(|node| self.by_node.get(node)) {
                let (key, weight) = (tensor.checkpoint_key.clone(), keys.get(tensor.checkpoint_key.as_str()).copied());
                self.list[index].binding.get_or_insert(Binding { key, part: None, route: Route::ObjectGraph, weight });
            }
        }
    }

    /// A key that some variable is restored from is not also another's, even if that one has its name.
    fn bind_names(&mut self, model: &Model, keys: &Keys<'_>, objects: &Objects) {
        let claimed: HashSet<WeightId> = self.list.iter().filter_map(|each| each.binding.as_ref()?.weight).collect();
        let python_names = objects.keys_by_python_name();
        for variable in self.list.iter_mut().filter(|variable| variable.binding.is_none() && !variable.local) {
            let own = model.node(variable.node).name();
            let slice = variable.def.as_ref().and_then(|def| def.save_slice_info_def.as_ref());
            let (name, part) = slice.and_then(stated_part).map_or((own, None), |(name, part)| (name, Some(part)));
            let found = keys.get(name).or_else(|| keys.get(python_names.get(name)?)).copied();
            if let Some(id) = found.filter(|id| !claimed.contains(id)) {
                let key = model.weights[id].name.clone();
                variable.binding = Some(Binding { key, part, route: Route::Name, weight: Some(id) });
            }
        }
    }
}

fn shared_name(node: Node<'_>) -> Option<(String, String)> {
    // Handles made in eager mode all carry this name, and yet share nothing.
    const ANONYMOUS: &str = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    let name = node.attr_text("shared_name").filter(|name| !name.is_empty() && name != ANONYMOUS)?;
    Some((node.attr_text("container").unwrap_or_default(), name))
}

fn declared_shape(node: Node<'_>) -> Shape {
    match node.is(Trait::ShapeIsOptional) {
        true => node.output(0).stored_shape(),
        false => node.attr_shape("shape").unwrap_or_default(),
    }
}

fn stated_part(slice: &SaveSliceInfoDef) -> Option<(&str, Part)> {
    let [whole, origin, sizes] =
        [&slice.full_shape, &slice.var_offset, &slice.var_shape].map(|dims| Shape::new(dims.iter().copied()).sizes());
    Some((&slice.full_name, Part { whole: whole?, origin: origin?, sizes: sizes? }))
}
