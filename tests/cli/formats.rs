//! Finding the model in a Keras folder or a log folder, and what is said when there is none.

use std::io::{Cursor, Write};

use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{Scratch, json, refusal, tftui};

const LOG: &str = "events.out.tfevents.1700000000.host";

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).expect("the fixture is there")
}

fn names(model: &str) -> Vec<Value> {
    json(&["nodes", model]).as_array().into_iter().flatten().map(|node| node["name"].clone()).collect()
}

#[test]
fn each_way_to_log_a_graph_opens() {
    assert_eq!(names("tests/fixtures/events/v1"), ["x", "y", "doubled", "scores"]);
    assert!(names("tests/fixtures/events/trace").contains(&"squared".into()));
    assert_eq!(json(&["summary", "tests/fixtures/events/keras"])["format"], "events");
    assert!(refusal(&["summary", "tests/fixtures/events/scalars"]).contains("has no graph in its 2 events"));
}

#[test]
fn a_log_folder_opens_its_newest_graph() {
    let scratch = Scratch::default();
    for (time, kind) in [(9, "trace"), (10, "v1"), (11, "scalars")] {
        scratch.file(&format!("events.out.tfevents.{time}.host"), fixture(&format!("events/{kind}/{LOG}")));
    }
    let run = tftui(&["nodes", &scratch.path("")]);
    assert!(run.stdout.contains("scores") && run.stderr.contains("tfevents.10.host"), "{}", run.stderr);
}

#[test]
fn a_log_that_is_cut_short_keeps_its_last_whole_graph() {
    let (scratch, whole) = (Scratch::default(), fixture(&format!("events/v1/{LOG}")));
    let first = |word: &str| whole.windows(word.len()).position(|bytes| bytes == word.as_bytes()).unwrap();
    assert_eq!(names(&scratch.file("writing", &whole[..whole.len() - 3])).len(), 4);
    assert_eq!(names(&scratch.file("earlier", &whole[..first("scores")])).len(), 3);
    assert!(refusal(&["nodes", &scratch.file("partial", &whole[..first("doubled")])]).contains("cut short"));
}

#[test]
fn an_unpacked_keras_archive_opens_by_any_of_its_names() {
    let scratch = Scratch::default();
    ZipArchive::new(Cursor::new(fixture("keras/deflated3.keras"))).unwrap().extract(scratch.path("model")).unwrap();
    for typed in ["model", "model/config.json", "model/model.weights.h5"] {
        assert_eq!(names(&scratch.path(typed)), names("tests/fixtures/keras/deflated3.keras"));
    }
}

#[test]
fn other_archives_are_refused() {
    let scratch = Scratch::default();
    let zipped = |member: &str| {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        writer.start_file(member, SimpleFileOptions::default()).unwrap();
        writer.write_all(b"{}").unwrap();
        writer.finish().unwrap().into_inner()
    };
    assert!(refusal(&["summary", &scratch.file("a", zipped("hand.tflite"))]).contains("a/hand.tflite: "));
    assert!(refusal(&["summary", &scratch.file("b", zipped("config.json"))]).contains("no Keras model"));
    let mut huge = zipped("config.json");
    let directory = huge.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    huge[directory + 24..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    let said = refusal(&["summary", &scratch.file("c", huge)]);
    assert!(said.contains("configuration takes 1.00 GiB") && !said.contains("unzip"), "{said}");
}
