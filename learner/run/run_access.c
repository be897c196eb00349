// What a run leaves for later: who may read its files, and which code its user has allowed.
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/config/env_paths.h"
#include "common/config/trust.h"
#include "learner/report/console.h"
#include "learner/run/run.h"
#include "learner/settings/command.h"

// The permissions of the group and of others, for those of the two that cannot read the file.
static mode_t unreadable_by(const char *file) {
    Path path;
    struct stat info;
    mode_t closed = 0;
    if (!realpath(file, path.text)) return closed;
    for (; !text_equal(path.text, "/") && stat(path.text, &info) == 0;
         path = path_parent(path.text)) {
        bool is_directory = S_ISDIR(info.st_mode);
        if (!(info.st_mode & (is_directory ? S_IXGRP : S_IRGRP))) closed |= S_IRWXG;
        if (!(info.st_mode & (is_directory ? S_IXOTH : S_IROTH))) closed |= S_IRWXO;
    }
    return closed;
}

static mode_t files_unreadable_by(const char *path) {
    mode_t closed = 0;
    PathList list = {0};
    Error ignored; // the files have been read already
    if (path && path[0] && path_expand(&list, path, &ignored))
        for (int i = 0; i < list.count; i++) closed |= unreadable_by(list.paths[i]);
    path_list_free(&list);
    return closed;
}

void run_keep_data_private(const Run *run) {
    mode_t closed = 0;
    for (int i = 0; i < DATA_SETTINGS; i++)
        closed |= files_unreadable_by(config_get(&run->experiment->env, data_keys[i])) |
                  files_unreadable_by(config_get(&run->experiment->eval_env, eval_data_keys[i]));
    umask(umask(S_IRWXG | S_IRWXO) | closed);
}

// A learner alone loads no code, so only a new run shows that its user wants this environment.
static const char *find_permitted(const Run *run, const RunOptions *options) {
    if (options->local_actors > 0) return getenv(PERMITTED_ENV_VARIABLE);
    const ConfigEntry *name = config_find(&run->experiment->env, "env.name");
    Path other_run;
    return run->resume.found || trust_is_from_run(&other_run, name) ? NULL : name->value;
}

void run_record_trust(const Run *run, const RunOptions *options) {
    // An actor has accepted the settings that it resolved, but with --insecure it may be anyone's.
    const Config *env = options->insecure ? &run->experiment->env : &run->description->env;
    const char *name = config_get(env, "env.name"), *permitted = find_permitted(run, options);
    if (!name || !permitted || !env_names_match(name, permitted) ||
        !(env_name_is_plugin(name) || env_name_is_python(name)))
        return;
    Error err;
    Config all = {0};
    config_merge(&all, env, "");
    config_merge(&all, &run->experiment->eval_env, "");
    if (!trust_record(&run->dir.folder, &all, permitted, &err))
        console_say("to resume or play this run may take --allow-env: %s", err.text);
    config_free(&all);
}
