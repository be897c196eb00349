# shellcheck shell=sh disable=SC2016 # $ORIGIN is for the dynamic linker
# Sourced by dist.sh and wheel.sh. Copies what $build holds into $top, with the libraries that it
# loads, so that it runs from anywhere. The host provides only the C library, and for a GPU the
# driver and cuBLAS.
: "${build:?}" "${top:?}"

# These must match the host's dynamic linker, so they cannot travel.
C_LIBRARY='/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|util))\.so'
NVIDIA='/lib(cublas|cuda|nv)[^/]*$'
BACK_END=lib/rondo/librondo_cuda.so

# Prints the paths of all that the file loads, directly or not, and that must travel with it.
libraries_of() {
    needs=$(ldd "$1")
    if echo "$needs" | grep 'not found' >&2; then return 1; fi
    echo "$needs" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -Ev "$C_LIBRARY|$NVIDIA" || true
}

# add_library PATH NAME. Where dpkg knows the library, its notice goes with it.
add_library() {
    [ ! -e "$top/lib/rondo/$2" ] || return 0
    cp -L "$1" "$top/lib/rondo/$2"
    package=$(dpkg -S "*/$(basename "${1%/*}")/${1##*/}" 2>/dev/null | sed -n '1s/:.*//p')
    [ ! -e "/usr/share/doc/$package/copyright" ] ||
        cp "/usr/share/doc/$package/copyright" "$top/licenses/$package"
}

# add_libraries_of FILE [PREFIX]: adds them, with the prefix before their names, and prints the names.
add_libraries_of() {
    paths=$(libraries_of "$1") || return
    [ -z "$paths" ] || echo "$paths" | while read -r path; do
        add_library "$path" "${2:-}${path##*/}"
        echo "${path##*/}"
    done
}

add_programs() {
    mkdir -p "$top/bin" "$top/lib/rondo" "$top/licenses"
    for program in learner actor rondo; do
        strip --strip-debug -o "$top/bin/$program" "$build/bin/$program"
        # Unlike a RUNPATH, an RPATH also serves the libraries' own needs.
        patchelf --force-rpath --set-rpath '$ORIGIN/../lib/rondo' "$top/bin/$program"
        add_libraries_of "$build/bin/$program" >/dev/null
    done
}

# add_back_end PLACES: cuBLAS is sought there before the toolkit's usual directories.
add_back_end() {
    cp "$build/$BACK_END" "$top/$BACK_END"
    # cuBLAS does not look in the bundle, so the back end loads for it what it needs.
    names=$(add_libraries_of "$build/$BACK_END")
    for name in $names; do patchelf --add-needed "$name" "$top/$BACK_END"; done
    patchelf --set-rpath "$1:/usr/local/cuda/lib64:/opt/cuda/lib64" "$top/$BACK_END"
}

newest_glibc() {
    objdump -T "$top"/bin/* "$top"/lib/rondo/* | grep -o 'GLIBC_[0-9][0-9.]*' | cut -d_ -f2 |
        sort -V | tail -n 1
}
