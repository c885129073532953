use std::io::{Cursor, Write};

use tar::EntryType::{self, Link, Regular, Symlink};

use bytes::Bytes;

use super::{Member, Place, as_folder, at, in_memory};
use crate::error::{ErrorKind, Result};
use crate::testing::{folder_with, gzipped, tarred, zipped};

/// Names are written as they are, whatever they are. A link's content is its target.
fn raw_tar(members: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, content) in members {
        let (mut header, data) = (tar::Header::new_old(), if kind == Regular { content } else { "" });
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(if kind == Regular { "" } else { content }).unwrap();
        header.set_entry_type(kind);
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn opened(bytes: impl Into<Bytes>) -> Result<Member> {
    Ok(as_folder(&in_memory("no/such/archive".as_ref(), bytes.into()))?.unwrap())
}

fn names(folder: &Member) -> Vec<String> {
    folder.list().unwrap().iter().map(|member| member.name().into_owned()).collect()
}

#[test]
fn every_packing_gives_the_same_tree() {
    let long = format!("top/{}/w", "long".repeat(40));
    let files: [(&str, &[u8]); 5] =
        [("top/a.pb", b"graph"), ("top/a/b", b""), (&long, b"12"), ("top/._a.pb", b"fork"), ("__MACOSX/top/x", b"")];
    let (tar, zip) = (tarred(&files), zipped(&files));
    let in_parts = [gzipped(&tar[..700]), gzipped(&tar[700..])].concat();
    let padded = [gzipped(&tar), vec![0; 300]].concat();
    for bytes in [gzipped(&tar), in_parts, padded, tar, [&[0, 0], &zip[..]].concat(), zip] {
        let root = opened(bytes).unwrap();
        assert_eq!(names(&root), ["top"]);
        assert_eq!(names(&root.join("top")), ["a", "a.pb", &"long".repeat(40)]);
        assert_eq!(root.join(&long).bytes().unwrap(), "12");
        assert_eq!(root.join("top/a/../a.pb").bytes().unwrap(), "graph");
    }
}

#[test]
fn a_path_that_could_never_be_unpacked_is_left_out() {
    let deep = "d/".repeat(3000) + "w";
    assert_eq!(names(&opened(tarred(&[(&deep, b""), ("a", b"")])).unwrap()), ["a"]);
}

#[test]
fn a_member_of_a_plain_tar_is_a_slice_of_it() {
    let tar = Bytes::from(tarred(&[("a", b"weights")]));
    assert!(tar.as_ptr_range().contains(&opened(tar.clone()).unwrap().join("a").bytes().unwrap().as_ptr()));
}

#[test]
fn links_are_followed_within_the_archive_and_never_out_of_it() {
    let folder = folder_with(&[("outside", b"private")]);
    let outside = folder.path().join("outside");
    let tar = raw_tar(&[
        ("v1/w", Regular, "weights"),
        ("/rooted", Regular, "kept"),
        ("../escaped", Regular, ""),
        ("hard", Link, "./v1/w"),
        ("hard_out", Link, "../outside"),
        ("latest", Symlink, "v1"),
        ("v2/w", Symlink, "../latest/w"),
        ("up", Symlink, "../outside"),
        ("absolute", Symlink, outside.to_str().unwrap()),
        ("circle", Symlink, "circle"),
    ]);
    std::fs::write(folder.path().join("m.tar"), tar).unwrap();
    let read = |name: &str| at(&folder.path().join("m.tar").join(name)).unwrap().bytes().map_err(|error| error.kind);
    for name in ["hard", "latest/w", "v2/w"] {
        assert_eq!(read(name).unwrap(), "weights");
    }
    assert_eq!(read("rooted").unwrap(), "kept");
    assert_eq!(["up", "absolute", "circle"].map(read), [const { Err(ErrorKind::NotPermitted) }; 3]);
    assert_eq!(["../outside", "hard_out", "escaped"].map(read), [const { Err(ErrorKind::Missing) }; 3]);
}

#[test]
fn a_zip_may_have_links_and_backslashes() {
    let (mut writer, options) =
        (zip::ZipWriter::new(Cursor::new(Vec::new())), zip::write::SimpleFileOptions::default());
    writer.start_file(r"v1\w", options).unwrap();
    writer.write_all(b"weights").unwrap();
    writer.add_symlink("latest", "v1", options).unwrap();
    writer.add_symlink("out", "../..", options).unwrap();
    let root = opened(writer.finish().unwrap().into_inner()).unwrap();
    assert_eq!(root.join("latest/w").bytes().unwrap(), "weights");
    assert_eq!(root.join("out").entry().unwrap_err().kind, ErrorKind::NotPermitted);
}

#[test]
fn an_archive_that_is_cut_anywhere_says_so() {
    let noise: Vec<_> = (0..3000u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let files: [(&str, &[u8]); 2] = [("a", &noise), ("b", &noise[..512])];
    let tar = tarred(&files);
    for (whole, least_kept, least_cut) in [(gzipped(&tar), 400, 0), (zipped(&files), 4, 22), (tar, 512, 1023)] {
        for length in least_kept..whole.len() - least_cut {
            let error = opened(whole[..length].to_vec()).unwrap_err();
            assert!(error.cause.contains("cut short"), "{length}: {error}");
        }
    }
}

#[test]
fn a_path_leads_through_archives_and_may_leave_out_the_top_folder() {
    let inner = zipped(&[("hand.tflite", b"model")]);
    let folder = folder_with(&[("m.tgz", &gzipped(&tarred(&[("README", b""), ("top/b.task", &inner)])))]);
    for typed in ["m.tgz/top/b.task/hand.tflite", "m.tgz/b.task/hand.tflite"] {
        let member = at(&folder.path().join(typed)).unwrap();
        assert_eq!(member.bytes().unwrap(), "model");
        assert_eq!(member.path(), folder.path().join("m.tgz/top/b.task/hand.tflite"));
        assert_eq!(member.place(), Place::Archive(folder.path().join("m.tgz")));
    }
}

#[test]
fn archives_nest_only_so_deep_and_count_as_the_outer_one_is_stored() {
    let nested = (0..4).fold(vec![0; 100_000], |inner, _| tarred(&[("a", &inner)]));
    let packed = gzipped(&nested);
    let folder = folder_with(&[("a", &packed)]);
    assert_eq!(at(&folder.path().join("a/a/a/a")).unwrap().stored_share(100_000), packed.len());
    assert_eq!(at(&folder.path().join("a/a/a/a/a")).unwrap_err().kind, ErrorKind::OverLimit);
}
