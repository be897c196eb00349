#include "learner/run/group.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/json.h"
#include "common/base/text.h"

static const char GROUP_FILE[] = "group.json";
enum { FORMAT = 1, MAX_BYTES = 1 << 20 };

bool group_is(const char *directory) {
    return directory[0] && file_exists(path_join(directory, GROUP_FILE).text);
}

static bool read_seeds(SeedGroup *group, const json_t *object, Error *err) {
    int format;
    if (!json_get_int(&format, object, "format", FORMAT, FORMAT, err)) return false;
    const json_t *seeds = json_get_array(object, "seeds", GROUP_MAX_SEEDS, err);
    if (!seeds) return false;
    group->count = (int)json_array_size(seeds);
    for (int i = 0; i < group->count; i++) {
        const json_t *seed = json_array_get(seeds, (size_t)i);
        group->seeds[i] = json_is_integer(seed) ? json_integer_value(seed) : -1;
        if (group->seeds[i] < 0 || (i > 0 && group->seeds[i] <= group->seeds[i - 1]))
            return bad_input(err, "the seeds must be whole numbers that rise from 0 or more");
    }
    return group->count > 0 || bad_input(err, "it lists no seed");
}

bool group_read(SeedGroup *group, const char *directory, Error *err) {
    Path file = path_join(directory, GROUP_FILE);
    Buffer text = {0};
    bool ok = file_read(&text, file.text, MAX_BYTES, err);
    json_t *object = ok ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    ok = ok && (read_seeds(group, object, err) || failure_in(err, "%.700s is damaged", file.text));
    json_decref(object);
    buffer_free(&text);
    return ok;
}

bool group_write(const SeedGroup *group, const Folder *folder, Error *err) {
    Buffer text = {0};
    buffer_print(&text, "{\"format\": %d, \"seeds\": [", FORMAT);
    for (int i = 0; i < group->count; i++)
        buffer_print(&text, "%s%" PRId64, i ? ", " : "", group->seeds[i]);
    buffer_print(&text, "]}\n");
    bool ok = folder_write(folder, GROUP_FILE, text.data, text.size, err);
    buffer_free(&text);
    return ok;
}

Path group_seed_directory(const char *directory, int64_t seed) {
    char name[32];
    text_format(name, sizeof name, "seed-%" PRId64, seed);
    return path_join(directory, name);
}

Path group_first_run(const char *directory) {
    SeedGroup group;
    Path run;
    if (group_is(directory) && group_read(&group, directory, &(Error){0}))
        for (int i = 0; i < group.count; i++) {
            run = group_seed_directory(directory, group.seeds[i]);
            if (file_exists(path_join(run.text, "config.ini").text)) return run;
        }
    text_copy(run.text, sizeof run.text, directory);
    return run;
}

void group_say_taken(const char *directory) {
    Path run = group_first_run(directory);
    if (!text_equal(run.text, directory))
        fprintf(stderr, "rondo: %s is a group of seeds; taking its first, %s\n",
                path_printable(directory).text, path_printable(run.text).text);
}
