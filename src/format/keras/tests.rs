use serde_json::{Value, json};

use crate::analysis::Analysis;
use crate::analysis::shapes::{GivenShapes, Shapes};
use crate::model::{Model, NodeId, Output, OutputRef, Weight, WeightKind};
use crate::testing;

fn fixture(file: &str) -> Analysis {
    let path = format!("tests/fixtures/keras/{file}");
    testing::open(&if testing::path(&path).exists() { path } else { path + ".gz" })
}

/// Each model from Keras 2 and 3, in both containers.
fn for_each_file(models: &[&str], check: impl Fn(&str, &Model, &Value)) {
    // Keras 3 leaves the steps of the EinsumDense open, where Keras 2 knows that they are those of its input.
    let expected = testing::json("tests/fixtures/keras/expected.json").to_string().replace("[-1,-1,2,3]", "[-1,7,2,3]");
    let expected: Value = serde_json::from_str(&expected).unwrap();
    for name in models.iter().flat_map(|model| [format!("{model}2"), format!("{model}3")]) {
        for file in [format!("{name}.h5"), format!("{name}.keras")] {
            check(&file, fixture(&file).model(), &expected[&name]);
        }
    }
}

fn shapes(model: &Model) -> Shapes {
    Shapes::infer(model, &GivenShapes::new())
}

fn described(output: Output<'_>, shapes: &Shapes) -> Value {
    json!([output.dtype(), shapes.of(output.key())])
}

fn sum(weight: &Weight) -> f64 {
    weight.tensor.values().unwrap().iter().filter_map(|element| element.real()).sum()
}

fn parameters(model: &Model) -> impl Iterator<Item = &Weight> {
    model.weights.iter().filter(|weight| weight.kind == WeightKind::Parameter)
}

fn from_config(config: &Value) -> crate::error::Result<Model> {
    super::read_config(config.to_string().into(), super::Origin::new(super::Format::Keras, "test".into()))
}

#[test]
fn every_tensor_has_the_dtype_and_shape_that_keras_gives_it() {
    for_each_file(&["branching", "zoo", "operations"], |file, model, want| {
        let (mut wrong, shapes) = (Vec::new(), shapes(model));
        for (layer, want) in want["tensors"].as_object().unwrap() {
            let got: Value =
                model.main().find(layer).unwrap().outputs().map(|output| described(output, &shapes)).collect();
            wrong.extend((got != *want).then(|| format!("{layer}: {got}, not {want}")));
        }
        assert_eq!(wrong, [""; 0], "{file}");
        let all = |ends: &[OutputRef]| ends.iter().map(|&at| described(model.output(at), &shapes)).collect::<Value>();
        let ends = model.ends.as_ref().unwrap();
        assert_eq!((&all(&ends.inputs), &all(&ends.outputs)), (&want["inputs"], &want["outputs"]), "{file}");
    });
}

#[test]
fn every_weight_is_under_its_own_layer() {
    for_each_file(&["branching", "zoo", "with_lambda"], |file, model, want| {
        assert_eq!(parameters(model).map(|weight| weight.tensor.count()).sum::<u64>(), want["parameters"], "{file}");
        for want in want["weights"].as_array().unwrap() {
            let [layer, role] = [0, 1].map(|at| want[at].as_str().unwrap());
            let is_it = |weight: &Weight| {
                let is_named = weight.name.starts_with(&format!("{layer}/")) && weight.name.ends_with(role);
                is_named && json!(weight.tensor.dims) == want[2] && sum(weight) == want[3]
            };
            assert!(parameters(model).any(is_it), "{file}: {want}");
        }
    });
}

#[test]
fn each_call_of_a_shared_layer_is_wired_on_its_own() {
    for_each_file(&["branching"], |file, model, _| {
        let lineage = |start: Output<'_>| {
            let tensors = std::iter::successors(Some(start), |tensor| tensor.node.input(0));
            tensors.map(|tensor| tensor.name().replace(['@', '1', '2', ':', '_'], "")).collect::<Vec<_>>().join(" ")
        };
        let joined: Vec<_> = model.main().find("join").unwrap().inputs().flatten().collect();
        assert_eq!([lineage(joined[0]), lineage(joined[1])], ["tower dense left", "tower dense dense right"], "{file}");
        let signature = &model.signatures[0];
        let inputs: Vec<_> = signature.inputs.iter().map(|input| [&*input.key, &input.name]).collect();
        assert_eq!(inputs, [["a", "right"], ["b", "left"]], "{file}");
        assert_eq!((&*signature.outputs[0].key, signature.outputs[0].output), ("embedding", Some(joined[1].key())));
        let tower = model.callees(joined[0].node)[0].graph.unwrap();
        let norm = tower.find("norm").unwrap();
        assert_eq!(norm.input_names(), ["input", "beta", "moving_mean", "moving_variance"], "{file}");
        assert!(model.weights.iter().any(|weight| weight.kind == WeightKind::Optimizer), "{file}");
    });
}

