//! What each result says: its name with the matched letters in sight, why it is there, and its op.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::analysis::search::{Hit, Query};
use crate::text::{counted, elide_middle, escape};
use crate::tui::names::fitted_function;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::{Columns, mark, neighbourhood, shortened, span, spans_width, tensor_type};

/// From this width on, a result has room for its type, and for its reason in full.
const WIDE: usize = 70;
const GAP: usize = 2;

pub fn line(hits: &[Hit], row: usize, query: &Query, width: usize, state: &State) -> Line<'static> {
    let (hit, model) = (&hits[row], state.model());
    let node = model.node(hit.node);
    let is_training =
        hit.reason.is_none() && state.ready().roles.is_some_and(|roles| roles.only_for_training(hit.node));
    let style = |style| if is_training { theme::FAINT } else { style };
    let (kind, name_style, kind_style) = match hit.scope.map(|id| state.tree.scope(id)) {
        Some(scope) => (counted(scope.listed() + scope.implied(), "node"), theme::SCOPE, theme::FAINT),
        None => (escape(node.op()).into_owned(), theme::PLAIN, theme::OP),
    };
    let is_marked =
        hit.scope.is_none() && state.marked.contains(&state.fetchable(hit.tensor()).unwrap_or(hit.tensor()));
    let start = Columns::new(width).spans(mark(is_marked));
    let name = escape(&name_of(hit, state)).into_owned();

    // The facts give way down to their share of the row, and the name gives way to the rest.
    let spare = start.room().saturating_sub(name.width() + GAP);
    let remark = remark(hit, spare.saturating_sub(kind.width() + GAP), width, state);
    let remark_width = if remark.is_empty() { 0 } else { spans_width(&remark) + GAP };
    let kind = elide_middle(&kind, spare.saturating_sub(remark_width).max(width / 3)).into_owned();
    let name_room = start.room().saturating_sub(remark_width + kind.width() + GAP).max(width / 4);

    let matched = query.highlights(&name, node.op(), hit.is_near);
    let others: Vec<_> = match name.width() > name_room {
        true => hits[neighbourhood(row, hits.len())].iter().map(|other| name_of(other, state)).collect(),
        false => Vec::new(),
    };
    let shown = shortened(&name, name_room, &matched, &others.iter().map(String::as_str).collect::<Vec<_>>());
    let named = start.spans(picked_out(&shown, &matched, style(name_style)));
    let kind_column = width.saturating_sub(kind.width());
    let kind = vec![span(kind, style(kind_style))];
    if width < WIDE {
        return named.fact(kind_column.saturating_sub(remark_width), remark).last_fact(kind).line();
    }
    let output = model.output(hit.tensor());
    let last = match remark.is_empty() && hit.scope.is_none() {
        true => tensor_type(output.dtype(), &state.shape(output)),
        false => remark,
    };
    named.fact((width * 3 / 5).min(kind_column.saturating_sub(spans_width(&last) + GAP)), kind).last_fact(last).line()
}

fn name_of(hit: &Hit, state: &State) -> String {
    let output = state.model().output(hit.tensor());
    match hit.scope {
        Some(id) => format!("{}/", state.tree.scope(id).path(state.model())),
        None if hit.reason.is_some() || output.port > 0 => output.label(),
        None => output.node.name().to_owned(),
    }
}

/// Why the result is there, in full if that takes no more than `room`, or else which function it is in.
fn remark(hit: &Hit, room: usize, width: usize, state: &State) -> Vec<Span<'static>> {
    let near = hit.is_near.then(|| span("near", theme::WARNING));
    let room = room.saturating_sub(near.as_ref().map_or(0, |near| near.width() + 1));
    let words = match &hit.reason {
        Some(reason) if reason.describe().width() <= room => Some(span(reason.describe(), theme::DTYPE)),
        Some(reason) => Some(span(reason.word(), theme::DTYPE)),
        // The same name recurs in many functions, which only the end of the function's name tells apart.
        None if state.tree.scope(state.tree.root(hit.node.graph)).parent().is_some() => {
            let function = state.model().graph(hit.node.graph).name();
            Some(span(format!("in {}", fitted_function(function, room.saturating_sub(3).max(width / 7))), theme::FAINT))
        }
        None => None,
    };
    let space = (near.is_some() && words.is_some()).then(|| Span::raw(" "));
    [near, space, words].into_iter().flatten().collect()
}

fn picked_out(shown: &[(char, Option<usize>)], matched: &[usize], style: Style) -> Vec<Span<'static>> {
    let is_matched = |letter: &(char, Option<usize>)| letter.1.is_some_and(|at| matched.binary_search(&at).is_ok());
    let run = |run: &[(char, Option<usize>)]| {
        let text: String = run.iter().map(|letter| letter.0).collect();
        Span::styled(text, if is_matched(&run[0]) { theme::MATCHED } else { style })
    };
    shown.chunk_by(|a, b| is_matched(a) == is_matched(b)).map(run).collect()
}
