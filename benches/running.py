"""Measures `tftui run` beside TensorFlow and LiteRT, and prints a table for docs/performance.md.

Usage: python benches/running.py target/release/tftui FOLDER

FOLDER comes from benches/make_networks.py. Needs Linux, GNU time, tensorflow and LiteRT. The peers' times for computing
are those of a warm process. tftui's is that of the first and only run of a new one.
"""

import json
import sys
from functools import partial
from pathlib import Path

from compare import SLOW_RUNS, Command, median, output, peak_mib, print_row, seconds, shown

RUNS, WARM_RUNS = 9, 30
NETWORKS = [
    ("ResNet50, against TensorFlow", "resnet"),
    ("MobileNetV2, against TensorFlow", "mobilenet"),
    ("MobileNetV2 float, against LiteRT", "mobilenet.tflite"),
    ("MobileNetV2 int8, against LiteRT", "mobilenet-int8.tflite"),
]


def computing(command: Command) -> float:
    return json.loads(output([*command, "--json"]))["seconds"]


def main() -> None:
    tftui, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])

    def ours(file: str, *flags: str) -> Command:
        return [tftui, "run", folder / file, "--input", folder / "image.npy", *flags]

    def peer(file: str, runs: int) -> Command:
        script = Path(__file__).parent / "running_peers.py"
        return [sys.executable, script, folder / file, folder / "image.npy", str(runs)]

    print_row("Job", "tftui", "Peer", "Ratio", "tftui's peak memory", heading=True)
    memory = peak_mib(seconds, ours("mobilenet"))
    mine = median(partial(seconds, ours("mobilenet")), RUNS)
    theirs = median(partial(seconds, peer("mobilenet", 0)), SLOW_RUNS)
    print_row("Launch to answer, MobileNetV2", shown(mine), shown(theirs), f"{theirs / mine:.0f}x", f"{memory:.0f} MiB")
    for job, file in NETWORKS:
        memory = peak_mib(seconds, ours(file))
        mine, theirs = median(partial(computing, ours(file)), RUNS), float(output(peer(file, WARM_RUNS)))
        print_row(f"Computing {job}", shown(mine), shown(theirs), f"{theirs / mine:.2f}x", f"{memory:.0f} MiB")
    traced = ours("resnet", "--trace")
    duration, memory = median(partial(seconds, traced), RUNS), peak_mib(seconds, traced)
    print_row("Launch to answer, ResNet50 with `--trace`", shown(duration), "", "", f"{memory:.0f} MiB")


if __name__ == "__main__":
    main()
