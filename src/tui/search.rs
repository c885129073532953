//! The search bar and its results, which take the place of the tree while a search is on.

use std::sync::{Arc, Mutex, PoisonError};

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::job::Job;
use super::keymap::Action;
use super::names::fitted_function;
use super::state::{State, Subject};
use super::theme;
use super::widgets::{Columns, List, TextInput, pane, put, row_area, span, tensor_type, wrap};
use crate::analysis::search::{Direction, Hit, Query, Results, Searcher};
use crate::error::Result;
use crate::model::{MAIN, NodeRef, OutputRef};
use crate::text::{elide_middle, escape, grouped};

/// Nobody scrolls further than this: they type another letter.
const LIMIT: usize = 2000;
/// From this width on, a result has room for its type too.
const WIDE: usize = 70;

pub const EXAMPLES: &[(&str, &str)] = &[
    ("conv relu", "Every word must match"),
    ("output", "The detected outputs; also input"),
    ("op:Conv2D", "Only nodes of an op"),
    ("dtype:int64", "Only with an output of a dtype"),
    ("upstream:NAME", "Only what a node depends on"),
    ("downstream:NAME", "Only what depends on a node"),
];

pub struct Search {
    input: TextInput,
    reach: Option<(Direction, NodeRef)>,
    searcher: Arc<Mutex<Searcher>>,
    job: Job<(Query, Result<Results>)>,
    /// The last answer, which stays on screen until the next one comes.
    shown: Option<(Query, Result<Results>)>,
    list: List,
}

impl Search {
    pub fn new(reach: Option<(Direction, NodeRef)>, state: &State) -> Self {
        let (input, searcher, job, list) = Default::default();
        let mut search = Self { input, reach, searcher, job, shown: None, list };
        search.restart(state);
        search
    }

    pub fn input(&mut self) -> &mut TextInput {
        &mut self.input
    }

    pub fn restart(&mut self, state: &State) {
        if self.input.text().trim().is_empty() && self.reach.is_none() {
            self.job.cancel();
            self.shown = None;
            return;
        }
        let query = self.reach.into_iter().fold(Query::parse(self.input.text()), |query, to| query.within(to.0, to.1));
        let (analysis, searcher) = (state.analysis.clone(), self.searcher.clone());
        self.job.start(&state.workers, move |job| {
            let mut searcher = searcher.lock().unwrap_or_else(PoisonError::into_inner);
            let results =
                (!job.is_cancelled()).then(|| searcher.search(&analysis, &query, LIMIT, job.cancelled()))??;
            Some((query, results))
        });
    }

    pub fn poll(&mut self) {
        if let Some(answer) = self.job.take() {
            self.job.cancel();
            self.shown = Some(answer);
            self.list.act(Action::First, 0);
        }
    }

    /// Whether the results are those of the whole text.
    pub fn is_current(&self) -> bool {
        !self.job.is_running()
    }

    pub fn selected(&self) -> Option<Subject> {
        let hit = self.hits().get(self.list.cursor)?;
        Some(Subject::Node(OutputRef { node: hit.node, port: hit.port.unwrap_or(0) }))
    }

    pub fn act(&mut self, action: Action) {
        self.list.act(action, self.hits().len());
    }

    pub fn has_several(&self) -> bool {
        self.hits().len() > 1
    }

    /// Selects the next or the previous result, going round at the ends.
    pub fn cycle(&mut self, forwards: bool) {
        let count = self.hits().len().max(1);
        self.list.cursor = (self.list.cursor + if forwards { 1 } else { count - 1 }) % count;
    }

    /// `/conv  3 of 80`.
    pub fn describe(&self) -> String {
        format!("/{}  {}", self.input.text(), self.count())
    }

    pub fn scroll(&mut self, rows: isize) {
        self.list.scroll(rows, self.hits().len());
    }

    /// Selects the result there, and says whether it was selected already.
    pub fn click(&mut self, at: Position) -> bool {
        self.list.click_again(at, self.hits().len())
    }

