#!/usr/bin/env python3
"""Tries tftui's stated limits from both sides, under caps on memory and time. Needs Linux and only Python itself.

    scripts/check_limits.py target/release/tftui [--large] [--verbose] [--keep FOLDER] [LIMIT ...]

Within a limit the answer must be right. Past it, the exit status must be 2, and the error must name the cause and the
file, and for a run or a rewrite the part of the model at fault. No run may end in a signal, a panic or a timeout, or
leave a file behind. The caps only guard against hangs, and measure nothing.
"""

import argparse
import gzip
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import limit_files as files
import limit_graphs as graphs
from limit_files import GIB, MIB, TAR_END, field, node_def, tar_header, tar_member
from limit_trial import Trial

Limit = Callable[[Trial], None]
LIMITS: list[Limit] = []
LARGE: list[Limit] = []
MODEL = graphs.negation(3, 5).encode()
ITS_OUTPUT = '"name":"y:0","dtype":"float32","shape":[3,5]'


def limit(cases: Limit) -> Limit:
    LIMITS.append(cases)
    return cases


def large(cases: Limit) -> Limit:
    LARGE.append(cases)
    return cases


@limit
def message_size(trial: Trial) -> None:
    head = len(files.zeros_graph(GIB))
    for name, size in [("at.pb", 2 * GIB - 1), ("past.pb", 2 * GIB), ("far.pb", 16 * GIB)]:
        files.write_with_zeros(trial.folder / name, files.zeros_graph(size - head), size - head)
    trial.gives("nodes at.pb --json", f'"shape":[{2 * GIB - 1 - head}]')
    trial.refuses("nodes past.pb", "2 GiB")
    trial.refuses("nodes far.pb", "2 GiB")
    trial.refuses("extract at.pb --outputs w --rename w=a_longer_name -o out.pb", "2 GiB", "the result")


@large
def stream_size(trial: Trial) -> None:
    head = tar_member("model.pbtxt", MODEL)
    files.write_with_zeros(trial.folder / "at.tar", head, 4 * GIB - len(head))
    trial.gives("io - --json", ITS_OUTPUT, stdin="at.tar", memory=9 * GIB)
    trial.refuses("io -", "more than 4", file="-:", stdin="/dev/zero", memory=9 * GIB)


@limit
def text_nesting(trial: Trial) -> None:
    trial.gives(f"nodes {trial.write('100.pbtxt', graphs.nested_blocks(100))}", "NoOp")
    trial.gives("convert 100.pbtxt -o out.pbtxt")
    for depth in (101, 300_000):
        trial.refuses(f"nodes {trial.write(f'{depth}.pbtxt', graphs.nested_blocks(depth))}", "more than 100 deep")


@limit
def binary_nesting(trial: Trial) -> None:
    for depth in (100, 101, 100_000):
        heads = [b"", node_def("y", "NoOp"), *[field(1, b"_f"), b"", field(1, b"f")] * depth]
        trial.write(f"{depth}.pb", files.nested([1, 5, *[2, 10, 2] * depth][:depth], heads[:depth], b""))
    trial.gives("check 100.pb")
    trial.gives("convert 100.pb -o 100.pbtxt")
    for depth in (101, 100_000):
        trial.gives(f"check {depth}.pb", "limit of 100", status=1)
        trial.gives(f"node {depth}.pb y", "NoOp")
        trial.refuses(f"convert {depth}.pb -o out.pbtxt", "more than 100 deep", "messages")


@limit
def checkpoint_slices(trial: Trial) -> None:
    for count in (20_000, 20_001):
        index, data = files.sliced_checkpoint(count)
        trial.write(f"{count}.index", index)
        trial.write(f"{count}.data-00000-of-00001", data)
    trial.gives("tensor 20000.index w --slice 19998: --json", "[19998.0,19999.0]")
    trial.refuses("tensor 20001.index w", "slices", file="20001")


@limit
def gzip_layers(trial: Trial) -> None:
    content = MODEL
    for layers in range(1, 201):
        content = gzip.compress(content)
        trial.write(f"{layers}.pbtxt.gz", content)
    trial.gives("io 3.pbtxt.gz --json", ITS_OUTPUT)
    trial.refuses("io 4.pbtxt.gz", "more than 3 times")
    trial.refuses("io 200.pbtxt.gz", "more than 3 times")


