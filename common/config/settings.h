// A setting is declared once, as a row of a table. Parsing, ranges, `rondo settings`, config.ini
// and the reference page all read that row.
#pragma once

#include "common/config/config.h"

enum { SETTING_LIST_MAX = 16 };

typedef struct {
    int count;
    int items[SETTING_LIST_MAX];
} IntList;

// A number of steps, which may be written as a share of the run ("30%").
typedef struct {
    int64_t steps;  // for a percentage, -1 until settings_fix_spans
    double percent; // as written, or negative if it was written as steps
} Span;

typedef enum {
    SETTING_INT,    // int64_t; also as 3e6 or 1_000_000
    SETTING_REAL,   // double
    SETTING_BOOL,   // bool
    SETTING_CHOICE, // int: an index into `choices`
    SETTING_TEXT,   // char[CONFIG_VALUE_SIZE]
    SETTING_LIST,   // IntList: "256, 256" or "none"; min and max bound each item
    SETTING_SPAN,   // Span
} SettingType;

typedef struct {
    const char *name; // NULL ends a table
    SettingType type;
    size_t offset;
    const char *initial; // as a user would write it
    const char *help;
    double min, max;     // inclusive; with no `max` and no negative `min`, there is no upper limit
    const char *choices; // "constant|linear|cosine"
    bool automatic;      // an integer that may be "auto", which reads as 0
    bool adjustable;     // a resumed run may change it
} Setting;

// SETTING(INT, RunConfig, shards, "4", "vectors of environments", .min = 1, .max = 4096)
#define SETTING(kind, Struct, field, ...) SETTING_NAMED(Struct, kind, #field, field, __VA_ARGS__)
// The same, for a key that is not its field's name.
#define SETTING_NAMED(Struct, kind, key, field, text, ...)                        \
    {                                                                             \
        .name = (key), .type = SETTING_##kind, .offset = offsetof(Struct, field), \
        .initial = (text), .help = __VA_ARGS__                                    \
    }

// A table, the section that it belongs to, and the struct that it fills. Several bindings may share
// a section.
typedef struct {
    const char *section;
    const Setting *table;
    void *target;
} Binding;

// Fills every target from `config`, or from the initial values where it is silent.
bool settings_read(const Binding *bindings, int count, const Config *config, Error *err);

// Refuses a key that no table has, and suggests ours for another library's name, or the nearest.
// Keys of `open_section` (may be NULL) are left for someone else to check.
bool settings_check_keys(const Binding *bindings, int count, const Config *config,
                         const char *open_section, Error *err);

// Turns percentages into steps, within the setting's range.
void settings_fix_spans(const Binding *bindings, int count, int64_t horizon);

// Sets every key in `out` to its target's value, in one canonical spelling that reads back exactly.
void settings_write(Config *out, const Binding *bindings, int count);

// The row of `section.key`, or NULL.
const Setting *settings_find(const Binding *bindings, int count, const char *key);

// Each setting with its default, range and meaning. These use no targets.
void settings_print_help(Buffer *out, const Binding *bindings, int count);
void settings_print_markdown(Buffer *out, const Binding *bindings, int count);
