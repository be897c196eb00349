#!/bin/sh
# Usage: check-names.sh FILE...
# Checks that among the files a type name has one meaning, and that they use the field's words.
# Paths are given from the root of the tree.
set -eu

if [ $# = 0 ]; then
    echo "usage: check-names.sh FILE..." >&2
    exit 2
fi

exec awk '
# write(WORD, INSTEAD): WORD is a pattern for a whole word, or for one part of an identifier.
function write(word, instead) {
    better["^(" word ")$"] = instead
    any_word = any_word (any_word ? "|" : "") word
}

# allow(FILES, TEXT): patterns for paths, and for text that may stand in them, in lower case.
function allow(files, text) {
    allowed_in[++allowances] = files
    allowed[allowances] = text
}

BEGIN {
    write("surprises?", "td_error")
    write("slopes?", "gradient")
    write("deviations?", "std")
    write("figures?", "metric")
    write("gauges?", "metric")
    write("tally|tallies|tallied", "accumulator")
    write("members?", "ensemble size or index")
    write("verdicts?", "Q reduction")
    write("judge[sd]?|judging", "action gradient")
    write("adopt(s|ed|ing|ion)?", "warm start")
    write("workbench(es)?", "AlgoContext")
    write("routines?", "graph")
    write("steppers?", "env runner")
    write("trials?", "evaluation")
    write("workshops?", "worker pool")
    write("pulses?", "watchdog counter")
    write("hubs?", "server")
    write("switchboards?", "connections")
    write("briefings?", "handshake")
    write("vaults?", "checkpoint store")
    write("shelf|shelve[sd]", "policy writer")
    write("contests?", "best policy")
    write("ledgers?", "run stats")
    write("stretch(es)?", "interval")
    write("journals?", "JSONL log")
    write("wish(e[sd])?", "options")
    write("witness(es)?", "crash monitor")
    write("films?", "GIF writer")

    # Public spellings: settings, tensors, keys of JSON, and the plug-in interface.
    allow("", "net\\.deviation|log_deviation|figures|figure_count|[\"`\047]members[\"`\047]")
    allow("^learner/", "\"deviation\"")
    allow("^deploy/presets/", "^deviation =")
    allow("^tools/bench/peers/", "net_deviation") # that setting, as a macro
    allow("^actor/env/env\\.h$", "gain members")
    # Prometheus, HTML and Matplotlib.
    allow("^tools/bench/curves\\.py$", "figure")
    allow("prometheus\\.c$|test_page\\.c$|watching\\.md$", "gauge|figure")
    allow("dashboard/web/|browser\\.py$", "\"figure[\" ]|^figure ")
    # Ordinary uses.
    allow("rondo_rl/common/logger\\.py$", "\"figure\"") # a class of Stable-Baselines3
    allow("", "standard deviation|ensemble members?|members? of an ensemble|git hub|github")
    allow("candles|archives\\.[ch]$", "members?") # of a zip
    allow("^tools/bench/(race|peers)/", "trials?") # of a sweep over the options of a peer
    allow("sweep|tpe|experiment|optuna|importance|static\\.css$|\\.md$", "trials?")
    allow("^tools/rondo/report\\.c$|^tests/python/browser\\.py$|^tests/manual/names\\.sh$|^tests/deploy/slurm\\.py$|^tests/fuzz/config_files\\.c$|/freeze\\.sh$", "trials?") # of a sweep
}

function refuse(reason) {
    printf "%s:%d: %s\n", FILENAME, FNR, reason
    status = 1
}

# Tests may reuse a name among their own sources, since each is a program.
function define(type,    first) {
    if (type == "SimdVector") return # the parameter of tiles_template.h, set for each CPU
    if (!(type in home)) home[type] = FILENAME
    first = home[type]
    if (first == FILENAME) return
    if (is_header(first) || is_header(FILENAME) || (!is_test(first) && !is_test(FILENAME)))
        refuse("the type " type " is also defined in " first)
    if (is_header(FILENAME) || is_test(first) && !is_header(first)) home[type] = FILENAME
}

function is_header(path) { return path ~ /\.(h|cuh)$/ }
function is_test(path) { return path ~ /^(\.\/)?tests\// }

# A definition at file level, as clang-format lays it out. A forward declaration is none.
FILENAME ~ /\.(c|h|cu|cuh|cpp)$/ && /^(typedef |} |(struct|union|enum|class) [A-Za-z0-9_]+ \{)/ {
    line = $0
    sub(/ *\/\/.*/, "", line)
    gsub(/ ?__attribute__\(\(.*\)\)|\[[^]]*\]/, "", line)
    if (line ~ /^(struct|union|enum|class) /) sub(/ \{.*/, ";", line)
    else if (line ~ /^typedef [^{(]*\(\*/) sub(/\).*/, ";", line)
    else if (line ~ /^typedef [^{]*\(/) sub(/\(.*/, ";", line)
    if (line !~ /^typedef struct [A-Za-z0-9_]+ [A-Za-z0-9_]+;/ && match(line, /[ *][A-Z][A-Za-z0-9_]*;$/))
        define(substr(line, RSTART + 1, RLENGTH - 2))
}

FILENAME !~ /check-names\.sh$/ && tolower($0) ~ any_word {
    line = $0
    while (match(line, /[a-z][A-Z]/)) line = substr(line, 1, RSTART) " " substr(line, RSTART + 1)
    line = tolower(line)
    for (i = 1; i <= allowances; i++)
        if (FILENAME ~ allowed_in[i]) gsub(allowed[i], " ", line)
    count = split(line, words, /[^a-z]+/)
    for (i = 1; i <= count; i++)
        for (word in better)
            if (words[i] ~ word) refuse("write \"" better[word] "\" or another plain word, not \"" words[i] "\"")
}

END { exit status }
' "$@" >&2
