#include "learner/settings/normalization.h"

const char *const normalization_keys[NORMALIZE_KINDS] = {"algo.normalize_observations",
                                                         "algo.normalize_rewards"};

// NULL if the algorithm has no such setting.
static bool *find_switch(const Experiment *experiment, int kind) {
    return experiment_field(experiment, normalization_keys[kind]);
}

static bool turn_on(Experiment *experiment, int kind) {
    bool *on = find_switch(experiment, kind);
    if (on && !experiment->normalization_chosen[kind]) *on = true;
    return on && *on;
}

static bool replace_wrapper(Experiment *experiment, int kind, const char *wrapper, Error *err) {
    const char *key = normalization_keys[kind];
    if (!wrapper[0]) return true;
    if (turn_on(experiment, kind)) {
        buffer_print(&experiment->notes, "\n%s=true does the work of %s\n", key, wrapper);
        return true;
    }
    bool offered = find_switch(experiment, kind);
    return bad_input(err,
                     "no policy file holds the statistics of %s, so %s=true must do its work, and "
                     "%s%s; leave out the wrapper%s",
                     wrapper, key, offered ? "it is false" : "it is no setting of ",
                     offered ? "" : experiment->algorithm->name, offered ? ", or set it" : "");
}

void normalization_follow(Experiment *experiment, bool normalized) {
    const bool *observations = find_switch(experiment, NORMALIZE_OBSERVATIONS);
    if (!observations || *observations == normalized ||
        experiment->normalization_chosen[NORMALIZE_OBSERVATIONS])
        return;
    for (int kind = 0; kind < NORMALIZE_KINDS; kind++) {
        bool *on = find_switch(experiment, kind);
        if (!on || experiment->normalization_chosen[kind]) continue;
        *on = normalized;
        experiment->normalization_chosen[kind] = true;
        buffer_print(&experiment->notes, "\n%s=%s, to suit the policy of run.init\n",
                     normalization_keys[kind], normalized ? "true" : "false");
    }
}

bool normalization_provide(Experiment *experiment, const NormalizationNeeds *needs, Error *err) {
    const bool *on = find_switch(experiment, NORMALIZE_OBSERVATIONS);
    if (needs->small_bytes && !(on && *on))
        buffer_print(
            &experiment->notes,
            "\nan observation's bytes stay far below the upper bound that they are divided "
            "by; %s\n",
            turn_on(experiment, NORMALIZE_OBSERVATIONS)
                ? "so algo.normalize_observations is true"
                : "the network learns faster if the space declares a lower one");
    return replace_wrapper(experiment, NORMALIZE_OBSERVATIONS, needs->observations, err) &&
           replace_wrapper(experiment, NORMALIZE_REWARDS, needs->rewards, err);
}
