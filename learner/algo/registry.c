#include "common/base/suggest.h"
#include "common/base/text.h"
#include "learner/algo/dqn.h"
#include "learner/algo/drq.h"
#include "learner/algo/impala.h"
#include "learner/algo/ppo.h"
#include "learner/algo/sac.h"
#include "learner/algo/td3.h"

const Algorithm *const algorithms[] = {
    &algorithm_dqn, &algorithm_ppo, &algorithm_impala, &algorithm_sac, &algorithm_td3,
    &algorithm_drq, NULL,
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
