"""Checks tftui's writers against real TensorFlow and the tools around it.

TensorFlow loads every kind of output and has to get the same numbers from frozen and original models. prune and
extract are compared with its own helpers, and TensorBoard has to serve the graph on 127.0.0.1.
Optimised and exported models have to give the source's numbers in TensorFlow, through the TFLite converter in LiteRT,
and through tf2onnx in ONNX Runtime. TensorFlow has to restore every resaved checkpoint.

Usage: python scripts/check_surgery.py target/release/tftui [graphs] [checkpoints] [shipping]
Needs tensorflow, tf-keras, tensorboard, ai-edge-litert, tf2onnx, onnxruntime and safetensors.
"""

import argparse
import copy
import json
import re
import subprocess
import sys
import tempfile
import time
import traceback
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import surgery_models
import surgery_shipping
import tensorflow as tf
from google.protobuf import text_format
from surgery_checkpoints import CheckpointChecks
from surgery_shipping import ShippingChecks
from tensorflow.core.framework.graph_pb2 import GraphDef

v1 = tf.compat.v1
VARIABLE_OPS = {"Variable", "VariableV2", "VarHandleOp"}
Feeds = dict[str, np.ndarray]


def read_graph(path: Path) -> GraphDef:
    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), GraphDef())
    if path.suffix == ".meta":
        return v1.MetaGraphDef.FromString(path.read_bytes()).graph_def
    return GraphDef.FromString(path.read_bytes())


def load(graph: GraphDef) -> None:
    """Imports a copy, since importing writes default attributes into the message."""
    tf.import_graph_def(copy.deepcopy(graph), name="")


def run_graph(graph: GraphDef, feeds: Feeds, fetches: list[str]) -> list[np.ndarray]:
    """Runs twice, since the first run may leave state behind."""
    with tf.Graph().as_default(), v1.Session() as session:
        load(graph)
        session.run(fetches, feeds)
        return session.run(fetches, feeds)


def run_checkpoint(meta: Path, feeds: Feeds, fetches: list[str]) -> list[np.ndarray]:
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(str(meta), clear_devices=True).restore(session, str(meta.with_suffix("")))
        session.run(v1.tables_initializer())
        return session.run(fetches, feeds)


def sample(tensor: dict[str, Any]) -> np.ndarray:
    shape = [3 if size < 0 else size for size in tensor["shape"]]
    values = surgery_models.RANDOM.random(shape)
    return (values * 7 if tensor["dtype"].startswith("int") else values).astype(tensor["dtype"])


def names(tensors: list[dict[str, Any]]) -> list[str]:
    return [tensor["name"] for tensor in tensors]


def require_same(got: list[np.ndarray], wanted: list[np.ndarray]) -> None:
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, strict=True)


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as response:
        return response.read().decode()


