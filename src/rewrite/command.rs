//! The command line that carries out a request.

use std::path::Path;

use super::{Operation, Request};
use crate::format::OpenOptions;
use crate::text::shell_word;

impl Operation {
    pub fn command(self) -> &'static str {
        match self {
            Self::Convert => "convert",
            Self::Prune => "prune",
            Self::Extract => "extract",
            Self::Freeze => "freeze",
        }
    }
}

/// A path that cannot be taken for an option.
fn operand(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') && text != "-" { format!("./{text}") } else { text.into_owned() }
}

/// One list with commas, unless a name has a comma of its own.
fn listed(names: &[String]) -> Vec<String> {
    if names.is_empty() || names.iter().any(|name| name.contains(',')) { names.to_vec() } else { vec![names.join(",")] }
}

impl Request {
    /// One line for a POSIX shell, in which every name and path stays text.
    pub fn command_line(&self, model: &Path, opening: &OpenOptions, target: &Path, force: bool) -> String {
        let outputs = if self.operation == Operation::Prune { "--protect" } else { "--outputs" };
        let options = [
            ("--tags", opening.tags.iter().map(|tags| tags.join(",")).collect()),
            ("--checkpoint", opening.checkpoint.as_deref().map(operand).into_iter().collect()),
            ("--signature", self.signature.iter().cloned().collect()),
            (outputs, listed(&self.outputs)),
            ("--inputs", listed(&self.inputs)),
            ("--rename", self.renames.iter().map(|rename| format!("{}={}", rename.old, rename.new)).collect()),
            ("-o", vec![operand(target)]),
        ];
        let mut line = format!("tftui {} {}", self.operation.command(), shell_word(&operand(model)));
        for (option, values) in options {
            for value in values {
                line += &format!(" {option}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_word(&value));
            }
        }
        let switches = [(" --initial-values", self.initial_values), (" --force", force)];
        line.extend(switches.iter().filter(|switch| switch.1).map(|switch| switch.0));
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_paths_stay_text() {
        let line = |operation, outputs: &[&str]| {
            let outputs = outputs.iter().map(ToString::to_string).collect();
            let opening = OpenOptions { checkpoint: Some("my run/ckpt".into()), ..OpenOptions::default() };
            let request = Request { operation, outputs, ..Request::default() };
            request.command_line(Path::new("-m.pb"), &opening, Path::new("out.pb"), false)
        };
        assert_eq!(
            line(Operation::Freeze, &["a/b", "c:1"]),
            "tftui freeze ./-m.pb --checkpoint 'my run/ckpt' --outputs a/b,c:1 -o out.pb"
        );
        assert_eq!(
            line(Operation::Prune, &["-a", "$(b),c"]),
            "tftui prune ./-m.pb --checkpoint 'my run/ckpt' --protect=-a --protect '$(b),c' -o out.pb"
        );
    }
}
