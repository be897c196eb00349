#include <stdio.h>

#include "actor/env/plugin.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "tools/bench/critics.h"
#include "tools/bench/envs.h"
#include "tools/bench/gemm.h"
#include "tools/bench/peak.h"
#include "tools/bench/updates.h"
#include "tools/rondo/commands.h"

enum { MAX_THREADS = 1024 };

static const Option options[] = {
    {"device", "NAME", "time updates on cpu, cuda or cuda:N (default: each device present)"},
    {"threads", "N", "the CPU's threads for updates (default: one on each core)"},
    PYTHON_OPTION,
    {0},
};

static const Command bench_command = {
    .name = "rondo bench",
    .usage = "[envs [ENV] | peak | gemm | critics | updates [NAME]]",
    .summary = "Times environments alone, the CPU's peak of arithmetic, its matrix product beside "
               "OpenBLAS's, critics as one model and apart, and whole updates on each device. "
               "NAME keeps the updates whose names contain it.",
    .options = options,
};

typedef struct {
    bool envs, peak, gemm, critics, updates;
    const char *env, *filter;
    RunSettings run;
} Request;

static bool read_words(Request *request, const Arguments *arguments, Error *err) {
    int words = 0;
    for (int i = 0; i < arguments->count; i++) {
        const char *word = arguments->items[i].value;
        if (arguments->items[i].name) continue;
        if (++words == 1) {
            request->envs = text_equal(word, "envs");
            request->peak = text_equal(word, "peak");
            request->gemm = text_equal(word, "gemm");
            request->critics = text_equal(word, "critics");
            request->updates = text_equal(word, "updates");
            if (request->envs || request->peak || request->gemm || request->critics ||
                request->updates)
                continue;
        } else if (words == 2 && request->envs) {
            request->env = word;
            continue;
        } else if (words == 2 && request->updates) {
            request->filter = word;
            continue;
        }
        return bad_input(
            err, "bench takes envs, peak, gemm, critics or updates [NAME], but was given \"%.80s\"",
            word);
    }
    return bench_updates_match(request->filter, err);
}

static bool read_request(Request *request, const Arguments *arguments, Error *err) {
    *request = (Request){.envs = true,
                         .peak = true,
                         .gemm = true,
                         .critics = true,
                         .updates = true,
                         .filter = "",
                         .run = {.tf32 = true, .graphs = true}};
    const char *device = options_get(arguments, "device");
    text_copy(request->run.device, sizeof request->run.device, device ? device : "auto");
    int threads = 0;
    if (!read_words(request, arguments, err) ||
        !device_name_settle(request->run.device, "--device", err) ||
        !options_get_int(&threads, arguments, "threads", 1, MAX_THREADS, err))
        return false;
    request->run.threads = threads;
    if (!threads && !text_starts_with(request->run.device, "cuda")) return true;
    request->envs = request->peak = request->gemm = request->critics = false;
    return request->updates ||
           bad_input(err, "bench envs, peak, gemm and critics choose their own threads of the CPU; "
                          "--threads and a GPU are for bench updates");
}

bool command_bench(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &bench_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    Request request;
    if (!read_request(&request, &arguments, err)) return false;
    if (request.env) return bench_env(request.env, options_get(&arguments, "python"), err);
    if (request.envs && !bench_envs(err)) return false;
    if (request.envs && request.peak) printf("\n");
    if (request.peak && !bench_peak(err)) return false;
    if (request.peak && request.gemm) printf("\n");
    if (request.gemm && !bench_gemm(err)) return false;
    if (request.gemm && request.critics) printf("\n");
    if (request.critics && !bench_critics(err)) return false;
    if (request.critics && request.updates) printf("\n");
    return !request.updates || bench_updates(&request.run, request.filter, err);
}
