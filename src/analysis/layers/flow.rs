//! The nodes that some outputs need, as one list in execution order, with calls and identities seen through.

use std::ops::Range;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use super::frames::Frames;
use super::parts::Part;
use crate::analysis::pattern::Subject;
use crate::model::ids::id_type;
use crate::model::{CallId, Id, Instance, InstanceOutput, Model, Node, NodeId, Output};
use crate::ops::{Op, Trait};
use crate::tensor::{DType, Number};

id_type! {
    /// A position in [`Flow::steps`].
    StepId
}

/// The part of a model to make layers of.
#[derive(Clone, Default)]
pub struct Extent {
    pub inputs: Vec<InstanceOutput>,
    /// Those of `inputs` that only set a mode, such as `is_training`.
    pub switches: Vec<InstanceOutput>,
    pub outputs: Vec<InstanceOutput>,
    pub depth: Depth,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    WholeModel,
    /// The inside of one layer, which its scope or its pattern must not make one layer again.
    InsideLayer,
    /// The body of a loop or of a branch.
    InsideBody,
    /// The same for a loop of TensorFlow 1, whose nodes lie in the graph around it.
    InsideFrame,
}

/// What a value depends on, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// Constants and weights alone.
    Stored,
    /// Also shapes or switches.
    Derived,
    /// Also random numbers, as a dropout mask does.
    Random,
    /// The values of the inputs.
    Data,
}

/// A node, or all the nodes of a TensorFlow 1 loop.
pub struct Step<'a> {
    pub instance: Instance,
    pub node: Node<'a>,
    pub part: Part,
    pub dependence: Dependence,
    /// The nodes of a TensorFlow 1 loop.
    pub members: Box<[NodeId]>,
    inputs: Range<u32>,
}

/// A tensor that a step takes or that the model gives.
#[derive(Clone, Copy)]
pub struct Link {
    pub from: StepId,
    pub tensor: InstanceOutput,
}

pub struct Flow<'a> {
    pub model: &'a Model,
    pub depth: Depth,
    /// The inputs first. After them, each branch of the network comes whole before the next.
    pub steps: Vec<Step<'a>>,
    /// For each of the extent's inputs, the step at the same position.
    pub inputs: Vec<InstanceOutput>,
    /// Each output as it was asked for, and where it comes from.
    pub outputs: Vec<(InstanceOutput, Link)>,
    links: Vec<Link>,
    /// The steps that take the data of step `n` are `users[user_starts[n]..user_starts[n + 1]]`.
    user_starts: Vec<u32>,
    users: Vec<StepId>,
}

impl Subject for Flow<'_> {
    type Tensor = StepId;

    fn op(&self, step: StepId) -> Op {
        self.steps[step].node.entry()
    }

    fn operand(&self, step: StepId, position: usize) -> Option<StepId> {
        Some(self.links(step).get(position)?.from)
    }

    fn is_constant(&self, step: StepId) -> bool {
        self.steps[step].dependence == Dependence::Stored
    }
}

impl Step<'_> {
    pub fn is_data(&self) -> bool {
        self.dependence == Dependence::Data
    }

    pub fn instances(&self) -> impl Iterator<Item = Instance> {
        let call = self.instance.call;
        let alone = self.members.is_empty().then_some(self.instance);
        self.members.iter().map(move |&node| Instance { call, node }).chain(alone)
    }
}

impl<'a> Flow<'a> {
    pub fn new(model: &'a Model, extent: &Extent) -> Self {
        let mut walk = Walk::new(model, extent);
        for &output in &extent.outputs {
            walk.visit(output);
        }
        let mut flow = walk.flow;
        if extent.depth == Depth::WholeModel {
            // A model that is fed nothing still shows what it gives.
            flow.outputs.iter().for_each(|(_, link)| flow.steps[link.from].dependence = Dependence::Data);
        }
        flow.outputs.retain(|(_, link)| flow.steps[link.from].is_data());
        flow.index_users();
        flow
    }

