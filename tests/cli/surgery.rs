use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Scratch, command, finish, json, refusal, tftui};

const SAMPLE: &str = "assets/sample/shapes.ckpt-300";
const CHAIN: &str = r#"
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
    node { name: "a,b" op: "Relu" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "same" op: "Identity" input: "a,b" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "y" op: "Softmax" input: "same" attr { key: "T" value { type: DT_FLOAT } } }"#;

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().expect("a list").iter().map(|row| row[key].as_str().expect("a string").to_owned()).collect()
}

fn listing(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).expect("a folder").flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// Returns the prefix of a copy of the sample.
fn copy_sample(scratch: &Scratch) -> String {
    for ending in ["meta", "index", "data-00000-of-00001"] {
        let content = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("{SAMPLE}.{ending}")));
        scratch.file(&format!("m.{ending}"), content.expect("the sample"));
    }
    scratch.path("m")
}

#[test]
fn freeze_says_which_outputs_it_took_and_keeps_the_values() {
    let scratch = Scratch::default();
    for file in ["frozen.pb", "frozen.pbtxt"].map(|name| scratch.path(name)) {
        let run = tftui(&["freeze", SAMPLE, "-o", &file]);
        assert!(run.status == 0 && run.stderr.contains("using the detected outputs"), "{}", run.stderr);
        let weights = json(&["weights", &file]);
        assert_eq!(weights.as_array().unwrap().len(), json(&["weights", SAMPLE]).as_array().unwrap().len());
        for name in column(&weights, "name") {
            assert_eq!(json(&["tensor", &file, &name])["values"], json(&["tensor", SAMPLE, &name])["values"]);
        }
    }
    assert!(fs::read_to_string(scratch.path("frozen.pbtxt")).unwrap().starts_with("node {"));
}

#[test]
fn a_signature_is_inlined_and_named_by_its_keys() {
    let (scratch, model) = (Scratch::default(), "tests/fixtures/checkpoints/keras2");
    let file = scratch.path("frozen.pb");
    let report = json(&["freeze", model, "-o", &file]);
    let signature = &json(&["io", model])["signatures"]["serving_default"];
    for side in ["inputs", "outputs"] {
        let keys: Vec<_> = signature[side].as_object().unwrap().keys().map(|key| format!("{key}:0")).collect();
        assert_eq!(column(&report[side], "name"), keys);
    }
    assert!(column(&json(&["nodes", &file]), "op").iter().all(|op| !op.contains("Call") && !op.contains("Var")));
    assert!(refusal(&["freeze", model, "--signature", "serving", "-o", &file, "--force"]).contains("serving_default"));
}

#[test]
fn prune_says_what_went_and_extract_cuts() {
    let scratch = Scratch::default();
    let (model, file) = (scratch.file("m.pbtxt", CHAIN), scratch.path("out.pb"));
    assert_eq!(json(&["prune", &model, "-o", &file])["removed"], json!(["same"]));
    let report =
        json(&["extract", &model, "--inputs", "a,b", "--outputs", "same,y", "--rename", "y=p", "-o", &file, "--force"]);
    assert_eq!((&report["inputs"][0]["name"], &report["inputs"][0]["dtype"]), (&json!("a,b:0"), &json!("float32")));
    assert_eq!(column(&json(&["nodes", &file]), "name"), ["a,b", "same", "p"]);
}

#[test]
fn the_graph_comes_back_out_of_a_tensorboard_folder() {
    let scratch = Scratch::default();
    let (logs, direct, back) = (scratch.path("logs/run"), scratch.path("direct.pb"), scratch.path("back.pb"));
    assert!(json(&["tensorboard", SAMPLE, "--logdir", &logs])["path"].as_str().unwrap().contains("tfevents"));
    assert!(refusal(&["tensorboard", SAMPLE, "--logdir", &logs]).contains("--force"));
    json(&["convert", SAMPLE, "-o", &direct]);
    json(&["convert", &logs, "-o", &back]);
    assert_eq!(fs::read(direct).unwrap(), fs::read(back).unwrap());
}

#[test]
fn a_format_without_a_graph_is_told_what_works() {
    let file = Scratch::default().path("out.pb");
    let stderr = refusal(&["prune", "tests/fixtures/checkpoints/size-limited/model.index", "-o", &file]);
    assert!(stderr.contains("no graph") && stderr.contains("weights"), "{stderr}");
}

