//! Which steps make one layer.
//!
//! An *anchor* is a step that deserves a row: a convolution, a pooling, a loop, a join of two branches.
//!
//! 1. A scope that Keras recorded as a layer is one. So is the outermost scope that holds at most one anchor:
//!    `conv1/Conv2D`, `conv1/BatchNorm/FusedBatchNorm` and `conv1/Relu` make the layer `conv1`.
//! 2. Of the steps that no such scope holds, a bias, a normalisation or an activation joins the layer before it, and a
//!    reshape or a cast joins the layer that it serves.

use hashbrown::HashMap;

use super::flow::{Dependence, Depth, Flow, StepId, the_only};
use super::idioms::{IdiomKind, Idioms};
use super::parts::Part;
use super::records::Records;
use super::scopes::{PathId, Paths, TOP};
use crate::model::Id;

pub struct Group {
    /// In execution order.
    pub steps: Vec<StepId>,
    /// The scope that made it a layer.
    pub scope: Option<PathId>,
}

/// The groups in execution order, the inputs first.
pub fn group(flow: &Flow<'_>, idioms: &Idioms, paths: &Paths<'_>, records: &Records) -> Vec<Group> {
    let mut sets = Sets::new(flow.steps.len());
    let mut scopes = vec![None; flow.steps.len()];
    if !flow.model.dialect().has_layers_as_nodes() {
        scopes = layer_scopes(flow, idioms, paths, records);
        join_within_scopes(flow, idioms, &scopes, &mut sets);
        let ambiguous = with_several_results(flow, idioms, paths, &mut sets);
        sets = split_at_exits(flow, &mut sets, &ambiguous);
        join_loose_steps(flow, idioms, &scopes, &mut sets);
    }
    let order = in_order(flow, &mut sets).unwrap_or_else(|tangled| {
        // A path leaves a group and comes back to it. Groups with one way out cannot be tangled so.
        let mut sets = split_at_exits(flow, &mut sets, &tangled);
        in_order(flow, &mut sets).unwrap_or_default()
    });
    let with_scope = |steps: Vec<StepId>| {
        let telling = steps.iter().filter(|&&step| !flow.steps[step].part.serves());
        let scope = telling.clone().find_map(|&step| scopes[step]);
        Group { scope: if telling.count() == 0 { scopes[steps[0]] } else { scope }, steps }
    };
    order.into_iter().map(with_scope).collect()
}

/// Disjoint sets of steps.
struct Sets(Vec<StepId>);

impl Sets {
    fn new(count: usize) -> Self {
        Self(StepId::range(0..count).collect())
    }

    /// The last step of the set.
    fn find(&mut self, mut step: StepId) -> StepId {
        while self.0[step] != step {
            let parent = self.0[step];
            self.0[step] = self.0[parent];
            step = parent;
        }
        step
    }

    fn join(&mut self, one: StepId, other: StepId) {
        let (one, other) = (self.find(one), self.find(other));
        self.0[one.min(other)] = one.max(other);
    }
}

/// The anchors of a scope, as far as it matters: none, one, or more.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchors {
    None,
    /// Products with the same weights are one anchor, as in a layer that is unrolled over time.
    One(StepId),
    Several,
}

/// For each step, the scope that is its layer, if one is.
fn layer_scopes(flow: &Flow<'_>, idioms: &Idioms, paths: &Paths<'_>, records: &Records) -> Vec<Option<PathId>> {
    let anchors = count_anchors(flow, idioms, paths);
    let mut outermost: Vec<Option<PathId>> = vec![None; paths.scopes.len()];
    let around_all = match flow.depth {
        Depth::WholeModel => TOP,
        Depth::InsideLayer | Depth::InsideBody | Depth::InsideFrame => common_scope(flow, paths),
    };
    let mut is_too_wide = vec![false; paths.scopes.len()];
    paths.outwards(around_all).for_each(|path| is_too_wide[path] = true);
    for (path, scope) in PathId::enumerate(&paths.scopes).skip(1).filter(|&(path, _)| !is_too_wide[path]) {
        let is_layer = match records.get(scope.label) {
            Some(record) if record.is_model => false,
            Some(record) if record.is_stock_layer() => true,
            _ => anchors[path] != Anchors::Several,
        };
        outermost[path] = outermost[scope.parent].or(is_layer.then_some(path));
    }
    let mut scopes: Vec<_> = paths.of_step.iter().map(|&path| outermost[path]).collect();
    // An attention block stays whole, wherever its nodes lie.
    for idiom in idioms.all.iter().filter(|idiom| idiom.kind == IdiomKind::Attention) {
        if the_only(idiom.steps.iter().map(|&step| scopes[step])).is_none() {
            idiom.steps.iter().for_each(|&step| scopes[step] = None);
        }
    }
    scopes
}

