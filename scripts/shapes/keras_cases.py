"""Small Keras models, each a function of the Keras module and of the inputs that it names."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

# The sizes of each input in a real run. The first is always left open, and so are all but the last when asked.
INPUTS: dict[str, tuple[tuple[int, ...], str]] = {
    "image": ((2, 9, 12, 4), "float32"),
    "volume": ((2, 4, 5, 6, 2), "float32"),
    "steps": ((2, 7, 4), "float32"),
    "memory": ((2, 5, 6), "float32"),
    "vector": ((2, 3), "float32"),
    "ids": ((2, 5), "int32"),
}

Case = Callable[..., Any]


def nested(k: Any, image: Any) -> Any:
    inner = k.Sequential([k.Input((None, None, 4)), k.layers.Conv2D(4, 3)])
    return inner(inner(image))


def each_step_model(k: Any, steps: Any) -> Any:
    return k.layers.TimeDistributed(k.Sequential([k.Input((4,)), k.layers.Dense(3), k.layers.Dense(2)]))(steps)


def stacked(k: Any, **settings: Any) -> Any:
    return k.layers.RNN([k.layers.LSTMCell(3), k.layers.GRUCell(2), k.layers.SimpleRNNCell(5)], **settings)


def unequal_directions(k: Any, steps: Any) -> Any:
    return k.layers.Bidirectional(k.layers.LSTM(3), backward_layer=k.layers.GRU(2, go_backwards=True))(steps)


def encoder_decoder(k: Any, steps: Any, memory: Any) -> Any:
    _, *state = k.layers.LSTM(3, return_state=True)(memory)
    return k.layers.LSTM(3, return_sequences=True)(steps, initial_state=state)


LAYERS: dict[str, Case] = {
    "conv": lambda k, image: k.layers.Conv2D(3, (2, 3), strides=2, activation="relu")(image),
    "conv_dilated": lambda k, image: k.layers.Conv2D(3, 3, dilation_rate=2)(image),
    "conv_grouped": lambda k, image: k.layers.Conv2D(6, 3, groups=2, padding="same")(image),
    "conv_causal": lambda k, steps: k.layers.Conv1D(2, 3, padding="causal")(steps),
    "conv_3d": lambda k, volume: k.layers.Conv3D(3, 2)(volume),
    "depthwise": lambda k, image: k.layers.DepthwiseConv2D(3, depth_multiplier=2)(image),
    "depthwise_1d": lambda k, steps: k.layers.DepthwiseConv1D(3, strides=2)(steps),
    "separable": lambda k, image: k.layers.SeparableConv2D(3, 2, depth_multiplier=2)(image),
    "transposed": lambda k, image: k.layers.Conv2DTranspose(2, 3, strides=2)(image),
    "transposed_same": lambda k, steps: k.layers.Conv1DTranspose(2, 4, strides=3, padding="same")(steps),
    "transposed_padded": lambda k, image: k.layers.Conv2DTranspose(2, 3, strides=2, output_padding=1)(image),
    "pool": lambda k, image: [k.layers.MaxPooling2D(3, 2)(image), k.layers.AveragePooling2D(2, padding="same")(image)],
    "global_pool": lambda k, image: [
        k.layers.GlobalMaxPooling2D()(image),
        k.layers.GlobalAvgPool2D(keepdims=True)(image),
    ],
    "borders": lambda k, image: k.layers.UpSampling2D(2)(k.layers.Cropping2D(1)(k.layers.ZeroPadding2D((1, 2))(image))),
    "flatten": lambda k, image: k.layers.Flatten()(k.layers.Permute((3, 1, 2))(image)),
    "reshape": lambda k, image: k.layers.Dense(2)(k.layers.Reshape((-1, 4))(image)),
    "einsum_dense": lambda k, steps: k.layers.EinsumDense("abc,cde->abde", (None, 2, 3))(steps),
    "einsum_dense_ellipsis": lambda k, image: k.layers.EinsumDense("...x,xy->...y", 5)(image),
    "embedding": lambda k, ids: k.layers.Dense(3)(k.layers.Embedding(9, 4)(ids)),
    "dot": lambda k, steps: k.layers.Dot(2)([steps, steps]),
    "dot_vectors": lambda k, vector: k.layers.Dot(1)([vector, vector]),
    "merge": lambda k, steps: k.layers.Concatenate(1)([k.layers.Multiply()([steps, steps]), steps]),
    "lstm": lambda k, steps: k.layers.LSTM(3, return_state=True)(steps),
    "gru": lambda k, steps: k.layers.GRU(3, return_sequences=True)(steps),
    "simple_rnn": lambda k, steps: k.layers.SimpleRNN(3)(steps),
    "cell": lambda k, steps: k.layers.RNN(k.layers.GRUCell(2, reset_after=False), return_state=True)(steps),
    "stacked_cells": lambda k, steps: stacked(k)(steps),
    "stacked_states": lambda k, steps: stacked(k, return_sequences=True, return_state=True)(steps),
    "bidirectional": lambda k, steps: k.layers.Bidirectional(k.layers.LSTM(2, return_state=True))(steps),
    "bidirectional_apart": lambda k, steps: k.layers.Bidirectional(k.layers.GRU(2), merge_mode=None)(steps),
    "bidirectional_unequal": unequal_directions,
    "encoder_decoder": encoder_decoder,
    "conv_lstm": lambda k, volume: k.layers.ConvLSTM2D(3, 2, return_sequences=True, return_state=True)(volume),
    "each_step": lambda k, volume: k.layers.TimeDistributed(k.layers.Conv2D(2, 3))(volume),
    "each_step_model": each_step_model,
    "nested": nested,
    "heads": lambda k, steps, memory: k.layers.MultiHeadAttention(2, 3, value_dim=5)(steps, memory),
    "heads_by_keyword": lambda k, steps, memory: k.layers.MultiHeadAttention(2, 3, output_shape=(5, 2))(
        value=memory, key=memory, query=steps
    ),
    "heads_scores": lambda k, steps, memory: k.layers.MultiHeadAttention(2, 3)(
        steps, memory, return_attention_scores=True
    ),
    "heads_on_axes": lambda k, image: k.layers.MultiHeadAttention(2, 3, attention_axes=(2,))(
        image, image, return_attention_scores=True
    ),
    "heads_on_image": lambda k, image: k.layers.MultiHeadAttention(2, 3)(image, image, return_attention_scores=True),
    "attention": lambda k, steps, memory: k.layers.Attention()(
        [steps, memory, k.layers.Dense(4)(memory)], return_attention_scores=True
    ),
    "additive_attention": lambda k, steps: k.layers.AdditiveAttention()([steps, steps]),
}

SLICES: dict[str, Case] = {
    "slice": lambda k, image: image[:, 1:5, 1:5, :],
    "slice_steps": lambda k, image: image[:, ::2, -3:, ::-1],
    "slice_index": lambda k, image: [image[:, 0], image[..., 1], image[:, -1, :, 2:]],
    "slice_new_axis": lambda k, ids: [ids[:, None, :], ids[..., None]],
    "slice_alone": lambda k, steps: [steps[1:], steps[0]],
    "numbers": lambda k, steps: [steps * 2.0, 1.0 - steps, -steps, steps**2, steps > 0.0, abs(steps)],
    "array": lambda k, image: (image - np.ones(4, "float32")) / np.ones((1, 1, 4), "float32"),
    "array_widens": lambda k, steps: steps[..., :1] * np.ones(5, "float32"),
    "integers": lambda k, ids: [ids + 1, ids * ids, ids // 2],
}

KERAS_2: dict[str, Case] = {
    "list_operand": lambda k, image: [image - [0.1, 0.2, 0.3, 0.4], tf.multiply([0.1, 0.2, 0.3, 0.4], image)],
    "tensor_operand": lambda k, image: image * tf.ones((12, 4)),
    "true_division": lambda k, ids: ids / 2,
    "like": lambda k, steps: [tf.zeros_like(steps), tf.zeros_like(steps, dtype="int32"), tf.ones_like(steps, tf.bool)],
    "reduce": lambda k, image: [tf.reduce_mean(image, [1, 2]), tf.reduce_max(image, -1, True), tf.reduce_sum(image)],
    "arg_max": lambda k, steps: [tf.argmax(steps, -1), tf.argmin(steps, 1, output_type=tf.int32)],
    "own_shape": lambda k, image: tf.reshape(image, [tf.shape(image)[0], -1, 4]),
    "slice_by_tensor": lambda k, steps, memory: steps[:, : tf.shape(memory)[1]],
    "join": lambda k, steps: [tf.concat([steps, steps], -1), tf.stack([steps, steps], 1)],
    "split": lambda k, steps: [*tf.split(steps, 2, -1), *tf.split(steps, [1, 3], 2)],
    "unstack": lambda k, vector: tf.unstack(vector, axis=1),
    "layout": lambda k, steps: [
        tf.transpose(steps),
        tf.squeeze(tf.expand_dims(steps, 1), 1),
        tf.tile(steps, [1, 2, 3]),
    ],
    "pad": lambda k, steps: tf.pad(steps, [[0, 0], [1, 2], [0, 1]]),
    "matmul": lambda k, steps: [
        tf.matmul(steps, steps, transpose_b=True),
        tf.matmul(steps, np.ones((4, 3), "float32")),
    ],
    "one_hot": lambda k, ids: tf.one_hot(ids, 9),
    "gather": lambda k, steps: tf.gather(steps, [0, 2], axis=2),
    "where": lambda k, steps: tf.where(steps > 0.0, steps, 0.0),
    "resize": lambda k, image: [tf.image.resize(image, (4, 5)), tf.nn.depth_to_space(image, 2)],
    "activation": lambda k, steps: [tf.nn.relu(steps), tf.nn.softmax(steps), tf.clip_by_value(steps, 0, 1)],
    "locally_connected": lambda k, vector: k.layers.LocallyConnected1D(2, 2)(k.layers.RepeatVector(4)(vector)),
    "time_major": lambda k, steps: k.layers.SimpleRNN(3, time_major=True, return_sequences=True)(steps),
}

KERAS_3: dict[str, Case] = {
    "true_division": lambda k, ids: ids / 2,
    "like": lambda k, steps: [
        k.ops.zeros_like(steps),
        k.ops.zeros_like(steps, "int32"),
        k.ops.ones_like(steps, "bool"),
    ],
    "reduce": lambda k, image: [k.ops.mean(image, [1, 2]), k.ops.max(image, -1, True), k.ops.sum(image)],
    "arg_max": lambda k, steps: k.ops.argmax(steps, -1),
    "join": lambda k, steps: [k.ops.concatenate([steps, steps], -1), k.ops.stack([steps, steps], 1)],
    "split": lambda k, steps: [*k.ops.split(steps, 2, -1), *k.ops.split(steps, [1, 3], 2)],
    "layout": lambda k, steps: [k.ops.transpose(steps), k.ops.squeeze(k.ops.expand_dims(steps, 1), 1)],
    "tile": lambda k, steps: k.ops.tile(steps, [1, 2, 3]),
    "pad": lambda k, steps: k.ops.pad(steps, [[0, 0], [1, 2], [0, 1]]),
    "matmul": lambda k, steps: k.ops.matmul(steps, k.ops.transpose(steps, [0, 2, 1])),
    "einsum": lambda k, steps: k.ops.einsum("bij,bkj->bik", steps, steps),
    "one_hot": lambda k, ids: k.ops.one_hot(ids, 9),
    "where": lambda k, steps: k.ops.where(steps > 0.0, steps, 0.0),
    "activation": lambda k, steps: [k.ops.relu(steps), k.ops.softmax(steps), k.ops.clip(steps, 0, 1)],
    "grouped_heads": lambda k, steps, memory: k.layers.GroupQueryAttention(3, 4, 2)(
        steps, k.layers.Dense(4)(memory), return_attention_scores=True
    ),
}
