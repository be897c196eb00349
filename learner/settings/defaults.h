// What a run gets for the settings that its user leaves out.
//
// A table's initial value never changes, and is how runs behaved before the setting existed. So it
// is right for a stored run that lacks the key. A new run gets its algorithm's defaults over those.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/settings/request.h"

void defaults_for_new_run(Request *request, const Algorithm *algorithm);

// A resumed run keeps what it had, whatever the defaults and its preset have become since.
void defaults_from_saved_run(Request *request, const Algorithm *algorithm, const Config *saved);
