// Tiny real trainings in the simulated cluster, through lost leases, moves and restarts of the
// learner. SCHEDULES=N in the environment sets how many there are, over all four kinds.
#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/number.h"
#include "tests/support/cluster_training.h"
#include "tests/support/testing.h"

typedef enum { PLAIN = 0, RECURRENT = 1, SELF_PLAY = 2, RUN_KINDS = 4 } RunKind;

enum { USUAL_SCHEDULES = 160, SCHEDULES_OF_A_RUN = 10 };

static Buffer random_settings(RunKind kind, uint64_t seed) {
    static const char *const algorithms[] = {
        "ppo\nepochs = 1", "impala", "pqn\nepochs = 1",
        "dqn\nupdates = 1\n[replay]\ncapacity = 96\nstart = 16"};
    static const char *const cells[] = {"gru", "lstm", "mingru"};
    int shards = 1 + cluster_pick(seed, 20, 4), envs = 1 + cluster_pick(seed, 21, 2);
    int rollout = 3 + cluster_pick(seed, 22, 2), round = shards * envs * rollout;
    Buffer text = {0};
    buffer_print(&text, "[run]\nseed = %d\nshards = %d\nenvs = %d\nrollout = %d\n", (int)seed,
                 shards, envs, rollout);
    buffer_print(&text, "lag = %d\nsteps = %d\n", cluster_pick(seed, 23, 4),
                 round * (8 + cluster_pick(seed, 24, 6)));
    buffer_print(&text, "[env]\nname = %s\n", kind & SELF_PLAY ? "tictactoe" : "cartpole");
    // DQN has no memory.
    buffer_print(&text, "[algo]\nlr = 0.03\nbatch = %d\nname = %s\n[net]\nhidden = 4\n", round,
                 algorithms[cluster_pick(seed, 25, kind & RECURRENT ? 3 : 4)]);
    if (kind & RECURRENT)
        buffer_print(&text, "recurrent = %s 3\n", cells[cluster_pick(seed, 26, 3)]);
    if (kind & SELF_PLAY)
        buffer_print(&text, "[selfplay]\npool = %d\nevery = %d\nshare = 0.7\nepsilon = 0.1\n",
                     1 + cluster_pick(seed, 27, 4), round * (1 + cluster_pick(seed, 28, 3)));
    return text;
}

// Returns the learner's restarts.
static int check_run(RunKind kind, uint64_t run_seed) {
    ClusterScenario run = cluster_random_scenario(run_seed);
    Buffer settings = random_settings(kind, run_seed);
    ClusterWork work = cluster_training_open(&run, settings.data);
    run.work = &work;
    run.evaluate_every *= 3;
    run.episodes = MIN(run.episodes, 3);
    uint64_t serial = cluster_serial_result(&run);
    int restarts = 0;
    for (int i = 0; i < SCHEDULES_OF_A_RUN; i++) {
        uint64_t seed = run_seed * SCHEDULES_OF_A_RUN + (uint64_t)i;
        ClusterScenario scenario = cluster_random_scenario(seed);
        scenario.shards = run.shards;
        scenario.lag = run.lag;
        scenario.rounds = run.rounds;
        scenario.evaluate_every = run.evaluate_every;
        scenario.episodes = run.episodes;
        scenario.work = &work;
        scenario.faults = 1 + cluster_pick(seed, 11, 30);
        cluster_training_clear(&work);
        ClusterResult ending = cluster_run(&scenario);
        if (ending.poison[0] || ending.result != serial)
            fail_msg("seed %d has another result. %s\n%s", (int)seed, ending.poison, settings.data);
        restarts += ending.restarts;
    }
    cluster_training_close(&work);
    buffer_free(&settings);
    return restarts;
}

static void check_kind(RunKind kind) {
    const char *given = getenv("SCHEDULES");
    int64_t wanted = USUAL_SCHEDULES;
    if (given) assert_true(number_read_int(&wanted, given));
    int runs = (int)ceil_div(wanted, (int64_t)RUN_KINDS * SCHEDULES_OF_A_RUN), restarts = 0;
    for (int i = 0; i < runs; i++) restarts += check_run(kind, (uint64_t)i * RUN_KINDS + kind);
    print_message("%d schedules, with %d restarts\n", runs * SCHEDULES_OF_A_RUN, restarts);
    assert_true(restarts > runs);
}

TEST(plain_runs_equal_the_serial_run) { check_kind(PLAIN); }
TEST(recurrent_runs_equal_the_serial_run) { check_kind(RECURRENT); }
TEST(self_play_equals_the_serial_run) { check_kind(SELF_PLAY); }
TEST(recurrent_self_play_equals_the_serial_run) { check_kind(RECURRENT | SELF_PLAY); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_runs_equal_the_serial_run),
        cmocka_unit_test(recurrent_runs_equal_the_serial_run),
        cmocka_unit_test(self_play_equals_the_serial_run),
        cmocka_unit_test(recurrent_self_play_equals_the_serial_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