@limit
def archive_nesting(trial: Trial) -> None:
    wrappers: dict[str, Callable[[str, bytes], bytes]] = {
        "tar": lambda name, content: tar_member(name, content) + TAR_END,
        "zip": lambda name, content: files.zipped({name: content}),
    }
    for kind, wrap in wrappers.items():
        name, content = "model.pbtxt", MODEL
        for depth in range(1, 101):
            content = wrap(name, content)
            name = trial.write(f"{depth}.{kind}", content)
        trial.gives(f"io 3.{kind} --json", ITS_OUTPUT)
        trial.refuses(f"io 4.{kind}", "3 other archives")
        trial.refuses(f"io 100.{kind}", "3 other archives")


@limit
def archive_members(trial: Trial) -> None:
    for count in (300_000, 400_000):
        trial.write(f"{count}.tar", tar_member("model.pbtxt", MODEL) + files.empty_tar_members(count) + TAR_END)
    trial.gives("io 300000.tar/model.pbtxt --json", ITS_OUTPUT)
    trial.refuses("io 400000.tar", "too many members")


@limit
def archive_links(trial: Trial) -> None:
    links = b"".join(tar_header(str(index + 1), link=str(index)) for index in range(17))
    trial.write("links.tar", tar_member("0", MODEL) + links + tar_header("loop", link="loop") + TAR_END)
    trial.gives("io links.tar/16 --json", ITS_OUTPUT)
    trial.refuses("io links.tar/17", "more than 16 links")
    trial.refuses("io links.tar/loop", "link")


@limit
def archive_paths(trial: Trial) -> None:
    for length in (4096, 4097):
        trial.write(f"{length}.zip", files.zipped({"notes.md": b"Notes", ".pbtxt".rjust(length, "a"): MODEL}))
    trial.gives("io 4096.zip --json", ITS_OUTPUT)
    trial.refuses("io 4097.zip", "no model")


# Zeros deflate a thousandfold, so 256 MiB and a hundred times the compressed size come to about 284 MiB.
WITHIN_EXPANSION, PAST_EXPANSION = 280, 290


@limit
def expansion(trial: Trial) -> None:
    for size in (WITHIN_EXPANSION, PAST_EXPANSION):
        head = files.zeros_graph(size * MIB)
        member, end = tar_header("model.pb", len(head) + size * MIB) + head, bytes(-len(head) % 512) + TAR_END
        for name in (
            trial.write(f"{size}.pb.gz", files.gzip_with_zeros(head, size)),
            trial.write(f"{size}.tar.gz", files.gzip_with_zeros(member, size, end)),
            trial.write(f"{size}.zip", files.zip_with_zeros("model.pb", head, size)),
            trial.write(f"{size}.h5", files.hdf5_with_zeros(size)),
        ):
            # An archive keeps 16 MiB on the heap, and the rest in a mapped file.
            memory = 128 * MIB if name.endswith((".tar.gz", ".zip")) else GIB
            command = f"tensor {name} {0 if name.endswith('.h5') else 'w'} --slice {size * MIB - 2}: --json"
            if size == WITHIN_EXPANSION:
                trial.gives(command, "[0,0]", memory=memory)
            else:
                trial.refuses(command, "expands", memory=memory)
    bomb = gzip.compress(files.zeros_graph(64 * GIB)) + files.gzip_with_zeros(b"", 64) * 1024
    trial.refuses(f"io {trial.write('64GiB.pb.gz.gz', gzip.compress(bomb, 1))}", "expands")


@large
def expansion_ceiling(trial: Trial) -> None:
    # With this much that cannot be compressed, a hundred times the file's size is over 4 GiB.
    members = tar_member("model.pbtxt", MODEL) + tar_member("noise", random.Random(0).randbytes(48 * MIB))
    for name, size in [("at.tar.gz", 4047), ("past.tar.gz", 4048)]:
        trial.write(name, files.gzip_with_zeros(members + tar_header("zeros", size * MIB), size, TAR_END))
    trial.gives("io at.tar.gz/model.pbtxt --json", ITS_OUTPUT)
    trial.refuses("io past.tar.gz", "expands", "4")


