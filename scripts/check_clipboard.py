#!/usr/bin/env python3
"""Shows that copied names reach the user's clipboard by each route, with the real programs in between.

    scripts/check_clipboard.py [BINARY]

It starts an OpenSSH server on 127.0.0.1 with throw-away keys, and plays the user's terminal: it reads what the ssh
client prints and looks for the request to set the clipboard. The desktop route runs under Xvfb. Each route carries a
list of names that a mistyped query finds in the sample model, and then one very long name.

Needs Debian's openssh-server, openssh-client, tmux, screen, xvfb and xclip. As root, sshd also needs /run/sshd.
"""

import base64
import fcntl
import json
import os
import pty
import re
import select
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "assets" / "sample"
SSHD = "/usr/sbin/sshd"
PATIENCE = 20
# Long enough to need several of the pieces that GNU screen passes on.
NAME = "/".join(f"block_{index}" for index in range(100)) + "/scores"
GRAPH = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
node {{ name: "{NAME}" op: "Softmax" input: "x" attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
"""
MARK_ALL, ENTER = b"\x14", b"\r"


class Errand(NamedTuple):
    title: str
    explore: list[str]
    keys: bytes
    wanted: list[str]

    def has_arrived(self, requests: list[str]) -> bool:
        """Whatever was sent must be the whole text. The order of a list is the search's, so any will do."""
        return bool(requests) and all(sorted(text.split(",")) == sorted(self.wanted) for text in requests)


def errands(binary: Path, folder: Path) -> list[Errand]:
    nodes = json.loads(subprocess.run([binary, "nodes", SAMPLE, "--json"], capture_output=True, check=True).stdout)
    slots = [f"{node['name']}:0" for node in nodes if "Momentum" in node["name"] and node["op"] == "VariableV2"]
    # Only past this length does a multiplexer need the request in pieces.
    assert len(",".join(slots)) > 174
    model = folder / "model.pbtxt"
    model.write_text(GRAPH)
    return [
        Errand("list", [str(binary), str(SAMPLE)], b"/momnetum op:variable" + MARK_ALL + ENTER + b"aq", slots),
        Errand("long name", [str(binary), str(model)], b"/scores" + ENTER + b"yq", [f"{NAME}:0"]),
    ]


def copy_and_quit(command: list[str], keys: bytes, environment: dict[str, str]) -> bytes:
    """Runs `command` in a terminal, types the keys in one go, and returns all that was printed."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    child = subprocess.Popen(
        command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm-256color"} | environment,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    printed, deadline = b"", time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if select.select([ours], [], [], 0.05)[0]:
            printed += os.read(ours, 1 << 16)
        elif child.poll() is not None:
            break
        if keys and b"Overview" in printed:
            os.write(ours, keys)
            keys = b""
    child.kill()
    os.close(ours)
    os.close(theirs)
    if child.wait() != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{printed[-2000:]!r}")
    return printed


def clipboard_requests(printed: bytes, selection: bytes) -> list[str]:
    requests = re.findall(rb"\x1b\]52;" + selection + rb";([A-Za-z0-9+/=]+)(?:\x07|\x1b\\)", printed)
    return [base64.b64decode(text).decode() for text in requests]


@contextmanager
def ssh_server(folder: Path) -> Iterator[list[str]]:
    """Gives the command that logs in."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    settings = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {folder}/host",
        f"AuthorizedKeysFile {folder}/user.pub",
        "AuthenticationMethods publickey",
        "DisableForwarding yes",
        "PidFile none",
        # The keys lie under the shared temporary folder, which the server would otherwise distrust.
        "StrictModes no",
    ]
    (folder / "sshd_config").write_text("\n".join(settings) + "\n")
    server = subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE, text=True)
    try:
        assert server.stderr
        if "listening" not in (greeting := server.stderr.readline()):
            sys.exit(f"sshd did not start: {greeting}")
        options = [
            f"UserKnownHostsFile={folder}/known_hosts",
            "IdentitiesOnly=yes",
            "IdentityAgent=none",
            "BatchMode=yes",
        ]
        yield [
            "ssh",
            "-t",
            "-F",
            "none",
            "-i",
            f"{folder}/user",
            "-p",
            str(port),
            *(f"-o{o}" for o in options),
            "127.0.0.1",
        ]
    finally:
        server.terminate()
        server.wait()


