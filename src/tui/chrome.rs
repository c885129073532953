//! Where the panes go, and the lines around them: the header and the status line.

use std::path::Path;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::state::State;
use super::theme;
use super::view::Tone;
use super::widgets::{Columns, put, row_area, span, split_left, split_top, wrap};
use crate::analysis::shapes::MultiplyAdds;
use crate::text::{byte_size, compactly_counted, counted, elide_middle, escape};

/// Narrower than this, the panes are stacked.
const SIDE_BY_SIDE_WIDTH: u16 = 70;
/// Narrow and lower than this, only the pane that has the keys is shown.
const STACKED_HEIGHT: u16 = 16;
const WIDEST_TREE: u16 = 84;
const LEAST_RESULTS_WIDTH: u16 = 60;
/// The layers need a wide pane, so narrower than this their details go under them.
const LAYERS_BESIDE_WIDTH: u16 = 130;
const WIDEST_LAYERS: u16 = 136;
const LEAST_DETAILS_WIDTH: u16 = 40;
/// Narrower than this, the explorer's keys take two lines if the screen is high enough.
const ONE_FOOTER_WIDTH: u16 = 170;
const TWO_FOOTERS_HEIGHT: u16 = 20;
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
pub fn areas(screen: Rect, has_many_keys: bool) -> [Rect; 4] {
    let line_from = |height| u16::from(screen.height >= height);
    let second_footer = line_from(TWO_FOOTERS_HEIGHT) * u16::from(has_many_keys && screen.width < ONE_FOOTER_WIDTH);
    let (header, status, footer) = (line_from(8), line_from(10), line_from(4) + second_footer);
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
    /// On a narrow screen the details are a strip under the layers, which can be left out until it has the keys.
    Layers {
        needs_details: bool,
    },
    OnlyFocused,
}

/// The tree and the details. One of them may get no room.
pub fn panes(area: Rect, in_detail: bool, split: Split) -> (Rect, Rect) {
    let shows_both = split != Split::OnlyFocused;
    if let Split::Layers { needs_details } = split {
        beside_layers(area, in_detail, needs_details)
    } else if shows_both && area.width >= SIDE_BY_SIDE_WIDTH {
        let least = if split == Split::WideLeft { LEAST_RESULTS_WIDTH.min(area.width / 5 * 3) } else { 0 };
        let width = (area.width / 2).clamp(least, WIDEST_TREE);
        split_left(area, width)
    } else if shows_both && area.height >= STACKED_HEIGHT {
        split_top(area, area.height.div_ceil(2))
    } else if in_detail {
        (Rect::ZERO, area)
    } else {
        (area, Rect::ZERO)
    }
}

fn beside_layers(area: Rect, in_detail: bool, needs_details: bool) -> (Rect, Rect) {
    match area.height >= STACKED_HEIGHT {
        _ if area.width >= LAYERS_BESIDE_WIDTH => {
            split_left(area, (area.width - (area.width / 4).max(LEAST_DETAILS_WIDTH)).min(WIDEST_LAYERS))
        }
        true if in_detail => split_top(area, area.height / 3),
        true if needs_details => split_top(area, area.height - area.height * 3 / 10),
        _ => panes(area, in_detail, Split::OnlyFocused),
    }
}

/// The whole screen while a model is being read.
pub fn loading(screen: &mut Buffer, path: &Path, elapsed: Duration) {
    let area = row_area(screen.area);
    let name = path_end(&escape(&path.to_string_lossy()), usize::from(area.width).saturating_sub(20).max(8));
    let spinner = ["|", "/", "-", "\\"][(elapsed.as_millis() / 120 % 4) as usize];
    let work = match crate::source::unpacking() {
        Some(thousandths) => format!(" Unpacking {name} {:>3}%", thousandths / 10),
        None => format!(" Reading {name}"),
    };
    let lines = [
        Line::from(vec![span(spinner, theme::KEY), span(work, theme::STRONG)]),
        Line::from(span(format!("{} s. Keys typed now are kept. Ctrl-C quits.", elapsed.as_secs()), theme::FAINT)),
    ];
    for (line, place) in lines.iter().zip(area.rows().skip(usize::from(area.height.saturating_sub(2) / 2))) {
        let margin = place.width.saturating_sub(line.width() as u16) / 2;
        put(split_left(place, margin).1, screen, line);
    }
}

pub fn header(area: Rect, screen: &mut Buffer, state: &State, is_analysing: bool) {
    let (area, model) = (row_area(area), state.model());
    let mut facts = Vec::new();
    facts.extend(model.origin.partial.as_ref().map(|_| span("PARTIAL", theme::ERROR)));
    if !state.warnings.is_empty() {
        facts.push(span(format!("! {}", counted(state.warnings.len(), "warning")), theme::WARNING));
    }
    let (steps, current) = (&state.series.steps, state.series.current);
    facts.extend((steps.len() > 1).then(|| span(format!("{{ {} of {} }}", current + 1, steps.len()), theme::ACCENT)));
    facts.extend(model.chosen_signature.iter().map(|key| span(elide_middle(key, 24), theme::ACCENT)));
    facts.push(span(model.origin.describe(), theme::PLAIN));
    let chart = state.charts.ready().filter(|chart| chart.has_layers() && state.opens_on_layers());
    facts.push(match (&chart, model.main().listed_nodes().len()) {
        (Some(chart), _) => span(counted(chart.network().layers.len(), "layer"), theme::PLAIN),
        (None, 0) if !model.weights.is_empty() => span(counted(model.weights.len(), "tensor"), theme::PLAIN),
        (None, nodes) => span(counted(nodes, "node"), theme::PLAIN),
    });
    let parameters = state.ready().parameters.filter(|parameters| parameters.count > 0);
    facts.extend(parameters.map(|parameters| span(compactly_counted(parameters.count, "parameter"), theme::PLAIN)));

    let width = usize::from(area.width);
    let room = width.saturating_sub(facts.iter().map(|fact| fact.width() + 2).sum()).max(width / 4);
    let path = model.origin.path.to_string_lossy();
    let mut line = Columns::new(width).text(path_end(&escape(&path), room), theme::STRONG);
    facts.extend(chart.and_then(|chart| work(chart.network().multiply_adds)).map(|work| span(work, theme::PLAIN)));
    facts.extend(parameters.map(|parameters| span(byte_size(parameters.bytes), theme::FAINT)));
    for fact in facts {
        line = line.fact(0, vec![fact]);
    }
    let working = is_analysing.then(|| span("analysing…", theme::FAINT));
    put(area, screen, &line.last_fact(working.into_iter().collect()).line());
}

/// For one example.
fn work(count: MultiplyAdds) -> Option<String> {
    let amount = Some(count.for_one_example()).filter(|&amount| amount > 0)?;
    Some(format!(
        "{}{}",
        if count.uncounted > 0 || count.in_loop { "≥" } else { "" },
        compactly_counted(amount, "mult-add")
    ))
}

/// The file and its folder, or as much of them as fits.
fn path_end(path: &str, width: usize) -> String {
    let from = |folders| path.rmatch_indices(['/', '\\']).nth(folders).map_or(path, |(at, _)| &path[at + 1..]);
    elide_middle(if from(1).width() <= width { from(1) } else { from(0) }, width).into_owned()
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
