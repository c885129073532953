//! Where the panes go, and the lines around them: the header, the status line and the footer of keys.

use std::path::Path;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::action::Action;
use super::input::typed_text;
use super::keymap::{Binding, Context, binding_of};
use super::state::State;
use super::theme;
use super::view::Tone;
use super::widgets::{Columns, put, row_area, span, wrap};
use crate::text::{byte_size, compactly_counted, counted, elide_middle, escape};

/// Narrower than this, the panes are stacked.
const SIDE_BY_SIDE_WIDTH: u16 = 70;
/// Narrow and lower than this, only the pane that has the keys is shown.
const STACKED_HEIGHT: u16 = 16;
const WIDEST_TREE: u16 = 84;
const LEAST_RESULTS_WIDTH: u16 = 60;
const HINT_GAP: &str = "  ";
/// A message that is too long for its line covers up to this many lines of the panes.
const EXTRA_MESSAGE_LINES: u16 = 4;
/// Of a name in a message.
const NAME_WIDTH: usize = 120;

pub enum Status {
    Tip(String),
    Message(Tone, String),
    /// `arrived` stays false on routes that give no answer.
    Copy {
        text: String,
        note: Option<String>,
        arrived: bool,
    },
    Stale,
}

/// The header, the body, the status line and the footer. On a tiny screen the body is the last to go.
pub fn areas(screen: Rect) -> [Rect; 4] {
    let line_from = |height| u16::from(screen.height >= height);
    let (header, status, footer) = (line_from(8), line_from(10), line_from(4));
    let mut y = screen.y;
    [header, screen.height - header - status - footer, status, footer].map(|height| {
        y += height;
        Rect { y: y - height, height, ..screen }
    })
}

/// How the two panes share the screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Split {
    Even,
    /// Search results have whole names, where the tree has only their last parts.
    WideLeft,
    OnlyFocused,
}

