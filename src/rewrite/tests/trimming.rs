use super::*;
use crate::proto::wire;

fn pruned(lines: &str, protect: &str) -> String {
    outline(&graph(lines), &request(Operation::Prune, protect))
}

fn cut(inputs: &str, outputs: &str) -> Request {
    Request { inputs: inputs.split(' ').map(str::to_owned).collect(), ..request(Operation::Extract, outputs) }
}

fn renaming(renames: &str) -> Request {
    Request { renames: renames.split(' ').map(|rename| rename.parse().unwrap()).collect(), ..Request::default() }
}

#[test]
fn prune_splices_chains_however_they_are_spelled() {
    assert_eq!(pruned("x Const; a Identity x:0; b StopGradient a:0; y Identity b", "y"), "x Const; y Identity x:0");
}

#[test]
fn prune_keeps_what_orders_or_places_other_nodes() {
    let graph = "x Const; waits Identity x ^x; awaited Identity x; place Identity x; y Relu waits ^awaited @place";
    assert_eq!(pruned(graph, "y"), graph);
}

#[test]
fn prune_rewires_a_check_and_passes_on_its_control_inputs() {
    let graph = "x Const; n NoOp; c CheckNumerics x ^n; y Relu c @c; z Relu x ^c";
    assert_eq!(pruned(graph, "y"), "x Const; n NoOp; y Relu x ^n; z Relu x");
}

#[test]
fn prune_warns_of_an_output_that_goes() {
    let analysis = testing::analysis(&graph("x Placeholder; s Softmax x; out Identity s"));
    let report = plan(&analysis, &request(Operation::Prune, "x")).unwrap().report;
    assert!(report.warnings[0].ends_with(": out"), "{report:?}");
    assert!(plan(&analysis, &request(Operation::Prune, "")).unwrap().report.removed.is_empty());
}

#[test]
fn a_long_chain_needs_no_recursion() {
    let chain: String = (1..=30_000).rev().map(|index| format!("n{index} Identity n{};", index - 1)).collect();
    assert_eq!(pruned(&(chain + "n0 Const"), "n30000"), "n30000 Identity n0; n0 Const");
}

#[test]
fn extract_follows_data_control_and_colocation() {
    let text = graph("a Const; b Const; c Const; other Relu missing; y Relu a ^b @c");
    assert_eq!(outline(&text, &request(Operation::Extract, "y")), "a Const; b Const; c Const; y Relu a ^b @c");
    assert!(refusal(&text, &request(Operation::Extract, "other")).contains("its input missing is not in the graph"));
}

#[test]
fn a_cut_at_one_port_leaves_the_others_working() {
    let text = graph("x Const; u Unique x; y Gather u u:1");
    assert_eq!(outline(&text, &cut("u:1", "y")), "x Const; u Unique x; u_1 Placeholder; y Gather u u_1");
    assert_eq!(outline(&text, &cut("u", "y")), "x Const; u Placeholder; u/source Unique x; y Gather u u/source:1");
}

#[test]
fn a_cut_that_could_not_be_fed_is_refused() {
    let text = graph("x Const; e Enter x; r Relu e; y Exit r; w VariableV2; set Assign w x");
    assert!(refusal(&text, &cut("r", "y")).contains("inside a loop"));
    assert!(refusal(&text, &cut("w", "set")).contains("needs it to be a variable"));
}

#[test]
fn input_pipelines_stay_with_a_hint_to_cut_them_off() {
    let analysis = testing::analysis(&graph("q FIFOQueueV2; a QueueDequeueV2 q; b QueueDequeueV2 q; y Sub a:1 b"));
    let report = plan(&analysis, &request(Operation::Extract, "y")).unwrap().report;
    assert!(report.notes[0].ends_with("--inputs a:1,b:0") && report.nodes == 4, "{report:?}");
}

