#!/bin/sh
# Builds the images, makes keys, trains with Compose, and stops the stack when the learner is done.
set -eu

usage() {
    cat <<'END'
usage: deploy/up.sh [OPTION...] PRESET|FILE.ini [section.key=value ...]
  --actors N           actor containers (default 2)
  --run NAME           the run's folder in the volume (default: the name of the preset or the file)
  --input DIR          the folder of FILE.ini, data, plug-ins and modules (default deploy/presets)
  --allow-env NAME     code that the actors may run; repeatable
  --actor-image IMAGE  an image built on the target actor or actor-python
  --gpu                train on an NVIDIA GPU
The same command resumes a run. The exit status is the learner's.
END
}

# Compose splits its variables as a shell would.
quote() { for word in "$@"; do printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"; done; }

here=$(cd "$(dirname "$0")" && pwd)
actors=2 input=$here/presets valued=''
# shellcheck source=deploy/options.sh
. "$here/options.sh"
docker compose version >/dev/null 2>&1 || refuse "this needs Docker with its Compose plug-in"

RONDO_ARGS=$(quote "$@") RONDO_INPUT=$(cd "$input" && pwd)
export RONDO_ARGS RONDO_INPUT RONDO_RUN="$run" RONDO_ACTOR_ARGS="$allowed" RONDO_ACTOR_IMAGE="$actor_image"
export COMPOSE_PROJECT_NAME="rondo-$label" COMPOSE_FILE="compose.yaml${gpu:+:compose.gpu.yaml}"
cd "$here"

docker volume create rondo_runs >/dev/null
sh keys.sh ../keys
docker compose up --build --detach --scale "actor=$actors"
echo "The Compose project of this run is $COMPOSE_PROJECT_NAME"
learner=$(docker compose ps --all --quiet learner)

# The learner would wait for other actors for ever.
all_actors_refuse() {
    states=$(docker compose ps --all --quiet actor |
        xargs -r docker inspect --format '{{.State.Status}} {{.State.ExitCode}}' | sort -u)
    [ "$states" = 'exited 2' ]
}

# Actors that the learner never dismissed would keep waiting, and restarts cannot mend exit 2.
shown='' log=''
trap 'docker compose stop' EXIT
trap 'exit 1' INT TERM
trap 'trap - EXIT; exit 1' HUP # a lost terminal leaves the run going
while :; do
    state=$(docker inspect --format '{{.State.Status}} {{.State.ExitCode}}' "$learner")
    since=$(docker inspect --format '{{.State.StartedAt}}' "$learner")
    if [ "$since" != "$shown" ]; then
        docker logs --follow --since "$since" "$learner" &
        shown=$since log=$!
    fi
    case $state in exited* | dead* | *' 2')
        wait "$log" || true
        exit "${state#* }"
        ;;
    esac
    if all_actors_refuse; then
        docker compose logs --tail 5 actor
        refuse "the actors refuse this run"
    fi
    sleep 1
done
