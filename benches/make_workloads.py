"""Writes the models that benches/compare.py measures (2.9 GB). Files that are already there are kept.

Usage: python benches/make_workloads.py FOLDER    (needs tensorflow)
"""

import sys
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef

SAMPLE = Path(__file__).resolve().parent.parent / "assets" / "sample" / "shapes.ckpt-300.meta"
LAYERS, WIDTH = 64, 2048


def replicated(nodes: int) -> GraphDef:
    """The sample's training graph, once per scope, until there are enough nodes."""
    original = MetaGraphDef.FromString(SAMPLE.read_bytes()).graph_def
    graph = GraphDef(versions=original.versions)
    while len(graph.node) < nodes:
        first = len(graph.node)
        scope = "worker_{}/copy_{}/".format(*divmod(first // len(original.node), 32))
        graph.node.extend(original.node)
        for node in graph.node[first:]:
            node.name = scope + node.name
            node.attr.pop("_class", None)
            for slot, name in enumerate(node.input):
                node.input[slot] = name.replace("^", "^" + scope) if name.startswith("^") else scope + name
    return graph


def extreme(count: int, source_of: Callable[[int], str]) -> GraphDef:
    """`count` activations in one scope, each fed by whatever `source_of` names."""
    graph, dtype = GraphDef(), {"type": tf.float32.as_datatype_enum}
    graph.node.add(name="all/n0", op="Placeholder", attr={"dtype": dtype})
    for index in range(1, count + 1):
        graph.node.add(name=f"all/n{index}", op="Relu", input=[source_of(index)], attr={"T": dtype})
    return graph


def kernels() -> Iterator[np.ndarray]:
    random = np.random.default_rng(1)
    return (random.standard_normal((WIDTH, WIDTH), np.float32) for _ in range(LAYERS))


def frozen() -> GraphDef:
    with tf.Graph().as_default() as graph:
        tensor = tf.compat.v1.placeholder(tf.float32, [None, WIDTH], name="input")
        for layer, kernel in enumerate(kernels()):
            tensor = tf.nn.relu(tensor @ tf.constant(kernel, name=f"layer_{layer}/kernel"))
        tf.identity(tensor, name="output")
    return graph.as_graph_def()


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    graphs: dict[str, Callable[[], GraphDef]] = {
        "nodes-100k.pb": partial(replicated, 100_000),
        "nodes-100k.pbtxt": partial(replicated, 100_000),
        "nodes-1m.pb": partial(replicated, 1_000_000),
        "frozen-1gb.pb": frozen,
        "chain-1m.pb": partial(extreme, 1_000_000, lambda index: f"all/n{index - 1}"),
        "fan-100k.pb": partial(extreme, 100_000, lambda _: "all/n0"),
    }
    for name, make in graphs.items():
        if not (folder / name).exists():
            tf.io.write_graph(make(), str(folder), name, as_text=name.endswith(".pbtxt"))
    # In a folder of its own, or the graphs would take it for theirs.
    if not (folder / "checkpoint").exists():
        variables = [tf.Variable(kernel) for kernel in kernels()]
        tf.train.Checkpoint(kernels=variables).write(str(folder / "checkpoint" / "weights-1gb"))
    if not (folder / "mobilenet").exists():
        keras.applications.MobileNetV2(weights=None).export(str(folder / "mobilenet"), verbose=False)
    if not (folder / "resnet50").exists():
        resnet = keras.applications.ResNet50(weights=None)
        resnet.save(folder / "resnet50.keras")
        resnet.export(str(folder / "resnet50"), verbose=False)
        (folder / "resnet50.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(resnet).convert())
    for model in (folder / "resnet50", folder / "frozen-1gb.pb"):
        if not model.with_suffix(".tar.gz").exists():
            with tarfile.open(model.with_suffix(".tar.gz"), "w:gz", compresslevel=6) as archive:
                archive.add(model, model.name)


if __name__ == "__main__":
    main()
