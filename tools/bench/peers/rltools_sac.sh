#!/bin/sh
# Usage: rltools_sac.sh [BUILD [HIDDEN BATCH STEPS]]
# Races SAC on Pendulum against RLtools, each on one core, with the same networks, batch and number
# of updates. RLtools' headers come from its Python package. It needs pip, g++ and OpenBLAS's
# headers. Times are the best of RUNS (3) turns; Rondo's count the learner and the actor.
# The returns show only that both learned: RLtools' is of its last five training episodes, and
# Rondo's is from `rondo eval`.
set -eu

PACKAGE=rltools==2.2.1
WHEEL_SHA256=d36327057d57cdc290d1342165b4240b7db007896527a50f954c6966691dd8d7

build=${1:-build} hidden=${2:-64} batch=${3:-100} steps=${4:-10000}
source=$(dirname "$0")/rltools_sac.cpp
peer=$build/peers/rltools
driver=$peer/sac-$hidden-$batch-$steps
headers=$peer/rltools/external/rl_tools/include

fetch() {
    python3 -m venv "$peer/venv"
    "$peer/venv/bin/pip" download --quiet --disable-pip-version-check --no-deps -d "$peer" $PACKAGE
    wheel=$(echo "$peer"/rltools-*.whl)
    echo "$WHEEL_SHA256  $wheel" | sha256sum --check --quiet
    python3 -m zipfile -e "$wheel" "$peer"
}

# With the flags that RLtools' own package compiles with.
compile() {
    # shellcheck disable=SC2046 # one word for each flag
    g++ -std=c++17 -O3 -march=native -ffast-math -DNDEBUG -DRL_TOOLS_BACKEND_ENABLE_OPENBLAS \
        -DRACE_HIDDEN="$hidden" -DRACE_BATCH="$batch" -DRACE_STEPS="$steps" -isystem "$headers" \
        -o "$driver" "$source" $(pkg-config --cflags --libs openblas)
}

# Usage: timed NAME COMMAND...
# Appends the seconds of CPU time and of the clock to $runs/NAME.
timed() {
    name=$1
    shift
    # shellcheck disable=SC2016 # the inner shell expands these
    TIMEFORMAT='%U %S %R' LC_ALL=C taskset -c "$core" bash -c 'time "$@" >"$0" 2>&1' \
        "$runs/$name.log" "$@" 2>>"$runs/$name" || { cat "$runs/$name.log" >&2 && exit 1; }
}

if [ "$steps" -le $((batch + 1000)) ]; then
    echo "STEPS must be more than BATCH + 1000" >&2
    exit 2
fi
make -s BUILD="$build" "$build/bin/learner" "$build/bin/actor" "$build/bin/rondo" >&2
[ -d "$headers" ] || fetch
[ -n "$(find "$driver" -newer "$source" 2>/dev/null)" ] || compile
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT
core=$(taskset -cp $$ | sed 's/.*[ ,-]//')

# On a processor newer than itself, OpenBLAS would fall back on slow kernels.
export OPENBLAS_NUM_THREADS=1
if grep -q avx512bw /proc/cpuinfo; then export OPENBLAS_CORETYPE=SkylakeX; fi

# Rondo trains in whole rounds of 64 steps, so it may make a few more updates, and never fewer.
for run in $(seq "${RUNS:-3}"); do
    timed RLtools "$driver"
    timed Rondo "$build/bin/rondo" train pendulum-sac --run-dir "$runs/$run" --actors 1 \
        run.device=cpu run.threads=1 eval.episodes=0 run.steps="$steps" \
        replay.start=$((batch + 1)) algo.batch="$batch" net.hidden="$hidden,$hidden"
done

echo "SAC on Pendulum, ${hidden}x$hidden, batch $batch, $steps steps"
score=$("$build/bin/rondo" eval "$runs/1" --json | sed -n 's/.*"mean_return": *\([-0-9.]*\).*/\1/p')
awk -v returns="$(cat "$runs/RLtools.log") $score" '
    FNR == 1 { side++; cpu[side] = clock[side] = 1e9; name[side] = FILENAME }
    $1 + $2 < cpu[side] { cpu[side] = $1 + $2 }
    $3 < clock[side] { clock[side] = $3 }
    END {
        split(returns, score)
        for (i = 1; i <= 2; i++) {
            sub(".*/", "", name[i])
            printf "%-8s %6.2f s of CPU, %6.2f s on the clock, return %.0f\n", name[i],
                cpu[i], clock[i], score[i]
        }
        printf "ratio    %6.2f by CPU time, %6.2f by the clock\n", cpu[1] / cpu[2],
            clock[1] / clock[2]
    }
' "$runs/RLtools" "$runs/Rondo"
