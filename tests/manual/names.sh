#!/bin/sh
# Usage: names.sh BUILD
# Prints the names that the manual may show, a line each, for names.awk. Flags come from each
# --help, and output keys from what tiny runs really write and serve.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$(cd "$1" && pwd)/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_STATE_HOME="$scratch/state"
cd "$scratch"
ln -s "$root/docs" .
sh "$root/tests/manual/inputs.sh"

commands=$(rondo --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][^ ]*\) .*/\1/p')

# A row of the help is "  -o, --output FILE  what it does".
list_flags() {
    "$@" --help | sed -n 's/^  *\(-[^ ]*\( -[^ ]*\)\{0,1\}\).*/\1/p' | grep -oE -- '-[a-z-]+' |
        sed "s/.*/flag &\nflag $* &/"
}

# Those of Rondo itself, of the bridge's emulators and of our plug-ins; then the keyword arguments
# that the manual gives to Gymnasium's environments.
list_settings() (
    rondo settings | grep -oE '\b[a-z]+\.[a-z0-9_]+'
    cd "$root"
    sed -n 's/^    *\([a-z_]*\): [^=]* = .*/env.\1/p' tools/python/rondo_bridge/atari.py \
        tools/python/rondo_bridge/dmc.py
    sed -n 's/.*{"\([a-z_]*\)", RONDO_OPTION.*/env.\1/p' docs/examples/*.c tests/plugins/probe.c
    grep -h gym: docs/*.md | grep -oE '\benv\.[a-z_]+'
    printf '%s\n' env.render_mode env.rondo_conversions
)

train() {
    rondo train "$@" run.device=cpu run.threads=1 run.steps=600 run.shards=1 run.log_rounds=1 \
        eval.episodes=2 eval.max_steps=20 --run-dir "runs/$1" >log 2>&1 || ! cat log >&2
}

write_outputs() {
    for preset in snake pendulum-sac; do train $preset replay.start=500; done
    train pendulum-td3 replay.start=500 algo.critic_lr=0.001
    train cartpole-ppo algo.target_kl=0.01
    train uav
    train selfplay
    train trading env.data=prices.csv env.episode=20
    rondo sweep cartpole-ppo run.device=cpu run.steps=256 --tune algo.epochs=1,2 --trials 1 \
        --seeds 1 --run-dir runs/sweep >log 2>&1 || ! cat log >&2
    rondo walk-forward run.device=cpu run.steps=1 env.data=prices.csv env.episode=20 --test 1mo \
        --train 1w --validation 1w --seeds 1 --run-dir runs/walk >log 2>&1 || ! cat log >&2
    cat runs/*/*.json runs/*/*.jsonl
    for run in trading uav selfplay; do rondo eval runs/$run --episodes 2 --json; done
    rondo eval runs/uav --episodes 1 --table uav.csv --paths paths.csv >log
    rondo eval runs/selfplay --episodes 2 --table game.csv >log
    head -qn 1 uav.csv paths.csv game.csv | sed 's/[a-z_][a-z_]*/"&":/g'
    rondo predict runs/trading env.data=newest.csv --json
    echo 'no,such,candle' | cat prices.csv - >damaged.csv
    rondo data damaged.csv env.features=volume --json
    rondo data city.png --json
}

# The names and labels of /metrics, once a run has an actor and an evaluation.
scrape() (
    rondo train cartpole-ppo run.device=cpu run.threads=1 run.steps=1e12 eval.every=1000 \
        --page 0 --run-dir served >log 2>&1 &
    trap 'kill $!; wait' EXIT
    for _ in $(seq 600); do
        sleep 0.1
        page=$(grep -om 1 'http://127.0.0.1:[0-9]*/' log) || continue
        python3 -c 'import http.client, sys
link = http.client.HTTPConnection(sys.argv[1].split("/")[2], timeout=30)
link.request("GET", "/metrics")
print(link.getresponse().read().decode())' "$page" >metrics
        if grep -q '^rondo_best_return' metrics; then
            grep -v '^#' metrics
            return
        fi
    done
    ! cat log >&2
)

# What a user types or implements: commands, presets, settings' values, env.h, the bridge's hooks
# and the keys of the drones' JSON files.
list_inputs() (
    echo "$commands"
    rondo presets | cut -d ' ' -f 1
    rondo settings | sed -n -e 's/^With //p' -e 's/^  \([a-z]*\.[a-z0-9_]*\) = \([^ ]*\).*/\1 \2/p'
    rondo settings | grep -oE '\(([a-z0-9_-]+, )*[a-z0-9_-]+ or [a-z0-9_-]+\)$'
    cd "$root"
    sed 's,//.*,,' actor/env/env.h
    grep -ohE '"(rondo|unwrapped)_[a-z_]+"' tools/python/rondo_bridge/*.py
    grep -ohE '"[a-z_.]+"' learner/settings/uav_*.c
)

list_flags rondo
for command in $commands; do list_flags rondo "$command"; done
list_flags learner
list_flags actor
list_settings | sed 's/^/setting /'

write_outputs >outputs
grep -oE '"[a-z0-9_]+":' outputs >words
scrape >>words
list_inputs >>words
grep -oE '[a-z][a-z0-9_]*' words | sort -u | sed 's/^/word /'
sed 's/#.*//' "$root/tests/manual/other-words.txt" | tr -s " " "\n" | sed "s,^,word ,"

cd "$root"
grep -rohE '\b[a-z][a-z0-9_]*' actor common learner proto tests/fuzz tests/reference tools |
    sort -u | sed 's/^/identifier /'
