//! The sections that a run adds: its outputs in the overview, and what it computed for a node or a layer.

use ratatui::text::{Line, Span};

use crate::run::compare::decibels;
use crate::run::trace::Record;
use crate::tensor::{Element, Number, brief};
use crate::text::{counted, grouped};
use crate::tui::hints::explain;
use crate::tui::live::{Comparison, Fetched, Pair, Run, Suspect, Trouble, cells, record_of};
use crate::tui::page::{Item, Page, shown_note};
use crate::tui::state::{State, Subject};
use crate::tui::theme;
use crate::tui::values::figures::{self, MOST_SHOWN_WHOLE, WIDEST_HISTOGRAM};
use crate::tui::widgets::{Columns, span, tensor_type};

const INDENT: usize = 2;
const SHOWN_OUTPUTS: usize = 8;
const SHOWN_PAIRS: usize = 10;
const HISTOGRAM_HEIGHT: usize = 4;
/// Adding up the times of more layers would hold up a key.
const MOST_TIMED: usize = 5000;

pub fn overview(page: &mut Page, state: &State) {
    let Some(run) = state.run.as_deref().filter(|_| state.subject == Subject::Overview) else { return };
    page.heading(&format!("Run{}", run.caveat()), "R runs again, X forgets");
    for suspect in run.suspects.iter().filter(|suspect| suspect.trouble != Trouble::Obstacle) {
        page.wrapped_link(Span::raw("  "), &suspect.message, theme::ERROR, Some(Subject::Node(suspect.tensor)));
    }
    run.problems.iter().for_each(|problem| page.wrapped(span("  ! ", theme::WARNING), problem, theme::OP));
    match &run.comparison {
        Some(Ok(comparison)) => compared(page, run, comparison, state),
        Some(Err(error)) => page.text(&format!("No comparison: {}", explain(error)), theme::OP),
        None => {}
    }
    if run.compared().is_some() {
        page.heading("Outputs of A", "");
    }
    run.outputs.iter().take(SHOWN_OUTPUTS).for_each(|output| fetched(page, run, output, state));
    if run.outputs.len() > SHOWN_OUTPUTS {
        page.text(&format!("and {} more", run.outputs.len() - SHOWN_OUTPUTS), theme::FAINT);
    }
    if !run.notes.is_empty() {
        page.heading("Fed", "");
        run.notes.iter().for_each(|note| page.text(note, theme::PLAIN));
    }
}

fn fetched(page: &mut Page, run: &Run, output: &Fetched, state: &State) {
    let facts = output.array.as_ref().map(|array| tensor_type(Some(array.dtype()), &array.shape()));
    let (name, link) = (output.label.clone(), output.link.map(Subject::Node));
    page.items(vec![Item { name, facts: facts.unwrap_or_default(), link, ..Item::default() }], state);
    match (&output.array, run.trace.record(output.tensor)) {
        (Err(_), _) => page.text("  not computed", theme::OP),
        _ if !output.classes.is_empty() => classes(page, output),
        (Ok(_), Some(record)) => figures_or_values(page, run, record),
        (Ok(_), None) => {}
    }
}

fn classes(page: &mut Page, output: &Fetched) {
    let scores: Vec<_> = output.classes.iter().map(|class| brief(class.score)).collect();
    let width = scores.iter().map(String::len).max().unwrap_or(0);
    for (rank, (class, score)) in output.classes.iter().zip(scores).enumerate() {
        let start = Columns::new(page.width().saturating_sub(INDENT)).text(format!("  {score:width$}  "), theme::DTYPE);
        page.line(start.name(&class.title(), if rank == 0 { theme::STRONG } else { theme::PLAIN }).line().spans);
    }
    if output.example_count > 1 {
        page.text(&format!("  of the first of {}", counted(output.example_count, "example")), theme::FAINT);
    }
}

fn compared(page: &mut Page, run: &Run, comparison: &Comparison, state: &State) {
    page.text(comparison.verdict(), if comparison.agrees { theme::GOOD } else { theme::WARNING });
    let output = |(name, distance, agrees): &(String, String, bool)| {
        (name.clone(), distance.clone(), if *agrees { theme::PLAIN } else { theme::OP })
    };
    page.fields(&comparison.outputs.iter().map(output).collect::<Vec<_>>());
    let ([ours, theirs], paired) = (comparison.layer_counts, counted(comparison.pairs.len(), "pair"));
    page.text(&format!("{paired} of A's {ours} layers and B's {theirs}"), theme::FAINT);
    let differing: Vec<_> = comparison.pairs.iter().filter(|pair| pair.gap.max_abs > 0.0).collect();
    if differing.is_empty() {
        return;
    }
    page.heading("Worst layers", &shown_note(differing.len(), SHOWN_PAIRS));
    let chart = state.charts.ready().filter(|_| run.shares_layers());
    let item = |pair: &&Pair| Item {
        label: decibels(pair.gap.sqnr_db),
        name: pair.names[0].clone(),
        facts: Vec::new(),
        link: chart.as_ref().map(|chart| Subject::Layer(chart.reference_to(pair.layer))),
    };
    page.items(differing.iter().take(SHOWN_PAIRS).map(item).collect(), state);
}

