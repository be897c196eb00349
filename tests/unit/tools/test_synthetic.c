// For random spaces, synthetic segments must be ones that an actor could have sent.
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/testing.h"
#include "tools/workload/synthetic.h"

enum { ENVS = 2, MAX_AGENTS = 3, MAX_PARTS = 3, MAX_CHOICES = 5 };

static uint64_t draws;
static int up_to(int most) { return 1 + (int)rng_below(rng_split(1, draws++), (uint32_t)most); }

static Spaces random_spaces(void) {
    Spaces spaces = {.agents = up_to(MAX_AGENTS), .field_count = up_to(3)};
    for (int i = 0; i < spaces.field_count; i++) {
        Field *field = &spaces.fields[i];
        *field = (Field){.type = up_to(2) == 1 ? FIELD_U8 : FIELD_F32, .rank = 1, .high = 9};
        field->shape[0] = up_to(7);
        field->history = up_to(4);
        text_format(field->name, sizeof field->name, "f%d", i);
    }
    int kind = up_to(3);
    ActionSpace *actions = &spaces.actions;
    *actions = (ActionSpace){.continuous = kind == 1, .masked = kind == 2};
    actions->count = up_to(MAX_PARTS);
    for (int i = 0; i < actions->count; i++) {
        if (!actions->continuous) actions->choices[i] = up_to(MAX_CHOICES);
        actions->low[i] = 0.1f * (float)up_to(9);
        actions->high[i] = actions->low[i] + 0.3f * (float)up_to(9);
    }
    return spaces;
}

typedef struct {
    uint32_t kind;
    int steps;
    uint8_t mask[MAX_PARTS * MAX_CHOICES];
} Tail;

static void follow(Tail *tail, const uint8_t *record, const Spaces *spaces) {
    RecordLayout layout = record_layout(spaces);
    uint32_t kind = ((const RecordHeader *)record)->kind;
    bool is_step = kind != RECORD_HISTORY && kind != RECORD_FIRST;
    assert_int_equal(is_step, tail->kind == RECORD_FIRST || tail->kind == RECORD_MIDDLE);
    tail->kind = kind;
    tail->steps += is_step;
    if (!spaces->actions.masked) return;
    const int32_t *action = (const int32_t *)(record + layout.action);
    for (int i = 0, at = 0; is_step && i < spaces->actions.count;
         at += spaces->actions.choices[i++])
        assert_true(tail->mask[at + action[i]]);
    memcpy(tail->mask, record + layout.mask, (size_t)spaces_choice_count(spaces));
}

TEST(episodes_are_in_order_and_obey_their_masks) {
    enum { ROUNDS = 5 };
    int kinds[RECORD_KINDS] = {0};
    Buffer bytes = {0};
    for (int attempt = 0; attempt < 200; attempt++) {
        Spaces spaces = random_spaces();
        RunShape shape = {
            .seed = (uint64_t)attempt, .shards = 1, .envs = ENVS, .rollout = up_to(6)};
        Tail tails[ENVS * MAX_AGENTS] = {0};
        for (int round = 0; round < ROUNDS; round++) {
            Segment segment;
            Error err;
            synthetic_segment(&bytes, &spaces, &shape, 3, 0, round);
            assert_ok(segment_parse(&segment, bytes.data, bytes.size, &spaces, ENVS, shape.rollout,
                                    3, &err),
                      err);
            for (size_t i = 0; i < segment.header.record_count; i++) {
                const uint8_t *record = segment.records + i * record_layout(&spaces).bytes;
                const RecordHeader *header = (const RecordHeader *)record;
                follow(&tails[header->stream], record, &spaces);
                kinds[header->kind]++;
            }
        }
        for (int stream = 0; stream < ENVS * spaces.agents; stream++)
            assert_int_equal(tails[stream].steps, ROUNDS * shape.rollout);
    }
    for (int kind = 0; kind < RECORD_KINDS; kind++) assert_true(kinds[kind] > 100);
    buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(episodes_are_in_order_and_obey_their_masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
