#include "learner/run/resume.h"

#include "common/config/env_keywords.h"
#include "learner/report/console.h"

void resume_free(Resume *resume) {
    snapshot_free(&resume->snapshot);
    description_free(&resume->description);
}

// `err` says what is wrong with the checkpoint that was being tried.
static bool fall_back(Resume *resume, Error *err) {
    if (++resume->tried == resume->store.count)
        return bad_input(err, "no checkpoint is whole, and nothing was changed: %s", err->text);
    console_warn("%s; falling back to the checkpoint before", err->text);
    return true;
}

static bool read_next(Resume *resume, Error *err) {
    EnvelopeState state;
    do {
        snapshot_free(&resume->snapshot);
        state = checkpoint_store_read(&resume->snapshot, &resume->store,
                                      resume->store.serials[resume->tried], err);
    } while (state == ENVELOPE_DAMAGED && fall_back(resume, err));
    return state == ENVELOPE_INTACT;
}

bool resume_find(Resume *resume, const Folder *run, Error *err) {
    if (!checkpoint_store_open(&resume->store, run, err)) return false;
    resume->found = resume->store.count > 0;
    if (!resume->found) return true;
    if (!read_next(resume, err) ||
        !description_decode(&resume->description, resume->snapshot.description, err))
        return false;
    int history = spaces_longest_history(&resume->description.spaces);
    env_settings_upgrade(&resume->snapshot.settings, history);
    env_settings_upgrade(&resume->description.env, history);
    return true;
}

static bool restore(Resume *resume, Trainer *trainer, const RunShape *shape, Error *err) {
    Snapshot *snapshot = &resume->snapshot;
    Path name = checkpoint_store_state_name(resume->store.serials[resume->tried]);
    if (!snapshot_unpack(snapshot, shape, trainer_policy(trainer), err) ||
        !trainer_restore(trainer, versions_newest(&snapshot->versions)->number,
                         snapshot->trainer.data, snapshot->trainer.size, err))
        return failure_in(err, "%s", folder_path(&resume->store.run, name.text).text);
    return replay_deltas_load(&snapshot->deltas, &resume->store.run, trainer_replay(trainer), err);
}

bool resume_restore(Resume *resume, Trainer *trainer, const RunShape *shape, Error *err) {
    while (!restore(resume, trainer, shape, err))
        if (err->status != EXIT_BAD_INPUT || !fall_back(resume, err) || !read_next(resume, err))
            return false;
    return true;
}

bool resume_commit(Resume *resume, KeptCheckpoint *kept, Error *err) {
    *kept = (KeptCheckpoint){0};
    for (int i = 0; i < resume->tried; i++)
        if (!checkpoint_store_set_aside(&resume->store, resume->store.serials[i], err))
            return false;
    if (resume->found)
        *kept = (KeptCheckpoint){resume->store.serials[resume->tried], resume->snapshot.deltas};
    resume->snapshot.deltas = (ReplayDeltas){0};
    return true;
}
