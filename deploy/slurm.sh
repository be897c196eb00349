#!/bin/bash
# One learner on the first node, and an actor on every node. From a folder that all nodes share:
#     sbatch --nodes=8 deploy/slurm.sh RUN_DIR PRESET|FILE.ini [section.key=value ...]
# --allow-env NAME and --python PATH, after RUN_DIR, go to the actors.
# RONDO_BIN (default: build/bin), RONDO_KEYS (keys) and RONDO_PORT may be set.
#SBATCH --job-name=rondo
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
# Not --no-kill: if the learner's node failed, Slurm 22.05 would leave the job idle to its time limit.
set -u

stopping='' warned=''
trap 'warned=yes' USR1
trap 'stopping=cancelled' TERM # or pre-empted or a node failed, and Slurm requeues the job itself

refuse() {
    echo "slurm.sh: $1" >&2
    exit 2
}

if [ $# -lt 2 ] || [ -z "${SLURM_JOB_ID:-}" ] || [[ $1 = -* ]]; then
    refuse "usage: sbatch slurm.sh RUN_DIR PRESET|FILE.ini [section.key=value ...]"
fi
run_dir=$1
shift
for_learner=() for_actors=()
while [ $# != 0 ]; do
    case $1 in
    --allow-env=* | --python=*) for_actors+=("$1") ;;
    --allow-env | --python)
        [ $# -ge 2 ] || refuse "$1 needs a value"
        for_actors+=("$1=$2")
        shift
        ;;
    *) for_learner+=("$1") ;;
    esac
    shift
done

export PATH="${RONDO_BIN:-$PWD/build/bin}:$PATH"
command -v learner >/dev/null || refuse "there is no learner in ${PATH%%:*}; set RONDO_BIN"
keys=${RONDO_KEYS:-keys}
port=${RONDO_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
# A node's name may be an alias that only Slurm knows.
[[ $(scontrol show node "$SLURMD_NODENAME") =~ NodeAddr=([^[:space:]]+) ]] || exit
address=${BASH_REMATCH[1]}

# Of jobs that start together, all use the keys of the first.
if [ ! -e "$keys" ]; then
    fresh=${keys%/}.$SLURM_JOB_ID
    rondo keygen "$fresh" >/dev/null || exit
    mv -T "$fresh" "$keys" 2>/dev/null || rm -r "$fresh"
fi

# Usage: act NODES [SRUN_OPTION]
# An actor that crashes starts again. Exit 0 is a dismissal, and exit 2 would only recur.
steps=()
act() {
    # shellcheck disable=SC2016 # the inner shell expands these
    srun "${@:2}" --nodes="$1" --ntasks="$1" --ntasks-per-node=1 --cpu-bind=none --export=ALL \
        --no-kill --kill-on-bad-exit=0 --wait=0 \
        sh -c 'for try in 1 2 3 4 5 6 7 8; do "$@"; s=$?; case $s in 0 | 2) break ;; esac; done; exit $s' \
        sh actor --connect="tcp://$address:$port" --keys="$keys/actor" "${for_actors[@]}" &
    steps+=($!)
}
trap 'kill "${steps[@]}" 2>/dev/null' EXIT
for ((group = 0; group < ${SLURM_HET_SIZE:-0}; group++)); do
    nodes=SLURM_JOB_NUM_NODES_HET_GROUP_$group
    act "${!nodes}" --het-group="$group"
done
[ ${#steps[@]} != 0 ] || act "$SLURM_JOB_NUM_NODES"

# Forgets the steps that have ended. Once a step was dismissed, the learner is about to finish.
dismissed=''
watch_actors() {
    local i status
    for i in "${!steps[@]}"; do
        kill -0 "${steps[i]}" 2>/dev/null && continue
        wait "${steps[i]}"
        status=$?
        unset 'steps[i]'
        [ "$status" != 0 ] || dismissed=yes
        [ ${#steps[@]} != 0 ] || [ -n "$dismissed" ] || stopping=${stopping:-no-actors-$status}
    done
}

# The warning of a short job comes as it starts, so such a job trains for 3/4 of its time first.
stop_at=''
watch_time() {
    [ -n "$warned" ] || return
    if [ -z "$stop_at" ]; then
        local start end
        read -r start end < <(SLURM_TIME_FORMAT=%s squeue --noheader --job="$SLURM_JOB_ID" --format='%S %e')
        stop_at=$((end - start < 1200 ? end - (end - start) / 4 : 0))
    fi
    [ "$(date +%s)" -lt "${stop_at:=0}" ] || stopping=${stopping:-time-limit}
}

# Returns the learner's status. Told to stop, it saves a checkpoint first.
learn() {
    learner --listen="tcp://0.0.0.0:$port" --keys="$keys/learner" --run-dir="$run_dir" "${for_learner[@]}" &
    local learner=$! status
    while [ -z "$stopping" ] && kill -0 "$learner" 2>/dev/null; do
        sleep 1
        watch_actors
        watch_time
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
    learn
    status=$?
    case $status in 0 | 2) exit "$status" ;; esac
    if [ -n "$stopping" ] || [ ${#steps[@]} = 0 ]; then break; fi
done
case $stopping in
no-actors-2) refuse "the actors refuse this run; see their messages above" ;;
no-actors-*) stopping='no actor is left' ;;
esac
echo "slurm.sh: the run is not finished: ${stopping:-the learner keeps failing}" >&2
if [ "$stopping" = time-limit ]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit 1
