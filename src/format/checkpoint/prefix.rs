//! The names of a checkpoint's files. They are handled as bytes, since a name need not be UTF-8.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use crate::format::detect::{self, Kind};
use crate::source::Member;

const SHARD_SUFFIX_BYTES: usize = "-00000-of-00000".len();

/// What the names of one checkpoint's files start with, such as `runs/model.ckpt-100`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prefix {
    pub folder: Member,
    /// Empty if the files are named just `.index` and `.meta`.
    name: Vec<u8>,
}

impl Prefix {
    /// The prefix that is spelled like this path.
    pub fn spelled(path: &Member) -> Self {
        Self { folder: path.folder(), name: name_bytes(path).to_vec() }
    }

    /// The prefix that a checkpoint's file belongs to.
    pub fn of_file(file: &Member) -> Self {
        let name = unzipped_name(file);
        let unsharded = split_shard(name).map(|(stem, _)| stem.strip_suffix(b".data").unwrap_or(stem));
        let name = unsharded.or(name.strip_suffix(b".index")).or(name.strip_suffix(b".meta")).unwrap_or(name);
        Self { folder: file.folder(), name: name.to_vec() }
    }

    /// A path from a state file in `folder`, which may have been written on Windows.
    pub fn stated(folder: &Member, path: &[u8]) -> Self {
        let path = split_shard(path).map_or(path, |(stem, _)| stem);
        let mut path: Vec<u8> = path.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
        let name = path.split_off(path.iter().rposition(|&byte| byte == b'/').map_or(0, |last| last + 1));
        Self {
            folder: if matches!(&path[..], b"" | b"./") { folder.clone() } else { folder.join(os_string(path)) },
            name,
        }
    }

    /// The same name in another folder.
    pub fn moved_to(&self, folder: &Member) -> Self {
        Self { folder: folder.clone(), name: self.name.clone() }
    }

    pub fn path(&self) -> PathBuf {
        self.with_suffix("").path().to_owned()
    }

    /// The file whose name ends so. If that is missing, and a gzipped copy is there, the copy.
    pub fn file(&self, suffix: &str) -> Member {
        let plain = self.with_suffix(suffix);
        if plain.is_file() {
            return plain;
        }
        Some(self.with_suffix(&format!("{suffix}.gz"))).filter(Member::is_file).unwrap_or(plain)
    }

    /// The V2 index, the V1 file, or the first V1 shard.
    pub fn table(&self) -> Option<Member> {
        let index = self.file(".index");
        if index.is_file() {
            return Some(index);
        }
        let is_shard = |file: &Member| split_shard(unzipped_name(file)).is_some_and(|(stem, _)| stem == self.name);
        let first_shard = || self.folder.list().ok()?.into_iter().filter(is_shard).find(is_table);
        Some(self.file("")).filter(is_table).or_else(first_shard)
    }

    /// The files of the V1 checkpoint that `table` is, or is one shard of.
    pub fn v1_files(&self, table: &Member) -> Vec<Member> {
        let shard = split_shard(unzipped_name(table)).filter(|(stem, _)| *stem == self.name);
        match shard.and_then(|(_, count)| count.parse::<u32>().ok()) {
            Some(count) => (0..count).map(|at| self.file(&format!("-{at:05}-of-{count:05}"))).collect(),
            None => vec![table.clone()],
        }
    }

    pub fn series_and_step(&self) -> (Vec<u8>, Option<u64>) {
        series_and_step(&self.name)
    }

    pub fn is_in_series_of(&self, other: &Self) -> bool {
        self.series_and_step().0 == other.series_and_step().0
    }

    fn with_suffix(&self, suffix: &str) -> Member {
        self.folder.join(os_string([&self.name, suffix.as_bytes()].concat()))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_suffix("").fmt(out)
    }
}

/// `model.ckpt-100` is step 100 of the series `model.ckpt`.
pub fn series_and_step(name: &[u8]) -> (Vec<u8>, Option<u64>) {
    let Some(end) = name.iter().rposition(u8::is_ascii_digit).map(|last| last + 1) else {
        return (name.to_vec(), None);
    };
    let start = name[..end].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1);
    let stem = name[..start].iter().rposition(|byte| !b"-_".contains(byte)).map_or(0, |last| last + 1);
    ([&name[..stem], &name[end..]].concat(), String::from_utf8_lossy(&name[start..end]).parse().ok())
}

pub fn is_data_shard(file: &Member) -> bool {
    split_shard(unzipped_name(file)).is_some_and(|(stem, _)| stem.ends_with(b".data"))
}

pub fn is_table(file: &Member) -> bool {
    detect::sniff(file) == Ok(Kind::Table)
}

/// Whether the name ends so, a last `.gz` aside.
pub fn has_suffix(file: &Member, suffix: &str) -> bool {
    unzipped_name(file).ends_with(suffix.as_bytes())
}

fn name_bytes(file: &Member) -> &[u8] {
    file.file_name().as_encoded_bytes()
}

fn unzipped_name(file: &Member) -> &[u8] {
    name_bytes(file).strip_suffix(b".gz").unwrap_or(name_bytes(file))
}

/// What comes before `-00000-of-00002`, and the number of shards. A state file has `?????` for the first number.
fn split_shard(name: &[u8]) -> Option<(&[u8], &str)> {
    let (stem, shard) = name.split_at(name.len().checked_sub(SHARD_SUFFIX_BYTES)?);
    let (index, count) = str::from_utf8(shard).ok()?.strip_prefix('-')?.split_once("-of-")?;
    let is_number = index.bytes().chain(count.bytes()).all(|byte| byte.is_ascii_digit() || byte == b'?');
    (index.len() == 5 && is_number).then_some((stem, count))
}

#[cfg(unix)]
fn os_string(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
