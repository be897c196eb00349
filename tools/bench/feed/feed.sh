#!/bin/sh
# Usage: feed.sh DIRECTORY ACTOR SLOWDOWN [PRESET...]
# How busy the GPU presets keep a device that only sleeps, with environments that only sleep.
# docs/benchmarks.md has the method. Exits with 1 if a preset stays under 95%.
set -eu

feed=$1 actor=$2 slowdown=$3
shift 3
[ $# != 0 ] || set -- breakout atari-dqn atari-ppo uav-original drq-original dmc-drq
plugin=$feed/sleeping_env.so
work=$(mktemp -d)
pids=
stop() {
    for pid in $pids; do kill -9 "$pid" 2>/dev/null || true; done
    wait
    pids=
}
trap 'stop; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

# The spaces, milliseconds for an update and for a step, the threads of both actors together, and
# the shards, envs, rollout and updates of 0.1.0.
estimates() {
    case $1 in
    breakout) echo atari 0.375 1.25 16 4 1 8 8 ;;
    atari-dqn) echo atari 0.375 1.25 16 8 2 8 32 ;;
    atari-ppo) echo atari 1.5 1.25 128 8 1 128 - ;;
    uav-original) echo uav 1.25 0.25 2 2 4 8 64 ;;
    drq-original) echo control 7 3.4 2 1 1 20 10 ;;
    dmc-drq) echo control 7 28 16 1 1 20 10 ;;
    *) echo "feed.sh: there are no estimates for $1" >&2 && exit 2 ;;
    esac
}

slowed() { awk "BEGIN { print $1 * $slowdown }"; }

await() {
    until "$@"; do
        kill -0 "$learner" 2>/dev/null || { cat "$work/log" >&2 && exit 1; }
        sleep 0.1
    done
}

# shellcheck disable=SC2317 # await calls it
has_trained() { grep -qs '"updates": *[1-9]' "$work/run/metrics.jsonl"; }

# Usage: measure [section.key=value ...]
# Sets `busy` to the updates' time, as a percentage of the wall time.
measure() {
    rm -rf "$work/run"
    : >"$work/log"
    FEED_UPDATE_MS=$(slowed "$update_ms") "$feed/learner" --listen tcp://127.0.0.1:0 \
        --run-dir "$work/run" "$work/preset.ini" env.name="$plugin" env.like="$like" \
        env.step_ms="$(slowed "$step_ms")" run.device=cuda run.log_rounds=1 eval.episodes=0 \
        "$@" >"$work/log" 2>&1 &
    learner=$! pids=$!
    await grep -q 'tcp://127.0.0.1:[1-9]' "$work/log"
    address=$(grep -o 'tcp://127.0.0.1:[1-9][0-9]*' "$work/log" | head -n 1)
    for _ in 1 2; do
        "$actor" --connect "$address" --threads $((threads / 2)) --quiet --allow-env "$plugin" &
        pids="$pids $!"
    done
    await has_trained
    sleep "$(slowed 1.5)" # for the shards to spread over the actors
    first=$(wc -l <"$work/run/metrics.jsonl")
    sleep "$(slowed 4)"
    last=$(wc -l <"$work/run/metrics.jsonl")
    await true
    stop 2>/dev/null
    [ "$last" -gt "$first" ] || { cat "$work/log" >&2 && exit 1; }
    busy=$(awk -v first="$first" -v last="$last" -v ms="$(slowed "$update_ms")" '
        function number(key, rest) { rest = $0; sub(".*\"" key "\": *", "", rest); return rest + 0 }
        NR == first { updates = number("updates"); seconds = number("seconds") }
        NR == last { printf "%.1f", (number("updates") - updates) * ms / 10 / (number("seconds") - seconds) }
    ' "$work/run/metrics.jsonl")
}

echo "No GPU is used: the device and the environments sleep for their estimated times, times $slowdown."
[ "$actor" != "$feed/actor" ] || echo "The actors skip the forward pass, which a step's time includes."
row='%-13s %10s %8s %8s %6s %20s\n'
# shellcheck disable=SC2059
printf "$row" preset 'update, ms' 'step, ms' threads busy "with 0.1.0's shape"
status=0
for preset; do
    numbers=$(estimates "$preset")
    read -r like update_ms step_ms threads shards envs rollout updates <<END
$numbers
END
    sed '/^\[env\]/,/^$/d' "deploy/presets/$preset.ini" >"$work/preset.ini"
    old="run.shards=$shards run.envs=$envs run.rollout=$rollout" replay=
    if [ "$updates" != - ]; then
        old="$old algo.updates=$updates" replay="replay.start=1 replay.capacity=10000"
    fi
    # shellcheck disable=SC2086
    measure $replay $old
    control=$busy
    # shellcheck disable=SC2086
    measure $replay
    # shellcheck disable=SC2059
    printf "$row" "$preset" "$update_ms" "$step_ms" "$threads" "$busy%" "$control%"
    awk "BEGIN { exit !($busy >= 95) }" || status=1
done
exit $status
