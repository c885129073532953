//! Non-maximum suppression, and the detectors' last steps that are built on it.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;
use crate::sorting::order_by;

/// Two opposite corners, each as `y, x`.
pub type Corners = [f32; 4];

#[derive(Clone, Copy)]
pub struct Suppression {
    /// The most boxes to keep.
    pub limit: usize,
    /// A box goes if it overlaps a better one by more than this.
    pub max_overlap: f32,
    /// A box must score more than this.
    pub min_score: f32,
    /// If it is positive, a smaller overlap lowers the score by a Gaussian (Soft-NMS).
    pub sigma: f32,
}

/// The best comes first, and among equals the earliest.
#[derive(Clone, Copy, PartialEq)]
struct Candidate {
    score: f32,
    index: Reverse<usize>,
    /// How many of the kept boxes have had their effect on the score.
    compared: usize,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(self.index.cmp(&other.index))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Suppression {
    /// The index and the final score of each box that is kept, the best first.
    pub fn select(&self, scores: &[f32], overlap: &dyn Fn(usize, usize) -> f32) -> Vec<(usize, f32)> {
        let worthy = scores.iter().enumerate().filter(|(_, score)| **score > self.min_score);
        let mut queue: BinaryHeap<_> =
            worthy.map(|(index, &score)| Candidate { score, index: Reverse(index), compared: 0 }).collect();
        let mut kept: Vec<(usize, f32)> = Vec::new();
        'queue: while kept.len() < self.limit
            && let Some(candidate) = queue.pop()
        {
            let mut score = candidate.score;
            for better in kept[candidate.compared..].iter().rev() {
                let overlap = overlap(candidate.index.0, better.0);
                if self.sigma > 0.0 {
                    score *= (-0.5 / self.sigma * overlap * overlap).exp();
                }
                if overlap > self.max_overlap || score <= self.min_score {
                    continue 'queue;
                }
            }
            if score == candidate.score {
                kept.push((candidate.index.0, score));
            } else if !score.is_nan() {
                queue.push(Candidate { score, compared: kept.len(), ..candidate });
            }
        }
        kept
    }

    /// For boxes as `[n, 4]` and their `n` scores: the indices, the scores, and the count of those that are kept. Padding
    /// fills the first two with zeros up to the limit.
    pub fn apply(&self, boxes: &Array, scores: &Array, pads: bool) -> Result<[Array; 3]> {
        let [count] = scores.dims_of_rank()?;
        boxes.require_dims(&[count, 4])?;
        let corners = boxes.to::<f32>()?;
        let corners: &[Corners] = corners.as_chunks().0;
        let kept = self.select(&scores.to::<f32>()?, &|a, b| intersection_over_union(corners[a], corners[b]));
        let dims = [if pads { self.limit } else { kept.len() }];
        let (mut indices, mut finals) = (memory::zeros::<i32>(&dims)?, memory::zeros::<f32>(&dims)?);
        for (at, &(index, score)) in kept.iter().enumerate() {
            (indices[at], finals[at]) = (index as i32, score);
        }
        Ok([Array::vector(indices)?, Array::vector(finals)?.cast(scores.dtype())?, Array::scalar(kept.len() as i32)?])
    }

    /// Suppresses within each class, and gives what is left, the best first. `scores` has a row for each box.
    fn by_class(&self, scores: &[&[f32]], corners: &dyn Fn(usize, usize) -> Corners) -> Vec<Detection> {
        let mut found = Vec::new();
        for class in 0..scores.first().map_or(0, |row| row.len()) {
            let column: Vec<_> = scores.iter().map(|row| row[class]).collect();
            let kept = self.select(&column, &|a, b| intersection_over_union(corners(a, class), corners(b, class)));
            found.extend(kept.iter().map(|&(at, score)| Detection { corners: corners(at, class), score, class }));
        }
        best_first(&found)
    }
}

fn intersection_over_union(first: Corners, second: Corners) -> f32 {
    let [a, b] = [first, second].map(|[y1, x1, y2, x2]| [y1.min(y2), x1.min(x2), y1.max(y2), x1.max(x2)]);
    let areas = [a, b].map(|[top, left, bottom, right]| (bottom - top) * (right - left));
    if areas[0] <= 0.0 || areas[1] <= 0.0 {
        return 0.0;
    }
    let shared = (a[2].min(b[2]) - a[0].max(b[0])).max(0.0) * (a[3].min(b[3]) - a[1].max(b[1])).max(0.0);
    shared / (areas[0] + areas[1] - shared)
}

#[derive(Clone, Copy, Default)]
struct Detection {
    corners: Corners,
    score: f32,
    class: usize,
}

fn best_first(found: &[Detection]) -> Vec<Detection> {
    let order = order_by(found.len(), &|one, other| found[other].score.total_cmp(&found[one].score));
    order.into_iter().map(|at| found[at]).collect()
}

/// The boxes, the scores and the classes.
fn columns(table: &[Detection], [batch, length]: [usize; 2]) -> Result<[Array; 3]> {
    Ok([
        Array::new(&[batch, length, 4], table.iter().flat_map(|found| found.corners).collect::<Vec<f32>>())?,
        Array::new(&[batch, length], table.iter().map(|found| found.score).collect())?,
        Array::new(&[batch, length], table.iter().map(|found| found.class as f32).collect())?,
    ])
}

/// For boxes as `[batch, n, classes or 1, 4]` and scores as `[batch, n, classes]`: the `length` best boxes of each image,
/// their scores, their classes, and how many of them are no padding.
pub fn combined(rule: &Suppression, [boxes, scores]: [&Array; 2], length: usize, clips: bool) -> Result<Vec<Array>> {
    let ([batch, count, classes], [_, _, variants, _]) = (scores.dims_of_rank()?, boxes.dims_of_rank()?);
    boxes.require_dims(&[batch, count, if variants == 1 { 1 } else { classes }, 4])?;
    let (corners, scores) = (boxes.to::<f32>()?, scores.to::<f32>()?);
    let (corners, rows): (&[Corners], Vec<_>) = (corners.as_chunks().0, scores.chunks(classes.max(1)).collect());
    let (mut table, mut counts) = (memory::zeros::<Detection>(&[batch, length])?, memory::zeros::<i32>(&[batch])?);
    for (image, rows) in rows.chunks(count.max(1)).enumerate() {
        let found = rule.by_class(rows, &|at, class| corners[(image * count + at) * variants + class % variants]);
        counts[image] = found.len().min(length) as i32;
        for (slot, found) in table[image * length..][..length].iter_mut().zip(found) {
            let corners = if clips { found.corners.map(|at| at.clamp(0.0, 1.0)) } else { found.corners };
            *slot = Detection { corners, ..found };
        }
    }
    Ok(columns(&table, [batch, length])?.into_iter().chain([Array::vector(counts)?]).collect())
}

/// The last step of a single-shot detector in TFLite.
pub struct PostProcess {
    /// Its limit is on all the detections.
    pub rule: Suppression,
    /// The limit for each class. With none, boxes compete by their best class alone, which is faster.
    pub limit_per_class: Option<usize>,
    pub classes_per_box: usize,
    /// Without the background, which may come first among the scores.
    pub classes: usize,
    /// What the encodings of y, x, height and width were multiplied by.
    pub scales: [f32; 4],
}

impl PostProcess {
    /// The boxes, their classes, their scores, and how many there are.
    pub fn apply(&self, [encodings, scores, anchors]: [&Array; 3]) -> Result<Vec<Array>> {
        let boxes = self.decode(encodings, anchors)?;
        let [_, _, width] = scores.dims_of_rank()?;
        scores.require_dims(&[1, boxes.len(), width])?;
        let skipped = width.checked_sub(self.classes).filter(|&skipped| skipped <= 1 && self.classes > 0);
        let skipped = skipped.ok_or_else(|| Error::new(format!("{scores} does not score {} classes", self.classes)))?;
        let scores = scores.to::<f32>()?;
        let rows: Vec<_> = scores.chunks(width).map(|row| &row[skipped..]).collect();
        let mut table = memory::zeros::<Detection>(&[self.rule.limit, self.classes_per_box])?;
        let count = match self.limit_per_class {
            Some(limit) => {
                let found = Suppression { limit, ..self.rule }.by_class(&rows, &|at, _| boxes[at]);
                table.iter_mut().zip(&found).take(self.rule.limit).for_each(|(slot, found)| *slot = *found);
                found.len().min(self.rule.limit)
            }
            None => self.by_best_class(&boxes, &rows, &mut table),
        };
        let [boxes, scores, classes] = columns(&table, [1, table.len()])?;
        Ok(vec![boxes, classes, scores, Array::vector(vec![count as f32])?])
    }

