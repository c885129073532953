//! An object's string attributes, and the strings themselves.

use bytes::Bytes;
use hashbrown::HashMap;

use super::cursor::{Cursor, File, before_nul, damaged};
use super::datatype::{self, Class, Datatype};
use super::dense;
use super::header::{self, Message};
use crate::error::Result;
use crate::format::budget::Budget;

/// Every attribute as a list of strings. One of another type is an empty list, which is also how Keras writes one.
#[derive(Default)]
pub struct Attributes(HashMap<String, Vec<Bytes>>);

/// The global heaps read so far: by address, then by an object's number.
#[derive(Default)]
pub struct Heaps(HashMap<u64, HashMap<u64, Bytes>>);

impl Attributes {
    pub(super) fn read(file: &File, messages: &[Message<'_>], heaps: &mut Heaps, budget: &Budget) -> Result<Self> {
        let compact = messages.iter().filter(|message| message.kind == header::ATTRIBUTE && !message.shared);
        let all = compact.map(|message| message.body.clone()).chain(dense::attributes(file, messages, budget)?);
        Ok(Self(all.map(|message| attribute(file, message, heaps, budget)).collect::<Result<_>>()?))
    }

    pub fn bytes(&self, name: &str) -> Option<&Bytes> {
        self.0.get(name)?.first()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes(name)?).into_owned())
    }

    /// A list that Keras may have split over `name0`, `name1` and so on, to fit HDF5's limit on a header.
    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        let pieces: Vec<_> = match self.0.get(name) {
            Some(whole) => vec![whole],
            None => (0..).map_while(|index| self.0.get(&format!("{name}{index}"))).collect(),
        };
        let strings = pieces.iter().copied().flatten().map(|string| String::from_utf8_lossy(string).into_owned());
        (!pieces.is_empty()).then(|| strings.collect())
    }
}

fn attribute(file: &File, mut message: Cursor<'_>, heaps: &mut Heaps, budget: &Budget) -> Result<(String, Vec<Bytes>)> {
    let version = message.byte()?;
    let sizes = [message.skip(1)?.number(2)?, message.number(2)?, message.number(2)?];
    message.skip(usize::from(version == 3))?;
    let [name, datatype, dataspace] =
        sizes.map(|size| message.take(size.next_multiple_of(if version == 1 { 8 } else { 1 })));
    let name = String::from_utf8_lossy(before_nul(name?)).into_owned();
    budget.spend(name.len() + 64)?;
    match Datatype::read(file.over(datatype?)) {
        Ok(datatype @ Datatype { class: Class::FixedString | Class::HeapString, size }) => {
            let stored = message.take(datatype::byte_count(&datatype::dims(file.over(dataspace?))?, size))?;
            Ok((name, heaps.strings(file, datatype, &file.bytes.slice_ref(stored), budget)?))
        }
        _ => Ok((name, Vec::new())),
    }
}

impl Heaps {
    /// The strings that the `stored` elements hold or point to.
    pub fn strings(&mut self, file: &File, datatype: Datatype, stored: &Bytes, budget: &Budget) -> Result<Vec<Bytes>> {
        let string = |element: &[u8]| {
            let string = if datatype.class == Class::HeapString {
                self.string(file, file.over(element), budget)?
            } else {
                stored.slice_ref(&element[..element.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)])
            };
            budget.spend(string.len() + element.len() + size_of::<Bytes>())?;
            Ok(string)
        };
        stored.chunks_exact(datatype.size).map(string).collect()
    }

    fn string(&mut self, file: &File, mut pointer: Cursor<'_>, budget: &Budget) -> Result<Bytes> {
        let (length, address, number) = (pointer.number(4)?, pointer.address()?, pointer.number(4)?);
        if length == 0 {
            return Ok(Bytes::new());
        }
        if !self.0.contains_key(&address) {
            self.0.insert(address, heap(file, address, budget)?);
        }
        self.0.get(&address).and_then(|heap| heap.get(&number)).cloned().ok_or_else(|| damaged("string"))
    }
}

fn heap(file: &File, address: u64, budget: &Budget) -> Result<HashMap<u64, Bytes>> {
    let size = file.signed(address, b"GCOL", "string heap")?.skip(4)?.length()?;
    let mut heap = file.over(file.at(address)?.take(size)?);
    let mut objects = HashMap::new();
    heap.skip(16)?;
    while heap.rest.len() >= 16 {
        budget.spend(64)?;
        let mut prefix = file.over(heap.take(16)?);
        let (number, size) = (prefix.number(2)?, prefix.skip(6)?.length()?);
        // Number 0 is the free space at the end.
        if number == 0 {
            break;
        }
        objects.insert(number, file.bytes.slice_ref(heap.take(size)?));
        heap.skip((size.wrapping_neg() % 8) as usize)?;
    }
    Ok(objects)
}
