"""Drives the explorer through a pseudo-terminal, as a user over SSH would."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Sequence
from typing import NamedTuple

PATIENCE_SECONDS = 60


class Write(NamedTuple):
    seconds: float
    drawn: bytes

    def rows(self) -> set[int]:
        """The rows that the cursor was moved to, from 1."""
        return {int(row) for row in re.findall(rb"\x1b\[(\d+);\d+H", self.drawn)}


class Terminal:
    def __init__(self, command: Sequence[str], rows: int = 50, columns: int = 200) -> None:
        self.ours, self.theirs = pty.openpty()
        fcntl.ioctl(self.theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8", "SSH_TTY": "pty"}
        self.started = time.perf_counter()
        self.child = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=self.theirs, stdout=self.theirs, stderr=self.theirs, env=environment
        )
        while termios.tcgetattr(self.theirs)[3] & termios.ICANON:
            if self.child.poll() is not None:
                raise RuntimeError(f"{command} ended: {self.read(0)!r}")
            time.sleep(0.0002)

    def read(self, seconds: float) -> bytes:
        return os.read(self.ours, 1 << 16) if select.select([self.ours], [], [], seconds)[0] else b""

    def type(self, keys: str) -> None:
        os.write(self.ours, keys.encode())

    def seconds_until(self, marker: bytes) -> float:
        """From the launch until `marker` has been written."""
        seen = b""
        while marker not in seen:
            if not (more := self.read(PATIENCE_SECONDS)):
                raise TimeoutError(f"{marker!r} never came")
            seen += more
        return time.perf_counter() - self.started

    def respond(self, keys: str, quiet: float) -> list[Write]:
        """What the keys draw before `quiet` seconds of silence."""
        start, writes = time.perf_counter(), []
        self.type(keys)
        while drawn := self.read(quiet):
            writes.append(Write(time.perf_counter() - start, drawn))
        return writes

    def quit(self) -> None:
        self.type("\x03")
        while self.child.poll() is None:
            self.read(0.01)
        os.close(self.ours)
        os.close(self.theirs)
