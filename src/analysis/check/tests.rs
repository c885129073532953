use super::*;
use crate::analysis::parameters::Parameters;
use crate::testing::{analysis, open};

const DTYPE: &str = "attr { key: 'dtype' value { type: DT_FLOAT } }";
const T: &str = "attr { key: 'T' value { type: DT_FLOAT } }";

/// Text in which `$DTYPE` and `$T` stand for those attributes, as floats.
fn floats(text: &str) -> Analysis {
    analysis(&text.replace("$DTYPE", DTYPE).replace("$T", T))
}

/// Each finding as `severity kind name`.
fn found(analysis: &Analysis) -> Vec<String> {
    let findings = Check::new(analysis).run(&Progress::default()).unwrap();
    let line = |each: &Finding| format!("{} {} {}", each.severity.label(), each.kind, each.place(analysis.model()));
    findings.iter().map(|finding| line(finding).trim_end().to_owned()).collect()
}

fn constant(name: &str, size: usize, values: &str) -> String {
    format!(
        "node {{ name: '{name}' op: 'Const' {DTYPE} attr {{ key: 'value' value {{ tensor {{
           dtype: DT_FLOAT tensor_shape {{ dim {{ size: {size} }} }} {values} }} }} }} }}"
    )
}

#[test]
fn models_that_tensorflow_restores_have_no_findings() {
    let metas = ["v1-sharded/model.meta", "v2-sharded/model.meta", "averages/model.meta"];
    for path in metas.into_iter().chain(["keras2", "keras3", "namesakes", "size-limited", "keras3-training"]) {
        assert_eq!(found(&open(&format!("tests/fixtures/checkpoints/{path}"))), [""; 0], "{path}");
    }
    assert_eq!(found(&open("tests/fixtures/checkpoints/initial/graph.pb")), ["warning no_checkpoint given"]);
}

#[test]
fn references_that_lead_nowhere_are_errors() {
    let graph = floats(
        "node { name: 'x' op: 'Placeholder' $DTYPE }
         node { name: 'x' op: 'NoOp' }
         node { name: 'lost' op: 'Relu' $T input: 'gone' }
         node { name: 'port' op: 'Relu' $T input: 'x:1' attr { key: '_class' value { list { s: 'loc:@gone' } } } }
         node { name: 'loop' op: 'Relu' $T input: 'loop' }
         node { name: 'call' op: 'PartitionedCall' attr { key: 'Tin' value {} } attr { key: 'Tout' value {} }
                attr { key: 'f' value { func { name: 'absent' } } } }
         node { name: 'direct' op: 'f' }
         library { function { signature { name: 'f' output_arg { name: 'y' type: DT_FLOAT } }
                              node_def { name: 'inner' op: 'Relu' $T input: 'nothing' } } }",
    );
    let expected = [
        "error dangling_input lost",
        "error duplicate_name x",
        "error cycle loop",
        "error dangling_input inner in f",
        "error missing_function call",
        "error dangling_input",
        "error dangling_colocation port",
        "error dangling_input port",
    ];
    assert_eq!(found(&graph), expected);
}

#[test]
fn each_op_and_device_that_a_machine_may_lack_is_reported_once() {
    let graph = floats(
        "node { name: 'a' op: 'Mine' device: '/job:localhost/replica:0/task:0/device:CPU:0' }
         node { name: 'b' op: 'Mine' device: '/cpu:0' }
         node { name: 'c' op: 'PyFunc' device: '/device:CPU:*' attr { key: 'token' value { s: 'f' } }
                attr { key: 'Tin' value {} } attr { key: 'Tout' value {} } }
         node { name: 'd' op: 'NoOp' device: '/device:GPU:0' }
         node { name: 'e' op: 'NoOp' device: '/device:GPU:0' }
         node { name: 'f' op: 'NoOp' device: '/job:ps/task:0' }
         node { name: 'g' op: 'TopK' input: 'a' $T attr { key: 'k' value { i: 1 } } device: '/cpu:1' }
         versions { producer: 7 }",
    );
    let warnings = ["python_op c", "unknown_op a", "device g", "device d", "device f"];
    assert_eq!(found(&graph)[0], "error removed_op g");
    assert_eq!(found(&graph)[1..], warnings.map(|warning| format!("warning {warning}")));
}

