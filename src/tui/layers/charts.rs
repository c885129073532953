//! The charts that have been asked for so far.

use std::cell::RefCell;
use std::sync::Arc;

use super::chart::{Chart, ChartId, LayerRef, WHOLE};
use crate::analysis::Analysis;
use crate::tui::job::{Job, Workers};

/// The layers of a huge graph take time and memory, so they are not worked out until someone wants them.
pub struct Charts {
    analysis: Arc<Analysis>,
    workers: Workers,
    job: RefCell<Job<Chart>>,
    /// The last layer that was opened. The work gives nothing if there is nothing inside.
    opening: RefCell<Option<(LayerRef, Job<Chart>)>>,
    known: RefCell<Vec<Arc<Chart>>>,
}

pub enum Opening {
    Pending,
    Empty,
    Ready(Arc<Chart>),
}

impl Charts {
    pub fn new(analysis: Arc<Analysis>, workers: Workers) -> Self {
        Self { analysis, workers, job: RefCell::default(), opening: RefCell::default(), known: RefCell::default() }
    }

    /// That of the whole network if it is ready. Otherwise the work on it starts.
    pub fn request(&self) -> Option<Arc<Chart>> {
        if self.ready().is_none() && !self.is_working() {
            let analysis = self.analysis.clone();
            self.job.borrow_mut().start(&self.workers, move |_| Some(Chart::whole(analysis)));
        }
        self.ready()
    }

    pub fn ready(&self) -> Option<Arc<Chart>> {
        self.known.borrow().get(WHOLE.index()).cloned()
    }

    pub fn is_working(&self) -> bool {
        self.job.borrow().is_running()
    }

    pub fn poll(&mut self) {
        if let Some(chart) = self.job.get_mut().take() {
            self.job.get_mut().cancel();
            self.known.get_mut().push(Arc::new(chart));
        }
        let inside = self.opening.get_mut().as_mut().and_then(|(_, job)| job.take());
        self.known.get_mut().extend(inside.map(Arc::new));
    }

    pub fn get(&self, id: ChartId) -> Arc<Chart> {
        self.known.borrow()[id].clone()
    }

    /// The inside of a loop, a branch or an attention block. The first time, this starts the work on it.
    pub fn open(&self, layer: LayerRef) -> Opening {
        let (known, mut opening) = (self.known.borrow(), self.opening.borrow_mut());
        if let Some(chart) = known.iter().find(|chart| chart.opened_from == Some(layer)) {
            return Opening::Ready(chart.clone());
        }
        match &*opening {
            Some((asked, job)) if *asked == layer && job.is_running() => return Opening::Pending,
            Some((asked, _)) if *asked == layer => return Opening::Empty,
            _ => {}
        }
        let (outer, id, mut job) = (known[layer.chart].clone(), ChartId::new(known.len()), Job::default());
        job.start(&self.workers, move |_| outer.inside(layer.entry, id));
        *opening = Some((layer, job));
        Opening::Pending
    }

    /// The whole name of a layer or a block.
    pub fn name(&self, layer: LayerRef) -> String {
        self.get(layer.chart).block(layer.entry).name.clone()
    }
}
