"""Runs a network in its own runtime. Prints the median seconds of RUNS runs after the first, if there are any.

Usage: python benches/running_peers.py MODEL IMAGE.npy RUNS    (needs tensorflow, or LiteRT for a .tflite file)
"""

import os
import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np


def tensorflow(path: str, image: np.ndarray) -> Callable[[], object]:
    import tensorflow as tf

    model, tensor = tf.saved_model.load(path), tf.constant(image)
    return lambda: [output.numpy() for output in model.signatures["serving_default"](tensor).values()]


def litert(path: str, image: np.ndarray) -> Callable[[], object]:
    """With its default kernels, on as many cores as tftui has."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path, num_threads=os.cpu_count())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    return interpreter.invoke


def main() -> None:
    path, image, runs = sys.argv[1], np.load(sys.argv[2]), int(sys.argv[3])
    run = (litert if path.endswith(".tflite") else tensorflow)(path, image)
    run()
    if runs:
        print(statistics.median(timeit.repeat(run, number=1, repeat=runs)))


if __name__ == "__main__":
    main()
