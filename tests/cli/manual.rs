//! The examples in the manual, and its links.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).expect("docs/ exists").flatten().map(|entry| entry.path());
    docs.chain([Path::new(ROOT).join("README.md")]).collect()
}

/// In a `console` block, a command follows `$ `, and `...` stands for the rest of its output.
#[test]
fn the_examples_print_what_they_show() {
    let (scratch, mut count) = (tempfile::tempdir().unwrap(), 0);
    for path in pages() {
        let (page, text) = (path.display(), fs::read_to_string(&path).unwrap().replace("\r\n", "\n"));
        let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("\n$ tftui ").skip(1)) {
            let (command, shown) = example.split_once('\n').unwrap();
            let in_project =
                |word: &str| if word.starts_with("assets/") { format!("{ROOT}/{word}") } else { word.into() };
            let mut tftui = Command::new(env!("CARGO_BIN_EXE_tftui"));
            let done = tftui.args(command.split(' ').map(in_project)).current_dir(&scratch).output().unwrap();
            let printed = String::from_utf8(done.stdout).unwrap();
            assert!(done.status.success(), "{page}: {command}: {}", String::from_utf8_lossy(&done.stderr));
            assert!(printed.starts_with(shown.split("...").next().unwrap()), "{page}: {command} printed\n{printed}");
            count += 1;
        }
    }
    assert!(count > 5);
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
