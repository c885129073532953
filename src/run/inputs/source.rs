//! Where an input's value comes from, as a person types it.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde_json::Value;

use super::expected::{Expected, Reading};
use super::picture::{self, PictureSettings};
use super::sample::{self, Fill};
use super::{json, npy, sound, table};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::source::{self, Member, gzip};
use crate::tensor::DType;

const KINDS: &str = "Give a .npy, .npz, .json, .csv, image or WAV file, a JSON value such as [[1, 2]] or [\"text\"], \
                     or one of zeros, ones and random.";

#[derive(Clone, Debug)]
pub enum Source {
    /// With no sizes, it has the input's shape.
    Filled(Fill, Option<Vec<usize>>),
    Literal(Value),
    /// A file's content, with the name of one array in it.
    File(Member, Bytes, Option<String>),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub seed: u64,
    pub picture: PictureSettings,
}

impl Source {
    /// `zeros`, `ones`, `random`, a JSON value, or else a path, as in `batch.npy` or `batch.npz[images]`.
    pub fn parse(typed: &str) -> Result<Self> {
        if let Some(fill) = Fill::named(typed) {
            return Ok(Self::Filled(fill, None));
        }
        let starts_a_literal = typed.trim_start().starts_with(['[', '{', '(', '"', '\'']);
        match json::parse(typed) {
            Ok(literal) => Ok(Self::Literal(literal)),
            Err(error) if starts_a_literal && !Path::new(typed).exists() => Err(error),
            Err(_) => Self::file(typed),
        }
    }

    pub fn file(typed: &str) -> Result<Self> {
        let keyed = typed.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let (path, key) = match keyed.filter(|_| !Path::new(typed).exists()) {
            Some((path, key)) => (path, Some(key.to_owned())),
            None => (typed, None),
        };
        let file = source::at(&at_home(path))?;
        if file.is_folder() {
            return Err(Error::new("it is a folder").advise(KINDS).in_file(file.path()));
        }
        let is_word = !path.contains(['/', '.']);
        let bytes = file.bytes().map_err(|error| if is_word { error.advise(KINDS) } else { error })?;
        Ok(Self::File(file, bytes, key))
    }

    pub fn is_sample(&self) -> bool {
        matches!(self, Self::Filled(_, None))
    }

    pub fn read(&self, expected: &Expected, settings: &Settings) -> Result<Reading> {
        match self {
            Self::Filled(fill, dims) => sample::make(*fill, dims.as_deref(), expected, settings.seed),
            Self::Literal(literal) => json::read(literal, None, expected),
            Self::File(file, bytes, key) if npy::is_npz(bytes) => {
                npy::read_member(file, bytes, key.as_deref(), expected)
            }
            Self::File(file, bytes, key) => {
                read_file(file, bytes, key.as_deref(), expected, settings).map_err(|error| error.in_file(file.path()))
            }
        }
    }
}

/// A shell leaves the `~` of `x=~/a.npy` alone, unless it is bash.
fn at_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

/// The content tells the kind of file. Only text for a string input goes by its name, since any text will do for one.
fn read_file(
    file: &Member,
    bytes: &Bytes,
    key: Option<&str>,
    expected: &Expected,
    settings: &Settings,
) -> Result<Reading> {
    if npy::is_npy(bytes) {
        return expected.conform(npy::parse(bytes)?);
    }
    let ending = file.path().extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let (is_json, is_table) = (matches!(&*ending, "json" | "jsonl"), matches!(&*ending, "csv" | "tsv"));
    if expected.dtype == DType::String && !is_json && !is_table && !matches!(&*ending, "npy" | "npz") {
        return Ok(expected.conform(Array::of_strings(&[], vec![bytes.clone()])?)?.noting("the file's bytes"));
    }
    if sound::is_wav(bytes) {
        return sound::read(bytes, expected);
    }
    if let Some(format) = picture::format_of(bytes).filter(|_| !is_json && !is_table) {
        return picture::read(bytes, format, expected, settings.picture);
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if bytes.is_empty() {
        Err(Error::damaged("the file is empty"))
    } else if gzip::is_gzip(bytes) {
        Err(Error::unsupported("it is compressed").advise("Unpack it with gunzip."))
    } else if let "npy" | "npz" | "png" | "jpg" | "jpeg" | "gif" | "bmp" | "wav" = &*ending {
        Err(Error::damaged(format!("it does not begin as a .{ending} file does")))
    } else if text.contains('\0') {
        Err(Error::unsupported("tftui does not read this kind of file").advise(KINDS))
    } else if is_json || !is_table && text.trim_start().starts_with(['[', '{']) {
        json::read(&json::parse(&text)?, key, expected)
    } else {
        table::read(&text, expected)
    }
}
