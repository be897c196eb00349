// run.snapshot_every: the policy at fixed numbers of steps, each in a file of its own.
#include <inttypes.h>

#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/run/run.h"

// Each multiple of the interval is met by the first version that reaches it, so none drifts.
static int64_t snapshots_up_to(const Run *run, int64_t version) {
    int64_t every = run->experiment->run.snapshot_every.steps;
    if (every == 0) return 0;
    return MIN(version * round_steps(&run->experiment->shape) / every, version);
}

static bool is_due(const Run *run, int64_t version) {
    return version > 0 && snapshots_up_to(run, version) > snapshots_up_to(run, version - 1);
}

// With leading zeros, so that the names sort by steps.
static Path name_of(const Run *run, int64_t version) {
    Path name;
    text_format(name.text, sizeof name.text, POLICY_SNAPSHOTS "/%012" PRId64 ".safetensors",
                version * round_steps(&run->experiment->shape));
    return name;
}

bool run_write_policy_snapshot(const Run *run, const Version *version, Error *err) {
    if (!is_due(run, version->number)) return true;
    Path name = name_of(run, version->number);
    PolicyWriter writer = run->latest_file;
    writer.name = name.text;
    writer.written = -1;
    return folder_make(&run->dir.folder, POLICY_SNAPSHOTS, err) &&
           policy_writer_put(&writer, version, err);
}

static bool say_disk_use(const Run *run, Error *err) {
    int64_t every = run->experiment->run.snapshot_every.steps, rounds = run->experiment->rounds;
    int64_t count = snapshots_up_to(run, rounds);
    Version last = *run_version(run);
    last.number = rounds; // its steps take the most digits
    Buffer file = {0};
    bool encoded = policy_writer_encode(&file, &run->latest_file, &last, err);
    if (encoded)
        console_say("snapshots: %" PRId64 " of %s each, %s on disk in all, every %s steps in %s",
                    count, label_bytes((double)file.size).text,
                    label_bytes((double)count * (double)file.size).text,
                    label_count((double)MAX(every, round_steps(&run->experiment->shape))).text,
                    folder_path(&run->dir.folder, POLICY_SNAPSHOTS).text);
    buffer_free(&file);
    return encoded;
}

// A snapshot is on the disk before any checkpoint of its version, unless its write failed. That
// stops the run within run.lag rounds, so the checkpoint still holds the version.
bool run_begin_policy_snapshots(const Run *run, Error *err) {
    if (run->experiment->run.snapshot_every.steps == 0) return true;
    for (int i = 0; i < run->versions.count; i++) {
        const Version *version = &run->versions.items[i];
        if (!folder_has(&run->dir.folder, name_of(run, version->number).text) &&
            !run_write_policy_snapshot(run, version, err))
            return false;
    }
    return say_disk_use(run, err);
}
