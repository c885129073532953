//! What each pinned row says.

use ratatui::text::Line;

use super::pins::{Kind, Pin};
use super::rows::mark;
use crate::analysis::interface::End;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::{Columns, span};

/// `start` holds the indent, and `column` is where facts start.
pub fn line(start: Columns, pin: &Pin, column: usize, state: &State) -> Line<'static> {
    let model = state.model();
    match &pin.kind {
        Kind::Heading(title) => start.name(title, theme::HEADING),
        Kind::More(text) => start.name(text, theme::FAINT),
        Kind::Signature(index) => start.name(&model.signatures[*index].key, theme::SCOPE),
        Kind::End(end) => end_line(start, end, column, state),
        Kind::Key(key) => {
            let tensor = key.tensor(model);
            let is_marked = tensor.output.is_some_and(|output| state.marked.contains(&output));
            let start = start.text(if key.is_output { "out " } else { "in  " }, theme::FAINT).spans(mark(is_marked));
            start.name(&tensor.key, theme::STRONG).typed(column, tensor.dtype, &tensor.shape)
        }
        Kind::TensorOf(key) => start.text("    ", theme::PLAIN).name(&key.tensor(model).name, theme::PLAIN),
        Kind::Producer(producer) => {
            let indent = if pin.depth > 1 { "    " } else { "  " };
            start.text(format!("{indent}← "), theme::FAINT).name(model.node(producer.node).name(), theme::FAINT)
        }
    }
    .line()
}

fn end_line(start: Columns, end: &End, column: usize, state: &State) -> Columns {
    let output = state.model().output(end.tensor);
    let style = if end.is_main { theme::STRONG } else { theme::PLAIN };
    let named = start.spans(mark(state.marked.contains(&end.tensor))).name(&output.label(), style);
    // What to feed a switch matters more than its type.
    let setting = end.switch.and_then(|switch| match (switch.for_inference, switch.default) {
        (Some(wanted), default) if default != Some(wanted) => Some(format!("feed {wanted}")),
        (_, default) => Some(format!("default {}", default?)),
    });
    match (setting, end.switch) {
        (Some(setting), Some(switch)) => named.fact(column, vec![span(setting, theme::OP)]).remark(switch.purpose),
        _ if end.producer.is_some() => named.typed(column, output.dtype(), &state.shape(output)),
        _ => named.typed(column, output.dtype(), &state.shape(output)).remark(&end.reason),
    }
}
