#!/usr/bin/env bash
# Fuzzes one target, starting from the project's own models and those in any further folders.
# It runs two workers, goes on after a finding, and leaves each in fuzz/artifacts/TARGET.
# Usage: fuzz/run.sh TARGET [SECONDS] [FOLDER...]    (needs `cargo install cargo-fuzz`)
set -euo pipefail
target=$1 seconds=${2:-600}
seeds=(tests/fixtures assets/sample)
for folder in "${@:3}"; do seeds+=("$(realpath "$folder")"); done
cd "$(dirname "$0")/.."

mkdir -p "fuzz/corpus/$target"
fuzz/seeds.sh fuzz/corpus/seeds "${seeds[@]}"
# With no sanitizer this runs on stable Rust. Overflow checks and debug assertions are on.
cargo fuzz run --sanitizer none "$target" "fuzz/corpus/$target" fuzz/corpus/seeds "${seeds[@]}" -- \
    -max_total_time="$seconds" -max_len=65536 -timeout=10 -rss_limit_mb=2048 \
    -fork=2 -ignore_crashes=1 -ignore_timeouts=1 -ignore_ooms=1
