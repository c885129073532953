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
    origin.checkpoint.as_deref().filter(|prefix| origin.format != Format::Checkpoint && !is_found(prefix))
}

/// One line for a POSIX shell, in which every name and path stays text.
pub struct CommandLine(String);

impl CommandLine {
    /// With what it takes to open the model as it was opened.
    pub fn new(command: &str, model: &Model, needs_values: bool) -> Self {
        let tags = model.meta.iter().filter(|meta| meta.tag_sets.len() > 1).map(|meta| meta.tags.join(","));
        let checkpoint = checkpoint_apart(&model.origin).filter(|_| needs_values);
        let start = Self(format!("tftui {command} {}", shell_word(operand(&model.origin.path))));
        start.each("--tags", tags).each("--checkpoint", checkpoint.map(operand))
    }

    pub fn flag(self, flag: &str, is_given: bool) -> Self {
        if is_given { Self(format!("{} {flag}", self.0)) } else { self }
    }

    /// The option once for each value.
    pub fn each(mut self, option: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for value in values {
            let joint = if value.as_ref().starts_with('-') { '=' } else { ' ' };
            self.0 += &format!(" {option}{joint}{}", shell_word(value.as_ref()));
        }
        self
    }

    pub fn writing(self, target: &Path) -> String {
        self.each("-o", [operand(target)]).0
    }
}

impl Request {
    /// It covers what the explorer can ask for.
    pub fn command_line(&self, model: &Model, target: &Path) -> String {
        let command = if self.saved_model { "export" } else { self.operation.command() };
        CommandLine::new(command, model, self.operation == Operation::Freeze)
            .flag("--optimize", self.optimize)
            .flag("--verify", self.verify == Some(true))
            .flag("--no-verify", self.verify == Some(false))
            .flag("--ema", self.ema)
            .flag("--strip-defaults", self.strip_defaults)
            .each("--signature", &self.signature)
            .each(if self.operation == Operation::Prune { "--protect" } else { "--outputs" }, listed(&self.outputs))
            .each("--inputs", listed(&self.inputs))
            .each("--set", self.set.iter().map(|set| format!("{}={}", set.name, set.value)))
            .each("--input-shape", self.input_shapes.iter().map(sized))
            .each("--rename", self.renames.iter().map(|rename| format!("{}={}", rename.old, rename.new)))
            .writing(target)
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
