//! What each row of the tree says.

use ratatui::text::{Line, Span};

use super::{Outline, Row, pin_rows};
use crate::model::{MAIN, Node, OBJECT_KEY_SUFFIX, OutputRef, ScopeId, ScopeKind};
use crate::tensor::DType;
use crate::text::{compact, counted, escape, grouped};
use crate::tui::layers::Table;
use crate::tui::live::cells;
use crate::tui::names::fitted_function;
use crate::tui::state::State;
use crate::tui::theme;
use crate::tui::widgets::{Columns, cut_short, mark, row_area, shortened_among, span, spans_width, tensor_types};

/// From this width on, every node's row has its shape as well as its op, and from the next its dtype if there is room.
const WIDE: usize = 54;
const WIDER: usize = 70;
/// A name gives way to the facts of its row down to this width.
const SHORTEST_NAME: usize = 10;

impl Outline {
    pub(super) fn name(&self, row: Row, table: Option<&Table<'_>>, state: &State) -> String {
        match row {
            Row::Titles => String::new(),
            Row::Layer(_, entry) => table.map(|table| table.label(entry).to_owned()).unwrap_or_default(),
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
    pub(super) fn line(&self, row: Row, others: &[&str], table: Option<&Table<'_>>, state: &State) -> Line<'static> {
        let arrow = match (self.size(row, state) > 1, self.is_unfolded(row)) {
            (false, _) => "  ",
            (true, false) => "▸ ",
            (true, true) => "▾ ",
        };
        let start = Columns::new(self.width()).text(" ".repeat(self.indent(row, state)) + arrow, theme::FAINT);
        match row {
            Row::Pin(index) => pin_rows::line(start, &self.pins.0[index], self.column(), others, state),
            Row::Scope(id) => self.scope_line(start, id, others, state),
            Row::Titles => {
                table.map_or_else(|| start.text("Finding the layers…", theme::FAINT).line(), Table::title_line)
            }
            Row::Layer(_, entry) => table.map(|table| table.line(entry, others, &state.marked)).unwrap_or_default(),
        }
    }

    /// Deep rows are indented less and less, so that their names keep half of the pane.
    pub(super) fn indent(&self, row: Row, state: &State) -> usize {
        let depth = match row {
            Row::Pin(index) => self.pins.0[index].depth,
            Row::Scope(id) => state.tree.scope(id).depth(),
            Row::Titles | Row::Layer(..) => 0,
        };
        (depth * 2).min(depth + self.width() / 8).min(self.width() / 2)
    }

    pub fn width(&self) -> usize {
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
        let role = state.totals.training_role(id).filter(|_| scope.parent().is_some());
        let role_label = role.map(|role| vec![span(role.label(), theme::PLAIN)]);
        let [first, last] = match scope.node() {
            Some(node) => self.node_facts(model.node(node), role_label, state),
            None => self.scope_facts(id, role_label, state),
        };
        let [first, last] = match self.live_facts(id, state) {
            Some(live) => [if self.width() >= WIDE { first } else { Vec::new() }, live],
            None => [first, last],
        };
        let needed = [&first, &last].map(|fact| if fact.is_empty() { 0 } else { spans_width(fact) + 2 });
        let room = start.room().saturating_sub(needed[0] + needed[1]).max(SHORTEST_NAME.min(start.room()));
        let name = self.name(Row::Scope(id), None, state);
        let named = match scope.kind {
            ScopeKind::Library => start.name("Functions", theme::HEADING),
            ScopeKind::Graph if scope.graph() == MAIN => start.name(main_title(state), theme::HEADING),
            ScopeKind::Graph if scope.parent().is_none() => start.name("Serving function", theme::HEADING),
            ScopeKind::Graph => start.text(fitted_function(&name, room), theme::SCOPE),
            ScopeKind::Name if name.is_empty() => start.name("\"\"", theme::FAINT),
            ScopeKind::Name => {
                let style = if scope.has_children() { theme::SCOPE } else { theme::PLAIN };
                start.spans([Span::styled(shortened_among(&name, room, others), style)])
            }
        };
        let column = self.column().min((self.width() + 2).saturating_sub(needed[0] + needed[1]));
        let mut line = named.fact(column, first).last_fact(last).line();
        if role.is_some() {
            line.spans[before_name..].iter_mut().for_each(|span| span.style = theme::FAINT);
        }
        line
    }

    /// After a run, a node's range and histogram take the place of its type. A folded scope says what begins in it.
    fn live_facts(&self, id: ScopeId, state: &State) -> Option<Vec<Span<'static>>> {
        let (run, node) = (state.run.as_ref()?, state.tree.scope(id).node());
        let is_here = |at| Some(at) == node || !self.is_unfolded[id] && state.tree.contains(id, at);
        let troubles = || run.suspects.iter().filter(|it| is_here(it.tensor.node)).map(|suspect| suspect.trouble);
        let chosen = state.subject.output(state.model()).filter(|output| Some(output.node) == node);
        let Some(record) = chosen.or(node.map(|node| OutputRef { node, port: 0 })).and_then(|it| run.of_tensor(it))
        else {
            return troubles().find_map(cells::words_for).map(|(words, style)| vec![span(words, style)]);
        };
        Some(match self.width() {
            ..WIDE => cells::tight(record, troubles()),
            _ => vec![
                cells::range(Some(record)),
                Span::raw(" "),
                cells::spread(Some(record), troubles(), cells::SPREAD_WIDTH),
            ],
        })
    }

    /// The op, and in a wide pane the type of the chosen output or else of the first. Every row has the same columns.
    fn node_facts(&self, node: Node<'_>, role: Option<Vec<Span<'static>>>, state: &State) -> [Vec<Span<'static>>; 2] {
        let output = state.output().filter(|output| output.node.key() == node.key()).unwrap_or(node.output(0));
        // A handle is a scalar whatever it holds, so a variable's row has the type of its value.
        let variable = state.ready().variables.and_then(|variables| variables.get(node.key()));
        let (dtype, shape) = match (output.dtype(), variable) {
            (Some(DType::Resource), Some(variable)) => (variable.dtype, variable.shape.clone()),
            (dtype, _) => (dtype, state.value_shape(output)),
        };
        let [full, spaced, tight] = tensor_types(dtype, &shape);
        // A stored tensor has no op to speak of.
        if node.is_implied() && node.weight().is_some() {
            return if self.width() >= WIDE { [full, Vec::new()] } else { [Vec::new(), tight] };
        }
        let op = vec![Span::styled(cut_short(&escape(node.op()), self.width() * 2 / 5), theme::OP)];
        let typed = match self.width() {
            ..WIDE => return [Vec::new(), op],
            WIDE..WIDER => {
                if spans_width(&spaced) * 3 > self.width() {
                    tight
                } else {
                    spaced
                }
            }
            _ => full,
        };
        [op, if typed.is_empty() { role.unwrap_or_default() } else { typed }]
    }

    /// Its number of nodes, and its parameters or its role. A narrow pane has only the one that says more.
    fn scope_facts(&self, id: ScopeId, role: Option<Vec<Span<'static>>>, state: &State) -> [Vec<Span<'static>>; 2] {
        let totals = role.unwrap_or_else(|| self.scope_totals(id, state));
        let contents = vec![span(self.contents(id, state), theme::FAINT)];
        match self.width() {
            WIDE.. => [contents, totals],
            _ => [Vec::new(), if totals.is_empty() { contents } else { totals }],
        }
    }

    fn contents(&self, id: ScopeId, state: &State) -> String {
        let scope = state.tree.scope(id);
        let count = match (scope.kind, scope.listed()) {
            (ScopeKind::Library, _) => return format!("{:>3}", grouped(state.tree.children(id).count() as u64)),
            (_, 0) if scope.implied() > 0 => counted(scope.implied(), "tensor"),
            (_, listed) => counted(listed, "node"),
        };
        let digits = count.find(' ').unwrap_or(0);
        " ".repeat(if self.width() >= WIDE { 3usize.saturating_sub(digits) } else { 0 }) + &count
    }

    fn scope_totals(&self, id: ScopeId, state: &State) -> Vec<Span<'static>> {
        match state.totals.parameters(id) {
            0 => Vec::new(),
            count => vec![Span::raw(compact(count)), span(if count == 1 { " param" } else { " params" }, theme::FAINT)],
        }
    }
}

fn main_title(state: &State) -> &'static str {
    let main = state.model().main();
    match state.analysis.serving() {
        Some(_) => "Main graph",
        None if main.listed_nodes().len() == 0 && main.node_count() > 0 => "Tensors",
        None => "Graph",
    }
}
