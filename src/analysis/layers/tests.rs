use super::{Block, BlockKind, Layer, Network};
use crate::analysis::Analysis;
use crate::testing;

const KERAS_FORMS: [&str; 3] = ["small.h5.gz", "keras2", "keras3"];

fn open(form: &str) -> Analysis {
    testing::open(&format!("tests/fixtures/layers/{form}"))
}

fn named<'a>(network: &'a Network, name: &str) -> &'a Layer {
    network.layers.iter().find(|layer| layer.name == name).unwrap_or_else(|| panic!("{name} in {:#?}", rows(network)))
}

/// `name: kind <- inputs`
fn rows(network: &Network) -> Vec<String> {
    let row = |layer: &Layer| {
        let inputs: Vec<_> = layer.inputs.iter().map(|&input| network.layers[input].name.as_str()).collect();
        format!("{}: {} <- {}", layer.name, layer.kind, inputs.join(" ")).trim_end_matches(" <- ").to_owned()
    };
    network.layers.iter().map(row).collect()
}

/// From lines of `name Op inputs...`. `w` is a 4×4 weight, `b` a bias, `k` a scalar, and `x` and `y` are fed.
fn graph(lines: &str) -> Analysis {
    let float = "attr { key: 'T' value { type: DT_FLOAT } } attr { key: 'dtype' value { type: DT_FLOAT } }";
    let node = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let constant = |dims: &str, count: usize| {
            let values: Vec<_> = (0..count).map(|value| value as f32 + 0.5).collect();
            format!(
                "op: 'Const' attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT tensor_shape {{ {dims} }} float_val: {values:?} }} }} }}"
            )
        };
        let rest = match words[1] {
            "w" => constant("dim { size: 4 } dim { size: 4 }", 16),
            "b" => constant("dim { size: 4 }", 4),
            "k" => constant("", 1),
            "x" => {
                "op: 'Placeholder' attr { key: 'shape' value { shape { dim { size: 4 } dim { size: 4 } } } }".to_owned()
            }
            op => format!("op: '{op}' input: {:?}", &words[2..]),
        };
        format!("node {{ name: '{}' {rest} {float} }}\n", words[0])
    };
    testing::analysis(&lines.split([';', '\n']).filter(|line| !line.trim().is_empty()).map(node).collect::<String>())
}

#[test]
fn an_output_that_nothing_computes_is_a_stored_value() {
    let analysis = testing::analysis(
        "graph_def { node { name: 'counter' op: 'VariableV2' } }
         signature_def { key: 'get' value { outputs { key: 'count' value { name: 'counter:0' } } } }",
    );
    let network = Network::of(&analysis);
    assert_eq!(network.layers.iter().map(|layer| layer.kind.as_str()).collect::<Vec<_>>(), ["Stored value"]);
}

#[test]
fn every_form_of_a_keras_model_gives_the_table_of_keras() {
    let expected = testing::json("tests/fixtures/layers/expected.json");
    for form in KERAS_FORMS {
        let analysis = open(form);
        let network = analysis.layers();
        assert_eq!(network.layers.len(), 1 + expected.as_array().unwrap().len(), "{form}: {:#?}", rows(network));
        for (layer, expected) in network.layers[1..].iter().zip(expected.as_array().unwrap()) {
            let found = serde_json::json!({"name": layer.name, "parameters": layer.parameters, "shape": layer.shape});
            assert_eq!(found, *expected, "{form}");
        }
    }
}

#[test]
fn kinds_and_costs_do_not_depend_on_the_format() {
    for form in KERAS_FORMS.into_iter().chain(["small.tflite.gz"]) {
        let analysis = open(form);
        let network = analysis.layers();
        let cost = |name| named(network, name).multiply_adds.for_one_example();
        assert_eq!(named(network, "block1_spread").kind, "DepthwiseConv 3×3 · Swish", "{form}");
        assert_eq!(cost("block1_spread"), 4 * 4 * 4 * 3 * 3, "{form}");
        assert_eq!(named(network, "attend").kind, "Attention 2 heads", "{form}");
        // Four projections between 4 features and 2 heads of 3, then scores and their mixture over 16 steps.
        assert_eq!(cost("attend"), 4 * 16 * 4 * 6 + 2 * 16 * 16 * 6, "{form}");
        assert!(named(network, "stem_conv").kind.starts_with("Conv 3×3 /2"), "{form}");
        assert_eq!(named(network, "skip").inputs.len(), 2, "{form}");
    }
}

#[test]
fn a_loop_is_one_layer_that_opens() {
    for form in ["keras2", "keras3"] {
        let analysis = open(form);
        let read = named(analysis.layers(), "read");
        assert_eq!((&*read.kind, read.can_be_opened()), ("GRU", true), "{form}");
        let body = Network::inside(&analysis, read).unwrap();
        assert_eq!(body.parameters, read.parameters, "{form}");
        // The sequence and the state.
        assert_eq!(body.layers.iter().filter(|layer| layer.is_input()).count(), 2, "{form}: {:#?}", rows(&body));
    }
}

