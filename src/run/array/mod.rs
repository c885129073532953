//! The run-time array: dense, row-major, and cheap to clone.
//!
//! To keep builds short, few functions are generic over the element type. Moving data goes by element width (`copy`).
//! Arithmetic converts to a compute type with [`Array::to`], and back with [`Array::cast`]; both are free where the
//! dtype is that type already. Methods that kernels call everywhere, but never for each element, are not inlined.

mod cast;
mod copy;
mod scalar;
mod stored;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use bytes::Bytes;

pub use copy::{Layout, for_each_row, strides_of};
pub use scalar::{Complex32, Complex64, Scalar};

use super::memory::{self, Charge};
use crate::error::{Error, Result};
use crate::tensor::DType;

/// Its sizes have passed [`memory::count`], so products of them do not overflow.
///
/// It is one pointer, since thousands of places move, clone or drop one, and each gets its own code for that.
#[derive(Clone)]
pub struct Array(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    dtype: DType,
    dims: Vec<usize>,
    data: Data,
}

#[derive(Clone)]
enum Data {
    /// Aligned for the dtype, and perhaps a few bytes longer than the array.
    Numbers(Arc<(Box<dyn Buffer>, Charge)>),
    /// A weight where it lies in the model's file, aligned for the dtype.
    Stored(Bytes),
    Strings(Arc<(Vec<Bytes>, Charge)>),
}

trait Buffer: Send + Sync {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
}

impl<T: Pod + Send + Sync> Buffer for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Data {
    fn numbers(buffer: Box<dyn Buffer>) -> Result<Self> {
        let charge = Charge::new(buffer.bytes().len(), 1)?;
        Ok(Self::Numbers(Arc::new((buffer, charge))))
    }

    fn strings(strings: Vec<Bytes>) -> Result<Self> {
        let size = strings.iter().fold(0usize, |sum, string| sum.saturating_add(size_of::<Bytes>() + string.len()));
        Ok(Self::Strings(Arc::new((strings, Charge::new(size, 1)?))))
    }
}

impl Array {
    fn of_parts(dtype: DType, dims: &[usize], data: Data) -> Self {
        Self(Arc::new(Parts { dtype, dims: dims.to_vec(), data }))
    }

    #[inline(never)]
    fn of_buffer(dtype: DType, dims: &[usize], count: usize, values: Box<dyn Buffer>) -> Result<Self> {
        require_count(dims, count)?;
        Ok(Self::of_parts(dtype, dims, Data::numbers(values)?))
    }

    #[inline(never)]
    pub fn new<T: Scalar>(dims: &[usize], values: Vec<T>) -> Result<Self> {
        Self::of_buffer(T::DTYPE, dims, values.len(), Box::new(values))
    }

    #[inline(never)]
    pub fn scalar<T: Scalar>(value: T) -> Result<Self> {
        Self::new(&[], vec![value])
    }

    #[inline(never)]
    pub fn vector<T: Scalar>(values: Vec<T>) -> Result<Self> {
        Self::new(&[values.len()], values)
    }

    pub fn of_flags(dims: &[usize], flags: impl IntoIterator<Item = bool>) -> Result<Self> {
        let bytes: Vec<_> = flags.into_iter().map(u8::from).collect();
        Self::of_buffer(DType::Bool, dims, bytes.len(), Box::new(bytes))
    }

    #[inline(never)]
    pub fn of_strings(dims: &[usize], strings: Vec<Bytes>) -> Result<Self> {
        require_count(dims, strings.len())?;
        Ok(Self::of_parts(DType::String, dims, Data::strings(strings)?))
    }

    /// Sizes or indices, as a vector of an integer dtype.
    #[inline(never)]
    pub fn of_sizes(dtype: DType, sizes: &[usize]) -> Result<Self> {
        Self::vector(sizes.iter().map(|&size| size as i64).collect())?.cast(dtype)
    }

