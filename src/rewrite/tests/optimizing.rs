use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::networks::{Network, computed, ramp};
use super::*;
use crate::error::Hint;
use crate::run::Array;
use crate::run::compare::Gap;

const FLOAT: &str = "DT_FLOAT";

fn optimizing() -> Request {
    Request { optimize: true, ..request(Operation::Freeze, "y") }
}

fn resizing(shape: &str) -> Request {
    Request { input_shapes: vec![shape.parse().unwrap()], ..request(Operation::Freeze, "y") }
}

fn written(network: &Network, request: &Request) -> (Analysis, Report) {
    let analysis = testing::analysis(&network.text);
    let result = plan(&analysis, request).unwrap();
    (opened(encoded(&result, false).0), result.report.clone())
}

/// The ops other than constants, in order.
fn ops(analysis: &Analysis) -> String {
    let nodes = analysis.model().main().sorted_nodes().filter(|node| !node.is(Trait::Constant));
    nodes.map(|node| node.op()).collect::<Vec<_>>().join(" ")
}

fn numbers(array: &Array) -> &[f32] {
    array.slice().unwrap()
}

fn classifier() -> Network {
    let mut network = Network::default();
    let x = network.input("x", FLOAT, &[-1, 4, 4, 2]);
    let (training, keep) = (network.input("training", "DT_BOOL", &[]), network.input("keep", FLOAT, &[]));
    let kernel = network.variable(&[3, 3, 2, 2], 0.0);
    let kernel = network.op("Identity", &[&kernel]);
    let convolved = network.convolve("Conv2D", &x, &kernel);
    let normalised = network.switched_norm(&convolved, 2, &training);
    let dropped = network.dropout(&normalised, &keep);
    network.named("y", &dropped);
    // In older graphs a placeholder with an empty shape takes any.
    network.text += "versions { producer: 27 }";
    network
}

#[test]
fn a_bias_goes_only_if_all_of_it_is_zero() {
    for (bias, left) in [([0.0, 0.0], "Placeholder Identity"), ([0.0, 0.5], "Placeholder BiasAdd Identity")] {
        let mut network = Network::default();
        let (x, bias) = (network.input("x", FLOAT, &[-1, 2]), network.floats(&[2], &bias));
        let shifted = network.op("BiasAdd", &[&x, &bias]);
        network.named("y", &shifted);
        assert_eq!(ops(&written(&network, &optimizing()).0), left);
    }
}

#[test]
fn a_training_graph_becomes_a_convolution_and_a_bias() {
    let (result, report) = written(&classifier(), &optimizing());
    assert_eq!(ops(&result), "Placeholder Conv2D BiasAdd Identity");
    let set: Vec<_> = report.set.iter().map(|set| format!("{}={}", set.name, set.value)).collect();
    assert_eq!(set, ["training=false", "keep=1.0"]);
    assert!(report.verified.is_some_and(|verified| verified.max_abs < 1e-5));
}

#[test]
fn a_refusal_and_a_left_over_switch_point_to_the_flag() {
    let (analysis, plain) = (testing::analysis(&classifier().text), request(Operation::Freeze, "y"));
    assert!(plan(&analysis, &plain).err().unwrap().hints.contains(&Hint::Optimize));
    let (result, report) = written(&classifier(), &Request { set: vec!["training=false".parse().unwrap()], ..plain });
    assert!(result.model().main().find("training").unwrap().is(Trait::Constant));
    assert!(report.notes.iter().any(|note| note.contains("keep stays an input; --optimize sets it to 1.0")));
}

#[test]
fn a_value_that_does_not_fit_is_refused() {
    let setting = |set: &str| refusal(&classifier().text, &Request { set: vec![set.parse().unwrap()], ..optimizing() });
    assert!(setting("keep=[1,2]").starts_with("cannot set keep: expected float32 []"));
    assert!(setting("y=1").contains("no placeholder"));
    assert!(setting("trainig=false").contains("training"));
}

