// What Stable-Baselines3, the RL Zoo and CleanRL call Rondo's settings. These names are only
// suggested and never accepted, since many differ in meaning or unit.
#pragma once

#include "common/config/settings.h"

typedef struct {
    const char *names;  // theirs, with spaces between them
    const char *key;    // ours
    const char *note;   // a sentence on how ours differs, or NULL
    const char *beside; // the row is only for algorithms that have this key too; may be NULL
} ForeignName;

extern const ForeignName foreign_names[]; // ends with NULL names

// The row for the last part of `given`, or NULL. Of several, it is the first that fits the tables,
// or else the first of all.
const ForeignName *foreign_name_find(const Binding *bindings, int count, const char *given);

// Whether the tables have its `key` and its `beside`.
bool foreign_name_fits(const ForeignName *name, const Binding *bindings, int count);