fn common_scope(flow: &Flow<'_>, paths: &Paths<'_>) -> PathId {
    let computed = flow.data_steps().filter(|&step| flow.steps[step].part != Part::Input);
    computed.map(|step| paths.of_step[step]).reduce(|one, other| paths.common(one, other)).unwrap_or(TOP)
}

fn count_anchors(flow: &Flow<'_>, idioms: &Idioms, paths: &Paths<'_>) -> Vec<Anchors> {
    let mut anchors = vec![Anchors::None; paths.scopes.len()];
    let mut first_in_cell = HashMap::new();
    for step in flow.data_steps() {
        let (own, part) = (paths.of_step[step], flow.steps[step].part);
        let cell = paths.scopes[own].cell.filter(|_| flow.depth == Depth::WholeModel);
        // The scopes that count the step are those within `limit`.
        let (anchor, limit) = match idioms.around(step) {
            // A cell that is unrolled over a sequence is one layer, as it would be in a loop.
            _ if cell.is_some() => (*first_in_cell.entry(cell).or_insert(step), TOP),
            Some(idiom) if idiom.kind == IdiomKind::Attention => (idiom.steps[0], TOP),
            Some(_) => continue,
            None if part.is_heavy() => (weight_behind(flow, step).unwrap_or(step), TOP),
            None if part == Part::Reduction
                && flow.links(step).first().is_some_and(|link| !flow.is_index(link.tensor)) =>
            {
                (step, TOP)
            }
            None if !flow.is_join(step) => continue,
            // A join whose branches all lie in a scope is that scope's own affair.
            None => (step, flow.sources(step).fold(own, |common, source| paths.common(common, paths.of_step[source]))),
        };
        for path in paths.outwards(own).take_while(|&path| path != limit) {
            anchors[path] = match anchors[path] {
                Anchors::None => Anchors::One(anchor),
                Anchors::One(earlier) if earlier == anchor => break,
                Anchors::One(_) | Anchors::Several => Anchors::Several,
            };
        }
    }
    anchors
}

/// The variable or constant that a product takes as its weights.
fn weight_behind(flow: &Flow<'_>, step: StepId) -> Option<StepId> {
    let operand = flow.links(step).get(1).filter(|_| flow.steps[step].part == Part::Product)?.from;
    let chain = std::iter::successors(Some(operand), |&step| Some(flow.links(step).first()?.from));
    chain.take(4).last().filter(|_| flow.steps[operand].dependence == Dependence::Stored)
}

/// Only along edges, so that a layer that is applied to two inputs makes two groups.
fn join_within_scopes(flow: &Flow<'_>, idioms: &Idioms, scopes: &[Option<PathId>], sets: &mut Sets) {
    for step in flow.data_steps() {
        for source in flow.sources(step) {
            let in_one_idiom = idioms.position(step).is_some() && idioms.position(step) == idioms.position(source);
            if scopes[step] == scopes[source] && (scopes[step].is_some() || in_one_idiom) {
                sets.join(step, source);
            }
        }
    }
}

/// The sets that results leave from more than one step, so that no one tensor could stand for them. A loop, a cell and
/// an attention block stay whole, though they give their states or scores too.
fn with_several_results(flow: &Flow<'_>, idioms: &Idioms, paths: &Paths<'_>, sets: &mut Sets) -> Vec<bool> {
    let (mut exits, mut stays_whole) = (vec![0_u32; flow.steps.len()], vec![false; flow.steps.len()]);
    let is_output = flow.output_steps();
    for step in flow.data_steps() {
        let own = sets.find(step);
        exits[own] += u32::from(is_output[step] || flow.users(step).iter().any(|&user| sets.find(user) != own));
        stays_whole[own] |= flow.steps[step].part == Part::Loop
            || paths.scopes[paths.of_step[step]].cell.is_some() && flow.depth == Depth::WholeModel
            || idioms.around(step).is_some_and(|idiom| idiom.kind == IdiomKind::Attention);
    }
    exits.into_iter().zip(stays_whole).map(|(exits, stays_whole)| exits > 1 && !stays_whole).collect()
}

/// How a set of steps is wired to the other sets.
#[derive(Clone, Copy, Default, PartialEq)]
enum Neighbours {
    #[default]
    None,
    One(StepId),
    Several,
}

impl Neighbours {
    fn add(&mut self, set: StepId) {
        *self = if *self == Self::None || *self == Self::One(set) { Self::One(set) } else { Self::Several };
    }
}