#[test]
fn a_lambda_carries_code_and_the_layers_after_it_still_have_shapes() {
    for_each_file(&["with_lambda"], |file, model, want| {
        let with_code: Vec<_> =
            model.main().nodes().filter(|node| node.carries_code()).map(|node| node.name()).collect();
        assert_eq!(with_code, ["double"], "{file}");
        assert_eq!(described(model.main().find("double").unwrap().output(0), &shapes(model)), json!([null, null]));
        assert_eq!(
            described(model.output(model.ends.as_ref().unwrap().outputs[0]), &shapes(model)),
            want["outputs"][0],
            "{file}"
        );
    });
}

#[test]
fn files_with_no_wiring_have_all_their_parameters() {
    let expected = testing::json("tests/fixtures/keras/expected.json");
    for (file, model, one) in [
        ("branching2_weights.h5", "branching2", "tower/deep_dense/kernel"),
        ("branching3.weights.h5", "branching3", "tower/deep/deep_dense/kernel"),
        ("deflated3.keras", "branching3", "tower/deep/deep_dense/kernel"),
        ("subclassed3.keras", "subclassed3", "encoder/0"),
    ] {
        let analysis = fixture(file);
        assert_eq!(analysis.parameters().count, expected[model]["parameters"], "{file}");
        assert!(analysis.model().main().find(one).is_some_and(|node| node.weight().is_some()), "{file}");
    }
    assert_eq!(fixture("subclassed2.keras").parameters().count, expected["subclassed2"]["parameters"]);
}

#[test]
fn keras_1_has_other_names() {
    let analysis = fixture("sequential1.h5");
    let graph = analysis.model().main();
    let shapes: Value = graph.listed_nodes().map(|node| json!(analysis.shapes().of(node.output(0).key()))).collect();
    assert_eq!(shapes, json!([[-1, 1, 6, 6], [-1, 2, 4, 4], [-1, 32], [-1, 3]]));
    assert_eq!(graph.find("dense_1").unwrap().input_names(), ["input", "W", "b"]);
}

#[test]
fn other_hdf5_layouts_hold_the_same_numbers() {
    for (file, count) in [("layouts_earliest.h5", 15), ("layouts_latest.h5", 14)] {
        let analysis = fixture(file);
        assert_eq!(analysis.model().weights.len(), count);
        for weight in &analysis.model().weights {
            let values = weight.tensor.values().unwrap();
            assert!(values.iter().map(|element| element.real()).eq((0..35).map(|at| Some(f64::from(at)))), "{file}");
        }
    }
}

#[test]
fn every_chunk_index_leads_to_the_right_values() {
    const FILE: &str = "tests/fixtures/pieces/chunk_indexes.h5.gz";
    let analysis = testing::open(FILE);
    assert_eq!(analysis.model().weights.len(), 16);
    for Weight { name, tensor, .. } in &analysis.model().weights {
        match tensor.values() {
            Ok(values) => assert!(values.iter().zip(0..).all(|(it, at)| it.integer() == Some(at % 251)), "{name}"),
            Err(error) => assert_eq!((&**name, &*error.cause), ("unwritten", "some of its values were never written")),
        }
    }
    testing::survives_damage(FILE);
}