#[test]
fn a_batch_norm_scales_the_kernel() {
    let mut network = Network::default();
    let (x, kernel) = (network.input("x", FLOAT, &[1, 1, 1, 1]), network.floats(&[1, 1, 1, 2], &[1.0, 2.0]));
    let convolved = network.convolve("Conv2D", &x, &kernel);
    let [a, b, c, d] = [[6.0, 8.0], [1.0, 0.0], [1.0, 3.0], [3.0, 15.0]].map(|values| network.floats(&[2], &values));
    network.node(
        "=y",
        "FusedBatchNorm",
        &[&convolved, &a, &b, &c, &d],
        &["T=type: DT_FLOAT", "is_training=b: false", "epsilon=f: 1"],
    );
    let (result, _) = written(&network, &optimizing());
    let value = |name| {
        Array::load(&result.model().main().find(name).unwrap().constant().unwrap().unwrap().values().unwrap()).unwrap()
    };
    assert_eq!([numbers(&value(&kernel)), numbers(&value("y/bias"))], [[3.0, 4.0], [-2.0, -6.0]]);
}

#[test]
fn dropout_with_no_switch_is_removed_but_another_random_mask_is_not() {
    let mut network = Network::default();
    let (x, keep) = (network.input("x", FLOAT, &[4, 8]), network.floats(&[], &[0.5]));
    let dropped = network.dropout(&x, &keep);
    network.named("y", &dropped);
    let (result, report) = written(&network, &optimizing());
    assert_eq!((&*ops(&result), report.verified.map(|it| it.max_abs)), ("Placeholder Identity", Some(0.0)));
    network.text = network.text.replace("op: 'RealDiv'", "op: 'Sub'");
    assert!(ops(&written(&network, &optimizing()).0).contains("RandomUniform"));
}

#[test]
fn a_mask_that_holds_the_old_batch_does_not_prevent_a_new_one() {
    let mut network = Network::default();
    let (x, keep) = (network.input("x", FLOAT, &[4, 8]), network.input("keep_prob", FLOAT, &[]));
    let sizes = network.integers(&[4, 8]);
    let dropped = network.dropout_of_sizes(&x, &keep, &sizes);
    network.named("y", &dropped);
    let (result, report) = written(&network, &Request { optimize: true, ..resizing("x=3,8") });
    assert_eq!((&*ops(&result), &*report.outputs[0].shape.to_string()), ("Placeholder Identity", "[3, 8]"));
}

#[test]
fn a_write_is_dropped_only_if_the_run_does_not_read_it() {
    let counter = |reads_after: bool| {
        let mut network = Network::default();
        let (x, count) = (network.input("x", FLOAT, &[]), network.variable(&[], 0.0));
        let wait = format!("^{}", network.op("AssignAdd", &[&count, &x]));
        let sum = network.op("Add", &[x.as_str(), &count, &wait][..2 + usize::from(reads_after)]);
        network.node("=y", "Identity", &[&sum, &wait], &["T=type: DT_FLOAT"]);
        network
    };
    let (result, report) = written(&counter(false), &Request { verify: Some(false), ..optimizing() });
    assert_eq!((&*ops(&result), report.optimized.dropped_writes), ("Placeholder Add Identity", 1));
    let refused = refusal(&counter(true).text, &optimizing());
    assert!(refused.contains("writes to the variable"), "{refused}");
}

#[test]
fn an_extract_keeps_the_order_of_the_reads_and_writes_that_stay() {
    let extracting = Request { operation: Operation::Extract, verify: Some(false), ..optimizing() };
    let relayed = "x Placeholder; a VarHandleOp; b VarHandleOp; first AssignVariableOp a x; \
                   read ReadVariableOp a ^first; second AssignVariableOp b read; y ReadVariableOp b ^second";
    let replaced = "x Placeholder; v VariableV2; old Neg v; new Assign v x ^old; y Add old new";
    for lines in [relayed, replaced] {
        assert_eq!(outline(&graph(lines), &extracting), lines);
    }
}

