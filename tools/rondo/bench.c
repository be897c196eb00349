#include "common/base/options.h"
#include "tools/bench/gemm.h"
#include "tools/rondo/commands.h"

static const Command bench_command = {
    .name = "rondo bench",
    .summary = "Measures the speed of the matrix product on this machine, beside OpenBLAS's.",
};

bool command_bench(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &bench_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    if (arguments.count)
        return bad_input(err, "bench takes no arguments, but was given \"%.80s\"",
                         arguments.items[0].value);
    return bench_gemm(err);
}
