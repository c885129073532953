//! Strings, lookup tables, and parsing records.

use super::elementwise::broadcast;
use super::prelude::*;
use super::sparse::several;
use super::state::handle;

pub const RULES: Table = &[
    (
        "AsString DecodeBase64 DecodeCompressed DecodeJSONExample EncodeBase64 RegexFullMatch RegexReplace \
         StaticRegexFullMatch StaticRegexReplace StringLength StringLower StringStrip StringToHashBucket \
         StringToHashBucketFast StringToHashBucketStrong StringToNumber StringUpper UnicodeScript UnicodeTranscode \
         _TensorToHashBucketFast",
        Pattern("[*a] -> [*a]"),
    ),
    ("Substr", Compute(|cx| Some(broadcast(cx, &cx.inputs)?.into()))),
    ("StringJoin", Compute(join)),
    ("StringFormat ReadFile SerializeTensor ShardedFilename ShardedFilespec", Pattern("-> []")),
    ("MatchingFiles", Pattern("-> [?]")),
    ("StringSplit StringSplitV2", Pattern("-> [?,2] [?] [2]")),
    ("StringNGrams", Pattern("_ [n] -> [?] [n]")),
    ("UnicodeDecode UnicodeDecodeWithOffsets", Compute(unicode_decode)),
    ("UnicodeEncode", Compute(|cx| Some(Fact::new([cx.length(1) - Known(1)]).into()))),
    ("Fingerprint", Pattern("[n,*r] -> [n,8]")),
    ("DecodeRaw", Pattern("[*a] -> [*a,?]")),
    ("DecodePaddedRaw", Compute(decode_padded)),
    ("DecodeCSV", Pattern("[*a] -> [*a] ...")),
    ("ParseExample", Compute(|cx| examples(cx, &cx.with_rank(0, 1)?))),
    ("ParseExampleV2", Compute(|cx| cx.dims(0).map_or_else(|| sparse_features(cx), |batch| examples(cx, batch)))),
    ("ParseSingleExample", Compute(|cx| examples(cx, &[]))),
    ("ParseSingleSequenceExample", Compute(|cx| sequence_examples(cx, &[]))),
    ("ParseSequenceExample", Compute(|cx| sequence_examples(cx, &cx.with_rank(0, 1)?))),
    ("ParseSequenceExampleV2", Compute(|cx| sequence_examples(cx, cx.dims(0)?))),
    // A table holds the shapes of one key and one value.
    (
        "HashTable HashTableV2 AnonymousHashTable MutableHashTable MutableHashTableV2 AnonymousMutableHashTable",
        Compute(|cx| handle(cx, vec![Fact::scalar(), Fact::scalar()])),
    ),
    (
        "MutableHashTableOfTensors MutableHashTableOfTensorsV2 AnonymousMutableHashTableOfTensors",
        Compute(|cx| handle(cx, vec![Fact::scalar(), cx.attr_shape("value_shape")])),
    ),
    (
        "MutableDenseHashTable MutableDenseHashTableV2 AnonymousMutableDenseHashTable",
        Compute(|cx| handle(cx, vec![cx.input(0).shape_only(), cx.attr_shape("value_shape")])),
    ),
    ("LookupTableFind LookupTableFindV2", Compute(find)),
    ("LookupTableSize LookupTableSizeV2", Pattern("-> []")),
    ("LookupTableExport LookupTableExportV2", Compute(export)),
];

/// Scalars are joined to every element of the others.
fn join(cx: &Context<'_>) -> Option<Outputs> {
    let mut shaped = cx.inputs.iter().filter(|input| input.dims().is_some_and(|dims| !dims.is_empty())).peekable();
    match shaped.peek() {
        Some(_) => Some(shaped.try_fold(Fact::default(), |all, input| cx.same(&all, input))?.into()),
        None => cx.inputs.iter().all(|input| input.dims().is_some()).then(|| Fact::scalar().into()),
    }
}

fn unicode_decode(cx: &Context<'_>) -> Option<Outputs> {
    Some(Outputs { first: vec![Fact::new([cx.input(0).count() + Known(1)])], rest: Fact::of_rank(1) })
}

fn decode_padded(cx: &Context<'_>) -> Option<Outputs> {
    let width = cx.node.attr_dtype("out_type")?.width()?;
    Some(Fact::chained(&[cx.dims(0)?, &[cx.number(1).floor_div(width.into())]]).into())
}

/// The shapes in an attribute, each after `outer`.
fn dense(cx: &Context<'_>, attr: &str, outer: &[Num]) -> Option<Vec<Fact>> {
    let within = |shape: &Fact| shape.dims().map(|dims| Fact::chained(&[outer, dims])).unwrap_or_default();
    Some(cx.attr_shapes(attr)?.iter().map(within).collect())
}

/// The sparse, dense and ragged features of an example, or of the context of a sequence.
fn features(cx: &Context<'_>, prefix: &str, batch: &[Num]) -> Option<Vec<Fact>> {
    let mut facts: Vec<_> =
        several(cx.type_count(&format!("{prefix}sparse_types"))?, (batch.len() + 1).into()).collect();
    let shapes = dense(cx, &format!("{prefix}dense_shapes"), batch)?;
    let declared = cx.type_count(&format!("T{prefix}dense"))?;
    facts.extend(Some(shapes).filter(|shapes| shapes.len() == declared)?);
    let ragged = cx.type_count(&format!("{prefix}ragged_value_types")).unwrap_or(0);
    let splits = Fact::new([batch.first().map_or(Unknown, |&rows| rows + Known(1))]);
    facts.extend([Fact::of_rank(1), splits].into_iter().flat_map(|fact| vec![fact; ragged]));
    Some(facts)
}

fn examples(cx: &Context<'_>, batch: &[Num]) -> Option<Outputs> {
    Some(Outputs::from_iter(features(cx, "", batch)?))
}

/// All that can be said without the rank of the batch.
fn sparse_features(cx: &Context<'_>) -> Option<Outputs> {
    Some(several(cx.type_count("sparse_types")?, Unknown).collect())
}

fn sequence_examples(cx: &Context<'_>, batch: &[Num]) -> Option<Outputs> {
    let mut first = features(cx, "context_", batch)?;
    first.extend(several(cx.type_count("feature_list_sparse_types")?, (batch.len() + 2).into()));
    let lists = dense(cx, "feature_list_dense_shapes", &[batch, &[Unknown]].concat())?;
    let count = cx.type_count("feature_list_dense_types").filter(|&count| count == lists.len())?;
    first.extend(lists);
    first.extend(vec![Fact::chained(&[batch]); count]);
    Some(Outputs { first, rest: Fact::of_rank(1) })
}

fn find(cx: &Context<'_>) -> Option<Outputs> {
    let ([key, value], keys) = (cx.held(0)?, cx.dims(1)?) else { return None };
    Some(Fact::chained(&[&keys[..keys.len().checked_sub(key.dims()?.len())?], value.dims()?]).into())
}

fn export(cx: &Context<'_>) -> Option<Outputs> {
    // A dense table exports its buckets, in shapes of its own.
    let source = cx.node.input(0)?.node.op();
    let [_, value] = cx.held(0).filter(|_| source.contains("HashTable") && !source.contains("Dense"))? else {
        return None;
    };
    Some(Outputs::from_iter([Fact::of_rank(1), Fact::chained(&[&[Unknown], value.dims()?])]))
}
