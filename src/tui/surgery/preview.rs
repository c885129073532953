//! What would be written, worked out in the background and ready to draw.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::plan::Plan;
use crate::analysis::Analysis;
use crate::analysis::inventory::Inventory;
use crate::error::Result;
use crate::progress::Progress;
use crate::rewrite::arrays::Arrays;
use crate::rewrite::{self, Request, resave};
use crate::tensor::Shape;
use crate::text::{byte_size, counted, elide_middle, escape};
use crate::tui::theme;
use crate::tui::widgets::{Columns, span, wrap};

pub const LABEL_WIDTH: usize = 11;
const MOST_ENDS_LISTED: usize = 8;
const LONGEST_TEXT: usize = 1000;

pub struct Preview {
    /// With what was chosen for the user spelled out.
    pub plan: Plan,
    pub bytes: u64,
    /// The first input and its shape, as they would be typed to change it.
    pub input_shape: Option<String>,
    pub kept: Rows,
    /// `None` where nothing can go.
    pub removed: Option<Rows>,
    facts: Vec<(&'static str, String)>,
    notes: Vec<String>,
    warnings: Vec<String>,
}

/// A name and a fact for each node, key or array, in one string, which is freed at once however many there are.
pub struct Rows {
    pub title: String,
    text: String,
    /// Where each name and fact starts, and where the last ends.
    bounds: Vec<usize>,
    style: Style,
}

impl Rows {
    fn new(noun: &str, fate: &str, style: Style, rows: impl Iterator<Item = [impl AsRef<str>; 2]>) -> Self {
        let (mut text, mut bounds) = (String::new(), vec![0]);
        for word in rows.flatten() {
            text.push_str(word.as_ref());
            bounds.push(text.len());
        }
        Self { title: format!("{} {fate}", counted(bounds.len() / 2, noun)), text, bounds, style }
    }

    pub fn count(&self) -> usize {
        self.bounds.len() / 2
    }

    pub fn line(&self, index: usize, width: usize) -> Line<'static> {
        let word = |index: usize| &self.text[self.bounds[index]..self.bounds[index + 1]];
        Columns::new(width)
            .name(word(2 * index), theme::PLAIN)
            .last_fact(vec![span(word(2 * index + 1), self.style)])
            .line()
    }
}

pub fn label(text: &str) -> Span<'static> {
    span(format!("{text:LABEL_WIDTH$}"), theme::HEADING)
}

/// A label and a text that wraps beside it.
pub fn labelled(first: &str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let text = elide_middle(&escape(text), LONGEST_TEXT).into_owned();
    let labels = std::iter::once(first).chain(std::iter::repeat(""));
    let line = |(word, part)| Line::from(vec![label(word), span(&text[part], style)]);
    labels.zip(wrap(&text, width.saturating_sub(LABEL_WIDTH))).map(line).collect()
}

impl Preview {
    pub fn of(analysis: &Analysis, plan: Plan, progress: &Progress) -> Result<Self> {
        match &plan {
            Plan::Graph(request) => Self::of_graph(analysis, request, progress),
            Plan::Checkpoint(request) => Self::of_checkpoint(analysis, request),
            Plan::Arrays { container, all, dequantize } => {
                let result = Arrays::plan(Inventory::new(analysis, *all).entries.iter(), *container, *dequantize)?;
                let rows = result.arrays.iter().map(|(name, array)| {
                    [name.clone(), format!("{} {}", array.dtype(), Shape::of_sizes(array.dims()))]
                });
                let (kept, bytes) = (Rows::new("array", "saved", theme::DTYPE, rows), result.bytes());
                let (facts, notes, warnings) = (Vec::new(), Vec::new(), result.warnings);
                Ok(Self { plan, bytes, input_shape: None, kept, removed: None, facts, notes, warnings })
            }
        }
    }

    fn of_graph(analysis: &Analysis, request: &Request, progress: &Progress) -> Result<Self> {
        let (mut result, graph) = (rewrite::plan_watched(analysis, request, progress)?, analysis.model().main());
        let kept = Rows::new("node", "kept", theme::OP, result.nodes().map(|(name, op)| [name, op]));
        let report = std::mem::take(&mut result.report);
        let removed = report.removed.iter().map(|&id| [graph.node(id).name(), graph.node(id).op()]);
        let facts = report.ends(MOST_ENDS_LISTED).into_iter().chain(report.changes(graph, false));
        // On a small screen, the verdict must not lie below the fold.
        let (mut facts, rest): (Vec<_>, Vec<_>) = facts.partition(|(label, _)| *label == "Verified");
        facts.extend(rest);
        let input_shape = report.inputs.iter().find_map(|input| {
            let sizes: Vec<_> = input.shape.dims()?.iter().map(i64::to_string).collect();
            let name = input.name.strip_suffix(":0").unwrap_or(&input.name);
            (!sizes.is_empty()).then(|| format!("{name}={}", sizes.join(",")))
        });
        Ok(Self {
            bytes: report.bytes,
            input_shape,
            kept,
            removed: Some(Rows::new("node", "removed", theme::OP, removed)),
            facts,
            plan: Plan::Graph(Box::new(report.request)),
            notes: report.notes,
            warnings: report.warnings,
        })
    }

    fn of_checkpoint(analysis: &Analysis, request: &resave::Request) -> Result<Self> {
        let result = resave::plan(analysis, request)?;
        let kept = result.keys().map(|(key, stored_key, tensor)| {
            let name = if key == stored_key { key.to_owned() } else { format!("{stored_key} → {key}") };
            [name, format!("{tensor:?}")]
        });
        let (kept, report) = (Rows::new("key", "kept", theme::DTYPE, kept), result.report);
        Ok(Self {
            plan: Plan::Checkpoint(request.clone()),
            bytes: report.bytes,
            input_shape: None,
            kept,
            removed: Some(Rows::new(
                "key",
                "removed",
                theme::DTYPE,
                report.dropped.iter().map(|key| [key.as_str(), ""]),
            )),
            facts: report.changes(0),
            notes: report.notes,
            warnings: report.warnings,
        })
    }

    pub fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let size = byte_size(self.bytes);
        let warnings = self.warnings.iter().map(|text| ("Warning", text, theme::WARNING));
        let facts = self.facts.iter().map(|(label, text)| (*label, text, theme::PLAIN));
        let notes = self.notes.iter().map(|text| ("Note", text, theme::FAINT));
        let all = warnings.chain(facts).chain([("Size", &size, theme::PLAIN)]).chain(notes);
        all.flat_map(|(label, text, style)| labelled(label, text, style, width)).collect()
    }
}
