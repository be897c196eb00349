// What one update of each large benchmark asks of a card. Lower a limit when a change earns it.
#include <inttypes.h>

#include "tests/cuda/backend_rig.h"
#include "tools/workload/synthetic.h"
#include "tools/workload/workload.h"

typedef struct {
    const char *name;
    int64_t launches, bytes;
    int64_t threads;        // which the vector forms of the kernels keep down
    int64_t loose_launches; // of a round, outside any graph
    int64_t convolution_launches;
    int64_t chain; // the most launches that must run one after another
} Cost;

static const Cost limits[] = {
    {"drq-original", 98, 2260565700, 29615936, 7, 15, 60},
    {"atari-ppo", 33, 289451560, 7477568, 12, 11, 23},
    {"uav-dqn", 52, 106361600, 5450816, 3, 18, 32},
    {"nature-dqn", 30, 83945808, 3096384, 3, 14, 18},
    {"wide-sac", 43, 24526904, 1370241, 5, 0, 30},
    {"cartpole-dqn", 18, 2596576, 153408, 3, 0, 12},
};

enum { MAX_CHAIN_PERCENT = 70 }; // of an update's launches

static void (*card_repeat)(Device *device, DeviceGraph *graph);
static Cost dearest; // of the graphs; the one with the most launches is a whole update
static int64_t graph_launches;
static bool assessing; // a round of PPO begins with a graph that is no update

static void (*card_convolve)(Device *device, const Convolution *convolution);
static int64_t convolution_launches, most_convolution_launches;

// A graph's body is called only when it first runs, and once more to record it.
static void convolve_and_count(Device *device, const Convolution *convolution) {
    device->copy(device, NULL, NULL, 0); // starts the launches that were held back
    EmulatorCounts before = emulator_counts();
    card_convolve(device, convolution);
    convolution_launches += emulator_counts().launches_run - before.launches_run;
}

static void repeat_and_count(Device *device, DeviceGraph *graph) {
    convolution_launches = 0;
    EmulatorCounts before = emulator_counts();
    card_repeat(device, graph);
    EmulatorCounts after = emulator_counts();
    int64_t launches = after.launches_run - before.launches_run;
    graph_launches += launches;
    if (!assessing)
        most_convolution_launches = MAX(most_convolution_launches, convolution_launches);
    if (assessing)
        assessing = false;
    else if (launches > dearest.launches)
        dearest = (Cost){.launches = launches,
                         .bytes = after.operand_bytes - before.operand_bytes,
                         .threads = after.threads_run - before.threads_run,
                         .chain = after.chain_run - before.chain_run};
}

static void run_round(SyntheticRun *run, const char *name, int64_t round) {
    Error err;
    RoundResult result;
    assessing = strstr(name, "ppo") != NULL;
    assert_ok(synthetic_run_make_round(run, round, &err), err);
    trainer_queue(run->trainer, run->segments);
    assert_ok(trainer_collect(run->trainer, &result, &err), err);
}

static Cost measure(const Workload *workload) {
    const char *name = workload->name;
    Error err;
    SyntheticRun run;
    emulator_settings()->order = ORDER_EAGER; // so that work is counted as it is given
    Device *device = cuda_open(&(CudaOptions){.tf32 = true, .graphs = true}, &err);
    assert_ok(device, err);
    card_convolve = device->convolve;
    device->convolve = convolve_and_count;
    card_repeat = device->repeat;
    device->repeat = repeat_and_count;
    assert_ok(synthetic_run_open(&run, workload, device, &err), err);
    int64_t round = 0;
    most_convolution_launches = 0;
    for (dearest = (Cost){0}; dearest.launches == 0; round++) run_round(&run, name, round);

    dearest = (Cost){0};
    graph_launches = 0;
    int64_t before = emulator_counts().launches_run;
    run_round(&run, name, round);
    dearest.loose_launches = emulator_counts().launches_run - before - graph_launches;
    dearest.convolution_launches = most_convolution_launches;
    synthetic_run_close(&run);
    device->close(device);
    return dearest;
}

TEST(no_update_asks_more_of_a_card_than_it_did) {
    emulator_settings()->count_only = true;
    int over = 0;
    for (const Cost *limit = limits; limit < limits + COUNT_OF(limits); limit++) {
        Cost cost = measure(benchmark_workload(limit->name));
        bool within =
            cost.launches <= limit->launches && cost.bytes <= limit->bytes &&
            cost.threads <= limit->threads && cost.loose_launches <= limit->loose_launches &&
            cost.convolution_launches <= limit->convolution_launches && cost.chain <= limit->chain;
        print_message("{\"%s\", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                      ", %" PRId64 "}%s\n",
                      limit->name, cost.launches, cost.bytes, cost.threads, cost.loose_launches,
                      cost.convolution_launches, cost.chain, within ? "" : " is over its limits");
        over += cost.chain == 0 || 100 * cost.chain > MAX_CHAIN_PERCENT * cost.launches;
        over += !within;
    }
    assert_int_equal(over, 0);
    assert_string_equal(emulator_first_fault(), "");
}

TEST(counting_alone_gives_the_counts_of_computing) {
    const Workload brief = {"dqn", "cartpole-dqn algo.updates=2", PLAIN_SPACES(4, 2)};
    emulator_settings()->count_only = true;
    Cost counted = measure(&brief);
    emulator_settings()->count_only = false;
    Cost computed = measure(&brief);
    assert_memory_equal(&counted, &computed, sizeof(Cost));
}

// One image of 4x4x4 in patches of 2x2 makes 9 rows of 16, which 2 filters turn into 9 rows of 2.
TEST(the_bytes_of_a_convolution_are_those_of_its_operands_and_nothing_is_computed) {
    enum { IMAGE = 64, PATCHES = 9 * 16, WEIGHTS = 16 * 2, OUT = 9 * 2 };
    emulator_settings()->count_only = true;
    Device *device = open_card();
    float *all =
        device->allocate(device, MEMORY_SHARED, (IMAGE + PATCHES + WEIGHTS + OUT) * sizeof(float));
    Convolution conv = {CONVOLVE_FORWARD,
                        {{4, 4, 4}, {3, 3, 2}, 2, 2, 1, 1, 0, 0},
                        .rows = 1,
                        .x = all,
                        .x_stride = IMAGE,
                        .workspace = all + IMAGE,
                        .weights = all + IMAGE + PATCHES,
                        .y = all + IMAGE + PATCHES + WEIGHTS};
    conv.y[0] = 7;
    EmulatorCounts before = emulator_counts();
    device->convolve(device, &conv);
    device_finish(device);
    assert_int_equal(emulator_counts().launches_run - before.launches_run, 2);
    assert_int_equal(emulator_counts().operand_bytes - before.operand_bytes,
                     (IMAGE + PATCHES + PATCHES + WEIGHTS + OUT) * sizeof(float));
    assert_close(conv.y[0], 7, 0);
    device->release(device, MEMORY_SHARED, all);
    device->close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_update_asks_more_of_a_card_than_it_did),
        cmocka_unit_test(counting_alone_gives_the_counts_of_computing),
        cmocka_unit_test(
            the_bytes_of_a_convolution_are_those_of_its_operands_and_nothing_is_computed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
