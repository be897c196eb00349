// More parts of the config target, each with the maker of its seeds.
#pragma once

#include "tests/fuzz/fuzz.h"

// config_words.c
bool run_word(Blob *input);
void seed_word(void);
bool run_options(Blob *input);
void seed_options(void);
bool run_slurm(Blob *input);
void seed_slurm(void);

// config_files.c
bool run_sweep(Blob *input);
void seed_sweep(void);
bool run_walk(Blob *input);
void seed_walk(void);
bool run_kept(Blob *input);
void seed_kept(void);
bool run_keys(Blob *input);
void seed_keys(void);
bool run_metrics(Blob *input);
void seed_metrics(void);

// config_streams.c
bool run_control(Blob *input);
void seed_control(void);
bool run_job_output(Blob *input);
void seed_job_output(void);
