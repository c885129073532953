#!/usr/bin/env bash
# Builds dist/tftui-*.whl, which holds just the binary. On Linux, zig links it against glibc 2.17 (manylinux2014),
# so that it runs on older servers.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=target/wheel-tools
"$(command -v python3 || command -v python)" -m venv "$tools"
export PATH="$PWD/$tools/bin:$PWD/$tools/Scripts:$PATH"
python -m pip install --quiet 'maturin>=1.7,<2'
if [ "$(uname)" = Linux ]; then
    python -m pip install --quiet ziglang
    maturin build --release --out dist --zig --compatibility manylinux2014
else
    maturin build --release --out dist
fi
