//! Einstein summation, as a batched matrix product between two transpositions.

use super::broadcast::{broadcast_to, common_dims};
use super::matmul::matmul;
use super::reduce::{Reduction, reduce};
use super::{layout, norm};
use crate::error::{Error, Result};
use crate::operation::{Dot, Einsum};
use crate::run::array::{Array, Layout, strides_of};

/// A letter's code, or for an axis of `...` this much more than its distance from the last of them.
type Label = usize;
const ELLIPSIS: Label = 256;

/// An array with a label for each axis.
struct Term {
    array: Array,
    labels: Vec<Label>,
}

pub fn einsum(equation: &Einsum, operands: Vec<Array>) -> Result<Array> {
    if operands.len() != equation.terms.len() {
        return Err(Error::new(format!("its equation has {} operands, not {}", equation.terms.len(), operands.len())));
    }
    let labelled = |(term, array): (&String, Array)| Term { labels: labels(term, array.rank()), array }.diagonal();
    let mut terms = equation.terms.iter().zip(operands).map(labelled).collect::<Result<Vec<_>>>()?;
    let spread = terms.iter().map(|term| term.labels.iter().filter(|&&label| label >= ELLIPSIS).count()).max();
    let result = labels(&equation.result, equation.result.len().saturating_sub(3) + spread.unwrap_or(0));
    let mut total = terms.pop().ok_or_else(|| Error::new("it has no inputs"))?;
    while let Some(next) = terms.pop() {
        let later: Vec<_> = terms.iter().flat_map(|term| &term.labels).chain(&result).copied().collect();
        total = contract(next, total, &later)?;
    }
    total.summed_but_for(&result)?.arranged(&result)
}

/// Makes the bias of an `EinsumDense` broadcast against a result of this rank.
pub fn aligned_bias(equation: &Einsum, bias: Array, rank: usize) -> Result<Array> {
    let spread = (rank + 3).saturating_sub(equation.result.len());
    let trailing = if equation.result.ends_with("...") { spread } else { 0 };
    let dims = [bias.dims(), &vec![1; trailing]].concat();
    bias.reshaped(&dims)
}

/// Keras's `Dot`: the first axis is the batch, and one axis of each operand is summed.
pub fn dot(dot: &Dot, operands: [Array; 2]) -> Result<Array> {
    let term = |side: usize| {
        let array = operands[side].clone();
        let mut labels: Vec<_> = (0..array.rank()).map(|axis| if axis == 0 { 0 } else { 2 * axis + side }).collect();
        labels[array.axis(dot.axes[side])?] = 1;
        let array = if dot.normalizes { norm::unit_length(array, &[dot.axes[side]], 1e-12)? } else { array };
        Ok::<_, Error>(Term { array, labels })
    };
    let (left, right) = (term(0)?, term(1)?);
    let result: Vec<_> = left.labels.iter().chain(&right.labels[1..]).copied().filter(|&label| label != 1).collect();
    let product = contract(left, right, &result)?.arranged(&result)?;
    if product.rank() == 1 { layout::expand_dims(product, 1) } else { Ok(product) }
}

fn labels(term: &str, rank: usize) -> Vec<Label> {
    let letters = |text: &str| text.bytes().map(Label::from).collect::<Vec<_>>();
    let Some((before, after)) = term.split_once("...") else { return letters(term) };
    let spread = (0..rank.saturating_sub(before.len() + after.len())).rev().map(|distance| ELLIPSIS + distance);
    [letters(before), spread.collect(), letters(after)].concat()
}

/// Multiplies two terms, and sums over the labels that are not `kept`.
fn contract(left: Term, right: Term, kept: &[Label]) -> Result<Term> {
    let left = left.summed_but_for(&[kept, &right.labels].concat())?;
    let right = right.summed_but_for(&[kept, &left.labels].concat())?;
    let (shared, ours): (Vec<Label>, Vec<Label>) = left.labels.iter().partition(|label| right.labels.contains(label));
    let (batch, summed): (Vec<Label>, Vec<Label>) = shared.iter().partition(|label| kept.contains(label));
    let theirs: Vec<_> = right.labels.iter().copied().filter(|label| !shared.contains(label)).collect();
    let depth = common_dims(&left.sizes(&summed)?, &right.sizes(&summed)?)?;
    let (rows, columns) = (left.sizes(&ours)?, right.sizes(&theirs)?);
    let first = left.matrices([&batch, &ours, &summed], [&rows, &depth])?;
    let product = matmul(&first, &right.matrices([&batch, &summed, &theirs], [&depth, &columns])?, [false; 2])?;
    let dims = [&product.dims()[..batch.len()], &rows, &columns].concat();
    Ok(Term { array: product.reshaped(&dims)?, labels: [batch, ours, theirs].concat() })
}

impl Term {
    fn axes(&self, labels: &[Label]) -> Result<Vec<usize>> {
        let axis = |label| self.labels.iter().position(|own| own == label);
        labels.iter().map(axis).collect::<Option<_>>().ok_or_else(|| Error::new("its result has a label of no operand"))
    }

    fn sizes(&self, labels: &[Label]) -> Result<Vec<usize>> {
        Ok(self.axes(labels)?.into_iter().map(|axis| self.array.dims()[axis]).collect())
    }

    /// Takes the diagonal of the axes that share a label.
    fn diagonal(self) -> Result<Self> {
        let (dims, misfit) = (self.array.dims(), || Error::new(format!("{} does not fit its equation", self.array)));
        if self.labels.len() != dims.len() {
            return Err(misfit());
        }
        let (mut labels, mut sizes, mut strides) = (Vec::new(), Vec::new(), Vec::new());
        for ((&label, &size), stride) in self.labels.iter().zip(dims).zip(strides_of(dims)) {
            match labels.iter().position(|&seen| seen == label) {
                Some(first) if sizes[first] != size => return Err(misfit()),
                Some(first) => strides[first] += stride as isize,
                None => {
                    labels.push(label);
                    sizes.push(size);
                    strides.push(stride as isize);
                }
            }
        }
        if labels.len() == dims.len() {
            return Ok(self);
        }
        Ok(Self { array: self.array.pick(&sizes, &Layout { strides, ..Layout::dense(&sizes) })?, labels })
    }

    fn summed_but_for(mut self, kept: &[Label]) -> Result<Self> {
        let axes: Vec<i64> =
            (0..).zip(&self.labels).filter(|(_, label)| !kept.contains(label)).map(|it| it.0).collect();
        if axes.is_empty() {
            return Ok(self);
        }
        self.labels.retain(|label| kept.contains(label));
        Ok(Self { array: reduce(self.array, Reduction::Sum, &axes, false)?, labels: self.labels })
    }

    fn arranged(self, labels: &[Label]) -> Result<Array> {
        let order = self.axes(labels)?;
        layout::transpose(self.array, &order)
    }

    /// A batch of matrices, whose rows and columns are groups of axes that are broadcast to these sizes.
    fn matrices(self, labels: [&[Label]; 3], [rows, columns]: [&[usize]; 2]) -> Result<Array> {
        let batch = self.sizes(labels[0])?;
        let array = broadcast_to(self.arranged(&labels.concat())?, &[&batch[..], rows, columns].concat())?;
        array.reshaped(&[&batch[..], &[rows.iter().product(), columns.iter().product()]].concat())
    }
}
