# Turns each --help into NAME.1 in the current directory; the input is write_help's, in install.sh.
# The list of settings joins rondo-settings.1. VERSION and DOCS come from the environment.

function escaped(text,    i, letter, out) {
    for (i = 1; i <= length(text); i++) {
        letter = substr(text, i, 1)
        out = out (letter in escapes ? escapes[letter] : letter)
    }
    return "\\&" out
}

function put(line) { print line > (page ".1") }

function put_item(term, meaning) {
    put(".TP\n\\fB" escaped(term) "\\fR")
    if (meaning != "") put(escaped(meaning))
}

# A command's line in `rondo --help`, or else the first clause of its summary.
function purpose(summary) {
    if (page in purposes) return purposes[page]
    sub(/[.:]( .*)?$/, "", summary)
    return tolower(substr(summary, 1, 1)) substr(summary, 2)
}

function begin_page(summary) {
    put(".TH " toupper(page) " 1 \"\" \"Rondo " ENVIRON["VERSION"] "\" \"Rondo Manual\"\n.nh\n.ad l")
    put(".SH NAME\n" page " \\- " substr(escaped(purpose(summary)), 3))
    put(".SH SYNOPSIS\n" escaped(usage) "\n.SH DESCRIPTION")
    begun[page] = 1
}

function end_page(    i) {
    put(".SH EXIT STATUS\n0 when done; 2 for bad usage, a bad config or a bad input file; else 1.")
    put(".SH SEE ALSO")
    if (page != "rondo") put(".BR rondo (1)")
    else for (i = 2; i <= count; i++) put(".BR " escaped(pages[i]) " (1)" (i < count ? "," : ""))
    put(".PP\nThe manual:\n.nf\n" escaped(ENVIRON["DOCS"]) "\n.fi")
}

BEGIN {
    escapes["\\"] = "\\e"; escapes["-"] = "\\-"; escapes["'"] = "\\(aq"
    escapes["`"] = "\\(ga"; escapes["^"] = "\\(ha"; escapes["~"] = "\\(ti"
}

/^@ command / { page = pages[++count] = $3; next }
/^@ presets/ { page = ""; next }
/^@ settings/ { page = "rondo-settings"; next }
page == "" { next }

/^Usage: / { usage = substr($0, length("Usage: ") + 1); next }
/^$/ { after_gap = 1; next }
!(page in begun) { begin_page($0); after_gap = 0 }

/^[A-Z][a-z ]*:$/ { put(".SH " toupper(substr($0, 1, length($0) - 1))); after_gap = 0; next }
/^With .*:$/ { put(".SS " escaped($0)); after_gap = 0; next }

# "  run.seed = 1  (an integer ...)", and its meaning on the next line
/^  [a-z]+\.[a-z0-9_]+ = / && match($0, /  \(/) {
    put_item(substr($0, 3, RSTART - 3), substr($0, RSTART + 2))
    put(".br")
    next
}

# "  --seed N   picks the episodes"
/^  [^ ]/ && match(substr($0, 3), /  +/) {
    meaning = substr($0, 2 + RSTART + RLENGTH)
    put_item(substr($0, 3, RSTART - 1), meaning)
    if (page == "rondo") purposes["rondo-" $1] = meaning
    next
}

{
    if (after_gap && !/^ /) put(".PP")
    after_gap = 0
    sub(/^ +/, "")
    put(escaped($0))
}

END {
    for (n = 1; n <= count; n++) {
        page = pages[n]
        end_page()
    }
}
