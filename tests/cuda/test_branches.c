// Branches and merged launches change when work runs, and never what it computes.
#include "common/compute/device_arena.h"
#include "learner/parts/fill.h"
#include "tests/cuda/backend_rig.h"
#include "tools/selftest/updates.h"
#include "tools/workload/synthetic.h"

typedef struct {
    Device *device;
    Arena *arena;
    float *x, *sums; // shared memory
} BranchRig;

// A sum of LONG values takes two passes. A card has fewer streams than DEPTH.
enum { LONG = 16500, DEPTH = 6, SUMS = 128, WIDE = 40 };

// Gives the body once directly and once from its recording, and returns the counts of the latter.
static EmulatorCounts run_twice(void (*body)(void *), void (*check)(const float *sums)) {
    Device *device = open_card();
    BranchRig bench = {device, device_arena(device, MEMORY_SHARED), NULL, NULL};
    bench.x = ARENA_ARRAY(bench.arena, float, LONG + DEPTH);
    bench.sums = ARENA_ARRAY(bench.arena, float, SUMS);
    DeviceGraph graph = {.body = body, .context = &bench};
    EmulatorCounts before = {0};
    for (int turn = 0; turn < 2; turn++) {
        for (int i = 0; i < LONG + DEPTH; i++) bench.x[i] = 1;
        memset(bench.sums, 0, SUMS * sizeof(float));
        before = emulator_counts();
        device->repeat(device, &graph);
        device_finish(device);
        check(bench.sums);
    }
    EmulatorCounts after = emulator_counts();
    arena_free(bench.arena);
    device->close(device);
    return (EmulatorCounts){.launches_run = after.launches_run - before.launches_run,
                            .chain_run = after.chain_run - before.chain_run};
}

// NOLINTNEXTLINE(misc-no-recursion): to DEPTH
static void nest(const BranchRig *bench, int level) {
    if (level == DEPTH) return;
    Branch deeper = {0};
    BRANCH (bench->device, &deeper) nest(bench, level + 1);
    bench->device->sum_rows(bench->device, &bench->sums[level], bench->x, LONG + level, 1);
    device_join(bench->device, &deeper);
}

static void give_nested(void *context) {
    const BranchRig *bench = context;
    set_scalar(bench->device, bench->x, 8);
    nest(bench, 0);
    bench->device->sum_rows(bench->device, &bench->sums[DEPTH], bench->sums, DEPTH, 1);
}

static void check_nested(const float *sums) {
    for (int level = 0; level < DEPTH; level++) assert_close(sums[level], LONG + 7 + level, 0);
    assert_close(sums[DEPTH], DEPTH * (LONG + 7) + DEPTH * (DEPTH - 1) / 2.0, 0);
}

TEST(a_branch_follows_what_came_before_and_ends_by_its_join_however_deep) {
    EmulatorCounts counts = run_twice(give_nested, check_nested);
    assert_true(counts.chain_run < counts.launches_run);
}

// The third reads the first's result, and the fourth overwrites what the third reads.
static void give_wide_sums(void *context) {
    const BranchRig *bench = context;
    Device *device = bench->device;
    device->sum_rows(device, bench->sums, bench->x, 3, WIDE);
    device->sum_rows(device, bench->sums + WIDE, bench->x, 5, WIDE);
    device->sum_rows(device, bench->sums + WIDE + WIDE, bench->sums, 2, WIDE);
    device->sum_rows(device, bench->sums, bench->x, 7, WIDE);
}

static void check_wide_sums(const float *sums) {
    const float want[] = {7, 5, 8};
    for (int i = 0; i < 3 * WIDE; i++) assert_close(sums[i], want[i / WIDE], 0);
}

TEST(sums_share_a_launch_unless_one_touches_the_result_of_another) {
    assert_int_equal(run_twice(give_wide_sums, check_wide_sums).launches_run, 3);
}

enum { STEPS = 10 };