@limit
def sparse_expansion(trial: Trial) -> None:
    for size, stored in [(4 * MIB, 2), (8_000_000, 8000)]:
        trial.write("at.tflite", files.sparse_tflite(size, stored))
        trial.gives(f"tensor at.tflite w --slice {stored - 1}:{stored + 1} --json", "[7.0,0.0]")
        trial.refuses(f"tensor {trial.write('past.tflite', files.sparse_tflite(size + 1, stored))} w", "limit")
    trial.refuses(f"tensor {trial.write('far.tflite', files.sparse_tflite(2 * GIB - 1, 2))} w", "limit")
    trial.refuses("run far.tflite", "limit", "(w)")


@large
def sparse_ceiling(trial: Trial) -> None:
    stored = 1_100_000
    trial.write("at.tflite", files.sparse_tflite(GIB, stored))
    trial.gives(f"tensor at.tflite w --slice {stored - 1}:{stored + 1} --json", "[7.0,0.0]", memory=5 * GIB)
    trial.refuses(f"tensor {trial.write('past.tflite', files.sparse_tflite(GIB + 1, stored))} w", "limit")


LAYER = {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [None, 11], "dtype": "float32"}}
KERAS = json.dumps({"class_name": "Sequential", "config": {"name": "model", "layers": [LAYER]}})


@limit
def json_size(trial: Trial) -> None:
    tfjs = json.dumps({"format": "graph-model", "modelTopology": {"node": [{"name": "x", "op": "Placeholder"}]}})
    for text in (tfjs, KERAS):
        trial.gives(f"nodes {trial.write('at.json', text.ljust(32 * MIB))} --json", '"name":"x"')
        trial.refuses(f"nodes {trial.write('past.json', text.ljust(32 * MIB + 1))}", "limit of 32")
    trial.refuses(f"nodes {trial.write('deep.json', KERAS.replace('[null, 11]', '[' * 100_000))}", "recursion")


@limit
def keras_configuration(trial: Trial) -> None:
    for name, size in [("at.keras", 32 * MIB), ("past.keras", 32 * MIB + 1)]:
        members = {"config.json": KERAS.ljust(size).encode(), "model.weights.h5": files.hdf5_with_zeros(1)}
        trial.write(name, files.zipped(members))
    trial.gives("io at.keras --json", "[-1,11]")
    trial.refuses("io past.keras", "limit is 32")
    trial.gives("weights past.keras --partial --json", f"[{MIB}]")


@limit
def structure(trial: Trial) -> None:
    # At 64 bytes for a node or an edge, 32 MiB hold 524,288 of them.
    node, edge = field(1, node_def("x", "NoOp")), field(3, b"^x")
    trial.gives(f"summary {trial.write('at.pb.gz', gzip.compress(node * 524_000))}", "524,000")
    for name, content in [
        ("past.pb.gz", node * 525_000),
        ("far.pb.gz", node * 5_000_000),
        ("edges.pb.gz", node + field(1, node_def("y", "NoOp") + edge * 5_000_000)),
        ("text.pbtxt.gz", b'node { name: "x" op: "NoOp" }\n' * 525_000),
        ("lists.json", KERAS.replace("[null, 11]", "[" + "[]," * 300_000 + "[]]").encode()),
    ]:
        trial.refuses(f"summary {trial.write(name, gzip.compress(content))}", "structure", "32")
    trial.gives(f"summary {trial.write('unpacked.pb', node * 525_000)}", "525,000")


@large
def structure_ceiling(trial: Trial) -> None:
    # 2 GiB hold 33,554,432 nodes and edges.
    first, second, edge = node_def("x", "NoOp"), node_def("y", "NoOp"), field(3, b"^x")
    for name, count in [("at.pb", 33_554_000), ("past.pb", 33_555_000)]:
        trial.write(name, field(1, first) + field(1, second + edge * count))
    trial.gives("find at.pb y --json", '"name":"y"', memory=3 * GIB)
    trial.refuses("find past.pb y", "structure", "limit is 2", memory=3 * GIB)


