"""Scores `tftui io` on the graphs that fixtures/make_training_graphs.py has written.

A graph is right in full when the likely outputs cover every result and hold nothing else, and the inputs and the
switches are exactly those of the answer.
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any


def faults(got: dict[str, Any], want: dict[str, Any]) -> list[str]:
    main = [end["name"] for end in got["outputs"] if end["main"]]
    fair = [name for head in want["heads"] for name in head]
    inputs = [end["name"] for end in got["inputs"] if end["main"] and "switch" not in end]
    switches = {end["name"]: end["switch"]["for_inference"] for end in got["inputs"] if "switch" in end}
    found = [f"misses {head}" for head in want["heads"] if not set(head) & set(main)]
    found += [f"offers {name}" for name in main if name not in fair + want["extras"]]
    found += [f"ranks {name} first" for name in main[:1] if name not in fair]
    found += [f"does not feed {name}" for name in want["inputs"] if name not in inputs]
    found += [f"feeds {name}" for name in inputs if want["inputs"] and name not in want["inputs"]]
    found += [f"does not set {name}" for name, value in want["switches"].items() if switches.get(name) != value]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tftui")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true", help="score the held-out styles, in place of the others")
    args = parser.parse_args()
    answers = json.loads((args.folder / "answers.json").read_text())
    chosen = {name: want for name, want in answers.items() if want.get("held_out", False) == args.held_out}
    right = 0
    for name, want in chosen.items():
        got = json.loads(subprocess.check_output([args.tftui, "io", args.folder / f"{name}.meta.gz", "--json"]))
        found = faults(got, want)
        right += not found
        if found:
            print(f"{name}: {'; '.join(found)}")
    print(f"{right} of {len(chosen)} are right in full")


if __name__ == "__main__":
    main()
