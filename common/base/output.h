// The one rule for a path that a user gives a command to write to:
// - a file is replaced only if it is empty or an earlier output of the same kind;
// - a link stays a link, and the rule applies to its target;
// - a pipe, a character device or the command's own standard output is written to as it is.
#pragma once

#include "common/base/files.h"

enum { OUTPUT_MAX_HEAD = 2048 };

typedef struct {
    const char *what; // "fills"
    const char *mark; // bytes that every file of the kind holds
    size_t latest;    // the greatest offset at which they start; they end within OUTPUT_MAX_HEAD
} OutputKind;

// Changes nothing, so a command can refuse before its work. A refusal is bad input.
bool output_check(const char *path, const OutputKind *kind, Error *err);

// Checks, and writes. A file is replaced in one step.
bool output_write(const char *path, const OutputKind *kind, const Buffer *contents, Error *err);
