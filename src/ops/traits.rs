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
    /// Prints its first input, and gives nothing.
    Prints,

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

    // What optimising asks.
    /// Fails unless its first input is true, and gives nothing.
    Asserts,
    /// Fails unless its input has the shape in its attribute `shape`, and otherwise passes it on.
    ChecksShape,
    /// Marks the condition of a TensorFlow 1 loop, where runtimes look for it.
    LoopCondition,
    /// Its second input is the shape of its output.
    TakesShape,
    /// Whether its first input is less than its second.
    Below,
    /// Gives zeros in the shape of its input.
    GivesZeros,
    /// Drops the axes of size 1 in its attribute `squeeze_dims`.
    Squeezes,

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

    // The machinery of training.
    /// Gives a value that the runtime hands to the graph, as a placeholder does.
    Receives,
    /// Has no output, because it hands its input to the caller.
    Sends,
    /// Takes the next examples from any part of an input pipeline that is no queue or plain iterator.
    GivesExamples,
    /// Belongs to a dataset, an iterator, a queue, a reader or a staging area.
    Pipeline,
    /// Makes or writes a record for TensorBoard.
    Summary,
    /// Makes the file names of a sharded checkpoint.
    NamesShards,
    /// An optimizer's step on one variable.
    AppliesGradient,
    /// Subtracts from a variable, which is how a moving average is kept.
    Decrements,
    /// Made by differentiation, and hardly ever by hand.
    Backward,
    /// Measures the size of one tensor, as a regulariser does.
    Penalty,
    /// Draws the negative classes of a sampled loss.
    SamplesClasses,
    /// Holds predictions against labels, and has no gradient.
    Metric,

    // What a network is built from.
    /// Draws random numbers.
    Random,
    /// Repeats its second input in the shape that its first gives.
    Fills,
    /// Its result follows from a shape or a size, and from no input's elements.
    IgnoresValues,
    /// Counts from a start to a limit.
    Range,
    /// A matrix product, a convolution or a fused cell: a layer when one operand is a weight.
    SumsProducts,
    /// Picks elements of its first input by the indices in its second.
    Gathers,
    /// Batch normalisation as one op. Outputs after the first are statistics.
    NormalisesBatch,
    /// A layer's non-linearity, other than those that give probabilities.
    Activation,
    /// A softmax, in which the scores of a row compete.
    NormalisesScores,
    /// Samples or searches for classes or tokens, given their scores.
    Decodes,
    /// Pools or resizes. Models undo pooling with its gradient.
    Resamples,
    /// Joins its inputs along an axis that they have.
    Concatenates,
    /// Joins its inputs along a new axis.
    Stacks,
    /// Cuts a tensor into parts, and gives each as an output.
    Splits,
    /// Gives one part of its first input.
    Slices,
    /// Repeats its first input.
    Tiles,
    /// Gives the elements of its first input in another order.
    Permutes,
    /// Reads what a loop has written to an array or a list, step by step.
    ReadsSteps,
    /// Turns classes into rows of zeros with a single one.
    OneHot,
    /// Decodes the bytes of an image or a sound file.
    DecodesMedia,

    // Arithmetic whose meaning tells a prediction from a loss.
    /// Adds its inputs.
    Adds,
    /// Takes its second input from its first.
    Subtracts,
    /// Multiplies element by element.
    Multiplies,
    /// Divides element by element.
    Divides,
    /// Changes the sign.
    Negates,
    /// Turns a difference into a distance.
    Magnitude,
    /// Gives a logarithm.
    Logarithm,
    /// One over the square root, by which a normalisation scales.
    InverseRoot,
    /// Keeps a value within a bound.
    Clips,
    /// Takes each element from its second input or its third, as its first says.
    Selects,
    /// Gives booleans from two operands.
    Compares,
    /// Whether its first input is at least its second.
    AtLeast,
    /// Gives the same numbers in another dtype.
    Casts,
    /// Rounds down.
    Floor,
    /// Inverts booleans.
    Not,
    /// Combines the elements along the axes in its second input.
    Reduces,
    /// Combines the rows of its first input that have the same segment id.
    ReducesSegments,
    /// Reads or writes state, in a format where only the order of the ops says which comes first.
    OrderedByFile,
    /// Its runtime computes every output, used or not, so a trace is expected to have them all.
    GivesAllOutputs,
    /// A reduction that adds up, perhaps to divide by the count.
    Sums,
    /// A reduction that gives the mean.
    Averages,

    // Keras's layers and functions.
    /// Its output has the shape of its first input.
    KeepsShape,
    /// Its output has the shape that its first two arguments broadcast to.
    Broadcasts,
    /// A layer that stands for the TensorFlow function in its setting `function`.
    AppliesFunction,
    /// A layer that stands for the TensorFlow node in its setting `node_def`.
    HoldsNodeDef,

    // Weights, and the form that an input must have.
    /// Adds its second input along the channels of its first.
    AddsBias,
    /// Gives the numbers of its first input in another form: dense, or rounded as if they were quantised.
    Repacks,
    DrawsUniform,
    DrawsTruncated,
    /// Makes a random matrix orthogonal.
    Orthogonalises,
    /// Its second input has a row of margins for each axis of its first.
    Pads,
    /// Its second input is the new order of the axes of its first.
    Transposes,
    /// Its second input says where its first gets an axis of size 1.
    InsertsAxis,
    DecodesAudio,
    /// Gives an image another height and width.
    Resizes,
    /// Its second input lists the axes along which it reverses its first.
    Reverses,
    /// A layer that multiplies by its setting `scale`, and adds its `offset`.
    Rescales,
    /// Varies an image in training, and leaves it alone in inference.
    Augments,
    /// Takes serialised `tf.train.Example`s.
    ParsesExamples,

    // What tells one layer from the next.
    /// Computes each element from the elements at the same place in its inputs.
    Elementwise,
    /// A square root, or one over it.
    Root,
    /// The error function or its complement, of which GELU is made.
    ErrorFunction,
    /// Moves values only so that a layer can take them, as around a dilated convolution.
    Interleaves,
    /// Makes, fills or reads the array or list in which a loop keeps its steps.
    HoldsSteps,
    /// Disturbs its input in training, and leaves it alone in inference.
    Drops,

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
