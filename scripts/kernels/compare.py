"""Compares tftui's kernels with the real runtimes. Making the cases needs tensorflow, and keras or LiteRT for theirs.

    compare.py                          Every family of cases
    compare.py elementwise --only Pow   Some cases of elementwise_cases.py
    compare.py elementwise --record     Also keep a sample in tests/fixtures/kernels, which `cargo test` replays

The runtime's answers are kept in target/kernels until the family's file changes, and so are the models that differ.
"""

import argparse
import base64
import gzip
import importlib
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from case import Case

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
KEPT = ROOT / "target/kernels"
RECORDED_FOR_EACH_OP = 3
MAX_RECORDED_LENGTH = 30_000


def save(cases: list[Case], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(cases, separators=(",", ":")).encode(), mtime=0))


def cases_of(family: str) -> list[Case]:
    kept = KEPT / f"{family}.json.gz"
    if not kept.exists() or kept.stat().st_mtime < (HERE / f"{family}_cases.py").stat().st_mtime:
        save(list(importlib.import_module(f"{family}_cases").cases()), kept)
    return json.loads(gzip.decompress(kept.read_bytes()))


def source(tensor: dict[str, Any], path: Path) -> str:
    if tensor["dtype"] == "string":
        return json.dumps(np.array(tensor["values"], dtype=object).reshape(tensor["shape"]).tolist())
    np.save(path, np.array(tensor["values"], dtype=tensor["dtype"]).reshape(tensor["shape"]))
    return str(path)


def largest(values: list[Any]) -> float:
    sizes = (largest(item) if isinstance(item, list) else abs(item) for item in values if not isinstance(item, str))
    return max([1e-3, *sizes])


def is_near(ours: Any, theirs: Any, slack: float) -> bool:
    if isinstance(ours, list) and isinstance(theirs, list):
        return all(is_near(a, b, slack) for a, b in zip(ours, theirs, strict=True))
    return ours == theirs or (
        all(type(item) in (int, float) for item in (ours, theirs)) and abs(ours - theirs) <= slack
    )


def difference(case: Case, tftui: Path) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, case["file"])
        model.write_bytes(base64.b64decode(case["model"]))
        command = [str(tftui), "run", str(model), "--json", "--outputs", ",".join(case["outputs"])]
        for index, (name, tensor) in enumerate(case["inputs"].items()):
            command += ["--input", f"{name}={source(tensor, Path(scratch, f'{index}.npy'))}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if done.returncode not in (0, 1):
        return done.stderr.strip()
    for ours, (name, theirs) in zip(json.loads(done.stdout)["outputs"], case["outputs"].items(), strict=True):
        if (ours["dtype"], ours["shape"]) != (theirs["dtype"], theirs["shape"]):
            return f"{name} is {ours['dtype']} {ours['shape']}, not {theirs['dtype']} {theirs['shape']}"
        is_float = "float" in theirs["dtype"] or "complex" in theirs["dtype"]
        slack = case["slack"] + (case["tolerance"] * largest(theirs["values"]) if is_float else 0)
        for index, (a, b) in enumerate(zip(ours["values"], theirs["values"], strict=True)):
            if not is_near(a, b, slack):
                return f"{name}[{index}] is {a!r}, not {b!r}"
    return None


def sample_of(cases: list[Case]) -> list[Case]:
    """For each op its first case, which is the most ordinary, and a few others."""
    by_op: dict[str, list[Case]] = {}
    for case in cases:
        if case.get("is_kept", len(json.dumps(case)) <= MAX_RECORDED_LENGTH):
            by_op.setdefault(case["name"].split()[0], []).append(case)
    chosen = []
    for name, (first, *others) in by_op.items():
        chosen += [first, *random.Random(name).sample(others, min(len(others), RECORDED_FOR_EACH_OP - 1))]
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--only", default="", help="the cases whose name contains this")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--tftui", type=Path, default=ROOT / "target/debug/tftui")
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    every_family = sorted(path.name.removesuffix("_cases.py") for path in HERE.glob("*_cases.py"))
    status = 0
    for family in args.families or every_family:
        everything = cases_of(family)
        cases = [case for case in everything if args.only in case["name"]]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            faults = list(pool.map(lambda case: difference(case, args.tftui), cases))
        for index, (case, fault) in enumerate(zip(cases, faults, strict=True)):
            if fault:
                kept = KEPT / f"{family}-{index}-{case['file']}"
                kept.write_bytes(base64.b64decode(case["model"]))
                print(f"{kept.name}: {case['name']}: {fault[:300]}")
                status = 1
        print(f"{family}: {faults.count(None)} of {len(cases)} cases agree")
        if args.record:
            save(sample_of(everything), ROOT / f"tests/fixtures/kernels/{family}.json.gz")
    return status


if __name__ == "__main__":
    sys.exit(main())
