//! Fitting a drawn screen to what the terminal can show. Views draw in Unicode and colour, and leave the rest to this.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

use crate::text::is_unprintable;

/// Each of the glyphs on the left becomes the character on the right. Any other becomes `?`.
const ASCII: &[(&str, &str)] = &[
    ("╭╮╰╯┌┐└┘├┤┬┯┴┼┏┓┗┛╔╗╚╝±", "+"),
    ("─━═╌┄–—−▃", "-"),
    ("│╎┆", "|"),
    ("▸▶►→›»❯▌≥", ">"),
    ("◂◀◄←‹«", "<"),
    ("▾▼▽↓", "v"),
    ("▴▲↑", "^"),
    ("●◆★•✓▆", "*"),
    ("○◇", "o"),
    ("◉", "@"),
    ("…≈", "~"),
    ("·░▂", "."),
    ("▁", "_"),
    ("▄▒", ":"),
    ("▅▓↔", "="),
    ("║┃▇█▉▊▋▍▎▏▀", "#"),
    ("×✗", "x"),
    ("⚠", "!"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Look {
    pub unicode: bool,
    pub color: bool,
    /// It takes any red, green and blue, which only pictures use.
    pub true_color: bool,
}

impl Look {
    /// `variable` reads the environment, and gives `None` for a variable that is unset or empty.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(&variable);
        let unicode = locale.map_or(cfg!(windows), |locale| locale.to_lowercase().replace('-', "").contains("utf8"));
        let true_color = matches!(variable("COLORTERM").as_deref(), Some("truecolor" | "24bit"));
        Self { unicode, color: variable("NO_COLOR").is_none(), true_color }
    }

    pub fn apply(self, screen: &mut Buffer) {
        for cell in &mut screen.content {
            let symbol = cell.symbol();
            // Text is escaped before it is drawn. This keeps the terminal safe if a view forgets to.
            if symbol.contains(is_unprintable) {
                cell.set_symbol("?");
            } else if !self.unicode && !symbol.is_ascii() {
                let plain = ASCII.iter().find(|(glyphs, _)| glyphs.contains(symbol)).map_or("?", |entry| entry.1);
                cell.set_symbol(plain);
            }
            if !self.color {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(variables: &[(&str, &str)]) -> Look {
        Look::detect(|name| variables.iter().find(|entry| entry.0 == name).map(|entry| entry.1.to_owned()))
    }

    #[test]
    fn the_first_locale_variable_that_is_set_decides() {
        assert_eq!(detect(&[("LANG", "en_GB.UTF-8")]), Look { unicode: true, color: true, true_color: false });
        assert_eq!(
            detect(&[("LC_CTYPE", "C.utf8"), ("NO_COLOR", "1")]),
            Look { unicode: true, color: false, true_color: false }
        );
        assert!(!detect(&[("LC_ALL", "C"), ("LANG", "en_GB.UTF-8")]).unicode);
    }

    #[test]
    fn every_glyph_that_the_explorer_draws_has_an_ascii_form() {
        let mut pending = vec![crate::testing::path("src/tui")];
        while let Some(path) = pending.pop() {
            match path.file_stem().unwrap().to_str().unwrap() {
                "tests" | "snapshots" => {}
                _ if path.is_dir() => pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path())),
                _ => {
                    let text = std::fs::read_to_string(&path).unwrap();
                    let lines = text.lines().take_while(|&line| line != "mod tests {");
                    for glyph in lines.filter(|line| !line.trim_start().starts_with("//")).flat_map(str::chars) {
                        assert!(
                            glyph.is_ascii() || ASCII.iter().any(|row| row.0.contains(glyph)),
                            "{glyph} in {path:?}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn a_plain_terminal_gets_ascii_without_colour() {
        let mut screen = Buffer::with_lines([ratatui::text::Line::styled("╭─ ▸ é…", Color::Red)]);
        Look { unicode: false, color: false, true_color: false }.apply(&mut screen);
        assert_eq!(screen, Buffer::with_lines(["+- > ?~"]));
    }
}
