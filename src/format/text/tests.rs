use prost::Message;

use super::translate::Translation;
use super::*;
use crate::proto::{Attr, AttrList, AttrValue, GraphDef, schema};

fn list(text: &str) -> AttrList {
    AttrList::decode(&translate(text.as_bytes(), &schema::ATTR_LIST).unwrap().encoded[..]).unwrap()
}

fn graph(text: &str) -> (GraphDef, Translation) {
    let translation = translate(text.as_bytes(), &schema::GRAPH_DEF).unwrap();
    (GraphDef::decode(&translation.encoded[..]).unwrap(), translation)
}

fn fault(text: &str) -> String {
    translate(text.as_bytes(), &schema::GRAPH_DEF).err().unwrap().cause.clone()
}

#[test]
fn numbers_in_every_spelling() {
    assert_eq!(list("i: 0x10 i: [010, -3]; b: [t, False, 1] i: [] i: 0").i, [16, 8, -3, 0]);
    assert_eq!(
        list("f: [1f, .5, 5., 1e3, -Infinity, 1e99, inf]").f,
        [1.0, 0.5, 5.0, 1e3, -f32::INFINITY, f32::INFINITY, f32::INFINITY]
    );
    assert!(list("f: NaN").f[0].is_nan());
    assert_eq!(list("type: [DT_HALF, 77, DT_FLOAT_REF]").r#type, [19, 77, 101]);
}

#[test]
fn strings_join_and_unescape_to_bytes() {
    let strings = list(r#"s: "a#" 'b"' s: "\0\377\1234\x4g\u00e9\ud83d\ude00\?""#).s;
    assert_eq!(strings, [&b"a#b\""[..], b"\0\xffS4\x04g\xc3\xa9\xf0\x9f\x98\x80?"]);
}

#[test]
fn long_payloads_get_long_lengths() {
    let name = "n".repeat(20_000);
    let (graph, _) = graph(&format!("node: < name: '{name}', attr [{{ value {{ i: 0 }} key: 'k' }}] >"));
    assert_eq!(graph.node[0].name, name);
    assert_eq!(graph.node[0].attr["k"], AttrValue::from(Attr::I(0)));
}

#[test]
fn unknown_fields_are_skipped_with_a_warning() {
    let (graph, translation) = graph("node {\n new: [1, 'a'] [type.url/A] { b < c: -1 > } name: 'x' }");
    assert_eq!(graph.node[0].name, "x");
    assert!(translation.warning.unwrap().ends_with("[type.url/A] (line 2), new (line 2)"));
}

#[test]
fn a_syntax_error_gives_line_and_column() {
    assert_eq!(fault("node {\r\n  name: 'é' op Add\r\n}"), "line 2, column 16: expected a colon, found \"Add\"");
    assert_eq!(fault("node { name: 'a\n' }"), "line 1, column 14: this string is never closed");
    assert_eq!(fault("version: 4294967296 "), "line 1, column 10: expected a 32-bit integer, found \"4294967296\"");
    assert!(fault(&"x {".repeat(100_000)).contains("nest more than"));
}

#[test]
fn text_that_is_cut_anywhere_keeps_its_whole_nodes() {
    let text = "node { name: 'a' } node { name: 'b\\101' attr { key: 'k' value { list { i: [1, -2] b: true } } } }";
    for end in "node { name: 'a' } n".len()..text.len() {
        let (graph, translation) = graph(&text[..end]);
        assert_eq!((graph.node.len(), translation.cut.is_some()), (1, true), "{}", &text[..end]);
    }
}

#[test]
fn marks_and_utf16_are_undone() {
    let wide: Vec<u8> = "\u{feff}node {}".encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(encoding::decode(&wide), (b"node {}"[..].into(), Some("is in UTF-16")));
    assert_eq!(&*encoding::decode(b"\xef\xbb\xbfnode {}").0, b"node {}");
}

/// protobuf's Python parser refuses each of these, but for the comment, where it silently drops the node.
#[test]
fn text_that_only_tftui_accepts_gets_a_warning() {
    let cases = [
        ("node { name: 'a'\u{200b} }", "line 1, column 17 has a zero-width space"),
        ("node {}\x1a", "Ctrl-Z"),
        ("node { input: ['a',] }", "comma at the end"),
        ("node { name: 'a' name: 'b' }", "column 18 has a second value"),
        ("node { attr { value { f: 010 } } }", "leading zero"),
        ("#c\rnode {}", "carriage return"),
    ];
    for (text, expected) in cases {
        assert!(graph(text).1.warning.unwrap().contains(expected), "{text}");
    }
    assert_eq!(graph("#c\r\nnode { name: 'a' input: 'b' input: 'c' }; node { name: 'b' }").1.warning, None);
}
