#!/bin/sh
# Starts a run in kubectl's current namespace, from the files in kubernetes/ under names of its own.
set -eu

usage() {
    cat <<'END'
usage: deploy/kubernetes.sh --registry PREFIX [OPTION...] PRESET|FILE.ini [section.key=value ...]
  --registry PREFIX    where the images rondo-learner and rondo-actor are
  --actors N           actor pods (default 4)
  --run NAME           the run's name (default: that of the preset or the file)
  --input DIR          the folder of FILE.ini, data, plug-ins and modules: 1 MiB, without subfolders
  --allow-env NAME     code that the actors may run; repeatable
  --actor-image IMAGE  an image built on the target actor or actor-python
  --claim NAME         an existing claim to mount at /runs (default: one of 20 GiB for this run)
  --gpu                train on an NVIDIA GPU, with the image rondo-learner-gpu
The same command resumes a run that has stopped.
END
}

# As items of a YAML list in brackets, each after a comma.
quote() { for word in "$@"; do printf ", '%s'" "$(printf %s "$word" | sed "s/'/''/g")"; done; }

# As the replacement in one of sed's s|||. Kubernetes would expand $(NAME), and reads $$ as $.
literal() { printf %s "$1" | sed 's/[\\&|]/\\&/g; s/\$/$$/g'; }

here=$(cd "$(dirname "$0")" && pwd)
actors=4 input='' valued='--registry --claim'
# shellcheck source=deploy/options.sh
. "$here/options.sh"
[ -n "$registry" ] || refuse "name the images' registry with --registry; see --help"
[ "$actors" -gt 0 ] || refuse "--actors must be at least 1"
case $registry$actor_image$claim in *[!A-Za-z0-9._:/@-]*) refuse "an image or a claim has an odd name" ;; esac
if [ -n "$input" ]; then
    [ -z "$(find -L "$input" -mindepth 1 -type d ! -name '.*' ! -name __pycache__ -print -prune -o -type d -prune)" ] ||
        refuse "--input: a ConfigMap cannot hold the subfolders of $input; use an image or a claim"
    [ "$(find -L "$input" -maxdepth 1 -type f -exec cat {} + | head -c 1048577 | wc -c)" -le 1048576 ] ||
        refuse "--input: $input is over a ConfigMap's 1 MiB; use an image or a claim"
fi

fill() {
    sed -e "s|registry.example/rondo-learner|${registry%/}/rondo-learner${gpu:+-gpu}|" \
        -e "s|registry.example/rondo-actor|${actor_image:-${registry%/}/rondo-actor}|" \
        -e "s/\(name: rondo-\(learner\|actors\|actor\|runs\|input\)\)\([,}]\|$\)/\1-$label\3/" \
        -e "s|//rondo-learner:|//rondo-learner-$label:|; s|rondo/run: snake|rondo/run: '$label'|" \
        -e "s|claimName: rondo-runs|claimName: '${claim:-rondo-runs-$label}'|" \
        -e "s/\(parallelism\|completions\): 4/\1: $actors/; ${gpu:+s/# limits:/limits:/}" \
        -e "s|--threads=2]|--threads=2$(literal "$allowed")]|" \
        -e "s|, --run-dir=/runs/snake, snake]|$(literal "$settings")]|" "$@"
}
settings=$(quote "--run-dir=/runs/$run" "$@")
jobs=$(fill "$here/kubernetes/learner.yaml" && echo --- && fill "$here/kubernetes/actors.yaml")

kubectl get secret rondo-learner-keys rondo-actor-keys >/dev/null
active=$(kubectl get job "rondo-learner-$label" --ignore-not-found --output 'jsonpath={.status.active}')
[ "${active:-0}" = 0 ] ||
    refuse "$run is running; give another --run, or stop it: kubectl delete jobs -l rondo/run=$label"

# A Job that has ended stays, and cannot be changed or started again.
kubectl delete jobs,services,configmaps --selector "rondo/run=$label" --cascade=foreground
if [ -n "$input" ]; then
    kubectl create configmap "rondo-input-$label" --from-file "$input" --dry-run=client --output yaml |
        kubectl label --local --filename - "rondo/run=$label" --output yaml | kubectl create --filename -
fi
[ -n "$claim" ] || [ -n "$(kubectl get pvc "rondo-runs-$label" --ignore-not-found --output name)" ] ||
    fill "$here/kubernetes-claim.yaml" | kubectl create --filename -
printf '%s\n' "$jobs" | kubectl create --filename -
echo "To follow it: kubectl logs -f job/rondo-learner-$label"
echo "To clear it, but keep its results: kubectl delete jobs,services,configmaps -l rondo/run=$label"
