"""TensorFlow's strings, hashes, sparse and ragged tensors, and tf.Example."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from case import Case, sample
from graphs import graph, op, v1

TEXTS = ["The  cat, <b>sat</b>!", "", " \u00c9t\u00e9 \u00e0 12\tb ", "a,,b,", "x_y-z [1]~"]
PUNCTUATION = r'[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']'


def conversions() -> Iterator[Case]:
    reals = np.array([0, 1.5, -0.000012345, 1234567.9, 100, np.inf, np.nan], np.float32)
    settings: list[dict[str, Any]] = [{}, {"precision": 2}, {"scientific": True}, {"shortest": True}, {"width": 12}]
    for chosen in [*settings, {"width": 9, "fill": "0", "precision": 1}, {"shortest": True, "precision": 3}]:
        yield from op("AsString", input=reals, **chosen)
    for dtype in ["int32", "int64", "uint8", "bool", "float64"]:
        yield from op("AsString", input=sample([4], dtype))
    yield from op("AsString", input=[-5, 12], width=4, fill="0")
    yield from op("StringToNumber", string_tensor=["1.5", " -2e3 ", "inf", "+4", ".5"])
    yield from op("StringToNumber", string_tensor=["15", " -2 "], out_type="int64")
    for dtype, little in itertools.product(["uint8", "int16", "float32"], [True, False]):
        yield from op("DecodeRaw", bytes=["abcdefgh", "12345678"], out_type=dtype, little_endian=little)
    yield from op("DecodePaddedRaw", input_bytes=["abc", "1234567"], fixed_length=4, out_type="int16")
    records = ['1,"a,""b""",2.5', ",c,", "7,,NA"]
    yield from op("DecodeCSV", records=records, record_defaults=[[9], ["none"], [0.5]], na_value="NA")
    yield from op("DecodeCSV", records="1;2;3", record_defaults=[[0], [0.0]], field_delim=";", select_cols=[0, 2])
    yield from op("ParseTensor", serialized=tf.make_tensor_proto(reals).SerializeToString(), out_type="float32")
    for pads in [True, False]:
        yield from op("EncodeBase64", input=TEXTS, pad=pads)
    yield from op("DecodeBase64", input=["YWI=", "YWI", "", "-_8"])


def strings() -> Iterator[Case]:
    for name, encoding in itertools.product(["StringLower", "StringUpper"], ["", "utf-8"]):
        yield from op(name, input=TEXTS, encoding=encoding)
    yield from op("StringStrip", input=TEXTS)
    yield from op("Add", x=TEXTS, y="!")
    yield from op("StringJoin", inputs=[TEXTS, "-", TEXTS], separator="+")
    for unit in ["BYTE", "UTF8_CHAR"]:
        yield from op("StringLength", input=TEXTS, unit=unit)
        yield from op("Substr", input=TEXTS[2:], pos=[1, -3, 0], len=[4, 9, -1], unit=unit)
    for axes, keeps in itertools.product([[1], [0, 2], [-1, 0]], [False, True]):
        yield from op(
            "ReduceJoin", inputs=sample([2, 3, 2], "string"), reduction_indices=axes, keep_dims=keeps, separator="|"
        )
    yield from op("UnsortedSegmentJoin", inputs=TEXTS, segment_ids=[2, 0, 2, 0, 0], num_segments=4, separator="|")
    for delimiter, skips in itertools.product([" ", ", ", ""], [True, False]):
        yield from op("StringSplit", input=TEXTS, delimiter=delimiter, skip_empty=skips)
    for separator, limit in itertools.product(["", ",", "at"], [-1, 1]):
        yield from op("StringSplitV2", input=TEXTS, sep=separator, maxsplit=limit)
    for widths, pad, keeps in itertools.product([[2], [1, 3], [5]], [0, 1, -1], [False, True]):
        pads: dict[str, Any] = {"left_pad": "<", "right_pad": ">", "pad_width": pad, "preserve_short_sequences": keeps}
        yield from op(
            "StringNGrams", data=list("abcde"), data_splits=[0, 4, 4, 5], separator=" ", ngram_widths=widths, **pads
        )
    patterns = [
        (PUNCTUATION, ""),
        (r"(\w+) (\W)", r"\2\\\1"),
        (r"\s+", "_"),
        (r"\<[^>]*\>", ""),
        ("a*", "-"),
        (r"\b", "|"),
    ]
    for pattern, rewrite in [
        *patterns,
        (r"[[:punct:]\d]", ""),
        (r"\p{Lu}", r"<\0>"),
        ("[][&~]", "?"),
        (r"[^\w\s]", ""),
    ]:
        yield from op("StaticRegexReplace", input=TEXTS, pattern=pattern, rewrite=rewrite)
    yield from op("RegexReplace", input=TEXTS, pattern="a|b", rewrite="#", replace_global=False)
    yield from op("RegexFullMatch", input=TEXTS, pattern="a|a.*,")
    yield from op("StaticRegexFullMatch", input=TEXTS, pattern=".*b.*")
    for name, errors in itertools.product(["UnicodeDecode", "UnicodeDecodeWithOffsets"], ["replace", "ignore"]):
        broken = [b"a\xffb"] if (name, errors) != ("UnicodeDecodeWithOffsets", "ignore") else []
        yield from op(name, input=[text.encode() for text in TEXTS] + broken, input_encoding="UTF-8", errors=errors)
    yield from op(
        "UnicodeEncode", input_values=[72, 233, 0xD800, 0x1F600], input_splits=[0, 2, 2, 4], output_encoding="UTF-8"
    )
    lengths = [("abcdefghij\u00e9" * 30).encode()[:length] for length in [*range(70), 127, 128, 129, 300]]
    yield from op("StringToHashBucketFast", input=lengths, num_buckets=2**62)
    yield from op("StringToHashBucket", string_tensor=lengths, num_buckets=1000003)
    yield from op("StringToHashBucketStrong", input=lengths, num_buckets=1000003, key=[12, 34])


