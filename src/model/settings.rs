//! Settings that a file keeps as JSON or the like, whole. A node's attributes show them, but cannot hold what is nested
//! or a double's precision.

use std::sync::Arc;

use serde_json::{Map, Value, json};

/// The key of the object that stands for a tensor among the arguments.
const INPUT: &str = "__input__";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// A Keras layer's configuration, which its calls share, or a TFLite operator's custom options.
    pub values: Arc<Value>,
    /// What a Keras layer is called with, by keyword or as `arg0`, `arg1`. See [`Settings::input`] for the tensors.
    pub arguments: Map<String, Value>,
    pub definition: Definition,
    /// Keras 3 wrote them. It gives some settings another meaning.
    pub is_keras_3: bool,
}

/// What the name of a node's op stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    /// A layer that may be one of Keras's own. An .h5 file does not say for sure.
    Stock,
    /// A function of tensors, which Keras 3 may name like a layer.
    Function,
    /// Somebody's own layer or operator, which may be named like a stock one.
    #[default]
    Custom,
}

impl Definition {
    /// For a Keras object as `{module, class_name, config}`. A registered class is stored as `package>Class`.
    pub fn is_stock(entry: &Value) -> bool {
        let is_keras = |module: &str| matches!(module.split('.').next(), Some("keras" | "tf_keras"));
        entry.get("module").is_none_or(|module| module.as_str().is_some_and(is_keras))
            && entry["class_name"].as_str().is_some_and(|class| !class.contains('>'))
    }
}

impl Settings {
    /// What stands for the node's input at this position, wherever an argument has a tensor.
    pub fn input(position: usize) -> Value {
        json!({ INPUT: position })
    }

    /// The reverse of [`Settings::input`].
    pub fn as_input(value: &Value) -> Option<usize> {
        usize::try_from(value.get(INPUT)?.as_u64()?).ok()
    }

    /// The positions of all the inputs within a value. The parser has bounded its depth.
    pub fn inputs_within(value: &Value) -> Vec<usize> {
        match (Self::as_input(value), value) {
            (Some(position), _) => vec![position],
            (None, Value::Array(items)) => items.iter().flat_map(Self::inputs_within).collect(),
            (None, Value::Object(entries)) => entries.values().flat_map(Self::inputs_within).collect(),
            (None, _) => Vec::new(),
        }
    }
}
