//! `tftui diff`

use std::path::PathBuf;

use clap::builder::styling::Style;
use serde::Serialize;

use super::diff_run::{self, Compared, Rows};
use super::feeding::FeedArgs;
use super::json::List;
use super::model_args::ModelArgs;
use super::out::{self, BAD, DIM, OP, PLAIN, STRONG, TYPE, WARN};
use super::progress::with_progress;
use super::{Out, Status};
use crate::analysis::Analysis;
use crate::analysis::diff::{Change, Comparison, Diff, Field, Outcome, Stored, WeightChange};
use crate::error::{Error, Result};
use crate::model::{MAIN, Model, NodeRef};
use crate::ops::{Dialect, Trait};
use crate::source::is_stdin;
use crate::tensor::{DType, Element};
use crate::text::{counted, elide_middle};

/// A value's text is cut to this many columns. `--json` has it whole.
const SHOWN_WIDTH: usize = 200;

/// Compare two models: nodes added, removed and changed, and weights with their largest difference
///
/// A and B may be of different kinds, such as a checkpoint and its frozen graph. The exit status is 1 if they differ,
/// and with --run if their outputs do.
#[derive(clap::Args)]
#[command(mut_group("FeedArgs", |group| group.requires("run")), after_help = "\
Examples:
  tftui diff old.pb new.pb
  tftui diff model.ckpt-100 model.ckpt-200
  tftui diff model.ckpt-200 frozen.pb --weights     Was this graph frozen from that checkpoint?
  tftui diff export/ int8.tflite --run              Which layer did quantising break?
  tftui old.pb --diff new.pb                        The same in the explorer")]
pub struct Args {
    /// The model to compare from
    #[arg(value_name = "A", value_hint = clap::ValueHint::AnyPath)]
    old: PathBuf,
    /// The model to compare to
    #[arg(value_name = "B", value_hint = clap::ValueHint::AnyPath)]
    new: PathBuf,
    /// Compare only the weights
    #[arg(long)]
    weights: bool,
    /// Run both on the same input, and compare their outputs and their layers' results
    #[arg(long)]
    run: bool,
    /// The largest absolute difference at which outputs agree [default: 0.0001 times the output's largest value]
    #[arg(long, value_name = "X", requires = "run", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The meta graph to open, in each model that has any [default: serve, else the first]
    #[arg(long, value_name = "TAG,TAG", value_delimiter = ',', help_heading = "Opening")]
    tags: Option<Vec<String>>,
    /// The values of A's variables, when they are not beside its graph
    #[arg(long, value_name = "PATH", help_heading = "Opening")]
    checkpoint: Option<PathBuf>,
    /// The same for B
    #[arg(long, value_name = "PATH", help_heading = "Opening")]
    checkpoint_b: Option<PathBuf>,
    /// Go on with what can be read of a file that is cut short or damaged
    #[arg(long, help_heading = "Opening")]
    partial: bool,
    #[command(flatten)]
    feed: FeedArgs,
}

fn parse_tolerance(typed: &str) -> Result<f64, &'static str> {
    typed.parse().ok().filter(|tolerance: &f64| *tolerance >= 0.0).ok_or("expected a number that is not negative")
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let mut old = ModelArgs::of(args.old);
    (old.tags, old.checkpoint, old.partial) = (args.tags, args.checkpoint, args.partial);
    let new = old.sibling(args.new, args.checkpoint_b);
    if !args.run {
        return compare(&old, &new, args.weights, args.json, out);
    }
    let [old, new] = open_both(&old, &new)?;
    let jobs = diff_run::prepare([old, new], &args.feed)?;
    let compared = Compared::run(&jobs, &args.feed, args.tolerance)?;
    // Between formats every node differs, which the text need not count.
    let are_nodes_unrelated = old.model().dialect() != new.model().dialect();
    let diff = compare_stored(old, new, args.weights || are_nodes_unrelated && !args.json)?;
    if args.json {
        write_json(out, &diff, [old.model(), new.model()], Some(compared.rows()))?;
    } else {
        out.line(DIM, &diff.tally())?;
        compared.write_text(out)?;
    }
    Ok(if compared.agrees() { Status::Fine } else { Status::Finding })
}

