//! Writing a graph as an event file, for TensorBoard.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::limits::too_large;
use super::write::{Rewritten, Written};
use crate::error::{Error, Hint, Result};
use crate::format::crc;
use crate::format::text::print::Sink;
use crate::limits::MAX_MESSAGE_BYTES;
use crate::progress::Progress;
use crate::proto::wire::{self, WireType};
use crate::tensor::checksum;

const WALL_TIME: u32 = 1;
const FILE_VERSION: u32 = 3;
const GRAPH_DEF: u32 = 4;
const VERSION: &[u8] = b"brain.Event:2";

/// An event up to the payload of its one field besides the time.
fn event_head(seconds: f64, number: u32, length: u64) -> Vec<u8> {
    let mut head = Vec::new();
    wire::put_tag(&mut head, WALL_TIME, WireType::SixtyFourBit);
    head.extend(seconds.to_le_bytes());
    wire::put_header(&mut head, number, length);
    head
}

/// Frames `head` and the `length` bytes that `payload` hands over.
fn record(
    sink: &mut Sink<'_>,
    head: &[u8],
    length: u64,
    payload: impl FnOnce(&mut Sink<'_>) -> Result<()>,
) -> Result<()> {
    let total = (head.len() as u64 + length).to_le_bytes();
    sink(&[&total[..], &crc::masked(&total).to_le_bytes(), head].concat())?;
    let mut checksum = checksum::of(head);
    payload(&mut |bytes| {
        checksum = checksum::append(checksum, bytes);
        sink(bytes)
    })?;
    sink(&crc::mask(checksum).to_le_bytes())
}

/// TensorBoard shows one graph for a folder, and stops following an event file once a newer one lies beside it.
fn require_no_run(logdir: &Path) -> Result<()> {
    let mut entries = fs::read_dir(logdir).into_iter().flatten().flatten();
    if !entries.any(|entry| entry.file_name().to_string_lossy().contains("tfevents")) {
        return Ok(());
    }
    let advice = "TensorBoard would show this graph in place of that run's, so another folder may suit better.";
    Err(Error::not_permitted("it already holds an event file").advise(advice).hint(Hint::Overwrite).in_file(logdir))
}

impl Rewritten<'_> {
    /// Adds an event file to `logdir`, which is made if need be.
    pub fn write_events(&self, logdir: &Path, force: bool, progress: &Progress) -> Result<Written> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let head = event_head(now.as_secs_f64(), GRAPH_DEF, self.report.bytes);
        if head.len() as u64 + self.report.bytes > MAX_MESSAGE_BYTES {
            return Err(too_large("the event", self.report.bytes));
        }

        if !force {
            require_no_run(logdir)?;
        }
        let mut output = self.output(false);
        output.folder(logdir)?;
        let path = logdir.join(format!("events.out.tfevents.{}.tftui.{}", now.as_secs(), std::process::id()));
        Self::stream_to(output, &path, |sink| {
            let length = VERSION.len() as u64;
            record(sink, &event_head(now.as_secs_f64(), FILE_VERSION, length), length, |sink| sink(VERSION))?;
            record(sink, &head, self.report.bytes, |sink| self.binary(sink, progress))
        })
    }
}