    /// A copy of little-endian numbers.
    pub fn of_bytes(dtype: DType, dims: &[usize], bytes: &[u8]) -> Result<Self> {
        if memory::count(dims)?.checked_mul(width(dtype)?) != Some(bytes.len()) {
            return Err(Error::new(format!("{} bytes do not make up {dtype} {dims:?}", bytes.len())));
        }
        let mut array = Self::zeros(dtype, dims)?;
        array.bytes_mut()?.copy_from_slice(bytes);
        Ok(array)
    }

    /// Zeros, falses or empty strings.
    #[inline(never)]
    pub fn zeros(dtype: DType, dims: &[usize]) -> Result<Self> {
        if dtype == DType::String {
            return Self::of_strings(dims, memory::zeros(dims)?);
        }
        let words = memory::count(dims)?.saturating_mul(width(dtype)?).div_ceil(8);
        Ok(Self::of_parts(dtype, dims, Data::numbers(Box::new(memory::zeros::<u64>(&[words])?))?))
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn dims(&self) -> &[usize] {
        &self.0.dims
    }

    pub fn rank(&self) -> usize {
        self.0.dims.len()
    }

    #[inline(never)]
    pub fn count(&self) -> usize {
        self.0.dims.iter().product()
    }

    /// The sizes, if there are exactly `N`: `let [batch, height, width, channels] = image.dims_of_rank()?`.
    pub fn dims_of_rank<const N: usize>(&self) -> Result<[usize; N]> {
        self.0.dims[..].try_into().map_err(|_| self.wrong_rank(N, ""))
    }

    /// The sizes before the last `N`, and those `N`.
    pub fn last_dims<const N: usize>(&self) -> Result<(&[usize], [usize; N])> {
        let split = self.0.dims.split_last_chunk().map(|(leading, last)| (leading, *last));
        split.ok_or_else(|| self.wrong_rank(N, " or more"))
    }

    #[inline(never)]
    fn wrong_rank(&self, rank: usize, or_more: &str) -> Error {
        Error::new(format!("expected a tensor of rank {rank}{or_more}, but got {self}"))
    }

    /// The position of an axis that may count from the end.
    #[inline(never)]
    pub fn axis(&self, axis: i64) -> Result<usize> {
        resolve_axis(axis, self.rank())
    }

    /// The number of elements before an axis, along it, and after it.
    #[inline(never)]
    pub fn around(&self, axis: usize) -> [usize; 3] {
        [self.0.dims[..axis].iter().product(), self.0.dims[axis], self.0.dims[axis + 1..].iter().product()]
    }

    /// The same elements, shared, with other sizes.
    #[inline(never)]
    pub fn reshaped(mut self, dims: &[usize]) -> Result<Self> {
        if memory::count(dims)? != self.count() {
            return Err(Error::new(format!("{self} cannot be given the shape {dims:?}")));
        }
        if self.dims() != dims {
            Arc::make_mut(&mut self.0).dims = dims.to_vec();
        }
        Ok(self)
    }

    /// The numbers as little-endian bytes. Strings have none.
    pub fn bytes(&self) -> &[u8] {
        match &self.0.data {
            Data::Numbers(owned) => &owned.0.bytes()[..self.count() * self.0.dtype.width().unwrap_or(0)],
            Data::Stored(bytes) => bytes,
            Data::Strings(_) => &[],
        }
    }

    /// The elements, which must be of type `T`. Bools are `u8`, and quantised dtypes are their plain integers.
    #[inline(never)]
    pub fn slice<T: Scalar>(&self) -> Result<&[T]> {
        self.require_stored_as(T::DTYPE)?;
        // Only an empty buffer can be out of alignment.
        Ok(bytemuck::try_cast_slice(self.bytes()).unwrap_or_default())
    }

    /// As [`Array::slice`]. They are changed in place if this is their only owner, and are copied first otherwise.
    #[inline(never)]
    pub fn slice_mut<T: Scalar>(&mut self) -> Result<&mut [T]> {
        self.require_stored_as(T::DTYPE)?;
        Ok(bytemuck::try_cast_slice_mut(self.bytes_mut()?).unwrap_or_default())
    }

    #[inline(never)]
    pub fn strings(&self) -> Result<&[Bytes]> {
        match &self.0.data {
            Data::Strings(owned) => Ok(&owned.0),
            Data::Numbers(_) | Data::Stored(_) => Err(Error::new(format!("expected strings, but got {self}"))),
        }
    }

    /// Whether changing it takes no copy.
    pub fn is_unique(&self) -> bool {
        let has_own_data = match &self.0.data {
            Data::Numbers(owned) => Arc::strong_count(owned) == 1,
            Data::Strings(owned) => Arc::strong_count(owned) == 1,
            Data::Stored(_) => false,
        };
        has_own_data && Arc::strong_count(&self.0) == 1
    }

    #[inline(never)]
    pub fn require_dtype(&self, dtype: DType) -> Result<()> {
        if self.0.dtype == dtype { Ok(()) } else { Err(Error::new(format!("expected {dtype}, but got {self}"))) }
    }

    #[inline(never)]
    pub fn require_dims(&self, dims: &[usize]) -> Result<()> {
        if self.0.dims == dims {
            Ok(())
        } else {
            Err(Error::new(format!("expected the shape {dims:?}, but got {self}")))
        }
    }

    fn require_stored_as(&self, dtype: DType) -> Result<()> {
        if scalar::stored_as(self.0.dtype) == dtype { Ok(()) } else { self.require_dtype(dtype) }
    }

    /// As [`Array::slice_mut`], whatever the dtype.
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        if !self.is_unique() {
            *self = Self::of_bytes(self.0.dtype, &self.0.dims, self.bytes())?;
        }
        let length = self.bytes().len();
        let owned =
            if let Data::Numbers(owned) = &mut Arc::make_mut(&mut self.0).data { Arc::get_mut(owned) } else { None };
        Ok(&mut owned.ok_or_else(|| Error::new("expected numbers, but got strings"))?.0.bytes_mut()[..length])
    }

