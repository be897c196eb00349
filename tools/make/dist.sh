#!/bin/sh
# Usage: dist.sh BUILD
# Packs what BUILD holds into BUILD/rondo-ARCH.tar.gz, which runs from wherever it is unpacked.
# shellcheck disable=SC2016 # $ORIGIN is for the dynamic linker
set -eu

LIMIT_BYTES=40000000

if [ $# != 1 ]; then
    echo "usage: dist.sh BUILD" >&2
    exit 2
fi
build=$1
archive=$build/rondo-$(uname -m).tar.gz
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
top=$scratch/rondo
# shellcheck source=tools/make/bundle.sh
. tools/make/bundle.sh

add_programs
gpu_needs=''
if [ -e "$build/$BACK_END" ]; then
    add_back_end '$ORIGIN'
    gpu_needs=", and for a GPU the driver and $(patchelf --print-needed "$top/$BACK_END" | grep cublas)"
else
    echo "This archive will train only on the CPU; \`make gpu\` says what CUDA needs." >&2
fi
cp -R README.md docs "$top/"
tar -czf "$scratch/archive" --owner=0 --group=0 --sort=name -C "$scratch" rondo

bytes=$(wc -c <"$scratch/archive")
if [ "$bytes" -gt $LIMIT_BYTES ]; then
    echo "dist.sh: the archive has $bytes bytes, and the limit is $LIMIT_BYTES" >&2
    exit 1
fi
mv "$scratch/archive" "$archive"
echo "$archive: $((bytes / 1000)) kB. It needs glibc $(newest_glibc) or later$gpu_needs."
