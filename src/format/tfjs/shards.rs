//! The files of one group of weights. Joined end to end they are its bytes, and a weight may span several.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;

use crate::error::{Error, ErrorKind, Result};
use crate::format::detect;
use crate::source::Member;
use crate::text::{counted, first_few};

/// The size at which the converter starts a new shard, unless it is told another.
const USUAL_SIZE: usize = 4 << 20;

pub struct Shard {
    pub file: Member,
    pub content: Result<Bytes>,
}

/// The shards as far as they can be trusted. Nothing says how long each should be, so after one that is missing or
/// short, the places of all further weights are unknown.
#[derive(Default)]
pub struct Joined {
    /// Each with the offset at which it ends.
    parts: Vec<(Bytes, u64)>,
}

impl Joined {
    /// Up to the first that cannot be read.
    pub fn new(shards: &[Shard]) -> Self {
        let mut joined = Self::default();
        for bytes in shards.iter().map_while(|shard| shard.content.clone().ok()) {
            let end = joined.len() + bytes.len() as u64;
            joined.parts.push((bytes, end));
        }
        joined
    }

    pub fn len(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.1)
    }

    /// The parts of shards that make up as much of the range as there is.
    fn slices(&self, range: Range<u64>) -> impl Iterator<Item = (&Bytes, Range<usize>)> {
        let first = self.parts.partition_point(|&(_, end)| end <= range.start);
        self.parts[first..].iter().map_while(move |(bytes, end)| {
            let start = end - bytes.len() as u64;
            let within = |offset: u64| (offset.clamp(start, *end) - start) as usize;
            (start < range.end).then(|| (bytes, within(range.start)..within(range.end)))
        })
    }

    /// It is copied only if it spans shards.
    pub fn get(&self, range: Range<u64>) -> Cow<'_, [u8]> {
        self.slices(range).fold(Cow::Borrowed(&[][..]), |mut whole, (bytes, part)| {
            if whole.is_empty() {
                return Cow::Borrowed(&bytes[part]);
            }
            whole.to_mut().extend_from_slice(&bytes[part]);
            whole
        })
    }

    /// The range, if it lies within one shard.
    pub fn share(&self, range: Range<u64>) -> Option<Bytes> {
        let (bytes, part) = self.slices(range.clone()).next()?;
        (part.len() as u64 == range.end - range.start).then(|| bytes.slice(part))
    }
}

/// What is wrong with the shards, each fault with the position of the first shard that it may concern. `needed` is the
/// size of the weights, if the lengths of their strings could be read.
pub fn faults(shards: &[Shard], needed: Option<u64>) -> Vec<(usize, Error)> {
    let sizes: Vec<_> = shards.iter().map(|shard| shard.content.as_ref().ok().map(Bytes::len)).collect();
    let present = sizes.iter().flatten().sum::<usize>() as u64;
    if sizes.iter().all(Option::is_some) && needed.is_some_and(|needed| needed <= present) {
        return Vec::new();
    }
    // Writers fill every shard but the last to the same size.
    let (full, last) = (sizes.iter().flatten().copied().max().unwrap_or(0), shards.len().saturating_sub(1));
    let fault = |(position, shard): (usize, &Shard)| match &shard.content {
        Err(error) => Some((position, error.clone())),
        Ok(bytes) => {
            let is_short = position < last && bytes.len() < full;
            let error = stand_in(bytes).or_else(|| is_short.then(|| lacks(Some((full - bytes.len()) as u64))))?;
            Some((position, error.about(format_args!("the shard {}", shard.file))))
        }
    };
    let faults: Vec<_> = shards.iter().enumerate().filter_map(fault).collect();
    if !faults.is_empty() {
        return faults;
    }
    // Of two shards, the first has no other to be measured against.
    let first_suspect = if last == 1 && full != USUAL_SIZE { 0 } else { last };
    let error = lacks(needed.map(|needed| needed - present));
    let error = match &shards[first_suspect..] {
        [] => Error::damaged("the manifest names no shard for some of its weights"),
        [only] => error.about(format_args!("the shard {}", only.file)),
        both => {
            error.about(format_args!("one of the shards {}", first_few(both.iter().map(|it| it.file.to_string()), 2)))
        }
    };
    vec![(first_suspect, error)]
}

fn lacks(bytes: Option<u64>) -> Error {
    let amount = bytes.map(|bytes| format!(" by {}", counted(bytes as usize, "byte"))).unwrap_or_default();
    Error::damaged(format!("it is cut short{amount}"))
}

/// A web page or a Git LFS pointer in place of the download.
fn stand_in(bytes: &[u8]) -> Option<Error> {
    let starts_as_text = matches!(bytes.trim_ascii_start().first(), Some(b'<' | b'v'));
    starts_as_text.then(|| detect::kind(bytes).err())?.filter(|error| error.kind == ErrorKind::Damaged)
}
