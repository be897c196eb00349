#!/bin/sh
# Usage: run.sh check BIN_FOLDER | rehearse FOLDER | slurm BUILD_FOLDER [CASE...]
# Fetches Compose and the Kubernetes schemas if need be, and runs one of the scripts beside it.
set -eu

WHEELS='kubernetes-validate==1.37.0 PyYAML==6.0.5'
here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../build/deploy-tools

find_compose() {
    if docker compose version >/dev/null 2>&1; then
        COMPOSE='docker compose'
    elif [ -x "$tools/compose/bin/docker-compose" ] || { command -v micromamba >/dev/null &&
        micromamba create --yes --quiet --prefix "$tools/compose" -c conda-forge docker-compose; }; then
        COMPOSE="'$tools/compose/bin/docker-compose'"
    else
        sh "$here/../../tools/make/packages.sh" install stack
        COMPOSE=docker-compose
    fi
}

case ${1:-} in
check | rehearse | slurm) script=$here/$1.py ;;
*) echo "usage: run.sh check BIN_FOLDER | rehearse FOLDER | slurm BUILD_FOLDER [CASE...]" >&2 && exit 2 ;;
esac
shift

[ -n "${COMPOSE:-}" ] || find_compose
export COMPOSE
if [ "$(cat "$tools/venv/installed" 2>/dev/null)" != "$WHEELS" ]; then
    python3 -m venv --clear "$tools/venv"
    # shellcheck disable=SC2086 # one word for each wheel
    "$tools/venv/bin/pip" install --quiet --disable-pip-version-check $WHEELS
    echo "$WHEELS" >"$tools/venv/installed"
fi
exec "$tools/venv/bin/python" -B "$script" "$@"
