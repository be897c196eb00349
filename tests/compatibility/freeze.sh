#!/bin/sh
# Usage: freeze.sh BUILD
# Makes releases/VERSION from the programs in BUILD. `make freeze` builds them first.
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
train() { rondo train --page off "$@" >log 2>&1 || { cat log >&2 && exit 1; }; }

# Usage: freeze ALGORITHM-WORD ROUNDS [section.key=value ...]
# ROUNDS is such that episodes which are under way end in the two rounds that follow.
freeze() {
    name=$1 steps=$(($2 * 64)) run=made/runs/$1
    shift 2
    train --run-dir "$run" --allow-env ./catch.so algo.name="${name%%-*}" run.device=cpu \
        run.steps=$steps run.shards=2 run.envs=2 run.rollout=16 run.lag=1 run.log_rounds=5 \
        eval.every=192 eval.episodes=2 eval.max_steps=50 net.hidden=8 algo.batch=16 algo.lr=0.01 "$@"
    rm "$run/checkpoint/state-000001" # so that no test can pass by falling back to it
    rondo eval "$run" --allow-env ./catch.so --episodes 8 --max-steps 200 --json \
        >"made/expected/$name.scores.json"
    cp -r "$run" longer
    train --run-dir longer --allow-env ./catch.so run.steps=$((steps + 128))
    mv longer/summary.json "made/expected/$name.later.json"
    rm -rf longer "$run/trust-id"
}

# The replay wraps.
freeze_with_replay() { freeze "$@" replay.capacity=96 replay.start=64 algo.updates=4; }

cp "$here/../../docs/examples/catch.c" "$here/layout.c" made/plugin
cp "$build/include/rondo/env.h" made/plugin/rondo
${CC:-cc} -shared -fPIC -Imade/plugin -o catch.so made/plugin/catch.c

freeze_with_replay dqn-snake 7 env.name=snake env.width=6 env.height=6 replay.prioritized=true \
    algo.dueling=true algo.amsgrad=true algo.n_step=3 algo.epsilon_end=0.3 algo.epsilon_spread=1
freeze_with_replay dqn-cartpole 7 env.name=cartpole algo.exploration=softmax algo.tau=0.1
freeze_with_replay dqn-plugin 7 env.name=/plugins/catch.so env.size=6
freeze_with_replay sac-swingup 7 env.name=cartpole-swingup env.repeat=25 net.layer_norm=true \
    algo.critics=3 algo.target_critics=2
freeze_with_replay td3-reacher 7 env.name=reacher env.repeat=25
freeze drq-pixels 7 env.name=cartpole-balance env.repeat=25 env.pixels=8 env.frame_stack=2 \
    'net.encoder=conv 2x3 stride 2, conv 2x2' net.trunk=4 algo.shift=1 replay.capacity=72 \
    replay.start=64 algo.updates=2
freeze ppo-pendulum 12 env.name=pendulum algo.normalize_observations=true \
    algo.normalize_rewards=true net.activation=tanh
# With this seed and rate it trades. Mostly it would not, and its score would show nothing.
freeze ppo-trading 7 env.name=trading env.candles=3000 env.window=3 env.episode=24 \
    'net.encoder=conv 4x2' algo.normalize_rewards=true algo.lr=0.00001 run.seed=2
freeze_with_replay dqn-uav 7 env.name=uav env.city_width=8 env.city_height=8 env.drones=1-2 \
    env.devices=2 env.budget=10-20 env.view=compact env.mask=true net.hidden=4
freeze impala-coverage 7 env.name=uav env.task=coverage env.city_width=8 env.city_height=8 \
    env.drones=1 env.budget=10-20 env.global_pool=5 env.local_size=3 env.mask=true \
    env.empty_penalty=0 'net.encoder=conv 2x2, maxpool 2'
freeze impala-acrobot 31 env.name=acrobot run.log_rounds=12 eval.every=640

cp "$here/by-hand.ini" made
train made/by-hand.ini --run-dir by-hand
mv by-hand/config.ini made/by-hand.resolved.ini

mkdir -p "$here/releases"
cp -r made "$folder"
echo "made $folder"
