#include <stdio.h>

#include "actor/env/plugin.h"
#include "common/base/text.h"
#include "learner/device_choice.h"
#include "tools/bench/bench.h"
#include "tools/card/card.h"
#include "tools/play/trained.h"
#include "tools/rondo/commands.h"

enum { MAX_THREADS = 1024, MAX_CARD_SECONDS = 86400 };

static const Option options[] = {
    {"device", "NAME", "time updates on cpu, cuda or cuda:N (default: each device present)"},
    {"threads", "N", "the CPU's threads for updates (default: one on each core)"},
    {"precision", "NAME", "fp32 or bf16, for updates on the CPU (default: fp32)"},
    PYTHON_OPTION,
    TIMEOUT_OPTION,
    {"output", "FILE", "card: the report to create (default: card-report-N.txt)"},
    {"seconds", "N", "card: the most time for all its parts (default: 530)"},
    {"small", NULL, "card: tiny sizes, to try each part quickly"},
    {0},
};

const Command bench_command = {
    .name = "rondo bench",
    .usage = "[envs [ENV] | peak | gemm | critics | updates [NAME] | card]",
    .summary = "Times environments alone, the CPU's peak of arithmetic, its matrix product beside "
               "OpenBLAS's, critics as one model and apart, and whole updates on each device. "
               "NAME keeps the updates whose names contain it. `card` checks and times one "
               "GPU, offline and within 9 minutes, and writes a report.",
    .options = options,
};

// The tables that choose their own threads of the CPU, in the order in which they are printed.
static const struct {
    const char *name;
    bool (*print)(Error *err);
} cpu_tables[] = {
    {"envs", bench_envs}, {"peak", bench_peak}, {"gemm", bench_gemm}, {"critics", bench_critics}};

typedef struct {
    const char *table; // NULL for all of them
    const char *env, *filter;
    RunSettings run;
} BenchRequest;

static bool asks_for(const BenchRequest *request, const char *table) {
    return !request->table || text_equal(request->table, table);
}

static bool read_words(BenchRequest *request, const Arguments *arguments, Error *err) {
    bool known = asks_for(request, "updates");
    for (int i = 0; i < COUNT_OF(cpu_tables); i++) known |= asks_for(request, cpu_tables[i].name);
    const char *second = options_word(arguments, 1);
    if (second && asks_for(request, "envs")) request->env = second;
    if (second && asks_for(request, "updates")) request->filter = second;
    int taken = !known ? 0 : request->env || asks_for(request, "updates") ? 2 : 1;
    const char *stray = options_word(arguments, taken);
    if (!stray) return bench_updates_match(request->filter, err);
    return bad_input(err,
                     "bench takes envs, peak, gemm, critics, updates [NAME] or card, but was "
                     "given \"%.80s\"",
                     stray);
}

static bool read_request(BenchRequest *request, const Arguments *arguments, Error *err) {
    const char *device = options_get(arguments, "device");
    const char *precision = options_get(arguments, "precision");
    if (precision && text_equal(precision, "bf16"))
        request->run.precision = PRECISION_BF16;
    else if (precision && !text_equal(precision, "fp32"))
        return bad_input(err, "--precision must be fp32 or bf16, not \"%.80s\"", precision);
    if (precision && (!device || text_equal(device, "auto"))) device = "cpu";
    text_copy(request->run.device, sizeof request->run.device, device ? device : "auto");
    int threads = 0;
    if (!read_words(request, arguments, err) ||
        !device_name_settle(request->run.device, "--device", err) ||
        !options_get_int(&threads, arguments, "threads", 1, MAX_THREADS, err))
        return false;
    request->run.threads = threads;
    if (threads && text_starts_with(request->run.device, "cuda"))
        return bad_input(err, "--threads is for bench updates on the CPU, not on a GPU");
    if (!threads && !precision && !text_starts_with(request->run.device, "cuda")) return true;
    if (!request->table) request->table = "updates";
    return asks_for(request, "updates") ||
           bad_input(err, "bench envs, peak, gemm and critics choose their own threads of the CPU; "
                          "--precision, --threads and a GPU are for bench updates");
}

static bool command_card(const Arguments *arguments, Error *err) {
    const char *word = options_word(arguments, 1);
    if (word) return bad_input(err, "bench card takes only options, but was given \"%.80s\"", word);
    if (options_get(arguments, "threads"))
        return bad_input(err, "--threads is for bench updates on the CPU, not for bench card");
    if (options_get(arguments, "precision"))
        return bad_input(err, "--precision is for bench updates on the CPU, not for bench card");
    if (options_get(arguments, "timeout"))
        return bad_input(err, "--timeout is for bench envs ENV; bench card takes --seconds");
    char device[CONFIG_VALUE_SIZE];
    CardRequest request = {.device = device,
                           .python = options_get(arguments, "python"),
                           .output = options_get(arguments, "output"),
                           .seconds = CARD_SECONDS,
                           .small = options_get(arguments, "small") != NULL};
    return device_name_of_card(device, options_get(arguments, "device"), err) &&
           options_get_int(&request.seconds, arguments, "seconds", 1, MAX_CARD_SECONDS, err) &&
           bench_card(&request, err);
}

static bool refuse_card_options(const Arguments *arguments, Error *err) {
    static const char *const names[] = {"output", "seconds", "small"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (options_get(arguments, names[i]))
            return bad_input(err, "--%s is only for bench card", names[i]);
    return true;
}

bool command_bench(const Arguments *arguments, Error *err) {
    BenchRequest request = {
        .table = options_word(arguments, 0), .filter = "", .run = {.tf32 = true, .graphs = true}};
    if (request.table && asks_for(&request, "card")) return command_card(arguments, err);
    if (!refuse_card_options(arguments, err) || !read_request(&request, arguments, err))
        return false;
    if (!request.env && options_get(arguments, "timeout"))
        return bad_input(err, "--timeout is only for bench envs ENV");
    if (!request.env && options_get(arguments, "python"))
        return bad_input(err, "--python is only for bench envs ENV and bench card");
    int timeout = USUAL_TIMEOUT;
    if (request.env)
        return options_get_int(&timeout, arguments, "timeout", 1, INT_MAX, err) &&
               bench_env(request.env, options_get(arguments, "python"), timeout, err);
    for (int i = 0; i < COUNT_OF(cpu_tables); i++) {
        if (asks_for(&request, cpu_tables[i].name) && !cpu_tables[i].print(err)) return false;
        if (!request.table) printf("\n");
    }
    return !asks_for(&request, "updates") || bench_updates(&request.run, request.filter, err);
}
