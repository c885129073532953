//! Filling in the templates of `assets/snippets`.

/// `render!("session.py", feeds = text, ...)` fills the `{{feeds}}` of `assets/snippets/session.py.in`.
macro_rules! render {
    ($name:literal $(, $hole:ident = $text:expr)* $(,)?) => {
        $crate::snippet::template::fill(
            include_str!(concat!("../../assets/snippets/", $name, ".in")),
            &[$((stringify!($hole), AsRef::<str>::as_ref(&$text))),*],
        )
    };
}
pub(super) use render;

/// A hole that has a line to itself takes any number of lines, each at its indentation. What is filled in is never
/// searched for further holes.
pub fn fill(template: &str, holes: &[(&str, &str)]) -> String {
    let hole_at = |text: &str| {
        let is_next = |name: &str| {
            text.strip_prefix("{{").and_then(|rest| rest.strip_prefix(name)).is_some_and(|rest| rest.starts_with("}}"))
        };
        holes.iter().find(|hole| is_next(hole.0)).map(|&(name, filling)| (name.len() + "{{}}".len(), filling))
    };
    let mut filled = String::new();
    for line in template.lines() {
        let mut rest = line.trim_start();
        let indent = &line[..line.len() - rest.len()];
        if let Some((_, block)) = hole_at(rest).filter(|hole| hole.0 == rest.len()) {
            filled.extend(block.lines().flat_map(|line| [if line.is_empty() { "" } else { indent }, line, "\n"]));
            continue;
        }
        filled.push_str(indent);
        while let Some(letter) = rest.chars().next() {
            let (length, text) = hole_at(rest).unwrap_or((letter.len_utf8(), &rest[..letter.len_utf8()]));
            filled.push_str(text);
            rest = &rest[length..];
        }
        filled.push('\n');
    }
    filled
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_indented_and_fillings_stay_text() {
        let holes = [("a", "{{b}}"), ("b", "x\n\ny\n"), ("c", "")];
        assert_eq!(fill("f({{{a}}})\n  {{b}}\n  {{c}}\nend\n", &holes), "f({{{b}}})\n  x\n\n  y\nend\n");
    }
}
