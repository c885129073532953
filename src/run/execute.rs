//! Running a plan, step by step.

use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};

use super::array::Array;
use super::dialects;
use super::kernel::{Callee, Context, Kernel, Operands};
use super::memory;
use super::plan::{Action, Plan, Read, Step};
use super::value::{Resource, Value};
use crate::error::{Error, Hint, Result};
use crate::model::{Instance, InstanceOutput};
use crate::progress::Progress;
use crate::text::grouped;

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes of tensors at any one time. Weights and feeds do not count.
    pub memory: u64,
    /// Turns of all loops together.
    pub iterations: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: memory::DEFAULT_LIMIT, iterations: 1_000_000 }
    }
}

#[derive(Default)]
pub struct Options<'a> {
    pub limits: Limits,
    /// Computes whatever does not depend on an obstacle or on a node that fails.
    pub keep_going: bool,
    /// It advances to [`Plan::step_count`], and cancelling it stops the run after the current node.
    pub progress: Option<&'a Progress>,
    pub observer: Option<&'a mut dyn Observer>,
}

/// Sees each node as it has run: a node in a loop once for each turn, and a node in a dead branch never.
pub trait Observer: Send {
    /// An error ends the run. Cloning an array keeps it alive, but copies nothing.
    fn observe(&mut self, computed: &Computed<'_>) -> Result<()>;

    /// Whether to fill [`Computed::inputs`]. While it does, no kernel can reuse the buffer of its input.
    fn wants_inputs(&self) -> bool {
        false
    }
}

pub struct Computed<'a> {
    pub instance: Instance,
    /// The outputs that are arrays, each with its port.
    pub outputs: &'a [(usize, Array)],
    /// In the node's order, with `None` for one that is no array. Empty unless [`Observer::wants_inputs`].
    pub inputs: &'a [Option<Array>],
    /// For a branch or a loop this includes the nodes inside, which were observed before it.
    pub time: Duration,
    /// It is a feed or a constant.
    pub is_given: bool,
}

pub struct Outcome {
    /// For each fetch, its value or why it has none.
    pub fetched: Vec<Result<Array>>,
    /// The nodes that failed while [`Options::keep_going`] was set.
    pub failures: Vec<Error>,
    /// The time spent computing, without the observer's.
    pub time: Duration,
}

impl Plan<'_> {
    /// `feeds` are in the order of the request's. Every run starts from the stored state of variables and tables.
    pub fn run(&self, feeds: &[Array], options: Options<'_>) -> Result<Outcome> {
        // On a thread of the pool the run takes a share of each kernel's work. Outside, it would sleep and be woken for
        // each. The pool is its own, so that a long run holds up nothing else.
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        pool.map_err(|error| Error::internal(format!("no thread could be started: {error}")))?.install(|| {
            memory::prepare_heap();
            self.run_here(feeds, options)
        })
    }

    /// The keys and the values of the table whose handle is the first fetch, as a loader leaves it.
    pub fn table_contents(&self) -> Result<[Array; 2]> {
        self.require_runnable()?;
        let mut run = Run::new(self, &[], Options::default());
        run.entries()?;
        let handle = self.request.fetches.first().and_then(|tensor| run.fetched.remove(tensor));
        dialects::table_contents(&handle.unwrap_or_default().into_resource()?)
    }

    fn run_here(&self, feeds: &[Array], options: Options<'_>) -> Result<Outcome> {
        if !options.keep_going {
            self.require_runnable()?;
        }
        if feeds.len() != self.request.feeds.len() {
            return Err(Error::new(format!("{} values are fed to {} tensors", feeds.len(), self.request.feeds.len())));
        }
        let (start, limit) = (Instant::now(), options.limits.memory);
        let mut run = Run::new(self, feeds, options);
        memory::limited(limit, || run.entries())?;
        let time = start.elapsed().saturating_sub(run.observing);
        let fetched = self.request.fetches.iter().map(|&tensor| run.fetched(tensor)).collect();
        Ok(Outcome { fetched, failures: run.failures, time })
    }
}

struct Run<'a, 'b> {
    plan: &'a Plan<'a>,
    feeds: &'a [Array],
    options: Options<'b>,
    fetched: HashMap<InstanceOutput, Value>,
    resources: HashMap<String, Resource>,
    failures: Vec<Error>,
    failed: HashSet<Instance>,
    /// The run was cancelled, reached its limit of iterations, or was ended by the observer.
    is_over: bool,
    iterations: u64,
    seeds: u64,
    /// How many functions and frames are being run.
    depth: usize,
    observing: Duration,
}

/// One run of one program.
struct Activation {
    slots: Vec<Value>,
    arguments: Vec<Value>,
    results: Vec<Value>,
    /// A `NextIteration` was alive in this turn of the innermost frame.
    goes_on: bool,
}

