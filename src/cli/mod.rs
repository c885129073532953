//! The command line: one module per command, each with its arguments, its text and its JSON.

mod check;
mod completions;
mod convert;
mod diff;
mod diff_run;
mod explore;
mod export;
mod extract;
mod feeding;
mod files;
mod find;
mod freeze;
mod guide;
mod hints;
mod io;
mod json;
mod layers;
mod man;
mod model_args;
mod node;
mod nodes;
mod out;
mod progress;
mod prune;
mod resave;
mod run;
mod show;
mod snippet;
mod status;
mod summary;
mod tensor;
mod tensorboard;
mod traced;
mod weights;
mod writing;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, ErrorKind, Result};
use crate::text::shell_word;
use out::Out;
use status::Status;

/// A terminal explorer for TensorFlow models
#[derive(Parser)]
#[command(name = "tftui", version, arg_required_else_help = true, args_conflicts_with_subcommands = true)]
#[command(
    subcommand_negates_reqs = true,
    max_term_width = 100,
    after_help = "\
Examples:
  tftui model.pb                    Explore a model: / searches, y copies a name, ? lists the keys
  tftui                             Choose among the models in this folder
  tftui io export/                  Print its inputs and outputs
  name=$(tftui model.pb --pick)     Choose a tensor for a script

Exit status: 0 fine, 1 a finding (no match, an error found, a difference), 2 failure"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Args,
}

#[derive(Subcommand)]
enum Command {
    Summary(summary::Args),
    Io(io::Args),
    Layers(layers::Args),
    Files(files::Args),
    Show(show::Args),
    Snippet(snippet::Args),
    Nodes(nodes::Args),
    Node(node::Args),
    Find(find::Args),
    Weights(weights::Args),
    Tensor(tensor::Args),
    Run(run::Args),
    Check(check::Args),
    Diff(diff::Args),
    Freeze(freeze::Args),
    Export(export::Args),
    Extract(extract::Args),
    Prune(prune::Args),
    Convert(convert::Args),
    Resave(resave::Args),
    Tensorboard(tensorboard::Args),
    #[command(display_order = 100)]
    Completions(completions::Args),
    #[command(display_order = 101)]
    Man(man::Args),
}

pub fn main() -> ExitCode {
    if let Some(status) = crate::tui::serve_clipboard_if_asked() {
        return status;
    }
    crate::signals::install();
    let mut out = Out::new();
    let outcome = parse().and_then(|cli| run(cli, &mut out));
    // A reader that has gone away, as `head` does, has had all it wanted.
    let outcome = outcome.or_else(|error| if error.kind == ErrorKind::Stopped { Ok(Status::Fine) } else { Err(error) });
    let finished = out.finish().and_then(|()| model_args::confirm_unchanged());
    match finished.and(outcome) {
        Ok(Status::Fine) if !model_args::shapes_conflict() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::from(1),
        Err(error) => {
            out::error(&model_args::naming_model(error));
            ExitCode::from(2)
        }
    }
}

/// clap takes a first word that is no command for a model, and then blames the second.
fn parse() -> Result<Cli> {
    if std::env::args_os().len() == 1 && explore::can_draw() && crate::format::Choices::are_here() {
        return Ok(Cli::parse_from(["tftui", "."]));
    }
    Cli::try_parse().or_else(|error| model_named_like_a_command(&error).ok_or(error)).map_err(|error| {
        let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let cli = Cli::command();
        let is_command = |word: &str| word == "help" || cli.find_subcommand(word).is_some();
        match &words[..] {
            [first, second, ..]
                if error.use_stderr() && !is_command(first) && !first.starts_with('-') && !second.starts_with('-') =>
            {
                if is_command(second) {
                    Error::new("the command comes before the model")
                        .advise(format!("Run `tftui {second} {}`.", shell_word(first)))
                } else if first.bytes().all(|letter| letter.is_ascii_alphabetic()) {
                    Error::new(format!("no command is named {first}"))
                        .suggest(first, cli.get_subcommands().map(clap::Command::get_name))
                } else {
                    Error::new(format!("unexpected argument {second}")).advise(
                        "The explorer opens one model. --node NAME starts on a node, and --diff OTHER compares.",
                    )
                }
            }
            _ => error.exit(),
        }
    })
}

/// `tftui export` opens the folder `export`, since the command of that name would need a model after it.
fn model_named_like_a_command(error: &clap::Error) -> Option<Cli> {
    #[derive(Parser)]
    struct Explorer {
        #[command(flatten)]
        explore: explore::Args,
    }
    let first = std::env::args_os().nth(1).filter(|_| error.use_stderr())?;
    let explorer = std::path::Path::new(&first).exists().then(Explorer::try_parse)?.ok()?;
    Some(Cli { command: None, explore: explorer.explore })
}

fn run(cli: Cli, out: &mut Out) -> Result<Status> {
    let Some(command) = cli.command else { return explore::run(cli.explore, out) };
    match command {
        Command::Summary(args) => summary::run(args, out),
        Command::Io(args) => io::run(args, out),
        Command::Layers(args) => layers::run(args, out),
        Command::Files(args) => files::run(args, out),
        Command::Show(args) => show::run(args, out),
        Command::Snippet(args) => snippet::run(args, out),
        Command::Nodes(args) => nodes::run(args, out),
        Command::Node(args) => node::run(args, out),
        Command::Find(args) => find::run(args, out),
        Command::Weights(args) => weights::run(args, out),
        Command::Tensor(args) => tensor::run(args, out),
        Command::Check(args) => check::run(args, out.even_if_unread()),
        Command::Diff(args) => diff::run(args, out.even_if_unread()),
        Command::Run(args) => run::run(args, out.even_if_unread()),
        Command::Freeze(args) => freeze::run(args, out),
        Command::Export(args) => export::run(args, out),
        Command::Extract(args) => extract::run(args, out),
        Command::Prune(args) => prune::run(args, out),
        Command::Convert(args) => convert::run(args, out),
        Command::Resave(args) => resave::run(args, out),
        Command::Tensorboard(args) => tensorboard::run(args, out),
        Command::Completions(args) => completions::run(args, out),
        Command::Man(args) => man::run(args, out),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_has_examples() {
        let cli = super::Cli::command();
        for command in cli.get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains(&format!("tftui {}", command.get_name())), "{}", command.get_name());
        }
        cli.debug_assert();
    }
}