#[derive(Clone, Copy, Default)]
struct Piece {
    sources: Neighbours,
    users: Neighbours,
    /// It may join the layer before it.
    follows: bool,
    /// It does nothing worth a row, so it may also join the layer after it.
    serves: bool,
}

fn join_loose_steps(flow: &Flow<'_>, idioms: &Idioms, scopes: &[Option<PathId>], sets: &mut Sets) {
    let mut pieces = vec![Piece { follows: true, serves: true, ..Piece::default() }; flow.steps.len()];
    for step in flow.data_steps() {
        let (own, part) = (sets.find(step), flow.steps[step].part);
        for source in flow.sources(step) {
            let source = sets.find(source);
            if source != own {
                pieces[own].sources.add(source);
                pieces[source].users.add(own);
            }
        }
        let idiom = idioms.around(step).map(|idiom| idiom.kind);
        let is_loose = scopes[step].is_none();
        pieces[own].follows &= is_loose && idiom.map_or(part.follows(), |kind| kind == IdiomKind::Diamond);
        pieces[own].serves &= part.serves() && (is_loose || part == Part::Routing);
    }
    flow.outputs.iter().for_each(|(_, link)| pieces[sets.find(link.from)].users = Neighbours::Several);

    let lasts: Vec<_> = flow.data_steps().filter(|&step| sets.find(step) == step).collect();
    let only_before = |pieces: &[Piece], piece: StepId| match pieces[piece].sources {
        Neighbours::One(before) if pieces[before].users == Neighbours::One(piece) => {
            Some(before).filter(|&before| flow.steps[before].part != Part::Input)
        }
        _ => None,
    };
    // The last first: a reshape between a convolution and its bias is taken along by the bias.
    let mut is_followed = vec![false; flow.steps.len()];
    for &piece in lasts.iter().rev() {
        let Piece { sources, users, follows, serves } = pieces[piece];
        let serves = serves && sources != Neighbours::Several;
        match (users, only_before(&pieces, piece)) {
            (Neighbours::One(user), _) if serves && !is_followed[piece] => sets.join(piece, user),
            (_, Some(before)) if follows || serves => {
                sets.join(piece, before);
                is_followed[before] = true;
            }
            _ => {}
        }
    }
}

/// The sets, each after those that it takes data from, or else the sets that may lie on a cycle.
fn in_order(flow: &Flow<'_>, sets: &mut Sets) -> Result<Vec<Vec<StepId>>, Vec<bool>> {
    let mut members: HashMap<StepId, Vec<StepId>> = HashMap::new();
    let is_row = |step: &StepId| flow.steps[*step].is_data() || flow.steps[*step].part == Part::Input;
    let rows: Vec<_> = StepId::range(0..flow.steps.len()).filter(is_row).collect();
    rows.iter().for_each(|&step| members.entry(sets.find(step)).or_default().push(step));
    // How many edges into each set are still to be passed.
    let mut waiting = vec![0_u32; flow.steps.len()];
    for &step in &rows {
        let own = sets.find(step);
        waiting[own] += flow.sources(step).filter(|&source| sets.find(source) != own).count() as u32;
    }
    // Of those that are ready, the earliest goes first, which keeps each branch together.
    let starts = members.keys().filter(|&&set| waiting[set] == 0);
    let mut ready: std::collections::BinaryHeap<_> = starts.map(|&set| std::cmp::Reverse(set)).collect();
    let mut order = Vec::with_capacity(members.len());
    while let Some(std::cmp::Reverse(set)) = ready.pop() {
        let steps = members.remove(&set).unwrap_or_default();
        for &user in steps.iter().flat_map(|&step| flow.users(step)) {
            let user = sets.find(user);
            if user != set {
                waiting[user] -= 1;
                ready.extend((waiting[user] == 0).then_some(std::cmp::Reverse(user)));
            }
        }
        order.push(steps);
    }
    if members.is_empty() { Ok(order) } else { Err(waiting.into_iter().map(|edges| edges > 0).collect()) }
}

/// Splits each chosen set so that a step stays with its users only if they are all in one part.
fn split_at_exits(flow: &Flow<'_>, sets: &mut Sets, chosen: &[bool]) -> Sets {
    let (mut split, is_output) = (Sets::new(flow.steps.len()), flow.output_steps());
    for step in flow.data_steps().rev() {
        let own = sets.find(step);
        if !chosen[own] {
            split.join(step, own);
        } else if let Some(user) = the_only(flow.users(step).iter().map(|&user| split.find(user)))
            && sets.find(user) == own
            && !is_output[step]
        {
            split.join(step, user);
        }
    }
    split
}