impl Activation {
    fn read(&mut self, read: Read) -> Value {
        if read.is_last { std::mem::take(&mut self.slots[read.slot]) } else { self.slots[read.slot].clone() }
    }
}

impl<'a, 'b> Run<'a, 'b> {
    fn new(plan: &'a Plan<'a>, feeds: &'a [Array], options: Options<'b>) -> Self {
        Self {
            plan,
            feeds,
            options,
            fetched: HashMap::new(),
            resources: HashMap::new(),
            failures: Vec::new(),
            failed: HashSet::new(),
            is_over: false,
            iterations: 0,
            seeds: 0,
            depth: 0,
            observing: Duration::ZERO,
        }
    }

    fn fetched(&self, tensor: InstanceOutput) -> Result<Array> {
        let value = match self.fetched.get(&tensor) {
            None => Err(Error::new("it is in a branch that was not taken, or in a loop that did not run")),
            Some(Value::Missing) => Err(Error::new("it depends on a node that could not run")),
            Some(value) => value.clone().into_array(),
        };
        value.map_err(|error| error.about(self.plan.model.instance(tensor.instance).output(tensor.port).label()))
    }

    fn entries(&mut self) -> Result<()> {
        self.plan.entries.iter().try_for_each(|&entry| self.program(entry, Vec::new()).map(drop))
    }

    fn program(&mut self, position: usize, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let program = &self.plan.programs[position];
        let slots = vec![Value::Dead; program.slot_count];
        let mut activation = Activation { slots, arguments, results: Vec::new(), goes_on: false };
        self.steps(&program.steps, &mut activation)?;
        Ok(activation.results)
    }

    fn steps(&mut self, steps: &[Step], activation: &mut Activation) -> Result<()> {
        self.depth += 1;
        let done = steps.iter().try_for_each(|step| {
            match &step.action {
                Action::Frame { steps, last_read } => self.frame(steps, last_read, activation)?,
                _ => self.step(step, activation)?,
            }
            self.advance((self.depth == 1).into())
        });
        self.depth -= 1;
        done
    }

    /// Fails once the run is cancelled.
    fn advance(&mut self, steps: u64) -> Result<()> {
        self.options.progress.map_or(Ok(()), |progress| progress.advance(steps)).inspect_err(|_| self.is_over = true)
    }

    fn frame(&mut self, steps: &[Step], last_read: &[usize], activation: &mut Activation) -> Result<()> {
        let outer = std::mem::take(&mut activation.goes_on);
        self.steps(steps, activation)?;
        while std::mem::take(&mut activation.goes_on) {
            self.count_iteration()?;
            self.steps(steps, activation)?;
        }
        activation.goes_on = outer;
        last_read.iter().for_each(|&slot| activation.slots[slot] = Value::Dead);
        Ok(())
    }

    fn step(&mut self, step: &Step, activation: &mut Activation) -> Result<()> {
        let inputs: Vec<_> =
            step.inputs.iter().map(|read| read.map_or(Value::Absent, |at| activation.read(at))).collect();
        let controls: Vec<_> = step.controls.iter().map(|&read| activation.read(read)).collect();
        let outputs = match readiness(&step.action, &inputs, &controls) {
            Readiness::Dead => return Ok(()),
            Readiness::Missing => None,
            Readiness::Ready => self.attempt(step, inputs, activation)?,
        };
        if let Some(slot) = step.done {
            activation.slots[slot] = if outputs.is_some() { Value::Absent } else { Value::Missing };
        }
        let mut outputs = outputs.unwrap_or_default();
        for write in &step.outputs {
            let value = outputs.get_mut(write.port - first_port(step)).map_or(Value::Missing, std::mem::take);
            if write.is_fetched && !matches!(value, Value::Dead) {
                let tensor = InstanceOutput { instance: step.instance, port: write.port };
                self.fetched.insert(tensor, value.array().map_or_else(|| value.clone(), Value::Array));
            }
            if let Some(slot) = write.slot {
                activation.slots[slot] = value;
            }
        }
        Ok(())
    }

    /// The outputs, or `None` if the node failed and the run goes on.
    fn attempt(&mut self, step: &Step, inputs: Vec<Value>, activation: &mut Activation) -> Result<Option<Vec<Value>>> {
        let wants_inputs = self.options.observer.as_ref().is_some_and(|observer| observer.wants_inputs());
        let kept: Vec<_> = if wants_inputs { inputs.iter().map(Value::array).collect() } else { Vec::new() };
        let (start, observing) = (Instant::now(), self.observing);
        let error = match self.act(step, inputs, activation).and_then(|outputs| require_outputs(step, outputs)) {
            Ok(outputs) => {
                let time = start.elapsed().saturating_sub(self.observing - observing);
                self.observe(step, &kept, &outputs, time)?;
                return Ok(Some(outputs));
            }
            Err(error) if self.is_over => return Err(error),
            Err(error) => error,
        };
        let node = self.plan.model.instance(step.instance);
        let error = error.about(format_args!("{} ({})", node.name(), node.op()));
        if !self.options.keep_going {
            return Err(error);
        }
        self.failures.extend(self.failed.insert(step.instance).then_some(error));
        Ok(None)
    }

