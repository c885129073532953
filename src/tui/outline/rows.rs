//! What each row of the tree says.

use ratatui::text::{Line, Span};

use super::{Outline, Row, pin_rows};
use crate::model::{MAIN, Node, OBJECT_KEY_SUFFIX, OutputRef, ScopeId, ScopeKind};
use crate::tensor::DType;
use crate::text::{compact, counted, grouped};
use crate::tui::names::fitted_function;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::{Columns, mark, row_area, span, tensor_types};

/// From this width on, a row has room for a third column.
const WIDE: usize = 60;

impl Outline {
    pub(super) fn name(&self, row: Row, state: &State) -> String {
        match row {
            Row::Pin(index) => pin_rows::name(&self.pins.0[index], state),
            Row::Scope(id) => {
                let (scope, label) = (state.tree.scope(id), state.tree.scope(id).label(state.model()));
                // Every key of an object checkpoint ends the same way, which would crowd out what tells them apart.
                let name = label.strip_suffix(OBJECT_KEY_SUFFIX).unwrap_or(label);
                if scope.kind == ScopeKind::Name && scope.node().is_none() {
                    format!("{name}/")
                } else {
                    name.to_owned()
                }
            }
        }
    }

    /// `others` are the names in sight.
    pub(super) fn line(&self, row: Row, others: &[&str], state: &State) -> Line<'static> {
        let arrow = match (self.size(row, state) > 1, self.is_unfolded(row)) {
            (false, _) => "  ",
            (true, false) => "▸ ",
            (true, true) => "▾ ",
        };
        let start = Columns::new(self.width()).text(" ".repeat(self.indent(row, state)) + arrow, theme::FAINT);
        match row {
            Row::Pin(index) => pin_rows::line(start, &self.pins.0[index], self.column(), others, state),
            Row::Scope(id) => self.scope_line(start, id, others, state),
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

    fn scope_line(&self, start: Columns, id: ScopeId, others: &[&str], state: &State) -> Line<'static> {
        let (model, scope) = (state.model(), state.tree.scope(id));
        let is_marked = |output: &OutputRef| match self.is_unfolded[id] {
            true => Some(output.node) == scope.node(),
            false => state.tree.contains(id, output.node),
        };
        let sign = state.row_marks.as_ref().and_then(|marks| marks.sign(id, self.is_unfolded[id]));
        let start = start.spans(sign.map(|sign| span(format!("{} ", sign.glyph), sign.style)));
        let start = start.spans(mark(state.marked.iter().any(is_marked)));
        let before_name = start.span_count();
        let label = scope.label(model);
        let named = match (scope.kind, self.name(Row::Scope(id), state).as_str()) {
            (ScopeKind::Library, _) => start.name("Functions", theme::HEADING),
            (ScopeKind::Graph, _) if scope.graph() == MAIN => start.name(main_title(state), theme::HEADING),
            (ScopeKind::Graph, name) => {
                let name = fitted_function(name, start.room());
                start.text(name, theme::SCOPE)
            }
            (_, name) if scope.node().is_none() => start.name_among(name, others, theme::SCOPE),
            (_, "") => start.name("\"\"", theme::FAINT),
            (_, name) => start.name_among(name, others, if scope.has_children() { theme::SCOPE } else { theme::PLAIN }),
        };
        let role = state.totals.training_role(id).filter(|_| scope.parent().is_some());
        let role_label = role.map(|role| vec![span(role.label(), theme::PLAIN)]);
        let mut line = match scope.node() {
            Some(node) => self.node_facts(named, model.node(node), label, role_label, state),
            None => {
                let totals = role_label.unwrap_or_else(|| self.scope_totals(id, state));
                let contents = vec![span(self.contents(id, state), theme::FAINT)];
                // Of the two, the count of nodes says less.
                if named.has_room_for(&[&contents[..], &[Span::raw("  ")], &totals[..]].concat()) || totals.is_empty() {
                    let width: usize = contents.iter().chain(&totals).map(Span::width).sum();
                    named.fact(self.column().min(self.width().saturating_sub(width + 2)), contents).last_fact(totals)
                } else {
                    named.last_fact(totals)
                }
            }
        }
        .line();
        if role.is_some() {
            line.spans[before_name..].iter_mut().for_each(|span| span.style = theme::FAINT);
        }
        line
    }

    /// The op, and the type of the chosen output or else of the first.
    fn node_facts(
        &self,
        named: Columns,
        node: Node<'_>,
        label: &str,
        role: Option<Vec<Span<'static>>>,
        state: &State,
    ) -> Columns {
        let output = state.output().filter(|output| output.node.key() == node.key()).unwrap_or(node.output(0));
        // A handle is a scalar whatever it holds, so a variable's row has the type of its value.
        let variable = state.ready().variables.and_then(|variables| variables.get(node.key()));
        let (dtype, shape) = match (output.dtype(), variable) {
            (Some(DType::Resource), Some(variable)) => (variable.dtype, variable.shape.clone()),
            (dtype, _) => (dtype, state.value_shape(output)),
        };
        // A stored tensor has no op to speak of.
        if node.is_implied() && node.weight().is_some() {
            return named.typed(self.column(), dtype, &shape);
        }
        let mut choices = tensor_types(dtype.filter(|_| self.width() >= WIDE), &shape).to_vec();
        choices.extend(role);
        let with_op = named.clone().fact(self.column(), vec![span(node.op(), theme::OP)]);
        match (with_op.fitting(&choices), named.fitting(&choices)) {
            (Some(fact), _) => with_op.last_fact(fact),
            // Where only one fits, the op says more than the shape, unless the name has said it or it is a variable.
            (None, Some(fact)) if variable.is_some() || is_named_for_op(node, label) => named.last_fact(fact),
            (None, _) => with_op,
        }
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
