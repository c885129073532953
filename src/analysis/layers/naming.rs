//! Making the names of layers those that their author gave, and unique.

use hashbrown::HashSet;

use super::layer::Layer;
use crate::model::{Model, ROOT};
use crate::ops::Dialect;

pub fn finish(model: &Model, layers: &mut [Layer]) {
    drop_retraced_suffixes(model, layers);
    let has_keras_names = match model.dialect() {
        Dialect::TensorFlow => computed(layers).any(|layer| layer.main.call != ROOT),
        Dialect::Tflite => true,
        Dialect::Keras | Dialect::Checkpoint => false,
    };
    if has_keras_names {
        drop_model_scope(layers);
    }
    let mut taken = HashSet::with_capacity(layers.len());
    let mut next = 1;
    for layer in layers {
        let stem = layer.name.len();
        while !taken.insert(layer.name.clone()) {
            layer.name.truncate(stem);
            layer.name += &format!("@{next}");
            next += 1;
        }
    }
}

fn computed(layers: &mut [Layer]) -> impl Iterator<Item = &mut Layer> {
    layers.iter_mut().filter(|layer| !layer.is_input())
}

/// Early versions of Keras 3 open each scope twice on export, so the layer `dense` is traced as `dense_1`. The names
/// of its variables give that away.
fn drop_retraced_suffixes(model: &Model, layers: &mut [Layer]) {
    let is_retraced = |layer: &Layer| {
        let variable = model.node(*layer.weights.first()?).name().rsplit('/').nth(1)?;
        Some(layer.name.rsplit('/').next()?.strip_prefix(variable) == Some("_1"))
    };
    let verdicts: Vec<_> = layers.iter().filter(|layer| layer.main.call != ROOT).filter_map(is_retraced).collect();
    if 2 * verdicts.iter().filter(|&&is_retraced| is_retraced).count() > verdicts.len() {
        for layer in computed(layers) {
            let scopes: Vec<_> = layer.name.split('/').map(|scope| scope.strip_suffix("_1").unwrap_or(scope)).collect();
            layer.name = scopes.join("/");
        }
    }
}

/// Tracing puts the model's own name before that of each layer. A converter may add a few nodes without it.
fn drop_model_scope(layers: &mut [Layer]) {
    let mut scopes: Vec<_> =
        computed(layers).filter_map(|layer| Some(layer.name.split_once('/')?.0.to_owned())).collect();
    let count = scopes.len();
    scopes.dedup();
    if let [only] = &scopes[..]
        && 2 * count > computed(layers).count()
    {
        let prefix = format!("{only}/");
        for layer in computed(layers).filter(|layer| layer.name.len() > prefix.len() && layer.name.starts_with(&prefix))
        {
            layer.name.drain(..prefix.len());
        }
    }
}
