//! `resave`, what `check` says of missing keys, moving averages, and `weights -o`.

use std::fs;
use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};

use super::{Scratch, json, refusal, tftui};

const FIXTURES: &str = "tests/fixtures/checkpoints";
const AVERAGES: &str = "tests/fixtures/checkpoints/averages/model";

/// What TensorFlow reads from each key of a fixture.
fn answers(folder: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("{FIXTURES}/{folder}/expected.json"));
    serde_json::from_slice::<Value>(&fs::read(file).expect("the answers")).expect("JSON")["keys"].take()
}

fn keys(model: &str) -> Vec<String> {
    let listed = json(&["weights", model, "--all"]);
    listed.as_array().expect("a list").iter().map(|row| row["name"].as_str().expect("a name").to_owned()).collect()
}

fn numbers(tensor: &Value) -> Vec<Value> {
    let narrowed = |value: &Value| value.as_f64().map_or(value.clone(), |number| json!(number as f32));
    tensor["values"].as_array().expect("values").iter().map(narrowed).collect()
}

#[track_caller]
fn assert_holds(model: &str, name: &str, expected: &Value) {
    let stored = json(&["tensor", model, name]);
    assert_eq!([&stored["dtype"], &stored["shape"]], [&expected["dtype"], &expected["shape"]], "{name}");
    assert_eq!(numbers(&stored), numbers(expected), "{name}");
}

#[test]
fn every_kind_of_checkpoint_keeps_its_values_under_a_new_scope() {
    for folder in ["v1-sharded", "v2-sharded"] {
        let scratch = Scratch::default();
        let result = scratch.path("new/model.ckpt");
        let report = json(&["resave", &format!("{FIXTURES}/{folder}/model"), "--rename", "=net/", "-o", &result]);
        let answers = answers(folder);
        answers
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_holds(&result, &format!("net/{key}"), value));
        assert_eq!(keys(&scratch.path("new/checkpoint")).len(), report["keys"]);
        assert_eq!(tftui(&["check", &result]).status, 0);
    }
}

#[test]
fn check_finds_renamed_keys_and_its_command_mends_them() {
    let (scratch, graph) = (Scratch::default(), format!("{AVERAGES}.meta"));
    let (old, mended) = (scratch.path("old"), scratch.path("mended"));
    json(&["resave", AVERAGES, "--rename", "=net/", "--rename", "w=net/weights", "-o", &old]);
    let checked = tftui(&["check", &graph, "--checkpoint", &old]);
    assert_eq!(checked.status, 1);
    for said in ["no key w; it has net/weights", "the scope net/ was lost", &format!("--match {graph} -o")] {
        assert!(checked.stdout.contains(said), "{}", checked.stdout);
    }
    assert_eq!(json(&["resave", &old, "--match", &graph, "-o", &mended])["warnings"], json!([]));
    assert_eq!(tftui(&["check", &graph, "--checkpoint", &mended]).status, 0);
    assert_holds(&mended, "w", &answers("averages")["w"]);

    let report = json(&["resave", &old, "--match", &graph, "--drop", "net/pace", "-o", &mended, "--force"]);
    assert!(report["warnings"][0].as_str().unwrap().contains("no key pace"), "{report}");
}

#[test]
fn averages_take_the_place_of_weights_only_when_asked() {
    let (scratch, answers) = (Scratch::default(), answers("averages"));
    let (slim, frozen) = (scratch.path("slim"), scratch.path("frozen.pb"));
    let kept = tftui(&["resave", AVERAGES, "--drop-optimizer", "-o", &slim]);
    assert!(kept.stderr.contains("--ema") && keys(&slim).iter().any(|key| key == "w/ExponentialMovingAverage"));
    json(&["resave", AVERAGES, "--drop-optimizer", "--ema", "-o", &slim, "--force"]);
    assert_eq!(keys(&slim), ["b", "global_step", "w"]);
    assert_holds(&slim, "w", &answers["w/ExponentialMovingAverage"]);

    assert!(tftui(&["freeze", AVERAGES, "--outputs", "y", "-o", &frozen]).stderr.contains("--ema"));
    assert_holds(&frozen, "w", &answers["w"]);
    json(&["freeze", AVERAGES, "--outputs", "y", "--ema", "-o", &frozen, "--force"]);
    assert_holds(&frozen, "b", &answers["b/ExponentialMovingAverage"]);
    for sides in [[AVERAGES, &frozen], [&frozen, AVERAGES]] {
        let compared = tftui(&["diff", sides[0], sides[1], "--weights"]).stdout;
        assert!(compared.contains("equals the average w/ExponentialMovingAverage"), "{compared}");
    }
    assert!(refusal(&["freeze", "assets/sample", "--ema", "-o", &frozen, "--force"]).contains("no moving averages"));
}

