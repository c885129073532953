//! Strings, and their hashes.

use base64::Engine;
use base64::prelude::{BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row, unsupported};
use crate::run::kernels::convert::{self, Format, Notation};
use crate::run::kernels::hashing::Hash;
use crate::run::kernels::pattern::Pattern;
use crate::run::kernels::ragged::Ragged;
use crate::run::kernels::strings::{self, Collector, NGrams, Separator};
use crate::run::kernels::{gather, generate};
use crate::run::memory;
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("AsString", as_string),
    row("StringToNumber", |site| {
        let dtype = site.dtype("out_type")?;
        one(move |inputs| convert::parse_numbers(inputs.get(0)?, dtype))
    }),
    row("DecodeRaw DecodePaddedRaw", |site| {
        let (dtype, is_little_endian) = (site.dtype("out_type")?, site.flag("little_endian")?);
        one(move |inputs| {
            convert::decode_raw(
                inputs.get(0)?,
                dtype,
                inputs.optional(1).map(Array::size).transpose()?,
                is_little_endian,
            )
        })
    }),
    row("DecodeCSV", decode_csv),
    row("DecodeBase64", |_| each(decode_base64)),
    row("EncodeBase64", |site| {
        let engine = if site.flag("pad")? { BASE64_URL_SAFE } else { BASE64_URL_SAFE_NO_PAD };
        each(move |text| Ok(engine.encode(text).into()))
    }),
    row("StringLower", |site| change_case(site, <[u8]>::to_ascii_lowercase, str::to_lowercase)),
    row("StringUpper", |site| change_case(site, <[u8]>::to_ascii_uppercase, str::to_uppercase)),
    row("StringStrip", |_| each(|text| Ok(strings::strip(text)))),
    row("StringLength", |site| {
        let counts_characters = counts_characters(site)?;
        one(move |inputs| {
            let (texts, length) =
                (inputs.get(0)?, |text: &Bytes| strings::unit_starts(text, counts_characters).count() as i32);
            Array::new(texts.dims(), texts.strings()?.iter().map(length).collect())
        })
    }),
    row("Substr", |site| {
        let counts_characters = counts_characters(site)?;
        one(move |mut inputs| strings::substring(inputs.take(0)?, inputs.take(1)?, inputs.take(2)?, counts_characters))
    }),
    row("StringJoin", |site| {
        let separator = site.bytes("separator")?;
        one(move |inputs| strings::join(inputs.rest(), &separator))
    }),
    row("ReduceJoin", |site| {
        let (separator, keeps_dims) = (site.bytes("separator")?, site.flag("keep_dims")?);
        one(move |mut inputs| strings::reduce_join(inputs.take(0)?, &inputs.integers(1)?, &separator, keeps_dims))
    }),
    row("UnsortedSegmentJoin", |site| {
        let separator = site.bytes("separator")?;
        one(move |inputs| join_segments(&inputs, &separator))
    }),
    row("StringSplit", |site| {
        let skips_empty = site.flag("skip_empty")?;
        many(move |inputs| split(&inputs, Separator::AnyByte { bytes: inputs.get(1)?.string()?, skips_empty }))
    }),
    row("StringSplitV2", |site| {
        let limit = site.size("maxsplit").ok().filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        many(move |inputs| split(&inputs, Separator::Text { text: inputs.get(1)?.string()?, limit }))
    }),
    row("StringNGrams", n_grams),
    row("StaticRegexReplace", |site| {
        let (pattern, rewrite) = (Pattern::new(&site.bytes("pattern")?)?, site.bytes("rewrite")?);
        let replaces_all = site.flag("replace_global")?;
        each(move |text| pattern.replace(text, &rewrite, replaces_all))
    }),
    row("RegexReplace", |site| {
        let replaces_all = site.flag("replace_global")?;
        one(move |inputs| {
            let (pattern, rewrite) = (Pattern::new(inputs.get(1)?.string()?)?, inputs.get(2)?.string()?);
            strings::map(inputs.get(0)?, &|text| pattern.replace(text, rewrite, replaces_all))
        })
    }),
    row("StaticRegexFullMatch", |site| {
        let pattern = Pattern::whole(&site.bytes("pattern")?)?;
        one(move |inputs| matches(inputs.get(0)?, &pattern))
    }),
    row("RegexFullMatch", |_| one(|inputs| matches(inputs.get(0)?, &Pattern::whole(inputs.get(1)?.string()?)?))),
    row("UnicodeDecode UnicodeDecodeWithOffsets", decode_unicode),
    row("UnicodeEncode", encode_unicode),
    row("StringToHashBucket", |site| hash(site, Hash::Murmur)),
    row("StringToHashBucketFast", |site| hash(site, Hash::Fingerprint)),
    row("StringToHashBucketStrong", |site| match site.list("key")?.i[..] {
        [first, second] => hash(site, Hash::Keyed([first as u64, second as u64])),
        _ => unsupported("a key that is not two integers"),
    }),
];

