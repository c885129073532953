//! Decoding the output of a model that was trained with connectionist temporal classification (CTC).
//!
//! Such a model scores every label and a blank at each step. A path through the steps spells a sequence once its
//! repeats are merged and its blanks are dropped.

use hashbrown::HashMap;

use super::ragged::{Ragged, splits_of};
use super::reduce::log_softmax;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;

const NEVER: f64 = f64::NEG_INFINITY;

/// The labels of a sequence, and its score.
type Decoded = (Vec<usize>, f64);

/// For each sequence of a `[steps, batch, classes]` array, its rows of scores.
fn sequences<'a>(scores: &'a [f64], dims: [usize; 3], lengths: &[usize]) -> Result<Vec<Vec<&'a [f64]>>> {
    let [steps, batch, classes] = dims;
    if lengths.len() != batch || classes == 0 || lengths.iter().any(|&length| length > steps) {
        return Err(Error::new(format!("the lengths of the sequences do not suit scores of shape {dims:?}")));
    }
    let rows =
        |(item, &length): (usize, &usize)| scores.chunks(classes).skip(item).step_by(batch).take(length).collect();
    Ok(lengths.iter().enumerate().map(rows).collect())
}

fn as_ragged(decoded: &[&Decoded]) -> Result<Ragged> {
    let labels = decoded.iter().flat_map(|it| &it.0).map(|&label| label as i64).collect();
    Ragged::new(Array::vector(labels)?, splits_of(decoded.iter().map(|it| it.0.len())))
}

/// The best label at each step, and the negated sum of their scores.
pub fn greedy(logits: &Array, lengths: &[usize], blank: i64, merges_repeats: bool) -> Result<(Ragged, Array)> {
    let (scores, dims) = (logits.to::<f64>()?, logits.dims_of_rank()?);
    let blank = if blank < 0 { blank + dims[2] as i64 } else { blank };
    let decode = |rows: Vec<&[f64]>| {
        let best =
            |row: &&[f64]| (0..row.len()).fold(0, |best, label| if row[label] > row[best] { label } else { best });
        let mut path: Vec<_> = rows.iter().map(best).collect();
        let total: f64 = rows.iter().zip(&path).map(|(row, &label)| row[label]).sum();
        path.dedup_by(|a, b| merges_repeats && a == b);
        path.retain(|&label| label as i64 != blank);
        (path, -total)
    };
    let decoded: Vec<Decoded> = sequences(&scores, dims, lengths)?.into_iter().map(decode).collect();
    let totals = Array::new(&[dims[1], 1], decoded.iter().map(|it| it.1).collect())?.cast(logits.dtype())?;
    Ok((as_ragged(&decoded.iter().collect::<Vec<_>>())?, totals))
}

/// The `count` likeliest sequences that a beam of this width finds, and their log probabilities. The last class is the
/// blank.
pub fn beam_search(
    logits: Array,
    lengths: &[usize],
    width: usize,
    count: usize,
    merges_repeats: bool,
) -> Result<(Vec<Ragged>, Array)> {
    let (dtype, dims) = (logits.dtype(), logits.dims_of_rank()?);
    let (normalised, mut decoded) = (log_softmax(logits)?, Vec::new());
    for rows in sequences(&normalised.to::<f64>()?, dims, lengths)? {
        let mut beam = Beam::new(width.max(1));
        rows.into_iter().try_for_each(|row| beam.step(row))?;
        let best =
            beam.leaves.get(..count).ok_or_else(|| Error::new(format!("the beam holds fewer than {count} paths")))?;
        decoded.extend(best.iter().map(|&leaf| beam.spell(leaf, merges_repeats)));
    }
    memory::require_room(count, memory::ARRAY_BYTES)?;
    let paths = (0..count).map(|rank| as_ragged(&decoded.iter().skip(rank).step_by(count).collect::<Vec<_>>()));
    Ok((
        paths.collect::<Result<_>>()?,
        Array::new(&[dims[1], count], decoded.iter().map(|it| it.1).collect())?.cast(dtype)?,
    ))
}

/// The log probabilities of the paths that spell a prefix: those that end in a blank, in its last label, and all.
#[derive(Clone, Copy)]
struct Odds {
    blank: f64,
    label: f64,
    total: f64,
}

