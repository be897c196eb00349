#!/bin/bash
# One learner on the first node, and an actor on every node. From a folder that all nodes share:
#     sbatch --nodes=8 deploy/slurm.sh RUN_DIR PRESET|FILE.ini [section.key=value ...]
# RONDO_BIN (default: build/bin), RONDO_KEYS (keys) and RONDO_PORT may be set.
#SBATCH --job-name=rondo
#SBATCH --exclusive
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
set -u

if [ $# -lt 2 ] || [ -z "${SLURM_JOB_ID:-}" ]; then
    echo "usage: sbatch slurm.sh RUN_DIR PRESET|FILE.ini [section.key=value ...]" >&2
    exit 2
fi
run_dir=$1
shift
export PATH="${RONDO_BIN:-$PWD/build/bin}:$PATH"
keys=${RONDO_KEYS:-keys}
port=${RONDO_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
[ -e "$keys" ] || rondo keygen "$keys" || exit

stopping=''
trap 'stopping=${stopping:-time-limit}' USR1
trap 'stopping=cancelled' TERM # or pre-empted, and then Slurm requeues the job itself

# An actor that crashes starts again. Exit 0 is a dismissal, and exit 2 would only recur.
# shellcheck disable=SC2016 # the inner shell expands these
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --cpu-bind=none \
    --no-kill --kill-on-bad-exit=0 --wait=0 \
    sh -c 'for try in 1 2 3 4 5 6 7 8; do "$@"; s=$?; case $s in 0 | 2) break ;; esac; done; exit $s' \
    sh actor --connect="tcp://$SLURMD_NODENAME:$port" --keys="$keys/actor" &
actors=$!
trap '[ -z "$actors" ] || kill "$actors" 2>/dev/null' EXIT

# Returns the learner's status. Told to stop, it saves a checkpoint first.
learn() {
    learner --listen="tcp://0.0.0.0:$port" --keys="$keys/learner" --run-dir="$run_dir" "$@" &
    local learner=$! status
    while [ -z "$stopping" ] && kill -0 "$learner" 2>/dev/null; do
        sleep 1
        if [ -n "$actors" ] && ! kill -0 "$actors" 2>/dev/null; then
            wait "$actors" || stopping=${stopping:-no-actors}
            actors=''
        fi
    done
    kill "$learner" 2>/dev/null
    # A signal ends a wait early.
    while
        wait "$learner"
        status=$?
        kill -0 "$learner" 2>/dev/null
    do :; done
    return "$status"
}

for _ in 1 2 3 4; do
    learn "$@"
    status=$?
    case $status in 0 | 2) exit "$status" ;; esac
    if [ -n "$stopping" ] || [ -z "$actors" ]; then break; fi
done
echo "slurm.sh: the run is not finished: ${stopping:-the learner keeps failing}" >&2
if [ "$stopping" = time-limit ]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit 1
