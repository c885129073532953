//! Keras's attention layers. In TensorFlow and TFLite, attention is made of products and a softmax.

use super::keras::KerasCall;
use super::num::Num::{self, Known};
use super::operands::{Checks, Dims, Operands};
use crate::ops::Scoring;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attention {
    pub query: usize,
    pub key: usize,
    pub value: usize,
    pub scoring: Scoring,
    /// `None` if the inputs are compared as they are, with no projections.
    pub heads: Option<Heads>,
    /// The learned factor of the scores. With heads, it is one over the root of their key size.
    pub scale: Option<usize>,
    pub masks: Vec<usize>,
    /// A step attends to no later one.
    pub is_causal: bool,
    /// The scores are a second output.
    pub returns_scores: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heads {
    pub count: Num,
    /// Fewer than `count` where groups of queries share their keys and values.
    pub key_count: Num,
    pub key_size: Num,
    pub value_size: Num,
    /// The axes that are attended along. `None` for all between the batch and the features.
    pub axes: Option<Vec<i64>>,
    /// The last axes of the output. `None` for the features of the query.
    pub output_sizes: Option<Dims>,
    /// For the query, the key, the value and the output.
    pub kernels: [Option<usize>; 4],
    pub biases: [Option<usize>; 4],
}

const PROJECTIONS: [&str; 4] = ["query", "key", "value", "output"];

impl Attention {
    /// An .h5 file does not say whose a class is, and many had attention layers of their own before Keras did. So
    /// this gives `None` unless the settings are Keras's.
    pub fn of_keras(layer: KerasCall<'_>, scoring: Scoring) -> Option<Self> {
        let inputs = Some(layer.inputs()).filter(|_| layer.config["use_scale"].is_boolean())?;
        let scoring = if layer.config["score_mode"] == "concat" { Scoring::Additive } else { scoring };
        let plain = Self::new(layer, *inputs.first()?, *inputs.get(1)?, inputs.get(2).copied());
        Some(Self { scoring, scale: layer.weight(&["scale"]), masks: layer.tensors(&["mask"]), ..plain })
    }

    /// See [`Attention::of_keras`].
    pub fn of_keras_heads(layer: KerasCall<'_>) -> Option<Self> {
        let key_size = Known(layer.size(&["key_dim", "head_dim"]).known()?);
        let count = layer.size(&["num_heads", "num_query_heads"]);
        let heads = Heads {
            count,
            key_count: layer.size(&["num_key_value_heads"]).or(count),
            key_size,
            value_size: layer.size(&["value_dim"]).or(key_size),
            axes: layer.ints(&["attention_axes"]),
            output_sizes: layer.sizes(&["output_shape"]),
            kernels: PROJECTIONS.map(|scope| layer.weights(scope, &["kernel"]).pop()),
            biases: PROJECTIONS.map(|scope| layer.weights(scope, &["bias"]).pop()),
        };
        let (query, value) = (layer.tensor(&["arg0", "query"])?, layer.tensor(&["arg1", "value"])?);
        let plain = Self::new(layer, query, value, layer.tensor(&["arg2", "key"]));
        Some(Self { heads: Some(heads), masks: layer.tensors(&["attention_mask"]), ..plain })
    }

    fn new(layer: KerasCall<'_>, query: usize, value: usize, key: Option<usize>) -> Self {
        Self {
            query,
            key: key.unwrap_or(value),
            value,
            scoring: Scoring::DotProduct,
            heads: None,
            scale: None,
            masks: Vec::new(),
            is_causal: layer.flag("use_causal_mask") || layer.flag("causal"),
            returns_scores: layer.flag("return_attention_scores"),
        }
    }

    pub fn outputs(&self, operands: &dyn Operands) -> Option<Vec<Dims>> {
        let (&own_features, steps) = operands.dims(self.query)?.split_last()?;
        let features = match &self.heads {
            Some(heads) => heads.output_sizes.clone().unwrap_or(vec![own_features]),
            None => vec![operands.size(self.value, -1)],
        };
        let scores = self.returns_scores.then(|| self.scores(operands)).flatten();
        Some([[steps, &features].concat()].into_iter().chain(scores).collect())
    }

    /// The axes that are not attended along, then the heads, the attended axes of the query, and those of the key.
    fn scores(&self, operands: &dyn Operands) -> Option<Dims> {
        let (rank, query) = operands.dims(self.query).and_then(|dims| Some((dims.len(), dims.split_last()?.1)))?;
        let key = operands.with_rank(self.key, rank)?;
        let attended: Vec<usize> = match &self.heads {
            None => vec![rank.checked_sub(2)?],
            Some(Heads { axes: None, .. }) => (1..rank - 1).collect(),
            // Versions of Keras count negative axes from different ends.
            Some(Heads { axes: Some(axes), .. }) => axes
                .iter()
                .map(|&axis| usize::try_from(axis).ok().filter(|&axis| axis < rank - 1))
                .collect::<Option<_>>()?,
        };
        let batch = (0..query.len()).filter(|axis| !attended.contains(axis)).map(|axis| query[axis]);
        let pairs = [query, &key].map(|dims| attended.iter().map(|&axis| dims[axis]).collect::<Dims>());
        Some(batch.chain(self.heads.as_ref().map(|heads| heads.count)).chain(pairs.concat()).collect())
    }

    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        // The inputs make one batch, whichever symbols their sizes have.
        let batch = operands.size(self.query, 0);
        let elements = |position| Some(Num::product(operands.dims(position)?.get(1..)?));
        let scores = Num::product(self.scores(operands)?.get(1..)?);
        let Some(heads) = &self.heads else {
            return Some(batch * scores * (operands.size(self.query, -1) + operands.size(self.value, -1)));
        };
        let projections = elements(self.query)? * heads.count * heads.key_size
            + elements(self.key)? * heads.key_count * heads.key_size
            + elements(self.value)? * heads.key_count * heads.value_size
            + Num::product(self.outputs(operands)?.first()?.get(1..)?) * heads.count * heads.value_size;
        Some(batch * (projections + scores * (heads.key_size + heads.value_size)))
    }

    pub fn label(&self) -> String {
        match (&self.heads, self.scoring) {
            (Some(Heads { count: Known(1), .. }), _) | (None, Scoring::DotProduct) => "Attention".to_owned(),
            (Some(heads), _) => format!("Attention {} heads", heads.count),
            (None, Scoring::Additive) => "AdditiveAttention".to_owned(),
        }
    }
}