/// What went wrong in the selection, how it compares, and its values.
pub fn activation(page: &mut Page, state: &State) {
    let Some((run, tensor)) = state.run.as_deref().zip(state.subject.output(state.model())) else { return };
    let chart =
        if let Subject::Layer(at) = state.subject { Some((state.charts.get(at.chart), at.entry)) } else { None };
    let suspects: Vec<&Suspect> = match &chart {
        Some((chart, entry)) => run.suspects_in(chart, *entry).collect(),
        None => run.suspects.iter().filter(|suspect| suspect.tensor.node == tensor.node).collect(),
    };
    suspects.into_iter().for_each(|suspect| trouble(page, suspect, state));
    let Some(record) = record_of(state.subject, state) else { return };
    run.pair(record).into_iter().for_each(|pair| counterpart(page, pair));

    let shape = tensor_type(Some(record.dtype), &record.shape).into_iter().map(|part| part.content);
    page.heading(&format!("Activation{}", run.caveat()), &shape.collect::<String>());
    let is_result = |output: &&Fetched| {
        output.tensor == record.tensor || output.link.and_then(|it| state.producer(it)) == Some(tensor)
    };
    run.outputs.iter().find(is_result).into_iter().for_each(|output| classes(page, output));
    figures_or_values(page, run, record);
    histogram(page, record);
    let time = match &chart {
        Some((chart, entry)) if chart.layers(*entry).len() > MOST_TIMED => None,
        Some((chart, entry)) => run.time_of_layers(state.model(), chart, *entry),
        None => Some(run.trace.time_of(record.tensor.instance)),
    };
    let calls = if chart.is_some() { 1 } else { run.call_count(tensor) };
    let remarks = [
        record.real_stats.as_ref().map(|_| "in real units".to_owned()),
        (record.dtype.number() == Number::Complex).then(|| "of real and imaginary parts".to_owned()),
        (record.turns > 1).then(|| format!("in the last of {} turns", grouped(record.turns))),
        (calls > 1).then(|| format!("in one of {}", counted(calls, "call"))),
        time.filter(|_| !record.is_given)
            .map(|time| format!("took {} of {}", cells::duration(time), cells::duration(run.time))),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    if !remarks.is_empty() {
        page.text(&remarks.join(", "), theme::FAINT);
    }
    // A layer's sizes follow with no heading of their own.
    chart.iter().for_each(|_| page.line([]));
}

fn trouble(page: &mut Page, suspect: &Suspect, state: &State) {
    let Some(cause) = &suspect.cause else {
        return page.wrapped(Span::default(), &suspect.message, theme::ERROR);
    };
    page.heading(if suspect.trouble == Trouble::Nan { "First NaN" } else { "First infinity" }, &cause.op);
    if state.subject != Subject::Node(suspect.tensor) {
        page.wrapped_link(Span::raw("  "), &cause.name, theme::LINK, Some(Subject::Node(suspect.tensor)));
    }
    page.text(&cause.describe(), theme::ERROR);
    for input in &cause.inputs {
        page.wrapped(span("  from ", theme::FAINT), &format!("{}: {}", input.name, input.describe()), theme::PLAIN);
    }
}

fn counterpart(page: &mut Page, pair: &Pair) {
    page.heading("Against B", &pair.names[1]);
    let level = match pair.gap.max_abs > 0.0 && pair.sqnr_db_before.is_finite() {
        true => format!("{}, after {}", decibels(pair.gap.sqnr_db), decibels(pair.sqnr_db_before)),
        false => decibels(pair.gap.sqnr_db),
    };
    let range = pair.their_stats.as_ref().and_then(|stats| stats.range());
    let fields = [
        Some(("SQNR", level, cells::error_style(pair.gap.sqnr_db))),
        Some((
            "Max diff",
            format!("{}, of up to {}", brief(pair.gap.max_abs), brief(pair.gap.magnitude)),
            theme::PLAIN,
        )),
        Some(("B's kind", pair.their_kind.clone(), theme::OP)),
        range.map(|(min, max)| ("B's range", format!("{} to {}", brief(min), brief(max)), theme::PLAIN)),
    ];
    page.fields(&fields.into_iter().flatten().collect::<Vec<_>>());
}

fn figures_or_values(page: &mut Page, run: &Run, record: &Record) {
    let width = page.width().saturating_sub(INDENT);
    let values = run.kept(record).filter(|_| record.real_stats.is_none()).and_then(|array| array.values().ok());
    match (values, record.stats_in_real_units()) {
        (Some(values), stats) if stats.is_none() || values.count() <= MOST_SHOWN_WHOLE => {
            page.text(&values.preview(3 * width.max(40), Element::brief), theme::PLAIN);
        }
        (_, Some(stats)) => figures::facts(stats, None, width).into_iter().for_each(|line| page.line(line.spans)),
        (_, None) => {}
    }
}

fn histogram(page: &mut Page, record: &Record) {
    let (width, count) = (page.width().saturating_sub(INDENT).min(WIDEST_HISTOGRAM), record.shape.count().unwrap_or(0));
    if let Some((histogram, stats)) = record.histogram.as_ref().zip(record.stats_in_real_units())
        && count > MOST_SHOWN_WHOLE
        && stats.range().is_some_and(|(min, max)| min < max)
    {
        let lines = figures::labelled(figures::bars(histogram, count, (width, HISTOGRAM_HEIGHT), f64::sqrt), stats);
        lines.into_iter().for_each(|Line { spans, .. }| page.line(spans));
    }
}
