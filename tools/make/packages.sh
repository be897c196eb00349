#!/bin/sh
# Usage: packages.sh check|install GROUP...
# `check` names the system packages that are missing; `install` installs them, on Debian or Ubuntu.
set -eu

# Group | Debian packages | a command that succeeds when they are there
table() {
    cat <<'END'
build | gcc libc6-dev       | can_link "${CC:-cc}"
build | make                | command -v make
build | pkg-config          | command -v "${PKG_CONFIG:-pkg-config}"
build | libzmq3-dev         | has_library libzmq
build | libprotobuf-c-dev   | has_library libprotobuf-c
build | protobuf-compiler | command -v protoc
build | protobuf-c-compiler | command -v protoc-gen-c
build | libzstd-dev         | has_library libzstd
build | libjansson-dev      | has_library jansson
build | libxxhash-dev       | has_library libxxhash
build | zlib1g-dev          | has_library zlib
build | libpng-dev          | has_library libpng
build | libmicrohttpd-dev   | has_library libmicrohttpd
build | libgif-dev          | can_link "${CC:-cc}" -include gif_lib.h -lgif
build | libzip-dev          | has_library libzip
build | libcsv-dev          | can_link "${CC:-cc}" -include csv.h -lcsv
build | libuchardet-dev     | has_library uchardet
run   | libzip4             | can_load libzip.so.4
run   | libcsv3             | can_load libcsv.so.3
run   | libuchardet0        | can_load libuchardet.so.0
run   | libgif7             | can_load libgif.so.7
run   | libpng16-16         | can_load libpng16.so.16
run   | zlib1g              | can_load libz.so.1
run   | libzmq5             | can_load libzmq.so.5
run   | libprotobuf-c1      | can_load libprotobuf-c.so.1
run   | libzstd1            | can_load libzstd.so.1
run   | libjansson4         | can_load libjansson.so.4
run   | libxxhash0          | can_load libxxhash.so.0
learner | libmicrohttpd12   | can_load libmicrohttpd.so.12
test  | libcmocka-dev       | has_library cmocka
test  | libopenblas-dev     | has_library openblas
test  | g++                 | command -v g++
test  | iproute2            | PATH=$PATH:/usr/sbin:/sbin command -v ip
test  | util-linux          | command -v unshare && command -v nsenter
test  | dpkg-dev            | command -v dpkg-shlibdeps || ! has_apt
test  | groff-base          | command -v groff
test  | patchelf            | command -v patchelf
gpu   | g++                 | command -v "${CXX:-g++}"
dist  | patchelf            | command -v patchelf
dist  | binutils            | command -v strip && command -v objdump
deb   | dpkg-dev            | command -v dpkg-shlibdeps
deb   | patchelf            | command -v patchelf
stack | docker-compose      | command -v docker-compose
slurm | slurmctld           | command -v slurmctld
slurm | slurmd              | command -v slurmd
slurm | slurm-client        | command -v sbatch
slurm | munge               | command -v munged
python | python3-venv       | python3 -c 'import ensurepip, venv'
opengl | libegl1 libopengl0 | can_load libEGL.so.1 && can_load libOpenGL.so.0
opengl | libegl-mesa0       | can_load libEGL_mesa.so.0
opengl | libgl1-mesa-dri    | ls /usr/lib*/dri/swrast_dri.so || ls /usr/lib/*/dri/swrast_dri.so
browser | chromium          | command -v chromium || command -v chromium-browser
lint  | clang               | command -v clang
lint  | libclang-rt-dev     | can_link clang -fsanitize=address && can_link clang -fsanitize=thread
lint  | lld                 | command -v ld.lld
lint  | llvm                | command -v llvm-symbolizer
lint  | clang-format        | command -v clang-format
lint  | clang-tidy          | command -v clang-tidy
lint  | git                 | command -v git
lint  | python3-venv        | python3 -c 'import ensurepip, venv'
lint  | shellcheck          | command -v shellcheck
END
}

has_library() { "${PKG_CONFIG:-pkg-config}" --exists "$1"; }
can_load() { /sbin/ldconfig -p | grep -qF "$1 "; }

can_link() {
    # shellcheck disable=SC2048,SC2086 # CC may be several words
    printf '#include <stdio.h>\nint main(void) { return 0; }\n' | $* -x c -o "$scratch/probe" -
}

# Prints the missing packages of the groups, on one line.
find_missing() {
    for group in "$@"; do table | grep "^$group "; done |
        while IFS='|' read -r _ packages probe; do
            eval "$probe" </dev/null >/dev/null 2>&1 || echo "$packages"
        done | xargs
}

has_apt() { command -v apt-get >/dev/null; }
is_root() { [ "$(id -u)" = 0 ]; }

explain_and_exit() {
    if has_apt; then
        is_root && sudo='' || sudo='sudo '
        echo "Rondo needs packages that are missing here. Install them with:"
        echo "    ${sudo}apt-get update && ${sudo}apt-get install $missing"
    else
        echo "Rondo needs packages that are missing here. Install this system's counterparts of"
        echo "these Debian packages:"
        echo "    $missing"
    fi >&2
    exit 1
}

apt_get() {
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@"
    if is_root; then "$@"; else sudo "$@"; fi </dev/null
}

# Those of the missing packages that apt has heard of. Older releases keep some inside others.
known_to_apt() {
    for package in $missing; do
        if apt-cache show "$package" >/dev/null 2>&1; then echo "$package"; fi
    done | xargs
}

install_known() {
    # shellcheck disable=SC2046 # one word for each package
    apt_get install -y --no-install-recommends $(known_to_apt)
}

install_missing() {
    echo "Installing $missing"
    # The package lists may be absent (a new container), or name versions that are gone.
    if [ "$(known_to_apt)" = "$missing" ] && install_known; then return; fi
    apt_get update || true # one broken source need not matter
    install_known
}

usage() {
    echo "usage: packages.sh check|install GROUP...; the groups are:" \
        "$(table | cut -d' ' -f1 | uniq | xargs)" >&2
    exit 2
}

[ $# -ge 2 ] || usage
action=$1
shift
[ "$action" = check ] || [ "$action" = install ] || usage
for group in "$@"; do table | grep -q "^$group " || usage; done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

missing=$(find_missing "$@")
[ -n "$missing" ] || exit 0
if [ "$action" = install ] && has_apt && { is_root || command -v sudo >/dev/null; }; then
    install_missing || true # the second look decides
    missing=$(find_missing "$@")
fi
[ -z "$missing" ] || explain_and_exit
