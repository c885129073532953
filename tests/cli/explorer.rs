//! The explorer in a real terminal.
#![cfg(unix)]

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::Scratch;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    child: Box<dyn Child + Send + Sync>,
    parser: vt100::Parser,
    printed: Vec<u8>,
}

impl Terminal {
    /// Runs a line of shell, in which `$0` is tftui.
    fn run(script: &str) -> Self {
        let pair = native_pty_system().openpty(PtySize::default()).expect("a terminal");
        let mut command = CommandBuilder::new("/bin/sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_tftui")]);
        command.cwd(env!("CARGO_MANIFEST_DIR"));
        command.env_clear();
        command.env("PATH", "/usr/bin:/bin");
        command.env("TERM", "xterm-256color");
        command.env("LANG", "C.UTF-8");
        // This keeps the tests off the desktop's clipboard.
        command.env("SSH_TTY", "/dev/tty");
        let child = pair.slave.spawn_command(command).expect("a shell");
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().expect("a reader"), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send(chunk[..count].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().expect("a writer");
        Self {
            master: pair.master,
            keyboard,
            output,
            child,
            parser: vt100::Parser::new(24, 80, 0),
            printed: Vec::new(),
        }
    }

    fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).expect("the terminal takes keys");
        self
    }

    /// False once the program has closed the terminal.
    fn read(&mut self) -> bool {
        let chunk = match self.output.recv_timeout(PATIENCE) {
            Ok(chunk) => chunk,
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("nothing follows\n{}", self.screen()),
        };
        self.parser.process(&chunk);
        self.printed.extend(chunk);
        true
    }

    fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    fn wait_for(&mut self, text: &str) -> &mut Self {
        while !self.screen().contains(text) {
            assert!(self.read(), "it ended with no `{text}` on\n{}", self.screen());
        }
        self
    }

    fn has_printed(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.printed).contains(text)
    }

    fn assert_restored(&self) {
        let screen = self.parser.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        let flags = self.master.get_termios().expect("the terminal's settings").local_flags.bits();
        assert_eq!(flags & (libc::ICANON | libc::ECHO), libc::ICANON | libc::ECHO);
    }

    /// Requires a restored terminal.
    fn exit_status(&mut self) -> portable_pty::ExitStatus {
        while self.read() {}
        self.assert_restored();
        self.child.wait().expect("an exit status")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

fn exploring_the_sample() -> Terminal {
    let mut terminal = Terminal::run("exec $0 assets/sample");
    terminal.wait_for("Likely outputs").wait_for("q quit");
    terminal
}

#[test]
fn keys_typed_before_it_starts_copy_a_name() {
    let mut terminal = Terminal::run("exec $0 assets/sample");
    assert!(terminal.send("/conv1/Relu\ryq").exit_status().success());
    assert!(terminal.has_printed("\x1b]52;c;Y29udjEvUmVsdTow\x07"));
    terminal.wait_for("Last copied: conv1/Relu:0");
}

#[test]
fn pick_prints_only_the_choice() {
    let script = r#"name=$($0 assets/sample --pick --node import/fc1/Relu); echo "[$name] $?""#;
    Terminal::run(script).wait_for("Enter pick").send("\r").wait_for("[fc1/Relu:0] 0").assert_restored();
    Terminal::run(script).wait_for("Enter pick").send("q").wait_for("[] 1").assert_restored();
}

#[test]
fn pick_is_a_picker() {
    let script =
        r#"names=$($0 assets/sample --pick --query 'fc kernle op:variable'); status=$?; echo [$names] $status"#;
    Terminal::run(script).wait_for("Enter pick").send("\r").wait_for("[fc1/kernel:0] 0");
    Terminal::run(script).wait_for("Enter pick").send("\t\t\r").wait_for("[fc1/kernel:0 fc2/kernel:0] 0");
    Terminal::run(script).wait_for("Enter pick").send("\x1b").wait_for("[] 1").assert_restored();
}

#[test]
fn marks_are_printed_on_quitting() {
    exploring_the_sample().send("/image\rm/out\rmq").wait_for("Marked: image:0,probabilities:0");
}

#[test]
fn json_prints_the_summary_even_in_a_terminal() {
    let mut terminal = Terminal::run(
        r#"[ "$($0 assets/sample --json)" = "$($0 summary assets/sample --json)" ] && $0 assets/sample --json"#,
    );
    assert!(terminal.exit_status().success() && terminal.has_printed(r#"{"format":"metagraph""#));
}

#[test]
fn a_burst_of_input_is_read_to_its_end() {
    let burst = "\x1b[<65;9;5M".repeat(300) + "q";
    assert!(exploring_the_sample().send(&burst).exit_status().success());
}

#[test]
fn a_model_can_come_through_a_pipe() {
    let mut terminal = Terminal::run("cat assets/sample/*.meta | $0 -");
    assert!(
        terminal
            .wait_for("probabilities:0")
            .send("r")
            .wait_for("cannot be read again")
            .send("q")
            .exit_status()
            .success()
    );
}

#[test]
fn an_unknown_node_is_an_error() {
    let mut terminal = Terminal::run("exec $0 assets/sample --node probabilites");
    assert_eq!(terminal.wait_for("The closest are probabilities").exit_status().exit_code(), 2);
}

#[test]
fn signals_restore_the_terminal() {
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGXFSZ] {
        let mut terminal = exploring_the_sample();
        // SAFETY: it takes no pointers, and the process is our child.
        unsafe { libc::kill(terminal.child.process_id().expect("a process") as i32, signal) };
        assert!(terminal.exit_status().signal().is_some());
    }
}

#[test]
fn ctrl_z_returns_to_the_shell_and_fg_comes_back() {
    let mut terminal = Terminal::run("set -m; $0 assets/sample; echo suspended; read line; fg");
    terminal.wait_for("q quit").send("\x1a").wait_for("suspended").assert_restored();
    assert!(terminal.send("\n").wait_for("Likely outputs").send("q").exit_status().success());
}

#[test]
fn a_stop_from_outside_restores_the_terminal_and_fg_comes_back() {
    let scratch = Scratch::default();
    let (id_file, explore) = (scratch.path("id"), "echo $$ > $1; exec $0 assets/sample");
    let mut terminal =
        Terminal::run(&format!("set -m; sh -c '{explore}' $0 '{id_file}'; echo suspended; read line; fg"));
    terminal.wait_for("q quit");
    let id = std::fs::read_to_string(id_file).expect("the file").trim().parse().expect("a process");
    // SAFETY: it takes no pointers, and the process is our shell's child.
    unsafe { libc::kill(id, libc::SIGTSTP) };
    terminal.wait_for("suspended").assert_restored();
    assert!(terminal.send("\n").wait_for("Likely outputs").send("q").exit_status().success());
}

#[test]
fn ctrl_z_with_no_shell_to_return_to_goes_on() {
    assert!(exploring_the_sample().send("\x1a?").wait_for("╭ Keys").send("q").exit_status().success());
}

#[test]
fn it_follows_the_mouse_a_paste_and_a_resize() {
    let mut terminal = exploring_the_sample();
    terminal
        .send("\x1b[<0;9;5M")
        .wait_for("y copy image:0")
        .send("\x1b[200~fc2/MatMul\x1b[201~")
        .wait_for("/fc2/MatMul");
    terminal.parser.screen_mut().set_size(40, 120);
    terminal.master.resize(PtySize { rows: 40, cols: 120, ..PtySize::default() }).expect("a new size");
    while terminal.parser.screen().cell(36, 119).is_none_or(|cell| cell.contents() != "╯") {
        assert!(terminal.read());
    }
}

#[test]
fn a_plain_terminal_gets_ascii_without_colour() {
    let mut terminal = Terminal::run("LANG=C NO_COLOR=1 exec $0 assets/sample");
    terminal.wait_for("v Likely outputs").send("q").exit_status();
    assert!(terminal.printed.is_ascii() && !terminal.has_printed("38;5;"));
}

#[test]
fn a_file_cut_short_while_open_is_reported_and_can_be_reloaded() {
    // A binary GraphDef of many nodes, large enough to be mapped rather than copied.
    let graph = |prefix: &str| -> Vec<u8> {
        let node = |index| format!("\x0a\x13\x0a\x0b{prefix}/n{index:06}\x12\x04NoOp").into_bytes();
        (0..20_000).flat_map(node).collect()
    };
    let scratch = Scratch::default();
    let mut terminal = Terminal::run(&format!("exec $0 '{}'", scratch.file("model.pb", graph("old"))));
    terminal.wait_for("20,000 nodes");
    scratch.file("model.pb", "");
    terminal.send("G").wait_for("╭ old/n019999").wait_for("changed on disk").send("r").wait_for("empty");
    scratch.file("model.pb", graph("new"));
    assert!(terminal.send("r").wait_for("new/").send("q").exit_status().success());
}

fn folder_of_models() -> Scratch {
    let scratch = Scratch::default();
    for (file, input) in [("face_detector.pbtxt", "frame"), ("hands/landmarks.pbtxt", "crop"), ("palm.pbtxt", "photo")]
    {
        scratch.file(
            file,
            format!("node {{ name: '{input}' op: 'Placeholder' }} node {{ name: 'y' op: 'Relu' input: '{input}' }}"),
        );
    }
    scratch
}

#[test]
fn several_models_give_a_list_with_a_search_and_a_preview() {
    let scratch = folder_of_models();
    let mut terminal = Terminal::run(&format!("cd '{}' && exec $0", scratch.path("")));
    terminal.wait_for("3 models").wait_for("frame:0");
    terminal.send("hlm").wait_for("1 of 3").wait_for("crop:0");
    terminal.send("\r").wait_for("/ search");
    assert!(terminal.send("Opalm\r/photo\ryq").exit_status().success());
    terminal.wait_for("Last copied: photo:0");
}

#[test]
fn keys_typed_before_the_list_choose_and_pick() {
    let scratch = folder_of_models();
    let mut terminal = Terminal::run(&format!("exec $0 '{}' --pick", scratch.path("")));
    assert!(terminal.send("land\r/crop\r").exit_status().success());
    terminal.wait_for("crop:0");
}

#[test]
fn stepping_between_checkpoints_keeps_the_selection() {
    let scratch = Scratch::default();
    let sample = |end: &str| std::fs::read(format!("assets/sample/shapes.ckpt-300{end}")).unwrap();
    scratch.file("m-9.meta", sample(".meta"));
    for (step, end) in
        [9, 10, 100].into_iter().flat_map(|step| [".index", ".data-00000-of-00001"].map(|end| (step, end)))
    {
        scratch.file(&format!("m-{step}{end}"), sample(end));
    }
    let mut terminal = Terminal::run(&format!("exec $0 '{}' --node fc2/BiasAdd", scratch.path("")));
    terminal.wait_for("3 of 3").send("}").wait_for("This is the newest checkpoint");
    terminal.send("{{").wait_for("Opened m-9.").wait_for("1 of 3");
    terminal.send("Sj\r").wait_for("Opened m-10.");
    assert!(terminal.send("yq").exit_status().success());
    terminal.wait_for("Last copied: fc2/BiasAdd:0");
}

#[test]
fn signatures_and_meta_graphs_are_switched_in_place() {
    let mut terminal = Terminal::run("exec $0 tests/fixtures/feeding/strings");
    terminal.wait_for("q quit").send("Sj\r").wait_for("The signature is now parse.").wait_for("examples");

    let scratch = Scratch::default();
    let meta = |tag: &str| {
        format!(
            "meta_graphs {{ meta_info_def {{ tags: '{tag}' }} graph_def {{ node {{ name: 'of_{tag}' op: 'NoOp' }} }} }}"
        )
    };
    let model = scratch.file("saved_model.pbtxt", meta("serve") + &meta("train"));
    Terminal::run(&format!("exec $0 '{model}'")).wait_for("of_serve").send("Sj\r").wait_for("of_train");
}
