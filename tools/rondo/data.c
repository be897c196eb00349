#include <stdlib.h>
#include <string.h>

#include "actor/env/task.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/envs/extras.h"
#include "tools/rondo/commands.h"

static void list_settings(Buffer *out) {
    buffer_print(out, "Settings:\n");
    for (const EnvExtras *const *row = all_env_extras; *row; row++) {
        if (!(*row)->data) continue;
        Setting *table = task_settings(&(RondoEnv){.options = (*row)->data->options});
        settings_print_help(out, &(Binding){"env", table, NULL}, 1);
        free(table);
    }
}

const Command data_command = {
    .name = "rondo data",
    .usage = "FILE|FOLDER|PATTERN ... [env.key=value ...]",
    .summary = "Reads candle files or a PNG map as training would, and says what it found.",
    .options =
        (const Option[]){
            {"json", NULL, "print the report as JSON"},
            {"csv", NULL, "print the cleaned candles, and the report on standard error"},
            {0},
        },
    .more_help = list_settings,
};

// Starts as {0}.
typedef struct {
    Config settings;
    DataFiles packs[OPTIONS_MAX_WORDS];
    int pack_count;
    RondoFile *files;
    int file_count;
    size_t bytes;
} Inputs;

static bool add_path(Inputs *inputs, const char *path, Error *err) {
    Config config = {0};
    DataFiles *pack = &inputs->packs[inputs->pack_count++];
    config_set(&config, "env.data", path, "");
    bool ok = env_paths_resolve(&config, err) && data_files_read(pack, &config, err);
    config_free(&config);
    if (!ok) return false;
    size_t count = (size_t)inputs->file_count + (size_t)pack->count;
    inputs->files = memory_resize(inputs->files, (count + 1) * sizeof(RondoFile));
    for (int i = 0; i < pack->count; i++) {
        const DataFile *file = &pack->files[i];
        inputs->files[inputs->file_count++] =
            (RondoFile){"data", file->name, file->data, file->bytes};
        inputs->bytes += file->bytes;
    }
    return inputs->bytes <= DATA_MAX_BYTES ||
           bad_input(err, "%.900s takes the data past the limit of %s", path,
                     label_bytes(DATA_MAX_BYTES).text);
}

static bool add_word(Inputs *inputs, const char *word, Error *err) {
    if (text_starts_with(word, "env.data=")) return add_path(inputs, strchr(word, '=') + 1, err);
    if (text_starts_with(word, "env.") && strchr(word, '='))
        return config_override(&inputs->settings, word, err);
    return add_path(inputs, word, err);
}

static const DataKind *kind_of(const RondoFile *first) {
    const DataKind *fallback = NULL;
    for (const EnvExtras *const *row = all_env_extras; *row; row++) {
        const DataKind *kind = (*row)->data;
        if (kind && !kind->claims) fallback = kind;
        if (kind && kind->claims && kind->claims(first)) return kind;
    }
    CHECK(fallback);
    return fallback;
}

static bool describe(const Inputs *inputs, DataFormat format, Error *err) {
    if (inputs->file_count == 0) return bad_input(err, "data needs a file, a folder or a pattern");
    const DataKind *kind = kind_of(inputs->files);
    Task *task = task_read_settings(&(RondoEnv){.name = "data", .options = kind->options},
                                    &inputs->settings, err);
    if (!task) return false;
    RondoSetup setup = task->setup;
    setup.files = inputs->files;
    setup.file_count = (uint32_t)inputs->file_count;
    bool ok = kind->describe(&setup, format, err);
    task_close(task);
    return ok;
}

bool command_data(const Arguments *arguments, Error *err) {
    bool json = options_get(arguments, "json"), csv = options_get(arguments, "csv");
    if (json && csv) return bad_input(err, "give --json or --csv, not both");

    Inputs inputs = {0};
    bool ok = true;
    for (int i = 0; ok && i < arguments->count; i++)
        if (!arguments->items[i].name) ok = add_word(&inputs, arguments->items[i].value, err);
    ok = ok && describe(&inputs, json ? DATA_AS_JSON : csv ? DATA_AS_CSV : DATA_AS_TEXT, err);
    for (int i = 0; i < inputs.pack_count; i++) data_files_free(&inputs.packs[i]);
    free(inputs.files);
    config_free(&inputs.settings);
    return ok;
}