    pub fn links(&self, step: StepId) -> &[Link] {
        let range = &self.steps[step].inputs;
        &self.links[range.start as usize..range.end as usize]
    }

    /// The steps whose data this one takes, once for each input.
    pub fn sources(&self, step: StepId) -> impl Iterator<Item = StepId> + Clone {
        self.links(step).iter().map(|link| link.from).filter(|&from| self.steps[from].is_data())
    }

    /// The step that all of this one's data comes from, if there is just one.
    pub fn only_source(&self, step: StepId) -> Option<StepId> {
        the_only(self.sources(step))
    }

    /// Whether it brings branches of the network together. Lengths, indices and masks are no branches.
    pub fn is_join(&self, step: StepId) -> bool {
        let branches =
            self.links(step).iter().filter(|link| self.steps[link.from].is_data() && !self.is_index(link.tensor));
        self.sources(step).nth(1).is_some() && branches.take(2).count() == 2
    }

    pub fn is_index(&self, tensor: InstanceOutput) -> bool {
        let dtype = self.model.instance(tensor.instance).output(tensor.port).dtype();
        matches!(dtype, Some(DType::Int32 | DType::Int64 | DType::Bool))
    }

    /// The steps that take this one's data, once for each input.
    pub fn users(&self, step: StepId) -> &[StepId] {
        &self.users[self.user_starts[step] as usize..self.user_starts[step.index() + 1] as usize]
    }

    pub fn data_steps(&self) -> impl DoubleEndedIterator<Item = StepId> {
        StepId::range(0..self.steps.len()).filter(|&step| self.steps[step].is_data())
    }

    /// For each step, whether it gives one of the outputs.
    pub fn output_steps(&self) -> Vec<bool> {
        let mut is_output = vec![false; self.steps.len()];
        self.outputs.iter().for_each(|(_, link)| is_output[link.from] = true);
        is_output
    }

    fn index_users(&mut self) {
        let edges = self.data_steps().flat_map(|step| self.sources(step).map(move |source| (source, step)));
        let mut edges: Vec<_> = edges.collect();
        edges.sort_by_key(|&(source, _)| source);
        self.user_starts = vec![0; self.steps.len() + 1];
        edges.iter().for_each(|(source, _)| self.user_starts[source.index() + 1] += 1);
        for index in 1..self.user_starts.len() {
            self.user_starts[index] += self.user_starts[index - 1];
        }
        self.users = edges.into_iter().map(|(_, user)| user).collect();
    }
}

/// The item that all of them equal.
pub fn the_only<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|first| items.all(|item| item == *first))
}

pub fn in_call(call: CallId, output: Output<'_>) -> InstanceOutput {
    InstanceOutput { instance: Instance { call, node: output.node.id() }, port: output.port }
}

/// The tensor that this one merely passes on: through an identity, out of a call, or in from a caller.
pub fn passed_on(model: &Model, InstanceOutput { instance, port }: InstanceOutput) -> Option<InstanceOutput> {
    let (tree, node) = (model.call_tree(), model.instance(instance));
    if node.is(Trait::Identity) || node.is(Trait::IdentityN) {
        return Some(in_call(instance.call, node.input(port)?));
    }
    if let Some(caller) = tree.call(instance.call).caller
        && node.edges().is_empty()
        && let Some(position) = node.argument_position()
    {
        let calling = model.instance(caller);
        return Some(in_call(caller.call, calling.input(position + usize::from(calling.is(Trait::Branch)))?));
    }
    let call = the_only(tree.made_by(instance)).filter(|_| !node.is_any(&[Trait::Loop, Trait::Branch]))?;
    let graph = model.graph(tree.call(call).graph);
    Some(in_call(call, graph.follow(graph.function()?.results.get(port)?.edge)?))
}

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    New,
    /// Its inputs are being walked, so an edge to it closes a cycle.
    Open,
    Done(StepId),
    /// It passes on the tensor at this place in `Walk::passed`.
    Passes(u32),
}