@limit
def labels(trial: Trial) -> None:
    trial.write("model.pbtxt", graphs.placeholder("x", 1, 3) + graphs.node("y", "Softmax", "x", T=graphs.FLOAT))
    run, names = "run model.pbtxt --input x=[[0,9,0]] --top 1 --labels", "ant\nbee\ncat\n"
    trial.gives(f"{run} {trial.write('at.txt', names.ljust(8 * MIB))}", "bee")
    trial.refuses(f"{run} {trial.write('past.txt', names.ljust(8 * MIB + 1))}", "over 8", file="past.txt")
    label_map = 'item { id: 1 name: "bee" } item { id: 2000000000 name: "cat" }'
    trial.refuses(f"{run} {trial.write('map.pbtxt', label_map)}", "too high", file="map.pbtxt")


@limit
def repeats(trial: Trial) -> None:
    for name, count in [("at.pbtxt", 100_000_001), ("past.pbtxt", 100_000_002), ("far.pbtxt", 1 << 50)]:
        trial.write(name, graphs.constant("w", "DT_UINT8", [count], "int_val: 7"))
    trial.gives("tensor at.pbtxt w -o at.npy")
    for name in ("past.pbtxt", "far.pbtxt"):
        trial.refuses(f"tensor {name} w -o out.npy", "100,000,000")
        trial.refuses(f"tensor {name} w --json", "100,000,000")
        trial.refuses(f"weights {name} --all -o out.npz", "100,000,000", "w:")
        trial.gives(f"weights {name} --all --stats --json", '"mean":7.0')


@limit
def npy_axes_and_strings(trial: Trial) -> None:
    for rank in (64, 65):
        trial.write(f"{rank}.pbtxt", graphs.constant("w", "DT_FLOAT", [1] * rank, "float_val: 7"))
    trial.gives("tensor 64.pbtxt w -o 64.npy")
    trial.refuses("tensor 65.pbtxt w -o out.npy", "64 axes")
    trial.write("wide.pbtxt", graphs.constant("w", "DT_STRING", [16_385], f'string_val: ["{"a" * MIB}", ""]'))
    trial.refuses("tensor wide.pbtxt w -o out.npy", "string")


@limit
def inferred_shapes(trial: Trial) -> None:
    def infers(name: str, graph: str, sizes: list[int] | None) -> None:
        shape = json.dumps(sizes, separators=(",", ":"))
        trial.gives(f"node {trial.write(name, graph)} y --json", f'"name":"y:0","dtype":"float32","shape":{shape}')

    infers("rank32.pbtxt", graphs.negation(*[1] * 32), [1] * 32)
    infers("rank33.pbtxt", graphs.negation(*[1] * 33), None)
    infers("rank100000.pbtxt", graphs.negation(*[1] * 100_000), None)
    for count in (64, 65):
        sizes = graphs.integers("sizes", *range(1, count + 1)) + graphs.integers("last", 63) + graphs.placeholder("x")
        sizes += graphs.node("size", "Gather", "sizes", "last", Tparams=graphs.INT, Tindices=graphs.INT)
        fill = graphs.node("y", "Fill", "size", "x", T=graphs.FLOAT)
        infers(f"elements{count}.pbtxt", sizes + fill, [64 if count == 64 else -1])
    infers("calls40.pbtxt", graphs.calls(40), [2])
    infers("calls41.pbtxt", graphs.calls(41), None)
    infers("calls10000.pbtxt", graphs.calls(10_000), None)
    infers("recursion.pbtxt", graphs.calls(2, recursive=True), None)
    # One more round than there are variables shows that nothing changes any more.
    infers("rounds8.pbtxt", graphs.shifting_loop(7), [-1])
    infers("rounds9.pbtxt", graphs.shifting_loop(8), None)
    infers("rounds10000.pbtxt", graphs.shifting_loop(9999), None)


@limit
def shape_conflicts(trial: Trial) -> None:
    # The function's few nodes count too.
    trial.gives(f"check {trial.write('at.pbtxt', graphs.conflict_behind_a_call(49_990))}", "sizes 2 and 3")
    trial.gives(f"check {trial.write('past.pbtxt', graphs.conflict_behind_a_call(50_001))}", without="sizes")