#[test]
fn what_is_not_finite_is_an_error_in_a_weight_but_not_in_a_mask_or_a_bound() {
    let graph = [
        constant("kernel", 3, "float_val: [1, nan, inf]"),
        constant("overflowed", 2, "float_val: [0.5, -inf]"),
        constant("mask", 2, "float_val: [0, -inf]"),
        constant("bound", 1, "float_val: inf"),
        constant("filled", 4, "float_val: nan"),
        "node { name: 'x' op: 'Placeholder' $DTYPE } node { name: 'y' op: 'BiasAdd' input: ['x', 'filled'] $T }".into(),
        constant("short", 2, "tensor_content: 'abc'"),
        "node { name: 'empty' op: 'Const' $DTYPE attr { key: 'value' value { tensor {} } } }".to_owned(),
    ];
    let graph = floats(&graph.concat());
    let errors = [
        "not_finite kernel",
        "not_finite overflowed",
        "not_finite filled",
        "damaged_value short",
        "damaged_value empty",
    ];
    assert_eq!(found(&graph)[..5], errors.map(|error| format!("error {error}")));
    assert_eq!(found(&graph)[5..], ["warning not_finite mask"]);
    let findings = Check::new(&graph).run(&Progress::default()).unwrap();
    assert_eq!(findings[0].message, "1 NaN and 1 Inf among 3 values, the first at [1]");
}

#[test]
fn a_cancelled_check_gives_no_findings() {
    let progress = Progress::default();
    progress.cancel();
    assert!(Check::new(&analysis(&constant("w", 2, "float_val: [1, 2]"))).run(&progress).is_err());
}

/// The findings for some nodes beside a float placeholder `x` and a float variable `v`.
fn beside_x(nodes: &str) -> String {
    let text = format!(
        "node {{ name: 'x' op: 'Placeholder' $DTYPE }}
         node {{ name: 'v' op: 'VariableV2' $DTYPE attr {{ key: 'shape' value {{ shape {{}} }} }} }} {nodes}"
    );
    let mut found = found(&floats(&text));
    found.retain(|line| !line.contains("no_checkpoint"));
    found.join(", ")
}

/// TensorFlow 2.22's `import_graph_def` refuses each of these that has an error, and takes the others.
#[test]
fn a_node_is_held_to_the_rules_of_the_import() {
    let cases = [
        ("op: 'Relu' input: 'v' $T", ""),
        ("op: 'Assign' input: ['v', 'x'] $T", ""),
        ("op: 'Assign' input: ['x', 'v'] $T", "error input_type a"),
        ("op: 'ReadVariableOp' input: 'v' $DTYPE", "error input_type a"),
        ("op: 'Relu' input: 'x' attr { key: 'T' value { type: DT_INT32 } }", "error input_type a"),
        ("op: 'AddV2' input: 'x' $T", "error input_count a"),
        ("op: 'AddN' input: 'x' $T attr { key: 'N' value { i: 1000000000000 } }", "error input_count a"),
        ("op: 'AddN' $T attr { key: 'N' value { i: 0 } }", "error invalid_attribute a"),
        ("op: 'Relu' input: ['^v', 'x'] $T", "error input_order a"),
        ("op: 'Relu' input: ['x', '^v:0'] $T", "error dangling_input a"),
        ("op: 'Relu' input: 'x'", "error missing_attribute a"),
        ("op: 'LogicalNot' input: 'x'", "error input_type a"),
        ("op: 'Invert' input: 'x' $T", "error invalid_attribute a"),
        ("op: 'MatMul' input: ['x', 'x'] $T attr { key: 'transpose_a' value {} }", ""),
        ("op: 'MatMul' input: ['x', 'x'] $T attr { key: 'transpose_a' value { i: 1 } }", "error invalid_attribute a"),
        (
            "op: 'BiasAdd' input: ['x', 'x'] $T attr { key: 'data_format' value { s: 'C' } }",
            "error invalid_attribute a",
        ),
        ("op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT_REF } }", "error invalid_attribute a"),
        ("op: 'Placeholder' $DTYPE attr { key: '_output_shapes' value { list {} } }", "error invalid_attribute a"),
        ("op: 'NoOp' attr { key: 'extra' value {} } attr { key: '_extra' value {} }", "warning unknown_attribute a"),
        ("op: 'NoOp' device: '/gpu:x'", "error invalid_device a, warning device a"),
        ("op: 'NextIteration' input: 'a' $T", "error cycle a"),
    ];
    for (node, expected) in cases {
        assert_eq!(beside_x(&format!("node {{ name: 'a' {node} }}")), expected, "{node}");
    }
    assert_eq!(beside_x("node { name: 'a>' op: 'NoOp' }"), "error invalid_name a>");
    assert_eq!(beside_x("versions { min_consumer: 100000 }"), "error version");
    assert_eq!(beside_x("library { function { signature { name: 'Relu' } } }"), "error duplicate_name");
}

