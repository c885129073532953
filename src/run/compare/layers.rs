//! Which layer of the second model stands for each of the first.
//!
//! A converter renames layers, reorders branches and fuses neighbours, so three rules are tried in turn:
//!
//! 1. The same name, kind and shape.
//! 2. The same shape and nearly the same values, the closest first. This needs no names, and of a convolution and the
//!    activation after it, it picks the one that a fused layer really ends with.
//! 3. The same shape and kind, just after two layers that are paired. This finds a layer that is badly broken, and
//!    those after it, whose values are no longer alike.
//!
//! A converter also folds batch normalisation into the layer before it, and at most a bias is left. So where two layers
//! are not followed by the same, rules 1 and 3 pair the results of what follows.

use std::collections::{BTreeMap, VecDeque};

use hashbrown::HashMap;

use super::gap::Sketch;
use crate::analysis::layers::Layer;

/// Values that are further apart than this say nothing.
const MOST_UNLIKE: f64 = 0.05;
/// Among the layers of one shape, a counterpart is sought this far from the same place, which keeps the cost linear.
const WINDOW: usize = 48;
/// How many layers are looked at after a pair.
const MAX_FOLLOWERS: usize = 32;

/// One model's layers, with a sketch of each that has a value.
pub struct Side<'a> {
    pub layers: &'a [Layer],
    pub sketches: Vec<Option<Sketch>>,
}

/// For each layer of each side, the position of its counterpart.
pub struct Partners(pub [Vec<Option<usize>>; 2]);

