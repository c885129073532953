//! What the subgraphs of a file share: its buffers, its operator codes and the names of the subgraphs.

use bytes::Bytes;

use super::flatbuffer::{Table, damaged};
use super::schema;
use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::format::names::Names;
use crate::source;
use crate::text::counted;

const OPERATOR_CODES: usize = 1;
const BUFFERS: usize = 4;
const SUBGRAPH_NAME: usize = 4;
const CUSTOM_OPERATOR: i32 = 32;

pub struct ModelFile<'a> {
    pub bytes: &'a Bytes,
    pub budget: &'a Budget,
    pub buffers: Vec<Table<'a>>,
    pub operator_codes: Vec<OperatorCode>,
    pub subgraph_names: Vec<String>,
}

pub struct OperatorCode {
    pub code: i32,
    pub name: String,
    pub version: i32,
    pub is_custom: bool,
}

impl<'a> ModelFile<'a> {
    pub fn read(bytes: &'a Bytes, root: Table<'a>, subgraphs: &[Table<'_>], budget: &'a Budget) -> Result<Self> {
        Ok(Self {
            bytes,
            budget,
            buffers: root.tables(BUFFERS)?,
            operator_codes: root.tables(OPERATOR_CODES)?.into_iter().map(operator_code).collect::<Result<_>>()?,
            subgraph_names: unique_names(subgraphs)?,
        })
    }

    /// A model past 2 GiB keeps its buffers after the FlatBuffer, each at an offset from the start of the file.
    pub fn buffer(&self, index: u32) -> Result<Bytes> {
        let table = self.buffers.get(index as usize).ok_or_else(|| damaged(format!("it has no buffer {index}")))?;
        let bytes = match table.scalar::<u64>(1)? {
            0 | 1 => table.bytes(0).ok().map(|bytes| self.bytes.slice_ref(bytes)),
            offset => source::part(self.bytes, offset, table.scalar(2)?),
        };
        bytes.ok_or_else(|| damaged(format!("buffer {index} lies past the end of the file")))
    }

    pub fn lost_buffers(&self) -> Option<Error> {
        let lost = (0..self.buffers.len() as u32).filter(|&index| self.buffer(index).is_err()).count();
        let cause = format!("the file is cut short, and lacks the values in {}", counted(lost, "buffer"));
        (lost > 0).then(|| Error::damaged(cause))
    }
}

fn unique_names(subgraphs: &[Table<'_>]) -> Result<Vec<String>> {
    let mut names = Names::default();
    let name = |(index, table): (usize, &Table<'_>)| {
        let stored = Some(table.text(SUBGRAPH_NAME)?).filter(|name| !name.is_empty());
        Ok(names.unique(&stored.unwrap_or_else(|| format!("subgraph_{index}")), index))
    };
    subgraphs.iter().enumerate().map(name).collect()
}

fn operator_code(table: Table<'_>) -> Result<OperatorCode> {
    // Old files have only the one-byte code, and new ones cap it at 127.
    let code = i32::from(table.scalar::<i8>(0)?).max(table.scalar(3)?);
    let custom = Some(table.text(1)?).filter(|name| code == CUSTOM_OPERATOR && !name.is_empty());
    let name = custom.or_else(|| schema::member("BuiltinOperator", code.into()).map(str::to_owned));
    let name = name.unwrap_or_else(|| format!("BUILTIN_{code}"));
    Ok(OperatorCode { code, name, version: table.stored(2)?.unwrap_or(1), is_custom: code == CUSTOM_OPERATOR })
}
