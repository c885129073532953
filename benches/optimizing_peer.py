"""Freezes a SavedModel with TensorFlow. Prints the seconds that it took, or the nodes that Grappler leaves of it.

Usage: python benches/optimizing_peer.py FOLDER seconds|nodes    (needs tensorflow)
"""

import sys
import time

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

# Those that leave stock ops. The remapper's fused ones run in TensorFlow alone.
OPTIMIZERS = ["pruning", "function", "constfold", "shape", "arithmetic", "loop", "dependency"]


def main() -> None:
    start = time.perf_counter()
    model = tf.saved_model.load(sys.argv[1])
    frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
    if sys.argv[2] == "seconds":
        print(time.perf_counter() - start)
        return
    meta = tf.compat.v1.train.export_meta_graph(graph_def=frozen.graph.as_graph_def(), graph=frozen.graph)
    # Grappler keeps what this collection names.
    meta.collection_def["train_op"].node_list.value.extend(tensor.name for tensor in frozen.inputs + frozen.outputs)
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.extend(OPTIMIZERS * 2)
    print(len(tf_optimizer.OptimizeGraph(config, meta).node))


if __name__ == "__main__":
    main()
