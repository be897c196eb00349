// The files that a sweep or a walk-forward keeps in its directory. One is its definition, which a
// later command must match to resume it.
#pragma once

#include "common/base/json.h"
#include "learner/run/run_dir.h"
#include "learner/settings/request.h"

// These take the value. Lines are added whole, or else the next reader leaves them out.
bool store_json(const Folder *folder, const char *name, json_t *json, Error *err);
bool store_line(const Folder *folder, const char *name, json_t *json, Error *err);

// NULL on failure.
json_t *store_read_json(const Folder *folder, const char *name, Error *err);
// The whole lines of a file as an array, which is empty if there is no file. NULL on failure.
json_t *store_read_lines(const Folder *folder, const char *name, Error *err);
// Replaces the file with the items of an array, which it takes.
bool store_lines(const Folder *folder, const char *name, json_t *lines, Error *err);

// Removes a directory with all that it holds, as far as it can. It follows no link.
void store_remove(const Folder *folder, const char *name);

// As run_dir_create. A new one is named for the request and the `kind` ("sweep").
bool store_create(RunDir *dir, const Request *request, const char *kind, Error *err);

// A "format" past `newest` is bad input.
bool store_check_format(const json_t *definition, int newest, Error *err);
json_t *store_settings(const Config *config); // an object of texts
// A key whose values differ, or that only one of them has; or NULL.
const char *store_changed_key(json_t *now, json_t *stored);
