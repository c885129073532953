"""Compares tftui's shapes and multiply-adds with those that record.py took from TensorFlow. Exits 1 if any is wrong.

compare.py target/release/tftui FOLDER...
"""

import collections
import gzip
import json
import subprocess
import sys
from pathlib import Path

Shape = list[int] | None


def covers(ours: Shape, theirs: Shape) -> bool:
    """Whether we know everything that they know."""
    if theirs is None or ours is None:
        return theirs is None
    return len(ours) == len(theirs) and all(b in (a, -1) for a, b in zip(ours, theirs, strict=True))


def contradicts(ours: Shape, theirs: Shape) -> bool:
    if theirs is None or ours is None:
        return False
    return len(ours) != len(theirs) or any(a != b and -1 not in (a, b) for a, b in zip(ours, theirs, strict=True))


def compare(binary: str, folder: Path) -> int:
    answers = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
    nodes = json.loads(subprocess.check_output([binary, "nodes", folder / "graph.pb.gz", "--json"]))
    counts: collections.Counter[str] = collections.Counter()
    wrong, missed = [], collections.defaultdict(list)
    for node in nodes:
        expected, counted = answers["multiply_adds"].get(node["name"]), node.get("multiply_adds")
        if expected and counted and not counted["uncounted"]:
            counts["multiply-adds compared"] += 1
            # TensorFlow counts one iteration of a loop.
            if counted["fixed"] % expected if "/while/" in node["name"] else counted["fixed"] != expected:
                wrong.append(f"{node['name']}: {counted} multiply-adds, not {expected}")
        for tensor in node["outputs"]:
            ours, (static, real) = tensor["shape"], answers["shapes"].get(tensor["name"], (None, None))
            described = f"{tensor['name']} ({node['op']}): {ours}, static {static}, at run time {real}"
            # TensorFlow's static shape is sometimes not the real one. Then either is accepted.
            references = [static, real] if contradicts(static, real) else []
            if all(contradicts(ours, x) for x in references) and (contradicts(ours, static) or contradicts(ours, real)):
                wrong.append(described)
            counts["tensors"] += 1
            if not covers(static, ours):
                counts["known better than statically"] += 1
                counts["of those, checked in a run"] += real is not None
            if static is not None and node["op"] not in ("Const", "Placeholder"):
                counts["inferred by TensorFlow"] += 1
                counts["of those, known as well"] += covers(ours, static)
                if not covers(ours, static):
                    missed[node["op"]].append(described)
    print(f"{folder}: {len({node['op'] for node in nodes})} ops, {len(wrong)} wrong, {dict(counts)}")
    for tensors in sorted(missed.values(), key=len, reverse=True):
        print(f"  {len(tensors)} less precise, such as {tensors[0]}")
    for line in wrong:
        print(f"  WRONG {line}")
    return len(wrong)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(1 if sum(compare(sys.argv[1], Path(folder)) for folder in sys.argv[2:]) else 0)
