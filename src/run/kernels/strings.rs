//! Splitting, joining and cutting strings.

use bytes::Bytes;

use super::broadcast::{broadcast_to, common_dims};
use super::layout::{marked_axes, transpose};
use super::ragged::Ragged;
use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::memory;

/// Strings that are being made, held to the limit on memory as they grow.
#[derive(Default)]
pub struct Collector {
    strings: Vec<Bytes>,
    bytes: usize,
}

impl Collector {
    pub fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn push(&mut self, string: Bytes) -> Result<()> {
        self.reserve(string.len()).map(|()| self.strings.push(string))
    }

    pub fn push_joined(&mut self, parts: &[&[u8]], separator: &[u8]) -> Result<()> {
        // An empty part counts too, so that the limit bounds the work.
        let length = |part: &[u8]| (part.len() + separator.len()).max(1);
        self.reserve(parts.iter().fold(0, |sum: usize, part| sum.saturating_add(length(part))))?;
        self.strings.push(parts.join(separator).into());
        Ok(())
    }

    fn reserve(&mut self, length: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(length).saturating_add(size_of::<Bytes>());
        memory::require_room(self.bytes, 1)
    }

    pub fn finish(self, dims: &[usize]) -> Result<Array> {
        Array::of_strings(dims, self.strings)
    }

    pub fn into_vector(self) -> Result<Array> {
        Array::of_strings(&[self.len()], self.strings)
    }
}

pub fn map(texts: &Array, change: &dyn Fn(&Bytes) -> Result<Bytes>) -> Result<Array> {
    let mut changed = Collector::default();
    texts.strings()?.iter().try_for_each(|text| changed.push(change(text)?))?;
    changed.finish(texts.dims())
}

/// Joins the matching strings of several arrays, which are broadcast together.
pub fn join(arrays: Vec<Array>, separator: &[u8]) -> Result<Array> {
    let dims = arrays.iter().try_fold(Vec::new(), |dims, array| common_dims(&dims, array.dims()))?;
    let arrays = arrays.into_iter().map(|array| broadcast_to(array, &dims)).collect::<Result<Vec<_>>>()?;
    let (columns, mut joined) = (arrays.iter().map(Array::strings).collect::<Result<Vec<_>>>()?, Collector::default());
    for at in 0..memory::count(&dims)? {
        joined.push_joined(&columns.iter().map(|column| &column[at][..]).collect::<Vec<_>>(), separator)?;
    }
    joined.finish(&dims)
}

/// Joins along axes. The first of them varies fastest.
pub fn reduce_join(texts: Array, axes: &[i64], separator: &[u8], keeps_dims: bool) -> Result<Array> {
    let (marked, sizes) = (marked_axes(&texts, axes)?, texts.dims().to_vec());
    let mut order: Vec<_> = (0..sizes.len()).filter(|&axis| !marked[axis]).collect();
    let left: Vec<_> = order.iter().map(|&axis| sizes[axis]).collect();
    let kept: Vec<_> = sizes.iter().zip(&marked).map(|(&size, &is_marked)| if is_marked { 1 } else { size }).collect();
    order.extend(axes.iter().rev().filter_map(|&axis| texts.axis(axis).ok()));
    let (texts, count, mut joined) = (transpose(texts, &order)?, memory::count(&left)?, Collector::default());
    for group in 0..count {
        let each = texts.count() / count;
        joined.push_joined(
            &texts.strings()?[group * each..][..each].iter().map(|text| &text[..]).collect::<Vec<_>>(),
            separator,
        )?;
    }
    joined.finish(if keeps_dims { &kept } else { &left })
}

