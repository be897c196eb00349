// `rondo check-env` names each mistake of a plug-in that makes it, and finds none in a sound one.
#include <signal.h>

#include "actor/env/registry.h"
#include "tests/support/process.h"

#define CHECK_FAULTY "rondo check-env " BUILD_DIR "/plugins/faulty.so --steps 100 "

static void assert_clean(const char *output) {
    if (strstr(output, "FAILED") || strstr(output, "warning")) fail_msg("%s", output);
    assert_contains(output, "ok       save and load");
    assert_contains(output, "steps/s");
}

TEST(sound_environments_pass_without_a_warning) {
    assert_clean(run_expecting(0, CHECK_FAULTY));
    assert_clean(run_expecting(0, CHECK_FAULTY "env.parts=3 env.continuous=true"));
    for (int i = 0; builtin_envs[i]; i++)
        if (strcmp(builtin_envs[i]->name, "tictactoe") != 0)
            assert_clean(run_expecting(0, "rondo check-env %s --steps 500", builtin_envs[i]->name));
    assert_clean(run_expecting(0, "rondo check-env cartpole env.pixels=16 --steps 100"));
}

TEST(a_game_without_chance_is_warned_only_of_its_unused_seed) {
    const char *output = run_expecting(0, "rondo check-env tictactoe --steps 500");
    assert_contains(output, "warning  other seed");
    const char *warning = strstr(output, "warning");
    assert_clean(warning + strlen("warning"));
}

TEST(each_mistake_fails_its_check) {
    static const char *const cases[][3] = {
        {"nan", "random play", "field 'place' holds a NaN"},
        {"far", "random play", "field 'place' is 101, outside its bounds of -100 to 100"},
        {"bright", "random play", "field 'picture' is 255, outside its bounds of 0 to 3"},
        {"infinite_reward", "random play", "the reward is infinite"},
        {"short_history", "random play", "number 0 of field 'place' was not written"},
        {"no_final_frame", "random play", "field 'place' was not written"},
        {"overrun", "random play", "past the end of field 'picture'"},
        {"ignores_chosen", "random play", "which was not chosen"},
        {"no_status", "random play", "no agent acts after the reset"},
        {"empty_mask", "random play", "the mask allows no action"},
        {"training_only", "evaluation", "create failed"},
        {"endless", "episodes end", "did not end in 100000 steps"},
        {"own_chance", "same seed", "take all chance from the seed"},
        {"leftover", "clean reset", "a reset keeps something"},
        {"rare_leftover", "clean reset", "a reset keeps something"},
        {"uncleared", "whole frames", "part of a u8 frame is not written"},
        {"shared_chance", "independence", "plays otherwise when alone"},
        {"first_action", "independence", "plays otherwise when alone"},
        {"static", "threads", "the reward differs at step 1"},
        {"half_saved", "save and load", "does the state leave something out?"},
        {"pointer", "save and load", "a pointer or padding"},
        {"save_disturbs", "save and load", "saving changed the vector"},
        {"small_state", "save and load", "more than the 32 bytes that state_bytes allows"},
        {"any_size", "damaged state", "lacks its last byte"},
        {"rgba", "drawing", "past the end of an image"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *output = run_expecting(1, CHECK_FAULTY "env.fault=%s", cases[i][0]);
        assert_contains(output, "FAILED");
        const char *first = strstr(output, "FAILED") + strlen("FAILED   ");
        if (strncmp(first, cases[i][1], strlen(cases[i][1])) != 0) fail_msg("%s", output);
        assert_contains(first, cases[i][2]);
    }
}

TEST(what_may_be_meant_is_only_a_warning) {
    static const char *const cases[][2] = {
        {"blind", "warning  random play    the observation never changed"},
        {"no_reward", "warning  random play    every reward was 0"},
        {"no_time_limit", "one action, repeated, did not end an episode"},
        {"unrepeatable", "warning  same seed"},
        {"ignores_seed", "warning  other seed"},
        {"lost", "warning  save and load"},
        {"trusting", "warning  damaged state"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *output = run_expecting(0, CHECK_FAULTY "env.fault=%s", cases[i][0]);
        assert_contains(output, cases[i][1]);
    }
}

TEST(a_crash_or_a_hang_is_placed) {
    assert_contains(run_expecting(1, CHECK_FAULTY "env.fault=crashes"),
                    "crashed (Killed) in step, during the check \"random play\"");
    assert_contains(run_expecting(1, CHECK_FAULTY "env.fault=open_crashes"), " in open");
    assert_contains(run_expecting(1, CHECK_FAULTY "env.fault=exits"),
                    "ended the process with status");
    assert_contains(run_expecting(1, CHECK_FAULTY "env.fault=hangs --timeout 2"),
                    "hung for 2 s (--timeout) in step");
}

#define WITH_SIGPIPE "env --default-signal=PIPE "

TEST(a_reader_that_has_left_is_no_crash) {
    run_expecting(0, "mkfifo unread");
    assert_string_equal(run_expecting(128 + SIGPIPE, WITH_SIGPIPE
                                      "rondo check-env cartpole 3<>unread >unread 3<&-"),
                        "");
    assert_contains(run_expecting(1, WITH_SIGPIPE CHECK_FAULTY "env.fault=breaks_pipe"),
                    "crashed (Broken pipe) in step");
}

TEST(bad_input_is_no_finding) {
    assert_contains(run_expecting(2, "rondo check-env"), "name an environment");
    assert_contains(run_expecting(2, "rondo check-env snak"), "snake");
    assert_contains(run_expecting(2, "rondo check-env snake run.seed=1"), "only env.key=value");
    assert_contains(run_expecting(2, "rondo check-env snake env.widht=9"), "env.width");
    assert_contains(run_expecting(2, "rondo check-env ./none.so"), "none.so");
    assert_contains(run_expecting(2, CHECK_FAULTY "env.fault=no_agents"), "agents is 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_environments_pass_without_a_warning),
        cmocka_unit_test(a_game_without_chance_is_warned_only_of_its_unused_seed),
        cmocka_unit_test(each_mistake_fails_its_check),
        cmocka_unit_test(what_may_be_meant_is_only_a_warning),
        cmocka_unit_test(a_crash_or_a_hang_is_placed),
        cmocka_unit_test(a_reader_that_has_left_is_no_crash),
        cmocka_unit_test(bad_input_is_no_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
