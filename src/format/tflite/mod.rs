//! TFLite models. Subgraph 0 is the main graph, and the others are its functions.

mod facts;
mod file;
mod flatbuffer;
mod flexbuffer;
mod metadata;
mod options;
mod refusals;
mod schema;
mod sparse;
mod storage;
mod subgraph;
mod tensors;
#[cfg(test)]
mod tests;

use bytes::Bytes;

use super::budget::Budget;
use super::callable;
use crate::error::Result;
use crate::model::{Ends, GraphId, Id, Model, Origin, Signature};
use crate::sorting::Arrange;
use file::ModelFile;
use flatbuffer::{Table, damaged};
use subgraph::{Constants, Subgraph};

const SUBGRAPHS: usize = 2;
const SIGNATURES: usize = 7;

pub fn read(bytes: Bytes, mut origin: Origin) -> Result<Model> {
    let budget = Budget::of(&origin);
    let root = Table::root(&bytes, &budget)?;
    let tables = root.tables(SUBGRAPHS)?;
    let file = ModelFile::read(&bytes, root, &tables, &budget)?;
    let mut constants = Constants::default();
    let subgraphs = GraphId::enumerate(tables).map(|(id, table)| {
        budget.spend(size_of::<Subgraph>())?;
        subgraph::read(&file, table, id, &mut constants)
    });
    let subgraphs = subgraphs.collect::<Result<Vec<_>>>()?;
    let main = subgraphs.first().ok_or_else(|| damaged("it has no subgraph"))?;
    let ends = Ends { inputs: main.inputs.clone(), outputs: main.outputs.clone(), ..Ends::default() };
    let signatures = root.tables(SIGNATURES)?.into_iter().map(|table| signature(table, &subgraphs, &budget));
    let mut signatures = signatures.collect::<Result<Vec<_>>>()?;
    signatures.arrange_by(|a, b| a.key.cmp(&b.key));

    origin.facts = facts::of(&file, root, origin.member())?;
    origin.partial = file.lost_buffers();
    origin.refusals = refusals::all(root, &file.operator_codes)?;
    let mut model = Model::new(origin, subgraphs.into_iter().map(|subgraph| subgraph.graph).collect());
    model.card = metadata::card(&file, root, &ends).unwrap_or_default();
    (model.ends, model.signatures, model.weights) = (Some(ends), signatures, constants.weights);
    Ok(model)
}

fn signature(table: Table<'_>, subgraphs: &[Subgraph], budget: &Budget) -> Result<Signature> {
    let subgraph = subgraphs.get(table.scalar::<u32>(4)? as usize);
    let subgraph = subgraph.ok_or_else(|| damaged("a signature has no subgraph"))?;
    let tensor = |entry: Table<'_>| {
        let at = subgraph.tensors.get(entry.scalar::<u32>(1)? as usize).copied().flatten();
        callable::signature_tensor(&subgraph.graph, entry.text(0)?, at, budget)
    };
    let side = |slot| {
        let mut tensors = table.tables(slot)?.into_iter().map(tensor).collect::<Result<Vec<_>>>()?;
        tensors.arrange_by(|a, b| a.key.cmp(&b.key));
        Result::<_>::Ok(tensors)
    };
    Ok(Signature { key: table.text(2)?, inputs: side(0)?, outputs: side(1)? })
}
