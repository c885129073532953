//! Reading an output as scores for classes, and finding the classes' names.

use super::array::Array;
use crate::error::Result;
use crate::model::Model;
use crate::ops::Dialect;
use crate::source::{Member, Zip};
use crate::tensor::{DType, Number};

/// A file of labels is small. A larger one is something else.
const MAX_LABEL_BYTES: u64 = 8 << 20;

/// A row of scores for each example.
pub struct Scores {
    values: Vec<f64>,
    pub class_count: usize,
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
    let mut classes: Vec<_> = (0..row.len()).collect();
    classes.sort_by(|&one, &other| row[other].total_cmp(&row[one]));
    classes.truncate(count);
    classes
}

/// The classes' names from an output of strings in the shape of the scores, as an Estimator gives them for each row.
pub fn names_among<'a>(mut outputs: impl Iterator<Item = &'a Array>, scores: &Array) -> Vec<String> {
    let strings = outputs.find(|output| output.dtype() == DType::String && output.dims() == scores.dims());
    let values = strings.and_then(|strings| strings.values().ok());
    values.map(|values| values.iter().map(|name| name.brief()).collect()).unwrap_or_default()
}

pub struct Labels {
    pub file: Member,
    pub names: Vec<String>,
}

impl Labels {
    /// One on each line.
    pub fn read(file: Member) -> Result<Self> {
        let bytes = file.bytes()?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
        Ok(Self { names: text.trim_end().split(['\n', '\r']).map(|line| line.trim().to_owned()).collect(), file })
    }

    /// Text files named for labels or classes: those packed into a TFLite model, its assets, and those beside it.
    pub fn near(model: &Model) -> Vec<Self> {
        let Some(own) = model.origin.files.first() else { return Vec::new() };
        let archive = (model.dialect() == Dialect::Tflite).then(|| Zip::open(own, own.bytes().ok()?).ok()).flatten();
        let folders = archive.map(Zip::into_folder).into_iter().chain([own.folder().join("assets"), own.folder()]);
        let files = folders.flat_map(|folder| folder.list().unwrap_or_default());
        files.filter(may_hold_labels).filter_map(|file| Self::read(file).ok()).collect()
    }
}

fn may_hold_labels(file: &Member) -> bool {
    let name = file.name().to_lowercase();
    let is_named = name.ends_with(".txt") && ["label", "class"].iter().any(|word| name.contains(word));
    is_named && file.is_file() && file.length() <= MAX_LABEL_BYTES
}