#[test]
fn renames_reach_every_reference_and_may_swap() {
    let text = graph("a Const; b Unique a; y Relu b:1 ^a @a");
    assert_eq!(outline(&text, &renaming("a=b b:0=a")), "b Const; a Unique b; y Relu a:1 ^b @b");
    assert!(outline(&text, &renaming("b:1=index")).ends_with("; index Identity b:1"));
    assert!(refusal(&text, &renaming("a=y")).contains("another node"));
    assert!(refusal(&text, &renaming("z=q")).contains("no node named z"));
    assert!("a=b c".parse::<Rename>().is_err());
}

#[test]
fn only_the_functions_that_are_called_go_along() {
    let function = |name, body| format!("function {{ signature {{ name: '{name}' }} {body} }}");
    let functions = [function("f", "node_def { name: 'n' op: 'g' }"), function("g", ""), function("unused", "")];
    let text = format!("node {{ name: 'y' op: 'f' }} library {{ {} }} versions {{ producer: 27 }}", functions.concat());
    let result = rewritten(&text, &request(Operation::Extract, "y")).unwrap();
    let names = result.library.unwrap().function.into_iter().map(|function| function.signature.unwrap().name);
    assert_eq!((names.collect::<Vec<_>>(), result.versions.unwrap().producer), (vec!["f".into(), "g".into()], 27));
}

#[test]
fn unknown_fields_survive_in_binary_and_are_reported_in_text() {
    let (mut node, mut stored) = (b"\x0a\x01a\x12\x04NoOp".to_vec(), Vec::new());
    wire::put_bytes(&mut node, 90, b"in the node");
    wire::put_bytes(&mut stored, 1, &node);
    wire::put_bytes(&mut stored, 91, b"in the graph");
    let analysis = opened(stored.clone());
    let result = plan(&analysis, &renaming("a=b")).unwrap();
    stored[4] = b'b';
    assert_eq!(encoded(&result, false).0, stored);
    assert!(encoded(&result, true).1[0].ends_with("field 91 of GraphDef, field 90 of NodeDef"));
}

#[test]
fn extract_keeps_what_fills_a_table() {
    let text = graph("t HashTableV2; k Const; fill LookupTableImportV2 t k k; y LookupTableFindV2 t k k; z Relu k");
    let analysis = testing::analysis(&text);
    let result = plan(&analysis, &request(Operation::Extract, "y")).unwrap();
    assert_eq!(result.nodes().map(|node| node.0).collect::<Vec<_>>(), ["t", "k", "fill", "y"]);
    assert!(result.report.notes[0].ends_with("once: fill"), "{:?}", result.report);
}

#[test]
fn an_error_of_the_model_gets_a_warning_and_a_new_one_is_refused() {
    let as_int = "attr { key: 'T' value { type: DT_INT32 } }";
    let text = graph("x Const")
        + &format!(
            "node {{ name: 'i' op: 'Identity' input: 'x' {as_int} }} node {{ name: 'y' op: 'Neg' input: 'i' {as_int} }}"
        );
    let analysis = testing::analysis(&text);
    let report = plan(&analysis, &request(Operation::Extract, "y")).unwrap().report;
    assert!(report.warnings[1].contains("keeps 1 node that TensorFlow refuses in the model too: i;"), "{report:?}");
    assert_eq!(report.warnings[0], "y:0 depends on no input");
    assert!(
        refusal(&text, &request(Operation::Prune, "y")).contains("y: its input x must be int32, but x:0 is float32")
    );
    assert!("a=b>".parse::<Rename>().is_err());
}

#[test]
fn prune_refuses_to_multiply_control_inputs_by_consumers() {
    let each = |line: &str| (0..2000).map(|index| line.replace('#', &index.to_string())).collect::<String>();
    let text =
        graph(&format!("x Const; {} c CheckNumerics x {}; {}", each("n# NoOp;"), each(" ^n#"), each("y# Relu c;")));
    assert!(refusal(&text, &request(Operation::Prune, "y0")).starts_with("cannot remove c"));
    assert!(rewritten(&text, &request(Operation::Prune, "y0 c")).is_ok());
}
