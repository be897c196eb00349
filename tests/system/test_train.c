// Whole runs with real processes: one config and seed give one result.
#include <signal.h>

#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/process.h"
#include "tests/support/results.h"

// Its middle layer is large enough for the learner to share it among threads.
#define WIDE                                                                                  \
    "snake run.steps=3000 eval.every=768 eval.episodes=10 net.hidden=256,256 algo.batch=256 " \
    "algo.updates=2 run.device=cpu"
#define LONG \
    "snake run.steps=200_000 algo.updates=1 algo.batch=8 eval.episodes=4 eval.max_steps=200"
#define ENDLESS "snake run.steps=1e12 run.log_rounds=10 eval.episodes=0"

static int train_reference(void **state) {
    (void)state;
    run_expecting(0, "rondo train " WIDE " --run-dir reference --actors 1 run.threads=1");
    return 0;
}

TEST(actors_and_threads_do_not_change_the_result) {
    static const int cases[][2] = {{2, 1}, {5, 2}, {1, 2}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char run[32];
        text_format(run, sizeof run, "case-%d", i);
        Process train =
            process_start("rondo train " WIDE " --run-dir %s --actors %d run.threads=%d", run,
                          cases[i][0], cases[i][1]);
        process_expect(&train, 0);
        assert_same_tensors(run, "reference");
    }
}

TEST(the_instruction_set_does_not_change_the_result) {
    static const char *const names[ISA_COUNT] = {"portable", "avx2", "avx512"};
    for (int isa = 0; isa < ISA_COUNT && isa <= (int)cpu_best_isa(); isa++) {
        const char *said = run_expecting(
            0, "RONDO_ISA=%s rondo train " WIDE " net.hidden=72,40 algo.batch=50 --run-dir %s",
            names[isa], names[isa]);
        assert_contains(said, cpu_isa_name((Isa)isa));
        assert_same_tensors(names[isa], "portable");
    }
}

TEST(another_seed_gives_another_result) {
    run_expecting(0, "rondo train " WIDE " --run-dir seed run.seed=77");
    assert_true(tensors_hash("seed", "policy.safetensors") !=
                tensors_hash("reference", "policy.safetensors"));
}

TEST(config_ini_repeats_the_run) {
    run_expecting(0, "rondo train reference/config.ini --run-dir again");
    assert_same_tensors("again", "reference");
}

TEST(the_run_directory_holds_what_is_promised) {
    static const char *const keys[] = {"steps",       "updates",      "seconds",
                                       "return_mean", "learner_busy", "rss_mb"};
    json_t *lines = json_lines("reference", "metrics.jsonl");
    assert_int_equal(json_array_size(lines), 12);
    const json_t *last = json_array_get(lines, 11);
    for (int i = 0; i < COUNT_OF(keys); i++)
        assert_true(isfinite(number_in(last, keys[i]) + summary_number("reference", keys[i])));
    assert_int_equal(number_in(last, "steps"), 12 * 256);
    assert_int_equal(summary_number("reference", "updates"), 2 * 9); // from the round of step 1,000
    json_decref(lines);
    lines = json_lines("reference", "evaluations.jsonl");
    assert_int_equal(json_array_size(lines), 4);
    json_decref(lines);
}

static void train_by_hand(const char *settings, const char *run) {
    Process learner =
        process_start("learner %s --run-dir %s --listen tcp://127.0.0.1:0", settings, run);
    process_await_said(&learner, "actor --connect tcp://127.0.0.1:", 1);
    const char *command = strstr(process_output(&learner), "actor --connect");
    Process actor = process_start("%.*s", (int)strcspn(command, "\n"), command);
    process_expect(&learner, 0);
    process_expect(&actor, 0);
}

TEST(programs_started_by_hand_meet_at_the_printed_address) {
    train_by_hand(WIDE, "by-hand");
    assert_same_tensors("by-hand", "reference");
}

// With ZeroMQ's default linger, about one parting in fifty hangs.
TEST(both_programs_end_however_their_partings_cross) {
    for (int i = 0; i < 60; i++) {
        char run[32];
        text_format(run, sizeof run, "parting-%d", i);
        train_by_hand("snake run.steps=1 eval.episodes=1 replay.capacity=1000", run);
    }
}

TEST(a_dead_actors_shards_are_leased_again) {
    run_expecting(0, "rondo train " LONG " --run-dir calm");
    Address address = unique_address();
    Process learner = process_start("learner " LONG " --run-dir rough --listen %s", address.text);
    Process first = process_start("actor --connect %s --threads 1", address.text);
    EVENTUALLY(latest_steps("rough") > 0);
    process_kill(&first);
    Process second = process_start("actor --connect %s --threads 3", address.text);
    process_expect(&learner, 0);
    process_kill(&second);
    assert_same_tensors("rough", "calm");
}

TEST(rondo_train_restarts_an_actor_and_leaves_nothing_behind) {
    Process train = process_start("rondo train " ENDLESS " --run-dir endless --actors 1");
    pid_t learner, actor;
    process_await_said(&train, "joined", 1);
    assert_int_equal(process_children(&train, "actor", &actor, 1), 1);
    assert_int_equal(kill(actor, SIGKILL), 0);
    process_await_said(&train, "lost actor", 1);
    process_await_said(&train, "joined", 2);
    double steps = latest_steps("endless");
    EVENTUALLY(latest_steps("endless") > steps + 10000);

    assert_int_equal(process_children(&train, "actor", &actor, 1), 1);
    assert_int_equal(process_children(&train, "learner", &learner, 1), 1);
    process_kill(&train);
    EVENTUALLY(!pid_is_running(actor) && !pid_is_running(learner));
}

TEST(an_interrupted_run_keeps_its_policy) {
    Process train = process_start("rondo train " ENDLESS " --run-dir interrupted");
    EVENTUALLY(latest_steps("interrupted") > 0);
    process_signal(&train, SIGINT);
    process_expect(&train, 1);
    assert_true(summary_number("interrupted", "steps") > 0);
    assert_true(eval_number("interrupted --episodes 3", "mean_length") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(actors_and_threads_do_not_change_the_result),
        cmocka_unit_test(the_instruction_set_does_not_change_the_result),
        cmocka_unit_test(another_seed_gives_another_result),
        cmocka_unit_test(config_ini_repeats_the_run),
        cmocka_unit_test(the_run_directory_holds_what_is_promised),
        cmocka_unit_test(programs_started_by_hand_meet_at_the_printed_address),
        cmocka_unit_test(both_programs_end_however_their_partings_cross),
        cmocka_unit_test(a_dead_actors_shards_are_leased_again),
        cmocka_unit_test(rondo_train_restarts_an_actor_and_leaves_nothing_behind),
        cmocka_unit_test(an_interrupted_run_keeps_its_policy),
    };
    return cmocka_run_group_tests(tests, train_reference, NULL);
}
