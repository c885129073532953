"""The models that check_surgery.py rewrites: small, seeded, and each with some other way of using variables."""

from collections.abc import Callable, Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

v1 = tf.compat.v1
RANDOM = np.random.default_rng(0)


def variable(name: str, *shape: int, **options: object) -> tf.Variable:
    return v1.get_variable(name, shape, **options)


def dense(x: tf.Tensor) -> tf.Tensor:
    hidden = x @ variable("w", 4, 4) + variable("b", 4)
    y = tf.stop_gradient(tf.identity(hidden)) + hidden
    v1.train.AdamOptimizer().minimize(tf.reduce_sum(y))
    return y


def checked(x: tf.Tensor) -> tf.Tensor:
    return tf.tanh(tf.debugging.check_numerics(x @ variable("w", 4, 4), "hidden"))


def pinned(x: tf.Tensor) -> tf.Tensor:
    with tf.device("/cpu:0"):
        w = variable("w", 4, 4)
    with v1.colocate_with(w):
        return x @ w


def partitioned(x: tf.Tensor) -> tf.Tensor:
    rows = variable("rows", 4, 7, partitioner=v1.fixed_size_partitioner(3))
    columns = variable("columns", 7, 5, partitioner=v1.fixed_size_partitioner(2, axis=1))
    return x @ tf.convert_to_tensor(rows) @ tf.convert_to_tensor(columns)


def embeddings(x: tf.Tensor) -> tf.Tensor:
    ids = tf.argmax(x, axis=1)
    whole, parts = variable("whole", 4, 3), variable("parts", 9, 3, partitioner=v1.fixed_size_partitioner(2))
    batched = tf.gather(variable("batched", 2, 4), ids[:2, None], batch_dims=1)
    picked = tf.gather_nd(whole, ids[:, None]) + tf.reduce_sum(batched)
    return v1.nn.embedding_lookup(whole, ids) + v1.nn.embedding_lookup(parts, ids * 2) + picked


def loop(x: tf.Tensor) -> tf.Tensor:
    w, table = variable("w", 4, 4), variable("table", 3, 4)
    return tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, tf.tanh(h @ w) + tf.gather(table, i)), (0, x))[1]


def branches(x: tf.Tensor) -> tf.Tensor:
    a, b = variable("a", 4, 4), variable("b", 4, 4)

    def either(condition: tf.Tensor) -> tf.Tensor:
        return tf.cond(condition, lambda: x @ a, lambda: x * tf.gather(b, 1) + tf.gather(b, tf.argmax(x, axis=1)))

    return either(x[0, 0] > 0.5) + 2 * either(x[0, 0] <= 0.5) + loop(x)


def questions(x: tf.Tensor) -> tf.Tensor:
    w = variable("w", 4)
    ready = tf.cast(v1.is_variable_initialized(w), tf.float32)
    size = tf.raw_ops.VariableShape(input=w.handle) if hasattr(w, "handle") else tf.shape(w)
    return x * tf.cond(ready > 0, lambda: w + 1, lambda: -w) + tf.cast(size, tf.float32)


def other_dtypes(x: tf.Tensor) -> tf.Tensor:
    values = [np.float16([1.5]), np.int64(7), [True], np.complex64(2 + 1j), np.zeros((0, 3)), np.uint8([3, 4])]
    numbers = [tf.reduce_sum(tf.cast(v1.Variable(value), tf.float32)) for value in values]
    lengths = tf.strings.length(v1.Variable([b"\xff\x00", b"", b"three"]))
    return x + tf.add_n(numbers) + tf.cast(lengths[2], tf.float32)


def lookup(x: tf.Tensor) -> tf.Tensor:
    contents = tf.lookup.KeyValueTensorInitializer(np.arange(3), np.float32([5, 6, 7]))
    return tf.lookup.StaticHashTable(contents, -1.0).lookup(tf.argmax(x, axis=1))[:, None] * variable("w", 4)


def counter(x: tf.Tensor) -> tf.Tensor:
    return x + v1.assign_add(variable("count"), 1.0, name="bump")


