// The parts of the local target, each with the maker of its seeds.
#pragma once

#include "tests/fuzz/fuzz.h"

// local_values.c
bool run_values(Blob *input);
void seed_values(void);

// local_folders.c
bool run_folders(Blob *input);
void seed_folders(void);

// local_python.c
bool run_python(Blob *input);
void seed_python(void);
