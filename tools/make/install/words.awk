# Writes the table that completion.bash reads; the input is write_help's, in install.sh.

function add(list, word) {
    if ((list, word) in seen) return
    seen[list, word] = 1
    if (!(list in words)) lists[++count] = list
    words[list] = words[list] " " word
}

/^@ / { kind = $2; command = $3; section = ""; next }
/^[A-Z][a-z ]*:$/ { section = $1; next }

# The usage line tells what the plain words may be. "@NAME" stands for another list.
kind == "command" && /^Usage: / {
    if (/PRESET/ || command == "rondo-presets") add(command, "@presets")
    if (/ENV/ || command == "rondo-check-env") add(command, "@env.name=")
    if (/section\.key=/) add(command, "@settings")
    else if (/env\.[a-z]+=/) add(command, "@env-settings")
    if (/FILE|DIR/) add(command, "@files")
    for (i = 3; i <= NF; i++) {
        word = $i
        gsub(/[][]/, "", word)
        if (word ~ /^[a-z]+$/ && "rondo-" word != command) add(command, word)
    }
}

command == "rondo" && section == "Commands:" && /^  [a-z]/ { add(command, $1) }

# "  --seed N   picks the episodes"
kind == "command" && section == "Options:" && /^  +-/ {
    split($0, columns, /  +/)
    parts = split(columns[2], part, /,? /)
    for (i = 1; i <= parts; i++) {
        if (part[i] !~ /^-/) continue
        add(command " options", part[i])
        if (columns[2] ~ / [^-]/) add(command " " part[i], "@files")
    }
}

kind == "presets" { add("presets", $1) }
kind == "settings" && /^With [a-z.]+ = / { add($2 "=", $4) }

# "  env.decimal = auto  (auto, point or comma)"
kind == "settings" && /^  [a-z]+\.[a-z0-9_]+ = / {
    add("settings", $1 "=")
    if ($1 ~ /^env\./) add("env-settings", $1 "=")
    if (!match($0, /\(([a-z0-9_-]+, )*[a-z0-9_-]+ or [a-z0-9_-]+\)$/)) next
    parts = split(substr($0, RSTART + 1, RLENGTH - 2), part, /, | or /)
    for (i = 1; i <= parts; i++) add($1 "=", part[i])
}

END {
    print "# Bash completion for Rondo, made from its --help.\n\ndeclare -gA _rondo_lists=("
    for (i = 1; i <= count; i++) printf "    ['%s']='%s'\n", lists[i], substr(words[lists[i]], 2)
    print ")\n"
}