/// A step whose inputs are being walked.
struct Pending {
    instance: Instance,
    members: Box<[NodeId]>,
    /// Its inputs start here in `Walk::wanted`, and `next` is the first that has not been walked.
    start: usize,
    next: usize,
}

/// A depth-first walk back from the outputs, without recursion.
struct Walk<'a> {
    flow: Flow<'a>,
    inputs: HashMap<InstanceOutput, StepId>,
    /// By call and node. A call's list is empty until the walk enters it.
    visits: Vec<Vec<Visit>>,
    passed: Vec<InstanceOutput>,
    frames: HashMap<CallId, Rc<Frames>>,
    wanted: Vec<InstanceOutput>,
    ends: Vec<InstanceOutput>,
    has_loops: bool,
}

impl<'a> Walk<'a> {
    fn new(model: &'a Model, extent: &Extent) -> Self {
        let (steps, inputs, outputs, links, user_starts, users) = Default::default();
        let mut walk = Self {
            flow: Flow { model, depth: extent.depth, steps, inputs, outputs, links, user_starts, users },
            inputs: HashMap::new(),
            visits: vec![Vec::new(); model.call_tree().count()],
            passed: Vec::new(),
            frames: HashMap::new(),
            wanted: Vec::new(),
            ends: extent.outputs.clone(),
            has_loops: extent.depth != Depth::InsideFrame && model.graphs().iter().any(|graph| graph.has(Trait::Enter)),
        };
        let switches: HashSet<_> = extent.switches.iter().collect();
        for &input in &extent.inputs {
            if walk.inputs.try_insert(input, StepId::new(walk.flow.steps.len())).is_ok() {
                let dependence = if switches.contains(&input) { Dependence::Derived } else { Dependence::Data };
                let (instance, node, members) = (input.instance, model.instance(input.instance), Box::default());
                walk.flow.steps.push(Step { instance, node, part: Part::Input, dependence, members, inputs: 0..0 });
                walk.flow.inputs.push(input);
            }
        }
        walk
    }

    fn visit(&mut self, output: InstanceOutput) {
        let tensor = self.origin_of(output);
        let mut path = Vec::from_iter(self.open(tensor));
        while let Some(pending) = path.last_mut() {
            if let Some(&input) = self.wanted.get(pending.next) {
                pending.next += 1;
                path.extend(self.open(input));
            } else if let Some(finished) = path.pop() {
                self.finish(finished);
            }
        }
        let link = self.link(tensor);
        self.flow.outputs.extend(link.map(|link| (output, link)));
    }

    fn state(&mut self, instance: Instance) -> &mut Visit {
        let visits = &mut self.visits[instance.call];
        if visits.is_empty() {
            visits.resize(self.flow.model.instance(instance).graph().node_count(), Visit::New);
        }
        &mut visits[instance.node]
    }

    /// Follows [`passed_on`] to its end, and remembers the end so that a long chain of identities is walked once.
    fn origin_of(&mut self, mut tensor: InstanceOutput) -> InstanceOutput {
        let mut chain = Vec::new();
        while !self.inputs.contains_key(&tensor) {
            if let (Visit::Passes(place), 0) = (*self.state(tensor.instance), tensor.port) {
                tensor = self.passed[place as usize];
                break;
            }
            let Some(earlier) = passed_on(self.flow.model, tensor) else { break };
            // The chain can be a cycle, which has been met if it has come back to the last power of two.
            let mark = chain.len().checked_ilog2().map(|power| chain[(1 << power) - 1]);
            if mark == Some(tensor) {
                break;
            }
            chain.push(std::mem::replace(&mut tensor, earlier));
        }
        if !chain.is_empty() {
            let place = self.passed.len() as u32;
            self.passed.push(tensor);
            for passing in chain.into_iter().filter(|passing| passing.port == 0 && *passing != tensor) {
                *self.state(passing.instance) = Visit::Passes(place);
            }
        }
        tensor
    }

