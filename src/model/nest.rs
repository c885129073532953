//! Python's nested lists and dictionaries of tensors, as a function or a Keras model takes them.

use std::fmt;

/// Its tensors are in the order in which TensorFlow and Keras flatten them.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Nest {
    Tensor,
    Literal(Literal),
    List(Vec<Nest>),
    Tuple(Vec<Nest>),
    /// Sorted by key.
    Dict(Vec<(String, Nest)>),
    /// Anything else, such as a ragged tensor, or a structure that the file does not state.
    #[default]
    Opaque,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    None,
    Flag(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Nest {
    /// The way to each tensor: `p[0]`, `p[1]` and `q.r` for `{"p": [a, b], "q": {"r": c}}`.
    pub fn keys(&self) -> Vec<String> {
        let (mut keys, mut pending) = (Vec::new(), vec![(self, String::new())]);
        while let Some((nest, way)) = pending.pop() {
            match nest {
                Self::Tensor => keys.push(way),
                Self::List(items) | Self::Tuple(items) => {
                    pending.extend(items.iter().enumerate().rev().map(|(at, item)| (item, format!("{way}[{at}]"))));
                }
                Self::Dict(entries) => {
                    let dot = if way.is_empty() { "" } else { "." };
                    pending.extend(entries.iter().rev().map(|(key, item)| (item, format!("{way}{dot}{key}"))));
                }
                Self::Literal(_) | Self::Opaque => {}
            }
        }
        keys
    }
}

/// For people, much as Python prints it.
impl fmt::Display for Literal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => out.write_str("None"),
            Self::Flag(flag) => out.write_str(if *flag { "True" } else { "False" }),
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Float(number) => write!(out, "{number:?}"),
            Self::Text(text) => write!(out, "{text:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Nest::{self, Dict, List, Tensor};

    #[test]
    fn keys_spell_the_way_to_each_tensor() {
        let inner = Dict(vec![("r".into(), Tensor), ("s".into(), Nest::Literal(super::Literal::None))]);
        let nest = Dict(vec![("p".into(), List(vec![Tensor, Tensor])), ("q".into(), inner)]);
        assert_eq!(nest.keys(), ["p[0]", "p[1]", "q.r"]);
    }
}
