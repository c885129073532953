use serde_json::json;

use crate::model::SignatureTensor;
use crate::rewrite::{self, Operation, Request};
use crate::testing;

const UNSIGNED: &str = "tests/fixtures/traced/unsigned";

fn described(tensors: &[SignatureTensor]) -> serde_json::Value {
    tensors.iter().map(|tensor| json!([tensor.key, tensor.dtype, tensor.shape])).collect()
}

#[test]
fn each_trace_is_offered_and_the_one_for_inference_has_the_plain_key() {
    let analysis = testing::open(UNSIGNED);
    let functions = analysis.traced_functions();
    let titles: Vec<_> = functions.iter().map(|it| format!("{} {}", it.key, it.settings().concat())).collect();
    assert_eq!(titles, ["__call__ training=False", "__call__@1 training=True", "weigh power=2"]);
    assert_eq!(described(&functions[0].inputs), json!([["x", "float32", [-1, 3]]]));
    assert_eq!(described(&functions[0].outputs), json!([["output_0", "float32", [-1, 2]]]));
    assert_eq!(described(&functions[2].outputs), json!([["total", "float32", []], ["weights", "float32", [-1]]]));
    assert!(testing::open("tests/fixtures/traced/defaults").traced_functions().is_empty());
}

#[test]
fn a_traced_function_freezes_with_its_variables_constants_and_tables() {
    let analysis = testing::open(UNSIGNED);
    let frozen = |signature: Option<&str>, outputs: &[&str]| {
        let (signature, outputs) = (signature.map(Into::into), outputs.iter().map(|&name| name.into()).collect());
        let request = Request { operation: Operation::Freeze, signature, outputs, ..Request::default() };
        let report = rewrite::plan(&analysis, &request).unwrap().report;
        assert!(report.removed.iter().all(|id| id.index() < analysis.model().main().node_count()));
        (report.inputs.len(), report.outputs.len(), report.frozen_variables)
    };
    assert_eq!(frozen(None, &[]), (1, 1, 1));
    assert_eq!(frozen(None, &["logits"]), (1, 1, 1));
    assert_eq!(frozen(Some("weigh"), &[]), (2, 2, 0));
    assert!(analysis.with_traced_call(Some("weight"), &[]).err().unwrap().to_string().contains("weigh,"));
}

#[test]
fn a_signature_has_the_defaults_of_its_inputs() {
    let analysis = testing::open("tests/fixtures/traced/defaults");
    let inputs = &analysis.model().main_signature().unwrap().inputs;
    let defaults: Vec<_> = inputs.iter().map(|input| (&*input.key, input.describe_default())).collect();
    assert_eq!(defaults, [("temperature", Some("optional: it defaults to 2.0".to_owned())), ("x", None)]);
}
