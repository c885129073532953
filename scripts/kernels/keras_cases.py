"""Keras 2's and Keras 3's layers and functions. One model holds a group of them side by side, each as an output."""

import io
import itertools
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from case import Case, case, sample

# From the module of layers and the inputs, the outputs.
Build = Callable[..., list[Any]]
ACTIVATIONS = "linear relu elu selu gelu sigmoid hard_sigmoid tanh swish mish softplus softsign softmax exponential"
IDS = np.array([[3, 1, 0, 2, 0], [0, 2, 4, 4, 1]], "int32")
TEXTS = np.array([[b"The  Dog's, cat sat! zz"], [b"cat"]], object)
OTHER_IDS = np.array([[1, 1, 2, 0, 0], [0, 0, 3, 1, 0]], "int32")


def weighted(layers: Any, x: Any, image: Any) -> list[Any]:
    on_sequences = [layers.Dense(2, name) for name in ACTIVATIONS.split()]
    on_sequences += [layers.Activation(name) for name in ["linear", "exponential", "tanh"]]
    on_sequences += [layers.PReLU(shared_axes=[1]), layers.ReLU(1.0, 0.1, 0.2), layers.LeakyReLU(), layers.ELU(0.5)]
    on_sequences += [layers.Softmax(1), layers.EinsumDense("abc,cde->abde", (None, 2, 2), bias_axes="e")]
    on_sequences += [layers.BatchNormalization(scale=False), layers.LayerNormalization([1, 2]), layers.Dropout(0.5)]
    on_sequences += [layers.GroupNormalization(2), layers.UnitNormalization(), layers.Conv1D(2, 2, padding="causal")]
    on_sequences += [layers.Normalization(mean=[1, 2, 3, 4], variance=[1, 4, 9, 2], invert=it) for it in (False, True)]
    on_images = [layers.Conv2D(2, 2, 2, "same"), layers.SeparableConv2D(2, 2), layers.DepthwiseConv2D(2)]
    on_images += [layers.Conv2DTranspose(1, 3, 2), layers.MaxPooling2D(), layers.GlobalAveragePooling2D()]
    on_images += [layers.Rescaling([1, 2, 3], 0.5), layers.RandomFlip()]
    products = [layers.Dot(2, normalize=True)([x, x])]
    return [layer(x) for layer in on_sequences] + [layer(image) for layer in on_images] + products


def reshaping(layers: Any, x: Any, image: Any) -> list[Any]:
    first = {"data_format": "channels_first"}
    on_sequences = [layers.Reshape((-1, 2)), layers.Permute((2, 1)), layers.ZeroPadding1D((1, 2)), layers.Cropping1D(1)]
    on_images = [layers.Flatten(), layers.Flatten(**first), layers.ZeroPadding2D(((1, 0), (0, 2)), **first)]
    on_images += [layers.Cropping2D((1, 2)), layers.UpSampling2D((1, 2), **first), layers.CenterCrop(3, 2)]
    for name in "bilinear nearest bicubic lanczos3".split():
        on_images += [layers.UpSampling2D(interpolation=name), layers.Resizing(3, 7, name)]
    on_images += [layers.Resizing(2, 4, crop_to_aspect_ratio=True)]
    others = [layers.RepeatVector(2)(layers.Flatten()(x)), layers.UpSampling1D(2)(x)]
    return [layer(x) for layer in on_sequences] + [layer(image) for layer in on_images] + others


def recurrent(layers: Any, x: Any, image: Any) -> list[Any]:
    every = {"return_sequences": True}
    plain = [layers.SimpleRNN(2, **every), layers.GRU(2, reset_after=False, go_backwards=True, **every)]
    plain += [layers.GRU(2, use_bias=False), layers.LSTM(2, "relu", "hard_sigmoid", return_state=True)]
    plain += [layers.RNN([layers.LSTMCell(2), layers.GRUCell(3), layers.LSTMCell(1)], return_state=True)]
    plain += [layers.Bidirectional(layers.GRU(2, **every), mode) for mode in ["ave", None]]
    plain += [layers.Bidirectional(layers.LSTM(2, return_state=True))]
    _, *state = layers.LSTM(2, return_state=True)(x)
    others = [layers.LSTM(2)(x, initial_state=state), layers.ConvLSTM1D(2, 2, strides=2, **every)(image)]
    return [layer(x) for layer in plain] + others


