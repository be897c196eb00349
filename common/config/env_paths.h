// The env.* settings that name files: env.data, env.map, and env.name if it is a plug-in.
#pragma once

#include "common/base/files.h"
#include "common/config/config.h"

enum { DATA_SETTINGS = 2 };
extern const char *const data_keys[DATA_SETTINGS];      // "env.data", "env.map"
extern const char *const eval_data_keys[DATA_SETTINGS]; // see eval_env.h

bool env_name_is_plugin(const char *name);
bool env_name_is_pettingzoo(const char *name);
bool env_name_is_python(const char *name); // gym:..., pettingzoo:..., atari:... or dmc:...
// Plug-ins go by their file names, since each machine may keep them elsewhere.
bool env_names_match(const char *a, const char *b);

// Makes those paths absolute. A relative one from an INI file is looked for as written, and then
// beside that file.
bool env_paths_resolve(Config *config, Error *err);

// Expands `~/`, and the links and dots in the directories that exist. The rest may be a pattern.
bool path_resolve(Path *out, const char *path, Error *err);

// Starts as {0}.
typedef struct {
    char **paths;
    int count;
} PathList;

// What an absolute path names, in natural order: itself, a directory's plain files that are not
// hidden, or else the plain files that match it as a pattern. There may be none.
bool path_expand(PathList *list, const char *path, Error *err);
void path_list_free(PathList *list);