#[test]
fn attention_opens_to_its_projections() {
    let analysis = open("keras3");
    let inside = Network::inside(&analysis, named(analysis.layers(), "attend")).unwrap();
    let weighted = inside.layers.iter().filter(|layer| layer.parameters > 0);
    let mut names: Vec<_> = weighted.map(|layer| layer.name.rsplit('/').next().unwrap()).collect();
    names.sort();
    assert_eq!(names, ["attention_output", "key", "query", "value"]);
}

#[test]
fn a_graph_without_scopes_is_grouped_by_its_ops() {
    let analysis = graph(
        "x x; w1 w; b1 b; w2 w; k k
         m1 MatMul x w1; a1 BiasAdd m1 b1; leak Mul a1 k; act Maximum a1 leak
         t Tanh act; m2 MatMul t w2; sum AddV2 m2 t; out Relu sum",
    );
    let expected = ["x: Input", "m1: Dense · LeakyReLU · Tanh <- x", "m2: Dense <- m1", "sum: Add · ReLU <- m2 m1"];
    assert_eq!(rows(analysis.layers()), expected);
    let parameters: Vec<_> = analysis.layers().layers.iter().map(|layer| layer.parameters).collect();
    assert_eq!(parameters, [0, 20, 16, 0]);
}

#[test]
fn attention_is_found_without_scopes() {
    let analysis = graph(
        "x x; wq w; wk w; wv w; k k; q MatMul x wq; key MatMul x wk; v MatMul x wv
         scores MatMul q key; scaled Mul scores k; soft Softmax scaled; mixed MatMul soft v; out AddV2 x mixed",
    );
    let kinds: Vec<_> = analysis.layers().layers.iter().map(|layer| (&*layer.kind, layer.parameters)).collect();
    assert_eq!(kinds, [("Input", 0), ("Attention", 48), ("Add", 0)]);
}

#[test]
fn a_shared_layer_has_a_row_for_each_use_and_counts_once() {
    let analysis =
        graph("x x; y x; d/w w; d/MatMul MatMul x d/w; d/MatMul_1 MatMul y d/w; out Sub d/MatMul d/MatMul_1");
    let network = analysis.layers();
    assert_eq!(rows(network), ["x: Input", "y: Input", "d: Dense <- x", "d@1: Dense <- y", "out: Subtract <- d d@1"]);
    assert_eq!((network.parameters, &named(network, "d@1").weights), (16, &named(network, "d").weights));
}

#[test]
fn a_scope_that_a_path_leaves_and_enters_again_is_split() {
    let analysis = graph("x x; w w; s/in Tanh x; m MatMul s/in w; s/out AddV2 s/in m");
    assert_eq!(rows(analysis.layers()), ["x: Input", "s: Tanh <- x", "m: Dense <- s", "s/out: Add <- s m"]);
}

#[test]
fn a_cycle_ends_the_walk() {
    let analysis = graph("x x; a Identity b; b Identity a; c AddV2 x d; d Relu c; out AddN d a");
    let network = analysis.layers();
    assert!(network.layers[0].is_input() && network.layers.last().unwrap().is_output, "{:?}", rows(network));
}

#[test]
fn each_node_leads_to_its_layer() {
    let analysis = graph("x x; d/w w; d/read Identity d/w; d/MatMul MatMul x d/read; out Identity d/MatMul");
    let (model, network) = (analysis.model(), analysis.layers());
    for name in ["d/w", "d/read", "d/MatMul", "out"] {
        let layer = network.layer_of(model, model.main().find(name).unwrap().key()).unwrap();
        assert_eq!(network.layers[layer].name, "d", "{name}");
    }
}

#[test]
fn chains_groups_and_repeats_fold() {
    for form in KERAS_FORMS {
        let analysis = open(form);
        let shown = |block: &Block| (block.kind, block.name.clone(), block.summary.clone());
        let blocks = &analysis.layers().blocks;
        assert_eq!(shown(&blocks[1]), (BlockKind::Chain, "stem".into(), "Conv 3×3 /2 · BN · ReLU".into()), "{form}");
        let repeat = blocks.iter().find(|block| matches!(block.kind, BlockKind::Repeat { .. })).unwrap();
        let same = BlockKind::Repeat { same_sizes: true };
        assert_eq!(shown(repeat), (same, "block1…3".into(), "3 × the same block".into()), "{form}");
        let covered: Vec<_> = blocks.iter().flat_map(|block| block.layers.clone()).collect();
        assert!(covered.into_iter().eq(0..analysis.layers().layers.len()), "{form}");
    }
}

#[test]
fn a_residual_block_is_found_without_names() {
    let analysis = graph("x x; w w; a MatMul x w; b MatMul a w; c MatMul b w; d AddV2 a c; e MatMul d w");
    let ranges: Vec<_> = analysis.layers().blocks.iter().map(|block| block.layers.clone()).collect();
    assert_eq!(ranges, [0..1, 1..2, 2..5, 5..6]);
}