#[test]
fn a_branch_that_is_inlined_after_a_new_shape_does_not_state_the_old_one() {
    let (stated, float) = ("list { shape { dim { size: 1 } dim { size: 3 } } }", "list { type: DT_FLOAT }");
    let mut network = Network::default();
    let x = network.input("x", FLOAT, &[1, 3]);
    // Folding may add only what has been saved, as by dropping this name.
    let same = network.named(&"x".repeat(300), &x);
    let size = network.op("Size", &[&same]);
    let condition = network.node("any", "Cast", &[&size], &["SrcT=type: DT_INT32", "DstT=type: DT_BOOL"]);
    let attrs = format!(
        "Tcond=type: DT_BOOL;Tin={float};Tout={float};_output_shapes={stated};\
         then_branch=func {{ name: 'f' }};else_branch=func {{ name: 'f' }}"
    );
    network.node("=y", "StatelessIf", &[&condition, &x], &attrs.split(';').collect::<Vec<_>>());
    network.text += &format!(
        "library {{ function {{
           signature {{ name: 'f' input_arg {{ name: 'a' type: DT_FLOAT }} output_arg {{ name: 'r' type: DT_FLOAT }} }}
           node_def {{ name: 'n' op: 'Neg' input: 'a' attr {{ key: 'T' value {{ type: DT_FLOAT }} }}
                       attr {{ key: '_output_shapes' value {{ {stated} }} }} }}
           ret {{ key: 'r' value: 'n:y:0' }} }} }}"
    );
    let (result, report) = written(&network, &Request { optimize: true, ..resizing("x=4,3") });
    assert_eq!((&*ops(&result), &*report.outputs[0].shape.to_string()), ("Placeholder Neg IdentityN", "[4, 3]"));
    let stated = result.model().main().nodes().filter_map(|node| node.attr_list("_output_shapes"));
    assert!(stated.flat_map(|list| list.shape).all(|shape| shape.dim[0].size == 4));
}

#[test]
fn the_samples_of_a_trial_count_against_its_memory() {
    let mut network = Network::default();
    let x = network.input("x", FLOAT, &[1 << 26]);
    network.named("y", &x);
    let report = written(&network, &optimizing()).1;
    assert!(report.verified.is_none() && report.warnings[0].contains("the limit is 128 MiB"), "{report:?}");
}

#[test]
fn constants_that_are_taken_for_variables_are_mended() {
    let mut network = Network::default();
    let (x, chosen) = (network.input("x", FLOAT, &[2]), network.input("chosen", "DT_BOOL", &[]));
    let (one, other) = (network.floats(&[2], &[1.0, 2.0]), network.floats(&[2], &[10.0, 20.0]));
    let reference = network.op("RefSwitch", &[&one, &chosen]);
    let handle = network.node("handle", "Switch", &[&other, &chosen], &["T=type: DT_RESOURCE"]);
    let read = network.node("read", "ReadVariableOp", &[&format!("{handle}:1")], &["dtype=type: DT_FLOAT"]);
    let merged = network.node("merge", "Merge", &[&reference, &read], &["T=type: DT_FLOAT", "N=i: 2"]);
    network.node("=y", "Add", &[&x, &merged], &["T=type: DT_FLOAT"]);
    let (result, report) = written(&network, &optimizing());
    assert!(report.mended_variables == 2 && !report.warnings.iter().any(|it| it.contains("TensorFlow refuses")));
    for (side, wanted) in [(false, [1.0, 2.0]), (true, [10.0, 20.0])] {
        let feeds = [("x", Array::vector(vec![0f32; 2]).unwrap()), ("chosen", Array::of_flags(&[], [side]).unwrap())];
        assert_eq!(numbers(&computed(&result, &feeds)), wanted);
    }
}

