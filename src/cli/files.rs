//! `tftui files`

use std::io::IsTerminal;

use serde::Serialize;

use super::model_args::ModelArgs;
use super::out::{DIM, PLAIN, TYPE};
use super::{Out, Status};
use crate::error::{Error, Result};
use crate::format::files::{self, ModelFile};
use crate::text::byte_size;

/// List the labels, vocabularies and other files that are packed in a model or lie beside it, or print one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui files model.tflite
  tftui files model.tflite labels.txt > labels.txt")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to print
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Print the list as JSON
    #[arg(long, conflicts_with = "name")]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    bytes: u64,
    purpose: &'static str,
    place: &'static str,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    let model = args.model.open()?.model();
    let all = files::of(model);
    let row = |file: &ModelFile| {
        [file.name.clone(), byte_size(file.member.length()), file.purpose.key().into(), file.whence.describe().into()]
    };
    match &args.name {
        Some(name) => print(files::named(&all, name).map_err(|error| error.in_file(&model.origin.path))?, out)?,
        None if args.json => out.json(&Vec::from_iter(all.iter().map(Row::of)))?,
        None if all.is_empty() => {
            out.line(PLAIN, "No labels or other files are packed in the model or lie beside it.")?
        }
        None => out.table("", [PLAIN, TYPE, PLAIN, DIM], all.iter().map(row))?,
    }
    Ok(Status::Fine)
}

impl<'a> Row<'a> {
    fn of(file: &'a ModelFile) -> Self {
        Self { name: &file.name, bytes: file.member.length(), purpose: file.purpose.key(), place: file.whence.key() }
    }
}

/// A pipe gets the bytes as they are, and a terminal only text that cannot act on it.
fn print(file: &ModelFile, out: &mut Out) -> Result<()> {
    let bytes = file.member.bytes()?;
    if !std::io::stdout().is_terminal() {
        return out.raw(|writer| writer.write_all(&bytes));
    }
    let binary = || Error::new("it is not text").advise("Send it to a file with >.").about(&file.name);
    files::as_text(&bytes).ok_or_else(binary)?.lines().try_for_each(|line| out.line(PLAIN, &line.replace('\t', "  ")))
}
