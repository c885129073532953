"""Compares the verdict of `tftui check` with TensorFlow's on mutated graphs, and imports what the writers make.

Usage: python scripts/compare_check.py TFTUI [GRAPH.pb ...] [--mutants N] [--rewrites N] [--seed N] [--keep DIR]
(needs tensorflow)

It builds a few graphs of its own, and takes any binary GraphDefs that are named besides. Each mutant differs from one
of them in one place. TensorFlow's verdict is that of `import_graph_def`, and for a mutated function that of importing
its body as `tf.saved_model.load` does. The exit status is 1 if check reports an error where TensorFlow has none,
misses a refusal that is not about inferred shapes, or a writer makes a graph that either of them refuses.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.framework import types_pb2
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.python.framework import function_def_to_graph

v1 = tf.compat.v1

# Errors that TensorFlow meets only when the graph runs, so that its import has no verdict on them.
FOUND_BY_RUNNING = {"missing_function", "empty_table", "damaged_value", "not_finite"}
FROM_SHAPE_INFERENCE = re.compile(r"with input shapes|_output_shapes attribute inconsistent|[Ss]hapes? must be")
OPS = ["Relu", "AddV2", "NoOp", "Identity", "Const", "Assign", "ReadVariableOp", "Switch", "Merge", "AddN", "TopK", ""]
NAMES = ["a b", "_a", "a>", "a>b", "a:0", "-a", ".a", "a//b", "a/", "", "é", "a\\b", "^a", "a.b-c_d"]
DEVICES = ["/gpu:0", "/job:ps/task:1", "cpu", "/device:CPU:*", "/gpu:x", "foo", "/job:a/b:1", "/device:GPU", "/task:a"]
VALUES = [
    AttrValue(),
    AttrValue(i=0),
    AttrValue(i=-1),
    AttrValue(i=3),
    AttrValue(f=0.5),
    AttrValue(b=True),
    AttrValue(s=b"other"),
    AttrValue(placeholder="T"),
    AttrValue(list={}),
    AttrValue(list={"i": [1]}),
    AttrValue(list={"type": [types_pb2.DT_INT32]}),
    AttrValue(shape={"dim": [{"size": -2}]}),
    AttrValue(shape={"unknown_rank": True}),
]
DTYPES = [0, 1, 2, 3, 7, 9, 10, 20, 77, 101]


def training_graph(resource: bool) -> GraphDef:
    with tf.Graph().as_default() as graph, v1.variable_scope("net", use_resource=resource):
        image = v1.placeholder(tf.float32, [None, 8, 8, 1], name="image")
        training = v1.placeholder_with_default(False, [], name="training")
        kernel = v1.get_variable("kernel", [3, 3, 1, 2], initializer=v1.constant_initializer(0.1))
        hidden = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(image, kernel, 1, "SAME")), 2, 2, "VALID")
        left, right = tf.split(tf.reshape(tf.debugging.check_numerics(hidden, "hidden"), [-1, 32]), 2, axis=1)
        joined = tf.cond(training, lambda: left * 2, lambda: tf.add_n([left, right]))
        bias = v1.get_variable("bias", [16], initializer=v1.constant_initializer(0.5))
        _, logits = tf.while_loop(lambda step, _: step < 3, lambda step, x: (step + 1, x + bias), [0, joined])
        tf.math.top_k(tf.identity(logits, name="logits"), 2)
        v1.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_mean(tf.square(joined)))
        v1.train.Saver()
    return graph.as_graph_def(add_shapes=resource)


def lookup_graph() -> GraphDef:
    with tf.Graph().as_default() as graph:
        words = v1.placeholder(tf.string, [None], name="words")
        pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.constant([0, 1], tf.int64))
        rows = v1.get_variable("rows", [2, 3], initializer=v1.constant_initializer(1.0))
        tf.identity(tf.gather(rows, tf.lookup.StaticHashTable(pairs, 0).lookup(words)), name="vectors")
        v1.tables_initializer()
    return graph.as_graph_def()


def function_graph() -> GraphDef:
    @tf.function(autograph=False)
    def block(x: tf.Tensor) -> tf.Tensor:
        return tf.concat(tf.unstack(tf.nn.relu(x @ tf.ones([4, 4])), 2), 0)

    @tf.function(autograph=False)
    def network(x: tf.Tensor) -> tf.Tensor:
        chosen = tf.cond(tf.reduce_sum(x) > 0, lambda: block(x), lambda: -block(x))
        return tf.while_loop(lambda step, _: step < 2, lambda step, y: (step + 1, tf.tanh(y)), [0, chosen])[1]

    outer = tf.function(lambda x: network(x) + block(x), autograph=False)
    return outer.get_concrete_function(tf.TensorSpec([2, 4])).graph.as_graph_def()


def own_graphs() -> list[GraphDef]:
    with_functions = [function_graph(), training_graph(resource=True)]
    v1.disable_control_flow_v2()
    return [*with_functions, training_graph(resource=True), training_graph(resource=False), lookup_graph()]


@dataclass
class Site:
    """The place of a mutation. A mutation returns False if it does not apply there."""

    graph: GraphDef
    function: FunctionDef | None
    nodes: list[NodeDef]
    node: NodeDef
    chance: random.Random

    def any_tensor(self) -> str:
        if self.function:
            return self.chance.choice([name for node in self.nodes for name in node.input] or ["nothing"])
        return self.chance.choice(self.nodes).name + self.chance.choice(["", "", "", ":0", ":1", ":7"])

    def any_attribute(self) -> str | None:
        names = sorted(name for name in self.node.attr if not name.startswith("_"))
        return self.chance.choice(names) if names else None


def rename(site: Site) -> bool:
    old, site.node.name = site.node.name, site.chance.choice(NAMES)
    for node in site.nodes:
        node.input[:] = [
            re.sub(rf"^(\^?){re.escape(old)}(?=:|$)", lambda at: at[1] + site.node.name, name) for name in node.input
        ]
    return site.function is None


def repeat_name(site: Site) -> bool:
    site.node.name = site.chance.choice(site.nodes).name
    return site.function is None


def change_op(site: Site) -> bool:
    site.node.op = site.chance.choice(OPS)
    return True


def drop_input(site: Site) -> bool:
    return bool(site.node.input and site.node.input.pop(site.chance.randrange(len(site.node.input))))


def add_input(site: Site) -> bool:
    name = site.chance.choice([site.any_tensor(), "^" + site.chance.choice(site.nodes).name])
    site.node.input.insert(site.chance.randint(0, len(site.node.input)), name)
    return True


def shuffle_inputs(site: Site) -> bool:
    site.node.input[:] = site.chance.sample(list(site.node.input), len(site.node.input))
    return len(site.node.input) > 1


def rewire(site: Site) -> bool:
    if site.node.input:
        site.node.input[site.chance.randrange(len(site.node.input))] = site.any_tensor()
    return bool(site.node.input)


def respell_input(site: Site) -> bool:
    if site.node.input:
        site.node.input[-1] += site.chance.choice([":0", ":00", ":", ":-1", " "])
    return bool(site.node.input) and site.function is None


def drop_attribute(site: Site) -> bool:
    if name := site.any_attribute():
        del site.node.attr[name]
    return bool(name)


def add_attribute(site: Site) -> bool:
    site.node.attr[site.chance.choice(["extra", "_extra"])].CopyFrom(site.chance.choice(VALUES))
    return site.function is None


def change_attribute(site: Site) -> bool:
    if name := site.any_attribute():
        site.node.attr[name].CopyFrom(site.chance.choice(VALUES))
    return bool(name)


def change_dtype(site: Site) -> bool:
    typed = sorted(name for name, value in site.node.attr.items() if value.HasField("type"))
    if typed:
        site.node.attr[site.chance.choice(typed)].type = site.chance.choice(DTYPES)
    return bool(typed)


def nest_attribute(site: Site) -> bool:
    value = site.node.attr["_nested"]
    for _ in range(site.chance.randint(30, 35)):
        value.func.name = "NoOp"
        value = value.func.attr["inner"]
    value.i = 1
    return True


def change_device(site: Site) -> bool:
    site.node.device = site.chance.choice(DEVICES)
    return site.function is None


def colocate(site: Site) -> bool:
    name = site.chance.choice([site.chance.choice(site.nodes).name, "nothing"])
    site.node.attr["_class"].list.s[:] = [f"loc:@{name}".encode()]
    return site.function is None


def change_output_shapes(site: Site) -> bool:
    unknown = [{"unknown_rank": True}] * site.chance.randrange(3)
    site.node.attr["_output_shapes"].CopyFrom(AttrValue(list={"shape": unknown}))
    return site.function is None


def change_versions(site: Site) -> bool:
    field, number = site.chance.choice([("min_consumer", 12), ("min_consumer", 99999), ("producer", -1)])
    setattr(site.graph.versions, field, number)
    return site.function is None


def change_library(site: Site) -> bool:
    if site.graph.library.function:
        copy = site.graph.library.function.add()
        copy.CopyFrom(site.graph.library.function[0])
        copy.signature.name = site.chance.choice([copy.signature.name, "Relu", "unused"])
        if site.chance.random() < 0.5:
            copy.signature.input_arg.add(name="added", type=types_pb2.DT_FLOAT)
    return bool(site.graph.library.function) and site.function is None


MUTATIONS: list[Callable[[Site], bool]] = [
    *(rename, repeat_name, change_op, drop_input, add_input, shuffle_inputs, rewire, respell_input, drop_attribute),
    *(add_attribute, change_attribute, change_dtype, nest_attribute, change_device, colocate, change_output_shapes),
    *(change_versions, change_library),
]


def mutant(graphs: list[GraphDef], mutation: Callable[[Site], bool], chance: random.Random) -> Site:
    while True:
        graph = GraphDef()
        graph.CopyFrom(chance.choice(graphs))
        bodies = [function for function in graph.library.function if function.node_def]
        function = chance.choice(bodies) if bodies and chance.random() < 0.5 else None
        nodes = list(function.node_def if function else graph.node)
        site = Site(graph, function, nodes, chance.choice(nodes), chance)
        if mutation(site):
            return site


def refusal(encoded: bytes, function: FunctionDef | None = None) -> str | None:
    """Why TensorFlow does not import the graph, if it does not."""
    try:
        with tf.Graph().as_default():
            tf.import_graph_def(GraphDef.FromString(encoded), name="")
            if function:
                function_def_to_graph.function_def_to_graph(function)
    except (DecodeError, tf.errors.OpError, ValueError, TypeError, KeyError, RuntimeError, AssertionError) as error:
        return f"{type(error).__name__}: {error}"
    return None


def objections(tftui: str, path: Path) -> list[dict[str, str]]:
    """The errors of check, and its warning of an op that TensorFlow lacks, which a library may supply."""
    done = subprocess.run([tftui, "check", path, "--json"], capture_output=True, text=True)
    if done.returncode not in (0, 1, 2):
        sys.exit(f"check crashed on {path}: {done.stderr}")
    findings = json.loads(done.stdout or "null") or []
    if done.returncode == 2:
        return [{"kind": "unreadable", "message": done.stderr}]
    return [each for each in findings if each["severity"] == "error" or each["kind"] == "unknown_op"]


def is_found_by_running(finding: dict[str, str]) -> bool:
    """The import lets an unbound placeholder pass unless it needs the value, and then no kernel can be made."""
    return finding["kind"] in FOUND_BY_RUNNING or finding["message"].endswith("is of type placeholder")


def compare_mutants(options: argparse.Namespace, graphs: list[GraphDef], scratch: Path) -> Counter[str]:
    chance, tally = random.Random(options.seed), Counter[str]()
    for number in range(options.mutants):
        mutation = MUTATIONS[number % len(MUTATIONS)]
        site, path = mutant(graphs, mutation, chance), scratch / "mutant.pb"
        path.write_bytes(site.graph.SerializeToString())
        theirs, ours = refusal(path.read_bytes(), site.function), objections(options.tftui, path)
        at_import = [each["message"] for each in ours if not is_found_by_running(each)]
        if theirs is None:
            outcome = "FALSE ERROR" if at_import else "both accept"
        elif ours:
            outcome = "both refuse"
        else:
            outcome = "refused only by shape inference" if FROM_SHAPE_INFERENCE.search(theirs) else "MISSED"
        tally[outcome] += 1
        if outcome.isupper():
            where = f"{site.node.name} ({site.node.op}){' in a function' if site.function else ''}"
            print(f"{outcome} {number}: {mutation.__name__} at {where}: {(theirs or at_import[0])[:300]!r}")
            if options.keep:
                (options.keep / f"mutant-{number}.pb").write_bytes(path.read_bytes())
    return tally


def any_request(graph: GraphDef, chance: random.Random) -> list[str]:
    command = chance.choice(["extract", "freeze", "prune"])
    output = chance.choice(graph.node).name
    tensors = [name for node in graph.node for name in node.input if not name.startswith("^")]
    words = [command, "--protect" if command == "prune" else "--outputs", output]
    if command == "freeze":
        words.append("--initial-values")
    if command != "prune" and tensors and chance.random() < 0.7:
        words += ["--inputs", ",".join(chance.choices(tensors, k=3))]
    if chance.random() < 0.2:
        words.append(f"--rename={output}={chance.choice(NAMES)}")
    return words


def compare_rewrites(options: argparse.Namespace, graphs: list[GraphDef], scratch: Path) -> Counter[str]:
    chance, tally = random.Random(options.seed), Counter[str]()
    source, result = scratch / "source.pb", scratch / "result.pb"
    for number in range(options.rewrites):
        graph = chance.choice(graphs)
        source.write_bytes(graph.SerializeToString())
        words = any_request(graph, chance)
        done = subprocess.run([options.tftui, *words, source, "-o", result, "--force"], capture_output=True)
        if done.returncode != 0:
            tally["rewrites refused" if done.returncode == 2 else "CRASHED"] += 1
            continue
        known = {each["kind"] for each in objections(options.tftui, source)}
        brought = [each["message"] for each in objections(options.tftui, result) if each["kind"] not in known]
        fault = refusal(result.read_bytes()) or next(iter(brought), None)
        tally["BROKEN RESULT" if fault else "results that import"] += 1
        if fault:
            print(f"BROKEN RESULT {number}: {' '.join(words)}: {fault[:300]!r}")
            if options.keep:
                (options.keep / f"source-{number}.pb").write_bytes(source.read_bytes())
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tftui")
    parser.add_argument("graphs", nargs="*", type=Path)
    parser.add_argument("--mutants", type=int, default=1800)
    parser.add_argument("--rewrites", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the graphs on which the two disagree")
    options = parser.parse_args()
    named = [path.read_bytes() for path in options.graphs]
    graphs = own_graphs() + [GraphDef.FromString(encoded) for encoded in named if refusal(encoded) is None]
    with tempfile.TemporaryDirectory() as scratch:
        tally = compare_mutants(options, graphs, Path(scratch)) + compare_rewrites(options, graphs, Path(scratch))
    print(f"{len(graphs)} graphs, TensorFlow {tf.__version__}")
    for outcome, count in sorted(tally.items()):
        print(f"{count:6}  {outcome}")
    sys.exit(any(outcome.isupper() for outcome in tally))


if __name__ == "__main__":
    main()
