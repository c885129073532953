//! What each pinned row says.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::pins::{Kind, Pin};
use crate::analysis::interface::End;
use crate::model::OutputRef;
use crate::tui::state::{KeyRef, State};
use crate::tui::theme;
use crate::tui::widgets::{Columns, mark, span, tensor_type};

/// Where the name of an input or an output starts.
pub const NAME_INDENT: usize = 4;
const SIDE_WIDTH: usize = "out ".len();

/// The name in the row, if it has one from the model.
pub fn name(pin: &Pin, state: &State) -> String {
    let model = state.model();
    match &pin.kind {
        Kind::Heading(_) | Kind::More(_) | Kind::TypeOfKey(_) | Kind::TypeOfEnd(_) => String::new(),
        Kind::Signature(index) => model.signatures[*index].key.clone(),
        Kind::End(end) => model.output(end.tensor).label(),
        Kind::Key(key) => key.tensor(model).key.clone(),
        Kind::TensorOf(key) => key.tensor(model).name.clone(),
        Kind::Producer(producer) => model.node(producer.node).name().to_owned(),
    }
}

/// Whether a row says anything in a pane of this width. The last of the layers says what computes an output.
pub fn is_needed(pin: &Pin, is_above_layers: bool, width: usize, state: &State) -> bool {
    let room = width.saturating_sub(2 * pin.depth + 2);
    match pin.kind {
        Kind::TensorOf(key) => !key_has_room(key, true, room, state),
        Kind::TypeOfKey(key) => !key_has_room(key, false, room, state),
        Kind::TypeOfEnd(tensor) => !end_has_room(tensor, room, state),
        Kind::Producer(_) => !is_above_layers,
        Kind::Heading(_) | Kind::More(_) | Kind::Signature(_) | Kind::Key(_) | Kind::End(_) => true,
    }
}

/// `start` holds the indent, `column` is where facts start, and `others` are the names in sight.
pub fn line(start: Columns, pin: &Pin, column: usize, others: &[&str], state: &State) -> Line<'static> {
    let (model, name) = (state.model(), name(pin, state));
    match &pin.kind {
        Kind::Heading(title) => start.name(title, theme::HEADING),
        Kind::More(text) => start.name(text, theme::FAINT),
        Kind::Signature(_) if pin.depth == 0 => start.text("Signature ", theme::HEADING).name(&name, theme::SCOPE),
        Kind::Signature(_) => start.name_among(&name, others, theme::SCOPE),
        Kind::End(end) => end_line(start, end, column, others, state),
        Kind::Key(key) => key_line(start, *key, column, others, state),
        Kind::TensorOf(_) => {
            let indent = " ".repeat(start.room().saturating_sub(name.width()).min(SIDE_WIDTH));
            start.text(indent, theme::PLAIN).name_among(&name, others, theme::PLAIN)
        }
        Kind::TypeOfKey(key) => {
            start.text("  ", theme::PLAIN).typed(0, key.tensor(model).dtype, &key.tensor(model).shape)
        }
        Kind::TypeOfEnd(tensor) => start.typed(0, model.output(*tensor).dtype(), &state.shape(model.output(*tensor))),
        Kind::Producer(_) => start.text("  ← ", theme::FAINT).name_among(&name, others, theme::FAINT),
    }
    .line()
}

fn fits(name_width: usize, facts: &[Span<'_>], room: usize) -> bool {
    facts.is_empty() || Columns::new(room.saturating_sub(name_width)).has_room_for(facts)
}

/// Whether one row holds the key and its type, and perhaps the name of its tensor too.
fn key_has_room(key: KeyRef, with_tensor: bool, room: usize, state: &State) -> bool {
    let tensor = key.tensor(state.model());
    let names = SIDE_WIDTH + tensor.key.width() + if with_tensor { 2 + tensor.name.width() } else { 0 };
    let names = names + tensor.output.map_or(0, |output| mark_width(output, state));
    names <= room && fits(names, &tensor_type(tensor.dtype, &tensor.shape), room)
}

fn end_has_room(tensor: OutputRef, room: usize, state: &State) -> bool {
    let output = state.model().output(tensor);
    fits(output.label().width() + mark_width(tensor, state), &tensor_type(output.dtype(), &state.shape(output)), room)
}

fn mark_width(tensor: OutputRef, state: &State) -> usize {
    mark(state.marked.contains(&tensor)).map_or(0, |mark| mark.width())
}

fn key_line(start: Columns, key: KeyRef, column: usize, others: &[&str], state: &State) -> Columns {
    let (tensor, room) = (key.tensor(state.model()), start.room());
    let is_marked = tensor.output.is_some_and(|output| state.marked.contains(&output));
    let start = start.text(if key.is_output { "out " } else { "in  " }, theme::FAINT).spans(mark(is_marked));
    let mut line = start.name_among(&tensor.key, others, theme::STRONG);
    if key_has_room(key, true, room, state) {
        line = line.fact(0, vec![span(&tensor.name, theme::PLAIN)]);
    }
    if key_has_room(key, false, room, state) { line.typed(column, tensor.dtype, &tensor.shape) } else { line }
}

fn end_line(start: Columns, end: &End, column: usize, others: &[&str], state: &State) -> Columns {
    let (output, has_room) = (state.model().output(end.tensor), end_has_room(end.tensor, start.room(), state));
    let style = if end.is_main { theme::STRONG } else { theme::PLAIN };
    let named = start.spans(mark(state.marked.contains(&end.tensor))).name_among(&output.label(), others, style);
    // What to feed a switch matters more than its type.
    let setting = end.switch.and_then(|switch| match (switch.for_inference, switch.default) {
        (Some(wanted), default) if default != Some(wanted) => Some(format!("feed {wanted}")),
        (_, default) => Some(format!("default {}", default?)),
    });
    match (setting, end.switch) {
        (Some(setting), Some(switch)) => named.fact(column, vec![span(setting, theme::OP)]).remark(switch.purpose),
        (_, None) if !has_room => named,
        _ if end.producer.is_some() => named.typed(column, output.dtype(), &state.shape(output)),
        _ => named.typed(column, output.dtype(), &state.shape(output)).remark(&end.reason),
    }
}
