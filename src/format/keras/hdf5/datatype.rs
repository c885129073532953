//! What a dataset or an attribute holds: its element type and its sizes.

use super::cursor::{Cursor, damaged, unsupported};
use crate::error::Result;
use crate::tensor::DType;

/// HDF5's own limit.
const MAX_RANK: u8 = 32;

#[derive(Clone, Copy)]
pub struct Datatype {
    pub class: Class,
    /// Bytes per element in the file.
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Number {
        dtype: DType,
        big_endian: bool,
    },
    /// Padded with NUL to the element's size.
    FixedString,
    /// Each element points into a global heap.
    HeapString,
    /// Bytes that mean nothing to HDF5, which is how Keras stores bfloat16.
    Opaque,
}

impl Datatype {
    pub fn read(mut message: Cursor<'_>) -> Result<Self> {
        let (class, bits, size) = (message.byte()? & 15, message.number(3)?, message.number(4)? as usize);
        let number = |name: &str| {
            let dtype = DType::from_name(&format!("{name}{}", size as u64 * 8));
            let dtype = dtype.ok_or_else(|| unsupported(format!("{name} type of {size} bytes")))?;
            Ok(Class::Number { dtype, big_endian: bits & 1 != 0 })
        };
        let little_endian = |dtype| Ok(Class::Number { dtype, big_endian: false });
        let class = match class {
            0 => number(if bits & 8 == 0 { "uint" } else { "int" }),
            1 if size == 2 && message.rest.get(5) == Some(&8) => number("bfloat"),
            1 => number("float"),
            3 => Ok(Class::FixedString),
            5 => Ok(Class::Opaque),
            // h5py writes a complex number as a pair named r and i, and a boolean as an enumeration.
            6 if bits == 2 && message.rest.starts_with(b"r\0") && size == 8 => little_endian(DType::Complex64),
            6 if bits == 2 && message.rest.starts_with(b"r\0") && size == 16 => little_endian(DType::Complex128),
            8 if bits == 2 && size == 1 => little_endian(DType::Bool),
            9 if bits & 15 == 1 => Ok(Class::HeapString),
            _ => Err(unsupported("compound, array and reference types")),
        }?;
        if size == 0 { Err(damaged("datatype")) } else { Ok(Self { class, size }) }
    }
}

/// The sizes in a dataspace message. A space that holds nothing counts as a list of none.
pub fn dims(mut message: Cursor<'_>) -> Result<Vec<u64>> {
    take_dims(&mut message)
}

/// The sizes to which a dataset may grow. `None` where there is no limit.
pub fn max_dims(mut message: Cursor<'_>) -> Result<Vec<Option<u64>>> {
    let are_stated = message.clone().skip(2)?.byte()? & 1 != 0;
    let dims = take_dims(&mut message)?;
    dims.into_iter().map(|size| if are_stated { message.limit() } else { Ok(Some(size)) }).collect()
}

fn take_dims(message: &mut Cursor<'_>) -> Result<Vec<u64>> {
    let (version, rank, kind) = (message.byte()?, message.byte()?, message.skip(1)?.byte()?);
    match (version, kind) {
        _ if rank > MAX_RANK => return Err(damaged("dataspace")),
        (1, _) => message.skip(4)?,
        (2, 2) => return Ok(vec![0]),
        (2, _) => &mut *message,
        _ => return Err(damaged("dataspace")),
    };
    (0..rank).map(|_| message.length()).collect()
}

/// The number of bytes that elements of `size` take, saturating.
pub fn byte_count(dims: &[u64], size: usize) -> u64 {
    dims.iter().fold(size as u64, |bytes, &along| bytes.saturating_mul(along))
}
