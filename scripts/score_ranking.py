"""Scores `tftui io` on the graphs that fixtures/make_training_graphs.py has written.

Usage: python scripts/score_ranking.py TFTUI FOLDER
"""

import json
import subprocess
import sys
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
    tftui, folder = sys.argv[1], Path(sys.argv[2])
    answers, right = json.loads((folder / "answers.json").read_text()), 0
    for name, want in answers.items():
        found = faults(json.loads(subprocess.check_output([tftui, "io", folder / f"{name}.meta.gz", "--json"])), want)
        right += not found
        if found:
            print(f"{name}: {'; '.join(found)}")
    print(f"{right} of {len(answers)} are right in full")


if __name__ == "__main__":
    main()
