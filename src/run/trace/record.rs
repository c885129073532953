//! The observer that measures each tensor as it is computed.

use std::time::Duration;

use hashbrown::{HashMap, HashSet};

use super::nonfinite::Nonfinite;
use crate::analysis::layers::Layer;
use crate::error::Result;
use crate::model::{Instance, InstanceOutput, Model};
use crate::progress::Progress;
use crate::run::array::Array;
use crate::run::execute::{Computed, Observer};
use crate::run::job::output_of;
use crate::run::real::{applying, in_real_units};
use crate::tensor::{DType, Histogram, Shape, Statistics};

/// What is kept besides statistics.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keep {
    pub histograms: bool,
    /// Values are kept, the earliest first, until they take this many bytes. They count against the run's limit.
    pub value_bytes: u64,
}

/// One tensor. In a loop, it is that of the last turn.
pub struct Record {
    pub tensor: InstanceOutput,
    pub dtype: DType,
    pub shape: Shape,
    /// Of the stored values. Strings have none.
    pub stats: Option<Statistics>,
    /// Of the real numbers that it stands for, if it is quantised and no constant.
    pub real_stats: Option<Statistics>,
    /// Over the range of `stats`.
    pub histogram: Option<Histogram>,
    pub value: Option<Array>,
    /// How often it was computed.
    pub turns: u64,
    /// It is a feed or a constant.
    pub is_given: bool,
}

#[derive(Default)]
pub struct Trace {
    /// In the order in which they were first computed.
    pub records: Vec<Record>,
    /// The first tensor with NaN or infinity.
    pub first_nonfinite: Option<Nonfinite>,
    /// The first with NaN, which comes later where a mask holds infinities on purpose.
    pub first_nan: Option<Nonfinite>,
    positions: HashMap<InstanceOutput, usize>,
    times: HashMap<Instance, Duration>,
    kept_bytes: u64,
}

impl Record {
    pub fn stats_in_real_units(&self) -> Option<&Statistics> {
        self.real_stats.as_ref().or(self.stats.as_ref())
    }
}

impl Trace {
    /// For `Options::observer`.
    pub fn recorder<'a>(&'a mut self, model: &'a Model, keep: Keep) -> impl Observer + 'a {
        Recorder { trace: self, model, keep }
    }

    pub fn record(&self, tensor: InstanceOutput) -> Option<&Record> {
        self.positions.get(&tensor).map(|&position| &self.records[position])
    }

    /// The first NaN or infinity, and then the first NaN if that is a later tensor.
    pub fn firsts(&self) -> impl Iterator<Item = &Nonfinite> {
        let is_later = self.first_nonfinite.as_ref().is_some_and(|first| first.nan == 0);
        self.first_nonfinite.iter().chain(self.first_nan.iter().filter(move |_| is_later))
    }

    /// Over all turns. For a branch or a loop it includes the nodes inside.
    pub fn time_of(&self, node: Instance) -> Duration {
        self.times.get(&node).copied().unwrap_or_default()
    }

    pub fn time_of_layer(&self, model: &Model, layer: &Layer) -> Duration {
        let nodes: HashSet<_> = layer.nodes.iter().copied().collect();
        // A loop's time includes the nodes inside, and an inlined call's does not. So the greater of the two counts.
        let mut outermost = HashMap::<Instance, [Duration; 2]>::new();
        for &node in &nodes {
            let caller = model.call_tree().callers(node.call).filter(|caller| nodes.contains(caller)).last();
            outermost.entry(caller.unwrap_or(node)).or_default()[usize::from(caller.is_some())] += self.time_of(node);
        }
        outermost.values().map(|&[own, inside]| own.max(inside)).sum()
    }
}

struct Recorder<'a> {
    trace: &'a mut Trace,
    model: &'a Model,
    keep: Keep,
}

impl Recorder<'_> {
    fn measure(&self, tensor: InstanceOutput, array: &Array, is_given: bool) -> Result<Record> {
        let (values, progress, output) = (array.values()?, Progress::default(), output_of(self.model, tensor));
        let stats = values.statistics(&progress)?;
        let quantization = applying(output.quantization(), array.dtype()).filter(|_| output.node.weight().is_none());
        let reals = quantization.and_then(|_| in_real_units(array, quantization).ok()?.values().ok());
        let range = stats.as_ref().and_then(Statistics::range).filter(|_| self.keep.histograms);
        Ok(Record {
            tensor,
            dtype: array.dtype(),
            shape: array.shape(),
            real_stats: reals.map(|reals| reals.statistics(&progress)).transpose()?.flatten(),
            histogram: range.map(|range| values.histogram(range, &progress)).transpose()?.map(Histogram::coarse),
            stats,
            value: None,
            turns: 1,
            is_given,
        })
    }

    fn add(&mut self, mut record: Record, array: &Array) {
        let trace = &mut *self.trace;
        let position = *trace.positions.entry(record.tensor).or_insert(trace.records.len());
        // A feed or a constant is alive in any case.
        let size = |array: &Array| if record.is_given { 0 } else { array.bytes().len() as u64 };
        if let Some(earlier) = trace.records.get(position) {
            trace.kept_bytes -= earlier.value.as_ref().map_or(0, size);
            record.turns += earlier.turns;
        }
        if self.keep.value_bytes > 0 && trace.kept_bytes + size(array) <= self.keep.value_bytes {
            trace.kept_bytes += size(array);
            record.value = Some(array.clone());
        }
        match trace.records.get_mut(position) {
            Some(earlier) => *earlier = record,
            None => trace.records.push(record),
        }
    }
}

impl Observer for Recorder<'_> {
    fn observe(&mut self, computed: &Computed<'_>) -> Result<()> {
        *self.trace.times.entry(computed.instance).or_default() += computed.time;
        for (port, array) in computed.outputs {
            let tensor = InstanceOutput { instance: computed.instance, port: *port };
            let record = self.measure(tensor, array, computed.is_given)?;
            let (nan, inf) = record.stats.as_ref().map_or((0, 0), |stats| (stats.nan, stats.inf));
            if nan + inf > 0 && self.trace.first_nonfinite.is_none() {
                self.trace.first_nonfinite = Some(Nonfinite::find(self.model, computed, tensor, array, [nan, inf])?);
            }
            if nan > 0 && self.trace.first_nan.is_none() {
                self.trace.first_nan = Some(Nonfinite::find(self.model, computed, tensor, array, [nan, inf])?);
            }
            self.add(record, array);
        }
        Ok(())
    }

    fn wants_inputs(&self) -> bool {
        self.trace.first_nan.is_none()
    }
}
