#!/usr/bin/env python3
"""Runs tftui in a pseudo-terminal, presses keys, and saves the screen as a PNG. Needs pillow, pyte and DejaVu.

    scripts/screenshot.py -o screen.png --size 80x24 --keys '/ conv Enter Tab' -- target/debug/tftui model.pb

The README's picture is of the ResNet50 that benches/make_workloads.py writes:

    scripts/screenshot.py --size 150x50 --keys '/ conv2_block1_2_conv Enter Left Left' -- tftui workloads/resnet50
"""

import argparse
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pyte
from PIL import Image, ImageColor, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parent.parent
FONT_SIZE = 20
MARGIN = 14

KEYS = {
    "Enter": "\r",
    "Esc": "\x1b",
    "Tab": "\t",
    "Space": " ",
    "Backspace": "\x7f",
    "Up": "\x1b[A",
    "Down": "\x1b[B",
    "Right": "\x1b[C",
    "Left": "\x1b[D",
    "Home": "\x1b[H",
    "End": "\x1b[F",
    "PgUp": "\x1b[5~",
    "PgDn": "\x1b[6~",
}

# The background, the text, and then the colours that pyte.graphics.FG_BG_256 starts with.
DARK = ["1b1e24", "d5d9e0", "1b1e24", "f07178", "98c379", "e5c07b", "61afef", "c678dd", "56c2cf", "d5d9e0"]
LIGHT = ["ffffff", "24292f", "24292f", "cf222e", "1a7f37", "9a6700", "0969da", "8250df", "1b7c83", "d0d7de"]


def as_pyte_reads_it(output: bytes) -> bytes:
    """pyte knows nothing of faint text, so italics, which tftui never uses, stand in for it."""
    return re.sub(rb"\x1b\[(2|22)m", lambda match: b"\x1b[3m" if match[1] == b"2" else b"\x1b[22;23m", output)


def read_until_quiet(terminal: int, first_wait: float, quiet: float) -> bytes:
    output = b""
    while select.select([terminal], [], [], quiet if output else first_wait)[0]:
        try:
            output += os.read(terminal, 1 << 16)
        except OSError:
            sys.exit(f"the program ended early:\n{output.decode(errors='replace')}")
    return output


def capture(command: list[str], columns: int, rows: int, keys: list[str], quiet: float) -> pyte.Screen:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    child = subprocess.Popen(
        command,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    try:
        output = read_until_quiet(ours, 30, quiet)
        for key in keys:
            control = re.fullmatch("Ctrl-([A-Z])", key)
            os.write(ours, (chr(ord(control[1]) - 64) if control else KEYS.get(key, key)).encode())
            output += read_until_quiet(ours, 0.1, 0.1)
        output += read_until_quiet(ours, quiet, quiet)
    finally:
        child.kill()
        child.wait()
    screen = pyte.Screen(columns, rows)
    pyte.ByteStream(screen).feed(as_pyte_reads_it(output))
    return screen


def colour(name: str, default: str, theme: list[str]) -> tuple[int, ...]:
    basic = pyte.graphics.FG_BG_256[:16]
    code = default if name == "default" else theme[2 + basic.index(name) % 8] if name in basic else name
    return ImageColor.getrgb("#" + code)


def render(screen: pyte.Screen, theme: list[str]) -> Image.Image:
    regular, bold = (ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", FONT_SIZE) for weight in ("", "-Bold"))
    width, height = round(regular.getlength("M")), sum(regular.getmetrics()) - 1
    image = Image.new("RGB", (screen.columns * width + 2 * MARGIN, screen.lines * height + 2 * MARGIN), "#" + theme[0])
    draw = ImageDraw.Draw(image)
    glyphs = []
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell, x, y = screen.buffer[row][column], MARGIN + column * width, MARGIN + row * height
            ink, paper = colour(cell.fg, theme[1], theme), colour(cell.bg, theme[0], theme)
            if cell.reverse:
                ink, paper = paper, ink
            if cell.italics:
                ink = tuple(round(0.55 * front + 0.45 * back) for front, back in zip(ink, paper, strict=True))
            draw.rectangle((x, y, x + width - 1, y + height - 1), fill=paper)
            if cell.underscore:
                draw.line((x, y + height - 2, x + width - 1, y + height - 2), fill=ink)
            glyphs.append(((x, y), cell.data, ink, bold if cell.bold else regular))
    # After all the backgrounds, since a glyph may reach into the next cell.
    for place, letter, ink, font in glyphs:
        draw.text(place, letter, fill=ink, font=font)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", nargs="+", help="tftui and its arguments")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "assets/screenshot.png")
    parser.add_argument("--size", default="120x34", help="columns x rows")
    parser.add_argument("--keys", default="", help=f"separated by spaces: text, Ctrl-X, or one of {', '.join(KEYS)}")
    parser.add_argument("--quiet", type=float, default=0.7, help="seconds of no output after which a screen is done")
    parser.add_argument("--light", action="store_true", help="use a light theme")
    args = parser.parse_args()
    columns, rows = map(int, args.size.split("x"))
    screen = capture(args.command, columns, rows, args.keys.split(), args.quiet)
    render(screen, LIGHT if args.light else DARK).quantize(255).save(args.output, optimize=True)


if __name__ == "__main__":
    main()
