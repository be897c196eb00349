#include "common/config/env_paths.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"

const char *const data_keys[DATA_SETTINGS] = {"env.data", "env.map"};
const char *const eval_data_keys[DATA_SETTINGS] = {"eval.env.data", "eval.env.map"};

bool env_name_is_pettingzoo(const char *name) { return text_starts_with(name, "pettingzoo:"); }

bool env_name_is_python(const char *name) {
    return text_starts_with(name, "gym:") || text_starts_with(name, "atari:") ||
           text_starts_with(name, "dmc:") || env_name_is_pettingzoo(name);
}

bool env_name_is_plugin(const char *name) {
    return text_ends_with(name, ".so") && !env_name_is_python(name);
}

bool env_names_match(const char *a, const char *b) {
    bool plugins = env_name_is_plugin(a) && env_name_is_plugin(b);
    return plugins ? text_equal(path_name(a), path_name(b)) : text_equal(a, b);
}

// Finds the longest start of the path that is a directory, and returns what follows it.
static const char *split_at_directory(Path *directory, const char *path) {
    for (size_t end = strnlen(path, PATH_MAX - 1); end > 0; end--) {
        if (path[end - 1] != '/' && path[end] != '\0') continue;
        text_copy(directory->text, end + 1, path);
        if (directory_exists(directory->text)) return path + end;
    }
    *directory = (Path){"."};
    return path;
}

bool path_resolve(Path *out, const char *path, Error *err) {
    Path whole, directory, real;
    const char *home = getenv("HOME");
    bool at_home = home && text_starts_with(path, "~/");
    bool fits = text_format(whole.text, PATH_MAX, "%s%s", at_home ? home : "", path + at_home);
    const char *rest = split_at_directory(&directory, whole.text);
    if (!realpath(directory.text, real.text))
        return bad_input(err, "cannot find %.900s: %s", directory.text, strerror(errno));
    const char *slash = rest[0] && real.text[1] ? "/" : "";
    return (fits && text_format(out->text, PATH_MAX, "%s%s%s", real.text, slash, rest)) ||
           bad_input(err, "the path %.200s... is too long", path);
}

// Expanding ---------------------------------------------------------------------------------------

static void add_path(PathList *list, const char *path) {
    list->paths = memory_resize(list->paths, (size_t)(list->count + 1) * sizeof *list->paths);
    list->paths[list->count++] = memory_text(path);
}

void path_list_free(PathList *list) {
    for (int i = 0; i < list->count; i++) free(list->paths[i]);
    free(list->paths);
    *list = (PathList){0};
}

static int naturally(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

// A broken link is listed, so that reading it is an error and not a silent gap in the data.
static bool is_plain(const char *path) {
    struct stat info;
    return stat(path, &info) != 0 || S_ISREG(info.st_mode);
}

bool path_expand(PathList *list, const char *path, Error *err) {
    Path directory;
    const char *rest = split_at_directory(&directory, path);
    if (rest[0] && file_exists(path)) {
        add_path(list, path);
        return true;
    }
    if (access(directory.text, R_OK) != 0)
        return bad_input(err, "cannot read %.900s: %s", directory.text, strerror(errno));

    Buffer pattern = {0};
    for (const char *c = directory.text; *c; c++) // a directory that exists is no pattern
        buffer_print(&pattern, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    buffer_print(&pattern, "%s", rest[0] ? rest : "/*");
    glob_t found = {0};
    int result = glob(pattern.data, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        if (is_plain(found.gl_pathv[i])) add_path(list, found.gl_pathv[i]);
    globfree(&found);
    buffer_free(&pattern);
    if (list->count > 0) qsort(list->paths, (size_t)list->count, sizeof *list->paths, naturally);
    return result == 0 || result == GLOB_NOMATCH || failure(err, "cannot list %.900s", path);
}

// Settings ----------------------------------------------------------------------------------------

static bool names_something(const char *path) {
    PathList list = {0};
    Error ignored;
    bool found = file_exists(path) || (path_expand(&list, path, &ignored) && list.count > 0);
    path_list_free(&list);
    return found;
}

static void look_beside_origin(Path *path, const ConfigEntry *entry) {
    if (!entry->origin[0] || entry->value[0] == '/' || names_something(path->text)) return;
    Path beside;
    Error ignored;
    if (path_resolve(&beside, path_join(path_parent(entry->origin).text, entry->value).text,
                     &ignored) &&
        names_something(beside.text))
        *path = beside;
}

static bool resolve_setting(Config *config, const char *key, Error *err) {
    const ConfigEntry *entry = config_find(config, key);
    if (!entry || !entry->value[0]) return true;
    Path path;
    if (!path_resolve(&path, entry->value, err)) return failure_in(err, "%s", key);
    look_beside_origin(&path, entry);
    config_set(config, key, path.text, entry->origin);
    return true;
}

bool env_paths_resolve(Config *config, Error *err) {
    for (int i = 0; i < DATA_SETTINGS; i++)
        if (!resolve_setting(config, data_keys[i], err) ||
            !resolve_setting(config, eval_data_keys[i], err))
            return false;
    const char *name = config_get(config, "env.name");
    return !name || !env_name_is_plugin(name) || resolve_setting(config, "env.name", err);
}
