"""TensorFlow's products, convolutions, pools and normalisations."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from case import Case, sample
from graphs import graph, op

PADDINGS = ["SAME", "VALID"]


def products() -> Iterator[Case]:
    for dtype, a, b in itertools.product(["float32", "float64", "int32", "complex64"], [False, True], [False, True]):
        left, right = sample([4, 3] if a else [3, 4], dtype), sample([5, 4] if b else [4, 5], dtype)
        yield from op("MatMul", a=left, b=right, transpose_a=a, transpose_b=b)
        yield from op("BatchMatMulV2", x=np.stack([left, -left])[:, None], y=np.stack([right] * 3), adj_x=a, adj_y=b)
    for rows, depth, columns in [(1, 300, 70), (700, 9, 33), (3, 0, 2), (0, 3, 2), (270, 280, 3)]:
        yield from op("MatMul", a=sample([rows, depth]), b=sample([depth, columns]))
    yield from op("MatMul", a=sample([3, 4], "float16"), b=sample([4, 2], "float16"))
    yield from op("BatchMatMul", x=sample([2, 3, 4]), y=sample([2, 4, 2]))
    yield from op("BatchMatMulV3", x=sample([2, 3, 4], "int8"), y=sample([4, 2], "int8"), Tout=tf.int32)
    yield from op("SparseMatMul", a=sample([3, 4]), b=sample([4, 2]))
    equations: dict[str, list[list[int]]] = {
        "abc,cde->abde": [[2, 3, 4], [4, 2, 3]],
        "aecd,abcd->acbe": [[2, 5, 2, 3], [2, 4, 2, 3]],
        "...ij,...jk->...ik": [[2, 1, 3, 4], [5, 4, 2]],
        "i...,i->...": [[3, 2, 4], [3]],
        "ii->i": [[3, 3]],
        "iji->": [[3, 2, 3]],
        "ab,cd->db": [[2, 3], [4, 5]],
        "i,i->": [[4], [4]],
    }
    for equation, shapes in equations.items():
        yield from op("Einsum", inputs=[sample(shape) for shape in shapes], equation=equation)


def channels_first(op_name: str, image: Any, **arguments: Any) -> Iterator[Case]:
    """TensorFlow has few kernels for this layout on a CPU, so the answer is that for the other one."""
    moved = {key: [value[at] for at in (0, 3, 1, 2)] for key, value in arguments.items() if isinstance(value, list)}

    def build() -> Any:
        function = getattr(tf.raw_ops, op_name)
        function(input=image.transpose(0, 3, 1, 2), data_format="NCHW", name="asked", **(arguments | moved))
        return tf.transpose(function(input=image, **arguments), [0, 3, 1, 2], name="answer")

    for made in graph(f"{op_name} NCHW", build):
        yield made | {"outputs": {"asked:0": made["outputs"]["answer:0"]}}


def convolutions() -> Iterator[Case]:
    windows = [(3, 3, 1, 1), (3, 2, 2, 1), (1, 1, 1, 1), (1, 1, 2, 1), (2, 3, 1, 2), (5, 4, 3, 1)]
    for (height, width, stride, dilation), padding in itertools.product(windows, PADDINGS):
        window: dict[str, Any] = {"strides": [1, stride, stride, 1], "dilations": [1, dilation, dilation, 1]}
        window["padding"] = padding
        image, weights = sample([2, 7, 6, 3]), sample([height, width, 3, 2])
        yield from op("Conv2D", input=image, filter=weights, **window)
        if dilation == 1:
            yield from op("DepthwiseConv2dNative", input=image, filter=weights, **window)
            spread = sample(tf.raw_ops.Conv2D(input=image, filter=weights, **window).shape)
            yield from op("Conv2DBackpropInput", input_sizes=image.shape, filter=weights, out_backprop=spread, **window)
        window["rates"] = window.pop("dilations")
        yield from op("ExtractImagePatches", images=image, ksizes=[1, height, width, 1], **window)
    plain: dict[str, Any] = {"strides": [1, 1, 1, 1], "padding": "SAME"}
    for depth, filters in [(2, 6), (1, 12), (3, 2)]:
        yield from op("Conv2D", input=sample([1, 4, 4, 6]), filter=sample([3, 3, depth, filters]), **plain)
    yield from op("Conv2D", input=sample([2, 19, 21, 5]), filter=sample([3, 3, 5, 7]), **plain)
    yield from op("Conv2D", input=sample([0, 4, 4, 2]), filter=sample([3, 3, 2, 2]), **plain)
    yield from op("Conv2D", input=sample([1, 4, 4, 2], "float16"), filter=sample([1, 3, 2, 2], "float16"), **plain)
    yield from op("DepthwiseConv2dNative", input=sample([2, 12, 11, 43]), filter=sample([3, 3, 43, 1]), **plain)
    explicit: dict[str, Any] = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 3, 0, 1, 2, 0, 0]}
    yield from op("Conv2D", input=sample([1, 4, 4, 2]), filter=sample([2, 2, 2, 2]), strides=[1, 2, 1, 1], **explicit)
    strided: dict[str, Any] = {"strides": [1, 2, 1, 1], "padding": "SAME"}
    yield from channels_first("Conv2D", sample([2, 5, 4, 3]), filter=sample([3, 2, 3, 2]), **strided)
    yield from channels_first("MaxPool", sample([2, 5, 4, 3]), ksize=[1, 3, 2, 1], **strided)
    for padding in PADDINGS:
        window = {"strides": [1, 2, 1, 2, 1], "padding": padding}
        volume, weights = sample([2, 5, 4, 4, 2]), sample([3, 2, 3, 2, 3])
        yield from op("Conv3D", input=volume, filter=weights, **window)
        spread = sample(tf.raw_ops.Conv3D(input=volume, filter=weights, **window).shape)
        yield from op("Conv3DBackpropInputV2", input_sizes=volume.shape, filter=weights, out_backprop=spread, **window)
        yield from op("MaxPool3D", input=volume, ksize=[1, 2, 3, 2, 1], **window)
        yield from op("AvgPool3D", input=volume, ksize=[1, 2, 3, 2, 1], **window)
        yield from op("ExtractVolumePatches", input=volume, ksizes=[1, 2, 1, 2, 1], **window)


def pools() -> Iterator[Case]:
    for size, stride, padding in itertools.product([2, 3], [2, 1, 4], PADDINGS):
        window: dict[str, Any] = {"ksize": [1, size, 2, 1], "strides": [1, stride, stride, 1], "padding": padding}
        yield from op("MaxPool", input=sample([2, 7, 6, 3]), **window)
        yield from op("MaxPoolV2", input=sample([2, 7, 6, 3]), **window)
        yield from op("AvgPool", value=sample([2, 7, 6, 3]), **window)


def norms() -> Iterator[Case]:
    for layout, is_training, share in itertools.product(["NHWC", "NCHW"], [False, True], [1.0, 0.25]):
        weights = {name: sample([3], low=0.1) for name in ["scale", "offset", "mean", "variance"]}
        settings = {"data_format": layout, "is_training": is_training, "exponential_avg_factor": share, **weights}
        for name in ["FusedBatchNorm", "FusedBatchNormV3"]:
            yield from graph(
                f"{name} {layout} {is_training} {share}",
                lambda name=name, rest=settings: getattr(tf.raw_ops, name)(x=sample([2, 3, 4, 3]), **rest)[:3],  # type: ignore[misc]
            )
    yield from op("LRN", input=sample([1, 2, 3, 7]), depth_radius=2, bias=2.0, alpha=0.1, beta=0.75)
    yield from op("LRN", input=sample([1, 2, 3, 3]))


def tiny_ranges() -> Iterator[Case]:
    """Old tools gave a tensor of zeros the smallest range that there is."""
    ends = {"min_range": 0.0, "max_range": float(np.finfo(np.float32).tiny), "mode": "MIN_FIRST"}
    yield from graph("Dequantize tiny", lambda: tf.raw_ops.Dequantize(input=tf.zeros([2], tf.quint8), **ends))


def cases() -> Iterator[Case]:
    for family in (products, convolutions, pools, norms, tiny_ranges):
        yield from family()
