//! The list of keys.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::action::Action;
use super::keymap::Context;
use super::state::State;
use super::view::{Effect, View};
use super::widgets::{List, popup, row_area, span, wrap};
use super::{search, theme};

const WIDTH: usize = 92;
const KEYS_WIDTH: usize = 15;

const NAMES: &[(&str, &str)] = &[
    ("node:0", "Output 0 of a node. For Session.run, get_tensor_by_name, tf2onnx and OpenVINO"),
    ("node", "For freezing, tflite_convert, OpenCV and ML.NET"),
    ("signature key", "For TensorFlow Serving and model.signatures"),
];

pub struct Help {
    /// Those that applied when it was opened come first.
    contexts: Vec<Context>,
    list: List,
    line_count: usize,
}

impl Help {
    pub fn new(stack: &[Context]) -> Self {
        let (mut contexts, others): (Vec<_>, Vec<_>) = Context::all().into_iter().partition(|it| stack.contains(it));
        contexts.extend(others);
        let mut help = Self { contexts, list: List::default(), line_count: 0 };
        help.line_count = help.lines(WIDTH).len();
        help
    }

    fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let owned = |rows: &[(&str, &'static str)]| rows.iter().map(|row| (row.0.to_owned(), row.1)).collect();
        let keys_of = |context: Context| context.bindings().map(|row| (row.keys.join(" "), row.help)).collect();
        let mut tables: Vec<(&str, Vec<(String, &str)>)> =
            self.contexts.iter().map(|&context| (context.title(), keys_of(context))).collect();
        tables.extend([("What to search for", owned(search::EXAMPLES)), ("Which name goes where", owned(NAMES))]);

        let (mut lines, keys_width) = (Vec::new(), KEYS_WIDTH.min(width / 3));
        for (title, rows) in tables {
            lines.extend([Line::default(), span(title, theme::HEADING).into()]);
            for (keys, help) in rows {
                let (left, right) = (wrap(&keys, keys_width), wrap(help, width.saturating_sub(keys_width + 3)));
                lines.extend((0..left.len().max(right.len())).map(|index| {
                    let keys = left.get(index).map_or("", |part| &keys[part.clone()]);
                    let help = right.get(index).map_or("", |part| &help[part.clone()]);
                    Line::from(vec![span(format!("  {keys:keys_width$} "), theme::KEY), span(help, theme::PLAIN)])
                }));
            }
        }
        lines.split_off(1)
    }
}

impl View for Help {
    fn context(&self) -> Context {
        Context::Help
    }

    fn act(&mut self, action: Action, _: &State) -> Vec<Effect> {
        match action {
            Action::Cancel | Action::Accept => return vec![Effect::Close],
            _ => _ = self.list.scroll_by(action, self.line_count),
        }
        Vec::new()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, _: &State) {
        let inside = popup(area, screen, "Keys. Press : to find an action by its name", WIDTH, usize::MAX);
        let lines = self.lines(row_area(inside).width.into());
        self.line_count = lines.len();
        self.list.draw(inside, screen, lines.len(), false, |index, _| lines[index].clone());
    }

    fn is_overlay(&self) -> bool {
        true
    }

    fn click(&mut self, at: Position, _: &State) -> Vec<Effect> {
        if self.list.click_scrollbar(at, self.line_count) { Vec::new() } else { vec![Effect::Close] }
    }
}
