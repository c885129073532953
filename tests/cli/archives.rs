//! Models in archives, as they are downloaded.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Scratch, command, finish, json, refusal, tftui};

type Files = Vec<(String, Vec<u8>)>;

const SAMPLE: &str = "assets/sample/shapes.ckpt-300";

fn graph(name: &str) -> Vec<u8> {
    format!("node {{ name: '{name}' op: 'NoOp' }}").into()
}

/// The sample checkpoint, as a model zoo packs it on a Mac.
fn download() -> Files {
    let part = |end: &str| {
        let content = std::fs::read(format!("{}/{SAMPLE}{end}", env!("CARGO_MANIFEST_DIR"))).expect("the sample");
        (format!("zoo/v1/shapes.ckpt-300{end}"), content)
    };
    let others = ["README.md", "__MACOSX/zoo/v1/._other.index", "zoo/v1/._other.index"];
    [".meta", ".index", ".data-00000-of-00001"]
        .map(part)
        .into_iter()
        .chain(others.map(|it| (it.into(), "x".into())))
        .collect()
}

fn tarred(files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, &content[..]).expect("a member");
    }
    builder.into_inner().expect("an archive")
}

fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(content).and_then(|()| gzip.finish()).expect("room")
}

fn zipped(files: &Files) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).expect("a member");
        writer.write_all(content).expect("room");
    }
    writer.finish().expect("an archive").into_inner()
}

#[test]
fn a_download_answers_as_its_folder_does_and_leaves_nothing_behind() {
    let (scratch, files) = (Scratch::default(), download());
    let expected = json(&["weights", SAMPLE, "--stats"]);
    for (name, bytes) in [("m.tar.gz", gzipped(&tarred(&files))), ("m.tar", tarred(&files)), ("m", zipped(&files))] {
        let archive = scratch.file(name, bytes);
        assert_eq!(json(&["weights", &archive, "--stats"]), expected);
        assert_eq!(json(&["weights", &format!("{archive}/shapes.ckpt-300"), "--stats"]), expected);
        let piped =
            finish(command(&["weights", "-", "--stats", "--json"]).stdin(std::fs::File::open(archive).unwrap()));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&piped.stdout).unwrap(), expected);
    }
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 3);
}

#[test]
fn several_models_are_named_and_a_path_chooses_one() {
    let scratch = Scratch::default();
    let inner = zipped(&vec![("b.pbtxt".into(), graph("b"))]);
    let files = vec![("x/y/a.pbtxt".into(), graph("a")), ("z/y/in.task".into(), [&[0, 0], &inner[..]].concat())];
    let archive = scratch.file("m.zip", zipped(&files));
    assert!(refusal(&["nodes", &archive]).contains("holds 2 models: x/y/a.pbtxt, z/y/in.task/b.pbtxt"));
    assert_eq!(json(&["nodes", &format!("{archive}/z/y/in.task")])[0]["name"], "b");
    assert!(refusal(&["nodes", &format!("{archive}/x/y/a.pbtx")]).contains("a.pbtxt"));
}

#[test]
fn an_archive_in_a_folder_counts_only_if_no_model_lies_beside_it() {
    let scratch = Scratch::default();
    scratch.file("m.zip", zipped(&vec![("a.pbtxt".into(), graph("packed"))]));
    assert_eq!(json(&["nodes", &scratch.path("")])[0]["name"], "packed");
    scratch.file("a.pbtxt", graph("loose"));
    assert_eq!(json(&["nodes", &scratch.path("")])[0]["name"], "loose");
}

#[test]
fn a_cut_or_a_wrong_download_says_so() {
    let (scratch, files) = (Scratch::default(), download());
    for whole in [gzipped(&tarred(&files)), tarred(&files), zipped(&files)] {
        let said = refusal(&["io", &scratch.file("cut", &whole[..whole.len() / 2])]);
        assert!(said.contains("cut short") && said.contains("download it again"), "{said}");
    }
    let data = scratch.file("data.tar", tarred(&vec![("data/train.csv".into(), "1,2".into())]));
    assert!(refusal(&["io", &data]).contains("no model is in this archive, which holds train.csv"));
}

#[test]
fn the_archive_is_never_overwritten() {
    let scratch = Scratch::default();
    let archive = scratch.file("m.tar", tarred(&download()));
    assert!(refusal(&["freeze", &archive, "-o", &archive, "--force"]).contains("a file of the model"));
}

#[test]
fn a_snippet_unpacks_first_and_then_names_the_unpacked_files() {
    let scratch = Scratch::default();
    let archive = scratch.file("my model.tar", tarred(&download()));
    let script = tftui(&["snippet", &archive, "--for", "python"]).stdout;
    assert!(script.starts_with("import tarfile\n"), "{script}");
    assert!(script.contains(r#"extractall("my_model_unpacked", filter="data")"#), "{script}");
    assert!(script.contains("my_model_unpacked") && !script.contains("model.tar/"), "{script}");
    let commands = tftui(&["snippet", &archive, "--for", "tflite"]).stdout;
    assert!(commands.starts_with("mkdir -p my_model_unpacked && tar -xf '"), "{commands}");
}

#[test]
fn archives_that_python_wrote_open() {
    for name in ["pax.tar", "gnu.tar.gz", "nested.task"] {
        assert_eq!(json(&["nodes", &format!("tests/fixtures/archives/{name}")])[0]["name"], "x", "{name}");
    }
}
