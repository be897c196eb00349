#include <stdlib.h>

#include "tests/support/cluster.h"
#include "tests/support/testing.h"

static const double GIGABIT = 125e6;

TEST(any_schedule_of_faults_ends_on_the_serial_result) {
    int restarts = 0;
    for (uint64_t seed = 0; seed < 2500; seed++) {
        ClusterScenario scenario = cluster_random_scenario(seed);
        scenario.faults = 1 + cluster_pick(seed, 11, 30);
        ClusterResult ending = cluster_run(&scenario);
        if (ending.poison[0] || ending.result != cluster_serial_result(&scenario))
            fail_msg("seed %d has another result. %s", (int)seed, ending.poison);
        restarts += ending.restarts;
    }
    assert_true(restarts > 1000);
}

static ClusterResult run_bad(ClusterScenario *scenario, BadJobs bad_jobs) {
    bool kills = scenario->seed % 2;
    scenario->bad_jobs = bad_jobs;
    scenario->bad_jobs.effect = kills ? BAD_JOB_KILLS : BAD_JOB_FAILS;
    ClusterResult ending = cluster_run(scenario);
    assert_contains(ending.poison, kills ? "nine actors that died" : "failed three times");
    return ending;
}

static void assert_strikes(const ClusterScenario *scenario, const ClusterResult *ending) {
    assert_int_equal(ending->strikes,
                     scenario->bad_jobs.effect == BAD_JOB_KILLS ? POISON_DEATHS : POISON_FAILURES);
}

static long number_after(const char *text, const char *words) {
    assert_contains(text, words);
    return strtol(strstr(text, words) + strlen(words), NULL, 10);
}

TEST(a_poisoned_shard_is_named_and_no_other) {
    for (uint64_t seed = 0; seed < 600; seed++) {
        ClusterScenario scenario = cluster_random_scenario(seed);
        uint64_t one = 1U << cluster_pick(seed, 12, scenario.shards);
        uint64_t shards = one | (seed % 4 < 2 ? 0 : cluster_pick(seed, 13, 1 << scenario.shards));
        int round = cluster_pick(seed, 14, scenario.rounds);
        ClusterResult ending = run_bad(&scenario, (BadJobs){.shards = shards, .round = round});
        if (!(shards >> number_after(ending.poison, "shard ") & 1) ||
            number_after(ending.poison, "in round ") != round)
            fail_msg("seed %d blames the innocent: %s", (int)seed, ending.poison);
        if (shards == one) assert_strikes(&scenario, &ending);
    }
}

TEST(a_poisoned_evaluation_is_named) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        ClusterScenario scenario = cluster_random_scenario(seed);
        if (!scenario.evaluate_every) continue;
        int episode = cluster_pick(seed, 12, scenario.episodes),
            version = 2 * scenario.evaluate_every;
        ClusterResult ending = run_bad(&scenario, (BadJobs){.round = version, .episode = episode});
        assert_in_range(episode, number_after(ending.poison, "episodes "),
                        number_after(ending.poison, " to "));
        assert_int_equal(number_after(ending.poison, "after round "), version - 1);
        assert_strikes(&scenario, &ending);
    }
}

// Every time below is simulated, and includes the start of the run.
static ClusterScenario gigabit_scenario(int lag, double segment_seconds, double learn_seconds) {
    return (ClusterScenario){.shards = 64,
                             .lag = lag,
                             .rounds = 100,
                             .evaluate_every = 20,
                             .episodes = 10,
                             .threads = 2,
                             .segment_seconds = segment_seconds,
                             .learn_seconds = learn_seconds,
                             .weight_bytes = 7000000,
                             .bytes_per_second = GIGABIT};
}

static void assert_more_actors_are_no_slower(ClusterScenario scenario) {
    static const int counts[] = {1, 2, 3, 4, 6, 8, 16, 32, 64};
    double best = INFINITY;
    for (int i = 0; i < COUNT_OF(counts); i++) {
        scenario.actors = counts[i];
        ClusterResult ending = cluster_run(&scenario);
        if (ending.seconds > 1.02 * best)
            fail_msg(
                "lag %d, segments of %g s, updates of %g s: %d actors take %.1f s, fewer %.1f s",
                scenario.lag, scenario.segment_seconds, scenario.learn_seconds, counts[i],
                ending.seconds, best);
        best = fmin(best, ending.seconds);
    }
}

TEST(adding_actors_never_slows_a_run) {
    static const double segment_seconds[] = {0.002, 0.02, 0.2}, learn_seconds[] = {0.02, 0.2, 1};
    for (int lag = 0; lag <= 2; lag++)
        for (int i = 0; i < COUNT_OF(segment_seconds); i++)
            for (int j = 0; j < COUNT_OF(learn_seconds); j++)
                assert_more_actors_are_no_slower(
                    gigabit_scenario(lag, segment_seconds[i], learn_seconds[j]));
}

TEST(where_actors_are_the_limit_they_scale) {
    ClusterScenario scenario = gigabit_scenario(1, 0.7, 0.05);
    scenario.shards = 128;
    scenario.threads = 1;
    scenario.rounds = 30;
    scenario.actors = 1;
    double alone = cluster_run(&scenario).seconds;
    scenario.actors = 32;
    double speed_up = alone / cluster_run(&scenario).seconds;
    if (!(speed_up >= 28)) fail_msg("32 actors are %.1f times as fast as one", speed_up);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_schedule_of_faults_ends_on_the_serial_result),
        cmocka_unit_test(a_poisoned_shard_is_named_and_no_other),
        cmocka_unit_test(a_poisoned_evaluation_is_named),
        cmocka_unit_test(adding_actors_never_slows_a_run),
        cmocka_unit_test(where_actors_are_the_limit_they_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
