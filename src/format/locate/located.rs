//! Where a path has led.

use crate::format::checkpoint::prefix::Prefix;
use crate::source::Member;
use crate::source::gzip::Content;

#[derive(Debug)]
pub struct Located {
    /// The graph or, for a checkpoint that has none, its index or first table.
    pub file: Member,
    /// The file's content, if choosing it took reading it.
    pub content: Option<Content>,
    /// The checkpoint's prefix, when it was the checkpoint that led here.
    pub checkpoint: Option<Prefix>,
    /// The choices that were made on the way.
    pub notes: Vec<String>,
}

impl From<Member> for Located {
    fn from(file: Member) -> Self {
        Self { file, content: None, checkpoint: None, notes: Vec::new() }
    }
}
