#!/bin/sh
# Usage: faults.sh BUILD
# Shows that the checks can fail: each must pass a sound page, and name each fault in a broken one.
# shellcheck disable=SC2016 # the backquotes are Markdown's
set -eu

here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check() { sh "$here/run.sh" "$build" page.md; }

# expect STATUS MESSAGE LINE...: runs `check` on a page of those lines.
expect() {
    wanted=$1 message=$2 status=0
    shift 2
    printf '%s\n' '# A page' '' "$@" >page.md
    said=$(check 2>&1) || status=$?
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
expect 0 passed '`rondo eval --seed 2 | sort --unique`, `--quiet`, `unix_time`, `rondo_steps`, `Makefile`'
expect 1 'no such flag of rondo eval: --quiet' 'Run `rondo eval --quiet`.'
expect 1 'no such flag of actor: --seed' '<!-- check: skip server -->' '```sh' 'actor --seed 1' '```'
expect 1 'no such flag: --quite' 'Add `--quite`.'
expect 1 'no such command: rondo trian' 'Run `rondo trian`.'
expect 1 'no such name: unix_seconds' 'It prints `unix_seconds`.'
expect 1 'no such path: learner/lost.c' 'See `learner/lost.c`.'

headline() { sh "$here/../../tools/bench/headline.sh" "$1" results.md page.md; }
check() { headline check; }
printf '%s\n' '| Row | Rondo | Peer | Ratio | CPU |' '| **Thousands of steps a second** |' \
    '| `a` | 1,064 (9 to 12) | SB3 | 2.2 | Zen |' '| **Seconds to a score** |' \
    '| `c` | 0.4 | | | Zen |' >results.md
row='| A <!-- row: a --> | 1,064k steps/s | 2.2 × SB3 | Zen |'
expect 0 '' "$row" '| C <!-- row: c --> | 0.4 s | | Zen |'
expect 1 stale '| A <!-- row: a --> | 1,065k steps/s | 2.2 × SB3 | Zen |'
expect 1 stale '| A <!-- row: a --> | 1,064k steps/s | 2.3 × SB3 | Zen |'
expect 1 stale '| A <!-- row: a --> | 1,064k steps/s | 2.2 × SB3 | Xeon |'
expect 1 'no such row: b' '| A <!-- row: b --> | 1,064k steps/s | 2.2 × SB3 | Zen |'
expect 1 'names no row' '| A | 1,064k steps/s | 2.2 × SB3 | Zen |'
check() { headline write && headline check && cat page.md; }
expect 0 "$row" '| A <!-- row: a --> |'

check() { cp page.md docs && sh "$here/installed.sh" "$build"; }
mkdir docs
echo '# Index' >README.md
ln -s "$here/../../tools" .
expect 0 '' '[Index](../README.md#index)'
expect 1 'no such file: ../tools' '[Source](../tools)'
echo "The check of the manual notices each planted fault."
