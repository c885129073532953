//! The distinctions between ops that some part of tftui acts on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    // Where values come from.
    /// Holds its value in the attribute `value`.
    Constant,
    /// Its value is in a checkpoint rather than in the graph.
    Variable,
    /// Gives a handle to state, where the older variables give a mutable reference.
    Handle,
    /// Stands for a value that the caller feeds.
    Placeholder,
    /// A placeholder that passes its input on when it is not fed.
    HasDefault,
    /// An empty `shape` attribute says nothing about the shape, rather than "scalar".
    ShapeIsOptional,
    /// Takes the next element from a queue or an iterator.
    Dequeues,

    // Passing a value on.
    /// Its first output is its first input, and it does nothing else.
    Identity,
    /// Each output is the input at the same position.
    IdentityN,
    /// Its outputs hold its first input unchanged, though it may read, check or route that value.
    Forwards,
    /// Reads the variable behind a handle.
    ReadsVariable,
    /// Computes nothing, and only groups its control inputs.
    NoOp,
    /// `remove_training_nodes` splices it out.
    Spliced,
    /// Fails on NaN or infinity, and otherwise passes its input on.
    ChecksNumerics,

    // What freezing asks.
    /// Gives its input back whatever its dtype, a variable's handle included.
    ForwardsAnyType,
    /// Takes a variable's handle and changes nothing: it reads all of the value, a part of it, or its shape.
    InspectsVariable,
    /// Tells whether a variable has been given a value.
    TestsInitialization,
    /// Changes a variable in place.
    WritesVariable,
    /// A resource that gets its contents while the graph runs, rather than from a file when it is loaded.
    StartsEmpty,

    // Reaching outside the graph.
    /// Opens or lists files.
    ReadsFiles,
    /// Makes or changes files.
    WritesFiles,
    /// Writes a checkpoint.
    Saves,
    /// Talks to another process.
    UsesNetwork,
    /// Calls a function of the Python process that built the graph.
    RunsPython,

    // How a classifier ends.
    /// Gives the weighted sums of a layer, before any activation but a fused one.
    EndsLinearLayer,
    GivesProbabilities,
    /// Picks classes from their scores.
    Chooses,
    /// A loss whose first input is logits.
    ScoresLogits,
    /// Gives the elements of its first input another shape, in the same order.
    Reshapes,
    /// Gives the numbers of its first input another dtype or scale.
    Requantizes,
    /// Uses only the shape of its input.
    ReadsShape,

    // Functions.
    /// Runs the function in its attribute `f` once, with its inputs as the arguments.
    Call,
    /// Its first input chooses one of several functions, which takes the other inputs.
    Branch,
    /// Runs a body while a condition holds, both on its inputs.
    Loop,

    // TensorFlow 1's control flow.
    /// Sends its input to one of two outputs, and leaves the other dead.
    Switch,
    /// Gives whichever of its inputs is alive.
    Merge,
    /// Takes a value into the frame of a loop.
    Enter,
    /// Takes a value out of the frame of a loop.
    Exit,
    /// Closes the cycle of a loop.
    NextIteration,

    // State.
    /// Sets the variable at its first input to its second input.
    Assigns,
    /// Reads tensors from a checkpoint.
    Restores,
    /// A lookup table.
    Table,
    /// A table that is filled once, and never changes after that.
    FixedTable,
    /// Fills a table from its inputs.
    FillsTableFromTensors,
    /// Fills a table from a file or a dataset.
    FillsTableFromOutside,
}
