# Usage: awk -f headline.awk docs/benchmarks.md README.md
# Checks the README's table against the benchmarks. Each of its rows names its source in a comment,
# "<!-- row: FIRST CELL -->", and must repeat that row's columns Rondo, Ratio and Peer.

BEGIN { FS = " *\\| *" }

function refuse(problem) {
    print FILENAME ":" FNR ": " problem
    failed = 1
}

function first_number(text) {
    return match(text, /[0-9][0-9,.]*/) ? substr(text, RSTART, RLENGTH) : ""
}

function cell(heading) { return heading in column ? $column[heading] : "" }

!/^\|/ { split("", column); in_table = 0; next }

NR == FNR && !in_table {
    for (i = 2; i < NF; i++) column[$i] = i
    in_table = 1
    next
}

NR == FNR {
    row = $2
    gsub(/`/, "", row)
    if (!("Peer" in column)) next
    ours[row] = first_number(cell("Rondo"))
    against[row] = cell("Ratio") == "" ? "" : cell("Ratio") " × " cell("Peer")
    next
}

!match($2, /<!-- row: .* -->/) {
    if ($3 $4 ~ /^[0-9]/) refuse("this result names no row of the benchmarks")
    next
}

{
    row = substr($2, RSTART + 10, RLENGTH - 14)
    if (!(row in ours)) refuse("no such row: " row)
    else if (first_number($3) != ours[row]) refuse("the row " row " has " ours[row])
    else if ($4 != against[row]) refuse("the row " row " has " against[row])
}

END { exit failed }
