"""Whole networks from Keras 2 and Keras 3, with untrained weights."""

from functools import partial
from typing import Any

import keras
import tf_keras
from inputs import Case, f, i, with_gradients


def application(library: Any, name: str, size: int) -> Any:
    model = getattr(library.applications, name)(weights=None, input_shape=(size, size, 3), classes=5)
    return model(f(1, size, size, 3, keep=1))


def stack(x: Any, *layers: Any) -> Any:
    for layer in layers:
        x = layer(x)
    return x


def segmentation(nn: Any) -> Any:
    down = [nn.ZeroPadding2D(), nn.SeparableConv2D(4, 3, 2), nn.BatchNormalization(), nn.Conv2D(4, 3, dilation_rate=2)]
    return stack(f(2, 17, 19, 3, keep=1), *down, nn.UpSampling2D(), nn.Conv2DTranspose(2, 3, 2), nn.Cropping2D(1))


def recurrent(nn: Any) -> Any:
    both_ways = nn.Bidirectional(nn.LSTM(4, return_sequences=True))
    layers = [both_ways, nn.GRU(3, return_sequences=True), nn.Conv1D(2, 2, padding="causal"), nn.SimpleRNN(2)]
    return stack(i(2, 6) + 1, nn.Embedding(9, 5), *layers)


def transformer(nn: Any) -> Any:
    x = f(2, 6, 8, keep=1)
    x = nn.LayerNormalization()(x + nn.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True))
    return stack(x, nn.Dense(16, "gelu"), nn.Dense(8), nn.GlobalAveragePooling1D(), nn.Flatten(), nn.Dense(3))


APPLICATIONS = [(tf_keras, "MobileNetV2", 40), (keras, "MobileNetV3Small", 48), (keras, "EfficientNetB0", 33)]

CASES: list[Case] = [
    *(
        with_gradients(partial(network, library.layers))
        for network in (segmentation, recurrent, transformer)
        for library in (tf_keras, keras)
    ),
    *(partial(application, *arguments) for arguments in APPLICATIONS),
]
