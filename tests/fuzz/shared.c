#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/nets.h"
#include "tests/support/testing.h"
#include "tests/unit/policy/examples.h"

enum { ROWS = 3, QUICK_WEIGHTS = 1 << 14 };

uint8_t reader_byte(Reader *reader) {
    uint8_t byte = 0;
    reader_copy(reader, &byte, 1);
    return byte;
}

Reader reader_of_blob(const Blob *blob) { return reader_of(blob_data(blob), blob_size(blob)); }

Path write_files(const Blob *input, const char *directory, const char *const *names) {
    Path path = scratch_path(directory);
    Error err;
    for (size_t at = 0; *names; names++) {
        const char *piece = (const char *)input->data + at;
        size_t bytes = names[1] ? strnlen(piece, input->size - at) : input->size - at;
        Path file = path_join(path.text, *names);
        CHECK(directory_make(path_parent(file.text).text, &err) &&
              file_write(file.text, piece, bytes, &err));
        at = MIN(at + bytes + 1, input->size);
    }
    return path;
}

void check_round_trip(const Config *config) {
    Buffer text = {0};
    Config again = {0};
    Error err;
    config_print(&text, config);
    CHECK(config_parse(&again, text.data ? text.data : "", text.size, "printed", &err));
    CHECK(again.count == config->count);
    for (int i = 0; i < config->count; i++) {
        const char *value = config_get(&again, config->entries[i].key);
        CHECK(value && text_equal(value, config->entries[i].value));
    }
    config_free(&again);
    buffer_free(&text);
}

static void check_actions(const PolicyBatch *batch, const ActionSpace *space) {
    const int32_t *choices = batch->actions;
    const float *reals = batch->actions;
    for (int i = 0; i < ROWS * space->count; i++) {
        int part = i % space->count;
        CHECK(space->continuous ? reals[i] >= space->low[part] && reals[i] <= space->high[part]
                                : choices[i] >= 0 && choices[i] < space->choices[part]);
    }
}

static bool act(Policy *policy, const PolicySpec *spec, const float *weights,
                const Exploration *exploration) {
    const Spaces *spaces = &spec->spaces;
    static const int rows[ROWS] = {0, 1, 2};
    static const uint64_t draws[ROWS] = {0, UINT64_MAX / 3, UINT64_MAX};
    // Bytes of 1 are a mask that allows all, and finite frames of either type.
    size_t bytes = ROWS * MAX(spaces_observation_size(spaces) * sizeof(float),
                              (size_t)spaces_choice_count(spaces));
    uint8_t *ones = memset(memory_zeroed(bytes, 1), 1, bytes);
    float log_probs[ROWS];
    PolicyBatch batch = {.count = ROWS,
                         .rows = rows,
                         .mask = ones,
                         .draws = draws,
                         .actions = NEW_ARRAY(int32_t, ROWS * spaces->actions.count),
                         .log_probs = log_probs,
                         .hidden = NEW_ARRAY(float, ROWS *policy_state_width(spec) + 1)};
    for (int i = 0; i < spaces->field_count; i++) batch.frames[i] = ones;
    Error err;
    bool acted = policy_act(policy, &batch, weights, exploration, &err);
    if (acted) check_actions(&batch, &spaces->actions);
    free(batch.actions);
    free(batch.hidden);
    free(ones);
    return acted;
}

bool try_acting(const PolicySpec *spec, const float *weights, const Exploration *exploration) {
    if (policy_weight_count(spec) > QUICK_WEIGHTS) return false;
    float *made = weights ? NULL : NEW_ARRAY(float, policy_weight_count(spec));
    if (made) net_initialize(made, &spec->net, 1, 0);
    Error err;
    Policy *policy = policy_new(spec, cpu_best_isa(), &err);
    bool acted = policy && act(policy, spec, made ? made : weights, exploration);
    policy_free(policy);
    free(made);
    return acted;
}

Spaces learnable_spaces(void) {
    Spaces spaces = example_spaces();
    spaces.actions.count = 1;
    spaces.actions.choices[1] = 0;
    return spaces;
}
