//! The outputs for people: the top classes, or a preview.

use std::path::PathBuf;

use super::outputs::Fetched;
use crate::analysis::guide::Classes;
use crate::cli::Out;
use crate::cli::out::{self, DIM, PLAIN, STRONG, TYPE};
use crate::error::Result;
use crate::format::labels::LabelFile;
use crate::progress::Progress;
use crate::run::classes::{Scores, labels_of, names_among, top};
use crate::run::real::in_real_units;
use crate::run::{Array, Job};
use crate::tensor::{Number, brief};
use crate::text::{counted, first_few, grouped};

const TOP: usize = 5;
/// How many examples of a batch have their classes shown.
const MOST_EXAMPLES: usize = 8;
const MOST_SHOWN_WHOLE: u64 = 200;

pub struct Shown {
    pub labels: Option<(PathBuf, LabelFile)>,
    pub top: Option<usize>,
    pub is_full: bool,
}

pub fn write(out: &mut Out, job: &Job<'_>, fetched: &[Fetched<'_>], shown: &Shown) -> Result<()> {
    let (classes, doubts) = classes(job, fetched, shown);
    for (position, (output, classes)) in fetched.iter().zip(&classes).enumerate() {
        if position > 0 {
            out.line(PLAIN, "")?;
        }
        let name = if output.port.key.is_some() { output.port.name.as_str() } else { "" };
        out.table("", [STRONG, TYPE, DIM], [[output.port.label(), &output.array.to_string(), name]])?;
        output.quantization.iter().try_for_each(|it| out.line(DIM, &format!("in real units, by {it}")))?;
        let reals = in_real_units(&output.array, output.quantization)?;
        let scores = Scores::of(&reals).filter(|scores| scores.are_finite() && !shown.is_full);
        if let Some(classes) = classes.as_ref().filter(|classes| classes.are_ids && !shown.is_full) {
            write_preview(out, &reals, false)?;
            write_ids(out, &reals, classes)?;
            continue;
        }
        let labels = classes.as_ref().filter(|_| scores.is_some());
        let is_for_classes = |scores: &Scores| {
            labels.is_some()
                || shown.top.is_some()
                || scores.are_for_classes(output.port.label(), output.quantization.is_some())
        };
        match scores.filter(is_for_classes) {
            Some(scores) => {
                let among_outputs = || names_among(fetched.iter().map(|output| &output.array), &reals);
                let names = labels.map_or_else(among_outputs, |labels| labels.names.clone());
                write_classes(out, &scores, &names, shown.top.unwrap_or(TOP))?
            }
            None => write_preview(out, &reals, shown.is_full)?,
        }
        labels.iter().try_for_each(|labels| out.line(DIM, &format!("labels from {}", labels.source)))?;
    }
    let tell = if shown.labels.is_some() { out::warning } else { out::note };
    doubts.iter().filter(|_| !shown.is_full).for_each(|doubt| tell(doubt));
    Ok(())
}

/// The labels of each output, and why any file of them is not used.
fn classes(job: &Job<'_>, fetched: &[Fetched<'_>], shown: &Shown) -> (Vec<Option<Classes>>, Vec<String>) {
    let count = |output: &Fetched<'_>| output.array.dims().last().copied();
    let Some((path, file)) = &shown.labels else {
        return labels_of(job, &Vec::from_iter(fetched.iter().map(|output| (output.port.tensor, &output.array))));
    };
    let of_output = |output: &Fetched<'_>| {
        let has_scores = output.array.dtype().number() == Number::Float || output.quantization.is_some();
        let names = file.for_classes(count(output).filter(|_| has_scores)?)?.to_vec();
        let source = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Some(Classes { names, are_ids: false, source, plain_file: None })
    };
    let classes: Vec<_> = fetched.iter().map(of_output).collect();
    let unused =
        || format!("{} has {}, and no output has a score for that many classes", path.display(), file.describe());
    let doubts = Vec::from_iter(classes.iter().all(Option::is_none).then(unused));
    (classes, doubts)
}

/// The names of the first numbers that an output holds.
fn write_ids(out: &mut Out, ids: &Array, classes: &Classes) -> Result<()> {
    let name = |&id: &f64| {
        classes.names.get(id as usize).filter(|name| id >= 0.0 && !name.is_empty()).map_or("?", String::as_str)
    };
    out.line(STRONG, &first_few(ids.to::<f64>()?.iter().map(name), ids.count()))?;
    out.line(DIM, &format!("labels from {}", classes.source))
}

fn write_classes(out: &mut Out, scores: &Scores, names: &[String], count: usize) -> Result<()> {
    let (examples, mut rows) = (scores.rows().len(), Vec::new());
    for (example, row) in scores.rows().enumerate().take(MOST_EXAMPLES) {
        for (rank, class) in top(row, count).into_iter().enumerate() {
            let title = if examples > 1 && rank == 0 { format!("[{example}]") } else { String::new() };
            let name = names.get((example * row.len() + class) % names.len().max(1)).cloned().unwrap_or_default();
            rows.push([title, format!("class {class}"), brief(row[class]), name]);
        }
    }
    out.table("  ", [DIM, PLAIN, TYPE, STRONG], rows)?;
    if examples > MOST_EXAMPLES {
        out.line(
            DIM,
            &format!(
                "{MOST_EXAMPLES} of {}; for more, use --full, --json or -o FILE.npz",
                counted(examples, "example")
            ),
        )?;
    }
    Ok(())
}

fn write_preview(out: &mut Out, array: &Array, is_full: bool) -> Result<()> {
    let values = array.values()?;
    let statistics =
        values.statistics(&Progress::default())?.filter(|_| values.dtype().is_real() && values.count() > 1);
    if let Some(statistics) = statistics {
        let facts: Vec<_> = statistics.facts().into_iter().map(|(label, figure)| format!("{label} {figure}")).collect();
        out.line(DIM, &facts.join("  "))?;
    }
    let fitting = [3, 2].into_iter().find(|&edge| values.printed_count(Some(edge)) <= 40).unwrap_or(1);
    let edge = (!is_full && values.count() > MOST_SHOWN_WHOLE).then_some(fitting);
    out.raw(|text| values.print(text, edge).and_then(|()| writeln!(text)))?;
    if values.printed_count(edge) < values.count() {
        let (printed, all) = (grouped(values.printed_count(edge)), grouped(values.count()));
        out.line(DIM, &format!("{printed} of {all} values; for more, use --full, --json or -o FILE.npz"))?;
    }
    Ok(())
}
