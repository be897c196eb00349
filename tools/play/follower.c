#include "tools/play/follower.h"

#include <dirent.h>
#include <string.h>

#include "actor/rollout/env_runner.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "learner/run/group.h"

enum { GRACE_SECONDS = 2 }; // for a run that was started in the same breath

// Unlike trained_find, this counts a run that has no policy yet.
static Path newest_run(void) {
    Path newest = {0};
    int64_t latest = NEVER_WRITTEN;
    DIR *directory = opendir("runs");
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        Path run = path_join("runs", entry->d_name), first = group_first_run(run.text);
        int64_t time = MAX(run_file_time(first.text, "config.ini"),
                           run_file_time(first.text, "policy.safetensors"));
        if (entry->d_name[0] == '.' || time == NEVER_WRITTEN || time < latest) continue;
        if (time == latest && strverscmp(run.text, newest.text) < 0) continue;
        latest = time;
        newest = run;
    }
    if (directory) closedir(directory);
    return newest;
}

bool follower_open(Follower *follower, const Arguments *arguments, Error *err) {
    *follower = (Follower){.arguments = arguments};
    const char *place;
    if (!trained_place(&place, arguments, err)) return false;
    if (!place) return true;
    double end = host_seconds() + GRACE_SECONDS;
    while (!directory_exists(place) && !file_exists(place) && host_seconds() < end)
        host_sleep(0.05);
    if (!directory_exists(place))
        return trained_find(&follower->place, place, trained_pick(arguments), err);
    text_copy(follower->place.text, sizeof follower->place.text, place);
    return true;
}

void follower_close(Follower *follower) { trained_close(&follower->trained); }

// False while there is none. A run writes its summary when it ends.
static bool find_policy(Path *file, Follower *follower) {
    if (!follower->place.text[0]) follower->place = newest_run();
    group_say_taken(follower->place.text);
    follower->place = group_first_run(follower->place.text);
    const char *place = follower->place.text;
    follower->training = directory_exists(place) && run_file_time(place, "summary.json") <
                                                        run_file_time(place, "policy.safetensors");
    bool latest = follower->training || options_get(follower->arguments, "latest");
    Error none_yet;
    return place[0] && trained_find(file, place, latest ? PICK_LATEST : PICK_BEST, &none_yet);
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool same_settings(const Config *a, const Config *b) {
    for (int i = 0; i < a->count; i++) {
        const char *value = config_get(b, a->entries[i].key);
        if (!value || !text_equal(value, a->entries[i].value)) return false;
    }
    return a->count == b->count;
}

// Keeps the task, which may have taken long to read its data or to start Python.
static bool swap_policy(Trained *trained, Path file) {
    PolicyFile policy = {0};
    Error ignored;
    bool fits = policy_file_read(&policy, file.text, &ignored) &&
                same_settings(&policy.env, &trained->policy.env) &&
                spaces_match(&policy.spec.spaces, &trained->policy.spec.spaces, &ignored);
    policy_file_free(fits ? &trained->policy : &policy);
    if (!fits) return false;
    trained->policy = policy;
    trained->path = file;
    return true;
}

bool follower_update(Follower *follower, Error *err) {
    Path file;
    struct stat info;
    Trained *trained = &follower->trained;
    if (!find_policy(&file, follower) || stat(file.text, &info) != 0) return true;
    if (trained->task && same_file(&info, &follower->file)) return true;
    follower->file = info;
    if (trained->task && swap_policy(trained, file)) return true;
    trained_close(trained);
    return trained_from_file(trained, file.text, follower->arguments, NULL, err);
}
