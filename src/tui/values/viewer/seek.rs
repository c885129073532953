//! Finding the next NaN, maximum, minimum or string, which may lie a gigabyte away.

use crate::error::Result;
use crate::progress::Progress;
use crate::tensor::{Element, Values, Wanted};
use crate::tui::state::State;
use crate::tui::task::Task;
use crate::tui::values::reading::Reading;

#[derive(Clone, PartialEq, Eq)]
pub enum Goal {
    Maximum,
    Minimum,
    NotFinite,
    /// A string that holds this text, in any case.
    Text {
        text: String,
        forwards: bool,
    },
}

pub struct Seeking {
    goal: Goal,
    /// The index that is looked at first.
    start: u64,
    /// `None` while it waits for the statistics, which say what the extremes are and whether there is any NaN.
    task: Option<Task<Option<u64>>>,
}

impl Seeking {
    pub fn new(goal: Goal, start: u64) -> Self {
        Self { goal, start, task: None }
    }

    pub fn status(&self) -> String {
        self.task.as_ref().and_then(|task| task.status("Searching")).unwrap_or_else(|| "Searching…".to_owned())
    }

    /// What is looked for, to follow "the" or "no".
    pub fn noun(&self) -> String {
        match &self.goal {
            Goal::Maximum => "maximum".to_owned(),
            Goal::Minimum => "minimum".to_owned(),
            Goal::NotFinite => "NaN or infinity".to_owned(),
            Goal::Text { text, .. } => format!("string with \"{text}\""),
        }
    }

    /// Takes the search as far as it can go now. Once it ends, gives the index if there is one.
    pub fn advance(&mut self, reading: &Reading, state: &State) -> Option<Result<Option<u64>>> {
        if self.task.is_none() {
            let (values, start) = (reading.values().filter(|_| reading.status().is_none())?.clone(), self.start);
            self.task = Some(match (self.goal.clone(), self.wanted_number(reading)) {
                (Goal::Text { text, forwards }, _) => Task::start(state, reading.bytes, move |progress| {
                    find_text(&values, &text.to_lowercase(), start, forwards, progress)
                }),
                (_, Some(wanted)) => {
                    Task::start(state, reading.bytes, move |progress| values.find(&wanted, start, progress))
                }
                (_, None) => return Some(reading.fault().cloned().map_or(Ok(None), Err)),
            });
        }
        self.task.as_mut()?.poll().cloned()
    }

    /// `None` if the statistics say that there is none.
    fn wanted_number(&self, reading: &Reading) -> Option<Wanted> {
        let statistics = reading.statistics();
        match self.goal {
            Goal::Maximum => statistics?.max.clone().map(Wanted::Equal),
            Goal::Minimum => statistics?.min.clone().map(Wanted::Equal),
            Goal::NotFinite => statistics.is_none_or(|found| found.nan + found.inf > 0).then_some(Wanted::NotFinite),
            Goal::Text { .. } => None,
        }
    }
}

/// Goes round at the ends. `text` is in lower case.
fn find_text(values: &Values, text: &str, start: u64, forwards: bool, progress: &Progress) -> Result<Option<u64>> {
    // A few stored strings can stand for trillions, all of them repeats.
    let count = if values.limit_expansion(values.count()).is_ok() { values.count() } else { values.stored_count() };
    for step in 0..count {
        let index = (start % count + if forwards { step } else { count - step }) % count;
        let Element::String(bytes) = values.get(index) else { break };
        if String::from_utf8_lossy(&bytes).to_lowercase().contains(text) {
            return Ok(Some(index));
        }
        progress.advance(Reading::BYTES_PER_STRING)?;
    }
    Ok(None)
}
