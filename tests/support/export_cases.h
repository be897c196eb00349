// A policy of each kind with random weights, 1,000 observations for it, and Rondo's own actions.
#pragma once

#include "common/policy/policy_file.h"

enum { EXPORT_CASES = 17, EXPORT_ROWS = 1000 };
enum { EXPORT_EPISODE = 50 }; // for a recurrent policy, the rows are episodes of so many steps

typedef struct {
    const char *name;
    PolicyFile policy;
    int input_count; // the fields, and then the mask if there is one
    void *actions;   // [EXPORT_ROWS, actions.count]
} ExportCase;

// Writes NAME.safetensors in the scratch directory, and NAME.0, NAME.1 and so on, which hold the
// bytes of each input for all the rows. Fails unless every part of the action varies.
void export_case_open(ExportCase *test, int index);
void export_case_close(ExportCase *test);

// The file NAME.`ending` must hold Rondo's actions: the same int32_t, or floats within 1e-4.
void export_case_check(const ExportCase *test, const char *ending);
