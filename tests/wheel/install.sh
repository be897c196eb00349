#!/bin/sh
# Usage: install.sh REQUIREMENT
# Has pip install a wheel or a git URL into a new virtual environment, whose path has a space, and
# runs check.py there. It is not activated, and there is no other Python on the PATH.
set -eu

if [ $# != 1 ]; then
    echo "usage: install.sh REQUIREMENT" >&2
    exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
venv="$scratch/new venv"
unset PYTHONPATH

python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$1"
cp "$(dirname "$0")/check.py" "$scratch"
cd "$scratch"
env -i HOME="$scratch" PATH="$scratch" "$venv/bin/python" check.py
