#!/bin/sh
# Usage: freeze.sh BUILD
# Makes releases/VERSION from the programs in BUILD. `make freeze` builds them first.
# shellcheck disable=SC2086 # lists of settings are split into words
set -eu

build=$(realpath "${1:-build}")
here=$(realpath "$(dirname "$0")")
PATH=$build/bin:$PATH
version=$(rondo --version)
folder=$here/releases/${version#rondo }
if [ -e "$folder" ]; then
    echo "$folder exists. Remove it first, but only if that version is not released." >&2
    exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p made/runs made/expected made/plugin/rondo

export XDG_STATE_HOME="$PWD/state"
quietly() { "$@" >log 2>&1 || { cat log >&2 && exit 1; }; }

# A run stores the path of its data, so the candles come in by a path that every machine has.
train() { quietly rondo train --page off "$@" <made/prices.csv; }

small='run.device=cpu run.shards=2 run.envs=2 run.rollout=16 run.lag=1 run.log_rounds=5
    eval.every=192 eval.episodes=2 eval.max_steps=50 algo.batch=16 algo.lr=0.01'

# Usage: freeze ALGORITHM-WORD ROUNDS [section.key=value ...]
# ROUNDS is such that episodes which are under way end in the two rounds that follow.
freeze() {
    name=$1 steps=$(($2 * 64)) run=made/runs/$1 network=net.hidden=8
    shift 2
    [ "${name%%-*}" != flashsac ] || network=net.width=4
    train --run-dir "$run" --allow-env ./catch.so algo.name="${name%%-*}" run.steps=$steps \
        $small $network "$@"
    rondo eval "$run" --allow-env ./catch.so --episodes 8 --max-steps 200 --json \
        <made/prices.csv >"made/expected/$name.scores.json"
    cp -r "$run" longer
    train --run-dir longer --allow-env ./catch.so run.steps=$((steps + 128))
    mv longer/summary.json "made/expected/$name.later.json"
    rm -rf longer
}

# The replay wraps.
freeze_with_replay() { freeze "$@" replay.capacity=96 replay.start=64 algo.updates=4; }

cp "$here/../../docs/examples/catch.c" "$here/layout.c" made/plugin
cp "$build/include/rondo/env.h" made/plugin/rondo
${CC:-cc} -shared -fPIC -Imade/plugin -o catch.so made/plugin/catch.c

# Two random walks, each with a column that is a price and one that is not.
awk 'function draw() { return (seed = seed * 16807 % 2147483647) / 2147483647 - 0.5 }
BEGIN {
    print "time,symbol,close,average,funding"
    for (seed = symbol = 1; symbol <= 2; symbol++)
        for (hour = 0; hour < 480; hour++) {
            price = hour ? price * (1 + 0.04 * draw()) : 50
            average = hour ? 0.8 * average + 0.2 * price : price
            printf "%d,%s,%.2f,%.1f,%d\n", 1699999200 + 3600 * hour, substr("AB", symbol, 1),
                price, average, 10 * draw()
        }
}' >made/prices.csv

freeze_with_replay dqn-snake 7 env.name=snake env.width=6 env.height=6 replay.prioritized=true \
    algo.dueling=true algo.amsgrad=true algo.n_step=3 algo.epsilon_end=0.3 algo.epsilon_spread=1
freeze_with_replay dqn-cartpole 7 env.name=cartpole algo.exploration=softmax algo.tau=0.1 \
    algo.normalize_observations=false algo.normalize_rewards=false
freeze_with_replay dqn-plugin 7 env.name=/plugins/catch.so env.size=6 net.encoder=none
freeze_with_replay sac-swingup 7 env.name=cartpole-swingup env.repeat=25 net.layer_norm=true \
    algo.critics=3 algo.target_critics=2
freeze_with_replay td3-reacher 7 env.name=reacher env.repeat=25
freeze drq-pixels 7 env.name=cartpole-balance env.repeat=25 env.pixels=8 env.frame_stack=2 \
    'net.encoder=conv 2x3 stride 2, conv 2x2' net.trunk=4 net.hidden=4 algo.shift=1 \
    replay.capacity=72 replay.start=64 algo.updates=2
freeze ppo-pendulum 12 env.name=pendulum algo.normalize_observations=true \
    algo.normalize_rewards=true net.activation=tanh
freeze dqn-uav 7 env.name=uav env.city_width=8 env.city_height=8 env.drones=1-2 \
    env.devices=2 env.budget=10-20 env.view=compact env.mask=true net.hidden=4 replay.capacity=72 \
    replay.start=64 algo.updates=4
freeze impala-coverage 7 env.name=uav env.task=coverage env.city_width=8 env.city_height=8 \
    env.drones=1 env.budget=10-20 env.global_pool=5 env.local_size=3 env.mask=true \
    env.empty_penalty=0 'net.encoder=conv 2x2, maxpool 2' net.hidden=4
freeze impala-acrobot 31 env.name=acrobot run.log_rounds=12 eval.every=640
freeze pqn-gru 7 env.name=recall env.delay=5 'net.recurrent=gru 4' net.hidden=4 \
    algo.lr_factors=0:1,640:0.5
freeze ppo-lstm 7 env.name=cartpole-swingup env.repeat=25 'net.recurrent=lstm 4' net.hidden=4 \
    algo.value_clip=0.5 algo.clip_schedule=linear
freeze impala-mingru 7 env.name=cartpole-balance env.repeat=25 'net.recurrent=mingru 4' \
    net.hidden=4 eval.sample=true
freeze ppo-selfplay 7 env.name=tictactoe selfplay.pool=2 selfplay.every=128 net.encoder=none \
    net.hidden=4
freeze_with_replay flashsac-swingup 7 env.name=cartpole-swingup env.repeat=25 net.blocks=1 \
    net.critic_width=4 algo.atoms=5
freeze_with_replay dqn-history 7 env.name=snake env.width=6 env.height=6 env.history=2 \
    net.encoder=none net.hidden=4 algo.epsilon_end=0.8 run.snapshot_every=192 eval.env.width=8
# At this rate it still trades. At a higher one its score would show nothing.
freeze ppo-trading 7 env.name=trading env.data=/dev/stdin env.symbol=all env.window=2 \
    env.episode=24 env.positions=-1,0,0.5,2 env.features=average,funding 'net.encoder=conv 2x2' \
    net.hidden=4 algo.lr=0.00001
# The smallest product that is rounded, in the one of the two arithmetics that every CPU has.
(
    export RONDO_ISA=portable
    freeze_with_replay dqn-bf16 7 env.name=cartpole run.precision=bf16 net.hidden=32,32 \
        algo.batch=256
)

cartpole="env.name=cartpole algo.name=ppo net.hidden=4 run.steps=448 $small"
quietly rondo train $cartpole --seeds 2 --run-dir made/group
cp -r made/group longer
quietly rondo train --run-dir longer run.steps=576
for seed in seed-1 seed-2; do mv longer/$seed/summary.json made/expected/$seed.later.json; done

sweep="rondo sweep $cartpole --tune algo.gamma=near1:0.9:0.999 --tune net.activation=tanh,relu
    --trials 4 --seeds 2 --keep 0 --jobs 1"
quietly $sweep --run-dir made/finished-sweep
$sweep --run-dir made/stopped-sweep >log 2>&1 &
until [ -e made/stopped-sweep/trials/2/checkpoint/state-000001 ]; do
    kill -0 $!
    sleep 0.002
done
kill $!
wait $! || true
if [ "$(wc -l <made/stopped-sweep/trials.jsonl)" != 2 ]; then
    echo "The sweep did not stop in its third trial. Try again." >&2
    exit 1
fi

quietly rondo walk-forward env.candles=672 env.window=2 env.episode=24 net.hidden=4 run.steps=448 \
    $small algo.lr=0.00001 --train 10d --validation 2d --test 1d --seeds 2 \
    --run-dir made/walk-forward

cp "$here/by-hand.ini" made
train made/by-hand.ini --run-dir by-hand
mv by-hand/config.ini made/by-hand.resolved.ini

# No test may pass by falling back to a first checkpoint.
rm made/runs/*/checkpoint/state-000001 made/group/*/checkpoint/state-000001
# These tell of this machine, or are only for people to look at.
find made \( -name trust-id -o -name train.log -o -name '*.html' -o -name '*.svg' \) -delete
find made -type d -empty -delete # git would not keep them
if grep -rlF -e "$scratch" -e "$build" -e "$here" made >&2; then
    echo "These files hold a path of this machine." >&2
    exit 1
fi

mkdir -p "$here/releases"
chmod -R a+rX made
cp -r made "$folder"
echo "made $folder"
