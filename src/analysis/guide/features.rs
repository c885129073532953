//! The features that a model reads from each `tf.Example`.

use serde_json::{Value, json};

use super::constants;
use crate::analysis::Analysis;
use crate::model::Node;
use crate::proto::wire::put_bytes;
use crate::tensor::{DType, Element, Shape};

#[derive(Clone, Debug)]
pub struct Feature {
    pub key: String,
    pub dtype: DType,
    pub presence: Presence,
}

#[derive(Clone, Debug)]
pub enum Presence {
    /// Each example must have values of this shape.
    Required(Shape),
    /// With the default, if it is one constant.
    Optional(Shape, Option<Element>),
    /// Any number of values, or none.
    Variable,
}

/// `None` if the graph computes the keys.
pub fn of_parser(analysis: &Analysis, parser: Node<'_>) -> Option<Vec<Feature>> {
    let dtypes = |attr| {
        let codes = parser.attr_list(attr).unwrap_or_default().r#type;
        codes.into_iter().map(DType::from_code).collect::<Option<Vec<_>>>()
    };
    let (sparse, dense, ragged) = (dtypes("sparse_types")?, dtypes("Tdense")?, dtypes("ragged_value_types")?);
    let keys_at = |first: usize, count: usize| {
        let each = (first..first + count).map(|position| constants::strings(analysis, parser.input(position)?));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    };
    let listed = |attr| {
        Some(Vec::from_iter(parser.attr_list(attr)?.s.iter().map(|it| String::from_utf8_lossy(it).into_owned())))
    };
    // The keys are attributes for a single example, an input each in the first version, and three lists in the second.
    let (keys, first_default) = match (listed("dense_keys"), parser.attr_int("Nsparse")) {
        (Some(dense_keys), _) => ([listed("sparse_keys").unwrap_or_default(), dense_keys].concat(), 1),
        (None, Some(_)) => (keys_at(2, sparse.len() + dense.len())?, 2 + sparse.len() + dense.len()),
        (None, None) => (keys_at(2, 3)?, 5),
    };
    let shapes = parser.attr_list("dense_shapes").unwrap_or_default().shape;
    (keys.len() == sparse.len() + dense.len() + ragged.len() && shapes.len() == dense.len()).then_some(())?;

    let presence = |(index, shape): (usize, Shape)| {
        let default = parser.input(first_default + index);
        // The default is empty if the feature is required. Python reshapes any other from a constant.
        let source =
            default.and_then(|it| if it.node.is(crate::ops::Trait::Reshapes) { it.node.input(0) } else { Some(it) });
        match source.and_then(|source| constants::elements(analysis, source)).as_deref() {
            _ if shape.count().is_none() => Presence::Variable,
            Some([]) => Presence::Required(shape),
            Some([first, rest @ ..]) if rest.iter().all(|other| other == first) => {
                Presence::Optional(shape, Some(first.clone()))
            }
            _ => Presence::Optional(shape, None),
        }
    };
    let variable = |dtype| (dtype, Presence::Variable);
    let dense = dense.into_iter().zip(shapes.iter().map(Shape::from).enumerate().map(presence));
    let kinds = sparse.into_iter().map(variable).chain(dense).chain(ragged.into_iter().map(variable));
    Some(keys.into_iter().zip(kinds).map(|(key, (dtype, presence))| Feature { key, dtype, presence }).collect())
}

impl Feature {
    /// How many values an example must have.
    pub fn required_count(&self) -> Option<u64> {
        if let Presence::Required(shape) = &self.presence { shape.count() } else { None }
    }

    /// `float32 [2], required`.
    pub fn describe(&self) -> String {
        let dtype = self.dtype;
        match &self.presence {
            Presence::Required(shape) => format!("{dtype} {shape}, required"),
            Presence::Optional(shape, Some(default)) => format!("{dtype} {shape}, by default {}", default.brief()),
            Presence::Optional(shape, None) => format!("{dtype} {shape}, optional"),
            Presence::Variable => format!("{dtype}, any number"),
        }
    }

    pub fn json(&self) -> Value {
        let (shape, default) = match &self.presence {
            Presence::Required(shape) => (shape.clone(), None),
            Presence::Optional(shape, default) => (shape.clone(), default.as_ref()),
            Presence::Variable => (Shape::new([-1]), None),
        };
        let required = self.required_count().is_some();
        json!({ "key": self.key, "dtype": self.dtype, "shape": shape, "required": required, "default": default })
    }
}

/// More values than this are not worth writing out.
const MAX_VALUES: u64 = 4096;

fn count(feature: &Feature) -> Option<usize> {
    feature.required_count().filter(|&count| count <= MAX_VALUES).map(|count| count as usize)
}

/// A serialised example that the parser accepts: it has each feature that there is no default for.
pub fn sample_example(features: &[Feature]) -> Vec<u8> {
    let entry = |feature: &Feature| {
        let list = match (feature.dtype, count(feature)?) {
            (DType::String, count) => field(1, &field(1, b"sample").repeat(count)),
            (DType::Float32, count) => field(2, &field(1, &0.5_f32.to_le_bytes().repeat(count))),
            (_, count) => field(3, &field(1, &[1].repeat(count))),
        };
        Some(field(1, &[field(1, feature.key.as_bytes()), field(2, &list)].concat()))
    };
    field(1, &features.iter().filter_map(entry).flatten().collect::<Vec<_>>())
}

fn field(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    put_bytes(&mut encoded, number, payload);
    encoded
}
