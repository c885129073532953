"""Measures `tftui freeze --optimize` of ResNet50 beside TensorFlow, and prints a table for docs/performance.md.

Usage: python benches/optimizing.py target/release/tftui FOLDER

FOLDER comes from benches/make_networks.py. Needs Linux, GNU time and tensorflow. tftui's time includes verifying and
writing the result. The peer's is for loading and `convert_variables_to_constants_v2`, without its imports.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from compare import RUNS, SLOW_RUNS, Command, median, output, peak_mib, print_row, seconds, shown


def main() -> None:
    tftui, model = Path(sys.argv[1]).resolve(), Path(sys.argv[2]) / "resnet"
    peer: Command = [sys.executable, Path(__file__).parent / "optimizing_peer.py", model]
    with tempfile.TemporaryDirectory() as scratch:
        ours: Command = [tftui, "freeze", model, "--optimize", "-o", f"{scratch}/resnet.pb", "--force"]
        report = json.loads(output([*ours, "--json"]))
        if not report["verified"]:
            raise RuntimeError(f"the result was not verified: {report['warnings']}")
        memory, mine = peak_mib(seconds, ours), median(partial(seconds, ours), RUNS)
    theirs = median(lambda: float(output([*peer, "seconds"])), SLOW_RUNS)
    print_row("Job", "tftui", "Peer", "Ratio", "tftui's peak memory", "Nodes", "Nodes after Grappler", heading=True)
    figures = shown(mine), shown(theirs), f"{theirs / mine:.1f}x", f"{memory:.0f} MiB"
    print_row("`freeze --optimize`, ResNet50", *figures, str(report["nodes"]), str(int(output([*peer, "nodes"]))))


if __name__ == "__main__":
    main()
