//! What each pinned row says.

use ratatui::text::Line;

use super::pins::{Kind, Pin};
use crate::analysis::interface::End;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::{Columns, mark, span};

/// The name in the row, if it has one from the model.
pub fn name(pin: &Pin, state: &State) -> String {
    let model = state.model();
    match &pin.kind {
        Kind::Heading(_) | Kind::More(_) => String::new(),
        Kind::Signature(index) => model.signatures[*index].key.clone(),
        Kind::End(end) => model.output(end.tensor).label(),
        Kind::Key(key) => key.tensor(model).key.clone(),
        Kind::TensorOf(key) => key.tensor(model).name.clone(),
        Kind::Producer(producer) => model.node(producer.node).name().to_owned(),
    }
}

/// `start` holds the indent, `column` is where facts start, and `others` are the names in sight.
pub fn line(start: Columns, pin: &Pin, column: usize, others: &[&str], state: &State) -> Line<'static> {
    let (model, name) = (state.model(), name(pin, state));
    match &pin.kind {
        Kind::Heading(title) => start.name(title, theme::HEADING),
        Kind::More(text) => start.name(text, theme::FAINT),
        Kind::Signature(_) => start.name_among(&name, others, theme::SCOPE),
        Kind::End(end) => end_line(start, end, column, others, state),
        Kind::Key(key) => {
            let tensor = key.tensor(model);
            let is_marked = tensor.output.is_some_and(|output| state.marked.contains(&output));
            let start = start.text(if key.is_output { "out " } else { "in  " }, theme::FAINT).spans(mark(is_marked));
            start.name_among(&name, others, theme::STRONG).typed(column, tensor.dtype, &tensor.shape)
        }
        Kind::TensorOf(_) => start.text("    ", theme::PLAIN).name_among(&name, others, theme::PLAIN),
        Kind::Producer(_) => {
            let indent = if pin.depth > 1 { "    " } else { "  " };
            start.text(format!("{indent}← "), theme::FAINT).name_among(&name, others, theme::FAINT)
        }
    }
    .line()
}

fn end_line(start: Columns, end: &End, column: usize, others: &[&str], state: &State) -> Columns {
    let output = state.model().output(end.tensor);
    let style = if end.is_main { theme::STRONG } else { theme::PLAIN };
    let named = start.spans(mark(state.marked.contains(&end.tensor))).name_among(&output.label(), others, style);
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
