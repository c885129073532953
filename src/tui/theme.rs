//! Every style of the explorer, from the terminal's own sixteen colours so that light and dark themes both work.
//! Colour is stripped under `NO_COLOR`, so it must never be all that carries a meaning.

use ratatui::style::{Color, Modifier, Style};

const fn colored(color: Color) -> Style {
    Style::new().fg(color)
}

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
/// The border of the pane that has the keys, and other small signs of where one is.
pub const ACCENT: Style = colored(Color::Cyan);
pub const KEY: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const HEADING: Style = colored(Color::Magenta).add_modifier(Modifier::BOLD);
pub const SCOPE: Style = colored(Color::Blue).add_modifier(Modifier::BOLD);
/// A name that `Enter` or a click leads to.
pub const LINK: Style = colored(Color::Cyan);
pub const OP: Style = colored(Color::Yellow);
pub const DTYPE: Style = colored(Color::Green);
pub const MATCHED: Style = colored(Color::Red).add_modifier(Modifier::BOLD).add_modifier(Modifier::UNDERLINED);
pub const GOOD: Style = colored(Color::Green).add_modifier(Modifier::BOLD);
pub const WARNING: Style = colored(Color::Yellow).add_modifier(Modifier::BOLD);
pub const ERROR: Style = colored(Color::Red).add_modifier(Modifier::BOLD);
/// The one place that an error comes from.
pub const ALARM: Style = ERROR.add_modifier(Modifier::UNDERLINED);
/// By position. The trunk is plain, and the others differ so that the eye can follow one past a crossing.
pub const LANES: [Style; 6] = [
    PLAIN,
    colored(Color::Cyan),
    colored(Color::Magenta),
    colored(Color::Green),
    colored(Color::Yellow),
    colored(Color::Blue),
];
pub const BUNDLE: Style = colored(Color::Red);
pub const PARAMETERS: Style = colored(Color::Blue);
pub const COMPUTE: Style = colored(Color::Magenta);
/// Laid over a row or a cell that has the cursor.
pub const SELECTED: Style = colored(Color::Reset).add_modifier(Modifier::REVERSED).remove_modifier(Modifier::DIM);
