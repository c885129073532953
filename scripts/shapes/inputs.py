"""Placeholders for the cases: each has a real size to run with, of which the graph is told only a part."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

Case = Callable[[], Any]

# How likely the first size, any other size, and the rank are to be hidden.
VARIANTS = {
    "static": (0.0, 0.0, 0.0),
    "batch": (1.0, 0.0, 0.0),
    "some": (0.5, 0.4, 0.1),
    "others": (0.3, 0.5, 0.2),
    "rank": (1.0, 1.0, 0.0),
    "nothing": (1.0, 1.0, 1.0),
}


class Feeds:
    variant = "static"
    chance = random.Random(0)
    values: dict[Any, Any] = {}


def fed(value: Any, dtype: Any = None, keep: int = 0) -> Any:
    """A placeholder that will be fed this value. Its last `keep` sizes are always stated."""
    array = np.asarray(value)
    if dtype is None:
        dtype = {"i": tf.int32, "f": tf.float32, "b": tf.bool, "c": tf.complex64}.get(array.dtype.kind, tf.string)
    first, other, rank = VARIANTS[Feeds.variant]
    hidden = [Feeds.chance.random() < (other if axis else first) for axis in range(array.ndim - keep)] + [False] * keep
    shape = [None if hide else size for size, hide in zip(array.shape, hidden, strict=True)]
    tensor = tf.compat.v1.placeholder(dtype, None if not keep and Feeds.chance.random() < rank else shape)
    Feeds.values[tensor] = array
    return tensor


def f(*sizes: int, keep: int = 0) -> Any:
    """Real numbers between 0 and 1."""
    return fed(np.random.default_rng(0).random(sizes), keep=keep)


def i(*sizes: int, dtype: Any = None) -> Any:
    """Indices that are valid anywhere."""
    return fed(np.zeros(sizes, np.int32), dtype)


def s(*sizes: int) -> Any:
    return fed(np.full(sizes, "12 3", object))


def w(*sizes: int) -> Any:
    """Weights: their shape is always known, and they take no room in the file."""
    return tf.fill(sizes, 0.01)


def square(*batch: int) -> Any:
    return fed(np.broadcast_to(np.eye(3) * 2, (*batch, 3, 3)))


def sparse() -> Any:
    return tf.sparse.from_dense(f(3, 4, keep=1))


def ragged() -> Any:
    return tf.RaggedTensor.from_row_splits(f(5, 2, keep=1), fed([0, 2, 5], tf.int64), validate=False)


def with_gradients(case: Case) -> Case:
    """Adds the gradients with respect to the case's inputs."""

    def build() -> Any:
        earlier = set(Feeds.values)
        result = tf.nest.flatten(case())[0]
        return tf.gradients(result, [x for x in Feeds.values if x not in earlier and x.dtype.is_floating])

    return build
