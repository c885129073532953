//! Finding a node by its name. A large graph's table is in shards, so that each core can fill one.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use super::{Id, NodeId};

/// Below this many names, starting threads costs more than it saves.
const SHARDED_FROM: usize = 50_000;
/// Each shard reads all the hashes.
const MOST_SHARDS: usize = 8;

#[derive(Default)]
pub(super) struct NameTable {
    /// As many as a power of two.
    shards: Vec<HashTable<NodeId>>,
}

/// By bits that the tables themselves do not use.
fn shard_of(hash: u64, shards: usize) -> usize {
    (hash >> 48) as usize & shards.wrapping_sub(1)
}

impl NameTable {
    /// From the hash of each node's name. Also returns the nodes whose name an earlier one has, in order.
    ///
    /// With the hashing done first, the processor can wait for several slots of a table at once.
    pub fn new(hashes: &[u64], have_one_name: &(dyn Fn(NodeId, NodeId) -> bool + Sync)) -> (Self, Vec<NodeId>) {
        let count = match hashes.len() {
            ..SHARDED_FROM => 1,
            _ => rayon::current_num_threads().next_power_of_two().min(MOST_SHARDS),
        };
        let fill = |shard: usize| {
            let (mut table, mut duplicates) = (HashTable::with_capacity(hashes.len() / count), Vec::new());
            // Listing a block's own nodes first keeps a branch that cannot be foreseen away from the slow inserts.
            let mut own = [NodeId::default(); 256];
            for (start, block) in (0..).step_by(own.len()).zip(hashes.chunks(own.len())) {
                let mut taken = 0;
                for (id, &hash) in NodeId::range(start..start + block.len()).zip(block) {
                    own[taken] = id;
                    taken += usize::from(shard_of(hash, count) == shard);
                }
                for &id in &own[..taken] {
                    let is_same = |&other: &NodeId| hashes[other] == hashes[id] && have_one_name(other, id);
                    match table.entry(hashes[id], is_same, |&other| hashes[other]) {
                        Entry::Vacant(slot) => drop(slot.insert(id)),
                        Entry::Occupied(_) => duplicates.push(id),
                    }
                }
            }
            (table, duplicates)
        };
        let filled: Vec<_> = if count == 1 { vec![fill(0)] } else { (0..count).into_par_iter().map(fill).collect() };
        let mut duplicates: Vec<_> = filled.iter().flat_map(|shard| &shard.1).copied().collect();
        duplicates.sort_unstable();
        (Self { shards: filled.into_iter().map(|shard| shard.0).collect() }, duplicates)
    }

    pub fn find(&self, hash: u64, is_named: impl Fn(NodeId) -> bool) -> Option<NodeId> {
        self.shards.get(shard_of(hash, self.shards.len()))?.find(hash, |&id| is_named(id)).copied()
    }
}