    fn act(&mut self, step: &Step, inputs: Vec<Value>, activation: &mut Activation) -> Result<Vec<Value>> {
        Ok(match &step.action {
            Action::Compute(Kernel::Pure(compute)) => Value::of_arrays(compute(Operands(inputs).into_inputs()?)?),
            Action::Compute(Kernel::General(compute)) => compute(self, Operands(inputs))?,
            // A reference stays one: TensorFlow's `Identity` shares a variable's buffer, and so sees later writes.
            Action::Compute(Kernel::Forward) => inputs,
            Action::Stored(array) => vec![Value::Array(array.clone())],
            Action::Feed { position, .. } => vec![Value::Array(self.feeds[*position].clone())],
            Action::Argument(position) => {
                activation.arguments.get_mut(*position).map(std::mem::take).into_iter().collect()
            }
            Action::Return => {
                activation.results = inputs;
                Vec::new()
            }
            Action::Switch => {
                let mut inputs = Operands(inputs);
                let mut outputs = vec![Value::Dead; 2];
                outputs[usize::from(inputs.array(1)?.flag()?)] = inputs.value(0)?;
                outputs
            }
            Action::Merge => {
                let position = inputs.iter().position(|input| !matches!(input, Value::Dead)).unwrap_or(0);
                vec![Operands(inputs).value(position)?, Array::scalar(position as i32)?.into()]
            }
            Action::NextIteration => {
                activation.goes_on = true;
                inputs
            }
            Action::Enter { .. } | Action::Exit | Action::Unavailable | Action::Frame { .. } => inputs,
        })
    }

    fn observe(&mut self, step: &Step, inputs: &[Option<Array>], outputs: &[Value], time: Duration) -> Result<()> {
        let Some(observer) = &mut self.options.observer else { return Ok(()) };
        let start = Instant::now();
        let arrays = (first_port(step)..).zip(outputs).filter_map(|(port, value)| Some((port, value.array()?)));
        let outputs: Vec<_> = arrays.collect();
        if !outputs.is_empty() {
            let is_given = matches!(step.action, Action::Stored(_) | Action::Feed { .. });
            let computed = Computed { instance: step.instance, outputs: &outputs, inputs, time, is_given };
            observer.observe(&computed).inspect_err(|_| self.is_over = true)?;
        }
        self.observing += start.elapsed();
        Ok(())
    }
}

enum Readiness {
    Ready,
    Dead,
    Missing,
}

fn readiness(action: &Action, inputs: &[Value], controls: &[Value]) -> Readiness {
    let is_dead = |value: &Value| matches!(value, Value::Dead);
    let is_missing = |value: &Value| matches!(value, Value::Missing);
    let (dead, missing) = match action {
        Action::Merge => (inputs.iter().all(is_dead), false),
        // These pass each value on by itself, so that one missing result of a function does not spoil the others.
        Action::Return => (false, false),
        Action::Compute(Kernel::Forward) => (inputs.iter().chain(controls).any(is_dead), false),
        _ => {
            let is_unavailable = matches!(action, Action::Unavailable);
            (inputs.iter().chain(controls).any(is_dead), is_unavailable || inputs.iter().any(is_missing))
        }
    };
    if dead {
        Readiness::Dead
    } else if missing || controls.iter().any(is_missing) {
        Readiness::Missing
    } else {
        Readiness::Ready
    }
}

/// The port of the first value that a step gives.
fn first_port(step: &Step) -> usize {
    if let Action::Feed { port, .. } = step.action { port } else { 0 }
}

fn require_outputs(step: &Step, outputs: Vec<Value>) -> Result<Vec<Value>> {
    match step.outputs.last() {
        Some(write) if write.port - first_port(step) >= outputs.len() => {
            Err(Error::new(format!("it gives no output {}", write.port)))
        }
        _ => Ok(outputs),
    }
}

impl Context for Run<'_, '_> {
    fn call(&mut self, callee: Callee, arguments: Vec<Value>) -> Result<Vec<Value>> {
        self.program(callee.0, arguments)
    }

    fn count_iteration(&mut self) -> Result<()> {
        self.iterations += 1;
        if self.iterations <= self.options.limits.iterations {
            return self.advance(0);
        }
        self.is_over = true;
        Err(Error::over_limit(format!("the model's loops have not ended after {} turns", grouped(self.iterations - 1)))
            .hint(Hint::RaiseIterationLimit))
    }

    fn resource(&mut self, name: &str, make: &dyn Fn() -> Resource) -> Resource {
        self.resources.entry_ref(name).or_insert_with(make).clone()
    }

    fn seed(&mut self) -> u64 {
        self.seeds += 1;
        self.seeds
    }
}