/// TensorFlow 2.22 runs a function with the first two of these, and refuses the others.
#[test]
fn a_name_in_a_function_may_start_with_an_underscore() {
    let is_refused = |name: &str| {
        let function = format!("signature {{ name: 'f' }} node_def {{ name: '{name}' op: 'NoOp' }}");
        beside_x(&format!("library {{ function {{ {function} }} }}")).starts_with("warning invalid_name")
    };
    assert_eq!(["a", "_a", "a b", "-a"].map(is_refused), [false, false, true, true]);
}

#[test]
fn attributes_may_nest_as_deep_as_protobuf_reads() {
    use crate::proto::{Attr, AttrValue, GraphDef, NameAttrList, NodeDef};
    use prost::Message;

    for (levels, expected) in [(32, &[][..]), (33, &["error nesting a"])] {
        let within =
            |value, _| Attr::Func(NameAttrList { name: "f".into(), attr: [("g".into(), value)].into() }).into();
        let attr = [("_f".into(), (0..levels).fold(AttrValue::default(), within))].into();
        let node = vec![NodeDef { name: "a".into(), op: "NoOp".into(), attr, ..Default::default() }];
        let encoded = GraphDef { node, ..Default::default() }.encode_to_vec();
        let model = crate::format::read(encoded.into(), "test".as_ref(), &Default::default()).unwrap();
        assert_eq!(found(&Analysis::new(model)), expected);
    }
}

/// The findings of one kind.
fn of_kind(kind: &str, text: &str) -> Vec<String> {
    found(&analysis(text)).into_iter().filter(|line| line.split(' ').nth(1) == Some(kind)).collect()
}

#[test]
fn a_table_that_is_read_must_be_filled_by_something() {
    let table = |name: &str, shared: &str| {
        format!(
            "node {{ name: '{name}' op: 'HashTableV2' attr {{ key: 'shared_name' value {{ s: '{shared}' }} }} }}
             node {{ name: '{name}/find' op: 'LookupTableFindV2' input: '{name}' }}"
        )
    };
    let tables = [table("empty", ""), table("direct", "s"), table("twin", "s"), table("called", "")].concat();
    let fillers = "node { name: 'fill' op: 'LookupTableImportV2' input: ['direct', 'empty/find'] }
        node { name: 'handle' op: 'Identity' input: 'called' attr { key: 'T' value { type: DT_RESOURCE } } }
        node { name: 'call' op: 'outer' input: 'handle' }
        node { name: 'unused' op: 'HashTableV2' }
        library { function { signature { name: 'outer' } node_def { name: 'n' op: 'inner' } }
                  function { signature { name: 'inner' } node_def { name: 'n' op: 'InitializeTableV2' } } }";
    let typed = (tables + fillers).replace("FindV2'", "FindV2' attr { key: 'Tout' value { type: DT_INT64 } }");
    assert_eq!(of_kind("empty_table", &typed), ["error empty_table empty"]);
}

#[test]
fn a_saved_model_should_fill_its_tables_when_it_is_loaded() {
    let model = |more: &str| {
        format!(
            "meta_graphs {{ graph_def {{ node {{ name: 't' op: 'HashTableV2' }}
               node {{ name: 'y' op: 'LookupTableFindV2' input: 't' }} node {{ name: 'fill' op: 'InitializeTableV2' input: 't' }} }}
               signature_def {{ key: 's' value {{ outputs {{ key: 'y' value {{ name: 'y:0' }} }} }} }} {more} }}"
        )
    };
    assert_eq!(of_kind("empty_table", &model("")), ["warning empty_table t"]);
    let init = "collection_def { key: 'saved_model_main_op' value { node_list { value: 'fill' } } }";
    assert_eq!(of_kind("empty_table", &model(init)), [""; 0]);
}

#[test]
fn files_and_the_network_get_a_warning_but_an_idle_saver_does_not() {
    let model = |control: &str| {
        format!(
            "meta_graphs {{ graph_def {{ node {{ name: 'save' op: 'SaveV2' }} node {{ name: 'y' op: 'ReadFile' {control} }}
               node {{ name: 'log' op: 'PrintV2' attr {{ key: 'output_stream' value {{ s: 'file:///a' }} }} }}
               node {{ name: 'rpc' op: 'RpcCall' }} }}
               signature_def {{ key: 's' value {{ outputs {{ key: 'y' value {{ name: 'y:0' }} }} }} }} }}"
        )
    };
    assert_eq!(of_kind("file_op", &model("")), ["warning file_op log", "warning file_op y"]);
    assert_eq!(of_kind("file_op", &model("input: '^save'"))[1], "warning file_op save");
    assert_eq!(of_kind("network_op", &model("")), ["warning network_op rpc"]);
}

