//! NumPy's `.npy` format, written so that `numpy.load` needs neither pickle nor another package.

use std::io::{self, Write};

use super::{DType, Element, Number, Values};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::text::byte_size;

/// Every string takes the room of the longest, so a small tensor could otherwise fill the disk.
const MAX_STRING_BYTES: u64 = 16 << 30;
/// NumPy's own limit.
const MAX_RANK: usize = 64;

/// A tensor that has been found fit to be written.
pub struct Npy {
    values: Values,
    /// What the elements become: the tensor's own dtype, if NumPy has it.
    dtype: DType,
    width: usize,
}

impl Npy {
    pub fn new(values: Values) -> Result<Self> {
        values.limit_expansion(values.count())?;
        let dtype = numpy_equivalent(values.dtype());
        let npy = Self { width: dtype.width().unwrap_or_else(|| values.longest_string().max(1)), dtype, values };
        let cause = if npy.values.dims().len() > MAX_RANK {
            format!("NumPy allows at most {MAX_RANK} axes")
        } else if dtype == DType::String && npy.data_size() > MAX_STRING_BYTES {
            format!("padded to the longest of them, the strings would take {}", byte_size(npy.data_size()))
        } else {
            return Ok(npy);
        };
        Err(Error::over_limit(cause).advise("Take a slice of it."))
    }

    /// For a container that has the tensor's own dtype, where NumPy may not.
    pub fn with_own_dtype(self) -> Self {
        let dtype = self.values.dtype();
        Self { dtype, width: dtype.width().unwrap_or(self.width), ..self }
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn dims(&self) -> &[u64] {
        self.values.dims()
    }

    /// `float32 [3, 4] (48 B)`
    pub fn describe(&self) -> String {
        format!("{} {} ({})", self.dtype, self.values.shape(), byte_size(self.data_size()))
    }

    /// The size of the file without its header.
    pub fn data_size(&self) -> u64 {
        self.values.count().saturating_mul(self.width as u64)
    }

    /// A clause on what the elements become, if NumPy lacks their dtype.
    pub fn conversion(&self) -> Option<String> {
        match self.values.dtype() {
            DType::String => Some(format!(
                "strings are saved as bytes of one width (S{}), from which NumPy drops trailing zero bytes",
                self.width
            )),
            stored if stored == self.dtype => None,
            stored => Some(format!("NumPy has no {stored}, so the same values are saved as {}", self.dtype)),
        }
    }

    /// Checks the checksums, then streams the file. `progress` advances by [`Npy::data_size`].
    /// A failure that is not the writer's comes wrapped by [`io::Error::other`].
    pub fn write(&self, out: &mut dyn Write, progress: &Progress) -> io::Result<()> {
        out.write_all(&self.header())?;
        self.write_data(out, progress)
    }

    /// The same without the header.
    pub fn write_data(&self, out: &mut dyn Write, progress: &Progress) -> io::Result<()> {
        let mut written = Ok(());
        let read = self.for_each_chunk(|bytes| {
            written = out.write_all(bytes);
            written
                .as_ref()
                .map_err(|_| Error::internal("cannot write"))
                .and_then(|()| progress.advance(bytes.len() as u64))
        });
        written.and(read.map_err(io::Error::other))
    }

    fn for_each_chunk(&self, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (stored, mut converted) = (self.values.dtype(), Vec::new());
        let Some(stored_width) = stored.width() else {
            return self.values.iter().try_for_each(|element| {
                converted.clear();
                self.encode(&element, &mut converted);
                put(&converted)
            });
        };
        self.values.for_each_chunk(|chunk| {
            if stored == self.dtype && stored != DType::Bool {
                return put(chunk);
            }
            converted.clear();
            chunk.chunks(stored_width).for_each(|number| self.encode(&Element::decode(stored, number), &mut converted));
            put(&converted)
        })
    }

    /// For the elements that cannot be copied as they are stored.
    fn encode(&self, element: &Element, out: &mut Vec<u8>) {
        let end = out.len() + self.width;
        match element {
            Element::String(text) => out.extend_from_slice(text),
            Element::Float(number) => out.extend(number.to_le_bytes()),
            integer => out.extend(integer.integer().unwrap_or(0).to_le_bytes()),
        }
        out.resize(end, 0);
    }

    fn header(&self) -> Vec<u8> {
        let kind = match self.dtype.number() {
            Number::Float => 'f',
            Number::Signed => 'i',
            Number::Unsigned => 'u',
            Number::Bool => 'b',
            Number::Complex => 'c',
            Number::Other => 'S',
        };
        let order = if self.width == 1 || kind == 'S' { '|' } else { '<' };
        let shape: String = self.values.dims().iter().map(|size| format!("{size},")).collect();
        let fields = format!("{{'descr': '{order}{kind}{}', 'fortran_order': False, 'shape': ({shape})}}", self.width);
        let start = b"\x93NUMPY\x01\x00";
        // The data begins at a multiple of 64 bytes, after a two-byte length and the padded line.
        let length = (start.len() + 2 + fields.len() + 1).next_multiple_of(64) - start.len() - 2;
        [start, &(length as u16).to_le_bytes()[..], format!("{fields:0$}\n", length - 1).as_bytes()].concat()
    }
}

/// The dtype itself, or one of NumPy's that holds all its values exactly.
fn numpy_equivalent(dtype: DType) -> DType {
    use DType::*;
    match dtype {
        Qint8 | Int4 | Int2 => Int8,
        Quint8 | Uint4 | Uint2 => Uint8,
        Qint16 => Int16,
        Quint16 => Uint16,
        Qint32 => Int32,
        Float16 | Float64 => dtype,
        _ if dtype.number() == Number::Float => Float32,
        _ => dtype,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::Storage;
    use crate::tensor::samples::{dense, leading};

    fn written(values: Values) -> (String, Vec<u8>) {
        let mut file = Vec::new();
        Npy::new(values).unwrap().write(&mut file, &Progress::default()).unwrap();
        let end = 10 + usize::from(u16::from_le_bytes([file[8], file[9]]));
        assert_eq!((&file[..8], end % 64, file[end - 1]), (&b"\x93NUMPY\x01\x00"[..], 0, b'\n'));
        (String::from_utf8_lossy(&file[10..end]).trim().to_owned(), file[end..].to_vec())
    }

    #[test]
    fn numbers_follow_a_padded_header() {
        let (header, data) = written(leading(DType::Int16, &[1, 2], &[1, 2]));
        assert_eq!(header, "{'descr': '<i2', 'fortran_order': False, 'shape': (1,2,)}");
        assert_eq!(data, [1, 2, 1, 2]);
    }

    #[test]
    fn dtypes_that_numpy_lacks_keep_their_values() {
        let (header, data) = written(dense(DType::Bfloat16, &[], &[0xc0, 0x3f]));
        assert!(header.contains("'<f4'") && header.contains("()") && data == 1.5f32.to_le_bytes());
        let (header, data) = written(dense(DType::Int4, &[2], &[0x0f, 0x07]));
        assert!(header.contains("'|i1'") && data == [0xff, 7]);
        let strings = Storage::Strings(vec!["abc".into(), "d".into()]);
        let (header, data) = written(Values::new(DType::String, vec![3], strings).unwrap());
        assert!(header.contains("'|S3'") && data == b"abcd\0\0d\0\0");
    }

    #[test]
    fn terabytes_are_refused() {
        assert!(Npy::new(leading(DType::Float32, &[1 << 40], &[])).err().unwrap().cause.contains("too many"));
    }
}
