"""Writes the networks that benches/running.py measures (300 MB). Their weights are random.

Usage: python benches/make_networks.py FOLDER    (needs tensorflow)
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf


def calibrated(network: keras.Model, image: np.ndarray) -> keras.Model:
    """With random weights and the initial statistics, activations would fade to zero within a few layers."""
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(image, training=True)
    return network


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    image = np.random.default_rng(0).uniform(size=(1, 224, 224, 3)).astype(np.float32)
    np.save(folder / "image.npy", image)
    calibrated(keras.applications.MobileNetV2(weights=None), image).export(folder / "mobilenet", verbose=False)
    calibrated(keras.applications.ResNet50(weights=None), image).export(folder / "resnet", verbose=False)
    for name in ("mobilenet.tflite", "mobilenet-int8.tflite"):
        converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "mobilenet"))
        if "int8" in name:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: iter([[image]])
        (folder / name).write_bytes(converter.convert())


if __name__ == "__main__":
    main()
