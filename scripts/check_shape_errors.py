"""Compares the shape errors of `tftui check` with TensorFlow's import, on small random graphs.

    python scripts/check_shape_errors.py target/debug/tftui [COUNT]

It fails if a graph that TensorFlow imports gets an error. A refused graph may get only a warning, or nothing.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tensorflow as tf
from google.protobuf import text_format

FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
UNARY = "Identity StopGradient Relu LeakyRelu Sigmoid Softmax LogSoftmax Squeeze Square".split()
BINARY = "Add AddV2 Sub Mul RealDiv Maximum Pow SquaredDifference BiasAdd MatMul BatchMatMulV2".split()
WITH_INTEGERS = "Reshape Transpose ExpandDims Pad Sum Mean Max".split()
WINDOWED = {"Conv2D": 4, "DepthwiseConv2dNative": 4, "MaxPool": 4, "AvgPool": 4}
WINDOWED |= {"Conv3D": 5, "MaxPool3D": 5, "AvgPool3D": 5}
OTHERS = "AddN Pack ConcatV2 FusedBatchNorm FusedBatchNormV3".split()


def attr(key: str, value: str) -> str:
    return f"attr {{ key: '{key}' value {{ {value} }} }}"


def dims(sizes: list[int]) -> str:
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


class RandomGraph:
    """A chain of one or two ops, whose other operands are placeholders and constants."""

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.nodes: list[str] = []
        self.ops = self.chance.choices([*UNARY, *BINARY, *WITH_INTEGERS * 2, *[*WINDOWED, *OTHERS] * 2], k=1 + seed % 2)
        last = self.feed(WINDOWED.get(self.ops[0], 4 if "Norm" in self.ops[0] else None))
        for op in self.ops:
            last = self.apply(op, last)

    def add(self, op: str, inputs: list[str], *attrs: str) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(f"node {{ name: '{name}' op: '{op}' input: {inputs} {' '.join(attrs)} }}")
        return name

    def shape(self, rank: int | None = None) -> str:
        if self.chance.random() < 0.08:
            return "shape { unknown_rank: true }"
        if rank is None or self.chance.random() < 0.1:
            rank = self.chance.randrange(5)
        return f"shape {{ {dims(self.chance.choices([-1, 0, 1, 2, 3, 4], [6, 1, 4, 10, 2, 3], k=rank))} }}"

    def feed(self, rank: int | None = None) -> str:
        return self.add("Placeholder", [], attr("dtype", "type: DT_FLOAT"), attr("shape", self.shape(rank)))

    def integers(self, sizes: list[int], among: range) -> str:
        values = self.chance.choices(among, k=int(tf.TensorShape(sizes).num_elements()))
        tensor = f"tensor {{ dtype: DT_INT32 tensor_shape {{ {dims(sizes)} }} int_val: {values} }}"
        return self.add("Const", [], attr("dtype", "type: DT_INT32"), attr("value", tensor))

    def window(self, key: str, rank: int) -> str:
        inner = self.chance.choices([1, 2, 3], k=rank - 2 if self.chance.random() < 0.93 else 0)
        return attr(key, f"list {{ i: {[1, *inner, 1]} }}")

    def apply(self, op: str, x: str) -> str:
        inputs, attrs, count = [x], [FLOAT], self.chance.randrange(1, 5)
        if op in BINARY:
            inputs.append(self.feed({"BiasAdd": 1, "MatMul": 2}.get(op)))
        elif op in WITH_INTEGERS:
            sizes = {"ExpandDims": [], "Pad": [count, 2]}.get(op, [count])
            inputs.append(self.integers(sizes, range(0 if op in ("Pad", "Transpose") else -1, 4)))
        elif op in WINDOWED:
            padding = self.chance.choice(["SAME", "VALID"])
            attrs += [self.window("strides", WINDOWED[op]), attr("padding", f"s: '{padding}'")]
            if "Pool" in op:
                attrs.append(self.window("ksize", WINDOWED[op]))
            else:
                inputs.append(self.feed(WINDOWED[op]))
        elif "Norm" in op:
            inputs += [self.feed(1) for _ in range(4)]
            attrs.append(attr("is_training", f"b: {self.chance.choice(['true', 'false'])}"))
            attrs += [attr("U", "type: DT_FLOAT")] * op.endswith("V3")
        elif op in OTHERS:
            inputs += [self.feed(), *([self.integers([], range(-2, 3))] if op == "ConcatV2" else [])]
            attrs.append(attr("N", "i: 2"))
        if "Norm" not in op and self.chance.random() < 0.1:
            attrs.append(attr("_output_shapes", f"list {{ {self.shape()} }}"))
        return self.add(op, inputs, *attrs)


def is_refused(text: str) -> bool:
    with tf.Graph().as_default():
        try:
            tf.import_graph_def(text_format.Parse(text, tf.compat.v1.GraphDef()), name="")
        except ValueError:
            return True
    return False


def main(tftui: str, count: str = "2000") -> int:
    verdicts: Counter[tuple[bool, bool]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "graph.pbtxt"
        for seed in range(int(count)):
            graph = RandomGraph(seed)
            text = "\n".join([*graph.nodes, "versions { producer: 1000 }"])
            path.write_text(text)
            done = subprocess.run([tftui, "check", path, "--json"], capture_output=True, text=True, check=False)
            refused, has_error = is_refused(text), done.returncode != 0
            verdicts[refused, has_error] += 1
            if has_error and not refused:
                print(f"seed {seed}, {graph.ops}, imports but gets {json.loads(done.stdout)}")
    print(f"{verdicts[True, True]} of {verdicts[True, True] + verdicts[True, False]} refused graphs get an error")
    print(f"{verdicts[False, True]} of {verdicts[False, True] + verdicts[False, False]} imported graphs get an error")
    return int(verdicts[False, True] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
