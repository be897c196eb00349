#!/bin/sh
# Usage: dist.sh BUILD
# Packs what BUILD holds into BUILD/rondo-ARCH.tar.gz, which runs from wherever it is unpacked. The
# host provides only the C library, and for a GPU the driver and cuBLAS.
# shellcheck disable=SC2016 # $ORIGIN is for the dynamic linker
set -eu

LIMIT_BYTES=40000000
# These must match the host's dynamic linker, so they cannot travel.
C_LIBRARY='/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|util))\.so'
NVIDIA='/lib(cublas|cuda|nv)[^/]*$'

if [ $# != 1 ]; then
    echo "usage: dist.sh BUILD" >&2
    exit 2
fi
build=$1
archive=$build/rondo-$(uname -m).tar.gz
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
top=$scratch/rondo
mkdir -p "$top/bin" "$top/lib/rondo" "$top/licenses"

# Where dpkg knows the library, its notice goes with it.
add_notice() {
    package=$(dpkg -S "*/$(basename "${1%/*}")/${1##*/}" 2>/dev/null | sed -n '1s/:.*//p')
    [ ! -e "/usr/share/doc/$package/copyright" ] ||
        cp "/usr/share/doc/$package/copyright" "$top/licenses/$package"
}

# Adds all that the file loads, directly or not, and prints their names.
add_libraries_of() {
    ldd "$1" >"$scratch/needs"
    if grep 'not found' "$scratch/needs" >&2; then return 1; fi
    sed -n 's/.* => \(.*\) (0x.*/\1/p' "$scratch/needs" | grep -Ev "$C_LIBRARY|$NVIDIA" |
        while read -r needed; do
            if [ ! -e "$top/lib/rondo/${needed##*/}" ]; then
                cp -L "$needed" "$top/lib/rondo/"
                add_notice "$needed"
            fi
            echo "${needed##*/}"
        done
}

add_program() {
    strip --strip-debug -o "$top/bin/$1" "$build/bin/$1"
    # Unlike a RUNPATH, an RPATH also serves the libraries' own needs.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib/rondo' "$top/bin/$1"
    add_libraries_of "$build/bin/$1" >/dev/null
}

add_back_end() {
    library=lib/rondo/librondo_cuda.so
    if [ ! -e "$build/$library" ]; then
        echo "This archive will train only on the CPU; \`make gpu\` says what CUDA needs." >&2
        return
    fi
    cp "$build/$library" "$top/$library"
    # cuBLAS does not look in the archive, so the back end loads for it what it needs.
    names=$(add_libraries_of "$build/$library")
    for name in $names; do patchelf --add-needed "$name" "$top/$library"; done
    patchelf --set-rpath '$ORIGIN:/usr/local/cuda/lib64:/opt/cuda/lib64' "$top/$library"
    gpu_needs=", and for a GPU the driver and $(patchelf --print-needed "$top/$library" | grep cublas)"
}

newest_glibc() {
    objdump -T "$top"/bin/* "$top"/lib/rondo/* | grep -o 'GLIBC_[0-9][0-9.]*' | cut -d_ -f2 |
        sort -V | tail -n 1
}

gpu_needs=''
for program in learner actor rondo; do add_program $program; done
add_back_end
cp -R README.md docs "$top/"
tar -czf "$scratch/archive" --owner=0 --group=0 --sort=name -C "$scratch" rondo

bytes=$(wc -c <"$scratch/archive")
if [ "$bytes" -gt $LIMIT_BYTES ]; then
    echo "dist.sh: the archive has $bytes bytes, and the limit is $LIMIT_BYTES" >&2
    exit 1
fi
mv "$scratch/archive" "$archive"
echo "$archive: $((bytes / 1000)) kB. It needs glibc $(newest_glibc) or later$gpu_needs."
