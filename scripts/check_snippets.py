"""Runs what `tftui snippet` writes, unedited, each in an empty folder.

Use a Python that has tensorflow, tf-keras and, for that target, tf2onnx. The C programs are built with `cc` against
the headers and libraries in TensorFlow's wheel. A serving request is only checked to be JSON: it is sent nowhere.

With no model named, it takes the corpus's files on which a snippet once failed, and none of those may be refused in
the language that it failed in. `scripts/fixtures/snippet_models.py FOLDER` writes more of the same kinds.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = (
    "cc -std=c11 -Wall -Wextra -Werror -x c snippet -isystem $TF/include -L$TF -Wl,-rpath,$TF"
    " -l:libtensorflow_cc.so.2 -l:libtensorflow_framework.so.2 -o run"
)
PRINTING_CURL = 'curl() { if [ "$3" = @- ]; then cat; else printf %s "$3"; fi; }'
COMMANDS = {
    "python": "python3 snippet",
    "tf2onnx": "bash -e snippet && python3 -c 'import onnx; onnx.checker.check_model(\"model.onnx\")'",
    "tflite": "bash -e snippet && tftui io model.tflite",
    "serving": f"{PRINTING_CURL}; . ./snippet | python3 -m json.tool --compact | cut -c-200",
    "c": f"sed -n 's|^//   ||p' snippet | bash -e && {BUILD} && ./run",
}
TROUBLE = Path(__file__).resolve().parents[2] / "shared" / "corpus" / "trouble"
REQUIRED = {
    "fault-no-signature": ["python", "c"],
    "fault-two-tags": ["serving", "tf2onnx"],
    "snippet-c-device": ["c"],
    "snippet-c-table": ["c"],
}


def troubles(corpus: Path) -> dict[Path, list[str]]:
    """Each case's model, with the targets that must not refuse it."""
    cases = sorted({*corpus.glob("snippet-*"), *(corpus / name for name in REQUIRED)})
    entries = {case: json.loads((case / "case.json").read_text())["entry"] for case in cases}
    return {case / entry: REQUIRED.get(case.name, ["python"]) for case, entry in entries.items()}


def environment(tftui: Path) -> dict[str, str]:
    tensorflow = importlib.util.find_spec("tensorflow")
    if not tensorflow or not tensorflow.origin:
        sys.exit("Run this with a Python that has TensorFlow.")
    path = os.pathsep.join([str(tftui.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "TF": str(Path(tensorflow.origin).parent), "TF_CPP_MIN_LOG_LEVEL": "2"}


def check(tftui: Path, model: Path, target: str, flags: list[str]) -> tuple[str, str]:
    """Returns the verdict, and the last of what was printed."""
    written = subprocess.run([tftui, "snippet", model, "--for", target, *flags], capture_output=True, text=True)
    if written.returncode:
        return "refused", written.stderr
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "snippet").write_text(written.stdout)
        command = ["timeout", "300", "bash", "-o", "pipefail", "-c", COMMANDS[target]]
        ran = subprocess.run(command, cwd=folder, env=environment(tftui), capture_output=True, text=True)
    return ("ran", ran.stdout) if ran.returncode == 0 else ("FAILED", ran.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tftui", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--corpus", type=Path, default=TROUBLE, help="the folder of the cases")
    parser.add_argument("--outputs", help="passed on to tftui")
    parser.add_argument("--signature", help="passed on to tftui")
    parser.add_argument("--for", dest="targets", choices=COMMANDS, action="append", help="default: all of them")
    args = parser.parse_intermixed_args()
    verdicts = []
    flags = [f"--{name}={getattr(args, name)}" for name in ("outputs", "signature") if getattr(args, name)]
    models: dict[Path, list[str]] = {model: [] for model in args.models} or troubles(args.corpus)
    for model, required in models.items():
        for target in args.targets or COMMANDS:
            verdict, printed = check(args.tftui.resolve(), model, target, flags)
            verdict = "FAILED" if verdict == "refused" and target in required else verdict
            print(
                f"{verdict:8}{target:8}{model}", *(f"    {line[:200]}" for line in printed.splitlines()[-3:]), sep="\n"
            )
            sys.stdout.flush()
            verdicts.append(verdict)
    sys.exit("FAILED" in verdicts)


if __name__ == "__main__":
    main()
