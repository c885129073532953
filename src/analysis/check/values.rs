//! Stored values that cannot be read, fail their checksum, or are not finite.

use hashbrown::HashSet;
use rayon::prelude::*;

use super::finding::{Finding, Severity};
use crate::analysis::parameters::Entry;
use crate::error::{Error, ErrorKind, Result};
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

    match model.dialect() {
        Dialect::TensorFlow => other_constants(model, stored, findings),
        Dialect::Tflite | Dialect::Keras | Dialect::Checkpoint => {}
    }
}

/// Constants that are not among the stored tensors, and any whose value is not of the dtype that it declares.
fn other_constants(model: &Model, stored: &[Entry], findings: &mut Vec<Finding>) {
    let read: HashSet<_> = stored.iter().filter_map(|entry| entry.node).collect();
    let constants = model.graphs().iter().flat_map(|graph| graph.nodes_of(Trait::Constant));
    for node in constants {
        let value = node.constant();
        if let Some((Ok(tensor), declared)) = value.as_ref().zip(node.attr_dtype("dtype"))
            && tensor.dtype != declared
        {
            let message = format!("it is declared as {declared}, but its value is {}", tensor.dtype);
            findings.push(Finding::error("damaged_value", message).at(node));
        }
        if read.contains(&node.key()) {
            continue;
        }
        let finding = match value {
            Some(Ok(tensor)) if is_opaque(tensor.dtype) => None,
            Some(Ok(tensor)) => tensor.values().err().map(|error| damaged(&error)),
            Some(Err(error)) => Some(Finding::error("damaged_value", &error.cause)),
            // That is a missing attribute, which has its own finding.
            None => None,
        };
        findings.extend(finding.map(|finding| finding.at(node)));
    }
}

fn is_opaque(dtype: DType) -> bool {
    matches!(dtype, DType::Resource | DType::Variant)
}

fn damaged(error: &Error) -> Finding {
    match error.kind {
        ErrorKind::Unsupported | ErrorKind::OverLimit => {
            Finding::warning("not_checked", format!("its values are not checked: {}", error.cause))
        }
        _ if error.cause.contains("checksum") => Finding::error("checksum", &error.cause),
        _ => Finding::error("damaged_value", &error.cause),
    }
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
