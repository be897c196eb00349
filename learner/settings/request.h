// The plain words of the learner's command line, gathered into one config that is still unchecked.
#pragma once

#include "common/config/config.h"
#include "common/config/options.h"

// Starts as {0}.
typedef struct {
    const char *source; // the word that names a preset or a file, or NULL
    const char *preset; // the one named beside another program's file, or NULL
    Config config;      // the source's settings, then the overrides, wherever they stood
    Buffer notes;       // lines for the user about the source
    bool other_env;     // the command line names an environment that the source does not
    Config inherited;   // the source's env.* settings that this environment then gets
    Buffer caveat;      // a line about them
    bool auto_shards;   // run.shards=auto; `config` has the number that it replaced, if any
    Config given;       // the user's own: the overrides, and an INI file's lines
    // The file is a run's config.ini, or a copy: it lists every setting, in use or not.
    bool is_resolved;
    int64_t resolved_steps; // its run.steps, if it is from before extensions were recorded
} Request;

bool request_read(Request *request, const Arguments *arguments, Error *err);
void request_free(Request *request);

// A word for the run that is safe in a path and in a shell: the source's name, or failing that the
// environment's. With `other_env`, it has both.
void request_name(char *name, size_t size, const Request *request);
