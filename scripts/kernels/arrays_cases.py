"""TensorFlow's layout, indexing, reduction, random and quantisation ops."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from case import RANDOM, Case, sample
from graphs import graph, op

# One dtype of each width.
WIDTHS = ["float32", "string", "bool", "float16", "int64", "complex128"]


def layout() -> Iterator[Case]:
    for dtype in WIDTHS:
        x = sample([2, 3, 4], dtype)
        for order in itertools.permutations(range(3)):
            yield from op("Transpose", x=x, perm=list(order))
        for axis in [0, 1, -1]:
            yield from op("ConcatV2", values=[x, x[::-1], np.take(x, [], axis)], axis=axis)
            yield from op("Pack", values=[x, x[::-1]], axis=axis)
            yield from op("Unpack", value=x, num=x.shape[axis], axis=axis)
            yield from op("ReverseV2", tensor=x, axis=[axis])
        yield from op("Tile", input=x, multiples=[2, 1, 3])
        yield from op("BroadcastTo", input=x[:, :1], shape=[2, 2, 3, 4])
        yield from op("PadV2", input=x, paddings=[[0, 1], [2, 0], [1, 1]], constant_values=sample([], dtype))
        yield from op("Fill", dims=[2, 3], value=sample([], dtype))
        yield from op("ZerosLike", x=x)
        yield from op("OnesLike", x=x, may_fail=True)
        yield from op("Split", axis=2, value=x, num_split=2)
    x = sample([2, 3, 4])
    yield from op("Shape", input=x, out_type="int64")
    yield from op("ShapeN", input=[x, sample([])])
    yield from op("Size", input=x)
    yield from op("Rank", input=x)
    yield from op("BroadcastArgs", s0=[2, 1, 3], s1=[4, 1])
    for shape in [[-1], [4, -1, 2], [24, 1]]:
        yield from op("Reshape", tensor=x, shape=shape)
    for shape in [[-1, 3], [0, -1], [0]]:
        yield from op("Reshape", tensor=sample([0, 6]), shape=shape, may_fail=True)
    for axis in [0, -1, 2]:
        yield from op("ExpandDims", input=x, axis=axis)
    for axes in [[], [0], [-2]]:
        yield from op("Squeeze", input=sample([1, 3, 1, 2]), axis=axes)
    for source, target in [("float32", "int32"), ("int32", "uint8"), ("int16", "int64")]:
        yield from op("Bitcast", input=sample([2, 4], source), type=target)
    yield from op("Transpose", x=sample([1, 5, 1, 2]), perm=[2, 1, 0, 3])
    yield from op("ConjugateTranspose", x=sample([2, 3], "complex64"), perm=[1, 0])
    yield from op("InvertPermutation", x=[2, 0, 3, 1])
    yield from op("Concat", concat_dim=1, values=[x, x[:, :1]])
    yield from op("Tile", input=x, multiples=[0, 1, 2])
    yield from op("SplitV", value=x, size_splits=[1, -1, 0], axis=-1, num_split=3)
    yield from op("Pad", input=x, paddings=[[1, 0], [0, 0], [2, 3]])
    yield from op("Pad", input=sample([0, 2]), paddings=[[1, 1], [0, 1]])
    for mode in ["REFLECT", "SYMMETRIC"]:
        yield from op("MirrorPad", input=x, paddings=[[1, 0], [2, 2], [0, 3]], mode=mode)
    yield from op("Reverse", tensor=x, dims=[True, False, True])
    yield from op("ReverseSequence", input=x, seq_lengths=[3, 1], seq_dim=2)
    yield from op("ReverseSequence", input=x, seq_lengths=[2, 0, 1], seq_dim=0, batch_dim=1)
    yield from op("Roll", input=x, shift=[-1, 6], axis=[1, 2])
    yield from op("SpaceToDepth", input=sample([2, 4, 6, 3]), block_size=2)
    yield from op("DepthToSpace", input=sample([2, 2, 3, 18]), block_size=3)
    yield from op("SpaceToBatchND", input=sample([2, 3, 5, 2]), block_shape=[2, 3], paddings=[[1, 0], [0, 1]])
    yield from op("SpaceToBatchND", input=sample([2, 5, 2, 2]), block_shape=[3], paddings=[[2, 2]])
    yield from op("BatchToSpaceND", input=sample([12, 2, 2, 2]), block_shape=[2, 3], crops=[[1, 0], [2, 1]])
    yield from op("BatchToSpaceND", input=sample([4, 3]), block_shape=[2], crops=[[0, 0]])
    yield from op("SpaceToBatch", input=sample([1, 3, 4, 2]), block_size=2, paddings=[[1, 0], [0, 0]])
    yield from op("BatchToSpace", input=sample([4, 2, 2, 1]), block_size=2, crops=[[1, 0], [0, 0]])


def generated() -> Iterator[Case]:
    ranges: list[tuple[Any, ...]] = [
        (0, 5, 1),
        (7, -4, -3),
        (2, 2, 1),
        (0.0, 1.0, 0.1),
        (1.0, -0.5, -0.3),
        (0.0, 0.6, 0.2),
    ]
    for start, limit, delta in ranges:
        yield from op("Range", start=start, limit=limit, delta=delta)
    for count in [5, 1]:
        yield from op("LinSpace", start=-1.0, stop=2.0, num=count)
    yield from op("Empty", shape=[2, 3], dtype="int32", init=True)
    for shape, below, above in itertools.product([[2, 4, 3], [2, 5]], [-1, 0, 1], [-1, 0, 2]):
        yield from op("MatrixBandPart", input=sample(shape), num_lower=below, num_upper=above)
    yield from op("MatrixDiag", diagonal=sample([2, 3]))
    yield from op("MatrixDiagPart", input=sample([2, 3, 4]))
    yield from op("MatrixSetDiag", input=sample([2, 4, 3]), diagonal=sample([2, 3]))
    for k, (rows, columns) in itertools.product([0, 1, -2], [(-1, -1), (5, -1), (-1, 4), (3, 6)]):
        diagonal = sample([2, 3])
        sizes: dict[str, Any] = {"num_rows": rows, "num_cols": columns}
        yield from op("MatrixDiagV3", diagonal=diagonal, k=k, padding_value=9.0, may_fail=True, **sizes)
    for k in [0, 1, -2]:
        yield from op("MatrixDiagPartV3", input=sample([2, 3, 4]), k=k, padding_value=0.0)
    yield from op("MatrixSetDiagV3", input=sample([3, 4]), diagonal=sample([2]), k=2)
    yield from op("Diag", diagonal=sample([2, 2]))
    yield from op("DiagPart", input=sample([2, 3, 2, 3]))


def random_slice(rank: int) -> tuple[Any, ...]:
    def bound() -> int | None:
        return None if RANDOM.random() < 0.3 else int(RANDOM.integers(-6, 7))

    steps = [1, 1, 2, -1, -3]
    entries: list[Any] = [
        int(RANDOM.integers(-2, 2)) if RANDOM.random() < 0.3 else slice(bound(), bound(), int(RANDOM.choice(steps)))
        for _ in range(RANDOM.integers(1, rank + 1))
    ]
    for extra in [Ellipsis, None, None]:
        if RANDOM.random() < 0.3:
            entries.insert(RANDOM.integers(len(entries) + 1), extra)
    return tuple(entries)


def sliced(x: Any, index: Any) -> Any:
    return tf.constant(x)[index]


def indexing() -> Iterator[Case]:
    x = sample([3, 4, 5])
    for index in [(slice(1, None), 0), *(random_slice(3) for _ in range(200))]:
        yield from graph(f"StridedSlice {index}", partial(sliced, x, index))
    yield from op(
        "TensorStridedSliceUpdate", input=x, begin=[0, 3], end=[2, 0], strides=[1, -2], value=sample([2, 2, 5])
    )
    for dtype in WIDTHS:
        x = sample([3, 4, 5], dtype)
        yield from op("Slice", input=x, begin=[1, 0, 2], size=[-1, 2, 3])
        yield from op("Gather", params=x, indices=[[2, 0], [1, 1]])
        for shape in [[2, 3], [2, 2, 1], [2], [3, 0]]:
            yield from op("GatherNd", params=x, indices=sample(shape, "int64", 0, 3))
        yield from op("TensorScatterUpdate", tensor=x, indices=[[0, 1], [2, 3]], updates=sample([2, 5], dtype))
    x = sample([3, 4, 5])
    for shape, axis, batch in [([2], 1, 0), ([], 0, 0), ([0], -1, 0), ([3, 2], 2, 1), ([3, 4, 2], 2, -1), ([3], 1, 1)]:
        yield from op("GatherV2", params=x, indices=sample(shape, "int32", 0, 3), axis=axis, batch_dims=batch)
    for name, dtype in itertools.product(["Add", "Sub", "Max", "Min"], ["float32", "int32"]):
        target, updates = sample([3, 2], dtype), sample([3, 2], dtype)
        yield from op(f"TensorScatter{name}", tensor=target, indices=[[1], [0], [1]], updates=updates)
    yield from op("ScatterNd", indices=[[1, 0], [2, 2], [1, 0]], updates=sample([3, 2]), shape=[3, 3, 2])
    for name in ["InplaceUpdate", "InplaceAdd"]:
        yield from op(name, x=sample([3, 2]), i=[2, 0], v=sample([2, 2]))
    for axis in [-1, 0, 1]:
        yield from op("OneHot", indices=[[0, 2, -1], [3, 1, 1]], depth=3, on_value=5.0, off_value=1.0, axis=axis)
    for shape, dtype in itertools.product([[3, 4], [0, 2]], ["bool", "int32"]):
        yield from op("Where", condition=sample(shape, dtype))
    yield from op("UnravelIndex", indices=[2, 5, 7], dims=[3, 3])
    yield from op("DynamicPartition", data=sample([2, 2, 3]), partitions=[[0, 2], [2, 0]], num_partitions=3)
    yield from op("DynamicStitch", indices=[[0, 2], [[1, 2]], 3], data=[sample([2, 2]), sample([1, 2, 2]), sample([2])])


def reductions() -> Iterator[Case]:
    for name in ["Sum", "Mean", "Prod", "Max", "Min"]:
        for axes, keeps in itertools.product([[1], [0, 2], [-1], [0, 1, 2], []], [False, True]):
            yield from op(name, input=sample([2, 3, 4]), axis=np.array(axes, np.int32), keep_dims=keeps)
        for dtype in ["float64", "float16", "int32", "int64", "complex64"]:
            yield from op(name, input=sample([3, 3], dtype), axis=0, may_fail=True)
            yield from op(name, input=sample([0, 2], dtype), axis=0, may_fail=True)
        yield from op(name, input=sample([2, 777], "float32", 0.9, 1.1), axis=1, tolerance=1e-4)
        yield from op(name, input=np.array([[1, np.nan], [2, 3]], np.float32), axis=1)
    yield from graph("Mean of a long column", lambda: tf.reduce_mean(tf.fill([20_000, 2], 0.1), 0), 1e-3)
    for name, shape in itertools.product(["Any", "All"], [[6, 2], [2, 0]]):
        yield from op(name, input=sample(shape, "bool"), axis=1)
    yield from op("EuclideanNorm", input=sample([2, 3]), axis=1)
    yield from op("L2Loss", t=sample([2, 3]))
    flags = [False, True]
    for name, axis, exclusive, reverse in itertools.product(["Cumsum", "Cumprod"], [0, -1], flags, flags):
        yield from op(
            name, x=sample([3, 2, 4], ["int64", "float32"][axis]), axis=axis, exclusive=exclusive, reverse=reverse
        )
    for name, dtype in itertools.product(["Softmax", "LogSoftmax"], ["float32", "float64", "float16"]):
        yield from op(name, logits=sample([2, 3, 5], dtype, -90, 90))
        yield from op(name, logits=sample([4], dtype))
    yield from op("SoftmaxCrossEntropyWithLogits", features=sample([3, 4]), labels=sample([3, 4], "float32", 0, 1))
    yield from op("SparseSoftmaxCrossEntropyWithLogits", features=sample([3, 4]), labels=[3, 0, 1])
    for name, ids in itertools.product(["Sum", "Prod", "Max", "Min", "Mean"], [[0, 0, 1, 1], [1, 1, 1, 4]]):
        for dtype in ["float32", "int32"]:
            yield from op(f"Segment{name}", data=sample([4, 2], dtype), segment_ids=ids)
            if name != "Mean":
                data = sample([2, 2, 3], dtype)
                yield from op(f"UnsortedSegment{name}", data=data, segment_ids=[[2, -1], [0, 2]], num_segments=4)
    for name in ["SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"]:
        picked: dict[str, Any] = {"data": sample([4, 2]), "indices": [3, 0, 3], "segment_ids": [0, 0, 2]}
        yield from op(name, **picked)
        yield from op(f"{name}WithNumSegments", num_segments=5, **picked)


def sorting() -> Iterator[Case]:
    for name, dtype, axis in itertools.product(["ArgMax", "ArgMin"], ["float32", "int32", "uint8", "bool"], [1, 0, -1]):
        yield from op(name, input=sample([3, 4, 5], dtype), dimension=axis)
    yield from op("ArgMax", input=np.array([1, np.nan, 2], np.float32), dimension=0, output_type="int32")
    for dtype, k in itertools.product(["float32", "int32"], [3, 0, 1, 7]):
        yield from op("TopKV2", input=sample([2, 2, 7], dtype), k=k)
    yield from op("InTopKV2", predictions=sample([6, 4]), targets=[0, 1, 2, 3, 9, 1], k=2)
    yield from op("InTopK", predictions=sample([3, 4]), targets=[0, 1, 2], k=1)
    for name, dtype in itertools.product(["LowerBound", "UpperBound"], ["int32", "float32"]):
        yield from op(name, sorted_inputs=np.sort(sample([2, 6], dtype)), values=sample([2, 5], dtype))
    for dtype in ["float32", "int64"]:
        yield from op("Bucketize", input=sample([3, 4], dtype), boundaries=[-1.0, 0.5, 2.0])
    for name, dtype in itertools.product(["Unique", "UniqueWithCounts"], ["int64", "string", "float32"]):
        yield from op(name, x=sample([9], dtype))
    for axis in [0, 1]:
        yield from op("UniqueV2", x=sample([6, 3], "int32", 0, 2), axis=[axis], out_idx="int64")
    yield from op("ListDiff", x=[1, 2, 3, 2, 5], y=[2, 7])
    for weights in [sample([0]), sample([2, 5])]:
        values = sample([2, 5], "int32", 0, 6)
        yield from op("Bincount", arr=values, size=4, weights=weights)
        yield from op("DenseBincount", input=values, size=4, weights=weights)
    yield from op("DenseBincount", input=[1, 1, 3], size=5, weights=sample([0]), binary_output=True)


def randomness() -> Iterator[Case]:
    for name, dtype in itertools.product(
        ["RandomUniform", "RandomStandardNormal", "TruncatedNormal"], ["float32", "float64", "float16"]
    ):
        yield from op(name, shape=[3, 7], dtype=dtype, seed=3, seed2=5)
    stateless = [tf.random.stateless_uniform, tf.random.stateless_normal, tf.random.stateless_truncated_normal]
    for draw in stateless:
        yield from graph(draw.__name__, partial(draw, [11], [1, -2]))
    for name in ["StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal"]:
        yield from op(name, shape=[9], seed=[4, 2])
    for dtype in ["int32", "int64"]:
        low, high = np.array(-5, dtype), np.array(90, dtype)
        yield from op("RandomUniformInt", shape=[9], minval=low, maxval=high, seed=1)
        yield from op("StatelessRandomUniformInt", shape=[9], seed=[1, 2], minval=low, maxval=high)
        yield from graph("stateless_uniform", partial(tf.random.stateless_uniform, [9], [1, 2], low, high, dtype))
    yield from op("Multinomial", logits=sample([2, 5]), num_samples=7, seed=2, seed2=9)
    yield from op("StatelessMultinomial", logits=sample([2, 5]), num_samples=7, seed=[2, 9])
    yield from op("RandomShuffle", value=sample([7, 2]), seed=2, seed2=9)


def round_trip(x: Any, low: Any, high: Any, dtype: str, settings: dict[str, Any]) -> Any:
    levels, low, high = tf.raw_ops.QuantizeV2(input=x, min_range=low, max_range=high, T=dtype, **settings)
    plain = tf.bitcast(levels, dtype.removeprefix("q"))
    return plain, low, high, tf.raw_ops.Dequantize(input=levels, min_range=low, max_range=high, **settings)


def quantisation() -> Iterator[Case]:
    x, lows, highs = sample([4, 3]), [-2.0, -0.3, 0.5], [1.0, 2.7, 3.0]
    for mode, dtype in itertools.product(["MIN_FIRST", "MIN_COMBINED", "SCALED"], ["quint8", "qint8", "qint16"]):
        for low, high in zip(lows, highs, strict=True):
            yield from graph(f"Dequantize {mode} {dtype}", partial(round_trip, x, low, high, dtype, {"mode": mode}))
    settings = {"mode": "SCALED", "axis": 1, "narrow_range": True}
    yield from graph("Dequantize by channel", partial(round_trip, x, lows, highs, "qint8", settings))
    for bits, narrow in itertools.product([8, 3], [False, True]):
        shared: dict[str, Any] = {"num_bits": bits, "narrow_range": narrow}
        yield from op("FakeQuantWithMinMaxArgs", inputs=x, min=-1.1, max=2.0, **shared)
        yield from op("FakeQuantWithMinMaxVars", inputs=x, min=0.3, max=2.0, **shared)
        yield from op("FakeQuantWithMinMaxVarsPerChannel", inputs=x, min=lows, max=highs, **shared)
        for name, given in itertools.product(["V2", "V3", "V4"], [True, False]):
            name = f"QuantizeAndDequantize{name}"
            yield from op(name, input=x, input_min=-1.0, input_max=2.0, range_given=given, **shared)
            yield from op(
                name, input=x, input_min=lows, input_max=highs, range_given=given, axis=1, may_fail=True, **shared
            )


def cases() -> Iterator[Case]:
    return itertools.chain(layout(), generated(), indexing(), reductions(), sorting(), randomness(), quantisation())
