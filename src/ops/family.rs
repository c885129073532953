//! Which typed description an op has. `operation/` reads the node's settings into it.

/// Where a family has a number, it is the count of spatial axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Conv(ConvKind, usize),
    Pool(Reducer, usize),
    GlobalPool(Reducer, usize),
    /// A reduction over given axes, which is a global pool if those are the spatial ones.
    Reduce(Reducer),
    Dense,
    MatMul,
    BatchMatMul,
    Einsum,
    EinsumDense,
    Dot,
    Norm(NormKind),
    Activation(Nonlinearity),
    /// An activation that a setting names.
    NamedActivation,
    /// A cell that runs along a sequence.
    Recurrent(CellKind),
    /// One step of a cell.
    Cell(CellKind),
    /// Cells that run along a sequence in each direction.
    Bidirectional(CellKind),
    ConvLstm(usize),
    /// A recurrent layer whose settings say which cells it has.
    AnyRecurrent,
    /// Runs the recurrent layer in its settings in each direction.
    BidirectionalWrapper,
    /// Applies the layer in its settings to each step of a sequence.
    TimeDistributed,
    /// Cells of which each takes the output of the one before.
    StackedCells,
    MultiHeadAttention,
    Attention(Scoring),
    Embedding,
    /// Picks slices of a tensor, which is an embedding if those are the rows of a weight.
    Gather,
    Arithmetic(Operator),
    Concat,
    /// Keras 1's one layer for arithmetic and concatenation, with a setting that says which.
    Merge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConvKind {
    /// With one group of channels or several.
    Plain,
    Depthwise,
    /// Depthwise, and then 1×1.
    Separable,
    Transposed,
    /// With a filter of its own at each position.
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Max,
    Average,
    /// The root of the mean square.
    L2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormKind {
    Batch,
    Layer,
    Group,
    Rms,
    /// To a Euclidean length of 1.
    L2,
    LocalResponse,
    /// By a mean and a variance that were measured on the data once.
    Standard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nonlinearity {
    Relu,
    Relu6,
    ReluMinus1To1,
    Relu0To1,
    LeakyRelu,
    ThresholdedRelu,
    Prelu,
    Elu,
    Selu,
    Gelu,
    Sigmoid,
    HardSigmoid,
    Tanh,
    Swish,
    HardSwish,
    Mish,
    Softplus,
    Softsign,
    Softmax,
    LogSoftmax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Simple,
    Lstm,
    Gru,
    /// A low-rank filter over a memory of recent inputs.
    Svdf,
}

/// How attention compares a query with a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scoring {
    DotProduct,
    /// The sum of `tanh(query + key)`.
    Additive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Average,
}

impl Family {
    /// Whether its ops have multiply-adds, so that one which cannot be described counts as uncounted.
    pub fn has_products(self) -> bool {
        match self {
            Self::Conv(..) | Self::Dense | Self::MatMul | Self::BatchMatMul | Self::Einsum | Self::EinsumDense => true,
            Self::Dot | Self::MultiHeadAttention | Self::Attention(_) => true,
            Self::Recurrent(_) | Self::Cell(_) | Self::Bidirectional(_) | Self::ConvLstm(_) => true,
            Self::AnyRecurrent | Self::BidirectionalWrapper | Self::StackedCells => true,
            Self::Pool(..) | Self::GlobalPool(..) | Self::Reduce(_) | Self::Norm(_) => false,
            Self::Activation(_) | Self::NamedActivation | Self::Embedding | Self::Gather => false,
            Self::Arithmetic(_) | Self::Concat | Self::Merge | Self::TimeDistributed => false,
        }
    }

    /// A Keras layer that has weights or takes a mean computes in floats. The others leave integers as they are.
    pub(super) fn yields(self) -> Yields {
        match self {
            Self::Activation(Nonlinearity::Prelu | Nonlinearity::Softmax) | Self::Norm(_) => Yields::Policy,
            Self::Embedding => Yields::Policy,
            Self::Dot => Yields::PolicyIfFloat,
            _ if self.has_products() => Yields::Policy,
            _ => Yields::PolicyIfFloat,
        }
    }
}

/// The dtype of what a Keras layer or function gives. TensorFlow's signatures and TFLite's files say it themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    /// The one that the layer's policy computes in.
    Policy,
    /// A float is cast to the policy's dtype, and any other input keeps its own.
    PolicyIfFloat,
    /// That of the first input.
    Input,
    /// That of the operands, where they agree.
    Common,
    /// The same for floats alone, since each version of Keras makes integers real by rules of its own.
    CommonFloat,
    /// Positions along an axis: int64 from TensorFlow's functions, and int32 from those of Keras 3.
    Index,
    /// The ids of words: int64, unless the layer is set to give another encoding.
    Ids,
    /// float32 stays so. What becomes of another dtype depends on the method.
    Resampled,
    Bool,
    Int32,
    Float32,
}
