//! The outputs for people: the top classes, or a preview.

use super::outputs::Fetched;
use crate::cli::Out;
use crate::cli::out::{self, DIM, PLAIN, STRONG, TYPE};
use crate::error::Result;
use crate::progress::Progress;
use crate::run::classes::{Labels, Scores, names_among, top};
use crate::run::real::in_real_units;
use crate::run::{Array, Job};
use crate::tensor::brief;
use crate::text::{counted, grouped};

const TOP: usize = 5;
/// How many examples of a batch have their classes shown.
const MOST_EXAMPLES: usize = 8;
const MOST_SHOWN_WHOLE: u64 = 200;

pub struct Shown {
    pub labels: Option<Labels>,
    pub top: Option<usize>,
    pub is_full: bool,
}

pub fn write(out: &mut Out, job: &Job<'_>, fetched: &[Fetched<'_>], shown: &Shown) -> Result<()> {
    let nearby = if shown.labels.is_some() { Vec::new() } else { Labels::near(job.model()) };
    let mut are_labels_used = false;
    for (position, output) in fetched.iter().enumerate() {
        if position > 0 {
            out.line(PLAIN, "")?;
        }
        let name = if output.port.key.is_some() { output.port.name.as_str() } else { "" };
        out.table("", [STRONG, TYPE, DIM], [[output.port.label(), &output.array.to_string(), name]])?;
        output.quantization.iter().try_for_each(|it| out.line(DIM, &format!("in real units, by {it}")))?;
        let reals = in_real_units(&output.array, output.quantization)?;
        let scores = Scores::of(&reals).filter(|scores| scores.are_finite() && !shown.is_full);
        let class_count = scores.as_ref().map(|scores| scores.class_count);
        let labels = shown.labels.iter().chain(&nearby).find(|labels| Some(labels.names.len()) == class_count);
        are_labels_used |= labels.is_some();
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
        labels.iter().try_for_each(|labels| out.line(DIM, &format!("labels from {}", labels.file.name())))?;
    }
    if let Some(labels) = shown.labels.as_ref().filter(|_| !are_labels_used && !shown.is_full) {
        let count = counted(labels.names.len(), "label");
        out::warning(&format!("{} has {count}, and no output has a score for that many classes", labels.file));
    }
    Ok(())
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