@limit
def described_inputs(trial: Trial) -> None:
    trial.write("65.pbtxt", graphs.scaled_images(65))
    trial.gives("io 65.pbtxt", "x064:0", "arithmetic in scaled63", without="scaled64")


@limit
def first_values(trial: Trial) -> None:
    for count in (16, 17):
        trial.write(f"{count}.pbtxt", graphs.integers("w", *range(count)))
        trial.gives(f"node {count}.pbtxt w --json", f'"first_values":[{",".join(map(str, range(16)))}]')


@limit
def long_chain(trial: Trial) -> None:
    trial.gives(f"summary {trial.write('at.pbtxt', graphs.chain(50_000))}", "y:0  float32 [3, 5]")
    trial.gives(f"summary {trial.write('past.pbtxt', graphs.chain(50_001))}", "y:0  float32 ?")
    trial.gives("summary past.pbtxt --input-shape x=3,5", "y:0  float32 [3, 5]")
    trial.gives("run past.pbtxt --input x=ones --json", '"values":[1.0,1.0,')
    trial.gives("layers past.pbtxt")
    trial.gives("freeze past.pbtxt --optimize -o out.pb")


@limit
def call_depth(trial: Trial) -> None:
    for depth in (64, 65, 100, 101, 10_000):
        trial.write(f"{depth}.pbtxt", graphs.calls(depth))
    trial.write("recursion.pbtxt", graphs.calls(2, recursive=True))
    trial.gives("run 64.pbtxt --input x=[1,2] --json", "[2.0,4.0]")
    for name, cause in [("65.pbtxt", "deep"), ("10000.pbtxt", "deep"), ("recursion.pbtxt", "calls itself")]:
        trial.refuses(f"run {name}", cause, "PartitionedCall")
        trial.gives(f"layers {name}")
    # Freezing leaves the deeper calls as calls.
    for depth in (100, 101):
        trial.gives(f"freeze {depth}.pbtxt -o {depth}.pb", "100 calls")
        trial.gives(f"run {depth}.pb --input x=[1,2] --json", "[2.0,4.0]")
    trial.gives("freeze 10000.pbtxt -o 10000.pb", "9,900 functions")
    trial.gives("freeze recursion.pbtxt -o recursion.pb", "2 functions")


@limit
def inlining(trial: Trial) -> None:
    trial.gives(f"freeze {trial.write('7.pbtxt', graphs.calls(7, twice=True))} -o 7.pb")
    trial.gives("run 7.pb --input x=[0,1] --json", "[0.0,1.8446744")
    trial.write("30.pbtxt", graphs.calls(30, twice=True))
    trial.refuses("freeze 30.pbtxt -o out.pb", "far more nodes", "the calls to f")
    trial.refuses("layers 30.pbtxt", "far more nodes")
    trial.refuses("run 30.pbtxt", "expand", "calls")
    trial.gives("summary 30.pbtxt")
    trial.gives("check 30.pbtxt")


@limit
def pruning(trial: Trial) -> None:
    trial.gives(f"prune {trial.write('700.pbtxt', graphs.guarded_check(700))} -o 700.pb")
    trial.gives("run 700.pb --input x=[1,-2] --json", "[700.0,1400.0]")
    trial.refuses(f"prune {trial.write('5000.pbtxt', graphs.guarded_check(5000))} -o out.pb", "far more edges", "check")


@limit
def table_depth(trial: Trial) -> None:
    for depth in (2, 16, 17):
        trial.write(f"{depth}.pbtxt", graphs.tables(depth))
    for command in ("extract 2", "freeze 2", "extract 16", "freeze 16"):
        result = f"{command.replace(' ', '')}.pb"
        trial.gives(f"{command}.pbtxt --outputs y -o {result}")
        trial.gives(f"run {result} --outputs y --json", '"values":[1]')
    for command in ("extract", "freeze"):
        trial.refuses(f"{command} 17.pbtxt --outputs y -o out.pb", "more than 16 deep", "lookup tables")


