// Command lines. One table for each command drives parsing and --help.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { OPTIONS_MAX = 24, OPTIONS_MAX_WORDS = 256 };

typedef struct {
    const char *name;  // "run-dir", for --run-dir; NULL ends a table
    const char *value; // "DIR", or NULL for a flag
    const char *help;
} Option;

typedef struct {
    const char *name;    // "rondo eval"
    const char *usage;   // "[DIR] [section.key=value ...]"
    const char *summary; // a sentence or two
    const Option *options;
    void (*more_help)(Buffer *out); // may be NULL
} Command;

typedef struct {
    const char *name; // of the option, or NULL for a plain word
    const char *value;
} Argument;

// Borrows from argv and from the table.
typedef struct {
    Argument items[OPTIONS_MAX_WORDS];
    int count;
    bool answered; // --help or --version was given and has been printed: exit with 0
} Arguments;

// Skips argv[0]. Takes `--name value` and `--name=value` anywhere, and plain words after `--`. An
// unknown option is bad input, and the message suggests the nearest.
bool options_parse(Arguments *out, const Command *command, int argc, char **argv, Error *err);

// The option's last value, "" for a flag, or NULL if it was not given.
const char *options_get(const Arguments *arguments, const char *name);

// The plain word at that index among the plain words, or NULL past the last.
const char *options_word(const Arguments *arguments, int index);

// For a `mode` option that takes only the `allowed` others, which are names with spaces between.
// Any other option, and any plain word, is bad input.
bool options_allow_only(const Arguments *arguments, const char *mode, const char *allowed,
                        Error *err);

// Leaves *value alone if the option was not given.
bool options_get_int(int *value, const Arguments *arguments, const char *name, int min, int max,
                     Error *err);
