"""Builds graphs with TensorFlow and records its answers, for compare.py. Needs tensorflow, keras and tf-keras.

Writes graph.pb.gz, which holds every case with no stored shapes, and answers.json.gz, which has for each tensor its
static shape and its shape in a real run, and for each node that TensorFlow can count, its multiply-adds.

    record.py OUT [ops] [flow] [models]
    record.py tests/fixtures/shapes ops flow --variants some
"""

import argparse
import contextlib
import gzip
import importlib
import itertools
import json
import random
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from inputs import VARIANTS, Case, Feeds
from tensorflow.python.framework import ops

v1 = tf.compat.v1
MODULES = {"ops": "op_cases", "flow": "flow_cases", "models": "model_cases"}
# TensorFlow only estimates the gradients of Conv2D, and overlooks `adj_x` in a batched product.
COUNTED_OPS = {"MatMul", "BatchMatMulV2", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}
COUNTED_OPS |= {"DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"}
# Optimising would only cost time, and could drop the tensors that are asked about.
PLAIN = v1.ConfigProto(
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}, "optimizer_options": {"opt_level": -1}}
)


def stripped(graph: Any) -> Any:
    """Without the shapes that TensorFlow noted in it, and without the values of large constants."""
    graph_def = graph.as_graph_def()
    nodes = list(graph_def.node)
    for function in graph_def.library.function:
        function.ClearField("arg_attr")
        function.attr.pop("_input_shapes", None)
        nodes += function.node_def
        for argument in function.signature.input_arg:
            argument.ClearField("handle_data")
    for node in nodes:
        node.attr.pop("_output_shapes", None)
        if node.op.endswith(("If", "While", "Case")):
            node.attr.pop("output_shapes", None)
        if node.op == "Const" and node.attr["value"].tensor.ByteSize() > 1024:
            node.attr["value"].tensor.ClearField("tensor_content")
    return graph_def


def run(graph: Any) -> dict[str, list[int]]:
    """The shapes in a real run. Tensors inside TF1 loops and branches cannot be fetched."""
    plain = [op for op in graph.get_operations() if op._control_flow_context is None and graph.is_fetchable(op)]
    plain = [op for op in plain if "Switch" not in op.type and "/save" not in op.name]
    tensors = [x for op in plain for x in op.outputs if x.dtype.base_dtype not in (tf.resource, tf.variant)]
    with v1.Session(graph=graph, config=PLAIN) as session:
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer(), v1.tables_initializer()])
        values = session.run(tensors, Feeds.values)
    return {tensor.name: list(np.shape(value)) for tensor, value in zip(tensors, values, strict=True)}


def record(name: str, case: Case, variant: str, whole: Any, answers: dict[str, Any]) -> None:
    Feeds.variant, Feeds.chance, Feeds.values = variant, random.Random(name), {}
    with tf.Graph().as_default() as graph:
        try:
            with tf.name_scope(name):
                case()
        except Exception as error:
            # Much of TensorFlow's Python needs a rank or a size.
            if variant == "static":
                print(f"{name} cannot be built: {str(error)[:300]}", file=sys.stderr)
            return
        graph_def, built = stripped(graph), graph.get_operations()
        try:
            real = run(graph)
        except Exception as error:
            print(f"{name} cannot run here: {str(error).strip().splitlines()[-3:]}"[:300], file=sys.stderr)
            real = {}
    known = {function.signature.name for function in whole.library.function}
    whole.node.extend(node for node in graph_def.node if node.name.startswith(f"{name}/"))
    outside = [node for node in graph_def.node if not node.name.startswith(f"{name}/")]
    renamed = {node.name: f"{name}/outside/{node.name}" for node in outside}
    whole.node.extend(outside)
    for node in whole.node[len(whole.node) - len(graph_def.node) :] if outside else []:
        node.name = renamed.get(node.name, node.name)
        for slot, text in enumerate(node.input):
            source = text.lstrip("^").split(":")[0]
            node.input[slot] = text.replace(source, renamed.get(source, source), 1)
    whole.library.function.extend(x for x in graph_def.library.function if x.signature.name not in known)
    whole.versions.CopyFrom(graph_def.versions)
    for op in built:
        node = renamed.get(op.name, op.name)
        for port, tensor in enumerate(op.outputs):
            static = None if tensor.shape.rank is None else [-1 if size is None else size for size in tensor.shape]
            answers["shapes"][f"{node}:{port}"] = [static, real.get(tensor.name)]
        is_counted = op.type in COUNTED_OPS and not (op.type == "BatchMatMulV2" and op.get_attr("adj_x"))
        if is_counted and all(x.shape.is_fully_defined() for x in [*op.inputs, *op.outputs]):
            with contextlib.suppress(ValueError, TypeError):
                answers["multiply_adds"][node] = int(ops.get_stats_for_node_def(graph, op.node_def, "flops").value) // 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("groups", nargs="*", default=list(MODULES))
    parser.add_argument("--variants", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    options = parser.parse_args()
    whole = v1.GraphDef()
    answers: dict[str, Any] = {"shapes": {}, "multiply_adds": {}}
    options.out.mkdir(parents=True, exist_ok=True)
    # A run that is cut short still leaves something to compare.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped early"))
    try:
        for variant, group in itertools.product(options.variants, options.groups):
            for style in ("v1", "v2") if group == "flow" else ("",):
                v1.disable_control_flow_v2() if style == "v1" else v1.enable_control_flow_v2()
                for index, case in enumerate(importlib.import_module(MODULES[group]).CASES):
                    record(f"{group}{style}_{index}_{variant}", case, variant, whole, answers)
    finally:
        graph = whole.SerializeToString(deterministic=True)
        for name, content in {"graph.pb.gz": graph, "answers.json.gz": json.dumps(answers).encode()}.items():
            (options.out / name).write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
