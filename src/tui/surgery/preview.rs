//! What a rewrite would keep, worked out in the background and ready to draw.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::analysis::Analysis;
use crate::error::Result;
use crate::model::Graph;
use crate::rewrite::{self, Report, Request};
use crate::text::{byte_size, elide_middle, escape};
use crate::tui::theme;
use crate::tui::widgets::{Columns, span, wrap};

const LABEL_WIDTH: usize = 11;
const MOST_ENDS_LISTED: usize = 8;
const LONGEST_TEXT: usize = 1000;

pub struct Preview {
    pub report: Report,
    facts: Vec<(&'static str, String)>,
    /// The name and the op of each node of the result, in one string, which is freed at once however many there are.
    text: String,
    /// Where each of those starts, and where the last ends.
    bounds: Vec<usize>,
}

/// A label and a text that wraps beside it.
pub fn labelled(label: &str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let text = elide_middle(&escape(text), LONGEST_TEXT).into_owned();
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    let line = |(label, part)| {
        Line::from(vec![span(format!("{label:LABEL_WIDTH$}"), theme::HEADING), span(&text[part], style)])
    };
    labels.zip(wrap(&text, width.saturating_sub(LABEL_WIDTH))).map(line).collect()
}

impl Preview {
    pub fn of(analysis: &Analysis, request: &Request) -> Result<Self> {
        let mut result = rewrite::plan(analysis, request)?;
        let (mut text, mut bounds) = (String::new(), vec![0]);
        for word in result.nodes().flat_map(|(name, op)| [name, op]) {
            text.push_str(word);
            bounds.push(text.len());
        }
        let report = std::mem::take(&mut result.report);
        let mut facts = report.ends(MOST_ENDS_LISTED);
        facts.extend(report.changes(analysis.model().main(), false));
        facts.push(("Size", byte_size(report.bytes)));
        Ok(Self { report, facts, text, bounds })
    }

    pub fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let warnings = self.report.warnings.iter().map(|text| ("Warning", text, theme::WARNING));
        let facts = self.facts.iter().map(|(label, text)| (*label, text, theme::PLAIN));
        let notes = self.report.notes.iter().map(|text| ("Note", text, theme::FAINT));
        warnings
            .chain(facts)
            .chain(notes)
            .flat_map(|(label, text, style)| labelled(label, text, style, width))
            .collect()
    }

    pub fn node_count(&self, removed: bool) -> usize {
        if removed { self.report.removed.len() } else { self.report.nodes }
    }

    /// A node of the result, or one of `graph` that goes.
    pub fn node_row(&self, graph: &Graph, removed: bool, index: usize, width: usize) -> Line<'static> {
        let word = |index: usize| &self.text[self.bounds[index]..self.bounds[index + 1]];
        let gone = removed.then(|| graph.node(self.report.removed[index]));
        let (name, op) = gone.map_or_else(|| (word(2 * index), word(2 * index + 1)), |node| (node.name(), node.op()));
        Columns::new(width).name(name, theme::PLAIN).last_fact(vec![span(op, theme::OP)]).line()
    }
}
