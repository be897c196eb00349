#!/bin/sh
# Usage: [PRESETS="NAME ..."] [SEEDS="N ..."] scores.sh [BUILD [section.key=value ...]]
# Trains each quick preset on seeds 1 to 5, scores its best policy on 200 fresh episodes, and prints
# a Markdown table. The exit status is 1 if a seed falls short of the score to reach.
set -euf
export LC_ALL=C

# preset | the key of `rondo eval --json` | the score to reach | a published reference
TARGETS='snake|mean_score|30|none
snake-grid|mean_score|80|none
cartpole-dqn|mean_return|475|500 (Zoo, DQN, 50k steps)
cartpole-ppo|mean_return|475|500 (Zoo, PPO, 100k steps)
cartpole-impala|mean_return|475|475 (Gymnasium)
pqn|mean_return|475|475 (Gymnasium)
recall|mean_return|0.95|none
acrobot-ppo|mean_return|-90|-73.5 (Zoo, PPO, 1M steps)
pendulum-ppo|mean_return|-220|-172 (Zoo, PPO, 100k steps)
pendulum-sac|mean_return|-200|-157 (Zoo, SAC, 20k steps)
pendulum-td3|mean_return|-200|-152 (Zoo, TD3, 20k steps)
pendulum-redq|mean_return|-200|-157 (Zoo, SAC, 20k steps)'

SOURCES="Seconds and learner busy are medians over the seeds. Snake's scores are points.
Zoo is the [RL Baselines3 Zoo's table](https://github.com/DLR-RM/rl-baselines3-zoo/blob/master/benchmark.md),
of one run each, on other episodes. Gymnasium is the \`reward_threshold\` of its CartPole-v1."

rondo=${1:-build}/bin/rondo
[ $# = 0 ] || shift
seeds=${SEEDS:-1 2 3 4 5}
known=$(echo "$TARGETS" | cut -d '|' -f 1 | xargs)
presets=${PRESETS:-$known}

refuse() { echo "scores: $1" >&2 && exit 2; }
target_of() { echo "$TARGETS" | awk -F '|' -v name="$1" -v at="$2" '$1 == name { print $at }'; }

for preset in $presets; do
    [ -n "$(target_of "$preset" 1)" ] || refuse "$preset has no score to reach; these do: $known"
done
for seed in $seeds; do
    case $seed in *[!0-9]*) refuse "the seed $seed is not a number" ;; esac
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM

# Usage: number_in FILE KEY. It takes the key's first value, and fails if that is no number.
number_in() {
    grep -o "\"$2\": *-\{0,1\}[0-9][-+.0-9eE]*" "$1" | sed 's/.*: *//; q' | grep . ||
        { echo "scores: no $2 in $(cat "$1")" >&2 && return 1; }
}

# Usage: measure PRESET SEED [section.key=value ...]. Prints "STEPS SCORE MILLISECONDS BUSY".
measure() {
    name=$1 run=$scratch/run seed_setting=run.seed=$2
    shift 2
    rm -rf "$run"
    start=$(date +%s%N)
    "$rondo" train "$name" "$seed_setting" "$@" --run-dir "$run" >"$scratch/log" 2>&1 ||
        { cat "$scratch/log" >&2 && exit 1; }
    milliseconds=$((($(date +%s%N) - start) / 1000000))
    "$rondo" eval "$run" --episodes 200 --json >"$scratch/eval.json"
    steps=$(number_in "$run/summary.json" steps)
    busy=$(number_in "$run/summary.json" learner_busy)
    score=$(number_in "$scratch/eval.json" "$(target_of "$name" 2)")
    echo "$steps $score $milliseconds $busy"
}

# Reads a preset's lines from `measure`. A score that falls short is bold, and fails the row.
print_row() {
    awk -v name="$1" -v goal="$(target_of "$1" 3)" -v reference="$(target_of "$1" 4)" '
        function insert(sorted, value, i) {
            for (i = NR; i > 1 && sorted[i - 1] > value; i--) sorted[i] = sorted[i - 1]
            sorted[i] = value
        }
        function median(sorted) { return (sorted[int((NR + 1) / 2)] + sorted[int(NR / 2) + 1]) / 2 }
        {
            steps = $1 < 999500 ? sprintf("%.0fk", $1 / 1e3) : sprintf("%.2gM", $1 / 1e6)
            mark = $2 + 0 < goal + 0 ? "**" : ""
            if (mark) short = 1
            scores = scores (NR > 1 ? ", " : "") mark sprintf("%.1f", $2) mark
            insert(seconds, $3 / 1000)
            insert(busy, 100 * $4)
        }
        END {
            printf "| `%s` | %s | %s | %s | %s | %.1f | %.0f%% |\n",
                name, steps, scores, goal, reference, median(seconds), median(busy)
            exit short
        }'
}

echo "| Preset | Steps | Scores | To reach | Reference | Seconds | Learner busy |"
echo "|---|---|---|---|---|---|---|"
short=''
for preset in $presets; do
    for seed in $seeds; do measure "$preset" "$seed" "$@"; done >"$scratch/seeds"
    print_row "$preset" <"$scratch/seeds" || short="$short $preset"
done
printf '\n%s\n' "$SOURCES"
[ -z "$short" ] || { echo "scores: a seed fell short in:$short" >&2 && exit 1; }