def save_checkpoint(
    build: Callable[[tf.Tensor], tf.Tensor],
    prefix: Path,
    resource: bool,
    functional: bool,
    shape: tuple[int | None, ...] = (None, 4),
) -> Path:
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
    (v1.enable_resource_variables if resource else v1.disable_resource_variables)()
    with tf.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(1)
        tf.identity(build(v1.placeholder(tf.float32, shape, "x")), "y")
        session.run(v1.global_variables_initializer())
        prefix.parent.mkdir(parents=True)
        v1.train.Saver(sharded=resource).save(session, str(prefix))
    v1.enable_control_flow_v2()
    v1.enable_resource_variables()
    return prefix.with_suffix(".meta")


def checkpoints(folder: Path) -> Iterator[Path]:
    """Each has the input x and the output y."""
    for build in (dense, checked, pinned, partitioned, embeddings, loop, branches, questions, other_dtypes, lookup):
        kinds = {"reference": (False, False), "resource": (True, False)}
        if build in (loop, branches):
            kinds["functional"] = (True, True)
        for kind, (resource, functional) in kinds.items():
            name = f"{build.__name__}-{kind}"
            yield save_checkpoint(build, folder / name / name, resource, functional)


def keras_models(library: object) -> dict[str, object]:
    layers, model, sequential = (getattr(library, name) for name in ("layers", "Model", "Sequential"))
    image, words = layers.Input((8, 8, 1), name="image"), layers.Input((5,), dtype="int32", name="words")
    seen = layers.Flatten()(layers.Dropout(0.5)(layers.BatchNormalization()(layers.Conv2D(2, 3)(image))))
    embedded = layers.Embedding(7, 4)(words)
    read = layers.GlobalAveragePooling1D()(layers.MultiHeadAttention(2, 2)(embedded, embedded))
    joined = layers.Concatenate()([seen, read])
    recurrent = [
        layers.Embedding(7, 4, mask_zero=True),
        layers.LSTM(3, return_sequences=True),
        layers.GRU(3),
    ]
    return {
        "two-heads": model([image, words], [layers.Dense(3, "softmax")(joined), layers.Dense(1)(joined)]),
        "recurrent": sequential([layers.Input((5,), dtype="int32"), *recurrent]),
    }


class Module(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.w, self.twin = (tf.Variable(RANDOM.normal(size=(4, 4)).astype("f"), name="w") for _ in range(2))
        self.steps = tf.Variable(3)
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(np.arange(2), [5.0, 6.0]), -1.0)
        self.layer = tf.function(lambda x, w: tf.tanh(x @ w))
        self.compiled = tf.function(lambda x: x @ self.w, jit_compile=True)

    def nested(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        tf.debugging.assert_greater(tf.size(x), 0)
        twice = tf.function(lambda h: self.layer(self.layer(h, self.w), self.twin))
        return {"a b": twice(x), "x": self.compiled(x), "w": self.w.read_value()}

    def control(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        def step(i: tf.Tensor, h: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            h = tf.cond(i % 2 == 0, lambda: self.layer(h, self.w), lambda: h + tf.gather(self.twin, i))
            choices = [lambda: h, lambda: h @ self.twin, lambda: h * tf.gather_nd(self.w, [[1, 2]])]
            return i + 1, tf.switch_case(i, choices)

        return {"y": tf.while_loop(lambda i, _: i < self.steps, step, (0, x))[1]}

    def looked_up(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": self.table.lookup(tf.argmax(x @ self.w, axis=1)), "ragged": tf.ragged.range(self.steps[None])}

    def counting(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": x * tf.cast(self.steps.assign_add(1), tf.float32)}


def save_module(method: str, path: Path) -> Path:
    module = Module()
    function = tf.function(getattr(module, method), input_signature=[tf.TensorSpec([None, 4], name="x")])
    tf.saved_model.save(module, str(path), {method: function})
    return path


def saved_models(folder: Path) -> Iterator[Path]:
    for version, library in (("keras2", tf_keras), ("keras3", keras)):
        library.utils.set_random_seed(1)
        for name, model in keras_models(library).items():
            path = folder / f"{version}-{name}"
            if library is keras:
                model.export(str(path), verbose=False)  # type: ignore[attr-defined]
            else:
                tf.saved_model.save(model, str(path))
            yield path
    for method in ("nested", "control", "looked_up"):
        yield save_module(method, folder / f"module-{method}")


def unfreezable(folder: Path) -> Iterator[Path]:
    """Each writes to a variable on the way to its output."""
    yield save_checkpoint(counter, folder / "counter-reference" / "counter-reference", False, False)
    yield save_checkpoint(counter, folder / "counter-resource" / "counter-resource", True, False)
    yield save_module("counting", folder / "module-counting")
