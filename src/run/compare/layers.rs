//! Which layer of the second model stands for each of the first.
//!
//! A converter folds batch normalisation into the weights before it, and at most a bias is left. Only the result of
//! both is then the same in the two models, so such layers first become one group. Any other layer is a group by itself.
//!
//! It also renames layers, reorders branches and fuses neighbours, so three rules pair the groups in turn:
//!
//! 1. The same name, kind and shape.
//! 2. The same shape and nearly the same values, the closest first. This needs no names, and of a convolution and the
//!    activation after it, it picks the one that a fused layer really ends with.
//! 3. The same shape and kind, just after two groups that are paired. This finds a layer that is badly broken, and
//!    those after it, whose values are no longer alike.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::gap::Sketch;
use crate::analysis::layers::Layer;
use crate::sorting::order_by;

/// Values that are further apart than this say nothing.
const MOST_UNLIKE: f64 = 0.05;
/// Among the groups of one shape, a counterpart is sought this far from the same place, which keeps the cost linear.
const WINDOW: usize = 48;
/// How many groups are looked at after a pair.
const MAX_FOLLOWERS: usize = 32;

/// One model's layers, with a sketch of each that has a value.
pub struct Side<'a> {
    pub layers: &'a [Layer],
    pub sketches: Vec<Option<Sketch>>,
}

/// For each layer of the second side, the position of its counterpart. The layers of each `known` pair give outputs.
pub fn partners(sides: &[Side<'_>; 2], known: &[[usize; 2]]) -> Vec<Option<usize>> {
    let groups = sides.each_ref().map(Side::groups);
    let mut pairing = Pairing { partners: groups.each_ref().map(|groups| vec![None; groups.len()]), groups };
    for pair in known {
        let ending = |side: usize| pairing.groups[side].iter().position(|it| it.members.last() == Some(&pair[side]));
        if let (Some(one), Some(other)) = (ending(0), ending(1)) {
            pairing.join([one, other]);
        }
    }
    pairing.by_name();
    pairing.by_values();
    pairing.by_place();
    let mut partners = vec![None; sides[1].layers.len()];
    for (theirs, partner) in pairing.groups[1].iter().zip(&pairing.partners[1]) {
        let Some(one) = *partner else { continue };
        for [one, other] in counterparts(sides, [&pairing.groups[0][one].members, &theirs.members]) {
            partners[other] = Some(one);
        }
    }
    partners
}

/// The layers of two paired groups that hold the same values.
fn counterparts(sides: &[Side<'_>; 2], [ours, theirs]: [&[usize]; 2]) -> Vec<[usize; 2]> {
    let sketches = |[one, other]: [usize; 2]| {
        sides[0].sketches[one].as_ref().zip(sides[1].sketches[other].as_ref()).filter(|it| it.0.dims == it.1.dims)
    };
    let is_alike = |at: usize| sides[0].layers[ours[at]].kind == sides[1].layers[theirs[at]].kind;
    if ours.len() == theirs.len() && (1..ours.len()).all(is_alike) {
        return (0..ours.len()).map(|at| [ours[at], theirs[at]]).filter(|&pair| sketches(pair).is_some()).collect();
    }
    let mut best = [ours[ours.len() - 1], theirs[theirs.len() - 1]];
    // A layer by itself may not have taken anything in: what follows it may be part of the next layer.
    if ours.len().min(theirs.len()) == 1 {
        let distance = |pair| sketches(pair).map_or(f64::INFINITY, |(one, other)| one.unlikeness(other));
        if distance([ours[0], theirs[0]]) < distance(best).min(MOST_UNLIKE) {
            best = [ours[0], theirs[0]];
        }
    }
    vec![best]
}

struct Group<'a> {
    first: &'a Layer,
    /// The positions of its layers, in order.
    members: Vec<usize>,
    /// The groups whose results it takes.
    inputs: Vec<usize>,
    /// Of its last layer.
    sketch: Option<&'a Sketch>,
}

impl Side<'_> {
    fn groups(&self) -> Vec<Group<'_>> {
        let mut users = vec![0; self.layers.len()];
        self.layers.iter().flat_map(|layer| &layer.inputs).for_each(|input| users[input.index()] += 1);
        let (mut groups, mut group_of) = (Vec::<Group<'_>>::new(), Vec::new());
        for (at, (layer, sketch)) in self.layers.iter().zip(&self.sketches).enumerate() {
            let inputs: Vec<usize> = layer.inputs.iter().filter_map(|it| group_of.get(it.index()).copied()).collect();
            let is_only_user = |input: usize| users[input] == 1 && !self.layers[input].is_output;
            let can_join = sketch.is_some() && layer.inputs.iter().all(|input| is_only_user(input.index()));
            match inputs[..] {
                [before] if can_join && groups[before].first.could_take_in(layer) => {
                    groups[before].members.push(at);
                    groups[before].sketch = sketch.as_ref();
                    group_of.push(before);
                }
                _ => {
                    group_of.push(groups.len());
                    groups.push(Group { first: layer, members: vec![at], inputs, sketch: sketch.as_ref() });
                }
            }
        }
        groups
    }
}

struct Pairing<'a> {
    groups: [Vec<Group<'a>>; 2],
    /// For each group of each side, the position of its counterpart.
    partners: [Vec<Option<usize>>; 2],
}