def attention(layers: Any, x: Any, image: Any) -> list[Any]:
    heads, short = layers.MultiHeadAttention, layers.Cropping1D(1)(x)
    return [
        heads(2, 3, 2, output_shape=(3,))(x, short, return_attention_scores=True),
        heads(2, 2, use_bias=False)(x, x, use_causal_mask=True),
        heads(1, 2)(image, image),
        heads(2, 2, attention_axes=(2,))(image, image, return_attention_scores=True),
        layers.Attention(True)([x, short], return_attention_scores=True),
        layers.Attention(True, score_mode="concat")([x, x], use_causal_mask=True),
        layers.AdditiveAttention()([x, short, short]),
    ]


def nesting(layers: Any, x: Any, image: Any) -> list[Any]:
    models = keras if layers is keras.layers else tf_keras
    shared, inner = layers.Dense(4), models.Sequential([layers.Input((5, 3)), layers.Conv1D(2, 2), layers.Flatten()])
    start = layers.Input((5, 4))
    pair = models.Model(start, [layers.Dense(4)(start), layers.GRU(2)(start)])
    merges = [layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Maximum, layers.Concatenate]
    return [
        shared(shared(x)),
        pair(pair(x)[0]),
        layers.TimeDistributed(inner)(image),
        layers.TimeDistributed(layers.Conv1D(2, 3))(image),
        layers.Multiply()([x, layers.GlobalMaxPooling1D()(x)]),
        *(merge()([x, shared(x)]) for merge in merges),
    ]


def masked(layers: Any, ids: Any, other_ids: Any) -> list[Any]:
    models = keras if layers is keras.layers else tf_keras
    x, y = (layers.Embedding(5, 3, mask_zero=True)(it) for it in (ids, other_ids))
    unmasked, every = layers.Embedding(5, 3)(ids), {"return_sequences": True}
    merges = [layers.Add, layers.Multiply, layers.Maximum, layers.Concatenate]
    between = [layers.Dense(2), layers.LSTM(2, **every), layers.GRU(2, go_backwards=True, **every), layers.Conv1D(2, 1)]
    between += [layers.Bidirectional(layers.SimpleRNN(2, **every)), layers.TimeDistributed(layers.Dense(2))]
    between += [layers.LayerNormalization(), models.Sequential([layers.Input((5, 3)), layers.GRU(2, **every)])]
    sequences = [layer(x) for layer in between] + [merge()([x, it]) for merge in merges for it in (y, unmasked)]
    sequences += [layers.Masking()(layers.ReLU()(layers.Conv1D(1, 1)(x))), layers.Attention()([x, y])]
    for rate in (0.0, 0.1):
        query, value = (layers.Embedding(5, 3, mask_zero=True)(it) for it in (ids, other_ids))
        attended = layers.MultiHeadAttention(2, 2, dropout=rate)(query, value)
        sequences += [attended, layers.Add()([query, attended])]
    ends = [layers.GlobalAveragePooling1D()(x), layers.Bidirectional(layers.LSTM(2))(x)]
    return sequences + [layers.SimpleRNN(1)(it) for it in sequences] + ends


