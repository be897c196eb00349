#!/bin/sh
# Usage: faults.sh BUILD
# Shows that run.sh can fail: it must pass a sound page, and name each fault in a broken one.
# shellcheck disable=SC2016 # the backquotes are Markdown's
set -eu

run=$(cd "$(dirname "$0")" && pwd)/run.sh
build=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect STATUS MESSAGE LINE...: checks a page of those lines.
expect() {
    wanted=$1 message=$2 status=0
    shift 2
    printf '%s\n' '# A page' '' "$@" >page.md
    said=$(sh "$run" "$build" page.md 2>&1) || status=$?
    case $status:$said in "$wanted":*"$message"*) return ;; esac
    printf '%s\n' "$(cat page.md)" "$said" "FAILED: wanted status $wanted and \"$message\"" >&2
    exit 1
}

expect 0 'page.md:7: it needs a GPU: false' '[Up](#a-page) `run.seed`' \
    '<!-- check: skip gpu "false" -->' '```sh' 'rondo --version' 'false' '```'
expect 1 'status 2: page.md:4: rondo trian' '```sh' 'rondo trian' 'true' '```'
expect 1 'page.md:3: rondo trian' '    rondo trian'
expect 1 'page.md:4: false && true' '```sh' 'false && true' 'true' '```'
expect 1 'page.md:5: false' '```sh' 'for i in 1; do' 'false' 'true' 'done' '```'
expect 1 'page.md:8: false' '<!-- check: skip slow -->' '```sh' 'true' '```' '```sh' 'false' '```'
expect 1 '--wrong' '<!-- check: presets with --wrong -->' '```sh' 'rondo presets' '```'
expect 1 'unknown exception' '<!-- check: skip broken -->' '```sh' 'true' '```'
expect 1 'no command starts with' '<!-- check: skip slow "make" -->' '```sh' 'true' '```'
expect 1 'no such file: lost.md' '[Lost](lost.md)'
expect 1 'no such heading: page.md#lost' '[Lost](page.md#lost)'
expect 1 'no such setting: run.sead' 'Set `run.sead=2`.'
echo "The check of the manual notices each planted fault."
