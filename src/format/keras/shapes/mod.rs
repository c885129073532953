//! The dtype and shape of each layer's outputs: what the file states, and what follows from the layer's settings.

mod layers;
mod operations;
mod recurrent;
mod spatial;

use serde_json::{Map, Value};

use super::network::{Network, class_of, is_operation, stock_class};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::settings;
use crate::tensor::{DType, Number, Shape};

/// A port number costs the file nothing, so one above this is not believed.
const MAX_PORTS: usize = 1 << 12;
/// Rules copy shapes from layer to layer, so a longer one counts as unknown.
const MAX_RANK: usize = 32;
const UNKNOWN: i64 = -1;

/// Sizes, with [`UNKNOWN`] for those that are not known.
type Dims = Vec<i64>;

#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub dtype: Option<DType>,
    pub shape: Shape,
}

impl Spec {
    fn new(dtype: Option<DType>, dims: Option<Dims>) -> Self {
        Self { dtype, shape: dims.filter(|dims| dims.len() <= MAX_RANK).map_or(Shape::UNKNOWN, Shape::new) }
    }

    fn dims(&self) -> Option<Dims> {
        self.shape.dims().filter(|dims| dims.len() <= MAX_RANK).map(<[i64]>::to_vec)
    }

    /// Fills the gaps from `other`, unless the two disagree.
    fn or(&self, other: &Self) -> Self {
        let dims = match (self.dims(), other.dims()) {
            (Some(ours), Some(theirs)) => merge(&ours, &theirs).or(Some(ours)),
            (ours, theirs) => ours.or(theirs),
        };
        Self::new(self.dtype.or(other.dtype), dims)
    }
}

/// What a rule has to go on.
#[derive(Clone, Copy)]
struct Context<'a> {
    class: &'a str,
    config: &'a Value,
    /// The arguments that are not tensors.
    values: &'a Map<String, Value>,
    /// The tensors with their keywords, those passed by position first.
    inputs: &'a [(&'a str, Spec)],
}

pub struct Inference<'a> {
    networks: &'a [Network<'a>],
    orders: Vec<Vec<usize>>,
    budget: &'a Budget,
}

impl<'a> Inference<'a> {
    pub fn new(networks: &'a [Network<'a>], budget: &'a Budget) -> Self {
        Self { networks, orders: networks.iter().map(Network::sorted_calls).collect(), budget }
    }

    /// The outputs of every call in a network that is `given` these inputs. This recurses only into nested models.
    pub fn outputs_of_calls(&self, id: usize, given: &[Spec]) -> Result<Vec<Vec<Spec>>> {
        let network = &self.networks[id];
        let mut specs = self.stated(network)?;
        for (source, given) in
            network.inputs.iter().zip(given).filter_map(|(input, given)| Some((input.source?, given)))
        {
            specs[source][0] = Spec { dtype: None, ..given.clone() }.or(&specs[source][0]);
        }
        for &call in &self.orders[id] {
            let (arguments, layer) = (&network.calls[call].arguments, &network.layers[network.calls[call].layer]);
            let inputs: Vec<_> = arguments.tensors.iter().map(|used| (used.keyword, spec_at(&specs, used))).collect();
            let (class, config) = (stock_class(layer.entry), &layer.entry["config"]);
            let context = Context { class, config, values: &arguments.values, inputs: &inputs };
            let derived = match layer.nested {
                Some(nested) if class_of(layer.entry) == "TimeDistributed" => {
                    recurrent::each_step(context, |step| self.results(nested, &[step]))?
                }
                Some(nested) => self.results(nested, &context.positional().cloned().collect::<Vec<_>>())?,
                None if class == "TFOpLambda" || (class != "InputLayer" && is_operation(layer.entry)) => {
                    operations::output(context).into_iter().collect()
                }
                None => layers::outputs(context),
            };
            let count = specs[call].len().max(derived.len());
            self.budget.spend(count * size_of::<Spec>())?;
            specs[call].resize(count, Spec::default());
            specs[call].iter_mut().zip(&derived).for_each(|(stated, derived)| *stated = stated.or(derived));
        }
        Ok(specs)
    }

    /// One entry for each output that is used, filled in where its user says what it is.
    fn stated(&self, network: &Network<'_>) -> Result<Vec<Vec<Spec>>> {
        self.budget.spend(256 * (1 + network.calls.len()))?;
        let mut specs = vec![vec![Spec::default(); usize::from(network.is_wired)]; network.calls.len()];
        for used in network.calls.iter().flat_map(|call| &call.arguments.tensors).chain(&network.outputs) {
            self.budget.spend(64)?;
            let Some(ports) = used.source.filter(|_| used.port < MAX_PORTS).map(|source| &mut specs[source]) else {
                continue;
            };
            self.budget.spend((used.port + 1).saturating_sub(ports.len()) * size_of::<Spec>())?;
            ports.resize(ports.len().max(used.port + 1), Spec::default());
            ports[used.port] = used.stated.clone().unwrap_or_default().or(&ports[used.port]);
        }
        Ok(specs)
    }

    fn results(&self, id: usize, given: &[Spec]) -> Result<Vec<Spec>> {
        let network = &self.networks[id];
        let specs = self.outputs_of_calls(id, if given.len() == network.inputs.len() { given } else { &[] })?;
        Ok(network.outputs.iter().map(|output| spec_at(&specs, output)).collect())
    }
}

fn spec_at(specs: &[Vec<Spec>], reference: &super::calls::Reference<'_>) -> Spec {
    reference.source.and_then(|source| specs[source].get(reference.port)).cloned().unwrap_or_default()
}

