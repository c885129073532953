//! What scripts could rely on in the released version. `scripts/record_released.py` took it from that binary.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{Scratch, tftui};

#[derive(Deserialize)]
struct Released {
    /// By command. The explorer's has no name.
    flags: BTreeMap<String, Vec<String>>,
    runs: Vec<Recorded>,
}

#[derive(Deserialize)]
struct Recorded {
    words: Vec<String>,
    status: i32,
    /// Each as its path and its type, such as `$.inputs.[].name string`.
    fields: Vec<String>,
}

fn released() -> Released {
    serde_json::from_str(include_str!("../fixtures/released.json")).expect("the record is JSON")
}

fn has_field(value: &Value, path: &[&str], wanted: &str) -> bool {
    match (path, value) {
        ([], Value::Bool(_)) => matches!(wanted, "any" | "boolean"),
        ([], Value::Number(_)) => matches!(wanted, "any" | "number"),
        ([], Value::String(_)) => matches!(wanted, "any" | "string"),
        ([], Value::Array(_)) => matches!(wanted, "any" | "list"),
        ([], Value::Object(_)) => matches!(wanted, "any" | "object"),
        ([], Value::Null) => wanted == "any",
        (["[]", rest @ ..], Value::Array(items)) => items.iter().any(|item| has_field(item, rest, wanted)),
        (["*", rest @ ..], Value::Object(entries)) => entries.values().any(|item| has_field(item, rest, wanted)),
        ([key, rest @ ..], _) => value.get(key).is_some_and(|item| has_field(item, rest, wanted)),
    }
}

#[test]
fn every_command_still_has_its_flags() {
    let flags = released().flags;
    assert!(flags.len() > 15);
    for (command, flags) in flags {
        let help = tftui(&Vec::from_iter(command.split_whitespace().chain(["--help"])));
        assert_eq!(help.status, 0, "{command}");
        let listed =
            help.stdout.lines().flat_map(|line| line.split_whitespace().take_while(|word| word.starts_with('-')));
        let listed: Vec<_> = listed.map(|word| word.trim_end_matches(',')).collect();
        for flag in flags {
            assert!(listed.contains(&&*flag), "`tftui {command}` has lost {flag}");
        }
    }
}

#[test]
fn every_command_line_still_has_its_status_and_its_fields() {
    let mut faults = Vec::new();
    for Recorded { words, status, fields } in released().runs {
        let (scratch, line) = (Scratch::default(), words.join(" "));
        let words: Vec<_> = words.iter().map(|word| word.replace("OUT", &scratch.path("out"))).collect();
        let run = tftui(&words.iter().map(String::as_str).collect::<Vec<_>>());
        faults.extend((run.status != status).then(|| format!("{line}: status {}, not {status}", run.status)));
        let answer = serde_json::from_str(&run.stdout).unwrap_or_default();
        for field in fields {
            let (path, wanted) = field.rsplit_once(' ').expect("a path and a type");
            let path: Vec<_> = path.split('.').skip(1).collect();
            faults.extend((!has_field(&answer, &path, wanted)).then(|| format!("{line}: no {field}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
