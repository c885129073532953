//! The registry: what tftui knows of each op, in one table for each dialect.
//!
//! A graph looks each of its distinct op names up once, when the name is interned. Everything else asks the node
//! (`node.is(Trait::Call)`), and spells no op's name.

mod family;
mod keras;
mod keras_functions;
pub mod names;
mod row;
mod tensorflow;
mod tflite;
mod traits;

use std::sync::LazyLock;

pub use family::{CellKind, ConvKind, Family, Nonlinearity, NormKind, Operator, Reducer, Scoring, Yields};
pub use row::Op;
use row::Table;
pub use traits::Trait;

/// The vocabulary of a graph's ops. `Conv2D` is an op in TensorFlow and a layer in Keras, with other attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// NodeDefs as TensorFlow stores them, from a GraphDef, a meta graph, a SavedModel or an event log.
    #[default]
    TensorFlow,
    Tflite,
    Keras,
    /// The keys of a checkpoint that has no graph. They have no edges.
    Checkpoint,
}

impl Dialect {
    /// An op that the table lacks has no traits.
    pub fn op(self, name: &str) -> Op {
        static TENSORFLOW: LazyLock<Table> = LazyLock::new(|| Table::new(tensorflow::ROWS));
        static TFLITE: LazyLock<Table> = LazyLock::new(|| Table::new(tflite::ROWS));
        static KERAS: LazyLock<Table> = LazyLock::new(|| Table::new(keras::ROWS));
        match self {
            Self::TensorFlow => TENSORFLOW.get(name),
            Self::Tflite => TFLITE.get(name),
            Self::Keras => KERAS.get(name),
            Self::Checkpoint => Op::default(),
        }
    }

    /// Whether each node is a whole layer, rather than one of the ops that make it.
    pub fn has_layers_as_nodes(self) -> bool {
        match self {
            Self::Keras => true,
            Self::TensorFlow | Self::Tflite | Self::Checkpoint => false,
        }
    }

    /// Whether the file states each tensor's name and dtype. TensorFlow leaves them to the signature of the op.
    pub fn declares_tensors(self) -> bool {
        match self {
            Self::TensorFlow => false,
            Self::Tflite | Self::Keras | Self::Checkpoint => true,
        }
    }
}

/// A function that a Keras model applies, by its name in snake case.
pub fn keras_function(name: &str) -> Op {
    static FUNCTIONS: LazyLock<Table> = LazyLock::new(|| Table::new(keras_functions::ROWS));
    FUNCTIONS.get(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_op_has_one_row() {
        for rows in [tensorflow::ROWS, tflite::ROWS, keras::ROWS, keras_functions::ROWS] {
            let mut names: Vec<_> = rows.iter().flat_map(|row| row.names()).collect();
            names.sort_unstable();
            let repeated: Vec<_> = names.windows(2).filter(|pair| pair[0] == pair[1]).collect();
            assert!(repeated.is_empty(), "{repeated:?}");
        }
    }

    #[test]
    fn a_name_means_what_its_dialect_says() {
        assert!(Dialect::TensorFlow.op("While").is(Trait::Loop) && Dialect::Tflite.op("WHILE").is(Trait::Loop));
        assert!(!Dialect::Tflite.op("While").is(Trait::Loop));
    }

    #[test]
    fn a_pattern_covers_a_family_of_names() {
        let is = |name, wanted| Dialect::TensorFlow.op(name).is(wanted);
        assert!(is("QueueDequeueManyV2", Trait::Dequeues) && !is("QueueEnqueueV2", Trait::Dequeues));
        assert!(is("MutableDenseHashTableV2", Trait::Table) && !is("LookupTableFindV2", Trait::Table));
    }
}
