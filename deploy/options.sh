# shellcheck shell=sh disable=SC2034,SC2154 # the variables are shared with the script
# Reads the options of up.sh and kubernetes.sh, and leaves the learner's words in "$@". The script
# defines `usage`, `quote`, its defaults, and in `valued` the options that only it takes.

refuse() {
    echo "${0##*/}: $1" >&2
    exit 2
}

run='' gpu='' allowed='' actor_image='' registry='' claim=''
while [ $# != 0 ]; do
    case $1 in
    --help) usage && exit ;;
    --gpu) gpu=yes && shift && continue ;;
    --*=*) name=${1%%=*} value=${1#*=} words=1 ;;
    -*) name=$1 value=${2:-} words=2 ;;
    *) break ;;
    esac
    case " --actors --run --input --allow-env --actor-image $valued " in
    *" $name "*) [ -n "$value" ] || refuse "$name needs a value" ;;
    *) refuse "unknown option $name; see --help" ;;
    esac
    case $name in
    --actors) actors=$value ;;
    --run) run=$value ;;
    --input) input=$value ;;
    --allow-env) allowed=$allowed$(quote "--allow-env=$value") ;;
    --actor-image) actor_image=$value ;;
    --registry) registry=$value ;;
    --claim) claim=$value ;;
    esac
    shift "$words"
done

[ $# != 0 ] || refuse "name a preset or an INI file; see --help"
for word in "$@"; do
    case ${word%%=*} in
    --actors | --run | --input | --allow-env | --actor-image | --registry | --claim | --gpu)
        refuse "${word%%=*} goes before $1"
        ;;
    esac
done
[ -n "$run" ] || run=$(basename "$1" .ini)
case $actors in *[!0-9]*) refuse "--actors needs a number, not '$actors'" ;; esac
case $run in */* | . | ..) refuse "--run needs a plain name, not '$run'" ;; esac
[ -z "$input" ] || [ -d "$input" ] || refuse "--input: there is no folder $input"
case $1 in
*.ini) [ -f "${input:-/nowhere}/$1" ] || refuse "$1 is not in ${input:-the image}; name its folder with --input" ;;
esac

# The run's name as Compose and Kubernetes allow it. One that had to change gains a checksum, so
# that two runs never share a label.
label=$(printf %s "$run" | LC_ALL=C tr '[:upper:]' '[:lower:]' | LC_ALL=C tr -c 'a-z0-9' - |
    cut -c1-30 | sed 's/^-*//; s/-*$//')
[ "$label" = "$run" ] || label=${label:-run}-$(printf %s "$run" | cksum | cut -d' ' -f1)
