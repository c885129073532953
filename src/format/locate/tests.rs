use tempfile::TempDir;

use super::*;

const GRAPH: &[u8] = b"node { name: 'w' op: 'VariableV2' }";
const META: &[u8] = b"graph_def { node { name: 'w' op: 'VariableV2' } }";
const SAVED: &[u8] = b"meta_graphs { graph_def {} }";
const TABLE: &[u8] = b"\x57\xfb\x80\x8b\x24\x75\x47\xdb";

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// The file and the checkpoint that `typed` leads to, relative to the folder.
fn found(folder: &TempDir, typed: &str) -> (String, Option<String>) {
    let located = model(&folder.path().join(typed)).unwrap();
    let relative = |path: PathBuf| path.strip_prefix(folder.path()).unwrap().to_string_lossy().replace('\\', "/");
    (relative(located.file), located.checkpoint.map(relative))
}

#[test]
fn every_file_of_a_checkpoint_leads_to_its_graph() {
    let state = br#"model_checkpoint_path: "C:\\runs\\m.ckpt-9""#;
    let folder = folder(&[
        ("m.ckpt-9.meta", META),
        ("m.ckpt-9.index", TABLE),
        ("m.ckpt-9.data-00000-of-00001", b""),
        ("checkpoint", state),
    ]);
    for typed in ["", "m.ckpt-9", "m.ckpt-9.index", "m.ckpt-9.data-00000-of-00001", "checkpoint"] {
        assert_eq!(found(&folder, typed), ("m.ckpt-9.meta".into(), Some("m.ckpt-9".into())), "{typed}");
    }
}

#[test]
fn the_state_file_decides_and_otherwise_the_highest_step() {
    let files: [(&str, &[u8]); 3] =
        [("m-9.index", TABLE), ("m-10.index", TABLE), ("checkpoint", b"model_checkpoint_path: 'm-9'")];
    assert_eq!(found(&folder(&files), "").0, "m-9.index");
    assert_eq!(found(&folder(&files[..2]), "").0, "m-10.index");
    assert_eq!(
        found(&folder(&[files[0], files[1], ("checkpoint", b"model_checkpoint_path: '/gone/m-11'")]), "").0,
        "m-10.index"
    );
}

#[test]
fn a_step_without_a_graph_borrows_that_of_its_series() {
    let folder = folder(&[("m-0.meta", META), ("m-5.index", TABLE), ("other-5.index", TABLE)]);
    assert_eq!(found(&folder, "m-5"), ("m-0.meta".into(), Some("m-5".into())));
    assert_eq!(found(&folder, "other-5").0, "other-5.index");
}

#[test]
fn v1_shards_share_a_prefix() {
    let state = b"model_checkpoint_path: 'm-3-?????-of-00002'";
    let folder = folder(&[
        ("m-3-00000-of-00002", TABLE),
        ("m-3-00001-of-00002", TABLE),
        ("m-3.meta", META),
        ("checkpoint", state),
    ]);
    for typed in ["", "m-3-00001-of-00002"] {
        assert_eq!(found(&folder, typed), ("m-3.meta".into(), Some("m-3".into())));
    }
}

#[test]
fn any_part_of_a_saved_model_leads_to_it_and_the_highest_version_wins() {
    let folder = folder(&[
        ("9/saved_model.pb", SAVED),
        ("10/saved_model.pb", SAVED),
        ("10/assets/words.txt", b"a"),
        ("10/variables/variables.index", TABLE),
        ("10/fingerprint.pb", b"\x08\x01"),
    ]);
    for typed in ["", "10", "10/assets/words.txt", "10/variables", "10/variables/variables", "10/fingerprint.pb"] {
        assert_eq!(found(&folder, typed).0, "10/saved_model.pb", "{typed}");
    }
}

#[test]
fn unrelated_models_are_listed() {
    let folder = folder(&[("a.pb", GRAPH), ("b.pbtxt", GRAPH), ("notes.txt", b"hello")]);
    assert!(model(folder.path()).unwrap_err().cause.ends_with("the folder holds 2 models: a.pb, b.pbtxt"));
    assert!(model(&folder.path().join("a.bp")).unwrap_err().advice.unwrap().starts_with("The closest are a.pb"));
}
