"""Measures tftui beside TensorFlow, and prints the tables of docs/performance.md.

Usage: python benches/compare.py target/release/tftui FOLDER [peers] [archives] [explorer] [layers] [scaling]

FOLDER comes from benches/make_workloads.py. Needs Linux and GNU time, and tensorflow for `peers`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from terminal import Terminal, Write

RUNS, SLOW_RUNS = 5, 3
# For each graph, a query that matches and one that has a slip.
SEARCHES = [
    ("nodes-100k", "matmul", "sofmtax"),
    ("nodes-1m", "matmul", "sofmtax"),
    ("chain-1m", "n4321", "lal/n4321"),
    ("fan-100k", "n0", "lal/n4321"),
]
# Below the search bar and above the footer, in a terminal of 50 rows.
RESULT_ROWS = range(10, 45)
Command = Sequence[str | Path]


def median(measure: Callable[[], float], runs: int) -> float:
    return statistics.median(measure() for _ in range(runs))


def seconds(command: Command) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{command}: {done.stderr}")
    return time.perf_counter() - start


def output(command: Command) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout


def peak_mib(run: Callable[[list[str]], object], command: Command) -> float:
    """Through GNU time: a child of Python would inherit Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        run(["/usr/bin/time", "--quiet", "-f", "%M", "-o", report.name, *map(str, command)])
        return int(report.read()) / 1024


def shown(duration: float) -> str:
    return f"{duration:.2f} s" if duration >= 1 else f"{duration * 1000:.{int(duration < 0.1)}f} ms"


def print_row(*cells: str, heading: bool = False) -> None:
    print("\n" * heading + "| " + " | ".join(cells) + " |" + ("\n|" + "---|" * len(cells)) * heading, flush=True)


def copy_name(command: Command) -> float:
    terminal = Terminal([str(word) for word in command])
    terminal.type("/output\ry")
    elapsed = terminal.seconds_until(b"\x1b]52;")
    terminal.quit()
    return elapsed


def peers(tftui: Path, folder: Path) -> None:
    def report(job: str, run: Callable[[Command], float], command: Command, peer: Callable[[], float]) -> None:
        memory = peak_mib(run, command)  # which also brings the files into the page cache
        # In turns, so that a slow spell of the machine falls on both.
        pairs = [(run(command), peer()) for _ in range(RUNS)]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratios = theirs / ours, min(theirs / ours for ours, theirs in pairs)
        print_row(job, shown(ours), shown(theirs), *(f"{ratio:.1f}x" for ratio in ratios), f"{memory:.0f} MiB")

    def beside(job: str, recipe: str, verb: str, file: str, *rest: str) -> None:
        script: Command = [sys.executable, Path(__file__).parent / "peers.py", recipe, folder / file]
        report(job, seconds, [tftui, verb, folder / file, *rest], lambda: float(output(script)))

    print_row("Job", "tftui", "Peer", "Ratio", "Least ratio", "tftui's peak memory", heading=True)
    show: Command = [Path(sys.executable).parent / "saved_model_cli", "show", "--dir", folder / "mobilenet"]
    show = [*show, "--tag_set", "serve", "--signature_def", "serving_default"]
    report("Launch to name on the clipboard", copy_name, [tftui, folder / "mobilenet"], lambda: seconds(show))
    beside("`summary`, 1 GB frozen graph", "parse", "summary", "frozen-1gb.pb")
    beside("`find`, 1M nodes", "find", "find", "nodes-1m.pb", "MatMul")
    beside("`io`, 1M nodes", "find", "io", "nodes-1m.pb")
    beside("`summary`, 100k nodes as text", "parse_text", "summary", "nodes-100k.pbtxt")
    beside("`weights --stats`, 1 GB checkpoint", "statistics", "weights", "checkpoint/weights-1gb", "--stats")