static void give_small_steps(void *context) {
    const BranchRig *bench = context;
    for (int i = 0; i < STEPS; i++) {
        set_floats(bench->device, bench->x, 300, (float)i);
        bench->device->sum_rows(bench->device, &bench->sums[i], bench->x, 301, 1);
    }
}

static void check_small_steps(const float *sums) {
    for (int i = 0; i < STEPS; i++) assert_close(sums[i], 300 * i + 1, 0);
}

// 12 fit in one.
TEST(small_kernels_and_sums_share_a_launch_and_keep_their_order) {
    assert_int_equal(run_twice(give_small_steps, check_small_steps).launches_run, 2);
}

enum { ROWS = 2, INPUTS = 20, HIDDEN = 40, OUTPUTS = 7 };

// With all operands 1, a hidden unit is INPUTS + 1.
static void give_layer_and_head(void *context) {
    const BranchRig *bench = context;
    Gemm layer = {ROWS,
                  HIDDEN,
                  INPUTS,
                  1,
                  {bench->x, INPUTS, 0, false},
                  {bench->x, HIDDEN, 0, false},
                  .c = bench->sums,
                  .c_row_stride = HIDDEN,
                  .bias = bench->x,
                  .activation = ACTIVATION_RELU};
    Gemm head = {ROWS,
                 OUTPUTS,
                 HIDDEN,
                 1,
                 {layer.c, HIDDEN, 0, false},
                 {bench->x, OUTPUTS, 0, false},
                 .c = &bench->sums[(int64_t)ROWS * HIDDEN],
                 .c_row_stride = OUTPUTS,
                 .bias = bench->x};
    bench->device->gemm(bench->device, &layer);
    bench->device->gemm(bench->device, &head);
}

static void check_layer_and_head(const float *sums) {
    for (int i = 0; i < ROWS * (HIDDEN + OUTPUTS); i++)
        assert_close(sums[i], i < ROWS * HIDDEN ? INPUTS + 1 : HIDDEN * (INPUTS + 1) + 1, 0);
}

TEST(a_head_finishes_the_layer_before_it) {
    assert_int_equal(run_twice(give_layer_and_head, check_layer_and_head).launches_run, 2);
}

static void give_directly(Device *device, DeviceGraph *graph) {
    (void)device;
    graph->body(graph->context);
}

static uint64_t trained_hash(const Workload *workload, bool plainly) {
    Error err;
    SyntheticRun run;
    RoundResult result = {0};
    Device *device = open_card();
    if (plainly) device->fork = NULL, device->branch = NULL, device->repeat = give_directly;
    assert_ok(synthetic_run_open(&run, workload, device, &err), err);
    assert_ok(synthetic_run_train(&run, &result, 2, &err), err);
    uint64_t hash = state_hash(trainer_state(run.trainer));
    synthetic_run_close(&run);
    device->close(device);
    return hash;
}

TEST(every_update_has_the_bits_of_one_stream_with_nothing_merged) {
    static uint64_t plain[64]; // from the first order
    for (int i = 0; update_checks[i].name; i++) {
        assert_true(i < COUNT_OF(plain));
        if (!plain[i]) plain[i] = trained_hash(&update_checks[i], true);
        if (trained_hash(&update_checks[i], false) != plain[i])
            fail_msg("\"%s\" has other bits", update_checks[i].name);
    }
}

int main(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(a_branch_follows_what_came_before_and_ends_by_its_join_however_deep),
        cmocka_unit_test(sums_share_a_launch_unless_one_touches_the_result_of_another),
        cmocka_unit_test(small_kernels_and_sums_share_a_launch_and_keep_their_order),
        cmocka_unit_test(a_head_finishes_the_layer_before_it),
        cmocka_unit_test(every_update_has_the_bits_of_one_stream_with_nothing_merged),
    };
    return RUN_IN_EACH_ORDER(tests);
}
