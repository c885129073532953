//! Layers that turn words and numbers into categories.

use bytes::Bytes;
use hashbrown::HashMap;
use serde_json::Value;

use super::layer::{Compute, LayerSite, Table, of_input, valid};
use crate::error::{Error, Result};
use crate::format;
use crate::run::array::Array;
use crate::run::kernel::unsupported;
use crate::run::kernels::gather::index_below;
use crate::run::kernels::hashing::Hash;
use crate::run::kernels::sort;
use crate::run::memory;
use crate::tensor::DType;

pub const TABLE: Table = &[
    ("StringLookup IntegerLookup", lookup),
    ("TextVectorization", vectorise),
    ("CategoryEncoding", |layer| {
        let encoding = Encoding::new(layer, layer.count("num_tokens")?, DType::Float32)?;
        layer.refuse_settings(&["count_weights"])?;
        of_input(move |ids| encoding.apply(ids.cast(DType::Int64)?))
    }),
    ("Discretization", |layer| {
        let stated = valid("bin_boundaries", layer.config["bin_boundaries"].as_array())?;
        let boundaries = stated.iter().map(|it| Some(it.as_f64()? as f32)).collect::<Option<Vec<_>>>();
        let boundaries = valid("bin_boundaries", boundaries)?;
        let mut encoding = Encoding::new(layer, boundaries.len() + 1, DType::Float32)?;
        if layer.is_keras_3() && encoding.mode == Mode::Ids {
            encoding.dtype = DType::Int32;
        }
        of_input(move |values| encoding.apply(sort::bucketize(&values.cast(DType::Float32)?, &boundaries)?))
    }),
    ("Hashing", |layer| {
        valid("mask_value", layer.setting(&["mask_value", "salt"]).is_null().then_some(()))?;
        let bins = layer.count("num_bins")?.max(1);
        let encoding = Encoding::new(layer, bins, DType::Float32)?;
        of_input(move |input| {
            encoding.apply(ids_of(&input, &|word| Ok((Hash::Fingerprint.of(word) % bins as u64) as i64))?)
        })
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Ids,
    OneHot,
    MultiHot,
    Count,
}

/// What becomes of the ids. A negative one is padding, which counts for nothing.
struct Encoding {
    mode: Mode,
    depth: usize,
    dtype: DType,
}

impl Mode {
    fn of(layer: LayerSite<'_>) -> Result<Self> {
        layer.refuse_settings(&["sparse", "ragged", "invert"])?;
        match layer.config["output_mode"].as_str().unwrap_or("int") {
            "int" => Ok(Self::Ids),
            "one_hot" => Ok(Self::OneHot),
            "multi_hot" | "binary" => Ok(Self::MultiHot),
            "count" => Ok(Self::Count),
            other => unsupported(format_args!("output_mode = {other}")),
        }
    }
}

impl Encoding {
    /// `usual` is the dtype of anything but ids, unless the file states another.
    fn new(layer: LayerSite<'_>, depth: usize, usual: DType) -> Result<Self> {
        let mode = Mode::of(layer)?;
        let dtype = layer.site.node.output(0).dtype().unwrap_or(if mode == Mode::Ids { DType::Int64 } else { usual });
        let depth = if layer.flag("pad_to_max_tokens") { layer.count("max_tokens")? } else { depth };
        Ok(Self { mode, depth, dtype })
    }

    fn apply(&self, ids: Array) -> Result<Array> {
        let (rows, length) = match (self.mode, ids.dims().split_last()) {
            (Mode::Ids, _) => return ids.cast(self.dtype),
            (Mode::OneHot, Some((&length, _))) if length != 1 || ids.rank() == 1 => (ids.dims(), 1),
            (_, Some((&length, rows))) => (rows, length),
            (_, None) => (ids.dims(), 1),
        };
        let dims = [rows, &[self.depth]].concat();
        let mut counts = memory::zeros::<i64>(&dims)?;
        for (at, &id) in ids.integers()?.iter().enumerate().filter(|(_, id)| **id >= 0) {
            let count = &mut counts[at / length * self.depth + index_below(id, self.depth)?];
            *count = if self.mode == Mode::Count { *count + 1 } else { 1 };
        }
        Array::new(&dims, counts)?.cast(self.dtype)
    }
}

/// An integer goes by its digits.
fn ids_of(input: &Array, id: &dyn Fn(&[u8]) -> Result<i64>) -> Result<Array> {
    let ids: Result<Vec<_>> = match input.strings() {
        Ok(words) => words.iter().map(|word| id(word)).collect(),
        Err(_) => input.to::<i64>()?.iter().map(|number| id(number.to_string().as_bytes())).collect(),
    };
    Array::new(input.dims(), ids?)
}

/// The ids start with that of padding, if there is one. Then come the buckets for unknown words, and then the words.
struct Vocabulary {
    ids: HashMap<Vec<u8>, i64>,
    buckets: std::ops::Range<i64>,
    size: usize,
    has_integers: bool,
}

fn spelling(token: &Value) -> Option<Vec<u8>> {
    token
        .as_str()
        .map(str::to_owned)
        .or_else(|| token.as_i64().map(|number| number.to_string()))
        .map(String::into_bytes)
}

impl Vocabulary {
    fn new(layer: LayerSite<'_>, padding: Option<Vec<u8>>, unknown: Option<Vec<u8>>, buckets: usize) -> Result<Self> {
        let stated = &layer.config["vocabulary"];
        let words = match stated.as_array().or(stated["config"]["value"].as_array()) {
            Some(words) => valid("vocabulary", words.iter().map(spelling).collect::<Option<Vec<_>>>())?,
            None => lines(&format::learned_vocabulary(layer.site.analysis.model(), layer.site.node)?),
        };
        let first = usize::from(padding.is_some() && Mode::of(layer)? == Mode::Ids);
        let special =
            words.iter().take_while(|&word| [&padding, &unknown].iter().any(|it| it.as_ref() == Some(word))).count();
        let size = first + buckets + words.len() - special;
        if layer.config["vocabulary_size"].as_u64().is_some_and(|stated| stated != size as u64)
            && !layer.flag("pad_to_max_tokens")
        {
            return Err(Error::damaged(format!(
                "its vocabulary has {size} words, which is not the number that it states"
            )));
        }
        let mut ids: HashMap<_, _> = words.into_iter().skip(special).zip((first + buckets) as i64..).collect();
        ids.extend(padding.map(|padding| (padding, first as i64 - 1)));
        Ok(Self {
            ids,
            buckets: first as i64..(first + buckets) as i64,
            size,
            has_integers: layer.class == "IntegerLookup",
        })
    }

    fn id(&self, word: &[u8]) -> Result<i64> {
        let (count, text) = (self.buckets.end - self.buckets.start, || String::from_utf8_lossy(word));
        match self.ids.get(word) {
            Some(&id) => Ok(id),
            None if count == 0 => Err(Error::new(format!("{:?} is not in its vocabulary", text()))),
            None if self.has_integers => Ok(self.buckets.start + text().parse::<i64>().unwrap_or(0).rem_euclid(count)),
            None => Ok(self.buckets.start + (Hash::Fingerprint.of(word) % count as u64) as i64),
        }
    }

    fn encoding(&self, layer: LayerSite<'_>) -> Result<Encoding> {
        Encoding::new(layer, self.size, if layer.is_keras_3() { DType::Int64 } else { DType::Float32 })
    }
}

fn lines(file: &Bytes) -> Vec<Vec<u8>> {
    file.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect()
}

fn lookup(layer: LayerSite<'_>) -> Result<Compute> {
    let is_usual =
        layer.config["salt"].is_null() && layer.config["oov_method"].as_str().is_none_or(|it| it == "floormod");
    valid("oov_method", is_usual.then_some(()))?;
    let [padding, unknown] = ["mask_token", "oov_token"].map(|key| spelling(&layer.config[key]));
    let vocabulary = Vocabulary::new(layer, padding, unknown, layer.count("num_oov_indices")?)?;
    let encoding = vocabulary.encoding(layer)?;
    of_input(move |input| encoding.apply(ids_of(&input, &|word| vocabulary.id(word))?))
}

fn vectorise(layer: LayerSite<'_>) -> Result<Compute> {
    layer.refuse_settings(&["ngrams"])?;
    let (lowers, strips) = match &layer.config["standardize"] {
        Value::Null => (false, false),
        name if name == "lower" => (true, false),
        name if name == "strip_punctuation" => (false, true),
        name => valid("standardize", (name == "lower_and_strip_punctuation").then_some((true, true)))?,
    };
    valid("split", (layer.config["split"] == "whitespace").then_some(()))?;
    let vocabulary = Vocabulary::new(layer, Some(Vec::new()), Some(b"[UNK]".to_vec()), 1)?;
    let (encoding, length) = (vocabulary.encoding(layer)?, layer.count("output_sequence_length").ok());
    of_input(move |texts| {
        let ids = |text: &Bytes| {
            let mut text = if lowers { text.to_ascii_lowercase() } else { text.to_vec() };
            text.retain(|byte| !(strips && byte.is_ascii_punctuation()));
            let words = text.split(|byte| b" \t\n\x0b\x0c\r".contains(byte)).filter(|word| !word.is_empty());
            words.map(|word| vocabulary.id(word)).collect::<Result<Vec<_>>>()
        };
        let rows = texts.strings()?.iter().map(ids).collect::<Result<Vec<_>>>()?;
        let length = length.unwrap_or_else(|| rows.iter().map(Vec::len).max().unwrap_or(0));
        let dims = [&texts.dims()[..texts.rank().min(1)], &[length]].concat();
        let mut padded = memory::filled(&[rows.len(), length], vocabulary.id(b"")?)?;
        for (slots, row) in padded.chunks_mut(length.max(1)).zip(rows) {
            slots.iter_mut().zip(row).for_each(|(slot, id)| *slot = id);
        }
        encoding.apply(Array::new(&dims, padded)?)
    })
}
