//! Commands whose reader goes away, or whose file grows too large.
#![cfg(unix)]

use std::process::Command;

use crate::{Scratch, command, finish};

fn status_unread(args: &[&str]) -> (i32, String) {
    let (reader, writer) = std::io::pipe().expect("a pipe");
    drop(reader);
    let run = finish(command(args).stdout(writer));
    (run.status, run.stderr)
}

#[test]
fn a_closed_pipe_is_quiet_and_hides_no_finding() {
    let scratch = Scratch::default();
    // Enough to fill the buffer before the command ends.
    let nodes = (0..3000).map(|index| format!("node {{ name: 'node_number_{index}' op: 'Relu' input: 'gone' }}"));
    let dangling = scratch.file("dangling.pbtxt", nodes.collect::<String>());
    let sound = scratch.file("sound.pbtxt", "node { name: 'a' op: 'NoOp' }");
    assert_eq!(status_unread(&["check", &dangling]), (1, String::new()));
    assert_eq!(status_unread(&["check", &sound]), (0, String::new()));
    assert_eq!(status_unread(&["diff", &sound, &dangling, "--json"]).0, 1);
    assert_eq!(status_unread(&[&sound, "--diff", &dangling]).0, 1);
    assert_eq!(status_unread(&["nodes", &dangling, "--json"]).0, 0);
}

#[test]
fn a_limit_on_file_size_is_an_error_and_leaves_nothing() {
    let scratch = Scratch::default();
    let script = r#"ulimit -f 1; exec "$0" tensorboard assets/sample --logdir "$1""#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_tftui"), &scratch.path("logs/run")]);
    let run = finish(shell.current_dir(env!("CARGO_MANIFEST_DIR")));
    assert!(run.status == 2 && run.stderr.contains("ulimit -f"), "{}", run.stderr);
    assert_eq!(std::fs::read_dir(scratch.path("")).expect("the folder").count(), 0);
}
