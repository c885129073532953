//! Python's literals, respelled as JSON. Nothing is evaluated.
//!
//! This serves `.npy` headers, the arguments of `saved_model_cli`, and JSON that Python printed or a person typed:
//! `{'a': (1., True, nan,)}` becomes `{"a": [1.0, true, "NaN"]}`. What is not understood is passed on for the JSON
//! parser to refuse, on the line where it stood.

pub fn as_json(text: &str) -> String {
    let (mut json, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' | '\'' => put_string(rest, first, &mut json),
            'b' | 'u' if rest[1..].starts_with(['"', '\'']) => 1,
            '#' | '/' if first == '#' || rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            ')' | ']' | '}' => {
                drop_trailing_comma(&mut json);
                json.push(if first == ')' { ']' } else { first });
                1
            }
            _ if is_in_word(first) => {
                let length = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
                put_word(&rest[..length], &mut json);
                length
            }
            _ => {
                json.push(if first == '(' { '[' } else { first });
                first.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    json
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '.' | '+' | '-' | '_')
}

fn drop_trailing_comma(json: &mut String) {
    let end = json.trim_end().len();
    if json[..end].ends_with(',') {
        json.remove(end - 1);
    }
}

fn put_word(word: &str, json: &mut String) {
    // Python 2 wrote long integers as `3L`.
    let respelled = match (word, word.trim_end_matches('L').parse::<i128>(), word.parse::<f64>()) {
        ("True" | "False", ..) => word.to_lowercase(),
        ("None", ..) => "null".to_owned(),
        (_, Ok(integer), _) => integer.to_string(),
        (_, _, Ok(real)) if real.is_finite() => format!("{real:?}"),
        (_, _, Ok(real)) => format!("\"{real}\""),
        _ => word.to_owned(),
    };
    json.push_str(&respelled);
}

/// Returns the length of the literal that `text` begins with.
fn put_string(text: &str, quote: char, json: &mut String) -> usize {
    json.push('"');
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        match letter {
            _ if letter == quote => {
                json.push('"');
                return at + 1;
            }
            '"' => json.push_str("\\\""),
            '\\' => match letters.next() {
                Some((_, '\'')) => json.push('\''),
                escaped => json.extend(std::iter::once('\\').chain(escaped.map(|it| it.1))),
            },
            _ => json.push(letter),
        }
    }
    text.len()
}
