#!/usr/bin/env bash
# Writes the models in some folders in the forms that the targets take, where those differ from the files as they lie.
# Usage: fuzz/seeds.sh DESTINATION FOLDER...
set -euo pipefail
shopt -s nullglob
destination=$1 count=0
mkdir -p "$destination"

seed() {
    count=$((count + 1))
    "$@" > "$destination/$count"
}
json_and_shard() { cat "$1"; printf '\0'; cat "${@:2}" < /dev/null; }

while IFS= read -r -d '' file; do
    folder=$(dirname "$file")
    case $file in
    # Changing compressed bytes only ever breaks the gzip.
    *.gz) seed gzip -dc "$file" ;;
    *.index) seed cat "$file" "${file%.index}".data-00000-of-* ;;
    */model.json) seed json_and_shard "$file" "$folder"/*.bin "$folder"/*.h5 ;;
    */saved_model.pb | *.meta) seed tar -c -b 1 -C "$folder" --exclude expected.json . ;;
    esac
done < <(find "${@:2}" -type f -print0)
