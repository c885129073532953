//! `docs/ops.md` lists what runs.

use crate::ops::Dialect;
use crate::run::dialects::families;
use crate::run::kernel::Row;
use crate::testing;

const DIALECTS: [(&str, Dialect); 3] =
    [("TensorFlow", Dialect::TensorFlow), ("TFLite", Dialect::Tflite), ("Keras", Dialect::Keras)];
const MARKER: &str = "<!-- The tables below are written by `UPDATE_DOCS=1 cargo test --lib run::tests::manual`. -->\n";

fn sorted_ops(rows: &[Row]) -> Vec<&'static str> {
    let mut ops: Vec<_> = rows.iter().flat_map(|row| row.ops.split_whitespace()).collect();
    ops.sort_unstable();
    ops
}

fn tables() -> String {
    let mut text = String::new();
    for (title, dialect) in DIALECTS.into_iter().filter(|(_, dialect)| !families(*dialect).is_empty()) {
        text += &format!("\n## {title}\n\n| Family | Ops |\n|---|---|\n");
        for (family, rows) in families(dialect) {
            text += &format!("| {family} | `{}` |\n", sorted_ops(rows).join("`, `"));
        }
    }
    text
}

#[test]
fn the_manual_lists_every_op_that_runs() {
    let path = testing::path("docs/ops.md");
    let page = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (introduction, listed) = page.split_once(MARKER).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, [introduction, MARKER, &tables()].concat()).unwrap();
    }
    assert!(listed == tables(), "docs/ops.md is out of date: run this test with UPDATE_DOCS=1");
}

#[test]
fn an_op_has_one_row() {
    for (_, dialect) in DIALECTS {
        let mut ops: Vec<_> = families(dialect).iter().flat_map(|family| sorted_ops(family.1)).collect();
        ops.sort_unstable();
        assert_eq!(ops.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