#[test]
fn folding_makes_no_large_constant_of_a_small_one() {
    let mut network = Network::default();
    let (x, sizes, one) = (network.input("x", FLOAT, &[]), network.integers(&[100, 100]), network.floats(&[], &[1.5]));
    let (filled, negated) = (network.op("Fill", &[&sizes, &one]), network.op("Neg", &[&one]));
    let sum = network.op("Add", &[&x, &filled]);
    let sum = network.op("Identity", &[&sum]);
    network.node("=y", "Add", &[&sum, &negated], &["T=type: DT_FLOAT"]);
    let (result, report) = written(&network, &optimizing());
    assert!(ops(&result).contains("Fill") && report.bytes < 1000);
}

#[test]
fn a_result_that_differs_is_refused() {
    // The order of these sums decides whether the 1 is lost to rounding.
    let mut network = Network::default();
    let (x, kernel) = (network.input("x", FLOAT, &[1, 1]), network.floats(&[1, 1], &[1.0]));
    let (product, large) = (network.op("MatMul", &[&x, &kernel]), network.floats(&[], &[1e12]));
    let sum = network.op("Add", &[&product, &large]);
    network.node("=y", "Sub", &[&sum, &large], &["T=type: DT_FLOAT"]);
    let ones = Request { verify_inputs: vec!["x=ones".parse().unwrap()], ..optimizing() };
    assert!(refusal(&network.text, &ones).contains("y:0 differs by up to 1.00e0"));
    assert!(written(&network, &Request { verify: Some(false), ..optimizing() }).1.verified.is_none());
}

fn flattening(batch: i64, sizes: &[i64]) -> Network {
    let mut network = Network::default();
    let x = network.input("x", FLOAT, &[batch, 2, 3]);
    let (flat, kernel) = (network.reshape(&x, sizes), network.weights(&[6, 4], 0.0));
    let product = network.op("MatMul", &[&flat, &kernel]);
    let pairs = network.reshape(&product, &[batch, 2, 2]);
    network.named("y", &pairs);
    network
}

#[test]
fn a_new_batch_is_written_into_the_reshapes() {
    for (batch, sizes, shape) in [(4, [4, 6], "x=-1,2,3"), (4, [4, -1], "x=3,2,3"), (1, [1, -1], "x=-1,2,3")] {
        let (network, x) = (flattening(batch, &sizes), ramp(&[4, 2, 3]));
        let (result, report) = written(&network, &resizing(shape));
        assert!(report.mended_shapes == 2 && report.verified.is_some());
        let wanted = computed(&testing::analysis(&flattening(4, &[4, 6]).text), &[("x", x.clone())]);
        let got = computed(&result, &[("x", x.run(0..18, &[3, 2, 3]).unwrap())]);
        assert_eq!((got.dims(), numbers(&got)), (&[3, 2, 2][..], &numbers(&wanted)[..12]));
    }
}

#[test]
fn the_node_that_prevents_a_shape_is_named() {
    for (batch, sizes, shape) in [(4, [4, 6], "x=4,4,3"), (-1, [-1, 6], "x=-1,4,3")] {
        let refused = refusal(&flattening(batch, &sizes).text, &resizing(shape));
        assert!(refused.contains("Reshape_3 (Reshape) prevents the new shape"), "{refused}");
    }
    let mut network = Network::default();
    let (x, state) = (network.input("x", FLOAT, &[4, 2]), network.weights(&[4, 2], 0.0));
    network.node("=y", "Add", &[&x, &state], &["T=type: DT_FLOAT"]);
    assert!(refusal(&network.text, &resizing("x=-1,2")).contains("y (Add) prevents the new shape"));
}

