#!/bin/sh
# Usage, as root: rehearse.sh bare FOLDER WHEEL [EXTRA] | git
# Installs that take minutes, and so are no part of CI:
#   bare  the wheel, in a Debian 12 root that has Python but no compiler. It needs debootstrap. The
#         root is made in FOLDER, or used again. EXTRA may be gpu.
#   git   the last commit, from a git URL, and built in a path with a space.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

bare() {
    root=$1/bare
    if [ ! -d "$root" ]; then
        rm -rf "$root.partial"
        debootstrap --variant=minbase --include=python3-venv,ca-certificates bookworm "$root.partial"
        mv "$root.partial" "$root"
    fi
    if find "$root/usr" -name cc -o -name "libzmq*" | grep .; then
        echo "$root is not bare" >&2
        exit 1
    fi
    # The packages are fetched outside, so that the root needs no network.
    requirement=${3:+"[$3]"}
    rm -rf "$root/try" && mkdir "$root/try"
    python3 -m pip download --quiet --only-binary :all: --python-version 3.11 --dest "$root/try" \
        "$2$requirement"
    cp "$here/install.sh" "$here/check.py" "$root/try"
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount --net sh -ec '
        ip link set lo up
        mount --rbind /proc "$1/proc" && mount --rbind /dev "$1/dev"
        exec chroot --userspec=nobody:nogroup "$1" env -i PATH=/usr/bin PIP_NO_INDEX=1 \
            PIP_NO_CACHE_DIR=1 PIP_FIND_LINKS=/try sh /try/install.sh "$2"' sh "$root" "rondo-rl$requirement"
}

from_git() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir "$scratch/with space"
    git clone --quiet "$here/../.." "$scratch/rondo"
    TMPDIR="$scratch/with space" sh "$here/install.sh" "git+file://$scratch/rondo#subdirectory=tools/python"
}

case $#:${1:-} in
[34]:bare) shift && bare "$@" ;;
1:git) from_git ;;
*) echo "usage: rehearse.sh bare FOLDER WHEEL [EXTRA] | git" >&2 && exit 2 ;;
esac
