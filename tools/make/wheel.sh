#!/bin/sh
# Usage: wheel.sh BUILD FOLDER [CUDA_RELEASE]
# Puts into FOLDER what the Python package holds besides Python, and the oldest glibc that will do
# into the file FOLDER/glibc. With a release, the CUDA back end is included.
# shellcheck disable=SC2016 # $ORIGIN is for the dynamic linker
set -eu

# Where the extra `gpu` puts cuBLAS 13 and 12.
PIP_CUBLAS='$ORIGIN/../../../nvidia/cu13/lib:$ORIGIN/../../../nvidia/cublas/lib'

if [ $# != 2 ] && [ $# != 3 ]; then
    echo "usage: wheel.sh BUILD FOLDER [CUDA_RELEASE]" >&2
    exit 2
fi
build=$1
top=$2/rondo_rl
# shellcheck source=tools/make/bundle.sh
. tools/make/bundle.sh

# A process has one library of each name, and Python's other modules may need other versions. So
# what is loaded into Python has its libraries under names of their own.
add_policy_library() {
    policy=librondo_policy.so
    strip --strip-debug -o "$top/lib/rondo/$policy" "$build/lib/rondo/$policy"
    names=$(add_libraries_of "$build/lib/rondo/$policy" rondo-)
    for file in $policy $(for name in $names; do echo "rondo-$name"; done); do
        for name in $names; do
            patchelf --replace-needed "$name" "rondo-$name" "$top/lib/rondo/$file"
        done
        patchelf --set-soname "$file" "$top/lib/rondo/$file"
        patchelf --force-rpath --set-rpath '$ORIGIN' "$top/lib/rondo/$file"
    done
}

add_programs
add_policy_library
[ -z "${3:-}" ] || add_back_end "\$ORIGIN:$PIP_CUBLAS"
cp -R "$build/include" "$top/"
newest_glibc >"$2/glibc"
