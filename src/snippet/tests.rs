use std::path::Path;

use super::*;
use crate::format::{self, OpenOptions};
use crate::testing;

/// A SavedModel with dropout, whose two signatures take the keep probability.
fn with_dropout() -> Analysis {
    let signature = |key: &str| {
        format!(
            "signature_def {{ key: '{key}' value {{
               inputs {{ key: 'keep' value {{ name: 'keep:0' dtype: DT_FLOAT tensor_shape {{}} }} }}
               outputs {{ key: 'mask' value {{ name: 'mask:0' dtype: DT_FLOAT }} }} }} }}"
        )
    };
    testing::analysis(&format!(
        "meta_graphs {{ meta_info_def {{ tags: 'serve' }} graph_def {{
           node {{ name: 'keep' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} }}
           node {{ name: 'noise' op: 'RandomUniform' }}
           node {{ name: 'add' op: 'AddV2' input: ['keep', 'noise'] }}
           node {{ name: 'mask' op: 'Floor' input: 'add' }} }} {} {} }}",
        signature("serving_default"),
        signature("other")
    ))
}

#[test]
fn a_switch_that_a_signature_takes_is_set_for_inference() {
    let model = with_dropout();
    let snippet = |target| write(&model, target, &Request::default()).unwrap();
    assert!(snippet(Target::Serving).contains(r#"{"keep": 1.0}"#));
    assert!(snippet(Target::Python).contains(r#""keep:0": np.full([], 1.0,"#));
    assert!(model.interface().inputs[0].reason.ends_with("feed 1.0 for inference"));
}

#[test]
fn chosen_outputs_keep_the_chosen_signature() {
    let model = with_dropout();
    let request = Request { outputs: model.interface().main_outputs().collect(), signature: Some("other".into()) };
    assert!(write(&model, Target::Serving, &request).unwrap().contains(r#""signature_name": "other""#));
}

#[test]
fn a_converter_gets_a_graph_without_its_switch_in_a_file_of_its_own() {
    let graph = "
        node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
        node { name: 'is_training' op: 'Placeholder' attr { key: 'dtype' value { type: DT_BOOL } } }
        node { name: 'cond' op: 'Switch' input: ['x', 'is_training'] attr { key: 'T' value { type: DT_FLOAT } } }
        node { name: 'y' op: 'Softmax' input: 'cond' attr { key: 'T' value { type: DT_FLOAT } } }";
    let folder = testing::folder_with(&[("frozen.pb", graph.as_bytes())]);
    let model = Analysis::new(format::open(&folder.path().join("frozen.pb"), &OpenOptions::default()).unwrap());
    let outputs = vec![model.model().main().find("y").unwrap().output(0).key()];
    let snippet = write(&model, Target::Tflite, &Request { outputs, signature: None }).unwrap();
    assert!(snippet.contains("--optimize -o optimized.pb") && !snippet.contains("is_training"), "{snippet}");
}

/// The script for a graph that adds up these variables, with the checkpoint of the sample.
fn script(variables: [&str; 2], rest: &str) -> Result<String> {
    let variable = |name| format!("node {{ name: '{name}' op: 'VariableV2' }}");
    let sum = format!("node {{ name: 'y' op: 'AddV2' input: {variables:?} }}");
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("graph.pbtxt");
    std::fs::write(&path, variables.map(variable).concat() + &sum + rest).unwrap();
    let checkpoint = Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/sample/shapes.ckpt-300"));
    let model = Analysis::new(format::open(&path, &OpenOptions { checkpoint, ..OpenOptions::default() }).unwrap());
    let outputs = vec![model.model().main().find("y").unwrap().output(0).key()];
    write(&model, Target::Python, &Request { outputs, signature: None })
}

/// It restores each variable from a key.
fn saver(scope: &str, pairs: &[(&str, &str)]) -> String {
    let text = |name: &str, value: &str| {
        format!(
            "node {{ name: '{scope}/{name}' op: 'Const'
               attr {{ key: 'value' value {{ tensor {{ dtype: DT_STRING string_val: '{value}' }} }} }} }}"
        )
    };
    let step = |&(variable, key): &(&str, &str)| {
        let own = format!("{scope}/{variable}");
        text(&format!("{variable}_key"), key)
            + &format!(
                "node {{ name: '{own}_read' op: 'Restore' input: ['{scope}/path', '{own}_key'] }}
                 node {{ name: '{own}' op: 'Assign' input: ['{variable}', '{own}_read'] }}"
            )
    };
    let steps: Vec<_> = pairs.iter().map(|pair| format!("^{scope}/{}", pair.0)).collect();
    let all = format!("node {{ name: '{scope}/restore_all' op: 'NoOp' input: {steps:?} }}");
    text("path", "model") + &pairs.iter().map(step).collect::<String>() + &all
}

#[test]
fn variables_are_restored_by_a_saver_that_has_them_all_or_else_by_key() {
    let (a, b) = (("a", "fc1/bias"), ("b", "fc2/bias"));
    let whole = script(["a", "b"], &(saver("save", &[a]) + &saver("save_1", &[a, b]))).unwrap();
    assert!(whole.contains(r#"session.run("save_1/restore_all", {"save_1/path:0": "#), "{whole}");
    let apart = script(["a", "b"], &(saver("save", &[a]) + &saver("save_1", &[b]))).unwrap();
    assert!(apart.contains(r#""b": checkpoint.get_tensor("fc2/bias"),"#), "{apart}");
}

#[test]
fn a_variable_that_the_checkpoint_lacks_is_initialised_or_refused() {
    let initializer =
        "node { name: 'zeros' op: 'Const' } node { name: 'start' op: 'Assign' input: ['state', 'zeros'] }";
    let started = script(["fc1/bias", "state"], initializer).unwrap();
    assert!(started.contains(r#"session.run(["start"], feeds)"#), "{started}");
    assert!(script(["fc1/bias", "state"], "").unwrap_err().cause.contains("the variable state has neither"));
}

fn snippet_of(analysis: &Analysis, target: Target) -> Result<String> {
    write(analysis, target, &Request::default())
}

/// A SavedModel with these tags, whose signature gives back its input.
fn echoing(tags: &str, dtype: &str) -> Analysis {
    testing::analysis(&format!(
        "meta_graphs {{ meta_info_def {{ tags: {tags} }} graph_def {{
           node {{ name: 'x' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: {dtype} }} }} }}
           node {{ name: 'y' op: 'Identity' input: 'x' attr {{ key: 'T' value {{ type: {dtype} }} }} }} }}
         signature_def {{ key: 'serving_default' value {{
           inputs {{ key: 'x' value {{ name: 'x:0' dtype: {dtype} }} }}
           outputs {{ key: 'y' value {{ name: 'y:0' dtype: {dtype} }} }} }} }} }}"
    ))
}

#[test]
fn serving_is_told_the_tags_and_refused_what_its_json_cannot_hold() {
    let request = |tags, dtype| snippet_of(&echoing(tags, dtype), Target::Serving);
    assert!(request("['serve', 'gpu']", "DT_FLOAT").unwrap().contains(" --saved_model_tags=serve,gpu\n"));
    assert!(!request("'serve'", "DT_UINT8").unwrap().contains("tags"));
    for dtype in ["DT_HALF", "DT_BFLOAT16", "DT_COMPLEX64", "DT_UINT16"] {
        assert!(request("'serve'", dtype).unwrap_err().cause.contains("REST interface cannot convert"), "{dtype}");
    }
}

#[test]
fn an_input_of_unknown_rank_gets_the_shape_that_its_first_layer_needs() {
    let constant = |name: &str, dtype: &str, sizes: &[u64], values: &str| {
        let dims: String = sizes.iter().map(|size| format!("dim {{ size: {size} }}")).collect();
        format!(
            "node {{ name: '{name}' op: 'Const' attr {{ key: 'dtype' value {{ type: {dtype} }} }}
               attr {{ key: 'value' value {{ tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} {values} }} }} }} }}"
        )
    };
    let sampled = |op: &str, sizes: &[u64], setting: &str| {
        let graph = constant("filter", "DT_FLOAT", &[1, 1, 5, 2], "")
            + &constant("setting", "DT_INT32", sizes, &format!("int_val: {setting}"))
            + &format!(
                "node {{ name: 'x' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} }}
                 node {{ name: 'scaled' op: 'Exp' input: 'x' }}
                 node {{ name: 'moved' op: '{op}' input: ['scaled', 'setting'] }}
                 node {{ name: 'y' op: 'Conv2D' input: ['moved', 'filter'] }}"
            );
        let mut model = testing::model(&graph);
        model.origin.text = false;
        let analysis = Analysis::new(model);
        assert!(snippet_of(&analysis, Target::Tf2onnx).unwrap().contains("--inputs='x:0[-1,-1,-1"));
        let script = snippet_of(&analysis, Target::Python).unwrap();
        script.split("np.full([").nth(1).unwrap().split(']').next().unwrap().to_owned()
    };
    assert_eq!(sampled("MirrorPad", &[4, 2], "[0, 0, 1, 1, 1, 1, 1, 0]"), "1, 224, 224, 4");
    assert_eq!(sampled("Transpose", &[4], "[0, 2, 3, 1]"), "1, 5, 16, 16");
    assert_eq!(sampled("ExpandDims", &[], "1"), "1, 16, 5");
}

