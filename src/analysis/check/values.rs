//! Stored values that cannot be read, fail their checksum, or are not finite.

use hashbrown::HashSet;
use rayon::prelude::*;

use super::{Finding, Severity};
use crate::analysis::parameters::Entry;
use crate::error::{Error, Result};
use crate::model::{Model, WeightKind, WeightSource};
use crate::ops::{Dialect, Trait};
use crate::progress::Progress;
use crate::tensor::{DType, Number, Statistics, Wanted};
use crate::text::{counted, grouped};

pub(super) fn check(model: &Model, stored: &[Entry], progress: &Progress, findings: &mut Vec<Finding>) {
    // A missing shard has one finding, not one for each of its tensors.
    let reported: HashSet<&str> = model.origin.unreadable.iter().map(|fault| fault.cause.as_str()).collect();
    findings.par_extend(stored.par_iter().filter_map(|entry| {
        let finding = match read(entry, progress) {
            Err(error) if reported.contains(error.cause.as_str()) => return None,
            Err(error) => damaged(&error),
            Ok(finding) => finding?,
        };
        let own_name = entry.node.is_none_or(|node| model.node(node).name() == entry.name);
        let message = match own_name || entry.source != WeightSource::Checkpoint {
            true => finding.message,
            false => format!("{} (checkpoint key {})", finding.message, entry.name),
        };
        Some(Finding { node: entry.node, tensor: Some(entry.name.clone()), message, ..finding })
    }));

    let read: HashSet<_> = stored.iter().filter_map(|entry| entry.node).collect();
    let constants = model.graphs().iter().flat_map(|graph| graph.nodes_of(Trait::Constant));
    for node in constants.filter(|node| model.dialect() == Dialect::TensorFlow && !read.contains(&node.key())) {
        let error = match node.constant().unwrap_or_else(|| Err(Error::damaged("this constant has no value"))) {
            Ok(tensor) if is_opaque(tensor.dtype) => None,
            tensor => tensor.and_then(|tensor| tensor.values()).err(),
        };
        findings.extend(error.map(|error| damaged(&error).at(node)));
    }
}

fn is_opaque(dtype: DType) -> bool {
    matches!(dtype, DType::Resource | DType::Variant)
}

fn damaged(error: &Error) -> Finding {
    Finding::error(if error.cause.contains("checksum") { "checksum" } else { "damaged_value" }, &error.cause)
}

fn read(entry: &Entry, progress: &Progress) -> Result<Option<Finding>> {
    progress.advance(0)?;
    if is_opaque(entry.tensor.dtype) {
        return Ok(None);
    }
    let values = entry.tensor.values()?;
    if !matches!(values.dtype().number(), Number::Float | Number::Complex) {
        values.verify()?;
        return progress.advance(values.byte_size()).map(|()| None);
    }
    let Some(statistics) = values.statistics(progress)? else { return Ok(None) };
    let Some(severity) = severity(entry, &statistics) else { return Ok(None) };
    let counts = [(statistics.nan, "NaN"), (statistics.inf, "Inf")].into_iter().filter(|count| count.0 > 0);
    let counts: Vec<_> = counts.map(|(count, what)| format!("{} {what}", grouped(count))).collect();
    let mut message = format!("{} among {}", counts.join(" and "), counted(values.count() as usize, "value"));
    if let Some(first) = values.find(&Wanted::NotFinite, 0, &Progress::default())?.filter(|_| values.count() > 1) {
        message += &format!(", the first at {:?}", values.position(first));
    }
    Ok(Some(Finding { severity, ..Finding::error("not_finite", message) }))
}

/// Infinity has honest uses: masks, bounds, and the best loss so far. So has a lone NaN in the graph.
fn severity(entry: &Entry, statistics: &Statistics) -> Option<Severity> {
    let (has_nan, in_graph) = (statistics.nan > 0, entry.source == WeightSource::Constant);
    let is_mask = in_graph && !has_nan && statistics.magnitude().is_none_or(|magnitude| magnitude == 0.0);
    match entry.kind {
        _ if !has_nan && statistics.inf == 0 => None,
        WeightKind::Parameter if !is_mask => Some(Severity::Error),
        WeightKind::Parameter | WeightKind::Optimizer => Some(Severity::Warning),
        WeightKind::Bookkeeping => (has_nan && (!in_graph || entry.tensor.count() > 1)).then_some(Severity::Warning),
    }
}
