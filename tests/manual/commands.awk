# Turns a page of the manual into the bash script of its commands, and lists those that it leaves
# out in the file `skipped`.
#
# Every block of shell runs: one fenced as sh, or an untagged or indented one that starts with one
# of our programs. A comment before a block makes exceptions for it, separated by semicolons:
#
#   <!-- check: skip gpu -->                   leaves the block out, for a reason listed below
#   <!-- check: skip network "pip install" --> leaves out the commands that start so
#   <!-- check: train with run.steps=100 -->   adds words to each `rondo train`; likewise any other

BEGIN {
    why["slow"] = "it is slow"
    why["gpu"] = "it needs a GPU"
    why["docker"] = "it needs Docker"
    why["machines"] = "it needs other machines"
    why["root"] = "it needs root, or an installed Rondo"
    why["network"] = "it downloads"
    why["server"] = "it runs until it is stopped"
    why["ci"] = "another check runs it"
}

function refuse(problem) {
    print FILENAME ":" FNR ": " problem >"/dev/stderr"
    failed = 1
}

function quoted(text) {
    gsub(/'/, "'\\''", text)
    return "'" text "'"
}

function is_command(line) {
    return line ~ /^ *(rondo|learner|actor|make|sh|cc|pip|python3?)( [^ ]|$)/
}

function read_exception(text,    words, prefix) {
    split(text, words, " ")
    if (text ~ /^[a-z-]+ with ./) {
        additions = additions " [" words[1] "]=" quoted(substr(text, length(words[1]) + 7))
    } else if (text ~ /^skip [a-z]+( ".+")?$/ && words[2] in why) {
        prefix = match(text, /".+"/) ? substr(text, RSTART + 1, RLENGTH - 2) : ""
        reason_of[prefix] = why[words[2]]
        unmet[prefix] = 1
    } else {
        refuse("unknown exception: " text)
    }
}

function reason_to_skip(command,    prefix) {
    for (prefix in reason_of) {
        if (substr(command, 1, length(prefix)) != prefix) continue
        delete unmet[prefix]
        return reason_of[prefix]
    }
    return ""
}

function begin_block() {
    in_block = 1
    marked = 0
    print "additions=(" additions ")"
}

function end_block(    prefix) {
    for (prefix in unmet) refuse("no command starts with \"" prefix "\"")
    split("", unmet)
    split("", reason_of)
    additions = ""
    in_block = 0
}

# The test after a command is for `a && b`, whose first half `set -e` does not watch.
function take_line(line,    reason, place, title) {
    sub(/^ +/, "", line)
    if (line ~ /^(#|$)/) return
    if (command == "") start = FNR
    command = command line
    if (sub(/\\$/, "", command)) return
    place = FILENAME ":" start
    title = command
    sub(/ +#.*/, "", title)
    reason = reason_to_skip(command)
    if (reason != "") {
        print place ": " reason ": " title >skipped
    } else {
        print "announce " quoted(place ": " title) "\n" command
        if (title !~ /(^|; *)(do|then|else)$/) print "test $? = 0"
    }
    command = ""
}

fenced && /^```/ {
    fenced = 0
    if (in_block) end_block()
    next
}

fenced {
    if (untagged && !in_block && is_command($0)) begin_block()
    untagged = 0
    if (in_block) take_line($0)
    next
}

in_block && /^    / {
    take_line($0)
    next
}

in_block { end_block() }

/^ *```/ {
    if (/^ /) refuse("an indented fence is not read")
    fenced = 1
    untagged = $0 == "```"
    if (/^```(sh|bash|shell)$/) begin_block()
    next
}

/^    / && after_blank && is_command($0) {
    begin_block()
    take_line($0)
    next
}

{ after_blank = $0 == "" }

/^<!-- check: .* -->$/ {
    count = split(substr($0, 13, length($0) - 16), exceptions, /; */)
    for (i = 1; i <= count; i++) read_exception(exceptions[i])
    marked = 1
    next
}

marked && /./ {
    refuse("the comment above is not before a block of shell")
    marked = 0
    end_block()
}

END {
    if (in_block) end_block()
    exit failed
}
