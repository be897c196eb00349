// A config is settings as text: `section.key` to value, in the order first given. It knows nothing
// of their meaning; settings.h does. Keys that differ only in letter case are the same key.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum {
    CONFIG_MAX_BYTES = 1 << 20,
    CONFIG_MAX_ENTRIES = 1024,
    CONFIG_KEY_SIZE = 128,    // with the final NUL
    CONFIG_VALUE_SIZE = 4096, // likewise
};

typedef struct {
    char *key, *value;
    char *origin; // "snake.ini:12", for messages; "" for the command line
} ConfigEntry;

// Starts as {0}.
typedef struct {
    ConfigEntry *entries;
    int count;
} Config;

void config_free(Config *config);

// Replaces an earlier value of the key.
void config_set(Config *config, const char *key, const char *value, const char *origin);
void config_remove(Config *config, const char *key);                   // if it is there
const ConfigEntry *config_find(const Config *config, const char *key); // or NULL
const char *config_get(const Config *config, const char *key);         // or NULL

const char *config_get_text(const Config *config, const char *key); // or ""
// Copies the entries whose keys start with `prefix`.
void config_merge(Config *into, const Config *from, const char *prefix);

// Adds one `section.key=value` from a command line.
bool config_override(Config *config, const char *assignment, Error *err);

// Adds the settings of an INI text, with their keys in lower case, but for an environment's
// keywords (env_keywords.h). `name` stands for it in messages.
//
//     run.seed = 7           # a comment starts with # or ; after white space
//     [env]
//     data = "prices #2.csv" # quotes keep all that they hold, backslashes included
//     map = $'..\x0a.#'      # only here does \xNN stand for a byte
bool config_parse(Config *config, const void *text, size_t bytes, const char *name, Error *err);
bool config_load(Config *config, const char *path, Error *err);

// Writes INI text that config_parse reads back exactly, whatever the values hold. Keys are gathered
// by section.
void config_print(Buffer *out, const Config *config);
