//! Sums of products, written in Einstein's notation.

use super::keras::KerasCall;
use super::num::Num::{self, Known, Unknown};
use super::operands::{Checks, Dims, Operands};

/// The size of each label, by its ASCII code.
type Sizes = [Option<Num>; 128];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Einsum {
    /// The labels of each operand, which may have one `...` among them.
    pub terms: Vec<String>,
    pub result: String,
    /// In Keras's `EinsumDense`, the second operand. Otherwise the operands are the inputs, in order.
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub position: Option<usize>,
    /// The sizes of the result's last labels.
    pub output_sizes: Dims,
}

impl Einsum {
    pub fn new(equation: &str) -> Option<Self> {
        let equation = equation.replace(' ', "");
        let (terms, result) = equation.split_once("->").filter(|_| equation.is_ascii() && equation.len() < 256)?;
        Some(Self { terms: terms.split(',').map(str::to_owned).collect(), result: result.to_owned(), kernel: None })
    }

    pub fn of_keras_dense(layer: KerasCall<'_>) -> Option<Self> {
        let kernel = Kernel { position: layer.weight(&["kernel"]), output_sizes: layer.sizes(&["output_shape"])? };
        Some(Self { kernel: Some(kernel), ..Self::new(layer.config["equation"].as_str()?)? })
    }

    pub fn output(&self, operands: &dyn Operands) -> Option<Dims> {
        let (sizes, batch) = self.bind(operands)?;
        let sized = |labels: &str| labels.bytes().map(|label| sizes[usize::from(label)]).collect::<Option<Dims>>();
        match self.result.split_once("...") {
            Some((before, after)) => Some([sized(before)?, batch?, sized(after)?].concat()),
            None => sized(&self.result),
        }
    }

    /// One for each combination of the labels. With more than two operands, it depends on the order of the products.
    pub fn multiply_adds(&self, operands: &dyn Operands) -> Option<Num> {
        match self.terms.len() {
            1 => Some(Known(0)),
            2 => self
                .bind(operands)
                .and_then(|(sizes, batch)| Some(Num::product(batch?.iter().chain(sizes.iter().flatten())))),
            _ => None,
        }
    }

    /// The sizes of the labels, and those that `...` stands for if their number is known.
    fn bind(&self, operands: &dyn Operands) -> Option<(Sizes, Option<Dims>)> {
        let (mut sizes, mut batch) = ([None; 128], Some(Vec::new()));
        let inputs = if self.kernel.is_some() { self.terms.get(..1)? } else { &self.terms };
        for (position, term) in inputs.iter().enumerate() {
            let (dims, labels) = match term.split_once("...") {
                None => (operands.with_rank(position, term.len())?, term.clone()),
                Some((before, after)) => {
                    let known = operands.dims(position);
                    let mut dims = known.map_or(vec![Unknown; before.len() + after.len()], <[Num]>::to_vec);
                    let end = dims.len().checked_sub(after.len()).filter(|&end| end >= before.len())?;
                    let own: Dims = dims.drain(before.len()..end).collect();
                    batch = batch.filter(|_| known.is_some()).and_then(|batch| operands.broadcast(&batch, &own));
                    (dims, format!("{before}{after}"))
                }
            };
            for (label, size) in labels.bytes().zip(dims) {
                let slot: &mut Option<Num> = &mut sizes[usize::from(label)];
                *slot = Some(operands.equal(slot.unwrap_or_default(), size)?);
            }
        }
        let stated = self.kernel.iter().flat_map(|kernel| kernel.output_sizes.iter().rev());
        for (label, &size) in self.result.bytes().rev().filter(|&label| label != b'.').zip(stated) {
            sizes[usize::from(label)].get_or_insert(size);
        }
        Some((sizes, batch))
    }

    pub fn label(&self) -> String {
        match self.kernel {
            Some(_) => "EinsumDense".to_owned(),
            None => format!("Einsum {}->{}", self.terms.join(","), self.result),
        }
    }
}
