#!/bin/sh
# Usage: keys.sh FOLDER [COMMAND...]
# Makes keys in FOLDER, unless it exists, on a host that has only Docker. COMMAND starts a shell
# that has `rondo`; by default, one in the learner's image.
set -eu

if [ $# = 0 ]; then
    echo "usage: keys.sh FOLDER [COMMAND...]" >&2
    exit 2
fi
keys=${1%/}
shift
if [ $# = 0 ] && [ ! -e "$keys" ]; then
    docker volume create rondo_runs >/dev/null
    docker compose -f "$(dirname "$0")/compose.yaml" build rondo
    set -- docker compose -f "$(dirname "$0")/compose.yaml" run --rm -T --entrypoint sh rondo
fi

if [ ! -e "$keys" ]; then
    # They come through a pipe, since the container's user may not write to the host's folders.
    fresh=$(mktemp -d "$keys.XXXXXX")
    trap 'rm -rf "$fresh"' EXIT
    # shellcheck disable=SC2016 # the inner shell expands these
    "$@" -ec 'cd "$(mktemp -d)"; rondo keygen keys >/dev/null; tar -C keys -cf - learner actor' \
        </dev/null >"$fresh/keys.tar"
    tar -C "$fresh" -xof "$fresh/keys.tar"
    rm "$fresh/keys.tar"
    mv "$fresh" "$keys"
    echo "Made keys in $keys"
fi

# Compose mounts each file with the host's mode, and the container's user has to read it. The
# folder, which is not mounted, keeps the host's other users out.
chmod 700 "$keys"
(cd "$keys" && chmod 644 learner/learner.key learner/actors.allow actor/actor.key actor/learner.pub)
