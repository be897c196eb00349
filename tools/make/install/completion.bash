# shellcheck shell=bash disable=SC2154 # the table is put before this

# Offers the words of list $1 that begin with $2.
_rondo_offer() {
    local word
    for word in ${_rondo_lists[$1]-}; do
        case $word in
        @files) wants_files=yes ;;
        @*) _rondo_offer "${word#@}" "$2" ;;
        "$2"*) COMPREPLY+=("$word") ;;
        esac
    done
}

# Bash splits COMP_WORDS at "=" and ":" too, so this takes its words from the line.
_rondo() {
    local IFS=$' \t\n' line=${COMP_LINE:0:COMP_POINT} words wants_files=''
    # shellcheck disable=SC2162 # a backslash keeps a space inside its word
    read -a words <<<"${line}x"
    local word=${words[-1]%x} previous=${words[-2]} command=${words[0]##*/}
    [[ $command != rondo || ${#words[@]} == 2 ]] || command=rondo-${words[1]}

    COMPREPLY=()
    if [[ $previous == -* && ${_rondo_lists[$command $previous]-} ]]; then
        _rondo_offer "$command $previous" "$word"
    elif [[ $word == *=* ]]; then
        # Readline then completes the value alone, be it a choice or a file.
        [[ $COMP_WORDBREAKS != *=* ]] || _rondo_offer "${word%%=*}=" "${word#*=}"
        return 0
    elif [[ $word == -* ]]; then
        _rondo_offer "$command options" "$word"
    else
        _rondo_offer "$command" "$word"
    fi

    # With nothing on offer, `-o default` has readline complete files.
    if [[ $wants_files && ${#COMPREPLY[@]} != 0 ]]; then
        local before=${#COMPREPLY[@]}
        mapfile -t -O "$before" COMPREPLY < <(compgen -f -- "$word")
        ((${#COMPREPLY[@]} == before)) || compopt -o filenames 2>/dev/null
    fi
    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -o default -F _rondo rondo learner actor
