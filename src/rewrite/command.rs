//! The command line that carries out a request.

use std::path::Path;

use super::request::{Operation, Request};
use crate::analysis::shapes::InputShape;
use crate::model::{Format, Model, Origin};
use crate::text::{path_operand as operand, shell_word};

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

/// One list with commas, unless a name has a comma of its own.
fn listed(names: &[String]) -> Vec<String> {
    if names.is_empty() || names.iter().any(|name| name.contains(',')) { names.to_vec() } else { vec![names.join(",")] }
}

fn sized(input: &InputShape) -> String {
    let sizes: Vec<_> = input.shape.dims().into_iter().flatten().map(i64::to_string).collect();
    format!("{}={}", input.name, sizes.join(","))
}

/// The checkpoint that the model was opened with, unless it is the one that its path leads to.
fn checkpoint_apart(origin: &Origin) -> Option<&Path> {
    let usual = [origin.path.with_extension(""), origin.path.with_file_name("variables").join("variables")];
    let is_found = |prefix: &Path| origin.format != Format::GraphDef && usual.iter().any(|usual| usual == prefix);
    origin.checkpoint.as_deref().filter(|prefix| !is_found(prefix))
}

impl Request {
    /// One line for a POSIX shell, in which every name and path stays text. It covers what the explorer can ask for.
    pub fn command_line(&self, model: &Model, target: &Path) -> String {
        let tags = model.meta.iter().filter(|meta| meta.tag_sets.len() > 1).map(|meta| meta.tags.join(","));
        let checkpoint = checkpoint_apart(&model.origin).filter(|_| self.operation == Operation::Freeze);
        let options = [
            ("--tags", tags.collect()),
            ("--checkpoint", checkpoint.map(operand).into_iter().collect()),
            ("--signature", self.signature.iter().cloned().collect()),
            (if self.operation == Operation::Prune { "--protect" } else { "--outputs" }, listed(&self.outputs)),
            ("--set", self.set.iter().map(|set| format!("{}={}", set.name, set.value)).collect()),
            ("--input-shape", self.input_shapes.iter().map(sized).collect()),
            ("-o", vec![operand(target)]),
        ];
        let mut line = format!("tftui {} {}", self.operation.command(), shell_word(operand(&model.origin.path)));
        let flags = [
            (self.optimize, " --optimize"),
            (self.verify == Some(true), " --verify"),
            (self.verify == Some(false), " --no-verify"),
        ];
        line.extend(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1));
        for (option, values) in options {
            for value in values {
                line += &format!(" {option}{}{}", if value.starts_with('-') { '=' } else { ' ' }, shell_word(&value));
            }
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_paths_stay_text() {
        let mut model = Model::new(Origin::new(Format::GraphDef, "-m.pb".into()), vec![Default::default()]);
        model.origin.checkpoint = Some("my run/./ckpt".into());
        let line = |operation, outputs: &[&str]| {
            let outputs = outputs.iter().map(ToString::to_string).collect();
            Request { operation, outputs, ..Request::default() }.command_line(&model, Path::new("out.pb"))
        };
        assert_eq!(
            line(Operation::Freeze, &["a/b", "c:1"]),
            "tftui freeze ./-m.pb --checkpoint 'my run/ckpt' --outputs a/b,c:1 -o out.pb"
        );
        assert_eq!(
            line(Operation::Prune, &["-a", "$(b),c"]),
            "tftui prune ./-m.pb --protect=-a --protect '$(b),c' -o out.pb"
        );
    }
}
