#include "learner/presets.h"

#include <stdio.h>
#include <string.h>

#include "common/base/options.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "tools/rondo/commands.h"

static const Command presets_command = {
    .name = "rondo presets",
    .usage = "[NAME]",
    .summary = "Lists the presets, or prints one as an INI file to save and edit.",
};

static void list_presets(void) {
    int width = 0;
    for (const Preset *preset = presets; preset->name; preset++)
        width = MAX(width, (int)strlen(preset->name));
    for (const Preset *preset = presets; preset->name; preset++) {
        const char *comment = preset->text + strspn(preset->text, "#; ");
        printf("%-*s  %.*s\n", width, preset->name, (int)strcspn(comment, "\n"), comment);
    }
}

static bool print_preset(const char *name, Error *err) {
    Suggestion suggestion = {.given = name};
    for (const Preset *preset = presets; preset->name; preset++) {
        if (text_equal(name, preset->name)) {
            printf("%s", preset->text);
            return true;
        }
        suggestion_offer(&suggestion, preset->name);
    }
    return bad_input(err, "unknown preset \"%.80s\"; did you mean %s?", name, suggestion.nearest);
}

bool command_presets(int argc, char **argv, Error *err) {
    Arguments arguments;
    if (!options_parse(&arguments, &presets_command, argc, argv, err)) return false;
    if (arguments.answered) return true;
    if (arguments.count > 1) return bad_input(err, "presets takes one name, or none");
    if (arguments.count == 1) return print_preset(arguments.items[0].value, err);
    list_presets();
    return true;
}
