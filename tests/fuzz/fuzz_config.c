// INI text, and settings as a command line gives them. config_parts.h has the other small readers.
#include <string.h>

#include "actor/env/registry.h"
#include "actor/env/task.h"
#include "common/base/text.h"
#include "learner/settings/experiment.h"
#include "learner/settings/presets.h"
#include "tests/fuzz/config_parts.h"
#include "tests/support/testing.h"
#include "tools/sweep/space.h"

// Reads INI text through every table, the environment's too, and prints what config.ini would hold.
static bool resolve(Buffer *out, const void *text, size_t bytes) {
    Path path = scratch_path("fuzz.ini");
    Experiment experiment;
    Error err;
    CHECK(file_write(path.text, text, bytes, &err));
    const RondoEnv *env = NULL;
    if (experiment_load(&experiment, &(Arguments){{{.value = path.text}}, .count = 1}, &err))
        env = env_find(config_get(&experiment.env, "env.name"), &err);
    // Making a synthetic market of the usual length would take nearly all of the time.
    if (env && text_equal(env->name, "trading"))
        CHECK(config_override(&experiment.env, "env.candles=3000", &err));
    Task *task = env ? task_open(env, &experiment.env, NULL, 0, &err) : NULL;
    if (task) {
        Config resolved = {0};
        experiment_resolve(&resolved, &experiment, &task->resolved);
        config_print(out, &resolved);
        config_free(&resolved);
        task_close(task);
    }
    experiment_free(&experiment);
    return out->size > 0;
}

// A run's config.ini must give the same run.
static bool run_settings(Blob *input) {
    Buffer once = {0}, twice = {0};
    bool accepted = resolve(&once, input->data, input->size);
    if (accepted) CHECK(resolve(&twice, once.data, once.size) && text_equal(once.data, twice.data));
    buffer_free(&once);
    buffer_free(&twice);
    return accepted;
}

static bool is_for_a_built_in(const Preset *preset) {
    Config config = {0};
    Error err;
    CHECK(config_parse(&config, preset->text, strlen(preset->text), preset->name, &err));
    const char *name = config_get(&config, "env.name");
    bool found = name && env_find(name, &err);
    config_free(&config);
    return found;
}

static void seed_settings(void) {
    for (const Preset *preset = presets; preset->name; preset++) {
        if (!is_for_a_built_in(preset)) continue;
        Buffer all = {0};
        seed_add(preset->text, strlen(preset->text));
        CHECK(resolve(&all, preset->text, strlen(preset->text)));
        seed_add_buffer(&all);
    }
}

static bool run_text(Blob *input) {
    Config config = {0};
    Error err;
    bool accepted = config_parse(&config, input->data, input->size, "fuzz.ini", &err);
    if (accepted) check_round_trip(&config);
    config_free(&config);
    return accepted;
}

static void seed_text(void) {
    static const char text[] = "\xef\xbb\xbfRun.Seed = 7 ; why\r\n[env] # more\n"
                               "data = \"prices #2.csv\"\nmap = $'..\\x0a.#'\nname = 'a\"b'\n";
    seed_add(text, strlen(text));
}

// Words are separated by NULs.
static bool run_overrides(Blob *input) {
    Buffer words = {0};
    buffer_add(&words, input->data, input->size);
    Config config = {0};
    Error err;
    bool accepted = true;
    for (size_t at = 0; accepted && at < words.size; at += strlen(words.data + at) + 1)
        accepted = config_override(&config, words.data + at, &err);
    if (accepted) check_round_trip(&config);
    config_free(&config);
    buffer_free(&words);
    return accepted;
}

static void seed_overrides(void) {
    static const char words[] = "run.steps=3e6\0env.data= a \"b\" #'c'\n\0net.hidden=64, 64";
    seed_add(words, sizeof words - 1);
}

// Each value of a range or list of --tune must read back from its text.
static bool run_tune(Blob *input) {
    Buffer word = {0};
    buffer_add(&word, input->data, input->size);
    SearchSpace space = {0};
    Error err;
    bool accepted = word.size && search_space_add(&space, word.data, &err);
    for (int i = 0; accepted && i <= 16; i++) {
        const Dimension *dimension = space.dimensions;
        double value = dimension_value(dimension, i / 16.0), back = 0;
        CHECK(dimension_read(&back, dimension, dimension_text(dimension, value, &(Label){0})));
        double position = dimension_position(dimension, value);
        CHECK(back == value && position >= 0 && (dimension->choices || position <= 1));
    }
    search_space_free(&space);
    buffer_free(&word);
    return accepted;
}

static void seed_tune(void) {
    static const char *const words[] = {"algo.lr=log:1e-5:1e-2:4", "algo.gamma=near1:0.9:0.999",
                                        "env.size=int:log:4:12", "eval.every=5%:10%",
                                        "net.hidden=[64,64],32"};
    for (int i = 0; i < COUNT_OF(words); i++) seed_add(words[i], strlen(words[i]));
}

const FuzzPart fuzz_parts[] = {
    {"text", seed_text, run_text},
    {"overrides", seed_overrides, run_overrides},
    {"settings", seed_settings, run_settings},
    {"tune", seed_tune, run_tune},
    {"word", seed_word, run_word},
    {"options", seed_options, run_options},
    {"slurm", seed_slurm, run_slurm},
    {"sweep", seed_sweep, run_sweep},
    {"walk", seed_walk, run_walk},
    {"kept", seed_kept, run_kept},
    {"keys", seed_keys, run_keys},
    {"metrics", seed_metrics, run_metrics},
    {"control", seed_control, run_control},
    {"job-output", seed_job_output, run_job_output},
    {0},
};
