//! The outputs of each call: how many there are, their dtypes, and the shapes that the file states.
//!
//! The store needs these of every node, as it has them from the signature of a TensorFlow op. All other shapes are
//! inferred when they are asked for, by `analysis/shapes`.

use serde_json::Value;

use super::calls::{Reference, TensorType};
use super::network::{Network, class_of};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::settings;
use crate::model::Settings;
use crate::operation::{EmbeddedOp, KerasCall, describe_keras};
use crate::ops::{Family, Trait, Yields};
use crate::tensor::{DType, Number};

/// A port number costs the file nothing, so one above this is not believed.
const MAX_PORTS: usize = 1 << 12;

/// For each call of a network, its outputs.
pub type Outputs = Vec<Vec<TensorType>>;

/// `settings` has those of each call of each network, and so has the result.
pub fn of_networks(networks: &[Network<'_>], settings: &[Vec<Settings>], budget: &Budget) -> Result<Vec<Outputs>> {
    let mut all = vec![Outputs::new(); networks.len()];
    // A nested network comes after the one that holds it.
    for (id, network) in networks.iter().enumerate().rev() {
        let mut outputs = stated(network, budget)?;
        for call in network.sorted_calls() {
            let layer = &network.layers[network.calls[call].layer];
            let keras_call = KerasCall::new(class_of(layer.entry), &settings[id][call], &[]);
            let dtypes = match layer.nested {
                Some(nested) => dtypes_of(&networks[nested].outputs, &all[nested]),
                None => {
                    let inputs = dtypes_of(&network.calls[call].arguments.tensors, &outputs);
                    dtypes(keras_call, &inputs, outputs[call].len())
                }
            };
            let ports = &mut outputs[call];
            budget.spend(dtypes.len() * size_of::<TensorType>())?;
            ports.resize(ports.len().max(dtypes.len()), TensorType::default());
            ports.iter_mut().zip(dtypes).for_each(|(port, dtype)| port.dtype = port.dtype.or(dtype));
            if let Some(port) = ports.first_mut().filter(|_| keras_call.op().is(Trait::Placeholder)) {
                let shape = settings::shape(keras_call.setting(&["batch_shape", "batch_input_shape"]));
                port.shape = shape.unwrap_or_else(|| port.shape.clone());
            }
        }
        all[id] = outputs;
    }
    Ok(all)
}

/// One entry for each output that is used, filled in where its user says what it is.
fn stated(network: &Network<'_>, budget: &Budget) -> Result<Outputs> {
    let mut outputs = vec![vec![TensorType::default(); usize::from(network.is_wired)]; network.calls.len()];
    for used in network.calls.iter().flat_map(|call| &call.arguments.tensors).chain(&network.outputs) {
        let Some(source) = used.source.filter(|_| used.port < MAX_PORTS) else { continue };
        let ports = &mut outputs[source];
        budget.spend((used.port + 1).saturating_sub(ports.len()) * size_of::<TensorType>())?;
        ports.resize(ports.len().max(used.port + 1), TensorType::default());
        if let Some(stated) = &used.stated {
            ports[used.port] = stated.clone();
        }
    }
    Ok(outputs)
}

fn dtypes_of(references: &[Reference<'_>], outputs: &Outputs) -> Vec<Option<DType>> {
    references.iter().map(|reference| outputs[reference.source?].get(reference.port)?.dtype).collect()
}

/// One for each output that the call is known to have, where so many are `used`. This recurses only into the layer
/// that a wrapper holds.
fn dtypes(call: KerasCall<'_>, inputs: &[Option<DType>], used: usize) -> Vec<Option<DType>> {
    let (op, wrapped) = (call.op(), call.wrapped(&call.config["layer"]));
    if op.is(Trait::Placeholder) {
        return vec![named_dtype(call.setting(&["input_dtype", "dtype"]))];
    }
    if let Some(embedded) = EmbeddedOp::of_layer(call) {
        return embedded.node().ports().into_iter().take(MAX_PORTS).map(|port| port.dtype).collect();
    }
    let count = || describe_keras(call, &Vec::new()).map_or(0, |operation| operation.output_count());
    match op.family() {
        Some(Family::TimeDistributed) => dtypes(wrapped, inputs, used),
        Some(Family::BidirectionalWrapper) => vec![policy_dtype(wrapped, inputs); count()],
        Some(Family::Recurrent(_) | Family::ConvLstm(_) | Family::AnyRecurrent) => {
            vec![policy_dtype(call, inputs); count()]
        }
        Some(Family::MultiHeadAttention | Family::Attention(_)) => vec![policy_dtype(call, inputs); count()],
        _ if op.is(Trait::Splits) => vec![dtype(call, inputs); pieces(call).unwrap_or(used).min(MAX_PORTS)],
        _ => dtype(call, inputs).into_iter().map(Some).collect(),
    }
}

/// How many tensors a function splits one into, where its arguments say.
fn pieces(call: KerasCall<'_>) -> Option<usize> {
    match call.setting(&["num_or_size_splits", "indices_or_sections", "num"]) {
        // TensorFlow lists the sizes of the pieces, and Keras 3 the places of the cuts.
        Value::Array(items) => Some(items.len() + usize::from(call.is_keras_3())),
        count => usize::try_from(count.as_u64()?).ok(),
    }
}

fn dtype(call: KerasCall<'_>, inputs: &[Option<DType>]) -> Option<DType> {
    let yields = call.op().yields();
    let is_known_function = !call.is_stock_layer() && (yields.is_some() || call.op().is(Trait::KeepsShape));
    if let Some(chosen) = chosen_dtype(call).filter(|_| is_known_function) {
        return named_dtype(chosen);
    }
    match yields? {
        Yields::Policy => policy_dtype(call, inputs),
        Yields::PolicyIfFloat => {
            let cast = |dtype: DType| if is_float(dtype) { policy_dtype(call, inputs) } else { Some(dtype) };
            // Keras 3 promotes inputs of different types, by rules of its own.
            agreed(call.inputs().into_iter().map(|position| cast((*inputs.get(position)?)?)))
        }
        Yields::Input => *inputs.get(call.tensor(&["arg0", "x"])?)?,
        Yields::Common => common_dtype(call, inputs),
        Yields::CommonFloat => common_dtype(call, inputs).filter(|&dtype| is_float(dtype)),
        Yields::Index => Some(if call.is_keras_3() { DType::Int32 } else { DType::Int64 }),
        Yields::Ids => call.gives_ids().then_some(DType::Int64),
        Yields::Resampled => (*inputs.first()?).filter(|&dtype| dtype == DType::Float32),
        Yields::Bool => Some(DType::Bool),
        Yields::Int32 => Some(DType::Int32),
        Yields::Float32 => call.setting(&["on_value", "off_value"]).is_null().then_some(DType::Float32),
    }
}

/// The dtype that a function is told to give. In Keras 2, the one in the settings is that of the layer around it.
fn chosen_dtype(call: KerasCall<'_>) -> Option<&Value> {
    let of_call = ["dtype", "output_type", "out_type"].into_iter().filter_map(|key| call.argument(key));
    let of_operation = call.config.get("dtype").filter(|dtype| call.is_keras_3() && dtype.is_string());
    of_call.chain(of_operation).find(|dtype| !dtype.is_null())
}

/// The type that a layer computes in. Before there were policies, its `dtype` was that of its input.
fn policy_dtype(call: KerasCall<'_>, inputs: &[Option<DType>]) -> Option<DType> {
    let policy = &call.config["dtype"];
    let Some(name) = policy.as_str().or(policy["config"]["name"].as_str()) else {
        let of_input = inputs.first().copied().flatten().filter(|&dtype| is_float(dtype));
        return policy.is_null().then(|| of_input.unwrap_or(DType::Float32));
    };
    let dtype = DType::from_name(name.rsplit('_').next()?)?;
    Some(if is_float(dtype) { dtype } else { DType::Float32 })
}

/// TensorFlow gives constants the dtype of the tensors. Keras 3 may promote the tensors instead.
fn common_dtype(call: KerasCall<'_>, inputs: &[Option<DType>]) -> Option<DType> {
    // A condition chooses among the others.
    let dtype = agreed(inputs.iter().copied().filter(|&dtype| dtype != Some(DType::Bool)))?;
    let keeps = |constant: &Value| match constant {
        Value::Number(number) => !number.is_f64() || is_float(dtype),
        Value::Object(_) if Settings::as_input(constant).is_none() => {
            named_dtype(&constant["config"]["dtype"]) == Some(dtype)
        }
        _ => true,
    };
    (!call.is_keras_3() || call.arguments().all(keeps)).then_some(dtype)
}

fn agreed(mut dtypes: impl Iterator<Item = Option<DType>>) -> Option<DType> {
    let first = dtypes.next()?;
    first.filter(|_| dtypes.all(|other| other == first))
}

fn named_dtype(name: &Value) -> Option<DType> {
    DType::from_name(name.as_str()?)
}

fn is_float(dtype: DType) -> bool {
    dtype.number() == Number::Float
}
