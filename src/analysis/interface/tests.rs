use serde_json::Value;

use super::*;
use crate::analysis::Analysis;
use crate::analysis::roles::Role;
use crate::testing;

fn names<'a>(analysis: &Analysis, ends: impl IntoIterator<Item = &'a End>) -> Vec<String> {
    ends.into_iter().map(|end| analysis.model().output(end.tensor).name()).collect()
}

fn training(style: &str) -> Analysis {
    testing::open(&format!("tests/fixtures/training/{style}.meta.gz"))
}

/// The answers were written with the code that builds each graph, in `scripts/fixtures/styles`.
#[test]
fn the_prediction_and_its_inputs_are_found_in_every_style() {
    let answers: Value = serde_json::from_str(include_str!("../../../tests/fixtures/training/answers.json")).unwrap();
    for (style, answer) in answers.as_object().unwrap() {
        let analysis = training(style);
        let interface = analysis.interface();
        let heads: Vec<Vec<String>> = serde_json::from_value(answer["heads"].clone()).unwrap();
        let main = names(&analysis, interface.outputs.iter().filter(|end| end.is_main));
        assert!(heads.iter().all(|head| head.iter().any(|name| main.contains(name))), "{style}: {main:?}");
        let extras: Vec<String> = serde_json::from_value(answer["extras"].clone()).unwrap();
        assert!(main.iter().all(|name| heads.concat().contains(name) || extras.contains(name)), "{style}: {main:?}");

        let data = interface.inputs.iter().filter(|end| end.switch.is_none());
        assert_eq!(Value::from(names(&analysis, data)), answer["inputs"], "{style}");
        for (name, setting) in answer["switches"].as_object().unwrap() {
            let end = interface.inputs.iter().find(|&end| names(&analysis, [end]) == [name.clone()]).unwrap();
            assert_eq!(serde_json::to_value(end.switch.unwrap().for_inference).unwrap(), *setting, "{style}");
        }
    }
}

fn reasons(analysis: &Analysis) -> Vec<&str> {
    analysis.interface().outputs.iter().map(|end| end.reason.as_str()).collect()
}

#[test]
fn nothing_inside_a_loop_is_offered() {
    let analysis = training("decoder_with_an_end_token");
    let all = names(&analysis, &analysis.interface().outputs);
    assert_eq!(all[0], "predictions:0");
    assert!(all.iter().all(|name| !name.contains("while/") || name.contains("while/Exit")), "{all:?}");
}

#[test]
fn attention_weights_and_the_other_towers_are_candidates() {
    assert!(reasons(&training("memory_network")).contains(&"attention weights"));
    let towers = training("triplet_towers");
    let all = names(&towers, &towers.interface().outputs);
    assert_eq!(all[..3], ["l2_normalize:0", "l2_normalize_1:0", "l2_normalize_2:0"]);
}

#[test]
fn only_split_evidence_gets_a_warning() {
    assert_eq!(training("upscaler_on_a_bicubic_input").interface().warnings, [""; 0]);
    let heads = training("camera_pose_with_auxiliary_heads");
    assert!(heads.interface().warnings[0].contains("several heads learn the same labels"));
    assert!(reasons(&heads).contains(&"an auxiliary head; used by the loss"));
}

#[test]
fn an_output_that_depends_on_no_input_gets_a_warning() {
    let analysis = testing::analysis(
        r#"node { name: "x" op: "Placeholder" }
           node { name: "y" op: "Relu" input: "x" }
           node { name: "k" op: "Const" }
           node { name: "version" op: "Identity" input: "k" }"#,
    );
    assert_eq!(analysis.interface().warnings, ["version:0 depends on no input"]);
}

#[test]
fn a_signatures_constant_comes_after_its_scores() {
    let analysis = testing::analysis(
        r#"meta_graphs {
             graph_def {
               node { name: "x" op: "Placeholder" }
               node { name: "p" op: "Softmax" input: "x" }
               node { name: "rows" op: "Shape" input: "p" }
               node { name: "names" op: "Const" }
               node { name: "tiled" op: "Tile" input: ["names", "rows"] }
             }
             signature_def { key: "serving_default" value {
               inputs { key: "x" value { name: "x:0" } }
               outputs { key: "classes" value { name: "tiled:0" } }
               outputs { key: "scores" value { name: "p:0" } }
             } }
           }"#,
    );
    assert_eq!(names(&analysis, &analysis.interface().outputs), ["p:0", "tiled:0"]);
}

