// env.history, beside an environment that stacks the same frames itself.
#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/unit/env/rig.h"

// Every round is played by a new shard, from the state that the last one saved.
static Buffer play_rounds(Task *task) {
    Player player = player_of(task);
    ShardSetup setup = {.seed = 3, .envs = 3, .rollout = 7};
    Buffer all = {0}, bytes = {0};
    Segment segment = {0};
    Error err;
    for (int round = 0; round < 6; round++) {
        Shard *shard =
            shard_open(task, &setup, segment.state, segment.header.state_bytes, NULL, &err);
        assert_ok(shard, err);
        segment = player_round(&player, shard, &setup, round, &bytes);
        buffer_add(&all, bytes.data, (size_t)((const char *)segment.state - bytes.data));
        shard_close(shard);
    }
    buffer_free(&bytes);
    player_free(&player);
    return all;
}

TEST(it_plays_and_sends_as_an_environment_with_its_own_history_does) {
    for (int agents = 1; agents <= SCRIPT_MAX_AGENTS; agents++) {
        Buffer own = play_rounds(
            scripted_task(&(Script){.agents = agents, .pixel_history = 4, .level_history = 4}));
        Script single = {.agents = agents};
        Task *task = scripted_task(&single);
        task->history = 4;
        Buffer stacked = play_rounds(task);
        assert_int_equal(stacked.size, own.size);
        assert_memory_equal(stacked.data, own.data, own.size);
        buffer_free(&own);
        buffer_free(&stacked);
    }
}

static int history_with(const RondoEnv *env, const char *settings, const char *listed) {
    Error err;
    Task *task = open_with(env, settings, &err);
    assert_ok(task, err);
    Spaces spaces;
    task_spaces(task, &spaces);
    assert_string_equal(config_get_text(&task->resolved, "env.history"), listed);
    task_close(task);
    return spaces.fields[0].history;
}

TEST(an_option_of_that_name_is_the_environments_own) {
    RondoEnv env = *env_find("cartpole", &(Error){0});
    assert_int_equal(history_with(&env, "", ""), 1);
    assert_int_equal(history_with(&env, "history = 5", "5"), 5);
    assert_int_equal(history_with(&env, "history = 5\npixels = 8\nframe_stack = 1", "5"), 5);
    env.options = (const RondoOption[]){{"history", RONDO_OPTION_INT, "1", .max = 9}, {0}};
    assert_int_equal(history_with(&env, "history = 5", "5"), 1);
}

TEST(a_second_history_and_a_huge_one_are_refused) {
    static const char *const cases[][3] = {
        {"trading", "history = 2\nwindow = 1\ncandles = 2000", "env.window"},
        {"snake", "history = 2\npixels = 8", "env.frame_stack"},
        {"snake", "history = 0", "from 1 to 1024"},
        {"snake", "history = 1024\npixels = 512\nframe_stack = 1", "the limit is"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_null(open_with(env_find(cases[i][0], &err), cases[i][1], &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
        assert_contains(err.text, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_plays_and_sends_as_an_environment_with_its_own_history_does),
        cmocka_unit_test(an_option_of_that_name_is_the_environments_own),
        cmocka_unit_test(a_second_history_and_a_huge_one_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