#[test]
fn an_object_keeps_its_python_name_under_its_new_key() {
    let (scratch, model) = (Scratch::default(), format!("{FIXTURES}/keras2/variables/variables"));
    let result = scratch.path("moved");
    let report = json(&["resave", &model, "--rename", "layer_with_weights-0/=body/first/", "-o", &result]);
    let renamed = &report["renamed"][0];
    let node = json(&["node", &result, renamed["new"].as_str().unwrap()]);
    assert!(node["name"].as_str().unwrap().starts_with("body/first/"));
    assert!(node["attrs"].to_string().contains("variable"), "{node}");
}

#[test]
fn mistakes_are_refused_and_nothing_is_written() {
    let scratch = Scratch::default();
    let result = scratch.path("new/m");
    for (flag, value, said) in [
        ("--rename", "ww=v", "no key is named ww"),
        ("--rename", "w=b", "would both be named b"),
        ("--rename", "net/=m/", "no key starts with net/"),
        ("--drop", "Adam", "no key matches Adam"),
        ("--drop", "*", "no key would be left"),
        ("--match", "tests/fixtures/shapes/missing.pb", "missing.pb"),
    ] {
        let stderr = refusal(&["resave", AVERAGES, flag, value, "-o", &result]);
        assert!(stderr.contains(said), "{stderr}");
    }
    assert!(refusal(&["resave", AVERAGES, "-o", &scratch.path("")]).contains("prefix"));
    assert!(refusal(&["resave", "tests/fixtures/quantized/blocks.tflite", "-o", &result]).contains("weights"));
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 0);
}

#[test]
fn a_checkpoint_is_never_written_over_its_source_nor_in_part() {
    let scratch = Scratch::default();
    let (source, result) = (scratch.path("a"), scratch.path("b"));
    json(&["resave", AVERAGES, "-o", &source]);
    assert!(refusal(&["resave", &source, "-o", &scratch.path("./a"), "--force"]).contains("being read"));
    json(&["resave", &source, "--drop", "w", "-o", &result]);
    assert!(refusal(&["resave", &source, "-o", &result]).contains("--force"));

    let (before, shard) = (keys(&result), scratch.path("a.data-00000-of-00001"));
    fs::write(&shard, vec![1; fs::read(&shard).unwrap().len()]).unwrap();
    for target in [&result, &scratch.path("new/c")] {
        assert!(refusal(&["resave", &source, "-o", target, "--force"]).contains("checksum"));
    }
    assert_eq!((keys(&result), tftui(&["check", &result]).status), (before, 0));
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 4);
}

#[test]
fn weights_are_saved_as_npz_and_as_safetensors() {
    let (scratch, answers) = (Scratch::default(), answers("averages"));
    let floats = numbers(&answers["w"]);
    let expected: Vec<u8> = floats.iter().flat_map(|value| (value.as_f64().unwrap() as f32).to_le_bytes()).collect();

    json(&["weights", AVERAGES, "-o", &scratch.path("w.npz")]);
    let mut archive = zip::ZipArchive::new(fs::File::open(scratch.path("w.npz")).unwrap()).unwrap();
    let mut array = Vec::new();
    archive.by_name("w.npy").unwrap().read_to_end(&mut array).unwrap();
    assert!(archive.len() == 2 && array.starts_with(b"\x93NUMPY") && array.ends_with(&expected));

    json(&["weights", AVERAGES, "--all", "-o", &scratch.path("w.SafeTensors")]);
    let file = fs::read(scratch.path("w.SafeTensors")).unwrap();
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let header: Value = serde_json::from_slice(header).unwrap();
    let offset = |end: usize| header["w"]["data_offsets"][end].as_u64().unwrap() as usize;
    assert_eq!((&header["w"]["dtype"], &header["w"]["shape"]), (&json!("F32"), &json!([3, 2])));
    assert_eq!((&data[offset(0)..offset(1)], &header["global_step"]["dtype"]), (&expected[..], &json!("I64")));
    assert!(refusal(&["weights", AVERAGES, "-o", &scratch.path("w.h5")]).contains(".npz"));
}

#[test]
fn a_graph_under_the_name_of_a_checkpoint_gets_a_warning() {
    let scratch = Scratch::default();
    assert!(tftui(&["freeze", "assets/sample", "-o", &scratch.path("model.ckpt")]).stderr.contains("tftui resave"));
}
