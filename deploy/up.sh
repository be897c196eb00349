#!/bin/sh
# Builds the images, makes keys, trains with Compose, and stops the stack when the learner is done.
set -eu

usage() {
    cat <<'END'
usage: deploy/up.sh [OPTION...] PRESET|FILE.ini [section.key=value ...]
  --actors N     actor containers (default 2)
  --run NAME     the run's folder in the volume (default: the name of the preset or the file)
  --input DIR    the folder in which the learner seeks FILE.ini and data (default deploy/presets)
  --gpu          train on an NVIDIA GPU
The same command resumes a run. The exit status is the learner's.
END
}

refuse() {
    echo "up.sh: $1" >&2
    exit 2
}

here=$(cd "$(dirname "$0")" && pwd)
actors=2 run='' input=$here/presets files=compose.yaml
while [ $# != 0 ]; do
    case $1 in
    --help) usage && exit ;;
    --gpu) files=compose.yaml:compose.gpu.yaml ;;
    --actors | --run | --input)
        [ $# -ge 2 ] || refuse "$1 needs a value"
        case $1 in --actors) actors=$2 ;; --run) run=$2 ;; --input) input=$2 ;; esac
        shift
        ;;
    -*) refuse "unknown option $1; see --help" ;;
    *) break ;;
    esac
    shift
done
[ $# != 0 ] || refuse "name a preset or an INI file; see --help"
[ -n "$run" ] || run=$(basename "$1" .ini)
case $actors in '' | *[!0-9]*) refuse "--actors needs a number, not '$actors'" ;; esac
case $run in */* | . | ..) refuse "--run needs a plain name, not '$run'" ;; esac
[ -d "$input" ] || refuse "--input: there is no folder $input"
case $1 in
*.ini) [ -f "$input/$1" ] || refuse "$1 is not in $input; name its folder with --input" ;;
esac
docker compose version >/dev/null 2>&1 || refuse "this needs Docker with its Compose plug-in"

# Compose splits the variable as a shell would.
RONDO_ARGS=$(for word in "$@"; do printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"; done)
RONDO_INPUT=$(cd "$input" && pwd)
export RONDO_ARGS RONDO_INPUT RONDO_RUN="$run" COMPOSE_FILE="$files"
cd "$here"

sh keys.sh ../keys
docker compose up --build --detach --scale "actor=$actors"
learner=$(docker compose ps --all --quiet learner)

# Actors that the learner never dismissed would keep waiting, and restarts cannot mend exit 2.
trap 'docker compose stop' EXIT
trap 'exit 1' INT TERM
trap 'trap - EXIT; exit 1' HUP # a lost terminal leaves the run going
while :; do
    since=$(docker inspect --format '{{.State.StartedAt}}' "$learner")
    docker logs --follow --since "$since" "$learner"
    sleep 1
    state=$(docker inspect --format '{{.State.Status}} {{.State.ExitCode}}' "$learner")
    case $state in exited* | dead* | *' 2') exit "${state#* }" ;; esac
done
