//! The commands, run as a user runs them.

mod answers;
mod archives;
mod check;
mod diff;
mod explorer;
mod export;
mod feeding;
mod formats;
mod help;
mod inputs;
mod layers;
mod manual;
mod nodes;
mod opening;
mod pieces;
mod released;
mod resave;
mod run;
mod shapes;
mod signals;
mod surgery;
mod tfjs;
mod weights;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The binary, set to run in the root of the project, so that `assets/...` and `tests/fixtures/...` are found.
pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tftui"));
    command.args(args).current_dir(env!("CARGO_MANIFEST_DIR")).stdin(Stdio::null());
    command
}

pub fn tftui(args: &[&str]) -> Run {
    finish(&mut command(args))
}

pub fn finish(command: &mut Command) -> Run {
    let output = command.output().expect("tftui starts");
    let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
    Run {
        status: output.status.code().expect("no signal ends it"),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Adds `--json`, and requires success.
pub fn json(args: &[&str]) -> Value {
    let run = tftui(&[args, &["--json"]].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    serde_json::from_str(&run.stdout).expect("the output is JSON")
}

/// Requires status 2, and returns standard error.
pub fn refusal(args: &[&str]) -> String {
    let run = tftui(args);
    assert_eq!(run.status, 2, "{}{}", run.stdout, run.stderr);
    run.stderr
}

/// A folder that is removed when the test ends.
pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_string_lossy().into_owned()
    }

    /// Writes a file, and returns its path.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = PathBuf::from(self.path(name));
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).expect("a folder");
        std::fs::write(path, content).expect("a file");
        self.path(name)
    }
}
