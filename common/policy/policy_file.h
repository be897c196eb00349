// A policy on disk: a safetensors file whose metadata holds everything else that acting needs.
#pragma once

#include "common/base/config.h"
#include "common/policy/policy.h"

// The largest network, and room for its metadata.
enum { POLICY_FILE_MAX_BYTES = NET_MAX_WEIGHTS * sizeof(float) + (16 << 20) };

typedef struct {
    PolicySpec spec;
    Config env;    // the env.* settings that it was trained with
    int64_t steps; // of training
    float *weights;
} PolicyFile;

// The same contents always give the same bytes. Weights that are not finite are refused.
bool policy_file_write(const PolicyFile *file, const char *path, Error *err);

// A damaged, foreign or newer file is bad input. Free what these two fill.
bool policy_file_read(PolicyFile *file, const char *path, Error *err);
bool policy_file_parse(PolicyFile *file, const void *data, size_t bytes, Error *err);
void policy_file_free(PolicyFile *file);
