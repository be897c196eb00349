// A config as text: INI files in and out, and the command line's section.key=value.
#include <stdlib.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "common/config/env_keywords.h"
#include "common/config/eval_env.h"

// Text pasted from a page brings no-break and zero-width spaces, and joined files a second
// byte-order mark.
static const char *skip_space(const char *text) {
    static const char *const spaces[] = {" ", "\t", "\f", "\u00a0", "\u200b", "\ufeff"};
    for (int i = 0; i < COUNT_OF(spaces); i++) {
        if (!text_starts_with(text, spaces[i])) continue;
        text += strlen(spaces[i]);
        i = -1;
    }
    return text;
}

static bool is_comment(char c) { return c == '#' || c == ';'; }

static bool nothing_follows(const char *text) {
    text = skip_space(text);
    return *text == '\0' || is_comment(*text);
}

typedef struct {
    char text[CONFIG_KEY_SIZE];
} ConfigKey;

static size_t name_length(const char *text) {
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
}

// Joins `section` (may be "") and the name that `text` starts with. Only a keyword for an
// environment keeps its capitals.
static bool make_key(ConfigKey *key, const char *section, const char *text, Error *err) {
    if (!text_format(key->text, sizeof key->text, "%s%s%.*s", section, section[0] ? "." : "",
                     (int)name_length(text), text))
        return bad_input(err, "the name %.40s... is longer than %d bytes", key->text,
                         CONFIG_KEY_SIZE - 1);
    ConfigKey typed = *key;
    for (char *c = key->text; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    const char *keyword = env_keyword(eval_env_plain_key(key->text));
    if (keyword) {
        size_t start = (size_t)(keyword - key->text);
        memcpy(key->text + start, typed.text + start, strlen(keyword));
    }
    if (key->text[0] == '.' || text_ends_with(key->text, ".") || strstr(key->text, ".."))
        return bad_input(err, "the name %s has a stray dot", key->text);
    return true;
}

static bool add(Config *config, const char *key, const char *value, const char *origin,
                Error *err) {
    if (strlen(value) >= CONFIG_VALUE_SIZE)
        return bad_input(err, "the value of %s is longer than %d bytes", key,
                         CONFIG_VALUE_SIZE - 1);
    if (config->count >= CONFIG_MAX_ENTRIES && !config_find(config, key))
        return bad_input(err, "there are more than %d settings", CONFIG_MAX_ENTRIES);
    config_set(config, key, value, origin);
    return true;
}

bool config_override(Config *config, const char *assignment, Error *err) {
    const char *name = skip_space(assignment), *name_end = name + name_length(name);
    const char *equals = skip_space(name_end);
    if (name == name_end || *equals != '=')
        return bad_input(err, "expected section.key=value, not \"%.80s\"", assignment);
    // The shell has dealt with quotes, so the value is as given, unless it is `key = value`.
    const char *value = equals == name_end ? equals + 1 : skip_space(equals + 1);
    ConfigKey key;
    if (!make_key(&key, "", name, err)) return false;
    // To Python they could be two keywords, and one would be lost.
    const ConfigEntry *earlier = config_find(config, key.text);
    if (earlier && !earlier->origin[0] && !text_equal(earlier->key, key.text))
        return bad_input(err, "%s and %s differ only in letter case, and so are one setting",
                         earlier->key, key.text);
    return add(config, key.text, value, "", err);
}

// Quotes keep what they hold as it is, backslashes included. Only $'...' has an escape, \xNN.
typedef struct {
    const char *open, *close;
    bool escapes;
} Quote;

static const Quote *opening_quote(const char *text) {
    static const Quote quotes[] = {{"\"", "\"", false},
                                   {"'", "'", false},
                                   {"\u201c", "\u201d", false},
                                   {"\u2018", "\u2019", false},
                                   {"$'", "'", true}};
    for (int i = 0; i < COUNT_OF(quotes); i++)
        if (text_starts_with(text, quotes[i].open)) return &quotes[i];
    return NULL;
}

// The byte that a \xNN at the start of `text` stands for, or 0.
static char escaped_byte(const char *text) {
    if (!text_starts_with(text, "\\x") || strspn(text + 2, "0123456789abcdefABCDEF") < 2) return 0;
    return (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
}

static bool read_quoted(Buffer *value, const char *text, const Quote *quote, Error *err) {
    text += strlen(quote->open);
    const char *end = strstr(text, quote->close);
    if (!end) return bad_input(err, "the quote %s is not closed", quote->open);
    if (!nothing_follows(end + strlen(quote->close)))
        return bad_input(err, "there is text after the closing quote: %.80s", end);
    while (text < end) {
        bool escape = quote->escapes && *text == '\\';
        char byte = *text;
        if (escape) byte = escaped_byte(text);
        if (!byte) return bad_input(err, "in $'...', a backslash must begin one of \\x01 to \\xff");
        buffer_add(value, &byte, 1);
        text += escape ? 4 : 1;
    }
    return true;
}

// The end of a value without quotes: trailing space, and a comment after space, are no part of it.
static const char *bare_end(const char *text) {
    while (*text) {
        const char *after = skip_space(text);
        if (after > text && nothing_follows(after)) break;
        text = after > text ? after : text + 1;
    }
    return text;
}

static bool read_value(Buffer *value, const char *text, Error *err) {
    const char *start = skip_space(text), *end = bare_end(text);
    const Quote *quote = opening_quote(start);
    buffer_add(value, start, quote || end < start ? 0 : (size_t)(end - start));
    return !quote || read_quoted(value, start, quote, err);
}

static bool parse_section(ConfigKey *section, const char *line, Error *err) {
    const char *name = skip_space(line + 1), *close = skip_space(name + name_length(name));
    if (close == name || *close != ']' || !nothing_follows(close + 1))
        return bad_input(err, "expected [section], not \"%.80s\"", line);
    return make_key(section, "", name, err);
}

static bool parse_setting(Config *config, const ConfigKey *section, const char *line,
                          const char *origin, Error *err) {
    const char *equals = skip_space(line + name_length(line));
    if (equals == line || (*equals != '=' && *equals != ':'))
        return bad_input(err, "expected key = value, not \"%.80s\"", line);
    ConfigKey key;
    if (!make_key(&key, section->text, line, err)) return false;
    const ConfigEntry *earlier = config_find(config, key.text);
    if (earlier) return bad_input(err, "%s is already set at %s", key.text, earlier->origin);

    Buffer value = {0};
    bool ok = read_value(&value, equals + 1, err) && add(config, key.text, value.data, origin, err);
    buffer_free(&value);
    return ok;
}

static bool parse_lines(Config *config, char *rest, const char *name, Error *err) {
    ConfigKey section = {""};
    for (int number = 1; rest; number++) {
        const char *line = skip_space(strsep(&rest, "\n"));
        if (nothing_follows(line)) continue;
        Path origin;
        text_format(origin.text, sizeof origin.text, "%s:%d", name, number);
        bool ok = *line == '[' ? parse_section(&section, line, err)
                               : parse_setting(config, &section, line, origin.text, err);
        if (!ok) return failure_in(err, "%s", origin.text);
    }
    return true;
}

static bool add_all(Config *into, const Config *from, Error *err) {
    for (int i = 0; i < from->count; i++) {
        const ConfigEntry *entry = &from->entries[i];
        if (!add(into, entry->key, entry->value, entry->origin, err))
            return failure_in(err, "%s", entry->origin);
    }
    return true;
}

bool config_parse(Config *config, const void *text, size_t bytes, const char *name, Error *err) {
    if (bytes > CONFIG_MAX_BYTES)
        return bad_input(err, "%s is larger than the limit of %s", name,
                         label_bytes(CONFIG_MAX_BYTES).text);
    Buffer decoded = {0};
    Config own = {0}; // apart, since a text may override earlier ones but not itself
    bool ok = encoding_decode(&decoded, text, bytes, name, err) &&
              parse_lines(&own, decoded.data, name, err) && add_all(config, &own, err);
    config_free(&own);
    buffer_free(&decoded);
    return ok;
}

bool config_load(Config *config, const char *path, Error *err) {
    Buffer file = {0};
    bool ok = file_read(&file, path, CONFIG_MAX_BYTES, err) &&
              config_parse(config, file.data, file.size, path, err);
    buffer_free(&file);
    return ok;
}

static bool is_control(char c) { return (unsigned char)c < ' ' || c == 0x7f; }

static void print_escaped(Buffer *out, const char *value) {
    buffer_print(out, "$'");
    for (; *value; value++) {
        bool escape = is_control(*value) || *value == '\'' || *value == '\\';
        buffer_print(out, escape ? "\\x%02x" : "%c", (unsigned char)*value);
    }
    buffer_print(out, "'");
}

static void print_value(Buffer *out, const char *value) {
    bool printable = true;
    for (const char *c = value; *c; c++) printable &= !is_control(*c);
    bool bare = !nothing_follows(value) && skip_space(value) == value && !opening_quote(value) &&
                *bare_end(value) == '\0';
    if (printable && bare)
        buffer_print(out, "%s", value);
    else if (printable && !strchr(value, '"'))
        buffer_print(out, "\"%s\"", value);
    else
        print_escaped(out, value);
}

// With its dot, or 0 for a key that has no section.
static int section_length(const char *key) {
    const char *dot = strchr(key, '.');
    return dot ? (int)(dot - key) + 1 : 0;
}

static bool in_section(const ConfigEntry *entry, const char *section, int length) {
    return section_length(entry->key) == length && !strncmp(entry->key, section, (size_t)length);
}

static void print_section(Buffer *out, const Config *config, const char *section, int length) {
    for (int i = 0; i < config->count; i++) {
        if (!in_section(&config->entries[i], section, length)) continue;
        buffer_print(out, "%s = ", config->entries[i].key + length);
        print_value(out, config->entries[i].value);
        buffer_print(out, "\n");
    }
}

void config_print(Buffer *out, const Config *config) {
    buffer_add(out, "", 0); // an empty config is still a string
    print_section(out, config, "", 0);
    for (int i = 0; i < config->count; i++) {
        const char *key = config->entries[i].key;
        int length = section_length(key), first = 0;
        while (first < i && !in_section(&config->entries[first], key, length)) first++;
        if (length == 0 || first < i) continue;
        buffer_print(out, "%s[%.*s]\n", out->size ? "\n" : "", length - 1, key);
        print_section(out, config, key, length);
    }
}