    fn strings_mut(&mut self) -> Result<&mut [Bytes]> {
        if !self.is_unique() {
            *self = Self::of_strings(self.dims(), self.strings()?.to_vec())?;
        }
        let owned =
            if let Data::Strings(owned) = &mut Arc::make_mut(&mut self.0).data { Arc::get_mut(owned) } else { None };
        Ok(&mut owned.ok_or_else(|| Error::new("expected strings, but got numbers"))?.0)
    }
}

/// The position among `rank` axes of one that may count from the end.
#[inline(never)]
pub fn resolve_axis(axis: i64, rank: usize) -> Result<usize> {
    let position = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
    position.filter(|&at| at < rank).ok_or_else(|| Error::new(format!("there is no axis {axis} among {rank}")))
}

fn width(dtype: DType) -> Result<usize> {
    dtype.width().ok_or_else(|| Error::new(format!("expected numbers, but got a {dtype}")))
}

fn require_count(dims: &[usize], count: usize) -> Result<()> {
    match memory::count(dims)? == count {
        true => Ok(()),
        false => Err(Error::new(format!("{count} values do not make up the shape {dims:?}"))),
    }
}

/// `float32 [1, 10]`.
impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:?}", self.0.dtype, self.0.dims)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_owner_changes_an_array_in_place() {
        let mut first = Array::vector(vec![1.0f32, 2.0]).unwrap();
        let (mut second, address) = (first.clone(), first.bytes().as_ptr());
        first.slice_mut::<f32>().unwrap()[0] = 5.0;
        second.slice_mut::<f32>().unwrap()[1] = 7.0;
        assert_eq!([first.slice::<f32>().unwrap(), second.slice().unwrap()], [[5.0, 2.0], [1.0, 7.0]]);
        assert_eq!(second.bytes().as_ptr(), address);
    }
}
