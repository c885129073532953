"""Cases that are TensorFlow graphs, with their inputs as constants."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from case import Case, case

v1 = tf.compat.v1
# The optimisers would fold the graph before the kernels in question see it.
PLAIN = v1.ConfigProto(
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}, "optimizer_options": {"opt_level": -1}}
)
FLOATS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = ["int32", "int64", "int8", "int16", "uint8", "uint16", "uint32", "uint64"]
COMPLEX = ["complex64", "complex128"]


def graph(name: str, build: Callable[[], Any], tolerance: float = 0.0, may_fail: bool = False) -> Iterator[Case]:
    """Yields the case whose outputs `build` returns. With `may_fail`, yields nothing if TensorFlow refuses it."""
    try:
        with tf.Graph().as_default() as built:
            outputs = [tf.convert_to_tensor(tensor) for tensor in tf.nest.flatten(build(), expand_composites=True)]
            with v1.Session(config=PLAIN) as session:
                session.run(built.get_collection(v1.GraphKeys.TABLE_INITIALIZERS))
                session.run([variable.initializer for variable in v1.global_variables()])
                values = session.run(outputs)
    except (tf.errors.OpError, TypeError, ValueError) as error:
        if not may_fail:
            print(f"TensorFlow refuses {name}: {str(error).strip()[:300]}", file=sys.stderr)
        return
    expected = {tensor.name: value for tensor, value in zip(outputs, values, strict=True)}
    yield case(name, "model.pb", built.as_graph_def().SerializeToString(), {}, expected, tolerance)


def op(op_name: str, /, tolerance: float = 0.0, may_fail: bool = False, **arguments: Any) -> Iterator[Case]:
    """One raw op, with its inputs and attributes by name: `op("Sum", input=sample([2, 3]), axis=0)`."""
    name = " ".join([op_name, *(f"{key}={described(value)}" for key, value in arguments.items())])
    return graph(name, lambda: getattr(tf.raw_ops, op_name)(**arguments), tolerance, may_fail)


def described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    if isinstance(value, list):
        return f"[{','.join(map(described, value))}]"
    return str(value)[:40]
