#include <string.h>

#include "common/base/text.h"
#include "common/config/suggest.h"
#include "learner/settings/presets.h"

const Preset *preset_find(const char *name, Error *err) {
    Suggestion suggestion = {.given = name};
    for (const Preset *preset = presets; preset->name; preset++) {
        if (text_equal(name, preset->name)) return preset;
        suggestion_offer(&suggestion, preset->name);
    }
    error_set(err, EXIT_BAD_INPUT, "unknown preset \"%.80s\"; did you mean %s?", name,
              suggestion.nearest);
    return NULL;
}

bool preset_is_origin(const char *origin) {
    for (const Preset *preset = presets; preset->name; preset++) {
        if (!text_starts_with(origin, preset->name)) continue;
        const char *rest = origin + strlen(preset->name);
        if (rest[0] == ':' && !rest[1 + strspn(rest + 1, "0123456789")]) return true;
    }
    return false;
}

void presets_print(Buffer *out) {
    int width = 0;
    for (const Preset *preset = presets; preset->name; preset++)
        width = MAX(width, (int)strlen(preset->name));
    for (const Preset *preset = presets; preset->name; preset++) {
        const char *comment = preset->text + strspn(preset->text, "#; ");
        buffer_print(out, "%-*s  %.*s\n", width, preset->name, (int)strcspn(comment, "\n"),
                     comment);
    }
}
