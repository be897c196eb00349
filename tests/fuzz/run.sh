#!/bin/sh
# Usage: run.sh BUILD seconds|runs AMOUNT TARGET...
# A timed run adds to the corpus in BUILD/corpus. A counted one starts from the seeds alone. An input
# that fails is kept in BUILD/findings; give it to BUILD/fuzzers/TARGET to see the failure again.
set -eu
build=$1 mode=$2 amount=$3
shift 3
mkdir -p "$build/findings" "$build/logs"

# The targets write files and wait for the disk.
[ ! -w /dev/shm ] || export TMPDIR=/dev/shm
export UBSAN_OPTIONS=print_stacktrace=1

# The sanitizers need fixed addresses on some kernels, and so does a run that is to repeat.
fixed=$(setarch -R echo setarch -R 2>/dev/null || true)

# One target for each core at a time.
if [ $# != 1 ]; then
    printf '%s\n' "$@" | xargs -n 1 -P "$(nproc)" sh "$0" "$build" "$mode" "$amount"
    exit
fi

target=$1
corpus=$build/corpus/$target limit=-max_total_time=$amount seed=0 log=$build/logs/$target.log
if [ "$mode" = runs ]; then
    corpus=$build/seeds/$target limit=-runs=$amount seed=1
    rm -rf "$corpus"
fi
if FUZZ_SEEDS=$corpus $fixed "$build/fuzzers/$target" "$limit" -seed=$seed -reload=0 \
    -timeout=20 -close_fd_mask=3 -artifact_prefix="$build/findings/$target-" "$corpus" \
    >"$log" 2>&1; then
    printf 'ok      %s %s\n' "$target" "$(grep -E 'DONE|^    .* accepted$' "$log")"
else
    echo "FAILED  $target (the whole log is $log)"
    grep -v '^#[0-9]' "$log" | tail -n 60
    exit 1
fi
