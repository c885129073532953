use super::*;

fn for_classes(text: &str, count: usize) -> Option<Vec<String>> {
    LabelFile::parse(text.as_bytes()).unwrap().for_classes(count).map(<[_]>::to_vec)
}

#[test]
fn every_form_gives_the_same_names() {
    let forms = [
        "cat\nsea lion\ndog",
        "\u{feff}cat\r\nsea lion  \r\ndog\r\n\r\n\u{1a}",
        "cat\rsea lion\rdog\r",
        "\ncat\n\nsea lion\n\ndog\n",
        "# animals\ncat\nsea lion\ndog",
        "Label\n\"cat\"\n\"sea lion\"\n\"dog\"",
        "cat;;\nsea lion;;\ndog;;\n;;\n",
        "cat, sea lion, dog",
        "0 cat\n1 sea lion\n2 dog",
        "2:dog\n0:cat\n1:sea lion",
        "Animals\n0\tcat\n1\tsea lion\n2\tdog",
        "cat,0\ndog,2\nsea lion,1",
        "{0: 'cat',\n 1: \"sea lion\",\n 2: 'dog'}",
        "['cat', 'sea lion', 'dog']",
        "index,mid,display_name\n0,/m/1,cat\n2,/m/3,dog\n1,/m/2,\"sea lion\"",
        "Animals;\n\nClass Name;Label\ndog;2\ncat;0\nsea lion;1",
        ",name\n0,cat\n1,sea lion\n2,dog",
        r#"["cat", "sea lion", "dog"]"#,
        r#"{"2": "dog", "0": "cat", "1": "sea lion"}"#,
        "```json\n// animals\n[\"cat\", \"sea lion\", \"dog\"]\n```",
        r#"{"dog": 2, "cat": 0, "sea lion": 1}"#,
        r#"{"0": ["n1", "cat"], "1": ["n2", "sea lion"], "2": ["n3", "dog"]}"#,
        r#"{"version": 1, "labels": [{"id": 2, "name": "dog"}, {"id": 0, "name": "cat"}, {"id": 1, "name": "sea lion"}]}"#,
        "item { id: 0 name: 'cat' }\nitem { name: '/m/2' id: 1 display_name: \"sea lion\" }\nitem { id: 2 name: 'dog' }",
    ];
    for form in forms {
        assert_eq!(for_classes(form, 3).unwrap_or_default(), ["cat", "sea lion", "dog"], "{form}");
    }
    let utf16: Vec<_> = "\u{feff}é\r\n猫".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(LabelFile::parse(&utf16).unwrap().names(), ["é", "猫"]);
}

#[test]
fn names_that_only_look_like_another_form_stay_whole() {
    let lists: [&[&str]; 7] = [
        &["0", "1", "2"],
        &["1 star", "2 stars", "3 stars"],
        &["class 0", "class 2", "class 1"],
        &["tench, Tinca tinca", "goldfish, Carassius auratus"],
        &["[PAD]", "#", ",", "\"", "[SEP]"],
        &["label", "", "sticker"],
        &["item", "box"],
    ];
    for names in lists {
        assert_eq!(for_classes(&names.join("\n"), names.len()).unwrap_or_default(), names);
    }
}

#[test]
fn numbers_leave_room_for_classes_with_no_name() {
    assert_eq!(for_classes("0 cat\n2 dog", 3).unwrap(), ["cat", "", "dog"]);
    assert_eq!(for_classes("0 cat\n2 dog", 2), None);
    assert_eq!(for_classes("item { id: 1 name: 'cat' }", 2).unwrap(), ["", "cat"]);
}

#[test]
fn a_line_too_many_is_never_dropped_to_fit() {
    assert_eq!(for_classes("background\ncat\ndog", 2), None);
}

#[test]
fn what_cannot_be_labels_says_why() {
    let cause = |text: &str| LabelFile::parse(text.as_bytes()).unwrap_err().cause.clone();
    assert_eq!(cause("0 cat\n0 dog"), "class 0 is both cat and dog");
    assert_eq!(cause(" \n"), "it names no class");
    assert!(cause("[\"cat\",\n\"do").contains("not valid JSON"));
    assert!(cause("0 cat\n99999999999 dog").contains("too high"));
    assert!(cause("item { id: 1 name: cat }").contains("line 1"));
}
