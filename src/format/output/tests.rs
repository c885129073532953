use tempfile::TempDir;

use super::*;
use crate::error::ErrorKind;
use crate::format::{OpenOptions, open};
use crate::model::Format;
use crate::source::gzip::Content;
use crate::testing::folder_with;

fn elsewhere() -> Origin {
    Origin::new(Format::GraphDef, "model.pb".into())
}

fn names_in(folder: &TempDir) -> Vec<String> {
    let members = crate::source::at(folder.path()).unwrap().list().unwrap();
    members.iter().map(|member| member.name().into_owned()).collect()
}

#[test]
fn nothing_is_written_from_a_model_that_changed_after_it_was_opened() {
    let folder = folder_with(&[("in.pbtxt", b"node { name: 'a' op: 'NoOp' }")]);
    let (source, target) = (folder.path().join("in.pbtxt"), folder.path().join("out.pb"));
    let origin = open(&source, &OpenOptions::default()).unwrap().origin;
    fs::write(&source, "node { name: 'other' op: 'NoOp' }").unwrap();
    let refusal = write_file(&target, false, &origin, |file| file.write_all(b"stale")).unwrap_err();
    assert!(refusal.cause.contains("in.pbtxt: it changed"));
    assert_eq!(names_in(&folder), ["in.pbtxt"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_link_to_an_open_stream_is_not_replaced() {
    let folder = TempDir::new().unwrap();
    let (stream, link) = (fs::File::create(folder.path().join("redirected")).unwrap(), folder.path().join("link"));
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&stream);
    std::os::unix::fs::symlink(format!("/proc/self/fd/{descriptor}"), &link).unwrap();
    assert!(write_file(&link, true, &elsewhere(), |_| Ok(())).is_err() && link.is_symlink());
}

#[test]
fn no_part_of_a_saved_model_is_replaced() {
    let parts = ["saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb", "assets/words.txt", "assets.extra/a/b"];
    let files = parts.into_iter().chain(["frozen.pb"]).map(|name| (name, &b"meta_graphs { graph_def {} }"[..]));
    let folder = folder_with(&files.collect::<Vec<_>>());
    let origin = open(folder.path(), &OpenOptions::default()).unwrap().origin;
    for part in parts {
        let refusal = check_target(&folder.path().join(part), true, &origin).unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::NotPermitted, "{part}");
    }
    assert_eq!(check_target(&folder.path().join("frozen.pb"), true, &origin), Ok(()));
}

#[test]
fn a_name_that_ends_in_gz_is_gzipped() {
    let folder = TempDir::new().unwrap();
    let target = folder.path().join("x.pb.gz");
    write_file(&target, false, &elsewhere(), |file| file.write_all(b"graph")).unwrap();
    let content = Content::of(&crate::source::at(&target).unwrap()).unwrap();
    assert!(content.was_gzipped && content.bytes == "graph");
}

#[test]
fn a_new_folder_appears_only_on_commit() {
    let (folder, origin) = (TempDir::new().unwrap(), elsewhere());
    let staged = || {
        let mut output = Output::new(&origin, false);
        output.folder(&folder.path().join("export/1")).unwrap();
        output.folder(&folder.path().join("export/1/variables")).unwrap();
        output.file(&folder.path().join("export/1/variables/v"), |file| file.write_all(b"new")).unwrap();
        assert!(!folder.path().join("export").exists());
        output
    };
    drop(staged());
    assert!(names_in(&folder).is_empty());
    staged().commit().unwrap();
    assert_eq!(names_in(&folder), ["export"]);
    assert_eq!(fs::read(folder.path().join("export/1/variables/v")).unwrap(), b"new");
}

#[test]
fn if_one_of_several_files_fails_the_others_are_taken_back() {
    let (folder, origin) = (folder_with(&[("a", b"old")]), elsewhere());
    let mut output = Output::new(&origin, true);
    for name in ["a", "b", "c"] {
        output.file(&folder.path().join(name), |file| file.write_all(b"new")).unwrap();
    }
    fs::create_dir(folder.path().join("c")).unwrap();
    assert!(output.commit().is_err());
    assert_eq!(names_in(&folder), ["a", "c"]);
    assert_eq!(fs::read(folder.path().join("a")).unwrap(), b"old");
}