impl Pairing<'_> {
    /// It does nothing unless both are free and have one shape.
    fn join(&mut self, [one, other]: [usize; 2]) {
        let sketches = self.groups[0][one].sketch.zip(self.groups[1][other].sketch);
        let are_free = self.partners[0][one].is_none() && self.partners[1][other].is_none();
        if are_free && sketches.is_some_and(|(ours, theirs)| ours.dims == theirs.dims) {
            (self.partners[0][one], self.partners[1][other]) = (Some(other), Some(one));
        }
    }

    fn by_name(&mut self) {
        let ours: HashMap<_, _> = self.groups[0].iter().map(|it| (&it.first.name, &it.first.kind)).zip(0..).collect();
        for other in 0..self.groups[1].len() {
            let layer = self.groups[1][other].first;
            if let Some(&one) = ours.get(&(&layer.name, &layer.kind)) {
                self.join([one, other]);
            }
        }
    }

    fn by_values(&mut self) {
        let mut by_shape = HashMap::<&[usize], [Vec<(usize, &Sketch)>; 2]>::new();
        for (side, groups) in self.groups.iter().enumerate() {
            for (at, group) in groups.iter().enumerate().filter(|(at, _)| self.partners[side][*at].is_none()) {
                if let Some(sketch) = group.sketch.filter(|sketch| !sketch.is_constant()) {
                    by_shape.entry(&sketch.dims).or_default()[side].push((at, sketch));
                }
            }
        }
        // Shapes do not compete, so the order in which they come makes no difference.
        let mut candidates = Vec::new();
        for [ours, theirs] in by_shape.values() {
            for (rank, &(other, sketch)) in theirs.iter().enumerate() {
                let near = ours.iter().skip((rank * ours.len() / theirs.len()).saturating_sub(WINDOW)).take(2 * WINDOW);
                let measured = near.map(|&(one, ours)| (ours.unlikeness(sketch), [one, other]));
                candidates.extend(measured.filter(|candidate| candidate.0 < MOST_UNLIKE));
            }
        }
        for at in order_by(candidates.len(), &|one, other| candidates[one].0.total_cmp(&candidates[other].0)) {
            self.join(candidates[at].1);
        }
    }

    fn by_place(&mut self) {
        let mut followers = vec![Vec::new(); self.groups[0].len()];
        for (at, group) in self.groups[0].iter().enumerate() {
            group.inputs.iter().for_each(|&input| followers[input].push(at));
        }
        // For each of their groups, our counterpart of the nearest paired group at or before it.
        let mut anchors: Vec<Option<usize>> = Vec::new();
        for other in 0..self.groups[1].len() {
            let Group { first, ref inputs, .. } = self.groups[1][other];
            let anchor = inputs.iter().filter_map(|&input| anchors[input]).max();
            let mut pending = VecDeque::from_iter(anchor.into_iter().flat_map(|anchor| &followers[anchor]).copied());
            for _ in 0..MAX_FOLLOWERS {
                let Some(one) = pending.pop_front().filter(|_| self.partners[1][other].is_none()) else { break };
                if self.groups[0][one].first.main_words().last() == first.main_words().last() {
                    self.join([one, other]);
                }
                pending.extend(followers[one].iter().filter(|_| self.partners[0][one].is_none()));
            }
            anchors.push(self.partners[1][other].or(anchor));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::layers::Network;
    use crate::run::Array;
    use crate::testing;

    /// The partners of an input, a convolution and the layer after it, which on our side is a batch norm. Each layer's
    /// values are the same numbers times its factor.
    fn partners_with(their_third: &str, factors: [[f32; 3]; 2]) -> Vec<Option<usize>> {
        let layers = || Network::of(&testing::open("tests/fixtures/layers/keras3")).layers;
        let (ours, mut theirs) = (layers(), layers());
        assert_eq!([&ours[1].name, &ours[2].kind], ["stem_conv", "BN"]);
        (theirs[2].kind, theirs[2].is_arithmetic) = (their_third.into(), their_third == "Add");
        theirs.iter_mut().for_each(|layer| layer.name.insert_str(0, "model/"));
        let sketch = |factor: f32| Sketch::of(&Array::vector(vec![-factor, 0.0, factor]).unwrap()).ok();
        let sides = [(&ours, factors[0]), (&theirs, factors[1])]
            .map(|(layers, factors)| Side { layers: &layers[..3], sketches: factors.map(sketch).into() });
        partners(&sides, &[])
    }

    #[test]
    fn only_the_result_of_a_folded_batch_norm_is_paired() {
        // With a bias of zeros, their convolution is as close to our batch norm as their bias is.
        assert_eq!(partners_with("Bias", [[9.0, 1.0, 3.0], [9.0, 3.0, 3.0]]), [Some(0), None, Some(2)]);
        // A scale near 1 leaves the two convolutions alike, but not the same.
        assert_eq!(partners_with("Bias", [[9.0, 1.0, 1.1], [9.0, 1.1, 1.1]]), [Some(0), None, Some(2)]);
        // Keras has a layer for adding a constant, which is a bias in any other format.
        assert_eq!(partners_with("Add", [[9.0, 1.0, 3.0], [9.0, 3.0, 3.0]]), [Some(0), None, Some(2)]);
        assert_eq!(partners_with("ReLU", [[9.0, 1.0, 3.0], [9.0, 3.0, 0.1]]), [Some(0), Some(2), None]);
    }

    #[test]
    fn a_convolution_that_took_nothing_in_is_paired_with_its_like() {
        assert_eq!(partners_with("BN", [[9.0, 1.0, 3.0], [9.0, -1.0, -3.0]]), [Some(0), Some(1), Some(2)]);
        assert_eq!(partners_with("BN · ReLU", [[9.0, 1.0, 3.0], [9.0, 1.0, 0.1]]), [Some(0), Some(1), None]);
    }
}