    /// Starts on the step behind a tensor, unless it has been met before.
    fn open(&mut self, tensor: InstanceOutput) -> Option<Pending> {
        let InstanceOutput { instance, .. } = tensor;
        if self.inputs.contains_key(&tensor) || !matches!(self.state(instance), Visit::New) {
            return None;
        }
        let node = self.flow.model.instance(instance);
        let members = self.loop_around(instance);
        let start = self.wanted.len();
        *self.state(instance) = Visit::Open;
        if members.is_empty() && !reads_no_values(node) {
            // Inside a loop, what comes round from the last iteration is not computed first.
            for input in node.inputs().flatten().filter(|input| !input.node.is(Trait::NextIteration)) {
                let origin = self.origin_of(in_call(instance.call, input));
                self.wanted.push(origin);
            }
        }
        members.iter().for_each(|&node| *self.state(Instance { node, ..instance }) = Visit::Open);
        for entry in members.iter().map(|&member| node.graph().node(member)).filter(|node| node.is(Trait::Enter)) {
            let origin = entry.input(0).map(|input| self.origin_of(in_call(instance.call, input)));
            self.wanted.extend(origin);
        }
        Some(Pending { instance, members, start, next: start })
    }

    fn loop_around(&mut self, instance: Instance) -> Box<[NodeId]> {
        let node = self.flow.model.instance(instance);
        if !self.has_loops || !node.is(Trait::Exit) {
            return Box::default();
        }
        let frames = self.frames.entry(instance.call).or_insert_with(|| {
            let graph = node.graph();
            let fetched = self.ends.iter().map(|end| end.instance).filter(|end| end.call == instance.call);
            let results = graph.function().into_iter().flat_map(|function| &function.results);
            let ends = fetched.map(|end| end.node).chain(results.filter_map(|result| result.edge.source()));
            Rc::new(Frames::of(graph, &graph.upstream(ends)))
        });
        frames.around(node).into()
    }

    fn link(&mut self, tensor: InstanceOutput) -> Option<Link> {
        match (self.inputs.get(&tensor).copied(), *self.state(tensor.instance)) {
            (Some(from), _) | (None, Visit::Done(from)) => Some(Link { from, tensor }),
            (None, Visit::New | Visit::Open | Visit::Passes(_)) => None,
        }
    }

    fn finish(&mut self, Pending { instance, members, start, .. }: Pending) {
        let first = self.flow.links.len();
        for place in start..self.wanted.len() {
            let link = self.link(self.wanted[place]);
            self.flow.links.extend(link);
        }
        self.wanted.truncate(start);
        let (id, node) = (StepId::new(self.flow.steps.len()), self.flow.model.instance(instance));
        for &node in members.iter().chain([&instance.node]) {
            *self.state(Instance { node, ..instance }) = Visit::Done(id);
        }
        let part = if members.is_empty() { Part::of(node) } else { Part::Loop };
        let taken = self.flow.links[first..].iter().map(|link| self.flow.steps[link.from].dependence).max();
        let dependence = dependence(node, part, taken.unwrap_or(Dependence::Stored));
        let inputs = first as u32..self.flow.links.len() as u32;
        self.flow.steps.push(Step { instance, node, part, dependence, members, inputs });
    }
}

/// `taken` is the most that any input depends on.
fn dependence(node: Node<'_>, part: Part, taken: Dependence) -> Dependence {
    let is_a_layer = node.graph().dialect().has_layers_as_nodes() && !node.is_implied();
    // A generator's first layer takes noise, and a table of positions is read at a range of numbers.
    let starts_data = || {
        matches!(part, Part::Product | Part::Lookup | Part::Loop)
            && taken > Dependence::Stored
            && (part == Part::Loop || node.output(0).dtype().is_some_and(|dtype| dtype.number() == Number::Float))
    };
    if taken == Dependence::Data || is_a_layer || starts_data() {
        Dependence::Data
    } else if node.is(Trait::Random) {
        Dependence::Random
    } else if reads_no_values(node) {
        Dependence::Derived
    } else {
        taken
    }
}

fn reads_no_values(node: Node<'_>) -> bool {
    node.is_any(&[Trait::ReadsShape, Trait::IgnoresValues])
}
