// Self-play as users meet it: training, its results, and a game against the policy.
#include "common/base/text.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

// The pool turns over many times, and within the lag.
#define RUN                                                                                     \
    "selfplay run.device=cpu run.threads=1 run.shards=5 run.envs=3 run.rollout=4 run.lag=2 "    \
    "run.steps=3000 run.horizon=3000 algo.lr_schedule=constant run.log_rounds=3 net.hidden=16 " \
    "algo.epochs=1 selfplay.pool=3 selfplay.every=60 eval.every=420 eval.episodes=10 --page=off"
#define BRIEF " run.steps=64 run.envs=4 run.rollout=4 net.hidden=8 --page=off "

static int train_reference(void **state) {
    (void)state;
    run_expecting(0, "rondo train " RUN " --actors 1 --run-dir calm");
    return 0;
}

TEST(five_actors_train_the_same_and_the_pool_matters) {
    run_expecting(0, "rondo train " RUN " --actors 5 --run-dir five");
    assert_same_run("five", "calm");
    run_expecting(0, "rondo train " RUN " selfplay.pool=1 --run-dir newest");
    assert_true(tensors_hash("newest", "policy.safetensors") !=
                tensors_hash("calm", "policy.safetensors"));
}

static void await_more_steps(const char *run) {
    double steps = latest_steps(run);
    EVENTUALLY(latest_steps(run) >= steps + 1000);
}

static void assert_kills_change_nothing(const char *run, const char *settings) {
    Address address = unique_address();
    for (int i = 0; i < 2; i++) {
        Process learner = process_start("learner " RUN " %s run.steps=1e12 run.actor_timeout=1 "
                                        "run.checkpoint_seconds=0 --run-dir %s --listen %s",
                                        settings, run, address.text);
        Process actor = process_start("actor --connect %s --threads 2", address.text);
        process_await_said(&learner, "joined", 1);
        await_more_steps(run);
        if (i == 0) {
            process_kill(&actor);
            actor = process_start("actor --connect %s --threads 1", address.text);
            process_await_said(&learner, "joined", 2);
            await_more_steps(run);
        }
        process_kill(&learner);
        process_kill(&actor);
    }
    double steps = latest_steps(run) + 1000;
    const char *said = run_expecting(0, "rondo train --run-dir %s run.steps=%.0f", run, steps);
    assert_true(strstr(said, "resuming after") && !strstr(said, "resuming after 0 steps"));
    run_expecting(0, "rm -rf undisturbed");
    run_expecting(0, "rondo train " RUN " %s run.steps=%.0f --actors 5 --run-dir undisturbed",
                  settings, steps);
    assert_same_run(run, "undisturbed");
}

TEST(kills_of_both_programs_change_nothing) { assert_kills_change_nothing("rough", ""); }

TEST(nor_do_they_with_a_recurrent_policy) {
    assert_kills_change_nothing("recurrent", "'net.recurrent=gru 8'");
    assert_contains(run_expecting(0, "rondo eval calm --opponent recurrent --sample"), "second");
    assert_close(eval_number("calm --opponent recurrent --sample --threads 1", "mean_length"),
                 eval_number("calm --opponent recurrent --sample --threads 7", "mean_length"), 0);
    run_expecting(0, "sh -c 'seq 9 | rondo play recurrent'");
}

static void assert_sides_add_up(const json_t *match) {
    double total = 0;
    for (int side = 0; side < 2; side++) {
        static const char *const columns[] = {"wins", "draws", "losses", "return"};
        double numbers[COUNT_OF(columns)];
        for (int i = 0; i < COUNT_OF(columns); i++) {
            char key[32];
            text_format(key, sizeof key, "%s_%s", side ? "second" : "first", columns[i]);
            numbers[i] = number_in(match, key);
        }
        assert_close(numbers[0] + numbers[1] + numbers[2], 5, 0);
        assert_close(numbers[3], (numbers[0] - numbers[2]) / 5, 1e-6);
        total += numbers[3];
    }
    assert_close(number_in(match, "mean_return"), total / 2, 1e-6);
}

TEST(results_are_given_for_each_side) {
    json_t *lines = json_lines("calm", "evaluations.jsonl");
    assert_int_equal(json_array_size(lines), 8);
    for (size_t i = 0; i < json_array_size(lines); i++)
        assert_sides_add_up(json_array_get(lines, i));
    json_decref(lines);

    json_t *match = json_loads(run_expecting(0, "rondo eval calm --episodes 10 --json"), 0, NULL);
    assert_string_equal(json_string_value(json_object_get(match, "opponent")), "scripted");
    assert_sides_add_up(match);
    json_decref(match);
    assert_contains(run_expecting(0, "rondo eval calm --opponent random"), "against random");
    assert_close(eval_number("calm --opponent self", "mean_return"), 0, 0);
    assert_close(eval_number("calm --threads 1", "second_wins"),
                 eval_number("calm --threads 3", "second_wins"), 0);

    const char *said = run_expecting(0, "rondo train selfplay" BRIEF "--run-dir shown");
    assert_true(strstr(said, ", first ") && strstr(said, ", second "));
    assert_contains(said, "as second: won ");
}

