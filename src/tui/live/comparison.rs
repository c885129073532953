//! With `--diff`, how the other model's run differs from that of the model that is open.

use hashbrown::HashMap;

use crate::analysis::layers::LayerId;
use crate::model::InstanceOutput;
use crate::progress::Progress;
use crate::run::compare::{Gap, LayerPair, Ran, Report, decibels};
use crate::tensor::{Statistics, brief};

pub struct Comparison {
    pub agrees: bool,
    /// For each output its name, how far apart it is, and whether that counts as agreement.
    pub outputs: Vec<(String, String, bool)>,
    /// Worst first.
    pub pairs: Vec<Pair>,
    /// How many layers of each model were computed.
    pub layer_counts: [usize; 2],
    jump: Option<InstanceOutput>,
    positions: HashMap<InstanceOutput, usize>,
}

/// A layer of the open model, and its counterpart.
pub struct Pair {
    pub layer: LayerId,
    pub tensor: InstanceOutput,
    pub names: [String; 2],
    pub their_kind: String,
    /// In real units.
    pub their_stats: Option<Statistics>,
    pub gap: Gap,
    pub sqnr_db_before: f64,
}

impl Comparison {
    pub fn new(runs: &[Ran<'_>; 2], report: &Report) -> Self {
        let pairs: Vec<_> = report.worst_first().into_iter().map(|pair| Pair::new(pair, runs)).collect();
        let paired = report.outputs.iter().map(|pair| {
            let distance = match pair.gap {
                None => format!("{} against {}", pair.arrays[0], pair.arrays[1]),
                Some(gap) if gap.max_abs == 0.0 => "equal".to_owned(),
                Some(gap) => {
                    let side = if pair.agrees(None) { "within" } else { "over" };
                    let [most, tolerance] = [gap.max_abs, pair.tolerance(None)].map(brief);
                    format!("{}, off by up to {most}, {side} the tolerance of {tolerance}", decibels(gap.sqnr_db))
                }
            };
            (pair.ports[0].label().to_owned(), distance, pair.agrees(None))
        });
        let is_harmless = report.unpaired_outputs.iter().any(Vec::is_empty);
        let unpaired = ["A", "B"].into_iter().zip(&report.unpaired_outputs).flat_map(|(side, ports)| {
            ports.iter().map(move |port| (port.label().to_owned(), format!("only in {side}"), is_harmless))
        });
        Self {
            agrees: report.agrees(None),
            outputs: paired.chain(unpaired).collect(),
            layer_counts: report.layer_counts,
            jump: report.first_jump().map(|pair| runs[0].layers()[pair.layers[0]].output),
            positions: pairs.iter().map(|pair| pair.tensor).zip(0..).collect(),
            pairs,
        }
    }

    /// If the tensor is the result of a layer that has a counterpart.
    pub fn pair(&self, tensor: InstanceOutput) -> Option<&Pair> {
        self.positions.get(&tensor).map(|&position| &self.pairs[position])
    }

    /// Where the error first jumps.
    pub fn jump(&self) -> Option<&Pair> {
        self.pair(self.jump?)
    }

    pub fn verdict(&self) -> &'static str {
        if self.agrees { "The outputs agree." } else { "The outputs differ." }
    }
}

impl Pair {
    fn new(pair: &LayerPair, runs: &[Ran<'_>; 2]) -> Self {
        let [ours, theirs] = [0, 1].map(|side| &runs[side].layers()[pair.layers[side]]);
        let their_values = runs[1].result_of(theirs).and_then(|array| array.values().ok());
        Self {
            layer: pair.layers[0],
            tensor: ours.output,
            names: [ours, theirs].map(|layer| layer.name.clone()),
            their_kind: theirs.kind.clone(),
            their_stats: their_values.and_then(|values| values.statistics(&Progress::default()).ok()?),
            gap: pair.gap,
            sqnr_db_before: pair.sqnr_db_before,
        }
    }

    /// `from 38.1 dB to 4.0 dB`
    pub fn fall(&self) -> String {
        let before = if self.sqnr_db_before.is_finite() { decibels(self.sqnr_db_before) } else { "no error".into() };
        format!("from {before} to {}", decibels(self.gap.sqnr_db))
    }
}
