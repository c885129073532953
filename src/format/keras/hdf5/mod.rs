//! The part of HDF5 that model files use: groups, string attributes, and datasets of numbers or strings.
//!
//! A contiguous dataset is a slice of the file, so nothing is copied or even touched until its values are asked for.

mod arrays;
mod attribute;
mod chunk_index;
mod chunks;
mod cursor;
mod dataset;
mod datatype;
mod dense;
mod group;
mod header;

use std::collections::BTreeMap;

use bytes::Bytes;
use hashbrown::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::format::budget::Budget;
use crate::format::detect::HDF5_MAGIC;
use crate::tensor::Tensor;
pub use attribute::Attributes;
use attribute::Heaps;
use cursor::{File, damaged, unsupported};
pub use group::Link;

/// What keeping one group or dataset costs, besides its path.
const OBJECT_COST: usize = 256;

/// Everything in a file, by path. Paths have no leading `/`, so the root is the empty one. Weights that come from
/// another kind of file may have no groups.
#[derive(Default)]
pub struct Tree {
    pub groups: HashMap<String, Attributes>,
    /// Depth first, in the file's order of names.
    pub datasets: Vec<(String, Tensor)>,
    /// They are not followed.
    pub links: BTreeMap<String, Link>,
    /// Objects that could not be read, and were left out.
    pub faults: Vec<Error>,
    /// The file is shorter than its own header says, by this many bytes.
    pub missing_bytes: u64,
}

impl Tree {
    pub fn read(bytes: Bytes, budget: &Budget) -> Result<Self> {
        let (file, root, missing_bytes) = superblock(bytes)?;
        let mut tree = Self { missing_bytes, ..Self::default() };
        let (mut pending, mut groups_seen, mut heaps) = (vec![(String::new(), root)], HashSet::new(), Heaps::default());
        while let Some((path, address)) = pending.pop() {
            // Hard links can make a loop of groups.
            if groups_seen.contains(&address) {
                tree.links.insert(path, Link::Hard);
                continue;
            }
            let members = match tree.add(&file, &path, address, &mut heaps, budget) {
                Ok(members) => members,
                Err(_) if path.is_empty() && missing_bytes > 0 => return Err(cut_short(missing_bytes)),
                Err(error) if path.is_empty() => return Err(error),
                Err(error) => {
                    tree.faults.push(error.about(&path));
                    Vec::new()
                }
            };
            budget.check()?;
            if !members.is_empty() {
                groups_seen.insert(address);
            }
            for (name, target) in members.into_iter().rev() {
                budget.spend(path.len() + name.len() + OBJECT_COST)?;
                match target {
                    Ok(address) => pending.push((join(&path, &name), address)),
                    Err(link) => drop(tree.links.insert(join(&path, &name), link)),
                }
            }
        }
        Ok(tree)
    }

    /// The strings in an attribute of a group. There are none if either is missing.
    pub fn listed(&self, group: &str, attribute: &str) -> Vec<String> {
        self.groups.get(group).and_then(|group| group.list(attribute)).unwrap_or_default()
    }

    /// Keeps one object, and returns its members if it is a group.
    fn add(&mut self, file: &File, path: &str, at: u64, heaps: &mut Heaps, budget: &Budget) -> Result<group::Members> {
        let messages = header::messages(file, at, budget)?;
        let attributes = Attributes::read(file, &messages, heaps, budget)?;
        if let Some(tensor) = dataset::read(file, &messages, &attributes)? {
            budget.admit(&tensor)?;
            self.links.extend(dataset::is_external(&messages).then(|| (path.to_owned(), Link::ExternalValues)));
            self.datasets.push((path.to_owned(), tensor));
            return Ok(Vec::new());
        }
        self.groups.insert(path.to_owned(), attributes);
        group::members(file, &messages, budget)
    }
}

pub fn join(group: &str, name: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{group}/{name}") }
}

pub fn cut_short(missing_bytes: u64) -> Error {
    Error::damaged(format!("the file is cut short: its last {} are missing", crate::text::byte_size(missing_bytes)))
}

/// The file from its superblock on, the address of its root group, and how many bytes it lacks.
fn superblock(bytes: Bytes) -> Result<(File, u64, u64)> {
    let places = std::iter::once(0).chain((9..40).map_while(|bits| 1usize.checked_shl(bits)));
    let mut inside = places.take_while(|&start| start < bytes.len());
    let start = inside.find(|&start| bytes[start..].starts_with(HDF5_MAGIC)).ok_or_else(|| damaged("signature"))?;
    let mut file = File { bytes: bytes.slice(start..), address_size: 8, length_size: 8 };
    let version = file.at(8)?.byte()?;
    let (sizes_at, addresses_at) = match version {
        0 => (13, 24),
        1 => (13, 28),
        2 | 3 => (9, 12),
        _ => return Err(unsupported(format!("superblock version {version}"))),
    };
    let mut sizes = file.at(sizes_at)?;
    (file.address_size, file.length_size) = (sizes.byte()?.into(), sizes.byte()?.into());
    if ![file.address_size, file.length_size].iter().all(|size| matches!(size, 2 | 4 | 8)) {
        return Err(damaged("superblock"));
    }
    let mut cursor = file.at(addresses_at)?;
    let end = cursor.skip(2 * file.address_size)?.address()?;
    let root = cursor.skip(if version < 2 { 2 * file.address_size } else { 0 })?.address()?;
    Ok((file, root, end.saturating_sub(bytes.len() as u64)))
}