def numbers() -> Any:
    return tf.SparseTensor([[0, 1], [0, 3], [2, 0], [2, 2]], tf.constant([3, 1, 2, 1], tf.int64), [4, 4])


def words() -> Any:
    return tf.SparseTensor([[0, 0], [0, 1], [2, 0], [3, 0]], ["a", "b", "c", "d"], [4, 2])


def rows() -> Any:
    return tf.ragged.constant([[[1, 2], []], [], [[3], [4, 5, 0], [2]]])


def sparse_and_ragged() -> Iterator[Case]:
    matrix, dense = sample([4, 3]), [["x"], ["y"], ["z"], ["w"]]
    builds: dict[str, Callable[[], Any]] = {
        "SparseToDense": lambda: (tf.sparse.to_dense(numbers()), tf.sparse.to_dense(words(), "?")),
        "SparseToDense flat": lambda: v1.sparse_to_dense([1, 3], [5], 2.0),
        "SparseReshape": lambda: tf.sparse.reshape(numbers(), [2, -1, 2]),
        "SparseReorder": lambda: tf.sparse.transpose(numbers()),
        "SparseFillEmptyRows": lambda: tf.raw_ops.SparseFillEmptyRows(
            indices=numbers().indices, values=numbers().values, dense_shape=[4, 4], default_value=7
        ),
        "SparseSlice": lambda: tf.sparse.slice(numbers(), [0, 1], [9, 2]),
        "SparseConcat": lambda: [tf.sparse.concat(axis, [numbers(), numbers()]) for axis in (0, -1)],
        "SparseTensorDenseAdd": lambda: tf.sparse.add(numbers(), tf.ones([4, 4], tf.int64)),
        "SparseTensorDenseMatMul": lambda: [
            tf.sparse.sparse_dense_matmul(tf.cast(numbers(), tf.float32), matrix.T if flips else matrix, flips, flips)
            for flips in (False, True)
        ],
        "SparseReduceSum": lambda: [tf.sparse.reduce_sum(numbers(), 1), tf.sparse.reduce_sum(numbers(), 0, True)],
        "SparseBincount": lambda: tf.math.bincount(tf.cast(numbers(), tf.int32), axis=-1),
        "SparseCross hashed": lambda: tf.sparse.cross_hashed([words(), numbers(), tf.constant(dense)], 1000),
        "SparseCross unbounded": lambda: tf.sparse.cross_hashed([words(), words()], hash_key=5),
        "SparseCross joined": lambda: tf.sparse.cross([words(), numbers(), tf.constant(dense)], separator="+"),
        "embedding_lookup_sparse": lambda: tf.nn.safe_embedding_lookup_sparse(tf.constant(matrix), numbers()),
        "RaggedTensorToTensor": lambda: [rows().to_tensor(), rows().to_tensor(9, shape=[4, 2, None])],
        "RaggedTensorToTensor ids": lambda: tf.RaggedTensor.from_value_rowids(matrix, [0, 0, 2, 2], 4).to_tensor(),
        "RaggedTensorToSparse": lambda: [
            rows().to_sparse(),
            tf.RaggedTensor.from_row_lengths(matrix, [1, 3]).to_sparse(),
        ],
        "RaggedGather": lambda: [tf.gather(rows(), [2, 0, 1]), tf.gather(rows(), [[2], [0]])],
        "RaggedRange": lambda: tf.ragged.range([0, 5, 1], 4, [1, 1, 2]),
        "RaggedBincount": lambda: tf.math.bincount(rows().values, axis=-1),
        "unicode_split": lambda: tf.strings.unicode_split(TEXTS, "UTF-8"),
        "split": lambda: tf.strings.reduce_join(tf.strings.ngrams(tf.strings.split(TEXTS), 2), -1),
    }
    for name, build in builds.items():
        yield from graph(name, build)


