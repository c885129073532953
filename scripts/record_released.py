"""Writes tests/fixtures/released.json: what a released tftui offers to scripts, for the tests to hold later ones to.

Usage: python scripts/record_released.py RELEASED_TFTUI

It records each command's flags as its help lists them, and for each command line below the exit status and the path
and type of every JSON field. In a path, `[]` is any element of a list, and `*` is any key that the model chooses.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PATHS = {
    "SAMPLE": "assets/sample",
    "SAVED": "tests/fixtures/checkpoints/keras2",
    "FROZEN": "tests/fixtures/differences/frozen.pb",
    "KERAS": "tests/fixtures/keras/branching3.keras.gz",
    "LITE": "tests/fixtures/quantized/blocks.tflite",
    "VALUES": "tests/fixtures/differences/before",
    "CHANGED": "tests/fixtures/differences/after",
    "FIRST": "tests/fixtures/differences/first",
    "ELU": "tests/fixtures/differences/elu",
    "TRACED": "tests/fixtures/traced/unsigned",
    "LOG": "tests/fixtures/events/v1",
}
LINES = [
    *(f"{command} {model} --json" for command in ("summary", "io", "nodes", "check") for model in PATHS),
    *(f"weights {model} --all --stats --json" for model in PATHS),
    *(f"snippet SAVED --for {target}" for target in ("python", "tf2onnx", "tflite", "serving", "c")),
    "SAMPLE",
    "summary SAVED --tags serve --partial --json",
    "summary no/such/model",
    "nodes SAMPLE --op Conv2D,MatMul --json",
    "nodes SAMPLE --op NoSuchOp",
    "io SAMPLE --input-shape image=2,16,16,1 --json",
    "node SAMPLE conv1/Conv2D --json",
    "node SAMPLE save/Const --json",
    "node SAMPLE no_such_node",
    "node KERAS tower --json",
    "find SAMPLE output --limit 3 --json",
    "find SAMPLE conv op:Conv2D --json",
    "find SAMPLE zzzzzz",
    "tensor SAMPLE conv1/kernel --key --slice 0,:2 --json",
    "tensor SAMPLE conv1/kernel -o OUT.npy",
    "check tests/fixtures/keras/with_lambda3.keras --json",
    "diff VALUES CHANGED --json",
    "diff FIRST ELU --json",
    "diff SAMPLE FROZEN --json",
    "diff SAMPLE SAMPLE --json",
    "show --dir SAVED --all",
    "show --dir SAVED --tag_set serve --signature_def serving_default --list_ops",
    "freeze SAMPLE --checkpoint assets/sample/shapes.ckpt-300 -o OUT.pb --json",
    "freeze FIRST --signature serving_default -o OUT.pb --force --json",
    "extract SAMPLE --inputs conv1/Conv2D --outputs conv2/Conv2D -o OUT.pb --json",
    "prune SAMPLE --protect conv1/Conv2D -o OUT.pb --json",
    "convert FROZEN -o OUT.pbtxt --json",
    "convert KERAS -o OUT.pb",
    "tensorboard SAMPLE --logdir OUT --json",
    "completions bash",
    "man",
]
# Objects whose keys are a model's own names.
KEYED = re.compile(r"\.(ops|attrs|default_attrs|signatures|signatures\.\*\.(inputs|outputs))$")
TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "object"}


def fields(value: Any, path: str) -> Iterator[str]:
    """A null promises only that the field is there."""
    yield f"{path} {TYPES.get(type(value), 'any')}"
    if isinstance(value, list):
        for item in value:
            yield from fields(item, path + ".[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from fields(item, f"{path}.{'*' if KEYED.search(path) else key}")


def main(binary: str) -> None:
    def run(words: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run([binary, *words], cwd=ROOT, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    listing = run(["--help"]).stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = ["", *(name for name in re.findall(r"^  (\w+)", listing, re.M) if name != "help")]
    flag = re.compile(r"^ {2,6}(?:(-\w), )?(--[\w-]+)", re.M)
    helps = {name: run([*name.split(), "--help"]).stdout for name in commands}
    flags = {name: [form for forms in flag.findall(text) for form in forms if form] for name, text in helps.items()}
    runs = []
    for line in LINES:
        words = [PATHS.get(word, word) for word in line.split()]
        with tempfile.TemporaryDirectory() as scratch:
            done = run([word.replace("OUT", f"{scratch}/out") for word in words])
        found = sorted(set(fields(json.loads(done.stdout), "$"))) if "--json" in words and done.stdout else []
        runs.append(json.dumps({"words": words, "status": done.returncode, "fields": found}))
    lines = ",\n".join(runs)
    (ROOT / "tests/fixtures/released.json").write_text(f'{{"flags": {json.dumps(flags)},\n"runs": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()))
