#include "common/config/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/env_paths.h"
#include "common/config/eval_env.h"

static const char ID_FILE[] = "trust-id";
enum { ID_DIGITS = 32 };

typedef struct {
    char text[ID_DIGITS + 2]; // room for a line's end
} RunId;

// The store ---------------------------------------------------------------------------------------

static bool find_store(Path *store, Error *err) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && state[0] == '/')
        *store = path_join(state, "rondo/runs");
    else if (home && home[0] == '/')
        *store = path_join(home, ".local/state/rondo/runs");
    else
        return failure(err, "neither XDG_STATE_HOME nor HOME is an absolute path");
    return true;
}

// Whoever else can write there could allow any code, as where HOME is /tmp.
static bool check_store(const Path *store, Error *err) {
    struct stat info;
    return (stat(store->text, &info) == 0 && info.st_uid == geteuid() &&
            !(info.st_mode & (S_IWGRP | S_IWOTH))) ||
           failure(err, "%.800s is not this user's alone", store->text);
}

static bool make_store(Path *store, Error *err) {
    if (!find_store(store, err) || !directory_make(path_parent(store->text).text, err))
        return false;
    if (mkdir(store->text, 0700) != 0 && errno != EEXIST)
        return failure(err, "cannot make the directory %.800s: %s", store->text, strerror(errno));
    return check_store(store, err);
}

static bool read_id(RunId *id, const char *run) {
    *id = (RunId){0};
    int fd = open(path_join(run, ID_FILE).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return false;
    bool whole = read(fd, id->text, ID_DIGITS) == ID_DIGITS;
    close(fd);
    return whole && strspn(id->text, "0123456789abcdef") == ID_DIGITS;
}

static bool read_record(Config *record, const char *run) {
    RunId id;
    Path store;
    Error none;
    return read_id(&id, run) && find_store(&store, &none) && check_store(&store, &none) &&
           config_load(record, path_join(store.text, id.text).text, &none);
}

// Where the code comes from -----------------------------------------------------------------------

typedef struct {
    char text[96];
} Stamp;

// A file's contents can be chosen by whoever made an archive, but its inode and these times cannot.
// A directory keeps its stamp when it is renamed or filled, and a plain file until it is written.
static Stamp stamp_of(const char *path) {
    struct statx info = {0};
    (void)statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_INO | STATX_BTIME | STATX_CTIME, &info);
    struct statx_timestamp time = S_ISDIR(info.stx_mode) ? info.stx_btime : info.stx_ctime;
    Stamp stamp;
    text_format(stamp.text, sizeof stamp.text, "%llu/%lld.%09u", info.stx_ino, time.tv_sec,
                time.tv_nsec);
    return stamp;
}

static bool is_inside(const char *path, const char *directory) {
    Path real;
    return realpath(directory, real.text) && text_starts_with(path, path_join(real.text, "").text);
}

static bool matches_a_file(const char *pattern) {
    glob_t found = {0};
    bool matches = glob(pattern, GLOB_NOSORT, NULL, &found) != GLOB_NOMATCH;
    globfree(&found);
    return matches;
}

// Any word of env.wrappers may be a package's name.
static bool names_a_directory(const char *wrappers) {
    for (const char *at = wrappers; at && *at;) {
        size_t length = strcspn(at, "., \t()[]");
        Path word;
        text_format(word.text, sizeof word.text, "%.*s", (int)length, at);
        if (length > 0 && directory_exists(word.text)) return true;
        at += length > 0 ? length : 1;
    }
    return false;
}

// Python looks for modules in the working directory first. So that must be the one in which the run
// was trained, or hold nothing that could stand in for the module `name` or for what it imports.
static bool finds_same_modules(const Config *record, const char *name) {
    const char *stamp = config_get(record, "code.directory_stamp");
    const char *directory = config_get(record, "code.directory");
    Path here;
    if (!stamp || !directory || !getcwd(here.text, sizeof here.text)) return false;
    if (text_equal(directory, here.text) || text_equal(stamp, stamp_of(".").text)) return true;
    if (names_a_directory(config_get(record, "env.wrappers"))) return false;
    const char *module = strchr(name, ':') + 1;
    Path package;
    text_format(package.text, sizeof package.text, "%.*s", (int)strcspn(module, ".:"), module);
    return !directory_exists(package.text) && !matches_a_file("*.py") && !matches_a_file("*.pyc") &&
           !matches_a_file("*.so") && !matches_a_file("*/__init__.*");
}

