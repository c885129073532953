//! The moving averages that training keeps beside its weights, and that are often the ones to serve.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::Analysis;
use crate::error::{Error, Hint, Result};
use crate::format::checkpoint::{Objects, SLOT_MARKER};
use crate::format::names::unnumbered;
use crate::model::{Id, Model, OBJECT_KEY_SUFFIX, Weight, WeightId, WeightSource};

/// What an average is called after the name of its weight. Any case matches.
const SUFFIXES: &[&str] = &["ExponentialMovingAverage", "MovingAverage", "EMA", "average", "avg"];
/// Scopes in which the averages were made, as in `train/w/EMA`, are looked through up to this depth.
const MAX_SCOPES: usize = 8;

#[derive(Default)]
pub struct Averages {
    by_weight: HashMap<WeightId, WeightId>,
    in_place: OnceLock<Box<Analysis>>,
}

impl Averages {
    /// Of several averages of one weight, the one whose key sorts first counts.
    pub(super) fn find(model: &Model) -> Self {
        let stored = || WeightId::enumerate(&model.weights).filter(|it| it.1.source == WeightSource::Checkpoint);
        let keys: HashMap<&str, WeightId> = stored().map(|(id, weight)| (weight.name.as_str(), id)).collect();
        let by_key = stored().filter_map(|(id, weight)| Some((owner_by_key(&weight.name, &keys)?, id)));
        let mut by_weight = HashMap::new();
        for (weight, average) in by_key.chain(by_python_name(model, &keys)) {
            let [ours, theirs] = [weight, average].map(|id| &model.weights[id].tensor);
            if (ours.dtype, &ours.dims) == (theirs.dtype, &theirs.dims) {
                by_weight.entry(weight).or_insert(average);
            }
        }
        Self { by_weight, in_place: OnceLock::new() }
    }

    pub fn of(&self, weight: WeightId) -> Option<WeightId> {
        self.by_weight.get(&weight).copied()
    }

    /// Each weight with its average, in no order.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (WeightId, WeightId)> {
        self.by_weight.iter().map(|(&weight, &average)| (weight, average))
    }
}

/// `w/ExponentialMovingAverage`, or in an object checkpoint the slot `average`.
fn owner_by_key(key: &str, keys: &HashMap<&str, WeightId>) -> Option<WeightId> {
    let (owner, last) = key.strip_suffix(OBJECT_KEY_SUFFIX).unwrap_or(key).rsplit_once('/')?;
    let last = unnumbered(last).unwrap_or(last);
    SUFFIXES.iter().find(|suffix| suffix.eq_ignore_ascii_case(last))?;
    if let Some((path, _)) = owner.split_once(SLOT_MARKER) {
        return keys.get(format!("{path}{OBJECT_KEY_SUFFIX}").as_str()).copied();
    }
    let owners = std::iter::successors(Some(owner), |name| Some(name.split_once('/')?.1));
    owners.take(1 + MAX_SCOPES).find_map(|owner| keys.get(owner).copied())
}

/// A Keras optimizer with `use_ema` numbers its variables, but names them: `average/dense/kernel` in Keras 2, and
/// `adam/dense_kernel_average` in Keras 3.
fn by_python_name(model: &Model, keys: &HashMap<&str, WeightId>) -> Vec<(WeightId, WeightId)> {
    let objects = Objects::of(&model.weights);
    let names = objects.keys_by_python_name();
    let flattened: HashMap<_, _> = names.iter().map(|(name, &key)| (name.replace('/', "_"), key)).collect();
    let owner = |name: &str| {
        let in_keras_2 = name.strip_prefix("average/").or_else(|| Some(name.split_once("/average/")?.1));
        match in_keras_2 {
            Some(owner) => names.get(owner),
            None => flattened.get(name.rsplit_once('/')?.1.strip_suffix("_average")?),
        }
    };
    let pair = |(name, key): (&&str, &&str)| Some((*keys.get(*owner(name)?)?, *keys.get(*key)?));
    let mut pairs: Vec<_> = names.iter().filter_map(pair).collect();
    pairs.sort_unstable();
    pairs
}

impl Analysis {
    /// The same model, in which each weight that has a moving average holds that average.
    pub fn with_averages(&self) -> Result<&Self> {
        let (model, averages) = (self.model(), self.averages());
        if averages.by_weight.is_empty() {
            let error = Error::missing("no moving averages are stored")
                .advise("They have keys such as w/ExponentialMovingAverage, which `tftui weights --all` would list.");
            return Err(match &model.origin.checkpoint {
                Some(prefix) => error.in_file(prefix),
                None => error.in_file(&model.origin.path).hint(Hint::NameCheckpoint),
            });
        }
        Ok(averages.in_place.get_or_init(|| {
            let averaged = |(id, weight): (WeightId, &Weight)| Weight {
                tensor: model.weights[averages.of(id).unwrap_or(id)].tensor.clone(),
                ..weight.clone()
            };
            let weights = WeightId::enumerate(&model.weights).map(averaged).collect();
            Box::new(Self { given_shapes: self.given_shapes.clone(), ..Self::new(model.with_weights(weights)) })
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn an_average_is_named_after_its_weight() {
        let object = format!("net/w{OBJECT_KEY_SUFFIX}");
        let keys = [("a/w", WeightId::new(0)), (object.as_str(), WeightId::new(1))].into_iter().collect();
        let slot = |name: &str| format!("net/w/.OPTIMIZER_SLOT/optimizer/{name}{OBJECT_KEY_SUFFIX}");
        let names = ["a/w/EMA", "train/a/w/ExponentialMovingAverage_1", &slot("average"), "a/w/Adam", &slot("m")];
        let owners = names.map(|name| owner_by_key(name, &keys).map(Id::index));
        assert_eq!(owners, [Some(0), Some(0), Some(1), None, None]);
    }

    #[test]
    fn variables_take_the_values_that_a_saver_of_averages_would_restore() {
        let (trained, answers) =
            (testing::open("tests/fixtures/checkpoints/averages/model.meta"), testing::checkpoint_answers("averages"));
        let averaged = trained.with_averages().unwrap();
        for name in ["w", "b"] {
            let value = averaged.value_of(averaged.model().main().find(name).unwrap()).unwrap();
            let expected = &answers["keys"][format!("{name}/ExponentialMovingAverage")];
            testing::assert_tensor(name, &value.tensor.unwrap(), expected);
        }
        assert!(testing::open("assets/sample").with_averages().is_err());
    }
}