#[test]
fn no_input_is_ever_the_output() {
    let scratch = Scratch::default();
    let model = copy_sample(&scratch);
    scratch.file("checkpoint", "model_checkpoint_path: \"m\"");
    fs::hard_link(scratch.path("m.index"), scratch.path("hard.pb")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("m.data-00000-of-00001", scratch.path("soft.pb")).unwrap();
    for name in listing(&scratch.path("")) {
        let stderr = refusal(&["freeze", &scratch.path(""), "-o", &scratch.path(&name), "--force"]);
        assert!(stderr.contains("a file of the model"), "{name}: {stderr}");
    }
    let meta = format!("{model}.meta");
    let piped = finish(command(&["convert", "-", "-o", &meta, "--force"]).stdin(fs::File::open(&meta).unwrap()));
    assert!(piped.stderr.contains("a file of the model"), "{}", piped.stderr);
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_nothing_else() {
    let scratch = Scratch::default();
    let (model, file) = (copy_sample(&scratch), scratch.file("out.pb", "old"));
    let before = listing(&scratch.path(""));
    assert!(refusal(&["freeze", &model, "-o", &file]).contains("--force"));

    // A limit on the size of files acts as a full disk, whether or not its signal is ignored.
    #[cfg(unix)]
    for prelude in ["", "trap '' XFSZ;"] {
        let script = format!("{prelude} ulimit -c 0; ulimit -f 4; exec \"$@\"");
        let args = ["-c", &script, "sh", env!("CARGO_BIN_EXE_tftui"), "freeze", &model, "-o", &file, "--force"];
        assert_eq!(std::process::Command::new("sh").args(args).output().unwrap().status.code(), Some(2));
    }

    let shard = scratch.path("m.data-00000-of-00001");
    fs::write(&shard, vec![0; fs::read(&shard).unwrap().len()]).unwrap();
    assert!(refusal(&["freeze", &model, "-o", &file, "--force"]).contains("checksum"));
    assert_eq!((fs::read_to_string(&file).unwrap(), listing(&scratch.path(""))), ("old".to_owned(), before));
}

#[test]
fn default_attributes_are_stripped_in_functions_too() {
    let product = |list: &str| {
        format!(
            r#"{list} {{ name: "y" op: "MatMul" input: "x" input: "x" attr {{ key: "T" value {{ type: DT_FLOAT }} }}
               attr {{ key: "grad_a" value {{ b: false }} }} attr {{ key: "transpose_b" value {{ b: true }} }} }}"#
        )
    };
    let input = r#"node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }"#;
    let signature = r#"signature { name: "f" input_arg { name: "x" type: DT_FLOAT } }"#;
    let graph = format!("{input} {} library {{ function {{ {signature} {} }} }}", product("node"), product("node_def"));
    let scratch = Scratch::default();
    let (model, file) = (scratch.file("m.pbtxt", graph), scratch.path("out.pbtxt"));
    assert_eq!(json(&["convert", &model, "--strip-defaults", "-o", &file])["stripped_attributes"], 2);
    let text = fs::read_to_string(&file).unwrap();
    assert_eq!([text.matches("grad_a").count(), text.matches("transpose_b").count()], [0, 2]);
    assert_eq!(tftui(&["diff", &model, &file]).status, 0);
}

#[test]
fn an_optimised_graph_has_its_new_shape_and_gives_the_same() {
    let scratch = Scratch::default();
    let file = scratch.path("f.pb");
    let report = json(&["freeze", SAMPLE, "--optimize", "--input-shape", "image=2,16,16,1", "-o", &file]);
    assert_eq!(report["verified"]["outputs"], 1);
    let ends = json(&["io", &file]);
    assert_eq!(column(&ends["inputs"], "name"), ["image:0"]);
    assert_eq!([&ends["inputs"][0]["shape"], &ends["outputs"][0]["shape"]], [&json!([2, 16, 16, 1]), &json!([2, 4])]);
    assert_eq!(tftui(&["diff", SAMPLE, &file, "--run"]).status, 0);

    let refused = scratch.path("g.pb");
    assert!(refusal(&["freeze", SAMPLE, "--input-shape", "image=1,32,32,1", "-o", &refused]).contains("prevents"));
    assert!(!Path::new(&refused).exists());
}

#[test]
fn a_table_is_frozen_with_the_contents_of_its_asset() {
    let scratch = Scratch::default();
    let text = "attr { key: 'dtype' value { type: DT_STRING } }";
    let graph = format!(
        "node {{ name: 'x' op: 'Placeholder' {text} }}
        node {{ name: 'path' op: 'Const' {text}
            attr {{ key: 'value' value {{ tensor {{ dtype: DT_STRING string_val: '/trained/words.txt' }} }} }} }}
        node {{ name: 'none' op: 'Const' attr {{ key: 'dtype' value {{ type: DT_INT64 }} }}
            attr {{ key: 'value' value {{ tensor {{ dtype: DT_INT64 int64_val: -1 }} }} }} }}
        node {{ name: 'table' op: 'HashTableV2' attr {{ key: 'key_dtype' value {{ type: DT_STRING }} }}
            attr {{ key: 'value_dtype' value {{ type: DT_INT64 }} }} }}
        node {{ name: 'fill' op: 'InitializeTableFromTextFileV2' input: ['table', 'path']
            attr {{ key: 'key_index' value {{ i: -2 }} }} attr {{ key: 'value_index' value {{ i: -1 }} }} }}
        node {{ name: 'y' op: 'LookupTableFindV2' input: ['table', 'x', 'none']
            attr {{ key: 'Tin' value {{ type: DT_STRING }} }} attr {{ key: 'Tout' value {{ type: DT_INT64 }} }} }}"
    );
    let (model, frozen) = (scratch.file("model/graph.pbtxt", graph), scratch.path("frozen.pb"));
    assert!(refusal(&["freeze", &model, "--outputs", "y", "-o", &frozen]).contains("words.txt"));
    scratch.file("model/assets/words.txt", "cat\ndog\n");
    json(&["freeze", &model, "--outputs", "y", "-o", &frozen]);
    let run = json(&["run", &frozen, "--outputs", "y", "--input", r#"x=["dog", "eel", "cat"]"#]);
    assert_eq!(run["outputs"][0]["values"], json!([1, -1, 0]));
}
