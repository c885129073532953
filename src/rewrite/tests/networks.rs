//! Building small networks as TensorFlow 1 wrote them, and running them.

use super::*;
use crate::run::{self, Array, Plan};

const FLOAT: &str = "T=type: DT_FLOAT";

/// The text of a graph. Each method adds nodes, and returns the name of the last.
#[derive(Debug, Default)]
pub struct Network {
    pub text: String,
    count: usize,
}

impl Network {
    /// An attribute is written `key=value`. The node is named `name` if that starts with `=`, and else gets a number.
    pub fn node(&mut self, name: &str, op: &str, inputs: &[&str], attrs: &[&str]) -> String {
        self.count += 1;
        let name = name.strip_prefix('=').map_or_else(|| format!("{name}_{}", self.count), str::to_owned);
        self.text += &format!("node {{ name: '{name}' op: '{op}' input: {inputs:?}");
        for (key, value) in attrs.iter().filter_map(|attr| attr.split_once('=')) {
            self.text += &format!(" attr {{ key: '{key}' value {{ {value} }} }}");
        }
        self.text += " }\n";
        name
    }

    pub fn op(&mut self, op: &str, inputs: &[&str]) -> String {
        self.node(op, op, inputs, &[FLOAT])
    }

    pub fn named(&mut self, name: &str, input: &str) -> String {
        self.node(&format!("={name}"), "Identity", &[input], &[FLOAT])
    }

    pub fn input(&mut self, name: &str, dtype: &str, dims: &[i64]) -> String {
        let attrs = [format!("dtype=type: {dtype}"), format!("shape=shape {{ {} }}", shape(dims))];
        self.node(&format!("={name}"), "Placeholder", &[], &[&attrs[0], &attrs[1]])
    }

    fn constant(&mut self, dtype: &str, dims: &[i64], values: String) -> String {
        let value = format!("value=tensor {{ dtype: {dtype} tensor_shape {{ {} }} {values} }}", shape(dims));
        self.node("Const", "Const", &[], &[&format!("dtype=type: {dtype}"), &value])
    }

    pub fn floats(&mut self, dims: &[i64], values: &[f32]) -> String {
        self.constant("DT_FLOAT", dims, format!("float_val: {values:?}"))
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        self.constant("DT_INT32", &[values.len() as i64], format!("int_val: {values:?}"))
    }

    /// Different values each time, around `centre`.
    pub fn weights(&mut self, dims: &[i64], centre: f32) -> String {
        let values =
            (0..dims.iter().product::<i64>()).map(|at| centre + ((at + 7 * self.count as i64) as f32).sin() / 2.0);
        self.floats(dims, &values.collect::<Vec<_>>())
    }

    pub fn variable(&mut self, dims: &[i64], centre: f32) -> String {
        let shape = format!("shape=shape {{ {} }}", shape(dims));
        let (variable, value) =
            (self.node("v", "VariableV2", &[], &["dtype=type: DT_FLOAT", &shape]), self.weights(dims, centre));
        self.op("Assign", &[&variable, &value]);
        variable
    }

    pub fn convolve(&mut self, op: &str, x: &str, kernel: &str) -> String {
        self.node(op, op, &[x, kernel], &[FLOAT, "strides=list { i: [1, 1, 1, 1] }", "padding=s: 'SAME'"])
    }

    pub fn batch_norm(&mut self, x: &str, channels: i64, is_training: bool) -> String {
        let [a, b, c, d] = [1.0, 0.0, 0.0, 1.0].map(|centre| self.weights(&[channels], centre));
        self.node("norm", "FusedBatchNorm", &[x, &a, &b, &c, &d], &[FLOAT, &format!("is_training=b: {is_training}")])
    }

    pub fn dropout(&mut self, x: &str, keep: &str) -> String {
        let sizes = self.op("Shape", &[x]);
        self.dropout_of_sizes(x, keep, &sizes)
    }

    pub fn dropout_of_sizes(&mut self, x: &str, keep: &str, sizes: &str) -> String {
        let random = self.node("random", "RandomUniform", &[sizes], &["T=type: DT_INT32", "dtype=type: DT_FLOAT"]);
        let sum = self.op("Add", &[keep, &random]);
        let (mask, scaled) = (self.op("Floor", &[&sum]), self.op("RealDiv", &[x, keep]));
        self.op("Mul", &[&scaled, &mask])
    }

    /// `sides` makes each branch from its input, and is told which it is.
    pub fn cond(&mut self, x: &str, condition: &str, mut sides: impl FnMut(&mut Self, &str, bool) -> String) -> String {
        let switch = self.op("Switch", &[x, condition]);
        let [off, on] = [false, true].map(|side| sides(self, &format!("{switch}:{}", u8::from(side)), side));
        self.node("Merge", "Merge", &[&off, &on], &[FLOAT, "N=i: 2"])
    }

    /// Batch norm whose training side keeps a moving mean.
    pub fn switched_norm(&mut self, x: &str, channels: i64, condition: &str) -> String {
        self.cond(x, condition, |network, x, trains| {
            let norm = network.batch_norm(x, channels, trains);
            if !trains {
                return norm;
            }
            let mean = network.variable(&[channels], 0.0);
            let update = network.op("AssignSub", &[&mean, &format!("{norm}:1")]);
            network.op("Identity", &[&norm, &format!("^{update}")])
        })
    }

    pub fn reshape(&mut self, x: &str, sizes: &[i64]) -> String {
        let sizes = self.integers(sizes);
        self.op("Reshape", &[x, &sizes])
    }
}

fn shape(dims: &[i64]) -> String {
    dims.iter().map(|size| format!("dim {{ size: {size} }} ")).collect()
}

/// The value of `y`. A feed that the graph lacks is left out.
pub fn computed(analysis: &Analysis, feeds: &[(&str, Array)]) -> Array {
    let tensor = |name| Some(run::in_main(analysis.model().main().find(name)?.output(0)));
    let (fed, values): (Vec<_>, Vec<_>) =
        feeds.iter().filter_map(|(name, value)| Some((tensor(*name)?, value.clone()))).unzip();
    let plan = Plan::new(analysis, run::Request::new(fed, vec![tensor("y").unwrap()]));
    plan.run(&values, run::Options::default()).unwrap().fetched.remove(0).unwrap()
}

pub fn ramp(dims: &[usize]) -> Array {
    Array::new(dims, (0..dims.iter().product()).map(|at: usize| (at as f32 * 0.37).cos()).collect()).unwrap()
}