#[test]
fn models_shared_within_shared_models_cannot_take_for_ever() {
    let mut model = json!({"class_name": "Dense", "config": {"units": 1}});
    for _ in 0..30 {
        model["name"] = "inner".into();
        model["inbound_nodes"] = json!([[["x", 0, 0]], [["inner", 1, 0]], [["inner", 2, 0]]]);
        let layers = json!([{"class_name": "InputLayer", "name": "x"}, model]);
        let config = json!({"layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [["inner", 3, 0]]});
        model = json!({"class_name": "Functional", "config": config});
    }
    let model = from_config(&model).unwrap();
    let calls = shapes(&model).multiply_adds(model.main().find("inner").unwrap().key()).unwrap();
    assert_eq!((model.functions().len(), calls.uncounted), (29, u32::MAX));
}

#[test]
fn damage_gives_a_model_or_an_error() {
    for file in ["sequential1.h5", "layouts_earliest.h5", "layouts_latest.h5", "with_lambda3.keras"] {
        testing::survives_damage(&fixture(file).model().origin.path.to_string_lossy());
    }
}

#[test]
fn a_custom_layer_does_not_get_the_rule_of_a_stock_one_with_its_name() {
    let shape_after = |layer: Value| {
        let input = json!({"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 5, 8]}});
        let model = from_config(&json!({"class_name": "Sequential", "config": {"layers": [input, layer]}})).unwrap();
        shapes(&model).of(model.main().node(NodeId::new(1)).output(0).key()).to_string()
    };
    assert_eq!(shape_after(json!({"class_name": "Flatten", "module": "keras.layers"})), "[?, 40]");
    assert_eq!(shape_after(json!({"class_name": "Flatten", "module": null})), "?");
    assert_eq!(shape_after(json!({"class_name": "Custom>Flatten"})), "?");
    assert_eq!(shape_after(json!({"class_name": "Attention", "config": {"step_dim": 5}})), "?");
    assert_eq!(shape_after(json!({"class_name": "MultiHeadAttention", "config": {"head_num": 2}})), "?");
}

/// See `scripts/shapes/record_keras.py`.
#[test]
fn shapes_and_multiply_adds_are_those_of_a_run_in_keras() {
    let packed = std::fs::File::open(testing::path("tests/fixtures/shapes/keras.json.gz")).unwrap();
    let records: Vec<Value> =
        serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(packed))).unwrap();
    assert!(records.len() > 250);
    let shape = |tensor: &Value| crate::format::settings::shape(&tensor[1]).unwrap();
    for record in &records {
        let name = record["name"].as_str().unwrap();
        let fed = record["fed"].as_array().unwrap().iter().map(|fed| fed.as_str().unwrap().parse().unwrap());
        let [open, sized] = [Vec::new(), fed.collect()]
            .map(|given| Analysis::with_input_shapes(from_config(&record["config"]).unwrap(), &given).unwrap());
        let outputs = &open.model().ends.as_ref().unwrap().outputs;
        assert_eq!(outputs.len(), record["ran"].as_array().unwrap().len(), "{name}");
        for (index, &output) in outputs.iter().enumerate() {
            let (ours, built, ran) =
                (open.shapes().of(output), shape(&record["built"][index]), shape(&record["ran"][index]));
            // Keras 3 builds some shapes that its own runs contradict.
            assert!(
                ran.refines(&ours) && (ours.refines(&built) || !ran.refines(&built)),
                "{name}: {ours}, built as {built}"
            );
            assert_eq!(sized.shapes().of(output), ran, "{name}");
            let dtype = if name.contains("true_division") { &Value::Null } else { &record["ran"][index][0] };
            assert_eq!(&json!(open.model().output(output).dtype()), dtype, "{name}");
        }
        assert_eq!(sized.input_shape_warnings(), [""; 0], "{name}");
        let counted = sized.inference_multiply_adds();
        assert!(record["multiply_adds"].as_u64().is_none_or(|count| counted.fixed == count), "{name}: {counted:?}");
        assert_eq!((counted.uncounted, counted.in_loop), (0, false), "{name}");
    }
}

fn sequential(class: &str, layer: &Value) -> Model {
    let input = json!({"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 6, 6, 2], "dtype": "float32"}});
    from_config(&json!({"class_name": class, "config": {"layers": [input, layer]}})).unwrap()
}

#[test]
fn settings_stay_whole() {
    let settings = json!({"scale": 1.0 / 255.0, "policy": {"class_name": "Mine", "config": {"sizes": [[1, null]]}}});
    let model = sequential("Sequential", &json!({"class_name": "Rescaling", "config": settings}));
    assert_eq!(*model.main().node(NodeId::new(1)).settings().unwrap().values, settings);
}

#[test]
fn a_subclass_of_sequential_is_a_chain_and_a_mere_list_of_layers_is_not() {
    let flatten = json!({"class_name": "Flatten", "config": {}});
    let model = sequential("Mine", &flatten);
    assert_eq!(shapes(&model).of(model.ends.as_ref().unwrap().outputs[0]).to_string(), "[?, 72]");
    assert!(from_config(&json!({"class_name": "Ensemble", "config": {"layers": [flatten]}})).unwrap().ends.is_none());
}

#[test]
fn an_op_layer_follows_the_rule_of_its_op() {
    let attr = json!({"T": {"type": "DT_FLOAT"}, "padding": {"s": "VkFMSUQ="}, "strides": {"list": {"i": ["1", "2", "2", "1"]}}});
    let settings =
        json!({"node_def": {"op": "Conv2D", "attr": attr}, "constants": {"1": vec![vec![[[0.5; 5]; 2]; 3]; 3]}});
    let model = sequential("Sequential", &json!({"class_name": "TensorFlowOpLayer", "config": settings}));
    let (node, shapes) = (model.main().node(NodeId::new(1)), shapes(&model));
    assert_eq!(described(node.output(0), &shapes), json!(["float32", [-1, 2, 2, 5]]));
    assert_eq!(shapes.multiply_adds(node.key()).unwrap().per_example, 2 * 2 * 5 * 3 * 3 * 2);
}

#[test]
fn sizes_may_be_written_as_floats_or_as_text() {
    let layers = json!([
        {"class_name": "InputLayer", "name": "x", "config": {"batch_input_shape": [null, 6.0, "6", 2]}},
        {"class_name": "Concatenate", "name": "tall", "config": {"axis": 1.0},
            "inbound_nodes": [[["x", 0.0, 0.0], ["x", 0, 0]]]},
        {"class_name": "Dense", "name": "y", "config": {"units": "8"}, "inbound_nodes": [[["tall", 0, 0]]]},
    ]);
    let config = json!({"layers": layers, "input_layers": [["x", 0, 0]], "output_layers": [["y", 0, 0]]});
    let model = from_config(&json!({"class_name": "Functional", "config": config})).unwrap();
    assert_eq!(shapes(&model).of(model.ends.as_ref().unwrap().outputs[0]).to_string(), "[?, 12, 6, 8]");
}
