// A policy on disk: a safetensors file whose metadata holds everything else that acting needs.
//
//   rondo.format       1
//   rondo.policy       the spaces and the network, as JSON
//   rondo.env          the env.* settings
//   rondo.steps        of training
//   rondo.xxh3         a hash of those texts and the tensors, so it survives another writer
//   rondo.provenance   optional: a Python environment's code and spaces
//   rondo.exploration  optional: how an epsilon-greedy policy explored
//   rondo.extra_xxh3   a hash of the optional texts
#pragma once

#include "common/base/buffer.h"
#include "common/base/files.h"
#include "common/config/config.h"
#include "common/policy/policy.h"

// The largest network, and room for its metadata.
enum { POLICY_FILE_MAX_BYTES = NET_MAX_WEIGHTS * sizeof(float) + (16 << 20) };

// The folder of a run directory that holds the files of run.snapshot_every.
#define POLICY_SNAPSHOTS "snapshots"

typedef struct {
    PolicySpec spec;
    Config env;    // the env.* settings that it was trained with
    int64_t steps; // of training
    float *weights;
    json_t *provenance;         // see provenance.h
    bool has_epsilon;           // only for an epsilon-greedy head, and not in the files of 0.1.0
    float epsilon, temperature; // as in Exploration, when these weights were made
} PolicyFile;

// `place` itself, unless it is a run directory: then its best policy, or failing that its latest.
Path policy_file_in(const char *place);

// The same contents always give the same bytes. Weights that are not finite are refused.
bool policy_file_encode(Buffer *out, const PolicyFile *file, Error *err);

// A damaged, foreign or newer file is bad input. Free what these two fill.
bool policy_file_read(PolicyFile *file, const char *path, Error *err);
bool policy_file_parse(PolicyFile *file, const void *data, size_t bytes, Error *err);
void policy_file_free(PolicyFile *file);
