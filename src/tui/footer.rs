//! The keys that apply now: those that act on the selection, and then those that lead elsewhere.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use super::action::Action;
use super::input::typed_text;
use super::keymap::{Binding, Context, binding_of};
use super::theme;
use super::widgets::{put, row_area, span};
use crate::text::{elide_middle, escape};

const GAP: &str = "  ";
/// What `y` would copy loses its middle down to this width before other keys are left out for it.
const SHORTEST_WORDS: usize = 12;

struct Hint {
    binding: &'static Binding,
    key: &'static str,
    words: String,
}

impl Hint {
    fn width(&self) -> usize {
        self.key.width() + 1 + self.words.width()
    }

    /// Whether it is the same whatever is selected.
    fn is_general(&self) -> bool {
        use Action::*;
        match self.binding.context {
            Context::Explorer => {
                matches!(self.binding.action, Search | Run | Dataflow | ListWeights | Surgery | Check)
                    || matches!(self.binding.action, ListFiles | Switch | NextCheckpoint | PreviousCheckpoint)
            }
            context => context == Context::Everywhere,
        }
    }

    /// When room is short, the highest goes first, and those of rank 0 never do.
    fn rank(&self) -> u8 {
        match (self.binding.action, self.binding.context) {
            (Action::Palette, _) => 2,
            (Action::CopyTensor, _) | (_, Context::Everywhere) => 0,
            _ if self.is_general() => 1,
            _ => 2,
        }
    }
}

/// `hint` gives the words for a key, or `None` if it does not apply now. Returns where each action is offered.
pub fn draw(
    area: Rect,
    screen: &mut Buffer,
    stack: &[Context],
    typing: bool,
    hint: impl Fn(Action, &str) -> Option<String>,
) -> Vec<(Rect, Action)> {
    let reaches = |binding: &Binding, key: &str| {
        !(typing && typed_text(key).is_some())
            && binding_of(stack, key).is_some_and(|found| found.context == binding.context)
    };
    let hinted = stack.iter().flat_map(|context| context.bindings()).filter(|binding| !binding.hint.is_empty());
    let hints = hinted.filter_map(|binding| {
        let key = *binding.keys.iter().find(|key| reaches(binding, key))?;
        Some(Hint { binding, key, words: escape(&hint(binding.action, binding.hint)?).into_owned() })
    });
    let (general, own): (Vec<_>, Vec<_>) = hints.partition(Hint::is_general);
    let lines = if area.height > 1 { vec![own, general] } else { vec![own.into_iter().chain(general).collect()] };
    lines.into_iter().zip(row_area(area).rows()).flat_map(|(hints, place)| draw_line(hints, place, screen)).collect()
}

fn draw_line(mut hints: Vec<Hint>, area: Rect, screen: &mut Buffer) -> Vec<(Rect, Action)> {
    while excess(&hints, area) > 0
        && let Some(last) = (1..hints.len()).filter(|&at| hints[at].rank() > 0).max_by_key(|&at| hints[at].rank())
    {
        hints.remove(last);
    }
    let excess = excess(&hints, area);
    if let Some(Hint { words, .. }) = hints.iter_mut().max_by_key(|hint| hint.words.width()) {
        *words = elide_middle(words, words.width().saturating_sub(excess).max(SHORTEST_WORDS)).into_owned();
    }
    let spans = hints.iter().enumerate().flat_map(|(index, Hint { key, words, .. })| {
        [Span::raw(if index > 0 { GAP } else { "" }), span(key, theme::KEY), Span::raw(format!(" {words}"))]
    });
    put(area, screen, &spans.collect());
    let mut x = area.x;
    let place = |hint: &Hint| {
        let entry = Rect { x, width: hint.width() as u16, ..area };
        x = entry.right().saturating_add(GAP.len() as u16);
        (entry, hint.binding.action)
    };
    hints.iter().map(place).collect()
}

fn excess(hints: &[Hint], area: Rect) -> usize {
    let needed: usize = hints.iter().map(|hint| hint.width() + GAP.len()).sum();
    needed.saturating_sub(usize::from(area.width) + GAP.len())
}