#[test]
fn the_nan_warning_reads_a_small_model_whole_and_samples_a_large_one() {
    let weights = [
        constant("large", 20_000, "float_val: [1, 2, nan, 3]"),
        constant("small", 2, "float_val: [1, nan]"),
        constant("mask", 2, "float_val: [1, inf]"),
    ];
    let graph = analysis(&(weights.concat() + "node { name: 'y' op: 'AddN' input: ['large', 'small', 'mask'] }"));
    let Parameters { entries, .. } = graph.parameters();
    let warning = |max_bytes| nan::in_parameters(entries, max_bytes, &Progress::default()).unwrap();
    assert_eq!(warning(1 << 20), "NaN in 2 weights: large, small");
    assert_eq!(warning(1 << 10), "NaN in at least 1 weight: small");
}

#[test]
fn keras_and_tflite_files_have_an_error_exactly_if_their_runtime_refuses_them() {
    for (name, is_refused) in crate::testing::json("tests/fixtures/refused/expected.json").as_object().unwrap() {
        let found = found(&open(&format!("tests/fixtures/refused/{name}")));
        assert_eq!(found.iter().any(|line| line.starts_with("error")), *is_refused, "{name}: {found:?}");
    }
}

#[test]
fn files_that_keras_and_the_converter_wrote_have_no_errors() {
    for folder in ["keras", "tflite"] {
        for file in std::fs::read_dir(crate::testing::path(&format!("tests/fixtures/{folder}"))).unwrap().flatten() {
            let Ok(model) = crate::format::open(&file.path(), &Default::default()) else { continue };
            assert!(model.origin.refusals.is_empty(), "{:?}: {:?}", file.path(), model.origin.refusals);
        }
    }
}

#[test]
fn an_asset_must_be_in_the_folder_whichever_way_it_is_listed() {
    let asset = |name| format!("{{ tensor_info {{ name: 'path:0' }} filename: '{name}' }}");
    let in_collection = format!(
        "collection_def {{ key: 'saved_model_assets' value {{ any_list {{
           value {{ [type.googleapis.com/tensorflow.AssetFileDef] {} }} }} }} }}",
        asset("vocab.txt")
    );
    for listing in [format!("asset_file_def {}", asset("vocab.txt")), in_collection] {
        let text = format!("meta_graphs {{ graph_def {{ node {{ name: 'path' op: 'NoOp' }} }} {listing} }}");
        let folder = crate::testing::folder_with(&[("saved_model.pbtxt", text.as_bytes())]);
        let findings = || found(&Analysis::new(crate::format::open(folder.path(), &Default::default()).unwrap()));
        assert_eq!(findings(), ["error missing_asset path"]);
        std::fs::create_dir(folder.path().join("assets")).unwrap();
        std::fs::write(folder.path().join("assets/vocab.txt"), "a").unwrap();
        assert_eq!(findings(), [""; 0]);
    }
}

#[test]
fn a_conflict_of_shapes_is_an_error_only_if_the_import_sees_it() {
    let feed = |name: &str, sizes: &[i64]| {
        let dims: String = sizes.iter().map(|size| format!("dim {{ size: {size} }}")).collect();
        format!(
            "node {{ name: '{name}' op: 'Placeholder' $DTYPE attr {{ key: 'shape' value {{ shape {{ {dims} }} }} }} }}"
        )
    };
    let feeds = [feed("x", &[1, 8]), feed("w", &[7, 8]), feed("image", &[1, 8, 8, 4]), feed("filter", &[3, 3, 4, 6])];
    let with = |nodes: &str| found(&floats(&(feeds.concat() + nodes)));
    assert_eq!(with("node { name: 'y' op: 'MatMul' $T input: ['x', 'w'] }"), ["error shape y"]);
    let two_strides = "node { name: 'y' op: 'Conv2D' $T input: ['image', 'filter']
        attr { key: 'strides' value { list { i: [1, 1] } } } attr { key: 'padding' value { s: 'SAME' } } }";
    assert_eq!(with(two_strides), ["error shape y"]);
    let through_a_call =
        "node { name: 'call' op: 'f' input: 'x' } node { name: 'y' op: 'MatMul' $T input: ['call', 'w'] }
        library { function { ret { key: 'b' value: 'a' }
          signature { name: 'f' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'b' type: DT_FLOAT } } } }";
    assert_eq!(with(through_a_call), ["warning shape y"]);
}
