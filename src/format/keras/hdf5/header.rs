//! Object headers: the list of messages that makes up a group or a dataset.

use super::cursor::{Cursor, File, damaged};
use crate::error::Result;
use crate::format::budget::Budget;

pub const DATASPACE: u64 = 1;
pub const LINK_INFO: u64 = 2;
pub const DATATYPE: u64 = 3;
pub const LINK: u64 = 6;
pub const EXTERNAL_FILES: u64 = 7;
pub const LAYOUT: u64 = 8;
pub const FILTERS: u64 = 11;
pub const ATTRIBUTE: u64 = 12;
const CONTINUATION: u64 = 16;
pub const SYMBOL_TABLE: u64 = 17;
pub const ATTRIBUTE_INFO: u64 = 21;

const CHECKSUM_SIZE: u64 = 4;

pub struct Message<'a> {
    pub kind: u64,
    /// The body is only a pointer to a message kept elsewhere.
    pub shared: bool,
    pub body: Cursor<'a>,
}

/// The sizes of what comes before each message's body.
struct Framing {
    kind: usize,
    after_flags: usize,
}

pub fn find<'a>(messages: &[Message<'a>], kind: u64) -> Option<Cursor<'a>> {
    messages.iter().find(|message| message.kind == kind).map(|message| message.body.clone())
}

pub fn messages<'a>(file: &'a File, address: u64, budget: &Budget) -> Result<Vec<Message<'a>>> {
    let mut cursor = file.at(address)?;
    let is_signed = cursor.rest.starts_with(b"OHDR");
    let (framing, size) = if is_signed {
        let flags = cursor.skip(5)?.byte()?;
        let size_if = |bit: u8, size: usize| if flags & bit == 0 { 0 } else { size };
        let size = cursor.skip(size_if(0x20, 16) + size_if(0x10, 4))?.number(1 << (flags & 3))?;
        (Framing { kind: 1, after_flags: size_if(0x04, 2) }, size)
    } else if cursor.byte()? == 1 {
        let size = cursor.skip(7)?.number(4)?;
        cursor.skip(4)?;
        (Framing { kind: 2, after_flags: 3 }, size)
    } else {
        return Err(damaged("object header"));
    };
    let (mut blocks, mut messages) = (vec![cursor.take(size)?], Vec::new());
    while let Some(block) = blocks.pop() {
        let mut block = file.over(block);
        while block.rest.len() >= framing.kind + 3 + framing.after_flags {
            budget.spend(size_of::<Message<'_>>())?;
            let (kind, size, flags) = (block.number(framing.kind)?, block.number(2)?, block.byte()?);
            let mut body = file.over(block.skip(framing.after_flags)?.take(size)?);
            if kind != CONTINUATION {
                messages.push(Message { kind, shared: flags & 2 != 0, body });
                continue;
            }
            let (address, size) = (body.address()?, body.length()?);
            blocks.push(if is_signed {
                file.signed(address, b"OCHK", "object header")?.take(size.saturating_sub(4 + CHECKSUM_SIZE))?
            } else {
                file.at(address)?.take(size)?
            });
        }
    }
    Ok(messages)
}
