//! What a model's files reveal of how to feed it, and who uses that. `scripts/fixtures/feeding_models.py` wrote the
//! models, which give the mean of each colour.

use serde_json::{Value, json};

use crate::{Scratch, json, refusal, tftui};

fn model(name: &str) -> String {
    format!("tests/fixtures/feeding/{name}")
}

fn facts(model: &str, topic: &str) -> Vec<Value> {
    json(&["io", model])["guide"]
        .as_array()
        .expect("a list")
        .iter()
        .filter(|it| it["topic"] == topic)
        .cloned()
        .collect()
}

/// The outputs for an image whose red, green and blue are 200, 110 and 20 all over.
fn on_orange(model: &str, flags: &[&str]) -> (Vec<f64>, String) {
    let scratch = Scratch::default();
    let file = scratch.path("orange.png");
    image::RgbImage::from_pixel(8, 8, image::Rgb([200, 110, 20])).save(&file).expect("a picture");
    let words = [&["run", model, "--input", &file], flags].concat();
    let output = &json(&words)["outputs"][0];
    let (scale, zero) = (&output["quantization"]["scales"][0], &output["quantization"]["zero_points"][0]);
    let real = |stored: f64| (stored - zero.as_f64().unwrap_or(0.0)) * scale.as_f64().unwrap_or(1.0);
    let values = output["values"].as_array().expect("values").iter().filter_map(Value::as_f64);
    (values.map(real).collect(), tftui(&words).stdout)
}

#[track_caller]
fn assert_near(values: &[f64], expected: [f64; 3], slack: f64) {
    assert!(
        values.len() == 3 && values.iter().zip(expected).all(|(it, wanted)| (it - wanted).abs() < slack),
        "{values:?}"
    );
}

#[test]
fn metadata_gives_the_normalisation_and_the_labels() {
    for (name, slack) in [("float.tflite", 1e-5), ("int8.tflite", 0.03)] {
        let pixels = &facts(&model(name), "pixels")[0];
        assert_eq!(pixels["value"], json!({"mean": [100.0, 110.0, 120.0], "std": [50.0]}));
        assert_eq!(pixels["source"], "the TFLite metadata");
        let (means, text) = on_orange(&model(name), &[]);
        assert_near(&means, [2.0, 0.0, -2.0], slack);
        assert!(text.lines().any(|line| line.contains("class 0") && line.ends_with("red")), "{text}");
    }
    assert_near(&on_orange(&model("float.tflite"), &["--image-range", "0..255"]).0, [200.0, 110.0, 20.0], 1e-3);
    assert_eq!(facts(&model("int8.tflite"), "quantisation").len(), 2);
}

#[test]
fn the_first_ops_give_the_range_and_the_colours() {
    for name in ["caffe.pb", "rescaling.keras", "rescaling"] {
        assert_eq!(facts(&model(name), "pixels")[0]["text"], "0 to 255", "{name}");
        assert_eq!(facts(&model(name), "colours")[0]["text"], "RGB", "{name}");
    }
    let (centred, _) = on_orange(&model("caffe.pb"), &["--outputs", "Mean"]);
    assert_near(&centred, [20.0 - 103.939, 110.0 - 116.779, 200.0 - 123.68], 1e-3);
    let steps = "the model decodes an image file to RGB, then resizes to 8 high and 6 wide, then divides by 255";
    assert_eq!(facts(&model("strings"), "built in")[0]["text"], steps);
}

#[test]
fn a_model_that_shows_nothing_gets_no_guess() {
    assert_eq!(json(&["io", "assets/sample"])["guide"], json!([]));
    assert_eq!(json(&["files", "assets/sample"]), json!([]));
}