impl Partners {
    pub fn find(sides: &[Side<'_>; 2], known: impl IntoIterator<Item = [usize; 2]>) -> Self {
        let mut partners = Self(sides.each_ref().map(|side| vec![None; side.layers.len()]));
        known.into_iter().for_each(|pair| partners.join(sides, pair));
        let norms = Norms::of(sides);
        partners.by_name(sides, &norms);
        partners.by_values(sides, &norms);
        partners.by_place(sides, &norms);
        partners
    }

    fn can_join(&self, sides: &[Side<'_>; 2], pair: [usize; 2]) -> bool {
        let dims = [0, 1].map(|side| sides[side].sketches[pair[side]].as_ref().map(|sketch| &sketch.dims));
        dims[0].is_some() && dims[0] == dims[1] && self.0[0][pair[0]].is_none() && self.0[1][pair[1]].is_none()
    }

    fn join(&mut self, sides: &[Side<'_>; 2], pair: [usize; 2]) {
        if self.can_join(sides, pair) {
            (self.0[0][pair[0]], self.0[1][pair[1]]) = (Some(pair[1]), Some(pair[0]));
        }
    }

    fn by_name(&mut self, sides: &[Side<'_>; 2], norms: &Norms<'_>) {
        let ours: HashMap<_, _> = sides[0].layers.iter().map(|layer| (&layer.name, &layer.kind)).zip(0..).collect();
        for (other, layer) in sides[1].layers.iter().enumerate() {
            ours.get(&(&layer.name, &layer.kind))
                .into_iter()
                .for_each(|&one| self.join(sides, norms.results([one, other])));
        }
    }

    fn by_values(&mut self, sides: &[Side<'_>; 2], norms: &Norms<'_>) {
        let mut groups = BTreeMap::<&[usize], [Vec<(usize, &Sketch)>; 2]>::new();
        for (which, side) in sides.iter().enumerate() {
            for (at, sketch) in side.sketches.iter().enumerate().filter(|(at, _)| self.0[which][*at].is_none()) {
                if let Some(sketch) = sketch.as_ref().filter(|sketch| !sketch.is_constant()) {
                    groups.entry(&sketch.dims).or_default()[which].push((at, sketch));
                }
            }
        }
        let mut candidates = Vec::new();
        for [ours, theirs] in groups.values() {
            for (rank, &(other, sketch)) in theirs.iter().enumerate() {
                let near = ours.iter().skip((rank * ours.len() / theirs.len()).saturating_sub(WINDOW)).take(2 * WINDOW);
                let measured = near.map(|&(one, ours)| (ours.unlikeness(sketch), [one, other]));
                candidates
                    .extend(measured.filter(|candidate| candidate.0 < MOST_UNLIKE && !norms.is_rescaled(candidate.1)));
            }
        }
        candidates.sort_by(|one, other| one.0.total_cmp(&other.0));
        candidates.into_iter().for_each(|(_, pair)| self.join(sides, pair));
    }

    fn by_place(&mut self, sides: &[Side<'_>; 2], norms: &Norms<'_>) {
        let mut followers = vec![Vec::new(); sides[0].layers.len()];
        for (at, layer) in sides[0].layers.iter().enumerate() {
            layer.inputs.iter().for_each(|input| followers[input.index()].push(at));
        }
        // For each of their layers, our counterpart of the nearest paired layer at or before it.
        let mut anchors: Vec<Option<usize>> = Vec::new();
        for (other, layer) in sides[1].layers.iter().enumerate() {
            let anchor = layer.inputs.iter().filter_map(|input| *anchors.get(input.index())?).max();
            let mut pending = VecDeque::from_iter(anchor.into_iter().flat_map(|anchor| &followers[anchor]).copied());
            for _ in 0..MAX_FOLLOWERS {
                let Some(one) = pending.pop_front().filter(|_| self.0[1][other].is_none()) else { break };
                if last_word(&sides[0].layers[one]) == last_word(layer) {
                    self.join(sides, norms.results([one, other]));
                }
                pending.extend(followers[one].iter().filter(|_| self.0[0][one].is_none()));
            }
            anchors.push(self.0[1][other].or(anchor));
        }
    }
}

/// For each layer of each side, the position and the kind of a batch normalisation or a bias that follows it by itself.
struct Norms<'a>([HashMap<usize, (usize, &'a str)>; 2]);

impl<'a> Norms<'a> {
    fn of(sides: &[Side<'a>; 2]) -> Self {
        Self(sides.each_ref().map(|side| {
            let norms = side.layers.iter().enumerate().filter(|(_, layer)| matches!(&*layer.kind, "BN" | "Bias"));
            norms.filter_map(|(at, norm)| Some((norm.inputs.first()?.index(), (at, norm.kind.as_str())))).collect()
        }))
    }

    /// Whether one is followed by batch normalisation and the other by the bias that is left of it. They then differ by
    /// its scale, however alike they look.
    fn is_rescaled(&self, [one, other]: [usize; 2]) -> bool {
        self.0[0].get(&one).zip(self.0[1].get(&other)).is_some_and(|(ours, theirs)| ours.1 != theirs.1)
    }

    /// The layers that hold the same values, given two that do the same work.
    fn results(&self, pair: [usize; 2]) -> [usize; 2] {
        match [0, 1].map(|side| self.0[side].get(&pair[side])) {
            [Some(ours), Some(theirs)] if ours.1 == theirs.1 => pair,
            norms => [0, 1].map(|side| norms[side].map_or(pair[side], |norm| norm.0)),
        }
    }
}

/// What a layer ends with: `ReLU` for `Conv 3×3 · BN · ReLU`, and `Conv` for `Conv 3×3`. A converter folds batch
/// normalisation into the weights before it.
fn last_word(layer: &Layer) -> &str {
    layer.kind.rsplit(" · ").find(|part| *part != "BN").and_then(|part| part.split(' ').next()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::layers::Network;
    use crate::run::Array;
    use crate::testing;

    #[test]
    fn a_folded_convolution_is_paired_with_the_batch_norm_after_its_namesake() {
        let layers_of = |form| Network::of(&testing::open(&format!("tests/fixtures/layers/{form}"))).layers;
        let (keras, mut folded) = (layers_of("keras3"), layers_of("small.tflite.gz"));
        assert_eq!([&keras[1].name, &keras[2].name, &folded[1].name], ["stem_conv", "stem_bn", "stem_conv"]);
        folded[1].kind = keras[1].kind.clone();
        let sketch = |_: &Layer| Sketch::of(&Array::new(&[2], vec![0f32; 2]).unwrap()).ok();
        let sides = [&keras, &folded].map(|layers| Side { layers, sketches: layers.iter().map(sketch).collect() });
        assert_eq!(Partners::find(&sides, []).0[1][1], Some(2));
    }

    #[test]
    fn a_convolution_that_took_in_a_scale_is_not_paired_with_the_plain_one() {
        let layers = || Network::of(&testing::open("tests/fixtures/layers/keras3")).layers;
        let (plain, mut folded) = (layers(), layers());
        folded[2].kind = "Bias".into();
        // Each layer has a shape of its own, and the same values in both models.
        let sketch = |at: usize| {
            let values = Vec::from_iter((0..at + 2).map(|value| value as f32));
            Sketch::of(&Array::new(&[at + 2], values).unwrap()).ok()
        };
        let sides = [&plain, &folded].map(|layers| Side { layers, sketches: (0..layers.len()).map(sketch).collect() });
        assert_eq!(Partners::find(&sides, []).0[1][..4], [Some(0), None, Some(2), Some(3)]);
    }
}
