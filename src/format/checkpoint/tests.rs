use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::model::WeightKind;
use crate::testing::{assert_tensor, checkpoint_answers};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoints").join(path)
}

fn without_graph(prefix: &Path) -> Model {
    let prefix = Prefix::spelled(&crate::source::at(prefix).unwrap());
    open(&prefix, &prefix.table().unwrap()).unwrap()
}

fn copy_of(folder: &str) -> TempDir {
    let copy = TempDir::new().unwrap();
    for file in fs::read_dir(fixture(folder)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    copy
}

fn read_in_full(model: &Model, key: &str) -> Result<()> {
    model.weights.iter().find(|weight| weight.name == key).unwrap().tensor.values()?.verify()
}

#[test]
fn every_key_holds_what_tensorflow_reads() {
    let bundles = ["v2-sharded", "averages", "size-limited", "keras3-training", "v1-sharded"];
    let prefixes = bundles.map(|folder| (folder, "model")).into_iter().chain([("keras2", "variables/variables")]);
    for (folder, prefix) in prefixes {
        let (model, answers) = (without_graph(&fixture(folder).join(prefix)), checkpoint_answers(folder));
        for (key, expected) in answers["keys"].as_object().unwrap() {
            let weight = model.main().find(key).and_then(|node| node.weight()).unwrap();
            assert_tensor(key, &model.weights[weight].tensor, expected);
        }
        assert!(model.weights.iter().all(|weight| !weight.name.starts_with('\0')));
        assert_eq!(model.origin.unreadable, []);
    }
}

#[test]
fn keys_alone_tell_which_are_parameters() {
    let prefixes = ["v1-sharded/model", "size-limited/model", "keras3-training/model"].into_iter();
    for prefix in prefixes.chain(["keras2/variables/variables", "keras3/variables/variables"]) {
        let model = without_graph(&fixture(prefix));
        let parameters = model.weights.iter().filter(|weight| weight.kind == WeightKind::Parameter);
        let count: u64 = parameters.map(|weight| weight.tensor.count()).sum();
        assert_eq!(count, checkpoint_answers(prefix.split('/').next().unwrap())["parameters"], "{prefix}");
    }
}

#[test]
fn a_missing_shard_is_named_and_the_others_are_read() {
    for (folder, shard) in [("v2-sharded", "model.data-00001-of-00002"), ("v1-sharded", "model-00001-of-00002")] {
        let copy = copy_of(folder);
        fs::remove_file(copy.path().join(shard)).unwrap();
        let model = without_graph(&copy.path().join("model"));
        assert!(matches!(&model.origin.unreadable[..], [fault] if fault.cause.contains(shard)));
        assert_eq!(read_in_full(&model, "rows"), Ok(()));
    }
}

#[test]
fn a_changed_byte_fails_the_checksum_of_numbers_and_of_strings() {
    for (folder, shard) in [("v2-sharded", "model.data-00000-of-00002"), ("v1-sharded", "model-00000-of-00002")] {
        let copy = copy_of(folder);
        let mut bytes = fs::read(copy.path().join(shard)).unwrap();
        let word = memchr::memmem::find(&bytes, b"one").unwrap();
        bytes[word] = b'O';
        bytes[400] ^= 1;
        fs::write(copy.path().join(shard), bytes).unwrap();
        let model = without_graph(&copy.path().join("model"));
        for key in ["rows", "words"] {
            assert!(read_in_full(&model, key).unwrap_err().cause.contains("checksum"), "{folder} {key}");
        }
        assert_eq!(read_in_full(&model, "columns"), Ok(()));
    }
}

#[test]
fn a_damaged_index_beside_a_graph_is_only_a_warning() {
    let copy = copy_of("averages");
    fs::write(copy.path().join("model.index"), "version https://git-lfs.github.com/spec/v1").unwrap();
    let model = crate::format::open(&copy.path().join("model.meta"), &Default::default()).unwrap();
    assert!(model.weights.is_empty());
    assert!(model.origin.warnings[0].ends_with("model.index: it is a Git LFS pointer, not the checkpoint"));
}

#[test]
fn a_table_in_memory_is_listed_whatever_byte_is_changed() {
    let shard = Bytes::from(fs::read(fixture("v2-sharded/model.data-00000-of-00002")).unwrap());
    for file in ["v1-sharded/model-00001-of-00002", "v2-sharded/model.index"] {
        let whole = fs::read(fixture(file)).unwrap();
        let keys = |bytes: Vec<u8>| {
            let model = read(bytes.into(), Some(shard.clone()), Origin::new(Format::Checkpoint, "-".into())).ok()?;
            model.weights.iter().for_each(|weight| drop(weight.tensor.values()));
            Some(model.weights.into_iter().map(|weight| weight.name).collect::<Vec<_>>())
        };
        assert_eq!(keys(whole.clone()).unwrap()[..3], ["columns", "double", "global_step"]);
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 0x81;
            keys(changed);
        }
    }
}

#[test]
fn a_bundle_in_memory_has_values_only_with_its_shard() {
    let bytes = |name: &str| Bytes::from(fs::read(fixture("averages").join(name)).unwrap());
    let model = |shard| read(bytes("model.index"), shard, Origin::new(Format::Checkpoint, "-".into())).unwrap();
    assert_eq!(read_in_full(&model(Some(bytes("model.data-00000-of-00001"))), "w"), Ok(()));
    assert_eq!(read_in_full(&model(None), "w").unwrap_err().cause, "an index alone has no values");
}

#[test]
fn gzipped_files_are_read_under_their_own_names_or_with_gz() {
    for (index, shard) in [("model.index", None), ("model.index.gz", Some("model.data-00000-of-00001.gz"))] {
        let copy = copy_of("averages");
        for name in std::iter::once(index).chain(shard) {
            let plain = copy.path().join(name.trim_end_matches(".gz"));
            let packed = crate::testing::gzipped(&fs::read(&plain).unwrap());
            fs::remove_file(plain).unwrap();
            fs::write(copy.path().join(name), packed).unwrap();
        }
        for typed in ["", "model", index] {
            let model = crate::format::open(&copy.path().join(typed), &Default::default()).unwrap();
            assert_eq!(read_in_full(&model, "w"), Ok(()), "{typed}");
            assert!(model.origin.warnings[0].contains("gunzip"));
        }
    }
}

#[test]
fn a_checkpoint_that_only_lies_beside_a_graph_must_fit_it() {
    let is_attached = |graph: &str| {
        let copy = copy_of("averages");
        fs::write(copy.path().join("other.pbtxt"), graph).unwrap();
        let model = crate::format::open(&copy.path().join("other.pbtxt"), &Default::default()).unwrap();
        assert_eq!(model.origin.checkpoint.is_some(), !model.weights.is_empty());
        model.origin.checkpoint.is_some()
    };
    let variable = |name: &str| format!("node {{ name: '{name}' op: 'VariableV2' }}");
    let keys =
        "node { name: 'keys' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_STRING string_val: 'w' } } } }";
    assert!(is_attached(&variable("w")));
    assert!(is_attached(&(variable("renamed") + keys)));
    assert!(!is_attached(&(variable("unrelated") + &variable("global_step"))));
}
