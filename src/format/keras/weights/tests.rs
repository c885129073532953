use hashbrown::HashSet;

use crate::model::{Model, Node};
use crate::testing;

/// The parameters that a layer's node takes, or that the nodes of its nested model take, each once.
fn parameters_of(model: &Model, layer: Node<'_>) -> u64 {
    let (mut pending, mut weights) = (vec![layer], HashSet::new());
    while let Some(node) = pending.pop() {
        weights.extend(node.sources().filter_map(Node::weight));
        pending.extend(model.callees(node).iter().filter_map(|callee| callee.graph).flat_map(|it| it.listed_nodes()));
    }
    weights.into_iter().map(|id| model.weights[id].tensor.count()).sum()
}

#[test]
fn a_shared_or_wrapped_layer_counts_once_and_keeps_its_weights_wherever_it_is_used() {
    let expected = testing::json("tests/fixtures/sharing/expected.json");
    for name in ["shared2", "shared3", "wrapped2", "wrapped3", "buffers2", "buffers3"] {
        for file in [format!("{name}.h5"), format!("{name}.keras")] {
            let analysis = testing::open(&format!("tests/fixtures/sharing/{file}.gz"));
            assert_eq!(analysis.parameters().count, expected[name]["parameters"], "{file}");
            for (layer, count) in expected[name]["layers"].as_object().unwrap() {
                let node = analysis.model().main().find(layer).unwrap();
                assert_eq!(parameters_of(analysis.model(), node), *count, "{layer} of {file}");
            }
        }
    }
}

#[test]
fn every_use_of_a_shared_layer_names_the_same_values() {
    for file in ["shared2.h5", "shared2.keras", "shared3.h5", "shared3.keras"] {
        let analysis = testing::open(&format!("tests/fixtures/sharing/{file}.gz"));
        let first = |name| analysis.tensor_named(name, None).unwrap().tensor.values().unwrap().get(0);
        assert!(["left/shared/kernel", "right/shared/kernel"].map(first) == ["shared/kernel"; 2].map(first), "{file}");
        assert_eq!(first("core/deep/kernel"), first("left/core/deep/kernel"), "{file}");
        assert_ne!(first("left/own/kernel"), first("right/own/kernel"), "{file}");
    }
}

#[test]
fn optimizers_and_metrics_are_known_by_what_they_hold() {
    let expected = testing::json("tests/fixtures/sharing/expected.json");
    for name in ["helpers2", "helpers3"] {
        let analysis = testing::open(&format!("tests/fixtures/sharing/{name}.keras.gz"));
        assert_eq!(analysis.parameters().count, expected[name]["parameters"], "{name}");
    }
}

#[test]
fn a_depthwise_kernel_has_the_name_that_its_version_of_keras_gives_it() {
    for (file, name) in [
        ("buffers2.keras", "depthwise/depthwise_kernel"),
        ("buffers2.weights.h5", "depthwise_conv2d/depthwise_kernel"),
        ("buffers3.keras", "depthwise/kernel"),
        ("buffers3.weights.h5", "depthwise/kernel"),
    ] {
        let analysis = testing::open(&format!("tests/fixtures/sharing/{file}.gz"));
        assert_eq!(analysis.tensor_named(name, None).unwrap().tensor.dims, [2, 2, 2, 1], "{file}");
    }
}
