//! Pairing two models' outputs, and judging whether they agree.

use super::gap::{Gap, Sketch};
use crate::error::Result;
use crate::run::array::Array;
use crate::run::job::Port;
use crate::sorting::order_by;
use crate::tensor::Number;

/// The default tolerance, as a share of an output's largest value. Summing floats in another order stays within it.
const RELATIVE_TOLERANCE: f64 = 1e-4;

pub struct OutputPair {
    pub ports: [Port; 2],
    /// In real units.
    pub arrays: [Array; 2],
    /// `None` if the shapes differ.
    pub gap: Option<Gap>,
}

impl OutputPair {
    /// The largest absolute difference that counts as agreement.
    pub fn tolerance(&self, chosen: Option<f64>) -> f64 {
        let is_inexact = matches!(self.arrays[0].dtype().number(), Number::Float | Number::Complex);
        chosen.unwrap_or(self.gap.filter(|_| is_inexact).map_or(0.0, |gap| RELATIVE_TOLERANCE * gap.magnitude))
    }

    pub fn agrees(&self, tolerance: Option<f64>) -> bool {
        self.gap.is_some_and(|gap| gap.max_abs <= self.tolerance(tolerance))
    }
}

/// By key, then by name where names mean the same on both sides, then by shape with the closest values first, and last
/// the only two that are left. Also returns each side's outputs that have no counterpart.
pub fn pair(sides: [&[(Port, Array)]; 2], names_carry_over: bool) -> Result<(Vec<OutputPair>, [Vec<Port>; 2])> {
    let [ours, theirs] = sides.map(|side| side.iter().map(|output| Sketch::of(&output.1)).collect::<Result<Vec<_>>>());
    let (ours, theirs, mut candidates) = (ours?, theirs?, Vec::new());
    for (one, (our_port, _)) in sides[0].iter().enumerate() {
        for (other, (their_port, _)) in sides[1].iter().enumerate() {
            if our_port.key.is_some() && our_port.key == their_port.key {
                candidates.push((-2.0, one, other));
            } else if our_port.label() == their_port.label() && names_carry_over {
                candidates.push((-1.0, one, other));
            } else if ours[one].dims == theirs[other].dims {
                candidates.push((ours[one].unlikeness(&theirs[other]), one, other));
            }
        }
    }
    let (mut free, mut partners) = (sides.map(|side| vec![true; side.len()]), vec![None; ours.len()]);
    for at in order_by(candidates.len(), &|one, other| f64::total_cmp(&candidates[one].0, &candidates[other].0)) {
        let (_, one, other) = candidates[at];
        if free[0][one] && free[1][other] {
            (free[0][one], free[1][other], partners[one]) = (false, false, Some(other));
        }
    }
    let mut left = free.map(|free| (0..free.len()).filter(|&at| free[at]).collect::<Vec<_>>());
    if left.iter().all(|left| left.len() == 1) {
        partners[left[0].remove(0)] = left[1].pop();
    }
    let chosen = partners.into_iter().enumerate().filter_map(|(one, other)| Some([one, other?]));
    let measure = |positions: [usize; 2]| {
        let arrays = [0, 1].map(|side| sides[side][positions[side]].1.clone());
        let have_one_shape = ours[positions[0]].dims == theirs[positions[1]].dims;
        let gap = have_one_shape.then(|| Gap::between(&arrays[0], &arrays[1])).transpose()?;
        Ok(OutputPair { ports: [0, 1].map(|side| sides[side][positions[side]].0.clone()), arrays, gap })
    };
    let unpaired = [0, 1].map(|side| left[side].iter().map(|&at| sides[side][at].0.clone()).collect());
    Ok((chosen.map(measure).collect::<Result<_>>()?, unpaired))
}
