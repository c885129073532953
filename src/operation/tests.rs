use super::num::Num::Known;
use super::*;
use crate::model::{Edge, Graph, Instance, MAIN, Node, NodeId, NodeSpec, Output, ROOT};
use crate::ops::Dialect;
use crate::proto::Attr;
use crate::tensor::Shape;
use crate::testing;

fn ints(name: &str, values: &[i64]) -> String {
    format!("attr {{ key: '{name}' value {{ list {{ i: {values:?} }} }} }}")
}

fn text(name: &str, value: &str) -> String {
    format!("attr {{ key: '{name}' value {{ s: '{value}' }} }}")
}

fn shapes(inputs: &[&[i64]]) -> Vec<Option<Dims>> {
    inputs.iter().map(|dims| Some(dims.iter().copied().map(Known).collect())).collect()
}

fn described(op: &str, attrs: &[String], inputs: &[&[i64]]) -> Option<Operation> {
    let model = testing::model(&format!("node {{ name: 'it' op: '{op}' {} }}", attrs.concat()));
    describe(model.main().find("it").unwrap(), &shapes(inputs))
}

#[test]
fn a_fused_convolution_has_its_steps_and_their_inputs() {
    let fused = "attr { key: 'fused_ops' value { list { s: ['FusedBatchNorm', 'Relu6'] } } }".to_owned();
    let attrs = [ints("strides", &[1, 1, 2, 2]), text("padding", "SAME"), text("data_format", "NCHW"), fused];
    let inputs: [&[i64]; 2] = [&[1, 8, 9, 9], &[3, 3, 4, 6]];
    let conv = described("_FusedConv2D", &attrs, &inputs).unwrap();
    assert_eq!(conv.label(), "Conv 3×3 /2 in 2 groups");
    assert_eq!(conv.fused_labels().collect::<Vec<_>>(), ["BN", "ReLU6"]);
    assert_eq!(conv.outputs(&shapes(&inputs)), Some(vec![[1, 6, 5, 5].map(Known).to_vec()]));
    assert_eq!(conv.multiply_adds(&shapes(&inputs)), Known(6 * 5 * 5 * 3 * 3 * 4));
    let norm = conv.norm.unwrap();
    assert_eq!(([norm.scale, norm.variance], norm.axes, conv.bias), ([Some(2), Some(5)], vec![1], None));
}

#[test]
fn a_pool_across_the_channels_has_no_description() {
    let pool =
        |window| described("MaxPool", &[ints("ksize", window), ints("strides", window), text("padding", "VALID")], &[]);
    assert_eq!(pool(&[1, 3, 2, 1]).unwrap().label(), "MaxPool 3×2 /3×2");
    assert_eq!(pool(&[1, 1, 1, 2]), None);
}

/// The label of each node of the main graph, with what is fused into it.
fn labels(path: &str) -> Vec<String> {
    let analysis = testing::open(path);
    let label = |node: Node<'_>| match analysis.operation(Instance { call: ROOT, node: node.id() }) {
        Some(operation) => {
            [operation.label()].into_iter().chain(operation.fused_labels()).collect::<Vec<_>>().join(" · ")
        }
        None => plain_label(node),
    };
    analysis.model().main().listed_nodes().map(label).collect()
}

#[test]
fn keras_2_and_3_have_the_same_labels() {
    let wanted = [
        "Conv 2×3 /2",
        "Conv 3×3 dilated 2",
        "DepthwiseConv 3×3",
        "SeparableConv 2×2",
        "ConvTranspose 3×3 /2",
        "MaxPool 2×2 /2",
        "GlobalAveragePool",
        "ConvLSTM 3",
        "Conv 3 at each step",
        "BiLSTM",
        "RNN",
        "LayerNorm",
        "PReLU",
        "Embedding",
        "Attention 2 heads",
    ];
    for path in ["tests/fixtures/keras/zoo2.h5.gz", "tests/fixtures/keras/zoo3.keras.gz"] {
        let found = labels(path);
        assert_eq!(wanted.iter().find(|&label| !found.iter().any(|other| other == label)), None, "{found:?}");
    }
}

#[test]
fn an_omitted_input_keeps_the_others_in_their_places() {
    // An LSTM with no input gate: its kernels are the inputs 2 to 4, and its recurrent kernels 6 to 8.
    let leaf = |name, op, sizes: [i64; 2]| NodeSpec::source(name, op, None, Shape::new(sizes));
    let leaves =
        vec![leaf("x", "INPUT", [1, 4]), leaf("kernel", "CONSTANT", [3, 4]), leaf("recurrent", "CONSTANT", [3, 3])];
    let mut lstm = leaf("lstm", "LSTM", [1, 3]);
    lstm.edges = [1, 2, 2, 2, 3, 3, 3].map(|source| Edge::new(Some(NodeId::new(source)), Some(0))).to_vec();
    lstm.declared.omitted_inputs = vec![1, 5];
    lstm.def.attr.insert("fused_activation_function".to_owned(), Attr::S("TANH".into()).into());
    let graph = Graph::assemble(Dialect::Tflite, MAIN, "", vec![lstm], leaves);
    let node = graph.node(NodeId::new(0));
    let names = [1, 4, 5, 6].map(|position| node.input(position).map(|input| input.node.name()));
    assert_eq!((names, node.inputs().count()), ([None, Some("kernel"), None, Some("recurrent")], 9));
    let dims = |input: Option<Output<'_>>| Some(input?.stored_shape().dims()?.iter().copied().map(Known).collect());
    let operands: Vec<Option<Dims>> = node.inputs().map(dims).collect();
    assert_eq!(describe(node, &operands).unwrap().multiply_adds(&operands), Known(3 * 3 * (4 + 3)));
}

#[test]
fn a_cap_does_not_hide_the_slope_or_the_threshold_of_a_relu() {
    let label = |(slope, threshold)| Activation::Relu { slope, threshold, max: Some(6.0) }.label();
    assert_eq!([(0.0, 0.0), (0.1, 0.0), (0.0, 1.0)].map(label), ["ReLU6", "LeakyReLU", "ThresholdedReLU"]);
}
