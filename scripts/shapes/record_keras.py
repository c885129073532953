"""Records what Keras 2 and Keras 3 say of the models in keras_cases.py, for `cargo test` to compare with.

Usage: python scripts/shapes/record_keras.py    (needs tensorflow, keras and tf-keras)

Each model is built twice: with only the batch size open, and with every size open but the last. The record has its
configuration, the dtype and shape of its outputs as built and in a real run, and the multiply-adds of that run, which
are counted on the convolutions and matrix products that TensorFlow executes.
"""

import gzip
import inspect
import json
import math
import sys
from pathlib import Path
from typing import Any

import keras
import keras_cases
import tensorflow as tf
import tf_keras
from tensorflow.python.framework import op_callbacks

TARGET = Path(__file__).resolve().parents[2] / "tests" / "fixtures" / "shapes" / "keras.json.gz"
# TensorFlow runs these in a compiled cluster, on a padded input, as other ops than products, or more than once.
NOT_OBSERVED = {"conv_grouped", "conv_dilated", "dot_vectors", "additive_attention", "time_major", "each_step_model"}
RECURRENT = (keras.layers.RNN, keras.layers.Bidirectional, tf_keras.layers.RNN, tf_keras.layers.Bidirectional)


def multiply_adds(op: str, inputs: list[Any], attrs: dict[str, Any], result: Any) -> int:
    shapes = [getattr(tensor, "shape", ()) for tensor in inputs]
    if op in ("Conv2D", "Conv3D", "DepthwiseConv2dNative"):
        return math.prod(result.shape[:-1]) * math.prod(shapes[1])
    if op in ("Conv2DBackpropInput", "Conv3DBackpropInputV2"):
        return math.prod(shapes[2][:-1]) * math.prod(shapes[1])
    if "MatMul" in op:
        is_turned = attrs.get("transpose_a") or attrs.get("adj_x")
        return math.prod(result.shape) * int(shapes[0][-2 if is_turned else -1])
    if op == "Einsum":
        operands, kept = tf.compat.as_str(attrs["equation"]).split("->")
        summed: dict[str, int] = {}
        for labels, shape in zip(operands.split(","), shapes, strict=True):
            sizes = zip(reversed(labels.removeprefix("...")), reversed(shape), strict=False)
            summed |= {label: size for label, size in sizes if label not in kept}
        return math.prod(result.shape) * math.prod(summed.values())
    return 0


def run(model: Any, names: list[str], stretch: int = 1) -> tuple[Any, Any]:
    counts = []

    def observe(op: str | bytes, inputs: Any, attrs: Any, outputs: Any, *_: Any, **__: Any) -> None:
        if outputs and hasattr(outputs[0], "numpy"):
            settings = dict(zip(attrs[::2], attrs[1::2], strict=True)) if attrs else {}
            counts.append(multiply_adds(tf.compat.as_str(op), list(inputs), settings, outputs[0]))

    inputs = [keras_cases.INPUTS[name] for name in names]
    feeds = [tf.ones([batch, steps * stretch, *rest], dtype) for (batch, steps, *rest), dtype in inputs]
    op_callbacks.add_op_callback(observe)
    try:
        return model(feeds if len(feeds) > 1 else feeds[0]), sum(counts)
    finally:
        op_callbacks.remove_op_callback(observe)


def described(tensors: Any) -> list[Any]:
    return [
        [tf.as_dtype(tensor.dtype).name, [-1 if size is None else size for size in tensor.shape]]
        for tensor in tf.nest.flatten(tensors)
    ]


def record(k: Any, name: str, case: keras_cases.Case, is_loose: bool) -> dict[str, Any]:
    names = list(inspect.signature(case).parameters)[1:]
    inputs = []
    for input_name in names:
        (_, *sizes), dtype = keras_cases.INPUTS[input_name]
        shape = [*([None] * (len(sizes) - 1) if is_loose else sizes[:-1]), sizes[-1]]
        inputs.append(k.Input(shape, dtype=dtype, name=input_name))
    model = k.Model(inputs if len(inputs) > 1 else inputs[0], tf.nest.flatten(case(k, *inputs)))
    results, count = run(model, names)
    if any(isinstance(layer, RECURRENT) for layer in model.layers):
        # Keras takes trial steps to learn the shapes. They cancel out against a sequence that is twice as long.
        count = run(model, names, stretch=2)[1] - count if is_loose else None
    return {
        "name": f"{k.__name__} {name}{' with open sizes' if is_loose else ''}",
        "config": json.loads(model.to_json()),
        "fed": [f"{name}={','.join(map(str, keras_cases.INPUTS[name][0]))}" for name in names],
        "built": described(model.outputs),
        "ran": described(results),
        "multiply_adds": None if name in NOT_OBSERVED else count,
    }


def main() -> None:
    tf.config.run_functions_eagerly(True)
    records = []
    for k, own in ((tf_keras, keras_cases.KERAS_2), (keras, keras_cases.KERAS_3)):
        for name, case in (keras_cases.LAYERS | keras_cases.SLICES | own).items():
            for is_loose in (False, True):
                try:
                    records.append(record(k, name, case, is_loose))
                except (ValueError, TypeError, NotImplementedError, tf.errors.OpError) as error:
                    print(f"{k.__name__} refuses {name}: {str(error).strip().splitlines()[0]}", file=sys.stderr)
    TARGET.write_bytes(gzip.compress(json.dumps(records).encode(), mtime=0))


if __name__ == "__main__":
    main()
