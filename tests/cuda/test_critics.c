// What an update of SAC, TD3 or DrQ-v2 costs the host, whatever the number of critics.
#include "common/base/text.h"
#include "tests/cuda/backend_rig.h"
#include "tools/workload/synthetic.h"
#include "tools/workload/workload.h"

enum { UPDATES = 3 };

// The calls that the first round makes, which records both kinds of update, and the second.
static void count_rounds(EmulatorCounts rounds[2], const char *algorithm, int critics) {
    char settings[256];
    text_format(settings, sizeof settings,
                "%s algo.critics=%d algo.actor_every=2 algo.updates=%d algo.batch=18 "
                "net.hidden=20,20 replay.start=0 run.shards=1 run.envs=2 run.rollout=4",
                algorithm, critics, UPDATES);
    Workload workload = {"test", settings, PIXEL_SPACES(4, 5)};
    Device *device = open_card();
    SyntheticRun run;
    Error err;
    assert_ok(synthetic_run_open(&run, &workload, device, &err), err);
    for (int round = 0; round < 2; round++) {
        assert_ok(synthetic_run_make_round(&run, round, &err), err);
        EmulatorCounts before = emulator_counts();
        trainer_queue(run.trainer, run.segments);
        EmulatorCounts after = emulator_counts();
        rounds[round] =
            (EmulatorCounts){.graph_launches = after.graph_launches - before.graph_launches,
                             .kernel_launches = after.kernel_launches - before.kernel_launches,
                             .cublas_calls = after.cublas_calls - before.cublas_calls,
                             .copies = after.copies - before.copies,
                             .host_waits = after.host_waits - before.host_waits};
        RoundResult result;
        assert_ok(trainer_collect(run.trainer, &result, &err), err);
    }
    synthetic_run_close(&run);
    device->close(device);
    assert_int_equal(emulator_counts().faults, 0);
}

static void check_counts(const char *algorithm) {
    EmulatorCounts few[2], many[2];
    count_rounds(few, algorithm, 2);
    count_rounds(many, algorithm, 20);
    assert_true(few[0].cublas_calls > 0);
    assert_memory_equal(few, many, sizeof few);

    assert_int_equal(many[1].graph_launches, UPDATES);
    assert_int_equal(many[1].cublas_calls, 0);
    assert_int_equal(many[1].host_waits, 0);
    // Once a round: storing the records, clearing the training metrics, and setting what has a
    // schedule.
    assert_true(many[1].kernel_launches <= 7);
}

TEST(twenty_critics_take_the_calls_of_two_and_an_update_is_one_graph) {
    check_counts("algo.name=td3");
    check_counts("algo.name=sac algo.target_critics=1 net.layer_norm=true");
    check_counts("algo.name=drq net.encoder=conv 4x3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twenty_critics_take_the_calls_of_two_and_an_update_is_one_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
