//! Files that hold many named arrays: NumPy's `.npz`, and safetensors. Both are streamed.

use std::io::{self, Write};

use serde_json::{Map, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{DType, Npy};
use crate::progress::Progress;
use crate::sorting::Arrange;

pub fn write_npz(arrays: &[(impl AsRef<str>, Npy)], file: &mut dyn Write, progress: &Progress) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(file);
    for (name, array) in arrays {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file(format!("{}.npy", name.as_ref()), options.large_file(array.data_size() >= 1 << 31))?;
        array.write(&mut archive, progress).map_err(|error| about(name.as_ref(), error))?;
    }
    archive.finish()?;
    Ok(())
}

/// The format's name for a dtype that it has.
pub fn safetensors_dtype(dtype: DType) -> Option<&'static str> {
    use DType::*;
    Some(match dtype {
        Bool => "BOOL",
        Int8 => "I8",
        Int16 => "I16",
        Int32 => "I32",
        Int64 => "I64",
        Uint8 => "U8",
        Uint16 => "U16",
        Uint32 => "U32",
        Uint64 => "U64",
        Float8E5m2 => "F8_E5M2",
        Float8E4m3fn => "F8_E4M3",
        Float16 => "F16",
        Bfloat16 => "BF16",
        Float32 => "F32",
        Float64 => "F64",
        _ => return None,
    })
}

/// The length of a JSON header, the header, and the arrays' bytes with no gaps. Each has a [`safetensors_dtype`].
pub fn write_safetensors(arrays: &[(String, Npy)], file: &mut dyn Write, progress: &Progress) -> io::Result<()> {
    // With the widest elements first, every array is aligned for a reader that maps the file.
    let mut arrays: Vec<_> = arrays.iter().collect();
    arrays.arrange_by_key(|(_, array)| std::cmp::Reverse(array.dtype().width()));
    let (mut header, mut end) = (Map::new(), 0);
    for (name, array) in &arrays {
        let offsets = [end, end + array.data_size()];
        let dtype = safetensors_dtype(array.dtype());
        header.insert(name.clone(), json!({"dtype": dtype, "shape": array.dims(), "data_offsets": offsets}));
        end = offsets[1];
    }
    let mut header = serde_json::to_vec(&header)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    file.write_all(&(header.len() as u64).to_le_bytes())?;
    file.write_all(&header)?;
    arrays.iter().try_for_each(|(name, array)| array.write_data(file, progress).map_err(|error| about(name, error)))
}

/// A fault in reading names the array. One in writing does not.
fn about(name: &str, error: io::Error) -> io::Error {
    error.downcast::<crate::error::Error>().map_or_else(|error| error, |error| io::Error::other(error.about(name)))
}
