// What the tests of the CUDA back end share.
#pragma once

#include "common/compute/cuda/loader.h"
#include "tests/cuda/emulator/controls.h"
#include "tests/support/testing.h"

// An emulated card, with graphs and without TF32.
Device *open_card(void);

// Runs the tests once in each stream order, and returns the number that failed. A test also fails
// if it leaves a fault or anything allocated.
#define RUN_IN_EACH_ORDER(tests) run_in_each_order((tests), COUNT_OF(tests))
int run_in_each_order(struct CMUnitTest *tests, int count);
