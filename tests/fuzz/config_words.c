// Single values, command lines and Slurm's variables. Nothing here opens a socket or finds a host.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/trading/candles/candles.h"
#include "actor/env/trading/positions.h"
#include "actor/env/trading/scaling.h"
#include "common/config/seen.h"
#include "common/model/cell.h"
#include "common/policy/encoding.h"
#include "common/wire/endpoint.h"
#include "learner/dashboard/listener.h"
#include "learner/parts/schedule.h"
#include "learner/settings/command.h"
#include "tests/fuzz/config_parts.h"
#include "tests/unit/policy/examples.h"
#include "tools/envs/trading/walk/schedule.h"
#include "tools/jobs/slurm.h"

static bool read_time(const char *text, Error *err) {
    int64_t time;
    return candle_time_parse(&time, text, (DateOrder)(strlen(text) % 3), err) &&
           candle_time_label(time).text[0];
}

static bool read_length(const char *text, Error *err) {
    SpanLength length, back;
    if (!length_parse(&length, text, err)) return false;
    CHECK(length_parse(&back, length_label(length).text, err) && back.count == length.count &&
          back.unit == length.unit);
    return true;
}

static bool read_positions(const char *text, Error *err) {
    Positions positions;
    if (!positions_parse(&positions, text, err)) return false;
    for (uint32_t i = 0; i < positions.count; i++)
        CHECK(fabs(positions.listed[i]) <= MAX_LEVERAGE &&
              (i == 0 || positions.listed[i] < positions.listed[i - 1]));
    return true;
}

static bool read_position(const char *text, Error *err) {
    double position;
    return position_parse(&position, text, &(Positions){3, {1, 0, -0.5}}, err);
}

static bool read_scaling(const char *text, Error *err) {
    FeatureScaling scaling;
    return scaling_parse(&scaling, text, err);
}

static bool read_seen(const char *text, Error *err) {
    Seen seen = {0}, back = {0};
    if (!seen_parse(&seen, text, err)) return false;
    Buffer printed = {0};
    seen_print(&printed, &seen);
    CHECK(seen_parse(&back, printed.size ? printed.data : "", err) && back.count == seen.count);
    buffer_free(&printed);
    return true;
}

static bool read_pairs(const char *text, Error *err) {
    bool accepted = false;
    for (int i = 0; i < 3; i++) {
        Schedule schedule = {.kind = SCHEDULE_LINEAR, .start = 1};
        char *lists[] = {schedule.restarts, schedule.earlier, schedule.factors};
        text_copy(lists[i], CONFIG_VALUE_SIZE, text);
        if (!schedule_check(&schedule, "algo.lr", err)) continue;
        for (int64_t steps = 0; steps < 400; steps += 50)
            CHECK(!isnan(schedule_at(&schedule, steps)));
        accepted = true;
    }
    return accepted;
}

static bool read_encoder(const char *text, Error *err) {
    Spaces spaces = example_spaces();
    EncoderSpec spec;
    return encoder_for_spaces(&spec, &spaces, text, err);
}

static bool read_cell(const char *text, Error *err) {
    CellSpec cell, back;
    if (!cell_parse(&cell, text, 8, err)) return false;
    CHECK(cell_parse(&back, cell_label(&cell).text, 8, err) && back.kind == cell.kind &&
          back.width == cell.width);
    return true;
}

static bool read_endpoint(const char *text, Error *err) {
    Endpoint endpoint;
    bool to_listen = endpoint_parse(&endpoint, text, true, err);
    return endpoint_parse(&endpoint, text, false, err) || to_listen;
}

static bool read_host(const char *text, Error *err) {
    (void)err;
    return listener_accepts_host(&(Listener){.is_loopback = true, .host = "127.0.0.1"}, text);
}

static const struct {
    bool (*read)(const char *text, Error *err);
    const char *seed; // NULL for a scaling, which is printed
} word_readers[] = {
    {read_time, "2024-01-02 20:45:00+01:00"},
    {read_length, "6 months"},
    {read_positions, "[-1, 0, 0.5, 2]"},
    {read_position, "-0.5"},
    {read_scaling, NULL},
    {read_seen, "train:0/7200,validation:7200/9000,train:0/500@7,unknown"},
    {read_pairs, "100:250, 250:300"},
    {read_pairs, "0:0, 100:1, 500:0.5"},
    {read_encoder, "conv 2x2 stride 2 same tanh, maxpool 2"},
    {read_cell, "lstm 64"},
    {read_endpoint, "tcp://[::1]:5555"},
    {read_endpoint, "ipc://socket"},
    {read_host, "[::1]:8470"},
};

// A byte that chooses the reader, then the text.
bool run_word(Blob *input) {
    if (input->size == 0) return false;
    Buffer text = {0};
    buffer_add(&text, input->data, input->size);
    bool accepted =
        word_readers[input->data[0] % COUNT_OF(word_readers)].read(text.data + 1, &(Error){0});
    buffer_free(&text);
    return accepted;
}

void seed_word(void) {
    for (int i = 0; i < COUNT_OF(word_readers); i++) {
        Buffer seed = {0};
        buffer_add(&seed, &(uint8_t){(uint8_t)i}, 1);
        if (word_readers[i].seed)
            buffer_print(&seed, "%s", word_readers[i].seed);
        else
            scaling_print(&seed, &(FeatureScaling){.stds = {1},
                                                   .columns = {{.name = "rsi", .spread = 2}},
                                                   .column_count = 1});
        seed_add_buffer(&seed);
    }
}

// Words are separated by NULs, here and below.
bool run_options(Blob *input) {
    Buffer words = {0};
    buffer_add(&words, input->data, input->size);
    char *argv[OPTIONS_MAX_WORDS + 8] = {"learner"};
    int argc = 1;
    for (size_t at = 0; at < words.size && argc < COUNT_OF(argv) - 1;
         at += strlen(words.data + at) + 1)
        argv[argc++] = words.data + at;
    Arguments arguments;
    bool accepted = options_parse(&arguments, &learner_command, argc, argv, &(Error){0});
    CHECK(!accepted || arguments.count < argc);
    buffer_free(&words);
    return accepted;
}

void seed_options(void) {
    static const char words[] = "snake\0--run-dir=a\0--page\0off\0--\0run.seed=1";
    seed_add(words, sizeof words - 1);
}

bool run_slurm(Blob *input) {
    static const char *const names[] = {
        "SLURM_JOB_ID",        "SLURM_JOB_NUM_NODES", "SLURM_NTASKS",
        "SLURM_MEM_PER_NODE",  "SLURM_GPUS_ON_NODE",  "SLURM_CPUS_ON_NODE",
        "SLURM_CPUS_PER_TASK", "SLURM_GPUS_PER_TASK", "SLURM_STEP_ID"};
    Buffer words = {0};
    buffer_add(&words, input->data, input->size);
    size_t at = 0;
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *value = at < words.size ? words.data + at : "";
        CHECK((value[0] ? setenv(names[i], value, 1) : unsetenv(names[i])) == 0);
        at += strlen(value) + 1;
    }
    SlurmAllocation slurm = slurm_allocation(input->size % 2);
    CHECK(slurm.tasks >= 0 && (slurm.tasks > 0) == (slurm.count > 0));
    for (int i = 0; i < COUNT_OF(names); i++) CHECK(unsetenv(names[i]) == 0);
    buffer_free(&words);
    return slurm.tasks > 0;
}

void seed_slurm(void) {
    static const char words[] = "7\0002\0004\0008000\0001\00016\0002";
    seed_add(words, sizeof words - 1);
}