#[test]
fn the_features_of_an_example_are_listed_and_used() {
    let strings = model("strings");
    let features: Vec<_> = facts(&strings, "tf.Example").iter().map(|fact| fact["text"].clone()).collect();
    assert_eq!(features, ["count: int64 [], by default 7", "size: float32 [2], required", "tags: string, any number"]);
    let run = |input| ["run", &strings, "--signature", "parse", "--outputs", "scores", "--input", input];
    let answer = json(&run(r#"[{"size": [2, 3], "cuont": 1}]"#));
    assert_eq!(answer["outputs"][0]["values"], json!([14.0, 21.0]));
    assert_eq!(answer["inputs"][0]["notes"], json!(["the model does not read cuont"]));
    assert!(refusal(&run(r#"[{"count": 1}]"#)).contains("lacks the feature size"));
    assert_eq!(json(&run("random"))["outputs"][0]["values"], json!([3.5, 3.5]));
}

#[test]
fn constants_name_the_classes() {
    let names = |name| facts(&model(name), "labels").iter().map(|it| it["value"]["names"].clone()).collect::<Vec<_>>();
    assert_eq!(names("caffe.pb"), [json!(["blue", "green", "red"])]);
    assert_eq!(names("strings"), [json!(["wide", "tall"])]);
}

#[test]
fn a_file_beside_the_model_is_used_only_if_it_fits_and_no_other_does() {
    let scratch = Scratch::default();
    let model = scratch.file("m.keras", std::fs::read(model("rescaling.keras")).unwrap());
    scratch.file("labels.txt", "a\nb");
    assert!(tftui(&["io", &model]).stderr.contains("it has 2 labels, and the outputs have 3 scores"));
    scratch.file("Classes.CSV", "id;name\r\n2;z\r\n0;x\r\n1;y\r\n");
    assert_eq!(facts(&model, "labels")[0]["value"]["names"], json!(["x", "y", "z"]));
    let exported = scratch.file("js/m.keras", std::fs::read(&model).unwrap());
    scratch.file("js/metadata.json", r#"{"modelName": "m", "labels": ["p", "q", "r"]}"#);
    assert_eq!(facts(&exported, "labels")[0]["value"]["names"], json!(["p", "q", "r"]));
    scratch.file("labels.txt", "a\nb\nc");
    assert!(facts(&model, "labels").is_empty());
    assert!(tftui(&["io", &model]).stderr.contains("Classes.CSV and labels.txt both fit"));
}

#[test]
fn files_are_listed_and_printed() {
    let lite = model("float.tflite");
    assert_eq!(
        json(&["files", &lite]),
        json!([{"name": "colours.txt", "bytes": 15, "purpose": "labels", "place": "packed"}])
    );
    assert_eq!(tftui(&["files", &lite, "colours.txt"]).stdout, "red\ngreen\nblue\n");
    assert!(refusal(&["files", &lite, "colors.txt"]).contains("colours.txt"));
}

#[test]
#[cfg(unix)]
fn a_link_out_of_the_model_is_none_of_its_files() {
    let scratch = Scratch::default();
    scratch.file("m/saved_model.pb", std::fs::read(model("strings/saved_model.pb")).unwrap());
    scratch.file("m/assets/words.txt", "a");
    for link in ["m/assets/other.txt", "m/labels.txt"] {
        std::os::unix::fs::symlink(scratch.file("elsewhere/notes", "private"), scratch.path(link)).unwrap();
    }
    let files = json(&["files", &scratch.path("m")]);
    assert_eq!(files, json!([{"name": "assets/words.txt", "bytes": 1, "purpose": "asset", "place": "assets"}]));
    assert_eq!(tftui(&["files", &scratch.path("m"), "words.txt"]).stdout, "a");
}

#[test]
fn a_script_prepares_its_input_and_names_the_class() {
    let script = |name, flags: &[&str]| tftui(&[&["snippet", &model(name), "--for", "python"], flags].concat()).stdout;
    let lite = script("float.tflite", &[]);
    assert!(lite.contains("((np.full([1, 8, 8, 3], 128.0) - [100, 110, 120]) / 50).astype(np.float32)"), "{lite}");
    assert!(lite.contains(r#"packed.read("colours.txt")"#), "{lite}");
    let parsing = script("strings", &["--signature", "parse"]);
    assert!(parsing.contains(r#""size": {"float_list": {"value": [0.5] * 2}},"#), "{parsing}");
}