const OUT_OF_BEAM: Odds = Odds { blank: NEVER, label: NEVER, total: NEVER };

struct Prefix {
    /// The shorter prefix, and the label that this one adds.
    parent: Option<(usize, usize)>,
    before: Odds,
    now: Odds,
}

struct Beam {
    width: usize,
    prefixes: Vec<Prefix>,
    children: HashMap<(usize, usize), usize>,
    /// The prefixes in the beam, the likeliest first.
    leaves: Vec<usize>,
}

impl Beam {
    fn new(width: usize) -> Self {
        let empty = Prefix { parent: None, before: OUT_OF_BEAM, now: Odds { blank: 0.0, label: NEVER, total: 0.0 } };
        Self { width, prefixes: vec![empty], children: HashMap::new(), leaves: vec![0] }
    }

    fn step(&mut self, scores: &[f64]) -> Result<()> {
        let (branches, blank) = (std::mem::take(&mut self.leaves), scores.len() - 1);
        branches.iter().for_each(|&id| self.prefixes[id].before = self.prefixes[id].now);
        for &id in &branches {
            let mut label = self.prefixes[id].now.label;
            if let Some((parent, last)) = self.prefixes[id].parent {
                let is_in_beam = self.prefixes[parent].now.total > NEVER;
                label = log_add(label, if is_in_beam { self.leading_to(parent, last) } else { NEVER }) + scores[last];
            }
            let blank = self.prefixes[id].before.total + scores[blank];
            self.admit(id, Odds { blank, label, total: log_add(blank, label) });
        }
        for &id in &branches {
            memory::require_room(self.prefixes.len(), 2 * size_of::<Prefix>())?;
            if self.has_room_for(self.prefixes[id].before.total) {
                scores[..blank].iter().enumerate().for_each(|(label, &score)| self.extend(id, label, score));
            }
        }
        Ok(())
    }

    /// A label that repeats the prefix's last one counts as new only after a blank.
    fn leading_to(&self, id: usize, label: usize) -> f64 {
        let Prefix { parent, before, .. } = self.prefixes[id];
        if parent.is_some_and(|(_, last)| last == label) { before.blank } else { before.total }
    }

    fn extend(&mut self, id: usize, label: usize, score: f64) {
        let (known, total) = (self.children.get(&(id, label)).copied(), self.leading_to(id, label) + score);
        if known.is_some_and(|child| self.prefixes[child].now.total > NEVER) {
            return;
        }
        if !self.has_room_for(total) {
            return known.into_iter().for_each(|child| self.prefixes[child].before = OUT_OF_BEAM);
        }
        let child = *self.children.entry((id, label)).or_insert_with(|| {
            self.prefixes.push(Prefix { parent: Some((id, label)), before: OUT_OF_BEAM, now: OUT_OF_BEAM });
            self.prefixes.len() - 1
        });
        self.admit(child, Odds { blank: NEVER, label: total, total });
    }

    fn has_room_for(&self, total: f64) -> bool {
        total > self.leaves.get(self.width - 1).map_or(NEVER, |&worst| self.prefixes[worst].now.total)
    }

    fn admit(&mut self, id: usize, odds: Odds) {
        self.prefixes[id].now = odds;
        let place = self.leaves.partition_point(|&other| self.prefixes[other].now.total >= odds.total);
        self.leaves.insert(place, id);
        for dropped in self.leaves.split_off(self.width.min(self.leaves.len())) {
            self.prefixes[dropped].now = OUT_OF_BEAM;
        }
    }

    fn spell(&self, leaf: usize, merges_repeats: bool) -> Decoded {
        let links = std::iter::successors(self.prefixes[leaf].parent, |&(parent, _)| self.prefixes[parent].parent);
        let mut labels: Vec<_> = links.map(|(_, label)| label).collect();
        labels.reverse();
        labels.dedup_by(|a, b| merges_repeats && a == b);
        (labels, self.prefixes[leaf].now.total)
    }
}

fn log_add(a: f64, b: f64) -> f64 {
    if a.max(b) == NEVER { NEVER } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}