@limit
def run_memory(trial: Trial) -> None:
    trial.write("64MiB.pbtxt", graphs.largest_of_fill(16, MIB))
    trial.gives("run 64MiB.pbtxt --max-memory 65 --json", "7.0", memory=160 * MIB)
    trial.refuses("run 64MiB.pbtxt --max-memory 63", "--max-memory", "fill")
    trial.refuses(f"run {trial.write('4GiB.pbtxt', graphs.largest_of_fill(1025, MIB))}", "limit is 4", "fill")
    trial.refuses(f"run {trial.write('overflow.pbtxt', graphs.largest_of_fill(*[GIB] * 4))}", "too large", "fill")
    trial.refuses(f"run {trial.write('input.pbtxt', graphs.negation(1025, MIB))}", "limit is 4", "x:0")


@large
def default_run_memory(trial: Trial) -> None:
    trial.gives(f"run {trial.write('at.pbtxt', graphs.largest_of_fill(1023, MIB))} --json", "7.0", memory=5 * GIB)


@limit
def run_axes(trial: Trial) -> None:
    trial.gives(f"run {trial.write('254.pbtxt', graphs.largest_of_fill(*[1] * 254))} --json", "7.0")
    trial.refuses(f"run {trial.write('255.pbtxt', graphs.largest_of_fill(*[1] * 255))}", "255 axes", "fill")


@limit
def loop_turns(trial: Trial) -> None:
    trial.gives(f"run {trial.write('at.pbtxt', graphs.loops(1_000_000))} --json", "1000000")
    trial.refuses(f"run {trial.write('past.pbtxt', graphs.loops(1_000_001))}", "1,000,000 turns", "loops")
    trial.gives(f"run {trial.write('77.pbtxt', graphs.loops(77))} --max-iterations 77 --json", "77")
    trial.refuses("run 77.pbtxt --max-iterations 76", "76 turns", "--max-iterations", "loops")


@limit
def loop_depth(trial: Trial) -> None:
    trial.gives(f"run {trial.write('32.pbtxt', graphs.loops(77, 32))} --json", "77")
    for depth in (33, 2000):
        trial.refuses(f"run {trial.write(f'{depth}.pbtxt', graphs.loops(77, depth))}", "32 deep", "loop33")
    trial.gives("layers 2000.pbtxt")


@limit
def image_size(trial: Trial) -> None:
    run = f"run {trial.write('model.pbtxt', graphs.negation(1, 2, 2, 3))} --json --input"
    trial.gives(f"{run} {trial.write('at.png', files.black_png(8192, 8192))}", "[1,2,2,3]", memory=2 * GIB)
    trial.refuses(f"{run} {trial.write('past.png', files.black_png(8192, 8193))}", "512", file="past.png")
    trial.refuses(f"{run} {trial.write('far.png', files.black_png(30_000, 30_000))}", "512", file="far.png")
    trial.write("small.png", files.black_png(2, 2))
    trial.write("huge.pbtxt", graphs.negation(1, 7000, 7000, 3))
    trial.refuses("run huge.pbtxt --input small.png", "too large", file="small.png")


@limit
def input_nesting(trial: Trial) -> None:
    run, deep = f"run {trial.write('model.pbtxt', MODEL)}", "[" * 50_000 + "]" * 50_000
    trial.refuses(f"{run} --input {trial.write('deep.json', deep)}", file="deep.json")
    trial.refuses(f"{run} --input_exprs x={deep}", file="input x")


@limit
def verification(trial: Trial) -> None:
    trial.gives(f"freeze {trial.write('at.pbtxt', graphs.largest_of_fill(31, MIB))} --optimize -o at.pb", "Verified")
    trial.write("past.pbtxt", graphs.largest_of_fill(33, MIB))
    trial.gives("freeze past.pbtxt --optimize -o past.pb", "not verified", "128 MiB")
    trial.gives("freeze past.pbtxt --optimize --verify -o verified.pb", "Verified")


@large
def verification_time(trial: Trial) -> None:
    trial.write("endless.pbtxt", graphs.slow_loop())
    trial.gives("freeze endless.pbtxt --optimize --outputs y -o out.pb", "not verified", "8 seconds")


@limit
def folding(trial: Trial) -> None:
    for name, count, nodes in [("at", 4 * MIB - 1, "1 node"), ("past", 4 * MIB + 1, "3 nodes")]:
        graph = graphs.constant("w", "DT_FLOAT", [count], "float_val: 7") + graphs.integer("axis", 0)
        trial.write(f"{name}.pbtxt", graph + graphs.node("y", "Max", "w", "axis", T=graphs.FLOAT))
        trial.gives(f"freeze {name}.pbtxt --optimize --outputs y -o {name}.pb", nodes)
        trial.gives(f"run {name}.pb --outputs y --json", '"values":[7.0]')


