# What a page's commands run under; commands.awk writes the rest of the script.
# shellcheck shell=bash
set -e -o pipefail

declare -A additions

announce() { printf '+ %s\n' "$1"; }

# shellcheck disable=SC2086 # an addition is several words
rondo() {
    if [ "${1:-}" = watch ]; then
        # It needs a terminal, and would play until a key is pressed.
        TERM=xterm script -qec "rondo ${*@Q} --episodes 1 --speed 100000" /dev/null | tail -c 500
    else
        command rondo "$@" ${additions[${1:-none}]}
    fi
}
