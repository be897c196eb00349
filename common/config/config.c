#include "common/config/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it misses that config_set refills a freed entry
static void entry_free(ConfigEntry *entry) {
    free(entry->key);
    free(entry->value);
    free(entry->origin);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void config_free(Config *config) {
    for (int i = 0; i < config->count; i++) entry_free(&config->entries[i]);
    free(config->entries);
    *config = (Config){0};
}

static int position_of(const Config *config, const char *key) {
    int at = 0;
    while (at < config->count && strcasecmp(config->entries[at].key, key) != 0) at++;
    return at;
}

void config_set(Config *config, const char *key, const char *value, const char *origin) {
    // Copied first, as the arguments may belong to the entry that they replace.
    ConfigEntry entry = {memory_text(key), memory_text(value), memory_text(origin)};
    int at = position_of(config, key);
    if (at < config->count)
        entry_free(&config->entries[at]);
    else
        config->entries = memory_resize(config->entries, (size_t)++config->count * sizeof entry);
    config->entries[at] = entry;
}

void config_remove(Config *config, const char *key) {
    int at = position_of(config, key);
    if (at == config->count) return;
    ConfigEntry *entry = &config->entries[at];
    entry_free(entry);
    memmove(entry, entry + 1, (size_t)(--config->count - at) * sizeof *entry);
}

const ConfigEntry *config_find(const Config *config, const char *key) {
    int at = position_of(config, key);
    return at < config->count ? &config->entries[at] : NULL;
}

const char *config_get(const Config *config, const char *key) {
    const ConfigEntry *entry = config_find(config, key);
    return entry ? entry->value : NULL;
}

const char *config_get_text(const Config *config, const char *key) {
    const char *value = config_get(config, key);
    return value ? value : "";
}

void config_merge(Config *into, const Config *from, const char *prefix) {
    for (int i = 0; i < from->count; i++) {
        const ConfigEntry *entry = &from->entries[i];
        if (text_starts_with(entry->key, prefix))
            config_set(into, entry->key, entry->value, entry->origin);
    }
}
