use serde_json::json;

use super::*;
use crate::format::{OpenOptions, open, text};
use crate::proto::{schema, wire};
use crate::testing::folder_with;

fn encoded(graph: &str) -> Vec<u8> {
    text::translate(graph.as_bytes(), &schema::GRAPH_DEF).unwrap().encoded
}

/// The first file is the one that is opened.
fn converted(files: &[(&str, &[u8])]) -> GraphDef {
    let folder = folder_with(files);
    graph_def(&open(&folder.path().join(files[0].0), &OpenOptions::default()).unwrap()).unwrap()
}

#[test]
fn a_memory_mapped_package_keeps_its_devices() {
    let mut package = encoded("node { name: 'a' op: 'NoOp' device: '/GPU:1' }");
    let (directory_at, mut element) = (package.len() as u64, Vec::new());
    wire::put_bytes(&mut element, 2, b"memmapped_package://.");
    wire::put_bytes(&mut package, 1, &element);
    package.extend(directory_at.to_le_bytes());
    assert_eq!(converted(&[("m.pbmm", &package)]).node[0].device, "/GPU:1");
}

#[test]
fn an_early_web_model_has_its_values_in_the_manifest_beside_it() {
    let graph = encoded(
        "node { name: 'w' op: 'Const' device: '/CPU:0' attr { key: 'dtype' value { type: DT_FLOAT } }
            attr { key: 'value' value { tensor { dtype: DT_FLOAT tensor_shape {} } } } }",
    );
    let manifest = br#"[{"paths": ["shard"], "weights": [{"name": "w", "shape": [], "dtype": "float32"}]}]"#;
    let shard = 2.5f32.to_le_bytes();
    let stock = converted(&[("tensorflowjs_model.pb", &graph), ("weights_manifest.json", manifest), ("shard", &shard)]);
    assert!(matches!(&stock.node[0].attr["value"].value, Some(Attr::Tensor(it)) if it.tensor_content == shard[..]));
    assert_eq!(stock.node[0].device, "");
}

#[test]
fn in_a_function_the_users_of_a_fused_node_name_its_new_output() {
    // The steps are BiasAdd and Relu.
    let attr = json!({"num_args": {"i": "1"}, "fused_ops": {"list": {"s": ["Qmlhc0FkZA==", "UmVsdQ=="]}}});
    let fused = |name, input| json!({"name": name, "op": "_FusedMatMul", "input": [input, "w", "b"], "attr": attr});
    let signature = json!({
        "name": "f", "inputArg": [{"name": "x"}, {"name": "w"}, {"name": "b"}], "outputArg": [{"name": "y"}],
    });
    let nodes = [fused("m", "x"), fused("n", "m:product:0")];
    let function = json!({"signature": signature, "nodeDef": nodes, "ret": {"y": "n:product:0"}});
    let model = json!({"modelTopology": {"node": [{"name": "a", "op": "NoOp"}], "library": {"function": [function]}}});
    let function = converted(&[("model.json", model.to_string().as_bytes())]).library.unwrap().function.remove(0);
    let spelled = |node: &NodeDef| format!("{} = {}({})", node.name, node.op, node.input.join(", "));
    assert_eq!(
        Vec::from_iter(function.node_def.iter().map(spelled)),
        [
            "m = Relu(m/BiasAdd:output:0)",
            "n = Relu(n/BiasAdd:output:0)",
            "m/MatMul = MatMul(x, w)",
            "m/BiasAdd = BiasAdd(m/MatMul:product:0, b)",
            "n/MatMul = MatMul(m:activations:0, w)",
            "n/BiasAdd = BiasAdd(n/MatMul:product:0, b)",
        ]
    );
    assert_eq!(function.ret["y"], "n:activations:0");
}
