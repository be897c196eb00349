// What comes from this machine: its user, its kernel, its runs' folders and its Python.
#include "tests/fuzz/local_parts.h"

const FuzzPart fuzz_parts[] = {
    {"values", seed_values, run_values},
    {"folders", seed_folders, run_folders},
    {"python", seed_python, run_python},
    {0},
};
