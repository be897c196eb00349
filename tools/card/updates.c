// Whole updates on the card: their times, and that a graph changes no bit.
#include "tools/bench/bench.h"

#include <inttypes.h>

#include "tools/card/parts.h"

enum { COMPARED_ROUNDS = 4 };

static StepResult time_update(const Step *step, Error *err) {
    if (step->index == 0) bench_updates_heading();
    CardWorkload sized;
    card_workload(&sized, step->request, step->index);
    Device *device = step_open_card(step, true, err);
    double *seconds = &step->update_seconds[step->index];
    return step_result(device && bench_update(seconds, &sized.workload, device, err));
}

const CardPart updates_part = {
    .title = "Updates",
    .preface = "As in `rondo bench updates`: with graphs, and TF32 where the card has it.\n",
    .seconds = 65,
    .body = time_update,
    .step_name = card_workload_name,
};

bool same_bits_on_both(Device *const devices[2], const Workload *workload, Error *err) {
    uint64_t hashes[2];
    RoundResult result;
    for (int i = 0; i < 2; i++) {
        SyntheticRun run;
        result = (RoundResult){0};
        bool trained = synthetic_run_open(&run, workload, devices[i], err) &&
                       synthetic_run_train(&run, &result, COMPARED_ROUNDS, err);
        if (trained) hashes[i] = state_hash(trainer_state(run.trainer));
        synthetic_run_close(&run);
        if (!trained || !devices[i]->check(devices[i], err)) return false;
    }
    if (hashes[0] != hashes[1])
        return failure(err,
                       "after %" PRId64 " updates the hashes are %016" PRIx64 " and %016" PRIx64,
                       result.updates, hashes[0], hashes[1]);
    printf("%-18s the same after %" PRId64 " updates: %016" PRIx64 "\n", workload->name,
           result.updates, hashes[0]);
    return true;
}

static StepResult compare_graphs(const Step *step, Error *err) {
    CardWorkload sized;
    card_workload(&sized, step->request, step->index);
    Device *devices[2] = {step_open_card(step, true, err), step_open_card(step, false, err)};
    return step_result(devices[0] && devices[1] &&
                       same_bits_on_both(devices, &sized.workload, err));
}

const CardPart graphs_part = {
    .title = "With and without graphs",
    .preface = "The hash is of the weights, the optimizer and all other state.\n",
    .seconds = 35,
    .body = compare_graphs,
    .step_name = card_main_workload_name,
};
