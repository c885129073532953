"""TensorFlow's Python recipe for each job. Prints the seconds that it took, with the imports left out.

Usage: python benches/peers.py JOB PATH    (needs tensorflow)
"""

import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework.graph_pb2 import GraphDef


def parse(path: Path) -> object:
    return GraphDef.FromString(path.read_bytes())


def find(path: Path) -> object:
    graph = GraphDef.FromString(path.read_bytes())
    return graph, [node.name for node in graph.node if "MatMul" in node.name]


def parse_text(path: Path) -> object:
    return text_format.Parse(path.read_text(), GraphDef())


def statistics(path: Path) -> object:
    reader, rows = tf.train.load_checkpoint(str(path)), []
    for key, dtype in reader.get_variable_to_dtype_map().items():
        if dtype.is_floating:
            array = reader.get_tensor(key)
            counts = np.isnan(array).sum(), np.isinf(array).sum(), array.size - np.count_nonzero(array)
            rows.append((array.min(), array.max(), array.mean(), array.std(), counts))
    return rows


def main() -> None:
    job = {job.__name__: job for job in (parse, find, parse_text, statistics)}[sys.argv[1]]
    start = time.perf_counter()
    # The result stays alive until the clock has been read, so that freeing it is not counted.
    result = job(Path(sys.argv[2]))
    print(time.perf_counter() - start)
    del result


if __name__ == "__main__":
    main()
