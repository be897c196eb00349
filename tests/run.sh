#!/bin/sh
# Usage: run.sh BUILD PROGRAM...
# Runs cmocka programs, one for each core at a time, and counts their cases. Each has TEST_SECONDS
# to finish, and leaves its output in BUILD/logs.
set -eu

limit=${TEST_SECONDS:-150}

log_of() { printf '%s/logs/%s.log' "$build" "$(printf %s "${1#"$build"/}" | tr / -)"; }

# Prints "STATUS TENTHS_OF_A_SECOND PROGRAM" when the program has ended.
run_one() {
    start=$(date +%s%N)
    CMOCKA_MESSAGE_OUTPUT=STDOUT timeout -k 5 "$limit" "$1" </dev/null >"$(log_of "$1")" 2>&1 &
    # `timeout` makes a process group, to stop the test's children too, and Ctrl-C misses that.
    trap 'kill $!; exit 255' INT TERM HUP
    status=0
    wait $! 2>/dev/null || status=$?
    echo "$status $((($(date +%s%N) - start) / 100000000)) $1"
}

# Prints "PASSED FAILED SKIPPED". An end that no case accounts for is one more failure.
count_cases() {
    awk -v status="$2" '
        /\[ RUN      \]/            { running = 1 }
        /\[       OK \]/ && running { running = 0; passed++ }
        /\[  SKIPPED \]/ && running { running = 0; skipped++ }
        /\[  FAILED  \]/ && running { running = 0; failed++ }
        END {
            if (running || (!failed && (status != 0 || passed + skipped == 0))) failed++
            print passed + 0, failed + 0, skipped + 0
        }' "$1"
}

outcome() {
    if [ "$1" = 124 ]; then
        echo "FAILED: still running after ${limit}s"
    elif [ "$1" -gt 128 ] && [ "$1" -le 192 ]; then
        echo "FAILED: ended by signal $(kill -l "$1")"
    elif [ "$2" != 0 ]; then
        echo "FAILED: exit status $1"
    else
        echo ok
    fi
}

# Reads the lines of run_one. Only this process prints, so no two programs' output is mixed.
report() {
    unreported=$1 all_passed=0 all_failed=0 all_skipped=0 failures=''
    while read -r status tenths program; do
        log=$(log_of "$program")
        read -r passed failed skipped <<END
$(count_cases "$log" "$status")
END
        result="${program#"$build"/} ($((tenths / 10)).$((tenths % 10))s) $(outcome "$status" "$failed")"
        printf '=== %s\n' "$result"
        awk 1 "$log"
        [ "$failed" = 0 ] || failures="$failures$result
"
        all_passed=$((all_passed + passed)) all_failed=$((all_failed + failed))
        all_skipped=$((all_skipped + skipped)) unreported=$((unreported - 1))
    done
    printf '\n%s' "$failures"
    [ "$unreported" = 0 ] || echo "$unreported programs did not report"
    [ "$all_skipped" = 0 ] || echo "$all_skipped skipped"
    echo "$all_passed passed, $((all_failed + unreported)) failed"
    [ $((all_failed + unreported)) = 0 ]
}

if [ $# -lt 2 ]; then
    echo "usage: run.sh BUILD PROGRAM..." >&2
    exit 2
fi
build=$1
shift
if [ "$1" = --one ]; then
    run_one "$2"
else
    mkdir -p "$build/logs"
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" sh "$0" "$build" --one | report $#
fi
