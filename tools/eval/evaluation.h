// What `rondo eval` finds out about a policy. An environment may have a report of its own, which
// then does the playing; evaluation.c has the table.
#pragma once

#include "tools/eval/scores.h"

typedef struct {
    const Trained *trained;
    ScoreSetup setup;   // a report that plays other episodes corrects it
    const char *trades; // --trades, or NULL
    bool with_plot;     // a trading report adds trading_plot to its JSON
    Scores scores;
    Buffer text;  // printed after the scores
    json_t *json; // an object, whose keys join those of --json
} Evaluation;

// Fills the scores, and adds to the text and the JSON.
bool evaluation_run(Evaluation *evaluation, Error *err);

bool trading_report(Evaluation *evaluation, Error *err);
bool uav_report(Evaluation *evaluation, Error *err);

// Prints the object, if it is not NULL, on one line, and takes it.
bool json_print_line(json_t *json, Error *err);
