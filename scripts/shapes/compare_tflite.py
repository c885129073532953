"""Compares the shapes that tftui infers for resized TFLite models with those of the interpreter.

Usage: python scripts/shapes/compare_tflite.py TFTUI MODEL.tflite...    (needs ai-edge-litert)

Each model is tried with its own sizes, with a batch of three, and with its images and sequences twice as large.
Sizes that the interpreter refuses are skipped. The exit status is 1 if tftui contradicts a shape.
"""

import collections
import json
import subprocess
import sys
from collections.abc import Callable

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

Resize = Callable[[list[int]], list[int]]

RESIZES: dict[str, Resize] = {
    "own": lambda sizes: sizes,
    "batch": lambda sizes: [3, *sizes[1:]] if len(sizes) > 1 else sizes,
    "larger": lambda sizes: [size * 2 if 0 < axis < len(sizes) - 1 else size for axis, size in enumerate(sizes)],
}


def run(model: str, resize: Resize) -> tuple[list[str], dict[str, list[int]]]:
    """The flags that give tftui these sizes, and the shape of each tensor that has a name of its own."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model, experimental_op_resolver_type=resolver)
    flags = []
    for feed in interpreter.get_input_details():
        sizes = resize(feed["shape"].tolist())
        interpreter.resize_tensor_input(feed["index"], sizes)
        name = feed["name"] or f"INPUT@{feed['index']}"
        flags += ["--input-shape", f"{name}={','.join(map(str, sizes))}"]
    interpreter.allocate_tensors()
    for feed in interpreter.get_input_details():
        interpreter.set_tensor(feed["index"], np.ones(feed["shape"], feed["dtype"]))
    interpreter.invoke()
    tensors = interpreter.get_tensor_details()
    names = collections.Counter(tensor["name"] for tensor in tensors)
    return flags, {tensor["name"]: tensor["shape"].tolist() for tensor in tensors if names[tensor["name"]] == 1}


def compare(binary: str, model: str, flags: list[str], real: dict[str, list[int]]) -> collections.Counter[str]:
    done = subprocess.run([binary, "nodes", model, "--json", *flags], capture_output=True, text=True, check=False)
    counts: collections.Counter[str] = collections.Counter()
    if done.returncode:
        print(f"  {done.stderr.strip()}")
        counts["wrong"] += 1
    for node in json.loads(done.stdout or "[]"):
        for tensor in node["outputs"]:
            ours, theirs = tensor["shape"], real.get(tensor["name"])
            if theirs is None:
                continue
            if ours == theirs:
                counts["exact"] += 1
            elif ours is None or (
                len(ours) == len(theirs) and all(a in (-1, b) for a, b in zip(ours, theirs, strict=True))
            ):
                counts[f"open {node['op']}"] += 1
            else:
                print(f"  {tensor['name']} ({node['op']}): {ours}, not {theirs}")
                counts["wrong"] += 1
    return counts


def main() -> int:
    binary, *models = sys.argv[1:]
    total: collections.Counter[str] = collections.Counter()
    for model in models:
        for name, resize in RESIZES.items():
            try:
                flags, real = run(model, resize)
            except (RuntimeError, ValueError):
                continue
            counts = compare(binary, model, flags, real)
            print(f"{model}, {name}: {dict(counts)}")
            total += counts
    print(dict(total))
    return int(total["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
