//! `completions`, `man`, and help with a mistyped command line.

use crate::{refusal, tftui};

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = tftui(&["completions", shell]).stdout;
        assert!(script.contains("summary") && script.contains("checkpoint"), "{shell}");
    }
}

#[test]
fn the_man_page_has_a_section_for_each_command() {
    let page = tftui(&["man"]).stdout;
    assert!(page.contains(".TH tftui 1") && page.contains(".SH \"TFTUI FIND\""), "{page}");
}

#[test]
fn a_mistyped_command_line_blames_the_right_word() {
    assert!(refusal(&["sumary", "m.pb"]).contains("no command is named sumary\n  The closest are summary"));
    assert!(refusal(&["m.pb", "summary"]).contains("`tftui summary m.pb`"));
    assert!(refusal(&["a.pb", "b.pb"]).contains("--diff OTHER"));
    assert!(refusal(&["node", "m.pb"]).contains("<NAME>"));
    assert_eq!(tftui(&["help", "node"]).status, 0);
}
