#include "learner/settings/presets.h"

#include <stdio.h>

#include "tools/rondo/commands.h"

const Command presets_command = {
    .name = "rondo presets",
    .usage = "[NAME]",
    .summary = "Lists the presets, or prints one as an INI file to save and edit.",
};

static void list_presets(void) {
    Buffer list = {0};
    presets_print(&list);
    if (list.size) printf("%s", list.data);
    buffer_free(&list);
}

static bool print_preset(const char *name, Error *err) {
    const Preset *preset = preset_find(name, err);
    if (preset) printf("%s", preset->text);
    return preset != NULL;
}

bool command_presets(const Arguments *arguments, Error *err) {
    if (arguments->count > 1) return bad_input(err, "presets takes one name, or none");
    if (arguments->count == 1) return print_preset(arguments->items[0].value, err);
    list_presets();
    return true;
}