fn each(change: impl Fn(&Bytes) -> Result<Bytes> + Send + Sync + 'static) -> Result<Kernel> {
    one(move |inputs| strings::map(inputs.get(0)?, &change))
}

fn counts_characters(site: &Site<'_>) -> Result<bool> {
    site.choice("unit", &[("BYTE", false), ("UTF8_CHAR", true)])
}

fn as_string(site: &Site<'_>) -> Result<Kernel> {
    let notation = match (site.flag("scientific")?, site.flag("shortest")?) {
        (true, _) => Notation::Scientific,
        (_, true) => Notation::Shortest,
        _ => Notation::Fixed,
    };
    let precision = site.size("precision").ok().map(u8::try_from).transpose();
    let (Ok(precision), Ok(width)) = (precision, u16::try_from(site.int("width")?.max(0))) else {
        return unsupported("so long a number");
    };
    let format =
        Format { notation, precision, width, fills_with_zeros: site.choice("fill", &[("", false), ("0", true)])? };
    one(move |inputs| convert::format_numbers(inputs.get(0)?, format))
}

fn decode_base64(text: &Bytes) -> Result<Bytes> {
    let unpadded = &text[..text.len() - text.iter().rev().take_while(|&&byte| byte == b'=').count()];
    let decoded = BASE64_URL_SAFE_NO_PAD.decode(unpadded).map(Bytes::from);
    decoded.map_err(|_| Error::new("a string is not in web-safe Base64, which has - and _ for + and /"))
}

fn change_case(site: &Site<'_>, ascii: fn(&[u8]) -> Vec<u8>, unicode: fn(&str) -> String) -> Result<Kernel> {
    let is_unicode = site.choice("encoding", &[("", false), ("utf-8", true)])?;
    each(move |text| Ok(if is_unicode { unicode(&String::from_utf8_lossy(text)).into() } else { ascii(text).into() }))
}

/// TensorFlow puts no separator after the empty strings that a segment starts with.
fn join_segments(inputs: &Inputs, separator: &[u8]) -> Result<Array> {
    let (data, count) = (gather::as_rows(inputs.get(0)?.clone(), inputs.get(1)?)?, inputs.get(2)?.size()?);
    let (dims, length) = ([&[count], &data.dims()[1..]].concat(), data.around(0)[2]);
    let (mut groups, ids) = (memory::filled(&dims, Vec::new())?, gather::indices_below(inputs.get(1)?, count)?);
    for (at, text) in data.strings()?.iter().enumerate() {
        let group = &mut groups[ids[at / length] * length + at % length];
        group.extend((!group.is_empty() || !text.is_empty()).then_some(&text[..]));
    }
    let mut joined = Collector::default();
    groups.iter().try_for_each(|group| joined.push_joined(group, separator))?;
    joined.finish(&dims)
}

fn split(inputs: &Inputs, separator: Separator<'_>) -> Result<Vec<Array>> {
    strings::split(inputs.get(0)?, separator)?.to_sparse()?.into_arrays()
}

fn n_grams(site: &Site<'_>) -> Result<Kernel> {
    let grams = NGrams {
        widths: site.sizes("ngram_widths")?,
        separator: site.bytes("separator")?,
        left_pad: site.bytes("left_pad")?,
        right_pad: site.bytes("right_pad")?,
        pad_width: site.size("pad_width").ok(),
        keeps_short_rows: site.flag("preserve_short_sequences")?,
    };
    many(move |inputs| {
        let [words, splits] = inputs.first()?;
        if words.count() == 0 {
            return Ok(vec![words, Array::zeros(splits.dtype(), splits.dims())?]);
        }
        let made = grams.of(&Ragged::of_vector(words, splits.sizes()?)?)?;
        Ok([vec![made.values.clone()], made.splits(splits.dtype())?].concat())
    })
}

fn matches(texts: &Array, pattern: &Pattern) -> Result<Array> {
    Array::of_flags(texts.dims(), texts.strings()?.iter().map(|text| pattern.matches(text)))
}

fn hash(site: &Site<'_>, hash: Hash) -> Result<Kernel> {
    let count = site.int("num_buckets")? as u64;
    one(move |inputs| hash.buckets(inputs.get(0)?, count))
}

/// What stands for something that is no character: this one, or nothing. `Err` if that is an error.
type Replacement = Result<Option<char>>;