def categories(layers: Any, texts: Any, ids: Any) -> list[Any]:
    results, last = [], ids[:, 3:4]
    for mode in ["int", "multi_hot", "count"]:
        text, numbers = layers.TextVectorization(output_mode=mode), layers.IntegerLookup(None, 2, 0, output_mode=mode)
        text.adapt(["the cat sat", f"the {mode} dog's"])
        numbers.adapt([3, 4, 4])
        results += [text(texts), numbers(ids), layers.CategoryEncoding(5, "one_hot" if mode == "int" else mode)(last)]
    for mode in ["int", "one_hot"]:
        results += [layers.StringLookup(vocabulary=["cat", "x"], num_oov_indices=3, output_mode=mode)(texts)]
        results += [
            layers.Discretization([1.0, 2.5], output_mode=mode)(last),
            layers.Hashing(7, output_mode=mode)(texts),
        ]
    short = layers.TextVectorization(vocabulary=["dogs", "cat"], output_sequence_length=3)
    return [*results, short(texts), layers.Hashing(5)(ids)]


def operators(x: Any) -> list[Any]:
    return [x + 1, 2 - x, x * x, x / 3, x // 0.7, x % 2, x**2, -x, x > 0, x[:, 1:, ::-2], x[..., None, 0], x[:, -1]]


def tensorflow_functions(_: Any, x: Any, image: Any) -> list[Any]:
    ids = tf.cast(tf.abs(x), tf.int32)
    results = [tf.nn.gelu(x), tf.nn.leaky_relu(x, 0.3), tf.nn.softmax(x, axis=1), tf.sqrt(tf.exp(x)), tf.round(x)]
    results += [tf.reduce_mean(x, 1, keepdims=True), tf.reduce_max(x), tf.math.reduce_std(x, [1, 2]), tf.argmax(x, 2)]
    results += [tf.one_hot(ids, 3), ids / 2, tf.clip_by_value(x, -1, 1), tf.where(x > 0, x, 0.5), tf.cumsum(x, 1)]
    results += [tf.concat([x, x], 1), tf.stack([x, x], -1), tf.split(x, [1, 3], 2), tf.unstack(x, axis=2)]
    results += [tf.reshape(x, [tf.shape(x)[0], -1]), tf.transpose(x, [0, 2, 1]), tf.squeeze(tf.expand_dims(x, 1), 1)]
    results += [tf.pad(x, [[0, 0], [1, 2], [0, 1]], mode) for mode in ["CONSTANT", "REFLECT"]]
    results += [tf.matmul(x, x, transpose_b=True), tf.gather(x, [2, 0], axis=1), tf.tile(x, [1, 2, 1])]
    results += [tf.math.l2_normalize(x, -1), x - tf.constant([1.0, 2, 3, 4]), tf.zeros_like(x), tf.reverse(x, [1])]
    results += [tf.image.resize(image, [3, 3], antialias=True), tf.compat.v1.image.resize(image, [3, 3])]
    return operators(x) + results


def keras_functions(layers: Any, x: Any, image: Any) -> list[Any]:
    ops = keras.ops
    ids = ops.cast(ops.abs(x), "int32")
    results = [ops.gelu(x), ops.leaky_relu(x, 0.3), ops.softmax(x, 1), ops.hard_sigmoid(x), ops.round(x), ops.exp(ids)]
    results += [ops.mean(x, 1, True), ops.max(x), ops.var(x, [1, 2]), ops.logsumexp(x, 1), ops.argmax(x, 2)]
    results += [ops.one_hot(ids, 3), ids / 2, ids * 0.5, ops.clip(x, -1, 1), ops.where(x > 0, x, 0.5), ops.cumsum(x, 1)]
    results += [ops.concatenate([x, x], 1), ops.stack([x, x], -1), ops.split(x, [1, 3], 2), ops.unstack(x, axis=2)]
    results += [ops.reshape(x, [-1, 20]), ops.transpose(x), ops.squeeze(ops.expand_dims(x, 1), 1), ops.tile(x, [2])]
    results += [ops.pad(x, [[0, 0], [1, 2], [0, 1]], mode) for mode in ["constant", "reflect"]]
    results += [ops.einsum("abc,adc->abd", x, x), ops.matmul(x, np.ones(4, "float32")), ops.repeat(x, 2, 1)]
    results += [
        ops.image.resize(image, [3, 3]),
        layers.RMSNormalization()(x),
        layers.GroupQueryAttention(2, 4, 2)(x, x),
    ]
    return operators(x) + results


def op_layers(layers: Any, x: Any, _: Any) -> list[Any]:
    def layer(op: str, constants: dict[int, Any], **types: str) -> Any:
        attr = {key: {"type": dtype} for key, dtype in ({"T": "DT_FLOAT"} | types).items()}
        node = {"name": op, "op": op, "input": ["x", "y"], "attr": attr}
        return tf_keras.src.engine.base_layer.TensorFlowOpLayer(node, op, constants)(x)

    return [layer("Sub", {0: np.float32([1, 2, 3, 4])}), layer("Mean", {1: np.int32([1])}, Tidx="DT_INT32")]


def of_model(models: Any, build: Build, arrays: list[Any], suffixes: list[str]) -> Iterator[Case]:
    inputs = [
        models.Input(it.shape[1:], dtype=tf.as_dtype(it.dtype).name, name=f"in{at}") for at, it in enumerate(arrays)
    ]
    outputs = tf.nest.flatten(build(models.layers, *inputs))
    model = models.Model(inputs, outputs)
    for weight in (it for it in model.weights if hasattr(it, "assign")):
        weight.assign(sample(weight.shape, low=0.1 if "variance" in weight.name else -1, high=1))
    names = []
    for output in outputs:
        layer, call, port = output._keras_history
        stored = [node for node in layer._inbound_nodes[:call] if node in all_nodes(model)]
        names.append(layer.name + (f"@{len(stored)}" if stored else "") + (f":{port}" if port else ""))
    expected = dict(
        zip(names, (np.asarray(it) for it in model([tf.constant(it) for it in arrays], training=False)), strict=True)
    )
    for suffix in suffixes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"model.{suffix}")
            model.save(str(path))
            given = {f"in{at}": it for at, it in enumerate(arrays)}
            name = f"{build.__name__}-{models.__name__} {suffix}"
            file = deflated(path) if suffix == "keras" else path.read_bytes()
            yield case(name, path.name, file, given, expected, 1e-4) | {"is_kept": suffix == suffixes[0]}


