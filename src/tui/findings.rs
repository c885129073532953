//! The list of what `check` finds.

use std::cell::RefCell;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::action::Action;
use super::job::Job;
use super::keymap::Context;
use super::state::{State, Subject};
use super::theme;
use super::view::{Effect, View};
use super::widgets::{Columns, List, pane, put, put_lines, row_area, span, split_top, wrapped};
use crate::analysis::check::{Check, Finding, Severity, tally};
use crate::text::{elide_middle, escape};

/// The most lines that the selected finding's whole text takes under the list.
const MESSAGE_LINES: usize = 5;
/// The column of names is as wide as this many of the first findings need.
const SAMPLED: usize = 100;

enum Report {
    Percent(u64),
    Done(Vec<Finding>),
}

/// A clone shares the results and the cursor, so that the list can be left for a node and come back to.
#[derive(Clone, Default)]
pub struct Findings(Rc<RefCell<Shared>>);

#[derive(Default)]
struct Shared {
    job: Job<Report>,
    report: Option<Report>,
    list: List,
}

impl Findings {
    /// The first call starts the check, which reads every stored value.
    pub fn open(&self, state: &State) -> Effect {
        let mut shared = self.0.borrow_mut();
        shared.catch_up();
        if shared.findings().is_none() && !shared.job.is_running() {
            let analysis = state.analysis.clone();
            shared.job.start(&state.workers, move |job| {
                let check = Check::new(&analysis);
                job.watch(check.total_bytes(), Report::Percent, |progress| check.run(progress)).ok().map(Report::Done)
            });
        }
        Effect::open(self.clone())
    }
}

impl Shared {
    fn catch_up(&mut self) {
        self.report = self.job.latest().or(self.report.take());
    }

    fn findings(&self) -> Option<&[Finding]> {
        match &self.report {
            Some(Report::Done(findings)) => Some(findings),
            Some(Report::Percent(_)) | None => None,
        }
    }

    fn selected(&self) -> Option<&Finding> {
        self.findings()?.get(self.list.cursor)
    }
}

fn whole_text(finding: &Finding, state: &State) -> String {
    match finding.place(state.model()) {
        place if place.is_empty() => finding.message.clone(),
        place => format!("{place}: {}", finding.message),
    }
}

fn row(finding: &Finding, width: usize, place_width: usize, state: &State) -> Line<'static> {
    let style = if finding.severity == Severity::Error { theme::ERROR } else { theme::WARNING };
    let mut row = Columns::new(width).text(format!("{:9}", finding.severity.label()), style);
    let place = finding.place(state.model());
    if !place.is_empty() {
        let style = if finding.node.is_some() { theme::LINK } else { theme::STRONG };
        let place = elide_middle(&escape(&place), width * 2 / 5).into_owned();
        let padding = place_width.min(width * 2 / 5).saturating_sub(place.width()) + 2;
        row = row.text(place + &" ".repeat(padding), style);
    }
    row.text(&finding.message, theme::PLAIN).line()
}

impl View for Findings {
    fn context(&self) -> Context {
        Context::Findings
    }

    fn act(&mut self, action: Action, state: &State) -> Vec<Effect> {
        let mut shared = self.0.borrow_mut();
        let effect = match (action, shared.findings().map(<[_]>::len)) {
            (Action::Cancel, _) => Some(Effect::Close),
            (Action::Accept | Action::CopyTensor, None) => shared.job.is_running().then_some(Effect::Wait),
            (Action::Accept, _) => shared.selected().map(|finding| match finding.node {
                Some(node) => Effect::Go(Subject::node(node)),
                None => Effect::say("This finding is not about a node."),
            }),
            (Action::CopyTensor, _) => shared.selected().map(|finding| Effect::copy(whole_text(finding, state))),
            (_, count) => {
                shared.list.act(action, count.unwrap_or(0));
                None
            }
        };
        effect.into_iter().collect()
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, state: &State) {
        let shared = &mut *self.0.borrow_mut();
        let inside = pane(area, screen, "Check", &shared.findings().map(tally).unwrap_or_default(), true);
        let mut say = |text: &str, style| put(row_area(inside), screen, &span(text, style).into());
        let findings = match &shared.report {
            Some(Report::Done(findings)) if !findings.is_empty() => findings,
            Some(Report::Done(_)) => return say("The check found nothing wrong.", theme::GOOD),
            _ if !shared.job.is_running() => return say("The check did not finish.", theme::ERROR),
            Some(Report::Percent(done)) => return say(&format!("Reading every stored value… {done}%"), theme::FAINT),
            None => return say("Checking…", theme::FAINT),
        };
        let room = MESSAGE_LINES.min(usize::from(inside.height) / 3) as u16;
        let (listed, below) = split_top(inside, inside.height - room);
        let places = findings.iter().take(SAMPLED).map(|finding| finding.place(state.model()).width());
        let place_width = places.max().unwrap_or(0);
        let row = |index: usize, width| row(&findings[index], width, place_width, state);
        shared.list.draw(listed, screen, findings.len(), true, row);

        let (below, text) = (row_area(below), whole_text(&findings[shared.list.cursor], state));
        let rest = put_lines(below, screen, &[span("─".repeat(below.width.into()), theme::FAINT).into()]);
        put_lines(rest, screen, &wrapped(&text, below.width.into(), theme::PLAIN));
    }

    fn click(&mut self, at: Position, state: &State) -> Vec<Effect> {
        let mut shared = self.0.borrow_mut();
        let count = shared.findings().map_or(0, <[_]>::len);
        let is_second_click = shared.list.click_again(at, count);
        drop(shared);
        if is_second_click { self.act(Action::Accept, state) } else { Vec::new() }
    }

    fn poll(&mut self, _: &State) -> Vec<Effect> {
        self.0.borrow_mut().catch_up();
        Vec::new()
    }

    fn hint(&self, action: Action, usual: &str, _: &State) -> Option<String> {
        let shared = self.0.borrow();
        let applies = match action {
            Action::Accept => shared.selected().is_some_and(|finding| finding.node.is_some()),
            Action::CopyTensor => shared.selected().is_some(),
            _ => true,
        };
        applies.then(|| usual.to_owned())
    }
}