fn open_both(old: &ModelArgs, new: &ModelArgs) -> Result<[&'static Analysis; 2]> {
    if is_stdin(old.path()) && is_stdin(new.path()) {
        return Err(Error::new("standard input cannot be both models").advise("Give the path of one of them."));
    }
    Ok([old.open()?, new.open()?])
}

fn compare_stored(old: &Analysis, new: &Analysis, only_weights: bool) -> Result<Diff> {
    let comparison = if only_weights { Comparison::of_weights(old, new) } else { Comparison::new(old, new) };
    with_progress("Comparing the weights", comparison.total_values(), |progress| comparison.run(progress))
}

fn write_json(out: &mut Out, diff: &Diff, [old, new]: [&Model; 2], run: Option<Rows<'_>>) -> Result<()> {
    out.json(&Report {
        added: List(diff.added.iter().map(node_row(new))),
        removed: List(diff.removed.iter().map(node_row(old))),
        changed: List(diff.changed.iter().map(ChangeRow::of)),
        weights: diff.weights.iter().map(WeightRow::of).collect(),
        not_compared: diff.not_compared.iter().map(WeightRow::of).collect(),
        equal_weights: diff.equal_weights,
        run,
    })
}

pub fn compare(old: &ModelArgs, new: &ModelArgs, only_weights: bool, json: bool, out: &mut Out) -> Result<Status> {
    let [old, new] = open_both(old, new)?;
    let diff = compare_stored(old, new, only_weights)?;
    let (old, new) = (old.model(), new.model());
    let compared_nothing = diff.is_empty() && diff.equal_weights == 0 && diff.not_compared.is_empty();
    if only_weights && compared_nothing && (needs_values(old) || needs_values(new)) {
        return Err(Error::missing("neither model holds the values of its weights")
            .advise("Leave out --weights to compare their nodes."));
    }
    if json {
        write_json(out, &diff, [old, new], None)?;
    } else {
        write_text(out, &diff, old, new)?;
    }
    out.finish()?;
    if let Some(first @ WeightChange { outcome: Outcome::Unreadable(error), .. }) = diff.not_compared.first() {
        let weights = counted(diff.not_compared.len(), "weight");
        let error = error.clone().about(format!("{weights} could not be compared; {}", first.name()));
        // With nothing else to go by, it is not known whether the models differ.
        if diff.is_empty() {
            return Err(error);
        }
        out::warning(&error.to_string());
    }
    Ok(if diff.is_empty() { Status::Fine } else { Status::Finding })
}

/// Whether a model that stores no weight lacks them, rather than having none.
fn needs_values(model: &Model) -> bool {
    match model.dialect() {
        Dialect::TensorFlow => model.main().has(Trait::Variable),
        Dialect::Keras => true,
        Dialect::Tflite | Dialect::Checkpoint => false,
    }
}

#[derive(Serialize)]
struct Report<'a, Nodes, Changes> {
    added: Nodes,
    removed: Nodes,
    changed: Changes,
    weights: Vec<WeightRow<'a>>,
    not_compared: Vec<WeightRow<'a>>,
    equal_weights: usize,
    #[serde(flatten)]
    run: Option<Rows<'a>>,
}

#[derive(Serialize)]
struct NodeRow<'a> {
    name: &'a str,
    op: &'a str,
    function: Option<&'a str>,
}

fn node_row<'a>(model: &'a Model) -> impl Fn(&NodeRef) -> NodeRow<'a> + Clone {
    |&key| {
        let node = model.node(key);
        NodeRow { name: node.name(), op: node.op(), function: (key.graph != MAIN).then(|| node.graph().name()) }
    }
}

#[derive(Serialize)]
struct ChangeRow<'a> {
    name: &'a str,
    function: Option<&'a str>,
    changes: &'a [Field],
}

impl<'a> ChangeRow<'a> {
    fn of(change: &'a Change) -> Self {
        Self { name: &change.name, function: change.function.as_deref(), changes: &change.fields }
    }
}

#[derive(Serialize)]
struct SideRow<'a> {
    name: &'a str,
    dtype: DType,
    shape: &'a [u64],
    /// Where the difference is largest.
    value: Option<&'a Element>,
}

