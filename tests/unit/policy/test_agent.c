#include <math.h>

#include "common/base/host.h"
#include "common/policy/agent.h"
#include "tests/support/testing.h"

enum { ROWS = 2, HIDDEN = 2 };

static const Spaces spaces = {
    .agents = 1,
    .field_count = 2,
    .fields = {{.name = "stacked", .type = FIELD_F32, .rank = 1, .shape = {1}, .history = 3},
               {.name = "single", .type = FIELD_U8, .rank = 1, .shape = {1}, .history = 1}},
};

static Arena *agent_open(Agent *agent) {
    Arena *arena = arena_new(host_allocator, 1 << 20);
    agent_init(agent, arena, &spaces, ROWS, HIDDEN);
    assert_true(arena_ok(arena));
    return arena;
}

// A recurrent policy: hidden[0] sums the newest frames, and the action shows all that it saw.
static bool choose_digits(const void *context, const PolicyBatch *batch, Error *err) {
    (void)context, (void)err;
    size_t row = (size_t)batch->rows[0];
    const float *stack = (const float *)batch->frames[0] + 3 * row;
    float sum = batch->hidden[HIDDEN * row] += stack[2];
    ((int32_t *)batch->actions)[row] =
        (int32_t)(10000 * sum + 1000 * stack[0] + 100 * stack[1] + 10 * stack[2]) +
        ((const uint8_t *)batch->frames[1])[row];
    return true;
}

static int32_t act(Agent *agent, int row) {
    int32_t actions[ROWS];
    Error err;
    PolicyBatch batch = {.count = 1, .rows = &row, .actions = actions};
    assert_ok(agent_act(agent, batch, (Chooser){choose_digits, NULL}, &err), err);
    return actions[row];
}

static void *const first[] = {(float[]){1, 1, 2, 1, 2, 3}, (uint8_t[]){7, 8}};
static void *const second[] = {(float[]){NAN, NAN, NAN, NAN, NAN, 4}, (uint8_t[]){0, 9}};

TEST(rows_stack_frames_and_keep_hidden_state_until_a_reset) {
    Agent agent;
    Arena *arena = agent_open(&agent);
    Error err;
    assert_ok(agent_reset(&agent, 0, first, &err) && agent_reset(&agent, 1, first, &err), err);
    assert_int_equal(act(&agent, 1), 31238);
    assert_ok(agent_observe(&agent, 1, second, &err), err);
    assert_int_equal(act(&agent, 1), 72349);
    assert_int_equal(act(&agent, 0), 21127);
    assert_ok(agent_reset(&agent, 1, first, &err), err);
    assert_int_equal(act(&agent, 1), 31238);
    assert_false(agent_observe(&agent, 0, second, &err));
    assert_contains(err.text, "'stacked' holds a NaN");
    arena_free(arena);
}

TEST(a_loaded_row_goes_on_as_the_saved_one) {
    for (int acts_next = 0; acts_next <= 1; acts_next++) {
        Agent saved, loaded;
        Arena *arenas[] = {agent_open(&saved), agent_open(&loaded)};
        Error err;
        assert_ok(agent_reset(&saved, 1, first, &err), err);
        act(&saved, 1);
        if (acts_next) assert_ok(agent_observe(&saved, 1, second, &err), err);
        Buffer bytes = {0};
        agent_save(&saved, 1, acts_next, &bytes);
        assert_int_equal(bytes.size, (3 + HIDDEN) * sizeof(float) + (size_t)acts_next);

        Reader in = reader_of(bytes.data, bytes.size);
        agent_load(&loaded, 1, acts_next, &in);
        assert_true(reader_finished(&in) && agent_is_finite(&loaded, 1));
        if (!acts_next) assert_ok(agent_observe(&loaded, 1, second, &err), err);
        assert_int_equal(act(&loaded, 1), 72349);
        loaded.hidden[HIDDEN + 1] = INFINITY;
        assert_false(agent_is_finite(&loaded, 1));
        buffer_free(&bytes);
        for (int i = 0; i < COUNT_OF(arenas); i++) arena_free(arenas[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_stack_frames_and_keep_hidden_state_until_a_reset),
        cmocka_unit_test(a_loaded_row_goes_on_as_the_saved_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