#[test]
fn an_unrolled_cell_is_one_layer() {
    let analysis = graph(
        "x x; w w; rnn/lstm_cell/MatMul MatMul x w; rnn/lstm_cell/Tanh Tanh rnn/lstm_cell/MatMul
         rnn/lstm_cell/add AddV2 x rnn/lstm_cell/Tanh; rnn/lstm_cell/MatMul_1 MatMul rnn/lstm_cell/add w",
    );
    assert_eq!(rows(analysis.layers()), ["x: Input", "rnn: LSTM cell <- x"]);
}

#[test]
fn a_nested_model_is_wired_to_its_callers() {
    for file in ["branching2.h5.gz", "branching3.keras.gz"] {
        let analysis = testing::open(&format!("tests/fixtures/keras/{file}"));
        let network = analysis.layers();
        let mut unfed: Vec<_> =
            network.layers.iter().filter(|layer| layer.inputs.is_empty()).map(|layer| &layer.name).collect();
        unfed.sort();
        assert_eq!(unfed, ["left", "right"], "{file}: {:#?}", rows(network));
        assert!(network.layers.iter().any(|layer| layer.name.starts_with("tower@1/deep/")), "{file}");
    }
}

#[test]
fn a_tensor_that_leaves_a_scope_early_ends_a_layer() {
    let analysis = graph("x x; w w; a/m MatMul x w; a/r Relu a/m; n MatMul a/r w; out Sub n a/m");
    let expected = ["x: Input", "a: Dense <- x", "a/r: ReLU <- a", "n: Dense <- a/r", "out: Subtract <- n a"];
    assert_eq!(rows(analysis.layers()), expected);
}

#[test]
fn inputs_keep_the_order_of_the_operands() {
    let analysis = graph("x x; y x; s/turned Transpose y; s/out Sub x s/turned");
    assert_eq!(rows(analysis.layers())[2], "s: Subtract <- x y");
}

#[test]
fn a_convolution_between_blocks_is_dilated() {
    let integers = |name: &str| {
        format!(
            "node {{ name: '{name}' op: 'Const' attr {{ key: 'dtype' value {{ type: DT_INT32 }} }} attr {{ key: 'value' value {{ tensor {{ dtype: DT_INT32 tensor_shape {{ dim {{ size: 2 }} }} int_val: 2 }} }} }} }}"
        )
    };
    let analysis = testing::analysis(&format!(
        "node {{ name: 'x' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} }} {}
         node {{ name: 'w' op: 'Const' attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT float_val: [1, 2]
           tensor_shape {{ dim [{{ size: 3 }}, {{ size: 3 }}, {{ size: 1 }}, {{ size: 1 }}] }} }} }} }} }}
         node {{ name: 'in' op: 'SpaceToBatchND' input: ['x', 'blocks'] }}
         node {{ name: 'conv' op: 'Conv2D' input: ['in', 'w'] attr {{ key: 'padding' value {{ s: 'VALID' }} }}
           attr {{ key: 'strides' value {{ list {{ i: [1, 1, 1, 1] }} }} }} }}
         node {{ name: 'out' op: 'BatchToSpaceND' input: ['conv', 'blocks'] }}",
        integers("blocks")
    ));
    assert_eq!(rows(analysis.layers()), ["x: Input", "conv: Conv 3×3 dilated 2 <- x"]);
}

#[test]
fn a_constant_that_tracing_copied_is_counted_in_the_copy_that_runs() {
    let constant = |name: &str, first: u8| {
        let tensor =
            format!("dtype: DT_FLOAT tensor_shape {{ dim {{ size: 1 }} dim {{ size: 2 }} }} float_val: [{first}, 9]");
        format!("node_def {{ name: '{name}' op: 'Const' attr {{ key: 'value' value {{ tensor {{ {tensor} }} }} }} }}")
    };
    let function = |name: &str| {
        format!(
            "function {{ signature {{ name: '{name}' input_arg {{ name: 'i' }} output_arg {{ name: 'o' }} }} {} {} {}
               node_def {{ name: 'a' op: 'MatMul' input: ['i', 'u:output:0'] }}
               node_def {{ name: 'b' op: 'MatMul' input: ['a:product:0', 'v:output:0'] }}
               node_def {{ name: 'c' op: 'MatMul' input: ['b:product:0', 'w:output:0'] }}
               ret {{ key: 'o' value: 'c:product:0' }} }}",
            constant("u", 1),
            constant("v", 2),
            constant("w", 1)
        )
    };
    let analysis = testing::analysis(&format!(
        "node {{ name: 'x' op: 'Placeholder' }} node {{ name: 'y' op: 'runs' input: 'x' }} library {{ {} {} }}",
        function("idle"),
        function("runs")
    ));
    assert_eq!(Vec::from_iter(Network::of(&analysis).layers.iter().map(|layer| layer.parameters)), [0, 2, 2, 2]);
}
