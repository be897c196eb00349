#include "learner/checkpoint/checkpoint_store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/text.h"

static const int64_t MAX_SERIAL = INT64_MAX / 2;

// Returns what follows the number, or NULL if this is no state's name.
static const char *parse_state_name(const char *name, int64_t *serial) {
    if (!text_starts_with(name, "state-")) return NULL;
    char *end;
    *serial = strtoll(name + strlen("state-"), &end, 10);
    return *serial > 0 && *serial < MAX_SERIAL ? end : NULL;
}

Path checkpoint_store_state_name(int64_t serial) {
    char name[32];
    text_format(name, sizeof name, "state-%06" PRId64, serial);
    return path_join(CHECKPOINT_FOLDER, name);
}

static void list_serial(CheckpointStore *store, int64_t serial) {
    for (int i = 0; i < store->count; i++) {
        int64_t lower = MIN(store->serials[i], serial);
        store->serials[i] = MAX(store->serials[i], serial);
        serial = lower;
    }
    if (store->count < CHECKPOINT_STORE_MAX_LISTED) store->serials[store->count++] = serial;
}

static void note_file(const char *name, void *context) {
    CheckpointStore *store = context;
    int64_t serial = 0;
    const char *rest = parse_state_name(name, &serial);
    if (rest && !*rest) list_serial(store, serial);
    if ((rest || chunk_parse_name(name, &serial)) && serial < MAX_SERIAL)
        store->next_serial = MAX(store->next_serial, serial + 1);
}

bool checkpoint_store_open(CheckpointStore *store, const Folder *run, Error *err) {
    *store = (CheckpointStore){.run = *run, .next_serial = 1, .chunk_size = REPLAY_CHUNK_BYTES};
    return folder_list(run, CHECKPOINT_FOLDER, note_file, store, err);
}

EnvelopeState checkpoint_store_read(Snapshot *snapshot, const CheckpointStore *store,
                                    int64_t serial, Error *err) {
    Path name = checkpoint_store_state_name(serial);
    Buffer file = {0};
    *snapshot = (Snapshot){0};
    EnvelopeState state = ENVELOPE_UNREADABLE;
    if (folder_read(&file, &store->run, name.text, host_memory_available() / 2, err)) {
        state = snapshot_decode(snapshot, file.data, file.size, err);
        if (state != ENVELOPE_INTACT)
            error_prefix(err, "%s", folder_path(&store->run, name.text).text);
    } else {
        err->status = EXIT_FAILED;
    }
    buffer_free(&file);
    return state;
}

bool checkpoint_store_set_aside(const CheckpointStore *store, int64_t serial, Error *err) {
    Path name = checkpoint_store_state_name(serial), aside;
    CHECK(text_format(aside.text, sizeof aside.text, "%s.damaged", name.text));
    return folder_rename(&store->run, name.text, aside.text, err);
}

static bool is_wanted(const char *name, const KeptCheckpoint *kept, int count) {
    int64_t serial = 0;
    const char *rest = parse_state_name(name, &serial);
    if (!rest && !chunk_parse_name(name, &serial)) return true; // not ours
    if (text_ends_with(name, ".part")) return false;
    if (rest && *rest) return true;
    for (const KeptCheckpoint *checkpoint = kept; checkpoint < kept + count; checkpoint++) {
        if (rest && checkpoint->serial == serial) return true;
        for (int i = 0; !rest && i < checkpoint->deltas.count; i++)
            if (checkpoint->deltas.items[i].serial == serial) return true;
    }
    return false;
}

typedef struct {
    const CheckpointStore *store;
    const KeptCheckpoint *kept;
    int count;
    const char *prefix;
} Pruning;

static void prune_file(const char *name, void *context) {
    const Pruning *pruning = context;
    if (text_starts_with(name, pruning->prefix) && !is_wanted(name, pruning->kept, pruning->count))
        folder_remove(&pruning->store->run, path_join(CHECKPOINT_FOLDER, name).text);
}

// States go before chunks, so that no state outlasts what it lists. A file that cannot be removed
// is tried again next time.
void checkpoint_store_prune(const CheckpointStore *store, const KeptCheckpoint *kept, int count) {
    static const char *const order[] = {"state-", "replay-"};
    Error unlisted;
    for (int i = 0; i < COUNT_OF(order); i++)
        if (!folder_list(&store->run, CHECKPOINT_FOLDER, prune_file,
                         &(Pruning){store, kept, count, order[i]}, &unlisted))
            return;
}
