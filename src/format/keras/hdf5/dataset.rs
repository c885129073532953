//! A dataset as a tensor whose bytes are found when they are first wanted.

use bytes::Bytes;

use super::attribute::{Attributes, Heaps};
use super::chunk_index::ChunkIndex;
use super::chunks::Chunks;
use super::cursor::{Cursor, File, NOWHERE, damaged, unsupported};
use super::datatype::{self, Class, Datatype};
use super::header::{self, Message};
use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::tensor::{DType, Storage, Tensor};

enum Layout {
    InHeader(Bytes),
    Contiguous { address: u64, size: u64 },
    Chunked(Chunks),
}

/// `None` if the object is not a dataset. One whose layout cannot be read is still listed, and fails when asked.
pub fn read(file: &File, messages: &[Message<'_>], attributes: &Attributes) -> Result<Option<Tensor>> {
    let Some(layout) = header::find(messages, header::LAYOUT) else { return Ok(None) };
    if messages.iter().any(|message| message.shared && message.kind != header::ATTRIBUTE) {
        return Err(unsupported("shared types"));
    }
    let required = |kind| header::find(messages, kind).ok_or_else(|| damaged("dataset"));
    let (datatype, dims) =
        (Datatype::read(required(header::DATATYPE)?)?, datatype::dims(required(header::DATASPACE)?)?);
    let dtype = match datatype.class {
        Class::Number { dtype, .. } => dtype,
        Class::FixedString | Class::HeapString => DType::String,
        Class::Opaque => (attributes.text("dtype").and_then(|name| DType::from_name(&name)))
            .or((datatype.size == 2).then_some(DType::Bfloat16))
            .ok_or_else(|| unsupported("opaque types"))?,
    };
    let (layout, file, sizes) = (Layout::read(file, layout, messages), file.clone(), dims.clone());
    let load = move || {
        let stored = layout.as_ref().map_err(Error::clone)?.bytes(&file, &sizes, datatype.size)?;
        storage(&file, datatype, stored)
    };
    Ok(Some(Tensor::new(dtype, dims, load)))
}

/// Whether its values are in other files, or it is a virtual dataset, which is pieced together from others.
pub fn is_external(messages: &[Message<'_>]) -> bool {
    let is_virtual = |mut layout: Cursor<'_>| matches!(layout.take(2), Ok([4 | 5, 3]));
    header::find(messages, header::EXTERNAL_FILES).is_some()
        || header::find(messages, header::LAYOUT).is_some_and(is_virtual)
}

impl Layout {
    fn read(file: &File, mut message: Cursor<'_>, messages: &[Message<'_>]) -> Result<Self> {
        if header::find(messages, header::EXTERNAL_FILES).is_some() {
            return Err(unsupported("datasets kept in other files"));
        }
        match (message.byte()?, message.byte()?) {
            (3..=5, 0) => {
                let size = message.number(2)?;
                Ok(Self::InHeader(file.bytes.slice_ref(message.take(size)?)))
            }
            (3..=5, 1) => Ok(Self::Contiguous { address: message.address()?, size: message.length()? }),
            (version @ 3..=5, 2) => {
                let space = header::find(messages, header::DATASPACE).ok_or_else(|| damaged("dataset"))?;
                let index = ChunkIndex::read(version, message, datatype::max_dims(space)?)?;
                Ok(Self::Chunked(Chunks::new(index, header::find(messages, header::FILTERS))?))
            }
            (4 | 5, 3) => Err(unsupported("virtual datasets")),
            (version, _) => Err(unsupported(format!("data layout version {version}"))),
        }
    }

    fn bytes(&self, file: &File, dims: &[u64], element_size: usize) -> Result<Bytes> {
        let needed = datatype::byte_count(dims, element_size);
        let bytes = match self {
            _ if needed == 0 => Bytes::new(),
            Self::InHeader(bytes) => bytes.clone(),
            Self::Contiguous { address: NOWHERE, .. } => return Err(Error::damaged("its values were never written")),
            Self::Contiguous { address, size } => {
                let stored = file.at(*address).and_then(|mut cursor| cursor.take(*size));
                let lost = |mut error: Error| {
                    error.cause = "its values lie past the end of the file".to_owned();
                    error
                };
                file.bytes.slice_ref(stored.map_err(lost)?)
            }
            Self::Chunked(chunks) => chunks.assemble(file, dims, element_size)?.into(),
        };
        if bytes.len() as u64 == needed { Ok(bytes) } else { Err(damaged("dataset")) }
    }
}

fn storage(file: &File, datatype: Datatype, stored: Bytes) -> Result<Storage> {
    let bytes = match datatype.class {
        Class::FixedString | Class::HeapString => {
            let budget = Budget::for_file(file.bytes.len());
            return Ok(Storage::Strings(Heaps::default().strings(file, datatype, &stored, &budget)?));
        }
        Class::Number { big_endian: true, .. } => {
            stored.chunks_exact(datatype.size).flat_map(|element| element.iter().rev().copied()).collect()
        }
        Class::Number { .. } | Class::Opaque => stored,
    };
    Ok(Storage::Dense { bytes, checksum: None })
}