def archives(tftui: Path, folder: Path) -> None:
    print_row("Job", "tftui", "`gzip -dc`", "tftui's time over gzip's", heading=True)
    for name in ("resnet50.tar.gz", "frozen-1gb.tar.gz"):
        ours: Command = [tftui, "summary", folder / name]
        theirs: Command = ["gzip", "-dc", folder / name]
        seconds(ours)  # which brings the file into the page cache
        times = [median(partial(seconds, command), SLOW_RUNS) for command in (ours, theirs)]
        print_row(f"`summary`, `{name}`", *map(shown, times), f"{times[0] / times[1]:.2f}")


def first_results(writes: list[Write]) -> float:
    """The letter itself is drawn at once, which does not count: only the rows of results do."""
    return next((write.seconds for write in writes if write.rows() & set(RESULT_ROWS)), writes[-1].seconds)


def explorer(tftui: Path, folder: Path) -> None:
    print_row("Graph", "A key", "First results", "All results", "A slip", heading=True)
    for file, query, slip in SEARCHES:
        terminal = Terminal([str(tftui), str(folder / f"{file}.pb")])
        terminal.respond("", quiet=5)
        keys = [terminal.respond(key, quiet=0.3) for key in "jjjjGlljjjGkkkg"]
        terminal.respond("/", quiet=0.5)
        letters = [terminal.respond(letter, quiet=0.6) for letter in query + "\x7f" + query[-1]]
        keys += [terminal.respond(key, quiet=0.3) for key in "\r\tjjGg\tjk"]
        # All at once, since the last letter alone may leave the results as they were, and draw only itself.
        terminal.respond("/", quiet=1)
        mistyped = terminal.respond(slip, quiet=2)[-1].seconds
        terminal.quit()
        columns = (
            [writes[0].seconds for writes in keys if writes],  # a key that changes nothing draws nothing
            [first_results(writes) for writes in letters],
            [writes[-1].seconds for writes in letters],
        )
        cells = (f"{shown(statistics.median(times))} ({shown(max(times))})" for times in columns)
        print_row(f"`{file}.pb`", *cells, shown(mistyped))


def show_layers(command: Command, keys: str) -> float:
    terminal = Terminal([str(word) for word in command])
    terminal.type(keys)
    elapsed = terminal.seconds_until("○".encode())
    terminal.quit()
    return elapsed


def layers(tftui: Path, folder: Path) -> None:
    """From the launch until the row of the input is drawn. A frozen graph opens on its nodes, and needs a key."""
    print_row("Model", "Launch to layers on screen", heading=True)
    opening_on_layers = ["resnet50", "resnet50.keras", "resnet50.tflite"]
    for file in [*opening_on_layers, "nodes-100k.pb", "nodes-1m.pb", "chain-1m.pb"]:
        keys = "" if file in opening_on_layers else "L"
        print_row(f"`{file}`", shown(median(partial(show_layers, [tftui, folder / file], keys), RUNS)))


def scaling(tftui: Path, folder: Path) -> None:
    small, large = folder / "nodes-100k.pb", folder / "nodes-1m.pb"
    name = json.loads(output([tftui, "io", small, "--json"]))["outputs"][0]["name"]
    print_row("Command", "100k nodes", "1M nodes", "Ratio", heading=True)
    with tempfile.TemporaryDirectory() as scratch:
        write = ["-o", f"{scratch}/out.pb", "--force"]
        commands = [["summary"], ["nodes", "--json"], ["node", name], ["find", "MatMul"], ["io"], ["weights"]]
        commands += [["check"], ["diff", "{}"], ["snippet", "--for", "python"], ["convert", *write]]
        commands += [["prune", *write], ["extract", "--outputs", name, *write]]
        for verb, *rest in commands:
            runs: list[Command] = [
                [tftui, verb, file, *(word.format(file) for word in rest)] for file in (small, large)
            ]
            times = [median(partial(seconds, run), SLOW_RUNS) for run in runs]
            print_row(f"`{verb}`", *map(shown, times), f"{times[1] / times[0]:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (peers, archives, explorer, layers, scaling)}
    for name in sys.argv[3:] or parts:
        parts[name](Path(sys.argv[1]).resolve(), Path(sys.argv[2]))


if __name__ == "__main__":
    main()
