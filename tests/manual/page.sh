#!/bin/sh
# Usage: page.sh SCRATCH PAGE
# Runs a page's commands in order, in a copy of SCRATCH/start, and leaves a log beside that.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
page=$2
work=$1/pages/$(printf %s "$page" | tr / -)

awk -v skipped="$work.skipped" -f "$here/commands.awk" "$page" >"$work.commands"
grep -q '^announce ' "$work.commands" || exit 0
cat "$here/prelude.sh" "$work.commands" >"$work.sh"
cp -RP "$1/start" "$work"
cd "$work"

start=$(date +%s%N) status=0
timeout -k 5 "${TEST_SECONDS:-150}" bash "$work.sh" </dev/null >"$work.log" 2>&1 &
# `timeout` makes a process group, to stop the commands' children too, and Ctrl-C misses that.
trap 'kill $!; exit 255' INT TERM HUP
wait $! || status=$?
tenths=$((($(date +%s%N) - start) / 100000000))

if [ $status = 0 ]; then
    count=$(grep -c '^announce ' "$work.sh")
    echo "$page: $count run ($((tenths / 10)).$((tenths % 10))s) ok"
else
    last=$(grep -a '^+ ' "$work.log" | tail -n 1 | cut -c 3-)
    printf '%s\nFAILED with status %s: %s\n' "$(tail -n 30 "$work.log")" $status "$last"
    exit 1
fi
