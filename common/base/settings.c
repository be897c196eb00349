#include "common/base/settings.h"

#include <string.h>

#include "common/base/setting_value.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

// Visits every row of every table: for (Walk walk = walk_of(...); walk_on(&walk);)
typedef struct {
    const Binding *bindings;
    int count, table, row;
    const Binding *binding;
    const Setting *setting;
    char key[CONFIG_KEY_SIZE];
} Walk;

static Walk walk_of(const Binding *bindings, int count) {
    return (Walk){.bindings = bindings, .count = count};
}

static bool walk_on(Walk *walk) {
    for (; walk->table < walk->count; walk->table++, walk->row = 0) {
        walk->binding = &walk->bindings[walk->table];
        walk->setting = &walk->binding->table[walk->row++];
        if (!walk->setting->name) continue;
        CHECK(text_format(walk->key, sizeof walk->key, "%s.%s", walk->binding->section,
                          walk->setting->name));
        return true;
    }
    return false;
}

static void *field_of(const Walk *walk) {
    return (char *)walk->binding->target + walk->setting->offset;
}

static bool at_origin(const char *origin, Error *err) {
    return failure_in(err, "%s", origin[0] ? origin : "command line");
}

static bool refuse_value(const Walk *walk, const char *text, const char *origin, Error *err) {
    Buffer accepted = {0};
    setting_describe(&accepted, walk->setting);
    SettingType type = walk->setting->type;
    bool numeric = type == SETTING_INT || type == SETTING_REAL || type == SETTING_SPAN;
    error_set(err, EXIT_BAD_INPUT, "%s must be %s, not \"%.80s\"%s", walk->key, accepted.data, text,
              numeric && strpbrk(text, ", ") ? " (write numbers as 1_000_000 or 0.5)" : "");
    buffer_free(&accepted);
    return at_origin(origin, err);
}

bool settings_read(const Binding *bindings, int count, const Config *config, Error *err) {
    for (Walk walk = walk_of(bindings, count); walk_on(&walk);) {
        const ConfigEntry *entry = config_find(config, walk.key);
        const char *text = entry ? entry->value : walk.setting->initial;
        if (!setting_parse(field_of(&walk), walk.setting, text))
            return refuse_value(&walk, text, entry ? entry->origin : "default", err);
    }
    return true;
}

const Setting *settings_find(const Binding *bindings, int count, const char *key) {
    for (Walk walk = walk_of(bindings, count); walk_on(&walk);)
        if (text_equal(walk.key, key)) return walk.setting;
    return NULL;
}

static bool in_section(const char *key, const char *section) {
    return section && text_starts_with(key, section) && key[strlen(section)] == '.';
}

// A key without a section may belong to the open one, whose names are not known here.
static bool refuse_key(Walk walk, const ConfigEntry *entry, const char *open_section, Error *err) {
    Suggestion suggestion = {.given = entry->key};
    while (walk_on(&walk)) suggestion_offer(&suggestion, walk.key);
    if (open_section && !strchr(entry->key, '.') && !suggestion_is_close(&suggestion))
        error_set(err, EXIT_BAD_INPUT, "unknown setting %s; did you mean %s.%s or %s?", entry->key,
                  open_section, entry->key, suggestion.nearest);
    else if (suggestion.nearest[0])
        error_set(err, EXIT_BAD_INPUT, "unknown setting %s; did you mean %s?", entry->key,
                  suggestion.nearest);
    else
        error_set(err, EXIT_BAD_INPUT, "unknown setting %s; there are none to set", entry->key);
    return at_origin(entry->origin, err);
}

bool settings_check_keys(const Binding *bindings, int count, const Config *config,
                         const char *open_section, Error *err) {
    for (int i = 0; i < config->count; i++) {
        const ConfigEntry *entry = &config->entries[i];
        if (!in_section(entry->key, open_section) && !settings_find(bindings, count, entry->key))
            return refuse_key(walk_of(bindings, count), entry, open_section, err);
    }
    return true;
}

void settings_fix_spans(const Binding *bindings, int count, int64_t horizon) {
    for (Walk walk = walk_of(bindings, count); walk_on(&walk);) {
        if (walk.setting->type != SETTING_SPAN) continue;
        Span *span = field_of(&walk);
        if (span->percent >= 0)
            span->steps = setting_clamp(walk.setting, (double)horizon * span->percent / 100);
    }
}

void settings_write(Config *out, const Binding *bindings, int count) {
    for (Walk walk = walk_of(bindings, count); walk_on(&walk);) {
        Buffer text = {0};
        setting_print(&text, walk.setting, field_of(&walk));
        config_set(out, walk.key, text.data, "");
        buffer_free(&text);
    }
}

static const char *shown_initial(const Setting *setting) {
    return setting->initial[0] ? setting->initial : "\"\"";
}

void settings_print_help(Buffer *out, const Binding *bindings, int count) {
    for (Walk walk = walk_of(bindings, count); walk_on(&walk);) {
        buffer_print(out, "  %s = %s  (", walk.key, shown_initial(walk.setting));
        setting_describe(out, walk.setting);
        buffer_print(out, ")\n      %s\n", walk.setting->help);
    }
}

static void print_cell(Buffer *out, const char *text) {
    for (; *text; text++) buffer_print(out, "%s%c", strchr("|<*", *text) ? "\\" : "", *text);
}

void settings_print_markdown(Buffer *out, const Binding *bindings, int count) {
    buffer_print(out, "| Setting | Default | Values | Meaning |\n|---|---|---|---|\n");
    for (Walk walk = walk_of(bindings, count); walk_on(&walk);) {
        buffer_print(out, "| `%s` | `%s` | ", walk.key, shown_initial(walk.setting));
        setting_describe(out, walk.setting);
        buffer_print(out, " | ");
        print_cell(out, walk.setting->help);
        buffer_print(out, " |\n");
    }
}
