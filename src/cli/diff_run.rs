//! `tftui diff --run`: running both models, and the text and JSON of what that finds.

use serde::Serialize;

use super::Out;
use super::feeding::{FeedArgs, require_distinct};
use super::out::{BAD, DIM, OP, PLAIN, STRONG, TYPE};
use super::progress::with_progress;
use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::run::compare::{
    Gap, LayerPair, OutputPair, Ran, Report, decibels, feed_both, input_of_either, same_outputs,
};
use crate::run::{Job, output_of};
use crate::tensor::{Element, brief};
use crate::text::{counted, elide_middle};

/// How many pairs of layers the text lists. `--json` has all.
const MOST_SHOWN: usize = 15;
const NAME_WIDTH: usize = 40;

pub fn prepare<'a>(models: [&'a Analysis; 2], args: &FeedArgs) -> Result<[Job<'a>; 2]> {
    let mut jobs = [job_for(models[0], models[1], args)?, job_for(models[1], models[0], args)?];
    if args.outputs.is_empty() {
        same_outputs(&mut jobs)?;
    }
    let sources = args.sources(&jobs[0], |name| input_of_either(&jobs, name))?;
    require_distinct(&sources)?;
    feed_both(&mut jobs, sources, &args.settings())?;
    Ok(jobs)
}

/// `--signature` is for whichever model has signatures.
fn job_for<'a>(own: &'a Analysis, other: &Analysis, args: &FeedArgs) -> Result<Job<'a>> {
    let applies = !own.model().signatures.is_empty() || other.model().signatures.is_empty();
    Job::new(own, args.signature.as_deref().filter(|_| applies), &args.outputs).map_err(|error| blame(own, error))
}

fn blame(analysis: &Analysis, error: Error) -> Error {
    let path = &analysis.model().origin.path;
    // Only `run` can go on past an obstacle.
    let mut error = error;
    error.hints.retain(|&hint| hint != crate::error::Hint::KeepGoing);
    if error.cause.starts_with(&*path.to_string_lossy()) { error } else { error.in_file(path) }
}

pub struct Compared<'a> {
    runs: [Ran<'a>; 2],
    report: Report,
    tolerance: Option<f64>,
}

#[derive(Serialize)]
pub struct Rows<'a> {
    agree: bool,
    outputs: Vec<OutputRow<'a>>,
    unpaired_outputs: Sides<Vec<&'a str>>,
    activations: Vec<LayerRow<'a>>,
    first_jump: Option<LayerRow<'a>>,
}

#[derive(Serialize)]
struct Sides<T> {
    a: T,
    b: T,
}

#[derive(Serialize)]
struct Figures {
    max_abs: Element,
    sqnr_db: Element,
}

#[derive(Serialize)]
struct OutputRow<'a> {
    #[serde(flatten)]
    names: Sides<&'a str>,
    key: Option<&'a str>,
    #[serde(flatten)]
    figures: Figures,
    tolerance: f64,
    agrees: bool,
}

#[derive(Serialize)]
struct LayerRow<'a> {
    #[serde(flatten)]
    names: Sides<&'a str>,
    tensors: Sides<String>,
    /// Its place in the second model's order of execution.
    position: usize,
    #[serde(flatten)]
    figures: Figures,
    sqnr_db_before: Element,
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([a, b]: [T; 2]) -> Self {
        Self { a, b }
    }
}

impl Figures {
    /// Tensors of different shapes are infinitely far apart.
    fn of(gap: Option<Gap>) -> Self {
        let (max_abs, sqnr_db) = gap.map_or((f64::INFINITY, f64::NEG_INFINITY), |gap| (gap.max_abs, gap.sqnr_db));
        Self { max_abs: Element::Double(max_abs), sqnr_db: Element::Double(sqnr_db) }
    }
}

