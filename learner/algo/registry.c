#include "common/base/text.h"
#include "common/config/suggest.h"
#include "learner/algo/dqn/dqn.h"
#include "learner/algo/drq/drq.h"

extern const Algorithm algorithm_ppo, algorithm_impala, algorithm_sac, algorithm_td3, algorithm_pqn,
    algorithm_flashsac;

const Algorithm *const algorithms[] = {
    &algorithm_dqn, &algorithm_ppo, &algorithm_impala,   &algorithm_sac, &algorithm_td3,
    &algorithm_drq, &algorithm_pqn, &algorithm_flashsac, NULL,
};

const Algorithm *algorithm_find(const char *name, Error *err) {
    Suggestion suggestion = {.given = name};
    for (const Algorithm *const *algorithm = algorithms; *algorithm; algorithm++) {
        if (text_equal((*algorithm)->name, name)) return *algorithm;
        suggestion_offer(&suggestion, (*algorithm)->name);
    }
    error_set(err, EXIT_BAD_INPUT, "algo.name: there is no algorithm \"%s\"; did you mean %s?",
              name, suggestion.nearest);
    return NULL;
}
