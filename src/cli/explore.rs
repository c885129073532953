//! `tftui MODEL`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::model_args::ModelArgs;
use super::out::{self, PLAIN};
use super::{Out, Status, diff, summary};
use crate::error::{Error, Result};
use crate::source::is_stdin;
use crate::text::escape;
use crate::tui::{self, Options, Outcome, Target};

/// A copy or a list that is longer than this would only flood the shell.
const LONGEST_ECHO: usize = 8192;

#[derive(clap::Args)]
#[group(id = "explore")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Start on this node or tensor
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Start in the search, with this typed
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// Print the name that is chosen with Enter, or the marks one a line, and quit. Esc cancels, with exit status 1
    #[arg(long)]
    pick: bool,
    /// Print the summary as JSON, or with --diff the differences, and open no explorer
    #[arg(long, conflicts_with = "pick")]
    json: bool,
    /// Mark how another model differs from this one; ] and [ go to each difference
    #[arg(long, value_name = "OTHER", value_hint = clap::ValueHint::AnyPath)]
    diff: Option<PathBuf>,
}

pub fn can_draw() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn run(Args { model, node, query, pick, json, diff }: Args, out: &mut Out) -> Result<Status> {
    let other = diff.map(|path| model.sibling(path, None));
    if json || !can_draw() && !pick {
        return match other {
            Some(other) => diff::compare(&model, &other, false, json, out.even_if_unread()),
            None => summary::run(summary::Args { model, json }, out),
        };
    }
    let target = Target { path: model.path().to_owned(), options: model.options(), signature: None, is_as_typed: true };
    if other.as_ref().is_some_and(|other| is_stdin(other.path())) {
        return Err(Error::new("--diff cannot read standard input").advise("Give the other model's path."));
    }
    let open_other = Arc::new(move || other.as_ref().map(ModelArgs::analysis).transpose());
    let Outcome { picked, last_copied, marked } =
        tui::run(Options { target, input_shapes: model.input_shape, open_other, node, query, picking: pick })?;
    let marked = escape(&marked.join(",")).into_owned();
    if !marked.is_empty() && !pick {
        echo("Marked", &marked);
    }
    last_copied.iter().filter(|text| **text != marked).for_each(|text| echo("Last copied", text));
    let Some((text, caveat)) = picked else { return Ok(if pick { Status::Finding } else { Status::Fine }) };
    caveat.iter().for_each(|caveat| out::warning(caveat));
    match io::stdout().is_terminal() {
        true => text.lines().try_for_each(|line| out.line(PLAIN, line))?,
        false => out.raw(|writer| writeln!(writer, "{text}"))?,
    }
    Ok(Status::Fine)
}

/// Some terminals ignore a request to set the clipboard and do not say so. This leaves the text to be selected by hand.
fn echo(title: &str, printable: &str) {
    if printable.len() <= LONGEST_ECHO {
        let _ = writeln!(io::stderr(), "{title}:{}{printable}", if printable.contains('\n') { "\n" } else { " " });
    }
}
