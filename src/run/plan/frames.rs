//! The final order of steps, and the step at which each value is freed.
//!
//! TensorFlow 1 writes a loop as a cycle: `Enter` takes a value into a frame, `Merge` picks it or the value of the last
//! turn, `Switch` sends that to `Exit` or to the body, and `NextIteration` closes the cycle. Here each frame becomes
//! one step that repeats the steps inside it.
//!
//! A slot is dead until it is written, and again after its last read. That is all the state that a loop needs: in the
//! first turn `Merge` takes the value of `Enter`, which leaves that slot dead, so from then on it finds only the value
//! of `NextIteration`. The `NextIteration` steps come last in a turn, so that no `Merge` sees one too early.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;

use super::program::{Action, Step};
use crate::error::Error;
use crate::model::Instance;

const MAX_DEPTH: usize = 32;
const OUTERMOST: usize = 0;

/// The node at which the frames make no sense, and why.
type Fault = (Instance, Error);

struct Frame {
    parent: usize,
    depth: usize,
    /// The first `Enter`.
    opener: usize,
}

struct Frames {
    list: Vec<Frame>,
    of_step: Vec<usize>,
    /// For each slot, the frame whose every turn has a new value in it.
    of_slot: Vec<usize>,
}

/// Takes steps that each follow their inputs, but for those from a `NextIteration`.
pub fn schedule(mut steps: Vec<Step>, slot_count: usize) -> Result<Vec<Step>, Fault> {
    drop_unread_writes(&mut steps, slot_count);
    let frames = Frames::assign(&steps, slot_count)?;
    if frames.list.len() > 1 {
        let blocks = frames.order(&steps)?;
        let instances: Vec<_> = frames.list.iter().map(|frame| steps[frame.opener].instance).collect();
        let mut loose: Vec<_> = steps.into_iter().map(Some).collect();
        let mut seen = vec![false; slot_count];
        return Ok(Nesting { frames: &frames, blocks, instances, steps: &mut loose, seen: &mut seen }
            .nest(OUTERMOST)
            .0);
    }
    let mut seen = vec![false; slot_count];
    steps
        .iter_mut()
        .rev()
        .for_each(|step| mark_last_reads(step, &mut |slot| !std::mem::replace(&mut seen[slot], true)));
    Ok(steps)
}

fn drop_unread_writes(steps: &mut [Step], slot_count: usize) {
    let mut is_read = vec![false; slot_count];
    steps.iter().flat_map(Step::reads).for_each(|slot| is_read[slot] = true);
    for write in steps.iter_mut().flat_map(|step| &mut step.outputs) {
        write.slot = write.slot.filter(|&slot| is_read[slot]);
    }
}

/// To be called on steps from the last to the first.
fn mark_last_reads(step: &mut Step, is_last: &mut dyn FnMut(usize) -> bool) {
    for read in step.inputs.iter_mut().flatten().chain(&mut step.controls).rev() {
        read.is_last = is_last(read.slot);
    }
}

impl Frames {
    fn assign(steps: &[Step], slot_count: usize) -> Result<Self, Fault> {
        let mut list = vec![Frame { parent: OUTERMOST, depth: 0, opener: 0 }];
        let (mut of_step, mut of_slot) = (Vec::with_capacity(steps.len()), vec![OUTERMOST; slot_count]);
        let (mut named, mut read_in) = (HashMap::new(), vec![OUTERMOST; slot_count]);
        for (position, step) in steps.iter().enumerate() {
            let frame = step.reads().map(|slot| read_in[slot]).max_by_key(|&frame| list[frame].depth).unwrap_or(0);
            let (readers, home) = match &step.action {
                Action::Enter { .. } if list[frame].depth == MAX_DEPTH => {
                    return Err((
                        step.instance,
                        Error::over_limit(format!("its loops are nested more than {MAX_DEPTH} deep")),
                    ));
                }
                Action::Enter { frame: name, is_constant } => {
                    let inner = *named.entry((frame, name)).or_insert_with(|| {
                        list.push(Frame { parent: frame, depth: list[frame].depth + 1, opener: position });
                        list.len() - 1
                    });
                    (inner, if *is_constant { frame } else { inner })
                }
                Action::Exit => (list[frame].parent, list[frame].parent),
                _ => (frame, frame),
            };
            step.writes().for_each(|slot| (read_in[slot], of_slot[slot]) = (readers, home));
            of_step.push(frame);
        }
        Ok(Self { list, of_step, of_slot })
    }

