// Folders of small files. An input fills the files of one, and NULs separate them.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/cgroup.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/config/seen.h"
#include "common/config/trust.h"
#include "common/policy/handshake.h"
#include "common/policy/lineage.h"
#include "learner/checkpoint/checkpoint_store.h"
#include "learner/report/episode_log.h"
#include "learner/report/event_record.h"
#include "learner/report/events.h"
#include "tests/fuzz/local_parts.h"
#include "tests/support/testing.h"
#include "tools/compare/run_groups.h"
#include "tools/jobs/seed_scores.h"
#include "tools/jobs/store.h"

#define RUN_ID "0123456789abcdef0123456789abcdef"
#define EVENT_FILE "events.out.tfevents.rondo.000000001"

// A group's path may not lead out of the scratch directory.
static bool read_cgroups(const Blob *input) {
    if (memmem(input->data, input->size, "..", 2)) return false;
    Path root =
        write_files(input, "root",
                    (const char *[]){
                        "proc/self/cgroup", "sys/fs/cgroup/a/cpu.max", "sys/fs/cgroup/a/memory.max",
                        "sys/fs/cgroup/a/memory.current", "sys/fs/cgroup/a/memory.stat",
                        "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "sys/fs/cgroup/cpu/cpu.cfs_period_us",
                        "sys/fs/cgroup/memory/memory.limit_in_bytes", NULL});
    double cores = cgroup_cores(root.text), bytes = cgroup_memory_free(root.text);
    CHECK(cores >= 0 && bytes >= 0);
    return isfinite(cores) && isfinite(bytes);
}

static bool read_trust(const Blob *input) {
    Path run =
        write_files(input, "trust", (const char *[]){"trust-id", "rondo/runs/" RUN_ID, NULL});
    CHECK(chmod(path_join(run.text, "rondo/runs").text, 0700) == 0 &&
          setenv("XDG_STATE_HOME", run.text, 1) == 0);
    Config allowed = {0};
    trust_recall(&allowed, run.text, "mine");
    bool accepted = allowed.count > 0;
    CHECK(!accepted || memcmp(input->data, RUN_ID, strlen(RUN_ID)) == 0);
    config_free(&allowed);
    return accepted;
}

// As `compare` reads it, and the table that ends `train --seeds`.
static bool read_group(const Blob *input) {
    Path folder =
        write_files(input, "groups",
                    (const char *[]){"a/group.json", "a/seed-1/config.ini", "a/seed-2/config.ini",
                                     "a/seed-1/summary.json", "a/seed-1/description.json",
                                     "a/seed-1/metrics.jsonl", "a/seed-2/evaluations.jsonl", NULL});
    RunGroups all = {0};
    bool accepted = run_groups_add(&all, folder.text, 8, &(Error){0});
    if (accepted) json_decref(run_groups_differences(&all));
    run_groups_free(&all);
    static const JobResult results[2] = {{.ending = JOB_FINISHED}, {.ending = JOB_FINISHED}};
    seed_scores_print(&(SeedGroup){{1, 2}, 2}, path_join(folder.text, "a").text, results);
    return accepted;
}

// The first piece as the name of a file.
static Path name_in(const Blob *input) {
    Path name;
    text_format(name.text, 128, "%.*s", (int)MIN(input->size, 127), (const char *)input->data);
    for (char *slash; (slash = strchr(name.text, '/'));) *slash = '_';
    return name;
}

