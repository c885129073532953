//! Going to the next NaN, maximum or minimum, which may lie a gigabyte away.

use super::Viewer;
use crate::tensor::Wanted;
use crate::tui::state::State;
use crate::tui::values::Command;
use crate::tui::values::task::Task;
use crate::tui::view::Effect;

pub struct Seeking {
    goal: Command,
    /// `None` while it waits for the statistics, which say what the extremes are and whether there is any NaN.
    task: Option<Task<Option<u64>>>,
}

impl Seeking {
    pub fn new(goal: Command) -> Self {
        Self { goal, task: None }
    }

    pub fn status(&self) -> String {
        self.task.as_ref().and_then(|task| task.status("Searching")).unwrap_or_else(|| "Searching…".to_owned())
    }
}

impl Viewer {
    /// Takes the search as far as it can go now. Once it ends, says how.
    pub(super) fn seek(&mut self, state: &State) -> Option<Effect> {
        let (values, is_measuring) = (self.values()?.clone(), self.reading.status().is_some());
        let Seeking { goal, task } = self.seeking.as_mut().filter(|_| !is_measuring)?;
        let statistics = self.reading.statistics();
        let (wanted, name) = match goal {
            Command::FindMax => (statistics.and_then(|found| found.max.clone()).map(Wanted::Equal), "maximum"),
            Command::FindMin => (statistics.and_then(|found| found.min.clone()).map(Wanted::Equal), "minimum"),
            _ => (
                statistics.is_none_or(|found| found.nan + found.inf > 0).then_some(Wanted::NotFinite),
                "NaN or infinity",
            ),
        };
        let (searched, start) = (values.clone(), self.plane.index() + 1);
        let found = match wanted {
            Some(wanted) => {
                let search =
                    || Task::start(state, self.reading.bytes, move |progress| searched.find(&wanted, start, progress));
                task.get_or_insert_with(search).poll()?.clone()
            }
            None => self.reading.fault().cloned().map_or(Ok(None), Err),
        };
        self.seeking = None;
        Some(match found {
            Ok(Some(index)) => {
                self.plane.position = values.position(index);
                self.reveal(state);
                Effect::say(format!("Found the {name} at {}.", self.cursor_text()))
            }
            Ok(None) => Effect::say(format!("There is no {name}.")),
            Err(error) => Effect::error(&error),
        })
    }
}