    /// For each frame, its items in the order in which they run. Steps are numbered first, and frames after them.
    fn order(&self, steps: &[Step]) -> Result<Vec<Vec<usize>>, Fault> {
        let count = steps.len() + self.list.len();
        let is_back_edge = |step: usize| matches!(steps[step].action, Action::NextIteration);
        let mut writers = vec![None; self.of_slot.len()];
        for (position, step) in steps.iter().enumerate().filter(|&(position, _)| !is_back_edge(position)) {
            step.writes().for_each(|slot| writers[slot] = Some(position));
        }
        let (mut followers, mut waiting) = (vec![Vec::new(); count], vec![0; count]);
        for (position, step) in steps.iter().enumerate() {
            for writer in step.reads().filter_map(|slot| writers[slot]) {
                let (before, after) = self.in_one_frame(writer, position);
                followers[before].push(after);
                waiting[after] += 1;
            }
        }
        let first_step = |item: usize| item.checked_sub(steps.len()).map_or(item, |frame| self.list[frame].opener);
        let key = |item: usize| Reverse((item < steps.len() && is_back_edge(item), first_step(item), item));
        let is_ready = |item: &usize| waiting[*item] == 0 && *item != steps.len() + OUTERMOST;
        let mut ready: BinaryHeap<_> = (0..count).filter(is_ready).map(key).collect();
        let mut blocks = vec![Vec::new(); self.list.len()];
        while let Some(Reverse((_, _, item))) = ready.pop() {
            blocks[self.around(item)].push(item);
            for &follower in &followers[item] {
                waiting[follower] -= 1;
                ready.extend((waiting[follower] == 0).then(|| key(follower)));
            }
        }
        match waiting.iter().position(|&inputs| inputs > 0) {
            Some(item) => Err((steps[first_step(item)].instance, Error::new("its loop depends on its own result"))),
            None => Ok(blocks),
        }
    }

    /// The frame that an item is directly in.
    fn around(&self, item: usize) -> usize {
        self.of_step.get(item).copied().unwrap_or_else(|| self.list[item - self.of_step.len()].parent)
    }

    /// Two items of one frame that are, or contain, these two steps.
    fn in_one_frame(&self, mut first: usize, mut second: usize) -> (usize, usize) {
        while self.around(first) != self.around(second) {
            let is_deeper = self.list[self.around(first)].depth >= self.list[self.around(second)].depth;
            let lifted = if is_deeper { &mut first } else { &mut second };
            *lifted = self.of_step.len() + self.around(*lifted);
        }
        (first, second)
    }
}

struct Nesting<'a> {
    frames: &'a Frames,
    blocks: Vec<Vec<usize>>,
    /// The node that stands for each frame.
    instances: Vec<Instance>,
    steps: &'a mut [Option<Step>],
    /// The slots whose last read has been found.
    seen: &'a mut [bool],
}

impl Nesting<'_> {
    /// The steps of a frame, and the slots of frames around it that they read.
    fn nest(&mut self, frame: usize) -> (Vec<Step>, Vec<usize>) {
        let (mut block, mut outer) = (Vec::new(), Vec::new());
        for item in std::mem::take(&mut self.blocks[frame]).into_iter().rev() {
            if let Some(inner) = item.checked_sub(self.steps.len()) {
                let (steps, mut last_read) = self.nest(inner);
                last_read.retain(|&slot| self.is_last_read(frame, slot, &mut outer));
                block.push(Step::new(self.instances[inner], Action::Frame { steps, last_read }));
            } else if let Some(mut step) = self.steps[item].take() {
                mark_last_reads(&mut step, &mut |slot| self.is_last_read(frame, slot, &mut outer));
                block.push(step);
            }
        }
        block.reverse();
        (block, outer)
    }

    fn is_last_read(&mut self, frame: usize, slot: usize, outer: &mut Vec<usize>) -> bool {
        let is_own = self.frames.of_slot[slot] == frame;
        outer.extend((!is_own).then_some(slot));
        is_own && !std::mem::replace(&mut self.seen[slot], true)
    }
}
