//! The members of a group, from a symbol table or from link messages.

use super::cursor::{Cursor, File, before_nul, damaged};
use super::dense;
use super::header::{self, Message};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::sorting::Arrange;

/// How a path leads to something that is not stored under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// A second name for a group.
    Hard,
    Soft,
    External,
    /// A dataset whose values are in other files or datasets.
    ExternalValues,
}

/// Each member's name, and the address of its header or else the link that stands in its place.
pub type Members = Vec<(String, Result<u64, Link>)>;

pub fn members(file: &File, messages: &[Message<'_>], budget: &Budget) -> Result<Members> {
    if let Some(table) = header::find(messages, header::SYMBOL_TABLE) {
        return symbols(file, table, budget);
    }
    let compact = messages.iter().filter(|message| message.kind == header::LINK).map(|message| message.body.clone());
    let mut members = Vec::new();
    for link in compact.chain(dense::links(file, messages, budget)?) {
        members.push(member(link, budget)?);
    }
    members.arrange_by(|a, b| a.0.cmp(&b.0));
    Ok(members)
}

/// The key before each leaf of a version 1 B-tree, and the leaf's address, in order.
pub fn leaves<'a>(file: &'a File, root: u64, key_size: usize, budget: &Budget) -> Result<Vec<(Cursor<'a>, u64)>> {
    let (mut pending, mut leaves) = (vec![(root, None)], Vec::new());
    while let Some((address, expected_level)) = pending.pop() {
        let mut node = file.signed(address, b"TREE", "index")?;
        let (level, count) = (node.skip(1)?.byte()?, node.number(2)?);
        if expected_level.is_some_and(|expected| expected != level) {
            return Err(damaged("index"));
        }
        node.skip(2 * file.address_size)?;
        budget.spend(64 * (count as usize + 1))?;
        let entries = (0..count).map(|_| Ok((file.over(node.take(key_size as u64)?), node.address()?)));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        match level.checked_sub(1) {
            Some(below) => pending.extend(entries.iter().rev().map(|entry| (entry.1, Some(below)))),
            None => leaves.extend(entries),
        }
    }
    Ok(leaves)
}

fn symbols(file: &File, mut table: Cursor<'_>, budget: &Budget) -> Result<Members> {
    let (index, heap) = (table.address()?, table.address()?);
    let names = file.signed(heap, b"HEAP", "name heap")?.skip(4 + 2 * file.length_size)?.address()?;
    let mut members = Vec::new();
    for (_, address) in leaves(file, index, file.length_size, budget)? {
        let mut node = file.signed(address, b"SNOD", "symbol table")?;
        for _ in 0..node.skip(2)?.number(2)? {
            let (name_offset, header, cache_kind) = (node.length()?, node.address()?, node.number(4)?);
            node.skip(20)?;
            let name = name(before_nul(file.at(names.saturating_add(name_offset))?.rest), budget)?;
            let is_soft_link = cache_kind == 2;
            members.push((name, if is_soft_link { Err(Link::Soft) } else { Ok(header) }));
        }
    }
    Ok(members)
}

fn member(mut link: Cursor<'_>, budget: &Budget) -> Result<(String, Result<u64, Link>)> {
    let flags = link.skip(1)?.byte()?;
    let size_if = |bit: u8, size: usize| if flags & bit == 0 { 0 } else { size };
    let kind = link.number(size_if(0x08, 1))?;
    let length = link.skip(size_if(0x04, 8) + size_if(0x10, 1))?.number(1 << (flags & 3))?;
    let name = name(link.take(length)?, budget)?;
    let target = match kind {
        0 => Ok(link.address()?),
        1 => Err(Link::Soft),
        _ => Err(Link::External),
    };
    Ok((name, target))
}

/// Keras on Windows joined the parts of a path with a backslash, which HDF5 took as one name.
fn name(stored: &[u8], budget: &Budget) -> Result<String> {
    budget.spend(stored.len() + 64)?;
    Ok(String::from_utf8_lossy(stored).replace('\\', "/"))
}
