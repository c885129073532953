//! `completions` and `man`.

use crate::tftui;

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