/// Every tensor in it is `[2, 3, 3, 3]`, so that a constant along the wrong axis would fit too.
fn random_network() -> impl Strategy<Value = Network> {
    vec((0..14u8, any::<[Index; 2]>(), 0..12usize), 1..16).prop_map(|recipes| {
        let mut network = Network::default();
        let mut tensors = vec![network.input("x", FLOAT, &[-1, 3, 3, 3])];
        let (training, keep) = (network.input("is_training", "DT_BOOL", &[]), network.input("keep", FLOAT, &[]));
        let mut kernels = Vec::new();
        for (kind, picks, variant) in recipes {
            let other = picks[0].get(&tensors).clone();
            let x = if variant % 4 == 0 { picks[1].get(&tensors) } else { &tensors[tensors.len() - 1] }.clone();
            tensors.push(match kind {
                0..3 => {
                    if kernels.is_empty() || variant > 1 {
                        kernels.push(network.variable(&[1, 2, 3, 3], 0.0));
                    }
                    network.convolve("Conv2D", &x, &kernels[kernels.len() - 1])
                }
                3 => {
                    let kernel = network.weights(&[2, 2, 3, 1], 0.0);
                    network.convolve("DepthwiseConv2dNative", &x, &kernel)
                }
                4 => network.batch_norm(&x, 3, false),
                5 => network.switched_norm(&x, 3, &training),
                6 => network.dropout(&x, &keep),
                7..10 => {
                    let dims: [&[i64]; 4] = [&[3], &[], &[3, 1], &[1, 1, 1, 3]];
                    let constant = network.weights(dims[picks[0].index(4)], 1.0);
                    let constant = network.op(["Identity", "Sqrt", "StopGradient"][picks[1].index(3)], &[&constant]);
                    let operands: [&str; 2] = if variant % 5 == 4 { [&constant, &x] } else { [&x, &constant] };
                    network.op(["Mul", "AddV2", "Sub"][variant % 3], &operands)
                }
                10 => network.op(["Add", "Maximum"][variant % 2], &[&x, &other]),
                11 => network.op(["Tanh", "Identity"][variant % 2], &[&x, &format!("^{other}")]),
                12 => {
                    let sizes = network.op("Shape", &[&other]);
                    let rows = network.reshape(&x, &[-1, 3]);
                    let (kernel, flip) = (network.weights(&[3, 3], 0.0), format!("transpose_b=b: {}", variant > 5));
                    let product = network.node("product", "MatMul", &[&rows, &kernel], &["T=type: DT_FLOAT", &flip]);
                    let scale = network.weights(&[3], 1.0);
                    let scaled = network.op("RealDiv", &[&product, &scale]);
                    network.op("Reshape", &[&scaled, &sizes])
                }
                _ => {
                    // A branch that the data chooses, with one inside it that the switch does.
                    let (axes, limit) = (network.integers(&[0, 1, 2, 3]), network.weights(&[], 0.0));
                    let mean = network.op("Mean", &["x", &axes]);
                    let condition = network.op("Less", &[&mean, &limit]);
                    network.cond(&x, &condition, |network, x, side| {
                        let inner = network.node("inner", "Switch", &[&training, &condition], &["T=type: DT_BOOL"]);
                        let inner = format!("{inner}:{}", u8::from(side));
                        if side { network.switched_norm(x, 3, &inner) } else { network.op("Neg", &[x]) }
                    })
                }
            });
        }
        network.named("y", &tensors[tensors.len() - 1]);
        network
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 192, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

    #[test]
    fn optimising_a_random_network_keeps_its_results(text in random_network().prop_map(|network| network.text)) {
        let before = testing::analysis(&text);
        let result = plan(&before, &Request { verify: Some(false), ..optimizing() }).unwrap();
        let after = opened(encoded(&result, false).0);
        let graph = after.model().main();
        let training = [Trait::Random, Trait::Variable, Trait::WritesVariable];
        prop_assert!(graph.nodes().all(|node| !node.is_any(&training)) && graph.nodes_of(Trait::Placeholder).count() == 1);
        prop_assert!(result.report.bytes <= before.model().main().encoded().len() as u64);

        let switches = [("is_training", Array::of_flags(&[], [false]).unwrap()), ("keep", Array::scalar(1f32).unwrap())];
        let data = [("x", ramp(&[2, 3, 3, 3]))];
        let (wanted, got) = (computed(&before, &[&data[..], &switches].concat()), computed(&after, &data));
        let gap = Gap::between(&wanted, &got).unwrap();
        prop_assert!(wanted.dims() == got.dims() && gap.max_abs <= 1e-4 * gap.magnitude, "{gap:?}");
    }
}