/// The tree and the details. One of them may get no room.
pub fn panes(area: Rect, in_detail: bool, split: Split) -> (Rect, Rect) {
    let shows_both = split != Split::OnlyFocused;
    if shows_both && area.width >= SIDE_BY_SIDE_WIDTH {
        let least = if split == Split::WideLeft { LEAST_RESULTS_WIDTH.min(area.width / 5 * 3) } else { 0 };
        let width = (area.width / 2).clamp(least, WIDEST_TREE);
        (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
    } else if shows_both && area.height >= STACKED_HEIGHT {
        let height = area.height.div_ceil(2);
        (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
    } else if in_detail {
        (Rect::ZERO, area)
    } else {
        (area, Rect::ZERO)
    }
}

/// The whole screen while a model is being read.
pub fn loading(screen: &mut Buffer, path: &Path, elapsed: Duration) {
    let area = row_area(screen.area);
    let name = path_end(&escape(&path.to_string_lossy()), usize::from(area.width).saturating_sub(20).max(8));
    let spinner = ["|", "/", "-", "\\"][(elapsed.as_millis() / 120 % 4) as usize];
    let lines = [
        Line::from(vec![span(spinner, theme::KEY), span(format!(" Reading {name}"), theme::STRONG)]),
        Line::from(span(format!("{} s. Keys typed now are kept. Ctrl-C quits.", elapsed.as_secs()), theme::FAINT)),
    ];
    for (line, place) in lines.iter().zip(area.rows().skip(usize::from(area.height.saturating_sub(2) / 2))) {
        let margin = place.width.saturating_sub(line.width() as u16) / 2;
        put(Rect { x: place.x + margin, width: place.width - margin, ..place }, screen, line);
    }
}

pub fn header(area: Rect, screen: &mut Buffer, state: &State, is_analysing: bool) {
    let (area, model) = (row_area(area), state.model());
    let mut facts = Vec::new();
    facts.extend(model.origin.partial.as_ref().map(|_| span("PARTIAL", theme::ERROR)));
    if !state.warnings.is_empty() {
        facts.push(span(format!("! {}", counted(state.warnings.len(), "warning")), theme::WARNING));
    }
    facts.push(span(model.origin.describe(), theme::PLAIN));
    facts.push(match model.main().listed_nodes().len() {
        0 if !model.weights.is_empty() => span(counted(model.weights.len(), "tensor"), theme::PLAIN),
        nodes => span(counted(nodes, "node"), theme::PLAIN),
    });
    let parameters = state.ready().parameters.filter(|parameters| parameters.count > 0);
    facts.extend(parameters.map(|parameters| span(compactly_counted(parameters.count, "parameter"), theme::PLAIN)));

    let width = usize::from(area.width);
    let room = width.saturating_sub(facts.iter().map(|fact| fact.width() + 2).sum()).max(width / 4);
    let path = model.origin.path.to_string_lossy();
    let mut line = Columns::new(width).text(path_end(&escape(&path), room), theme::STRONG);
    facts.extend(parameters.map(|parameters| span(byte_size(parameters.bytes), theme::FAINT)));
    for fact in facts {
        line = line.fact(0, vec![fact]);
    }
    let working = is_analysing.then(|| span("analysing…", theme::FAINT));
    put(area, screen, &line.last_fact(working.into_iter().collect()).line());
}

/// The file and its folder, or as much of them as fits.
fn path_end(path: &str, width: usize) -> String {
    let from = |folders| path.rmatch_indices(['/', '\\']).nth(folders).map_or(path, |(at, _)| &path[at + 1..]);
    elide_middle(if from(1).width() <= width { from(1) } else { from(0) }, width).into_owned()
}

/// `hint` gives the words for a key, or `None` if it does not apply now. Returns where each action is offered.
pub fn footer(
    area: Rect,
    screen: &mut Buffer,
    stack: &[Context],
    typing: bool,
    hint: impl Fn(Action, &str) -> Option<String>,
) -> Vec<(Rect, Action)> {
    let area = row_area(area);
    let reaches = |binding: &Binding, key: &str| {
        !(typing && typed_text(key).is_some())
            && binding_of(stack, key).is_some_and(|found| found.context == binding.context)
    };
    let hinted = stack.iter().flat_map(|context| context.bindings()).filter(|binding| !binding.hint.is_empty());
    let mut hints: Vec<_> = hinted
        .filter_map(|binding| {
            let key = *binding.keys.iter().find(|key| reaches(binding, key))?;
            Some((binding, key, escape(&hint(binding.action, binding.hint)?).into_owned()))
        })
        .collect();

    let excess = |hints: &[(&Binding, &str, String)]| {
        let needed: usize = hints.iter().map(|(_, key, words)| key.width() + 1 + words.width() + HINT_GAP.len()).sum();
        needed.saturating_sub(usize::from(area.width) + HINT_GAP.len())
    };
    let is_optional =
        |binding: &Binding| binding.context != Context::Everywhere && binding.action != Action::CopyTensor;
    while excess(&hints) > 0
        && let Some(last) = hints.iter().rposition(|hint| is_optional(hint.0)).filter(|&last| last > 0)
    {
        hints.remove(last);
    }
    let excess = excess(&hints);
    if let Some((_, _, longest)) = hints.iter_mut().max_by_key(|hint| hint.2.width()) {
        *longest = elide_middle(longest, longest.width().saturating_sub(excess).max(12)).into_owned();
    }
    let spans = hints.iter().enumerate().flat_map(|(index, (_, key, words))| {
        [Span::raw(if index > 0 { HINT_GAP } else { "" }), span(key, theme::KEY), Span::raw(format!(" {words}"))]
    });
    put(area, screen, &spans.collect());
    let mut x = area.x;
    let place = |(binding, key, words): &(&Binding, &str, String)| {
        let entry = Rect { x, width: (key.width() + 1 + words.width()) as u16, ..area };
        x = entry.right().saturating_add(HINT_GAP.len() as u16);
        (entry, binding.action)
    };
    hints.iter().map(place).collect()
}

impl Status {
    /// A message that needs more than `line` covers the bottom of `body`.
    pub fn draw(&self, line: Rect, body: Rect, screen: &mut Buffer) {
        let (tone, text) = match self {
            Self::Tip(tip) => return put(row_area(line), screen, &span(tip, theme::FAINT).into()),
            Self::Stale => {
                (Tone::Warning, "The model has changed on disk, so values may be wrong. Ctrl-R reloads it.".into())
            }
            Self::Message(tone, text) => (*tone, text.clone()),
            Self::Copy { text, note, arrived } => {
                let what = match text.lines().count() {
                    0 | 1 => elide_middle(text, NAME_WIDTH).into_owned(),
                    lines => counted(lines, "line"),
                };
                let done = format!("{} {what} to the clipboard.", if *arrived { "Copied" } else { "Sent" });
                note.as_ref().map_or((Tone::Good, done.clone()), |note| (Tone::Warning, format!("{done} {note}")))
            }
        };
        let style = match tone {
            Tone::Plain => theme::PLAIN,
            Tone::Good => theme::GOOD,
            Tone::Warning => theme::WARNING,
            Tone::Error => theme::ERROR,
        };
        let text = escape(&text);
        let lines = wrap(&text, row_area(line).width.into());
        let height = lines.len().min((line.height + body.height.div_ceil(2).min(EXTRA_MESSAGE_LINES)).into()) as u16;
        let area = Rect { y: line.bottom() - height, height, ..line };
        Clear.render(area, screen);
        for (place, part) in area.rows().zip(lines) {
            put(row_area(place), screen, &Line::styled(&text[part], style));
        }
    }
}
