// A fuzz target is a file fuzz_NAME.c with a table of PARTS, one for each reader of foreign bytes.
// An input's first byte chooses the part.
#pragma once

#include "common/base/blob.h"
#include "common/base/files.h"
#include "common/config/config.h"
#include "common/policy/policy.h"

typedef struct {
    const char *name; // NULL ends the table
    void (*make_seeds)(void);
    // Whether the input passed every check and was used. Each seed must, so a change of format or
    // checksum cannot quietly leave the fuzzer outside. `input` is the part's own to repair.
    bool (*run)(Blob *input);
} FuzzPart;

extern const FuzzPart fuzz_parts[];

// For make_seeds. The last two empty what they are given.
void seed_add(const void *data, size_t bytes);
void seed_add_buffer(Buffer *buffer);
void seed_add_blob(Blob *blob);

// These read as zeros past the end.
uint8_t reader_byte(Reader *reader);
Reader reader_of_blob(const Blob *blob);

// Writes the input's pieces, which NULs separate, to the files that `names` lists up to a NULL. The
// last takes all the rest.
Path write_files(const Blob *input, const char *directory, const char *const *names);

// Prints the config, parses that, and aborts unless it is the same.
void check_round_trip(const Config *config);

// Acts on a few rows, and aborts if an action is not allowed. NULL weights are made up. A policy
// that is too large to be quick is passed over.
bool try_acting(const PolicySpec *spec, const float *weights, const Exploration *exploration);

// Several fields, histories, agents and a mask, in a form that DQN can learn from.
Spaces learnable_spaces(void);
