#include "common/policy/provenance.h"

#include "common/base/buffer.h"
#include "common/base/text.h"

enum { MAX_NAMED = 4 }; // so that the advice after them fits a message

typedef struct {
    Buffer text;
    int count;
} Changes;

static void find_changes(Changes *changes, const json_t *recorded, const json_t *found,
                         const char *kind) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(recorded, kind), name, value) {
        const char *before = json_string_value(value);
        const char *now = json_string_value(json_object_get(json_object_get(found, kind), name));
        if (!before || !now || text_equal(before, now) || ++changes->count > MAX_NAMED) continue;
        if (changes->count > 1) buffer_print(&changes->text, ", ");
        if (text_equal(kind, "modules"))
            buffer_print(&changes->text, "the module %.80s has other source", name);
        else
            buffer_print(&changes->text, "%.40s is %.20s and was %.20s", name, now, before);
    }
}

bool provenance_match(const json_t *recorded, const json_t *found, Error *err) {
    Changes changes = {0};
    find_changes(&changes, recorded, found, "packages");
    find_changes(&changes, recorded, found, "modules");
    if (changes.count > MAX_NAMED)
        buffer_print(&changes.text, ", and %d more", changes.count - MAX_NAMED);
    if (changes.count)
        error_set(err, EXIT_FAILED, "the environment is not the one that the run recorded: %s",
                  changes.text.data);
    buffer_free(&changes.text);
    return changes.count == 0;
}

bool provenance_has_one_copy(const json_t *provenance) {
    return json_is_true(json_object_get(provenance, "one_copy"));
}

const char *provenance_spaces(const json_t *provenance) {
    return json_string_value(json_object_get(provenance, "spaces"));
}
