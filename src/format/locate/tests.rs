use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::source;
use crate::testing::folder_with as folder;

const GRAPH: &[u8] = b"node { name: 'w' op: 'VariableV2' }";
const META: &[u8] = b"graph_def { node { name: 'w' op: 'VariableV2' } }";
const SAVED: &[u8] = b"meta_graphs { graph_def {} }";
const TABLE: &[u8] = b"\x57\xfb\x80\x8b\x24\x75\x47\xdb";

fn locate(path: &Path) -> Result<Located> {
    model(&source::at(path)?)
}

/// The file and the checkpoint that `typed` leads to, relative to the folder.
fn found(folder: &TempDir, typed: &str) -> (String, Option<String>) {
    let located = locate(&folder.path().join(typed)).unwrap();
    let relative = |path: PathBuf| path.strip_prefix(folder.path()).unwrap().to_string_lossy().replace('\\', "/");
    (relative(located.file.path().to_owned()), located.checkpoint.map(|prefix| relative(prefix.path())))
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
    assert!(locate(folder.path()).unwrap_err().cause.ends_with("the folder holds 2 models: a.pb, b.pbtxt"));
    assert!(
        locate(&folder.path().join("a.bp")).unwrap_err().advice.as_ref().unwrap().starts_with("The closest are a.pb")
    );
}

#[test]
fn a_relative_path_in_the_state_file_wins_over_a_neighbour_and_an_absolute_one_does_not() {
    for stated in ["best/m-1", "./best/m-1", r"best\\m-1"] {
        let state = format!("model_checkpoint_path: '{stated}'");
        let folder = folder(&[("best/m-1.index", TABLE), ("m-1.index", TABLE), ("checkpoint", state.as_bytes())]);
        for typed in ["", "checkpoint"] {
            assert_eq!(found(&folder, typed).0.trim_start_matches("./"), "best/m-1.index", "{stated}");
        }
    }
    let original = folder(&[("m-1.index", TABLE)]);
    for stated in [original.path().join("m-1"), "gone/m-1".into()] {
        let state = format!("model_checkpoint_path: {stated:?}");
        assert_eq!(found(&folder(&[("m-1.index", TABLE), ("checkpoint", state.as_bytes())]), "").0, "m-1.index");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn names_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let folder = folder(&[("checkpoint", br"model_checkpoint_path: 'caf\351-1'"), ("other-2.index", TABLE)]);
    let path = |end: &str| folder.path().join(std::ffi::OsStr::from_bytes(&[b"caf\xe9-1", end.as_bytes()].concat()));
    let ends = [".meta", ".index", ".data-00000-of-00001"];
    ends.iter().zip([META, TABLE, b""]).for_each(|(end, content)| std::fs::write(path(end), content).unwrap());
    for typed in [path(""), path(ends[1]), path(ends[2]), folder.path().to_owned()] {
        let located = locate(&typed).unwrap();
        assert_eq!((located.file.path(), located.checkpoint.unwrap().path()), (&*path(".meta"), path("")));
    }
}

/// Stands in for permissions, which do not bind a test that runs as root.
struct Denying(Member, PathBuf);

impl Denying {
    fn admit(&self, path: &Path) -> Result<Member> {
        match path.starts_with(&self.1) {
            true => Err(Error::io(path, &std::io::ErrorKind::PermissionDenied.into())),
            false => Ok(self.0.at(path)),
        }
    }
}

impl source::FileTree for Denying {
    fn entry(&self, path: &Path) -> Result<Entry> {
        if path == self.1 { self.0.at(path).entry() } else { self.admit(path)?.entry() }
    }

    fn list(&self, folder: &Path) -> Result<Vec<std::ffi::OsString>> {
        Ok(self.admit(folder)?.list()?.iter().map(|member| member.file_name().to_owned()).collect())
    }

    fn bytes(&self, path: &Path) -> Result<bytes::Bytes> {
        self.admit(path)?.bytes()
    }

    fn place(&self, path: &Path) -> source::Place {
        self.0.at(path).place()
    }
}

#[test]
fn a_folder_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let denying = |names: &[&str], denied: &str| {
        let folder = folder(&names.iter().map(|name| (*name, SAVED)).collect::<Vec<_>>());
        let source = Denying(source::at(folder.path()).unwrap(), folder.path().join(denied));
        model(&Member::new(std::sync::Arc::new(source), folder.path())).err().map(|error| error.kind)
    };
    let denied = Some(ErrorKind::NotPermitted);
    assert_eq!(denying(&["export/saved_model.pb"], "export"), denied);
    assert_eq!(denying(&["1/saved_model.pb", "2/saved_model.pb"], "2"), denied);
    assert_eq!(denying(&["model.pb"], "model.pb"), denied);
    assert_eq!(denying(&["export/saved_model.pb", "lost+found/a"], "lost+found"), None);
}
