//! On random graphs, no inferred shape contradicts the computed one, and with every input's size known it is the same.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::analysis::Analysis;
use crate::run::{Array, Options, Plan, Request, in_main};
use crate::tensor::Shape;
use crate::testing;

const FLOAT: &str = "attr { key: 'T' value { type: DT_FLOAT } }";
const KINDS: usize = 20;

/// The kind of op, and the numbers from which its operands and settings are taken.
type Recipe = (usize, [u8; 12]);

/// Grows a graph one op at a time. Each op is chosen to suit the sizes that running has given the earlier ones.
struct Builder {
    nodes: String,
    /// The name and the computed sizes of each float tensor.
    tensors: Vec<(String, Vec<usize>)>,
    constants: usize,
}

fn attr(key: &str, value: impl std::fmt::Display) -> String {
    format!("attr {{ key: '{key}' value {{ {value} }} }} ")
}

fn ints(key: &str, values: &[usize]) -> String {
    attr(key, format!("list {{ i: {values:?} }}"))
}

fn dims_text(dims: impl IntoIterator<Item = i64>) -> String {
    dims.into_iter().map(|size| format!("dim {{ size: {size} }} ")).collect()
}

fn signed(sizes: &[usize]) -> Vec<i64> {
    sizes.iter().map(|&size| size as i64).collect()
}

impl Builder {
    fn constant(&mut self, dtype: &str, dims: &[usize], values: String) -> String {
        self.constants += 1;
        let name = format!("c{}", self.constants);
        let tensor = format!("tensor {{ dtype: {dtype} tensor_shape {{ {} }} {values} }}", dims_text(signed(dims)));
        let attrs = attr("dtype", format!("type: {dtype}")) + &attr("value", tensor);
        self.nodes += &format!("node {{ name: '{name}' op: 'Const' {attrs} }}\n");
        name
    }

    fn ones(&mut self, dims: &[usize]) -> String {
        self.constant("DT_FLOAT", dims, "float_val: 1".into())
    }

    fn integers(&mut self, dims: &[usize], values: &[i64]) -> String {
        self.constant("DT_INT32", dims, format!("int_val: {values:?}"))
    }

    fn list(&mut self, values: &[i64]) -> String {
        self.integers(&[values.len()], values)
    }

    fn scalar(&mut self, value: i64) -> String {
        self.integers(&[], &[value])
    }

    fn shape_of(&mut self, tensor: &str) -> String {
        self.constants += 1;
        let name = format!("shape{}", self.constants);
        self.nodes += &format!("node {{ name: '{name}' op: 'Shape' input: '{tensor}' {FLOAT} }}\n");
        name
    }

    /// An op, its inputs and its attributes. `None` if the kind does not suit the operand.
    fn op(&mut self, (kind, numbers): &Recipe) -> Option<(&'static str, Vec<String>, String)> {
        let mut numbers = numbers.iter().cycle();
        let mut below = |bound: usize| usize::from(*numbers.next().unwrap()) % bound.max(1);
        let (x, dims) = self.tensors[below(self.tensors.len())].clone();
        let (rank, axis, flag) = (dims.len(), below(dims.len()), below(2) == 1);
        let spelled_axis = axis as i64 - if flag { rank as i64 } else { 0 };
        let index_type = |key| attr(key, "type: DT_INT32");
        let padding = attr("padding", if flag { "s: 'SAME'" } else { "s: 'VALID'" });
        Some(match (*kind, &dims[..]) {
            (0, _) => {
                let other: Vec<_> = dims[axis..]
                    .iter()
                    .map(|&size| [size, 1, size.max(3)][below(2 + usize::from(size == 1))])
                    .collect();
                ("Mul", vec![x, self.ones(&other)], String::new())
            }
            (1, _) => ("ExpandDims", vec![x, self.scalar(below(2 * rank + 2) as i64 - rank as i64 - 1)], String::new()),
            (2, _) => ("Fill", vec![self.shape_of(&x), self.ones(&[])], String::new()),
            (3, _) => {
                ("Pack", vec![x.clone(), x], attr("N", "i: 2") + &attr("axis", format!("i: {}", below(rank + 1))))
            }
            (_, []) => return None,
            (4, _) => ("Sum", vec![x, self.list(&[spelled_axis])], attr("keep_dims", format!("b: {}", below(2)))),
            (5, _) => {
                let mut order = Vec::from_iter(0..rank as i64);
                order.swap(axis, below(rank));
                ("Transpose", vec![x, self.list(&order)], String::new())
            }
            (6, _) => ("Reshape", vec![x, self.list(&[&[-1], &signed(&dims[axis..])[..]].concat())], String::new()),
            (7, _) => ("ConcatV2", vec![x.clone(), x, self.scalar(spelled_axis)], attr("N", "i: 2")),
            (8, _) => {
                let amounts: Vec<_> = (0..2 * rank).map(|_| below(2) as i64).collect();
                ("Pad", vec![x, self.integers(&[rank, 2], &amounts)], String::new())
            }
            (9, _) => {
                ("Tile", vec![x, self.list(&Vec::from_iter((0..rank).map(|_| 1 + below(2) as i64)))], String::new())
            }
            (10 | 11, _) => {
                let [begin, end] = [(); 2].map(|()| Vec::from_iter((0..=axis).map(|_| below(13) as i64 - 6)));
                let strides = Vec::from_iter((0..=axis).map(|_| [1, 1, 2, 3, -1, -2][below(6)]));
                let masks = ["begin_mask", "end_mask", "new_axis_mask", "ellipsis_mask"];
                let values = [below(16), below(16), below(4) & below(4), usize::from(below(4) == 0)];
                let masks = masks.iter().zip(values).map(|(key, value)| attr(key, format!("i: {value}")));
                let inputs = vec![x, self.list(&begin), self.list(&end), self.list(&strides)];
                ("StridedSlice", inputs, masks.collect::<String>() + &index_type("Index"))
            }
            (12, _) => {
                let begin = Vec::from_iter(dims.iter().map(|&size| below(size) as i64));
                let sizes = Vec::from_iter((0..rank).map(|_| [-1, 1][below(2)]));
                ("Slice", vec![x, self.list(&begin), self.list(&sizes)], index_type("Index"))
            }
            (13, _) => {
                let attrs = attr("Tparams", "type: DT_FLOAT") + &index_type("Tindices") + &index_type("Taxis");
                ("GatherV2", vec![x, self.integers(&[2, 1][below(3)..], &[0]), self.scalar(spelled_axis)], attrs)
            }
            (14, _) if dims[axis] == 1 => ("Squeeze", vec![x], ints("squeeze_dims", &[axis])),
            (15, &[.., rows, columns]) => {
                let other = self.ones(&[if flag { rows } else { columns }, 1 + below(3)]);
                ("BatchMatMulV2", vec![x, other], attr("adj_x", format!("b: {flag}")))
            }
            (16 | 17, &[_, height, width, channels]) => {
                let (stride, rate) = [(1, 1), (2, 1), (3, 1), (1, 2)][below(4)];
                let fitting = |size: usize| if flag { 3 } else { size.div_ceil(rate) };
                let filter =
                    self.ones(&[1 + below(fitting(height)), 1 + below(fitting(width)), channels, 1 + below(2)]);
                let attrs = ints("strides", &[1, stride, stride, 1]) + &ints("dilations", &[1, rate, rate, 1]);
                (if *kind == 16 { "Conv2D" } else { "DepthwiseConv2dNative" }, vec![x, filter], attrs + &padding)
            }
            (18, &[_, height, width, _]) => {
                let window = ints("ksize", &[1, 1 + below(height), 1 + below(width), 1]);
                ("MaxPool", vec![x], window + &ints("strides", &[1, 1 + below(3), 1 + below(3), 1]) + &padding)
            }
            (19, [_, _, _, _]) => ("ResizeBilinear", vec![x, self.list(&[1 + below(5) as i64, 3])], String::new()),
            _ => return None,
        })
    }

