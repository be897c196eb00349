# Checks that each relative link of the pages leads to a file, and to one of its headings.

function refuse(problem) {
    print FILENAME ":" FNR ": " problem
    failed = 1
}

# As GitHub makes it.
function anchor_of(heading) {
    sub(/^#+ +/, "", heading)
    heading = tolower(heading)
    gsub(/[^a-z0-9 _-]/, "", heading)
    gsub(/ /, "-", heading)
    return heading
}

function has_heading(page, anchor,    line, in_code, found) {
    while ((getline line <page) > 0) {
        if (line ~ /^```/) in_code = !in_code
        if (!in_code && line ~ /^#+ / && anchor_of(line) == anchor) found = 1
    }
    close(page)
    return found
}

function check_link(target,    parts, path) {
    if (target ~ /^https?:/) return
    split(target, parts, "#")
    path = FILENAME
    if (parts[1] != "") {
        sub(/[^\/]*$/, "", path)
        path = path parts[1]
    }
    if (path ~ /'/ || system("test -e '" path "'") != 0) refuse("no such file: " target)
    else if (parts[2] != "" && !has_heading("./" path, parts[2])) refuse("no such heading: " target)
}

function check_links(text,    target) {
    gsub(/`[^`]*`/, "", text)
    while (match(text, /\]\([^)]*\)/)) {
        target = substr(text, RSTART + 2, RLENGTH - 3)
        text = substr(text, RSTART + RLENGTH)
        check_link(target)
    }
}

FNR == 1 { fenced = 0 }
/^```/ { fenced = !fenced }
!fenced { check_links($0) }

END { exit failed }
