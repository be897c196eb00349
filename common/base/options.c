#include "common/base/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/number.h"
#include "common/base/suggest.h"
#include "common/base/version.h"

static const Option help_option = {"help", NULL, "print this help"};
static const Option version_option = {"version", NULL, "print the version"};

// A command's own options, then those that every command has.
typedef struct {
    const Option *items[OPTIONS_MAX + 2];
    int count;
} OptionList;

static OptionList options_of(const Command *command) {
    OptionList list = {0};
    for (const Option *option = command->options; option && option->name; option++) {
        CHECK(list.count < OPTIONS_MAX);
        list.items[list.count++] = option;
    }
    list.items[list.count++] = &help_option;
    list.items[list.count++] = &version_option;
    return list;
}

// "-o" for --output, in every command that has it, or NULL.
static const char *short_form(const Option *option) {
    if (option == &help_option) return "-h";
    return text_equal(option->name, "output") ? "-o" : NULL;
}

static int heading_width(const Option *option) {
    size_t before = short_form(option) ? strlen("-o, ") : 0;
    return (int)(before + strlen(option->name) + (option->value ? 1 + strlen(option->value) : 0));
}

static void print_help(Buffer *out, const Command *command) {
    const char *usage = command->usage ? command->usage : "";
    buffer_print(out, "Usage: %s %s%s[OPTION ...]\n\n%s\n\nOptions:\n", command->name, usage,
                 usage[0] ? " " : "", command->summary);
    OptionList list = options_of(command);
    int width = 0;
    for (int i = 0; i < list.count; i++) width = MAX(width, heading_width(list.items[i]));
    for (int i = 0; i < list.count; i++) {
        const Option *option = list.items[i];
        buffer_print(out, "  ");
        if (short_form(option)) buffer_print(out, "%s, ", short_form(option));
        buffer_print(out, "--%s", option->name);
        if (option->value) buffer_print(out, " %s", option->value);
        buffer_print(out, "%*s  %s\n", width - heading_width(option), "", option->help);
    }
    if (!command->more_help) return;
    buffer_print(out, "\n");
    command->more_help(out);
}

static bool answer(const Option *option, const Command *command, Error *err) {
    Buffer text = {0};
    if (option == &help_option)
        print_help(&text, command);
    else
        buffer_print(&text, "%s %s\n", command->name, RONDO_VERSION);
    bool ok = (fputs(text.data, stdout) != EOF && fflush(stdout) == 0) ||
              failure(err, "cannot write to standard output: %s", strerror(errno));
    buffer_free(&text);
    return ok;
}

// "-" and "-1.5" are plain words.
static bool looks_like_option(const char *word) {
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

static const Option *find_option(const Command *command, const char *word, Error *err) {
    char given[CONFIG_KEY_SIZE];
    text_format(given, sizeof given, "%.*s", (int)strcspn(word, "="), word);
    Suggestion suggestion = {.given = given + strspn(given, "-")};
    OptionList list = options_of(command);
    for (int i = 0; i < list.count; i++) {
        if (given[1] == '-' && text_equal(given + 2, list.items[i]->name)) return list.items[i];
        const char *brief = short_form(list.items[i]);
        if (brief && text_equal(given, brief)) return list.items[i];
        suggestion_offer(&suggestion, list.items[i]->name);
    }
    if (strchr(given, '.'))
        error_set(err, EXIT_BAD_INPUT, "unknown option %s; a setting is written %s=VALUE", given,
                  suggestion.given);
    else if (suggestion_is_close(&suggestion))
        error_set(err, EXIT_BAD_INPUT, "unknown option %s; did you mean --%s?", given,
                  suggestion.nearest);
    else
        error_set(err, EXIT_BAD_INPUT, "unknown option %s; --help lists them", given);
    return NULL;
}

// Reads the value of the option at argv[*at], and moves on if that takes the next word.
static bool take_value(Argument *out, const Option *option, int argc, char **argv, int *at,
                       Error *err) {
    const char *equals = strchr(argv[*at], '=');
    *out = (Argument){option->name, ""};
    if (!option->value) return !equals || bad_input(err, "--%s takes no value", option->name);
    if (equals)
        out->value = equals + 1;
    else if (*at + 1 < argc && !text_starts_with(argv[*at + 1], "--"))
        out->value = argv[++*at];
    return out->value[0] ||
           bad_input(err, "--%s needs a value: --%s %s", option->name, option->name, option->value);
}

bool options_parse(Arguments *out, const Command *command, int argc, char **argv, Error *err) {
    *out = (Arguments){0};
    bool only_words = false;
    for (int at = 1; at < argc; at++) {
        Argument argument = {NULL, argv[at]};
        if (!only_words && text_equal(argv[at], "--")) {
            only_words = true;
            continue;
        }
        if (!only_words && looks_like_option(argv[at])) {
            const Option *option = find_option(command, argv[at], err);
            if (!option || !take_value(&argument, option, argc, argv, &at, err)) return false;
            out->answered = option == &help_option || option == &version_option;
            if (out->answered) return answer(option, command, err);
        }
        if (out->count == OPTIONS_MAX_WORDS)
            return bad_input(err, "there are more than %d arguments", OPTIONS_MAX_WORDS);
        out->items[out->count++] = argument;
    }
    return true;
}

const char *options_get(const Arguments *arguments, const char *name) {
    for (int i = arguments->count - 1; i >= 0; i--) {
        const Argument *argument = &arguments->items[i];
        if (argument->name && text_equal(argument->name, name)) return argument->value;
    }
    return NULL;
}

bool options_get_int(int *value, const Arguments *arguments, const char *name, int min, int max,
                     Error *err) {
    const char *text = options_get(arguments, name);
    if (!text) return true;
    int64_t number = 0;
    if (!number_read_int(&number, text) || number < min || number > max)
        return bad_input(err, "--%s must be an integer from %d to %d, not \"%.80s\"", name, min,
                         max, text);
    *value = (int)number;
    return true;
}
