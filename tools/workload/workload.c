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
    bool ok = experiment_load(experiment, &arguments, err);
    free(words);
    return ok;
}

bool drill_open(Drill *drill, const Workload *workload, Device *device, Error *err) {
    *drill = (Drill){.spaces = &workload->spaces};
    Experiment *experiment = &drill->experiment;
    if (!spaces_check(drill->spaces, err) || !workload_read_settings(experiment, workload, err))
        return false;
    drill->bytes = NEW_ARRAY(Buffer, experiment->shape.shards);
    drill->segments = NEW_ARRAY(Segment, experiment->shape.shards);
    drill->trainer = trainer_new(experiment->algorithm, experiment->algorithm_config,
                                 &experiment->shape, drill->spaces, device, err);
    return drill->trainer != NULL;
}

void drill_close(Drill *drill) {
    trainer_free(drill->trainer);
    for (int shard = 0; drill->bytes && shard < drill->experiment.shape.shards; shard++)
        buffer_free(&drill->bytes[shard]);
    free(drill->bytes);
    free(drill->segments);
    experiment_free(&drill->experiment);
}

bool drill_make_round(Drill *drill, int64_t round, Error *err) {
    const RunShape *shape = &drill->experiment.shape;
    for (int shard = 0; shard < shape->shards; shard++) {
        Buffer *bytes = &drill->bytes[shard];
        synthetic_segment(bytes, drill->spaces, shape, shard, round);
        if (!segment_parse(&drill->segments[shard], bytes->data, bytes->size, drill->spaces,
                           shape->envs, shape->rollout, err))
            return false;
    }
    return true;
}
