//! Reading an output as scores for classes, and finding the classes' names.

use super::array::Array;
use super::job::{Job, output_of};
use crate::analysis::guide::Classes;
use crate::format::files;
use crate::model::InstanceOutput;
use crate::sorting::order_by;
use crate::tensor::{DType, Number};

/// A row of scores for each example.
pub struct Scores {
    values: Vec<f64>,
    class_count: usize,
}

impl Scores {
    /// For real numbers with one axis of classes, last, and at most one other that is not of size 1.
    pub fn of(array: &Array) -> Option<Self> {
        let (&class_count, leading) = array.dims().split_last()?;
        let is_batch = leading.iter().skip(1).all(|&size| size == 1) && array.count() > 0;
        let fits = is_batch && class_count > 1 && array.dtype().number() == Number::Float;
        fits.then(|| Some(Self { values: array.to::<f64>().ok()?.into_owned(), class_count }))?
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks(self.class_count)
    }

    /// Whether each row sums to 1, as nearly as a quantised softmax does, whose small values round to zero.
    fn are_probabilities(&self, is_quantized: bool) -> bool {
        let sums = if is_quantized { 0.3..=1.1 } else { 0.99..=1.01 };
        self.values.iter().all(|value| (0.0..=1.0).contains(value))
            && self.rows().all(|row| sums.contains(&row.iter().sum()))
    }

    /// Whether an output of this name is for classes even if it has no labels.
    pub fn are_for_classes(&self, name: &str, is_quantized: bool) -> bool {
        name.to_lowercase().contains("logit") || self.are_probabilities(is_quantized)
    }

    pub fn are_finite(&self) -> bool {
        self.values.iter().all(|value| value.is_finite())
    }
}

/// The classes with the highest scores, the best first.
pub fn top(row: &[f64], count: usize) -> Vec<usize> {
    let mut classes = order_by(row.len(), &|one, other| row[other].total_cmp(&row[one]));
    classes.truncate(count);
    classes
}

/// The classes' names from an output of strings in the shape of the scores, as an Estimator gives them for each row.
pub fn names_among<'a>(mut outputs: impl Iterator<Item = &'a Array>, scores: &Array) -> Vec<String> {
    let strings = outputs.find(|output| output.dtype() == DType::String && output.dims() == scores.dims());
    let values = strings.and_then(|strings| strings.values().ok());
    values.map(|values| values.iter().map(|name| name.brief()).collect()).unwrap_or_default()
}

/// What the model and its files call the classes of each of these results, and why any file of labels is not used.
pub fn labels_of(job: &Job<'_>, results: &[(InstanceOutput, &Array)]) -> (Vec<Option<Classes>>, Vec<String>) {
    let tensors: Vec<_> = results.iter().map(|result| output_of(job.model(), result.0)).collect();
    Classes::of_outputs(job.analysis, &files::of(job.model()), &tensors, |tensor| {
        results[tensors.iter().position(|other| other.key() == tensor.key())?].1.dims().last().copied()
    })
}
