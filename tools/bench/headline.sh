#!/bin/sh
# Usage: headline.sh write|check BENCHMARKS README
# Makes the README's table of speeds from the benchmarks, or fails if that would change it.
set -eu

made=$(awk -f "$(dirname "$0")/headline.awk" "$2" "$3")
if [ "$1" = write ]; then
    printf '%s\n' "$made" >"$3"
elif ! printf '%s\n' "$made" | diff "$3" -; then
    echo "$3: the table of speeds is stale; run make readme" >&2
    exit 1
fi