    pub fn tip(&self) -> String {
        "Words combine. Filters: op:Conv2D  dtype:int64  upstream:NAME  downstream:NAME".to_owned()
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let title = match self.reach {
            None => "Search".to_owned(),
            Some((Direction::Upstream, node)) => format!("Upstream of {}", state.model().node(node).name()),
            Some((Direction::Downstream, node)) => format!("Downstream of {}", state.model().node(node).name()),
        };
        let count = self.count();
        let room = usize::from(area.width).saturating_sub(count.width() + 7).max(6);
        let inside = pane(area, screen, &elide_middle(&escape(&title), room), &count, true);
        self.input.draw(row_area(inside), screen, "/", "part of a name");
        let below = Rect { y: inside.y + inside.height.min(1), height: inside.height.saturating_sub(1), ..inside };
        match &self.shown {
            Some((query, Ok(results))) => {
                let line = |index, width| result_line(&results.hits[index], query, width, state);
                self.list.draw(below, screen, results.hits.len(), true, line);
            }
            Some((_, Err(error))) => {
                let text = escape(&error.to_string()).into_owned();
                for (part, place) in wrap(&text, row_area(below).width.into()).into_iter().zip(below.rows()) {
                    put(row_area(place), screen, &Line::styled(&text[part], theme::OP));
                }
            }
            None => {
                let lines = EXAMPLES.iter().flat_map(|(typed, meaning)| {
                    [span(typed, theme::LINK), span(format!("  {meaning}"), theme::FAINT)]
                });
                lines.zip(below.rows().skip(1)).for_each(|(line, place)| put(row_area(place), screen, &line.into()));
            }
        }
    }

    fn hits(&self) -> &[Hit] {
        match &self.shown {
            Some((_, Ok(results))) => &results.hits,
            _ => &[],
        }
    }

    fn count(&self) -> String {
        match &self.shown {
            None if !self.is_current() => "searching…".to_owned(),
            Some((_, Ok(results))) if results.hits.is_empty() => "no match".to_owned(),
            Some((_, Ok(results))) => {
                format!("{} of {}", grouped(self.list.cursor as u64 + 1), grouped(results.total as u64))
            }
            _ => String::new(),
        }
    }
}

fn result_line(hit: &Hit, query: &Query, width: usize, state: &State) -> Line<'static> {
    let node = state.model().node(hit.node);
    let output = node.output(hit.port.unwrap_or(0));
    let name = if hit.reason.is_some() || output.port > 0 { output.label() } else { node.name().to_owned() };
    let is_training = state.ready().roles.is_some_and(|roles| roles.only_for_training(hit.node));
    let style = |style| if is_training { theme::FAINT } else { style };
    let named = Columns::new(width).spans(highlighted(&name, query, width, style(theme::PLAIN)));
    let note = match &hit.reason {
        Some(reason) => Some(span(reason, theme::DTYPE)),
        // The same name recurs in many functions, which only the end of the function's name tells apart.
        None if hit.node.graph != MAIN => {
            let function = fitted_function(node.graph().name(), named.room().saturating_sub(5).max(8));
            Some(span(format!("in {function}"), theme::FAINT))
        }
        None => None,
    };
    let op = vec![span(node.op(), style(theme::OP))];
    match note {
        Some(note) if note.width() + op[0].width() + 4 > named.room() => named.last_fact(vec![note]),
        Some(note) => named.fact((width / 2).min(width - note.width() - op[0].width() - 2), op).last_fact(vec![note]),
        None if width >= WIDE => named.fact(width / 2, op).last_fact(tensor_type(output.dtype(), &state.shape(output))),
        None => named.last_fact(op),
    }
    .line()
}

/// `name` in at most `width` columns, with the letters that the query matches picked out.
fn highlighted(name: &str, query: &Query, width: usize, style: Style) -> Vec<Span<'static>> {
    let name = escape(name);
    let (matched, shown) = (query.highlights(&name), elide_middle(&name, width));
    // What follows the ellipsis is the end of the name.
    let head = shown.chars().zip(name.chars()).take_while(|pair| pair.0 == pair.1).count();
    let dropped = name.chars().count().saturating_sub(shown.chars().count());
    let is_matched = |index: usize| match index.cmp(&head) {
        std::cmp::Ordering::Less => matched.binary_search(&index).is_ok(),
        std::cmp::Ordering::Equal => false,
        std::cmp::Ordering::Greater => matched.binary_search(&(index + dropped)).is_ok(),
    };
    let letters: Vec<_> = shown.chars().enumerate().map(|(index, letter)| (letter, is_matched(index))).collect();
    let run = |run: &[(char, bool)]| {
        Span::styled(
            run.iter().map(|letter| letter.0).collect::<String>(),
            if run[0].1 { theme::MATCHED } else { style },
        )
    };
    letters.chunk_by(|a, b| a.1 == b.1).map(run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(name: &str, query: &str, width: usize) -> String {
        let spans = highlighted(name, &Query::parse(query), width, theme::PLAIN);
        let shown = |span: &Span<'_>| if span.style == theme::MATCHED { format!("[{span}]") } else { span.to_string() };
        spans.iter().map(shown).collect()
    }

    #[test]
    fn matched_letters_stay_picked_out_when_a_name_loses_its_middle() {
        assert_eq!(matched("encoder/layer_11/kernel", "enc kern", 40), "[enc]oder/layer_11/[kern]el");
        assert_eq!(matched("encoder/layer_11/kernel", "enc kern", 13), "[enc]o…1/[kern]el");
    }
}