impl<'a> Context<'a> {
    /// The first of these that is set, in the call or in the layer. Keras has renamed many.
    fn setting(self, keys: &[&str]) -> &'a Value {
        let all = keys.iter().flat_map(|&key| self.values.get(key).into_iter().chain(self.config.get(key)));
        all.into_iter().find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    fn flag(self, key: &str) -> bool {
        self.setting(&[key]) == true
    }

    fn size(self, keys: &[&str]) -> i64 {
        self.setting(keys).as_i64().filter(|&size| size >= 0).unwrap_or(UNKNOWN)
    }

    fn positional(self) -> impl Iterator<Item = &'a Spec> + Clone {
        self.inputs.iter().filter(|input| input.0.is_empty()).map(|input| &input.1)
    }

    fn first(self) -> Spec {
        self.inputs.first().map(|input| input.1.clone()).unwrap_or_default()
    }

    /// The first input of a layer that takes only this rank.
    fn first_of_rank(self, rank: usize) -> Option<Dims> {
        Some(self.first().dims().unwrap_or_else(|| vec![UNKNOWN; rank])).filter(|dims| dims.len() == rank)
    }

    fn batch(self) -> i64 {
        self.first().dims().and_then(|dims| dims.first().copied()).unwrap_or(UNKNOWN)
    }

    /// The type that the layer computes in. Before there were policies, its `dtype` was that of its input.
    fn compute_dtype(self) -> Option<DType> {
        let policy = &self.config["dtype"];
        let Some(name) = policy.as_str().or(policy["config"]["name"].as_str()) else {
            return policy.is_null().then(|| self.first().dtype.filter(is_float).unwrap_or(DType::Float32));
        };
        let dtype = DType::from_name(name.rsplit('_').next()?)?;
        Some(if is_float(&dtype) { dtype } else { DType::Float32 })
    }

    /// The type of a layer that only moves its input's values about. It casts floats and leaves the rest alone.
    fn passed_dtype(self) -> Option<DType> {
        self.first().dtype.and_then(|dtype| if is_float(&dtype) { self.compute_dtype() } else { Some(dtype) })
    }

    /// The layer that this one wraps, with the same arguments.
    fn wrapped(self, key: &str) -> Self {
        Self { class: stock_class(&self.config[key]), config: &self.config[key]["config"], ..self }
    }
}

fn is_float(dtype: &DType) -> bool {
    dtype.number() == Number::Float
}

/// One number or a short list of them, in which `null` is [`UNKNOWN`].
fn numbers(value: &Value) -> Option<Dims> {
    let list = value.as_array().filter(|list| list.len() <= MAX_RANK);
    let number = |item: &Value| if item.is_null() { Some(UNKNOWN) } else { item.as_i64() };
    list.map_or_else(|| Some(vec![value.as_i64()?]), |list| list.iter().map(number).collect())
}

fn stated_dims(value: &Value) -> Option<Dims> {
    numbers(value).and(settings::shape(value))?.dims().map(<[i64]>::to_vec)
}

/// An axis that may count from the end.
fn axis(stated: i64, rank: usize) -> Option<usize> {
    usize::try_from(if stated < 0 { stated + rank as i64 } else { stated }).ok().filter(|&axis| axis < rank)
}

fn product(sizes: &[i64]) -> i64 {
    sizes.iter().try_fold(1i64, |all, &size| all.checked_mul(size).filter(|_| size >= 0)).unwrap_or(UNKNOWN)
}

fn merge(ours: &[i64], theirs: &[i64]) -> Option<Dims> {
    let size = |(&a, &b): (&i64, &i64)| (a == b || a < 0 || b < 0).then_some(a.max(b));
    ours.iter().zip(theirs).map(size).collect::<Option<_>>().filter(|_| ours.len() == theirs.len())
}

fn broadcast(ours: Dims, theirs: Dims) -> Option<Dims> {
    let (mut long, short) = if ours.len() < theirs.len() { (theirs, ours) } else { (ours, theirs) };
    for (size, other) in long.iter_mut().rev().zip(short.into_iter().rev()) {
        *size = match (*size, other) {
            (size, 1) | (1, size) => size,
            (a, b) => merge(&[a], &[b])?[0],
        };
    }
    Some(long)
}

fn concatenated<'a>(mut parts: impl Iterator<Item = &'a Spec>, along: i64) -> Option<Dims> {
    let first = parts.next()?.dims()?;
    let along = axis(along, first.len())?;
    parts.try_fold(first, |mut whole, part| {
        let mut part = part.dims().unwrap_or_else(|| vec![UNKNOWN; whole.len()]);
        let lengths = [whole[along], std::mem::replace(part.get_mut(along)?, UNKNOWN)];
        whole[along] = lengths[0].checked_add(lengths[1]).filter(|_| !lengths.contains(&UNKNOWN)).unwrap_or(UNKNOWN);
        merge(&whole, &part)
    })
}

/// `target` with its one open size worked out from the number of elements, if that is known.
fn reshaped(mut target: Dims, count: i64) -> Dims {
    let fixed: Dims = target.iter().copied().filter(|&size| size >= 0).collect();
    if fixed.len() + 1 == target.len() && count >= 0 && product(&fixed) > 0 && count % product(&fixed) == 0 {
        target.iter_mut().filter(|size| **size < 0).for_each(|size| *size = count / product(&fixed));
    }
    target
}

fn permuted(dims: &[i64], order: &[i64]) -> Option<Dims> {
    let picked = order.iter().map(|&from| Some(dims[axis(from, dims.len())?]));
    picked.collect::<Option<_>>().filter(|_| order.len() == dims.len())
}
