//! Running a model for a comparison, and what comparing two such runs finds.

use hashbrown::HashMap;

use super::gap::{Gap, Sketch};
use super::layers::{Side, partners};
use super::outputs::{self, OutputPair};
use crate::analysis::layers::{Layer, LayerId};
use crate::error::Result;
use crate::model::InstanceOutput;
use crate::progress::Progress;
use crate::run::array::Array;
use crate::run::execute::{Computed, Limits, Observer, Options};
use crate::run::job::{Job, Port, output_of};
use crate::run::plan::Plan;
use crate::run::real::in_real_units;
use crate::sorting::order_by;

/// Above this, a difference is the rounding of floats.
const ROUNDING_DB: f64 = 80.0;
/// A jump is a loss of this much in one layer: the error more than triples.
const JUMP_DB: f64 = 10.0;
/// A jump that leaves the error this far below the worst does not explain it.
const RELEVANT_DB: f64 = 20.0;

/// One model's run, with the result of each layer.
pub struct Ran<'a> {
    pub job: &'a Job<'a>,
    /// In real units.
    outputs: Vec<(Port, Array)>,
    results: Results,
}

/// As stored, for the tensors that are keys.
struct Results(HashMap<InstanceOutput, Option<Array>>);

pub struct LayerPair {
    pub layers: [LayerId; 2],
    pub gap: Gap,
    /// The lowest SQNR among the nearest paired layers before it. It is infinite if there are none.
    pub sqnr_db_before: f64,
}

pub struct Report {
    pub outputs: Vec<OutputPair>,
    pub unpaired_outputs: [Vec<Port>; 2],
    /// In the second model's order of execution.
    pub layers: Vec<LayerPair>,
    /// How many layers of each model were computed.
    pub layer_counts: [usize; 2],
}

impl Observer for Results {
    fn observe(&mut self, computed: &Computed<'_>) -> Result<()> {
        for (port, array) in computed.outputs {
            if let Some(slot) = self.0.get_mut(&InstanceOutput { instance: computed.instance, port: *port }) {
                *slot = Some(array.clone());
            }
        }
        Ok(())
    }
}

impl<'a> Ran<'a> {
    /// The layers' results count against the limit on memory.
    pub fn new(job: &'a Job<'a>, plan: &Plan<'_>, limits: Limits, progress: &Progress) -> Result<Self> {
        let mut results = Results(job.analysis.layers().layers.iter().map(|layer| (layer.output, None)).collect());
        let options = Options { limits, keep_going: false, progress: Some(progress), observer: Some(&mut results) };
        let outcome = plan.run(&job.arrays(), options)?;
        let real = |(port, array): (&Port, Result<Array>)| {
            Ok((port.clone(), in_real_units(&array?, output_of(job.model(), port.tensor).quantization())?))
        };
        let outputs = job.outputs.iter().zip(outcome.fetched).map(real).collect::<Result<_>>()?;
        Ok(Self { job, outputs, results })
    }

    pub fn layers(&self) -> &'a [Layer] {
        &self.job.analysis.layers().layers
    }

    /// In real units. `None` if the run did not compute it.
    pub fn result_of(&self, layer: &Layer) -> Option<Array> {
        let stored = self.results.0.get(&layer.output)?.as_ref()?;
        in_real_units(stored, output_of(self.job.model(), layer.output).quantization()).ok()
    }

    fn side(&self) -> Side<'a> {
        let sketches = self.layers().iter().map(|layer| Sketch::of(&self.result_of(layer)?).ok());
        Side { layers: self.layers(), sketches: sketches.collect() }
    }

    fn layer_giving(&self, port: &Port) -> Option<usize> {
        self.layers().iter().position(|layer| layer.output == port.tensor)
    }
}

impl Report {
    pub fn new(runs: &[Ran<'_>; 2]) -> Result<Self> {
        // The ports of a call are in another order after a conversion.
        let names_carry_over = runs.iter().all(|run| run.job.signature.is_none());
        let (outputs, unpaired_outputs) = outputs::pair([&runs[0].outputs, &runs[1].outputs], names_carry_over)?;
        let sides = runs.each_ref().map(Ran::side);
        let giving =
            |pair: &OutputPair| Some([runs[0].layer_giving(&pair.ports[0])?, runs[1].layer_giving(&pair.ports[1])?]);
        let partners = partners(&sides, &outputs.iter().filter_map(giving).collect::<Vec<_>>());

        // For each of the second model's layers, its own SQNR, or else that of the pairs before it.
        let (mut levels, mut layers) = (Vec::<f64>::new(), Vec::new());
        for (other, (layer, partner)) in sides[1].layers.iter().zip(partners).enumerate() {
            let before = layer.inputs.iter().filter_map(|input| levels.get(input.index()).copied());
            let sqnr_db_before = before.fold(f64::INFINITY, f64::min);
            let results = partner
                .and_then(|one| Some((one, runs[0].result_of(&sides[0].layers[one])?, runs[1].result_of(layer)?)));
            let Some((one, ours, theirs)) = results else {
                levels.push(sqnr_db_before);
                continue;
            };
            let gap = Gap::between(&ours, &theirs)?;
            levels.push(gap.sqnr_db);
            layers.push(LayerPair { layers: [one, other].map(LayerId::new), gap, sqnr_db_before });
        }
        let layer_counts = sides.map(|side| side.sketches.iter().flatten().count());
        Ok(Self { outputs, unpaired_outputs, layers, layer_counts })
    }

    /// Outputs that only one model has do not count, unless the other has some left over too.
    pub fn agrees(&self, tolerance: Option<f64>) -> bool {
        self.outputs.iter().all(|pair| pair.agrees(tolerance)) && self.unpaired_outputs.iter().any(Vec::is_empty)
    }

    pub fn worst_first(&self) -> Vec<&LayerPair> {
        let level = |at: usize| self.layers[at].gap.sqnr_db;
        let order = order_by(self.layers.len(), &|one, other| level(one).total_cmp(&level(other)));
        order.into_iter().map(|at| &self.layers[at]).collect()
    }

    /// The first layer at which the error jumps to near the worst that it gets. Quantising an input is a jump from
    /// nothing to some 50 dB, but it is not the one to look at if a later layer falls to 5 dB.
    pub fn first_jump(&self) -> Option<&LayerPair> {
        let worst = self.layers.iter().map(|pair| pair.gap.sqnr_db).fold(f64::INFINITY, f64::min);
        self.layers.iter().find(|pair| {
            let level = pair.gap.sqnr_db;
            level < ROUNDING_DB && level <= worst.max(0.0) + RELEVANT_DB && pair.sqnr_db_before - level >= JUMP_DB
        })
    }
}
