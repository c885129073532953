//! TFLite models. Subgraph 0 is the main graph, and the others are its functions.

mod flatbuffer;
mod flexbuffer;
mod options;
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
use super::names::Names;
use crate::error::{Error, Result};
use crate::model::{Ends, GraphId, Id, Model, Origin, Signature};
use crate::source::{self, Member, Zip};
use crate::text::{counted, first_few};
use flatbuffer::{Table, damaged};
use subgraph::{Constants, Subgraph};

const VERSION: usize = 0;
const OPERATOR_CODES: usize = 1;
const SUBGRAPHS: usize = 2;
const DESCRIPTION: usize = 3;
const BUFFERS: usize = 4;
const METADATA: usize = 6;
const SIGNATURES: usize = 7;

const SUBGRAPH_NAME: usize = 4;
const CUSTOM_OPERATOR: i32 = 32;

/// What the subgraphs share.
struct Source<'a> {
    file: &'a Bytes,
    budget: &'a Budget,
    buffers: Vec<Table<'a>>,
    /// Each op's name and version.
    operator_codes: Vec<OperatorCode>,
    subgraph_names: Vec<String>,
}

pub fn read(file: Bytes, mut origin: Origin) -> Result<Model> {
    let budget = Budget::of(&origin);
    let root = Table::root(&file, &budget)?;
    let (tables, mut names) = (root.tables(SUBGRAPHS)?, Names::default());
    let name = |(index, table): (usize, &Table<'_>)| {
        let stored = Some(table.text(SUBGRAPH_NAME)?).filter(|name| !name.is_empty());
        Ok(names.unique(&stored.unwrap_or_else(|| format!("subgraph_{index}")), index))
    };
    let source = Source {
        file: &file,
        budget: &budget,
        buffers: root.tables(BUFFERS)?,
        operator_codes: root.tables(OPERATOR_CODES)?.into_iter().map(operator_code).collect::<Result<_>>()?,
        subgraph_names: tables.iter().enumerate().map(name).collect::<Result<_>>()?,
    };
    let mut constants = Constants::default();
    let subgraphs = GraphId::enumerate(tables).map(|(id, table)| {
        budget.spend(size_of::<Subgraph>())?;
        subgraph::read(&source, table, id, &mut constants)
    });
    let subgraphs = subgraphs.collect::<Result<Vec<_>>>()?;
    let main = subgraphs.first().ok_or_else(|| damaged("it has no subgraph"))?;
    let ends = Ends { inputs: main.inputs.clone(), outputs: main.outputs.clone() };
    let signatures = root.tables(SIGNATURES)?.into_iter().map(|table| signature(table, &subgraphs, &budget));
    let mut signatures = signatures.collect::<Result<Vec<_>>>()?;
    signatures.sort_by(|a, b| a.key.cmp(&b.key));

    origin.facts = source.facts(root, origin.member())?;
    origin.partial = source.lost_buffers().map(Error::damaged);
    let mut model = Model::new(origin, subgraphs.into_iter().map(|subgraph| subgraph.graph).collect());
    (model.ends, model.signatures, model.weights) = (Some(ends), signatures, constants.weights);
    Ok(model)
}

struct OperatorCode {
    name: String,
    version: i32,
    is_custom: bool,
}

fn operator_code(table: Table<'_>) -> Result<OperatorCode> {
    // Old files have only the one-byte code, and new ones cap it at 127.
    let code = i32::from(table.scalar::<i8>(0)?).max(table.scalar(3)?);
    let custom = Some(table.text(1)?).filter(|name| code == CUSTOM_OPERATOR && !name.is_empty());
    let name = custom.or_else(|| schema::member("BuiltinOperator", code.into()).map(str::to_owned));
    let name = name.unwrap_or_else(|| format!("BUILTIN_{code}"));
    Ok(OperatorCode { name, version: table.stored(2)?.unwrap_or(1), is_custom: code == CUSTOM_OPERATOR })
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
        tensors.sort_by(|a, b| a.key.cmp(&b.key));
        Result::<_>::Ok(tensors)
    };
    Ok(Signature { key: table.text(2)?, inputs: side(0)?, outputs: side(1)? })
}

impl Source<'_> {
    /// A model past 2 GiB keeps its buffers after the FlatBuffer, each at an offset from the start of the file.
    fn buffer(&self, index: u32) -> Result<Bytes> {
        let table = self.buffers.get(index as usize).ok_or_else(|| damaged(format!("it has no buffer {index}")))?;
        let bytes = match table.scalar::<u64>(1)? {
            0 | 1 => table.bytes(0).ok().map(|bytes| self.file.slice_ref(bytes)),
            offset => source::part(self.file, offset, table.scalar(2)?),
        };
        bytes.ok_or_else(|| damaged(format!("buffer {index} lies past the end of the file")))
    }

    fn lost_buffers(&self) -> Option<String> {
        let lost = (0..self.buffers.len() as u32).filter(|&index| self.buffer(index).is_err()).count();
        (lost > 0).then(|| format!("the file is cut short, and lacks the values in {}", counted(lost, "buffer")))
    }

    fn facts(&self, root: Table<'_>, member: &Member) -> Result<Vec<(&'static str, String)>> {
        let mut facts = vec![("Description", root.text(DESCRIPTION)?)];
        facts.push(("Schema", format!("version {}", root.scalar::<u32>(VERSION)?)));
        let mut entries = Vec::new();
        for entry in root.tables(METADATA)? {
            let (name, bytes) = (entry.text(0)?, self.buffer(entry.scalar(1)?).unwrap_or_default());
            match name.as_str() {
                "min_runtime_version" => {
                    let version = String::from_utf8_lossy(&bytes[..bytes.len().min(32)]);
                    facts.extend(
                        version
                            .split('\0')
                            .next()
                            .filter(|text| !text.is_empty())
                            .map(|text| ("Runtime", format!("{text} or later"))),
                    );
                }
                "TFLITE_METADATA" => facts.extend(self.model_card(&bytes)),
                _ => {}
            }
            entries.push(name);
        }
        facts.push(("Metadata", first_few(&entries, entries.len())));
        if let Ok(archive) = Zip::open(member, self.file.clone()) {
            facts.push(("Packed files", archive.names().collect::<Vec<_>>().join(", ")));
        }
        facts.retain(|(_, text)| !text.is_empty());
        Ok(facts)
    }

    /// What the publisher says of the model, in a FlatBuffer of its own.
    fn model_card(&self, bytes: &[u8]) -> Vec<(&'static str, String)> {
        let Ok(card) = Table::root(bytes, self.budget) else { return Vec::new() };
        let labels = [("Model name", 0), ("Model version", 2), ("Author", 4), ("Licence", 5)];
        labels.into_iter().filter_map(|(label, slot)| Some((label, card.text(slot).ok()?))).collect()
    }
}
