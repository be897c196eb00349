#!/bin/sh
# Usage: run.sh BUILD PAGE...
# Checks the pages' links and names, and runs their commands: each page by itself, in a scratch
# directory that looks like the root of a built tree. commands.awk says how to mark an exception.
# BUILD/manual-names is what names.sh printed.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: run.sh BUILD PAGE..." >&2
    exit 2
fi
root=$(cd "$(dirname "$0")/../.." && pwd)
here=$root/tests/manual
build=$(cd "$1" && pwd)
shift

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM HUP

# A page's `make` is a reader's, and its `pip install` must find the packages already there.
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD
export PATH="$build/bin:$PATH" PYTHONDONTWRITEBYTECODE=1
export XDG_STATE_HOME="$scratch/state"
export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1

make_start() {
    mkdir "$scratch/start" "$scratch/pages"
    cd "$scratch/start"
    ln -s "$build" build
    for part in Makefile README.md actor learner common proto deploy tests tools docs; do
        ln -s "$root/$part" .
    done
    sh "$here/inputs.sh"
}

(make_start)
status=0
awk -f "$here/links.awk" "$@" || status=1
awk -v names="$build/manual-names" -v root="$root" -f "$here/names.awk" "$@" || status=1
printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" sh "$here/page.sh" "$scratch" || status=1
find "$scratch/pages" -maxdepth 1 -name '*.skipped' -exec cat {} + | sort -t: -k1,1 -k2,2n |
    sed 's/^/skipped /'
if [ $status = 0 ]; then echo "The manual passed."; else echo "The manual FAILED."; fi
exit $status
