//! Reading NumPy's `.npy` and `.npz` files. Nothing is ever unpickled.

use bytes::Bytes;
use serde::Deserialize;

use super::expected::{Expected, Reading};
use super::python;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernels::layout::transpose;
use crate::run::memory;
use crate::source::{Member, Zip};
use crate::tensor::{DType, Number};
use crate::text::{first_few, grouped};

const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Deserialize)]
struct Header {
    descr: serde_json::Value,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// A header's `<f4`.
struct Description {
    is_big_endian: bool,
    kind: char,
    width: usize,
}

pub fn is_npy(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn is_npz(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// The names of the arrays in an `.npz` file. Any other file has none.
pub fn array_names(file: &Member, bytes: &Bytes) -> Result<Vec<String>> {
    if !is_npz(bytes) {
        return Ok(Vec::new());
    }
    Ok(Zip::open(file, bytes.clone())?.names().filter_map(|name| Some(name.strip_suffix(".npy")?.to_owned())).collect())
}

/// The array named `key`, or else the only one, or else the one that has the input's name.
pub fn read_member(file: &Member, bytes: &Bytes, key: Option<&str>, expected: &Expected) -> Result<Reading> {
    let names = array_names(file, bytes)?;
    let chosen = match (key, &names[..]) {
        (_, []) => Err(Error::new("the archive holds no .npy file")),
        (Some(key), _) => names.iter().find(|name| *name == key).ok_or_else(|| {
            Error::new(format!("no array is named {key}")).suggest(key, names.iter().map(String::as_str))
        }),
        (None, [only]) => Ok(only),
        (None, [first, ..]) => expected.names.iter().find(|name| names.contains(name)).ok_or_else(|| {
            Error::new(format!("it holds several arrays: {}", first_few(&names, names.len())))
                .advise(format!("Choose one, as in {}[{first}].", file.name()))
        }),
    };
    let name = chosen.map_err(|error| error.in_file(file.path()))?;
    let member = Zip::open(file, bytes.clone())?.into_folder().join(format!("{name}.npy"));
    parse(&member.bytes()?).and_then(|array| expected.conform(array)).map_err(|error| error.in_file(member.path()))
}

pub fn parse(bytes: &Bytes) -> Result<Array> {
    let (header, data) = split(bytes).ok_or_else(|| Error::damaged("the .npy header is cut short or damaged"))?;
    let description = header.descr.as_str().and_then(Description::parse).ok_or_else(|| {
        Error::unsupported(format!("its dtype {} holds Python objects or records, not plain values", header.descr))
            .advise("Save it again after `.astype(\"float32\")` or `.astype(str)`.")
    })?;
    let mut dims = header.shape;
    let size = memory::count(&dims)?.saturating_mul(description.width);
    let Some(data) = data.get(..size) else {
        let (needed, held) = (grouped(size as u64), grouped(data.len() as u64));
        return Err(Error::damaged(format!(
            "it is cut short: the shape {dims:?} takes {needed} bytes, and it has {held}"
        )));
    };
    if !header.fortran_order {
        return description.array(&dims, data);
    }
    dims.reverse();
    transpose(description.array(&dims, data)?, &(0..dims.len()).rev().collect::<Vec<_>>())
}

fn split(bytes: &[u8]) -> Option<(Header, &[u8])> {
    let (length, rest) = match bytes.strip_prefix(MAGIC)? {
        [1, _, low, high, rest @ ..] => (usize::from(u16::from_le_bytes([*low, *high])), rest),
        [2 | 3, _, rest @ ..] => {
            rest.split_first_chunk().map(|(size, rest)| (u32::from_le_bytes(*size) as usize, rest))?
        }
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length)?;
    Some((serde_json::from_str(&python::as_json(&String::from_utf8_lossy(header))).ok()?, data))
}

impl Description {
    fn parse(text: &str) -> Option<Self> {
        let mut letters = text.trim_start_matches(['<', '>', '|', '=']).chars();
        let (kind, size) = (letters.next()?, letters.as_str().parse::<u32>().ok()? as usize);
        let width = if kind == 'U' { size.checked_mul(4)? } else { size };
        (width > 0).then_some(Self { is_big_endian: text.starts_with('>'), kind, width })
    }

    fn dtype(&self) -> Option<DType> {
        let family = match self.kind {
            'S' | 'U' => return Some(DType::String),
            'b' if self.width == 1 => return Some(DType::Bool),
            'f' => "float",
            'i' => "int",
            'u' => "uint",
            'c' => "complex",
            _ => return None,
        };
        DType::from_name(&format!("{family}{}", self.width as u64 * 8))
    }

    fn array(&self, dims: &[usize], data: &[u8]) -> Result<Array> {
        let unknown = || Error::unsupported(format!("TensorFlow has no dtype for NumPy's {}{}", self.kind, self.width));
        match self.dtype().ok_or_else(unknown)? {
            DType::String => {
                let mut strings = memory::with_room(dims)?;
                strings.extend(data.chunks(self.width).map(|padded| self.string(padded)));
                Array::of_strings(dims, strings)
            }
            DType::Bool => Array::of_flags(dims, data.iter().map(|&byte| byte != 0)),
            dtype if self.is_big_endian => {
                let part = if dtype.number() == Number::Complex { self.width / 2 } else { self.width };
                let swapped: Vec<u8> = data.chunks(part).flat_map(|number| number.iter().rev().copied()).collect();
                Array::of_bytes(dtype, dims, &swapped)
            }
            dtype => Array::of_bytes(dtype, dims, data),
        }
    }

    /// NumPy pads strings with zeros, and keeps text in UTF-32.
    fn string(&self, padded: &[u8]) -> Bytes {
        if self.kind == 'S' {
            return Bytes::copy_from_slice(
                &padded[..padded.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)],
            );
        }
        let code = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let letters = padded.as_chunks().0.iter().map(|bytes| char::from_u32(code(*bytes)).unwrap_or('\u{fffd}'));
        letters.collect::<String>().trim_end_matches('\0').to_owned().into()
    }
}
