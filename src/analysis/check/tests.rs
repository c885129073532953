use super::*;
use crate::testing::{analysis, open};

/// Each finding as `severity kind name`.
fn found(analysis: &Analysis) -> Vec<String> {
    let findings = Check::new(analysis).run(&Progress::default()).unwrap();
    let line = |each: &Finding| format!("{} {} {}", each.severity.label(), each.kind, each.place(analysis.model()));
    findings.iter().map(|finding| line(finding).trim_end().to_owned()).collect()
}

fn constant(name: &str, size: usize, values: &str) -> String {
    format!(
        "node {{ name: '{name}' op: 'Const' attr {{ key: 'value' value {{ tensor {{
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
    let graph = analysis(
        "node { name: 'x' op: 'Placeholder' }
         node { name: 'x' op: 'NoOp' }
         node { name: 'lost' op: 'Relu' input: 'gone' }
         node { name: 'port' op: 'Relu' input: 'x:1' attr { key: '_class' value { list { s: 'loc:@gone' } } } }
         node { name: 'loop' op: 'Relu' input: 'loop' }
         node { name: 'call' op: 'PartitionedCall' attr { key: 'f' value { func { name: 'absent' } } } }
         node { name: 'direct' op: 'f' }
         library { function { signature { name: 'f' output_arg { name: 'y' type: DT_FLOAT } }
                              node_def { name: 'inner' op: 'Relu' input: 'nothing' } } }",
    );
    let expected = [
        "error dangling_input lost",
        "error duplicate_name x",
        "error cycle loop",
        "error dangling_input inner in f",
        "error dangling_input port",
        "error missing_function call",
        "error dangling_input",
        "warning dangling_colocation port",
    ];
    assert_eq!(found(&graph), expected);
}

#[test]
fn each_op_and_device_that_a_machine_may_lack_is_reported_once() {
    let graph = analysis(
        "node { name: 'a' op: 'Mine' device: '/job:localhost/replica:0/task:0/device:CPU:0' }
         node { name: 'b' op: 'Mine' device: '/cpu:0' }
         node { name: 'c' op: 'PyFunc' device: '/device:CPU:*' }
         node { name: 'd' op: 'NoOp' device: '/device:GPU:0' }
         node { name: 'e' op: 'NoOp' device: '/device:GPU:0' }
         node { name: 'f' op: 'NoOp' device: '/job:ps/task:0' }
         node { name: 'g' op: 'TopK' device: '/cpu:1' }
         versions { producer: 7 }",
    );
    let warnings = ["unknown_op a", "python_op c", "device g", "device d", "device f"];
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
        constant("filled", 4, "float_val: nan") + "node { name: 'y' op: 'MatMul' input: ['kernel', 'filled'] }",
        constant("short", 2, "tensor_content: 'abc'"),
        "node { name: 'empty' op: 'Const' }".to_owned(),
    ];
    let graph = analysis(&graph.concat());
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
