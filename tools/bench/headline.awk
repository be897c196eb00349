# Usage: awk -f headline.awk docs/benchmarks.md README.md
# Prints the README with its table made from the benchmarks. A row there keeps its first cell, which
# names its source as "<!-- row: FIRST CELL -->". A bold line in the benchmarks gives the unit below.

BEGIN {
    FS = " *\\| *"
    units["**Thousands of steps a second**"] = "k steps/s"
    units["**Updates a second**"] = " updates/s"
    units["**Seconds to a score**"] = " s"
}

function refuse(problem) {
    print FILENAME ":" FNR ": " problem >"/dev/stderr"
    failed = 1
}

function cell(heading) { return heading in column ? $column[heading] : "" }

NR == FNR {
    if (!/^\|/) {
        split("", column)
        in_table = 0
        unit = ""
    } else if (!in_table) {
        for (i = 2; i < NF; i++) column[$i] = i
        in_table = 1
    } else if ($2 ~ /^\*\*/) {
        unit = $2 in units ? units[$2] : ""
    } else if (unit != "") {
        row = $2
        gsub(/`/, "", row)
        split(cell("Rondo"), words, " ")
        against = cell("Ratio") == "" ? "" : cell("Ratio") " × " cell("Peer") " "
        results[row] = words[1] unit " | " against "| " cell("CPU")
    }
    next
}

/^\|/ && match($2, /<!-- row: .* -->/) {
    row = substr($2, RSTART + 10, RLENGTH - 14)
    if (!(row in results)) refuse("no such row: " row)
    else print "| " $2 " | " results[row] " |"
    next
}

/^\|/ && $3 $4 ~ /^[0-9]/ { refuse("this result names no row of the benchmarks") }

{ print }

END { exit failed }
