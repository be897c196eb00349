#include "common/config/options.h"

#include <argp.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/number.h"
#include "common/base/version.h"
#include "common/config/suggest.h"
#include "common/config/word_list.h"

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

// Whether the word names the option in full. argp would also take --run for --run-dir, which a
// later option could make ambiguous, and -output for -o utput.
static bool names_option(const char *word, const Option *option) {
    const char *name = word[1] == '-' ? option->name : short_form(option);
    word += word[1] == '-' ? 2 : 0;
    return name && strcspn(word, "=") == strlen(name) && text_starts_with(word, name);
}

static bool explain_bad_option(const OptionList *list, const char *word, Error *err) {
    char given[CONFIG_KEY_SIZE];
    text_format(given, sizeof given, "%.*s", (int)strcspn(word, "="), word);
    Suggestion suggestion = {.given = given + strspn(given, "-")};
    for (int i = 0; i < list->count; i++) {
        const char *name = list->items[i]->name, *value = list->items[i]->value;
        if (names_option(word, list->items[i]))
            return value ? bad_input(err, "--%s needs a value: --%s %s", name, name, value)
                         : bad_input(err, "--%s takes no value", name);
        suggestion_offer(&suggestion, name);
    }
    if (strchr(given, '.'))
        return bad_input(err, "unknown option %s; a setting is written %s=VALUE", given,
                         suggestion.given);
    if (suggestion_is_close(&suggestion))
        return bad_input(err, "unknown option %s; did you mean --%s?", given, suggestion.nearest);
    return bad_input(err, "unknown option %s; --help lists them", given);
}

typedef struct {
    OptionList list;
    Arguments *out;
    int next;             // the first word of argv that is not yet accepted
    const Option *answer; // --help or --version, which ends the parse
} OptionParser;

enum { FIRST_LONG_KEY = 256 };
static const char NUMBER_KEYS[] = "0123456789."; // hidden options, so that -1.5 is a plain word

static int key_of(const OptionList *list, int index) {
    const char *brief = short_form(list->items[index]);
    return brief ? brief[1] : FIRST_LONG_KEY + index;
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp's signature
static error_t take_argument(int key, char *value, struct argp_state *state) {
    OptionParser *parse = state->input;
    const Option *option = NULL;
    for (int i = 0; i < parse->list.count; i++)
        if (key == key_of(&parse->list, i)) option = parse->list.items[i];
    if (!option && key >= FIRST_LONG_KEY) return ARGP_ERR_UNKNOWN; // argp's own events
    Argument argument = {NULL, state->argv[state->next - 1]};
    if (option) {
        const char *word = state->argv[parse->next], *equals = strchr(word, '=');
        argument = (Argument){option->name, equals ? equals + 1 : value ? value : ""};
        bool missing = !argument.value[0] || (!equals && text_starts_with(argument.value, "--"));
        if (!names_option(word, option) || (option->value ? missing : equals != NULL))
            return EINVAL;
        if (option == &help_option || option == &version_option) parse->answer = option;
    }
    if (parse->answer) return ECANCELED;
    if (parse->out->count == OPTIONS_MAX_WORDS) return EOVERFLOW;
    parse->out->items[parse->out->count++] = argument;
    parse->next = state->next;
    return 0;
}

bool options_parse(Arguments *out, const Command *command, int argc, char **argv, Error *err) {
    *out = (Arguments){0};
    OptionParser parse = {.list = options_of(command), .out = out, .next = 1};
    struct argp_option table[COUNT_OF(parse.list.items) + sizeof NUMBER_KEYS] = {0}, *row = table;
    for (int i = 0; i < parse.list.count; i++)
        *row++ = (struct argp_option){.name = parse.list.items[i]->name,
                                      .key = key_of(&parse.list, i),
                                      .arg = parse.list.items[i]->value};
    for (const char *key = NUMBER_KEYS; *key; key++)
        *row++ = (struct argp_option){.key = *key, .arg = "", .flags = OPTION_ARG_OPTIONAL};
    error_t status = argp_parse(&(struct argp){.options = table, .parser = take_argument}, argc,
                                argv, ARGP_IN_ORDER | ARGP_SILENT, NULL, &parse);
    out->answered = parse.answer != NULL;
    if (parse.answer) return answer(parse.answer, command, err);
    if (status == EOVERFLOW)
        return bad_input(err, "there are more than %d arguments", OPTIONS_MAX_WORDS);
    if (status == ENOMEM) return failure(err, "not enough memory for the options");
    return status == 0 || explain_bad_option(&parse.list, argv[parse.next], err);
}

const char *options_get(const Arguments *arguments, const char *name) {
    for (int i = arguments->count - 1; i >= 0; i--) {
        const Argument *argument = &arguments->items[i];
        if (argument->name && text_equal(argument->name, name)) return argument->value;
    }
    return NULL;
}

const char *options_word(const Arguments *arguments, int index) {
    for (int i = 0; i < arguments->count; i++)
        if (!arguments->items[i].name && index-- == 0) return arguments->items[i].value;
    return NULL;
}

bool options_allow_only(const Arguments *arguments, const char *mode, const char *allowed,
                        Error *err) {
    for (int i = 0; i < arguments->count; i++) {
        const char *name = arguments->items[i].name;
        if (name && (text_equal(name, mode) || word_is_listed(name, allowed, " "))) continue;
        return bad_input(err, "%s%.200s has no effect with --%s; leave it out", name ? "--" : "",
                         name ? name : arguments->items[i].value, mode);
    }
    return true;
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