#[test]
fn labels_and_the_learning_rate_are_set_apart() {
    let analysis = training("handwritten_updates");
    let others = &analysis.interface().training_inputs;
    assert_eq!(names(&analysis, others), ["Placeholder_1:0", "Placeholder_2:0"]);
    assert_eq!([&others[0].reason, &others[1].reason], ["feeds the loss", "feeds the optimizer"]);
}

#[test]
fn a_switch_whose_default_means_training_must_be_fed() {
    let analysis = training("dataset_with_defaults");
    let switch = analysis.interface().inputs.last().unwrap();
    assert_eq!((switch.is_main, &*switch.reason), (true, "training switch: feed false for inference; true by default"));
}

#[test]
fn each_part_of_a_training_graph_has_its_role() {
    let analysis = training("handwritten_softmax");
    let role = |name| analysis.roles().of(analysis.model().main().find(name).unwrap().key());
    for (name, expected) in [
        ("Softmax", Role::Model),
        ("Variable", Role::Model),
        ("Log", Role::Loss),
        ("Equal", Role::Metric),
        ("gradients/grad_ys_0", Role::Gradient),
        ("Variable/Momentum", Role::Optimizer),
        ("truncated_normal", Role::Initializer),
        ("save/RestoreV2", Role::Saver),
    ] {
        assert_eq!(role(name), expected, "{name}");
    }
}

#[test]
fn a_frozen_function_names_what_is_behind_its_identity() {
    let analysis = testing::analysis(
        r#"node { name: "x" op: "Placeholder" }
           node { name: "model/dense/Relu" op: "Relu" input: "x" }
           node { name: "Identity" op: "Identity" input: "model/dense/Relu" }"#,
    );
    let output = &analysis.interface().outputs[0];
    assert_eq!(names(&analysis, [output]), ["Identity:0"]);
    assert_eq!(analysis.model().output(output.producer.unwrap()).name(), "model/dense/Relu:0");
}

#[test]
fn a_saved_models_saver_is_no_input() {
    let analysis = testing::open("tests/fixtures/checkpoints/keras2");
    assert!(analysis.model().main().find("saver_filename").is_some());
    assert_eq!(names(&analysis, &analysis.interface().training_inputs), [""; 0]);
    assert!(names(&analysis, &analysis.interface().inputs).iter().all(|name| name.starts_with("serving_default_")));
}

/// Quadratic work on any of these graphs would take minutes.
#[test]
fn a_node_may_have_very_many_inputs_or_consumers() {
    const COUNT: usize = 30_000;
    let node =
        |name: &str, op: &str, inputs: &[String]| format!("node {{ name: '{name}' op: '{op}' input: {inputs:?} }}");
    let outputs = |rest: String| {
        let start = "node { name: 'x' op: 'Placeholder' } node { name: 'w' op: 'Const' } node { name: 'k' op: 'Const' }
                     node { name: 'n0' op: 'MatMul' input: ['x', 'w'] }";
        let analysis = testing::analysis(&(start.to_owned() + &rest));
        names(&analysis, analysis.interface().outputs.iter().filter(|end| end.is_main))
    };
    let all: Vec<_> = (0..=COUNT).map(|index| format!("n{index}")).collect();
    let chain: String = all.windows(2).map(|pair| node(&pair[1], "AddV2", &[pair[0].clone(), "k".into()])).collect();
    assert_eq!(outputs(chain + &node("y", "Softmax", &all[COUNT..])), ["y:0"]);
    let fan: String = all[1..].iter().map(|name| node(name, "Sigmoid", &all[..1])).collect();
    assert_eq!(outputs(fan + &node("y", "Pack", &all[1..])), ["y:0"]);
    let batch = |name: &String| {
        node(name, "IteratorGetNext", &[]) + &node(&format!("{name}/output"), "Relu", std::slice::from_ref(name))
    };
    let piped = testing::analysis(&all.iter().map(batch).collect::<String>());
    assert_eq!(piped.interface().inputs.len(), all.len());
}