class Checks:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def tftui(self, *args: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.binary, *map(str, args), "--json"], capture_output=True, text=True)

    def write(self, *args: object, file: str = "out.pb") -> tuple[GraphDef, dict[str, Any]]:
        done = self.tftui(*args, "-o", self.folder / file, "--force")
        assert done.returncode == 0, done.stderr
        return read_graph(self.folder / file), json.loads(done.stdout)

    def freeze(self, *args: object) -> tuple[GraphDef, dict[str, Any]]:
        graph, report = self.write("freeze", *args, file="frozen.pb")
        nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
        assert not [node.name for node in nodes if node.op in VARIABLE_OPS or node.device], "variables or pins are left"
        assert self.write("freeze", *args, file="frozen.pbtxt")[0] == graph, "text and binary differ"
        return graph, report

    def check_rewrites_of_frozen(self, report: dict[str, Any], feeds: Feeds, wanted: list[np.ndarray]) -> None:
        frozen, outputs = self.folder / "frozen.pb", names(report["outputs"])
        require_same(run_graph(self.write("prune", frozen, "--protect", ",".join(outputs))[0], feeds, outputs), wanted)
        renamed, _ = self.write("extract", frozen, "--outputs", outputs[0], "--rename", f"{outputs[0]}=answer")
        needed = {name: value for name, value in feeds.items() if name[:-2] in {node.name for node in renamed.node}}
        require_same(run_graph(renamed, needed, ["answer:0"]), wanted[:1])

    def check_convert(self, model: Path, original: GraphDef) -> None:
        text = self.folder / "text.pbtxt"
        assert self.tftui("convert", model, "-o", text, "--force").returncode == 0
        assert self.write("convert", text)[0] == original, "the round trip lost something"
        # Python's parser would take most of the script's time on the largest.
        assert text.stat().st_size > 2**20 or read_graph(text) == original, "text lost something"

    def checkpoint(self, meta: Path) -> None:
        graph, report = self.freeze(meta, "--outputs", "y")
        feeds = {"x:0": sample(report["inputs"][0])}
        wanted = run_checkpoint(meta, feeds, ["y:0"])
        require_same(run_graph(graph, feeds, ["y:0"]), wanted)
        self.check_rewrites_of_frozen(report, feeds, wanted)

        original = read_graph(meta)
        self.check_convert(meta, original)
        bare = self.folder / "text.pbtxt"
        assert self.write("freeze", bare, "--checkpoint", meta.with_suffix(""), "--outputs", "y")[0].node == graph.node
        extracted, _ = self.write("extract", meta, "--outputs", "y")
        # TensorFlow leaves behind what fills a lookup table, unless it is named too.
        roots = ["y", *(node.name for node in original.node if node.op == "LookupTableImportV2")]
        assert extracted.node == v1.graph_util.extract_sub_graph(original, roots).node, "extract differs"
        pruned, _ = self.write("prune", meta, "--protect", "y")
        with tf.Graph().as_default():
            load(pruned)
        theirs = v1.graph_util.remove_training_nodes(original, ["y"])
        assert [node.name for node in pruned.node] == [node.name for node in theirs.node], "prune keeps other nodes"
        # TensorFlow drops an input that comes from a check, where tftui rewires it.
        if all(node.op != "CheckNumerics" for node in original.node):
            assert pruned.node == theirs.node, "prune differs"

    def cut(self, meta: Path) -> None:
        graph, report = self.freeze(meta, "--inputs", "add", "--outputs", "y")
        assert (report["inputs"][0]["shape"], report["frozen_variables"]) == ([-1, 4], 0), report
        middle, wanted = run_checkpoint(meta, {"x:0": sample(report["inputs"][0])}, ["add:0", "y:0"])
        require_same(run_graph(graph, {"add:0": middle}, ["y:0"]), [wanted])

    def saved_model(self, path: Path) -> None:
        graph, report = self.freeze(path)
        feeds = {tensor["name"]: sample(tensor) for tensor in report["inputs"]}
        loaded = tf.saved_model.load(str(path))
        signature = loaded.signatures.get("serving_default") or next(iter(loaded.signatures.values()))
        results = signature(**{tensor["key"]: tf.constant(feeds[tensor["name"]]) for tensor in report["inputs"]})
        wanted = [tensor.numpy() for tensor in tf.nest.flatten(results, expand_composites=True)]
        require_same(run_graph(graph, feeds, names(report["outputs"])), wanted)
        self.check_rewrites_of_frozen(report, feeds, wanted)

        # TensorFlow 2 runs an imported graph as a function, under other rules than a session.
        function = v1.wrap_function(lambda: load(graph), [])
        function = function.prune(list(feeds), names(report["outputs"]))
        require_same([tensor.numpy() for tensor in function(*map(tf.constant, feeds.values()))], wanted)
        saved = tf.__internal__.saved_model.parse_saved_model(str(path))
        self.check_convert(path, saved.meta_graphs[0].graph_def)

    def refusal(self, model: Path) -> None:
        target = self.folder / "refused.pb"
        done = self.tftui("freeze", model, "--outputs", "y", "-o", target)
        assert done.returncode == 2 and "writes to the variable" in done.stderr and not target.exists(), done.stderr

    def tensorboard(self, meta: Path) -> None:
        logdir, log = self.folder / "logs", self.folder / "tensorboard.log"
        done = self.tftui("tensorboard", meta, "--logdir", logdir)
        assert done.returncode == 0, done.stderr
        events = list(v1.train.summary_iterator(json.loads(done.stdout)["path"]))
        assert GraphDef.FromString(events[-1].graph_def) == read_graph(meta)
        command = [sys.executable, "-m", "tensorboard.main", f"--logdir={logdir}", "--host=127.0.0.1", "--port=0"]
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                for _ in range(240):
                    time.sleep(0.5)
                    assert server.poll() is None, log.read_text()
                    address = re.search(r"http://127\.0\.0\.1:\d+", log.read_text())
                    if address and json.loads(fetch(f"{address[0]}/data/plugins_listing"))["graphs"]["enabled"]:
                        served = text_format.Parse(fetch(f"{address[0]}/data/plugin/graphs/graph?run=."), GraphDef())
                        assert served == read_graph(meta), "TensorBoard serves another graph"
                        return
                raise AssertionError(f"TensorBoard never showed its graph page:\n{log.read_text()}")
            finally:
                server.terminate()


def passes(check: Callable[[Path], None], model: Path) -> bool:
    try:
        check(model)
    except Exception:
        print(f"FAIL {check.__name__} {model.stem}\n{traceback.format_exc()[-2000:]}", flush=True)
        return False
    print(f"ok   {check.__name__} {model.stem}", flush=True)
    return True


def graphs(binary: Path, scratch: Path) -> list[bool]:
    checks, folder = Checks(binary, scratch), scratch / "models"
    metas = list(surgery_models.checkpoints(folder))
    results = [passes(checks.checkpoint, meta) for meta in metas]
    results += [passes(checks.saved_model, path) for path in surgery_models.saved_models(folder)]
    results += [passes(checks.refusal, path) for path in surgery_models.unfreezable(folder)]
    return [*results, passes(checks.cut, metas[0]), passes(checks.tensorboard, metas[0])]


def checkpoints(binary: Path, scratch: Path) -> list[bool]:
    checks, metas = CheckpointChecks(binary, scratch), list(surgery_models.checkpoints(scratch / "models"))
    results = [passes(check, meta) for meta in metas for check in (checks.resaved, checks.arrays)]
    own_models = (checks.many_keys_of_v1, checks.averages, checks.keras_averages, checks.objects)
    return results + [passes(check, scratch / "models" / f"model-{at}") for at, check in enumerate(own_models)]


def shipping(binary: Path, scratch: Path) -> list[bool]:
    checks, sources = ShippingChecks(binary, scratch), list(surgery_shipping.sources(scratch / "models"))
    results = [passes(check, source) for source in sources for check in (checks.optimized, checks.exported)]
    return [*results, passes(checks.command_line_tools, sources[0])]


def main() -> int:
    parts = {part.__name__: part for part in (graphs, checkpoints, shipping)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("parts", nargs="*", help="default: all")
    options, results = parser.parse_args(), []
    if not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            results += parts[name](options.binary.resolve(), Path(scratch))
    print(f"{sum(results)} of {len(results)} checks passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
