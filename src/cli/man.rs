//! `tftui man`

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{Cli, Out, Status};
use crate::error::Result;

/// Print the man page, which covers every command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui man | man -l -
  tftui man > ~/.local/share/man/man1/tftui.1")]
pub struct Args {}

pub fn run(_: Args, out: &mut Out) -> Result<Status> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    out.raw(|page| {
        let man = Man::new(cli.clone());
        man.render_title(page)?;
        man.render_name_section(page)?;
        describe(&cli, "DESCRIPTION", page)?;
        cli.get_subcommands()
            .try_for_each(|command| describe(command, &format!("TFTUI {}", command.get_name().to_uppercase()), page))
    })?;
    Ok(Status::Fine)
}

/// One section, with the command's synopsis, options and examples as its subsections.
fn describe(command: &Command, title: &str, page: &mut dyn Write) -> io::Result<()> {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    Roff::new().control("SH", [title]).text([roman(about)]).to_writer(page)?;

    let (man, mut sections) = (Man::new(command.clone()), Vec::new());
    man.render_synopsis_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    page.write_all(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").as_bytes())?;

    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    Roff::new().control("PP", []).control("nf", []).text([roman(examples)]).control("fi", []).to_writer(page)
}