#[derive(Serialize)]
struct WeightRow<'a> {
    name: &'a str,
    function: Option<&'a str>,
    status: &'static str,
    max_abs_diff: Option<Element>,
    at: Option<&'a [u64]>,
    differing: Option<u64>,
    a: Option<SideRow<'a>>,
    b: Option<SideRow<'a>>,
    paired_by_shape: bool,
    /// The positions are those in A.
    rearranged: bool,
    equals_average: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl<'a> WeightRow<'a> {
    fn of(change: &'a WeightChange) -> Self {
        let (differing, largest, error) = match &change.outcome {
            Outcome::Values { distance, largest } => (Some(distance.differing), largest.as_ref(), None),
            Outcome::Unreadable(error) => (None, None, Some(error.cause.as_str())),
            Outcome::Added | Outcome::Removed | Outcome::Reshaped => (None, None, None),
        };
        let side = |side: &'a Option<Stored>, which: usize| {
            let Stored { name, tensor, .. } = side.as_ref()?;
            Some(SideRow { name, dtype: tensor.dtype, shape: &tensor.dims, value: largest.map(|at| &at.1[which]) })
        };
        Self {
            name: change.name(),
            function: change.function.as_deref(),
            status: change.status(),
            max_abs_diff: change.largest_difference().map(Element::Double),
            at: largest.map(|at| &at.0[..]),
            differing,
            a: side(&change.old, 0),
            b: side(&change.new, 1),
            paired_by_shape: change.by_shape,
            rearranged: change.is_rearranged,
            equals_average: change.equal_average.as_deref(),
            error,
        }
    }
}

fn placed(name: &str, function: Option<&str>) -> String {
    function.map_or_else(|| name.to_owned(), |function| format!("{name} in {function}"))
}

fn write_text(out: &mut Out, diff: &Diff, old: &Model, new: &Model) -> Result<()> {
    write_nodes(out, "-", BAD, old, &diff.removed)?;
    write_nodes(out, "+", TYPE, new, &diff.added)?;
    for change in &diff.changed {
        out.table("", [WARN, STRONG], [["~", &placed(&change.name, change.function.as_deref())]])?;
        let side = |text: &Option<String>| elide_middle(text.as_deref().unwrap_or("(none)"), SHOWN_WIDTH).into_owned();
        let rows =
            change.fields.iter().map(|each| [each.field.clone(), format!("{} → {}", side(&each.old), side(&each.new))]);
        out.table("     ", [DIM, PLAIN], rows)?;
    }
    let rows = diff.weights.iter().map(|change| {
        let facts: Vec<_> = change.facts().iter().map(|(label, text)| format!("{label} {text}")).collect();
        let facts = elide_middle(&facts.join(", "), SHOWN_WIDTH).into_owned();
        let sign = match change.outcome {
            Outcome::Added => "+",
            Outcome::Removed => "-",
            _ => "~",
        };
        [sign.to_owned(), placed(change.name(), change.function.as_deref()), change.types(), facts]
    });
    out.table("", [WARN, STRONG, TYPE, PLAIN], rows)?;
    out.line(STRONG, &diff.tally())
}

/// A whole function takes one line, and a node that is only a weight is left to the list of weights.
fn write_nodes(out: &mut Out, sign: &str, style: Style, model: &Model, nodes: &[NodeRef]) -> Result<()> {
    let mut rows = Vec::new();
    for of_graph in nodes.chunk_by(|one, other| one.graph == other.graph) {
        let graph = model.graph(of_graph[0].graph);
        if graph.id() != MAIN && of_graph.len() == graph.node_count() {
            let size = format!("function of {}", counted(graph.listed_nodes().len(), "node"));
            rows.push([sign.to_owned(), graph.name().to_owned(), size]);
        } else {
            let shown = of_graph.iter().filter(|&&node| !Diff::is_listed_as_weight(model, node)).map(node_row(model));
            rows.extend(shown.map(|row| [sign.to_owned(), placed(row.name, row.function), row.op.to_owned()]));
        }
    }
    out.table("", [style, PLAIN, OP], rows)
}
