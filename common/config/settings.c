#include "common/config/settings.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/config/foreign_names.h"
#include "common/config/setting_value.h"
#include "common/config/suggest.h"

// Visits every row of every table: for (SettingIterator it = iterator_of(...); iterator_next(&it);)
typedef struct {
    const Binding *bindings;
    int count, table, row;
    const Binding *binding;
    const Setting *setting;
    char key[CONFIG_KEY_SIZE];
} SettingIterator;

static SettingIterator iterator_of(const Binding *bindings, int count) {
    return (SettingIterator){.bindings = bindings, .count = count};
}

static bool iterator_next(SettingIterator *it) {
    for (; it->table < it->count; it->table++, it->row = 0) {
        it->binding = &it->bindings[it->table];
        it->setting = &it->binding->table[it->row++];
        if (!it->setting->name) continue;
        CHECK(
            text_format(it->key, sizeof it->key, "%s.%s", it->binding->section, it->setting->name));
        return true;
    }
    return false;
}

static void *field_of(const SettingIterator *it) {
    return (char *)it->binding->target + it->setting->offset;
}

static bool at_origin(const char *origin, Error *err) {
    return failure_in(err, "%s", origin[0] ? origin : "command line");
}

static bool refuse_value(const SettingIterator *it, const char *text, const char *origin,
                         Error *err) {
    Buffer accepted = {0};
    setting_describe(&accepted, it->setting);
    SettingType type = it->setting->type;
    bool numeric = type == SETTING_INT || type == SETTING_REAL || type == SETTING_SPAN;
    error_set(err, EXIT_BAD_INPUT, "%s must be %s, not \"%.80s\"%s", it->key, accepted.data, text,
              numeric && strpbrk(text, ", ") ? " (write numbers as 1_000_000 or 0.5)" : "");
    buffer_free(&accepted);
    return at_origin(origin, err);
}

bool settings_read(const Binding *bindings, int count, const Config *config, Error *err) {
    for (SettingIterator it = iterator_of(bindings, count); iterator_next(&it);) {
        const ConfigEntry *entry = config_find(config, it.key);
        const char *text = entry ? entry->value : it.setting->initial;
        if (!setting_parse(field_of(&it), it.setting, text))
            return refuse_value(&it, text, entry ? entry->origin : "default", err);
    }
    return true;
}

const Setting *settings_find(const Binding *bindings, int count, const char *key) {
    for (SettingIterator it = iterator_of(bindings, count); iterator_next(&it);)
        if (strcasecmp(it.key, key) == 0) return it.setting;
    return NULL;
}

static bool in_section(const char *key, const char *section) {
    return section && text_starts_with(key, section) && key[strlen(section)] == '.';
}

// A key without a section may belong to the open one, whose names are not known here.
static bool refuse_key(SettingIterator it, const ConfigEntry *entry, const char *open_section,
                       Error *err) {
    Suggestion suggestion = {.given = entry->key};
    while (iterator_next(&it)) suggestion_offer(&suggestion, it.key);
    // A key that these tables lack is still a better guess than a distant one that they have.
    const ForeignName *foreign = foreign_name_find(it.bindings, it.count, entry->key);
    if (foreign &&
        (foreign_name_fits(foreign, it.bindings, it.count) || !suggestion_is_close(&suggestion)))
        error_set(err, EXIT_BAD_INPUT, "unknown setting %s; did you mean %s?%s%s", entry->key,
                  foreign->key, foreign->note ? " " : "", foreign->note ? foreign->note : "");
    else if (open_section && !strchr(entry->key, '.') && !suggestion_is_close(&suggestion))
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
            return refuse_key(iterator_of(bindings, count), entry, open_section, err);
    }
    return true;
}

void settings_fix_spans(const Binding *bindings, int count, int64_t horizon) {
    for (SettingIterator it = iterator_of(bindings, count); iterator_next(&it);) {
        if (it.setting->type != SETTING_SPAN) continue;
        Span *span = field_of(&it);
        if (span->percent >= 0)
            span->steps = setting_clamp(it.setting, (double)horizon * span->percent / 100);
    }
}

void settings_write(Config *out, const Binding *bindings, int count) {
    for (SettingIterator it = iterator_of(bindings, count); iterator_next(&it);) {
        Buffer text = {0};
        setting_print(&text, it.setting, field_of(&it));
        config_set(out, it.key, text.data, "");
        buffer_free(&text);
    }
}

static const char *shown_initial(const Setting *setting) {
    return setting->initial[0] ? setting->initial : "\"\"";
}

void settings_print_help(Buffer *out, const Binding *bindings, int count) {
    for (SettingIterator it = iterator_of(bindings, count); iterator_next(&it);) {
        buffer_print(out, "  %s = %s  (", it.key, shown_initial(it.setting));
        setting_describe(out, it.setting);
        buffer_print(out, ")\n      %s\n", it.setting->help);
    }
}

static void print_cell(Buffer *out, const char *text) {
    for (; *text; text++) buffer_print(out, "%s%c", strchr("|<*", *text) ? "\\" : "", *text);
}

void settings_print_markdown(Buffer *out, const Binding *bindings, int count) {
    buffer_print(out, "| Setting | Default | Values | Meaning |\n|---|---|---|---|\n");
    for (SettingIterator it = iterator_of(bindings, count); iterator_next(&it);) {
        buffer_print(out, "| `%s` | `%s` | ", it.key, shown_initial(it.setting));
        setting_describe(out, it.setting);
        buffer_print(out, " | ");
        print_cell(out, it.setting->help);
        buffer_print(out, " |\n");
    }
}
