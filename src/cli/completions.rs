//! `tftui completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Out, Status};
use crate::error::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tftui completions bash > ~/.local/share/bash-completion/completions/tftui
  tftui completions zsh > ~/.zfunc/_tftui
  tftui completions fish > ~/.config/fish/completions/tftui.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, out: &mut Out) -> Result<Status> {
    // The generator panics on a failed write, so it gets one that cannot fail.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "tftui", &mut script);
    out.raw(|writer| writer.write_all(&script))?;
    Ok(Status::Fine)
}
