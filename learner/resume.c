#include "learner/resume.h"

#include "learner/report/console.h"

void resume_free(Resume *resume) {
    snapshot_free(&resume->snapshot);
    description_free(&resume->description);
}

// `err` says what is wrong with the checkpoint that was being tried.
static bool fall_back(Resume *resume, Error *err) {
    if (++resume->tried == resume->vault.count)
        return bad_input(err, "no checkpoint is whole, and nothing was changed: %s", err->text);
    console_say("%s; falling back to the checkpoint before", err->text);
    return true;
}

static bool read_next(Resume *resume, Error *err) {
    SealState state;
    do {
        snapshot_free(&resume->snapshot);
        state = vault_read(&resume->snapshot, &resume->vault, resume->vault.serials[resume->tried],
                           err);
    } while (state == SEAL_BROKEN && fall_back(resume, err));
    return state == SEAL_INTACT;
}

bool resume_find(Resume *resume, const char *run_directory, Error *err) {
    if (!vault_open(&resume->vault, run_directory, err)) return false;
    resume->found = resume->vault.count > 0;
    return !resume->found ||
           (read_next(resume, err) &&
            description_decode(&resume->description, resume->snapshot.description, err));
}

static bool restore(const Resume *resume, Trainer *trainer, const RunShape *shape, Error *err) {
    const Snapshot *snapshot = &resume->snapshot;
    size_t weight_bytes = (size_t)policy_weight_count(trainer_policy(trainer)) * sizeof(float);
    if (!snapshot_fits(snapshot, shape, weight_bytes, err) ||
        !trainer_restore(trainer, versions_newest(&snapshot->versions)->number,
                         snapshot->trainer.data, snapshot->trainer.size, err))
        return failure_in(
            err, "%s", vault_state_path(&resume->vault, resume->vault.serials[resume->tried]).text);
    return layers_load(&snapshot->layers, resume->vault.directory.text, trainer_replay(trainer),
                       err);
}

bool resume_restore(Resume *resume, Trainer *trainer, const RunShape *shape, Error *err) {
    while (!restore(resume, trainer, shape, err))
        if (err->status != EXIT_BAD_INPUT || !fall_back(resume, err) || !read_next(resume, err))
            return false;
    return true;
}

bool resume_commit(Resume *resume, Kept *kept, Error *err) {
    *kept = (Kept){0};
    for (int i = 0; i < resume->tried; i++)
        if (!vault_set_aside(&resume->vault, resume->vault.serials[i], err)) return false;
    if (resume->found)
        *kept = (Kept){resume->vault.serials[resume->tried], resume->snapshot.layers};
    resume->snapshot.layers = (Layers){0};
    return true;
}
