"""Runs tftui under caps on memory and time for check_limits.py, and judges how it ends."""

import os
import resource
import subprocess
import time
from pathlib import Path
from typing import IO

from limit_files import GIB

SECONDS = 120
# RLIMIT_DATA counts the heap and the stacks of threads, but not a file that is mapped for reading.
MEMORY = 1 * GIB
# It keeps a writer that misses its limit from filling the disk.
FILE_SIZE = 5 * GIB


class Trial:
    """The cases of one limit, in their own folder. A command is split at spaces, and its second word is the model."""

    def __init__(self, binary: Path, folder: Path, verbose: bool) -> None:
        self.binary, self.folder, self.verbose = binary, folder, verbose
        self.cases = 0
        self.faults: list[str] = []

    def write(self, name: str, content: str | bytes) -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def gives(
        self, command: str, *wanted: str, without: str = "", status: int = 0, memory: int = MEMORY, stdin: str = ""
    ) -> None:
        """The command prints each wanted text, on either stream, and does so `without` another."""
        self.judge(command, wanted, status, memory, stdin, without)

    def refuses(self, command: str, *wanted: str, file: str = "", memory: int = MEMORY, stdin: str = "") -> None:
        """The error has each wanted text, and names the `file` at fault, which by default is the model."""
        self.judge(command, (file or command.split()[1], *wanted), 2, memory, stdin)

    def judge(
        self, command: str, wanted: tuple[str, ...], status: int, memory: int, stdin: str, without: str = ""
    ) -> None:
        self.cases += 1
        words, before, start = command.split(), set(self.folder.rglob("*")), time.monotonic()
        try:
            with (self.folder / (stdin or os.devnull)).open("rb") as source:
                done = self.run(words, memory, source)
        except subprocess.TimeoutExpired:
            self.faults.append(f"tftui {command}\n    has not ended after {SECONDS} s")
            return
        said = done.stderr if status == 2 else done.stdout + done.stderr
        made = set(self.folder.rglob("*")) - before
        asked_for = {self.folder / words[words.index("-o") + 1]} if "-o" in words and status == 0 else set()
        faults = [f"does not say {text!r}" for text in wanted if text not in said]
        faults += [f"says {without!r}"] * (without != "" and without in said)
        faults += [f"exits with {done.returncode}, not {status}"] * (done.returncode != status)
        faults += ["panics"] * ("panicked" in done.stderr)
        faults += [f"leaves {path.name} behind" for path in made - asked_for]
        faults += [f"does not write {path.name}" for path in asked_for - made]
        for path in made - asked_for:
            # So that one fault does not fail the next case too.
            if path.is_file():
                path.unlink()
        output = (done.stderr + done.stdout).strip()[:500].replace("\n", "\n    | ")
        if faults:
            self.faults.append(f"tftui {command}\n    {'; '.join(faults)}\n    | {output}")
        elif self.verbose:
            print(f"  tftui {command} ({time.monotonic() - start:.1f} s)\n    | {output}")

    def run(self, words: list[str], memory: int, stdin: IO[bytes]) -> subprocess.CompletedProcess[str]:
        def cap() -> None:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
            resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_SIZE, FILE_SIZE))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        # With a fixed number of threads, their stacks take the same share of the cap on every machine.
        variables = os.environ | {"TMPDIR": str(self.folder), "RAYON_NUM_THREADS": "2"}
        return subprocess.run(
            [self.binary, *words],
            cwd=self.folder,
            env=variables,
            stdin=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS,
            preexec_fn=cap,
        )
