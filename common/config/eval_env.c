#include "common/config/eval_env.h"

#include <string.h>

#include "common/base/text.h"

const char *eval_env_plain_key(const char *key) {
    return text_starts_with(key, EVAL_ENV_PREFIX) ? key + strlen("eval.") : key;
}

int eval_env_apply(Config *into, const Config *from) {
    int count = 0;
    for (int i = 0; i < from->count; i++) {
        const ConfigEntry *entry = &from->entries[i];
        if (!text_starts_with(entry->key, EVAL_ENV_PREFIX)) continue;
        config_set(into, eval_env_plain_key(entry->key), entry->value, entry->origin);
        count++;
    }
    return count;
}
