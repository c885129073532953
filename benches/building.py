"""Times a clean `cargo install` of some commits, and prints a table of docs/performance.md.

Usage: python benches/building.py COMMIT...

The dependencies are downloaded first, so the network does not count.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import print_row, seconds, shown


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def install(commit: str, scratch: Path) -> None:
    source = scratch / "source"
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parent.parent, source], check=True)
    subprocess.run(["git", "switch", "--quiet", "--detach", commit], cwd=source, check=True)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=source, check=True)
    before = processor_seconds()
    wall = seconds(["cargo", "install", "--locked", "--path", source, "--root", scratch])
    megabytes = (scratch / "bin/tftui").stat().st_size / 1e6
    print_row(commit, shown(wall), shown(processor_seconds() - before), f"{megabytes:.1f} MB")


def main() -> None:
    print_row("Commit", "Wall time", "Processor time", "Binary", heading=True)
    for commit in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            install(commit, Path(scratch))


if __name__ == "__main__":
    main()
