// For each algorithm in the registry, a killed run on Hopper resumes to the bits of a whole one.
#include <signal.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "learner/checkpoint/checkpoint_store.h"
#include "learner/settings/run_settings.h"
#include "tests/support/process.h"
#include "tests/support/results.h"
#include "tools/selftest/updates.h"
#include "tools/workload/synthetic.h"

// After the self-test's small settings. Its end is out of reach, and no schedule depends on that.
#define HOPPER                                                                        \
    "env.name=gym:Hopper-v5 run.shards=1 run.envs=2 run.rollout=12 run.horizon=1000 " \
    "run.steps=1e9 run.checkpoint_seconds=0 run.device=cpu run.threads=1 "            \
    "run.log_rounds=1 eval.episodes=0 --page=off"
// Under it, open episodes are replayed. Without it, the simulator's state is loaded.
#define DISCRETE "'env.wrappers=DiscretizeAction(2)'"
#define ALLOW "--allow-env gym:Hopper-v5 --allow-env " DISCRETE

// By the last of these checkpoints updates have begun, and episodes end between two snapshots.
enum { CHECKPOINTS = 6, SNAPSHOT_STEPS = 240 };

static Error err;

static bool takes_continuous_actions(const Workload *workload) {
    const Spaces spaces = {.agents = 1,
                           .field_count = 1,
                           .fields = {FLOATS(11)},
                           .actions = {.continuous = true, .count = 1, .low = {-1}, .high = {1}}};
    Experiment experiment;
    assert_ok(workload_read_settings(&experiment, workload, &err), err);
    bool takes = experiment.algorithm->plan(&(Plan){0}, experiment.algorithm_config,
                                            &experiment.shape, &spaces, &err);
    experiment_free(&experiment);
    return takes;
}

static int64_t checkpoints_made(const char *run) {
    if (latest_steps(run) == 0) return 0;
    CheckpointStore store;
    assert_ok(checkpoint_store_open(&store, test_folder(scratch_path(run).text), &err), err);
    return store.count ? store.serials[0] : 0;
}

// Starting Python takes most of the time, so one run serves twice. It is frozen, and a copy of its
// directory is what a kill at that moment would have left. Then it goes on, as the reference.
static void copy_as_if_killed(const Process *learner, const char *run, const char *copy) {
    int status;
    process_signal(learner, SIGSTOP);
    assert_int_equal(waitpid(learner->pid, &status, WUNTRACED), learner->pid);
    run_expecting(0, "cp -a %s %s", run, copy);
    process_signal(learner, SIGCONT);
}

static void a_killed_run_resumes(void **state) {
    const Algorithm *algorithm = *state;
    const char *whole = algorithm->name;
    char killed[64], snapshot[64];
    text_format(killed, sizeof killed, "%s-killed", algorithm->name);
    PlainCheck small;
    assert_ok(plain_check_make(&small, algorithm, &err), err);

    Address address = unique_address();
    Process learner =
        process_start("learner %s " HOPPER " %s run.snapshot_every=%d --run-dir %s --listen %s",
                      small.settings, takes_continuous_actions(&small.workload) ? "" : DISCRETE,
                      SNAPSHOT_STEPS, whole, address.text);
    Process actor = process_start("actor --threads 1 --connect %s " ALLOW, address.text);
    EVENTUALLY(process_ended(&learner) || checkpoints_made(whole) >= CHECKPOINTS);
    if (process_ended(&learner)) fail_msg("it ended: %s", process_output(&learner));
    copy_as_if_killed(&learner, whole, killed);

    int steps = ((int)latest_steps(killed) / SNAPSHOT_STEPS + 2) * SNAPSHOT_STEPS;
    text_format(snapshot, sizeof snapshot, "snapshots/%012d.safetensors", steps);
    EVENTUALLY(file_exists(run_file(whole, snapshot).text));
    process_kill(&learner);
    process_kill(&actor);

    const char *said = run_expecting(
        0, "rondo train --run-dir %s run.steps=%d --actors 1 --page=off " ALLOW, killed, steps);
    assert_contains(said, "resuming after");
    assert_null(strstr(said, "resuming after 0 "));
    assert_true(summary_number(killed, "updates") > 0);
    assert_true(tensors_hash(killed, "policy.safetensors") == tensors_hash(whole, snapshot));
}

int main(void) {
    int failed = 0;
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        const struct CMUnitTest tests[] = {{.name = (*algorithm)->name,
                                            .test_func = a_killed_run_resumes,
                                            .initial_state = (void *)*algorithm}};
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