#[derive(Clone, Copy)]
pub enum Separator<'a> {
    /// Any one of these bytes. With none, every byte is a piece of its own.
    AnyByte { bytes: &'a [u8], skips_empty: bool },
    /// As Python's `split`: this text or, if it is empty, any run of blanks, at most `limit` times.
    Text { text: &'a [u8], limit: usize },
}

/// A row of pieces for each string.
pub fn split(texts: &Array, separator: Separator<'_>) -> Result<Ragged> {
    let (mut pieces, mut splits) = (Collector::default(), vec![0]);
    for text in texts.strings()? {
        let mut add = |piece: &[u8]| pieces.push(text.slice_ref(piece));
        match separator {
            Separator::AnyByte { bytes: [], .. } => text.chunks(1).try_for_each(add),
            Separator::AnyByte { bytes, skips_empty } => {
                let is_kept = |piece: &&[u8]| !text.is_empty() && (!skips_empty || !piece.is_empty());
                text.split(|byte| bytes.contains(byte)).filter(is_kept).try_for_each(add)
            }
            Separator::Text { text: [], limit } => split_at_blanks(text, limit, &mut add),
            Separator::Text { text: wanted, limit } => {
                let mut start = 0;
                for at in memchr::memmem::find_iter(text, wanted).take(limit) {
                    add(&text[std::mem::replace(&mut start, at + wanted.len())..at])?;
                }
                add(&text[start..])
            }
        }?;
        splits.push(pieces.len());
    }
    Ragged::new(pieces.into_vector()?, splits)
}

fn split_at_blanks(text: &[u8], limit: usize, add: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut rest, mut count) = (after_blanks(text), 0);
    while !rest.is_empty() {
        let length = rest.iter().position(is_blank).unwrap_or(rest.len());
        add(&rest[..length])?;
        (rest, count) = (after_blanks(&rest[length..]), count + 1);
        // Unlike Python, TensorFlow gives the rest even if it is empty.
        if count == limit {
            return add(rest);
        }
    }
    Ok(())
}

/// As C's `isspace`, which counts the vertical tab.
fn is_blank(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == 0x0b
}

fn after_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_blank(byte)).count()..]
}

pub fn strip(text: &Bytes) -> Bytes {
    let rest = after_blanks(text);
    text.slice_ref(&rest[..rest.len() - rest.iter().rev().take_while(|byte| is_blank(byte)).count()])
}

/// Where each unit of a string starts: each byte, or each character of UTF-8.
pub fn unit_starts(text: &[u8], counts_characters: bool) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(move |&at| !counts_characters || text[at] & 0xc0 != 0x80)
}

/// A negative start counts from the end, and a negative length of bytes reaches it.
pub fn substring(texts: Array, starts: Array, lengths: Array, counts_characters: bool) -> Result<Array> {
    let dims = common_dims(texts.dims(), starts.dims())?;
    let (texts, starts, lengths) =
        (broadcast_to(texts, &dims)?, broadcast_to(starts, &dims)?, broadcast_to(lengths, &dims)?);
    let mut parts = Collector::default();
    for ((text, &start), &length) in texts.strings()?.iter().zip(&*starts.integers()?).zip(&*lengths.integers()?) {
        let bounds: Vec<_> = unit_starts(text, counts_characters).chain([text.len()]).collect();
        let first = usize::try_from(if start < 0 { start + bounds.len() as i64 - 1 } else { start }).ok();
        let first = first.filter(|&first| first < bounds.len());
        let first = first.ok_or_else(|| Error::new(format!("a string has no position {start}")))?;
        let length = if counts_characters { length.max(0) } else { length };
        let end = usize::try_from(length).ok().and_then(|length| bounds.get(first + length));
        parts.push(text.slice(bounds[first]..end.copied().unwrap_or(text.len())))?;
    }
    parts.finish(&dims)
}

pub struct NGrams {
    pub widths: Vec<usize>,
    pub separator: Bytes,
    pub left_pad: Bytes,
    pub right_pad: Bytes,
    /// How many pads go on each side. With `None`, as many as an n-gram can hold.
    pub pad_width: Option<usize>,
    /// A row that is too short for any n-gram gives one of all its words.
    pub keeps_short_rows: bool,
}

impl NGrams {
    pub fn of(&self, rows: &Ragged) -> Result<Ragged> {
        let (mut grams, mut splits) = (Collector::default(), vec![0]);
        for row in rows.rows() {
            let (words, before) = (&rows.values.strings()?[row], grams.len());
            for &width in self.widths.iter().filter(|&&width| width > 0) {
                self.add(words, width, self.pad_width.unwrap_or(width).min(width - 1), &mut grams)?;
            }
            if self.keeps_short_rows && grams.len() == before && !words.is_empty() {
                let pads = self.pad_width.unwrap_or(0);
                self.add(words, words.len() + 2 * pads, pads, &mut grams)?;
            }
            splits.push(grams.len());
        }
        Ragged::new(grams.into_vector()?, splits)
    }

    fn add(&self, words: &[Bytes], width: usize, pads: usize, grams: &mut Collector) -> Result<()> {
        let mut padded = memory::filled(&[words.len() + 2 * pads], &self.right_pad[..])?;
        padded[..pads].fill(&self.left_pad);
        padded[pads..].iter_mut().zip(words).for_each(|(place, word)| *place = word);
        padded.windows(width).try_for_each(|gram| grams.push_joined(gram, &self.separator))
    }
}
