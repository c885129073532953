//! A tensor as it becomes known: first its values, then their statistics, then their histogram.

use crate::error::{Error, Result};
use crate::tensor::{Histogram, Statistics, Tensor, Values};
use crate::tui::state::State;
use crate::tui::task::Task;

/// Dropping it abandons what is still being read.
pub struct Reading {
    /// About how much one pass reads. The true size of strings would itself take a pass.
    pub bytes: u64,
    values: Task<Values>,
    statistics: Option<Task<Option<Statistics>>>,
    histogram: Option<Task<Histogram>>,
}

impl Reading {
    /// What a string counts for in [`Reading::bytes`].
    pub const BYTES_PER_STRING: u64 = 16;

    pub fn start(tensor: Result<Tensor>, state: &State) -> Self {
        let size = |tensor: &Tensor| {
            tensor.count().saturating_mul(tensor.dtype.width().map_or(Self::BYTES_PER_STRING, |width| width as u64))
        };
        let bytes = tensor.as_ref().map_or(0, size);
        let values = Task::start(state, bytes, move |_| tensor?.values());
        let mut reading = Self { bytes, values, statistics: None, histogram: None };
        reading.poll(state);
        reading
    }

    /// Takes in what has been read, and starts the next pass.
    pub fn poll(&mut self, state: &State) {
        let Some(Ok(values)) = self.values.poll() else { return };
        let (first, second) = (values.clone(), values.clone());
        let measure = || Task::start(state, self.bytes, move |progress| first.statistics(progress));
        let Some(Ok(Some(statistics))) = self.statistics.get_or_insert_with(measure).poll() else { return };
        let Some(range) = statistics.range() else { return };
        let count = || Task::start(state, self.bytes, move |progress| second.histogram(range, progress));
        self.histogram.get_or_insert_with(count).poll();
    }

    pub fn values(&self) -> Option<&Values> {
        self.values.get()
    }

    pub fn statistics(&self) -> Option<&Statistics> {
        self.statistics.as_ref()?.get()?.as_ref()
    }

    pub fn histogram(&self) -> Option<&Histogram> {
        self.histogram.as_ref()?.get()
    }

    /// Why there are no values or, if there are, why they cannot be trusted.
    pub fn fault(&self) -> Option<&Error> {
        self.values.result()?.as_ref().err().or_else(|| self.statistics.as_ref()?.result()?.as_ref().err())
    }

    /// Whether it is not yet known if there are values.
    pub fn is_opening(&self) -> bool {
        self.values.result().is_none()
    }

    /// How far the statistics have got, until they are known.
    pub fn status(&self) -> Option<String> {
        self.statistics.as_ref().map_or_else(|| self.values.status("Reading"), |task| task.status("Reading"))
    }
}
