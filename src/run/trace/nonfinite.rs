//! A tensor in which NaN or infinity appears, and the values that it was computed from.

use crate::error::Result;
use crate::model::{InstanceOutput, Model, Node};
use crate::ops::Trait;
use crate::progress::Progress;
use crate::run::array::Array;
use crate::run::execute::Computed;
use crate::run::job::output_of;
use crate::tensor::{Element, Statistics, Values};
use crate::text::grouped;

/// A concatenation may have thousands of inputs.
const MAX_OPERANDS: usize = 8;

#[derive(Clone, serde::Serialize)]
pub struct Nonfinite {
    #[serde(skip)]
    pub tensor: InstanceOutput,
    pub name: String,
    pub function: Option<String>,
    pub op: String,
    /// Of the first NaN, or of the first infinity if there is no NaN.
    pub at: Vec<u64>,
    pub value: Element,
    pub nan: u64,
    pub inf: u64,
    pub count: u64,
    /// Empty for a feed or a constant.
    pub inputs: Vec<Operand>,
}

#[derive(Clone, serde::Serialize)]
pub struct Operand {
    pub name: String,
    /// The element that went into the one in question, if the op works element by element.
    pub value: Option<Element>,
    pub stats: Option<Statistics>,
}

impl Nonfinite {
    pub(super) fn find(
        model: &Model,
        computed: &Computed<'_>,
        tensor: InstanceOutput,
        array: &Array,
        [nan, inf]: [u64; 2],
    ) -> Result<Self> {
        let (output, values) = (output_of(model, tensor), array.values()?);
        let is_wanted = |number: f64| if nan > 0 { number.is_nan() } else { number.is_infinite() };
        let index = values.iter().position(|element| parts(&element).into_iter().any(is_wanted)).unwrap_or(0) as u64;
        let (node, at) = (output.node, values.position(index));
        let mut inputs = Vec::new();
        for (source, array) in node.inputs().zip(computed.inputs).take(MAX_OPERANDS) {
            let Some((source, array)) = source.zip(array.as_ref()) else { continue };
            let operand = array.values()?;
            let value = if is_elementwise(node) || operand.count() == 1 { broadcast_to(&operand, &at) } else { None };
            inputs.push(Operand { name: source.label(), value, stats: operand.statistics(&Progress::default())? });
        }
        Ok(Self {
            tensor,
            name: output.label(),
            function: Some(node.graph().name().to_owned()).filter(|_| node.graph().id() != crate::model::MAIN),
            op: node.op().to_owned(),
            at,
            value: values.get(index),
            nan,
            inf,
            count: values.count(),
            inputs,
        })
    }

    /// `nan at [0, 1]; not finite: 2 of 8`
    pub fn describe(&self) -> String {
        let place = if self.at.is_empty() { String::new() } else { format!(" at {:?}", self.at) };
        let (bad, all) = (grouped(self.nan + self.inf), grouped(self.count));
        format!("{}{place}; not finite: {bad} of {all}", self.value.brief())
    }
}

impl Operand {
    /// `-1 there; from -1 to 3`
    pub fn describe(&self) -> String {
        let mut clauses = Vec::from_iter(self.value.as_ref().map(|value| format!("{} there", value.brief())));
        if let Some(stats) = &self.stats {
            let range = stats.min.as_ref().zip(stats.max.as_ref());
            clauses.extend(range.map(|(min, max)| format!("from {} to {}", min.brief(), max.brief())));
            let counts = [("zeros", stats.zeros), ("infinite", stats.inf), ("NaN", stats.nan)];
            clauses.extend(
                counts.iter().filter(|it| it.1 > 0).map(|(what, count)| format!("{what}: {}", grouped(*count))),
            );
        }
        clauses.join("; ")
    }
}

fn is_elementwise(node: Node<'_>) -> bool {
    node.is_any(&[Trait::Elementwise, Trait::Broadcasts])
}

fn parts(element: &Element) -> [f64; 2] {
    match *element {
        Element::Complex64(re, im) => [re.into(), im.into()],
        Element::Complex128(re, im) => [re, im],
        _ => [element.real().unwrap_or(0.0), 0.0],
    }
}

/// The element that broadcasting puts at `position`.
fn broadcast_to(operand: &Values, position: &[u64]) -> Option<Element> {
    let own = position.get(position.len().checked_sub(operand.dims().len())?..)?;
    let step = |index: u64, (&size, &along): (&u64, &u64)| match size {
        1 => Some(index),
        _ => (along < size).then_some(index * size + along),
    };
    operand.dims().iter().zip(own).try_fold(0, step).map(|index| operand.get(index))
}