@limit
def folding_in_all(trial: Trial) -> None:
    trial.write("model.pb", files.negated_weights(5, 12 * MIB))
    trial.gives("freeze model.pb --optimize --outputs y0,y1,y2,y3,y4 -o out.pb")
    trial.gives("summary out.pb --json", '"Neg":1}')
    for index in range(5):
        trial.gives(f"run out.pb --outputs y{index} --json", f'"min":{-index - 1}.0,"max":{-index - 1}.0')


@limit
def nan_in_summary(trial: Trial) -> None:
    trial.gives(f"summary {trial.write('at.pbtxt', graphs.product(32 * 256, 'float_val: [1, nan, 2]'))}", "NaN")
    trial.write("past.pbtxt", graphs.product(32 * 256 + 1, "float_val: [1, nan, 2]"))
    trial.gives("summary past.pbtxt")
    trial.gives("check past.pbtxt", "NaN", status=1)


@limit
def archive_folders(trial: Trial) -> None:
    for depth in (6, 40):
        members = {"notes.md": b"Notes", "folder/" * depth + "model.pbtxt": MODEL}
        trial.write(f"{depth}.zip", files.zipped(members))
    trial.gives("io 6.zip --json", ITS_OUTPUT)
    trial.refuses("io 40.zip", "no model")
    trial.gives(f"io 40.zip/{'folder/' * 40}model.pbtxt --json", ITS_OUTPUT)


@limit
def small_machine(trial: Trial) -> None:
    """Each of these is within tftui's limits, but not within the cap."""
    size, memory = WITHIN_EXPANSION, 256 * MIB
    trial.refuses("io -", "memory", file="-:", stdin="/dev/zero", memory=memory)
    trial.write("model.pb.gz", files.gzip_with_zeros(files.zeros_graph(size * MIB), size))
    trial.refuses("io model.pb.gz", "memory", memory=memory)
    trial.refuses(f"tensor {trial.write('model.h5', files.hdf5_with_zeros(size))} 0", "memory", memory=memory)
    trial.write("sparse.tflite", files.sparse_tflite(100_000_000, 100_000))
    trial.refuses("tensor sparse.tflite w", "memory", memory=memory)
    trial.write("fill.pbtxt", graphs.largest_of_fill(512, MIB))
    trial.refuses("run fill.pbtxt", "memory", "fill", memory=memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    names = [cases.__name__ for cases in LIMITS + LARGE]
    parser.add_argument("limits", nargs="*", metavar="LIMIT", help=f"try only these: {', '.join(names)}")
    parser.add_argument(
        "--large", action="store_true", help="also try the limits that take 4 GiB or many seconds to reach"
    )
    parser.add_argument("--verbose", action="store_true", help="print each command with the start of its answer")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the files in this folder, and leave them")
    options = parser.parse_intermixed_args()
    if unknown := set(options.limits) - set(names):
        parser.error(f"no limit is called {', '.join(sorted(unknown))}")
    chosen = [cases for cases in LIMITS + LARGE if cases.__name__ in options.limits]
    trials = []
    for cases in chosen or LIMITS + LARGE * options.large:
        with tempfile.TemporaryDirectory(prefix=f"{cases.__name__}-") as temporary:
            folder = options.keep.resolve() / cases.__name__ if options.keep else Path(temporary)
            folder.mkdir(parents=True, exist_ok=not options.keep)
            trial, start = Trial(options.binary.resolve(), folder, options.verbose), time.monotonic()
            cases(trial)
        passed, seconds = trial.cases - len(trial.faults), time.monotonic() - start
        print(f"{cases.__name__:24}{passed:3} of {trial.cases:2}{seconds:6.1f} s", *trial.faults, sep="\n  FAULT ")
        trials.append(trial)
    faults = sum(len(trial.faults) for trial in trials)
    print(f"{sum(trial.cases for trial in trials)} cases, {faults} faults")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