fn replacement(site: &Site<'_>) -> Result<Replacement> {
    let letter = u32::try_from(site.int("replacement_char")?).ok().and_then(char::from_u32);
    let choice = site.choice("errors", &[("replace", Some(letter)), ("ignore", Some(None)), ("strict", None)])?;
    Ok(choice.ok_or_else(|| Error::new("a string is not valid Unicode")))
}

fn decode_unicode(site: &Site<'_>) -> Result<Kernel> {
    site.choice("input_encoding", &[("UTF-8", ()), ("utf-8", ()), ("UTF8", ()), ("utf8", ())])?;
    if site.flag("replace_control_characters")? {
        return unsupported("replacing control characters");
    }
    let (replacement, dtype, output_count) = (replacement(site)?, site.dtype("Tsplits")?, site.node.ports().len());
    many(move |inputs| {
        let (mut letters, mut starts, mut splits) = (Vec::new(), Vec::new(), vec![0]);
        for text in inputs.get(0)?.strings()? {
            memory::require_room(letters.len() + text.len(), size_of::<i32>() + size_of::<i64>())?;
            let mut done = 0;
            for chunk in text.utf8_chunks() {
                let stand_in = if chunk.invalid().is_empty() { None } else { replacement.clone()? };
                for (at, letter) in
                    chunk.valid().char_indices().chain(stand_in.map(|letter| (chunk.valid().len(), letter)))
                {
                    letters.push(letter as i32);
                    starts.push((done + at) as i64);
                }
                done += chunk.valid().len() + chunk.invalid().len();
            }
            splits.push(letters.len());
        }
        [Array::of_sizes(dtype, &splits), Array::vector(letters), Array::vector(starts)]
            .into_iter()
            .take(output_count)
            .collect()
    })
}

fn encode_unicode(site: &Site<'_>) -> Result<Kernel> {
    site.choice("output_encoding", &[("UTF-8", ())])?;
    let replacement = replacement(site)?;
    one(move |mut inputs| {
        let (rows, mut texts) = (Ragged::of_vector(inputs.take(0)?, inputs.sizes(1)?)?, Collector::default());
        let letter = |&code: &i32| {
            char::from_u32(code as u32).map(|letter| Ok(Some(letter))).unwrap_or_else(|| replacement.clone())
        };
        for row in rows.rows() {
            let letters = rows.values.slice::<i32>()?[row].iter().filter_map(|code| letter(code).transpose());
            texts.push(letters.collect::<Result<String>>()?.into())?;
        }
        texts.into_vector()
    })
}

fn decode_csv(site: &Site<'_>) -> Result<Kernel> {
    let [delimiter] = site.bytes("field_delim")?[..] else { return unsupported("a delimiter that is not one byte") };
    let (has_quotes, blank, selected) =
        (site.flag("use_quote_delim")?, site.bytes("na_value")?, site.sizes("select_cols")?);
    many(move |mut inputs| {
        let (records, defaults) = (inputs.take(0)?, inputs.rest());
        let rows: Vec<_> =
            records.strings()?.iter().map(|record| convert::csv_fields(record, delimiter, has_quotes)).collect();
        let is_whole = |row: &Vec<Bytes>| match selected.iter().max() {
            Some(&last) => last < row.len() && selected.len() == defaults.len(),
            None => row.len() == defaults.len(),
        };
        if let Some(index) = rows.iter().position(|row| !is_whole(row)) {
            return Err(Error::new(format!(
                "record {index} has {} fields for {} columns",
                rows[index].len(),
                defaults.len()
            )));
        }
        let column = |(index, default): (usize, &Array)| {
            let cells = rows.iter().map(|row| &row[selected.get(index).copied().unwrap_or(index)]);
            let column = csv_column(
                cells.map(|cell| Some(cell).filter(|cell| !cell.is_empty() && **cell != blank)).collect(),
                default,
            );
            column.map_err(|error| error.about(format_args!("column {index}")))?.reshaped(records.dims())
        };
        defaults.iter().enumerate().map(column).collect()
    })
}

/// An empty `default` means that every cell must have a value.
fn csv_column(cells: Vec<Option<&Bytes>>, default: &Array) -> Result<Array> {
    let filled: Vec<_> = cells.iter().flatten().map(|&cell| cell.clone()).collect();
    let texts = Array::of_strings(&[filled.len()], filled)?;
    let values =
        if default.dtype() == DType::String { texts } else { convert::parse_numbers(&texts, default.dtype())? };
    if values.count() == cells.len() {
        return Ok(values);
    }
    let mut column =
        generate::fill(&[cells.len()], default.clone()).map_err(|_| Error::new("a record has no value"))?;
    column.copy_runs(&values, 1, &mut (0..cells.len()).filter(|&at| cells[at].is_some()).zip(0..))?;
    Ok(column)
}