    /// `stated` is the shape that the graph gives its input.
    fn analysis(&self, stated: &[i64]) -> Analysis {
        let attrs =
            attr("dtype", "type: DT_FLOAT") + &attr("shape", format!("shape {{ {} }}", dims_text(stated.to_vec())));
        testing::analysis(&format!("node {{ name: 'x' op: 'Placeholder' {attrs} }}\n{}", self.nodes))
    }

    fn add(&mut self, recipe: &Recipe) {
        let Some((op, inputs, attrs)) = self.op(recipe) else { return };
        let (name, fed) = (format!("n{}", self.nodes.len()), self.tensors[0].1.clone());
        let dtype = if op == "GatherV2" { "" } else { FLOAT };
        self.nodes += &format!("node {{ name: '{name}' op: '{op}' input: {inputs:?} {dtype} {attrs} }}\n");
        let analysis = self.analysis(&signed(&fed));
        let tensor = |name| analysis.model().main().require(name).unwrap().output();
        let plan = Plan::new(&analysis, Request::new(vec![in_main(tensor("x"))], vec![in_main(tensor(&name))]));
        let input = Array::new(&fed, vec![1f32; fed.iter().product()]).unwrap();
        let result = plan.run(&[input], Options::default()).and_then(|mut outcome| outcome.fetched.remove(0));
        let dims = result.unwrap_or_else(|error| panic!("{error}\n{}", self.nodes)).dims().to_vec();
        let computed = Shape::new(signed(&dims));
        assert_eq!(analysis.shapes().of(tensor(&name).key()), computed, "fed {fed:?}\n{}", self.nodes);
        if (1..2000).contains(&dims.iter().product::<usize>()) && dims.len() <= 5 {
            self.tensors.push((name, dims));
        }
    }
}

#[test]
fn inferred_shapes_agree_with_computed_ones() {
    let config =
        ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let graphs = (vec((1..6usize, any::<bool>()), 4), vec((0..KINDS, any::<[u8; 12]>()), 1..12));
    let outcome = TestRunner::new(config).run(&graphs, |(axes, recipes)| {
        let input = ("x".to_owned(), axes.iter().map(|&(size, _)| size).collect());
        let mut builder = Builder { nodes: String::new(), tensors: vec![input], constants: 0 };
        recipes.iter().for_each(|recipe| builder.add(recipe));
        let stated: Vec<_> = axes.iter().map(|&(size, is_open)| if is_open { -1 } else { size as i64 }).collect();
        let analysis = builder.analysis(&stated);
        assert!(analysis.shapes().conflicts().is_empty(), "stated {stated:?}\n{}", builder.nodes);
        for (name, dims) in &builder.tensors {
            let inferred = analysis.shapes().of(analysis.model().main().require(name).unwrap().output().key());
            let agrees = Shape::new(signed(dims)).refines(&inferred);
            assert!(agrees, "{name} is {dims:?}, not {inferred}; stated {stated:?}\n{}", builder.nodes);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|fault| panic!("{fault}"));
}
