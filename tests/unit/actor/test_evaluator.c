#include "actor/rollout/evaluator.h"

#include "actor/env/trading/trading.h"
#include "actor/env/uav/uav.h"
#include "common/base/rng.h"
#include "tests/support/player.h"
#include "tests/support/scripted_env.h"
#include "tests/support/testing.h"

enum { EPISODES = 30 };

// Appends the results, and returns the number of steps that the evaluation took.
static int play(Buffer *results, const Player *player, EvaluatorSetup setup) {
    Error err;
    Evaluator *evaluator = evaluator_open(player->task, &setup, NULL, &err);
    assert_ok(evaluator, err);
    int steps = 0;
    for (; !evaluator_finished(evaluator); steps++)
        assert_ok(evaluator_advance(evaluator, &player->acting, &err), err);
    size_t row_bytes = episode_width(&player->spec.spaces) * sizeof(float);
    buffer_add(results, evaluator_results(evaluator), setup.count * row_bytes);
    evaluator_close(evaluator);
    return steps;
}

static void assert_splits_agree(Player player, const Exploration *exploration, int64_t max_steps) {
    player.acting.behavior.exploration = exploration;
    EvaluatorSetup setup = {5, RONDO_TEST, 0, EPISODES, EPISODES, .max_steps = max_steps};
    setup.state_width = policy_state_width(&player.spec);
    Buffer whole = {0}, parts = {0};
    play(&whole, &player, setup);
    for (uint64_t attempt = 0; attempt < 6; attempt++) {
        parts.size = 0;
        for (setup.first = 0; setup.first < EPISODES; setup.first += setup.count) {
            uint64_t bits = rng_split(attempt, setup.first);
            setup.count = 1 + (int)rng_below(bits, EPISODES - setup.first);
            setup.width = 1 + (int)rng_below(bits >> 32, 5);
            play(&parts, &player, setup);
        }
        assert_memory_equal(whole.data, parts.data, whole.size);
    }
    buffer_free(&whole);
    buffer_free(&parts);
    player_free(&player);
}

static void assert_any_split_agrees(Task *task, const Exploration *exploration, int64_t max_steps) {
    assert_splits_agree(player_of(task), exploration, max_steps);
}

TEST(results_do_not_depend_on_the_split) {
    Script turns = {.agents = 3, .pixel_history = 3, .past = 1, .masked = true};
    Exploration exploring = {.epsilon = 0.5f};
    assert_any_split_agrees(scripted_task(&turns), NULL, 1000);
    assert_splits_agree(player_with_cell(scripted_task(&turns), "gru 8"), NULL, 1000);
    assert_splits_agree(player_with_cell(builtin_task("cartpole"), "lstm 8"), NULL, 12);
    assert_any_split_agrees(scripted_task(&turns), &exploring, 3);
    assert_any_split_agrees(builtin_task("snake"), &exploring, 60);
    assert_any_split_agrees(builtin_task("cartpole"), NULL, 1000);
}

TEST(each_seed_and_purpose_has_its_own_episodes) {
    Player player = player_of(scripted_task(&(Script){0}));
    Buffer results = {0};
    play(&results, &player, (EvaluatorSetup){1, RONDO_TEST, 0, 4, 4, .max_steps = 1000});
    play(&results, &player, (EvaluatorSetup){2, RONDO_TEST, 0, 4, 4, .max_steps = 1000});
    play(&results, &player, (EvaluatorSetup){1, RONDO_VALIDATION, 0, 4, 4, .max_steps = 1000});
    size_t size = results.size / 3;
    assert_memory_not_equal(results.data, results.data + size, size);
    assert_memory_not_equal(results.data, results.data + 2 * size, size);
    buffer_free(&results);
    player_free(&player);
}

TEST(a_long_episode_is_cut) {
    static const Beat beats[] = {{"A", {0}}, {"A", {1}}, {"A", {2}}, {"T", {4}}};
    Player player = player_of(scripted_task(&(Script){.beats = beats}));
    Buffer results = {0};
    assert_int_equal(
        play(&results, &player, (EvaluatorSetup){1, RONDO_TEST, 0, 1, 1, .max_steps = 3}), 3);
    assert_int_equal(
        play(&results, &player, (EvaluatorSetup){1, RONDO_TEST, 0, 2, 1, .max_steps = 2}), 4);
    assert_int_equal(
        play(&results, &player, (EvaluatorSetup){1, RONDO_TEST, 0, 0, 1, .max_steps = 2}), 0);
    const float wanted[] = {7, 3, 3, 3, 2, NAN, 3, 2, NAN};
    assert_int_equal(results.size, sizeof wanted);
    assert_memory_equal(results.data, wanted, sizeof wanted);
    buffer_free(&results);
    player_free(&player);
}

