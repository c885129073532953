//! Fused ops and `Prelu` as chains of stock ops. The last of a chain takes the node's name.
//!
//! TensorFlow has `_FusedConv2D` and `_FusedMatMul` only as its optimiser's private ops: they have no gradients, run
//! only some of the combinations, and converters to other formats refuse them.

use hashbrown::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::proto::{Attr, AttrValue, FunctionDef, NodeDef, ops};
use crate::tensor::DType;

const PRELU: &str = "Prelu";
/// Each fused op, with the op that it starts with.
const FUSED: [(&str, &str); 4] = [
    ("_FusedConv2D", "Conv2D"),
    ("_FusedMatMul", "MatMul"),
    ("FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"),
    ("_FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"),
];

pub fn can_replace(op: &str) -> bool {
    op == PRELU || FUSED.iter().any(|&(fused, _)| fused == op)
}

pub fn in_graph(nodes: &mut Vec<NodeDef>) -> Result<()> {
    replace(nodes, false).map(drop)
}

/// There a tensor is spelled `node:output:0`, and the output's name changes with the op.
pub fn in_function(function: &mut FunctionDef) -> Result<()> {
    let results = replace(&mut function.node_def, true)?;
    for input in function.node_def.iter_mut().flat_map(|node| &mut node.input).chain(function.ret.values_mut()) {
        if let Some(result) = input.split_once(':').and_then(|(node, _)| results.get(node)) {
            input.clone_from(result);
        }
    }
    Ok(())
}

/// Returns the spelling of each replaced node's result.
fn replace(nodes: &mut Vec<NodeDef>, is_function: bool) -> Result<HashMap<String, String>> {
    let mut taken: HashSet<_> = nodes.iter().map(|node| node.name.clone()).collect();
    let (mut added, mut results) = (Vec::new(), HashMap::new());
    for node in nodes.iter_mut().filter(|node| can_replace(&node.op)) {
        let mut chain = Chain { fused: node, is_function, taken: &mut taken, nodes: Vec::new() };
        chain.build().map_err(|error| error.about(&chain.fused.name))?;
        let mut steps = chain.nodes;
        let Some(last) = steps.pop() else { continue };
        *node = NodeDef { name: node.name.clone(), ..last };
        results.insert(node.name.clone(), result_of(node, is_function));
        added.extend(steps);
    }
    nodes.extend(added);
    Ok(results)
}

fn result_of(node: &NodeDef, is_function: bool) -> String {
    match ops::stock(&node.op).and_then(|def| def.output_arg.first()).filter(|_| is_function) {
        Some(output) => format!("{}:{}:0", node.name, output.name),
        None => node.name.clone(),
    }
}

struct Chain<'a> {
    fused: &'a NodeDef,
    is_function: bool,
    taken: &'a mut HashSet<String>,
    nodes: Vec<NodeDef>,
}

impl Chain<'_> {
    fn build(&mut self) -> Result<()> {
        let fused = self.fused;
        let (controls, data): (Vec<_>, Vec<_>) = fused.input.iter().cloned().partition(|it| it.starts_with('^'));
        let mut data = data.into_iter();
        let mut next = || data.next().ok_or_else(|| Error::damaged("it has too few inputs for what is fused into it"));
        let (mut result, steps) = match FUSED.iter().find(|row| row.0 == fused.op) {
            Some((_, first)) => {
                let steps = fused.attr.get("fused_ops").cloned().and_then(AttrValue::into_list).unwrap_or_default();
                (self.add(first, [next()?, next()?]), steps.s)
            }
            None => (next()?, vec![PRELU.into()]),
        };
        for step in &steps {
            result = match &*String::from_utf8_lossy(step) {
                "NoOp" => result,
                "BiasAdd" => self.add("BiasAdd", [result, next()?]),
                "Add" | "AddV2" => self.add("AddV2", [result, next()?]),
                "FusedBatchNorm" => self.add("FusedBatchNorm", [result, next()?, next()?, next()?, next()?]),
                PRELU => self.prelu(result, next()?),
                op @ ("Relu" | "Relu6" | "Elu" | "LeakyRelu" | "Sigmoid" | "Tanh") => self.add(op, [result]),
                other => {
                    return Err(Error::unsupported(format!("tftui does not know the stock ops for its step {other}"))
                        .advise(
                            "TensorFlow.js cannot run it either. Convert the model with TF_ENABLE_ONEDNN_OPTS=0.",
                        ));
                }
            };
        }
        self.nodes.iter_mut().take(1).for_each(|first| first.input.extend_from_slice(&controls));
        Ok(())
    }

    /// `relu(x) + -alpha * relu(-x)`, as Keras writes it, which is the form that other tools recognise.
    fn prelu(&mut self, input: String, slopes: String) -> String {
        let above = self.add("Relu", [input.clone()]);
        let (negated, slopes) = (self.add("Neg", [input]), self.add("Neg", [slopes]));
        let below = self.add("Relu", [negated]);
        let below = self.add("Mul", [slopes, below]);
        self.add("AddV2", [above, below])
    }

    /// The node gets those of the fused node's attributes that its op has. Returns its result.
    fn add<const N: usize>(&mut self, op: &str, inputs: [String; N]) -> String {
        let setting = |name: &str| match (name, self.fused.attr.get(name)) {
            ("T", None) => Some(Attr::Type(DType::Float32.code()).into()),
            ("alpha", _) => self.fused.attr.get("leakyrelu_alpha").cloned(),
            ("is_training", _) => Some(Attr::B(false).into()),
            (_, stored) => stored.cloned(),
        };
        let names = ops::stock(op).into_iter().flat_map(|def| &def.attr).map(|attr| &attr.name);
        let attr = names.filter_map(|name| Some((name.clone(), setting(name)?))).collect();
        let (stem, mut number) = (format!("{}/{op}", self.fused.name), 0);
        let mut name = stem.clone();
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        let node = NodeDef { name, op: op.to_owned(), input: inputs.into(), attr, ..NodeDef::default() };
        let result = result_of(&node, self.is_function);
        self.nodes.push(node);
        result
    }
}
