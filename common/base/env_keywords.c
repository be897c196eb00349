#include "common/base/env_keywords.h"

#include <jansson.h>
#include <string.h>

#include "common/base/env_paths.h"
#include "common/base/text.h"

const char *env_keyword(const char *key) {
    static const char *const own_keys[] = {"env.name", "env.pixels", "env.frame_stack"};
    for (int i = 0; i < COUNT_OF(own_keys); i++)
        if (text_equal(key, own_keys[i])) return NULL;
    for (int i = 0; i < DATA_SETTINGS; i++)
        if (text_equal(key, data_keys[i])) return NULL;
    return text_starts_with(key, "env.") ? key + strlen("env.") : NULL;
}

// makers.py reads a value as JSON first, and then as a Python literal.
bool env_value_has_text(const char *value) {
    if (text_equal(value, "True") || text_equal(value, "False") || text_equal(value, "None"))
        return false;
    json_t *json = json_loads(value, JSON_DECODE_ANY, NULL);
    bool has_text = !json || strchr(value, '"');
    json_decref(json);
    return has_text;
}

bool env_setting_needs_leave(const char *name, const ConfigEntry *setting) {
    return env_name_is_python(name) && env_keyword(setting->key) &&
           env_value_has_text(setting->value);
}

void env_print_leave(Buffer *out, const ConfigEntry *setting) {
    Buffer word = {0};
    buffer_print(&word, "%s=%s", setting->key, setting->value);
    buffer_print(out, " --allow-env ");
    buffer_add_shell_word(out, word.data);
    buffer_free(&word);
}
