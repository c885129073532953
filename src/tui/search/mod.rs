//! The search bar and its results, which take the place of the tree while a search is on.

mod rows;

use std::sync::{Arc, Mutex, PoisonError};

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::action::Action;
use super::job::Job;
use super::state::{State, Subject};
use super::theme;
use super::widgets::{Columns, List, TextInput, pane, put, row_area, span, wrap};
use crate::analysis::search::{Direction, Hit, Query, Results, Searcher};
use crate::error::Result;
use crate::model::{NodeRef, OutputRef};
use crate::text::{elide_middle, escape, grouped};

/// Nobody scrolls further than this: they type another letter.
const LIMIT: usize = 2000;
/// Enough to fill the pane until the whole answer comes.
const PREVIEW_LIMIT: usize = 100;
/// Of the earlier queries, under an empty search bar.
const SHOWN_QUERIES: usize = 5;
const EXAMPLE_WIDTH: usize = 15;

pub const EXAMPLES: &[(&str, &str)] = &[
    ("conv relu", "Every word must match"),
    ("output", "Also input, logits, loss"),
    ("softmax", "A name or an op"),
    ("op:Conv2D", "Only nodes of an op"),
    ("dtype:int64", "Only with such an output"),
    ("[?, 7, 7, 512]", "Only with such a shape"),
    ("strides=2", "Only with such an attribute"),
    ("#12", "A TFLite tensor's index"),
    ("upstream:NAME", "Only what NAME depends on"),
    ("downstream:NAME", "Only what depends on NAME"),
];

/// Keeps a search to one side of a node.
pub type Reach = (Direction, NodeRef);

struct Answer {
    query: Query,
    results: Result<Results>,
    /// It has only the first results, and the rest are on their way.
    is_preview: bool,
}

pub struct Search {
    input: TextInput,
    reach: Option<Reach>,
    searcher: Arc<Mutex<Searcher>>,
    job: Job<Answer>,
    /// The last answer, which stays on screen until the next one comes.
    shown: Option<Answer>,
    list: List,
    /// How many earlier queries have been recalled since the last edit.
    recalled: usize,
}

impl Search {
    pub fn new(text: &str, reach: Option<Reach>, state: &State) -> Self {
        let (input, searcher) = (TextInput::new(text), Arc::new(Mutex::new(Searcher::with_scopes(state.tree.clone()))));
        let mut search =
            Self { input, reach, searcher, job: Job::default(), shown: None, list: List::default(), recalled: 0 };
        search.restart(state);
        search
    }

    /// The same search in the model that replaces that of `old`.
    pub fn carried_over(&self, old: &State, state: &State) -> Self {
        let reach = self.reach.and_then(|(direction, node)| Some((direction, state.namesake(old, node)?)));
        Self::new(self.text(), reach, state)
    }

    pub fn input(&mut self) -> &mut TextInput {
        &mut self.input
    }

    pub fn text(&self) -> &str {
        self.input.text().trim()
    }

    pub fn restart(&mut self, state: &State) {
        self.recalled = 0;
        if self.text().is_empty() && self.reach.is_none() {
            self.job.cancel();
            self.shown = None;
            return;
        }
        let query = self.reach.into_iter().fold(Query::parse(self.text()), |query, to| query.within(to.0, to.1));
        let (analysis, searcher) = (state.analysis.clone(), self.searcher.clone());
        self.job.start(&state.workers, move |job| {
            let mut searcher = searcher.lock().unwrap_or_else(PoisonError::into_inner);
            if job.is_cancelled() {
                return None;
            }
            if let Some(first) = searcher.preview(&analysis, &query, PREVIEW_LIMIT, job.cancelled()) {
                job.report(Answer { query: query.clone(), results: Ok(first), is_preview: true });
            }
            let results = searcher.search(&analysis, &query, LIMIT, job.cancelled())?;
            Some(Answer { query, results, is_preview: false })
        });
    }

    /// Whether moving up leads to an earlier query, as in a shell, and not to another result.
    pub fn recalls_upwards(&self) -> bool {
        (self.text().is_empty() || self.recalled > 0) && (self.list.cursor == 0 || self.hits().is_empty())
    }

    /// `earlier` has the newest query last.
    pub fn recall(&mut self, earlier: &[String], state: &State) {
        let recalled = self.recalled;
        if let Some(text) = earlier.iter().rev().nth(recalled) {
            self.input = TextInput::new(text);
            self.restart(state);
            self.recalled = recalled + 1;
        }
    }