def tmux(folder: Path, settings: str = "", *flags: str) -> list[str]:
    """What to put before a command to run it in a tmux server of its own."""
    home = Path(tempfile.mkdtemp(dir=folder))
    (home / "conf").write_text(settings)
    return ["tmux", "-S", f"{home}/socket", "-f", f"{home}/conf", *flags, "new-session"]


def over_ssh(errand: Errand, ssh: list[str], folder: Path) -> Iterator[tuple[str, list[str]]]:
    screen = ["env", f"SCREENDIR={folder}/screen", "screen", "-c", "/dev/null"]
    # On the user's side, tmux drops every program's request unless it is told otherwise.
    own = "set -g set-clipboard on\nset -g default-terminal {}\n"
    xterm, screen_term = "xterm-256color", "screen-256color"
    routes: list[tuple[str, list[str], list[str], str]] = [
        ("SSH", [], [], xterm),
        ("SSH, tmux", [], tmux(folder), xterm),
        ("SSH, tmux, TERM=screen-256color", [], tmux(folder), screen_term),
        ("SSH, GNU screen", [], screen, xterm),
        ("tmux as screen-256color, SSH", tmux(folder, own.format(screen_term)), [], xterm),
        ("tmux as tmux-256color, SSH", tmux(folder, own.format("tmux-256color")), [], xterm),
        ("tmux, SSH, tmux", tmux(folder, own.format(screen_term)), tmux(folder), xterm),
        ("GNU screen, SSH", screen, [], xterm),
    ]
    for title, near, far, term in routes:
        printed = copy_and_quit([*near, *ssh, shlex.join([*far, *errand.explore])], errand.keys, {"TERM": term})
        # mosh and some terminals want the selection `c`, but a tmux on the user's side passes on none.
        yield title, clipboard_requests(printed, b"c?" if near[:1] == ["tmux"] else b"c")


def in_control_mode(errand: Errand, folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Under `tmux -CC` the terminal reads tmux's protocol, so the text must go to tmux's buffer and nowhere else."""
    *control, new_session = tmux(folder, "", "-CC")
    plain, buffer = control[:-1], Path(tempfile.mkdtemp(dir=folder)) / "buffer"
    script = f"{shlex.join(errand.explore)}; {shlex.join([*plain, 'save-buffer', str(buffer)])}"
    keys = f"send-keys -H {errand.keys.hex(' ')}\r".encode()
    printed = copy_and_quit([*control, new_session, script], keys, {"SSH_TTY": "pty"})
    stray = ["a request in the control stream"] if b"\x1b]52" in printed else []
    yield "tmux -CC, its paste buffer", [buffer.read_text(), *stray] if buffer.exists() else stray


def on_desktop(errand: Errand) -> Iterator[tuple[str, list[str]]]:
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True)
    try:
        assert server.stdout
        if not (number := server.stdout.readline().strip()):
            sys.exit("Xvfb did not start")
        display = {"DISPLAY": f":{number}"}
        copy_and_quit(errand.explore, errand.keys, display)
        time.sleep(1)
        paste = ["xclip", "-o", "-selection", "clipboard"]
        pasted = subprocess.run(paste, env=os.environ | display, capture_output=True, text=True, timeout=PATIENCE)
        yield "X11 desktop, after quitting", [pasted.stdout]
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/release/tftui").resolve()
    needed = [str(binary), SSHD, "ssh", "ssh-keygen", "tmux", "screen", "Xvfb", "xclip"]
    if missing := [program for program in needed if not shutil.which(program)]:
        sys.exit(f"not found: {', '.join(missing)}")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch, ssh_server(folder := Path(scratch)) as ssh:
        for errand in errands(binary, folder):
            for title, requests in chain(
                over_ssh(errand, ssh, folder), in_control_mode(errand, folder), on_desktop(errand)
            ):
                arrived = errand.has_arrived(requests)
                print(f"{errand.title:11}{title:34}{'arrived' if arrived else f'FAILED: got {requests}'}", flush=True)
                failures += not arrived
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
