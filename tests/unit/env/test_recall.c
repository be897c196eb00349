#include "tests/unit/env/rig.h"

enum { CUES = 3, DELAY = 4, EPISODES = 300 };

static int flag_count(const uint8_t *flags) {
    int count = 0;
    for (int i = 0; i <= CUES; i++) count += flags[i];
    return count;
}

TEST(only_the_first_observation_shows_the_cue_and_only_the_last_action_counts) {
    EnvRig *rig = rig_new("recall", "cues = 3\ndelay = 4", 1);
    const uint8_t *flags = rig->results.frames;
    int shown[CUES] = {0};
    for (uint64_t seed = 0; seed < EPISODES; seed++) {
        rig_must(rig, reset, RIG_ALL, &seed, &rig->out);
        assert_int_equal(flag_count(flags), 1);
        int32_t cue = flags[1] + 2 * flags[2], action = (int32_t)(seed % CUES);
        assert_int_equal(flags[cue], 1);
        shown[cue]++;
        for (int step = 1; step <= DELAY; step++) {
            rig_must(rig, step, RIG_ALL, &cue, &rig->out);
            assert_int_equal(rig->results.status[0], RONDO_ACTS);
            assert_true(rig->results.reward[0] == 0);
            assert_int_equal(flag_count(flags), step == DELAY);
            assert_int_equal(flags[CUES], step == DELAY);
        }
        rig_must(rig, step, RIG_ALL, &action, &rig->out);
        assert_int_equal(rig->results.status[0], RONDO_TERMINATED);
        assert_true(rig->results.reward[0] == (action == cue ? 1.0f : -0.5f));
    }
    for (int cue = 0; cue < CUES; cue++) assert_in_range(shown[cue], 70, 130);
    rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_first_observation_shows_the_cue_and_only_the_last_action_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