// The mean of a column over the episodes that were cut after 10 steps. There must be some.
static double mean_when_cut(const char *env, int column) {
    Player player = player_of(builtin_task(env));
    Exploration exploring = {.epsilon = 1};
    player.acting.behavior.exploration = &exploring;
    Buffer results = {0};
    play(&results, &player, (EvaluatorSetup){1, RONDO_VALIDATION, 0, 200, 8, .max_steps = 10});
    double sum = 0, count = 0;
    for (size_t i = 0; i < 200; i++) {
        const float *episode = (float *)results.data + i * episode_width(&player.spec.spaces);
        if (episode[EPISODE_LENGTH] < 10) continue;
        sum += episode[column];
        count++;
    }
    assert_true(count > 0);
    buffer_free(&results);
    player_free(&player);
    return sum / count;
}

TEST(a_cut_episode_of_a_built_in_environment_has_its_metrics_so_far) {
    double log_return = mean_when_cut("trading", EPISODE_RETURN);
    assert_close(mean_when_cut("trading", EPISODE_METRICS + METRIC_NET_WORTH),
                 STARTING_WORTH * exp(log_return), 1e-3);
    assert_true(mean_when_cut("snake", EPISODE_METRICS) > 0);
    assert_true(mean_when_cut("uav", EPISODE_METRICS + UAV_METRIC_MOVES) >= 10);
}

TEST(an_environment_takes_the_next_episode_at_once) {
    Player player = player_of(scripted_task(&(Script){0}));
    Buffer results = {0};
    int steps =
        play(&results, &player, (EvaluatorSetup){1, RONDO_TEST, 0, EPISODES, 2, .max_steps = 1000});
    float busy_until[2] = {0};
    for (int i = 0; i < EPISODES; i++)
        busy_until[busy_until[1] < busy_until[0]] +=
            ((float *)results.data)[3 * i + EPISODE_LENGTH];
    assert_int_equal(steps, MAX(busy_until[0], busy_until[1]));
    buffer_free(&results);
    player_free(&player);
}

TEST(an_error_names_the_episode) {
    static const Beat beats[] = {{"A", {0}}, {"A", {INFINITY}}};
    Player player = player_of(scripted_task(&(Script){.beats = beats}));
    Error err;
    Evaluator *evaluator = evaluator_open(
        player.task, &(EvaluatorSetup){1, RONDO_TEST, 17, 1, 1, .max_steps = 9}, NULL, &err);
    assert_false(evaluator_advance(evaluator, &player.acting, &err));
    assert_contains(err.text, "step 1 of episode 17: the reward is infinite");
    evaluator_close(evaluator);
    player_free(&player);
}

TEST(an_impossible_setup_is_refused) {
    const EvaluatorSetup setups[] = {{1, RONDO_TRAINING, 0, 1, 1, .max_steps = 1},
                                     {1, RONDO_TEST, -1, 1, 1, .max_steps = 1},
                                     {1, RONDO_TEST, 0, -1, 1, .max_steps = 1},
                                     {1, RONDO_TEST, 0, 1, 0, .max_steps = 1},
                                     {1, RONDO_TEST, 0, 1, 1, .max_steps = 0}};
    Task *task = scripted_task(&(Script){0});
    for (int i = 0; i < COUNT_OF(setups); i++) {
        Error err;
        assert_null(evaluator_open(task, &setups[i], NULL, &err));
        assert_int_equal(err.status, EXIT_BAD_INPUT);
    }
    task_close(task);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_the_split),
        cmocka_unit_test(each_seed_and_purpose_has_its_own_episodes),
        cmocka_unit_test(a_long_episode_is_cut),
        cmocka_unit_test(a_cut_episode_of_a_built_in_environment_has_its_metrics_so_far),
        cmocka_unit_test(an_environment_takes_the_next_episode_at_once),
        cmocka_unit_test(an_error_names_the_episode),
        cmocka_unit_test(an_impossible_setup_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