def feature(values: list[Any]) -> dict[str, Any]:
    kinds = {bytes: "bytes_list", float: "float_list", int: "int64_list"}
    return {kinds[type(values[0])]: {"value": values}}


def features(**named: list[Any]) -> dict[str, Any]:
    return {"feature": {key: feature(values) for key, values in named.items()}}


def examples() -> Iterator[Case]:
    contents = [
        features(n=[1, -2], x=[0.5], w=[b"a", b"b"], v=[1.0, 2.0]),
        features(n=[3, 4], r=[7, 8]),
        features(n=[5, 6], w=[b""], v=[3.0] * 4),
    ]
    encoded = [tf.train.Example(features=content).SerializeToString() for content in contents]
    plain = {
        "n": tf.io.FixedLenFeature([2], tf.int64),
        "x": tf.io.FixedLenFeature([], tf.float32, 9.0),
        "w": tf.io.VarLenFeature(tf.string),
        "none": tf.io.VarLenFeature(tf.int64),
    }
    wanted = plain | {
        "v": tf.io.FixedLenSequenceFeature([2], tf.float32, True),
        "r": tf.io.RaggedFeature(tf.int64),
    }
    yield from graph("ParseExampleV2", partial(tf.io.parse_example, encoded, wanted))
    for one in encoded:
        yield from graph("ParseExampleV2 single", partial(tf.io.parse_single_example, one, wanted))
    keys: dict[str, Any] = {
        "sparse_keys": ["w"],
        "sparse_types": [tf.string],
        "dense_keys": ["x"],
        "dense_shapes": [[1]],
    }
    yield from op("ParseExample", serialized=encoded, names=[], dense_defaults=[[2.0]], **keys)
    yield from op("ParseSingleExample", serialized=encoded[0], num_sparse=1, dense_defaults=[[2.0]], **keys)
    steps: list[dict[str, list[Any]]] = [
        {"d": [[1, 2], [3, 4]], "s": [[b"a"], [b"b", b"c"]]},
        {"d": [[5, 6]], "s": [], "r": [[1.0], [2.0, 3.0]]},
    ]
    sequences = [
        tf.train.SequenceExample(
            context=content,
            feature_lists={
                "feature_list": {key: {"feature": list(map(feature, value))} for key, value in lists.items()}
            },
        ).SerializeToString()
        for content, lists in zip(contents, steps, strict=False)
    ]
    listed = {"d": tf.io.FixedLenSequenceFeature([2], tf.int64), "s": tf.io.VarLenFeature(tf.string)}
    listed["r"] = tf.io.RaggedFeature(tf.float32)
    yield from graph("ParseSequenceExampleV2", partial(tf.io.parse_sequence_example, sequences, plain, listed))
    yield from graph(
        "ParseSequenceExampleV2 single", partial(tf.io.parse_single_sequence_example, sequences[0], plain, listed)
    )


def cases() -> Iterator[Case]:
    return itertools.chain(conversions(), strings(), sparse_and_ragged(), examples())
