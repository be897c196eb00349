#include "tools/eval/evaluation.h"

#include <stdio.h>

#include "actor/env/trading/trading.h"
#include "actor/env/uav/uav.h"

static const struct {
    const RondoEnv *env;
    bool (*report)(Evaluation *evaluation, Error *err);
} reports[] = {
    {&trading_env, trading_report},
    {&uav_env, uav_report},
};

bool evaluation_run(Evaluation *evaluation, Error *err) {
    const RondoEnv *env = evaluation->trained->task->env;
    if (evaluation->trades && env != &trading_env)
        return bad_input(err, "--trades is for the trading environment, not %s", env->name);
    for (int i = 0; i < COUNT_OF(reports); i++)
        if (reports[i].env == env) return reports[i].report(evaluation, err);
    return scores_measure(&evaluation->scores, evaluation->trained, &evaluation->setup, err);
}

bool json_print_line(json_t *json, Error *err) {
    bool ok =
        json && json_dumpf(json, stdout, JSON_REAL_PRECISION(10)) == 0 && putchar('\n') != EOF;
    json_decref(json);
    return ok || failure(err, "cannot write JSON to standard output");
}
