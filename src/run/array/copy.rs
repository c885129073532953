//! Moving elements between arrays, whatever their dtype. Slicing, joining, transposing and padding are built on it.

use std::ops::Range;

use super::Array;
use crate::error::{Error, Result};
use crate::tensor::DType;

/// Where the elements of a block lie in an array: the first one, and the distance to the next along each axis.
#[derive(Clone, Debug)]
pub struct Layout {
    pub start: usize,
    pub strides: Vec<isize>,
}

impl Layout {
    /// All of a row-major array.
    pub fn dense(dims: &[usize]) -> Self {
        Self { start: 0, strides: strides_of(dims).into_iter().map(|stride| stride as isize).collect() }
    }

    /// The part of a row-major array that begins at the position `origin`.
    pub fn from_origin(dims: &[usize], origin: &[usize]) -> Self {
        let start = strides_of(dims).iter().zip(origin).map(|(stride, along)| stride * along).sum();
        Self { start, ..Self::dense(dims) }
    }

    /// An array seen as one of `rank` axes, where those that it lacks and those of size 1 repeat it.
    pub fn broadcast(dims: &[usize], rank: usize) -> Self {
        let own = dims.iter().zip(strides_of(dims)).map(|(&size, stride)| if size == 1 { 0 } else { stride as isize });
        Self { start: 0, strides: std::iter::repeat_n(0, rank.saturating_sub(dims.len())).chain(own).collect() }
    }

    fn fits(&self, block: &[usize], count: usize) -> bool {
        let reach = |keep: fn(i128, i128) -> i128| {
            let spans = block.iter().zip(&self.strides).map(|(&size, &stride)| (size as i128 - 1) * stride as i128);
            self.start as i128 + spans.map(|span| keep(span, 0)).sum::<i128>()
        };
        self.strides.len() == block.len() && reach(i128::min) >= 0 && reach(i128::max) < count as i128
    }
}

pub fn strides_of(dims: &[usize]) -> Vec<usize> {
    let mut strides = vec![1; dims.len()];
    for axis in (1..dims.len()).rev() {
        strides[axis - 1] = strides[axis] * dims[axis];
    }
    strides
}

/// Walks a block in two layouts at once, a row at a time. `visit` gets where the row starts in each, its length, and
/// its stride in each. Axes that follow each other in both layouts are joined, so rows are as long as they can be.
pub fn for_each_row(block: &[usize], layouts: [&Layout; 2], visit: &mut dyn FnMut([usize; 2], usize, [isize; 2])) {
    if block.contains(&0) {
        return;
    }
    let mut axes: Vec<(usize, [isize; 2])> = Vec::new();
    for (axis, &size) in block.iter().enumerate().filter(|&(_, &size)| size > 1) {
        let strides = layouts.map(|layout| layout.strides[axis]);
        match axes.last_mut() {
            Some(outer) if outer.1 == strides.map(|stride| stride * size as isize) => {
                *outer = (outer.0 * size, strides)
            }
            _ => axes.push((size, strides)),
        }
    }
    let (length, row_strides) = axes.pop().unwrap_or((1, [1, 1]));
    let (mut position, mut starts) = (vec![0; axes.len()], layouts.map(|layout| layout.start as isize));
    'rows: loop {
        visit([starts[0] as usize, starts[1] as usize], length, row_strides);
        for (along, &(size, strides)) in position.iter_mut().zip(&axes).rev() {
            let steps = if *along + 1 < size { 1 } else { -(*along as isize) };
            *along = along.wrapping_add_signed(steps);
            starts = [starts[0] + steps * strides[0], starts[1] + steps * strides[1]];
            if steps == 1 {
                continue 'rows;
            }
        }
        return;
    }
}

impl Array {
    /// A new array of the elements that `layout` picks.
    pub fn pick(&self, dims: &[usize], layout: &Layout) -> Result<Self> {
        let mut picked = Self::zeros(self.0.dtype, dims)?;
        picked.copy_block(&Layout::dense(dims), self, layout, dims)?;
        picked.recounted()
    }