    pub fn poll(&mut self) {
        if let Some(answer) = self.job.latest() {
            if !answer.is_preview {
                self.job.cancel();
            }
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
        Some(hit.scope.map_or(Subject::Node(hit.tensor()), Subject::Scope))
    }

    /// The results that are nodes. Near ones count only if there are no others.
    pub fn tensors(&self) -> Vec<OutputRef> {
        let is_near = self.hits().first().is_some_and(|hit| hit.is_near);
        self.hits().iter().filter(|hit| hit.scope.is_none() && hit.is_near == is_near).map(Hit::tensor).collect()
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
        format!("/{}  {}", self.text(), self.count())
    }

    pub fn scroll(&mut self, rows: isize) {
        self.list.scroll(rows, self.hits().len());
    }

    /// Selects the result there, and says whether it was selected already.
    pub fn click(&mut self, at: Position) -> bool {
        self.list.click_again(at, self.hits().len())
    }

    pub fn tip(&self) -> String {
        match self.hits().get(self.list.cursor) {
            Some(hit) if hit.is_near => "A near match: it differs from what you typed by one slip.",
            _ => "Filters: op:Conv2D  dtype:int64  [?, 10]  strides=2  upstream:X  downstream:X",
        }
        .to_owned()
    }

    /// `earlier` has the newest query last.
    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, earlier: &[String], state: &State) {
        let title = match self.reach {
            None => "Search".to_owned(),
            Some((Direction::Upstream, node)) => format!("Upstream of {}", state.model().node(node).name()),
            Some((Direction::Downstream, node)) => format!("Downstream of {}", state.model().node(node).name()),
        };
        let marked = (!state.marked.is_empty()).then(|| format!("{} marked  ", grouped(state.marked.len() as u64)));
        let note = (marked.unwrap_or_default() + &self.count()).trim_end().to_owned();
        let room = usize::from(area.width).saturating_sub(note.width() + 7).max(6);
        let inside = pane(area, screen, &elide_middle(&escape(&title), room), &note, true);
        self.input.draw(row_area(inside), screen, "/", "a name, an op, or what you want");
        let below = Rect { y: inside.y + inside.height.min(1), height: inside.height.saturating_sub(1), ..inside };
        let width = row_area(below).width.into();
        let lines = match self.shown.as_ref().map(|shown| (&shown.query, &shown.results)) {
            Some((query, Ok(results))) if !results.hits.is_empty() => {
                let line = |row, width| rows::line(&results.hits, row, query, width, state);
                let advice = paragraph(&results.advice.join(" "), width, theme::WARNING).split_off(1);
                let taken = if results.advice.is_empty() { 0 } else { (advice.len() as u16).min(below.height / 2) };
                let places = below.rows().take(taken.into());
                advice.iter().zip(places).for_each(|(line, place)| put(row_area(place), screen, line));
                let below = Rect { y: below.y + taken, height: below.height - taken, ..below };
                return self.list.draw(below, screen, results.hits.len(), true, line);
            }
            Some((_, Ok(results))) => {
                let advice = results.advice.iter().flat_map(|advice| paragraph(advice, width, theme::PLAIN));
                paragraph("Nothing matches.", width, theme::WARNING).into_iter().chain(advice).collect()
            }
            Some((_, Err(error))) => paragraph(&super::hints::explain(error), width, theme::OP),
            None => suggestions(earlier, width),
        };
        lines.iter().zip(below.rows()).for_each(|(line, place)| put(row_area(place), screen, line));
    }

    fn hits(&self) -> &[Hit] {
        match &self.shown {
            Some(Answer { results: Ok(results), .. }) => &results.hits,
            _ => &[],
        }
    }

    fn count(&self) -> String {
        match &self.shown {
            None | Some(Answer { is_preview: true, .. }) if !self.is_current() => "searching…".to_owned(),
            Some(Answer { results: Ok(results), .. }) if results.hits.is_empty() => "no match".to_owned(),
            Some(Answer { results: Ok(results), .. }) => {
                format!("{} of {}", grouped(self.list.cursor as u64 + 1), grouped(results.total as u64))
            }
            _ => String::new(),
        }
    }
}

/// A blank line, and then the text.
fn paragraph(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let text = escape(text);
    let lines = wrap(&text, width).into_iter().map(|part| Line::styled(text[part].to_owned(), style));
    std::iter::once(Line::default()).chain(lines).collect()
}

/// What an empty search bar offers.
fn suggestions(earlier: &[String], width: usize) -> Vec<Line<'static>> {
    let mut lines = vec![Line::default()];
    for (typed, meaning) in EXAMPLES {
        let example = Columns::new(width).text(typed, theme::LINK);
        lines.push(example.fact(EXAMPLE_WIDTH + 2, vec![span(meaning, theme::FAINT)]).line());
    }
    if !earlier.is_empty() {
        let title = Columns::new(width).text("Earlier", theme::HEADING);
        lines.extend([Line::default(), title.fact(0, vec![span("Up recalls them", theme::FAINT)]).line()]);
        lines.extend(earlier.iter().rev().take(SHOWN_QUERIES).map(|text| span(text, theme::PLAIN).into()));
    }
    lines
}
