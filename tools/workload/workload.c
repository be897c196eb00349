#include "tools/workload/workload.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "tools/workload/synthetic.h"

bool workload_read_settings(Experiment *experiment, const Workload *workload, Error *err) {
    Arguments arguments = {.items = {{.value = "env.name=synthetic"}}, .count = 1};
    char *words = memory_text(workload->settings), *rest = NULL;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (arguments.count > 1 && !strchr(word, '=')) {
            word[-1] = ' '; // the value before it goes on
            continue;
        }
        CHECK(arguments.count < OPTIONS_MAX_WORDS);
        arguments.items[arguments.count++].value = word;
    }
    bool ok = experiment_load_plain(experiment, &arguments, err);
    free(words);
    return ok;
}

bool synthetic_run_open(SyntheticRun *run, const Workload *workload, Device *device, Error *err) {
    *run = (SyntheticRun){.spaces = &workload->spaces};
    Experiment *experiment = &run->experiment;
    if (!spaces_check(run->spaces, err) || !workload_read_settings(experiment, workload, err))
        return false;
    run->bytes = NEW_ARRAY(Buffer, experiment->shape.shards);
    run->segments = NEW_ARRAY(Segment, experiment->shape.shards);
    run->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config,
                               &experiment->shape, run->spaces, device, err);
    return run->trainer != NULL;
}

void synthetic_run_close(SyntheticRun *run) {
    trainer_free(run->trainer);
    for (int shard = 0; run->bytes && shard < run->experiment.shape.shards; shard++)
        buffer_free(&run->bytes[shard]);
    free(run->bytes);
    free(run->segments);
    experiment_free(&run->experiment);
}

bool synthetic_run_make_round(SyntheticRun *run, int64_t round, Error *err) {
    const RunShape *shape = &run->experiment.shape;
    int hidden_size = policy_state_width(trainer_policy(run->trainer));
    for (int shard = 0; shard < shape->shards; shard++) {
        Buffer *bytes = &run->bytes[shard];
        synthetic_segment(bytes, run->spaces, shape, hidden_size, shard, round);
        if (!segment_parse(&run->segments[shard], bytes->data, bytes->size, run->spaces,
                           shape->envs, shape->rollout, hidden_size, err))
            return false;
    }
    return true;
}

bool synthetic_run_train(SyntheticRun *run, RoundResult *result, int rounds, Error *err) {
    while (rounds > 0) {
        int64_t updates_before = result->updates;
        if (!synthetic_run_make_round(run, result->version, err)) return false;
        trainer_queue(run->trainer, run->segments);
        if (!trainer_collect(run->trainer, result, err)) return false;
        rounds -= result->updates > updates_before;
    }
    return true;
}
