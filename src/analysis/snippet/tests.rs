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
