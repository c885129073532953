"""Trains the sample model in assets/sample: a small network that tells four drawn shapes apart.

It is saved as a training checkpoint, the case where the real output is hardest to spot.

Usage: python scripts/make_sample.py    (needs tensorflow)
"""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FOLDER = Path(__file__).resolve().parent.parent / "assets" / "sample"
SIDE, CLASSES, STEPS = 16, 4, 300


def drawings(random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy discs, squares, crosses and rings."""
    labels = random.integers(CLASSES, size=count)
    y, x = np.mgrid[:SIDE, :SIDE][:, None] - random.uniform(5, SIDE - 6, (2, count, 1, 1))
    size, radius = random.uniform(3, 5, (count, 1, 1)), np.hypot(x, y)
    square = np.maximum(abs(x), abs(y)) < size
    shapes = [radius < size, square, square & (np.minimum(abs(x), abs(y)) < 1), abs(radius - size) < 0.8]
    images = np.stack(shapes)[labels, np.arange(count)] + random.normal(0, 0.1, (count, SIDE, SIDE))
    return images[..., None].astype(np.float32), labels


def weights(shape: list[int]) -> tuple[tf.Variable, tf.Variable]:
    kernel = v1.get_variable("kernel", shape, initializer=v1.variance_scaling_initializer(2.0))
    return kernel, v1.get_variable("bias", shape[-1:], initializer=v1.zeros_initializer())


def convolution(x: tf.Tensor, name: str, size: int, filters: int) -> tf.Tensor:
    with v1.variable_scope(name):
        kernel, bias = weights([size, size, x.shape[-1], filters])
        return tf.nn.max_pool2d(tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias)), 2, 2, "VALID")


def dense(x: tf.Tensor, name: str, units: int, activate: bool) -> tf.Tensor:
    with v1.variable_scope(name):
        kernel, bias = weights([x.shape[-1], units])
        y = tf.nn.bias_add(tf.matmul(x, kernel), bias)
        return tf.nn.relu(y) if activate else y


def main() -> None:
    v1.disable_eager_execution()
    v1.disable_resource_variables()
    v1.set_random_seed(1)
    image = v1.placeholder(tf.float32, [None, SIDE, SIDE, 1], name="image")
    label = v1.placeholder(tf.int64, [None], name="label")
    features = convolution(convolution(image, "conv1", 5, 8), "conv2", 3, 16)
    hidden = dense(tf.reshape(features, [-1, 4 * 4 * 16], name="flatten"), "fc1", 24, activate=True)
    logits = dense(hidden, "fc2", CLASSES, activate=False)
    probabilities = tf.nn.softmax(logits, name="probabilities")
    with tf.name_scope("loss"):
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(label, logits))
    with tf.name_scope("accuracy"):
        accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(probabilities, 1), label), tf.float32))
    step = v1.train.get_or_create_global_step()
    train = v1.train.MomentumOptimizer(0.02, 0.9).minimize(loss, step)

    random = np.random.default_rng(0)
    shutil.rmtree(FOLDER, ignore_errors=True)
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        for _ in range(STEPS):
            session.run(train, dict(zip((image, label), drawings(random, 64), strict=True)))
        print("accuracy", session.run(accuracy, dict(zip((image, label), drawings(random, 1000), strict=True))))
        v1.train.Saver().save(session, str(FOLDER / "shapes.ckpt"), step, write_state=False, strip_default_attrs=True)


if __name__ == "__main__":
    main()
