#!/bin/sh
# Usage: check-includes.sh FILE...
# Checks that includes run one way, and that of tools/ only tools/envs/NAME knows the environment
# NAME. Paths are given from the root of the tree.
set -eu

if [ $# = 0 ]; then
    echo "usage: check-includes.sh FILE..." >&2
    exit 2
fi

exec awk '
BEGIN {
    # Each part, and what it may include besides itself.
    uses["common/base"] = ""
    uses["common/compute"] = "common/base CUDA"
    uses["common/config"] = "common/base"
    uses["common/data"] = "common/base"
    uses["common/optim"] = "common/compute common/base"
    uses["common/model"] = "common/config common/compute common/base"
    uses["common/policy"] = "common/data common/model " uses["common/model"]
    uses["common/wire"] = "common/base ZeroMQ protobuf"
    uses["actor/env"] = "common/config common/base"
    uses["learner"] = "protobuf common/optim common/wire common/policy " uses["common/policy"]
    uses["actor"] = "actor/env common/wire common/policy " uses["common/policy"]
    uses["tools"] = "tools/export common/optim learner actor " uses["actor"]
    uses["tools/export"] = "tools " uses["tools"] " protobuf"
    uses["docs/examples"] = ""
    uses["tests"] = "tools " uses["tools"]
    uses["tests/unit/wire"] = "tests " uses["tests"] " ZeroMQ protobuf"
    uses["tests/cuda"] = "tests " uses["tests"] " CUDA"
}

# The innermost part that holds the path, or "".
function part_of(path) {
    while (sub(/\/[^\/]*$/, "", path))
        if (path in uses) return path
    return ""
}

function owner_of(header) {
    if (header ~ /^c?zmq/) return "ZeroMQ"
    if (header ~ /^proto\/|protobuf|\.pb-c\.h$/) return "protobuf"
    if (header ~ /^(cuda|cublas|cudnn|curand|nvrtc|nccl|cub\/|thrust\/)/) return "CUDA"
    return part_of(header)
}

function refuse(reason) {
    printf "%s:%d: %s\n", FILENAME, FNR, reason
    status = 1
}

# Its headers, its RondoEnv, or a comparison with its name.
function keep_to_extras(env) {
    if (FILENAME ~ "^(\\./)?tools/envs/" env "/") return
    if ($0 ~ "include.*(actor/env|tools/envs)/" env "/|[^a-z_]" env "_env[^a-z_]|(text_[a-z_]*|cmp)\\(.*\"" env "\"")
        refuse("only tools/envs/" env " may know of " env "; go through EnvExtras")
}

FILENAME ~ /^(\.\/)?tools\// {
    keep_to_extras("trading")
    keep_to_extras("uav")
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
    split($0, pieces, /["<>]/)
    header = pieces[2]
    file = FILENAME
    sub(/^\.\//, "", file)
    part = part_of(file)
    owner = owner_of(header)
    if (part == "")
        refuse("this directory has no row in tools/make/check-includes.sh")
    else if (header ~ /\.\.\// || (owner == "" && index($0, "\"" header "\"")))
        refuse("write the path of " header " from the root")
    else if (owner != "" && owner != part && !index(" " uses[part] " ", " " owner " "))
        refuse(part " may not include " header " (" owner ")")
}

END { exit status }
' "$@" >&2
