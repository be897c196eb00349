#!/bin/sh
# Usage: installed.sh BUILD
# Installs Rondo in a scratch directory, and checks the links of the manual there, where no source
# is. It runs from the root of the tree.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

PREFIX=$scratch DESTDIR='' sh tools/make/install/install.sh install "$1" >/dev/null
cd "$scratch/share/doc/rondo"
awk -f "$here/links.awk" README.md docs/*.md
