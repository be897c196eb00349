#include "common/config/env_keywords.h"

#include <jansson.h>
#include <string.h>

#include "common/base/text.h"
#include "common/config/env_paths.h"
#include "common/config/eval_env.h"

const char *env_keyword(const char *key) {
    static const char *const own_keys[] = {"env.name", "env.pixels", "env.frame_stack",
                                           CONVERSIONS_KEY};
    for (int i = 0; i < COUNT_OF(own_keys); i++)
        if (text_equal(key, own_keys[i])) return NULL;
    for (int i = 0; i < DATA_SETTINGS; i++)
        if (text_equal(key, data_keys[i])) return NULL;
    return text_starts_with(key, "env.") ? key + strlen("env.") : NULL;
}

bool env_name_is_gymnasium(const char *name) { return name && text_starts_with(name, "gym:"); }

void env_settings_upgrade(Config *stored, int history) {
    const char *name = config_get(stored, "env.name");
    if (env_name_is_gymnasium(name) && !config_get(stored, CONVERSIONS_KEY))
        config_set(stored, CONVERSIONS_KEY, "1", "");
    // It ignored the setting for a task without pictures.
    if (name && text_starts_with(name, "dmc:") && history == 1 && config_get(stored, "env.history"))
        config_set(stored, "env.history", "1", "");
}

// keywords.py reads a value as JSON first, and then as a Python literal.
bool env_value_has_text(const char *value) {
    if (text_equal(value, "True") || text_equal(value, "False") || text_equal(value, "None"))
        return false;
    json_t *json = json_loads(value, JSON_DECODE_ANY, NULL);
    bool has_text = !json || strchr(value, '"');
    json_decref(json);
    return has_text;
}

bool env_setting_needs_permission(const char *name, const ConfigEntry *setting) {
    return env_name_is_python(name) && env_keyword(eval_env_plain_key(setting->key)) &&
           env_value_has_text(setting->value);
}

void env_print_permission(Buffer *out, const ConfigEntry *setting) {
    Buffer word = {0};
    buffer_print(&word, "%s=%s", setting->key, setting->value);
    buffer_print(out, " --allow-env ");
    buffer_add_shell_word(out, word.data);
    buffer_free(&word);
}
