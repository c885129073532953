//! A list of arrays that a loop fills: a tensor list, a tensor array or a stack.

use super::layout::{concat, split, stack, unstack};
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory::{self, ARRAY_BYTES, Charge};
use crate::tensor::{DType, Shape};

pub struct List {
    pub dtype: DType,
    /// What is known of the shape of every item.
    pub item_shape: Shape,
    /// An item that has not been set reads as zeros.
    items: Vec<Option<Array>>,
    charge: Charge,
}

impl List {
    pub fn new(dtype: DType, item_shape: Shape, count: usize) -> Result<Self> {
        Ok(Self { dtype, item_shape, charge: Charge::new(count, ARRAY_BYTES)?, items: vec![None; count] })
    }

    pub fn duplicate(&self) -> Result<Self> {
        let empty = Self::new(self.dtype, self.item_shape.clone(), self.len())?;
        Ok(Self { items: self.items.clone(), ..empty })
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn resize(&mut self, count: usize) -> Result<()> {
        self.charge = Charge::new(count, ARRAY_BYTES)?;
        self.items.resize(count, None);
        Ok(())
    }

    /// With `may_grow`, an index past the end makes the list longer.
    pub fn set(&mut self, index: usize, item: Array, may_grow: bool) -> Result<()> {
        item.require_dtype(self.dtype)?;
        if may_grow && index >= self.len() {
            self.resize(index + 1)?;
        }
        self.require_index(index).map(|()| self.items[index] = Some(item))
    }

    /// Sets the item at each index to the matching row of `array`.
    pub fn scatter(&mut self, indices: &[usize], array: &Array, may_grow: bool) -> Result<()> {
        if array.dims().first() != Some(&indices.len()) {
            return Err(Error::new(format!("{array} does not have {} rows", indices.len())));
        }
        indices.iter().zip(unstack(array, 0)?).try_for_each(|(&index, row)| self.set(index, row, may_grow))
    }

    /// Makes the items runs of these many rows of `array`.
    pub fn split(&mut self, array: &Array, lengths: &[i64]) -> Result<()> {
        self.resize(lengths.len())?;
        split(array, 0, lengths)?.into_iter().enumerate().try_for_each(|(index, rows)| self.set(index, rows, false))
    }

    /// `hint` is what the reader knows of an item's shape.
    pub fn get(&self, index: usize, hint: &Shape) -> Result<Array> {
        self.require_index(index)?;
        self.items[index].clone().map_or_else(|| Array::zeros(self.dtype, &self.item_dims(hint)?), Ok)
    }

    pub fn pop(&mut self, hint: &Shape) -> Result<Array> {
        let last = self.get(self.len().saturating_sub(1), hint)?;
        self.resize(self.len() - 1).map(|()| last)
    }

    pub fn gather(&self, indices: &[usize], hint: &Shape) -> Result<Array> {
        let dims = self.item_dims(hint)?;
        if indices.is_empty() {
            return Array::zeros(self.dtype, &[&[0], &dims[..]].concat());
        }
        memory::require_room(indices.len(), ARRAY_BYTES)?;
        let known = Shape::new(dims.iter().map(|&size| size as i64));
        stack(indices.iter().map(|&index| self.get(index, &known)).collect::<Result<_>>()?, 0)
    }

    pub fn stack(&self, hint: &Shape) -> Result<Array> {
        self.gather(&(0..self.len()).collect::<Vec<_>>(), hint)
    }

    /// The items joined along their first axis, and how many rows each has.
    pub fn concat(&self, hint: &Shape) -> Result<[Array; 2]> {
        let items = (0..self.len()).map(|index| self.get(index, hint)).collect::<Result<Vec<_>>>()?;
        let lengths: Vec<_> = items.iter().map(|item| item.dims().first().copied().unwrap_or(0)).collect();
        let joined = match hint.dims().or(self.item_shape.dims()) {
            Some([_, rest @ ..]) if items.is_empty() => {
                Array::zeros(self.dtype, &self.item_dims(&Shape::new([&[0], rest].concat()))?)?
            }
            _ => concat(items, 0)?,
        };
        Ok([joined, Array::of_sizes(DType::Int64, &lengths)?])
    }

    /// From what the reader knows, what the list knows, and else any item that is set.
    fn item_dims(&self, hint: &Shape) -> Result<Vec<usize>> {
        let merged = match (hint.dims(), self.item_shape.dims()) {
            (Some(hint), Some(own)) => Shape::new(hint.iter().zip(own).map(|(&a, &b)| if a < 0 { b } else { a })),
            (Some(_), None) => hint.clone(),
            (None, _) => self.item_shape.clone(),
        };
        let stated = merged.sizes().map(|sizes| sizes.into_iter().map(|size| size as usize).collect());
        let dims = stated.or_else(|| Some(self.items.iter().flatten().next()?.dims().to_vec()));
        dims.ok_or_else(|| Error::new("the list has no item that would give the shape of its items"))
    }

    fn require_index(&self, index: usize) -> Result<()> {
        match index < self.len() {
            true => Ok(()),
            false => Err(Error::new(format!("a list of {} items has no item {index}", self.len()))),
        }
    }
}
