#include "tests/support/serial_setup.h"

#include <stdio.h>
#include <stdlib.h>

#include "actor/env/registry.h"
#include "common/base/memory.h"
#include "common/compute/cpu/cpu.h"
#include "common/policy/policy_file.h"
#include "learner/settings/command.h"
#include "tests/support/policies.h"

void exit_unless(bool ok, const Error *err) {
    if (ok) return;
    (void)fprintf(stderr, "%s\n", err->text);
    exit(err->status);
}

void serial_open(SerialRun *run, int argc, char **argv) {
    Experiment *experiment = &run->experiment;
    const RunShape *shape = &experiment->shape;
    Arguments arguments;
    Error err;
    exit_unless(options_parse(&arguments, &learner_command, argc, argv, &err), &err);
    exit_unless(experiment_load(experiment, &arguments, &err), &err);
    const RondoEnv *env = env_find(config_get(&experiment->env, "env.name"), &err);
    exit_unless(env, &err);
    run->task = task_open(env, &experiment->env, NULL, 0, &err);
    exit_unless(run->task, &err);
    task_spaces(run->task, &run->spaces);

    run->cpu = cpu_open(cpu_best_isa(), 1, &err);
    exit_unless(run->cpu, &err);
    run->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config, shape,
                               &run->spaces, run->cpu, &err);
    exit_unless(run->trainer, &err);

    run->policy = policy_new(trainer_policy(run->trainer), cpu_best_isa(), &err);
    exit_unless(run->policy, &err);
    run->shards = NEW_ARRAY(Shard *, shape->shards);
    for (int s = 0; s < shape->shards; s++) {
        ShardSetup setup = {shape->seed, s, shape->envs, shape->rollout,
                            .state_width = policy_state_width(trainer_policy(run->trainer))};
        run->shards[s] = shard_open(run->task, &setup, NULL, 0, NULL, &err);
        exit_unless(run->shards[s], &err);
    }
}

void serial_save(const SerialRun *run, const float *weights, const char *path) {
    PolicyFile file = {.spec = *trainer_policy(run->trainer),
                       .env = run->task->resolved,
                       .weights = (float *)weights};
    Error err;
    exit_unless(policy_file_write(&file, path, &err), &err);
}

void serial_close(SerialRun *run) {
    for (int s = 0; s < run->experiment.shape.shards; s++) shard_close(run->shards[s]);
    free(run->shards);
    policy_free(run->policy);
    trainer_free(run->trainer);
    run->cpu->close(run->cpu);
    task_close(run->task);
    experiment_free(&run->experiment);
}
