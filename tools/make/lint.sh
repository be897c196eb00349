#!/bin/sh
# Usage: lint.sh [FILE...]
# Checks the layout, includes, names and likely faults of the files, or of all that git tracks.
# Paths are given from the root. A header is analysed with the sources that include it.
set -euf

PYTHON_TOOLS='ruff==0.17.8 mypy==2.5.0'
VENV=build/lint/venv

layout() { clang-format --dry-run --Werror "$@"; }

# tidy TARGET FILE...: the target of the Makefile prints the compiler's flags.
tidy() {
    flags=$(make -s BUILD=build/lint "$1") || return
    shift
    # The analyzer is most of the cost, so its search is kept short. It skips tests, where it
    # cannot see that a failed assertion ends the case.
    flags="$flags -Xclang -analyzer-config -Xclang max-nodes=20000"
    # shellcheck disable=SC2016 # the inner shell expands these
    printf '%s\n' "$@" | FLAGS=$flags xargs -n 1 -P "$(nproc)" sh -fc '
        case $0 in tests/*) skip=--checks=-clang-analyzer-* ;; *) skip= ;; esac
        said=$(clang-tidy --quiet $skip "$0" -- $FLAGS 2>&1) && exit
        printf "%s\n" "$said" | grep -v " generated\.$"
        exit 1'
}

python_tool() {
    if [ "$(cat $VENV/installed 2>/dev/null)" != "$PYTHON_TOOLS" ]; then
        # shellcheck disable=SC2086 # one word for each tool
        python3 -m venv --clear $VENV &&
            $VENV/bin/pip install --quiet --disable-pip-version-check $PYTHON_TOOLS || return
        echo "$PYTHON_TOOLS" >$VENV/installed
    fi
    $VENV/bin/python -m "$@"
}

# check FILES COMMAND...: runs the command on the files, if there are any.
check() {
    chosen=$1
    shift
    [ -n "$chosen" ] || return 0
    # shellcheck disable=SC2086 # no source file has a space in its name
    "$@" $chosen || failed="$failed, $*"
}

matching() { printf '%s\n' "$files" | grep -E "$1" || true; }

cd "$(dirname "$0")/../.."
if [ $# = 0 ]; then files=$(git ls-files); else files=$(realpath -es --relative-to=. "$@"); fi
# What a release left is never edited.
files=$(printf '%s\n' "$files" | grep -v '^tests/compatibility/releases/' || true)
failed=''

check "$(matching '\.(c|h|cu|cuh|cpp)$')" layout
check "$(matching '\.(c|h|cu|cuh|cpp)$')" sh tools/make/check-includes.sh
check "$(matching . | grep -vE '\.(gif|png|zip|pkl)$')" sh tools/make/check-names.sh
check "$(matching '\.c$')" tidy compile-flags
# CUDA sources are analysed as the emulator compiles them, which takes the toolkit's headers.
if [ -n "$(matching '\.(cu|cpp)$')" ]; then
    skipped=$(make -s cuda-tests-skipped)
    if [ -z "$skipped" ]; then
        check "$(matching '^tests/.*\.cpp$')" tidy emulator-flags
        check "$(matching '\.cu$')" tidy device-side-flags
    else
        echo "The CUDA sources are not analysed: $skipped"
    fi
fi
check "$(matching '\.sh$|^\.ci/run$')" shellcheck --external-sources
check "$(matching '\.py$')" python_tool ruff check --quiet
check "$(matching '\.py$')" python_tool ruff format --quiet --diff
check "$(matching '\.py$' | grep -v '^tests/')" python_tool mypy --no-error-summary

if [ -n "$failed" ]; then
    echo "lint failed: ${failed#, }" >&2
    exit 1
fi
