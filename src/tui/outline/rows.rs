//! What each row of the tree says.

use ratatui::text::{Line, Span};

use super::pins::Pin;
use super::{Outline, Row};
use crate::model::{MAIN, Node, NodeRef, OutputRef, ScopeId, ScopeKind};
use crate::text::{compact, counted, grouped};
use crate::tui::state::{KeyRef, State, Subject};
use crate::tui::theme;
use crate::tui::widgets::{Columns, row_area, span, tensor_type};

/// From this width on, a row has room for a third column.
const WIDE: usize = 60;

impl Outline {
    pub(super) fn line(&self, row: Row, state: &State) -> Line<'static> {
        let arrow = match (self.size(row, state) > 1, self.is_open(row)) {
            (false, _) => "  ",
            (true, false) => "▸ ",
            (true, true) => "▾ ",
        };
        let start = Columns::new(self.width()).text(" ".repeat(self.indent(row, state)) + arrow, theme::FAINT);
        match row {
            Row::Pin(index) => self.pin_line(start, &self.pins.0[index], state),
            Row::Scope(id) => self.scope_line(start, id, state),
        }
    }

    /// Deep rows are indented less and less, so that their names keep half of the pane.
    pub(super) fn indent(&self, row: Row, state: &State) -> usize {
        let depth = match row {
            Row::Pin(index) => self.pins.0[index].depth,
            Row::Scope(id) => state.tree.scope(id).depth(),
        };
        (depth * 2).min(depth + self.width() / 8).min(self.width() / 2)
    }

    fn width(&self) -> usize {
        row_area(self.area).width.into()
    }

    /// Where the first column of facts starts.
    fn column(&self) -> usize {
        self.width() * if self.width() < WIDE { 50 } else { 42 } / 100
    }

    fn pin_line(&self, start: Columns, pin: &Pin, state: &State) -> Line<'static> {
        let model = state.model();
        match pin.subject {
            Subject::Node(key) => {
                let output = model.output(key);
                let named = start.spans(mark(state.marked.contains(&key))).name(&output.name(), theme::STRONG);
                let typed = named.fact(self.column(), tensor_type(output.dtype(), &state.shape(output)));
                typed.last_fact(vec![span(&pin.text, theme::FAINT)]).line()
            }
            Subject::Keyed(key) => self.key_line(start, key, state),
            Subject::Signature(index) if pin.text.is_empty() => {
                start.name(&model.signatures[index].key, theme::SCOPE).line()
            }
            _ if pin.parent.is_some() => start.name(&pin.text, theme::FAINT).line(),
            _ => start.name(&pin.text, theme::HEADING).line(),
        }
    }

    fn key_line(&self, start: Columns, key: KeyRef, state: &State) -> Line<'static> {
        let tensor = key.tensor(state.model());
        let is_marked = tensor.output.is_some_and(|output| state.marked.contains(&output));
        let start = start.text(if key.is_output { "out " } else { "in  " }, theme::FAINT).spans(mark(is_marked));
        let named =
            start.name(&tensor.key, theme::STRONG).fact(self.column().min(28), vec![span(&tensor.name, theme::PLAIN)]);
        named.last_fact(tensor_type(tensor.dtype, &tensor.shape)).line()
    }

    fn scope_line(&self, start: Columns, id: ScopeId, state: &State) -> Line<'static> {
        let (model, scope) = (state.model(), state.tree.scope(id));
        let is_marked = |output: &OutputRef| match self.is_open[id] {
            true => Some(output.node) == scope.node(),
            false => state.tree.contains(id, output.node),
        };
        let sign = state.row_marks.as_ref().and_then(|marks| marks.sign(id, self.is_open[id]));
        let start = start.spans(sign.map(|sign| span(format!("{} ", sign.glyph), sign.style)));
        let start = start.spans(mark(state.marked.iter().any(is_marked)));
        let before_name = start.span_count();
        let named = match (scope.kind, scope.label(model)) {
            (ScopeKind::Library, _) => start.name("Functions", theme::HEADING),
            (ScopeKind::Graph, _) if scope.graph() == MAIN => start.name(main_title(state), theme::HEADING),
            (ScopeKind::Graph, name) => start.name(name, theme::SCOPE),
            (_, name) if scope.node().is_none() => start.name(&format!("{name}/"), theme::SCOPE),
            (_, "") => start.name("\"\"", theme::FAINT),
            (_, name) => start.name(name, if scope.has_children() { theme::SCOPE } else { theme::PLAIN }),
        };
        let role = state.totals.training_role(id).filter(|_| scope.parent().is_some());
        let (middle, mut last) = match scope.node() {
            Some(node) => (vec![span(model.node(node).op(), theme::OP)], self.node_type(node, state)),
            None => (vec![span(self.contents(id, state), theme::FAINT)], self.scope_totals(id, state)),
        };
        if let Some(role) = role.filter(|_| scope.node().is_none() || last.is_empty()) {
            last = vec![span(role.label(), theme::PLAIN)];
        }
        let column = self.column();
        let is_named_for_op = |node: NodeRef| is_named_for_op(model.node(node), scope.label(model));
        let needed: usize = middle.iter().chain(&last).map(Span::width).sum();
        let line = match scope.node() {
            // Where only one fits, the op says more than the shape, unless the name has said it already.
            Some(node) if needed + 4 > named.room() && !last.is_empty() && is_named_for_op(node) => {
                named.last_fact(last)
            }
            _ => named.fact(column.min(self.width().saturating_sub(needed + 2)), middle).last_fact(last),
        };
        let mut line = line.line();
        if role.is_some() || sign.is_some_and(|sign| sign.dims) {
            line.spans[before_name..].iter_mut().for_each(|span| span.style = theme::FAINT);
        }
        line
    }

    /// The type of the chosen output, or else of the first.
    fn node_type(&self, node: NodeRef, state: &State) -> Vec<Span<'static>> {
        let chosen = state.output().filter(|output| output.node.key() == node);
        let output = chosen.unwrap_or(state.model().node(node).output(0));
        tensor_type(output.dtype().filter(|_| self.width() >= WIDE), &state.shape(output))
    }

    fn contents(&self, id: ScopeId, state: &State) -> String {
        let scope = state.tree.scope(id);
        let count = match (scope.kind, scope.listed()) {
            (ScopeKind::Library, _) => return format!("{:>3}", grouped(state.model().functions().len() as u64)),
            (_, 0) if scope.implied() > 0 => counted(scope.implied(), "tensor"),
            (_, listed) => counted(listed, "node"),
        };
        let digits = count.find(' ').unwrap_or(0);
        " ".repeat(3usize.saturating_sub(digits)) + &count
    }

    fn scope_totals(&self, id: ScopeId, state: &State) -> Vec<Span<'static>> {
        match state.totals.parameters(id) {
            0 => Vec::new(),
            count if self.width() >= WIDE => vec![Span::raw(compact(count)), span(" params", theme::FAINT)],
            count => vec![Span::raw(compact(count))],
        }
    }
}

fn mark(is_marked: bool) -> Option<Span<'static>> {
    is_marked.then(|| span("● ", theme::GOOD))
}

fn main_title(state: &State) -> &'static str {
    let main = state.model().main();
    if main.listed_nodes().len() == 0 && main.node_count() > 0 { "Tensors" } else { "Graph" }
}

fn is_named_for_op(node: Node<'_>, label: &str) -> bool {
    let stem = label
        .rsplit('/')
        .next()
        .unwrap_or(label)
        .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
    node.op().get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem))
}
