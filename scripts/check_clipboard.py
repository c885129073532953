#!/usr/bin/env python3
"""Shows that a copied name reaches the user's clipboard by each route, with the real programs in between.

    scripts/check_clipboard.py [BINARY]

It starts an OpenSSH server on 127.0.0.1 with throw-away keys, and plays the user's terminal: it reads what the ssh
client prints and looks for the request to set the clipboard. The desktop route runs under Xvfb.

Needs Debian's openssh-server, openssh-client, tmux, screen, xvfb and xclip. As root, sshd also needs /run/sshd.
"""

import base64
import fcntl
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
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SSHD = "/usr/sbin/sshd"
PATIENCE = 20
# Long enough to need several of the pieces that GNU screen passes on.
NAME = "/".join(f"block_{index}" for index in range(100)) + "/scores"
GRAPH = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }} }}
node {{ name: "{NAME}" op: "Softmax" input: "x" attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
"""


def copy_and_quit(command: list[str], environment: dict[str, str]) -> bytes:
    """Runs `command` in a terminal, types a search, `y` and `q` in one go, and returns all that was printed."""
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
    printed, keys, deadline = b"", b"/scores\ryq", time.monotonic() + PATIENCE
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


def clipboard_requests(printed: bytes) -> set[str]:
    """Only those that name the selection `c`, since mosh and some terminals ignore the others."""
    requests = re.findall(rb"\x1b\]52;c;([A-Za-z0-9+/=]+)(?:\x07|\x1b\\)", printed)
    return {base64.b64decode(text).decode() for text in requests}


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


def over_ssh(explore: list[str], folder: Path) -> Iterator[tuple[str, set[str]]]:
    tmux = ["tmux", "-S", f"{folder}/tmux", "-f", "/dev/null", "new-session", *explore]
    screen = ["env", f"SCREENDIR={folder}/screen", "screen", "-c", "/dev/null", *explore]
    routes = [
        ("SSH", explore, "xterm-256color"),
        ("SSH, tmux", tmux, "xterm-256color"),
        ("SSH, tmux, TERM=screen-256color", tmux, "screen-256color"),
        ("SSH, GNU screen", screen, "xterm-256color"),
    ]
    with ssh_server(folder) as ssh:
        for title, command, term in routes:
            yield title, clipboard_requests(copy_and_quit([*ssh, shlex.join(command)], {"TERM": term}))


def on_desktop(explore: list[str]) -> Iterator[tuple[str, set[str]]]:
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True)
    try:
        assert server.stdout
        if not (number := server.stdout.readline().strip()):
            sys.exit("Xvfb did not start")
        display = {"DISPLAY": f":{number}"}
        copy_and_quit(explore, display)
        time.sleep(1)
        paste = ["xclip", "-o", "-selection", "clipboard"]
        pasted = subprocess.run(paste, env=os.environ | display, capture_output=True, text=True, timeout=PATIENCE)
        yield "X11 desktop, after quitting", {pasted.stdout}
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/release/tftui").resolve()
    needed = [str(binary), SSHD, "ssh", "ssh-keygen", "tmux", "screen", "Xvfb", "xclip"]
    if missing := [program for program in needed if not shutil.which(program)]:
        sys.exit(f"not found: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model.pbtxt"
        model.write_text(GRAPH)
        explore = [str(binary), str(model)]
        results = [*over_ssh(explore, Path(scratch)), *on_desktop(explore)]
    for title, arrived in results:
        print(f"{title:34}{'arrived' if arrived == {NAME + ':0'} else f'FAILED: got {sorted(arrived)}'}")
    sys.exit(any(arrived != {NAME + ":0"} for _, arrived in results))


if __name__ == "__main__":
    main()