TEST(another_policy_can_be_the_opponent) {
    run_expecting(0, "rondo train selfplay" BRIEF "--run-dir young");
    const char *said = run_expecting(0, "rondo eval calm --opponent young");
    assert_contains(said, "against young/best.safetensors");
    assert_contains(said, "--sample varies them");
    run_expecting(0, "sh -c 'rondo eval calm --opponent young --episodes 2 --json >ours && "
                     "rondo eval young --opponent calm --episodes 2 --json >theirs'");
    json_t *ours = json_load_file(scratch_path("ours").text, 0, NULL);
    json_t *theirs = json_load_file(scratch_path("theirs").text, 0, NULL);
    assert_close(number_in(ours, "first_return"), -number_in(theirs, "second_return"), 0);
    assert_close(number_in(ours, "second_return"), -number_in(theirs, "first_return"), 0);
    json_decref(ours);
    json_decref(theirs);
    assert_true(eval_number("calm --opponent young --sample", "stderr_return") > 0);
}

TEST(plain_ppo_is_also_scored_against_opponents_in_a_zero_sum_game) {
    assert_contains(run_expecting(0, "rondo train ppo env.name=tictactoe" BRIEF "--run-dir plain"),
                    "as first: won ");
    assert_true(eval_number("plain", "first_wins") > 0);
}

TEST(what_is_no_game_of_two_is_refused) {
    run_expecting(0, "rondo train cartpole-ppo" BRIEF "--run-dir pole");
    static const char *const cases[][2] = {
        {"train selfplay env.name=cartpole", "exactly two agents, and cartpole has 1"},
        {"train selfplay env.name=uav", "exactly two agents, and uav has 3"},
        {"train ppo eval.opponent=random", "eval.opponent needs a game of exactly two"},
        {"train selfplay eval.opponent=self", "cannot choose a best policy"},
        {"train selfplay eval.episodes=1", "a game on each side"},
        {"train ppo env.name=tictactoe selfplay.share=0.2", "no effect with selfplay.pool=0"},
        {"train --run-dir calm selfplay.pool=4", "cannot resume with selfplay.pool=4"},
        {"eval pole --opponent random", "exactly two agents"},
        {"eval calm --opponent pole", "pole/best.safetensors cannot play this game"},
        {"eval calm --opponent randm", "\"randm\" is none of"},
        {"play pole", "a game needs two agents"},
        {"play calm --side third", "--side must be first or second"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(EXIT_BAD_INPUT, "rondo %s", cases[i][0]), cases[i][1]);
}

static const char *play(int status, const char *lines, const char *options) {
    return run_expecting(status, "sh -c 'printf \"%s\" | rondo play calm %s'", lines, options);
}

TEST(a_person_plays_through_a_pipe) {
    const char *said = play(0, " 5\\r\\n5\\nten\\n\\n0\\n1\\n2\\n3\\n4\\n6\\n7\\n8\\n9", "");
    assert_contains(said, " 1 2 3\n 4 5 6\n 7 8 9\n\nyour move (1 2 3 4 5 6 7 8 9): 5\nthe policy");
    assert_contains(said, "5 is not allowed now");
    assert_contains(said, "\"ten\" is not a move; type a number from 1 to 9");
    assert_contains(said, "\"0\" is not a move");
    assert_true(strstr(said, "you win (returns: yours 1,") ||
                strstr(said, "you lose (returns: yours -1,") ||
                strstr(said, "a draw (returns: yours 0,"));

    said = play(0, "q\\n", "--side second --sample");
    assert_contains(said, "you play second\nthe policy plays ");
    assert_contains(said, "X");
    assert_contains(play(1, "5\\n", ""), "the input ended before the game did");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(five_actors_train_the_same_and_the_pool_matters),
        cmocka_unit_test(kills_of_both_programs_change_nothing),
        cmocka_unit_test(nor_do_they_with_a_recurrent_policy),
        cmocka_unit_test(results_are_given_for_each_side),
        cmocka_unit_test(another_policy_can_be_the_opponent),
        cmocka_unit_test(plain_ppo_is_also_scored_against_opponents_in_a_zero_sum_game),
        cmocka_unit_test(what_is_no_game_of_two_is_refused),
        cmocka_unit_test(a_person_plays_through_a_pipe),
    };
    return cmocka_run_group_tests(tests, train_reference, NULL);
}