#[test]
fn a_c_program_fills_its_tables_and_moves_its_pinned_nodes() {
    let program = |device: &str| {
        let graph = format!(
            "node {{ name: 'x' op: 'Placeholder' device: '{device}' attr {{ key: 'dtype' value {{ type: DT_INT64 }} }} }}
             node {{ name: 'table' op: 'HashTableV2' }} node {{ name: 'ids' op: 'Const' }}
             node {{ name: 'fill' op: 'LookupTableImportV2' input: ['table', 'ids', 'ids'] }}
             node {{ name: 'y' op: 'LookupTableFindV2' input: ['table', 'x', 'ids'] }}"
        );
        let mut model = testing::model(&graph);
        model.origin.text = false;
        snippet_of(&Analysis::new(model), Target::C).unwrap()
    };
    assert!(program("/device:CPU:0").contains(r#"find(graph, "fill", 0).oper,"#));
    assert_eq!(["/device:CPU:0", "/gpu:1"].map(|device| program(device).contains("TF_SetConfig")), [false, true]);
}

#[test]
fn a_path_that_looks_like_a_pattern_is_not_given_to_tensorflow() {
    let opened = |prefix| {
        let path = paths::PythonPath::of_checkpoint(Path::new(prefix), "");
        (path.expression, path.lines.contains("os.chdir"), path.lines.contains("os.symlink"))
    };
    assert_eq!(opened("/runs/m"), (r#""/runs/m""#.into(), false, false));
    assert_eq!(opened("/lr=[1,2]/m"), (r#""./m""#.into(), true, false));
    assert_eq!(opened("/runs/m[1]"), (r#"os.path.join(links.name, "model")"#.into(), false, true));
}

#[test]
fn a_tensor_inside_a_function_is_reached_by_freezing() {
    for folder in ["defaults", "unsigned"] {
        let analysis = testing::open(&format!("tests/fixtures/traced/{folder}"));
        let logits = analysis.model().functions().iter().find_map(|graph| graph.find("logits")).unwrap();
        let request = Request { outputs: vec![logits.output(0).key()], signature: None };
        for target in [Target::Python, Target::Tf2onnx, Target::Tflite, Target::C] {
            let snippet = write(&analysis, target, &request).unwrap();
            assert!(snippet.contains("freeze") && snippet.contains("--outputs=logits:0"), "{snippet}");
        }
        assert!(write(&analysis, Target::Serving, &request).is_err());
    }
}

#[test]
fn an_input_is_fed_its_default() {
    let script = snippet_of(&testing::open("tests/fixtures/traced/defaults"), Target::Python).unwrap();
    assert!(script.contains(r#""temperature": np.full([], 2.0, np.float32),  # its default"#), "{script}");
}

#[test]
fn nested_inputs_are_written_as_they_nest() {
    use crate::model::Nest::{Dict, List, Tensor};
    let nest = Dict(vec![("p".into(), List(vec![Tensor, Tensor])), ("q".into(), Tensor)]);
    let leaves = |count| ["a", "b", "c", "d"].into_iter().take(count).map(|name| (name.to_owned(), "note".to_owned()));
    let written = "{\n    \"p\": [\n        a,  # note\n        b,  # note\n    ],\n    \"q\": c,  # note\n}";
    assert_eq!([2, 3, 4].map(|count| literals::nested(&nest, leaves(count))), [None, Some(written.to_owned()), None]);
}

#[test]
fn a_tflite_signature_that_tf2onnx_would_leave_out_is_refused() {
    let analysis = testing::open("tests/fixtures/tflite/signatures.tflite");
    for signature in &analysis.model().signatures {
        let is_first = signature.outputs[0].output.unwrap().node.graph == crate::model::MAIN;
        let request = Request { signature: Some(signature.key.clone()), ..Request::default() };
        assert_eq!(write(&analysis, Target::Tf2onnx, &request).is_ok(), is_first, "{}", signature.key);
    }
}