// A plug-in may be rebuilt. But one inside the run's directory is replaced along with the run.
static void note_source(Config *record, const char *run, const char *permitted) {
    Path here;
    if (env_name_is_plugin(permitted)) {
        if (is_inside(permitted, run))
            config_set(record, "code.stamp", stamp_of(permitted).text, "");
    } else if (getcwd(here.text, sizeof here.text)) {
        config_set(record, "code.directory", here.text, "");
        config_set(record, "code.directory_stamp", stamp_of(".").text, "");
    }
}

static bool has_same_source(const Config *record, const char *permitted) {
    if (env_name_is_python(permitted)) return finds_same_modules(record, permitted);
    const char *stamp = config_get(record, "code.stamp");
    return !stamp || text_equal(stamp, stamp_of(permitted).text);
}

// Recording and recalling -------------------------------------------------------------------------

static bool is_recorded(const char *run, const Buffer *text) {
    Config record = {0};
    Buffer before = {0};
    bool same = read_record(&record, run);
    config_print(&before, &record);
    same = same && before.size == text->size && text_equal(before.data, text->data);
    buffer_free(&before);
    config_free(&record);
    return same;
}

// Always under a new name, since copies of the run may have the old one.
static bool write_record(const Folder *run, const Buffer *text, Error *err) {
    Path store;
    RunId id;
    text_format(id.text, sizeof id.text, "%016" PRIx64 "%016" PRIx64, host_random(), host_random());
    if (!make_store(&store, err) ||
        !file_write(path_join(store.text, id.text).text, text->data, text->size, err))
        return false;
    id.text[ID_DIGITS] = '\n';
    return folder_write(run, ID_FILE, id.text, ID_DIGITS + 1, err);
}

bool trust_record(const Folder *run, const Config *env, const char *permitted, Error *err) {
    const char *name = config_get(env, "env.name");
    Config record = {0};
    config_set(&record, "code.name", name, "");
    note_source(&record, run->path.text, permitted);
    config_set(&record, "env.name", permitted, "");
    for (const ConfigEntry *entry = env->entries; entry && entry < env->entries + env->count;
         entry++)
        if (env_setting_needs_permission(name, entry))
            config_set(&record, entry->key, entry->value, "");
    Buffer text = {0};
    config_print(&text, &record);
    bool ok = is_recorded(run->path.text, &text) || write_record(run, &text, err);
    buffer_free(&text);
    config_free(&record);
    return ok;
}

void trust_recall(Config *allowed, const char *run, const char *name) {
    Config record = {0};
    if (name && read_record(&record, run)) {
        const char *recorded = config_get(&record, "code.name");
        const char *permitted = config_get(&record, "env.name");
        if (recorded && permitted && text_equal(recorded, name) &&
            has_same_source(&record, permitted)) {
            config_merge(allowed, &record, "env.");
            config_merge(allowed, &record, EVAL_ENV_PREFIX);
        }
    }
    config_free(&record);
}

static bool is_run(const char *directory) {
    static const char *const signs[] = {"checkpoint",         "description.json",
                                        "policy.safetensors", "best.safetensors",
                                        "metrics.jsonl",      "summary.json"};
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (file_exists(path_join(directory, signs[i]).text)) return true;
    return false;
}

// The file may be a link into a run, or out of one. Other files in a project's folder are its
// user's own, even where a policy lies beside them.
bool trust_is_from_run(Path *run, const ConfigEntry *setting) {
    const char *line = strrchr(setting->origin, ':');
    if (!line) return false;
    Path places[2];
    text_format(places[0].text, PATH_MAX, "%.*s", (int)(line - setting->origin), setting->origin);
    if (!realpath(places[0].text, places[1].text)) return false;
    for (int i = 0; i < COUNT_OF(places); i++) {
        *run = path_parent(places[i].text);
        bool has_own_name = !text_equal(path_name(places[i].text), "config.ini");
        if (is_run(run->text) &&
            (!has_own_name || file_exists(path_join(run->text, "description.json").text)))
            return true;
    }
    return false;
}
