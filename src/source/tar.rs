//! A tar archive, gzipped or not. Its members are ranges of the file, or of what the file expands to.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use bytes::Bytes;
use flate2::bufread::GzDecoder;
use tar::EntryType;

use super::archive::{Archive, Item};
use super::gzip;
use super::member::{Container, Member, Packing};
use super::spill::Tracked;
use crate::error::{Error, Result};

const BLOCK_BYTES: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;
/// Of one member: its long names and extended attributes, which the tar reader keeps in memory.
const MAX_HEADER_BYTES: usize = 4 << 20;

/// By the checksum of the first header, since the oldest kind has no magic number.
pub fn is_tar(bytes: &[u8]) -> bool {
    let Some(header) = bytes.get(..BLOCK_BYTES) else { return false };
    let counted = |(at, &byte): (usize, &u8)| u32::from(if CHECKSUM.contains(&at) { b' ' } else { byte });
    tar::Header::from_byte_slice(header).cksum().ok() == Some(header.iter().enumerate().map(counted).sum())
}

/// `bytes` is the content of `file`.
pub fn open(file: &Member, bytes: Bytes) -> Result<Member> {
    let container = Container::of(file, Packing::Tar, bytes.len());
    let is_gzipped = gzip::is_gzip(&bytes);
    let content = match is_gzipped {
        true => container.allowance.collect(Inflating(Some(GzDecoder::new(Tracked::new(&bytes)))), bad_gzip)?,
        false => bytes,
    };
    let mut archive = Archive::new(container);
    let end = index(&content, &mut archive)?;
    // Gzip has an end of its own. Without it, only the closing block shows that no member is missing.
    if !is_gzipped && end.next_multiple_of(BLOCK_BYTES as u64) >= content.len() as u64 {
        return Err(cut_short());
    }
    Ok(archive.into_folder())
}

/// Adds the members, and returns where the last one ends.
fn index(content: &Bytes, archive: &mut Archive) -> Result<u64> {
    let (header_room, mut end) = (Cell::new(MAX_HEADER_BYTES), 0);
    let is_at_end = Cell::new(false);
    let mut reader =
        tar::Archive::new(Headers { content: Cursor::new(content), room: &header_room, is_at_end: &is_at_end });
    let fault = |_| if is_at_end.get() { cut_short() } else { Error::damaged("the tar archive is damaged") };
    for entry in reader.entries_with_seek().map_err(fault)? {
        let entry = entry.map_err(fault)?;
        header_room.set(MAX_HEADER_BYTES);
        let (kind, start) = (entry.header().entry_type(), entry.raw_file_position());
        let size =
            if kind == EntryType::GNUSparse { entry.header().entry_size().map_err(fault)? } else { entry.size() };
        let stored = super::part(content, start, size).ok_or_else(cut_short)?;
        end = start + size;
        let Ok(name) = entry.path() else { continue };
        let item = match (kind, entry.link_name().ok().flatten()) {
            _ if entry.path_bytes().ends_with(b"/") => None,
            // In its newer form, a sparse member is an ordinary one in a folder of this name.
            _ if kind == EntryType::GNUSparse || name.to_string_lossy().contains("GNUSparseFile.") => {
                let error = Error::unsupported("it is stored as a sparse file").advise("Unpack the archive with tar.");
                Some(Item::unreadable(entry.size(), error))
            }
            (EntryType::Regular | EntryType::Continuous, _) => Some(Item::Stored(stored)),
            (EntryType::Symlink, Some(target)) => Some(Item::Link(target.into_owned())),
            (EntryType::Link, Some(target)) => archive.stored_as(&target).cloned(),
            _ => None,
        };
        item.into_iter().try_for_each(|item| archive.add(&name, item))?;
    }
    Ok(end)
}

fn cut_short() -> Error {
    Error::damaged("the archive is cut short, as an unfinished download is")
}

fn bad_gzip(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { cut_short() } else { gzip::failure(error) }
}

/// The tar reader seeks past the members' content, so all that it reads is headers.
struct Headers<'a> {
    content: Cursor<&'a Bytes>,
    room: &'a Cell<usize>,
    is_at_end: &'a Cell<bool>,
}

impl Read for Headers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(buffer)?;
        self.is_at_end.set(length < buffer.len());
        self.room.set(self.room.get().checked_sub(length).ok_or(io::ErrorKind::InvalidData)?);
        Ok(length)
    }
}

impl Seek for Headers<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.content.seek(to)
    }
}

/// The parts of a gzip file, one after another. BSD's tar pads the last with zeros, which flate2's own reader refuses.
struct Inflating<'a>(Option<GzDecoder<Tracked<'a>>>);

impl Read for Inflating<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(part) = &mut self.0 {
            let length = part.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let after = self.0.take().map(GzDecoder::into_inner);
            self.0 = after.filter(|after| after.rest.iter().any(|&byte| byte != 0)).map(GzDecoder::new);
        }
        Ok(0)
    }
}
