#include "learner/checkpoint/vault.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

Path vault_state_path(const Vault *vault, int64_t serial) {
    char name[32];
    text_format(name, sizeof name, "state-%06" PRId64, serial);
    return path_join(vault->directory.text, name);
}

static void list_serial(Vault *vault, int64_t serial) {
    for (int i = 0; i < vault->count; i++) {
        int64_t lower = MIN(vault->serials[i], serial);
        vault->serials[i] = MAX(vault->serials[i], serial);
        serial = lower;
    }
    if (vault->count < VAULT_MAX_LISTED) vault->serials[vault->count++] = serial;
}

bool vault_open(Vault *vault, const char *run_directory, Error *err) {
    *vault = (Vault){.directory = path_join(run_directory, "checkpoint"),
                     .next_serial = 1,
                     .chunk_size = LAYER_CHUNK_BYTES};
    DIR *directory = opendir(vault->directory.text);
    if (!directory)
        return errno == ENOENT ||
               bad_input(err, "cannot read %s: %s", vault->directory.text, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int64_t serial = 0;
        const char *rest = parse_state_name(entry->d_name, &serial);
        if (rest && !*rest) list_serial(vault, serial);
        if ((rest || chunk_parse_name(entry->d_name, &serial)) && serial < MAX_SERIAL)
            vault->next_serial = MAX(vault->next_serial, serial + 1);
    }
    closedir(directory);
    return true;
}

SealState vault_read(Snapshot *snapshot, const Vault *vault, int64_t serial, Error *err) {
    Path path = vault_state_path(vault, serial);
    Buffer file = {0};
    *snapshot = (Snapshot){0};
    SealState state = SEAL_BROKEN;
    if (file_read(&file, path.text, host_memory_available() / 2, err)) {
        state = snapshot_decode(snapshot, file.data, file.size, err);
        if (state != SEAL_INTACT) error_prefix(err, "%s", path.text);
    }
    buffer_free(&file);
    return state;
}

bool vault_set_aside(const Vault *vault, int64_t serial, Error *err) {
    Path path = vault_state_path(vault, serial), aside;
    return (text_format(aside.text, sizeof aside.text, "%s.damaged", path.text) &&
            rename(path.text, aside.text) == 0) ||
           failure(err, "cannot rename %s: %s", path.text, strerror(errno));
}

static bool is_wanted(const char *name, const Kept *kept, int count) {
    int64_t serial = 0;
    const char *rest = parse_state_name(name, &serial);
    if (!rest && !chunk_parse_name(name, &serial)) return true; // not ours
    if (text_ends_with(name, ".part")) return false;
    if (rest && *rest) return true;
    for (const Kept *checkpoint = kept; checkpoint < kept + count; checkpoint++) {
        if (rest && checkpoint->serial == serial) return true;
        for (int i = 0; !rest && i < checkpoint->layers.count; i++)
            if (checkpoint->layers.items[i].serial == serial) return true;
    }
    return false;
}

// States go before chunks, so that no state outlasts what it lists. A file that will not go only
// takes up room, and is tried again next time.
void vault_prune(const Vault *vault, const Kept *kept, int count) {
    static const char *const order[] = {"state-", "replay-"};
    DIR *directory = opendir(vault->directory.text);
    for (int i = 0; directory && i < COUNT_OF(order); i++) {
        rewinddir(directory);
        for (const struct dirent *entry; (entry = readdir(directory));)
            if (text_starts_with(entry->d_name, order[i]) && !is_wanted(entry->d_name, kept, count))
                (void)unlinkat(dirfd(directory), entry->d_name, 0);
    }
    if (directory) closedir(directory);
}
