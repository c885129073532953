//! What planning makes of a graph: steps in order, which pass values through numbered slots.

use crate::model::Instance;
use crate::run::array::Array;
use crate::run::kernel::Kernel;

/// The main graph or one call of a function, with its plain calls inlined.
pub struct Program {
    pub steps: Vec<Step>,
    pub slot_count: usize,
}

pub struct Step {
    pub instance: Instance,
    pub action: Action,
    /// `None` is an input that is left out or not needed.
    pub inputs: Vec<Option<Read>>,
    /// Control inputs. They carry nothing but whether their node ran.
    pub controls: Vec<Read>,
    pub outputs: Vec<Write>,
    /// Where the step says that it ran, if any other waits for it.
    pub done: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub slot: usize,
    /// The value is moved out of its slot, so that the kernel can reuse its buffer, and it is freed afterwards.
    pub is_last: bool,
}

#[derive(Clone, Copy)]
pub struct Write {
    pub port: usize,
    /// `None` if no step reads it.
    pub slot: Option<usize>,
    pub is_fetched: bool,
}

pub enum Action {
    Compute(Kernel),
    Stored(Array),
    /// Gives the request's feed at this position as the output `port`.
    Feed {
        position: usize,
        port: usize,
    },
    Argument(usize),
    /// Ends a function, with its inputs as the results.
    Return,
    /// The node is an obstacle.
    Unavailable,

    // TensorFlow 1's control flow, which `frames` explains.
    Switch,
    Merge,
    Enter {
        frame: String,
        is_constant: bool,
    },
    Exit,
    NextIteration,
    /// Repeats its steps while any `NextIteration` among them is alive, and then frees the slots in `last_read`.
    Frame {
        steps: Vec<Step>,
        last_read: Vec<usize>,
    },
}

impl Step {
    pub fn new(instance: Instance, action: Action) -> Self {
        Self { instance, action, inputs: Vec::new(), controls: Vec::new(), outputs: Vec::new(), done: None }
    }

    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().flatten().chain(&self.controls).map(|read| read.slot)
    }

    pub fn writes(&self) -> impl Iterator<Item = usize> {
        self.outputs.iter().filter_map(|write| write.slot).chain(self.done)
    }
}
