#!/bin/sh
# Usage: check-sass.sh LIBRARY
# Holds the kernels that move the most bytes to their budgets, in the machine code for sm_90 (H100).
# Each form has a limit on the instructions listed, and a vector form may access global memory only
# 16 bytes at a time. Then it holds the tensor-core kernels to theirs, for sm_80 and sm_90.
set -eu

WHEELS='nvidia-cuda-cuobjdump==13.2.86 nvidia-cuda-nvdisasm==13.2.86'
BUDGETS='unfold_patches=80 fold_patches=160 finish_product=400'
# For each tile, the instructions for each HMMA in its loop of 16-byte loads. A warp of the last two
# has a half and a quarter of the others' sums to share its loads among.
TILE_BUDGETS='128x32=12 64x64=12 128x16=20 32x32=32'

if [ $# != 1 ]; then
    echo "usage: check-sass.sh LIBRARY" >&2
    exit 2
fi

# Not every toolkit has these, and their output is read, so one version is used everywhere.
venv=$(dirname "$0")/../../build/sass
if [ "$(cat "$venv/installed" 2>/dev/null)" != "$WHEELS" ]; then
    python3 -m venv --clear "$venv"
    # shellcheck disable=SC2086 # one word for each wheel
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
        --target "$venv/wheels" $WHEELS
    echo "$WHEELS" >"$venv/installed"
fi

PATH=$venv/wheels/nvidia/cu13/bin:$PATH
listing=$(mktemp)
trap 'rm -f "$listing"' EXIT
status=0

cuobjdump -res-usage -sass -arch sm_90 "$1" >"$listing"
awk -v budgets="$BUDGETS" '
    /Function :/ { kernel = $3; listed[kernel] = 0 }
    /^[ \t]*\/\*[0-9a-f]+\*\// {
        listed[kernel]++
        if (/ LDG\.[^ ]*128/) wide_loads[kernel]++
        else if (/ STG\.[^ ]*128/) wide_stores[kernel]++
        else if (/ (LDG|STG|LD|ST|LDL|STL)[. ]/) narrow[kernel]++
    }
    function check(name, width, budget,    found, fault) {
        for (kernel in listed) if (index(kernel, length(name) name "ILi" width "E")) found = kernel
        if (!found) fault = "it is missing"
        else if (listed[found] > budget) fault = "over budget"
        else if (width == 4 && (!wide_loads[found] || !wide_stores[found] || narrow[found]))
            fault = "not all its accesses are 16 bytes wide"
        printf "%s<%d>: %d instructions of %d%s\n", name, width, found ? listed[found] : 0, budget,
            fault ? ": FAILED, " fault : ""
        return fault != ""
    }
    END {
        count = split(budgets, pairs, " ")
        for (i = 1; i <= count; i++) {
            split(pairs[i], pair, "=")
            failed += check(pair[1], 1, pair[2] + 0) + check(pair[1], 4, pair[2] + 0)
        }
        exit failed > 0
    }' "$listing" || status=1

# The loop ends at the first branch that leads back over all of a kernel's HMMA.
check_tiles() {
    awk -v budgets="$TILE_BUDGETS" -v arch="$1" '
    /^ Function .*:$/ { kernel = substr($2, 1, length($2) - 1) }
    /^ *REG:/ { usage[kernel] = $0 }
    /Function :/ { kernel = $3; listed = 0 }
    kernel ~ /multiply_tiles/ && /^[ \t]*\/\*[0-9a-f]+\*\// {
        position["x" substr($1, 3, length($1) - 4)] = ++listed
        if (/ HMMA\.1688\.F32\.TF32 /) {
            if (!mmas[kernel]++) first_mma = listed
            loop[kernel] = 0
        }
        if (/ (ATOM[GS]?|REDG?|LDL|STL)[. ]/) forbidden[kernel]++
        if (/ LDG\.[^ ]*128/) last_wide_load = listed
        if (mmas[kernel] && !loop[kernel] && / BRA / && match($0, /0x[0-9a-f]+ *;/)) {
            target = substr($0, RSTART + 2, RLENGTH - 3)
            sub(/ +/, "", target)
            while (length(target) < 4) target = "0" target
            start = position["x" target]
            if (start && start <= first_mma) {
                loop[kernel] = listed - start + 1
                wide[kernel] = last_wide_load >= start
            }
        }
    }
    /Function :/ { split("", position); last_wide_load = 0 }
    function resource(found, name) {
        return match(usage[found], name ":[0-9]+") ? \
            substr(usage[found], RSTART + length(name) + 1, RLENGTH - length(name) - 1) + 0 : 1e9
    }
    function check(pass, rows, columns, width, budget,    found, fault, each) {
        for (kernel in mmas)
            if (index(kernel, "Pass" pass "ELi" rows "ELi" columns "ELi" width "E")) found = kernel
        each = found ? loop[found] / mmas[found] : 0
        if (!each) fault = "it has no loop of HMMA"
        else if (forbidden[found] || resource(found, "STACK")) fault = "it spills or has an atomic"
        else if (resource(found, "REG") > 128) fault = "too many registers"
        else if (resource(found, "SHARED") > 48 * 1024) fault = "too much shared memory"
        else if (width == 4 && !wide[found]) fault = "its loop has no 16-byte load"
        else if (width == 4 && each > budget) fault = "over its budget of " budget
        printf "%s multiply_tiles<%d, %d, %d, %d>: %.1f instructions for each HMMA, %d registers%s\n",
            arch, pass, rows, columns, width, each, resource(found, "REG"),
            fault ? ": FAILED, " fault : ""
        return fault != ""
    }
    END {
        count = split(budgets, tiles, " ")
        for (i = 1; i <= count; i++) {
            split(tiles[i], tile, /[x=]/)
            for (pass = 0; pass < 3; pass++)
                for (width = 1; width <= 4; width += 3)
                    if (pass != 2 || width != 1 || tiles[i] !~ /^128x32/) # see compiled_tile
                        failed += check(pass, tile[1], tile[2], width, tile[3] + 0)
        }
        exit failed > 0
    }' "$listing"
}

check_tiles sm_90 || status=1
cuobjdump -res-usage -sass -arch sm_80 "$1" >"$listing"
check_tiles sm_80 || status=1
exit $status