    fn by_best_class(&self, boxes: &[Corners], rows: &[&[f32]], table: &mut [Detection]) -> usize {
        let best: Vec<_> = rows.iter().map(|row| row.iter().copied().fold(f32::MIN, f32::max)).collect();
        let kept = self.rule.select(&best, &|a, b| intersection_over_union(boxes[a], boxes[b]));
        for (slots, &(at, _)) in table.chunks_mut(self.classes_per_box.max(1)).zip(&kept) {
            let detection = |(class, &score): (usize, &f32)| Detection { corners: boxes[at], score, class };
            let ranked = best_first(&rows[at].iter().enumerate().map(detection).collect::<Vec<_>>());
            slots.iter_mut().zip(ranked).for_each(|(slot, found)| *slot = found);
        }
        kept.len()
    }

    /// An anchor is a centre and a size. An encoding moves the centre by shares of the size, and holds the logarithms of
    /// the factors for the size. Key points may follow those four numbers.
    fn decode(&self, encodings: &Array, anchors: &Array) -> Result<Vec<Corners>> {
        let [_, count, width] = encodings.dims_of_rank()?;
        encodings.require_dims(&[1, count, width.max(4)])?;
        anchors.require_dims(&[count, 4])?;
        let corners = |(code, anchor): (&[f32], &[f32])| {
            let part = |at: usize| f64::from(code[at]) / f64::from(self.scales[at]);
            let centre = [0, 1].map(|axis| (part(axis) * f64::from(anchor[axis + 2]) + f64::from(anchor[axis])) as f32);
            let half = [2, 3].map(|axis| (0.5 * part(axis).exp() * f64::from(anchor[axis])) as f32);
            [centre[0] - half[0], centre[1] - half[1], centre[0] + half[0], centre[1] + half[1]]
        };
        let (encodings, anchors) = (encodings.to::<f32>()?, anchors.to::<f32>()?);
        Ok(encodings.chunks(width).zip(anchors.chunks(4)).map(corners).collect())
    }
}