impl<'a> Compared<'a> {
    pub fn run(jobs: &'a [Job<'a>; 2], args: &FeedArgs, tolerance: Option<f64>) -> Result<Self> {
        let plans = jobs.each_ref().map(|job| job.plan(args.limits()));
        for (job, plan) in jobs.iter().zip(&plans) {
            plan.require_runnable().map_err(|error| blame(job.analysis, error))?;
        }
        args.tell(jobs);
        let runs = with_progress("Running", plans[0].step_count() + plans[1].step_count(), |progress| {
            let run = |side: usize| {
                Ran::new(&jobs[side], &plans[side], args.limits(), progress)
                    .map_err(|it| blame(jobs[side].analysis, it))
            };
            Result::<_>::Ok([run(0)?, run(1)?])
        })?;
        Ok(Self { report: Report::new(&runs)?, runs, tolerance })
    }

    pub fn agrees(&self) -> bool {
        self.report.agrees(self.tolerance)
    }

    pub fn rows(&self) -> Rows<'_> {
        let outputs = self.report.outputs.iter().map(|pair| OutputRow {
            names: pair.ports.each_ref().map(|port| port.name.as_str()).into(),
            key: pair.ports.iter().find_map(|port| port.key.as_deref()),
            figures: Figures::of(pair.gap),
            tolerance: pair.tolerance(self.tolerance),
            agrees: pair.agrees(self.tolerance),
        });
        let unpaired = self.report.unpaired_outputs.each_ref();
        Rows {
            agree: self.agrees(),
            outputs: outputs.collect(),
            unpaired_outputs: unpaired
                .map(|ports| ports.iter().map(|port| port.name.as_str()).collect::<Vec<_>>())
                .into(),
            activations: self.report.worst_first().into_iter().map(|pair| self.layer_row(pair)).collect(),
            first_jump: self.report.first_jump().map(|pair| self.layer_row(pair)),
        }
    }

    fn layer_row(&self, pair: &LayerPair) -> LayerRow<'_> {
        let layers = [0, 1].map(|side| &self.runs[side].layers()[pair.layers[side]]);
        LayerRow {
            names: layers.map(|layer| layer.name.as_str()).into(),
            tensors: [0, 1].map(|side| output_of(self.runs[side].job.model(), layers[side].output).name()).into(),
            position: crate::model::Id::index(pair.layers[1]),
            figures: Figures::of(Some(pair.gap)),
            sqnr_db_before: Element::Double(pair.sqnr_db_before),
        }
    }

    pub fn write_text(&self, out: &mut Out) -> Result<()> {
        out.heading("Outputs")?;
        let header = ["A", "B", "MAX DIFF", "SQNR", ""].map(str::to_owned);
        let rows = self.report.outputs.iter().map(|pair| self.output_cells(pair));
        out.table("  ", [STRONG, STRONG, PLAIN, TYPE, PLAIN], std::iter::once(header).chain(rows))?;
        for (side, ports) in ["A", "B"].iter().zip(&self.report.unpaired_outputs) {
            out.table(
                "  ",
                [STRONG, DIM],
                ports.iter().map(|port| [port.label().to_owned(), format!("only in {side}")]),
            )?;
        }
        self.write_layers(out)?;
        out.line(PLAIN, "")?;
        if let Some(pair) = self.report.first_jump() {
            let Sides { a, b } = self.layer_row(pair).names;
            let place = if a == b { a.to_owned() } else { format!("{a} (in B: {b})") };
            let before =
                if pair.sqnr_db_before.is_finite() { decibels(pair.sqnr_db_before) } else { "no error".into() };
            let after = decibels(pair.gap.sqnr_db);
            out.line(STRONG, &format!("The error first jumps at {place}, from {before} to {after}"))?;
        } else if !self.agrees() && self.report.layers.iter().any(|pair| pair.gap.max_abs > 0.0) {
            out.line(PLAIN, "The error does not jump at any one layer")?;
        }
        if self.agrees() { out.line(STRONG, "The outputs agree") } else { out.line(BAD, "The outputs differ") }
    }

    fn output_cells(&self, pair: &OutputPair) -> [String; 5] {
        let [a, b] = pair.ports.each_ref().map(|port| elide_middle(port.label(), NAME_WIDTH).into_owned());
        let Some(gap) = pair.gap else {
            return [a, b, String::new(), String::new(), format!("{} against {}", pair.arrays[0], pair.arrays[1])];
        };
        let side = if pair.agrees(self.tolerance) { "within" } else { "over" };
        let verdict = format!("{side} the tolerance of {}", brief(pair.tolerance(self.tolerance)));
        [a, b, brief(gap.max_abs), decibels(gap.sqnr_db), verdict]
    }

    fn write_layers(&self, out: &mut Out) -> Result<()> {
        let ([ours, theirs], paired) = (self.report.layer_counts, self.report.layers.len());
        let mut pairs = self.report.worst_first();
        pairs.retain(|pair| pair.gap.max_abs > 0.0);
        out.heading(&format!("Layers, worst first ({} of A's {ours} and B's {theirs})", counted(paired, "pair")))?;
        if pairs.is_empty() {
            return out.table("  ", [DIM], [["none of them differ"]]);
        }
        let cells = |pair: &&LayerPair| {
            let layers = [0, 1].map(|side| &self.runs[side].layers()[pair.layers[side]]);
            let [a, b] = layers.map(|layer| elide_middle(&layer.name, NAME_WIDTH).into_owned());
            let kind = elide_middle(&layers[0].kind, NAME_WIDTH).into_owned();
            [
                a,
                b,
                kind,
                brief(pair.gap.max_abs),
                brief(pair.gap.magnitude),
                decibels(pair.gap.sqnr_db),
                decibels(pair.sqnr_db_before),
            ]
        };
        let header = ["A", "B", "KIND", "MAX DIFF", "MAX VALUE", "SQNR", "BEFORE"].map(str::to_owned);
        let rows = std::iter::once(header).chain(pairs.iter().take(MOST_SHOWN).map(cells));
        out.table("  ", [STRONG, STRONG, OP, PLAIN, DIM, TYPE, DIM], rows)?;
        match pairs.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            rest => out.table("  ", [DIM], [[format!("and {rest} more that differ less; --json lists all")]]),
        }
    }
}
