//! A Keras layer's settings and the arguments of its call, in the spellings of Keras 1, 2 and 3.

use serde_json::Value;

use super::num::Num;
use super::operands::MAX_RANK;
use crate::model::{Definition, Node, Settings};
use crate::ops::{self, Dialect, Op};

/// Their functions go by their own names. Those of others do not, since `strings.split` is no `split`.
const PLAIN_MODULES: [&str; 6] = ["compat", "v1", "math", "nn", "linalg", "__operators__"];

/// One call of a layer, or of a function that Keras records as one.
#[derive(Clone, Copy)]
pub struct KerasCall<'a> {
    pub class: &'a str,
    pub config: &'a Value,
    definition: Definition,
    settings: &'a Settings,
    /// What each input is to the layer, such as `kernel`.
    roles: &'a [String],
}

impl<'a> KerasCall<'a> {
    pub fn new(class: &'a str, settings: &'a Settings, roles: &'a [String]) -> Self {
        Self { class, config: &settings.values, definition: settings.definition, settings, roles }
    }

    pub fn of(node: Node<'a>) -> Option<Self> {
        let settings = node.settings().filter(|_| node.graph().dialect() == Dialect::Keras)?;
        Some(Self::new(node.op(), settings, node.declared_input_names()))
    }

    /// The layer that this one holds as `{class_name, config}`, with the same arguments.
    pub fn wrapped(self, entry: &'a Value) -> Self {
        let definition = if Definition::is_stock(entry) { Definition::Stock } else { Definition::Custom };
        Self { class: entry["class_name"].as_str().unwrap_or_default(), config: &entry["config"], definition, ..self }
    }

    /// What the registry says of it. People give their own layers the names of stock ones, so those get nothing.
    pub fn op(self) -> Op {
        match (self.function(), self.definition) {
            (Some(function), _) => ops::keras_function(&function),
            (None, Definition::Stock) => Dialect::Keras.op(self.class),
            (None, _) => Op::default(),
        }
    }

    pub fn is_stock_layer(self) -> bool {
        self.definition == Definition::Stock
    }

    pub fn is_keras_3(self) -> bool {
        self.settings.is_keras_3
    }

    /// `reduce_mean` for Keras 2's `tf.math.reduce_mean`, and `expand_dims` for Keras 3's `ExpandDims`.
    pub fn function(self) -> Option<String> {
        (self.definition == Definition::Function).then(|| match self.config["function"].as_str() {
            Some(path) => path.split('.').filter(|part| !PLAIN_MODULES.contains(part)).collect::<Vec<_>>().join("_"),
            None => snake_case(self.class),
        })
    }

    /// The first of these that is set, in the call or in the layer. Keras has renamed many.
    pub fn setting(self, keys: &[&str]) -> &'a Value {
        let all = keys.iter().flat_map(|&key| self.argument(key).into_iter().chain(self.config.get(key)));
        all.into_iter().find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    /// By its keyword, or as `arg0`, `arg1`.
    pub fn argument(self, key: &str) -> Option<&'a Value> {
        self.settings.arguments.get(key)
    }

    pub fn arguments(self) -> impl Iterator<Item = &'a Value> {
        self.settings.arguments.values()
    }

    /// Whether a layer that looks words up gives a dense tensor of their ids.
    pub fn gives_ids(self) -> bool {
        self.config["output_mode"] == "int" && !self.flag("ragged") && !self.flag("invert")
    }

    pub fn flag(self, key: &str) -> bool {
        self.setting(&[key]) == true
    }

    pub fn size(self, keys: &[&str]) -> Num {
        Num::from(self.setting(keys).as_i64()).size()
    }

    pub fn real(self, keys: &[&str]) -> Option<f64> {
        self.setting(keys).as_f64()
    }

    /// One integer or a short list of them.
    pub fn ints(self, keys: &[&str]) -> Option<Vec<i64>> {
        self.sizes(keys)?.into_iter().map(Num::known).collect()
    }

    /// As [`KerasCall::ints`], where `null` is an unknown one.
    pub fn sizes(self, keys: &[&str]) -> Option<Vec<Num>> {
        let size = |item: &Value| if item.is_null() { Some(Num::Unknown) } else { item.as_i64().map(Num::Known) };
        match self.setting(keys) {
            Value::Array(items) if items.len() <= MAX_RANK => items.iter().map(size).collect(),
            single => Some(vec![Num::Known(single.as_i64()?)]),
        }
    }

    /// A positive number for each axis, or one for all.
    pub fn per_axis(self, keys: &[&str], axes: usize) -> Option<Vec<i64>> {
        let sizes = self.ints(keys).filter(|sizes| sizes.iter().all(|&size| size > 0))?;
        if self.setting(keys).is_array() { (sizes.len() == axes).then_some(sizes) } else { Some(sizes.repeat(axes)) }
    }

    /// The positions of the tensors within the first of these arguments that is set.
    pub fn tensors(self, keys: &[&str]) -> Vec<usize> {
        Settings::inputs_within(self.setting(keys))
    }

    pub fn tensor(self, keys: &[&str]) -> Option<usize> {
        self.tensors(keys).first().copied()
    }

    /// The tensors that the layer is applied to, as against masks, states and weights.
    pub fn inputs(self) -> Vec<usize> {
        self.tensors(&["arg0", "inputs"])
    }

    /// The positions of all the tensors among the arguments.
    pub fn all_tensors(self) -> Vec<usize> {
        self.arguments().flat_map(Settings::inputs_within).collect()
    }

    /// The positions of the weights that have one of these names, in sublayers whose own name starts with `scope`.
    /// The rest of that name may be the author's, as in `backward_feed_forward`.
    pub fn weights(self, scope: &str, names: &[&str]) -> Vec<usize> {
        let is_scope = |part: &str| part.trim_start_matches('_').trim_start_matches("attention_").starts_with(scope);
        let is_wanted = |role: &str| {
            let (path, name) = role.rsplit_once('/').unwrap_or(("", role));
            path.split('/').any(is_scope) && names.contains(&name)
        };
        (0..self.roles.len()).filter(|&position| is_wanted(&self.roles[position])).collect()
    }

    /// `None` if the file lacks the weight, or stores it under a number alone.
    pub fn weight(self, names: &[&str]) -> Option<usize> {
        self.weights("", names).first().copied()
    }
}

/// As Keras does it: `Conv2D` is `conv2d`, `ReLU` is `re_lu` and `LSTMCell` is `lstm_cell`.
pub fn snake_case(class: &str) -> String {
    let letters: Vec<_> = class.chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        if at > 0 && letter.is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            name.push('_');
        }
        name.extend(letter.to_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn class_names_become_group_names() {
        let names = ["Conv2D", "ReLU", "PReLU", "LSTMCell", "Conv2DTranspose", "ConvLSTM2D"].map(snake_case);
        assert_eq!(names, ["conv2d", "re_lu", "p_re_lu", "lstm_cell", "conv2d_transpose", "conv_lstm2d"]);
    }

    #[test]
    fn a_sublayer_is_known_by_the_start_of_its_name() {
        let scopes = ["forward_feed_forward/cell", "backward_feed_forward/cell", "attention_output", "_output_dense"];
        let (settings, roles) = (Settings::default(), scopes.map(|scope| format!("{scope}/kernel")));
        let found = ["forward", "backward", "output", ""]
            .map(|scope| KerasCall::new("", &settings, &roles).weights(scope, &["kernel"]));
        assert_eq!(found, [&[0][..], &[1], &[2, 3], &[0, 1, 2, 3]]);
    }
}
