//! The state file, `checkpoint`, which names the newest checkpoint of a training folder.

use crate::error::Result;
use crate::format::checkpoint::prefix::Prefix;
use crate::format::text;
use crate::proto::{schema, wire};
use crate::source::Member;
use crate::source::gzip::Content;

const NEWEST_PATH: u32 = 1;
const ALL_PATHS: u32 = 2;

pub fn file_in(folder: &Member) -> Member {
    Prefix::spelled(&folder.join("checkpoint")).file("")
}

/// The path that a state file calls newest, as it is written there.
pub fn newest_path(state: &Member) -> Result<Option<Vec<u8>>> {
    let content = Content::of(state)?;
    let translation = text::translate(&text::encoding::decode(&content.bytes).0, &schema::CHECKPOINT_STATE);
    let encoded = translation.map_err(|error| error.in_file(state.path()))?.encoded;
    let stated = |number| wire::repeated(&encoded, number).filter(|path| !path.is_empty()).last();
    Ok(stated(NEWEST_PATH).or(stated(ALL_PATHS)).map(<[u8]>::to_vec))
}

/// The places where a state file's path may lead, the likeliest first.
///
/// A relative path means what it says, so `best/ckpt-1` wins over a `ckpt-1` beside the state file. An absolute path is
/// often another machine's, or that of the original from which this folder was copied, so there the neighbour wins.
pub fn places(folder: &Member, path: &[u8]) -> [Prefix; 2] {
    let stated = Prefix::stated(folder, path);
    let beside = stated.moved_to(folder);
    match path {
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..] => [beside, stated],
        _ => [stated, beside],
    }
}
