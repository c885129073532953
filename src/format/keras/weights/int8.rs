//! Keras 3's `quantize("int8")`: a kernel of integers, and beside it a scale by which they are divided.

use hashbrown::HashMap;
use serde_json::Value;

use super::placement::Placement;
use crate::format::keras::network::Network;
use crate::tensor::{DType, Number, ScaleTensor, ScaledAxis, Scheme, Tensor};

/// How many integers are looked at to tell int8 from packed int4, and how many it takes.
const SAMPLED: u64 = 256;

/// `tensors` has the tensor of each placement.
pub fn attach_scales(placements: &[Placement], tensors: &mut [Tensor], networks: &[Network<'_>]) {
    if !tensors.iter().any(|tensor| tensor.dtype == DType::Int8) {
        return;
    }
    let by_role: HashMap<_, _> =
        placements.iter().zip(0..).map(|(it, at)| ((it.owner, it.role.as_str()), at)).collect();
    for (at, Placement { owner, role, .. }) in placements.iter().enumerate() {
        let find = |role: &str| by_role.get(&(*owner, role)).map(|&at: &usize| &tensors[at]);
        let config = owner.map_or(&Value::Null, |(network, layer)| &networks[network].layers[layer].entry["config"]);
        let Some(scales) = scale_of(role, find).filter(|_| is_int8(&tensors[at], config)) else { continue };
        if let Some(axes) = scaled_axes(role, &tensors[at].dims, &scales.dims, config) {
            let axes = axes.into_iter().map(ScaledAxis::each_index).collect();
            let scheme = ScaleTensor { scales: scales.clone(), zero_points: None, axes, divides: true };
            tensors[at].quantization = Some(Scheme::ScaleTensor(scheme.into()));
        }
    }
}

/// `kernel_scale` for `kernel`. In a layer whose variables are only numbered, the last of two or three for the first.
fn scale_of<'a>(role: &str, find: impl Fn(&str) -> Option<&'a Tensor>) -> Option<&'a Tensor> {
    let scales = match role.strip_suffix('0').filter(|scope| scope.is_empty() || scope.ends_with('/')) {
        Some(scope) if find(&format!("{scope}3")).is_some() => None,
        Some(scope) => find(&format!("{scope}2")).or_else(|| find(&format!("{scope}1"))),
        None => find(&format!("{role}_scale")),
    };
    scales.filter(|scales| scales.dtype.number() == Number::Float)
}

/// Two int4 values are packed in an int8 too. They run from -7 to 7, so neither half of a byte is ever -8.
fn is_int8(kernel: &Tensor, config: &Value) -> bool {
    let policy = &config["dtype"]["config"];
    let mode = policy["mode"].as_str().or(policy["name"].as_str()).or(config["dtype"].as_str());
    let looks_packed = || {
        let Some(values) = kernel.values().ok().filter(|values| values.count() >= SAMPLED) else { return false };
        let bytes: Vec<_> = values.iter().take(SAMPLED as usize).filter_map(|byte| byte.integer()).collect();
        bytes.iter().all(|byte| byte & 0xf != 8) && bytes.iter().any(|&byte| byte != bytes[0])
    };
    kernel.dtype == DType::Int8
        && match mode {
            Some(mode) if mode.starts_with("int8") => true,
            Some(mode) if mode.starts_with("int4") || mode.starts_with("ternary") => false,
            _ => !looks_packed(),
        }
}

/// The kernel's axes along which the scales run, in the order in which the scales have them.
///
/// They are the axes that reach the layer's output. With the equation `ab,dbc->acd`, the kernel is `dbc`, and its
/// scales run along `c` and then `d`. With no equation, the name and the sizes must leave no doubt.
fn scaled_axes(role: &str, kernel: &[u64], scales: &[u64], config: &Value) -> Option<Vec<usize>> {
    let without_ones = |sizes: &mut dyn Iterator<Item = u64>| sizes.filter(|&size| size != 1).collect::<Vec<_>>();
    let wanted = without_ones(&mut scales.iter().copied());
    let fits = |axes: &Vec<usize>| {
        axes.iter().all(|&axis| axis < kernel.len())
            && without_ones(&mut axes.iter().map(|&axis| kernel[axis])) == wanted
    };
    if let Some(equation) = config["equation"].as_str() {
        let (kernel, output) = equation.split_once(',')?.1.split_once("->")?;
        return Some(output.chars().filter_map(|label| kernel.chars().position(|it| it == label)).collect())
            .filter(fits);
    }
    let rows = Some(vec![0]).filter(|axes| kernel.len() == 2 && fits(axes));
    let trailing = (1..kernel.len()).rev().map(|first| (first..kernel.len()).collect()).find(fits);
    match role.rsplit('/').next()? {
        "embeddings" => rows.or(trailing),
        _ if role.ends_with("kernel") && !role.contains("einsum") && kernel.len() == 2 => trailing,
        _ if role.contains("_dense/") && !role.contains("einsum") => trailing,
        _ if has_equal_sizes(kernel) => None,
        _ => trailing.or(rows),
    }
}

fn has_equal_sizes(sizes: &[u64]) -> bool {
    sizes.iter().enumerate().any(|(axis, size)| sizes[..axis].contains(size))
}
