#!/bin/sh
# Usage: scaling.sh [BUILD [section.key=value ...]]
# Steps per second with 1 and with 32 one-thread actors, on an environment that sleeps 5 ms a step.
# Each rate is that of the second half of a run, by which time every actor has its shards.
set -eu

build=${1:-build}
[ $# = 0 ] || shift
plugin=$build/plugins/good/probe.so
make -s BUILD="$build" "$build/bin/learner" "$build/bin/actor" "$plugin" >&2
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT

# Usage: rate ACTORS ROUNDS [section.key=value ...]
rate() {
    actors=$1 rounds=$2
    shift 2
    address=ipc://$runs/$actors.socket
    pids=
    for _ in $(seq "$actors"); do
        "$build/bin/actor" --connect "$address" --threads 1 --quiet --allow-env "$plugin" &
        pids="$pids $!"
    done
    status=0
    "$build/bin/learner" --listen "$address" --run-dir "$runs/$actors" env.name="$plugin" \
        env.sleep_ms=5 run.shards=32 run.envs=8 run.rollout=16 run.steps=$((rounds * 4096)) \
        run.log_rounds=1 run.device=cpu eval.episodes=0 net.hidden=32 "$@" >"$runs/log" 2>&1 ||
        status=$?
    for pid in $pids; do kill "$pid" 2>/dev/null || true; done
    wait
    [ "$status" = 0 ] || { cat "$runs/log" >&2 && exit 1; }
    awk -v half=$((rounds / 2)) '
        function number(key, rest) { rest = $0; sub(".*\"" key "\": *", "", rest); return rest + 0 }
        NR == half { steps = number("steps"); seconds = number("seconds") }
        END { printf "%.0f", (number("steps") - steps) / (number("seconds") - seconds) }
    ' "$runs/$actors/metrics.jsonl"
}

one=$(rate 1 4 "$@")
many=$(rate 32 160 "$@")
awk "BEGIN { printf \"1 actor: $one steps/s; 32 actors: $many steps/s; %.1f times\n\", $many / $one }"