// What a resumed run lists and cuts back: a file's name, its episodes, and an event. That is given
// once with its checksums and once without.
static bool read_resumed(const Blob *input) {
    static const Folder *scratch;
    if (!scratch) scratch = test_folder(scratch_path("").text);
    store_remove(scratch, "resumed");
    Path path = write_files(input, "resumed",
                            (const char *[]){"checkpoint/name", EPISODE_LOG_NAME, "event", NULL});
    Folder run;
    Buffer event = {0}, records = {0};
    Error err;
    CHECK(folder_open(&run, path.text, &err) &&
          folder_read(&event, &run, "event", SIZE_MAX / 2, &err));
    if (event.size) {
        event_add_record(&records, event.data, event.size);
        buffer_add(&records, event.data, event.size);
    }
    Path name = name_in(input);
    (void)folder_rename(&run, "event", name.text, &err);
    (void)folder_rename(&run, "checkpoint/name", path_join("checkpoint", name.text).text, &err);
    CHECK(folder_write(&run, EVENT_FILE, records.data, records.size, &err));

    CheckpointStore store;
    CHECK(checkpoint_store_open(&store, &run, &err) && store.next_serial > 0);
    checkpoint_store_prune(&store, &(KeptCheckpoint){.serial = 2}, 1);
    EpisodeLog log = {0};
    Events events = {.steps_before = 100};
    static const RunStats run_stats;
    bool accepted = episode_log_open(&log, &run, 2, &err) && log.bytes > 0;
    accepted &= events_open(&events, &run, &run_stats, &err);
    events_close(&events);
    episode_log_close(&log);
    folder_close(&run);
    buffer_free(&event);
    buffer_free(&records);
    return accepted;
}

// The spans that a trader of 0.1.0 has in the notes of its description.
static bool read_noted_spans(const Blob *input) {
    Description description = {.spaces = learnable_spaces()};
    text_format(description.notes, sizeof description.notes, "%.*s", (int)input->size,
                (const char *)input->data);
    config_set(&description.env, "env.name", "trading", "");
    Blob *file = description_encode(&description);
    Path run = write_files(file, "trader", (const char *[]){"description.json", NULL});
    Config env = {0};
    config_set(&env, "env.name", "trading", "");
    CHECK(lineage_inherit(&env, &description.env, path_join(run.text, "description.json").text,
                          &(Error){0}));
    bool accepted = strstr(config_get_text(&env, SEEN_BEFORE_KEY), "train") != NULL;
    config_free(&env);
    blob_release(&file);
    description_free(&description);
    return accepted;
}

#define SEED(text) text, sizeof(text) - 1

static const struct {
    bool (*read)(const Blob *input);
    const char *seed;
    size_t bytes;
} readers[] = {
    {read_cgroups, SEED("0::/a/b\n3:cpu,cpuacct:/\n4:memory:/c\n\0"
                        "150000 100000\0"
                        "9000\0"
                        "5000\0"
                        "anon 1\ninactive_file 70\n\0"
                        "50000\0"
                        "100000\0"
                        "8000")},
    // With "gym:", a byte away, what is allowed would depend on the working directory.
    {read_trust, SEED(RUN_ID "\n\0code.name = mine\nenv.name = gym.my.envs:Maze-v0\n"
                             "code.directory = /gone\ncode.directory_stamp = 1/2.3\n"
                             "env.wrappers = [my.Scale(2)]\n")},
    {read_group, SEED("{\"format\":1,\"seeds\":[1,2,5]}\0run.seed = 1\nalgo.lr = 1\0run.seed = 2\0"
                      "{\"finished\":true,\"steps\":9,\"return_mean\":2}\0{\"data_hash\":\"ab\"}\0"
                      "{\"steps\":4,\"loss\":1}\n{\"steps\":9}\n\0{\"mean_return\":3}\n")},
    {read_resumed, SEED("state-000002\0{\"episode\":1}\n{\"episode\":3}\n{\"epi\0\x10\x07")},
    {read_noted_spans, SEED("\ntrain: 9 candles, 2000-01-01 00:00:00 to\n"
                            "validation: 9 candles, 2000-03-01 06:00:00 to\n"
                            "test: 9 candles, 2000-04-16 06:00:00 to\n")},
};

// A byte that chooses the folder, then its files.
bool run_folders(Blob *input) {
    if (input->size < 2) return false;
    return readers[input->data[0] % COUNT_OF(readers)].read(
        &(Blob){.data = input->data + 1, .size = input->size - 1});
}

void seed_folders(void) {
    for (int i = 0; i < COUNT_OF(readers); i++) {
        Buffer seed = {0};
        buffer_add(&seed, &(uint8_t){(uint8_t)i}, 1);
        buffer_add(&seed, readers[i].seed, readers[i].bytes);
        seed_add_buffer(&seed);
    }
}