def deflated(path: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(path) as plain, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in plain.namelist():
            archive.writestr(name, plain.read(name))
    return packed.getvalue()


def cudnn(name: str, x: Any) -> Case:
    """These layers need a GPU, so the answer comes from the plain layer, into which Keras converts their weights."""
    settings = {"reset_after": True} if name == "GRU" else {}
    layers = [getattr(tf_keras.src.layers, f"CuDNN{name}")(2, name="rnn")]
    layers += [getattr(tf_keras.layers, name)(2, name="rnn", **settings)]
    stored, plain = (tf_keras.Sequential([tf_keras.Input(x.shape[1:], name="x"), layer]) for layer in layers)
    stored.set_weights([sample(weight.shape, low=-1, high=1) for weight in stored.weights])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.h5")
        stored.save(path)
        plain.load_weights(path)
        return case(f"CuDNN{name}", path.name, path.read_bytes(), {"x": x}, {"rnn": plain(x).numpy()})


def all_nodes(model: Any) -> list[Any]:
    return [node for nodes in model._nodes_by_depth.values() for node in nodes]


def cases() -> Iterator[Case]:
    arrays, both = [sample([2, 5, 4]), sample([2, 4, 5, 3])], ["keras", "h5"]
    for models, build in itertools.product([keras, tf_keras], [weighted, reshaping, recurrent, attention, nesting]):
        yield from of_model(models, build, arrays, both)
    for models in [keras, tf_keras]:
        yield from of_model(models, masked, [IDS, OTHER_IDS], both)
        yield from of_model(models, categories, [TEXTS, IDS.astype("int64")], ["keras"])
    yield from of_model(keras, keras_functions, arrays, both)
    yield from of_model(tf_keras, tensorflow_functions, arrays, ["h5"])
    yield from (cudnn(name, arrays[0]) for name in ["LSTM", "GRU"])
    yield from of_model(tf_keras, op_layers, arrays, ["h5"])