    /// Strings that were copied in are shared, but each counts against the limit, since reading them all takes time.
    pub fn recounted(self) -> Result<Self> {
        if self.dtype() != DType::String {
            return Ok(self);
        }
        let (dims, strings) = (self.dims().to_vec(), self.strings()?.to_vec());
        drop(self);
        Self::of_strings(&dims, strings)
    }

    /// Overwrites the block at `to` with the block of `source` at `from`.
    pub fn copy_block(&mut self, to: &Layout, source: &Self, from: &Layout, block: &[usize]) -> Result<()> {
        source.require_dtype(self.0.dtype)?;
        if block.contains(&0) {
            return Ok(());
        }
        if !to.fits(block, self.count()) || !from.fits(block, source.count()) {
            return Err(Error::new(format!("a block of shape {block:?} does not fit both {source} and {self}")));
        }
        let layouts = [to, from];
        match self.0.dtype.width() {
            None => copy_rows(self.strings_mut()?, source.strings()?, layouts, block),
            Some(1) => copy_words::<1>(self.bytes_mut()?, source.bytes(), layouts, block),
            Some(2) => copy_words::<2>(self.bytes_mut()?, source.bytes(), layouts, block),
            Some(4) => copy_words::<4>(self.bytes_mut()?, source.bytes(), layouts, block),
            Some(8) => copy_words::<8>(self.bytes_mut()?, source.bytes(), layouts, block),
            Some(_) => copy_words::<16>(self.bytes_mut()?, source.bytes(), layouts, block),
        }
        Ok(())
    }

    /// Copies runs of `length` elements. Each pair says where a run starts here, and where in `source`.
    pub fn copy_runs(
        &mut self,
        source: &Self,
        length: usize,
        starts: &mut dyn Iterator<Item = (usize, usize)>,
    ) -> Result<()> {
        source.require_dtype(self.0.dtype)?;
        let done = match self.0.dtype.width() {
            _ if length == 0 => Some(()),
            None => copy_runs(self.strings_mut()?, source.strings()?, 1, length, starts),
            Some(width) => copy_runs(self.bytes_mut()?, source.bytes(), width, length, starts),
        };
        done.ok_or_else(|| Error::new(format!("a run of {length} values does not fit both {source} and {self}")))
    }

    /// The elements in a row-major `range`, as an array of these sizes.
    pub fn run(&self, range: Range<usize>, dims: &[usize]) -> Result<Self> {
        let mut run = Self::zeros(self.0.dtype, &[range.len()])?;
        run.copy_runs(self, range.len(), &mut std::iter::once((0, range.start)))?;
        run.reshaped(dims)
    }
}

fn copy_words<const WIDTH: usize>(out: &mut [u8], source: &[u8], layouts: [&Layout; 2], block: &[usize]) {
    copy_rows(out.as_chunks_mut::<WIDTH>().0, source.as_chunks().0, layouts, block);
}

fn copy_rows<T: Clone>(out: &mut [T], source: &[T], layouts: [&Layout; 2], block: &[usize]) {
    for_each_row(block, layouts, &mut |[mut to, mut from], length, strides| match strides {
        [1, 1] => out[to..to + length].clone_from_slice(&source[from..from + length]),
        [1, 0] => out[to..to + length].fill(source[from].clone()),
        [to_stride, from_stride] => {
            for _ in 0..length {
                out[to] = source[from].clone();
                (to, from) = (to.wrapping_add_signed(to_stride), from.wrapping_add_signed(from_stride));
            }
        }
    });
}

fn copy_runs<T: Clone>(
    out: &mut [T],
    source: &[T],
    width: usize,
    length: usize,
    starts: &mut dyn Iterator<Item = (usize, usize)>,
) -> Option<()> {
    for (to, from) in starts {
        let run = source.get(from.checked_mul(width)?..)?.get(..length * width)?;
        out.get_mut(to.checked_mul(width)?..)?.get_mut(..length * width)?.clone_from_slice(run);
    }
    Some(())
}
