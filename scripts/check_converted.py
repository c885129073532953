"""Checks with TensorFlow what tftui writes from TensorFlow.js graphs and memory-mapped packages.

Usage: python scripts/check_converted.py TFTUI    (needs tensorflow)

The GraphDef of `convert` runs in a session, and the SavedModel of `export` by its signature. Both must give the numbers
that the fixture's own runtime gave.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

FIXTURES = Path(__file__).resolve().parents[1] / "tests" / "fixtures"
MODELS = ["tfjs/fused", "tfjs/loop", "tfjs/table", "pieces/memmapped"]
tf1 = tf.compat.v1


def run_graph(file: Path, inputs: dict[str, Any], outputs: list[str]) -> Any:
    with tf.Graph().as_default(), tf1.Session() as session:
        tf.import_graph_def(tf1.GraphDef.FromString(file.read_bytes()), name="")
        return session.run(outputs, {f"{name}:0": values for name, values in inputs.items()})


def run_saved(folder: Path, inputs: dict[str, Any], outputs: list[str]) -> Any:
    with tf.Graph().as_default(), tf1.Session() as session:
        signature = tf1.saved_model.load(session, ["serve"], str(folder)).signature_def["serving_default"]
    keys = {tensor.name: key for key, tensor in signature.outputs.items()}
    loaded = tf.saved_model.load(str(folder))
    results = loaded.signatures["serving_default"](**{key: tf.constant(values) for key, values in inputs.items()})
    return [results[keys[name]].numpy() for name in outputs]


def main(tftui: str) -> None:
    for model in MODELS:
        expected = json.loads((FIXTURES / model / "expected.json").read_text())
        for command, run in (("convert", run_graph), ("export", run_saved)):
            with tempfile.TemporaryDirectory() as scratch:
                written = Path(scratch, "written")
                subprocess.run([tftui, command, FIXTURES / model, "-o", written], check=True, capture_output=True)
                results = run(written, expected["inputs"], list(expected["outputs"]))
            for got, want in zip(results, expected["outputs"].values(), strict=True):
                np.testing.assert_allclose(got, np.reshape(want["values"], want["shape"]), atol=1e-5)
            print(f"{model}: {command} gives the same numbers")


if __name__ == "__main__":
    main(sys.argv[1])
