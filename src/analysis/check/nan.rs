//! The short warning about NaN in weights, for those who have not asked for a whole check.

use crate::analysis::parameters::Entry;
use crate::model::WeightSource;
use crate::progress::Progress;
use crate::tensor::{DType, Number, Values, Wanted};
use crate::text::{counted, first_few};

/// Of a model that is too large to read, this many weights are, each of at most this size.
const SAMPLED_WEIGHTS: usize = 16;
const MAX_SAMPLED_BYTES: u64 = 64 << 10;
/// Finding a weight's values costs about as much as reading this many bytes.
const OVERHEAD_BYTES: u64 = 4096;

/// Reads every parameter if they take no more than `max_bytes`, and otherwise a few small ones from all over the
/// model. Training that has diverged leaves NaN in the biases too, so that sample finds the usual case.
pub fn in_parameters(parameters: &[Entry], max_bytes: u64, progress: &Progress) -> Option<String> {
    let is_stored = |entry: &&Entry| entry.source != WeightSource::Declared;
    let mut read: Vec<_> = parameters.iter().filter(is_stored).filter(|entry| may_be_nan(entry.tensor.dtype)).collect();
    let cost = read.iter().map(|entry| entry.tensor.byte_size().max(OVERHEAD_BYTES)).fold(0, u64::saturating_add);
    let is_sample = cost > max_bytes;
    if is_sample {
        read.retain(|entry| entry.tensor.byte_size() <= MAX_SAMPLED_BYTES);
        read = read.iter().copied().step_by(read.len().div_ceil(SAMPLED_WEIGHTS).max(1)).collect();
    }
    read.retain(|entry| {
        progress.advance(0).is_ok() && entry.tensor.values().is_ok_and(|values| has_nan(&values, progress))
    });
    let names: Vec<_> = read.iter().map(|entry| entry.name.as_str()).collect();
    warning(&names, is_sample)
}

/// `None` if there are no names.
pub fn warning(names: &[&str], is_sample: bool) -> Option<String> {
    let (count, shown) = (counted(names.len(), "weight"), first_few(names, names.len()));
    (!names.is_empty()).then(|| format!("NaN in {}{count}: {shown}", if is_sample { "at least " } else { "" }))
}

fn may_be_nan(dtype: DType) -> bool {
    matches!(dtype.number(), Number::Float | Number::Complex)
}

/// False too if it is cancelled.
pub fn has_nan(values: &Values, progress: &Progress) -> bool {
    // The search is the quicker pass, but it also stops at infinity.
    may_be_nan(values.dtype())
        && matches!(values.find(&Wanted::NotFinite, 0, progress), Ok(Some(_)))
        && matches!(values.statistics(progress), Ok(Some(statistics)) if statistics.nan > 0)
}
