// The named numbers that make up a line of a report, whatever format it is then written in.
#pragma once

#include "learner/report/ledger.h"

enum { FIGURES_MAX = 16 + SPACES_MAX_FIGURES + TRAINER_MAX_GAUGES, FIGURE_NAME_SIZE = 48 };

typedef struct {
    char name[FIGURE_NAME_SIZE];
    double value; // NaN where there is none yet
    bool is_count;
} Figure;

// No two have the same name: an environment's or an algorithm's that would clash with another is
// prefixed with "env." or "algo.".
typedef struct {
    int count;
    Figure items[FIGURES_MAX];
} Figures;

// Counts are since the run began. Rates and gauges are those of the stretch.
void figures_of_training(Figures *out, const Ledger *ledger, const Stretch *stretch,
                         const ReportSetup *setup);

// Named as `rondo eval --json` names them.
void figures_of_evaluation(Figures *out, const Evaluation *evaluation, const ReportSetup *setup);

// An object, in the list's order. A value that is not finite becomes null.
json_t *figures_to_json(const Figures *figures);
json_t *figure_to_json(const Figure *figure);
