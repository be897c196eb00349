# Checks that the commands, flags, settings, output keys and source paths in the pages exist.
# `names` is the file that names.sh printed, and `root` the root of the tree.

BEGIN {
    while ((getline line <names) > 0) known[line] = 1
}

function refuse(problem) {
    print FILENAME ":" FNR ": " problem
    failed = 1
}

function check_settings(text,    name) {
    while (match(text, /[ `'(](run|eval|selfplay|algo|net|replay|env)\.[a-z][a-z0-9_]+/)) {
        name = substr(text, RSTART + 1, RLENGTH - 1)
        text = substr(text, RSTART + RLENGTH)
        if (!(("setting " name) in known) && !(("word " name) in known) &&
            name !~ /\.(sh|py|key)$/)
            refuse("no such setting: " name)
    }
}

# A flag after one of our programs must be that program's. One that starts a span may be any's.
function check_flags(text,    words, count, i, command, flag) {
    sub(/ +#.*/, "", text)
    gsub(/[][]/, "", text)
    count = split(text, words, " ")
    for (i = 1; i <= count; i++) {
        flag = words[i]
        sub(/[=,].*/, "", flag)
        if (flag ~ /^(&&|\|)$/) {
            command = ""
        } else if (i == 1 || words[i - 1] ~ /^(&&|\|)$/) {
            command = flag ~ /^(rondo|learner|actor)$/ ? flag : ""
            if (i == 1 && flag ~ /^--[a-z]/ && !(("flag " flag) in known || ("word " flag) in known))
                refuse("no such flag: " flag)
        } else if (command == "rondo" && flag ~ /^[a-z]/) {
            command = command " " flag
            if (!(("flag " command " --help") in known)) refuse("no such command: " command)
        } else if (command != "" && flag ~ /^--?[a-z]/ && !(("flag " command " " flag) in known)) {
            refuse("no such flag of " command ": " flag)
        }
    }
}

# The pages on internals and on the Python package also name functions and variables.
function check_word(word) {
    if (("word " word) in known) return
    if (FILENAME ~ /(architecture|formats|python)\.md$/ && ("identifier " word) in known) return
    refuse("no such name: " word " (if it is not Rondo's, add it to tests/manual/other-words.txt)")
}

function check_span(span) {
    check_flags(span)
    if (span ~ /^[a-z][a-z0-9_]*$/) check_word(span)
    if (span ~ /^(actor|common|deploy|learner|proto|tests|tools)\/[a-z0-9_.\/-]*$/ &&
        system("test -e '" root "/" span "'") != 0)
        refuse("no such path: " span)
}

FNR == 1 { fenced = 0 }
/^```/ { fenced = !fenced; shell = /^```sh/; python = /^```python/; next }
!(fenced && python) { check_settings(" " $0) }
fenced && shell { check_flags($0) }

!fenced {
    count = split($0, parts, "`")
    for (part = 2; part < count; part += 2) check_span(parts[part])
}

END { exit failed }
