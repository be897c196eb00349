// The plain words of the learner's command line, gathered into one config that is still unchecked.
#pragma once

#include "common/base/config.h"
#include "common/base/options.h"

// Starts as {0}.
typedef struct {
    const char *source; // the word that names a preset or a file, or NULL
    Config config;      // the source's settings, then the overrides, wherever they stood
    Buffer notes;       // lines for the user about the source
    bool other_env;     // the command line names an environment that the source does not
    Config inherited;   // the source's env.* settings that this environment then gets
    Buffer caveat;      // a line about them
} Request;

bool request_read(Request *request, const Arguments *arguments, Error *err);
void request_free(Request *request);

// A word for the run that is safe in a path and in a shell: the source's name, or failing that the
// environment's. With `other_env`, it has both.
void request_name(char *name, size_t size, const Request *request);
