// Keeps policy.safetensors or best.safetensors up to date. Writing waits for the disk, so it
// happens at most every 3 s, for at most 0.2% of the time, and once more at the end.
#pragma once

#include "common/base/folder.h"
#include "common/policy/policy_file.h"
#include "learner/rounds/rounds.h"

typedef struct {
    const Folder *folder;
    const char *name;
    const PolicySpec *spec;
    const Config *env;
    int64_t round_steps;
    int64_t written; // the version in the file, or -1
    double due;
    json_t *provenance; // may be set
} PolicyWriter;

// What it is given must outlive it.
PolicyWriter policy_writer_at(const Folder *folder, const char *name, const PolicySpec *spec,
                              const Config *env, const RunShape *shape);

// The version that the file holds from an earlier start, or 0.
int64_t policy_writer_find_version(const PolicyWriter *writer);

// Appends the file that it would write.
bool policy_writer_encode(Buffer *out, const PolicyWriter *writer, const Version *version,
                          Error *err);

// `offer` writes only when a write is due, and `put` at once. Neither writes a version that has no
// weights, or that the file holds already.
bool policy_writer_offer(PolicyWriter *writer, const Version *version, Error *err);
bool policy_writer_put(PolicyWriter *writer, const Version *version, Error *err);
