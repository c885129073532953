//! `tftui find`

use std::sync::atomic::AtomicBool;

use serde::Serialize;

use super::model_args::ModelArgs;
use super::out::{self, DIM, OP, PLAIN};
use super::{Out, Status};
use crate::analysis::search::{Hit, Query, Reason, Searcher};
use crate::error::Result;
use crate::model::{MAIN, Model};
use crate::text::grouped;

/// Search nodes by name, op or purpose as the explorer does, the best match first
#[derive(clap::Args)]
#[command(after_help = "\
Words combine, and op:OP, dtype:TYPE, shape:SIZES, attr:NAME=VALUE, upstream:NODE and downstream:NODE filter.
A word such as input, output, logits, prob, loss or label finds that tensor by any name.
One slip in a word is forgiven. With no match, or only such near ones, the exit status is 1.

Examples:
  tftui find model.pb softmax
  tftui find model.pb output --limit 1 --json
  tftui find model.pb block3 op:Conv2D upstream:logits")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Words and filters
    #[arg(required = true)]
    query: Vec<String>,
    /// Print at most this many; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    op: &'a str,
    function: Option<&'a str>,
    /// The output that was typed, or that a signature or the detection names.
    tensor: Option<String>,
    reason: Option<String>,
    /// It matches only once a slip is forgiven.
    near: bool,
}

impl<'a> Row<'a> {
    fn of(hit: &'a Hit, model: &'a Model) -> Self {
        let node = model.node(hit.node);
        let function = (hit.node.graph != MAIN).then(|| node.graph().name());
        let tensor = hit.port.filter(|&port| port < node.ports().len()).map(|port| node.output(port).name());
        Self {
            name: node.name(),
            op: node.op(),
            function,
            tensor,
            reason: hit.reason.as_ref().map(Reason::describe),
            near: hit.is_near,
        }
    }

    fn cells(&self) -> [String; 3] {
        let place = self.function.map(|function| format!("in {function}"));
        let reason =
            self.reason.as_ref().zip(self.tensor.as_ref()).map(|(reason, tensor)| format!("{reason}: {tensor}"));
        let remarks: Vec<_> = [self.near.then(|| "near".to_owned()), reason, place].into_iter().flatten().collect();
        [self.name.to_owned(), self.op.to_owned(), remarks.join(", ")]
    }
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let (analysis, text) = (args.model.open()?, args.query.join(" "));
    let limit = if args.limit == 0 { usize::MAX } else { args.limit };
    let searched = Searcher::default().search(analysis, &Query::parse(&text), limit, &AtomicBool::new(false));
    let results = searched.transpose().map_err(|error| error.in_file(args.model.path()))?.unwrap_or_default();
    let rows: Vec<_> = results.hits.iter().map(|hit| Row::of(hit, analysis.model())).collect();
    let is_found = rows.iter().any(|row| !row.near);
    match args.json {
        true => out.json(&rows)?,
        false => out.table("", [PLAIN, OP, DIM], rows.iter().map(Row::cells))?,
    }
    out.finish()?;
    if rows.is_empty() {
        out::note(&format!("nothing matches {text}. {}", results.advice.join(" ")));
    } else if !results.advice.is_empty() {
        out::note(&format!("only near matches for {text}. {}", results.advice.join(" ")));
    } else if !args.json && results.total > rows.len() {
        out::note(&format!("{} of {} matches; --limit 0 prints all", rows.len(), grouped(results.total as u64)));
    }
    Ok(if is_found { Status::Fine } else { Status::Finding })
}
